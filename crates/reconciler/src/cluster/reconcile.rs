//! Runs a reconciler for each object of a queue, and retries it with back-off.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use k8s_openapi::api::core::v1::ObjectReference;
use paddock_api::Problem;
use paddock_clock as clock;
use paddock_engine::time::{doubling, until};
use paddock_kube::{Gate, Key, Queue, Wakeups};
use tokio_util::sync::CancellationToken;
use tracing::Instrument;

use super::{Cluster, ErrorStreak, Impact};

const FIRST_RETRY: Duration = Duration::from_millis(250);
const LONGEST_RETRY: Duration = Duration::from_secs(15);
/// A failure whose words differ each time changes the status, which would wake its worker in a loop.
const REST_WHILE_FAILING: Duration = Duration::from_secs(1);

/// What a group of reconcilers shares: the cluster, and whatever else that group alone needs.
pub trait Context: Send + Sync + 'static {
    fn cluster(&self) -> &Cluster;
}

impl Context for Cluster {
    fn cluster(&self) -> &Cluster {
        self
    }
}

/// One object's reconciler. Its fields are its memory, which a restart must be able to do without.
pub trait Reconcile: Default + Send + 'static {
    type Context: Context;

    /// Names it in the log.
    const NAME: &str;
    /// What it means for [`Self::top_level_owner`] if this keeps failing.
    const IMPACT: Impact = Impact::Blocks;

    fn reconcile(
        &mut self,
        context: &Arc<Self::Context>,
        key: &Key,
    ) -> impl Future<Output = Result<Next, Problem>> + Send;

    /// The user's object that should say so if this keeps failing. `None` where it writes its own failures there.
    fn top_level_owner(_context: &Self::Context, _key: &Key) -> Option<ObjectReference> {
        None
    }
}

pub enum Next {
    /// Until something changes, or at most until the given time.
    Wait(Option<Timestamp>),
    /// There is nothing to remember; the next change starts afresh.
    Forget,
}

/// The wait after `failures` failures in a row, spread out so that objects do not retry in step.
pub fn retry_delay(failures: u32) -> Duration {
    clock::jitter(doubling(FIRST_RETRY, LONGEST_RETRY, failures), 0.75..1.0)
}

/// What the queues of one group of reconcilers run under.
#[derive(Clone)]
pub struct Workers {
    /// Without one, every object is admitted.
    pub gate: Option<Arc<dyn Gate>>,
    pub stop: CancellationToken,
}

impl Workers {
    /// Reconciles the `existing` objects and all that are woken later, until shutdown.
    pub async fn run<R: Reconcile>(
        &self,
        queue: &Queue,
        context: &Arc<R::Context>,
        existing: impl Fn() -> Vec<Key>,
    ) -> anyhow::Result<()> {
        let work = |key, woken| self.clone().work::<R>(Arc::clone(context), key, woken);
        queue.run(existing, self.gate.as_deref(), &self.stop, work).await
    }

    async fn work<R: Reconcile>(self, context: Arc<R::Context>, key: Key, woken: Wakeups) {
        let (mut reconciler, mut errors) = (R::default(), ErrorStreak::default());
        while !self.stop.is_cancelled() && self.gate.as_ref().is_none_or(|gate| gate.admits(&key)) {
            let span = tracing::info_span!("reconcile", controller = R::NAME, object = %key);
            // Boxed, so that a waiting worker does not hold the memory of a whole reconcile.
            let outcome = Box::pin(reconciler.reconcile(&context, &key).instrument(span)).await;
            let top_level_owner = || R::top_level_owner(&context, &key);
            errors.note(context.cluster(), &key, outcome.as_ref().err(), R::IMPACT, top_level_owner);
            let failures = errors.failures();
            let wait = match outcome {
                Ok(Next::Forget) => break,
                Ok(Next::Wait(time)) => time.map_or(Duration::MAX, |time| until(time, clock::now())),
                Err(_) => retry_delay(failures),
            };
            let rest = if failures > 1 { wait.min(REST_WHILE_FAILING) } else { Duration::ZERO };
            let woken = async {
                if !rest.is_zero() {
                    tokio::time::sleep(rest).await;
                }
                woken.notified().await;
            };
            self.stop.run_until_cancelled(tokio::time::timeout(wait, woken)).await;
        }
    }
}
