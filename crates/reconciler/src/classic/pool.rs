//! What RunnerReplicaSet and RunnerSet have in common as pools.

use kube::ResourceExt;
use kube::core::object::HasStatus;
use paddock_api::names::label;
use paddock_api::{Health, PoolStatus, Problem, Reason, Runner, RunnerConfig, RunnerSet};
use paddock_engine::naming::label_value;
use paddock_engine::pool::{Place, Stage};
use paddock_engine::runner as engine;
use paddock_kube::{Object, Queue, Store};
use serde_json::Value;

use super::Classic;
use super::inspector::Inspector;
use crate::cluster::{ClassicObjects, Cluster};
use crate::pool::{Inspection, Members, PoolKind, Record, count_by_stage};
use crate::runner::RunnerKind;

pub trait ClassicPool: Object + Default + HasStatus<Status = PoolStatus> {
    /// The label that has the pool's name on its runners and their pods.
    const NAME_LABEL: &str;

    fn of(classic: &ClassicObjects) -> &Store<Self>;

    fn replicas(&self) -> Option<i64>;

    fn config(&self) -> &RunnerConfig;

    fn queue_of_checks(cluster: &Cluster) -> &Queue;

    fn template_digest(&self) -> String;

    fn template_json(&self) -> Value;

    fn set_template(&mut self, template: Value) -> serde_json::Result<()>;

    fn runner(&self, place: Place) -> Runner;

    fn as_runner_set(&self) -> Option<&RunnerSet> {
        None
    }
}

impl<P: ClassicPool> PoolKind for P {
    type Runner = Runner;
    type Inspector = Inspector;

    fn store(cluster: &Cluster) -> &Store<Self> {
        P::of(&cluster.classic)
    }

    fn wake(&self, cluster: &Cluster) {
        cluster.wake_classic_pools(|it| *it == self.key());
    }

    fn checks(cluster: &Cluster) -> &Queue {
        P::queue_of_checks(cluster)
    }

    fn target(&self) -> i64 {
        self.replicas().unwrap_or(1).max(0)
    }

    /// An extra runner would need claims of its own, and those would stay.
    fn ceiling(&self, _: &Cluster) -> Option<i64> {
        has_claims(self).then(|| self.target())
    }

    fn slots(&self, target: usize) -> usize {
        if has_claims(self) { target } else { usize::MAX }
    }

    fn revision(&self) -> String {
        self.template_digest()
    }

    fn template(&self) -> Value {
        self.template_json()
    }

    fn with_template(&self, template: Value) -> Option<Self> {
        let mut pool = self.clone();
        pool.set_template(template).ok().map(|()| pool)
    }

    /// A deployment makes its replica set again under the same name. Any other pool's namesake is a new pool, which
    /// owes the runners of the deleted one no place.
    fn may_adopt(&self, runner: &Runner) -> bool {
        let deployment = self.owner().map(|it| (label::RUNNER_DEPLOYMENT_NAME, it.name.as_str()));
        let (key, name) = deployment.unwrap_or((P::NAME_LABEL, self.name_str()));
        let is_free = runner.owner().is_none_or(|it| deployment.is_some() && it.name == self.name_str());
        is_free && runner.labels().get(key) == Some(&label_value(name))
    }

    fn observer(&self, cluster: &Cluster) -> impl Fn(&Runner) -> engine::Runner {
        |runner| runner.observe(cluster)
    }

    fn new_runner(&self, place: Place) -> Runner {
        let mut runner = self.runner(place);
        runner.labels_mut().insert(P::NAME_LABEL.into(), label_value(self.name_str()));
        runner.labels_mut().entry(label::RUNNER_TEMPLATE_HASH.into()).or_insert_with(|| self.revision());
        runner
    }

    fn record(&self) -> Record {
        let PoolStatus {
            conditions,
            runners_created,
            backoff,
            proven_template,
            rollout,
            runner_version,
            credential,
            exposed_secrets,
            ..
        } = self.status().cloned().unwrap_or_default();
        Record {
            conditions,
            runners_created,
            backoff,
            proven_template,
            rollout,
            runner_version,
            credential,
            exposed_secrets,
        }
    }

    /// A new pool is ready once a runner has come up. Later it stays so while finished runners are replaced.
    fn health(&self, members: &Members<Runner>) -> Health {
        let conditions = self.record().conditions;
        let is_new =
            conditions.is_empty() || conditions.problem().is_some_and(|it| it.reason == Reason::Starting);
        let came_up = members.states.iter().any(|it| it.proven || is_up(it.stage));
        if is_new && !came_up && members.target > 0 {
            Health::NotReady(Problem::new(Reason::Starting, "Waiting for the first runner to register."))
        } else {
            Health::Ready(Reason::Serving)
        }
    }

    fn summarise(&self, record: Record, members: &Members<Runner>) -> PoolStatus {
        let serving = || members.states.iter().filter(|it| it.stage <= Stage::Busy);
        let count = |count: usize| count.try_into().ok();
        let ready = count(serving().filter(|it| is_up(it.stage)).count());
        PoolStatus {
            observed_generation: self.meta().generation,
            conditions: record.conditions,
            desired_replicas: Some(self.target()),
            replicas: count(serving().count()),
            updated_replicas: count(serving().filter(|it| it.current).count()),
            ready_replicas: ready,
            available_replicas: ready,
            effective_limits: members.effective.status().filter(|_| self.owner().is_none()),
            runners_by_stage: Some(count_by_stage(&members.states)),
            selector: selector(P::NAME_LABEL, self),
            runners_created: record.runners_created,
            backoff: record.backoff,
            proven_template: record.proven_template,
            rollout: record.rollout,
            credential: record.credential,
            exposed_secrets: record.exposed_secrets,
            ..self.status().cloned().unwrap_or_default()
        }
    }

    async fn inspect(
        &self,
        context: &Classic,
        inspector: &mut Inspector,
        members: &Members<Runner>,
    ) -> Inspection {
        inspector.inspect(context, self, members).await
    }
}

pub fn selector(name_label: &str, owner: &impl Object) -> String {
    format!("{name_label}={}", label_value(owner.name_str()))
}

fn has_claims(pool: &impl ClassicPool) -> bool {
    pool.as_runner_set().is_some_and(|set| !set.spec.volume_claim_templates.is_empty())
}

fn is_up(stage: Stage) -> bool {
    matches!(stage, Stage::Idle | Stage::Occupied | Stage::Busy)
}
