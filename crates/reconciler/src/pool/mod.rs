//! Keeps a pool of either API at its target.

mod capacity;
mod kind;
mod members;
mod new_runners;
mod orphans;
pub mod revision;
pub mod rollout;
pub mod runner_version;
mod scaler;
mod scaling;
mod status;
mod warm_nodes;

use std::sync::Arc;

use jiff::Timestamp;
use k8s_openapi::api::core::v1::ObjectReference;
pub use kind::{ContextOf, Inspection, PoolKind, Record};
use kube::ResourceExt;
pub use members::{Members, count_by_stage, slot};
pub use new_runners::runner_manifest;
pub use orphans::{adopt_pools, is_orphan, newest};
use paddock_api::{Health, Problem, Reason};
use paddock_clock as clock;
use paddock_engine::pool::{Place, Places};
use paddock_engine::time::after;
use paddock_kube::{Key, OrProblem, is_refusal, problem};
pub use revision::digest;

use self::capacity::CapacityEstimator;
use self::rollout::Rollout;
use self::scaler::Scaler;
use self::scaling::delete_runners;
use self::status::{Failing, StatusWriter};
use self::warm_nodes::WarmNodes;
use crate::cluster::{Cluster, Context, ErrorStreak, Impact, JobPods, Next, Reconcile, rest};
use crate::runner::job_pods;
use crate::{placeholders, report};

const WRITES_AT_ONCE: usize = 32;

#[derive(Default)]
pub struct Reconciler<P: PoolKind> {
    uid: String,
    inspector: P::Inspector,
    places: Places,
    has_gathered: bool,
    gathering_errors: ErrorStreak,
    /// For the runners that serve its jobs.
    serving: Scaler,
    trials: Scaler,
    /// The revision that served the jobs during the last trial.
    last_fallback: Option<String>,
    capacity_estimator: CapacityEstimator,
    warm_nodes: WarmNodes,
    status: StatusWriter,
}

/// What one pass over a pool sees.
pub struct Pass<'a, P: PoolKind> {
    cluster: &'a Cluster,
    pool: &'a P,
    members: &'a Members<P::Runner>,
}

/// When to look again.
type Due = Option<Timestamp>;

impl<P: PoolKind> Reconcile for Reconciler<P> {
    type Context = ContextOf<P>;

    const NAME: &str = "pool";

    async fn reconcile(&mut self, context: &Arc<ContextOf<P>>, key: &Key) -> Result<Next, Problem> {
        let cluster = context.cluster();
        let Some(pool) = P::store(cluster).get(key) else { return Ok(Next::Forget) };
        let protected = P::store(cluster).add_finalizers(&pool, missing_finalizer(&*pool)).await;
        let protected = protected.or_problem("protect a pool")?;
        let Some(pool) = protected.as_deref() else { return Ok(Next::Wait(None)) };
        if self.uid != pool.uid_str() {
            let Record { runners_created, backoff, rollout, .. } = pool.record();
            let [serving, trials] =
                [backoff, rollout.and_then(|it| it.backoff)].map(|it| Scaler::after(it.map(Failing)));
            let places = Places::after(runners_created);
            *self = Self { uid: pool.uid_str().into(), places, serving, trials, ..Self::default() };
        }
        let gathered = self.gather_runners(cluster, pool).await;
        let is_superseded = orphans::is_superseded(cluster, pool);
        if pool.is_deleted() || is_superseded {
            placeholders::delete_all_of(cluster, pool).await?;
        }
        if is_superseded {
            return gathered.map(Next::Wait);
        }

        let members = Members::observe(cluster, pool);
        self.places.saw(&members.states);
        let pass = &Pass { cluster, pool, members: &members };
        let next = if pool.is_deleted() {
            self.drain(context, pass).await
        } else {
            let mut inspection = pool.inspect(context, &mut self.inspector, &members).await;
            // Runners that could not be gathered would go uncounted.
            inspection.blocker = inspection.blocker.or(gathered.clone().err());
            self.serve(pass, inspection).await
        };
        P::checks(cluster).wake(key.clone());
        rest(members.runners.len()).await;
        Ok(Next::Wait(next?.into_iter().chain(gathered?).min()))
    }

    fn top_level_owner(context: &ContextOf<P>, key: &Key) -> Option<ObjectReference> {
        P::store(context.cluster()).get(key)?.owner_reference()
    }
}

impl<P: PoolKind> Reconciler<P> {
    /// A runner that admission will not let us adopt must not stop the pool.
    async fn gather_runners(&mut self, cluster: &Cluster, pool: &P) -> Result<Due, Problem> {
        let refusal = match orphans::gather_runners(cluster, pool, !self.has_gathered).await {
            Err(error) if !is_refusal(&error) => return Err(problem("adopt a runner", &error)),
            outcome => outcome.or_problem("adopt a runner").err(),
        };
        self.has_gathered |= refusal.is_none();
        note_side_error(&mut self.gathering_errors, cluster, pool, refusal.as_ref());
        Ok(self.gathering_errors.retry_at())
    }

    async fn serve(&mut self, pass: &Pass<'_, P>, inspection: Inspection) -> Result<Due, Problem> {
        let Pass { cluster, pool, members } = *pass;
        let Inspection { blocker, problem, warnings, wake_at, stops, credential, exposed_secrets } =
            inspection;
        let proven_template = rollout::proven_template(pool, members, blocker.is_some());
        let mut rollout = Rollout::of(pool, members, proven_template.as_ref());
        let serving = self.review_serving(pass, rollout.as_ref());
        let is_trial_wanted = self.review_trials(cluster, rollout.as_mut().map(|it| &mut it.trials), stops);

        let scaled =
            self.scale(pass, &serving, rollout.as_ref(), (blocker.as_ref(), stops), is_trial_wanted).await;
        let outcome = blocker.map_or(scaled, Err);
        let source = rollout.as_ref().and_then(|it| it.fallback.as_ref().ok()).unwrap_or(pool);
        let can_start = outcome.is_ok() && !stops && self.serving.failing.is_none();
        let wanted = if can_start { serving.warm_nodes(cluster) } else { 0 };
        let warm_due = self.warm_nodes.keep(cluster, source, &serving.revision, wanted).await;
        let (of_job_pods, job_pods_due) = job_pods_warning(pass).await;

        let record = Record { proven_template, credential, exposed_secrets, ..pool.record() };
        let status = rollout.as_ref().map(|it| it.status(is_trial_wanted, self.trials.failing.as_ref()));
        let nodes = serving.lack_of_nodes(cluster);
        let of_runners = self
            .serving
            .failing
            .as_ref()
            .map(Failing::problem)
            .or_else(|| serving.obstacle())
            .or(nodes.problem);
        let of_runners = match rollout.as_ref().zip(status.as_ref()) {
            Some((rollout, status)) => rollout.problem(status, of_runners),
            None => of_runners,
        };
        // A fault says more than waiting does.
        let problem = outcome
            .clone()
            .err()
            .or(of_runners.into_iter().chain(problem).min_by_key(|it| it.reason.is_progress()));
        let (of_version, version_due) = runner_version::warnings(record.runner_version.as_ref());
        let of_placeholders = self.warm_nodes.warning().into_iter().chain(of_job_pods).collect();
        let warnings = [
            members.effective.warnings(),
            warnings,
            Vec::from_iter(nodes.warning),
            of_version,
            of_placeholders,
        ]
        .concat();
        let status_due =
            self.write_status(pass, Record { rollout: status, ..record }, problem, &warnings).await?;
        let due = [outcome?, wake_at, nodes.changes_at, version_due, warm_due, job_pods_due, status_due];
        Ok(due.into_iter().flatten().min())
    }

    /// Deleting a runner asks GitHub first, so the busy ones finish their jobs.
    async fn drain(&mut self, context: &ContextOf<P>, pass: &Pass<'_, P>) -> Result<Due, Problem> {
        let Pass { cluster, pool, members } = *pass;
        if let Some(until) = pool.linger(context, &mut self.inspector, members) {
            let waiting =
                Problem::new(Reason::Draining, "Waiting for GitHub to report how the last jobs ended.");
            self.write_status(pass, pool.record(), Some(waiting), &[]).await?;
            return Ok(Some(until));
        }
        if members.runners.is_empty() {
            pool.delete_leftovers(cluster).await?;
            P::store(cluster).remove_finalizers(pool, P::FINALIZERS).await.or_problem("release a pool")?;
            return Ok(None);
        }
        let outcome = delete_runners(cluster, members.runners.clone()).await;
        let problem = outcome.clone().err().unwrap_or_else(|| members.draining());
        let status_due = self.write_status(pass, pool.record(), Some(problem), &[]).await?;
        outcome.map(|()| status_due)
    }

    async fn write_status(
        &mut self,
        pass: &Pass<'_, P>,
        record: Record,
        problem: Option<Problem>,
        warnings: &[Problem],
    ) -> Result<Due, Problem> {
        let Pass { cluster, pool, members } = *pass;
        let health = problem.map_or_else(|| pool.health(members), Health::NotReady);
        let record = Record {
            conditions: report::conditions(cluster, pool, &record.conditions, &health, warnings),
            runners_created: self.places.made(),
            backoff: self.serving.failing.clone().map(|failing| failing.0),
            ..record
        };
        self.status.write(pass, record).await
    }
}

/// Why no room is held for the pods of its jobs, if they need some. A runner reports a template that it cannot read.
async fn job_pods_warning<P: PoolKind>(pass: &Pass<'_, P>) -> (Option<Problem>, Due) {
    let Pass { cluster, pool, members } = *pass;
    let (revision, fit_to_cluster) = (&members.revision, members.effective.policy.fit_to_cluster);
    let example = || runner_manifest(pool, revision, Place::default());
    let reread_at = Some(after(clock::now(), job_pods::REREAD_AFTER));
    match job_pods::of(cluster, (pool.uid_str(), revision), fit_to_cluster, example).await {
        Ok(JobPods::None) => (None, None),
        Ok(JobPods::NotHeld(warning)) => (Some(warning), reread_at),
        _ => (None, reread_at),
    }
}

/// For a step that is retried by itself while the pool serves.
pub fn note_side_error(
    streak: &mut ErrorStreak,
    cluster: &Cluster,
    pool: &impl PoolKind,
    failure: Option<&Problem>,
) {
    let top_level_owner = || Some(pool.owner_reference().unwrap_or_else(|| pool.object_ref(&())));
    streak.note(cluster, &pool.key(), failure, Impact::Degrades, top_level_owner);
}

/// Each release of ARC knows only one of the names, so a second would block deletion after a return to it.
fn missing_finalizer<P: PoolKind>(pool: &P) -> &'static [&'static str] {
    let has_one = pool.finalizers().iter().any(|it| P::FINALIZERS.contains(&it.as_str()));
    P::FINALIZERS.get(..usize::from(!has_one)).unwrap_or_default()
}
