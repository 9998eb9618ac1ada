//! Pods that only sleep, to hold room on a node. They preempt nothing, and every pod of the usual priority preempts them.

#![expect(clippy::indexing_slicing, reason = "a JSON field that is missing reads as null")]

use std::collections::BTreeMap;

use kube::api::ObjectMeta;
use paddock_api::names::{annotation, label};
use paddock_kube::Object;
use serde_json::{Map, Value, json};

use crate::job_pod::{self, Reservation, on_node};
use crate::resources::sizing;
use crate::template::items;

/// What decides where a pod may go.
const PLACEMENT: [&str; 5] = ["nodeSelector", "affinity", "tolerations", "runtimeClassName", "schedulerName"];
/// What lets a pod be admitted and pull the runner's image.
const ACCESS: [&str; 4] = ["os", "securityContext", "serviceAccountName", "imagePullSecrets"];
const IDENTITY: [&str; 5] = ["runAsUser", "runAsGroup", "runAsNonRoot", "seccompProfile", "seLinuxOptions"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// It keeps a node with the template's images for a runner that may be needed.
    WarmNode,
    /// It finds room for a runner that has yet to start, and for that one's job.
    Runner,
    /// It holds the room of a runner's job, until that has a pod.
    JobPod,
}

pub struct Placeholder {
    purpose: Purpose,
    spec: Map<String, Value>,
    containers: Vec<Value>,
    annotations: BTreeMap<String, String>,
}

impl Purpose {
    /// The value of its label.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::WarmNode => "warm-node",
            Self::Runner => "runner",
            Self::JobPod => "job-pod",
        }
    }

    /// The end of its PriorityClass's name, and that one's value. Below -10 the Cluster Autoscaler would add no node.
    fn priority(self) -> (&'static str, i32) {
        if self == Self::JobPod { ("job-pod-placeholder", -9) } else { ("placeholder", -10) }
    }
}

impl Placeholder {
    /// `pod` is a runner's, here and below. An image without `sleep` is pulled all the same.
    pub fn for_warm_node(pod: &Value) -> Self {
        let mut containers = sizing(&pod["spec"]);
        let nothing = json!({ "requests": { "cpu": "0", "memory": "0" }, "limits": { "cpu": "100m", "memory": "32Mi" } });
        for init in items(&pod["spec"]["initContainers"]) {
            if containers.iter().all(|it| it["image"] != init["image"]) {
                containers.push(with_resources(init, &nothing));
            }
        }
        let own_image = |it: &Value| if it["image"].is_string() { it.clone() } else { like_runner(pod, it) };
        Self::new(Purpose::WarmNode, pod, &pod["spec"], &containers.iter().map(own_image).collect::<Vec<_>>())
    }

    /// `claims` are any further ones that the runner will mount, whose volumes may be in one zone.
    pub fn for_runner(pod: &Value, reservation: &Reservation, claims: &[String]) -> Self {
        let (own, job) = (&pod["spec"], reservation.template.spec());
        let specs = if reservation.runs_apart { vec![job] } else { vec![own, job] };
        let containers: Vec<_> =
            specs.iter().flat_map(|it| sizing(it)).map(|it| like_runner(pod, &it)).collect();
        let mut it =
            Self::new(Purpose::Runner, pod, if reservation.runs_apart { job } else { own }, &containers);
        it.annotations = reservation.annotations();
        if !reservation.runs_apart {
            let selectors = specs.iter().filter_map(|it| it["nodeSelector"].as_object().cloned());
            it.spec.insert("nodeSelector".into(), selectors.flatten().collect());
            it.spec.extend(apart_from_its_like(&own["affinity"]).map(|it| ("affinity".into(), it)));
        }
        let mounted = specs.iter().flat_map(|it| items(&it["volumes"]));
        let mounted = mounted.filter_map(|it| it["persistentVolumeClaim"]["claimName"].as_str());
        let own_claims = claims.iter().map(String::as_str).filter(|_| !reservation.runs_apart);
        let volumes = mounted.chain(own_claims).enumerate().map(|(index, claim)| {
            json!({ "name": format!("claim-{index}"), "persistentVolumeClaim": { "claimName": claim } })
        });
        it.spec.insert("volumes".into(), volumes.collect());
        it
    }

    pub fn for_job_pod(pod: &Value, reservation: &Reservation) -> Self {
        let (own, job) = (&pod["spec"], reservation.template.spec());
        let placement = json!({
            "affinity": on_node(&Value::Null, reservation.node.as_deref().unwrap_or_default()),
            "tolerations": reservation.tolerations(&[own, job]),
            "runtimeClassName": job["runtimeClassName"],
            "schedulerName": job["schedulerName"],
        });
        let containers: Vec<_> = sizing(job).iter().map(|it| like_runner(pod, it)).collect();
        Self {
            annotations: reservation.annotations(),
            ..Self::new(Purpose::JobPod, pod, &placement, &containers)
        }
    }

    fn new(purpose: Purpose, pod: &Value, placement: &Value, containers: &[Value]) -> Self {
        let own = &pod["spec"];
        let mut spec = pick(own, &ACCESS);
        spec.extend(pick(own, &["schedulerName"]).into_iter().chain(pick(placement, &PLACEMENT)));
        let is_windows = crate::template::asks_for_windows(|field| own.get(field));
        let containers =
            containers.iter().enumerate().map(|(index, it)| sleeper(index, it, is_windows)).collect();
        Self { purpose, spec, containers, annotations: BTreeMap::new() }
    }

    pub fn containers(&self) -> &[Value] {
        &self.containers
    }

    /// `classes` begins the names of the PriorityClasses. The API server refuses the pod if its class has another
    /// value or would let it preempt.
    pub fn manifest(&self, mut metadata: ObjectMeta, classes: &str) -> Value {
        metadata
            .labels
            .get_or_insert_default()
            .insert(label::PLACEHOLDER.into(), self.purpose.as_str().into());
        let annotations = metadata.annotations.insert(self.annotations.clone());
        annotations.insert("cluster-autoscaler.kubernetes.io/safe-to-evict".into(), "true".into());
        let selector = self.spec.get("nodeSelector");
        annotations.extend(selector.map(|it| (annotation::NODE_SELECTOR.into(), it.to_string())));
        let (class, priority) = self.purpose.priority();
        let fixed = json!({
            "containers": self.containers,
            "priorityClassName": format!("{classes}-{class}"),
            "priority": priority,
            "preemptionPolicy": "Never",
            // Only a warm node's has images that may not be able to sleep.
            "restartPolicy": if self.purpose == Purpose::WarmNode { "Never" } else { "Always" },
            "terminationGracePeriodSeconds": 0,
            "automountServiceAccountToken": false,
            "enableServiceLinks": false,
        });
        let spec: Map<_, _> = self
            .spec
            .iter()
            .chain(fixed.as_object().into_iter().flatten())
            .map(|(key, it)| (key.clone(), it.clone()))
            .collect();
        json!({ "apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec })
    }
}

/// Whether the node selectors of two placeholders agree wherever they name the same label.
pub fn may_share_a_node(one: &impl Object, other: &impl Object) -> bool {
    let [one, other] =
        [one.annotation(annotation::NODE_SELECTOR), other.annotation(annotation::NODE_SELECTOR)]
            .map(|it| it.and_then(|it| serde_json::from_str::<Map<_, _>>(it).ok()).unwrap_or_default());
    one.iter().all(|(label, value)| other.get(label).is_none_or(|it| it == value))
}

/// Runners that must keep apart know each other by labels that a placeholder lacks, so it needs terms of its own.
fn apart_from_its_like(affinity: &Value) -> Option<Value> {
    let mut affinity = affinity.clone();
    let terms = affinity
        .pointer_mut("/podAntiAffinity/requiredDuringSchedulingIgnoredDuringExecution")?
        .as_array_mut()?;
    let selector = json!({ "matchLabels": { label::PLACEHOLDER: Purpose::Runner.as_str() } });
    let own: Vec<_> = terms
        .iter()
        .map(|it| json!({ "topologyKey": it["topologyKey"], "labelSelector": selector }))
        .collect();
    terms.extend(own);
    Some(affinity)
}

fn like_runner(pod: &Value, container: &Value) -> Value {
    with_resources(job_pod::runner(pod), &container["resources"])
}

fn with_resources(container: &Value, resources: &Value) -> Value {
    let mut container = pick(container, &["image", "imagePullPolicy", "securityContext"]);
    container.insert("resources".into(), resources.clone());
    container.into()
}

/// It has none of the container's privileges, variables or volumes.
fn sleeper(index: usize, container: &Value, is_windows: bool) -> Value {
    let mut security = pick(&container["securityContext"], &IDENTITY);
    let command = if is_windows {
        json!(["cmd", "/c", "ping -t localhost >NUL"])
    } else {
        security.insert("allowPrivilegeEscalation".into(), false.into());
        security.insert("capabilities".into(), json!({ "drop": ["ALL"] }));
        json!(["sleep", i32::MAX.to_string()])
    };
    let mut sleeper = pick(container, &["image", "imagePullPolicy"]);
    sleeper.extend([
        ("name".into(), format!("placeholder-{index}").into()),
        ("command".into(), command),
        ("resources".into(), pick(&container["resources"], &["requests", "limits"]).into()),
        ("securityContext".into(), security.into()),
    ]);
    sleeper.into()
}

fn pick(object: &Value, fields: &[&str]) -> Map<String, Value> {
    fields
        .iter()
        .filter(|it| !object[it].is_null())
        .map(|it| ((*it).to_owned(), object[it].clone()))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::job_pod::JobPodTemplate;
    use crate::resources::requested;

    fn pod() -> Value {
        let cpu = |amount| json!({"requests": {"cpu": amount}});
        let runner = json!({
            "name": "runner", "image": "runner", "resources": cpu("1"), "env": [{"name": "TOKEN"}],
            "securityContext": {"runAsUser": 1001},
        });
        let docker = json!({
            "name": "dind", "image": "docker", "restartPolicy": "Always", "resources": cpu("2"),
            "securityContext": {"privileged": true},
        });
        json!({"spec": {
            "initContainers": [{"name": "copy", "image": "tools", "resources": cpu("3")}, docker],
            "containers": [runner],
            "nodeSelector": {"pool": "ci"},
            "tolerations": [{"key": "ci"}],
            "priorityClassName": "high",
            "hostNetwork": true,
            "volumes": [{"name": "cache", "persistentVolumeClaim": {"claimName": "cache"}}, {"name": "keys", "secret": {}}],
        }})
    }

    fn reservation() -> Reservation {
        let yaml =
            "spec: {nodeSelector: {gpu: a100}, containers: [{name: $job, resources: {limits: {cpu: 8}}}]}";
        let template = JobPodTemplate::parse(yaml).unwrap().unwrap();
        Reservation { template, runs_apart: false, node: Some("node-1".into()) }
    }

    #[test]
    fn a_warm_node_gets_every_image_and_none_of_the_runners_privileges() {
        insta::assert_yaml_snapshot!(
            Placeholder::for_warm_node(&pod()).manifest(ObjectMeta::default(), "paddock")
        );
    }

    #[test]
    fn a_runner_first_needs_room_for_both_pods_and_then_for_its_jobs() {
        let apart = Reservation { runs_apart: true, ..reservation() };
        let all = [
            Placeholder::for_runner(&pod(), &reservation(), &[]),
            Placeholder::for_runner(&pod(), &apart, &[]),
            Placeholder::for_job_pod(&pod(), &reservation()),
        ];
        assert_eq!(all.each_ref().map(|it| requested(it.containers(), "cpu").to_string()), ["11", "8", "8"]);
        let [both, apart, job] = all.map(|it| it.manifest(ObjectMeta::default(), "paddock")["spec"].clone());
        assert_eq!(both["nodeSelector"], json!({"pool": "ci", "gpu": "a100"}));
        assert_eq!(
            both["volumes"],
            json!([{"name": "claim-0", "persistentVolumeClaim": {"claimName": "cache"}}])
        );
        assert_eq!((&apart["nodeSelector"], &apart["tolerations"]), (&json!({"gpu": "a100"}), &Value::Null));
        assert_eq!(job["affinity"], on_node(&Value::Null, "node-1"));
        assert!(job["priority"].as_i64() > both["priority"].as_i64());
    }

    #[test]
    fn the_placeholders_of_runners_that_keep_apart_do_so_too() {
        let (mut pod, required) = (pod(), "requiredDuringSchedulingIgnoredDuringExecution");
        pod["spec"]["affinity"] =
            json!({"podAntiAffinity": {required: [{"topologyKey": "kubernetes.io/hostname"}]}});
        let manifest =
            Placeholder::for_runner(&pod, &reservation(), &[]).manifest(ObjectMeta::default(), "paddock");
        let added = &manifest["spec"]["affinity"]["podAntiAffinity"][required][1];
        assert_eq!(added["labelSelector"]["matchLabels"], manifest["metadata"]["labels"]);
    }

    #[test]
    fn an_init_container_or_a_pod_that_needs_more_than_the_containers_is_counted() {
        let (mut by_init, mut by_pod) = (pod(), pod());
        by_init["spec"]["initContainers"][0]["resources"] = json!({"requests": {"cpu": "5"}});
        by_pod["spec"]["resources"] = json!({"requests": {"cpu": "5"}});
        assert!([by_init, by_pod].iter().all(|it| requested(&sizing(&it["spec"]), "cpu") >= 5.0));
    }
}
