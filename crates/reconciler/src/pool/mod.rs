//! Keeps an EphemeralRunnerSet at its target.

mod members;
mod new_runners;
mod status;

use std::sync::Arc;
use std::time::Duration;

use futures::{StreamExt, stream};
use jiff::Timestamp;
pub use members::is_current;
pub use new_runners::runner_manifest;
use paddock_api::names::finalizer;
use paddock_api::{EphemeralRunner, EphemeralRunnerSet, Problem, Reason};
use paddock_engine::pool::{Plan, Pool, plan};

use self::members::Members;
use self::new_runners::NewRunners;
use self::status::{Failing, StatusWriter};
use crate::cluster::{Key, Object, OrProblem, secrets};
use crate::context::Context;
use crate::queue::{Next, Reconcile};

const WRITES_AT_ONCE: usize = 16;
/// A pass reads every runner, so a large pool lets changes gather between passes.
const REST_PER_RUNNER: Duration = Duration::from_micros(20);

#[derive(Default)]
pub struct Reconciler {
    uid: String,
    new_runners: NewRunners,
    failing: Option<Failing>,
    surplus_since: Option<Timestamp>,
    status: StatusWriter,
}

impl Reconcile for Reconciler {
    async fn reconcile(&mut self, context: &Arc<Context>, key: &Key) -> Result<Next, Problem> {
        let Some(pool) = context.pools.get(key) else { return Ok(Next::Forget) };
        let pool = context.pools.add_finalizers(&pool, &[finalizer::EPHEMERAL_RUNNER_SET]).await;
        let Some(pool) = pool.or_problem("protect a runner set")? else { return Ok(Next::Wait(None)) };
        if self.uid != pool.uid_str() {
            *self = Self::restored(&pool);
        }

        let members = Members::observe(context, &pool, Timestamp::now());
        if pool.is_deleted() && members.runners.is_empty() {
            return release(context, &pool).await;
        }
        let outcome = if pool.is_deleted() {
            drain(context, &members).await
        } else {
            self.scale(context, &pool, &members).await
        };

        let problem = match &outcome {
            Err(problem) => Some(problem.clone()),
            Ok(_) if pool.is_deleted() => Some(members.draining()),
            Ok(_) => self.failing.as_ref().map(Failing::problem).or_else(|| members.obstacle(context)),
        };
        let status_due = self.write_status(context, &pool, &members, problem).await?;
        rest(&members).await;
        Ok(Next::Wait(outcome?.into_iter().chain(status_due).min()))
    }
}

impl Reconciler {
    fn restored(pool: &EphemeralRunnerSet) -> Self {
        let status = pool.status.clone().unwrap_or_default();
        Self {
            uid: pool.uid_str().to_owned(),
            new_runners: NewRunners::after(status.runners_created),
            failing: status.backoff.map(Failing),
            ..Self::default()
        }
    }

    /// Returns when to look again.
    async fn scale(
        &mut self,
        context: &Context,
        pool: &EphemeralRunnerSet,
        members: &Members,
    ) -> Result<Option<Timestamp>, Problem> {
        let now = Timestamp::now();
        self.new_runners.saw(&members.states);
        self.failing = Failing::review(self.failing.take(), members, self.new_runners.made(), now);

        let maximum = context.scale_sets.owner_of(pool).and_then(|set| set.spec.max_runners);
        let Plan { create, retire, surplus_since, wake_at } = plan(
            &Pool {
                target: pool.spec.replicas.try_into().unwrap_or(0),
                ceiling: maximum.and_then(|it| it.try_into().ok()).unwrap_or(usize::MAX),
                members: &members.states,
                backoff: self.failing.as_ref().map(Failing::backoff),
                surplus_since: self.surplus_since,
            },
            now,
        );
        self.surplus_since = surplus_since;

        let retiring = retire.iter().filter_map(|index| members.runners.get(*index).cloned()).collect();
        let (created, retired) =
            tokio::join!(self.new_runners.create(context, pool, create), delete_runners(context, retiring));
        created.and(retired).map(|()| wake_at)
    }

    async fn write_status(
        &mut self,
        context: &Context,
        pool: &EphemeralRunnerSet,
        members: &Members,
        problem: Option<Problem>,
    ) -> Result<Option<Timestamp>, Problem> {
        let mut status = status::summarise(pool, members, problem, Timestamp::now());
        status.backoff = self.failing.clone().map(|failing| failing.0);
        status.runners_created = self.new_runners.made();
        self.status.write(context, pool, &status).await
    }
}

/// Deleting a runner asks GitHub first, so the busy ones finish their jobs.
async fn drain(context: &Context, members: &Members) -> Result<Option<Timestamp>, Problem> {
    delete_runners(context, members.runners.clone()).await.map(|()| None)
}

async fn delete_runners(context: &Context, runners: Vec<Arc<EphemeralRunner>>) -> Result<(), Problem> {
    let deletions = stream::iter(runners).map(|runner| async move { context.runners.delete(&runner).await });
    let outcomes: Vec<_> = deletions.buffer_unordered(WRITES_AT_ONCE).collect().await;
    outcomes.into_iter().try_for_each(|outcome| outcome.or_problem("delete a runner"))
}

async fn release(context: &Context, pool: &EphemeralRunnerSet) -> Result<Next, Problem> {
    let proxy_secret = &pool.spec.ephemeral_runner_spec.proxy_secret_ref;
    if !proxy_secret.is_empty() {
        match secrets::delete_owned(&context.client, proxy_secret, pool)
            .await
            .or_problem("delete the proxy Secret")
        {
            // The garbage collector takes it instead.
            Err(problem) if problem.reason == Reason::MissingRight => {}
            outcome => outcome?,
        }
    }
    let finalizers = [finalizer::EPHEMERAL_RUNNER_SET, finalizer::EPHEMERAL_RUNNER];
    context.pools.remove_finalizers(pool, &finalizers).await.or_problem("release a runner set")?;
    Ok(Next::Wait(None))
}

async fn rest(members: &Members) {
    let rest = REST_PER_RUNNER.saturating_mul(members.runners.len().try_into().unwrap_or(u32::MAX));
    if rest >= Duration::from_millis(1) {
        tokio::time::sleep(rest).await;
    }
}
