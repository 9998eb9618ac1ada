//! The life of a runner of either API.

pub mod children;
mod failures;
mod gc_guard;
pub mod hints;
pub mod interruption;
pub mod job_pods;
mod kind;
mod labels;
pub mod leftovers;
mod lifecycle;
pub mod log;
pub mod lost_jobs;
pub mod output;
mod reaper;
mod room;
mod unwatched;
mod watch;

use std::sync::Arc;

use jiff::Timestamp;
pub use kind::{End, Registrar, RunnerKind};
pub use labels::JobDetails;
use lifecycle::Lifecycle;
use paddock_api::names::annotation;
use paddock_api::{Health, Problem, Reason};
use paddock_engine::pod::State;
use paddock_engine::runner::{Drain, Runner};
use paddock_kube::Object;
use paddock_pod::RunnerPod;
use reaper::Reaper;
pub use room::pod_or_placeholder;
pub use watch::watch;

use crate::cluster::{Cluster, Context, ErrorStreak, Impact, Workers};
use crate::ownership::is_unadopted;

pub async fn run<K: RunnerKind>(api: &Arc<K::Context>, workers: &Workers) -> anyhow::Result<()> {
    let fleet = K::fleet(api.cluster());
    let lifecycle = workers.run::<Lifecycle<K>>(&fleet.lifecycle, api, || fleet.runners.keys());
    let reaper = workers.run::<Reaper<K>>(&fleet.reaper, api, || fleet.pods.keys());
    tokio::try_join!(lifecycle, reaper).map(drop)
}

/// What a runner's conditions should say. `None` once it has ended and there is nothing more to tell.
pub fn health(seen: &Runner, pod: Option<&RunnerPod>, obstacle: Option<&Problem>) -> Option<Health> {
    if seen.deleted_at.is_some() {
        return obstacle.cloned().map(Health::NotReady);
    }
    let on_its_way = || Problem::new(Reason::Starting, "Waiting for the runner's pod to start.");
    let starting = |problem: Option<Problem>| Health::NotReady(problem.unwrap_or_else(on_its_way));
    match seen.pod.map(|pod| pod.state) {
        _ if seen.verdict.is_some() => None,
        Some(State::Ended(_)) => None,
        Some(State::Running { .. }) => {
            Some(obstacle.cloned().map_or(Health::Ready(Reason::Serving), Health::NotReady))
        }
        Some(_) => Some(starting(pod.and_then(RunnerPod::obstacle))),
        None => Some(starting(obstacle.cloned())),
    }
}

/// `health` as ARC's `reason` and `message` fields have it: empty unless something is the matter.
pub fn reason_and_message(health: &Health) -> (String, String) {
    match health {
        Health::NotReady(it) if it.reason != Reason::Starting => (it.reason.to_string(), it.message.clone()),
        _ => Default::default(),
    }
}

/// For a step that is retried by itself while the rest of the runner's life goes on.
fn note_side_error(
    streak: &mut ErrorStreak,
    cluster: &Cluster,
    runner: &impl Object,
    error: Option<&Problem>,
) {
    streak.note(cluster, &runner.key(), error, Impact::Degrades, || Some(cluster.top_level_owner_of(runner)));
}

/// Such a runner is no capacity, though its container runs.
pub fn is_offline(runner: &impl RunnerKind) -> bool {
    runner.fault().is_some_and(|it| it.reason == Reason::RunnerOffline)
}

/// Tells a pool from a runner's status when its container began to outlast its job. The runner's own task has the exact time.
pub fn finishing_since(runner: &impl Object, reason: &str) -> Option<Timestamp> {
    runner.meta().deletion_timestamp.as_ref().filter(|_| reason == Reason::Finishing.as_str()).map(|it| it.0)
}

/// Reads those fields back. Unlike conditions, they survive under ARC's CRDs.
pub fn fault(reason: &str, message: &str) -> Option<Problem> {
    Reason::parse(reason).filter(|reason| !reason.is_progress()).map(|reason| Problem::new(reason, message))
}

/// Why a runner's pod is to leave its node, if it is.
pub fn drain(cluster: &Cluster, runner: &impl RunnerKind, pod: &RunnerPod) -> Option<Drain> {
    let evicting = pod.annotation(annotation::EVICTION_REQUESTED).map(|_| Drain::Evicting);
    let drain = evicting.or_else(|| cluster.evictions.is_cordoned_off(pod).then_some(Drain::Cordoned));
    drain.filter(|_| is_protected(cluster, runner))
}

/// Until it is adopted, a runner is ARC's business.
pub fn is_protected(cluster: &Cluster, runner: &impl RunnerKind) -> bool {
    !cluster.policy_of(runner).allow_evictions && !is_unadopted(runner)
}
