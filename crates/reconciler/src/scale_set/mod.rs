//! ARC's newer API, `actions.github.com`: scale sets, whose runners the controller registers itself.

mod account;
pub mod adoption;
mod chart_objects;
mod credential;
mod exposure;
mod inputs;
mod labels;
mod last_jobs;
mod late_removals;
mod listener;
mod listener_lease;
mod metadata;
mod pool;
mod reconciler;
mod registration;
mod removal;
mod runner;
mod runner_set;
mod spec;
mod status;
mod teardown;
mod template_check;

use std::sync::Arc;

use futures::FutureExt;
use futures::future::join;
use paddock_api::{AutoscalingRunnerSet, EphemeralRunner, EphemeralRunnerSet, Problem};
use paddock_github::{Clients, ConfigUrl};
use paddock_kube::{Key, Object, Recent};

use self::inputs::InputWatches;
use self::late_removals::LateRemovals;
use self::listener_lease::ListenerLease;
use self::reconciler::Reconciler;
pub use self::runner::runner_id;
use crate::cluster::{Cluster, Context, Workers};
use crate::github::{Connections, Finding, GitHubHealth, RunnerList, served_by};
use crate::liveness;

/// What the reconcilers of scale sets share.
pub struct ScaleSets {
    pub cluster: Arc<Cluster>,
    pub github: Connections,
    pub listener_lease: ListenerLease,
    github_health: GitHubHealth,
    /// The last listing of each scope. By namespace too, so that none lives on another's credential.
    runner_lists: Recent<(String, ConfigUrl), Result<Arc<RunnerList>, Problem>>,
    inputs: InputWatches,
    late_removals: LateRemovals,
}

impl Context for ScaleSets {
    fn cluster(&self) -> &Cluster {
        &self.cluster
    }
}

impl ScaleSets {
    /// `name_of` gives the name of one of the installation's components, which its Lease has too.
    pub fn new(cluster: Arc<Cluster>, clients: Clients, name_of: impl Fn(&str) -> String) -> Self {
        Self {
            github: Connections::new(Arc::clone(&cluster), clients),
            listener_lease: ListenerLease::new(name_of("listener")),
            github_health: GitHubHealth::default(),
            runner_lists: Recent::default(),
            inputs: InputWatches::default(),
            late_removals: LateRemovals::new(&name_of("controller")),
            cluster,
        }
    }

    async fn follow_health(&self) {
        // A set that has no client says why by itself.
        let fails = async |set: Arc<AutoscalingRunnerSet>| {
            let record = set.status.as_ref()?.scale_set.as_ref()?;
            let client =
                self.github.for_scale_set(set.namespace_str(), &record.github, record.id).await.ok()?;
            client.check_health().await.err().map(Problem::from)
        };
        let take = |set| fails(set).map(|failure| Finding { failure, ..Finding::default() });
        self.github_health
            .follow(&self.cluster.scale_sets, take, |set| self.cluster.queues.scale_sets.wake(set))
            .await;
    }
}

pub async fn run(sets: &Arc<ScaleSets>, workers: &Workers) -> anyhow::Result<()> {
    let (cluster, stop) = (&*sets.cluster, &workers.stop);
    // Scale sets start first, so that they can name the missing right that keeps another cache empty.
    let scale_sets = async {
        stop.run_until_cancelled(cluster.scale_sets.filled()).await;
        workers.run::<Reconciler>(&cluster.queues.scale_sets, sets, || keys(cluster)).await
    };
    let the_rest = async {
        stop.run_until_cancelled(cluster.caches_filled()).await;
        tokio::try_join!(
            workers.run::<crate::pool::Reconciler<EphemeralRunnerSet>>(&cluster.queues.pools, sets, || {
                cluster.pools.keys()
            }),
            crate::runner::run::<EphemeralRunner>(sets, workers),
            liveness::run::<EphemeralRunnerSet>(sets, workers),
        )
    };
    let at_github = stop.run_until_cancelled(join(sets.follow_health(), sets.late_removals.follow(sets)));
    tokio::try_join!(scale_sets, the_rest, at_github.map(Ok)).map(drop)
}

/// The scale sets that exist, and those that have left a listener behind.
fn keys(cluster: &Cluster) -> Vec<Key> {
    let with_listener = cluster.listeners.filter(|_| true).into_iter().map(|listener| served_by(&listener));
    cluster.scale_sets.keys().into_iter().chain(with_listener).collect()
}
