//! How a scale set's pool is compared with GitHub's view, and what its runners can leave.

use std::sync::Arc;
use std::time::Duration;

use k8s_openapi::api::batch::v1::Job;
use k8s_openapi::api::core::v1::{Pod, Secret};
use paddock_api::names::label;
use paddock_api::{EphemeralRunner, EphemeralRunnerSet, Problem};
use paddock_engine::runner::Presence;
use paddock_github::{Client, Removal, RestClient, Scope};
use paddock_kube::Object;
use paddock_pod::Template;

use super::id;
use crate::github::{self, ListEntry, RunnerList};
use crate::liveness::{CheckedPool, Mark, Sweep};
use crate::scale_set::{ScaleSets, listener};

impl CheckedPool for EphemeralRunnerSet {
    async fn runner_list(
        &self,
        context: &Arc<ScaleSets>,
        max_age: Duration,
    ) -> Result<Arc<RunnerList>, Problem> {
        let url = github::config_url(&self.spec.ephemeral_runner_spec.github)?;
        let (key, github) = ((self.namespace_str().to_owned(), url), connect(context, self).await?);
        context.runner_lists.get(key, max_age, RunnerList::of_scale_sets(&github)).await
    }

    fn scope_name(&self) -> String {
        self.spec.ephemeral_runner_spec.github.github_config_url.clone()
    }

    async fn rest(&self, context: &ScaleSets) -> Result<(RestClient, Scope), Problem> {
        let url = github::config_url(&self.spec.ephemeral_runner_spec.github)?;
        Ok((connect(context, self).await?.rest().await?, url.scope().clone()))
    }

    async fn ask(context: &ScaleSets, runner: &EphemeralRunner) -> Result<Option<Presence>, Problem> {
        let (config, scale_set) = (&runner.spec.github, runner.spec.runner_scale_set_id);
        let github = context.github.for_scale_set(runner.namespace_str(), config, scale_set).await?;
        let found = match id::in_status(runner) {
            Some(id) => github.runner(id).await,
            None => github.runner_by_name(runner.name_str()).await,
        };
        Ok(found?.map_or(Some(Presence::Absent), |it| {
            (it.online || it.offline).then(|| ListEntry::from(&it).presence)
        }))
    }

    /// A scale set has one session. While it is our listener's, no other controller has runners in the set.
    fn is_assigned(&self, context: &ScaleSets, entry: &ListEntry) -> bool {
        let listens = || {
            let set = context.cluster.scale_sets.owner_of(self);
            set.is_some_and(|set| !listener::listening_for(context, &set.key()).is_empty())
        };
        entry.scale_set_id == Some(self.spec.ephemeral_runner_spec.runner_scale_set_id) && listens()
    }

    async fn deregister(&self, context: &ScaleSets, id: i64) -> Result<Removal, Problem> {
        connect(context, self).await?.remove_runner(id).await.map_err(Problem::from)
    }

    async fn sweep(&self, sweep: &mut Sweep<'_, Self>) -> Result<(), Problem> {
        sweep.delete_made_by_container_hooks::<Pod>().await?;
        sweep.delete_made_by_container_hooks::<Secret>().await?;
        let jit_configs = Mark { label: label::JIT_CONFIG, runner: |secret| secret.name.as_ref() };
        sweep.delete_strays::<Secret>(jit_configs).await?;
        // Only such a pool is checked for the right to list Jobs.
        if Template::of(&self.spec.ephemeral_runner_spec).is_ok_and(|it| it.uses_container_hooks()) {
            sweep.delete_made_by_container_hooks::<Job>().await?;
        }
        Ok(())
    }
}

async fn connect(context: &ScaleSets, pool: &EphemeralRunnerSet) -> Result<Client, Problem> {
    let spec = &pool.spec.ephemeral_runner_spec;
    context.github.for_scale_set(pool.namespace_str(), &spec.github, spec.runner_scale_set_id).await
}
