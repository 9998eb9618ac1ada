//! Releases in a simulation: Helm renders the chart, and its objects are stored from here.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};
use std::sync::LazyLock;

use anyhow::{Context, Result, ensure};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::DeleteOptions;
use paddock_sim::api_server::{ApiServer, Key};
use parking_lot::Mutex;
use reqwest::Method;
use serde_json::{Value, json};

use super::{Release, merged};
use crate::cluster::kinds::{
    CLUSTER_ROLE_BINDINGS, CLUSTER_ROLES, CONFIG_MAPS, DEPLOYMENTS, POLICIES, ROLE_BINDINGS, ROLES,
    SCALE_SETS, SECRETS, SERVICE_ACCOUNTS,
};
use crate::cluster::{Api, Kind};
use crate::process::{Run, command};
use crate::{eventually, net};

/// The kinds that have an effect in a simulation, in the order in which Helm installs them.
const KINDS: [(&str, Kind); 10] = [
    ("ServiceAccount", SERVICE_ACCOUNTS),
    ("Secret", SECRETS),
    ("ConfigMap", CONFIG_MAPS),
    ("ClusterRole", CLUSTER_ROLES),
    ("ClusterRoleBinding", CLUSTER_ROLE_BINDINGS),
    ("Role", ROLES),
    ("RoleBinding", ROLE_BINDINGS),
    ("Deployment", DEPLOYMENTS),
    ("AutoscalingRunnerSet", SCALE_SETS),
    ("RunnerPolicy", POLICIES),
];

/// By the place of the kind in [`KINDS`].
type Manifests = BTreeMap<(usize, Key), Value>;

thread_local! {
    /// By namespace and name. A simulation has its thread to itself.
    static RELEASES: RefCell<HashMap<(String, String), Manifests>> = RefCell::default();
}

pub fn apply(server: &ApiServer, api: &Api, release: &Release, values: &Value) -> Result<()> {
    let (manifests, api) = (render(release, values)?, api.with_token("helm"));
    let mut before =
        RELEASES.with_borrow_mut(|it| it.insert(identity(release), manifests.clone())).unwrap_or_default();
    for ((place, key), manifest) in manifests {
        let (api, kind) = (api.within(&key.namespace), KINDS[place].1);
        let change = paddock_kube::diff(&before.remove(&(place, key.clone())).unwrap_or_default(), &manifest);
        if server.get(&key).is_none() {
            net::send(api.request(Method::POST, kind, "").json(&manifest))?.text()?;
        } else if let Some(change) = change {
            api.patch(kind, &key.name, &change)?;
        }
    }
    delete_objects(server, before).map(drop)
}

pub fn uninstall(server: &ApiServer, release: &Release, wait: bool) -> Result<()> {
    let manifests = RELEASES.with_borrow_mut(|it| it.remove(&identity(release))).unwrap_or_default();
    let deleted = delete_objects(server, manifests)?;
    eventually(|| {
        let left: Vec<_> = deleted.iter().filter(|key| server.get(key).is_some()).collect();
        ensure!(!wait || left.is_empty(), "the release still has {left:?}");
        Ok(())
    })
}

fn delete_objects(server: &ApiServer, manifests: Manifests) -> Result<Vec<Key>> {
    let is_kept = |it: &Value| it["metadata"]["annotations"]["helm.sh/resource-policy"] == "keep";
    let doomed =
        manifests.into_iter().rev().filter(|((_, key), it)| !is_kept(it) && server.get(key).is_some());
    let doomed: Vec<_> = doomed.map(|((_, key), _)| key).collect();
    doomed.iter().try_for_each(|key| server.delete(key, &DeleteOptions::default()))?;
    Ok(doomed)
}

fn identity(release: &Release) -> (String, String) {
    (release.namespace.clone(), release.name.clone())
}

fn render(release: &Release, values: &Value) -> Result<Manifests> {
    /// Every simulation has the same addresses and names, so most releases are the same as an earlier one.
    static RENDERED: LazyLock<Mutex<HashMap<String, Manifests>>> = LazyLock::new(Mutex::default);
    let question = format!("{} {:?} {values}", release.chart.display(), identity(release));
    if let Some(known) = RENDERED.lock().get(&question) {
        return Ok(known.clone());
    }
    let mut helm = command("helm");
    helm.args(["template", "--no-hooks", "--values=-", "--namespace", &release.namespace, &release.name]);
    let yaml = helm.arg(&release.chart).run_with_input(&values.to_string())?;
    let mut manifests = Manifests::new();
    for manifest in serde_saphyr::from_multiple::<Value>(&yaml)? {
        let Some(place) = KINDS.iter().position(|(name, _)| manifest["kind"] == *name) else { continue };
        let (kind, name) =
            (KINDS[place], manifest["metadata"]["name"].as_str().context("an object has no name")?);
        let namespace = manifest["metadata"]["namespace"].as_str().unwrap_or(&release.namespace);
        let key = Key::new(kind.1.plural, if kind.0.starts_with("Cluster") { "" } else { namespace }, name);
        let marks = json!({"metadata": {
            "labels": {"app.kubernetes.io/managed-by": "Helm"},
            "annotations": {"meta.helm.sh/release-name": release.name, "meta.helm.sh/release-namespace": release.namespace},
        }});
        manifests.insert((place, key), merged(&manifest, &marks));
    }
    RENDERED.lock().insert(question, manifests.clone());
    Ok(manifests)
}
