//! Finds out for each pool what no event announces: whether its runners are online, their version, and leftovers.

mod offline_runners;
mod orphans;
mod sweep;
mod trials;
mod versions;

use std::marker::PhantomData;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
pub use orphans::Mark;
use paddock_api::Problem;
use paddock_clock as clock;
use paddock_engine::runner::Presence;
use paddock_engine::time::after;
use paddock_github::{Removal, RestClient, Scope};
use paddock_kube::{Key, Object};
pub use sweep::Sweep;

use self::offline_runners::Trackers;
use self::sweep::Sweeper;
use self::trials::TrialCheck;
use self::versions::VersionCheck;
use crate::cluster::{Cluster, Context, ErrorStreak, Next, Reconcile, Workers};
use crate::github::{ListEntry, RunnerList};
use crate::pool::{ContextOf, PoolKind, note_side_error};

/// A runner is looked for this often before it is given up.
const ROUNDS_OF_PATIENCE: u32 = 5;
const SHORTEST_ROUND: Duration = Duration::from_millis(500);

/// What differs between the APIs in asking GitHub about a pool.
pub trait CheckedPool: PoolKind {
    /// A listing that all pools of the scope share.
    fn runner_list(
        &self,
        context: &Arc<ContextOf<Self>>,
        max_age: Duration,
    ) -> impl Future<Output = Result<Arc<RunnerList>, Problem>> + Send;

    fn name_at_github(&self, _cluster: &Cluster, runner: &Self::Runner) -> String {
        runner.name_str().to_owned()
    }

    /// Pools with the same one in the same namespace share what GitHub says of a runner version.
    fn scope_name(&self) -> String;

    fn rest(
        &self,
        context: &ContextOf<Self>,
    ) -> impl Future<Output = Result<(RestClient, Scope), Problem>> + Send;

    /// Asks about one runner, since a listing can miss any. `None` if the answer would prove nothing.
    fn ask(
        context: &ContextOf<Self>,
        runner: &Self::Runner,
    ) -> impl Future<Output = Result<Option<Presence>, Problem>> + Send;

    /// Whether GitHub itself says that a registration is this pool's. Where it names a scale set, nothing else counts.
    fn is_assigned(&self, _context: &ContextOf<Self>, _entry: &ListEntry) -> bool {
        false
    }

    fn deregister(
        &self,
        context: &ContextOf<Self>,
        id: i64,
    ) -> impl Future<Output = Result<Removal, Problem>> + Send;

    /// Deletes what its runners have left in the cluster.
    fn sweep(&self, sweep: &mut Sweep<Self>) -> impl Future<Output = Result<(), Problem>> + Send;
}

/// Gives each pool of one kind a task of its own, which each pass over the pool wakes.
pub async fn run<P: CheckedPool>(context: &Arc<ContextOf<P>>, workers: &Workers) -> anyhow::Result<()> {
    let cluster = context.cluster();
    workers.run::<LivenessCheck<P>>(P::checks(cluster), context, || P::store(cluster).keys()).await
}

#[derive(Default)]
struct LivenessCheck<P> {
    next_round: Timestamp,
    trackers: Trackers,
    errors: ErrorStreak,
    sweeper: Sweeper,
    trial: TrialCheck,
    version: VersionCheck,
    kind: PhantomData<P>,
}

impl<P: CheckedPool> Reconcile for LivenessCheck<P> {
    type Context = ContextOf<P>;

    const NAME: &str = "liveness";

    /// It never fails, because a prompt retry would make its cost depend on GitHub's health.
    async fn reconcile(&mut self, context: &Arc<ContextOf<P>>, key: &Key) -> Result<Next, Problem> {
        let cluster = context.cluster();
        let Some(pool) = P::store(cluster).get(key).filter(|pool| !pool.is_deleted()) else {
            return Ok(Next::Forget);
        };
        let trial_due = self.trial.run(&**context, &*pool).await;
        let version_due = self.version.run(&**context, &*pool).await;
        if clock::now() >= self.next_round {
            let checked = self.trackers.make_round(context, &*pool).await;
            note_side_error(&mut self.errors, cluster, &*pool, checked.err().as_ref());
            self.sweeper.sweep_if_due(context, &*pool).await;
            self.next_round = after(clock::now(), round(cluster));
        }
        Ok(Next::Wait([Some(self.next_round), trial_due, version_due].into_iter().flatten().min()))
    }
}

fn round(cluster: &Cluster) -> Duration {
    let settings = &cluster.settings;
    let watching = Some(settings.offline_patience / ROUNDS_OF_PATIENCE).filter(|it| !it.is_zero());
    watching.unwrap_or(Duration::MAX).min(settings.sweep_interval).max(SHORTEST_ROUND)
}
