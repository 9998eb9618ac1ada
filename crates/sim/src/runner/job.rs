//! The part of `Runner.Worker`: one job, between its hooks.

use std::convert::Infallible;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::Machine;
use super::broker::Broker;
use super::step::Workspace;
use crate::Conclusion;

/// The real worker prints hundreds before the first step.
const WORKER_TRACE_LINES: usize = 300;
const RENEW_INTERVAL: Duration = Duration::from_mins(1);

pub(super) struct Job {
    id: String,
    name: String,
    token: String,
    run_service: String,
    results_service: String,
    held: bool,
    has_containers: bool,
    scripts: Vec<String>,
    /// The `github` context, as `GITHUB_*` variables.
    variables: Vec<(String, String)>,
}

impl Job {
    pub fn parse(job: &Value, run_service: String) -> Result<Self> {
        let list = |pointer| job.pointer(pointer).and_then(Value::as_array).into_iter().flatten();
        let mut variables = vec![("GITHUB_JOB".to_owned(), text(job, "/variables/system.github.job/value")?)];
        for entry in list("/contextData/github/d") {
            variables.push((format!("GITHUB_{}", text(entry, "/k")?.to_uppercase()), text(entry, "/v")?));
        }
        let (holds, steps): (Vec<_>, Vec<_>) =
            list("/steps").partition(|step| step.get("name").is_some_and(|name| name == "__hold"));
        let (in_docker, steps): (Vec<&Value>, Vec<_>) =
            steps.into_iter().partition(|step| step.pointer("/reference/image").is_some());
        let has = |field| job.get(field).is_some_and(Value::is_object);
        Ok(Self {
            id: text(job, "/jobId")?,
            name: text(job, "/jobDisplayName")?,
            token: text(job, "/resources/endpoints/0/authorization/parameters/AccessToken")?,
            run_service,
            results_service: text(job, "/variables/system.github.results_endpoint/value")?,
            held: !holds.is_empty(),
            has_containers: has("jobContainer") || has("jobServiceContainers") || !in_docker.is_empty(),
            scripts: steps.iter().map(|step| text(step, "/inputs/map/0/Value/lit")).collect::<Result<_>>()?,
            variables,
        })
    }
}

fn text(value: &Value, pointer: &str) -> Result<String> {
    let text = value.pointer(pointer).and_then(Value::as_str);
    Ok(text.with_context(|| format!("the job has no {pointer}"))?.to_owned())
}

struct Worker<'a> {
    machine: &'a Machine,
    broker: &'a Broker,
    job: &'a Job,
    /// Set by a cancellation at GitHub, and by SIGTERM.
    interrupted: CancellationToken,
    released: CancellationToken,
}

pub(super) async fn run(machine: &Machine, broker: &Broker, job: &Job) {
    machine.log.stamped(&format!("Running job: {}", job.name));
    (0..WORKER_TRACE_LINES).for_each(|_| machine.trace("WORKER", "Preparing the job."));
    let (interrupted, released) = (machine.sigterm.child_token(), CancellationToken::new());
    let worker = Worker { machine, broker, job, interrupted, released };
    let conclusion = worker.work().await;
    let result = match conclusion {
        Conclusion::Success => "Succeeded",
        Conclusion::Failure => "Failed",
        Conclusion::Cancelled => "Canceled",
    };
    machine.log.stamped(&format!("Job {} completed with result: {result}", job.name));
}

impl Worker<'_> {
    /// Polls only while steps run, so that a burst of jobs needs no more than a connection each.
    async fn work(&self) -> Conclusion {
        self.renew_lease().await;
        let outcome = tokio::select! {
            biased;
            outcome = self.run_steps() => outcome,
            never = self.follow_messages() => match never {},
            never = self.keep_lease() => match never {},
        };
        let conclusion = match outcome {
            Ok(conclusion) => conclusion,
            Err(error) => {
                self.append_log(format!("Error: {error:#}\n")).await;
                Conclusion::Failure
            }
        };
        self.report("completejob", json!({ "jobId": self.job.id, "conclusion": conclusion.result() })).await;
        conclusion
    }

    async fn run_steps(&self) -> Result<Conclusion> {
        ensure!(!self.job.has_containers, "The stand-in runner starts no containers. Use GitHub's runner.");
        let mut workspace = match self.machine.in_process {
            Some(_) => None,
            None => Some(Workspace::prepare(self.machine, &self.broker.config.runner, &self.job.variables)?),
        };
        let mut passed =
            self.run_hook(workspace.as_mut(), "ACTIONS_RUNNER_HOOK_JOB_STARTED", &self.interrupted).await;
        for script in &self.job.scripts {
            if passed && !self.interrupted.is_cancelled() {
                passed = self.run_script(workspace.as_mut(), script).await?;
            }
        }
        if passed && self.job.held {
            self.interrupted.run_until_cancelled(self.released.cancelled()).await;
        }
        if self.machine.sigterm.is_cancelled() {
            self.append_log("Error: The runner has received a shutdown signal.\n".to_owned()).await;
            return Ok(Conclusion::Failure);
        }
        let cancelled = self.interrupted.is_cancelled();
        passed &= self
            .run_hook(workspace.as_mut(), "ACTIONS_RUNNER_HOOK_JOB_COMPLETED", &self.machine.sigterm)
            .await;
        Ok(match (cancelled, passed) {
            (true, _) => Conclusion::Cancelled,
            (false, true) => Conclusion::Success,
            (false, false) => Conclusion::Failure,
        })
    }

    async fn run_hook(
        &self,
        workspace: Option<&mut Workspace<'_>>,
        variable: &str,
        stop: &CancellationToken,
    ) -> bool {
        let Some((workspace, file)) = workspace.zip(self.machine.variable(variable)) else { return true };
        self.run_file(workspace, Path::new(file), stop).await
    }

    /// A simulation has no workspace, and its jobs only take time.
    async fn run_script(&self, workspace: Option<&mut Workspace<'_>>, script: &str) -> Result<bool> {
        if let Some(workspace) = workspace {
            let file = workspace.save_script(script)?;
            return Ok(self.run_file(workspace, &file, &self.interrupted).await);
        }
        let seconds = script.strip_prefix("sleep ").and_then(|seconds| seconds.parse().ok());
        let seconds = seconds.context("In a simulation, the only script is `sleep SECONDS`.")?;
        let sleep = tokio::time::sleep(Duration::try_from_secs_f64(seconds)?);
        Ok(self.interrupted.run_until_cancelled(sleep).await.is_some())
    }

    /// Returns whether the step passed.
    async fn run_file(&self, workspace: &mut Workspace<'_>, file: &Path, stop: &CancellationToken) -> bool {
        let outcome = workspace.run(file, stop).await;
        let error = outcome.as_ref().err().map(|error| format!("Error: {error:#}\n"));
        self.append_log(workspace.take_output() + &error.unwrap_or_default()).await;
        outcome.is_ok()
    }

    async fn follow_messages(&self) -> Infallible {
        while let Ok(message) = self.broker.next_message().await {
            match message.message_type.as_str() {
                "JobCancellation" => self.interrupted.cancel(),
                "SimulatorJobRelease" => self.released.cancel(),
                _ => {}
            }
        }
        // GitHub has forgotten this runner, and so its job.
        self.interrupted.cancel();
        std::future::pending().await
    }

    async fn keep_lease(&self) -> Infallible {
        loop {
            tokio::time::sleep(RENEW_INTERVAL).await;
            self.renew_lease().await;
        }
    }

    async fn renew_lease(&self) {
        self.report("renewjob", json!({ "jobId": self.job.id })).await;
    }

    async fn report(&self, route: &str, body: Value) {
        self.broker.report(&format!("{}{route}", self.job.run_service), &self.job.token, &body).await;
    }

    async fn append_log(&self, text: String) {
        if !text.is_empty() {
            self.broker.upload_log(&self.job.results_service, &self.job.token, &text).await;
        }
    }
}
