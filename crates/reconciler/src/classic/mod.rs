//! ARC's older API, `actions.summerwind.dev`, on the same pools and runners as scale sets.

pub mod adoption;
mod checks;
mod claims;
mod credential;
mod deployment;
#[cfg(test)]
pub mod fields;
mod inspector;
mod listed_revisions;
mod pool;
mod replica_set;
mod runner;
mod runner_set;

use std::sync::Arc;

use futures::FutureExt;
use futures::future::join;
use paddock_api::{Problem, Runner, RunnerConfig, RunnerReplicaSet, RunnerSet};
use paddock_github::{Clients, RestClient, Scope};
use paddock_pod::classic::Blueprint;

use self::listed_revisions::ListedRevisions;
use self::pool::ClassicPool;
use self::runner_set::set_of;
use crate::cluster::{Cluster, Context, Workers};
use crate::github::{ClassicConnections, Finding, GitHubHealth, InUse, ListPollers, Request};
use crate::liveness;

/// What the classic reconcilers share.
pub struct Classic {
    pub cluster: Arc<Cluster>,
    pub github: ClassicConnections,
    pub list_pollers: ListPollers,
    pub listed_revisions: ListedRevisions,
    github_health: GitHubHealth,
}

impl Context for Classic {
    fn cluster(&self) -> &Cluster {
        &self.cluster
    }
}

impl Classic {
    pub fn new(cluster: Arc<Cluster>, clients: Clients) -> anyhow::Result<Self> {
        let Cluster { client, namespace, settings, .. } = &*cluster;
        let (flags, hosts) = (settings.classic.github.clone(), settings.github_hosts.clone());
        let github = ClassicConnections::new(
            client.clone(),
            namespace,
            clients,
            flags,
            hosts,
            settings.deleted_secret_grace,
        )?;
        let (list_pollers, listed_revisions, github_health) = Default::default();
        Ok(Self { cluster, github, list_pollers, listed_revisions, github_health })
    }

    async fn follow_health<P: ClassicPool>(&self) {
        let take = async |pool: Arc<P>| {
            let Ok(request) = Request::of(pool.namespace_str(), pool.config()) else {
                return Finding::default();
            };
            match self.github.in_use(&request).await {
                Ok(InUse { connection, state, problem }) => Finding {
                    failure: connection.rest.check_health().await.err().map(Problem::from),
                    credential: (
                        state.map(|state| self.github.status(&request, &connection, state)),
                        problem,
                    ),
                },
                Err(problem) => Finding { failure: Some(problem), ..Finding::default() },
            }
        };
        let changed = |pool| self.cluster.wake_classic_pools(|key| *key == pool);
        self.github_health.follow(P::of(&self.cluster.classic), take, changed).await;
    }
}

pub async fn run(classic: &Arc<Classic>, workers: &Workers) -> anyhow::Result<()> {
    type PoolOf<P> = crate::pool::Reconciler<P>;
    let (objects, queues) = (&classic.cluster.classic, &classic.cluster.queues);
    workers.stop.run_until_cancelled(classic.cluster.classic_caches_filled()).await;
    let health_checks =
        join(classic.follow_health::<RunnerReplicaSet>(), classic.follow_health::<RunnerSet>());
    tokio::try_join!(
        workers.run::<deployment::Reconciler>(&queues.deployments, classic, || objects.deployments.keys()),
        workers
            .run::<PoolOf<RunnerReplicaSet>>(&queues.replica_sets, classic, || objects.replica_sets.keys()),
        workers.run::<PoolOf<RunnerSet>>(&queues.runner_sets, classic, || objects.runner_sets.keys()),
        crate::runner::run::<Runner>(classic, workers),
        liveness::run::<RunnerReplicaSet>(classic, workers),
        liveness::run::<RunnerSet>(classic, workers),
        workers.stop.run_until_cancelled(health_checks).map(Ok),
    )
    .map(drop)
}

/// For looking and cleaning up, which go on after the Secret was deleted or its grant withdrawn.
async fn connect(
    context: &Classic,
    namespace: &str,
    config: &RunnerConfig,
) -> Result<(RestClient, Scope), Problem> {
    let request = Request::of(namespace, config)?;
    Ok((context.github.in_use(&request).await?.connection.rest.clone(), request.scope))
}

pub fn blueprint<'a>(cluster: &'a Cluster, runner: &'a Runner, set: Option<&'a RunnerSet>) -> Blueprint<'a> {
    let settings = &cluster.settings;
    Blueprint { runner, set, defaults: &settings.classic.pods, hookd_url: settings.hookd_url.as_deref() }
}
