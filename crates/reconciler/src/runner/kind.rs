//! What differs between the kinds of runner: how one registers, and which fields carry its status.

use std::sync::Arc;

use jiff::Timestamp;
use k8s_openapi::api::core::v1::ObjectReference;
use kube::Client;
use paddock_api::Problem;
use paddock_engine::pod::Verdict;
use paddock_engine::pool::Origin;
use paddock_engine::runner::{Refusal, Runner};
use serde::Serialize;
use tokio_util::sync::CancellationToken;

use super::{Lifecycle, Reaper};
use crate::cluster::{Key, Object, OrProblem, Store};
use crate::context::Context;
use crate::pod::RunnerPod;
use crate::queue::Queue;

pub trait RunnerKind: Object + Serialize {
    type Status: Serialize + Send + Sync;
    type Registrar: Registrar<Self>;

    const FINALIZERS: &[&str];
    /// Selects the pods of this kind of runner, so that no others are cached.
    const POD_SELECTOR: &str;

    fn fleet(context: &Context) -> &Fleet<Self>;

    fn observe(&self, context: &Context) -> Runner;

    /// What its status tells its pool. The pool fills in the rest.
    fn origin(&self) -> Origin;

    /// What its status says is wrong with it.
    fn fault(&self) -> Option<Problem>;

    fn status(&self) -> Option<&Self::Status>;

    fn ended(&self, end: End) -> Self::Status;

    /// The object that the user created, where Events about this runner belong.
    fn users_object(&self, context: &Context) -> ObjectReference;
}

/// One runner's dealings with GitHub, and its memory of them.
pub trait Registrar<K>: Default + Send + Sync {
    /// Creates the pod and what it needs. A repeat goes on from where the last attempt stopped.
    fn launch(&mut self, context: &Context, runner: &K) -> impl Future<Output = Result<(), Problem>> + Send;

    /// Asks GitHub to remove the registration, and returns why it did not.
    fn deregister(
        &mut self,
        context: &Context,
        runner: &K,
    ) -> impl Future<Output = Result<Option<Refusal>, Problem>> + Send;

    /// Brings the status up to date while there is nothing else to do. Returns when to come back.
    fn tend(
        &mut self,
        context: &Arc<Context>,
        runner: &K,
        seen: &Runner,
        obstacle: Option<&Problem>,
    ) -> impl Future<Output = Result<Option<Timestamp>, Problem>> + Send;

    fn delete_leftovers(
        &mut self,
        context: &Context,
        runner: &K,
    ) -> impl Future<Output = Result<(), Problem>> + Send;

    /// Whether a listing, which will also show when that ends, has the runner busy.
    fn is_listed_busy(&self) -> bool {
        false
    }
}

pub struct End {
    pub verdict: Verdict,
    pub explanation: Problem,
    pub exit_code: Option<i32>,
}

impl End {
    pub fn failure(explanation: Problem) -> Self {
        Self { verdict: Verdict::Failed, explanation, exit_code: None }
    }

    /// Puts it in the runner's status, for its pool or its user to act on.
    pub async fn record<K: RunnerKind>(self, context: &Context, runner: &K) -> Result<(), Problem> {
        let status = runner.ended(self);
        let written = K::fleet(context).runners.patch_status(runner, runner.status(), &status, false);
        written.await.or_problem("record a runner's end")
    }
}

/// All the runners of one kind, their pods and their reconcilers.
pub struct Fleet<K> {
    pub runners: Store<K>,
    pub pods: Store<RunnerPod>,
    lifecycle: Queue,
    reaper: Queue,
}

impl<K: RunnerKind> Fleet<K> {
    pub fn new(client: &Client, namespaces: &[String]) -> Self {
        let (runners, pods) = (Store::new(client, namespaces), Store::new(client, namespaces));
        Self { runners, pods, lifecycle: Queue::default(), reaper: Queue::default() }
    }

    pub fn pod_of(&self, runner: &K) -> Option<Arc<RunnerPod>> {
        self.pods.get(&runner.key()).filter(|pod| pod.is_owned_by(runner))
    }

    pub fn wake(&self, runner: Key) {
        self.lifecycle.wake(runner);
    }

    pub async fn filled(&self) {
        self.runners.filled().await;
        self.pods.filled().await;
    }

    /// Keeps the caches current, and calls `changed` whenever a runner or its pod has changed.
    pub async fn watch(&self, changed: impl Fn(&K)) {
        let runner_changed = |runner: &K| {
            self.wake(runner.key());
            changed(runner);
        };
        let pod_changed = |pod: &RunnerPod| {
            self.reaper.wake(pod.key());
            self.runners.get(&pod.key()).inspect(|runner| runner_changed(runner));
        };
        tokio::join!(self.runners.watch("", runner_changed), self.pods.watch(K::POD_SELECTOR, pod_changed));
    }

    pub async fn run(&self, context: &Arc<Context>, stop: &CancellationToken) -> anyhow::Result<()> {
        let lifecycle = self.lifecycle.run::<Lifecycle<K>>(context, || self.runners.keys(), stop);
        let reaper = self.reaper.run::<Reaper<K>>(context, || self.pods.keys(), stop);
        tokio::try_join!(lifecycle, reaper).map(drop)
    }
}
