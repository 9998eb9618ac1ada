//! Annotations that tell node autoscalers which nodes are worth trying to remove. No job's safety rests on them.

use std::collections::BTreeMap;

use paddock_api::names::annotation::{DO_NOT_DISRUPT, SAFE_TO_EVICT};

/// A merge patch for a pod's annotations: `None` removes one.
pub type Hints = BTreeMap<&'static str, Option<&'static str>>;

/// Without it, the Cluster Autoscaler spares every pod that has an `emptyDir`.
pub const IDLE: (&str, &str) = (SAFE_TO_EVICT, "true");

/// What has to change on a pod. Of an idle pod that has not just had a job, no value is ours to change.
pub fn changes(present: &BTreeMap<String, String>, was_busy: bool, busy: bool) -> Hints {
    let wanted = match (was_busy, busy) {
        (_, true) => vec![(SAFE_TO_EVICT, Some("false")), (DO_NOT_DISRUPT, Some("true"))],
        (true, false) => vec![(IDLE.0, Some(IDLE.1)), (DO_NOT_DISRUPT, None)],
        (false, false) if !present.contains_key(IDLE.0) => vec![(IDLE.0, Some(IDLE.1))],
        (false, false) => Vec::new(),
    };
    wanted.into_iter().filter(|(key, value)| present.get(*key).map(String::as_str) != *value).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hints_follow_the_job_and_leave_an_idle_pods_own_alone() {
        let pod =
            |it: &[(&str, &str)]| it.iter().map(|(key, value)| ((*key).into(), (*value).into())).collect();
        let busy = [(SAFE_TO_EVICT, "false"), (DO_NOT_DISRUPT, "true")];

        assert_eq!(changes(&pod(&[]), false, false), [(SAFE_TO_EVICT, Some("true"))].into());
        assert_eq!(changes(&pod(&[IDLE]), false, true), busy.map(|(key, value)| (key, Some(value))).into());
        assert_eq!(changes(&pod(&busy), true, true), [].into());
        assert_eq!(
            changes(&pod(&busy), true, false),
            [(SAFE_TO_EVICT, Some("true")), (DO_NOT_DISRUPT, None)].into()
        );
        assert_eq!(changes(&pod(&busy), false, false), [].into());
    }
}
