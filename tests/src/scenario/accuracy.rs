//! Compares the history's records with what the simulator and the simulated nodes did.

use std::collections::HashMap;
use std::ops::RangeInclusive;
use std::{fmt, fs};

use anyhow::{Context, Result, ensure};
use jiff::{SignedDuration, Timestamp};
use paddock_sim::Job;

use super::Scenario;
use crate::cluster::Object;

const PHASES: [&str; 4] = ["held", "node", "image", "runnerStart"];

#[derive(Default)]
pub struct Accuracy {
    jobs: usize,
    nameless: usize,
    /// For each phase, how far off each record is that gives it, in seconds.
    errors: [Vec<f64>; 4],
    /// Of the hours with a job, and of all hours on a node, as a share of the truth.
    hours_errors: [f64; 2],
    /// The first record that is too far off, with the truth about its job.
    culprit: Option<String>,
}

const STEPS: [&str; 5] = ["asked", "made", "placed", "started", "ended"];

/// When a pod took each of those steps.
type Life = [Option<Timestamp>; 5];

impl Scenario {
    /// Fails unless every job has exactly one record among those of `pools`. Only pods that have ended count towards the hours.
    pub fn compare_records(&self, pools: &[&str]) -> Result<Accuracy> {
        let (mut jobs, mut records) = (self.github.state()?.jobs, self.records(&[])?);
        let (mut lives, report) = (self.lives()?, self.json(&["report"])?);
        records.retain(|it| pools.contains(&it.text("/pool")));
        lives.retain(|pod, _| pools.iter().any(|pool| pod.starts_with(pool)));
        let mut accuracy = Accuracy { jobs: jobs.len(), ..Accuracy::default() };
        jobs.sort_by_key(|job| (job.runner_name.clone(), job.started_at));
        let mut previous = None;
        for job in &jobs {
            let runner = job.runner_name.as_deref().unwrap_or_default();
            let with_run = |run: Option<i64>| {
                records.iter().position(|it| it["pod"] == runner && it["runId"].as_i64() == run)
            };
            let found = with_run(Some(job.workflow_run_id)).or_else(|| with_run(None));
            let record = records.swap_remove(found.with_context(|| format!("{job:?} has no record"))?);
            let life = lives.get(runner).filter(|_| previous.replace(runner) != Some(runner));
            accuracy.add(&record, job, life);
        }
        ensure!(records.is_empty(), "{} records have no job, such as {}", records.len(), *records[0]);

        let hours = |from: Option<Timestamp>, to: Option<Timestamp>| {
            from.zip(to).map_or(0.0, |(from, to)| seconds(from, to) / 3600.0)
        };
        let busy: f64 = jobs.iter().map(|job| hours(job.started_at, job.completed_at)).sum();
        let all: f64 = lives.values().map(|life| hours(life[2], life[4])).sum();
        let reported = |part: &str| -> f64 {
            let ours = report["pools"]
                .as_array()
                .into_iter()
                .flatten()
                .filter(|it| pools.iter().any(|pool| it["name"] == *pool));
            ours.filter_map(|it| it[part]["runnerHours"].as_f64()).sum()
        };
        accuracy.hours_errors =
            [reported("busy") / busy - 1.0, (reported("busy") + reported("idle")) / all - 1.0];
        Ok(accuracy)
    }

    /// The nodes log each step as they take it. Only a pod's creation they hear of late, and that is in the audit log.
    fn lives(&self) -> Result<HashMap<String, Life>> {
        let mut lives = HashMap::<_, Life>::new();
        let mut note = |pod: &str, step: &str, at: Timestamp| {
            let life = lives.entry(pod.to_owned()).or_default();
            for (time, _) in life.iter_mut().zip(STEPS).filter(|it| it.1 == step) {
                *time = Some(time.map_or(at, |it| it.min(at)));
            }
        };
        for line in fs::read_to_string(self.cluster.logs().join("nodes.log"))?.lines() {
            if let [_, _, "pod_steps:", namespace, pod, step, at] =
                line.split_whitespace().collect::<Vec<_>>()[..]
                && namespace == self.api.namespace()
            {
                note(pod, step, at.parse()?);
            }
        }
        for request in self.requests()?.iter().filter(|it| it.resource == "pods" && it.status == 201) {
            note(&request.name, "asked", request.received);
            note(&request.name, "made", request.answered);
        }
        Ok(lives)
    }
}

/// A job that is not its pod's first is held for all of its wait. Nothing shows just when the API server made a pod,
/// only that it was between the request and the first sign of the pod, and within the second that the pod gives.
fn true_phases(job: &Job, life: Option<&Life>) -> [RangeInclusive<f64>; 4] {
    let (queued, started) = (job.queued_at, job.started_at.unwrap_or(job.queued_at));
    let [asked, made, placed, up, _] =
        life.copied().unwrap_or_default().map(|it| it.unwrap_or(started).clamp(queued, started));
    let (asked, exactly) = (asked.clamp(made - SignedDuration::from_secs(1), made), |it: f64| it..=it);
    [
        seconds(queued, asked)..=seconds(queued, made),
        seconds(made, placed)..=seconds(asked, placed),
        exactly(seconds(placed, up)),
        exactly(seconds(up, started)),
    ]
}

fn seconds(from: Timestamp, to: Timestamp) -> f64 {
    to.duration_since(from).as_secs_f64()
}

impl Accuracy {
    /// Whether every phase is known and within a second of the truth, and the hours within 1%.
    pub fn is_good(&self) -> bool {
        // A pod can come and go unseen while the API server restarts.
        self.errors.iter().all(|it| it.len() * 100 >= self.jobs * 99)
            && self.culprit.is_none()
            && self.hours_errors.iter().all(|it| it.abs() < 0.01)
    }

    fn add(&mut self, record: &Object, job: &Job, life: Option<&Life>) {
        self.nameless += usize::from(record["runId"].is_null());
        for ((phase, truth), errors) in PHASES.into_iter().zip(true_phases(job, life)).zip(&mut self.errors) {
            let error = record["phases"][phase]
                .as_f64()
                .map(|it| (it - it.clamp(*truth.start(), *truth.end())).abs());
            if error > Some(1.0) {
                self.culprit
                    .get_or_insert_with(|| format!("{} is of {job:?} in a pod of {life:?}", **record));
            }
            errors.extend(error);
        }
    }
}

impl fmt::Display for Accuracy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(
            f,
            "Each of the {} jobs has one record; {} of those have no name.",
            self.jobs, self.nameless
        )?;
        for (phase, errors) in PHASES.into_iter().zip(&self.errors) {
            let (close, worst) =
                (errors.iter().filter(|it| **it <= 1.0).count(), errors.iter().copied().fold(0.0, f64::max));
            writeln!(
                f,
                "  {phase:12} known for {}, within a second for {close}, at worst {worst:.2} s off",
                errors.len()
            )?;
        }
        if let Some(culprit) = &self.culprit {
            writeln!(f, "  {culprit}")?;
        }
        let [busy, all] = self.hours_errors.map(|it| it * 100.0);
        write!(f, "Hours with a job are {busy:+.2}% off, and hours on a node {all:+.2}%.")
    }
}
