//! Tells the user when something other than Paddock stops a runner, and perhaps with it a job.

use paddock_api::Reason;
use paddock_engine::pod::{Ending, Pod, State};
use paddock_engine::runner::{Job, Runner};

use super::RunnerKind;
use crate::context::Context;

/// A shell adds this to the number of the signal that ended it.
const SIGNALLED: i32 = 128;

pub fn report<K: RunnerKind>(context: &Context, runner: &K, seen: &Runner) {
    let Some(cause) = seen.pod.filter(|_| seen.verdict.is_none()).and_then(cause) else { return };
    let (regarding, pod) = (runner.users_object(context), runner.name_str());
    tracing::info!(runner = %runner.key(), "a runner's pod {cause}");
    if seen.job == Job::None {
        let note = format!("Pod {pod} {cause}. Its runner had no known job.");
        context.events.normal(regarding, Reason::RunnerInterrupted, note);
    } else {
        let note =
            format!("Pod {pod} {cause} while its runner had a job. GitHub fails a job that is cut short.");
        context.events.warning(regarding, Reason::RunnerInterrupted, note);
    }
}

fn cause(pod: Pod) -> Option<String> {
    match pod.state {
        State::Ended(Ending::Disrupted) => Some("was evicted".to_owned()),
        State::Ended(Ending::Exited { code }) if code > SIGNALLED => {
            Some(format!("was stopped by signal {} (exit code {code})", code - SIGNALLED))
        }
        State::Ended(_) => None,
        // In any state, because a runner can take a job before its pod's status shows it running.
        _ => pod.deletion.map(|_| "was deleted".to_owned()),
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use jiff::Timestamp;
    use paddock_engine::pod::Deletion;

    use super::*;

    #[test]
    fn only_an_end_from_outside_has_a_cause() {
        let since = Timestamp::UNIX_EPOCH;
        let deletion = Some(Deletion { grace: Duration::from_secs(30), due: since });
        let exited = |code| State::Ended(Ending::Exited { code });
        for (state, deletion, expected) in [
            (State::Running { since }, deletion, Some("was deleted")),
            (State::Ended(Ending::Disrupted), None, Some("was evicted")),
            (exited(137), None, Some("was stopped by signal 9 (exit code 137)")),
            (exited(0), deletion, None),
            (exited(1), None, None),
            (State::Starting { since }, deletion, Some("was deleted")),
            (State::Starting { since }, None, None),
        ] {
            assert_eq!(cause(Pod { state, deletion }).as_deref(), expected);
        }
    }
}
