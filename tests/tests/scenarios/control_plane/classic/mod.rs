//! Runner, RunnerDeployment and RunnerSet.

pub mod claims;
pub mod deletion;
pub mod failures;
pub mod rollouts;
pub mod settings;

use paddock_tests::{GitHub, Pool, Verb, classic, merged};

use crate::prelude::*;

/// For scenarios that wait for the controller to give up on hearing of a runner.
fn impatient(github: &GitHub) -> Value {
    merged(&classic::with_hook(github), &json!({"classic": {"registrationPatience": "5s"}}))
}

fn edit_runners(pool: &Pool, changes: &Value) -> Result<()> {
    pool.edit(&json!({"template": {"spec": changes}}))
}

/// Waits until exactly `count` runners serve, all from this image.
fn wait_for_image(pool: &Pool, count: usize, image: &str) -> Result<()> {
    eventually(|| {
        let status = pool.object()?["status"].clone();
        let pods = pool.pods()?;
        let new = pods.iter().filter(|pod| pod.text("/spec/containers/0/image") == image).count();
        ensure!(new == count && pods.len() == count, "{new} of {} pods have {image}", pods.len());
        ensure!(status["updatedReplicas"] == count && status["replicas"] == count, "the status is {status}");
        Ok(())
    })
}

/// When each of a RunnerDeployment's pods was made.
fn pod_starts(s: &Scenario, pool: &Pool) -> Vec<tokio::time::Instant> {
    let changes = s.history.changes();
    let made = changes.iter().filter(|it| it.kind == kinds::PODS && it.verb == Verb::Added);
    made.filter(|it| it.object.label("runner-deployment-name") == pool.name).map(|it| it.seen).collect()
}
