//! A job's own code can call, so a report may hold anything.

use proptest::prelude::*;

use crate::proto::paddock::hook::v1::Job;
use crate::report::{Moment, Report};

proptest! {
    #[test]
    fn reported_text_is_short_and_cannot_steer_a_terminal(text in "(?s)(.|[\u{1b}\u{9b}\u{202e}]){0,600}", run_id: i64) {
        let job = Job { name: text.clone(), repository: text.clone(), run_id, ..Job::default() };
        let report = Report::new(Moment::Started, &job, &text);
        prop_assert!(report.run_id >= 0);
        for kept in [report.job_name, report.repository, report.message] {
            prop_assert!(kept.len() <= 512);
            let steers = |c: char| c.is_control() || c == '\u{202e}';
            prop_assert!(!kept.contains(steers), "{kept:?}");
        }
    }

    #[test]
    fn only_three_phases_are_known(phase in " ?((?i-u)idle|running|registering|failed|succeeded|[a-z]{0,7})\n?") {
        let known = ["idle", "running", "registering"].contains(&phase.trim().to_lowercase().as_str());
        prop_assert_eq!(Moment::of_phase(&phase, &Job::default()).is_ok(), known);
    }
}
