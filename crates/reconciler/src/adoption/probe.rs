//! Asks whether another controller is active, where its pod is out of sight or proves nothing.
//!
//! The question is a pool of no runners. Any version of ARC gives such a pool a finalizer or a status.

use std::time::Duration;

use kube::ResourceExt;
use paddock_api::Problem;
use paddock_api::names::label;
use paddock_clock as clock;
use paddock_kube::{Key, Object, OrProblem, Store, code, is_refusal, is_webhook_down, problem};
use paddock_service::namespace_is_going;
use serde::Serialize;
use serde_json::{Value, json};

use crate::cluster::Cluster;

const LOOK_EVERY: Duration = Duration::from_millis(100);

pub fn is_probe(object: &impl Object) -> bool {
    object.labels().contains_key(label::PROBE)
}

pub type Reply = paddock_engine::takeover::Reply<Problem>;

/// `spec` is that of an empty pool.
pub async fn ask<K: Object + Serialize>(
    cluster: &Cluster,
    pools: &Store<K>,
    namespace: &str,
    spec: Value,
) -> Result<Reply, Problem> {
    let key = Key::new(namespace, &format!("paddock-probe-{:08x}", clock::random()));
    let manifest = json!({
        "apiVersion": K::api_version(&()),
        "kind": K::kind(&()),
        "metadata": { "name": key.name, "labels": { label::PROBE: "true" } },
        "spec": spec,
    });
    if let Err(error) = pools.create(&key, &manifest).await {
        let problem = problem("find out whether ARC is active", &error);
        return match error {
            // Nothing is left to fight over there, and ARC's finalizers would hold the namespace for ever.
            _ if namespace_is_going(&error) || code(&error) == Some(404) => Ok(Reply::Silence),
            _ if is_webhook_down(&error) => Ok(Reply::WebhookDown(problem)),
            _ if is_refusal(&error) => Ok(Reply::Refusal(problem)),
            _ => Err(problem),
        };
    }

    let is_untouched =
        |pool: &K| pool.finalizers().is_empty() && json!(pool).get("status").is_none_or(Value::is_null);
    let answer = async {
        while pools.get(&key).is_none_or(|pool| is_untouched(&pool)) {
            tokio::time::sleep(LOOK_EVERY).await;
        }
    };
    let answered = tokio::time::timeout(cluster.settings.arc_patience, answer).await.is_ok();
    withdraw(pools, namespace).await.map(|()| if answered { Reply::Answer } else { Reply::Silence })
}

/// Deletes every probe in the namespace, also those that an earlier process has left.
pub async fn withdraw<K: Object>(pools: &Store<K>, namespace: &str) -> Result<(), Problem> {
    for probe in pools.filter(|pool| is_probe(pool) && pool.namespace_str() == namespace) {
        let remove = async {
            pools.delete(&probe).await?;
            if pools.get(&probe.key()).is_some() {
                pools.patch(&probe, json!({ "metadata": { "finalizers": null } })).await?;
            }
            Ok(())
        };
        remove.await.or_problem("delete the probe for ARC")?;
    }
    Ok(())
}
