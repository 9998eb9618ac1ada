//! A runner's ID at GitHub, by which the listener names the runners whose jobs have ended.
//!
//! A job can end before its runner's first status is written, so the notes hold the ID until then.

use k8s_openapi::api::core::v1::Secret;
use paddock_api::names::secret_key;
use paddock_api::{EphemeralRunner, Problem};
use paddock_engine::runner::Runner;
use paddock_kube::{Object, secrets};

use crate::cluster::Cluster;
use crate::runner::children;

/// Whoever can write in the runner's namespace can choose it, so a shared credential must not use it unchecked.
pub fn runner_id(cluster: &Cluster, runner: &EphemeralRunner) -> Option<i64> {
    in_status(runner).or_else(|| {
        let (uid, id) = cluster.fleet.notes.of(&runner.key()).runner_id?;
        (uid == runner.uid_str()).then_some(id)
    })
}

/// Updates the notes, and returns the ID. If another process launched the runner, only its Secret has the ID.
pub async fn remember(
    cluster: &Cluster,
    runner: &EphemeralRunner,
    seen: &Runner,
    launched: Option<i64>,
) -> Result<Option<i64>, Problem> {
    let id = match launched.or_else(|| runner_id(cluster, runner)) {
        None if seen.pod.is_some_and(|pod| pod.is_live()) => {
            children::existing_secret(cluster, runner).await?.and_then(in_secret)
        }
        known => known,
    };
    let unwritten = id.filter(|_| in_status(runner).is_none());
    cluster.fleet.note(&runner.key(), |it| it.runner_id = unwritten.map(|id| (runner.uid_str().into(), id)));
    Ok(id)
}

pub fn in_secret(secret: Secret) -> Option<i64> {
    String::from_utf8(secrets::data(secret).remove(secret_key::RUNNER_ID)?).ok()?.parse().ok()
}

pub fn in_status(runner: &EphemeralRunner) -> Option<i64> {
    runner.status.as_ref()?.runner_id
}
