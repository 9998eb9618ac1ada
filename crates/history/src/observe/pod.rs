//! Reads a pod into the engine's terms.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};
use k8s_openapi::api::core::v1::{
    self as core, ContainerState, ContainerStateTerminated, PodCondition, ResourceRequirements,
};
use k8s_openapi::apimachinery::pkg::api::resource::Quantity;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use kube::api::ObjectMeta;
use kube::{Resource, ResourceExt};
use paddock_api::names::{RUNNER_CONTAINER, annotation, label};
use paddock_api::parse_quantity;
use paddock_engine::history::{
    Delays, Ending, InitContainer, Interruption, PodFacts, Resources, Span, text, uncut,
};
use paddock_kube::Object;
use paddock_pod::sign_of_lost_node;
use serde::Deserialize;

/// The labels that name a pod's pool, with its kind. The first that a pod has counts.
const POOL_LABELS: [(&str, &str); 4] = [
    (label::SCALE_SET_NAME, "AutoscalingRunnerSet"),
    (label::RUNNER_DEPLOYMENT_NAME, "RunnerDeployment"),
    (label::RUNNER_SET_NAME, "RunnerSet"),
    (label::REPLICA_SET_NAME, "RunnerReplicaSet"),
];

/// Why a container waits. The kubelet's words on other reasons may quote a command or its output.
const QUOTED_REASONS: [&str; 4] =
    ["ErrImagePull", "ImagePullBackOff", "CreateContainerConfigError", "CrashLoopBackOff"];

/// A pod without its variables and commands, which may hold a job's secrets.
#[derive(Clone, Debug, Deserialize, Resource)]
#[resource(inherit = core::Pod)]
pub(super) struct ObservedPod {
    metadata: ObjectMeta,
    #[serde(default)]
    spec: Spec,
    #[serde(default)]
    status: Status,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec {
    node_name: Option<String>,
    containers: Vec<Container>,
    init_containers: Vec<Container>,
    resources: ResourceRequirements,
    overhead: Option<BTreeMap<String, Quantity>>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Container {
    name: String,
    image: String,
    resources: ResourceRequirements,
    /// Only a sidecar has one.
    restart_policy: Option<String>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    phase: String,
    reason: String,
    message: String,
    conditions: Vec<PodCondition>,
    init_container_statuses: Vec<ContainerStatus>,
    container_statuses: Vec<ContainerStatus>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ContainerStatus {
    name: String,
    state: ContainerState,
    last_state: ContainerState,
}

impl ObservedPod {
    pub fn is_runner(&self) -> bool {
        [label::EPHEMERAL_RUNNER, label::CLASSIC_RUNNER].iter().any(|it| self.labels().contains_key(*it))
    }

    pub fn facts(&self, exists: bool, now: Timestamp) -> PodFacts {
        let containers = &self.spec.containers;
        let main = containers.iter().find(|it| it.name == RUNNER_CONTAINER).or(containers.first());
        let state = self.statuses().find(|it| Some(&it.name) == main.map(|it| &it.name)).map(|it| &it.state);
        let exit = state.and_then(|it| it.terminated.as_ref());
        let running_since = state.and_then(|it| time(it.running.as_ref()?.started_at.as_ref()));
        let exited_at = exit.and_then(|it| time(it.finished_at.as_ref()));
        let has_ended =
            !exists || exit.is_some() || ["Failed", "Succeeded"].contains(&self.status.phase.as_str());
        let created_at = time(self.metadata.creation_timestamp.as_ref()).unwrap_or(now);
        let scheduled =
            self.condition("PodScheduled", "True").and_then(|it| time(it.last_transition_time.as_ref()));
        let pool = POOL_LABELS
            .into_iter()
            .find_map(|(label, kind)| Some((self.labels().get(label)?.as_str(), kind)));
        let (pool, pool_kind) =
            pool.or(Some((self.name_str(), "Runner"))).filter(|_| self.is_runner()).unzip();
        let refined = |cut| uncut(cut, now);
        PodFacts {
            uid: self.uid_str().into(),
            name: self.name_str().into(),
            pool: pool.and_then(text),
            pool_kind: pool_kind.and_then(text),
            node: self.spec.node_name.clone(),
            image: main.and_then(|it| text(&it.image)),
            requests: Resources {
                cpu: self.request(|name| name == "cpu"),
                memory_bytes: self.request(|name| name == "memory"),
                gpu: self.request(|name| {
                    name.ends_with("/gpu")
                        || ["gpu.intel.com/i915", "gpu.intel.com/xe"].contains(&name)
                        || name.starts_with("nvidia.com/mig-")
                }),
            },
            peak: None,
            created_at: refined(created_at),
            scheduled_at: self.spec.node_name.as_ref().map(|_| refined(scheduled.unwrap_or(created_at))),
            started_at: running_since.or(exit.and_then(|it| time(it.started_at.as_ref()))).map(refined),
            ended_at: exited_at.map(refined).or(has_ended.then_some(now)),
            // A listing after a gap in the watch says only that the pod has gone, not when.
            has_vanished: !exists && exit.is_none() && !self.is_deleted(),
            exit_code: exit.map(|it| it.exit_code),
            seen_at: now,
            deleted_at: self
                .deletion_asked_at()
                .filter(|at| exit.is_none() || exited_at > Some(*at))
                .map(refined),
            interruption: self.interruption(now),
            delays: self.delays(),
            // A failed pod that is kept for diagnosis loses the annotation.
            gets_verdict: self.annotation(annotation::RUNNER_UID).is_some()
                || self.labels().contains_key(label::FAILED),
        }
    }

    pub fn memory_limit(&self, container: &str) -> Option<&str> {
        let container =
            self.spec.containers.iter().chain(&self.spec.init_containers).find(|it| it.name == container)?;
        let limit = [&container.resources, &self.spec.resources]
            .into_iter()
            .find_map(|it| it.limits.as_ref()?.get("memory"));
        limit.map(|it| it.0.as_str())
    }

    /// What the scheduler sets aside for the pod.
    fn request(&self, is_meant: impl Fn(&str) -> bool) -> Option<f64> {
        let amount = |amounts: &Option<BTreeMap<String, Quantity>>| {
            let meant = amounts.iter().flatten().filter(|(name, _)| is_meant(name));
            meant.filter_map(|(_, it)| parse_quantity(&it.0)).reduce(|a, b| a + b)
        };
        let (sidecars, others): (Vec<_>, Vec<_>) =
            self.spec.init_containers.iter().partition(|it| it.restart_policy.is_some());
        let of = |container: &Container| amount(&container.resources.requests);
        let running = self.spec.containers.iter().chain(sidecars).filter_map(of).reduce(|a, b| a + b);
        let of_containers = others.into_iter().filter_map(of).chain(running).reduce(f64::max);
        let own = amount(&self.spec.resources.requests).or(of_containers)?;
        Some(own + amount(&self.spec.overhead).unwrap_or(0.0))
    }

    fn deletion_asked_at(&self) -> Option<Timestamp> {
        let grace = SignedDuration::from_secs(self.metadata.deletion_grace_period_seconds.unwrap_or(0));
        time(self.metadata.deletion_timestamp.as_ref())?.checked_sub(grace).ok()
    }

    fn interruption(&self, now: Timestamp) -> Option<Interruption> {
        let Status { reason, message, .. } = &self.status;
        let target = self.condition("DisruptionTarget", "True");
        let taken = Ending::of_disruption(target.map(|it| it.reason.as_deref().unwrap_or_default()), reason);
        if let Some((target, ending)) = target.zip(taken) {
            let at = time(target.last_transition_time.as_ref()).unwrap_or(now);
            return Some(Interruption { ending, at, detail: target.message.as_deref().and_then(text) });
        }
        let by_kubelet = match reason.as_str() {
            "" => None,
            "Evicted" => Some(Ending::Evicted),
            _ => taken.or((self.status.phase == "Failed").then_some(Ending::RunnerFailed)),
        };
        if let Some((name, exit)) = self.exits().find(|(_, exit)| exit.reason.as_deref() == Some("OOMKilled"))
        {
            let limit = self
                .memory_limit(name)
                .map_or("no memory limit".into(), |it| format!("a memory limit of {it}"));
            let at = time(exit.finished_at.as_ref()).unwrap_or(now);
            return Some(Interruption {
                ending: Ending::OutOfMemory,
                at,
                detail: text(&format!("Container {name} has {limit}.")),
            });
        }
        if let Some(ending) = by_kubelet {
            let at =
                self.exits().filter_map(|(_, exit)| time(exit.finished_at.as_ref())).max().unwrap_or(now);
            return Some(Interruption { ending, at, detail: text(message) });
        }
        let at =
            time(sign_of_lost_node(&self.status.conditions)?.last_transition_time.as_ref()).unwrap_or(now);
        Some(Interruption { ending: Ending::NodeLost, at, detail: text("The node stopped reporting.") })
    }

    fn delays(&self) -> Delays {
        let complaint = |it: &ContainerStatus| {
            let waiting = it.state.waiting.as_ref()?;
            QUOTED_REASONS.contains(&waiting.reason.as_deref()?).then(|| text(waiting.message.as_deref()?))?
        };
        let is_sidecar = |name: &String| {
            self.spec.init_containers.iter().any(|it| it.name == *name && it.restart_policy.is_some())
        };
        let took =
            self.status.init_container_statuses.iter().filter(|it| !is_sidecar(&it.name)).filter_map(|it| {
                let exit = it.state.terminated.as_ref()?;
                let span = Span::new(time(exit.started_at.as_ref())?, time(exit.finished_at.as_ref())?);
                Some(InitContainer { name: it.name.clone(), seconds: span.seconds() })
            });
        Delays {
            scheduler: self.condition("PodScheduled", "False").and_then(|it| text(it.message.as_deref()?)),
            kubelet: self.statuses().find_map(complaint),
            init_container: took.max_by(|a, b| a.seconds.total_cmp(&b.seconds)),
            ..Delays::default()
        }
    }

    fn statuses(&self) -> impl Iterator<Item = &ContainerStatus> {
        self.status.container_statuses.iter().chain(&self.status.init_container_statuses)
    }

    /// A sidecar is started again, which leaves its exit as the last state.
    fn exits(&self) -> impl Iterator<Item = (&str, &ContainerStateTerminated)> {
        let states = self
            .statuses()
            .flat_map(|it| [(it.name.as_str(), &it.state), (it.name.as_str(), &it.last_state)]);
        states.filter_map(|(name, state)| Some((name, state.terminated.as_ref()?)))
    }

    fn condition(&self, type_: &str, status: &str) -> Option<&PodCondition> {
        self.status.conditions.iter().find(|it| it.type_ == type_ && it.status == status)
    }
}

/// A container that never started is given the start of the epoch.
fn time(time: Option<&Time>) -> Option<Timestamp> {
    time.map(|it| it.0).filter(|it| *it > Timestamp::UNIX_EPOCH)
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    const NOON: &str = "2026-01-01T12:00:00Z";

    fn facts(spec: &Value, status: &Value) -> PodFacts {
        let pod: ObservedPod =
            serde_json::from_value(json!({"metadata": {}, "spec": spec, "status": status})).unwrap();
        pod.facts(true, NOON.parse().unwrap())
    }

    #[test]
    fn requests_are_what_the_scheduler_sets_aside() {
        let asks =
            |cpu: &str, more: Value| json!({"resources": {"requests": {"cpu": cpu}}, "restartPolicy": more});
        let gpu = json!({"resources": {"requests": {"cpu": "500m", "memory": "1Gi", "nvidia.com/gpu": "2"}}});
        let mut spec = json!({"containers": [gpu], "initContainers": [asks("1", json!("Always")), asks("1", json!(null))]});
        let expected = Resources { cpu: Some(1.5), memory_bytes: Some(1024_f64.powi(3)), gpu: Some(2.0) };
        assert_eq!(facts(&spec, &json!({})).requests, expected);

        spec["initContainers"][1] = asks("4", json!(null));
        spec["overhead"] = json!({"cpu": "250m"});
        assert_eq!(facts(&spec, &json!({})).requests.cpu, Some(4.25));
        assert_eq!(facts(&json!({"containers": [{}]}), &json!({})).requests, Resources::default());
    }

    #[test]
    fn each_way_in_which_kubernetes_takes_a_pod_has_its_ending() {
        let ending = |status| facts(&json!({}), &status).interruption.map(|it| it.ending);
        let target = |reason, of_pod| json!({"reason": of_pod, "conditions": [{"type": "DisruptionTarget", "status": "True", "reason": reason}]});
        for (reason, of_pod, expected) in [
            ("PreemptionByScheduler", "", Ending::Preempted),
            ("EvictionByEvictionAPI", "", Ending::Evicted),
            ("DeletionByTaintManager", "", Ending::NodeLost),
            ("DeletionByPodGC", "", Ending::NodeLost),
            ("TerminationByKubelet", "Evicted", Ending::Evicted),
            ("TerminationByKubelet", "Terminated", Ending::NodeLost),
            ("TerminationByKubelet", "Preempting", Ending::Preempted),
        ] {
            assert_eq!(ending(target(reason, of_pod)), Some(expected), "{reason} {of_pod}");
        }
        assert_eq!(ending(json!({"phase": "Failed", "reason": "Evicted"})), Some(Ending::Evicted));
        let unready = |reason| json!({"conditions": [{"type": "ContainersReady", "status": "True"}, {"type": "Ready", "status": "False", "reason": reason}]});
        assert_eq!(
            [json!(null), json!("ReadinessGatesNotReady")].map(unready).map(ending),
            [Some(Ending::NodeLost), None]
        );
    }

    #[test]
    fn a_sidecar_that_ran_out_of_memory_is_named_with_its_limit_and_without_its_last_words() {
        let spec = json!({"initContainers": [{"name": "dind", "resources": {"limits": {"memory": "2Gi"}}}]});
        let killed =
            json!({"terminated": {"exitCode": 137, "reason": "OOMKilled", "message": "from its log"}});
        let facts = facts(&spec, &json!({"initContainerStatuses": [{"name": "dind", "lastState": killed}]}));
        assert!(!json!(facts).to_string().contains("its log"));
        assert_eq!(facts.interruption.unwrap().detail.unwrap(), "Container dind has a memory limit of 2Gi.");
    }
}
