//! Keeps the caches current, and says which change wakes which reconciler. There is no resync, so nothing else would.

mod classic;
mod cordons;
mod policies;
mod scale_sets;

use futures::future::OptionFuture;
use paddock_api::names::label;
use paddock_kube::{Key, Object};

use crate::classic::Classic;
use crate::cluster::Cluster;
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
        }),
        cluster.evictions.budgets.watch("", |budget| cluster.queues.budgets.wake(budget.key())),
    );
    anyhow::bail!("the watches ended")
}

fn protection_changed(cluster: &Cluster, pod: Key) {
    cluster.queues.job_pods.wake(pod.clone());
    cluster.wake_budget(pod);
}
