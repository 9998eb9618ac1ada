//! The controller's part in a runner's life: it observes its cache, asks the engine, and does as told.
//!
//! This follows `reconciler/src/runner`, down to what is remembered and what is stored.

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::Timestamp;
use paddock_engine::pod::{Ending, Reap, SHORT_GRACE, State, Verdict, judge, reap};
use paddock_engine::runner::{
    Deadlines, Drain, Job, Refusal, Registration, Runner, RunnerMode, Step, next_step,
};

use crate::cluster::{Fate, Id, Lag, Status};
use crate::nodes::USUAL_GRACE;
use crate::patrol::Patrol;
use crate::pool::PoolTask;
use crate::promises::Promise;
use crate::world::{Flaw, Mode, World};

const DEADLINES: Deadlines = Deadlines {
    pod_start: Duration::from_mins(3),
    pod_finish: Duration::from_mins(5),
    github: Duration::from_mins(2),
    registration: Duration::from_mins(1),
};
const LIST_EVERY: i64 = 10;
const TRUST_LISTING_FOR: i64 = 120;

/// All that a restart loses.
#[derive(Default)]
pub struct Memory {
    pub pool: PoolTask,
    pub patrol: Patrol,
    runners: BTreeMap<Id, Task>,
}

#[derive(Clone, Copy, Default)]
struct Task {
    due: Option<i64>,
    had_pod: bool,
    tried_to_launch: bool,
    failed_launches: u32,
    launch_not_before: Option<Timestamp>,
    registration: Registration,
    deleted_at: Option<Timestamp>,
    completed_at: Option<Timestamp>,
    finishing_since: Option<Timestamp>,
    /// Whether the last listing that had it showed it busy, and the second of that.
    listed: Option<(bool, i64)>,
}

impl Memory {
    pub fn wake(&mut self, id: Id) {
        self.runners.entry(id).or_default().due = Some(0);
        self.pool.due = Some(0);
    }
}

impl World {
    pub fn run_controller(&mut self) {
        if std::mem::take(&mut self.crashed) {
            self.restart();
        }
        if self.mode != Mode::JitConfig && self.second % LIST_EVERY == 0 && !self.faults.github_down {
            self.list_runners();
        }
        self.patrol();
        let mut next = 0;
        while let Some((&id, task)) = self.memory.runners.range(next..).next() {
            next = id + 1;
            if task.due.is_some_and(|due| due <= self.second) {
                self.reconcile(id);
            }
        }
        if self.memory.pool.due.is_some_and(|due| due <= self.second) {
            self.scale();
        }
    }

    fn restart(&mut self) {
        self.trace(format_args!("the controller restarts"));
        (self.cache, self.lag) = (self.stored.clone(), Lag::default());
        self.memory = Memory { pool: PoolTask::restored(self.record), ..Memory::default() };
        self.cache.runners.keys().for_each(|id| self.memory.wake(*id));
    }

    fn list_runners(&mut self) {
        let mut tasks = std::mem::take(&mut self.memory.runners);
        for (id, task) in &mut tasks {
            (task.listed, task.due) = match (task.listed, self.listing_of(*id)) {
                (Some((before, _)), Some(busy)) if before == busy => (Some((busy, self.second)), task.due),
                (None, None) => continue,
                (_, busy) => (busy.map(|busy| (busy, self.second)), Some(0)),
            };
        }
        self.memory.runners = tasks;
    }

    fn task(&mut self, id: Id) -> &mut Task {
        self.memory.runners.get_mut(&id).unwrap()
    }

    /// What its pool sees too.
    pub fn observe(&self, id: Id) -> Option<Runner> {
        let (object, pod) = (self.cache.runners.get(&id)?, self.cache.pods.get(&id).copied());
        let job = match object.status.busy {
            _ if self.cache.pool.completed.contains(&id) => Job::Completed,
            true => Job::Taken,
            false => Job::None,
        };
        Some(Runner {
            deleted_at: object.deleted.then(|| self.now()),
            pod,
            had_pod: pod.is_some() || job != Job::None || object.status.had_pod,
            job,
            verdict: object.status.verdict,
            node_lost: pod.is_some() && self.containers.get(&id).is_some_and(|it| it.node_died.is_some()),
            registration: self.memory.runners.get(&id).map(|task| task.registration).unwrap_or_default(),
            drain: object.status.evicting.then_some(Drain::Evicting),
            finishing_since: (object.deleted && object.status.finishing).then(|| self.now()),
            replaceable: self.mode == Mode::JitConfig,
            mode: RunnerMode { persistent: self.mode == Mode::PersistentToken, standalone: false },
            ..Runner::default()
        })
    }

    /// The same, completed by what only this process knows.
    fn recall(&mut self, id: Id) -> Option<Runner> {
        let (seen, now, second) = (self.observe(id)?, self.now(), self.second);
        let task = self.task(id);
        task.had_pod |= seen.had_pod;
        task.deleted_at = task.deleted_at.or(seen.deleted_at);
        task.completed_at = task.completed_at.or((seen.job == Job::Completed).then_some(now));
        Some(Runner {
            had_pod: task.had_pod,
            launch_not_before: task.launch_not_before,
            deleted_at: task.deleted_at,
            completed_at: task.completed_at,
            finishing_since: task.finishing_since,
            listed_busy: task.listed.is_some_and(|(busy, at)| busy && second < at + TRUST_LISTING_FOR),
            ..seen
        })
    }

    fn reconcile(&mut self, id: Id) {
        for _ in 0..10 {
            let retry_at = (!self.reap(id)).then_some(self.second + 1);
            let Some(seen) = self.recall(id) else {
                self.memory.runners.remove(&id);
                return;
            };
            let step = next_step(&seen, DEADLINES, self.now());
            self.trace(format_args!("runner {id}: {step:?}, seeing {:?} and {:?}", seen.pod, seen.job));
            let due = match step {
                _ if !self.take(id, step, &seen) => Some(self.second + 1),
                Step::Wait(until) => {
                    let recheck =
                        (seen.listed_busy && seen.deleted_at.is_some()).then_some(TRUST_LISTING_FOR);
                    until
                        .map(Timestamp::as_second)
                        .into_iter()
                        .chain(recheck.map(|it| self.second + it))
                        .min()
                }
                _ => continue,
            };
            self.task(id).due = due.into_iter().chain(retry_at).min();
            return;
        }
        self.require(false, Promise::Converges, format_args!("runner {id} is in a loop"));
    }

    /// Returns whether every write worked, as do the functions below.
    fn reap(&mut self, id: Id) -> bool {
        let Some((seen, pod)) = self.observe(id).and_then(|seen| Some((seen, seen.pod?))) else {
            return true;
        };
        let judged = match reap(&pod, seen.is_accounted_for(), seen.grace()) {
            Reap::Leave => return true,
            Reap::Delete => true,
            Reap::JudgeFirst(ending) => {
                let clean_exit_at = (ending == Ending::Exited { code: 0 }).then(|| self.now());
                let verdict = match self.flaw {
                    Some(Flaw::TrustsExitZero) if clean_exit_at.is_some() => Some(Verdict::Worked),
                    _ => judge(ending, Some(self.containers.get(&id).map_or("", |it| it.log))),
                };
                verdict.is_none()
                    || self.update_runner(id, |it| it.status = Status { verdict, clean_exit_at, ..it.status })
            }
        };
        judged && self.end_pod(id, SHORT_GRACE)
    }

    fn take(&mut self, id: Id, step: Step, seen: &Runner) -> bool {
        match step {
            Step::Wait(_) => self.write_status(id, seen),
            Step::Launch => {
                self.launch(id);
                true
            }
            Step::TimeOut | Step::RecordLoss => {
                self.update_runner(id, |it| it.status.verdict = Some(Verdict::Failed))
            }
            Step::Retire => self.update_runner(id, |it| it.deleted = true),
            Step::Deregister => {
                let refusal = self.deregister(id, seen);
                let is_finishing = refusal.is_none() && seen.may_outlast_its_job() && seen.may_be_busy();
                self.task(id).finishing_since = is_finishing.then_some(self.now());
                self.memory.pool.due = Some(0);
                self.task(id).registration = refusal
                    .map_or(Registration::Gone, |why| seen.registration.kept(why, seen.pod, self.now()));
                true
            }
            Step::AbandonRegistration => {
                self.written_off.insert(id);
                self.task(id).registration = Registration::Abandoned;
                true
            }
            Step::DeletePod if seen.registration == Registration::Gone => self.end_pod(id, SHORT_GRACE),
            Step::DeletePod => self.is_as_seen(id) && self.end_pod(id, SHORT_GRACE),
            Step::StopPod => self.is_as_seen(id) && self.end_pod(id, USUAL_GRACE),
            Step::AbandonPod => self.end_pod(id, Duration::ZERO) && self.release(id),
            Step::Release => self.release(id),
        }
    }

    fn launch(&mut self, id: Id) {
        let fate = self.call_github();
        if fate != Fate::Failed && self.mode == Mode::JitConfig && self.stored.runners.contains_key(&id) {
            self.registrations.entry(id).or_default();
        }
        self.task(id).tried_to_launch |= fate == Fate::Answered;
        let launched = fate == Fate::Answered && self.write_pod(id, |world| world.create_pod(id));
        let retry_at = Timestamp::from_second(self.second + (1 << self.task(id).failed_launches.min(4))).ok();
        let task = self.task(id);
        (task.had_pod, task.launch_not_before) = (launched, retry_at);
        task.failed_launches = if launched { 0 } else { task.failed_launches + 1 };
    }

    fn deregister(&mut self, id: Id, seen: &Runner) -> Option<Refusal> {
        if self.flaw == Some(Flaw::DeletesBeforeDeregistering) && seen.job == Job::None {
            self.end_pod(id, SHORT_GRACE);
        }
        if self.mode == Mode::JitConfig {
            return self.remove_registration(id, true);
        }
        if !seen.had_pod && !self.task(id).tried_to_launch {
            // A pod that came and went unseen may have registered. That is left to the sweep.
            self.written_off.extend(self.containers.contains_key(&id).then_some(id));
            return None;
        }
        if !seen.had_pod && self.stored.pods.contains_key(&id) {
            return Some(Refusal::Unanswered);
        }
        if seen.pod.is_some_and(|pod| matches!(pod.state, State::Unscheduled { .. } | State::Starting { .. }))
        {
            let fate = self.call();
            self.containers.entry(id).and_modify(|it| it.token_withdrawn |= fate != Fate::Failed);
            if fate != Fate::Answered {
                return Some(Refusal::Unanswered);
            }
        }
        self.remove_registration(id, self.cache.runners.get(&id).is_some_and(|it| it.status.listed))
    }

    /// It fails if the object has changed meanwhile.
    fn write_status(&mut self, id: Id, seen: &Runner) -> bool {
        let (before, task) = (self.cache.runners[&id], *self.task(id));
        let listed =
            task.listed.filter(|_| matches!(seen.pod.map(|it| it.state), Some(State::Running { .. })));
        let stays_busy = before.status.busy && (listed.is_none() || !seen.mode.persistent);
        let status = Status {
            had_pod: before.status.had_pod || seen.pod.is_some(),
            launch_refused: task.failed_launches > 1,
            listed: before.status.listed || listed.is_some(),
            busy: stays_busy || listed.is_some_and(|(busy, _)| busy),
            finishing: task.finishing_since.is_some(),
            ..before.status
        };
        status == before.status
            || self.stored.runners.get(&id) != Some(&before)
            || self.update_runner(id, |it| it.status = status)
    }

    /// The precondition of a deletion that GitHub has not agreed to.
    fn is_as_seen(&self, id: Id) -> bool {
        self.cache.pods.get(&id) == self.stored.pods.get(&id)
    }

    fn end_pod(&mut self, id: Id, grace: Duration) -> bool {
        self.write_pod(id, |world| {
            world.check_no_job_on(id);
            world.delete_pod(id, grace);
        })
    }

    /// The garbage collector takes a pod that the controller did not know of.
    fn release(&mut self, id: Id) -> bool {
        let released = self.write_runner(id, |_| None);
        if !self.stored.runners.contains_key(&id) {
            self.check_no_job_on(id);
            self.stored.pods.remove(&id);
            self.containers.remove(&id);
        }
        released
    }
}
