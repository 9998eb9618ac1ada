//! `./dev bench-warm`: the idle time of `warm`, against that of the fixed minimum with the same mean wait.

use std::fmt::Write;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use clap::ValueEnum;
use jiff::Timestamp;
use paddock_engine::warm::Goal;
use paddock_engine::warm::replay::{Job, Outcome, Strategy, Workload};

use crate::workloads::Traffic;

const START: Duration = Duration::from_secs(90);
const LEARN: Duration = Duration::from_hours(7 * 24);

#[derive(clap::Args)]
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
}

pub fn run(options: &Options) -> Result<()> {
    println!(
        "Workload Seed Target  Mean  95th Later  Idle h  Fixed h  Ratio  Starting h  Busy h  Registrations"
    );
    for (traffic, seed) in
        Traffic::value_variants().iter().flat_map(|it| options.seeds.iter().map(move |seed| (it, *seed)))
    {
        let (jobs, name) = (traffic.generate(seed, options.days), format!("{traffic:?}").to_lowercase());
        if let Some(folder) = &options.csv {
            std::fs::write(folder.join(format!("{name}-{seed}.csv")), csv(&jobs)?)?;
        }
        let workload = Workload::new(jobs.into_iter().map(|it| it.2).collect(), Duration::ZERO);
        for percent in [70, 50, 35] {
            let goal = Goal { target_wait: START * percent / 100, max_idle: 200 };
            let outcome = workload.replay(Strategy::Warm(goal), START, LEARN);
            let Outcome {
                mean_wait,
                p95_wait,
                idle_hours,
                starting_hours,
                busy_hours,
                registrations_per_job,
                ..
            } = outcome;
            let (fixed, later) = (
                workload.idle_hours_of_fixed_minimum(mean_wait, START, LEARN),
                outcome.median_wait_of_later_stages.unwrap_or(0),
            );
            println!(
                "{name:8} {seed:4} {percent:5}% {mean_wait:5.1} {p95_wait:5} {later:5} {idle_hours:7.0} {fixed:8.0} {:6.2} {starting_hours:11.0} {busy_hours:7.0} {registrations_per_job:14.2}",
                idle_hours / fixed
            );
        }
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
