//! Runner: its pod registers itself with a token, and GitHub's listing says what became of it.

mod account;
mod launch;
mod liveness;
mod observe;
mod registrar;
mod status;

pub use account::require_container_mode_role;
use k8s_openapi::api::core::v1::ObjectReference;
use kube::Resource;
pub use launch::pod_manifest;
use paddock_api::names::{finalizer, label};
use paddock_api::{Problem, Runner, RunnerStatus};
use paddock_engine::pool::Origin;
use paddock_engine::runner as engine;
use paddock_pod::{RunnerPod, Template};
use serde_json::Value;

use self::registrar::ByToken;
use super::blueprint;
use crate::classic::Classic;
use crate::cluster::{Cluster, Fleet};
use crate::runner::{self, End, JobDetails, RunnerKind, fault};

impl RunnerKind for Runner {
    type Status = RunnerStatus;
    type Context = Classic;
    type Registrar = ByToken;

    const FINALIZERS: &[&str] = &[finalizer::RUNNER];
    const POD_LABEL: (&str, &str) = (label::CLASSIC_RUNNER, "");

    fn fleet(cluster: &Cluster) -> &Fleet<Self> {
        &cluster.classic.fleet
    }

    fn observe(&self, cluster: &Cluster) -> engine::Runner {
        observe::observe(cluster, self)
    }

    fn template(&self, cluster: &Cluster) -> Option<Template> {
        blueprint(cluster, self, cluster.classic.runner_sets.owner_of(self).as_deref()).template().ok()
    }

    fn origin(&self) -> Origin {
        let is_registered = self.status.as_ref().is_some_and(RunnerStatus::is_registered);
        Origin { unlisted: !is_registered || runner::is_offline(self), ..Origin::default() }
    }

    fn fault(&self) -> Option<Problem> {
        self.status.as_ref().and_then(|status| fault(&status.reason, &status.message))
    }

    fn status(&self) -> Option<&RunnerStatus> {
        self.status.as_ref()
    }

    /// Only the status hook tells which job a classic runner has.
    fn job_details(&self) -> JobDetails<'_> {
        let workflow = self.status.as_ref().and_then(|status| status.workflow.as_ref());
        workflow.map_or_else(JobDetails::default, |it| JobDetails {
            repository: &it.repository,
            workflow: &it.name,
            name: &it.job,
        })
    }

    async fn merge_pool_status(&self, cluster: &Cluster, patch: Value) -> kube::Result<()> {
        let classic = &cluster.classic;
        match (classic.replica_sets.owner_of(self), classic.runner_sets.owner_of(self)) {
            (Some(pool), _) => classic.replica_sets.merge_status(&pool, patch).await,
            (_, Some(pool)) => classic.runner_sets.merge_status(&pool, patch).await,
            _ => Ok(()),
        }
    }

    fn ended(&self, end: End) -> RunnerStatus {
        status::ended(self, end)
    }

    async fn guard_dependents(&self, cluster: &Cluster, pod: &RunnerPod) -> Result<(), Problem> {
        account::guard(cluster, self, pod).await
    }

    fn top_level_owner(&self, cluster: &Cluster) -> ObjectReference {
        let classic = &cluster.classic;
        if let Some(set) = classic.replica_sets.owner_of(self) {
            return classic
                .deployments
                .owner_of(&*set)
                .map_or_else(|| set.object_ref(&()), |it| it.object_ref(&()));
        }
        classic.runner_sets.owner_of(self).map_or_else(|| self.object_ref(&()), |set| set.object_ref(&()))
    }
}
