//! What is known of drains: the cordoned nodes, and how busy pods are protected.

use std::collections::HashMap;

use jiff::Timestamp;
use k8s_openapi::api::policy::v1::PodDisruptionBudget;
use kube::{Client, ResourceExt};
use paddock_api::Problem;
use paddock_kube::Store;
use paddock_pod::RunnerPod;
use parking_lot::{Mutex, RwLock};

pub struct EvictionState {
    has_webhook: bool,
    /// `None` until the leader has tried.
    pub reach: Mutex<Option<Reach>>,
    /// When each node was first seen cordoned.
    pub cordons: RwLock<HashMap<String, Timestamp>>,
    /// What the container hooks make for jobs. They carry only their runner's name.
    pub job_pods: Store<RunnerPod>,
    pub budgets: Store<PodDisruptionBudget>,
}

/// Whether the API server reaches the eviction webhook.
#[derive(Clone, PartialEq, Eq)]
pub enum Reach {
    Reached,
    /// With the problem once it has lasted.
    Missed(Option<Problem>),
}

impl EvictionState {
    pub(super) fn new(client: &Client, watched: &[String], has_webhook: bool) -> Self {
        let (reach, cordons) = Default::default();
        Self {
            has_webhook,
            reach,
            cordons,
            job_pods: Store::new(client, watched),
            budgets: Store::new(client, watched),
        }
    }

    /// A pod that came after the cordon tolerates it, and so would each of its successors.
    pub fn is_cordoned_off(&self, pod: &RunnerPod) -> bool {
        let since = pod.node().and_then(|node| self.cordons.read().get(node).copied());
        since.zip(pod.creation_timestamp()).is_some_and(|(since, created)| created.0 <= since)
    }

    pub fn is_webhook_reachable(&self) -> Option<bool> {
        self.reach.lock().as_ref().map(|it| *it == Reach::Reached)
    }

    /// `None` while that is not known.
    pub fn needs_budgets(&self) -> Option<bool> {
        if self.has_webhook { self.is_webhook_reachable().map(|it| !it) } else { Some(true) }
    }

    /// For the conditions of every protected pool.
    pub fn problem(&self) -> Option<Problem> {
        let Some(Reach::Missed(problem)) = self.reach.lock().clone() else { return None };
        problem
    }
}
