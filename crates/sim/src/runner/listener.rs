//! The part of `Runner.Listener`: connect, wait for a job, run it, and unless ephemeral, wait again.

use std::fs;
use std::time::Duration;

use anyhow::{Context, Result};
use serde::Deserialize;

use super::broker::{Broker, Failure, VERSION};
use super::config::Config;
use super::{Machine, job};

const CONFLICT_DELAY: Duration = Duration::from_secs(30);
const CONFLICT_RETRIES: u32 = 8;

/// The listener's own verdict, which the container's exit code mostly hides.
pub(super) enum Exit {
    Finished,
    Fatal,
    Retryable,
    SessionConflict,
    Outdated,
}

#[derive(Deserialize)]
struct JobRequest {
    runner_request_id: String,
    run_service_url: String,
}

pub(super) async fn run(machine: &Machine, jit_config: Option<&str>) -> Exit {
    let broker = match configure(machine, jit_config) {
        Ok(broker) => broker,
        Err(error) => {
            machine.log.line(&format!("An error occurred: {error:#}"));
            return Exit::Fatal;
        }
    };
    match machine.sigterm.run_until_cancelled(connect(machine, &broker)).await {
        None => return Exit::Finished,
        Some(Err(failure)) => return explain(machine, failure),
        Some(Ok(())) => {}
    }
    machine.log.line("√ Connected to GitHub");
    machine.log.line(&format!("Current runner version: '{VERSION}'"));
    machine.log.stamped("Listening for Jobs");
    let outcome = serve_jobs(machine, &broker).await;
    broker.close_session().await;
    match outcome {
        Ok(()) if machine.sigterm.is_cancelled() => Exit::Finished,
        Ok(()) => {
            Config::delete(machine);
            Exit::Finished
        }
        Err(Failure::Deregistered) => {
            machine.log.line("The runner no longer exists on the server. Cleaning up local configuration.");
            Config::delete(machine);
            Exit::Finished
        }
        Err(failure) => explain(machine, failure),
    }
}

fn configure(machine: &Machine, jit_config: Option<&str>) -> Result<Broker> {
    if let Some(jit_config) = jit_config.filter(|config| !config.is_empty()) {
        Config::unpack(jit_config, machine)?;
    }
    let config = Config::load(machine)?;
    let work = machine.locate(&config.runner.work_folder);
    fs::create_dir_all(&work)
        .with_context(|| format!("Fail to create the work directory '{}'", work.display()))?;
    Broker::new(config, machine)
}

async fn connect(machine: &Machine, broker: &Broker) -> Result<(), Failure> {
    for _ in 0..CONFLICT_RETRIES {
        match broker.open_session().await {
            Err(Failure::SessionConflict) => machine.log.line("A session for this runner already exists."),
            outcome => return outcome,
        }
        tokio::time::sleep(CONFLICT_DELAY).await;
    }
    broker.open_session().await
}

async fn serve_jobs(machine: &Machine, broker: &Broker) -> Result<(), Failure> {
    while let Some(message) = machine.sigterm.run_until_cancelled(broker.next_message()).await.transpose()? {
        if message.message_type == "RunnerJobRequest" {
            let request: JobRequest = serde_json::from_str(&message.body)?;
            let acknowledged = broker.acknowledge(&request.runner_request_id).await;
            if matches!(acknowledged, Err(Failure::JobGone)) && broker.config.runner.ephemeral {
                machine.trace("RUNNER", "Acknowledge returned job-not-found. Exiting runner.");
                break;
            }
            let job = match broker.acquire_job(&request.run_service_url, &request.runner_request_id).await {
                Err(Failure::JobGone) => {
                    machine.trace("RUNNER", "Skipping message Job.");
                    continue;
                }
                job => job?,
            };
            job::run(machine, broker, &job::Job::parse(&job, request.run_service_url)?).await;
            if broker.config.runner.ephemeral {
                break;
            }
        }
    }
    Ok(())
}

fn explain(machine: &Machine, failure: Failure) -> Exit {
    let (exit, message) = match failure {
        Failure::Deregistered => (
            Exit::Fatal,
            "Failed to create a session. The runner registration has been deleted from the server, please re-configure.".into(),
        ),
        Failure::Outdated => (Exit::Outdated, "Runner version is deprecated and cannot receive messages.".into()),
        // The real runner takes any such answer for a refusal of its version.
        Failure::Forbidden => (
            Exit::Outdated,
            format!("An error occurred: Error: Forbidden Runner version v{VERSION} is deprecated and cannot receive messages."),
        ),
        Failure::SessionConflict => (Exit::SessionConflict, "Stop retry on SessionConflictException.".into()),
        Failure::JobGone => (Exit::Retryable, "Runner connect error: the server answered 404.".into()),
        Failure::TokenExpired => (Exit::Retryable, "Runner connect error: the token was refused.".into()),
        Failure::Other(error) => (Exit::Retryable, format!("Runner connect error: {error:#}")),
    };
    machine.log.stamped(&message);
    exit
}
