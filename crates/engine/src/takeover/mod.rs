//! Whether ARC is active in a namespace, from its pods and from its replies to probes.

mod suspicion;

use std::time::Duration;

use jiff::Timestamp;
pub use suspicion::{Sign, Signs, Suspicion};

use crate::time::after;

/// An adoption that has to be tried again need not wait out another probe.
const TRUST_SILENCE_FOR: Duration = Duration::from_secs(15);
/// Where probes are refused, this long without a pod of ARC's in sight has to do.
const GIVE_UP_ASKING_AFTER: Duration = Duration::from_mins(2);
/// In probes' lengths: how long after ARC's pod is seen, or has failed to answer, it is asked whether it works.
const CHECK_POD_AFTER: u32 = 6;
/// The same after an answer.
const CHECK_WORKING_POD_AFTER: u32 = 30;

/// What was last learnt about ARC.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Evidence {
    #[default]
    None,
    /// Its pod was in sight, so it has stopped when that has gone.
    Pod,
    Answer,
    Silence(Timestamp),
}

impl Evidence {
    /// Whether only a probe can tell that ARC has stopped, now that no pod of its is in sight.
    pub fn needs_probe(self, has_suspect: bool, has_new_objects: bool, now: Timestamp) -> bool {
        match self {
            Self::None => has_new_objects,
            Self::Pod => has_suspect,
            Self::Answer => true,
            Self::Silence(at) => now >= after(at, TRUST_SILENCE_FOR),
        }
    }
}

/// What came of a probe. `E` says what stood in its way.
pub enum Reply<E> {
    Answer,
    Silence,
    /// A quota or a policy does not allow the question.
    Refusal(E),
    /// A classic ARC that is down fails its own admission webhooks.
    WebhookDown(E),
}

impl<E> Reply<E> {
    /// Whether ARC has answered, or why that is not yet known.
    pub fn is_answer(self, refused_since: &mut Option<Timestamp>, now: Timestamp) -> Result<bool, E> {
        match self {
            Self::WebhookDown(cause) => Err(cause),
            Self::Refusal(cause) => {
                let give_up_at = after(*refused_since.get_or_insert(now), GIVE_UP_ASKING_AFTER);
                if now < give_up_at { Err(cause) } else { Ok(false) }
            }
            Self::Answer | Self::Silence => {
                *refused_since = None;
                Ok(matches!(self, Self::Answer))
            }
        }
    }
}

/// A pod of ARC's that is pending, crashing or without rights keeps Paddock out, and serves nothing itself.
#[derive(Default)]
pub struct PodCheck {
    due: Option<Timestamp>,
    pub is_unresponsive: bool,
}

impl PodCheck {
    /// Whether to probe now. `patience` is the length of a probe.
    pub fn take_if_due(&mut self, patience: Duration, now: Timestamp) -> bool {
        self.due.get_or_insert(after(now, patience.saturating_mul(CHECK_POD_AFTER)));
        self.due.take_if(|due| *due <= now).is_some()
    }

    pub fn record<E>(&mut self, reply: &Reply<E>, patience: Duration, now: Timestamp) {
        self.is_unresponsive = match reply {
            Reply::Answer => false,
            Reply::Silence | Reply::WebhookDown(_) => true,
            // A quota says nothing about ARC.
            Reply::Refusal(_) => self.is_unresponsive,
        };
        self.due =
            (!self.is_unresponsive).then(|| after(now, patience.saturating_mul(CHECK_WORKING_POD_AFTER)));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::time::at;

    #[test]
    fn a_probe_is_spared_only_where_something_else_shows_that_arc_has_stopped() {
        let needs = |evidence: Evidence| {
            [(false, false), (true, false), (false, true)]
                .map(|(suspect, new)| evidence.needs_probe(suspect, new, at(15)))
        };
        assert_eq!(needs(Evidence::None), [false, false, true]);
        assert_eq!(needs(Evidence::Pod), [false, true, false]);
        assert_eq!(needs(Evidence::Answer), [true; 3]);
        assert_eq!(needs(Evidence::Silence(at(1))), [false; 3]);
        assert_eq!(needs(Evidence::Silence(at(0))), [true; 3]);
    }

    #[test]
    fn two_minutes_of_refusals_count_as_silence_and_a_failing_webhook_never_does() {
        let mut since = None;
        let mut judge = |reply: Reply<()>, second| reply.is_answer(&mut since, at(second));
        assert_eq!([0, 119, 120].map(|it| judge(Reply::Refusal(()), it)), [Err(()), Err(()), Ok(false)]);
        assert_eq!(judge(Reply::WebhookDown(()), 500), Err(()));
        assert_eq!(judge(Reply::Answer, 600), Ok(true));
        assert_eq!(judge(Reply::Refusal(()), 601), Err(()));
    }

    #[test]
    fn a_pod_that_answers_is_asked_less_often_than_one_that_does_not() {
        let probes = |reply: Reply<()>| {
            let (mut check, patience) = (PodCheck::default(), Duration::from_secs(10));
            let is_probed = |second: &i64| {
                let is_due = check.take_if_due(patience, at(*second));
                is_due.then(|| check.record(&reply, patience, at(*second))).is_some()
            };
            ((0..400).filter(is_probed).take(2).collect::<Vec<_>>(), check.is_unresponsive)
        };
        assert_eq!(probes(Reply::Answer), (vec![60, 360], false));
        assert_eq!(probes(Reply::Silence), (vec![60, 121], true));
        assert_eq!(probes(Reply::Refusal(())), (vec![60, 360], false));
    }
}
