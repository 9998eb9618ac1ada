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

use clap::Args;
use kube::ResourceExt;
use paddock_api::names::label;
use paddock_api::{
    Problem, Runner, RunnerConfig, RunnerDeployment, RunnerReplicaSet, RunnerSet, ScaleTargetKind,
};
use paddock_github::Clients;
use paddock_service::Service;
use tokio_util::sync::CancellationToken;

use self::listed_revisions::ListedRevisions;
pub use self::runner_set::is_handing_back;
use crate::autoscaler::{self, AutoscalerFlags, Autoscalers};
use crate::cluster::{Key, Object, Store};
use crate::context::Context;
use crate::github::{ClassicConnections, ClassicFlags, Connection, Request, Rosters, scope};
use crate::options::Settings;
use crate::pod::classic::{Blueprint, PodDefaults};
use crate::policy;
use crate::pool::is_orphan;
use crate::queue::Queue;
use crate::runner::Fleet;
use crate::takeover::Api;

#[derive(Debug, Args)]
#[command(next_help_heading = "Classic runners")]
pub struct ClassicSettings {
    /// Serve Runner, RunnerDeployment, RunnerSet and their kin too
    #[arg(long = "classic")]
    pub enabled: bool,

    /// The ClusterRole that runners in `kubernetes` container mode are bound to
    #[arg(long, value_name = "NAME")]
    container_mode_role: Option<String>,

    #[command(flatten)]
    pub pods: PodDefaults,

    #[command(flatten)]
    github: ClassicFlags,

    #[command(flatten)]
    pub autoscalers: AutoscalerFlags,
}

/// What the classic reconcilers share.
pub struct Classic {
    pub deployments: Store<RunnerDeployment>,
    pub replica_sets: Store<RunnerReplicaSet>,
    pub runner_sets: Store<RunnerSet>,
    pub fleet: Fleet<Runner>,
    pub autoscalers: Autoscalers,
    pub github: ClassicConnections,
    pub rosters: Rosters,
    listed_revisions: ListedRevisions,
    queues: Queues,
}

#[derive(Default)]
struct Queues {
    deployments: Queue,
    replica_sets: Queue,
    runner_sets: Queue,
}

impl Classic {
    pub fn new(service: &Service, github: &Clients, settings: &Settings) -> anyhow::Result<Self> {
        let (client, watched) = (&service.client(), service.watched_namespaces());
        Ok(Self {
            deployments: Store::new(client, watched),
            replica_sets: Store::new(client, watched),
            runner_sets: Store::new(client, watched),
            fleet: Fleet::new(client, watched),
            autoscalers: Autoscalers::new(client, watched),
            github: ClassicConnections::new(
                client.clone(),
                service.namespace(),
                github.clone(),
                settings.classic.github.clone(),
                settings.github_hosts.clone(),
                settings.deleted_secret_grace,
            )?,
            rosters: Rosters::default(),
            listed_revisions: ListedRevisions::default(),
            queues: Queues::default(),
        })
    }

    pub async fn filled(&self) {
        self.deployments.filled().await;
        self.replica_sets.filled().await;
        self.runner_sets.filled().await;
        self.fleet.filled().await;
        self.autoscalers.filled().await;
    }

    /// Has the pools and deployments whose key `matches` look at everything again.
    pub fn wake_pools(&self, matches: impl Fn(&Key) -> bool) {
        let wake =
            |queue: &Queue, keys: Vec<Key>| keys.into_iter().filter(&matches).for_each(|key| queue.wake(key));
        wake(&self.queues.deployments, self.deployments.keys());
        wake(&self.queues.replica_sets, self.replica_sets.keys());
        wake(&self.queues.runner_sets, self.runner_sets.keys());
    }

    fn deployment_changed(&self, deployment: &RunnerDeployment) {
        self.queues.deployments.wake(deployment.key());
        self.autoscalers.target_changed(ScaleTargetKind::RunnerDeployment, deployment.key());
    }

    fn runner_set_changed(&self, set: &RunnerSet) {
        self.queues.runner_sets.wake(set.key());
        self.autoscalers.target_changed(ScaleTargetKind::RunnerSet, set.key());
    }

    fn replica_set_changed(&self, set: &RunnerReplicaSet) {
        autoscaler::replica_set_changed(self, set);
        self.queues.replica_sets.wake(set.key());
        if let Some(owner) = set.owner_key() {
            self.queues.deployments.wake(owner);
        } else if set.labels().contains_key(label::RUNNER_DEPLOYMENT_NAME) {
            let deployments =
                self.deployments.keys().into_iter().filter(|it| it.namespace == set.namespace_str());
            deployments.for_each(|deployment| self.queues.deployments.wake(deployment));
        }
    }

    fn runner_changed(&self, runner: &Runner) {
        self.listed_revisions.note(runner);
        autoscaler::runner_changed(self, runner);
        if let Some(set) = self.runner_sets.owner_of(runner) {
            self.queues.runner_sets.wake(set.key());
        } else if let Some(owner) = runner.owner_key() {
            self.queues.replica_sets.wake(owner);
        } else if is_orphan(runner) {
            self.wake_pools(|it| it.namespace == runner.namespace_str());
        }
    }
}

/// Keeps the caches current, and says which change wakes which reconciler.
pub async fn watch(context: &Context) {
    let classic = &context.classic;
    let listings_fail_or_recover = async {
        loop {
            classic.rosters.failure_changed().await;
            classic.wake_pools(|_| true);
        }
    };
    tokio::join!(
        classic.deployments.watch("", |deployment| {
            classic.deployment_changed(deployment);
            policy::pool_changed(context, deployment);
        }),
        classic.replica_sets.watch("", |set| classic.replica_set_changed(set)),
        classic.runner_sets.watch("", |set| {
            classic.runner_set_changed(set);
            policy::pool_changed(context, set);
        }),
        classic.fleet.watch(|runner| {
            classic.runner_changed(runner);
            context.evictions.runner_changed(runner.key());
        }),
        classic.autoscalers.watch(),
        listings_fail_or_recover,
    );
}

pub async fn run(context: &Arc<Context>, stop: &CancellationToken) -> anyhow::Result<()> {
    type PoolOf<P> = crate::pool::Reconciler<P>;
    let (classic, queues) = (&context.classic, &context.classic.queues);
    stop.run_until_cancelled(Api::Classic.filled(context)).await;
    tokio::try_join!(
        queues.deployments.run::<deployment::Reconciler>(context, || classic.deployments.keys(), stop),
        queues.replica_sets.run::<PoolOf<RunnerReplicaSet>>(context, || classic.replica_sets.keys(), stop),
        queues.runner_sets.run::<PoolOf<RunnerSet>>(context, || classic.runner_sets.keys(), stop),
        classic.fleet.run(context, stop),
        classic.autoscalers.run(context, stop),
    )
    .map(drop)
}

/// For looking and cleaning up, which go on after the Secret was deleted or its grant withdrawn.
async fn connect(
    context: &Context,
    namespace: &str,
    config: &RunnerConfig,
) -> Result<Arc<Connection>, Problem> {
    Ok(context.classic.github.in_use(&Request::of(namespace, config)?).await?.connection)
}

pub fn blueprint<'a>(context: &'a Context, runner: &'a Runner, set: Option<&'a RunnerSet>) -> Blueprint<'a> {
    let settings = &context.settings;
    Blueprint { runner, set, defaults: &settings.classic.pods, hookd_url: settings.hookd_url.as_deref() }
}
