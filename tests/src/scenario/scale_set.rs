//! One AutoscalingRunnerSet, or one of the classic kinds, as its user sees it.

use anyhow::{Context, Result, ensure};
use paddock_sim::{Job, NewJobs};
use serde_json::{Value, json};

use super::Scenario;
use super::classic::pool_of;
use crate::cluster::kinds::{CLASSIC_RUNNERS, EVENTS, PODS, RUNNERS, SCALE_SETS};
use crate::cluster::{Api, Kind, Object, names};
use crate::{eventually, merged};

pub(super) const NAME_LABEL: &str = "actions.github.com/scale-set-name";

/// A pod template for the stand-in runner, with changes to its `runner` container and to the pod's spec.
pub fn pod_template(runner: &Value, spec: &Value) -> Value {
    let stand_in = json!({
        "name": "runner",
        "image": "localhost/paddock-runner:dev",
        "imagePullPolicy": "Never",
        "command": ["/home/runner/run.sh"],
    });
    let mut spec = spec.clone();
    let sidecars = spec["containers"].as_array().cloned().unwrap_or_default();
    spec["containers"] = [merged(&stand_in, runner)].into_iter().chain(sidecars).collect();
    json!({"spec": spec})
}

pub type ScaleSet<'a> = Pool<'a>;

/// An object that serves the jobs that have its name as their label.
pub struct Pool<'a> {
    scenario: &'a Scenario,
    api: &'a Api,
    kind: Kind,
    pub name: String,
}

impl<'a> Pool<'a> {
    pub(super) fn new(scenario: &'a Scenario, name: &str) -> Self {
        Self::of(scenario, SCALE_SETS, name)
    }

    pub fn of(scenario: &'a Scenario, kind: Kind, name: &str) -> Self {
        Self { scenario, api: &scenario.api, kind, name: name.to_owned() }
    }

    /// The one of this name in another namespace.
    pub fn within(self, api: &'a Api) -> Self {
        Self { api, ..self }
    }

    pub fn object(&self) -> Result<Object> {
        self.api.get(self.kind, &self.name)
    }

    /// Merges `changes` into the spec.
    pub fn edit(&self, changes: &Value) -> Result<()> {
        self.api.patch(self.kind, &self.name, &json!({"spec": changes})).map(drop)
    }

    pub fn delete(&self) -> Result<()> {
        self.api.delete(self.kind, &self.name)?;
        self.api.wait_until_gone(self.kind, &self.name)
    }

    pub fn wait_until_ready(&self) -> Result<()> {
        self.wait_for("Ready", "True", |_| true).map(drop)
    }

    /// Waits for `Ready=False` with this reason, and returns the message.
    pub fn wait_for_problem(&self, reason: &str) -> Result<String> {
        self.wait_for("Ready", "False", |found| found == reason).context(format!("expected {reason}"))
    }

    /// Waits for `Warning=True` with this reason, and returns the message.
    pub fn wait_for_warning(&self, reason: &str) -> Result<String> {
        self.wait_for("Warning", "True", |found| found == reason).context(format!("expected {reason}"))
    }

    fn wait_for(&self, kind: &str, status: &str, fits: impl Fn(&str) -> bool) -> Result<String> {
        eventually(|| {
            let set = self.object()?;
            let is_current = set["status"]["observedGeneration"] == set["metadata"]["generation"];
            let condition =
                set.condition(kind).filter(|it| it["status"] == status && fits(it.text("/reason")));
            let message = condition.filter(|_| is_current).map(|it| it.text("/message").to_owned());
            message.with_context(|| format!("the status of {} is {}", self.name, set["status"]))
        })
    }

    /// Waits for a warning Event with this reason, and returns its text.
    pub fn wait_for_event(&self, reason: &str) -> Result<String> {
        eventually(|| {
            // From the history, since the Event may be about the object's deletion.
            let seen = self.scenario.history.versions(self.kind, &self.name).pop();
            let kind = seen.context("the object has not been seen")?["kind"].clone();
            let events = self.api.list(EVENTS)?;
            let found = events.iter().find(|event| {
                let about = &event["involvedObject"];
                (about["kind"] == kind && about["name"] == *self.name)
                    && (event["type"] == "Warning" && event["reason"] == reason)
            });
            Ok(found
                .with_context(|| format!("{} has no {reason} Event", self.name))?
                .text("/message")
                .to_owned())
        })
    }

    pub fn at_github(&self) -> Result<paddock_sim::ScaleSet> {
        let state = self.scenario.github.state()?;
        state.scale_set(&self.name).cloned().with_context(|| format!("GitHub has no scale set {}", self.name))
    }

    pub fn pods(&self) -> Result<Vec<Object>> {
        let mut pods = self.api.list(PODS)?;
        pods.retain(|pod| pod.label(NAME_LABEL) == self.name || pool_of(pod) == self.name);
        Ok(pods)
    }

    /// Waits until it has exactly `count` pods, each running a runner that is connected to GitHub.
    pub fn wait_for_runners(&self, count: usize) -> Result<Vec<Object>> {
        eventually(|| {
            let (pods, registered) = (self.pods()?, self.scenario.github.state()?.runners);
            ensure!(pods.len() == count, "{} has the pods {:?}, not {count}", self.name, names(&pods));
            for pod in &pods {
                let online = registered.iter().any(|runner| runner.name == pod.name() && runner.online);
                ensure!(online && pod.is("Ready") && !pod.is_deleting(), "{} is not serving", pod.name());
            }
            Ok(pods)
        })
    }

    /// Waits until it has made `count` pods in all. A step that must not race with a creation comes after this.
    pub fn wait_until_made(&self, count: usize) -> Result<()> {
        let prefix = format!("{}-", self.name);
        eventually(|| {
            let pods = self.scenario.history.objects(PODS);
            let made = pods.iter().filter(|it| it.name().starts_with(&prefix)).count();
            ensure!(made >= count, "{} has made {made} pods, not {count}", self.name);
            Ok(())
        })
    }

    /// A job of `acme/web` for this pool, to adjust and pass to [`Self::queue`].
    pub fn job(&self) -> NewJobs {
        NewJobs::new("acme/web", &[&self.name])
    }

    pub fn queue(&self, jobs: NewJobs) -> Result<Vec<i64>> {
        self.scenario.github.steer(async |it| it.queue(jobs).await)
    }

    /// Queues jobs and waits for them to pass.
    pub fn run(&self, jobs: NewJobs) -> Result<Vec<Job>> {
        self.scenario.github.wait_until_passed(&self.queue(jobs)?)
    }

    pub fn run_jobs(&self, count: u32) -> Result<()> {
        self.run(self.job().count(count)).map(drop)
    }

    /// Runs one job with this shell script, and returns what it and its hooks printed.
    pub fn run_script(&self, script: &str) -> Result<String> {
        Ok(self.run(self.job().run(script))?.into_iter().map(|job| job.output).collect())
    }

    /// Starts a job that runs until [`crate::GitHub::finish`]. Returns its ID and its runner's name.
    pub fn start_long_job(&self) -> Result<(i64, String)> {
        let id = self.queue(self.job().hold())?.pop().context("no job was queued")?;
        Ok((id, self.scenario.github.wait_until_running(id)?))
    }

    /// Waits until the runner of this name has a value at a JSON pointer, and returns the runner.
    pub fn wait_for_runner_field(&self, runner: &str, pointer: &str) -> Result<Object> {
        let kind = if self.kind == SCALE_SETS { RUNNERS } else { CLASSIC_RUNNERS };
        eventually(|| {
            let runner = self.api.get(kind, runner)?;
            ensure!(runner.pointer(pointer).is_some(), "no {pointer} in {}", runner["status"]);
            Ok(runner)
        })
    }
}
