//! Writes an AutoscalingListener's status, when it has changed.

use kube::api::{Patch, PatchParams};
use kube::core::PartialObjectMeta;
use kube::{Api, ResourceExt};
use paddock_api::{AutoscalingListener, AutoscalingListenerStatus, Health, Problem};
use paddock_clock as clock;
use serde_json::json;

pub(crate) struct StatusWriter {
    api: Api<PartialObjectMeta<AutoscalingListener>>,
    wanted: AutoscalingListenerStatus,
    /// `None` while it is unknown whether the last write took effect.
    written: Option<AutoscalingListenerStatus>,
}

impl StatusWriter {
    pub(crate) fn new(client: kube::Client, listener: &AutoscalingListener) -> Self {
        let current = listener.status.clone().unwrap_or_default();
        let api = Api::namespaced(client, &listener.namespace().unwrap_or_default());
        Self { api, wanted: current.clone(), written: Some(current) }
    }

    /// Without `health` the conditions stay as they are. A failed write is made up for by the next call,
    /// because jobs matter more than the status.
    pub(crate) async fn write(
        &mut self,
        listener: &AutoscalingListener,
        session_id: Option<&str>,
        health: Option<Health>,
        warning: Option<Problem>,
    ) {
        self.wanted.session_id = session_id.map(str::to_owned);
        if let Some(health) = health {
            let generation = listener.metadata.generation;
            self.wanted.conditions =
                self.wanted.conditions.updated(&health, warning.as_ref(), generation, clock::now());
            self.wanted.observed_generation = generation;
        }
        if self.written.as_ref() == Some(&self.wanted) {
            return;
        }
        // The test keeps this off a new listener of the same name. A merge patch's UID is ignored for `/status`.
        let steps = json!([
            { "op": "test", "path": "/metadata/uid", "value": listener.uid() },
            { "op": "add", "path": "/status", "value": self.wanted },
        ]);
        let Ok(patch) = serde_json::from_value(steps).map(Patch::<()>::Json) else { return };
        self.written = None;
        match self.api.patch_status(&listener.name_any(), &PatchParams::default(), &patch).await {
            Ok(_) => self.written = Some(self.wanted.clone()),
            Err(error) => tracing::warn!(%error, "cannot write the listener's status"),
        }
    }

    /// For the next write.
    pub(crate) fn keep_forecast(&mut self, forecast: Option<String>) {
        self.wanted.forecast = forecast;
    }

    pub(crate) fn is_behind(&self) -> bool {
        self.written.is_none()
    }
}
