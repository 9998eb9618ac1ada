//! The pod that the container hooks make for a job: where their template for it is, and how to send it to its room.

#![expect(clippy::indexing_slicing, reason = "a JSON field that is missing reads as null")]

use std::collections::BTreeMap;
use std::path::Path;

use paddock_api::Problem;
use paddock_api::names::{RUNNER_CONTAINER, annotation};
use paddock_kube::{Object, is_name};
use serde_json::{Map, Value, json};

use crate::resources::{requested, resource_names, sizing};
use crate::template::{CONTAINER_HOOKS, Template, items, list, variable};

const TEMPLATE_PATH: &str = "ACTIONS_RUNNER_CONTAINER_HOOK_TEMPLATE";
const VOLUME: &str = "paddock-job-pod";
const FOLDER: &str = "/etc/paddock/job-pod";
/// The template travels in two annotations, and a pod's have 256 KiB in all.
const LARGEST_TEMPLATE: usize = 64 * 1024;
/// The hooks cut a runner's name to this, to make room for their suffix.
const NAME_CHARS: usize = 54;

/// The key of a ConfigMap.
#[derive(Debug, PartialEq, Eq)]
pub struct Source {
    pub config_map: String,
    pub key: String,
    pub is_optional: bool,
}

/// What the hooks merge into each pod that they make.
#[derive(Clone, Debug)]
pub struct JobPodTemplate(Value);

/// Room for one job's pod. It is stored in annotations, from the first placeholder to the runner's pod.
#[derive(Clone, Debug)]
pub struct Reservation {
    pub template: JobPodTemplate,
    /// The runner may be on another node.
    pub runs_apart: bool,
    /// `None` until the room is found.
    pub node: Option<String>,
}

pub fn name(runner: &str) -> String {
    format!("{runner:.NAME_CHARS$}-workflow")
}

/// Where the runner's pod gets the template, if it has one. The error completes "The template …".
pub fn source(pod: &Value) -> Result<Option<Source>, &'static str> {
    let path = env(pod, TEMPLATE_PATH).filter(|_| env(pod, CONTAINER_HOOKS).is_some());
    let Some(path) = path.filter(|it| it["value"] != "") else { return Ok(None) };
    let path = Path::new(path["value"].as_str().ok_or("has a path that is not written out")?);
    let mounts = items(&runner(pod)["volumeMounts"]).iter();
    let within = mounts.filter_map(|it| Some((it, path.strip_prefix(it["mountPath"].as_str()?).ok()?)));
    let found = within.min_by_key(|(_, rest)| rest.components().count()).and_then(|(mount, rest)| {
        let file = Path::new(mount["subPath"].as_str().unwrap_or_default()).join(rest);
        let map = &items(&pod["spec"]["volumes"]).iter().find(|it| it["name"] == mount["name"])?["configMap"];
        let renamed =
            items(&map["items"]).iter().find(|it| it["path"].as_str().map(Path::new) == Some(&file));
        Some(Source {
            config_map: map["name"].as_str().filter(|it| is_name(it))?.to_owned(),
            key: renamed.map_or(file.file_name()?.to_str(), |it| it["key"].as_str())?.to_owned(),
            is_optional: map["optional"] == true,
        })
    });
    found.map(Some).ok_or("does not come from a configMap volume")
}

pub(crate) fn runner(pod: &Value) -> &Value {
    items(&pod["spec"]["containers"]).iter().find(|it| it["name"] == RUNNER_CONTAINER).unwrap_or(&Value::Null)
}

/// Such hooks put every pod on the runner's node.
fn shares_volume(pod: &Value) -> bool {
    let is_work_claim = |it: &Value| it["name"] == "work" && it["ephemeral"].is_object();
    items(&pod["spec"]["volumes"]).iter().any(is_work_claim)
        || env(pod, "ACTIONS_RUNNER_CLAIM_NAME").is_some()
}

fn env<'a>(pod: &'a Value, name: &str) -> Option<&'a Value> {
    items(&runner(pod)["env"]).iter().rfind(|it| it["name"] == name)
}

impl JobPodTemplate {
    /// `None` if it requests nothing. The error completes "The template …".
    pub fn parse(yaml: &str) -> Result<Option<Self>, String> {
        if yaml.len() > LARGEST_TEMPLATE {
            return Err(format!("is larger than {} KiB", LARGEST_TEMPLATE / 1024));
        }
        // The hooks read YAML 1.2, in which `on` and `no` are text. A snippet might quote a secret.
        let options = serde_saphyr::options! { strict_booleans: true, with_snippet: false };
        let template = serde_saphyr::from_str_with_options(yaml, options);
        let template = Self(template.map_err(|why| format!("is not valid YAML: {why}"))?);
        let containers = template.containers();
        let mut resources = containers.iter().flat_map(resource_names);
        Ok(resources.any(|it| requested(&containers, it) > 0.0).then_some(template))
    }

    pub(crate) fn spec(&self) -> &Value {
        &self.0["spec"]
    }

    pub fn containers(&self) -> Vec<Value> {
        sizing(self.spec())
    }
}

impl Reservation {
    /// The job's pod shares the runner's node, unless the hooks are free to put it elsewhere and their template does.
    pub fn new(pod: &Value, template: JobPodTemplate) -> Self {
        let (own, job) = (&pod["spec"], template.spec());
        let uses_scheduler =
            env(pod, "ACTIONS_RUNNER_USE_KUBE_SCHEDULER").is_some_and(|it| it["value"] == "true");
        let is_free = !shares_volume(pod) || uses_scheduler && job.get("affinity").is_some();
        let has_devices = template.containers().iter().flat_map(resource_names).any(|it| it.contains('/'));
        let placement = ["nodeSelector", "affinity", "tolerations", "runtimeClassName"];
        let differs = has_devices || placement.iter().any(|it| own[it] != job[it]);
        Self { runs_apart: is_free && differs, template, node: None }
    }

    pub fn of(object: &impl Object) -> Option<Self> {
        Some(Self {
            template: JobPodTemplate(
                serde_json::from_str(object.annotation(annotation::JOB_POD_TEMPLATE)?).ok()?,
            ),
            runs_apart: object.annotation(annotation::RUNS_APART).is_some(),
            node: object.annotation(annotation::JOB_NODE).map(str::to_owned),
        })
    }

    pub fn annotations(&self) -> BTreeMap<String, String> {
        let all = [
            (annotation::JOB_POD_TEMPLATE, Some(self.template.0.to_string())),
            (annotation::RUNS_APART, self.runs_apart.then(|| "true".into())),
            (annotation::JOB_NODE, self.node.clone()),
        ];
        all.into_iter().filter_map(|(key, value)| Some((key.to_owned(), value?))).collect()
    }

    /// The hooks would name the node, and so pass by the scheduler, which alone can preempt a placeholder.
    fn spec_for_job(&self, pod: &Value) -> Map<String, Value> {
        let mut spec = self.template.spec().as_object().cloned().unwrap_or_default();
        spec.remove("topologySpreadConstraints");
        spec.insert("nodeName".into(), "".into());
        spec.insert("affinity".into(), on_node(&Value::Null, self.node.as_deref().unwrap_or_default()));
        spec.insert("tolerations".into(), self.tolerations(&[self.template.spec()]));
        if let Some(scheduler) = pod["spec"].get("schedulerName") {
            spec.entry("schedulerName").or_insert(scheduler.clone());
        }
        spec
    }

    /// Those of the `specs`, and enough that a cordon stops no job. A pod that names its node ignores every such taint.
    /// But Karpenter does not wait for a pod that tolerates its own, so that is safe only beside a runner.
    pub(crate) fn tolerations(&self, specs: &[&Value]) -> Value {
        let key = if self.runs_apart { "node.kubernetes.io/unschedulable" } else { "" };
        let added = json!({ "key": key, "operator": "Exists", "effect": "NoSchedule" });
        specs.iter().flat_map(|it| items(&it["tolerations"])).chain([&added]).cloned().collect()
    }

    fn hook_template(&self, spec: &Map<String, Value>) -> String {
        json!({ "metadata": self.template.0["metadata"], "spec": spec }).to_string()
    }

    /// What the hooks should read once the job's pod has its room. None is held for the pods of `docker://` steps, so
    /// they go where they would have gone, or else must not outrank a runner.
    pub fn hook_template_for_steps(&self, pod: &Value) -> String {
        if self.runs_apart || !shares_volume(pod) {
            return self.template.0.to_string();
        }
        let mut spec = self.spec_for_job(pod);
        spec.retain(|field, _| !["priorityClassName", "priority"].contains(&field.as_str()));
        self.hook_template(&spec)
    }

    /// The runner's pod, changed so that it and its job's pod go where the room is.
    pub fn apply(&self, pod: &Value, runner: &impl Object) -> Result<Value, Problem> {
        let (spec, node) = (&pod["spec"], self.node.as_deref().unwrap_or_default());
        let mut annotations = self.annotations();
        annotations.insert(annotation::HOOK_TEMPLATE.into(), self.hook_template(&self.spec_for_job(pod)));
        let mut pod = Template::new(&pod["metadata"], spec.as_object().cloned().unwrap_or_default())?;
        pod.annotations.extend(annotations.into_iter().map(|(key, value)| (key, value.into())));
        if !self.runs_apart {
            pod.spec.insert("affinity".into(), on_node(&spec["affinity"], node));
            // Placeholders do not count towards a spread, so it could keep the runner off the only node that it may have.
            pod.spec.remove("topologySpreadConstraints");
        }

        let field = json!({ "fieldPath": format!("metadata.annotations['{}']", annotation::HOOK_TEMPLATE) });
        let files = json!({ "items": [{ "path": "template.json", "fieldRef": field }] });
        list(&mut pod.spec, "volumes")?.push(json!({ "name": VOLUME, "downwardAPI": files }));
        list(&mut pod.runner, "volumeMounts")?
            .push(json!({ "name": VOLUME, "mountPath": FOLDER, "readOnly": true }));
        pod.env()?.retain(|it| it["name"] != TEMPLATE_PATH);
        pod.default_env(variable(TEMPLATE_PATH, format!("{FOLDER}/template.json")))?;
        pod.into_pod(runner)
    }
}

/// The node replaces any other node affinity, which the first placeholder has met.
pub(crate) fn on_node(affinity: &Value, node: &str) -> Value {
    let term = json!({ "matchFields": [{ "key": "metadata.name", "operator": "In", "values": [node] }] });
    let required =
        json!({ "requiredDuringSchedulingIgnoredDuringExecution": { "nodeSelectorTerms": [term] } });
    let mut affinity: Map<_, _> = affinity.as_object().cloned().unwrap_or_default();
    affinity.insert("nodeAffinity".into(), required);
    affinity.into()
}

#[cfg(test)]
mod tests {
    use paddock_api::EphemeralRunner;

    use super::*;

    const TEMPLATE: &str = "
metadata: {labels: {cache: on}}
spec:
  topologySpreadConstraints: [{maxSkew: 1}]
  containers:
    - name: $job
      resources: {limits: {cpu: 2}}
";

    fn pod(path: &str, mount: &Value, volume: &Value) -> Value {
        let env = [variable(CONTAINER_HOOKS, "index.js"), variable(TEMPLATE_PATH, path)];
        let mounts = json!([{"name": "work", "mountPath": "/home"}, mount]);
        let runner = json!({"name": "runner", "env": env, "volumeMounts": mounts});
        json!({"spec": {"containers": [runner], "volumes": [{"name": "work", "ephemeral": {}}, volume]}})
    }

    fn usual_pod() -> Value {
        let volume = json!({"name": "t", "configMap": {"name": "hooks"}});
        pod("/home/t/job.yaml", &json!({"name": "t", "mountPath": "/home/t"}), &volume)
    }

    #[test]
    fn the_template_is_found_however_it_is_mounted() {
        let renamed = json!([{"key": "job.yaml", "path": "pods/big.yml"}]);
        for (path, mount, items) in [
            ("/home/t/job.yaml", json!({"name": "t", "mountPath": "/home/t/"}), Value::Null),
            (
                "/home/x.yaml",
                json!({"name": "t", "mountPath": "/home/x.yaml", "subPath": "job.yaml"}),
                Value::Null,
            ),
            ("/t//pods/big.yml", json!({"name": "t", "mountPath": "/t"}), renamed),
        ] {
            let volume = json!({"name": "t", "configMap": {"name": "hooks", "items": items}});
            let expected = Source { config_map: "hooks".into(), key: "job.yaml".into(), is_optional: false };
            assert_eq!(source(&pod(path, &mount, &volume)), Ok(Some(expected)), "{path}");
        }
        assert!(source(&pod("/home/in-the-image.yaml", &json!({}), &json!({}))).is_err());
        assert_eq!(source(&pod("", &json!({}), &json!({}))), Ok(None));
    }

    #[test]
    fn a_template_reads_the_same_as_people_save_it_and_counts_only_with_requests() {
        let parse = |yaml: &str| JobPodTemplate::parse(yaml).map(|it| it.map(|it| it.0));
        assert_eq!(parse(TEMPLATE).unwrap().unwrap()["metadata"]["labels"]["cache"], "on");
        assert_eq!(parse(&format!("\u{feff}---{}", TEMPLATE.replace('\n', "\r\n"))), parse(TEMPLATE));
        for without in ["7", "spec: []", &TEMPLATE.replace("limits: {cpu: 2}", "requests: {cpu: 0}")] {
            assert_eq!(parse(without), Ok(None), "{without}");
        }
        let error = parse("env: [secret").unwrap_err();
        assert!(error.contains("not valid YAML") && !error.contains("secret"), "{error}");
        assert!(parse(&"#".repeat(70_000)).unwrap_err().contains("64 KiB"));
    }

    #[test]
    fn only_hooks_without_a_shared_volume_put_a_job_on_other_nodes() {
        let runs_apart = |pod: &Value, more: &str| {
            Reservation::new(pod, JobPodTemplate::parse(&format!("{TEMPLATE}{more}")).unwrap().unwrap())
                .runs_apart
        };
        let (mut without_volume, on_gpus) = (usual_pod(), "  nodeSelector: {gpu: a100}");
        without_volume["spec"]["volumes"] = json!([]);
        assert_eq!(
            [
                runs_apart(&usual_pod(), on_gpus),
                runs_apart(&without_volume, ""),
                runs_apart(&without_volume, on_gpus)
            ],
            [false, false, true]
        );
    }

    #[test]
    fn a_toleration_a_runtime_or_a_device_may_need_other_nodes_too() {
        let mut pod = usual_pod();
        pod["spec"]["volumes"] = json!([]);
        for more in [
            "  tolerations: [{key: gpu}]",
            "  runtimeClassName: gvisor",
            "    - resources: {limits: {nvidia.com/gpu: 1}}",
        ] {
            let template = JobPodTemplate::parse(&format!("{TEMPLATE}{more}")).unwrap().unwrap();
            assert!(Reservation::new(&pod, template).runs_apart, "{more}");
        }
    }

    #[test]
    fn a_steps_pod_is_free_again_or_outranks_no_runner() {
        let template =
            JobPodTemplate::parse(&format!("{TEMPLATE}  priorityClassName: high")).unwrap().unwrap();
        let reservation =
            Reservation { node: Some("node-1".into()), ..Reservation::new(&usual_pod(), template) };
        let mut without_volume = usual_pod();
        without_volume["spec"]["volumes"] = json!([]);
        let has = |pod| ["node-1", "high"].map(|it| reservation.hook_template_for_steps(pod).contains(it));
        assert_eq!([has(&usual_pod()), has(&without_volume)], [[true, false], [false, true]]);
    }

    #[test]
    fn the_runner_and_its_jobs_pod_are_sent_to_the_room() {
        let template = JobPodTemplate::parse(TEMPLATE).unwrap().unwrap();
        let reservation =
            Reservation { node: Some("node-1".into()), ..Reservation::new(&usual_pod(), template) };
        let mut pod = reservation.apply(&usual_pod(), &EphemeralRunner::default()).unwrap();
        let template = &mut pod["metadata"]["annotations"][annotation::HOOK_TEMPLATE];
        *template = serde_json::from_str(template.as_str().unwrap()).unwrap();
        insta::assert_yaml_snapshot!(pod);
    }
}
