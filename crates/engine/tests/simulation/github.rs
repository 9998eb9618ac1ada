//! GitHub hands out jobs, and the listener or an autoscaler follows it.

use paddock_engine::runner::Refusal;

use crate::cluster::{Fate, Id};
use crate::world::{Mode, World};

/// Seconds for which GitHub holds the job of a runner that has died.
const JOB_LEASE: i64 = 600;
const COMPLETED_LISTED: usize = 16;

#[derive(Clone, Copy)]
pub struct Registration {
    pub job_ends: Option<i64>,
    pub has_labels: bool,
    /// GitHub has told the controller that there is no such runner.
    pub denied: bool,
    orphaned: bool,
}

impl Default for Registration {
    fn default() -> Self {
        Self { job_ends: None, has_labels: true, denied: false, orphaned: false }
    }
}

impl World {
    pub fn is_working(&self, id: Id) -> bool {
        self.is_online(id) && self.registrations.get(&id).is_some_and(|it| it.job_ends.is_some())
    }

    pub fn run_github(&mut self) {
        let mut next = 0;
        while let Some((&id, &registration)) = self.registrations.range(next..).next() {
            next = id + 1;
            self.run_registration(id, registration);
        }
        // Messages come late, and may miss a short job altogether.
        if !self.faults.github_down && self.rng.u8(..3) == 0 {
            self.hear_messages();
        }
        let jobs = if self.mode == Mode::PersistentToken { 0 } else { self.jobs_heard_of };
        self.stored.pool.target = self.limits.target(Some(jobs), 0) as usize;
        self.stored.pool.ceiling =
            if self.mode == Mode::JitConfig { self.limits.max as usize } else { usize::MAX };
    }

    fn run_registration(&mut self, id: Id, mut registration: Registration) {
        match registration.job_ends {
            None if self.queued > 0 && registration.has_labels && self.is_online(id) => {
                self.trace(format_args!("runner {id} takes a job"));
                registration.job_ends = Some(self.second + self.rng.i64(1..=self.longest_job));
                self.containers.get_mut(&id).unwrap().log = "Running job: build";
                self.queued -= 1;
            }
            Some(_) if !registration.orphaned && !self.is_online(id) => {
                (registration.job_ends, registration.orphaned) = (Some(self.second + JOB_LEASE), true);
                self.containers.entry(id).and_modify(|it| it.lost_its_job = true);
            }
            Some(end) if end <= self.second && self.mode == Mode::PersistentToken => {
                registration.job_ends = None;
            }
            Some(end) if end <= self.second => {
                self.registrations.remove(&id);
                return self.unheard_ends.push(id);
            }
            _ => return,
        }
        self.registrations.insert(id, registration);
    }

    fn hear_messages(&mut self) {
        let running = self.registrations.iter().filter(|(_, it)| it.job_ends.is_some());
        self.jobs_heard_of = self.queued + u32::try_from(running.clone().count()).unwrap();
        let ended = self.unheard_ends.drain(..);
        if self.mode != Mode::JitConfig {
            return;
        }
        for (id, _) in running {
            self.stored.runners.entry(*id).and_modify(|runner| runner.status.busy = true);
        }
        let completed = &mut self.stored.pool.completed;
        completed.extend(ended);
        completed.drain(..completed.len().saturating_sub(COMPLETED_LISTED));
    }

    /// What a listing shows of a runner: whether it is busy, if it is there and alive.
    pub fn listing_of(&self, id: Id) -> Option<bool> {
        let busy = self.registrations.get(&id).filter(|_| !self.faults.hides_runners)?.job_ends.is_some();
        (busy || self.is_online(id)).then_some(busy)
    }

    pub fn call_github(&mut self) -> Fate {
        let fate = self.call();
        if self.faults.github_down { Fate::Failed } else { fate }
    }

    /// GitHub's answer to a removal: why it did not happen, if it did not.
    pub fn remove_registration(&mut self, id: Id, id_is_known: bool) -> Option<Refusal> {
        let fate = self.call_github();
        if fate == Fate::Failed {
            return Some(Refusal::Unanswered);
        }
        let refusal = match self.registrations.get_mut(&id) {
            None => (!id_is_known).then_some(Refusal::Unlisted),
            Some(registration) if self.faults.hides_runners && !id_is_known => {
                registration.denied = true;
                self.written_off.insert(id);
                Some(Refusal::Unlisted)
            }
            Some(registration) if registration.job_ends.is_some() => {
                registration.has_labels &= self.mode != Mode::PersistentToken;
                Some(Refusal::Busy)
            }
            Some(_) => self.registrations.remove(&id).and(None),
        };
        if fate == Fate::Answered { refusal } else { Some(Refusal::Unanswered) }
    }
}
