//! Keeps the caches current, and says which change wakes which reconciler. There is no resync, so nothing else would.

mod classic;
mod cordons;
mod policies;
mod scale_sets;

use futures::future::OptionFuture;
use kube::ResourceExt;
use paddock_api::names::{annotation, label};
use paddock_kube::{Key, Object};
use paddock_pod::RunnerPod;
use paddock_pod::placeholder::Purpose;

use crate::classic::Classic;
use crate::cluster::Cluster;
use crate::placeholders::is_for;
use crate::runner::lost_jobs;
use crate::scale_set::ScaleSets;
use crate::takeover::{self, Takeover};

pub async fn run(sets: &ScaleSets, classic: &Classic, takeover: &Takeover) -> anyhow::Result<()> {
    let cluster = &*sets.cluster;
    let errors_come_or_go = async {
        loop {
            cluster.errors.changed().await.iter().for_each(|namespace| cluster.wake_pools_in(namespace));
        }
    };
    tokio::join!(
        errors_come_or_go,
        scale_sets::watch(cluster),
        sets.listener_lease.follow(cluster),
        OptionFuture::from(cluster.settings.classic.enabled.then(|| classic::watch(classic))),
        policies::watch(cluster),
        takeover::watch(takeover),
        // The right to watch nodes comes with the webhook.
        OptionFuture::from(cluster.settings.eviction_webhook.as_ref().map(|_| cordons::watch(cluster))),
        cluster.evictions.job_pods.watch(label::RUNNER_POD, |pod| {
            lost_jobs::note_job_pod(cluster, pod);
            protection_changed(cluster, pod.key());
            // Its runner may be holding its room.
            let runner = pod.labels().get(label::RUNNER_POD).map(|it| Key::new(pod.namespace_str(), it));
            runner.filter(|it| has_job_room(cluster, it)).inspect(|it| wake_runner(cluster, it));
        }),
        cluster.placeholders.pods.watch(label::PLACEHOLDER, |pod| placeholder_changed(cluster, pod)),
        cluster.evictions.budgets.watch("", |budget| cluster.queues.budgets.wake(budget.key())),
    );
    anyhow::bail!("the watches ended")
}

fn has_job_room(cluster: &Cluster, runner: &Key) -> bool {
    let pod = cluster.pod_stores().into_iter().find_map(|pods| pods.get(runner));
    pod.is_some_and(|it| it.annotation(annotation::JOB_NODE).is_some())
}

fn placeholder_changed(cluster: &Cluster, pod: &RunnerPod) {
    wake_owner(cluster, pod);
    if !is_for(pod, Purpose::WarmNode) && pod.scheduler_message().is_some() {
        // They give way to it.
        for warm in cluster.placeholders.pods.filter(|it| is_for(it, Purpose::WarmNode)) {
            wake_owner(cluster, &warm);
        }
    }
}

fn wake_owner(cluster: &Cluster, placeholder: &RunnerPod) {
    let Some((owner, key)) = placeholder.owner().zip(placeholder.owner_key()) else {
        return cluster.placeholders.orphans.wake(placeholder.key());
    };
    match owner.kind.as_str() {
        "EphemeralRunnerSet" => cluster.queues.pools.wake(key),
        "RunnerReplicaSet" => cluster.queues.replica_sets.wake(key),
        "RunnerSet" => cluster.queues.runner_sets.wake(key),
        _ => wake_runner(cluster, &key),
    }
}

/// The runner of that name in either API, and its pool.
fn wake_runner(cluster: &Cluster, key: &Key) {
    if let Some(runner) = cluster.fleet.runners.get(key) {
        cluster.fleet.wake(key.clone());
        scale_sets::runner_changed(cluster, &runner);
    }
    if let Some(runner) = cluster.classic.fleet.runners.get(key) {
        cluster.classic.fleet.wake(key.clone());
        classic::runner_changed(cluster, &runner);
    }
}

fn protection_changed(cluster: &Cluster, pod: Key) {
    cluster.queues.job_pods.wake(pod.clone());
    cluster.wake_budget(pod);
}
