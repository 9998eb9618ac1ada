//! How a classic pool is compared with GitHub's view, and what its runners can leave.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use k8s_openapi::api::batch::v1::Job;
use k8s_openapi::api::core::v1::{PersistentVolumeClaim, Pod};
use kube::api::ObjectMeta;
use paddock_api::names::{RUNNER_CONTAINER, annotation, label};
use paddock_api::{Problem, Runner, RunnerSet};
use paddock_clock as clock;
use paddock_engine::naming;
use paddock_engine::runner::Presence;
use paddock_engine::runner::self_registered::has_outlasted_its_job;
use paddock_engine::runner_log::{
    shows_job, shows_job_under_way, shows_listening, shows_refused_token, shows_registration,
    shows_withdrawn_job,
};
use paddock_github::{Removal, RestClient, Scope};
use paddock_kube::{Object, OrProblem, secrets};

use super::registrar::connector;
use crate::classic::pool::{ClassicPool, selector};
use crate::classic::set_of;
use crate::classic::{Classic, blueprint, claims, connect};
use crate::cluster::Cluster;
use crate::github::{ListEntry, Request, RunnerList};
use crate::liveness::{CheckedPool, Sweep};
use crate::pool::Members;
use crate::runner::{leftovers, log};

impl<P: ClassicPool> CheckedPool for P {
    async fn runner_list(
        &self,
        context: &Arc<Classic>,
        max_age: Duration,
    ) -> Result<Arc<RunnerList>, Problem> {
        let request = Request::of(self.namespace_str(), self.config())?;
        let (key, connect) = (request.listing(), connector(context, request));
        context.list_pollers.runner_list(key, connect, max_age).await.map(Arc::new)
    }

    fn name_at_github(&self, cluster: &Cluster, runner: &Runner) -> String {
        blueprint(cluster, runner, self.as_runner_set()).registered_name()
    }

    fn scope_name(&self) -> String {
        Request::of(self.namespace_str(), self.config()).map(|it| it.scope.to_string()).unwrap_or_default()
    }

    async fn rest(&self, context: &Classic) -> Result<(RestClient, Scope), Problem> {
        connect(context, self.namespace_str(), self.config()).await
    }

    async fn ask(context: &Classic, runner: &Runner) -> Result<Option<Presence>, Problem> {
        let cluster = &*context.cluster;
        let set = set_of(cluster, runner);
        let name = blueprint(cluster, runner, set.as_deref()).registered_name();
        let (rest, scope) = connect(context, runner.namespace_str(), runner.config()).await?;
        let id = runner.status.as_ref().and_then(|it| it.runner_id);
        // By name first, since a runner that registers again gets a new ID.
        let found = match (rest.runner_named(&scope, &name).await, id) {
            (Ok(None), Some(id)) => rest.runner(&scope, id).await,
            (found, _) => found,
        };
        Ok(match found? {
            Some(found) => Some(ListEntry::from(&found).presence),
            None if id.is_some()
                || is_spent(context, runner).await
                || can_never_register(cluster, runner).await? =>
            {
                Some(Presence::Absent)
            }
            None => None,
        })
    }

    async fn deregister(&self, context: &Classic, id: i64) -> Result<Removal, Problem> {
        let (rest, scope) = connect(context, self.namespace_str(), self.config()).await?;
        Ok(rest.remove_runner(&scope, id).await?)
    }

    /// The controller may not list Secrets here, so a job's are found through its pods and Jobs. Tokens have an owner.
    async fn sweep(&self, sweep: &mut Sweep<'_, Self>) -> Result<(), Problem> {
        let cluster = sweep.cluster;
        let delete_secrets_of = async |runners: BTreeSet<String>| {
            for runner in runners {
                let deleted = leftovers::delete_job_secrets(cluster, self.namespace_str(), &runner).await;
                deleted.or_problem("delete a job's leftover Secrets")?;
            }
            Ok::<_, Problem>(())
        };
        delete_secrets_of(sweep.delete_made_by_container_hooks::<Pod>().await?).await?;
        delete_secrets_of(sweep.delete_made_by_container_hooks::<Job>().await?).await?;
        // An older runner may still be about to mount a claim that the present template lacks.
        let is_rolled_out = Members::observe(sweep.cluster, self).states.iter().all(|it| it.current);
        if let Some(set) =
            self.as_runner_set().filter(|set| claims::deletes_when_scaled(set) && is_rolled_out)
        {
            let ours = selector(label::RUNNER_SET_NAME, set);
            sweep
                .delete_selected::<PersistentVolumeClaim>(&ours, |claim| is_of_dropped_template(set, claim))
                .await?;
        }
        Ok(())
    }
}

/// A short job can begin and end between two listings, and one that is cancelled as the runner takes it leaves the
/// runner listening without a registration.
async fn is_spent(context: &Classic, runner: &Runner) -> bool {
    let would_be_listed = context.listed_revisions.covers(runner);
    let has_had_its_job = |log: String| {
        let was_given_one =
            shows_job(&log) || shows_withdrawn_job(&log) || would_be_listed && shows_listening(&log);
        was_given_one && !shows_job_under_way(&log) || has_outlasted_its_job(&log, clock::now())
    };
    runner.config().is_ephemeral()
        && log::head(&context.cluster, runner, RUNNER_CONTAINER).await.is_some_and(has_had_its_job)
}

/// GitHub cannot vouch for a runner that it has never listed, which may be at work under another name. So its
/// token must have expired or been refused, and its own log must show that it was never used.
async fn can_never_register(cluster: &Cluster, runner: &Runner) -> Result<bool, Problem> {
    if runner.status.as_ref().is_some_and(paddock_api::RunnerStatus::is_registered) {
        return Ok(false);
    }
    let secret =
        secrets::api(&cluster.client, runner.namespace_str()).get_metadata_opt(runner.name_str()).await;
    let secret = secret.or_problem("read a runner's Secret")?;
    let expiry = secret.and_then(|it| it.annotation(annotation::TOKEN_EXPIRES_AT)?.parse::<Timestamp>().ok());
    let Some(log) = log::head(cluster, runner, RUNNER_CONTAINER).await else { return Ok(false) };
    let is_useless = expiry.is_some_and(|expiry| expiry < clock::now()) || shows_refused_token(&log);
    Ok(is_useless && !shows_registration(&log))
}

/// Whether Paddock made the claim for this set, from a template that the set no longer has.
fn is_of_dropped_template(set: &RunnerSet, claim: &ObjectMeta) -> bool {
    let name = claim.name.as_deref().unwrap_or_default();
    let Some(slot) = claims::slot_of(claim) else { return false };
    let is_made_from = |template: &str| naming::claim(template, set.name_str(), slot) == name;
    let mut templates = name.match_indices('-').filter_map(|(end, _)| name.get(..end));
    let mut present =
        set.spec.volume_claim_templates.iter().filter_map(|it| it.0.get("metadata")?.get("name")?.as_str());
    templates.any(is_made_from) && !present.any(is_made_from)
}
