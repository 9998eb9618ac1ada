//! A pod's status, as a kubelet writes it.

use k8s_openapi::api::core::v1::{Container, PodSpec};
use paddock_clock as clock;
use serde_json::{Value, json};

use super::container::Role;
use super::node::ADDRESS;

const EXIT_KILLED: u8 = 137;

pub(super) fn now() -> String {
    format!("{:.0}", clock::now())
}

#[derive(PartialEq, Eq)]
enum State {
    Waiting { reason: &'static str, message: String },
    Running { since: String },
    Ended { since: String, at: String, code: u8, reason: &'static str },
}

pub(super) struct Slot {
    pub spec: Container,
    pub role: Role,
    state: State,
}

impl Slot {
    pub fn wait(&mut self, reason: &'static str, message: String) {
        self.state = State::Waiting { reason, message };
    }

    pub fn start(&mut self) {
        self.state = State::Running { since: now() };
    }

    pub fn end(&mut self, code: u8) {
        self.end_for(if code == 0 { "Completed" } else { "Error" }, code);
    }

    pub fn run_out_of_memory(&mut self) {
        self.end_for("OOMKilled", EXIT_KILLED);
    }

    fn end_for(&mut self, reason: &'static str, code: u8) {
        if let State::Running { since } = &self.state {
            self.state = State::Ended { since: since.clone(), at: now(), code, reason };
        }
    }

    pub fn kill(&mut self) {
        self.end(EXIT_KILLED);
    }

    pub fn is_waiting(&self) -> bool {
        matches!(self.state, State::Waiting { .. })
    }

    pub fn is_running(&self) -> bool {
        matches!(self.state, State::Running { .. })
    }

    fn exit_code(&self) -> Option<u8> {
        if let State::Ended { code, .. } = self.state { Some(code) } else { None }
    }

    /// Whether the containers after this one must wait.
    pub fn blocks(&self) -> bool {
        match self.role {
            Role::Init => self.exit_code() != Some(0),
            Role::Sidecar => self.is_waiting(),
            Role::Main => false,
        }
    }

    fn is_ready(&self) -> bool {
        if self.role == Role::Init { !self.blocks() } else { self.is_running() }
    }

    fn render(&self) -> Value {
        let state = match &self.state {
            State::Waiting { reason, message } => {
                json!({ "waiting": { "reason": reason, "message": message } })
            }
            State::Running { since } => json!({ "running": { "startedAt": since } }),
            State::Ended { since, at, code, reason } => json!({ "terminated": {
                "exitCode": code, "reason": reason, "startedAt": since, "finishedAt": at,
            } }),
        };
        json!({
            "name": self.spec.name, "image": self.spec.image, "imageID": "", "restartCount": 0,
            "ready": self.is_ready(), "started": self.is_running(), "state": state,
        })
    }
}

/// The containers in the order in which they start. None is ever restarted.
pub(super) struct Status {
    pub slots: Vec<Slot>,
    /// Whether the pod was stopped, so that what has not started never will.
    pub stopped: bool,
    pub scheduled: String,
    started: String,
}

impl Status {
    pub fn new(pod: &PodSpec) -> Self {
        let init = pod.init_containers.iter().flatten().map(|container| {
            (
                container,
                if container.restart_policy.as_deref() == Some("Always") {
                    Role::Sidecar
                } else {
                    Role::Init
                },
            )
        });
        let reason = if pod.init_containers.is_some() { "PodInitializing" } else { "ContainerCreating" };
        let slots =
            init.chain(pod.containers.iter().map(|container| (container, Role::Main))).map(|(spec, role)| {
                Slot { spec: spec.clone(), role, state: State::Waiting { reason, message: String::new() } }
            });
        Self { slots: slots.collect(), stopped: false, scheduled: now(), started: now() }
    }

    /// Whether nothing but native sidecars is left to run.
    pub fn is_done(&self) -> bool {
        self.of(Role::Init).any(|slot| slot.exit_code().is_some_and(|code| code != 0))
            || self.of(Role::Main).all(|slot| slot.exit_code().is_some() || self.stopped && slot.is_waiting())
    }

    fn phase(&self) -> &'static str {
        if !self.is_done() {
            if self.of(Role::Main).any(Slot::is_waiting) { "Pending" } else { "Running" }
        } else if self.of(Role::Main).all(|slot| slot.exit_code() == Some(0)) {
            "Succeeded"
        } else {
            "Failed"
        }
    }

    pub fn render(&self) -> Value {
        let condition = |kind: &str, holds: bool| json!({ "type": kind, "status": if holds { "True" } else { "False" }, "lastTransitionTime": self.started });
        let ready = self.slots.iter().all(Slot::is_ready);
        let (main, init): (Vec<_>, Vec<_>) = self.slots.iter().partition(|slot| slot.role == Role::Main);
        let render = |slots: Vec<&Slot>| slots.into_iter().map(Slot::render).collect::<Vec<_>>();
        json!({
            "phase": self.phase(), "startTime": self.started, "hostIP": ADDRESS, "podIP": ADDRESS,
            "conditions": [
                { "type": "PodScheduled", "status": "True", "lastTransitionTime": self.scheduled },
                condition("Initialized", !self.slots.iter().any(Slot::blocks)),
                condition("ContainersReady", ready),
                condition("Ready", ready),
            ],
            "initContainerStatuses": render(init), "containerStatuses": render(main),
        })
    }

    fn of(&self, role: Role) -> impl Iterator<Item = &Slot> {
        self.slots.iter().filter(move |slot| slot.role == role)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn started(spec: Value) -> Status {
        let mut status = Status::new(&serde_json::from_value(spec).unwrap());
        assert_eq!(status.phase(), "Pending");
        status.slots.iter_mut().for_each(Slot::start);
        status
    }

    #[test]
    fn an_ordinary_sidecar_keeps_the_pod_running() {
        let mut status = started(json!({ "containers": [{ "name": "runner" }, { "name": "cache" }] }));
        status.slots[0].end(0);
        assert_eq!(status.phase(), "Running");
        assert_eq!(status.render()["conditions"][3]["status"], "False");
        status.slots[1].kill();
        assert_eq!(status.phase(), "Failed");
    }

    #[test]
    fn a_native_sidecar_does_not() {
        let sidecar = json!({ "name": "dind", "restartPolicy": "Always" });
        let mut status =
            started(json!({ "initContainers": [sidecar], "containers": [{ "name": "runner" }] }));
        assert_eq!(status.phase(), "Running");
        status.slots[1].end(0);
        assert_eq!(status.phase(), "Succeeded");
    }
}
