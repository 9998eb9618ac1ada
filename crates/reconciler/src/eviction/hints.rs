//! Gives the pods of jobs the hints for node autoscalers that their busy runners have.

use std::sync::Arc;

use k8s_openapi::api::core::v1::ObjectReference;
use kube::ResourceExt;
use paddock_api::Problem;
use paddock_engine::eviction::Answer;
use paddock_kube::{Key, Object, OrProblem, is_refusal};
use serde_json::json;

use super::{Evictions, cached_answer, runner_of_job_pod, top_level_owner_of_pod};
use crate::cluster::{Impact, Next, Reconcile};
use crate::runner::hints::changes;

#[derive(Default)]
pub struct JobPodReconciler {
    refused: bool,
}

impl Reconcile for JobPodReconciler {
    type Context = Evictions;

    const NAME: &str = "job-pod";
    const IMPACT: Impact = Impact::Degrades;

    async fn reconcile(&mut self, context: &Arc<Evictions>, key: &Key) -> Result<Next, Problem> {
        let pods = &context.cluster.evictions.job_pods;
        // On GKE Autopilot, a pod that waits for a node with these would get no Spot node.
        let pod = pods.get(key).filter(|pod| pod.observe().is_live() && pod.node().is_some());
        let is_protected = |runner| cached_answer(context, &runner) != Answer::Allow;
        let Some(pod) = pod.filter(|pod| runner_of_job_pod(pod).is_some_and(is_protected)) else {
            return Ok(Next::Forget);
        };
        let mut hints = changes(pod.annotations(), false, true);
        hints.retain(|key, _| pod.annotation(key).is_none());
        if !hints.is_empty() && !self.refused {
            match pods.patch(&pod, json!({ "metadata": { "annotations": hints } })).await {
                Err(error) if is_refusal(&error) => self.refused = true,
                outcome => drop(outcome.or_problem("annotate a job's pod")?),
            }
        }
        Ok(if self.refused { Next::Wait(None) } else { Next::Forget })
    }

    fn top_level_owner(context: &Evictions, key: &Key) -> Option<ObjectReference> {
        top_level_owner_of_pod(context, key)
    }
}
