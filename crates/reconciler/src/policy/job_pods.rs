//! Protects the pods that the container hooks make for a job. They carry only their runner's name.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use k8s_openapi::api::core::v1 as core;
use kube::api::ObjectMeta;
use kube::{Resource, ResourceExt};
use paddock_api::Problem;
use paddock_api::names::label;
use paddock_engine::time::after;
use serde::Deserialize;
use serde_json::json;

use super::marks::Marks;
use crate::cluster::{Key, Object, OrProblem};
use crate::context::Context;
use crate::queue::{Next, Reconcile};
use crate::takeover::Api;

const LOOK_FOR_HANDOVER_EVERY: Duration = Duration::from_secs(5);

/// Without its spec, which may hold a job's secrets.
#[derive(Clone, Debug, Deserialize, Resource)]
#[resource(inherit = core::Pod)]
pub struct JobPod {
    metadata: ObjectMeta,
}

#[derive(Default)]
pub struct Marker;

impl Reconcile for Marker {
    async fn reconcile(&mut self, context: &Arc<Context>, key: &Key) -> Result<Next, Problem> {
        let pods = &context.policies.job_pods;
        let Some(pod) = pods.get(key).filter(|pod| !pod.is_deleted()) else { return Ok(Next::Forget) };
        let runner = Key::new(&key.namespace, pod.labels().get(label::RUNNER_POD).map_or("", String::as_str));
        let of_scale_set =
            context.fleet.runners.get(&runner).map(|it| (Api::ScaleSets, super::of(context, &*it)));
        let classic =
            || context.classic.fleet.runners.get(&runner).map(|it| (Api::Classic, super::of(context, &*it)));
        let Some((api, policy)) = of_scale_set.or_else(classic) else { return Ok(Next::Forget) };
        if context.takeover.holds(api, &key.namespace) {
            return Ok(Next::Wait(Some(after(Timestamp::now(), LOOK_FOR_HANDOVER_EVERY))));
        }

        let marks = policy.marks(&pod.metadata, true);
        if marks != Marks::default() {
            pods.patch(&pod, json!({ "metadata": marks })).await.or_problem("protect a job's pod")?;
        }
        Ok(Next::Forget)
    }
}
