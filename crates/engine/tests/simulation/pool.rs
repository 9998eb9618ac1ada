//! The controller's part in a pool's size. This follows `reconciler/src/pool`.

use std::collections::BTreeSet;

use jiff::Timestamp;
use paddock_engine::pool::{Backoff, Member, Origin, Pool, Stage, Tuning, plan, review};

use crate::cluster::{Fate, Id, Object, Status};
use crate::world::{Flaw, Mode, World};

/// What the pool's status keeps through a restart.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Record {
    pub backoff: Option<Backoff>,
    /// The template that the back-off is about.
    revision: u32,
    runners_made: Id,
}

#[derive(Default)]
pub struct PoolTask {
    pub due: Option<i64>,
    record: Record,
    /// Creates that failed and may yet have happened. They are tried again first.
    unconfirmed: BTreeSet<Id>,
    surplus_since: Option<Timestamp>,
}

impl PoolTask {
    pub fn restored(record: Record) -> Self {
        Self { due: Some(0), record, ..Self::default() }
    }
}

impl World {
    pub fn scale(&mut self) {
        let now = self.now();
        let mut members: Vec<_> = self.cache.runners.iter().map(|(id, it)| self.member(*id, it)).collect();
        let (spec, task) = (&self.cache.pool, &mut self.memory.pool);
        for member in &members {
            task.unconfirmed.remove(&member.sequence);
            task.record.runners_made = task.record.runners_made.max(member.sequence + 1);
        }
        if self.flaw == Some(Flaw::CountsOnlyRegisteredPods) {
            members.retain(|member| member.stage >= Stage::Idle);
        }
        let before = task.record.backoff.filter(|_| task.record.revision == spec.revision);
        let backoff = review(before, &members, task.record.runners_made, now).backoff;
        task.record = Record { backoff, revision: spec.revision, ..task.record };
        let pool = Pool {
            target: spec.target,
            ceiling: spec.ceiling,
            members: &members,
            backoff,
            surplus_since: task.surplus_since,
            tuning: Tuning { surge: spec.surge, ..Tuning::default() },
            ..Pool::default()
        };
        let plan = plan(&pool, now);
        (task.surplus_since, task.due) = (plan.surplus_since, plan.wake_at.map(Timestamp::as_second));
        if plan.create + plan.retire.len() > 0 {
            self.trace(format_args!("pool of {}: {plan:?} for {members:?}", pool.target));
        }

        let mut worked = true;
        for index in plan.retire {
            let id = members[index].sequence;
            worked &= self.cache.runners[&id].deleted || self.update_runner(id, |it| it.deleted = true);
        }
        if plan.create > 0 && !self.has_unseen_runner(plan.create) {
            let mut again = std::mem::take(&mut self.memory.pool.unconfirmed);
            for _ in 0..plan.create {
                worked &= self.create_runner(again.pop_first());
            }
        }
        if !(self.write_record() && worked) {
            self.memory.pool.due = Some(self.second + 1);
        }
    }

    fn member(&self, id: Id, object: &Object) -> Member {
        let origin = Origin {
            sequence: id,
            current: object.revision == self.cache.pool.revision,
            launch_refused: object.status.launch_refused,
            unlisted: self.mode != Mode::JitConfig && !object.status.listed,
            clean_exit_at: object.status.clean_exit_at,
            ..Origin::default()
        };
        Member::new(&self.observe(id).unwrap(), origin, self.now())
    }

    fn has_unseen_runner(&mut self, count: usize) -> bool {
        let unconfirmed = &mut self.memory.pool.unconfirmed;
        while let Some(&id) = unconfirmed.iter().nth(count) {
            if self.stored.runners.contains_key(&id) {
                return true;
            }
            unconfirmed.remove(&id);
        }
        false
    }

    fn create_runner(&mut self, again: Option<Id>) -> bool {
        let made = &mut self.memory.pool.record.runners_made;
        let id = again.unwrap_or_else(|| std::mem::replace(made, *made + 1));
        let (revision, image) = (self.cache.pool.revision, self.cache.pool.image);
        let is_new = !self.stored.runners.contains_key(&id);
        if is_new {
            // A name that comes again after a restart is that of another object and another registration.
            self.registrations.remove(&id);
            self.unheard_ends.retain(|it| *it != id);
            for pool in [&mut self.stored.pool, &mut self.cache.pool] {
                pool.completed.retain(|it| *it != id);
            }
        }
        let new = Object { revision, image, deleted: false, status: Status::default() };
        let created = self.write_runner(id, |object| object.or(Some(new)));
        if is_new && self.stored.runners.contains_key(&id) {
            self.check_bound();
        }
        if self.flaw == Some(Flaw::CreatesFromAStaleCache) {
            self.cache.runners.remove(&id);
        } else if !created {
            self.memory.pool.unconfirmed.insert(id);
        }
        created
    }

    fn write_record(&mut self) -> bool {
        let fate = if self.record == self.memory.pool.record { Fate::Answered } else { self.call() };
        if fate != Fate::Failed {
            self.record = self.memory.pool.record;
        }
        fate == Fate::Answered
    }
}
