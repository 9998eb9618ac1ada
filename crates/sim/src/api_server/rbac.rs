//! Who may do what: ServiceAccounts by the stored roles and bindings, and anybody else everything.

use serde_json::{Value, json};

use super::error::{Error, Result};
use super::request::Request;
use super::shared::Shared;
use super::store::{Key, Store};

pub(super) fn authorize(shared: &Shared, request: &Request) -> Result<()> {
    if is_allowed(shared, request) {
        return Ok(());
    }
    // Clients tell a missing permission from a refusal by admission by these words.
    let Request { user, verb, resource, namespace, .. } = request;
    let cause =
        format!("User \"{user}\" cannot {verb} resource \"{resource}\" in the namespace \"{namespace}\"");
    Err(Error::new(403, format!("{resource} is forbidden: {cause}")))
}

/// Answers an access review, which is about its sender unless it names a user.
pub(super) fn review_access(shared: &Shared, request: &Request) -> Value {
    let text = |field: &str| request.body.pointer(&format!("/spec/{field}")).and_then(Value::as_str);
    let attribute = |name: &str| text(&format!("resourceAttributes/{name}")).unwrap_or_default().to_owned();
    let asked = Request {
        user: text("user").unwrap_or(&request.user).to_owned(),
        verb: attribute("verb"),
        api_version: format!("{}/", attribute("group")),
        resource: attribute("resource"),
        subresource: attribute("subresource"),
        namespace: attribute("namespace"),
        name: attribute("name"),
        ..Request::default()
    };
    let status = json!({ "allowed": is_allowed(shared, &asked) });
    json!({ "metadata": {}, "spec": request.body.get("spec"), "status": status })
}

/// A hook cannot list its rules, like any authorizer other than RBAC.
pub(super) fn review_rules(shared: &Shared, request: &Request) -> Value {
    let incomplete = shared.authorizer.lock().is_some();
    let namespace = request.body.pointer("/spec/namespace").and_then(Value::as_str).unwrap_or_default();
    let mut rules = Vec::new();
    if !incomplete {
        shared.store.lock().any_rule(&request.user, namespace, |rule| {
            rules.push(rule.clone());
            false
        });
    }
    let status = json!({ "incomplete": incomplete, "resourceRules": rules, "nonResourceRules": [] });
    json!({ "metadata": {}, "spec": {}, "status": status })
}

fn is_allowed(shared: &Shared, request: &Request) -> bool {
    shared.authorizer.lock().as_mut().is_none_or(|allows| allows(request))
        && shared.store.lock().any_rule(&request.user, &request.namespace, |rule| grants(rule, request))
}

fn grants(rule: &Value, request: &Request) -> bool {
    let lists = |field, wanted: &str| items(rule, field).iter().any(|it| it == wanted || it == "*");
    let group = request.api_version.split_once('/').map_or("", |(group, _)| group);
    let resource = format!("{}/{}", request.resource, request.subresource);
    let selected = request.parameter("fieldSelector").strip_prefix("metadata.name=");
    lists("verbs", &request.verb)
        && lists("apiGroups", group)
        && lists("resources", resource.trim_end_matches('/'))
        && (items(rule, "resourceNames").is_empty()
            || lists("resourceNames", selected.unwrap_or(&request.name)))
}

impl Store {
    fn any_rule(&self, user: &str, namespace: &str, mut fits: impl FnMut(&Value) -> bool) -> bool {
        let Some((home, account)) =
            user.strip_prefix("system:serviceaccount:").and_then(|it| it.split_once(':'))
        else {
            return fits(&json!({ "verbs": ["*"], "apiGroups": ["*"], "resources": ["*"] }));
        };
        let local = self.all("rolebindings").filter(|(key, _)| key.namespace == namespace);
        local.chain(self.all("clusterrolebindings")).any(|(key, binding)| {
            let is_user = |subject: &Value| {
                text(subject, "name") == Some(account)
                    && text(subject, "namespace").unwrap_or(&key.namespace) == home
            };
            let role = || {
                let reference = binding.data.get("roleRef")?;
                let (resource, namespace) = match text(reference, "kind")? {
                    "Role" => ("roles", namespace),
                    _ => ("clusterroles", ""),
                };
                self.get(&Key::new(resource, namespace, text(reference, "name")?)).ok()
            };
            items(&binding.data, "subjects").iter().any(is_user)
                && role().is_some_and(|role| items(&role.data, "rules").iter().any(&mut fits))
        })
    }
}

fn items<'a>(object: &'a Value, field: &str) -> &'a [Value] {
    object.get(field).and_then(Value::as_array).map_or(&[], Vec::as_slice)
}

fn text<'a>(object: &'a Value, field: &str) -> Option<&'a str> {
    object.get(field)?.as_str()
}
