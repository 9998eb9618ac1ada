//! Finds out whether a trial runner comes online, and fails it if it does not in time.

use std::time::Duration;

use jiff::Timestamp;
use paddock_api::names::RUNNER_CONTAINER;
use paddock_api::{Problem, Reason};
use paddock_clock as clock;
use paddock_engine::pod::State;
use paddock_engine::pool::Stage;
use paddock_engine::runner::{Job, Presence, Runner, Trouble};
use paddock_engine::runner_log::{shows_idle_to_the_end, shows_job, shows_listening};
use paddock_engine::time::{after, until};
use paddock_kube::Object;

use super::CheckedPool;
use super::offline_runners::{give_up, is_preparing};
use crate::cluster::{Cluster, Context};
use crate::pool::{ContextOf, Members, rollout};
use crate::runner::{End, RunnerKind, log};

/// The pause between two looks grows with the wait, from the first of these to the second.
const PAUSES: [Duration; 2] = [Duration::from_millis(500), Duration::from_secs(10)];

/// GitHub refuses an old version only at the runner's first poll, just after it has come online.
const STAYS_ONLINE_FOR: Duration = Duration::from_secs(2);
const OBSTACLE_IS_PAST_AFTER: Duration = Duration::from_mins(1);

#[derive(Default)]
pub struct TrialCheck {
    /// Of the runner that the other fields are about.
    uid: String,
    obstacle_since: Option<Timestamp>,
    is_clear: bool,
    online_since: Option<Timestamp>,
    next_look: Timestamp,
}

impl TrialCheck {
    /// Returns when to look again.
    pub async fn run<P: CheckedPool>(&mut self, context: &ContextOf<P>, pool: &P) -> Option<Timestamp> {
        let cluster = context.cluster();
        pool.record().rollout?;
        let trials = Members::observe(cluster, pool).trials();
        let (member, runner) = trials.iter().find(|(it, _)| it.current && it.stage <= Stage::Starting)?;
        let (seen, now) = (runner.observe(cluster), clock::now());
        if self.uid != runner.uid_str() {
            *self = Self { uid: runner.uid_str().into(), ..Self::default() };
        }
        let trial = rollout::observe_trial(cluster, member.stage, runner);
        // A refusal by GitHub says nothing about the template.
        let obstacle = runner.fault().filter(|it| seen.pod.is_some() || it.reason == Reason::PodRefused);
        let (grace, connect) =
            (trials.effective.policy.capacity_grace(), cluster.deadlines(runner).registration);
        // A fault that flickers is one obstacle, and one that comes back much later is another.
        let was_clear = std::mem::replace(&mut self.is_clear, obstacle.is_none());
        self.obstacle_since.take_if(|since| was_clear && after(*since, OBSTACLE_IS_PAST_AFTER) <= now);
        let obstacle_since = obstacle.as_ref().map(|_| *self.obstacle_since.get_or_insert(now));
        let deadline = trial.deadline(&seen, obstacle_since, grace, connect);
        let is_overdue = deadline.is_some_and(|it| it <= now);

        let outcome = match seen.pod.map(|pod| pod.state) {
            Some(State::Running { .. }) if now < self.next_look => return Some(self.next_look),
            Some(State::Running { since }) => {
                let outcome = self.look(context, pool, runner, &seen, is_overdue).await;
                let waited = if self.online_since.is_some() { Duration::ZERO } else { until(now, since) };
                self.next_look = after(clock::now(), (waited / 4).clamp(PAUSES[0], PAUSES[1]));
                outcome
            }
            _ if is_overdue => {
                End::failure(obstacle.unwrap_or_else(|| no_node(cluster, runner)))
                    .record(cluster, runner)
                    .await
            }
            _ => return deadline,
        };
        if let Err(problem) = outcome {
            cluster.report(&runner.key(), &problem);
        }
        Some(self.next_look.max(after(now, PAUSES[0])))
    }

    async fn look<P: CheckedPool>(
        &mut self,
        context: &ContextOf<P>,
        pool: &P,
        runner: &P::Runner,
        seen: &Runner,
        is_overdue: bool,
    ) -> Result<(), Problem> {
        let (cluster, now) = (context.cluster(), clock::now());
        let fleet = P::Runner::fleet(cluster);
        // The log may be out of reach, and GitHub may know a classic runner by another name. Either will do.
        let is_online =
            match log::head(cluster, runner, RUNNER_CONTAINER).await.filter(|it| shows_listening(it)) {
                Some(log) => shows_idle_to_the_end(&log) || shows_job(&log),
                None => matches!(P::ask(context, runner).await?, Some(Presence::Online | Presence::Idle)),
            };
        self.online_since = is_online.then(|| self.online_since.unwrap_or(now));
        if self.online_since.is_some_and(|since| after(since, STAYS_ONLINE_FOR) <= now) {
            fleet.note(&runner.key(), |it| it.was_online = true);
            pool.wake(cluster);
        }
        if is_online || !is_overdue || is_preparing(cluster, runner, seen).await {
            return Ok(());
        }
        // It may have ended, or taken a job, meanwhile.
        let is_unchanged = |now: Runner| now.pod == seen.pod && now.job == Job::None && now.verdict.is_none();
        match fleet.runners.get(&runner.key()).filter(|it| is_unchanged(it.observe(cluster))) {
            Some(runner) => give_up(cluster, &*runner, Trouble::Offline, false).await,
            None => Ok(()),
        }
    }
}

fn no_node<K: RunnerKind>(cluster: &Cluster, runner: &K) -> Problem {
    let pod = K::fleet(cluster).pod_of(runner);
    let why = pod.as_ref().and_then(|pod| pod.scheduler_message()).unwrap_or("no scheduler has looked at it");
    Problem::new(Reason::Unschedulable, format!("Pod {} has no node: {why}", runner.name_str()))
}
