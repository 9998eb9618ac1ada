//! Where spare runners save the most waiting for their idle time.
//!
//! With `n` spares, a job gets the runner that was made for the `n`th job before it. So each job shows exactly what any
//! number of spares would have saved it, and that is booked to the situation in which they would have been started.
//! Spares are then given out, the most useful first, until they save what the target asks for.

use std::collections::{BTreeMap, VecDeque};

use serde::{Deserialize, Serialize};

use super::real;
use super::week::{Hour, SLICE, Week};
use crate::demand::Limits;

/// The numbers of spares whose savings are kept. Those between are interpolated.
const SIZES: [u16; 23] =
    [1, 2, 3, 4, 6, 8, 11, 14, 18, 23, 29, 36, 45, 56, 70, 90, 120, 160, 220, 300, 420, 600, 1000];
/// Where a longer pause since the last job makes a new situation.
const PAUSES: [i64; 8] = [120, 240, 480, 900, 1800, LONG_PAUSE, 4 * 3600, WORK_HAS_STOPPED];
/// After this only a busy hour has spares. With the time that they are kept, none is left after an hour.
const LONG_PAUSE: i64 = 45 * 60;
/// Longer than a weekend.
const WORK_HAS_STOPPED: i64 = 4 * 86_400;
/// The recent jobs that make a new situation, each about 1.6 times the last.
const VOLUMES: [u16; 16] = [2, 3, 5, 7, 11, 17, 27, 43, 69, 110, 176, 281, 450, 720, 1150, 1850];
const HALF_LIFE: i64 = 14 * 86_400;
/// With fewer jobs than this, a situation takes the size of its bursts mostly from the others.
const ENOUGH_JOBS: f64 = 100.0;
/// The seconds in which the two measures of recent jobs fade.
const RECENT: f64 = 600.0;
const STEADY: f64 = 1800.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
enum Situation {
    /// With the number of `VOLUMES` reached.
    Active(u8),
    /// For at least so many seconds.
    Paused(i64, Hour),
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
struct Experience {
    seconds: f64,
    jobs: f64,
    /// For each of `SIZES`, in whole start times.
    saved: [f64; SIZES.len()],
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Arrivals {
    week: Week,
    experience: Vec<(Situation, Experience)>,
    /// The jobs that were expected as a later stage, and had spares of their own.
    expected_jobs: f64,
    last_job_at: Option<i64>,
    recent_jobs: f64,
    steady_jobs: f64,
    /// Up to when the time has been booked.
    clock: i64,
    /// The arrivals, and the changes of situation, of the last start time.
    #[serde(skip)]
    latest: VecDeque<i64>,
    #[serde(skip)]
    situations: VecDeque<(i64, Situation)>,
    /// The spares for each situation, and what they were chosen for.
    #[serde(skip)]
    choice: BTreeMap<Situation, u32>,
    #[serde(skip)]
    chosen_for: Option<Question>,
}

#[derive(Clone, Copy, Debug)]
struct Question {
    slice: i64,
    share_to_save: f64,
    spares: Limits,
    jobs: f64,
}

/// One more spare in one situation.
struct Step {
    situation: Situation,
    spares: u32,
    saved: f64,
    /// For each second that it is kept.
    worth: f64,
}

impl Arrivals {
    pub fn queued(&mut self, was_expected: bool, start: i64, now: i64) {
        self.advance(start, now);
        let situation = self.situations.front().map(|it| it.1);
        (self.last_job_at, self.clock) = (Some(now), now);
        (self.recent_jobs, self.steady_jobs) = (self.recent_jobs + 1.0, self.steady_jobs + 1.0);
        if was_expected {
            self.expected_jobs += 1.0;
            return;
        }
        let savings = SIZES.map(|size| {
            let earlier = self.latest.iter().nth_back(usize::from(size) - 1);
            earlier.map_or(1.0, |at| (real(now - at) / real(start)).clamp(0.0, 1.0))
        });
        if let Some(experience) = situation.and_then(|it| self.experience_of(it)) {
            experience.jobs += 1.0;
            experience.saved.iter_mut().zip(savings).for_each(|(sum, saving)| *sum += saving);
        }
        self.latest.push_back(now);
    }

    /// The spares that save this share of all jobs' start times. Those up to the minimum are there anyway.
    pub fn wish(&mut self, share_to_save: f64, spares: Limits, start: i64, now: i64) -> u32 {
        self.advance(start, now);
        let asked = Question { slice: now / SLICE, share_to_save, spares, jobs: self.jobs() };
        let is_alike = |it: Question| {
            (it.slice, it.spares) == (asked.slice, spares)
                && (it.share_to_save - share_to_save).abs() < 0.02
                && asked.jobs < 1.1 * it.jobs
        };
        if !self.chosen_for.is_some_and(is_alike) {
            (self.choice, self.chosen_for) = (self.choose(share_to_save, spares), Some(asked));
        }
        let Some((_, situation)) = self.situations.back().copied() else { return 0 };
        // A pool that is busier than it has often been needs at least what it did when it was less so.
        let is_known = self.experience.iter().any(|it| it.0 == situation && it.1.jobs >= ENOUGH_JOBS);
        let from = if matches!(situation, Situation::Active(_)) && !is_known {
            Situation::Active(0)
        } else {
            situation
        };
        self.choice.range(from..=situation).map(|it| *it.1).max().unwrap_or(0)
    }

    /// Those that it still remembers.
    pub fn jobs(&self) -> f64 {
        self.expected_jobs + self.experience.iter().map(|it| it.1.jobs).sum::<f64>()
    }

    /// How many jobs have lately come in one start time.
    pub fn steady_jobs(&self, start: i64) -> f64 {
        self.steady_jobs * real(start) / STEADY
    }

    /// Books the time up to now, in steps, since there may have been a restart.
    fn advance(&mut self, start: i64, now: i64) {
        self.last_job_at = self.last_job_at.map(|it| it.min(now));
        let Some(last_job_at) = self.last_job_at else { return };
        self.clock = self.clock.clamp(now - HALF_LIFE, now);
        loop {
            let (from, situation) = (self.clock, self.situation(last_job_at, start));
            if self.situations.back().is_none_or(|it| it.1 != situation) {
                self.situations.push_back((from, situation));
            }
            while self.situations.get(1).is_some_and(|it| it.0 <= from - start) {
                self.situations.pop_front();
            }
            if from == now {
                break;
            }
            self.clock = now.min(from + 60);
            let seconds = real(self.clock - from);
            self.experience_of(situation).into_iter().for_each(|it| it.seconds += seconds);
            self.recent_jobs *= (-seconds / RECENT).exp();
            self.steady_jobs *= (-seconds / STEADY).exp();
            if self.clock / SLICE != from / SLICE {
                self.week.note(from, last_job_at / SLICE == from / SLICE);
                self.fade(0.5_f64.powf(real(SLICE) / real(HALF_LIFE)));
            }
        }
        while self.latest.front().is_some_and(|at| *at <= now - start) {
            self.latest.pop_front();
        }
    }

    fn situation(&self, last_job_at: i64, start: i64) -> Situation {
        let volume = VOLUMES.iter().map(|it| u8::from(f64::from(*it) <= self.recent_jobs)).sum();
        let pause = PAUSES.into_iter().rfind(|it| *it <= self.clock.saturating_sub(last_job_at));
        // Scheduled jobs come on the very hour, and their runners must be up by then.
        pause.map_or(Situation::Active(volume), |it| {
            Situation::Paused(it, self.week.judge(self.clock + start + 120))
        })
    }

    fn experience_of(&mut self, situation: Situation) -> Option<&mut Experience> {
        if self.experience.iter().all(|it| it.0 != situation) {
            self.experience.push((situation, Experience::default()));
        }
        self.experience.iter_mut().find(|it| it.0 == situation).map(|it| &mut it.1)
    }

    fn fade(&mut self, kept: f64) {
        self.expected_jobs *= kept;
        for (_, Experience { seconds, jobs, saved }) in &mut self.experience {
            saved.iter_mut().chain([seconds, jobs]).for_each(|it| *it *= kept);
        }
    }

    fn choose(&self, share_to_save: f64, spares: Limits) -> BTreeMap<Situation, u32> {
        let usual = self.sum(|it| matches!(it, Situation::Paused(..)));
        let mut steps = Vec::new();
        for (situation, experience) in &self.experience {
            let has_spares = match *situation {
                Situation::Paused(pause, hour) => {
                    pause < LONG_PAUSE || pause < WORK_HAS_STOPPED && hour == Hour::Busy
                }
                Situation::Active(_) => true,
            };
            steps.extend(experience.steps(
                *situation,
                &usual,
                if has_spares { spares.max } else { 0 }.max(spares.min),
            ));
        }
        let worth = |step: &Step| if step.spares <= spares.min { f64::MAX } else { step.worth };
        steps.sort_by(|a, b| worth(b).total_cmp(&worth(a)));

        let (mut to_save, mut choice) = (self.jobs() * share_to_save - self.expected_jobs, BTreeMap::new());
        let least_worth = self.worth_of_fixed_minimum(to_save);
        for step in steps {
            if to_save <= 0.0 || worth(&step) < least_worth {
                break;
            }
            to_save -= step.saved;
            choice.insert(step.situation, step.spares);
        }
        choice
    }

    /// Of the last runner of a minimum that saves as much. Long pauses have no spares, so a target can be out of reach,
    /// and spares that are worth less than that runner would then cost more than the minimum.
    fn worth_of_fixed_minimum(&self, mut to_save: f64) -> f64 {
        let steps = self.sum(|_| true).steps(Situation::Active(0), &Experience::default(), u32::MAX);
        let last = steps.iter().find(|step| {
            to_save -= step.saved;
            to_save <= 0.0
        });
        last.map_or(0.0, |it| it.worth)
    }

    fn sum(&self, includes: impl Fn(Situation) -> bool) -> Experience {
        let mut sum = Experience::default();
        for (_, it) in self.experience.iter().filter(|it| includes(it.0)) {
            (sum.seconds, sum.jobs) = (sum.seconds + it.seconds, sum.jobs + it.jobs);
            sum.saved.iter_mut().zip(it.saved).for_each(|(sum, saved)| *sum += saved);
        }
        sum
    }
}

impl Experience {
    /// Up to `most` spares. Each is worth no more than the one before.
    fn steps(&self, situation: Situation, usual: &Self, most: u32) -> Vec<Step> {
        let trust = if usual.jobs > 0.0 { self.jobs / (self.jobs + ENOUGH_JOBS) } else { 1.0 };
        let scale = if usual.jobs > 0.0 { self.jobs / usual.jobs } else { 0.0 };
        let (mut steps, mut below, mut worth) = (Vec::new(), (0, 0.0), f64::MAX);
        for ((size, own), others) in SIZES.map(u32::from).into_iter().zip(self.saved).zip(usual.saved) {
            let total = trust * own + (1.0 - trust) * others * scale;
            let saved = (total - below.1) / f64::from(size - below.0);
            // A situation that has hardly been seen must not look free.
            worth = worth.min(saved / (self.seconds + real(SLICE)));
            let is_noise = saved < 1e-6;
            let sizes = (below.0 + 1..=size.min(most)).filter(|_| !is_noise);
            steps.extend(sizes.map(|spares| Step { situation, spares, saved, worth }));
            below = (size, total);
        }
        steps
    }
}
