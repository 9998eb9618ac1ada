//! A seeded world with GitHub, two webhook replicas, the controller and a pool, a second at a time.

use std::collections::BTreeMap;
use std::time::Duration;

use fastrand::Rng;

use super::audit::{Activity, Answers, Auditor, Finding, Inquiry, Pool, Questions};
use super::ledger::{JobId, Ledger, News};
use super::{Decision, Wanted, count, decide};
use crate::time::at;

const REPOSITORY: &str = "acme/app";
/// Jobs arrive, and things go wrong, for this many seconds.
const TROUBLE_LASTS: i64 = 120;

#[derive(Clone, Debug, PartialEq)]
enum Job {
    Queued,
    Running(String),
    Completed,
}

#[derive(Default)]
struct Replica {
    /// What its watch last showed.
    view: Ledger,
    batch: Vec<News>,
}

struct World {
    rng: Rng,
    second: i64,
    loss_percent: u8,
    /// Whether GitHub answers questions about single jobs.
    answers_checks: bool,
    wanted: Wanted,

    jobs: BTreeMap<JobId, Job>,
    in_transit: Vec<News>,
    replicas: [Replica; 2],
    stored: Ledger,
    auditor: Auditor,
    answers: Option<Answers>,
    decision: Option<Decision>,
    pool: Pool,
    runners_made: u32,
}

/// Applies the fields in which `after` differs from `before`, as a merge patch does.
fn patch(stored: &mut Ledger, before: &Ledger, after: &Ledger) {
    stored.0.retain(|id, _| after.0.contains_key(id) || !before.0.contains_key(id));
    for (id, new) in after.0.iter().filter(|(id, new)| before.0.get(id) != Some(new)) {
        let old = before.0.get(id).cloned().unwrap_or_default();
        let record = stored.0.entry(*id).or_default();
        if new.repository != old.repository {
            record.repository.clone_from(&new.repository);
        }
        if new.seen_at != old.seen_at {
            record.seen_at = new.seen_at;
        }
        if new.runner != old.runner {
            record.runner.clone_from(&new.runner);
        }
        if new.ended_at != old.ended_at {
            record.ended_at = new.ended_at;
        }
    }
}

impl World {
    fn new(seed: u64, lossy: bool) -> Self {
        let mut rng = Rng::with_seed(seed);
        let min = rng.u32(0..3);
        let scale_down_delay = Duration::from_secs(if lossy { rng.u64(0..90) } else { 0 });
        Self {
            second: 0,
            loss_percent: if lossy { rng.u8(1..=100) } else { 0 },
            answers_checks: rng.bool(),
            wanted: Wanted { min, max: min + rng.u32(1..20), scale_down_delay, ..Wanted::default() },
            jobs: BTreeMap::new(),
            in_transit: Vec::new(),
            replicas: Default::default(),
            stored: Ledger::default(),
            auditor: Auditor::default(),
            answers: None,
            decision: None,
            pool: Pool {
                runners: BTreeMap::new(),
                ephemeral: rng.bool(),
                can_grow: true,
                patience: Duration::from_secs(rng.u64(5..120)),
                search_every: Duration::from_mins(1),
                may_explore: false,
            },
            runners_made: 0,
            rng,
        }
    }

    fn chance(&mut self, percent: u8) -> bool {
        self.rng.u8(0..100) < percent
    }

    fn mishap(&mut self, percent: u8) -> bool {
        self.second < TROUBLE_LASTS && self.chance(percent)
    }

    fn advance(&mut self, id: JobId, job: Job) {
        let completed = job == Job::Completed;
        let runner = [Some(job.clone()), self.jobs.insert(id, job)].into_iter().find_map(|it| match it {
            Some(Job::Running(runner)) => Some(runner),
            _ => None,
        });
        for _ in 0..self.rng.u8(1..=3) {
            if !self.chance(self.loss_percent) {
                let runner = runner.clone();
                self.in_transit.push(News {
                    id,
                    repository: REPOSITORY.into(),
                    run: None,
                    runner,
                    completed,
                });
            }
        }
    }

    fn run_github(&mut self) {
        while self.mishap(20) {
            self.advance(self.jobs.len().try_into().unwrap(), Job::Queued);
        }
        for (id, job) in self.jobs.clone() {
            let idle = self.pool.runners.iter().find(|(_, it)| **it == Activity::Idle).map(|it| it.0.clone());
            match (job, idle) {
                // Cancelled, or taken by another pool.
                (Job::Queued, _) if self.mishap(1) => self.advance(id, Job::Completed),
                (Job::Queued, _) if self.mishap(1) => self.advance(id, Job::Running("foreign".into())),
                (Job::Queued, Some(runner)) => {
                    self.pool.runners.insert(runner.clone(), Activity::Busy);
                    self.advance(id, Job::Running(runner));
                }
                (Job::Running(runner), _) if self.chance(8) => {
                    if self.pool.runners.remove(&runner).is_some() && !self.pool.ephemeral {
                        self.pool.runners.insert(runner, Activity::Idle);
                    }
                    self.advance(id, Job::Completed);
                }
                _ => {}
            }
        }
    }

    fn run_replicas(&mut self) {
        self.rng.shuffle(&mut self.in_transit);
        for news in std::mem::take(&mut self.in_transit) {
            let delayed = self.mishap(60);
            if delayed { &mut self.in_transit } else { &mut self.replicas[self.rng.usize(0..2)].batch }
                .push(news);
        }
        for index in 0..2 {
            let (restarts, lags, stalls) = (self.mishap(5), self.mishap(70), self.mishap(30));
            let replica = &mut self.replicas[index];
            if restarts || !lags {
                replica.view = self.stored.clone();
            }
            if restarts {
                // None of these was acknowledged, so they are either sent again or count as lost.
                self.in_transit.extend(replica.batch.drain(..).filter(|_| self.loss_percent == 0));
            } else if !stalls && !replica.batch.is_empty() {
                let mut ledger = replica.view.clone();
                assert!(ledger.record(&std::mem::take(&mut replica.batch), at(self.second)).is_empty());
                ledger.tidy(at(self.second));
                patch(&mut self.stored, &replica.view, &ledger);
            }
        }
    }

    fn answer(&self, questions: &Questions) -> Answers {
        let finding = |id| match self.jobs[&id] {
            _ if !self.answers_checks => Finding::Unknown,
            Job::Completed => Finding::Completed,
            _ => Finding::Active,
        };
        let queued = self.jobs.iter().filter(|(_, job)| **job == Job::Queued && !questions.search.is_empty());
        let news = |id| News { id, repository: REPOSITORY.into(), run: None, runner: None, completed: false };
        Answers {
            checked: questions.check.iter().map(|(id, _)| (*id, finding(*id))).collect(),
            found: queued.map(|(id, _)| news(*id)).collect(),
            requests: count(questions.check.iter()) + 3 * count(questions.search.iter()),
            ..Answers::default()
        }
    }

    fn run_controller(&mut self) {
        if self.mishap(3) {
            (self.auditor, self.answers) = (Auditor::default(), None);
        }
        let now = at(self.second);
        self.auditor.watch(REPOSITORY);
        if let Some(answers) = self.answers.take() {
            self.auditor.absorb(&answers, &mut self.stored, now);
        }
        let before = self.stored.clone();
        let (reserved, _) = self.auditor.review(&mut self.stored, &self.pool, now);
        for (id, _) in before.open().filter(|(id, _)| self.stored.open().all(|(it, _)| it != *id)) {
            assert_ne!(self.jobs[&id], Job::Queued, "job {id} expired while it was queued");
        }

        let (decision, _) = decide(&Wanted { reserved, ..self.wanted }, self.decision, now);
        assert!((self.wanted.min..=self.wanted.max).contains(&decision.replicas));
        self.decision = Some(decision);
        self.pool.can_grow = decision.replicas < self.wanted.max;
        if let Inquiry::Ask(questions) = self.auditor.inquire(&self.stored, &self.pool, now) {
            self.answers = Some(self.answer(&questions));
        }
    }

    fn run_pool(&mut self) {
        let (target, runners) = (self.decision.unwrap().replicas, &mut self.pool.runners);
        for activity in runners.values_mut().filter(|it| **it == Activity::Starting && self.rng.bool()) {
            *activity = Activity::Idle;
        }
        let mut surplus = count(runners.iter()).saturating_sub(target);
        runners.retain(|_, activity| {
            let goes = surplus > 0 && *activity != Activity::Busy;
            surplus -= u32::from(goes);
            !goes
        });
        for _ in count(runners.iter())..target {
            self.runners_made += 1;
            runners.insert(format!("runner-{}", self.runners_made), Activity::Starting);
        }
    }

    /// Returns whether the count could be compared with the truth.
    fn check_count(&self) -> bool {
        let delivered = self.in_transit.is_empty() && self.replicas.iter().all(|it| it.batch.is_empty());
        if delivered {
            let ours = |job: &&Job| **job != Job::Completed && **job != Job::Running("foreign".into());
            let exact = (self.wanted.min + count(self.jobs.values().filter(ours))).min(self.wanted.max);
            assert_eq!(self.decision.unwrap().replicas, exact, "at second {}", self.second);
        }
        delivered
    }

    fn is_at_rest(&self) -> bool {
        self.second > TROUBLE_LASTS
            && self.jobs.values().all(|job| *job == Job::Completed)
            && self.stored.open().next().is_none()
            && self.decision.unwrap().replicas == self.wanted.min
            && count(self.pool.runners.iter()) == self.wanted.min
    }

    fn run_until_at_rest(mut self, mut each_second: impl FnMut(&Self)) {
        while !self.is_at_rest() {
            self.second += 1;
            assert!(self.second < 3600, "never came to rest: {:?}\n{:?}", self.jobs, self.stored);
            self.run_github();
            self.run_replicas();
            self.run_controller();
            each_second(&self);
            self.run_pool();
        }
    }
}

fn for_each_seed(test: impl Fn(u64) + std::panic::RefUnwindSafe) {
    for seed in 0..150 {
        assert!(std::panic::catch_unwind(|| test(seed)).is_ok(), "seed {seed}");
    }
}

#[test]
fn whatever_is_lost_every_job_is_served_and_the_pool_returns_to_its_minimum() {
    for_each_seed(|seed| World::new(seed, true).run_until_at_rest(|_| ()));
}

#[test]
fn without_loss_the_count_is_exact_whenever_all_deliveries_have_arrived() {
    for_each_seed(|seed| {
        let mut comparisons = 0;
        World::new(seed, false).run_until_at_rest(|world| comparisons += u32::from(world.check_count()));
        assert!(comparisons > 0);
    });
}
