//! Proves that the API server reaches the webhook, by a dry run of the eviction of a pod that does not exist.

use std::time::Duration;

use http::StatusCode;
use k8s_openapi::api::core::v1::Pod;
use kube::Resource;
use paddock_api::{Problem, Reason};
use paddock_kube::{Key, dry_run};
use serde_json::json;

use super::registration::Registration;
use super::{Evictions, budgets};
use crate::cluster::{Cluster, Reach};

const EVERY: Duration = Duration::from_secs(30);
const WHILE_FAILING_EVERY: Duration = Duration::from_secs(2);
/// A new installation's Services take some seconds to lead anywhere.
const FAILURES_TO_REPORT: u32 = 8;
/// For the API server to act on a change of the configuration.
const SETTLE_FOR: Duration = Duration::from_millis(500);

/// The only pod that the controller has the right to evict.
pub fn pod(cluster: &Cluster) -> Key {
    Key::new(&cluster.namespace, "paddock-eviction-probe")
}

/// The webhook's answer to the probe. As a warning it does not count among the API server's rejections.
pub fn receipt(registration: &Registration) -> String {
    format!("seen by {}", registration.name)
}

pub async fn repeat(context: &Evictions, registration: &Registration) {
    let cluster = &*context.cluster;
    let mut failures = 0_u32;
    context.registered().await;
    loop {
        tokio::time::sleep(SETTLE_FOR).await;
        match try_eviction(context, registration).await {
            Some(Ok(())) => {
                failures = 0;
                note(cluster, &Reach::Reached);
            }
            Some(Err(why)) => {
                failures = failures.saturating_add(1);
                note(cluster, &Reach::Missed((failures >= FAILURES_TO_REPORT).then(|| problem(&why))));
            }
            None => {}
        }
        let is_reached = cluster.evictions.is_webhook_reachable() == Some(true);
        let pause = if is_reached { EVERY } else { WHILE_FAILING_EVERY };
        tokio::time::timeout(pause, registration.changed.notified()).await.ok();
    }
}

/// `None` if the API server did not get as far as deciding.
async fn try_eviction(context: &Evictions, registration: &Registration) -> Option<Result<(), String>> {
    let Key { namespace, name } = pod(&context.cluster);
    let path = format!("{}/{name}/eviction", Pod::url_path(&(), Some(&namespace)));
    let eviction = json!({ "apiVersion": "policy/v1", "kind": "Eviction", "metadata": { "name": name } });
    let (warnings, outcome) = dry_run(&context.client, &path, &eviction).await;
    Some(match outcome {
        _ if warnings.iter().any(|it| it.contains(&receipt(registration))) => Ok(()),
        Err(kube::Error::Api(status)) if status.code == StatusCode::NOT_FOUND => Err(format!(
            "Check that ValidatingWebhookConfiguration {} exists, and that firewalls and network policies let the \
             API server reach the controller's pods on port {}.",
            registration.name,
            context.cluster.settings.eviction_addr.port()
        )),
        Err(kube::Error::Api(status)) if matches!(status.code, 400 | 403 | 422) => {
            Err(format!("The trial was refused: {}.", status.message))
        }
        _ => return None,
    })
}

fn problem(why: &str) -> Problem {
    let message = format!(
        "A trial eviction did not reach Paddock's webhook, so a runner is protected from drains only once Paddock \
         has heard of its job. {why}"
    );
    Problem::new(Reason::EvictionWebhookUnreachable, message)
}

fn note(cluster: &Cluster, reach: &Reach) {
    let before = cluster.evictions.reach.lock().replace(reach.clone());
    if before.as_ref() == Some(reach) {
        return;
    }
    match reach {
        Reach::Reached => tracing::info!("evictions reach the webhook"),
        Reach::Missed(Some(problem)) => tracing::warn!("{}", problem.message),
        Reach::Missed(None) => {}
    }
    for key in budgets::keys(cluster) {
        cluster.queues.budgets.wake(key);
    }
    if before.is_some() || *reach != Reach::Reached {
        cluster.top_level_pools(|_| true).for_each(|pool| cluster.wake_top_level_pool(&pool));
    }
}
