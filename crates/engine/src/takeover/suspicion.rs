//! Paces the probes about pods and listeners that look like ARC's, in namespaces where anybody could have made them.

use std::collections::{HashMap, HashSet};
use std::hash::Hash;
use std::time::Duration;

use jiff::Timestamp;

use crate::time::{after, doubling};

const FIRST_PAUSE: Duration = Duration::from_secs(15);
const LONGEST_PAUSE: Duration = Duration::from_hours(1);
const FORGET_AFTER: Duration = Duration::from_hours(24);

pub type Signs = HashSet<Sign>;

/// One suspect in one state, such as a pod after its third restart.
#[derive(PartialEq, Eq, Hash)]
pub struct Sign {
    pub state: String,
    /// It may start to act with no further sign, as when it wins its Lease.
    pub is_running: bool,
}

pub struct Suspicion<Scope>(HashMap<Scope, Asked>);

#[derive(Default)]
struct Asked {
    about: Signs,
    times: u32,
    not_before: Timestamp,
}

impl<Scope: Clone + Eq + Hash> Suspicion<Scope> {
    pub fn none() -> Self {
        Self(HashMap::new())
    }

    /// When to probe, if a suspect runs or no silence has cleared it.
    pub fn probe_at(&self, scope: &Scope, signs: &Signs) -> Option<Timestamp> {
        match self.0.get(scope) {
            None => (!signs.is_empty()).then_some(Timestamp::MIN),
            Some(Asked { about, not_before, .. }) => {
                signs.iter().any(|it| it.is_running || !about.contains(it)).then_some(*not_before)
            }
        }
    }

    /// Notes a probe that was met with silence.
    pub fn asked(&mut self, scope: &Scope, about: Signs, now: Timestamp) {
        self.0.retain(|_, asked| now < after(asked.not_before, FORGET_AFTER));
        let times = self.0.get(scope).map_or(0, |asked| asked.times).saturating_add(1);
        let not_before = after(now, doubling(FIRST_PAUSE, LONGEST_PAUSE, times));
        self.0.insert(scope.clone(), Asked { about, times, not_before });
    }

    /// A probe that could not be made clears nobody, and does not lengthen the pause.
    pub fn postpone(&mut self, scope: &Scope, now: Timestamp) {
        self.0.entry(scope.clone()).or_default().not_before = after(now, FIRST_PAUSE);
    }

    /// A real ARC that comes back is asked at once.
    pub fn confirmed(&mut self, scope: &Scope) {
        self.0.remove(scope);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::time::at;

    fn signs(names: &[&str]) -> Signs {
        names.iter().map(|it| Sign { state: (*it).to_owned(), is_running: *it == "running" }).collect()
    }

    #[test]
    fn a_suspect_is_asked_about_once_and_delays_no_other_scope() {
        let (mut suspicion, [scope, other]) = (Suspicion::none(), ["a", "b"]);
        assert_eq!(suspicion.probe_at(&scope, &signs(&[])), None);
        suspicion.asked(&scope, signs(&["x", "y"]), at(0));
        assert_eq!(suspicion.probe_at(&scope, &signs(&["x"])), None);
        assert_eq!(suspicion.probe_at(&scope, &signs(&["x", "z"])), Some(at(15)));
        assert_eq!(suspicion.probe_at(&other, &signs(&["x"])), Some(Timestamp::MIN));
        suspicion.confirmed(&scope);
        assert_eq!(suspicion.probe_at(&scope, &signs(&["x"])), Some(Timestamp::MIN));
    }

    #[test]
    fn a_new_pod_every_second_gets_ever_fewer_probes() {
        let (mut suspicion, scope) = (Suspicion::none(), "a");
        let is_probed = |second: &i64| {
            let signs = signs(&[&second.to_string()]);
            let is_due = suspicion.probe_at(&scope, &signs).is_some_and(|due| due <= at(*second));
            is_due.then(|| suspicion.asked(&scope, signs, at(*second))).is_some()
        };
        let probes: Vec<_> = (0..4 * 3600).filter(is_probed).collect();
        assert_eq!(probes, [0, 15, 45, 105, 225, 465, 945, 1905, 3825, 7425, 11025]);
    }

    #[test]
    fn a_running_suspect_is_asked_again_and_a_failed_probe_clears_nobody() {
        let (mut suspicion, scope) = (Suspicion::none(), "a");
        for second in [0, 15, 30] {
            suspicion.postpone(&scope, at(second));
            assert_eq!(suspicion.probe_at(&scope, &signs(&["x"])), Some(at(second + 15)));
        }
        for (second, next) in [(45, 60), (60, 90), (90, 150)] {
            suspicion.asked(&scope, signs(&["running"]), at(second));
            assert_eq!(suspicion.probe_at(&scope, &signs(&["running"])), Some(at(next)));
        }
        assert_eq!(suspicion.probe_at(&scope, &signs(&[])), None);
    }
}
