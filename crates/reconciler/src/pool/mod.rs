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
mod status;

use std::sync::Arc;

use futures::{StreamExt, stream};
use jiff::Timestamp;
use k8s_openapi::api::core::v1::ObjectReference;
pub use kind::{ContextOf, Inspection, PoolKind, Record};
use kube::ResourceExt;
pub use members::{Members, count_by_stage, slot};
pub use new_runners::runner_manifest;
pub use orphans::{adopt_pools, is_orphan, newest};
use paddock_api::{Health, Problem, Reason};
use paddock_clock as clock;
use paddock_engine::pool::trial::{self, Trial};
use paddock_engine::pool::{Pauses, Places, Plan, Pool, Tuning};
use paddock_kube::{Key, OrProblem, is_refusal, problem};
pub use revision::digest;

use self::capacity::CapacityEstimator;
use self::new_runners::Order;
use self::rollout::Rollout;
use self::scaler::Scaler;
use self::status::{Failing, StatusWriter};
use crate::cluster::{Cluster, Context, ErrorStreak, Impact, Next, Reconcile, rest};
use crate::report;
use crate::runner::RunnerKind;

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
    capacity_estimator: CapacityEstimator,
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
        if orphans::is_superseded(cluster, pool) {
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
        let fallback = rollout.as_ref().and_then(|it| it.fallback.as_ref().ok());
        let mut serving =
            fallback.map_or_else(|| members.only(false), |it| Members::observe(cluster, it).only(false));
        self.serving.review(cluster, &mut serving, self.places.made());
        let is_trial_wanted = self.review_trials(cluster, rollout.as_mut().map(|it| &mut it.trials), stops);

        let scaled =
            self.scale(pass, &serving, rollout.as_ref(), (blocker.as_ref(), stops), is_trial_wanted).await;
        let outcome = blocker.map_or(scaled, Err);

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
        let warnings =
            [members.effective.warnings(), warnings, Vec::from_iter(nodes.warning), of_version].concat();
        let status_due =
            self.write_status(pass, Record { rollout: status, ..record }, problem, &warnings).await?;
        Ok([outcome?, wake_at, nodes.changes_at, version_due, status_due].into_iter().flatten().min())
    }

    /// Returns whether the pool should have a trial runner.
    fn review_trials(
        &mut self,
        cluster: &Cluster,
        trials: Option<&mut Members<P::Runner>>,
        stops: bool,
    ) -> bool {
        let Some(trials) = trials else {
            self.trials = Scaler::default();
            return false;
        };
        // Only a runner that comes online ends a template's failure, however long the pool has no job.
        let stands = |it: &Failing| it.0.revision == trials.revision && it.0.failed_at <= clock::now();
        let before = self.trials.failing.clone().filter(stands);
        self.trials.review(cluster, trials, self.places.made());
        self.trials.failing = self.trials.failing.take().or(before);
        let at_zero = trials.effective.policy.tuning.trial_at_zero;
        !stops && trial::is_wanted(trials.target, trials.ceiling, at_zero, &trials.states)
    }

    async fn scale(
        &mut self,
        pass: &Pass<'_, P>,
        serving: &Members<P::Runner>,
        rollout: Option<&Rollout<P>>,
        (blocker, stops): (Option<&Problem>, bool),
        is_trial_wanted: bool,
    ) -> Result<Due, Problem> {
        let Pass { cluster, pool, members } = *pass;
        let (room, estimate_due) =
            self.capacity_estimator.estimate(&Pass { members: serving, ..*pass }).await?;
        let target = if stops { 0 } else { room.map_or(members.target, |it| it.target(members.target)) };
        let usual = Pool {
            target: target.min(members.ceiling),
            ceiling: members.ceiling,
            members: &serving.states,
            blocked: blocker.is_some(),
            tuning: members.effective.policy.tuning,
            ..Pool::default()
        };
        let trials = members.only(true);
        let trials = rollout.map_or(&trials, |it| &it.trials);
        let (trial_plan, target) = self.plan_trial(pass, rollout, trials, usual, is_trial_wanted);

        let fallback = rollout.and_then(|it| it.fallback.as_ref().ok());
        let is_of_template = |it: &Problem| {
            [Reason::InvalidTemplate, Reason::InvalidSpec, Reason::PodRefused].contains(&it.reason)
        };
        let is_blocked = blocker.is_some_and(|it| fallback.is_none() || !is_of_template(it));
        let plan = self.serving.plan(Pool { target, blocked: is_blocked, ..usual });

        let retiring = [(&plan, serving), (&trial_plan, trials)].into_iter().flat_map(|(plan, members)| {
            plan.retire.iter().filter_map(|index| members.runners.get(*index).cloned())
        });
        let create = async {
            let order = Order {
                count: plan.create,
                source: fallback.unwrap_or(pool),
                is_trial: false,
                is_rolling_out: rollout.is_some(),
            };
            new_runners::create(pass, &mut self.places, &order).await?;
            // The next pass knows which slots those have taken.
            let count = if plan.create > 0 && has_fixed_slots(pool) { 0 } else { trial_plan.create };
            new_runners::create(
                pass,
                &mut self.places,
                &Order { count, source: pool, is_trial: true, ..order },
            )
            .await
        };
        let (created, retired) = tokio::join!(create, delete_runners(cluster, retiring.collect()));
        created
            .and(retired)
            .map(|()| [plan.wake_at, trial_plan.wake_at, estimate_due].into_iter().flatten().min())
    }

    /// Also returns the target of the other runners, which `usual` describes.
    fn plan_trial(
        &mut self,
        pass: &Pass<'_, P>,
        rollout: Option<&Rollout<P>>,
        trials: &Members<P::Runner>,
        usual: Pool,
        is_wanted: bool,
    ) -> (Plan, usize) {
        // A trial that takes the place of a working runner is repeated seldom.
        let (takes_a_slot, pauses, now) = (has_fixed_slots(pass.pool), usual.tuning.pauses, clock::now());
        let pauses = if takes_a_slot { Pauses { first: pauses.longest, ..pauses } } else { pauses };
        let tuning = Tuning { pauses, ..Tuning::default() };
        let plan = self.trials.plan(Pool {
            target: is_wanted.into(),
            ceiling: 1,
            members: &trials.states,
            tuning,
            ..usual
        });

        let running = rollout
            .and_then(Rollout::runner)
            .map(|(stage, it)| rollout::observe_trial(pass.cluster, stage, it));
        let (target, changes_at) =
            match running.or((plan.create > 0).then(|| Trial { created_at: now, ..Trial::default() })) {
                Some(_) if takes_a_slot => (usual.target.saturating_sub(1), None),
                Some(trial) => trial.leaves(usual.target, usual.members, self.trials.failing.is_some(), now),
                None => (usual.target, None),
            };
        (Plan { wake_at: plan.wake_at.into_iter().chain(changes_at).min(), ..plan }, target)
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

/// Whether each runner needs one of a fixed number of volumes, so that no trial runner can come on top.
fn has_fixed_slots(pool: &impl PoolKind) -> bool {
    pool.slots(0) == 0
}

/// Each release of ARC knows only one of the names, so a second would block deletion after a return to it.
fn missing_finalizer<P: PoolKind>(pool: &P) -> &'static [&'static str] {
    let has_one = pool.finalizers().iter().any(|it| P::FINALIZERS.contains(&it.as_str()));
    P::FINALIZERS.get(..usize::from(!has_one)).unwrap_or_default()
}

async fn delete_runners<K: RunnerKind>(cluster: &Cluster, runners: Vec<Arc<K>>) -> Result<(), Problem> {
    let deletions =
        stream::iter(runners).map(|runner| async move { K::fleet(cluster).runners.delete(&runner).await });
    let outcomes: Vec<_> = deletions.buffer_unordered(WRITES_AT_ONCE).collect().await;
    outcomes.into_iter().try_for_each(|outcome| outcome.or_problem("delete a runner"))
}
