//! Finds the pool that the user means.

use std::str::FromStr;

use anyhow::{Result, anyhow, bail};

use super::{Kind, Pool, Snapshot};
use crate::cluster::{Cluster, Reach, object_name};
use crate::shell::paddock;
use crate::words::{nearest, some_of};

/// `NAME`, `KIND/NAME`, `NAMESPACE/NAME` or `NAMESPACE/KIND/NAME`. The name may also be the one that
/// workflows use, or that of one of the pool's runners.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Query {
    name: String,
    /// `runners/ci` has two, since a namespace can be called like a kind.
    readings: Vec<Reading>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
struct Reading {
    namespace: Option<String>,
    kind: Option<Kind>,
}

impl FromStr for Query {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let parts: Vec<_> = text.split('/').map(str::trim).collect();
        let (readings, name) = match parts[..] {
            _ if parts.contains(&"") => bail!("expected NAME, KIND/NAME or NAMESPACE/NAME"),
            [name] => (vec![Reading::default()], name),
            [first, name] => {
                let as_kind = Kind::parse(first).map(|kind| Reading { namespace: None, kind: Some(kind) });
                let as_namespace = Reading { namespace: Some(object_name(first)?), kind: None };
                (as_kind.into_iter().chain([as_namespace]).collect(), name)
            }
            [namespace, kind, name] => {
                let kind = Kind::parse(kind).ok_or_else(|| anyhow!("{kind:?} is not a kind of pool"))?;
                (vec![Reading { namespace: Some(object_name(namespace)?), kind: Some(kind) }], name)
            }
            _ => bail!("expected NAME, KIND/NAME or NAMESPACE/NAME"),
        };
        Ok(Self { name: name.to_lowercase(), readings })
    }
}

impl Query {
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The namespace and the kind that it names, for a pool that may no longer exist.
    pub fn place(&self) -> (Option<&str>, Option<Kind>) {
        self.readings.first().map(|it| (it.namespace.as_deref(), it.kind)).unwrap_or_default()
    }

    /// The pool, and the snapshot that it is from.
    pub async fn find(&self, cluster: &Cluster, reach: Reach) -> Result<(Pool, Snapshot)> {
        let (mut searched, mut failure) = (None, None);
        for reading in &self.readings {
            let namespace = reading.namespace.as_deref().or(cluster.scope(reach));
            match Snapshot::take(cluster, namespace).await {
                Ok(snapshot) => match self.pick(reading.kind, &snapshot.pools)? {
                    Some(pool) => return Ok((pool.clone(), snapshot)),
                    None => _ = searched.get_or_insert((namespace, snapshot)),
                },
                Err(error) => failure = Some(error),
            }
        }
        let Some((namespace, nearby)) = searched else {
            return Err(failure.unwrap_or_else(|| anyhow!("no such pool")));
        };
        let everywhere = Snapshot::take(cluster, None).await.unwrap_or(nearby);
        bail!(self.not_found(namespace, &everywhere.pools))
    }

    fn pick<'a>(&self, kind: Option<Kind>, pools: &'a [Pool]) -> Result<Option<&'a Pool>> {
        let by_name = |pool: &Pool| pool.id.name == self.name;
        let by_label = |pool: &Pool| {
            let route = pool.route.as_ref().filter(|route| route.implied.is_none());
            route.and_then(|it| it.labels.first()).is_some_and(|name| name.to_lowercase() == self.name)
        };
        let by_runner = |pool: &Pool| pool.runners().iter().any(|runner| runner.name == self.name);
        for matches in [&by_name as &dyn Fn(&Pool) -> bool, &by_label, &by_runner] {
            let of_kind = pools.iter().filter(|pool| kind.is_none_or(|kind| kind == pool.id.kind));
            match of_kind.filter(|pool| matches(pool)).collect::<Vec<_>>()[..] {
                [] => {}
                [pool] => return Ok(Some(pool)),
                ref several => {
                    let names: Vec<_> = several
                        .iter()
                        .map(|it| format!("{}/{}", it.id.namespace, it.id.resource()))
                        .collect();
                    bail!("{:?} could be any of these: {}", self.name, some_of(&names));
                }
            }
        }
        Ok(None)
    }

    fn not_found(&self, namespace: Option<&str>, pools: &[Pool]) -> String {
        let place = namespace.map_or("any namespace".into(), |it| format!("namespace {it}"));
        let mut candidates: Vec<_> = pools.iter().collect();
        candidates.sort_by_key(|pool| Some(pool.id.namespace.as_str()) != namespace);
        let hint = match nearest(&self.name, candidates, |pool| &pool.id.name) {
            Some(pool) => format!("Did you mean the {} {}?", pool.id.kind, pool.id),
            None => format!("List them with: {}", paddock(&["status", "-A"])),
        };
        let kind =
            self.readings.first().and_then(|it| it.kind).map_or("pool".into(), |kind| kind.to_string());
        format!("there is no {kind} {:?} in {place}\n{hint}", self.name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pools::examples;

    #[test]
    fn a_pool_is_found_by_whatever_names_it() {
        let pools = examples::fleet().pools;
        let find = |text: &str| {
            let query: Query = text.parse().unwrap();
            let found = query.readings.iter().find_map(|it| query.pick(it.kind, &pools).unwrap());
            found.map(|pool| pool.id.resource())
        };
        for text in
            [" Linux ", "ars/linux", "AutoscalingRunnerSets.actions.github.com/linux", "ci/linux", "linux-2"]
        {
            assert_eq!(find(text).as_deref(), Some("autoscalingrunnerset/linux"), "{text}");
        }
        assert_eq!(find("Big GPU").as_deref(), Some("autoscalingrunnerset/gpu"));
        assert_eq!(find("legacy/rdeploy/builders").as_deref(), Some("runnerdeployment/builders"));
        assert_eq!(find("ci/runnerset/linux"), None);
    }

    #[test]
    fn a_namespace_may_be_called_like_a_kind() {
        let as_kind = Reading { namespace: None, kind: Some(Kind::Runner) };
        let as_namespace = Reading { namespace: Some("runners".into()), kind: None };
        assert_eq!("runners/ci".parse::<Query>().unwrap().readings, [as_kind, as_namespace]);
        for text in ["", "ci/", "a/b/c", "../linux", "a/ars/c/d"] {
            assert!(text.parse::<Query>().is_err(), "{text}");
        }
    }

    #[test]
    fn two_of_one_name_are_told_apart_and_a_near_miss_is_named() {
        let mut pools = examples::fleet().pools;
        let hint = |text: &str| text.parse::<Query>().unwrap().not_found(Some("default"), &pools);
        assert_eq!(
            hint("linxu"),
            "there is no pool \"linxu\" in namespace default\nDid you mean the AutoscalingRunnerSet ci/linux?"
        );
        assert!(hint("windows").ends_with("paddock status -A"));

        pools.last_mut().unwrap().id.name = "linux".into();
        let error = "linux".parse::<Query>().unwrap().pick(None, &pools).unwrap_err().to_string();
        assert!(error.ends_with("ci/autoscalingrunnerset/linux, legacy/runnerdeployment/linux"), "{error}");
    }

    proptest::proptest! {
        #[test]
        fn a_pool_is_named_in_any_case_and_spacing(
            (namespace, name) in ("[a-zA-Z][a-zA-Z0-9-]{0,8}", "[a-zA-Z0-9.-]{1,8}"),
            kind in "(?i-u)(runnerdeployments?|rdeploy)([.]actions[.]summerwind[.]dev)?",
            gap in " ?",
        ) {
            let query: Query = format!("{gap}{namespace}{gap}/{kind}/{gap}{name}{gap}").parse().unwrap();
            let reading = Reading { namespace: Some(namespace.to_lowercase()), kind: Some(Kind::RunnerDeployment) };
            assert_eq!(query, Query { name: name.to_lowercase(), readings: vec![reading] });
        }

        #[test]
        fn no_query_leads_out_of_its_path(text in "([a-z./%? ]|/ars/|.){0,8}") {
            if let Ok(query) = text.parse::<Query>() {
                assert!(!query.name.is_empty() && !query.name.contains('/'), "{query:?}");
                for namespace in query.readings.iter().filter_map(|it| it.namespace.as_deref()) {
                    assert!(!namespace.starts_with('.') && !namespace.contains(['/', '%', '?', ' ']), "{query:?}");
                }
            }
        }
    }
}
