//! `./dev bench-history`: how the command fares with a full database.

use std::fs;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};
use sqlx::{AnyConnection, Connection};

use crate::cluster::Nodes;
use crate::process::Run;
use crate::{Component, Scenario, Stage, net};

const REPEATS: usize = 3;

#[derive(clap::Args)]
pub struct Options {
    #[arg(long, default_value = "1000000")]
    records: i32,
    /// The records end evenly over so many days
    #[arg(long, default_value = "30")]
    days: i32,
    /// Use PostgreSQL, not SQLite
    #[arg(long)]
    postgres: bool,
    /// Also write the report's page here
    #[arg(long, value_name = "FILE")]
    html: Option<String>,
}

pub fn run(options: &Options) -> Result<()> {
    let values = |_: &_| json!({"history": {"enabled": true}});
    Stage::new(Nodes::Simulated)?.play("bench-history", Some(values), |scenario| measure(scenario, options))
}

fn measure(s: &Scenario, options: &Options) -> Result<()> {
    let postgres = options.postgres.then(|| s.move_history_to_postgres(&json!({}))).transpose()?;
    let job = s.serve("ci", &json!({}))?;
    let job = job.run(job.job())?.remove(0);
    let real = s.wait_for_records(1)?.remove(0);
    let url = postgres
        .as_ref()
        .map_or_else(|| format!("sqlite://{}", s.paddock.history_file().display()), crate::Postgres::url);
    net::runtime()?.block_on(fill(&url, &real, options))?;

    let link = s.link_to(job.id)?;
    for arguments in
        [&["why", &link][..], &["history"], &["report", "--since=7d"], &["report", "--since=30d"]]
    {
        let runs = (0..REPEATS).map(|_| time(&mut s.command(arguments)?)).collect::<Result<Vec<_>>>()?;
        println!("{}: {}", arguments.join(" "), runs.join(", "));
    }
    if let Some(file) = &options.html {
        s.command(&["report", "--cpu-price=0.04", "--memory-price=0.005", "--html", file])?.run()?;
    }
    let service =
        s.paddock.process_id(Component::History).and_then(peak_mib).context("the service has gone")?;
    println!("The service's memory was at most {service} MiB.");
    Ok(())
}

fn time(command: &mut Command) -> Result<String> {
    let (started, mut child, mut memory) = (Instant::now(), command.stdout(Stdio::null()).spawn()?, 0);
    loop {
        memory = peak_mib(child.id()).unwrap_or(memory);
        if let Some(status) = child.try_wait()? {
            ensure!(status.success(), "the command failed");
            return Ok(format!("{:.2} s in {memory} MiB", started.elapsed().as_secs_f64()));
        }
        std::thread::sleep(Duration::from_millis(5));
    }
}

fn peak_mib(process: u32) -> Option<u64> {
    let status = fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    let kib: u64 = status.split_once("VmHWM:")?.1.split_whitespace().next()?.parse().ok()?;
    Some(kib.div_ceil(1024))
}

/// Copies of a real record, with other names, times and sizes.
async fn fill(url: &str, real: &Value, options: &Options) -> Result<()> {
    sqlx::any::install_default_drivers();
    let (mut connection, now) = (AnyConnection::connect(url).await?, Timestamp::now());
    let step = SignedDuration::from_hours(24) * options.days / options.records;
    for first in (0..options.records).step_by(10_000) {
        let mut transaction = connection.begin().await?;
        for number in first..options.records.min(first + 10_000) {
            let end = now - step * (options.records - number);
            let record = vary(real, number, end);
            let row = sqlx::query(
                "INSERT INTO records (id, updated_at, repository, run_id, rank, record) VALUES ($1, $2, $3, $4, 2, $5)",
            );
            let row = row
                .bind(record["id"].as_str())
                .bind(end.as_millisecond())
                .bind(record["repository"].as_str());
            row.bind(record["runId"].as_i64()).bind(record.to_string()).execute(&mut *transaction).await?;
        }
        transaction.commit().await?;
    }
    Ok(())
}

fn vary(real: &Value, number: i32, end: Timestamp) -> Value {
    let seconds = |most: f64| (fastrand::f64().powi(3) * most * 1000.0).round() / 1000.0;
    let is_weekend = end.as_second() / 86_400 % 7 / 2 == 1;
    let (run, phases) = (
        30.0 + seconds(if is_weekend { 300.0 } else { 1800.0 }),
        [seconds(20.0), seconds(120.0), seconds(60.0), 3.0 + seconds(3.0)],
    );
    let before_end = |seconds| end - SignedDuration::from_secs_f64(seconds);
    let changes = json!({
        "id": format!("ci/{:032x}", fastrand::u128(..)),
        "pool": format!("pool-{}", number % 20),
        "repository": format!("acme/repository-{:.0}", seconds(500.0)),
        "workflow": format!("workflow-{}.yaml", number % 7),
        "runId": number / 10,
        "ending": if number % 997 == 0 { "NodeLost" } else { "Completed" },
        "startedAt": before_end(run), "endedAt": end, "updatedAt": end,
        "runSeconds": run, "waitSeconds": phases.iter().sum::<f64>(),
        "phases": {"held": phases[0], "node": phases[1], "image": phases[2], "runnerStart": phases[3]},
        "requests": {"cpu": 2, "memoryBytes": 4e9},
        "peak": {"cpu": seconds(2.0), "memoryBytes": seconds(4e9).round(), "shareOfMemoryLimit": seconds(0.8)},
        "busy": {"from": before_end(run), "to": end},
        "occupied": {"from": before_end(run + phases[2] + phases[3] + seconds(300.0)), "to": end},
    });
    crate::merged(real, &changes)
}
