//! Weeks of jobs from a seed, with the bursts and the stages that real ones have.

use std::f64::consts::TAU;

use fastrand::Rng;
use paddock_engine::warm::Run;
use paddock_engine::warm::replay::Job;

/// A Monday, at midnight.
pub const BEGIN: i64 = 1_767_571_200;
const DAY: f64 = 86_400.0;

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
pub enum Traffic {
    /// One project, where a push starts some dozens of jobs, and pushes come in clumps at any hour.
    Bursty,
    /// Several teams, who work from nine to six on weekdays.
    Office,
    /// A large fleet, which never rests.
    Smooth,
}

/// Its stages, each with its jobs and their usual seconds.
type Workflow = Vec<(usize, f64)>;

struct Generator {
    random: Rng,
    workflows: Vec<Workflow>,
    runs: i64,
    /// Each with its workflow and its run's ID.
    jobs: Vec<(usize, i64, Job)>,
}

impl Traffic {
    pub fn generate(self, seed: u64, days: u32) -> Vec<(usize, i64, Job)> {
        let mut it =
            Generator { random: Rng::with_seed(seed), workflows: Vec::new(), runs: 0, jobs: Vec::new() };
        it.workflows = if let Self::Bursty = self { it.of_a_project() } else { it.of_teams() };
        let mut time = 0.0;
        while time < f64::from(days) * DAY {
            let (hour, is_weekend) = (time % DAY / 3600.0, time / DAY % 7.0 >= 5.0);
            time += match self {
                Self::Bursty => it.push(time),
                Self::Office => it.maybe_run(time, 120.0, office_pace(hour, is_weekend)),
                Self::Smooth => {
                    let pace = 0.65 + 0.35 * ((hour - 15.0) / 24.0 * TAU).cos();
                    it.maybe_run(time, 20.0, if is_weekend { pace / 2.0 } else { pace })
                }
            };
        }
        it.jobs
    }
}

fn office_pace(hour: f64, is_weekend: bool) -> f64 {
    match hour {
        _ if is_weekend => 0.02,
        12.0..13.0 => 0.5,
        9.0..18.0 => 1.0,
        8.0..20.0 => 0.25,
        _ => 0.01,
    }
}

impl Generator {
    fn log_normal(&mut self, median: f64, spread: f64) -> f64 {
        let normal = (-2.0 * (1.0 - self.random.f64()).ln()).sqrt() * (TAU * self.random.f64()).cos();
        median * (spread * normal).exp()
    }

    /// Most runs have one job, and a tenth have over ten.
    fn of_a_project(&mut self) -> Vec<Workflow> {
        let large = [vec![(14, 600.0)], vec![(1, 60.0), (8, 700.0), (1, 30.0)], vec![(3, 900.0)]];
        large.into_iter().chain((0..9).map(|_| vec![(1, self.log_normal(120.0, 1.2))])).collect()
    }

    fn of_teams(&mut self) -> Vec<Workflow> {
        let mut workflow = || {
            let stages = 0..self.random.usize(1..=3);
            stages
                .map(|_| (self.random.choice([1, 1, 2, 4, 8]).unwrap_or(1), self.log_normal(240.0, 0.7)))
                .collect()
        };
        (0..20).map(|_| workflow()).collect()
    }

    /// Returns the pause after it, whose median is 510 seconds, and whose 90th percentile is about 5,000.
    fn push(&mut self, time: f64) -> f64 {
        let all = self.workflows.len();
        let workflows = match self.random.u8(..5) {
            0 => vec![self.random.usize(3..all)],
            1 => (0..all).chain(0..all).collect(),
            _ => (0..all).collect(),
        };
        for workflow in workflows {
            let delay = self.random.f64() * 10.0;
            self.run(workflow, time + delay);
        }
        60.0 + self.log_normal(450.0, 1.85).min(40_000.0)
    }

    /// Returns the pause after it. At full `pace` a run comes `every` so many seconds.
    fn maybe_run(&mut self, time: f64, every: f64, pace: f64) -> f64 {
        if self.random.f64() < pace {
            let workflow = self.random.usize(..self.workflows.len());
            self.run(workflow, time);
        }
        -(1.0 - self.random.f64()).ln() * every
    }

    #[expect(clippy::cast_possible_truncation, reason = "times are cut to whole seconds")]
    fn run(&mut self, workflow: usize, time: f64) {
        self.runs += 1;
        let (run, mut due) = (Run::new(self.runs, "", &workflow.to_string()), BEGIN + time as i64);
        for (jobs, length) in self.workflows.get(workflow).cloned().unwrap_or_default() {
            let stage = due;
            for _ in 0..jobs {
                let queued_at = stage + self.random.i64(0..3);
                let ended_at = queued_at + 1 + self.log_normal(length, 0.2) as i64;
                self.jobs.push((
                    workflow,
                    self.runs,
                    Job { run, queued_at, started_at: queued_at, ended_at },
                ));
                due = due.max(ended_at + 2);
            }
        }
    }
}
