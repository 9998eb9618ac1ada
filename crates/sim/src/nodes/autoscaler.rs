//! Adds nodes for the pods that a real scheduler has found no room for, and removes those that stay empty.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use k8s_openapi::api::core::v1::{Node, Pod};
use kube::Api;
use kube::api::DeleteParams;
use tokio::time::Instant;
use tokio_util::task::AbortOnDropHandle;

use super::Cluster;
use super::capacity::{millicpus, node_of};
use super::node::SimulatedNode;

const LOOK_EVERY: Duration = Duration::from_millis(200);
/// The scheduler may take this long to notice a change of a node.
const NOTICED_WITHIN: Duration = Duration::from_secs(1);
/// As with the Cluster Autoscaler, a pod of a lower priority gets no node.
const EXPENDABLE_BELOW: i32 = -10;

struct Added {
    node: SimulatedNode,
    state: State,
    _heartbeat: AbortOnDropHandle<()>,
}

#[derive(Clone, Copy)]
enum State {
    Booting { until: Instant },
    Up { used_at: Instant, is_new: bool },
    Leaving { since: Instant },
}

pub(super) async fn run(cluster: Arc<Cluster>, kubelet_port: u16) {
    let (mut added, mut made) = (Vec::new(), 0);
    loop {
        tokio::time::sleep(LOOK_EVERY).await;
        let pods = cluster.capacity.pods();
        let outcome = async {
            advance(&cluster, &mut added, &pods).await?;
            for _ in 0..missing(&cluster, &added, &pods) {
                made += 1;
                let node = SimulatedNode::added(made, &cluster.options);
                node.register(&cluster.client, kubelet_port, true).await?;
                let until = Instant::now() + Duration::from_secs(cluster.options.boot_seconds.into());
                let heartbeat = tokio::spawn(node.clone().keep_alive(cluster.client.clone(), kubelet_port));
                added.push(Added {
                    node,
                    state: State::Booting { until },
                    _heartbeat: AbortOnDropHandle::new(heartbeat),
                });
            }
            anyhow::Ok(())
        };
        if let Err(error) = outcome.await {
            tracing::warn!(%error, "cannot scale the nodes; retrying");
        }
    }
}

async fn advance(cluster: &Cluster, added: &mut Vec<Added>, pods: &[Arc<Pod>]) -> Result<()> {
    let (client, kept_for) = (&cluster.client, Duration::from_secs(cluster.options.empty_seconds.into()));
    let mut gone = Vec::new();
    for Added { node, state, .. } in added.iter_mut() {
        let (is_used, now) = (pods.iter().any(|it| node_of(it) == Some(&node.name)), Instant::now());
        *state = match *state {
            State::Booting { until } if until <= now => {
                node.set_taint(client, false).await.map(|()| State::Up { used_at: now, is_new: true })?
            }
            State::Up { .. } if is_used => State::Up { used_at: now, is_new: false },
            State::Up { used_at, .. } if used_at + kept_for.max(NOTICED_WITHIN) <= now => {
                node.set_taint(client, true).await.map(|()| State::Leaving { since: now })?
            }
            State::Leaving { .. } if is_used => {
                node.set_taint(client, false).await.map(|()| State::Up { used_at: now, is_new: false })?
            }
            State::Leaving { since } if since + NOTICED_WITHIN <= now => {
                Api::<Node>::all(client.clone()).delete_opt(&node.name, &DeleteParams::default()).await?;
                gone.push(node.name.clone());
                continue;
            }
            same => same,
        };
    }
    added.retain(|it| !gone.contains(&it.node.name));
    Ok(())
}

/// The further nodes that the waiting pods fill, after those that are on their way.
fn missing(cluster: &Cluster, added: &[Added], pods: &[Arc<Pod>]) -> usize {
    let options = &cluster.options;
    let (size, example) = (u64::from(options.cpu.unwrap_or(0)) * 1000, SimulatedNode::added(0, options));
    let is_coming = |it: &&Added| matches!(it.state, State::Booting { .. } | State::Up { is_new: true, .. });
    let coming = added.iter().filter(is_coming).count();
    let mut free = vec![size; coming];
    let waiting =
        pods.iter().filter(|it| needs_a_node(it) && it.spec.as_ref().is_some_and(|it| example.fits(it)));
    for request in waiting.map(|it| millicpus(it)).filter(|it| *it <= size) {
        match free.iter_mut().find(|it| **it >= request) {
            Some(left) => *left -= request,
            None => free.push(size - request),
        }
    }
    let allowed =
        usize::from(options.max_count.unwrap_or(0)).saturating_sub(cluster.nodes.len() + added.len());
    (free.len() - coming).min(allowed)
}

fn needs_a_node(pod: &Pod) -> bool {
    let (Some(spec), Some(status)) = (&pod.spec, &pod.status) else { return false };
    let required = spec.affinity.as_ref().and_then(|it| {
        it.node_affinity.as_ref()?.required_during_scheduling_ignored_during_execution.as_ref()
    });
    let names_its_node =
        required.iter().flat_map(|it| &it.node_selector_terms).any(|it| it.match_fields.is_some());
    let is_unschedulable =
        status.conditions.iter().flatten().any(|it| it.reason.as_deref() == Some("Unschedulable"));
    is_unschedulable
        && !names_its_node
        && spec.node_name.is_none()
        && status.nominated_node_name.is_none()
        && spec.priority.unwrap_or(0) >= EXPENDABLE_BELOW
}
