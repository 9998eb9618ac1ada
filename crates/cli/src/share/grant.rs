//! The annotations that grant a shared Secret: reading them for faults, and adding to them.

use std::collections::BTreeMap;

use paddock_api::names::annotation::{SHARED_FOR, SHARED_GROUPS, SHARED_WITH, SHARED_WITH_CLASSIC};
use paddock_api::shared_groups;
use paddock_github::{ConfigUrl, Grant, Ungranted, Usage};

pub type Annotations = BTreeMap<String, String>;

pub const KEYS: [&str; 4] = [SHARED_WITH, SHARED_WITH_CLASSIC, SHARED_FOR, SHARED_GROUPS];

/// What one pool needs to be granted.
pub struct Need {
    pub is_classic: bool,
    pub url: ConfigUrl,
    pub group: String,
}

/// Whether it names the namespaces that may use the Secret.
pub fn limits(annotations: &Annotations) -> bool {
    [SHARED_WITH, SHARED_WITH_CLASSIC].iter().any(|it| annotations.contains_key(*it))
}

pub fn is_attempted(annotations: &Annotations) -> bool {
    KEYS.iter().any(|it| annotations.contains_key(*it))
}

/// The first thing that cannot be read. No entry is quoted, since it may be a token.
pub fn fault(annotations: &Annotations) -> Option<String> {
    let list = |key: &str| annotations.get(key).map_or("", String::as_str);
    let entry = |key: &str, index: usize, what: &str| format!("entry {} of {key} is not {what}", index + 1);
    if !limits(annotations) {
        return Some(format!("there is no {SHARED_WITH} or {SHARED_WITH_CLASSIC}"));
    }
    if list(SHARED_FOR).trim().is_empty() {
        return Some(format!("there is no {SHARED_FOR}"));
    }
    let tenants = [SHARED_WITH, SHARED_WITH_CLASSIC].into_iter().find_map(|key| {
        let mut words = list(key).split(|c: char| c == ',' || c.is_whitespace()).filter(|it| !it.is_empty());
        Some(entry(key, words.position(|it| !is_namespace(it))?, "a namespace"))
    });
    let prefixes = [SHARED_FOR, SHARED_GROUPS].into_iter().find_map(|key| {
        let is_for_nobody = |it: &str| {
            it.split_once('=').is_some_and(|(only, _)| !only.contains('/') && !is_namespace(only.trim()))
        };
        Some(entry(key, list(key).split([',', '\n']).position(is_for_nobody)?, "for a namespace"))
    });
    let urls =
        || Some(entry(SHARED_FOR, read(annotations, SHARED_WITH).malformed_url()? - 1, "a GitHub URL"));
    tenants.or(prefixes).or_else(urls)
}

/// With the namespaces of the list `tenants`.
fn read<'a>(annotations: &'a Annotations, tenants: &str) -> Grant<'a> {
    let list = |key: &str| annotations.get(key).map(String::as_str);
    Grant {
        tenants: list(tenants).unwrap_or_default(),
        urls: list(SHARED_FOR).unwrap_or_default(),
        groups: shared_groups(annotations),
    }
}

/// What a namespace gets merely by being named, in words. `None` if `after` names it nowhere new.
pub fn inherited(before: &Annotations, after: &Annotations, namespace: &str) -> Option<String> {
    let is_new = |key: &&str| read(after, key).names(namespace) && !read(before, key).names(namespace);
    let grant = read(before, [SHARED_WITH, SHARED_WITH_CLASSIC].into_iter().find(is_new)?);
    let urls = grant.common_urls().into_iter().map(|it| it.to_string());
    let groups = grant.common_groups().map_or_else(
        || vec!["any runner group".to_owned()],
        |groups| groups.iter().map(|it| format!("the runner group {it}")).collect(),
    );
    Some(urls.chain(groups).collect::<Vec<_>>().join(", ")).filter(|it| !it.is_empty())
}

fn is_namespace(word: &str) -> bool {
    (1..=63).contains(&word.len()) && word.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')
}

/// Adds what the namespace lacks, in entries that are for it alone. `None` if no entry can grant that.
pub fn extended(annotations: &Annotations, namespace: &str, needs: &[Need]) -> Option<Annotations> {
    let mut all = annotations.clone();
    for need in needs {
        let lacking = |all: &Annotations| lacking(all, namespace, need);
        // Each list is added to at most once.
        for _ in KEYS {
            let Some((key, entry)) = lacking(&all) else { break };
            let list = all.entry(key.to_owned()).or_default();
            let before = list.trim().trim_end_matches(',');
            *list = if before.is_empty() { entry } else { format!("{before}, {entry}") };
        }
        if lacking(&all).is_some() {
            return None;
        }
    }
    Some(all)
}

fn lacking(annotations: &Annotations, tenant: &str, need: &Need) -> Option<(&'static str, String)> {
    let tenants = if need.is_classic { SHARED_WITH_CLASSIC } else { SHARED_WITH };
    let grant = read(annotations, tenants);
    Some(match grant.check(Usage { tenant, url: &need.url, group: &need.group }).err()? {
        Ungranted::Tenant => (tenants, tenant.to_owned()),
        Ungranted::Url { .. } => (SHARED_FOR, format!("{tenant}={}", need.url)),
        // What follows a comma would be an entry for every namespace.
        Ungranted::Group(group) => (SHARED_GROUPS, format!("{tenant}={}", group.replace([',', '\n'], " "))),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lists(values: &[&str]) -> Annotations {
        let given = KEYS.iter().zip(values).filter(|(_, value)| !value.is_empty());
        given.map(|(key, value)| ((*key).into(), (*value).into())).collect()
    }

    #[test]
    fn what_is_added_is_for_one_namespace_and_is_added_once() {
        let need = |is_classic, path: &str, group: &str| Need {
            is_classic,
            url: format!("https://github.com/{path}").parse().unwrap(),
            group: group.into(),
        };
        let needs = [need(false, "acme", "ML"), need(true, "other/web", ""), need(false, "acme", "")];
        let before = lists(&["a,", "", "a=https://github.com/acme", "a=Team A"]);
        let after = extended(&before, "b", &needs).unwrap();
        let urls = "a=https://github.com/acme, b=https://github.com/acme, b=https://github.com/other/web";
        assert_eq!(after, lists(&["a, b", "b", urls, "a=Team A, b=ML, b=Default"]));
        assert_eq!(extended(&after, "b", &needs), Some(after));
        assert_eq!(extended(&before, "b", &[need(false, "acme", "x, a=Secret")]), None);
    }

    #[test]
    fn a_misspelt_list_of_groups_is_read_as_the_controller_reads_it() {
        let mut before = lists(&["a", "", "https://github.com/acme"]);
        before.insert("paddock.run/shared-group".into(), "a=ML".into());
        let need =
            Need { is_classic: false, url: "https://github.com/acme".parse().unwrap(), group: "ML".into() };
        assert_eq!(extended(&before, "a", &[need]).unwrap()[SHARED_GROUPS], "a=ML");
    }

    #[test]
    fn an_entry_that_cannot_be_read_is_named_by_its_number() {
        let url = "https://github.com/acme";
        assert_eq!(fault(&lists(&["a, B\nc", "d", &format!("{url}?a=b, a = {url}"), "a=Team A, All"])), None);
        for (values, words) in [
            (["a, b;", "", url, ""], "entry 2 of paddock.run/shared-with is"),
            (["", "*", url, ""], "entry 1 of paddock.run/shared-with-classic"),
            (["a", "", "https://github.com/acme, ghp_secret", ""], "entry 2 of paddock.run/shared-for"),
            (["a", "", url, "a b=Team"], "entry 1 of paddock.run/shared-groups"),
            (["a", "", "", ""], "no paddock.run/shared-for"),
            (["", "", url, ""], "no paddock.run/shared-with"),
        ] {
            let fault = fault(&lists(&values)).unwrap();
            assert!(fault.contains(words) && !fault.contains("ghp_"), "{fault}");
        }
    }
}
