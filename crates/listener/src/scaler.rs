//! Keeps an EphemeralRunnerSet's `replicas` at the target.

use jiff::Timestamp;
use kube::Api;
use kube::api::{ObjectMeta, Patch, PatchParams};
use paddock_api::names::annotation;
use paddock_api::{CompletedRunners, EphemeralRunnerSet, Reason};
use paddock_engine::demand::CompletedWindow;
use serde_json::json;
use tokio::sync::{Mutex, watch};

use crate::failure::Failure;
use crate::metrics::SetMetrics;
use crate::order::{Order, SetMetadata, is_object_name, runners};

pub(crate) struct Scaler<'a> {
    client: kube::Client,
    orders: watch::Receiver<Order>,
    metrics: &'a SetMetrics,
    /// Held across a write, so that an older target never lands after a newer one.
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    jobs: Option<u32>,
    completed: CompletedWindow,
    /// Whether `completed` includes what a predecessor wrote.
    inherited: bool,
    known: Option<Known>,
}

/// The set as we last read or wrote it.
struct Known {
    metadata: ObjectMeta,
    replicas: u32,
    patch_id: i64,
    completed: CompletedRunners,
}

impl Known {
    /// A watch that lags behind our own writes shows a lower generation, which is no news.
    fn is_current(&self, order: &Order) -> bool {
        let ObjectMeta { namespace, name, uid, generation, .. } = &self.metadata;
        (namespace.as_deref(), name.as_deref()) == (Some(order.set_namespace()), Some(order.set_name()))
            && order
                .set_version()
                .is_none_or(|seen| uid.as_deref() == Some(seen.0) && *generation >= Some(seen.1))
    }
}

impl<'a> Scaler<'a> {
    pub(crate) fn new(client: kube::Client, orders: watch::Receiver<Order>, metrics: &'a SetMetrics) -> Self {
        Self { client, orders, metrics, state: Mutex::default() }
    }

    /// Scales for `jobs`, a figure that no longer covers the runners in `completed`.
    pub(crate) async fn scale(&self, jobs: Option<u32>, completed: &[i64]) -> Result<(), Failure> {
        let (mut state, now) = (self.state.lock().await, Timestamp::now());
        state.jobs = jobs;
        for id in completed {
            state.completed.record(*id, now);
        }
        self.converge(&mut state).await
    }

    /// Scales for the last figure, under the latest limits.
    pub(crate) async fn apply(&self) -> Result<(), Failure> {
        self.converge(&mut *self.state.lock().await).await
    }

    async fn converge(&self, state: &mut State) -> Result<(), Failure> {
        let order = self.orders.borrow().clone();
        self.metrics.configure(&order);
        // Taken, so that after a write that failed or was cancelled the set is read again.
        let mut known = match state.known.take().filter(|known| known.is_current(&order)) {
            Some(known) => known,
            None => self.read(&order).await?,
        };
        let now = Timestamp::now();
        if !std::mem::replace(&mut state.inherited, true) {
            known.completed.iter().for_each(|id| state.completed.record(id, now));
        }

        let replicas = order.limits().target(state.jobs, known.replicas);
        let completed: CompletedRunners = state.completed.runner_ids(now).collect();
        // Runners that merely aged out of the list are not worth a write.
        if replicas != known.replicas || completed.iter().any(|id| !known.completed.contains(id)) {
            let patch_id = known.patch_id.checked_add(1).unwrap_or(1);
            known = self.write(&order, Known { replicas, patch_id, completed, ..known }).await?;
        }
        self.metrics.target(order.limits(), replicas);
        state.known = Some(known);
        Ok(())
    }

    async fn read(&self, order: &Order) -> Result<Known, Failure> {
        if !is_object_name(order.set_namespace()) || !is_object_name(order.set_name()) {
            let message = "the listener names no valid EphemeralRunnerSet; the controller sets it";
            return Err(Failure::new(Reason::InvalidSpec, message));
        }
        let api = Api::<EphemeralRunnerSet>::namespaced(self.client.clone(), order.set_namespace());
        let set = api.get(order.set_name()).await;
        let set = set.map_err(|error| Failure::kubernetes("read the EphemeralRunnerSet", &error))?;
        let (completed, replicas) = (CompletedRunners::of(&set), runners(set.spec.replicas));
        Ok(Known { metadata: set.metadata, replicas, patch_id: set.spec.patch_id, completed })
    }

    async fn write(&self, order: &Order, wanted: Known) -> Result<Known, Failure> {
        let completed = Some(wanted.completed.to_string()).filter(|ids| !ids.is_empty());
        let patch = json!({
            "metadata": { "annotations": { annotation::COMPLETED_RUNNERS: completed } },
            "spec": { "replicas": wanted.replicas, "patchID": wanted.patch_id },
        });
        let api = Api::<SetMetadata>::namespaced(self.client.clone(), order.set_namespace());
        let set = api.patch(order.set_name(), &PatchParams::default(), &Patch::Merge(patch)).await;
        let set = set.map_err(|error| Failure::kubernetes("scale the EphemeralRunnerSet", &error))?;
        tracing::debug!(replicas = wanted.replicas, "scaled");
        Ok(Known { metadata: set.metadata, ..wanted })
    }
}
