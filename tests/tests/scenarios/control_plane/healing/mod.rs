//! What becomes of one runner, whatever befalls it. Most scenarios run a pool of each API side by side.

pub mod cancellations;
pub mod disruptions;
pub mod leftovers;
pub mod refusals;
pub mod starts;
pub mod wrong_answers;
pub mod zombies;

use paddock_tests::{GitHub, Pool, classic, merged};

use crate::prelude::*;

/// For scenarios that wait for the controller to give up on a runner or on GitHub.
pub fn impatient(github: &GitHub) -> Value {
    let controller = json!({"offlinePatience": "4s", "githubGiveUpAfter": "1s"});
    merged(&classic::values(github), &json!({"controller": controller}))
}

/// A scale set and a RunnerSet with `size` idle runners each. `around` makes a pod's spec from its runner container.
fn one_of_each(s: &Scenario, size: usize, around: impl Fn(Value) -> Value) -> Result<[Pool<'_>; 2]> {
    let template = |runner| json!({"spec": around(runner)});
    let (official, classic) =
        (runner_with(&json!({}))["spec"]["containers"][0].take(), json!({"name": "runner"}));
    Ok([
        s.install("scale-set", &json!({"minRunners": size, "template": template(official)}))?,
        s.deploy_set("classic", size, &json!({"template": template(classic)}))?,
    ])
}

fn alone(runner: Value) -> Value {
    let containers = Value::Array(vec![runner]);
    json!({"containers": containers, "terminationGracePeriodSeconds": 2})
}

/// Waits for an Event with this reason that names `subject`, and returns its text.
fn wait_for_news(s: &Scenario, reason: &str, subject: &str) -> Result<String> {
    eventually(|| {
        let events = s.api.list(kinds::EVENTS)?;
        let found = events.iter().find(|it| it["reason"] == reason && it.text("/message").contains(subject));
        Ok(found.with_context(|| format!("no {reason} Event names {subject}"))?.text("/message").to_owned())
    })
}

fn wait_until_replaced(s: &Scenario, pool: &Pool, pod: &str, size: usize) -> Result<()> {
    s.api.wait_until_gone(kinds::PODS, pod)?;
    pool.wait_for_runners(size).map(drop)
}

/// Every version so far of the objects that keep the runners of [`one_of_each`].
fn pool_versions(s: &Scenario) -> [Vec<Object>; 2] {
    [s.history.versions(kinds::POOLS, "scale-set"), s.history.versions(kinds::RUNNER_SETS, "classic")]
}

fn assert_never_backed_off(s: &Scenario) {
    for version in pool_versions(s).concat() {
        assert_eq!(version["status"]["backoff"], Value::Null, "{}", version.name());
    }
}

/// Leaves what the container hooks make for a runner's job, and returns the name of both.
fn make_job_pod_and_secret(s: &Scenario, runner: &str) -> Result<String> {
    let metadata = json!({"name": format!("{runner}-workflow"), "labels": {"runner-pod": runner}});
    let spec = json!({"containers": [{"name": "job", "image": "localhost/busybox:1"}]});
    s.api.create(kinds::SECRETS, &json!({"metadata": metadata}))?;
    Ok(s.api.create(kinds::PODS, &json!({"metadata": metadata, "spec": spec}))?.name().to_owned())
}
