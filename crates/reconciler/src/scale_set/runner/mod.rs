//! EphemeralRunner: the controller registers it, and hands its pod a single-use JIT config.

mod id;
mod launch;
mod liveness;
mod observe;
mod status;

use std::sync::Arc;

pub use id::runner_id;
use jiff::Timestamp;
use k8s_openapi::api::core::v1::{Pod, Secret};
pub use observe::observe;
use paddock_api::names::{finalizer, label};
use paddock_api::{
    CompletedRunners, EphemeralRunner, EphemeralRunnerStatus, Health, LostJob, Problem, RunnerPhase,
};
use paddock_engine::pod::Verdict;
use paddock_engine::pool::Origin;
use paddock_engine::runner::{Refusal, Runner};
use paddock_github::{Client, Removal};
use paddock_kube::Object;
use paddock_pod::{Template, render};
use serde_json::Value;

use self::launch::Launch;
use crate::cluster::{Cluster, Fleet};
use crate::runner::{self, End, JobDetails, Registrar, RunnerKind, leftovers};
use crate::scale_set::ScaleSets;

impl RunnerKind for EphemeralRunner {
    type Context = ScaleSets;
    type Registrar = Launch;

    const FINALIZERS: &[&str] = &[finalizer::EPHEMERAL_RUNNER, finalizer::RUNNER_REGISTRATION];
    const POD_LABEL: (&str, &str) = (label::EPHEMERAL_RUNNER, "True");

    fn fleet(cluster: &Cluster) -> &Fleet<Self> {
        &cluster.fleet
    }

    fn observe(&self, cluster: &Cluster) -> Runner {
        let pool = cluster.pools.owner_of(self);
        let pool = pool.as_deref();
        observe(cluster, self, pool, |id| {
            pool.into_iter().flat_map(CompletedRunners::listed).any(|it| it == id)
        })
    }

    fn template(&self, _cluster: &Cluster) -> Option<Template> {
        let mut template = Template::of(&self.spec).ok()?;
        template.inherit_metadata(self);
        Some(template)
    }

    fn draft_pod(&self, _cluster: &Cluster) -> Result<Value, Problem> {
        render(self, None)
    }

    fn origin(&self) -> Origin {
        let clean_exit = self.status.as_ref().filter(|status| status.exit_code == Some(0));
        let clean_exit_at = clean_exit.and_then(|status| status.ended_at);
        Origin { clean_exit_at, unlisted: runner::is_offline(self), ..Origin::default() }
    }

    fn fault(&self) -> Option<Problem> {
        self.status.as_ref().and_then(|status| runner::fault(&status.reason, &status.message))
    }

    fn job_details(&self) -> JobDetails<'_> {
        self.status.as_ref().map_or_else(JobDetails::default, |status| JobDetails {
            repository: &status.job_repository_name,
            workflow: &status.job_workflow_ref,
            name: &status.job_display_name,
        })
    }

    fn find_job(&self, _cluster: &Cluster) -> Option<LostJob> {
        let status = self.status.as_ref().filter(|it| it.workflow_run_id > 0)?;
        let repository = status.job_repository_name.clone();
        Some(LostJob { repository, run_id: Some(status.workflow_run_id), ..LostJob::default() })
    }

    fn ended(&self, end: End) -> Self::Status {
        let phase = match end.verdict {
            Verdict::Worked => RunnerPhase::Succeeded,
            Verdict::Failed => RunnerPhase::Failed,
            Verdict::Outdated => RunnerPhase::Outdated,
        };
        EphemeralRunnerStatus {
            phase: Some(phase),
            ready: false,
            ended_at: Some(paddock_clock::now()),
            exit_code: end.exit_code,
            ..status::with_conditions(self, &Health::NotReady(end.explanation))
        }
    }
}

impl Registrar<EphemeralRunner> for Launch {
    async fn launch(&mut self, context: &ScaleSets, runner: &EphemeralRunner) -> Result<(), Problem> {
        self.attempt(context, runner).await
    }

    async fn deregister(
        &mut self,
        context: &ScaleSets,
        runner: &EphemeralRunner,
    ) -> Result<Option<Refusal>, Problem> {
        let (config, scale_set) = (&runner.spec.github, runner.spec.runner_scale_set_id);
        let access = context.github.access(runner.namespace_str(), config, scale_set).await?;
        let github = context.github.client(&access)?;
        let may_run = context.cluster.fleet.pod_of(runner).is_some_and(|pod| !pod.observe().has_ended());
        let id = match (self.runner_id(), id::in_status(runner)) {
            // A shared credential could remove any runner whose ID a tenant has written into a status.
            (None, Some(id)) if access.granted.is_some() => {
                github.runner(id).await?.filter(|it| it.scale_set_id == scale_set).map(|it| it.id)
            }
            (launched, stored) => launched.or(stored),
        };
        if remove_registration(&github, runner, id, may_run).await? == Removal::JobRunning {
            return Ok(Some(Refusal::Busy));
        }
        let Some(kept) = (if may_run { find_registration(&github, runner).await? } else { None }) else {
            return Ok(None);
        };
        let is_busy = github.remove_runner(kept.id).await? == Removal::JobRunning;
        Ok(Some(if is_busy { Refusal::Busy } else { Refusal::Unanswered }))
    }

    async fn sync_status(
        &mut self,
        context: &Arc<ScaleSets>,
        runner: &EphemeralRunner,
        seen: &Runner,
        obstacle: Option<&Problem>,
    ) -> Result<Option<Timestamp>, Problem> {
        let id = id::remember(&context.cluster, runner, seen, self.runner_id()).await;
        // The rest of the status does not wait for a Secret that cannot be read.
        let known = id.as_ref().ok().copied().flatten();
        let due = status::update(&context.cluster, runner, seen, known, obstacle).await?;
        id.map(|_| due)
    }

    async fn delete_leftovers(&mut self, cluster: &Cluster, runner: &EphemeralRunner) -> kube::Result<()> {
        leftovers::delete_secret(cluster, runner, self.secret_uid()).await?;
        if Template::of(&runner.spec).is_ok_and(|it| it.uses_container_hooks()) {
            leftovers::delete_made_by_container_hooks::<Pod>(cluster, runner).await?;
            leftovers::delete_made_by_container_hooks::<Secret>(cluster, runner).await?;
            leftovers::delete_step_jobs(cluster, runner).await?;
        }
        Ok(())
    }
}

/// Without an ID, the reply to the registration may have been lost, so this looks it up by name.
async fn remove_registration(
    github: &Client,
    runner: &EphemeralRunner,
    id: Option<i64>,
    may_run: bool,
) -> Result<Removal, paddock_github::Error> {
    let id = match id.filter(|id| *id > 0) {
        None => find_registration(github, runner).await?.map(|it| it.id),
        known => known,
    };
    match id {
        Some(id) if may_run => github.remove_runner(id).await,
        Some(id) => github.remove_ended_runner(id).await,
        None => Ok(Removal::Removed),
    }
}

async fn find_registration(
    github: &Client,
    runner: &EphemeralRunner,
) -> Result<Option<paddock_github::Runner>, paddock_github::Error> {
    let found = github.runner_by_name(runner.name_str()).await?;
    Ok(found.filter(|it| it.scale_set_id == runner.spec.runner_scale_set_id))
}
