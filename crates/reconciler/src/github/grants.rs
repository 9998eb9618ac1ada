//! What the operator lets a pool use: the Secrets that Paddock's namespace shares, and the hosts that it may name.

use k8s_openapi::api::core::v1::Secret;
use paddock_api::names::annotation::{SHARED_FOR, SHARED_GROUPS, SHARED_WITH, SHARED_WITH_CLASSIC};
use paddock_api::{Problem, Reason, shared_groups};
use paddock_github::{Grant, Host, Ungranted, Usage};
use paddock_kube::{Object, is_name};

/// Which annotation must name a pool's namespace.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Grantee {
    ScaleSet,
    /// Its jobs get a token that can register further runners, so it takes a grant of its own.
    Classic,
    /// A classic pool that names no Secret. The operator has chosen this one for classic pools already.
    ClassicByDefault,
}

/// Whether the namespace may learn that this Secret exists.
pub fn is_visible(secret: &Secret, namespace: &str) -> bool {
    let names = |key| grant(secret, key).names(namespace);
    names(SHARED_WITH) || names(SHARED_WITH_CLASSIC)
}

pub fn has_grant(secret: &Secret) -> bool {
    [SHARED_WITH, SHARED_WITH_CLASSIC, SHARED_FOR, SHARED_GROUPS]
        .iter()
        .any(|key| secret.annotation(key).is_some())
}

/// For a Secret that the pool has not named, and of which it must learn nothing.
pub fn not_shared(what: &str, namespace: &str) -> Problem {
    let message = format!(
        "{what} is not shared with this namespace. To allow that, add {namespace:?} to the annotation {SHARED_WITH} of \
         its Secret, and the pool's GitHub URL to {SHARED_FOR}."
    );
    Problem::new(Reason::CredentialNotGranted, message)
}

/// Fails with the annotation to add.
pub fn check(secret: &Secret, grantee: Grantee, usage: Usage) -> Result<(), Problem> {
    let has = |key| secret.annotation(key).is_some();
    let tenants = match grantee {
        Grantee::ScaleSet => SHARED_WITH,
        Grantee::ClassicByDefault if !has_grant(secret) => return Ok(()),
        Grantee::ClassicByDefault if !has(SHARED_WITH_CLASSIC) => SHARED_WITH,
        Grantee::Classic | Grantee::ClassicByDefault => SHARED_WITH_CLASSIC,
    };
    let Err(ungranted) = grant(secret, tenants).check(usage) else { return Ok(()) };

    let Usage { tenant, url, .. } = usage;
    let (lack, key, entry) = match &ungranted {
        Ungranted::Tenant if tenants == SHARED_WITH_CLASSIC => (
            format!("with classic pools in {tenant}, whose jobs could register further runners"),
            tenants,
            tenant.to_owned(),
        ),
        Ungranted::Tenant => (format!("with namespace {tenant}"), tenants, tenant.to_owned()),
        Ungranted::Url { .. } if has(SHARED_GROUPS) && url.repository().is_some() => (
            format!("for {url}, whose runners would be in no runner group"),
            SHARED_FOR,
            format!("{tenant}={url}"),
        ),
        Ungranted::Url { .. } => (format!("for {url}"), SHARED_FOR, url.to_string()),
        Ungranted::Group(group) => {
            (format!("for the runner group {group:?}"), SHARED_GROUPS, format!("{tenant}={group}"))
        }
    };
    let malformed = match ungranted {
        Ungranted::Url { malformed: Some(number) } => {
            format!(" Entry {number} there is not the URL of a repository, organization or enterprise.")
        }
        _ => String::new(),
    };
    let (home, name) = (secret.namespace_str(), secret.name_str());
    // The present entries are not repeated, since they are about other namespaces.
    let message = format!(
        "Secret {home}/{name} is not shared {lack}. To allow that, add {entry:?} to its annotation {key}, in which \
         commas separate the entries: kubectl edit secret {name} -n {home}.{malformed}"
    );
    Err(Problem::new(Reason::CredentialNotGranted, message))
}

fn grant<'a>(secret: &'a Secret, tenants: &str) -> Grant<'a> {
    let list = |key| secret.annotation(key).unwrap_or_default();
    let groups = secret.metadata.annotations.as_ref().and_then(shared_groups);
    Grant { tenants: list(tenants), urls: list(SHARED_FOR), groups }
}

/// The words are the same whether or not Paddock's namespace has such a Secret.
pub fn missing(field: &str, name: &str, home: &str, grantee: Grantee, namespace: &str) -> Problem {
    let contents = "the key github_token, or a GitHub App's keys";
    let tenants = if grantee == Grantee::ScaleSet { SHARED_WITH } else { SHARED_WITH_CLASSIC };
    let message = if is_name(name) {
        format!(
            "Secret {namespace}/{name} does not exist, and no Secret of that name is shared with this namespace. \
             Create it with {contents}. Or keep it in {home}, with {namespace} in its annotation {tenants} and the \
             pool's GitHub URL in {SHARED_FOR}."
        )
    } else {
        // It may be a token that was pasted in the name's place, so it is not repeated.
        format!(
            "{field} gives something that is not a Secret's name. Name a Secret in {namespace} with {contents}."
        )
    };
    Problem::new(Reason::SecretMissing, message)
}

/// Each address is `HOST:PORT`. An empty list allows any.
pub fn check_hosts<A: AsRef<str>>(
    allowed: &[Host],
    addresses: impl IntoIterator<Item = A>,
) -> Result<(), Problem> {
    let mut addresses = addresses.into_iter().filter(|_| !allowed.is_empty());
    addresses.find(|address| !allowed.iter().any(|host| host.is(address.as_ref()))).map_or(Ok(()), |address| {
        let address = address.as_ref();
        let message =
            format!("Pools may not have Paddock call {address}. Correct that, or add it to githubHosts in Paddock's chart.");
        Err(Problem::new(Reason::HostNotAllowed, message))
    })
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn refusal(annotations: &Value, grantee: Grantee, path: &str) -> Option<String> {
        let metadata = json!({ "namespace": "home", "name": "app", "annotations": annotations });
        let secret = serde_json::from_value(json!({ "metadata": metadata })).unwrap();
        let url = format!("https://github.com/{path}").parse().unwrap();
        check(&secret, grantee, Usage { tenant: "a", url: &url, group: "" }).err().map(|it| it.message)
    }

    #[test]
    fn classic_pools_are_granted_in_so_many_words() {
        use Grantee::{Classic, ClassicByDefault, ScaleSet};
        let allowed = |annotations| {
            [ScaleSet, Classic, ClassicByDefault].map(|it| refusal(&annotations, it, "acme").is_none())
        };
        let url = "https://github.com/acme";
        assert_eq!(allowed(json!({})), [false, false, true]);
        assert_eq!(allowed(json!({ SHARED_FOR: url })), [false; 3]);
        assert_eq!(allowed(json!({ SHARED_WITH: "", SHARED_FOR: url })), [false; 3]);
        assert_eq!(allowed(json!({ SHARED_WITH: "a", SHARED_FOR: url })), [true, false, true]);
        assert_eq!(allowed(json!({ SHARED_WITH_CLASSIC: "a", SHARED_FOR: url })), [false, true, true]);
        assert_eq!(
            allowed(json!({ SHARED_WITH: "a", SHARED_WITH_CLASSIC: "b", SHARED_FOR: url })),
            [true, false, false]
        );
    }

    #[test]
    fn a_misspelt_list_of_groups_grants_none() {
        for key in ["paddock.run/shared-group", "paddock.run/groups", "paddock.run/shared_groups"] {
            let grant = json!({ SHARED_WITH: "a", SHARED_FOR: "https://github.com/acme", key: "Default" });
            assert!(refusal(&grant, Grantee::ScaleSet, "acme").unwrap().contains(SHARED_GROUPS), "{key}");
        }
    }

    #[test]
    fn a_refusal_gives_the_entry_to_add_and_none_that_is_there() {
        let grant = json!({ SHARED_WITH: "a, hidden", SHARED_FOR: "https://github.com/acme, ghp_hidden", SHARED_GROUPS: "hidden" });
        for (grantee, path, words) in [
            (Grantee::Classic, "acme", r#""a" to its annotation paddock.run/shared-with-classic"#),
            (
                Grantee::ScaleSet,
                "acme-evil",
                r#""https://github.com/acme-evil" to its annotation paddock.run/shared-for"#,
            ),
            (Grantee::ScaleSet, "acme-evil", "Entry 2"),
            (Grantee::ScaleSet, "acme/web", r#""a=https://github.com/acme/web" to"#),
            (Grantee::ScaleSet, "acme", r#""a=Default" to its annotation paddock.run/shared-groups"#),
        ] {
            let message = refusal(&grant, grantee, path).unwrap();
            assert!(message.contains(words) && !message.contains("hidden"), "{message}");
        }
    }
}
