//! What the scenarios about autoscalers share.

use paddock_tests::{Pool, merged};

use crate::prelude::*;

/// Creates an autoscaler from 0 to 5000 runners, without a delay, for the RunnerDeployment of its own name.
/// `spec` is laid over that.
pub fn autoscale<'a>(s: &'a Scenario, name: &str, spec: &Value) -> Result<Pool<'a>> {
    let least = json!({
        "scaleTargetRef": {"name": name},
        "minReplicas": 0,
        "maxReplicas": 5000,
        "scaleDownDelaySecondsAfterScaleOut": 0,
    });
    let spec = merged(&least, spec);
    s.create_classic(&json!({"kind": "HorizontalRunnerAutoscaler", "metadata": {"name": name}, "spec": spec}))
}

/// The same, scaled by webhooks. It waits until the autoscaler is ready.
pub fn autoscale_by_jobs<'a>(s: &'a Scenario, name: &str, spec: &Value) -> Result<Pool<'a>> {
    let autoscaler = autoscale(s, name, &merged(&trigger("10m"), spec))?;
    autoscaler.wait_until_ready()?;
    Ok(autoscaler)
}

pub fn trigger(duration: &str) -> Value {
    json!({"scaleUpTriggers": [{"githubEvent": {"workflowJob": {}}, "duration": duration}]})
}

/// A RunnerDeployment that never gets a runner, so that any number of replicas costs nothing.
pub fn deploy_without_runners<'a>(s: &'a Scenario, name: &str, runner: &Value) -> Result<Pool<'a>> {
    let mut runner = runner.clone();
    runner["volumeMounts"] = json!([{"name": "nowhere", "mountPath": "/data"}]);
    s.deploy(name, 0, &runner)
}

pub fn wait_for_replicas(pool: &Pool, replicas: usize) -> Result<()> {
    eventually(|| {
        let found = pool.object()?.count("/spec/replicas");
        ensure!(found == replicas, "{} has {found} replicas, not {replicas}", pool.name);
        Ok(())
    })
}

/// Points the simulator at the webhook server, once its Service leads there.
pub fn connect_webhook(s: &Scenario) -> Result<()> {
    let url = s.paddock.webhook_url()?;
    eventually(|| paddock_tests::net::get(&url))?;
    s.github.deliver_to(&url)
}
