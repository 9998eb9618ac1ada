//! Finds out whether a trial runner comes online, and fails it if it does not in time.

use std::time::Duration;

use jiff::Timestamp;
use paddock_api::names::RUNNER_CONTAINER;
use paddock_api::{Problem, Reason};
use paddock_clock as clock;
use paddock_engine::pod::State;
use paddock_engine::pool::Stage;
use paddock_engine::runner::{Job, Presence, Runner, Trouble};
use paddock_engine::runner_log::shows_listening;
use paddock_engine::time::{after, until};
use paddock_kube::Object;

use super::CheckedPool;
use super::offline_runners::{give_up, is_preparing};
use crate::cluster::{Cluster, Context};
use crate::pool::{ContextOf, Members, rollout};
use crate::runner::{End, RunnerKind, log};

/// The pause between two looks grows with the wait, from the first of these to the second.
const PAUSES: [Duration; 2] = [Duration::from_millis(500), Duration::from_secs(10)];

#[derive(Default)]
pub struct TrialCheck {
    next_look: Timestamp,
}

impl TrialCheck {
    /// Returns when to look again.
    pub async fn run<P: CheckedPool>(&mut self, context: &ContextOf<P>, pool: &P) -> Option<Timestamp> {
        let cluster = context.cluster();
        pool.record().rollout?;
        let trials = Members::observe(cluster, pool).only(true);
        let (member, runner) = trials.iter().find(|(it, _)| it.current && it.stage <= Stage::Starting)?;
        let (seen, now) = (runner.observe(cluster), clock::now());
        let trial = rollout::observe_trial(cluster, member.stage, runner);
        // A refusal by GitHub says nothing about the template.
        let obstacle = runner.fault().filter(|it| seen.pod.is_some() || it.reason == Reason::PodRefused);
        let (grace, connect) =
            (trials.effective.policy.capacity_grace(), cluster.deadlines(runner).registration);
        let deadline = trial.deadline(&seen, obstacle.is_some(), grace, connect);
        let is_overdue = deadline.is_some_and(|it| it <= now);

        let outcome = match seen.pod.map(|pod| pod.state) {
            Some(State::Running { .. }) if now < self.next_look => return Some(self.next_look),
            Some(State::Running { since }) => {
                let outcome = look(context, pool, runner, &seen, is_overdue).await;
                self.next_look = after(clock::now(), (until(now, since) / 4).clamp(PAUSES[0], PAUSES[1]));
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
}

/// The log may be out of reach, and GitHub may know a classic runner by another name. Either will do.
async fn look<P: CheckedPool>(
    context: &ContextOf<P>,
    pool: &P,
    runner: &P::Runner,
    seen: &Runner,
    is_overdue: bool,
) -> Result<(), Problem> {
    let cluster = context.cluster();
    let fleet = P::Runner::fleet(cluster);
    if log::head(cluster, runner, RUNNER_CONTAINER).await.is_some_and(|it| shows_listening(&it))
        || matches!(P::ask(context, runner).await?, Some(Presence::Online | Presence::Idle))
    {
        fleet.note(&runner.key(), |it| it.was_online = true);
        pool.wake(cluster);
        return Ok(());
    }
    if !is_overdue || is_preparing(cluster, runner, seen).await {
        return Ok(());
    }
    // It may have ended, or taken a job, meanwhile.
    let is_unchanged = |now: Runner| now.pod == seen.pod && now.job == Job::None && now.verdict.is_none();
    match fleet.runners.get(&runner.key()).filter(|it| is_unchanged(it.observe(cluster))) {
        Some(runner) => give_up(cluster, &*runner, Trouble::Offline, false).await,
        None => Ok(()),
    }
}

fn no_node<K: RunnerKind>(cluster: &Cluster, runner: &K) -> Problem {
    let pod = K::fleet(cluster).pod_of(runner);
    let why = pod.as_ref().and_then(|pod| pod.scheduler_message()).unwrap_or("no scheduler has looked at it");
    Problem::new(Reason::Unschedulable, format!("Pod {} has no node: {why}", runner.name_str()))
}
