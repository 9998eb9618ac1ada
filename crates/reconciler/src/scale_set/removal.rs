//! Removes scale sets at GitHub, and leaves that for later rather than hold a deletion for ever.

use std::collections::HashMap;

use jiff::Timestamp;
use kube::Resource;
use paddock_api::{AutoscalingRunnerSet, GitHubConfig, Problem, Reason, ScaleSetRecord};
use paddock_clock as clock;
use paddock_engine::time::after;
use paddock_github::Access;
use paddock_kube::Object;

use super::registration::{ScaleSetRef, identify, users_of};
use super::status::StatusDraft;
use super::{ScaleSets, listener};
use crate::cluster::Cluster;
use crate::github::{ScaleSetId, config_url};

/// When each removal first failed.
#[derive(Default)]
pub struct Removals(HashMap<String, Timestamp>);

impl Removals {
    /// Removes the sets left behind by a change of URL, each once its last runner is gone.
    pub async fn remove_former(
        &mut self,
        context: &ScaleSets,
        set: &AutoscalingRunnerSet,
        draft: &mut StatusDraft,
    ) {
        for former in std::mem::take(&mut draft.former_scale_sets) {
            if has_runners(&context.cluster, set, &former)
                || self.remove(Removal::recorded(context, set, &former)).await.is_err()
            {
                draft.former_scale_sets.push(former);
                draft.look_again = true;
            }
        }
        let in_use: Vec<_> =
            draft.former_scale_sets.iter().chain(&draft.scale_set).filter_map(identify).collect();
        context.github.release(&set.key(), &in_use);
    }

    /// Fails while it is worth trying again.
    pub async fn remove(&mut self, removal: Removal<'_>) -> Result<(), Problem> {
        let Removal { context, set, config, ref reference } = removal;
        let cluster = &*context.cluster;
        let Ok(url) = config_url(config) else { return Ok(()) };
        let what = match reference.id {
            Some(id) => format!("Scale set {id} at {url}"),
            None => format!("Its scale set at {url}, if there is one,"),
        };
        let Err(problem) = removal.attempt().await else {
            self.0.remove(&what);
            return Ok(());
        };
        let now = clock::now();
        let since = *self.0.entry(what.clone()).or_insert(now);
        if now < after(since, cluster.settings.deadlines().github) {
            return Err(problem);
        }

        // A teardown may be repeated after its listener, and the copy of its access, have gone.
        if context.late_removals.has(cluster, set, &url, reference).await {
            return Ok(());
        }
        let note = match removal.hand_over().await {
            Ok(()) => {
                format!("{what} is still there. Paddock goes on trying to remove it. {}", problem.message)
            }
            Err(obstacle) if obstacle.reason == Reason::KubernetesError => return Err(obstacle),
            Err(obstacle) => {
                format!("{what} is left for GitHub to delete after 7 days without use. {}", obstacle.message)
            }
        };
        tracing::warn!(object = %set.key(), "{note}");
        cluster.events.warning(set.object_ref(&()), Reason::LeftAtGitHub, note);
        Ok(())
    }
}

/// One scale set to remove, on behalf of its AutoscalingRunnerSet.
pub struct Removal<'a> {
    context: &'a ScaleSets,
    set: &'a AutoscalingRunnerSet,
    config: &'a GitHubConfig,
    reference: ScaleSetRef,
}

impl<'a> Removal<'a> {
    pub fn recorded(
        context: &'a ScaleSets,
        set: &'a AutoscalingRunnerSet,
        record: &'a ScaleSetRecord,
    ) -> Self {
        Self { context, set, config: &record.github, reference: ScaleSetRef::certain(record.id) }
    }

    /// For a set that the status does not know of.
    pub fn unrecorded(context: &'a ScaleSets, set: &'a AutoscalingRunnerSet, reference: ScaleSetRef) -> Self {
        Self { context, set, config: &set.spec.github, reference }
    }

    async fn attempt(&self) -> Result<(), Problem> {
        let Self { context, set, config, .. } = *self;
        let (access, reference) = self.reach().await?;
        let github = context.github.client(&access)?;
        let Some(id) = reference.resolve(&github).await? else { return Ok(()) };
        // ARC lets two objects share a scale set, and annotations come along when a manifest is copied.
        let users = users_of(&context.cluster, &ScaleSetId::of(config, id)?);
        if reference.name.is_some() && users.iter().any(|it| it.uid_str() != set.uid_str()) {
            return Ok(());
        }
        if github.delete_scale_set(id).await? == paddock_github::Removal::JobRunning {
            return Err(Problem::new(Reason::Draining, "GitHub says that the scale set still has a job."));
        }
        tracing::info!(object = %set.key(), id, "removed the scale set at GitHub");
        Ok(())
    }

    /// A shared credential follows a reference that the tenant could have written only by its name, in a granted runner group.
    async fn reach(&self) -> Result<(Access, ScaleSetRef), Problem> {
        let (github, namespace) = (&self.context.github, self.set.namespace_str());
        let reference = self.reference.clone();
        match github.access(namespace, self.config, reference.id.unwrap_or(0)).await {
            Err(Problem { reason: Reason::SecretMissing | Reason::CredentialNotGranted, .. })
                if reference.name.is_some() =>
            {
                let access =
                    github.reader(namespace).read_access(self.config, Some(&reference.group)).await?;
                Ok((access, ScaleSetRef { id: None, ..reference }))
            }
            access => Ok((access?, reference)),
        }
    }

    async fn hand_over(&self) -> Result<(), Problem> {
        let cluster = &*self.context.cluster;
        let (access, reference) = self.reach().await?;
        let mut listeners = listener::all_of(cluster, &self.set.key());
        listeners.retain(|it| Some(it.spec.runner_scale_set_id) == reference.id);
        let sessions = listeners.iter().filter_map(|it| it.status.as_ref()?.session_id.clone()).collect();
        self.context.late_removals.add(cluster, self.set, &access, reference, sessions).await
    }
}

fn has_runners(cluster: &Cluster, set: &AutoscalingRunnerSet, record: &ScaleSetRecord) -> bool {
    let mut runners =
        cluster.pools.owned_by(set).into_iter().flat_map(|pool| cluster.fleet.runners.owned_by(&*pool));
    runners.any(|runner| {
        runner.spec.runner_scale_set_id == record.id
            && runner.spec.github.github_config_url == record.github.github_config_url
    })
}
