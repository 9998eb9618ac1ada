//! Anybody who can edit an object can write anything in its annotations.
#![cfg(test)]

use jiff::Timestamp;
use kube::ResourceExt;
use paddock_api::names::annotation;
use paddock_api::{CompletedRunners, EphemeralRunnerSet, JobCounts};
use proptest::collection::vec;
use proptest::prelude::*;

fn annotated(key: &str, value: String) -> EphemeralRunnerSet {
    let mut set = EphemeralRunnerSet::default();
    set.annotations_mut().insert(key.into(), value);
    set
}

proptest! {
    #[test]
    fn completed_runners_read_back_past_any_rubbish(ids in vec(any::<i64>(), 0..20), rubbish in "[^0-9]{0,12}") {
        let completed: CompletedRunners = ids.into_iter().collect();
        let set = annotated(annotation::COMPLETED_RUNNERS, format!("{rubbish}, {completed} ,{rubbish}"));
        prop_assert_eq!(CompletedRunners::of(&set), completed);
    }

    #[test]
    fn job_counts_read_back(assigned: u32, offered: u32, second: Option<u32>) {
        let waiting_since = second.map(|second| Timestamp::from_second(second.into()).unwrap());
        let counts = JobCounts { assigned, offered, waiting_since, warm: None };
        prop_assert_eq!(JobCounts::of(&annotated(annotation::JOBS, counts.to_string())), Some(counts));
    }
}
