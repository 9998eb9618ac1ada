//! `./dev bench-warm`: the idle time of `warm`, against that of the fixed minimum with the same mean wait.

mod on_cluster;

use std::fmt::Write;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use clap::ValueEnum;
use jiff::Timestamp;
use paddock_engine::warm::Goal;
use paddock_engine::warm::replay::{Cluster, Job, Outcome, Strategy, Workload};

use crate::workloads::Traffic;

const START: Duration = Duration::from_secs(90);
/// The part of that which a node with the images cannot save.
const RUNNER_START: Duration = Duration::from_secs(10);
const LEARN: Duration = Duration::from_hours(7 * 24);

#[derive(clap::Parser)]
#[group(id = "warm")]
pub struct Options {
    /// The forecast was tuned with seed 1
    #[arg(long, value_delimiter = ',', default_value = "101,102,103")]
    seeds: Vec<u64>,
    /// The first seven are for learning, and are not counted
    #[arg(long, default_value = "28")]
    days: u32,
    /// Also write the jobs into this folder, for `paddock report --what-if`
    #[arg(long, value_name = "FOLDER")]
    csv: Option<PathBuf>,
    /// Keep an empty node for so long, so that a runner may find one. Otherwise each node goes with its job
    #[arg(long, value_name = "SECONDS")]
    empty_seconds: Option<u64>,
    /// Leave out the replays, or the hour on a cluster
    #[arg(long)]
    skip: Option<Part>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Part {
    Replays,
    Cluster,
}

pub fn run(options: &Options) -> Result<()> {
    if options.skip != Some(Part::Replays) {
        println!(
            "Workload Seed Target  Mean  95th Later  Idle h  Fixed h  Ratio  Node h  Fixed h  Busy h  Registrations"
        );
        for traffic in Traffic::value_variants() {
            options.seeds.iter().try_for_each(|seed| replay(*traffic, *seed, options))?;
        }
    }
    match options.seeds.first() {
        Some(seed) if options.skip != Some(Part::Cluster) => on_cluster::compare(*seed),
        _ => Ok(()),
    }
}

fn replay(traffic: Traffic, seed: u64, options: &Options) -> Result<()> {
    let (jobs, name) = (traffic.generate(seed, options.days), format!("{traffic:?}").to_lowercase());
    if let Some(folder) = &options.csv {
        std::fs::write(folder.join(format!("{name}-{seed}.csv")), csv(&jobs)?)?;
    }
    let workload = Workload::new(jobs.into_iter().map(|it| it.2).collect(), Duration::ZERO);
    let cluster = options.empty_seconds.map_or(START.into(), |seconds| Cluster {
        new_node: START.saturating_sub(RUNNER_START),
        runner_start: RUNNER_START,
        keeps_empty_nodes: Some(Duration::from_secs(seconds)),
    });
    for percent in [70, 50, 35] {
        let goal = Goal { target_wait: START * percent / 100, max_idle: 200, placeholders: true };
        let outcome = workload.replay(Strategy::Warm(goal), cluster, LEARN);
        let Outcome {
            mean_wait, p95_wait, idle_hours, node_hours, busy_hours, registrations_per_job, ..
        } = outcome;
        let later = outcome.median_wait_of_later_stages.unwrap_or(0);
        let fixed = workload.of_fixed_minimum(mean_wait, cluster, LEARN);
        println!(
            "{name:8} {seed:4} {percent:5}% {mean_wait:5.1} {p95_wait:5} {later:5} {idle_hours:7.0} {:8.0} {:6.2} \
             {node_hours:7.0} {:8.0} {busy_hours:7.0} {registrations_per_job:14.2}",
            fixed.idle_hours,
            idle_hours / fixed.idle_hours,
            fixed.node_hours
        );
    }
    Ok(())
}

fn csv(jobs: &[(usize, i64, Job)]) -> Result<String> {
    let mut text = String::from("run_id,workflow,job_name,started_at,completed_at\n");
    for (workflow, run, job) in jobs {
        writeln!(
            text,
            "{run},{workflow},job,{},{}",
            Timestamp::from_second(job.started_at)?,
            Timestamp::from_second(job.ended_at)?
        )?;
    }
    Ok(text)
}
