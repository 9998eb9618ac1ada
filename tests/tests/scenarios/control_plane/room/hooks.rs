//! Plays the part of GitHub's container hooks, which give each job a pod on its runner's node.

use std::collections::BTreeSet;

use paddock_sim::JobStatus;
use paddock_tests::merged;

use crate::prelude::*;

pub const CONFIG_MAP: &str = "job-pods";
const RUNNER: &str = "runner-pod";

pub struct Hooks<'a> {
    scenario: &'a Scenario,
    started: BTreeSet<i64>,
}

/// Stores the hooks' template, and returns the template of a runner that uses it.
pub fn runner_template(s: &Scenario, runner_cpu: &str, job_cpu: &str, placement: &Value) -> Result<Value> {
    let yaml = format!(
        "spec:\n  containers:\n    - name: $job\n      resources:\n        requests: {{cpu: {job_cpu}}}\n"
    );
    create_config_map(s, CONFIG_MAP, &json!({"job.yaml": yaml}))?;
    let runner = json!({
        "env": [
            {"name": "ACTIONS_RUNNER_CONTAINER_HOOKS", "value": "/home/runner/k8s/index.js"},
            {"name": "ACTIONS_RUNNER_CONTAINER_HOOK_TEMPLATE", "value": "/home/runner/templates/job.yaml"},
            {"name": "ACTIONS_RUNNER_CLAIM_NAME", "value": "work"},
        ],
        "resources": {"requests": {"cpu": runner_cpu}},
        "volumeMounts": [{"name": "templates", "mountPath": "/home/runner/templates"}],
    });
    let volumes = json!({"volumes": [{"name": "templates", "configMap": {"name": CONFIG_MAP}}]});
    Ok(pod_template(&runner, &merged(placement, &volumes)))
}

impl<'a> Hooks<'a> {
    pub fn new(scenario: &'a Scenario) -> Self {
        Self { scenario, started: BTreeSet::new() }
    }

    /// Gives a pod to each job that has begun. Returns the jobs whose pod runs, and fails if a node has rejected one.
    pub fn start_jobs(&mut self) -> Result<Vec<(i64, String)>> {
        let (jobs, pods) = (self.scenario.github.state()?.jobs, self.scenario.api.list(kinds::PODS)?);
        let mut running = Vec::new();
        for job in jobs.iter().filter(|it| it.status == JobStatus::InProgress) {
            let runner = job.runner_name.as_deref().context("a job has no runner")?;
            match pods.iter().find(|it| it.label(RUNNER) == runner) {
                None if self.started.insert(job.id) => self.create_pod(runner)?,
                Some(pod) if pod.text("/status/phase") == "Running" => {
                    running.push((job.id, pod.name().to_owned()));
                }
                pod => ensure!(
                    pod.is_none_or(|it| it.text("/status/phase") != "Failed"),
                    "{}",
                    pod.map_or("", |it| it.text("/status/reason"))
                ),
            }
        }
        Ok(running)
    }

    pub fn finish(&self, (job, pod): &(i64, String)) -> Result<()> {
        self.scenario.api.delete_with(kinds::PODS, pod, &json!({"gracePeriodSeconds": 0}))?;
        self.scenario.github.steer(async |it| it.release(&[*job]).await)
    }

    /// The template's fields replace the hooks' own, but for the containers.
    fn create_pod(&self, runner: &str) -> Result<()> {
        let runner = self.scenario.api.get(kinds::PODS, runner)?;
        let template: Value = match runner["metadata"]["annotations"]["paddock.run/hook-template"].as_str() {
            Some(json) => serde_json::from_str(json)?,
            None => serde_saphyr::from_str(
                self.scenario.api.get(kinds::CONFIG_MAPS, CONFIG_MAP)?.text("/data/job.yaml"),
            )?,
        };
        let mut spec = merged(
            &json!({"nodeName": runner["spec"]["nodeName"], "restartPolicy": "Never"}),
            &template["spec"],
        );
        spec["containers"] =
            json!([merged(&template["spec"]["containers"][0], &json!({"name": "job", "image": "job"}))]);
        let metadata =
            json!({"name": format!("{}-workflow", runner.name()), "labels": {RUNNER: runner.name()}});
        self.scenario.api.create(kinds::PODS, &json!({"metadata": metadata, "spec": spec})).map(drop)
    }
}
