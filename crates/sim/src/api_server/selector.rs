//! Which objects a list or a watch is about.

use kube::ResourceExt;
use kube::api::DynamicObject;

use super::error::{Error, Result};
use super::request::Request;
use super::store::Key;

/// The fields besides the name and namespace that can be selected on, each with its value when it is absent.
const FIELDS: [(&str, &str, &str); 4] = [
    ("nodes", "spec.unschedulable", "false"),
    ("pods", "spec.nodeName", ""),
    ("pods", "status.phase", ""),
    ("secrets", "type", "Opaque"),
];

pub(super) struct Selector {
    resource: String,
    namespace: String,
    labels: Vec<Requirement>,
    fields: Vec<Requirement>,
}

struct Requirement {
    key: String,
    /// `None` if any value will do.
    values: Option<Vec<String>>,
    is_negated: bool,
}

impl Selector {
    pub fn of(request: &Request) -> Result<Self> {
        let selector = Self {
            resource: request.resource.clone(),
            namespace: request.namespace.clone(),
            labels: requirements(request.parameter("labelSelector"))?,
            fields: requirements(request.parameter("fieldSelector"))?,
        };
        let is_known = |key: &str| {
            matches!(key, "metadata.name" | "metadata.namespace") || selector.default_of(key).is_some()
        };
        match selector.fields.iter().find(|field| !is_known(&field.key)) {
            Some(field) => Err(Error::new(400, format!("field label not supported: {}", field.key))),
            None => Ok(selector),
        }
    }

    pub fn matches(&self, key: &Key, object: &DynamicObject) -> bool {
        key.resource == self.resource
            && (self.namespace.is_empty() || key.namespace == self.namespace)
            && self.labels.iter().all(|it| it.is_met_by(object.labels().get(&it.key)))
            && self.fields.iter().all(|it| it.is_met_by(Some(&self.field(&it.key, key, object))))
    }

    fn field(&self, path: &str, key: &Key, object: &DynamicObject) -> String {
        match (path, object.data.pointer(&format!("/{}", path.replace('.', "/")))) {
            ("metadata.name", _) => key.name.clone(),
            ("metadata.namespace", _) => key.namespace.clone(),
            (_, Some(value)) => value.as_str().map_or_else(|| value.to_string(), str::to_owned),
            (_, None) => self.default_of(path).unwrap_or_default().to_owned(),
        }
    }

    fn default_of(&self, path: &str) -> Option<&'static str> {
        FIELDS.iter().find(|(resource, field, _)| *resource == self.resource && *field == path).map(|it| it.2)
    }
}

impl Requirement {
    fn parse(text: &str) -> Result<Self> {
        let operators = [(" notin ", true), (" in ", false), ("!=", true), ("==", false), ("=", false)];
        let compared = operators.into_iter().find_map(|(operator, is_negated)| {
            let (key, values) = text.split_once(operator)?;
            let values = values.trim().trim_matches(['(', ')']).split(',').map(|it| it.trim().to_owned());
            Some(Self { key: key.trim().to_owned(), values: Some(values.collect()), is_negated })
        });
        let requirement = compared.unwrap_or_else(|| Self {
            key: text.trim_start_matches('!').to_owned(),
            values: None,
            is_negated: text.starts_with('!'),
        });
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_./".contains(c);
        if requirement.key.is_empty() || !requirement.key.chars().all(is_plain) {
            return Err(Error::new(400, format!("unable to parse requirement: {text}")));
        }
        Ok(requirement)
    }

    fn is_met_by(&self, value: Option<&String>) -> bool {
        value.is_some_and(|value| self.values.as_ref().is_none_or(|it| it.contains(value))) != self.is_negated
    }
}

fn requirements(selector: &str) -> Result<Vec<Requirement>> {
    let mut in_set = false;
    let separates = |c| {
        in_set = c == '(' || (in_set && c != ')');
        c == ',' && !in_set
    };
    selector.split(separates).map(str::trim).filter(|it| !it.is_empty()).map(Requirement::parse).collect()
}
