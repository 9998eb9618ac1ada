//! ARC's Deployments, and how each is set up.

mod flags;
pub mod memory;

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use paddock_api::names::label;
use serde_json::Value;

use self::flags::Flags;
use self::memory::Memory;
use super::cluster::survey::Survey;
use crate::object::{Address, Json, Kind, Labels, Object, kind, selects};

/// The value of `app.kubernetes.io/part-of` by which ARC's scale-set chart finds a controller.
pub const DISCOVERY: &str = "gha-rs-controller";
pub const NAME_LABEL: &str = "app.kubernetes.io/name";
pub const INSTANCE_LABEL: &str = "app.kubernetes.io/instance";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Part {
    ScaleSets,
    Classic,
    Webhooks,
    JobMetrics,
}

impl Part {
    pub fn is_controller(self) -> bool {
        matches!(self, Self::ScaleSets | Self::Classic)
    }

    pub fn describe(self) -> &'static str {
        match self {
            Self::ScaleSets => "scale-set controller",
            Self::Classic => "classic controller",
            Self::Webhooks => "webhook server",
            Self::JobMetrics => "job metrics server",
        }
    }
}

/// One of ARC's programs, as a Deployment runs it.
#[derive(Clone)]
pub struct Program {
    pub part: Part,
    pub deployment: Object,
    pub container: Value,
    pub flags: Flags,
    /// With the values from Secrets, so never print one.
    pub variables: BTreeMap<String, String>,
    pub memory: Option<Memory>,
}

/// Controllers come first, and the scale-set controllers first among them.
pub fn programs(survey: &Survey) -> Vec<Program> {
    let mut found: Vec<_> = survey.all(kind::DEPLOYMENT).filter_map(|it| Program::find(survey, it)).collect();
    found.sort_by_key(|program| program.part);
    found
}

pub fn is_paddocks(deployment: &Object) -> bool {
    deployment.label(NAME_LABEL) == Some("paddock")
}

impl Program {
    fn find(survey: &Survey, deployment: &Object) -> Option<Self> {
        if is_paddocks(deployment) || deployment.is_deleted() {
            return None;
        }
        deployment.items("/spec/template/spec/containers").iter().find_map(|container| {
            let variables = variables(survey, deployment.namespace(), container);
            let words = container.items("/command").iter().skip(1).chain(container.items("/args"));
            let flags = Flags::parse(words.filter_map(Value::as_str).map(|it| expand(it, &variables)));
            Some(Self {
                part: part(deployment, container, &flags)?,
                deployment: deployment.clone(),
                container: container.clone(),
                flags,
                variables,
                memory: Memory::find(survey, deployment),
            })
        })
    }

    pub fn namespace(&self) -> &str {
        self.deployment.namespace()
    }

    pub fn pod(&self) -> &Value {
        self.deployment.at("/spec/template/spec")
    }

    pub fn pod_labels(&self) -> Labels {
        self.deployment.labels("/spec/template/metadata/labels")
    }

    pub fn service_account(&self) -> Address {
        let name = self.pod().at("/serviceAccountName").as_str().unwrap_or("default");
        kind::SERVICE_ACCOUNT.at(self.namespace(), name)
    }

    /// As ARC's classic chart names it.
    pub fn cluster_role(&self) -> Address {
        kind::CLUSTER_ROLE.at("", &format!("{}-manager", self.deployment.name()))
    }

    pub fn is_stopped(&self) -> bool {
        *self.deployment.at("/spec/replicas") == 0
    }

    /// How many it has when it runs.
    pub fn replicas(&self) -> i64 {
        let remembered = self.memory.as_ref().filter(|_| self.is_stopped()).map(|it| it.replicas);
        remembered.unwrap_or_else(|| self.deployment.number("/spec/replicas")).max(1)
    }

    /// The image's tag says most about the program, unless it is no version.
    pub fn version(&self) -> Option<&str> {
        let image = self.container.text("/image").split('@').next()?.rsplit('/').next()?;
        let tag = image.split_once(':').map(|(_, tag)| tag.trim_start_matches('v'));
        tag.filter(|it| minor_version(it).is_some()).or_else(|| self.deployment.label(label::VERSION))
    }

    /// The only namespace that it serves, if it is limited to one.
    pub fn watched(&self) -> Option<&str> {
        let single = self.flags.get("watch-single-namespace").filter(|_| self.part == Part::ScaleSets);
        single.or_else(|| self.flags.get("watch-namespace"))
    }

    /// Whether it reconciles objects of this kind in that namespace.
    pub fn serves(&self, kind: Kind, namespace: &str) -> bool {
        let part = if kind.is_classic() { Part::Classic } else { Part::ScaleSets };
        self.part == part && self.watched().is_none_or(|it| it == namespace)
    }

    /// A flag wins over its variable.
    pub fn setting(&self, flag: &str, variable: &str) -> Option<&str> {
        let from_variable = || self.variables.get(variable).map(|it| it.trim()).filter(|it| !it.is_empty());
        self.flags.get(flag).or_else(from_variable)
    }

    /// The selectors of the Services that lead to its pods, or did before the takeover.
    pub fn services(&self, survey: &Survey) -> BTreeMap<String, Labels> {
        let of = |service: &Object| {
            let selector = Some(service.labels("/spec/selector"));
            let remembered = || self.memory.as_ref()?.services.get(service.name()).cloned();
            let selector = selector.filter(|it| selects(it, &self.pod_labels())).or_else(remembered)?;
            Some((service.name().to_owned(), selector))
        };
        survey.within(kind::SERVICE, self.namespace()).filter_map(of).collect()
    }

    /// The configurations that send admission requests to it.
    pub fn admission_configurations<'a>(&self, survey: &'a Survey) -> Vec<&'a Object> {
        let services = self.services(survey);
        let calls_it = |hook: &Value| {
            let service = hook.at("/clientConfig/service");
            service.text("/namespace") == self.namespace() && services.contains_key(service.text("/name"))
        };
        let all = survey.all(kind::MUTATING).chain(survey.all(kind::VALIDATING));
        all.filter(|it| self.part == Part::Classic && it.items("/webhooks").iter().any(calls_it)).collect()
    }

    /// The Secrets and ConfigMaps that its container reads.
    pub fn inputs(&self) -> Vec<Address> {
        let parts = [self.container.at("/env"), self.container.at("/envFrom"), self.pod()];
        parts.into_iter().flat_map(|it| references(self.namespace(), it)).collect()
    }

    /// A file that is mounted from a Secret.
    pub fn file(&self, survey: &Survey, path: &str) -> Option<String> {
        self.container.items("/volumeMounts").iter().find_map(|mount| {
            let below = path.strip_prefix(mount.text("/mountPath"))?.trim_start_matches('/');
            let file = if below.is_empty() { mount.text("/subPath") } else { below };
            let volume =
                self.pod().items("/volumes").iter().find(|it| it.at("/name") == mount.at("/name"))?;
            let renamed = volume.items("/secret/items").iter().find(|it| it.text("/path") == file);
            let secret = survey.get(&kind::SECRET.at(self.namespace(), volume.text("/secret/secretName")))?;
            contents(secret).remove(renamed.map_or(file, |it| it.text("/key")))
        })
    }
}

fn part(deployment: &Object, container: &Value, flags: &Flags) -> Option<Part> {
    let labels = deployment.labels("/spec/template/metadata/labels");
    let label = |key| labels.get(key).map(String::as_str).or_else(|| deployment.label(key));
    let is_of_classic_chart = label(NAME_LABEL) == Some("actions-runner-controller")
        || container.text("/image").contains("actions-runner-controller")
        || deployment.label("helm.sh/chart").is_some_and(|it| it.starts_with("actions-runner-controller-"));
    match container.text("/name") {
        _ if flags.is_on("auto-scaling-runner-set-only") => Some(Part::ScaleSets),
        "manager" if label(label::PART_OF) == Some(DISCOVERY) => Some(Part::ScaleSets),
        "manager" if is_of_classic_chart || flags.get("runner-image").is_some() => Some(Part::Classic),
        "github-webhook-server" if is_of_classic_chart => Some(Part::Webhooks),
        "actions-metrics-server" if is_of_classic_chart => Some(Part::JobMetrics),
        _ => None,
    }
}

pub fn minor_version(version: &str) -> Option<(u64, u64)> {
    let mut numbers = version.split('.').map(str::parse);
    Some((numbers.next()?.ok()?, numbers.next()?.ok()?))
}

fn variables(survey: &Survey, namespace: &str, container: &Value) -> BTreeMap<String, String> {
    let read = |source: &Value| {
        let found = references(namespace, source).into_iter().find_map(|it| survey.get(&it));
        found.map(contents).unwrap_or_default()
    };
    let mut variables = BTreeMap::new();
    for source in container.items("/envFrom") {
        let prefix = source.text("/prefix");
        variables.extend(read(source).into_iter().map(|(key, value)| (format!("{prefix}{key}"), value)));
    }
    for variable in container.items("/env") {
        let key =
            ["/valueFrom/secretKeyRef/key", "/valueFrom/configMapKeyRef/key"].map(|it| variable.text(it));
        let literal = variable.at("/value").as_str().map(|it| expand(it, &variables));
        let value = literal.or_else(|| read(variable).remove(&key.concat()));
        variables.extend(value.map(|it| (variable.text("/name").to_owned(), it)));
    }
    variables
}

/// As the kubelet fills in `$(NAME)`: once, leaving unknown names, and with `$$` for a `$`.
fn expand(text: &str, variables: &BTreeMap<String, String>) -> String {
    // Linux passes nothing longer to a program, and variables that each repeat the last would fill the memory.
    const LONGEST: usize = 128 * 1024;
    let (mut expanded, mut rest) = (String::new(), text);
    while let Some((before, after)) = rest.split_once('$') {
        expanded.push_str(before);
        let reference = after.strip_prefix('(').and_then(|it| it.split_once(')'));
        let known = reference.and_then(|(name, tail)| Some((variables.get(name)?.as_str(), tail)));
        let fitting = known.filter(|(value, _)| expanded.len() + value.len() <= LONGEST);
        let (value, tail) = fitting.unwrap_or(("$", after.strip_prefix('$').unwrap_or(after)));
        expanded.push_str(value);
        rest = tail;
    }
    expanded + rest
}

/// Of a Secret or a ConfigMap.
pub fn contents(object: &Object) -> BTreeMap<String, String> {
    let data = object.labels("/data");
    if object.address.kind == kind::CONFIG_MAP {
        return data;
    }
    let decode = |text: String| String::from_utf8(BASE64_STANDARD.decode(text).ok()?).ok();
    data.into_iter().filter_map(|(key, text)| Some((key, decode(text)?))).collect()
}

/// The Secrets and ConfigMaps that a part of a pod's spec names, but for those of its containers.
pub fn references(namespace: &str, part: &Value) -> Vec<Address> {
    let named = |(field, value): (&String, &Value)| match field.as_str() {
        "secretKeyRef" | "secretRef" | "secret" | "nodePublishSecretRef" => {
            vec![kind::SECRET.at(namespace, &[value.text("/name"), value.text("/secretName")].concat())]
        }
        "configMapKeyRef" | "configMapRef" | "configMap" => {
            vec![kind::CONFIG_MAP.at(namespace, value.text("/name"))]
        }
        "imagePullSecrets" => {
            value.items("").iter().map(|it| kind::SECRET.at(namespace, it.text("/name"))).collect()
        }
        "containers" | "initContainers" => Vec::new(),
        _ => references(namespace, value),
    };
    match part {
        Value::Object(fields) => fields.iter().flat_map(named).filter(|it| !it.name.is_empty()).collect(),
        Value::Array(items) => items.iter().flat_map(|it| references(namespace, it)).collect(),
        _ => Vec::new(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn variables_that_each_repeat_the_last_stay_small() {
        let mut value = "ab".to_owned();
        for _ in 0..20 {
            value = expand("$(A)$(A)", &BTreeMap::from([("A".to_owned(), value)]));
        }
        assert!(value.len() < 256 * 1024, "{}", value.len());
    }

    proptest::proptest! {
        #[test]
        fn a_reference_is_filled_in_once(around in "[^$]{0,8}", value in ".{0,8}|[$][(][AB][)]") {
            let variables = BTreeMap::from([("A".to_owned(), value.clone()), ("B".to_owned(), "b".to_owned())]);
            let expanded = expand(&format!("{around}$(A){around}$$(A)$(C)$"), &variables);
            assert_eq!(expanded, format!("{around}{value}{around}$(A)$(C)$"));
        }

        #[test]
        fn without_variables_only_doubled_dollars_change(text in "([$()]|.){0,16}") {
            assert_eq!(expand(&text, &BTreeMap::new()), text.replace("$$", "$"));
        }

        #[test]
        fn a_version_is_two_numbers_and_whatever_follows(major: u64, minor: u64, rest in "([.].{0,8})?", word in "[^0-9]{0,8}") {
            assert_eq!(minor_version(&format!("{major}.{minor}{rest}")), Some((major, minor)));
            assert_eq!(minor_version(&format!("{major}.{word}")), None);
        }
    }
}
