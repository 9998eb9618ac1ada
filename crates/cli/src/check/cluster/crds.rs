//! Compares the cluster's CRDs with those of this version.

use futures::future::try_join_all;
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::{
    CustomResourceDefinition as Crd, JSONSchemaProps, JSONSchemaPropsOrArray,
};
use kube::{Api, ResourceExt};

use super::Outcome;
use crate::cluster::{Cluster, Failure};
use crate::output::Fix;
use crate::shell::paddock;
use crate::words::{count, some_of};

const CLASSIC_GROUP: &str = "actions.summerwind.dev";

#[derive(Default)]
struct Comparison {
    current: usize,
    missing: Vec<String>,
    /// Each with a field that it lacks.
    outdated: Vec<String>,
}

pub async fn before_installing(cluster: &Cluster) -> Result<Outcome, Failure> {
    let Comparison { current, outdated, .. } = compare(cluster, true).await?;
    let fix =
        Fix::new("If they are ARC's, this replaces them safely:").run([paddock(&["migrate", "--help"])]);
    Ok(if !outdated.is_empty() {
        Outcome::warning(format!("another version of these is installed: {}", some_of(&outdated))).with(fix)
    } else if current == 0 {
        Outcome::passed("none is in the way")
    } else {
        Outcome::passed(format!("{} installed already, and up to date", count(current, "CRD")))
    })
}

pub async fn after_installing(cluster: &Cluster, with_classic: bool) -> Result<Outcome, Failure> {
    let Comparison { current, missing, outdated } = compare(cluster, with_classic).await?;
    let fix = Fix::new("Install or upgrade Paddock's chart with crds.install on, or apply its crds.yaml.");
    Ok(if !missing.is_empty() {
        Outcome::failed(format!("missing: {}", some_of(&missing))).with(fix)
    } else if !outdated.is_empty() {
        Outcome::failed(format!("older than this command, or ARC's: {}", some_of(&outdated))).with(fix)
    } else {
        Outcome::passed(format!("all {current} have every field of {}", env!("CARGO_PKG_VERSION")))
    })
}

async fn compare(cluster: &Cluster, with_classic: bool) -> Result<Comparison, Failure> {
    let api = Api::<Crd>::all(cluster.client.clone());
    let wanted: Vec<_> =
        paddock_api::crds().into_iter().filter(|it| with_classic || it.spec.group != CLASSIC_GROUP).collect();
    let installed = try_join_all(wanted.iter().map(async |crd| api.get_opt(&crd.name_any()).await)).await;
    let installed = installed.map_err(|error| cluster.failure("read the CRDs", &error))?;
    let mut comparison = Comparison::default();
    for (wanted, installed) in wanted.iter().zip(installed) {
        let kind = &wanted.spec.names.kind;
        match installed.map(|installed| shortcoming(wanted, &installed)) {
            None => comparison.missing.push(kind.clone()),
            Some(Some(lack)) => comparison.outdated.push(format!("{kind} (no {lack})")),
            Some(None) => comparison.current += 1,
        }
    }
    Ok(comparison)
}

/// The first version or field that the API server would refuse or silently drop.
fn shortcoming(wanted: &Crd, installed: &Crd) -> Option<String> {
    wanted.spec.versions.iter().find_map(|version| {
        let Some(served) = installed.spec.versions.iter().find(|it| it.served && it.name == version.name)
        else {
            return Some(version.name.clone());
        };
        let [ours, theirs] = [version, served].map(|it| it.schema.as_ref()?.open_api_v3_schema.as_ref());
        missing_field(ours?, theirs?).map(|path| path.trim_start_matches('.').to_owned())
    })
}

fn missing_field(ours: &JSONSchemaProps, theirs: &JSONSchemaProps) -> Option<String> {
    if let (Some(JSONSchemaPropsOrArray::Schema(ours)), Some(JSONSchemaPropsOrArray::Schema(theirs))) =
        (&ours.items, &theirs.items)
    {
        return missing_field(ours, theirs);
    }
    ours.properties.iter().flatten().find_map(|(name, field)| {
        match theirs.properties.as_ref().and_then(|it| it.get(name)) {
            Some(known) => missing_field(field, known).map(|rest| format!(".{name}{rest}")),
            None => (theirs.x_kubernetes_preserve_unknown_fields != Some(true)).then(|| format!(".{name}")),
        }
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_crd_falls_short_by_a_field_or_a_version() {
        let wanted = paddock_api::crds().remove(0);
        let without = |parent: &str, key: &str| {
            let mut crd = json!(wanted);
            let schema = format!("/spec/versions/0/schema/openAPIV3Schema/properties/{parent}/properties");
            crd.pointer_mut(&schema).unwrap().as_object_mut().unwrap().remove(key);
            shortcoming(&wanted, &serde_json::from_value(crd).unwrap())
        };
        assert_eq!(without("status", "nothing"), None);
        assert_eq!(without("status", "conditions").as_deref(), Some("status.conditions"));
        assert_eq!(
            without("status/properties/conditions/items", "reason").as_deref(),
            Some("status.conditions.reason")
        );

        let mut retired = wanted.clone();
        retired.spec.versions[0].served = false;
        assert_eq!(shortcoming(&wanted, &retired).as_deref(), Some("v1alpha1"));
    }
}
