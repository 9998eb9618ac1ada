//! When a pod's wait for a node is worth a word, and when it is a fault.

use std::time::Duration;

use jiff::Timestamp;

use super::capacity::NOTICEABLE_WAIT;
use crate::time::after;

/// Longer than a node autoscaler needs to add a node.
pub const USUAL_GRACE: Duration = Duration::from_mins(5);
/// A burst of pods can keep the scheduler busy for this long.
const PATIENCE_WITH_SILENCE: Duration = Duration::from_secs(15);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NodeWait {
    Brief,
    /// Jobs wait, but a node may be booting. The pool stays ready.
    Noticeable,
    Overdue,
}

/// Judges a pod that has had no node `since` then, and says when that will change. It `was_rejected` if the
/// scheduler has tried it.
pub fn judge(
    since: Timestamp,
    was_rejected: bool,
    grace: Duration,
    now: Timestamp,
) -> (NodeWait, Option<Timestamp>) {
    let noticed_at = after(since, if was_rejected { NOTICEABLE_WAIT } else { PATIENCE_WITH_SILENCE });
    let overdue_at = after(since, grace);
    if now < noticed_at {
        (NodeWait::Brief, Some(noticed_at))
    } else if now < overdue_at {
        (NodeWait::Noticeable, Some(overdue_at))
    } else {
        (NodeWait::Overdue, None)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::time::at;

    #[test]
    fn a_wait_is_named_soon_and_is_a_fault_only_after_the_grace() {
        let judged = |was_rejected, second| judge(at(0), was_rejected, USUAL_GRACE, at(second));
        assert_eq!(judged(true, 4), (NodeWait::Brief, Some(at(5))));
        assert_eq!(judged(false, 5), (NodeWait::Brief, Some(at(15))));
        assert_eq!(judged(true, 5), (NodeWait::Noticeable, Some(at(300))));
        assert_eq!(judged(false, 299), (NodeWait::Noticeable, Some(at(300))));
        assert_eq!(judged(true, 300), (NodeWait::Overdue, None));
        assert_eq!(judge(at(0), true, Duration::ZERO, at(1)).0, NodeWait::Brief);
    }
}
