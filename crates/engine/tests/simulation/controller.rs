//! The controller's part: it observes, asks the engine, and does exactly as told.

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::Timestamp;
use paddock_engine::pod::{Deletion, Ending, Pod, Reap, SHORT_GRACE, State, Verdict, judge, reap};
use paddock_engine::pool::{Backoff, Member, Origin, Pool, plan, review};
use paddock_engine::runner::{Deadlines, Job, Registration, Runner, Step, Tenure, next_step};
use paddock_engine::time::after;

use crate::world::{Mode, Object, Status, World};

const DEADLINES: Deadlines = Deadlines {
    pod_start: Duration::from_mins(15),
    github: Duration::from_mins(2),
    registration: Duration::from_mins(1),
};

#[derive(Default)]
pub struct Memory {
    /// These two are in the pool's status, and survive a restart.
    pub backoff: Option<Backoff>,
    runners_made: u64,

    surplus_since: Option<Timestamp>,
    registrations: BTreeMap<u64, Registration>,
    deleted_at: BTreeMap<u64, Timestamp>,
}

impl Memory {
    pub fn restart(&mut self) {
        *self = Self { backoff: self.backoff, runners_made: self.runners_made, ..Self::default() };
    }
}

impl World {
    pub fn run_controller(&mut self) {
        for runner in self.objects.keys().copied().collect::<Vec<_>>() {
            self.reap(runner);
            let mut steps = 0;
            while !self.mishap() && self.step(runner) {
                steps += 1;
                assert!(steps < 10, "seed {}: runner {runner} is in a loop", self.seed);
            }
        }
        if !self.mishap() {
            self.scale();
        }
    }

    fn object(&mut self, runner: u64) -> &mut Object {
        self.objects.get_mut(&runner).unwrap()
    }

    fn observe(&mut self, runner: u64) -> Runner {
        let (object, now) = (&self.objects[&runner], self.now());
        let has_job = self.registrations.get(&runner).is_some_and(Option::is_some);
        Runner {
            deleted_at: object.deleted.then(|| *self.memory.deleted_at.entry(runner).or_insert(now)),
            pod: object.pod,
            had_pod: object.status.had_pod,
            job: if object.status.busy { Job::Taken } else { Job::None },
            verdict: object.status.verdict,
            registration: self.memory.registrations.get(&runner).copied().unwrap_or_default(),
            replaceable: self.mode == Mode::JitConfig,
            tenure: Tenure { persistent: self.mode == Mode::PersistentToken, standalone: false },
            listed_busy: self.mode != Mode::JitConfig && object.status.busy && has_job,
            ..Runner::default()
        }
    }

    fn reap(&mut self, runner: u64) {
        let (seen, now) = (self.observe(runner), self.now());
        match seen.pod.map_or(Reap::Leave, |pod| reap(&pod, seen.is_accounted_for())) {
            Reap::Leave => return,
            Reap::Delete => {}
            Reap::JudgeFirst(ending) => {
                let object = self.object(runner);
                object.status.verdict = Some(judge(ending, object.log));
                object.status.clean_exit_at = (ending == Ending::Exited { code: 0 }).then_some(now);
            }
        }
        self.delete_pod(runner, SHORT_GRACE);
    }

    /// Returns whether there may be more to do.
    fn step(&mut self, runner: u64) -> bool {
        let (seen, now) = (self.observe(runner), self.now());
        match next_step(&seen, DEADLINES, now) {
            Step::Wait(_) => return false,
            Step::Launch => return self.launch(runner),
            Step::TimeOut | Step::RecordLoss => self.object(runner).status.verdict = Some(Verdict::Failed),
            Step::Retire => self.object(runner).deleted = true,
            Step::Deregister => {
                let refusal = self.remove_registration(runner);
                let state =
                    refusal.map_or(Registration::Gone, |why| seen.registration.kept(why, seen.pod, now));
                self.memory.registrations.insert(runner, state);
            }
            Step::AbandonRegistration => {
                self.abandoned.push(runner);
                self.memory.registrations.insert(runner, Registration::Abandoned);
            }
            Step::DeletePod => self.delete_pod(runner, SHORT_GRACE),
            Step::StopPod => self.delete_pod(runner, Duration::from_secs(30)),
            Step::AbandonPod | Step::Release => {
                assert_eq!(seen.pod, None, "seed {}: runner {runner} went before its pod", self.seed);
                self.objects.remove(&runner);
            }
        }
        self.writes += 1;
        self.objects.contains_key(&runner)
    }

    fn launch(&mut self, runner: u64) -> bool {
        if self.faults.github_down {
            return false;
        }
        if self.mode == Mode::JitConfig {
            self.registrations.insert(runner, None);
        }
        if self.mishap() {
            return false;
        }
        let pod = Pod { state: State::Unscheduled { since: self.now() }, deletion: None };
        let object = self.object(runner);
        (object.pod, object.status.had_pod) = (Some(pod), true);
        (self.pods_started, self.writes) = (self.pods_started + 1, self.writes + 1);
        true
    }

    fn delete_pod(&mut self, runner: u64, grace: Duration) {
        let (seed, due) = (self.seed, after(self.now(), grace));
        let has_job = self.registrations.get(&runner).is_some_and(Option::is_some);
        let pod = self.object(runner).pod.as_mut().unwrap();
        assert!(!(has_job && pod.is_live()), "seed {seed}: the job of runner {runner} was killed");
        pod.deletion = Some(Deletion { grace, due });
        self.writes += 1;
    }

    fn scale(&mut self) {
        let now = self.now();
        let runners: Vec<_> = self.objects.keys().copied().collect();
        let members: Vec<_> = runners.iter().map(|runner| self.member(*runner)).collect();
        let backoff = review(self.memory.backoff, &members, self.memory.runners_made, now).backoff;
        let surplus_since = self.memory.surplus_since;
        let pool = Pool {
            target: self.target,
            ceiling: usize::MAX,
            members: &members,
            backoff,
            surplus_since,
            ..Pool::default()
        };
        let plan = plan(&pool, now);
        (self.memory.backoff, self.memory.surplus_since) = (backoff, plan.surplus_since);

        for index in plan.retire {
            let deleted = !self.mishap();
            self.object(runners[index]).deleted |= deleted;
            self.writes += 1;
        }
        for _ in 0..plan.create {
            let (revision, image) = (self.revision, self.image);
            let object =
                Object { revision, image, deleted: false, pod: None, log: "", status: Status::default() };
            self.objects.insert(self.memory.runners_made, object);
            (self.memory.runners_made, self.writes) = (self.memory.runners_made + 1, self.writes + 1);
        }
    }

    fn member(&mut self, runner: u64) -> Member {
        let seen = self.observe(runner);
        let object = &self.objects[&runner];
        let origin = Origin {
            sequence: runner,
            slot: None,
            current: object.revision == self.revision,
            launch_refused: self.faults.github_down,
            unlisted: self.mode != Mode::JitConfig && !object.status.listed,
            clean_exit_at: object.status.clean_exit_at,
        };
        Member::new(&seen, origin, self.now())
    }
}
