//! One compressed hour on a real API server and scheduler, with nodes that come and go, against its replay.

#![expect(clippy::disallowed_methods, reason = "a real cluster runs on the real clock")]

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use paddock_engine::warm::Goal;
use paddock_engine::warm::replay::{Cluster, Job, Strategy, Workload};
use paddock_sim::JobStatus;
use serde_json::json;

use crate::cluster::Nodes;
use crate::cluster::kinds::PODS;
use crate::workloads::{BEGIN, Traffic};
use crate::{Pool, Scenario, Stage, merged, pod_template, sleep};

const FASTER: i64 = 5;
/// From ten o'clock on the first day.
const HOUR: std::ops::Range<i64> = 36_000..39_600;
/// The usual 80 and 10 seconds, and a minute for an empty node, all compressed.
const CLUSTER: Cluster = Cluster {
    new_node: Duration::from_secs(16),
    runner_start: Duration::from_secs(2),
    keeps_empty_nodes: Some(Duration::from_secs(12)),
};
const GOAL: Goal = Goal { target_wait: Duration::from_secs(6), max_idle: 20, placeholders: true };
const MEASURES: [&str; 4] =
    ["Mean wait, s", "Hours of pods without a job", "Node-hours", "Registrations for each job"];
const TOLERANCE: f64 = 0.1;

pub fn compare(seed: u64) -> Result<()> {
    let jobs = compressed_hour(seed);
    let workload = Workload::new(jobs.iter().map(|it| it.2).collect(), Duration::ZERO);
    let it = workload.replay(Strategy::Warm(GOAL), CLUSTER, Duration::ZERO);
    let replayed = [it.mean_wait, it.idle_hours + it.starting_hours, it.node_hours, it.registrations_per_job];
    eprintln!("Running {} jobs of an office hour on a cluster, {FASTER} times as fast", jobs.len());

    Nodes::Simulated.check()?;
    let mut measured = [0.0; 4];
    Stage::new(Nodes::Simulated)?.play("warm", None, |s| {
        measured = Driver::begin(s, &workload, &jobs)?.run()?;
        Ok(())
    })?;
    println!("{:28} Cluster  Replay", "");
    for ((name, measured), replayed) in MEASURES.iter().zip(measured).zip(replayed) {
        println!("{name:28} {measured:7.2} {replayed:7.2} {:+4.0}%", (measured / replayed - 1.0) * 100.0);
    }
    let agree = measured
        .iter()
        .zip(replayed)
        .all(|(measured, replayed)| (measured / replayed - 1.0).abs() <= TOLERANCE);
    ensure!(agree, "the replay is more than 10% off");
    Ok(())
}

/// The runs that begin in it, in the order of a [`Workload`].
fn compressed_hour(seed: u64) -> Vec<(usize, i64, Job)> {
    let mut jobs = Traffic::Office.generate(seed, 1);
    let mut began = HashMap::new();
    jobs.retain(|(_, run, job)| HOUR.contains(began.entry(*run).or_insert(job.queued_at - BEGIN)));
    for (_, _, job) in &mut jobs {
        for time in [&mut job.queued_at, &mut job.started_at, &mut job.ended_at] {
            *time = BEGIN + HOUR.start + (*time - BEGIN - HOUR.start) / FASTER;
        }
    }
    jobs.sort_by_key(|(_, _, it)| (it.queued_at, it.ended_at, it.run));
    jobs
}

/// Queues each job when it is due, or when the one that it follows has ended.
struct Driver<'a> {
    scenario: &'a Scenario,
    pool: Pool<'a>,
    workload: &'a Workload,
    jobs: &'a [(usize, i64, Job)],
    due: BTreeSet<(Instant, usize)>,
    /// By the simulator's ID, the index of each job that has not ended.
    open: BTreeMap<i64, usize>,
    /// The simulator's ID of each run.
    runs: HashMap<i64, i64>,
}

impl<'a> Driver<'a> {
    fn begin(scenario: &'a Scenario, workload: &'a Workload, jobs: &'a [(usize, i64, Job)]) -> Result<Self> {
        let boot = format!("--boot-seconds={}", CLUSTER.new_node.as_secs() - 1);
        let empty =
            format!("--empty-seconds={}", CLUSTER.keeps_empty_nodes.unwrap_or_default().as_secs() - 1);
        // The autoscaler takes a second to notice a pod, and one to remove a node.
        let placement =
            scenario.add_node_group(&["--count=0", "--cpu=1", "--max-count=200", &boot, &empty])?;
        let slow = json!({"metadata": {"annotations": {"sim.paddock.run/pull-seconds": CLUSTER.runner_start.as_secs().to_string()}}});
        let template =
            merged(&pod_template(&json!({"resources": {"requests": {"cpu": "1"}}}), &placement), &slow);
        let warm =
            json!({"targetWait": format!("{}s", GOAL.target_wait.as_secs()), "maxIdle": GOAL.max_idle});
        let pool = scenario.serve("ci", &json!({"template": template, "policy": {"warm": warm}}))?;
        let (now, first) = (Instant::now(), jobs.first().context("the hour has no job")?.2.queued_at);
        let due = workload
            .following(None)
            .map(|(index, it)| (now + seconds(it.queued_at - first), index))
            .collect();
        Ok(Self { scenario, pool, workload, jobs, due, open: BTreeMap::new(), runs: HashMap::new() })
    }

    fn run(mut self) -> Result<[f64; 4]> {
        let (mut pod_hours, mut node_hours, mut sampled_at) = (0.0, 0.0, Instant::now());
        while !self.due.is_empty() || !self.open.is_empty() {
            let busy = self.follow_jobs()?;
            self.queue_due_jobs()?;
            if sampled_at.elapsed() >= Duration::from_secs(1) {
                let hours =
                    std::mem::replace(&mut sampled_at, Instant::now()).elapsed().as_secs_f64() / 3600.0;
                pod_hours += hours * real(self.scenario.api.list(PODS)?.len().saturating_sub(busy));
                node_hours += hours * real(self.scenario.nodes_of_group()?.len());
            }
            sleep(Duration::from_millis(100));
        }
        let state = self.scenario.github.state()?;
        let waits = state
            .jobs
            .iter()
            .filter_map(|it| Some(it.started_at?.duration_since(it.queued_at).as_secs_f64()));
        let (jobs, registrations) = (real(state.jobs.len()), real(state.total_registrations.try_into()?));
        Ok([waits.sum::<f64>() / jobs, pod_hours, node_hours, registrations / jobs])
    }

    /// Returns how many run.
    fn follow_jobs(&mut self) -> Result<usize> {
        let jobs = self.scenario.github.state()?.jobs;
        for job in jobs.iter().filter(|it| it.status == JobStatus::Completed) {
            let Some(index) = self.open.remove(&job.id) else { continue };
            let ended_at = self.jobs[index].2.ended_at;
            let followers = self.workload.following(Some(index));
            self.due.extend(
                followers.map(|(index, it)| (Instant::now() + seconds(it.queued_at - ended_at), index)),
            );
        }
        Ok(jobs.iter().filter(|it| it.status == JobStatus::InProgress).count())
    }

    fn queue_due_jobs(&mut self) -> Result<()> {
        let now = Instant::now();
        for (_, index) in self.due.extract_if(.., |it| it.0 <= now).collect::<Vec<_>>() {
            let (workflow, run, job) = self.jobs[index];
            let length = (job.ended_at - job.started_at).max(1);
            let mut new =
                self.pool.job().workflow(&format!("{workflow}.yml")).run(&format!("sleep {length}"));
            if let Some(run) = self.runs.get(&run) {
                new = new.in_run(*run);
            }
            let id = self.pool.queue(new)?[0];
            self.runs.insert(run, self.scenario.github.job(id)?.workflow_run_id);
            self.open.insert(id, index);
        }
        Ok(())
    }
}

fn seconds(count: i64) -> Duration {
    Duration::from_secs(count.unsigned_abs())
}

fn real(count: usize) -> f64 {
    u32::try_from(count).unwrap_or(u32::MAX).into()
}
