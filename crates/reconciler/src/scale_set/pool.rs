//! A scale set's EphemeralRunnerSet, which is edited in place.

use std::sync::Arc;

use k8s_openapi::api::core::v1::Secret;
use kube::ResourceExt;
use kube::api::ObjectMeta;
use paddock_api::names::{annotation, finalizer, label};
use paddock_api::{
    AutoscalingRunnerSet, EphemeralRunnerSet, EphemeralRunnerSetSpec, EphemeralRunnerSpec, ExtraMetadata,
    Problem, RawObject, Reason,
};
use paddock_engine::naming;
use paddock_github::{Proxy, ProxyServer, ScaleSet};
use paddock_kube::{Key, Object, OrProblem, secrets, update, without_nulls};
use secrecy::ExposeSecret;
use serde_json::{Value, json};

use super::metadata;
use super::spec::Spec;
use crate::cluster::Cluster;
use crate::pool::{PoolKind, newest, revision};

pub fn current(cluster: &Cluster, set: &AutoscalingRunnerSet) -> Option<Arc<EphemeralRunnerSet>> {
    newest(cluster.pools.owned_by(set))
}

pub fn is_rolled_out(cluster: &Cluster, pool: &EphemeralRunnerSet) -> bool {
    let revision = pool.revision();
    let runners = cluster.fleet.runners.owned_by(pool);
    runners.iter().all(|it| revision::is_on(&**it, &revision) || pool.matches(it))
}

/// The one that ARC knows. Only the ARC of the scale set's version label could take it back.
pub fn finalizer_for(set: &AutoscalingRunnerSet) -> &'static str {
    let version = set.labels().get(label::VERSION).map_or("", String::as_str);
    let numbers: Vec<u32> = version.split('.').map_while(|number| number.parse().ok()).collect();
    if numbers >= vec![0, 15] { finalizer::EPHEMERAL_RUNNER_SET } else { finalizer::EPHEMERAL_RUNNER }
}

/// The pool as the spec has it, but for the scale set's ID.
pub fn manifest(cluster: &Cluster, spec: &Spec, existing: Option<&EphemeralRunnerSet>) -> EphemeralRunnerSet {
    let set = spec.set;
    let name = existing.map_or_else(|| free_name(cluster, set), ResourceExt::name_any);
    let template_part = |part: &str| match without_nulls(set.spec.template.as_ref()?.0.get(part)?) {
        Value::Object(fields) => Some(RawObject::from(fields)),
        _ => None,
    };
    let proxy_secret = spec.github.proxy.as_ref().map(|_| naming::proxy_secret(&name, set.namespace_str()));
    let runner = EphemeralRunnerSpec {
        github: spec.github.clone(),
        runner_scale_set_id: 0,
        proxy_secret_ref: proxy_secret.unwrap_or_default(),
        ephemeral_runner_config_secret_metadata: set.spec.ephemeral_runner_config_secret_metadata.clone(),
        pod_metadata: template_part("metadata"),
        pod_spec: template_part("spec"),
    };
    let extra = set.spec.ephemeral_runner_set_metadata.as_ref();
    EphemeralRunnerSet {
        metadata: ObjectMeta {
            name: Some(name),
            namespace: set.namespace(),
            owner_references: set.as_owner(),
            finalizers: Some(vec![finalizer_for(set).into()]),
            ..metadata::for_child(cluster, spec, "runner-set", extra)
        },
        spec: EphemeralRunnerSetSpec {
            ephemeral_runner_spec: runner,
            ephemeral_runner_metadata: set.spec.ephemeral_runner_metadata.clone(),
            ..existing.map(|pool| pool.spec.clone()).unwrap_or_default()
        },
        status: None,
    }
}

/// The scale set's own name, unless a pool that was deleted by hand still has it while its jobs finish.
fn free_name(cluster: &Cluster, set: &AutoscalingRunnerSet) -> String {
    let mut name = set.name_any();
    while let Some(holder) = cluster.pools.get(&Key::new(set.namespace_str(), &name)) {
        name = naming::distinct(set.name_str(), holder.uid_str());
    }
    name
}

/// Without `with_template`, the pool keeps the pod template that it has.
pub async fn ensure(
    cluster: &Cluster,
    spec: &Spec<'_>,
    scale_set: &ScaleSet,
    with_template: bool,
) -> Result<Arc<EphemeralRunnerSet>, Problem> {
    let set = spec.set;
    let existing = current(cluster, set);
    let mut wanted = manifest(cluster, spec, existing.as_deref());
    wanted.spec.ephemeral_runner_spec.runner_scale_set_id = scale_set.id;
    wanted.annotations_mut().insert(annotation::SCALE_SET_NAME.into(), scale_set.name.clone());
    wanted.annotations_mut().insert(annotation::RUNNER_GROUP_NAME.into(), scale_set.group_name.clone());

    let pool = match existing {
        None => Some(
            cluster.pools.create(&wanted.key(), &wanted).await.or_problem("create the EphemeralRunnerSet")?,
        ),
        Some(pool) => {
            if !with_template {
                keep_template(&pool.spec, &mut wanted.spec);
            }
            match update(&*pool, &wanted, "spec", |it| json!(it.spec)) {
                Some(patch) => {
                    cluster.pools.patch(&pool, patch).await.or_problem("update the EphemeralRunnerSet")?
                }
                None => Some(pool),
            }
        }
    };
    pool.filter(|pool| pool.is_owned_by(set)).ok_or_else(|| {
        Problem::new(
            Reason::KubernetesError,
            "The EphemeralRunnerSet was replaced while it was being written. Retrying.",
        )
    })
}

fn keep_template(stored: &EphemeralRunnerSetSpec, wanted: &mut EphemeralRunnerSetSpec) {
    wanted.ephemeral_runner_metadata.clone_from(&stored.ephemeral_runner_metadata);
    wanted.ephemeral_runner_spec.pod_metadata.clone_from(&stored.ephemeral_runner_spec.pod_metadata);
    wanted.ephemeral_runner_spec.pod_spec.clone_from(&stored.ephemeral_runner_spec.pod_spec);
}

/// The runner container's proxy variables, with the proxy's password inside the URLs.
pub async fn ensure_proxy_secret(
    cluster: &Cluster,
    pool: &EphemeralRunnerSet,
    proxy: Option<&Proxy>,
    applied: &mut Option<Secret>,
) -> Result<(), Problem> {
    let Some(proxy) = proxy else { return Ok(()) };
    let url = |server: Option<&ProxyServer>| server.map(|it| it.url_with_login().expose_secret().to_owned());
    let no_proxy: Vec<_> = proxy.no_proxy.iter().map(|it| it.trim()).filter(|it| !it.is_empty()).collect();
    let data = [
        ("http_proxy", url(proxy.http.as_ref()).unwrap_or_default().into_bytes()),
        ("https_proxy", url(proxy.https.as_ref()).unwrap_or_default().into_bytes()),
        ("no_proxy", no_proxy.join(",").into_bytes()),
    ];
    let metadata = ExtraMetadata { labels: pool.labels().clone(), ..ExtraMetadata::default() };
    let secret = secrets::new(&pool.spec.ephemeral_runner_spec.proxy_secret_ref, pool, metadata, data);
    secrets::apply_once(&cluster.client, secret, applied).await.or_problem("write the runners' proxy Secret")
}
