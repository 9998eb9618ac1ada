//! One pod's life: bound, started, reported on, stopped and deleted.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use futures::FutureExt;
use jiff::Timestamp;
use k8s_openapi::api::core::v1::{Binding, Pod, PodSpec};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use kube::api::{DeleteParams, Patch, PatchParams, PostParams, Preconditions};
use kube::{Api, ResourceExt};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use super::Cluster;
use super::capacity::node_of;
use super::container::{Behaviour, Role};
use super::fate::Fate;
use super::inputs::Inputs;
use super::logs::Published;
use super::scheduler::Seat;
use super::status::{Slot, Status, now};
use crate::ClassicScripts;
use crate::runner::{self, EXIT_TERMINATED, Machine, WAIT_FOR_DOCKER, classic};

const PULL_SECONDS: &str = "sim.paddock.run/pull-seconds";
const SCHEDULE_RETRY: Duration = Duration::from_millis(500);
const START_RETRY: Duration = Duration::from_secs(1);
/// A kubelet allows this much even to a pod that was deleted by force.
const MIN_GRACE: Duration = Duration::from_secs(2);

type Updates = watch::Receiver<Arc<Pod>>;

pub(super) async fn live(cluster: Arc<Cluster>, mut updates: Updates) {
    let is_ungated = |pod: &Arc<Pod>| pod.spec.iter().flat_map(|it| &it.scheduling_gates).all(Vec::is_empty);
    let Ok(pod) = updates.wait_for(is_ungated).await.map(|pod| pod.clone()) else { return };
    let api = Api::namespaced(cluster.client.clone(), &pod.namespace().unwrap_or_default());
    let handle = Handle { cluster: &cluster, api, name: pod.name_any(), uid: pod.uid() };
    handle.log_step("made", pod.metadata.creation_timestamp.as_ref());
    let mut seat = None;
    let is_ours_to_bind = |spec: &&PodSpec| {
        let is_for_default = spec.scheduler_name.as_ref().is_none_or(|it| it == "default-scheduler");
        !cluster.options.no_bind && is_for_default && spec.node_name.is_none()
    };
    if let Some(spec) = pod.spec.as_ref().filter(is_ours_to_bind) {
        let namespace = pod.namespace().unwrap_or_default();
        seat = handle.schedule(&namespace, spec, &updates).await;
    }
    drop(pod);
    let Ok(pod) = updates.wait_for(|pod| node_of(pod).is_some()).await.map(|pod| pod.clone()) else { return };
    let ours = node_of(&pod).is_some_and(|it| cluster.has_node(it));
    let Some(spec) = pod.spec.as_ref().filter(|_| ours) else { return };

    handle.log_step("placed", scheduled_at(&pod));
    let phase = pod.status.as_ref().and_then(|status| status.phase.as_deref());
    let is_rejected = cluster.capacity.rejects(&pod);
    if is_rejected {
        let message = "Pod was rejected: the node has too little cpu left";
        handle.write_status(&json!({ "phase": "Failed", "reason": "OutOfcpu", "message": message })).await;
    }
    if is_rejected || matches!(phase, Some("Succeeded" | "Failed")) {
        deletion(&mut updates).await;
        handle.delete().await;
    } else {
        Sandbox::new(&handle, &pod, spec, seat).run(&mut updates).await;
        handle.log_step("ended", None);
    }
}

fn scheduled_at(pod: &Pod) -> Option<&Time> {
    let mut conditions = pod.status.as_ref()?.conditions.as_ref()?.iter();
    conditions.find(|it| it.type_ == "PodScheduled" && it.status == "True")?.last_transition_time.as_ref()
}

/// Waits until the pod is being deleted or is gone, and returns its grace period.
async fn deletion(updates: &mut Updates) -> Duration {
    let pod = updates.wait_for(|pod| pod.metadata.deletion_timestamp.is_some()).await;
    let seconds = pod.ok().and_then(|pod| pod.metadata.deletion_grace_period_seconds);
    Duration::from_secs(seconds.unwrap_or_default().unsigned_abs()).max(MIN_GRACE)
}

async fn next_fate(updates: &mut Updates, last: Option<Fate>) -> Option<Fate> {
    let is_new = |pod: &Arc<Pod>| Fate::of(pod).is_some_and(|fate| Some(fate) != last);
    updates.wait_for(is_new).await.ok().and_then(|pod| Fate::of(&pod))
}

/// Writes to one pod, and never to a successor of the same name.
struct Handle<'a> {
    cluster: &'a Cluster,
    api: Api<Pod>,
    name: String,
    uid: Option<String>,
}

impl Handle<'_> {
    /// Tries until the pod is bound or gone.
    async fn schedule(&self, namespace: &str, spec: &PodSpec, updates: &Updates) -> Option<Seat> {
        let mut reported = String::new();
        while updates.has_changed().is_ok() {
            match self.cluster.place(namespace, spec).await {
                Ok((node, seat)) => {
                    self.bind(node).await;
                    return seat;
                }
                Err(message) if message != reported => {
                    let condition = json!({
                        "type": "PodScheduled", "status": "False", "reason": "Unschedulable",
                        "message": message, "lastTransitionTime": now(),
                    });
                    self.write_status(&json!({ "conditions": [condition] })).await;
                    reported = message;
                }
                Err(_) => tokio::time::sleep(SCHEDULE_RETRY).await,
            }
        }
        None
    }

    async fn bind(&self, node: String) {
        let mut binding = Binding::default();
        (binding.metadata.name, binding.metadata.uid) = (Some(self.name.clone()), self.uid.clone());
        binding.target.name = Some(node);
        let params = PostParams::default();
        let bind = || self.api.create_subresource::<_, Value>("binding", &self.name, &params, &binding);
        self.note(self.cluster.call(bind).await.map(drop));
        self.log_step("placed", None);
    }

    /// A pod has only whole seconds, so this is the truth that the history's records are compared with. A step that
    /// the API server has `stamped` was within that second, however late its answer came.
    fn log_step(&self, step: &str, stamped: Option<&Time>) {
        let at =
            stamped.map_or(Timestamp::MAX, |it| it.0 + Duration::from_millis(999)).min(paddock_clock::now());
        tracing::debug!(target: "pod_steps", "{} {} {step} {at}", self.api.namespace().unwrap_or_default(), self.name);
    }

    async fn write_status(&self, status: &Value) {
        let patch = Patch::Strategic(json!({ "metadata": { "uid": self.uid }, "status": status }));
        let params = PatchParams::default();
        self.note(self.cluster.call(|| self.api.patch_status(&self.name, &params, &patch)).await.map(drop));
    }

    /// Without the reason and the time, the controller manager resets the condition as stale.
    async fn mark_disrupted(&self, reason: &str, message: &str) {
        let target = json!({
            "type": "DisruptionTarget", "status": "True", "reason": reason, "message": message, "lastTransitionTime": now(),
        });
        self.write_status(&json!({ "conditions": [target] })).await;
    }

    async fn delete(&self) {
        self.delete_with(DeleteParams::default().grace_period(0)).await;
    }

    async fn delete_with(&self, params: DeleteParams) {
        let only_this = Preconditions { uid: self.uid.clone(), resource_version: None };
        let params = params.preconditions(only_this);
        self.note(self.cluster.call(|| self.api.delete(&self.name, &params)).await.map(drop));
    }

    /// It is normal for a pod to be gone, or bound by somebody else.
    fn note(&self, outcome: kube::Result<()>) {
        match outcome {
            Err(kube::Error::Api(status)) if matches!(status.code, 404 | 409) => {}
            Err(error) => tracing::warn!(%error, pod = self.name, "the API server refused a write"),
            Ok(()) => {}
        }
    }
}

/// A pod's containers. Dropping it kills them.
struct Sandbox<'a> {
    handle: &'a Handle<'a>,
    pod: &'a Pod,
    status: Status,
    reported: Value,
    /// Each yields its container's index and exit code.
    running: JoinSet<(usize, u8)>,
    sigterm: CancellationToken,
    logs: Vec<Published>,
    seat: Option<Seat>,
}

impl<'a> Sandbox<'a> {
    fn new(handle: &'a Handle<'a>, pod: &'a Pod, spec: &PodSpec, seat: Option<Seat>) -> Self {
        let (mut status, sigterm) = (Status::new(spec), CancellationToken::new());
        status.scheduled = scheduled_at(pod).map_or_else(now, |it| it.0.to_string());
        Self {
            handle,
            pod,
            status,
            reported: Value::Null,
            running: JoinSet::new(),
            sigterm,
            logs: Vec::new(),
            seat,
        }
    }

    async fn run(mut self, updates: &mut Updates) {
        let (mut blocked, mut fates, mut last_fate) = (true, updates.clone(), None);
        let Cluster { capacity, options, .. } = self.handle.cluster;
        let own = self.pod.annotations().get(PULL_SECONDS).and_then(|it| it.parse::<u16>().ok());
        let [of_each_image, of_this_pod] =
            [options.pull_seconds, own.unwrap_or(0)].map(|it| Duration::from_secs(it.into()));
        let pull = capacity.pull(self.pod, of_each_image) + of_this_pod;
        if !pull.is_zero() {
            self.report().await;
            _ = tokio::time::timeout(pull, deletion(updates)).await;
        }
        let grace = loop {
            let deleting = updates.borrow().metadata.deletion_timestamp.is_some();
            if blocked && !deleting {
                blocked = !self.start_containers().await;
            }
            self.report().await;
            tokio::select! {
                biased;
                grace = deletion(updates) => break grace,
                Some(Ok((index, code))) = self.running.join_next() => self.ended(index, code),
                Some(fate) = next_fate(&mut fates, last_fate) => {
                    self.meet(fate).await;
                    (blocked, last_fate) = (false, Some(fate));
                    if fate == Fate::NodeLost {
                        return;
                    }
                }
                () = tokio::time::sleep(START_RETRY), if blocked => {}
            }
        };
        self.stop(grace).await;
        if updates.has_changed().is_ok() {
            self.report().await;
            self.handle.delete().await;
        }
    }

    async fn meet(&mut self, fate: Fate) {
        if fate != Fate::Preempted {
            self.running.shutdown().await;
        }
        match fate {
            Fate::Frozen => {}
            Fate::Preempted => {
                self.handle
                    .mark_disrupted(
                        "PreemptionByScheduler",
                        "preempting to accommodate a higher priority pod",
                    )
                    .await;
                self.handle.delete_with(DeleteParams::default()).await;
            }
            Fate::OutOfMemory => {
                self.status
                    .slots
                    .iter_mut()
                    .filter(|it| it.spec.name == "runner")
                    .for_each(Slot::run_out_of_memory);
            }
            // Kubernetes' node controller writes this.
            Fate::NodeLost => {
                let not_ready = json!({ "type": "Ready", "status": "False", "lastTransitionTime": now() });
                self.handle.write_status(&json!({ "conditions": [not_ready] })).await;
            }
            Fate::Evicted | Fate::DeadlineExceeded => {
                if fate == Fate::Evicted {
                    self.handle
                        .mark_disrupted("TerminationByKubelet", "The node was low on resource: memory.")
                        .await;
                }
                self.status.stopped = true;
                self.status.slots.iter_mut().for_each(Slot::kill);
            }
        }
    }

    /// Starts what can start. Returns false if something is worth another try.
    async fn start_containers(&mut self) -> bool {
        let mut settled = true;
        for index in 0..self.status.slots.len() {
            if let Err(error) = self.start_container(index).await
                && let Some(slot) = self.status.slots.get_mut(index)
            {
                slot.wait("CreateContainerConfigError", format!("{error:#}"));
                settled = false;
            }
            if self.status.slots.get(index).is_some_and(Slot::blocks) {
                break;
            }
        }
        settled
    }

    async fn start_container(&mut self, index: usize) -> Result<()> {
        let Some(slot) = self.status.slots.get_mut(index).filter(|slot| slot.is_waiting()) else {
            return Ok(());
        };
        let behaviour = Behaviour::of(&slot.spec, slot.role);
        if behaviour == Behaviour::Unpullable {
            let image = slot.spec.image.as_deref().unwrap_or_default();
            slot.wait(
                "ImagePullBackOff",
                format!("Back-off pulling image {image:?}: ErrImagePull: not found"),
            );
            return Ok(());
        }
        if slot.role == Role::Sidecar && matches!(behaviour, Behaviour::Exit { .. }) {
            slot.wait(
                "CrashLoopBackOff",
                format!("back-off 10s restarting failed container={}", slot.spec.name),
            );
            return Ok(());
        }
        let inputs = Inputs { cluster: self.handle.cluster, pod: self.pod, container: &slot.spec };
        let mut env = inputs.variables().await?;
        let key = (self.pod.namespace().unwrap_or_default(), self.pod.name_any(), slot.spec.name.clone());
        let published = self.handle.cluster.logs.publish(key);
        let (log, sigterm) = (published.log.clone(), self.sigterm.clone());
        if behaviour == Behaviour::Runner {
            let root = TempDir::with_prefix("paddock-pod-")?;
            let github = self.handle.cluster.github.clone();
            if github.is_none() {
                inputs.mount(root.path(), &mut env).await?;
            }
            // A Docker sidecar is only played here, so there is nothing to wait for.
            env.remove(WAIT_FOR_DOCKER);
            let is_classic = env.contains_key(classic::TOKEN);
            env.extend(is_classic.then(|| (classic::SKIP_DOCKER_WAIT.to_owned(), "true".to_owned())));
            let machine = Machine::simulated(root.path(), env, log.clone(), sigterm)?;
            let machine = match github {
                Some(github) => machine.in_simulation(github)?,
                None if is_classic => machine.with_classic_scripts()?,
                None => machine,
            };
            let container = if is_classic {
                let scripts = ClassicScripts::of_image(slot.spec.image.as_deref().unwrap_or_default());
                classic::run(machine, scripts).boxed()
            } else {
                runner::run(machine).boxed()
            };
            self.running.spawn(async move {
                let _root = root;
                (index, container.await)
            });
        }
        if behaviour == Behaviour::Idle && slot.spec.name == "runner" {
            log.line("Runner connect error: No route to host. Retrying until reconnected.");
        }
        slot.start();
        if let Behaviour::Exit { lines, code } = behaviour {
            for line in &lines {
                log.line(line);
            }
            slot.end(code);
        }
        self.logs.push(published);
        Ok(())
    }

    fn ended(&mut self, index: usize, code: u8) {
        if let Some(slot) = self.status.slots.get_mut(index) {
            slot.end(code);
        }
    }

    async fn stop(&mut self, grace: Duration) {
        self.sigterm.cancel();
        self.status.stopped = true;
        for slot in &mut self.status.slots {
            if Behaviour::of(&slot.spec, slot.role) == Behaviour::Idle {
                slot.end(EXIT_TERMINATED);
            }
        }
        let exits = async {
            while let Some(Ok((index, code))) = self.running.join_next().await {
                self.ended(index, code);
            }
        };
        let _ = tokio::time::timeout(grace, exits).await;
        self.running.shutdown().await;
        self.status.slots.iter_mut().for_each(Slot::kill);
    }

    async fn report(&mut self) {
        if self.status.is_done() {
            let sidecars = self.status.slots.iter_mut().filter(|slot| slot.role == Role::Sidecar);
            sidecars.for_each(|slot| slot.end(0));
        }
        let status = self.status.render();
        if status != self.reported {
            for runner in self.status.slots.iter().filter(|it| it.spec.name == "runner" && !it.is_waiting()) {
                self.handle.log_step(if runner.is_running() { "started" } else { "ended" }, None);
            }
            self.handle.write_status(&status).await;
            self.reported = status;
        }
        self.seat.take_if(|_| self.status.is_done());
    }
}
