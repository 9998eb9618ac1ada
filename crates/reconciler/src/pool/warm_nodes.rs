//! Keeps the placeholder pods that stand in for a pool's spare runners.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use kube::ResourceExt;
use kube::api::ObjectMeta;
use paddock_api::names::{annotation, label};
use paddock_api::{Problem, Reason};
use paddock_clock as clock;
use paddock_engine::naming;
use paddock_engine::pool::Place;
use paddock_engine::time::after;
use paddock_kube::{Key, Object};
use paddock_pod::RunnerPod;
use paddock_pod::placeholder::{Placeholder, Purpose, may_share_a_node};

use super::{Due, PoolKind, runner_manifest};
use crate::cluster::Cluster;
use crate::placeholders;
use crate::runner::RunnerKind;

const RETRY_AFTER: Duration = Duration::from_secs(30);
/// One that still waits then lacks something else.
const GIVE_WAY_FOR: Duration = Duration::from_mins(10);
/// They must not keep a pass from its runners for long.
const WRITES_IN_A_PASS: usize = 8;

#[derive(Default)]
pub struct WarmNodes {
    failure: Option<(Problem, Timestamp)>,
    /// Until when it has none, and one of those that it gave up.
    giving_way: Option<(Timestamp, Arc<RunnerPod>)>,
}

impl WarmNodes {
    /// `pool` has the template that serves its jobs. Each write wakes the pool for the next pass.
    pub async fn keep<P: PoolKind>(
        &mut self,
        cluster: &Cluster,
        pool: &P,
        revision: &str,
        wanted: usize,
    ) -> Due {
        let given_up = self.giving_way.iter().map(|it| Arc::clone(&it.1));
        let own = placeholders::of(cluster, pool, Purpose::WarmNode).into_iter().chain(given_up);
        if let Some(pod) =
            in_the_way(cluster, &own.filter(|it| wanted > 0 && it.node().is_some()).collect::<Vec<_>>())
        {
            self.giving_way = Some((after(clock::now(), RETRY_AFTER), pod));
        }
        self.giving_way.take_if(|it| it.0 <= clock::now());
        let wanted = if self.giving_way.is_some() { 0 } else { wanted };
        let is_paused = self.failure.as_ref().is_some_and(|it| wanted > 0 && clock::now() < it.1);
        let outcome = scale(cluster, pool, revision, wanted, !is_paused).await;
        if !is_paused {
            self.failure = outcome.err().map(|problem| (problem, after(clock::now(), RETRY_AFTER)));
        }
        self.failure.as_ref().map(|it| it.1).or(self.giving_way.as_ref().map(|it| it.0))
    }

    pub fn warning(&self) -> Option<Problem> {
        let (problem, _) = self.failure.as_ref()?;
        Some(Problem::new(
            Reason::PlaceholderRefused,
            format!("Too few nodes are kept warm. {}", problem.message),
        ))
    }
}

/// The placeholder of a runner that is needed now cannot preempt them, as the runner itself would.
fn in_the_way(cluster: &Cluster, own: &[Arc<RunnerPod>]) -> Option<Arc<RunnerPod>> {
    let first = own.first()?;
    let is_waiting = |it: &RunnerPod| {
        let is_recent = clock::now() < after(it.scheduling().created_at, GIVE_WAY_FOR);
        it.node().is_none() && it.scheduler_message().is_some() && is_recent
    };
    let is_of_runner = |it: &RunnerPod| {
        cluster.fleet.runners.owner_of(it).is_some() || cluster.classic.fleet.runners.owner_of(it).is_some()
    };
    let waiting = cluster.placeholders.pods.filter(is_waiting);
    waiting.iter().filter(|it| is_of_runner(it)).find_map(|other| {
        match other.annotation(annotation::JOB_NODE) {
            Some(node) => own.iter().find(|it| it.node() == Some(node)).cloned(),
            None => may_share_a_node(&**first, &**other).then(|| Arc::clone(first)),
        }
    })
}

async fn scale<P: PoolKind>(
    cluster: &Cluster,
    pool: &P,
    revision: &str,
    wanted: usize,
    may_create: bool,
) -> Result<(), Problem> {
    let is_usable = |it: &RunnerPod| {
        it.observe().is_live() && it.labels().get(label::POD_TEMPLATE_HASH).is_some_and(|it| it == revision)
    };
    let mut pods = placeholders::of(cluster, pool, Purpose::WarmNode);
    // The longer one has had a node, the more of its images are there.
    pods.sort_by_key(|it| (!is_usable(it), it.scheduling().scheduled_at.unwrap_or(Timestamp::MAX)));
    let kept = pods.iter().filter(|it| is_usable(it)).count().min(wanted);
    for pod in pods.iter().skip(kept).take(WRITES_IN_A_PASS) {
        placeholders::delete(cluster, pod).await?;
        if pod.observe().has_ended() {
            return Err(Problem::new(
                Reason::PodRefused,
                "A placeholder pod has ended. The runner's image needs `sleep`.",
            ));
        }
    }
    if kept == wanted || pods.len() > kept || !may_create {
        return Ok(());
    }

    let placeholder =
        Placeholder::for_warm_node(&runner_manifest(pool, revision, Place::default()).draft_pod(cluster)?);
    let stem = naming::distinct(pool.name_str(), pool.uid_str());
    let is_free =
        |name: &String| cluster.placeholders.pods.get(&Key::new(pool.namespace_str(), name)).is_none();
    let names = (0..wanted).map(|index| format!("{stem}-placeholder-{index}")).filter(is_free);
    for name in names.take((wanted - kept).min(WRITES_IN_A_PASS)).collect::<Vec<_>>() {
        let labels = Some([(label::POD_TEMPLATE_HASH.into(), revision.into())].into());
        let metadata = ObjectMeta { name: Some(name), labels, ..ObjectMeta::default() };
        // As much of a quota stays free as they take.
        let later = vec![
            placeholder.containers().to_vec();
            placeholders::of(cluster, pool, Purpose::WarmNode).len() + 1
        ];
        let created = placeholders::create_within_quota(cluster, pool, metadata, &placeholder, later);
        created.await.map_err(|it| it.problem)?;
    }
    Ok(())
}
