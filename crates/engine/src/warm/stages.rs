//! Which jobs follow those of a run that is under way, and when, going by its workflow's earlier runs.
//!
//! A stage is the jobs that are queued together after one of the run's jobs has ended.

use std::collections::{BTreeMap, VecDeque};

use serde::{Deserialize, Serialize};

use super::Run;

/// The jobs of one stage are queued within this, and those of the next within this of the last job's end.
const TOGETHER: i64 = 20;
const FOLLOWS_WITHIN: i64 = 30;
/// Start times vary, and a job is heard of late.
const MARGIN: i64 = 10;
const SAMPLES: usize = 12;
const MOST_STAGES: u8 = 8;
const MOST_PATTERNS: usize = 200;

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Stages {
    /// The one that was last added to comes last.
    patterns: Vec<Pattern>,
    #[serde(skip)]
    runs: BTreeMap<Run, Progress>,
    #[serde(skip)]
    has_learnt: bool,
}

/// What has followed one stage of one workflow.
#[derive(Clone, Debug, Deserialize, Serialize)]
struct Pattern {
    workflow: u64,
    stage: u8,
    /// The seconds from the stage's start, and the jobs that came then. No jobs means that the run ended.
    samples: VecDeque<(i32, u16)>,
}

#[derive(Clone, Debug, Default)]
struct Progress {
    stage: u8,
    queued_at: i64,
    /// Of the stage's last job to start before any ended.
    started_at: i64,
    last_end: Option<i64>,
    /// The stage's jobs, and how long after the start of the stage before they came.
    jobs: u16,
    delay: Option<i64>,
    open_jobs: u32,
    next: Option<NextStage>,
    /// The spares for the next stage, and those for this one whose jobs have yet to come.
    reserved: u16,
    unclaimed: u16,
}

#[derive(Clone, Copy, Debug)]
struct NextStage {
    jobs: u16,
    earliest: i64,
    latest: i64,
}

impl Stages {
    /// Returns whether the job had a spare.
    pub fn queued(&mut self, run: Run, now: i64) -> bool {
        let mut it = match self.runs.remove(&run) {
            Some(it) if it.last_end.is_none() || now - it.queued_at <= TOGETHER => it,
            Some(it) => {
                self.learn_of_present_stage(run, &it);
                let Progress { stage, started_at, open_jobs, reserved, .. } = it;
                Progress {
                    delay: Some(now - started_at),
                    open_jobs,
                    unclaimed: reserved,
                    ..self.begin(run, stage.saturating_add(1), now)
                }
            }
            None => self.begin(run, 0, now),
        };
        (it.jobs, it.open_jobs) = (it.jobs.saturating_add(1), it.open_jobs.saturating_add(1));
        let had_spare = it.unclaimed > 0;
        it.unclaimed -= u16::from(had_spare);
        self.runs.insert(run, it);
        had_spare
    }

    pub fn started(&mut self, run: Run, now: i64) {
        self.runs
            .get_mut(&run)
            .into_iter()
            .filter(|it| it.last_end.is_none())
            .for_each(|it| it.started_at = now);
    }

    pub fn ended(&mut self, run: Run, now: i64) {
        if let Some(it) = self.runs.get_mut(&run) {
            (it.open_jobs, it.last_end) = (it.open_jobs.saturating_sub(1), Some(now));
        }
    }

    /// The jobs for which to have a runner now, and whether anything was learnt. A stage that is smaller than the
    /// `steady_jobs` of one start time gets none, since those would take its runners.
    pub fn expected(&mut self, most: u32, steady_jobs: f64, start: i64, now: i64) -> (u32, bool) {
        let is_over =
            |it: &Progress| it.open_jobs == 0 && it.last_end.is_some_and(|end| now - end > FOLLOWS_WITHIN);
        for (run, it) in self.runs.extract_if(.., |_, it| is_over(it)).collect::<Vec<_>>() {
            self.learn_of_present_stage(run, &it);
            self.learn(run, it.stage, 0, 0);
        }
        let mut expected = 0_u32;
        for it in self.runs.values_mut() {
            let is_due = |next: &NextStage| {
                (next.earliest - start - MARGIN..=next.latest * 3 / 2 + 60).contains(&(now - it.started_at))
            };
            let next = it.next.filter(|next| is_due(next) && f64::from(next.jobs) >= steady_jobs);
            if now - it.queued_at > TOGETHER {
                it.unclaimed = 0;
            }
            let mut grant = |jobs: u16| {
                let granted = jobs.min((most - expected).try_into().unwrap_or(u16::MAX));
                expected += u32::from(granted);
                granted
            };
            (it.unclaimed, it.reserved) = (grant(it.unclaimed), grant(next.map_or(0, |it| it.jobs)));
        }
        (expected, std::mem::take(&mut self.has_learnt))
    }

    fn begin(&self, run: Run, stage: u8, now: i64) -> Progress {
        let pattern = self.patterns.iter().find(|it| (it.workflow, it.stage) == (run.workflow(), stage));
        Progress {
            stage,
            queued_at: now,
            started_at: now,
            next: pattern.and_then(Pattern::next),
            ..Progress::default()
        }
    }

    /// Its size is known only once it is over.
    fn learn_of_present_stage(&mut self, run: Run, progress: &Progress) {
        if let Some((delay, before)) = progress.delay.zip(progress.stage.checked_sub(1)) {
            self.learn(run, before, delay, progress.jobs);
        }
    }

    fn learn(&mut self, run: Run, stage: u8, delay: i64, jobs: u16) {
        let workflow = run.workflow();
        let known = self.patterns.iter().position(|it| (it.workflow, it.stage) == (workflow, stage));
        let mut pattern = match known {
            Some(index) => self.patterns.remove(index),
            None if jobs == 0 || stage >= MOST_STAGES => return,
            None => Pattern { workflow, stage, samples: VecDeque::new() },
        };
        pattern.samples.push_front((delay.try_into().unwrap_or(i32::MAX), jobs));
        pattern.samples.truncate(SAMPLES);
        self.patterns.drain(..(self.patterns.len() + 1).saturating_sub(MOST_PATTERNS));
        self.patterns.push(pattern);
        self.has_learnt = true;
    }
}

impl Pattern {
    /// If a third of the runs had one. A spare for it is far cheaper than one for a job that nothing announces.
    fn next(&self) -> Option<NextStage> {
        let (mut delays, mut sizes): (Vec<_>, Vec<_>) =
            self.samples.iter().copied().filter(|it| it.1 > 0).unzip();
        delays.sort_unstable();
        sizes.sort_unstable();
        let (earliest, latest) = ((*delays.get(delays.len() / 10)?).into(), (*delays.last()?).into());
        let next = NextStage { jobs: *sizes.get(sizes.len() / 2)?, earliest, latest };
        (3 * sizes.len() >= self.samples.len()).then_some(next)
    }
}
