//! Watches pods, runners and pools, and turns what it sees into news.

mod peaks;
mod pod;
mod pools;
mod runner;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;
use jiff::Timestamp;
use kube::api::ListParams;
use kube::{Api, Client, ResourceExt};
use paddock_api::names::label;
use paddock_api::{AutoscalingRunnerSet, EphemeralRunner, Runner, RunnerDeployment, RunnerPolicy, RunnerSet};
use paddock_clock as clock;
use paddock_engine::history::{PodFacts, RunnerFacts, Sighting};
use paddock_engine::rerun::Decision;
use paddock_engine::time::after;
use paddock_kube::{Key, Object, Store, code};
use parking_lot::Mutex;
use tokio::time::sleep;

use self::pod::ObservedPod;
use self::pools::{Limited, Pools};
use crate::database::{Database, KEEP_FACTS_FOR, ago};
use crate::recorder::Recorder;
use crate::subject::Subject;

/// The time of a pod that goes on is counted in these steps.
const HEARTBEAT: Duration = Duration::from_mins(5);
const LOOK_FOR_CRD_EVERY: Duration = Duration::from_secs(30);
const RETRY_AFTER: Duration = Duration::from_secs(5);

pub(crate) struct Observer {
    client: Client,
    namespaces: Vec<String>,
    recorder: Arc<Recorder>,
    /// By the label that selects them.
    pods: [(&'static str, Store<ObservedPod>); 3],
    pools: Mutex<Pools>,
    /// By policy, the time of the last decision on a lost job that has been recorded.
    decided_until: Mutex<HashMap<Key, Timestamp>>,
}

impl Observer {
    pub fn new(client: Client, namespaces: &[String], recorder: Arc<Recorder>) -> Self {
        let labels = [label::EPHEMERAL_RUNNER, label::CLASSIC_RUNNER, label::RUNNER_POD];
        let pods = labels.map(|label| (label, Store::new(&client, namespaces)));
        Self {
            client,
            namespaces: namespaces.to_vec(),
            recorder,
            pods,
            pools: Mutex::default(),
            decided_until: Mutex::default(),
        }
    }

    pub async fn filled(&self) {
        join_all(self.pods.iter().map(|(_, store)| store.filled())).await;
    }

    pub async fn run(&self, database: &Database) {
        let pods = self
            .pods
            .iter()
            .map(|(label, store)| store.watch(label, |pod| self.saw_pod(pod, holds(store, pod))));
        tokio::join!(
            join_all(pods),
            self.watch(|it: &EphemeralRunner, _| self.saw_runner(it, runner::of_scale_set(it, clock::now()))),
            self.watch(|it: &Runner, _| self.saw_runner(it, runner::of_classic(it, clock::now()))),
            self.watch_pools::<AutoscalingRunnerSet>(),
            self.watch_pools::<RunnerDeployment>(),
            self.watch_pools::<RunnerSet>(),
            self.watch(|it: &RunnerPolicy, _| self.saw_policy(it)),
            self.follow_peaks(),
            self.keep_time(database),
        );
    }

    /// A cluster may have only one of the two APIs, or get the other later.
    async fn watch<K: Object>(&self, changed: impl Fn(&K, bool)) {
        let api = Api::<K>::namespaced(
            self.client.clone(),
            self.namespaces.first().map_or("default", String::as_str),
        );
        while api.list_metadata(&ListParams::default().limit(1)).await.is_err_and(|it| code(&it) == Some(404))
        {
            sleep(LOOK_FOR_CRD_EVERY).await;
        }
        let store = Store::new(&self.client, &self.namespaces);
        store.watch("", |object| changed(object, holds(&store, object))).await;
    }

    async fn watch_pools<K: Limited>(&self) {
        self.watch(|pool: &K, exists| self.pools.lock().saw_pool(pool, exists, clock::now())).await;
    }

    fn saw_runner(&self, runner: &impl Object, sighting: Sighting) {
        let news = RunnerFacts { sightings: vec![sighting], ..RunnerFacts::default() };
        self.recorder.tell(Subject::runner(runner.namespace_str(), runner.name_str()), news);
    }

    fn saw_policy(&self, policy: &RunnerPolicy) {
        let mut decided_until = self.decided_until.lock();
        let (jobs, before) =
            (policy.status.iter().flat_map(|it| &it.lost_jobs), decided_until.remove(&policy.key()));
        for (runner, job) in jobs.clone().filter(|(_, it)| it.had_job && it.decided_at >= before) {
            if let Some(decision) = job.decision.as_deref().and_then(Decision::parse) {
                let news = RunnerFacts { rerun: Some(decision), ..RunnerFacts::default() };
                self.recorder.tell(Subject::runner(policy.namespace_str(), runner), news);
            }
        }
        decided_until.extend(jobs.filter_map(|(_, it)| it.decided_at).max().map(|at| (policy.key(), at)));
    }

    fn saw_pod(&self, pod: &ObservedPod, exists: bool) {
        let mut facts = pod.facts(exists, clock::now());
        facts.delays.full_pool = self.pools.lock().saw_pod(pod.namespace_str(), &facts);
        // Its record is final, and the rest of its facts have gone.
        if facts.ended_at.is_none_or(|it| it > ago(KEEP_FACTS_FOR)) {
            self.tell(pod, facts);
        }
    }

    fn tell(&self, pod: &ObservedPod, facts: PodFacts) {
        let (runner, news) = match pod.labels().get(label::RUNNER_POD).filter(|_| !pod.is_runner()) {
            Some(runner) => {
                (runner.as_str(), RunnerFacts { job_pods: vec![facts], ..RunnerFacts::default() })
            }
            None => (pod.name_str(), RunnerFacts { pods: vec![facts], ..RunnerFacts::default() }),
        };
        self.recorder.tell(Subject::runner(pod.namespace_str(), runner), news);
    }

    fn pod(&self, namespace: &str, name: &str) -> Option<Arc<ObservedPod>> {
        self.pods.iter().find_map(|(_, store)| store.get(&Key::new(namespace, name)))
    }

    /// Counts the time of the pods that go on, and ends those whose end nobody saw.
    async fn keep_time(&self, database: &Database) {
        let started_at = clock::now();
        self.filled().await;
        loop {
            let now = clock::now();
            for pod in self.pods.iter().flat_map(|(_, store)| store.filter(|_| true)) {
                let facts = pod.facts(true, now);
                if facts.ended_at.is_none() {
                    self.tell(&pod, facts);
                }
            }
            let ended = database
                .live_runners(|namespace, name, facts| self.end_vanished(namespace, name, facts, started_at));
            sleep(if ended.await.is_ok() { HEARTBEAT } else { RETRY_AFTER }).await;
        }
    }

    fn end_vanished(&self, namespace: &str, name: &str, facts: &RunnerFacts, started_at: Timestamp) {
        // The end of a pod that was seen lately may still be on its way to the database.
        let was_seen_lately =
            |pod: &PodFacts| pod.seen_at >= started_at && after(pod.seen_at, 2 * HEARTBEAT) > clock::now();
        let exists =
            |pod: &PodFacts| self.pod(namespace, &pod.name).is_some_and(|it| it.uid_str() == pod.uid);
        let news = facts.vanished(|pod| exists(pod) || was_seen_lately(pod));
        if news != RunnerFacts::default() {
            self.recorder.tell(Subject::runner(namespace, name), news);
        }
    }
}

/// A store also tells of an object that has gone.
fn holds<K: Object>(store: &Store<K>, object: &K) -> bool {
    store.get(&object.key()).is_some_and(|it| it.uid_str() == object.uid_str())
}
