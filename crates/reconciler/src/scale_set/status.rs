//! An AutoscalingRunnerSet's status and Events. They are written here only, whatever the outcome.

use jiff::Timestamp;
use paddock_api::{
    AutoscalingListener, AutoscalingRunnerSet, AutoscalingRunnerSetStatus, CredentialStatus,
    EphemeralRunnerSet, Health, Problem, Reason, ScaleSetRecord,
};

use super::credential::Named;
use super::registration::identify;
use crate::adoption::crds::CrdCheck;
use crate::cluster::Cluster;
use crate::effective_limits::EffectiveLimits;
use crate::pool::{PoolKind, runner_version};
use crate::report;

/// What a reconcile has learnt so far.
#[derive(Default)]
pub struct StatusDraft {
    pub scale_set: Option<ScaleSetRecord>,
    pub former_scale_sets: Vec<ScaleSetRecord>,
    /// `None` until the reconcile has got as far as the children.
    pub health: Option<Health>,
    /// The most important first.
    pub warnings: Vec<Problem>,
    /// Whether the caches had filled when the pass began.
    pub has_caches: bool,
    pub look_again: bool,
    pub wake_at: Option<Timestamp>,
    pub named: Named,
    pub credential: Option<CredentialStatus>,
    pub exposed_secrets: Vec<String>,
}

impl StatusDraft {
    pub fn of(set: &AutoscalingRunnerSet) -> Self {
        let AutoscalingRunnerSetStatus { scale_set, former_scale_sets, credential, exposed_secrets, .. } =
            set.status.clone().unwrap_or_default();
        Self { scale_set, former_scale_sets, credential, exposed_secrets, ..Self::default() }
    }

    /// A set under another URL still exists, and is remembered until it has been removed.
    pub fn note_scale_set(&mut self, record: ScaleSetRecord) {
        let url = |record: &ScaleSetRecord| identify(record).map(|it| it.url);
        self.former_scale_sets.extend(self.scale_set.take().filter(|before| url(before) != url(&record)));
        self.former_scale_sets.retain(|former| identify(former) != identify(&record));
        self.scale_set = Some(record);
    }

    pub fn note_children(
        &mut self,
        pool: &EphemeralRunnerSet,
        listener: &AutoscalingListener,
        listener_down: Option<Problem>,
    ) {
        let waiting = || {
            let message =
                "The listener has not reported on this scale set yet. If that lasts, check its pod.";
            Problem::new(Reason::WaitingForListener, message)
        };
        let current =
            listener.status.as_ref().filter(|it| it.observed_generation == listener.metadata.generation);
        let of_listener = match current {
            Some(status) if status.conditions.is_ready() => None,
            status => Some(status.and_then(|it| it.conditions.problem()).unwrap_or_else(waiting)),
        };
        self.warnings.extend(listener.status.as_ref().and_then(|status| status.conditions.warning()));
        let pools_warning = pool.status.as_ref().and_then(|status| status.conditions.warning());
        let of_room = [Reason::Unschedulable, Reason::JobRoomNotHeld, Reason::PlaceholderRefused];
        self.warnings.extend(pools_warning.filter(|it| of_room.contains(&it.reason)));
        let record = pool.record();
        self.warnings.extend(runner_version::warnings(record.runner_version.as_ref()).0);
        // A release that waits for the new generation must not see the verdict on the old template.
        let judged = record.rollout.map(|it| it.revision).or(record.proven_template.map(|it| it.revision));
        let of_pool = if judged.is_some_and(|it| it != pool.revision()) {
            Some(Problem::new(Reason::RollingOut, "The pool has yet to take up the new template."))
        } else {
            record.conditions.problem()
        };
        // A fault says more than waiting does.
        let problem = listener_down
            .or(of_listener)
            .into_iter()
            .chain(of_pool)
            .min_by_key(|problem| problem.reason.is_progress());
        self.health = Some(problem.map_or(Health::Ready(Reason::Listening), Health::NotReady));
    }
}

pub async fn write(
    cluster: &Cluster,
    set: &AutoscalingRunnerSet,
    draft: StatusDraft,
    failure: Option<&Problem>,
    crds: &mut CrdCheck,
) -> Result<(), Problem> {
    let Some(health) = failure.cloned().map(Health::NotReady).or(draft.health) else { return Ok(()) };
    let pool = super::pool::current(cluster, set).or_else(|| cluster.pools.owned_by(set).pop());
    let pool_status = pool.as_ref().and_then(|pool| pool.status.clone()).unwrap_or_default();
    let before = set.status.clone().unwrap_or_default();

    let status = AutoscalingRunnerSetStatus {
        observed_generation: set.metadata.generation,
        conditions: report::conditions(cluster, set, &before.conditions, &health, &draft.warnings),
        phase: if pool_status.phase.is_empty() { "Pending".into() } else { pool_status.phase },
        current_runners: pool_status.current_replicas,
        runners: pool_status.runners,
        runners_by_stage: pool_status.runners_by_stage,
        effective_limits: EffectiveLimits::of(cluster, set).status(),
        rollout: pool_status.rollout,
        runner_version: pool_status.runner_version,
        scale_set: draft.scale_set,
        former_scale_sets: draft.former_scale_sets,
        credential: draft.credential,
        exposed_secrets: draft.exposed_secrets,
    };
    report::write_status(cluster, &cluster.scale_sets, set, (&before, &status), |it| &it.conditions).await?;
    crds.run(cluster, &cluster.scale_sets, set, |it| Some(&it.status.as_ref()?.conditions));
    Ok(())
}
