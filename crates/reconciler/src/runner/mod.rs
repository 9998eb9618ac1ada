//! Takes one EphemeralRunner from registration to clean-up, one step of the engine at a time.

mod launch;
mod observe;
mod release;
mod status;

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use kube::Resource;
pub use observe::{Observer, observe};
use paddock_api::names::finalizer;
use paddock_api::{EphemeralRunner, Problem, Reason};
use paddock_engine::pod::{SHORT_GRACE, Verdict};
use paddock_engine::runner::{Refusal, Registration, Runner, Step, next_step};
use paddock_engine::time::after;
use paddock_github::{Client, Removal};
pub use status::record_end;

use self::launch::Launch;
use crate::cluster::{Key, Object, OrProblem};
use crate::context::Context;
use crate::github;
use crate::queue::{Next, Reconcile, retry_delay};

pub const FINALIZERS: [&str; 2] = [finalizer::EPHEMERAL_RUNNER, finalizer::RUNNER_REGISTRATION];

#[derive(Default)]
pub struct Reconciler {
    uid: String,
    launch: Launch,
    had_pod: bool,
    failed_launches: u32,
    launch_not_before: Option<Timestamp>,
    registration: Registration,
    /// By our own clock, which the API server's may differ from.
    deleted_at: Option<Timestamp>,
    /// Why the runner can neither start nor go.
    obstacle: Option<Problem>,
}

impl Reconcile for Reconciler {
    async fn reconcile(&mut self, context: &Arc<Context>, key: &Key) -> Result<Next, Problem> {
        loop {
            let Some(runner) = context.runners.get(key) else { return Ok(Next::Forget) };
            let runner =
                context.runners.add_finalizers(&runner, &FINALIZERS).await.or_problem("protect a runner")?;
            let Some(runner) = runner else { return Ok(Next::Wait(None)) };

            let now = Timestamp::now();
            let seen = self.recall(context, &runner, now);
            match next_step(&seen, context.settings.deadlines(), now) {
                Step::Launch => self.launch(context, &runner).await?,
                Step::TimeOut => time_out(context, &runner).await?,
                Step::Retire => context.runners.delete(&runner).await.or_problem("delete a runner")?,
                Step::Deregister => self.deregister(context, &runner, &seen).await,
                Step::AbandonRegistration => self.abandon_registration(context, &runner),
                Step::DeletePod => delete_pod(context, &runner, SHORT_GRACE).await?,
                Step::AbandonPod => {
                    delete_pod(context, &runner, Duration::ZERO).await?;
                    return self.release(context, &runner).await;
                }
                Step::Release => return self.release(context, &runner).await,
                Step::Wait(until) => {
                    status::update(context, &runner, &seen, self.launch.runner_id(), self.obstacle.as_ref())
                        .await?;
                    return Ok(Next::Wait(until));
                }
            }
        }
    }
}

impl Reconciler {
    /// What the cluster shows, completed by what only this process knows.
    fn recall(&mut self, context: &Context, runner: &EphemeralRunner, now: Timestamp) -> Runner {
        if self.uid != runner.uid_str() {
            *self = Self { uid: runner.uid_str().to_owned(), ..Self::default() };
        }
        let seen = observe(context, runner);
        self.had_pod |= seen.had_pod;
        self.deleted_at = self.deleted_at.or(runner.is_deleted().then_some(now));
        Runner {
            had_pod: self.had_pod,
            launch_not_before: self.launch_not_before,
            registration: self.registration,
            deleted_at: self.deleted_at,
            ..seen
        }
    }

    async fn launch(&mut self, context: &Context, runner: &EphemeralRunner) -> Result<(), Problem> {
        match self.launch.attempt(context, runner).await {
            Ok(()) => {
                tracing::info!(runner = %runner.key(), id = self.launch.runner_id(), "started a runner");
                (self.had_pod, self.obstacle) = (true, None);
            }
            Err(problem) if problem.reason == Reason::InvalidTemplate => {
                record_end(context, runner, Verdict::Failed, problem, None, Timestamp::now()).await?;
            }
            Err(problem) => {
                context.report(&runner.key(), &problem);
                self.failed_launches = self.failed_launches.saturating_add(1);
                self.launch_not_before = Some(after(Timestamp::now(), retry_delay(self.failed_launches)));
                // One blip is not worth stopping the pool for.
                self.obstacle = (self.failed_launches > 1).then_some(problem);
            }
        }
        Ok(())
    }

    async fn deregister(&mut self, context: &Context, runner: &EphemeralRunner, seen: &Runner) {
        let removal = async {
            let github = context.github.for_runner(context, runner).await?;
            let id = self.launch.runner_id().or(runner.status.as_ref().and_then(|it| it.runner_id));
            remove_registration(&github, runner, id).await.map_err(|error| github::problem(&error))
        };
        let (why, obstacle) = match removal.await {
            Ok(Removal::Removed) => {
                (self.registration, self.obstacle) = (Registration::Gone, None);
                return;
            }
            Ok(Removal::JobRunning) => {
                (Refusal::Busy, Problem::new(Reason::Draining, "GitHub says that this runner has a job."))
            }
            Err(problem) => {
                context.report(&runner.key(), &problem);
                (Refusal::Unanswered, problem)
            }
        };
        let pod_is_live = seen.pod.is_some_and(|pod| pod.is_live());
        self.registration = self.registration.kept(why, pod_is_live, Timestamp::now());
        self.obstacle = Some(obstacle);
    }

    fn abandon_registration(&mut self, context: &Context, runner: &EphemeralRunner) {
        let why = self.obstacle.take().map(|it| it.message).unwrap_or_default();
        let note = format!(
            "Runner {} may still be registered at GitHub, which removes it in time. {why}",
            runner.key()
        );
        tracing::warn!("{note}");
        let scale_set = context.pools.owner_of(runner).and_then(|pool| context.scale_sets.owner_of(&*pool));
        let regarding = scale_set.map_or_else(|| runner.object_ref(&()), |set| set.object_ref(&()));
        context.events.warning(regarding, Reason::LeftAtGitHub, note);
        self.registration = Registration::Gone;
    }

    async fn release(&self, context: &Context, runner: &EphemeralRunner) -> Result<Next, Problem> {
        release::delete_leftovers(context, runner, self.launch.secret_uid()).await?;
        context.runners.remove_finalizers(runner, &FINALIZERS).await.or_problem("release a runner")?;
        tracing::debug!(runner = %runner.key(), "cleaned up");
        Ok(Next::Wait(None))
    }
}

/// Without an ID, the reply to the registration may have been lost, so this looks it up by name.
async fn remove_registration(
    github: &Client,
    runner: &EphemeralRunner,
    id: Option<i64>,
) -> Result<Removal, paddock_github::Error> {
    if let Some(id) = id.filter(|id| *id > 0) {
        return github.remove_runner(id).await;
    }
    match github.runner_by_name(runner.name_str()).await? {
        Some(found) if found.scale_set_id == runner.spec.runner_scale_set_id => {
            github.remove_runner(found.id).await
        }
        _ => Ok(Removal::Removed),
    }
}

async fn time_out(context: &Context, runner: &EphemeralRunner) -> Result<(), Problem> {
    let obstacle = observe::pod_of(context, runner).and_then(|pod| pod.obstacle());
    let message = format!(
        "Pod {} did not start its runner within {} seconds. {}",
        runner.name_str(),
        context.settings.deadlines().pod_start.as_secs(),
        obstacle.map_or_else(|| "Its Events say what it waited for.".to_owned(), |it| it.message),
    );
    record_end(
        context,
        runner,
        Verdict::Failed,
        Problem::new(Reason::StartTimedOut, message),
        None,
        Timestamp::now(),
    )
    .await
}

async fn delete_pod(context: &Context, runner: &EphemeralRunner, grace: Duration) -> Result<(), Problem> {
    let Some(pod) = observe::pod_of(context, runner) else { return Ok(()) };
    context.pods.delete_within(&pod, grace).await.or_problem("delete a runner's pod")
}
