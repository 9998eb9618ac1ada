//! The controller's search for runners that run and do not work. This follows `reconciler/src/liveness`.

use std::collections::BTreeMap;
use std::time::Duration;

use paddock_engine::pod::Verdict;
use paddock_engine::runner::{Liveness, Presence};

use crate::cluster::Id;
use crate::world::{Mode, World};

const ROUND: i64 = 30;
const OFFLINE_PATIENCE: Duration = Duration::from_mins(2);

#[derive(Default)]
pub struct Patrol {
    due: i64,
    watches: BTreeMap<Id, Liveness>,
}

impl World {
    pub fn patrol(&mut self) {
        if self.second < self.memory.patrol.due {
            return;
        }
        let next = Patrol { due: self.second + ROUND, ..Patrol::default() };
        let before = std::mem::replace(&mut self.memory.patrol, next).watches;
        for id in self.cache.runners.keys().copied().collect::<Vec<_>>() {
            let Some(seen) = self.observe(id).filter(|it| Liveness::applies_since(it).is_some()) else {
                continue;
            };
            let mut watch = before.get(&id).copied().unwrap_or_default();
            watch.note(self.presence_of(id), &seen, self.now());
            self.memory.patrol.watches.insert(id, watch);
            if watch.is_overdue(OFFLINE_PATIENCE) {
                self.trace(format_args!("runner {id} is given up: {:?}", watch.trouble()));
                self.update_runner(id, |it| {
                    it.deleted |= watch.has_served();
                    it.status.verdict =
                        it.status.verdict.or((!watch.has_served()).then_some(Verdict::Failed));
                });
            }
        }
    }

    /// A pod that registers itself counts as absent only once it is known to have done so.
    fn presence_of(&self, id: Id) -> Option<Presence> {
        let id_is_known = self.mode == Mode::JitConfig || self.cache.runners[&id].status.listed;
        match self.registrations.get(&id) {
            _ if self.faults.github_down || self.faults.hides_runners && !id_is_known => None,
            None => (id_is_known || self.containers.get(&id).is_some_and(|it| it.hangs))
                .then_some(Presence::Absent),
            Some(_) if !self.is_online(id) => Some(Presence::Offline),
            Some(it) if it.job_ends.is_none() && self.mode != Mode::JitConfig => Some(Presence::Idle),
            Some(_) => Some(Presence::Online),
        }
    }
}
