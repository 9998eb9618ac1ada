//! EphemeralRunnerSet as a pool. The listener writes its target.

use jiff::Timestamp;
use kube::ResourceExt;
use kube::api::ObjectMeta;
use paddock_api::names::{annotation, finalizer, label};
use paddock_api::{
    CompletedRunners, EphemeralRunner, EphemeralRunnerSet, EphemeralRunnerSetStatus, ExtraMetadata, Problem,
    Reason, RunnerCounts,
};
use paddock_engine::naming;
use paddock_engine::pool::{Place, Stage};
use paddock_engine::runner::Runner;
use paddock_kube::{Object, OrProblem, Queue, Store, secrets};
use serde_json::{Value, json};

use super::ScaleSets;
use super::last_jobs::LastJobs;
use super::runner::observe;
use crate::cluster::Cluster;
use crate::pool::{Inspection, Members, PoolKind, Record, count_by_stage, revision};

impl PoolKind for EphemeralRunnerSet {
    type Runner = EphemeralRunner;
    type Inspector = LastJobs;

    const FINALIZERS: &[&str] = &[finalizer::EPHEMERAL_RUNNER_SET, finalizer::EPHEMERAL_RUNNER];

    fn store(cluster: &Cluster) -> &Store<Self> {
        &cluster.pools
    }

    fn wake(&self, cluster: &Cluster) {
        cluster.queues.pools.wake(self.key());
    }

    fn checks(cluster: &Cluster) -> &Queue {
        &cluster.queues.pool_checks
    }

    fn target(&self) -> i64 {
        self.spec.replicas
    }

    fn ceiling(&self, cluster: &Cluster) -> Option<i64> {
        cluster.scale_sets.owner_of(self)?.spec.max_runners
    }

    fn revision(&self) -> String {
        revision::of(&self.spec.ephemeral_runner_spec)
    }

    fn template(&self) -> Value {
        json!(self.spec.ephemeral_runner_spec)
    }

    fn with_template(&self, template: Value) -> Option<Self> {
        let mut pool = self.clone();
        pool.spec.ephemeral_runner_spec = serde_json::from_value(template).ok()?;
        Some(pool)
    }

    fn matches(&self, runner: &EphemeralRunner) -> bool {
        runner.spec == self.spec.ephemeral_runner_spec
    }

    fn may_adopt(&self, runner: &EphemeralRunner) -> bool {
        let scale_set = self.labels().get(label::SCALE_SET_NAME);
        self.owner().is_some()
            && scale_set.is_some()
            && runner.labels().get(label::SCALE_SET_NAME) == scale_set
    }

    fn observer(&self, cluster: &Cluster) -> impl Fn(&EphemeralRunner) -> Runner {
        let completed = CompletedRunners::of(self);
        move |runner| observe(cluster, runner, Some(self), |id| completed.contains(id))
    }

    fn new_runner(&self, place: Place) -> EphemeralRunner {
        let ExtraMetadata { mut labels, mut annotations } =
            self.spec.ephemeral_runner_metadata.clone().unwrap_or_default();
        labels.extend(self.labels().clone());
        labels.insert(label::COMPONENT.into(), "runner".into());
        for key in [annotation::RUNNER_GROUP_NAME, annotation::SCALE_SET_NAME] {
            annotations.extend(self.annotation(key).map(|value| (key.to_owned(), value.to_owned())));
        }
        annotations.insert(annotation::PATCH_ID.into(), self.spec.patch_id.to_string());
        let name = naming::runner(self.name_str(), self.uid_str(), place.sequence, |letters| {
            format!("-runner-{letters}")
        });
        let metadata = ObjectMeta {
            name: Some(name),
            labels: Some(labels),
            annotations: Some(annotations),
            ..ObjectMeta::default()
        };
        EphemeralRunner { metadata, spec: self.spec.ephemeral_runner_spec.clone(), status: None }
    }

    fn record(&self) -> Record {
        let EphemeralRunnerSetStatus {
            conditions,
            runners_created,
            backoff,
            proven_template,
            rollout,
            runner_version,
            ..
        } = self.status.clone().unwrap_or_default();
        Record {
            conditions,
            runners_created,
            backoff,
            proven_template,
            rollout,
            runner_version,
            ..Record::default()
        }
    }

    fn summarise(&self, record: Record, members: &Members<EphemeralRunner>) -> Self::Status {
        let runners = count(members);
        let outdated = record.conditions.problem().is_some_and(|it| it.reason == Reason::RunnerOutdated);
        EphemeralRunnerSetStatus {
            observed_generation: self.metadata.generation,
            conditions: record.conditions,
            phase: if outdated { "Outdated" } else { "Running" }.into(),
            current_replicas: [runners.pending, runners.running, runners.failed].into_iter().sum(),
            runners,
            runners_by_stage: Some(count_by_stage(&members.states)),
            runners_created: record.runners_created,
            backoff: record.backoff,
            proven_template: record.proven_template,
            rollout: record.rollout,
            ..self.status.clone().unwrap_or_default()
        }
    }

    /// Without its scale set, nothing would ever lower its target.
    async fn inspect(&self, _: &ScaleSets, _: &mut LastJobs, _: &Members<EphemeralRunner>) -> Inspection {
        let scale_set = self.labels().get(label::SCALE_SET_NAME).filter(|_| self.owner().is_none());
        let waiting =
            |name| format!("No runner is made until AutoscalingRunnerSet {name} has adopted this pool.");
        let blocker = scale_set.map(|name| Problem::new(Reason::TargetNotFound, waiting(name)));
        Inspection { blocker, ..Inspection::default() }
    }

    fn linger(
        &self,
        context: &ScaleSets,
        last_jobs: &mut LastJobs,
        members: &Members<EphemeralRunner>,
    ) -> Option<Timestamp> {
        last_jobs.follow(context, self, &members.runners)
    }

    async fn delete_leftovers(&self, cluster: &Cluster) -> Result<(), Problem> {
        let proxy_secret = &self.spec.ephemeral_runner_spec.proxy_secret_ref;
        if proxy_secret.is_empty() {
            return Ok(());
        }
        let deleted = secrets::delete_owned(&cluster.client, proxy_secret, self).await;
        match deleted.or_problem("delete the proxy Secret") {
            // The garbage collector takes it instead.
            Err(problem) if problem.reason == Reason::MissingRight => Ok(()),
            outcome => outcome,
        }
    }
}

fn count(members: &Members<EphemeralRunner>) -> RunnerCounts {
    let (mut pending, mut running, mut failed, mut finished, mut deleting) = (0, 0, 0, 0, 0);
    for (member, runner) in members.iter() {
        *match member.stage {
            _ if runner.is_deleted() => &mut deleting,
            Stage::Refused | Stage::Unschedulable | Stage::Starting => &mut pending,
            Stage::Idle | Stage::Occupied | Stage::Busy => &mut running,
            Stage::Failed => &mut failed,
            Stage::Leaving | Stage::Stranded => &mut finished,
        } += 1;
    }
    RunnerCounts {
        pending: Some(pending),
        running: Some(running),
        failed: Some(failed),
        finished: Some(finished),
        deleting: Some(deleting),
    }
}
