//! One evaluation of an autoscaler: add up the sources, scale the target, say what happened.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use kube::Resource;
use paddock_api::{AutoscalerStatus, Health, HorizontalRunnerAutoscaler, Problem, Reason, Runner};
use paddock_autoscaling::warm;
use paddock_clock as clock;
use paddock_engine::autoscale::metric::Metrics;
use paddock_engine::autoscale::{Decision, Wanted, count, decide, reserved, schedule};
use paddock_engine::demand::{Limits, runners};
use paddock_engine::time::after;
use paddock_kube::{Key, Object};

use super::jobs::Jobs;
use super::poller::Poller;
use super::settings::Settings;
use super::target::Target;
use super::warm::WarmRunners;
use crate::classic::Classic;
use crate::cluster::{Cluster, Next, Outcome, Reconcile, TargetKey, rest};
use crate::report;
use crate::runner::RunnerKind;

#[derive(Default)]
pub struct Reconciler {
    uid: String,
    /// The generation whose limits the pools have been woken for.
    generation: Option<i64>,
    poller: Poller,
    jobs: Jobs,
    warm: WarmRunners,
}

/// What one evaluation sees.
#[derive(Clone, Copy)]
pub struct Evaluation<'a> {
    pub context: &'a Arc<Classic>,
    pub autoscaler: &'a HorizontalRunnerAutoscaler,
    pub settings: &'a Settings,
    pub target: &'a Target,
    pub live: &'a [Arc<Runner>],
    pub finished: &'a [Arc<Runner>],
    pub now: Timestamp,
}

impl Evaluation<'_> {
    pub fn previous(&self) -> Option<Decision> {
        let status = self.autoscaler.status.as_ref()?;
        let scaled_out_at = status.last_successful_scale_out_time;
        Some(Decision { replicas: runners(status.desired_replicas?), scaled_out_at })
    }

    pub fn scale_down_delay(&self) -> Duration {
        let usual = self.context.cluster.settings.classic.autoscalers.default_scale_down_delay;
        self.settings.scale_down_delay.unwrap_or(usual)
    }

    /// A pool of single-use runners that only jobs drive has no use for a new runner without a job.
    fn hold_at_most(&self) -> Option<u32> {
        let by_jobs =
            self.settings.patience.is_some() && self.settings.metrics.as_ref().is_ok_and(Metrics::is_empty);
        let staying = self.live.iter().filter(|runner| !runner.is_deleted());
        (by_jobs && self.target.config().is_ephemeral()).then(|| count(staying))
    }
}

/// The status in the making.
#[derive(Default)]
struct Draft {
    status: AutoscalerStatus,
    faults: Vec<Problem>,
    warnings: Vec<Problem>,
}

impl Reconcile for Reconciler {
    type Context = Classic;

    const NAME: &str = "autoscaler";

    async fn reconcile(&mut self, context: &Arc<Classic>, key: &Key) -> Result<Next, Problem> {
        let cluster = &*context.cluster;
        let autoscalers = &cluster.classic.autoscalers;
        let Some(autoscaler) = autoscalers.store.get(key).filter(|it| !it.is_deleted()) else {
            autoscalers.outcomes.lock().remove(key);
            // From now on the pool has its own limits, and applies its timetable's minimum itself.
            cluster.wake_classic_pools(|pool| pool.namespace == key.namespace);
            return Ok(Next::Forget);
        };
        if self.uid != autoscaler.uid_str() {
            *self = Self { uid: autoscaler.uid_str().into(), ..Self::default() };
        }

        let before = without_jobs(&autoscaler);
        let mut draft = Draft { status: before.clone(), ..Draft::default() };
        let outcome = self.evaluate(context, &autoscaler, &mut draft).await;
        let generation = autoscaler.metadata.generation;
        let mut has_changed = std::mem::replace(&mut self.generation, generation) != generation;
        if let Err(problem) = &outcome {
            has_changed |= autoscalers.outcomes.lock().remove(key).is_some();
            draft.faults.insert(0, problem.clone());
        }
        if has_changed {
            // A pool publishes its autoscaler's limits, and any in the namespace may have been the target.
            cluster.wake_classic_pools(|pool| pool.namespace == key.namespace);
        }
        let Draft { mut status, faults, warnings } = draft;
        let health = faults.into_iter().next().map_or(Health::Ready(Reason::Scaling), Health::NotReady);
        status.observed_generation = generation;
        status.conditions = report::conditions(cluster, &*autoscaler, &before.conditions, &health, &warnings);
        report::write_status(cluster, &autoscalers.store, &autoscaler, (&before, &status), |it| {
            &it.conditions
        })
        .await?;
        match outcome {
            // Only a change of the autoscaler or its target helps, and either wakes it.
            Err(Problem { reason: Reason::InvalidSpec | Reason::TargetNotFound, .. }) => Ok(Next::Wait(None)),
            outcome => outcome.map(Next::Wait),
        }
    }
}

impl Reconciler {
    async fn evaluate(
        &mut self,
        context: &Arc<Classic>,
        autoscaler: &HorizontalRunnerAutoscaler,
        draft: &mut Draft,
    ) -> Result<Option<Timestamp>, Problem> {
        let cluster = &*context.cluster;
        let target = &Target::find(&cluster.classic, &TargetKey::of(autoscaler))?;
        check_sole_claim(cluster, autoscaler)?;
        let settings = &Settings::read(&autoscaler.spec)?;
        draft.faults.clone_from(&settings.faults);
        draft.warnings.clone_from(&settings.warnings);
        let (finished, live): &(Vec<_>, Vec<_>) =
            &target.runners(&cluster.classic).into_iter().partition(|runner| is_finished(cluster, runner));
        let now = clock::now();
        let next = self
            .scale(&Evaluation { context, autoscaler, settings, target, live, finished, now }, draft)
            .await;
        rest(live.len() + finished.len()).await;
        next
    }

    /// Returns when to evaluate again.
    async fn scale(
        &mut self,
        evaluation: &Evaluation<'_>,
        draft: &mut Draft,
    ) -> Result<Option<Timestamp>, Problem> {
        let Evaluation { context, autoscaler, settings, target, now, .. } = *evaluation;
        let schedule = schedule::evaluate(&settings.overrides, settings.min, now);
        let effective = target.effective(&context.cluster);
        let limits = Limits { min: schedule.min, max: settings.max };
        let Limits { min, max } = effective.constraints.timed(limits);
        draft.warnings.extend(effective.minimum_out_of_reach("maxReplicas", settings.max));
        let (reserved, expiry) = reserved(&settings.reservations, now);
        let mut demand = settings.patience.map(|patience| self.jobs.demand(evaluation, patience));
        let reserved = reserved.saturating_add(demand.as_ref().map_or(0, |it| it.runners));
        draft.warnings.extend(effective.warm_without_jobs().filter(|_| demand.is_none()));
        let goal = effective.warm.zip(demand.as_ref().map(|it| &it.ledger));
        let spares = self.warm.spares(goal, effective.constraints.limits(limits), &mut draft.status);
        // A metric leaves out what is reserved, and would otherwise count the spares again.
        let reserved = reserved.saturating_add(spares.unwrap_or(0).saturating_sub(min));
        let next_poll = self.poller.poll(evaluation, reserved);
        draft.faults.extend(self.poller.problem.clone());
        if evaluation.previous().is_none() && reserved == 0 && self.poller.awaits_first_answer() {
            draft.faults.push(Problem::new(Reason::Starting, "Counting the queued jobs."));
            return Ok(None);
        }

        let wanted = Wanted {
            min,
            max,
            suggested: self.poller.suggested,
            reserved,
            scale_down_delay: evaluation.scale_down_delay(),
            hold_at_most: evaluation.hold_at_most(),
        };
        let (decision, held_until) = decide(&wanted, evaluation.previous(), now);
        let replicas = i64::from(decision.replicas);
        target.scale(&context.cluster.classic, replicas).await?;
        announce_scaling(evaluation, &wanted, replicas);
        draft.status.desired_replicas = Some(replicas);
        draft.status.last_successful_scale_out_time = decision.scaled_out_at;
        draft.status.scheduled_overrides_summary = schedule.summary;

        let single_use = demand.as_mut().filter(|_| target.config().is_ephemeral());
        let settled = single_use.map(|it| std::mem::take(&mut it.settled));
        let readings = self.poller.readings;
        draft.status.queued_jobs = readings.jobs.map(|jobs| jobs.queued.into());
        let outcome = Outcome { target: TargetKey::of(autoscaler), replicas, limits, settled, readings };
        publish(&context.cluster, autoscaler.key(), outcome);

        let mut timers = vec![
            schedule.changes_at,
            expiry,
            next_poll,
            held_until,
            spares.map(|_| after(now, warm::ASK_EVERY)),
        ];
        if let Some(demand) = &mut demand {
            let next = self.jobs.follow_up(evaluation, demand, decision.replicas < max).await;
            draft.warnings.extend(self.jobs.warnings(demand));
            timers.extend([demand.changes_at, next?]);
        }
        Ok(timers.into_iter().flatten().min())
    }
}

fn is_finished(cluster: &Cluster, runner: &Runner) -> bool {
    let seen = runner.observe(cluster);
    seen.verdict.is_some() || seen.pod.map_or(seen.had_pod || runner.is_deleted(), |pod| !pod.is_live())
}

/// Whether the jobs that the autoscaler holds bring runners.
pub fn acts_on_jobs(cluster: &Cluster, autoscaler: &HorizontalRunnerAutoscaler) -> bool {
    paddock_autoscaling::follows_jobs(autoscaler)
        && Target::find(&cluster.classic, &TargetKey::of(autoscaler)).is_ok()
        && check_sole_claim(cluster, autoscaler).is_ok()
}

fn check_sole_claim(cluster: &Cluster, autoscaler: &HorizontalRunnerAutoscaler) -> Result<(), Problem> {
    let target = TargetKey::of(autoscaler);
    match cluster.classic.autoscalers.in_charge_of(&target) {
        Some(oldest) if oldest.name_str() != autoscaler.name_str() => Err(Problem::new(
            Reason::TargetContested,
            format!("Autoscaler {} already scales {target}. Delete one of the two.", oldest.name_str()),
        )),
        _ => Ok(()),
    }
}

fn announce_scaling(evaluation: &Evaluation, wanted: &Wanted, replicas: i64) {
    let Evaluation { context, autoscaler, target, .. } = *evaluation;
    let (from, Wanted { min, suggested, reserved, .. }) = (target.replicas(), wanted);
    if from == replicas {
        return;
    }
    tracing::info!(autoscaler = %autoscaler.key(), from, to = replicas, min, suggested, reserved, "scaled");
    // Without numbers, so that a burst of jobs makes one Event.
    let note =
        format!("Scaled {} {}.", TargetKey::of(autoscaler), if replicas > from { "up" } else { "down" });
    context.cluster.events.normal(autoscaler.object_ref(&()), Reason::Scaling, note);
}

fn publish(cluster: &Cluster, autoscaler: Key, outcome: Outcome) {
    let (released, limits, target) = (outcome.settled.clone(), outcome.limits, outcome.target.key.clone());
    let before = cluster.classic.autoscalers.outcomes.lock().insert(autoscaler, outcome);
    if before.is_none_or(|it| it.limits != limits) {
        cluster.wake_classic_pools(|pool| *pool == target);
    }
    released.into_iter().flatten().for_each(|runner| cluster.classic.fleet.wake(runner));
}

/// The jobs are many, and have a patch of their own.
fn without_jobs(autoscaler: &HorizontalRunnerAutoscaler) -> AutoscalerStatus {
    let Some(status) = &autoscaler.status else { return AutoscalerStatus::default() };
    AutoscalerStatus {
        observed_generation: status.observed_generation,
        conditions: status.conditions.clone(),
        desired_replicas: status.desired_replicas,
        last_successful_scale_out_time: status.last_successful_scale_out_time,
        queued_jobs: status.queued_jobs,
        warm: status.warm,
        forecast: status.forecast.clone(),
        scheduled_overrides_summary: status.scheduled_overrides_summary.clone(),
        ..AutoscalerStatus::default()
    }
}
