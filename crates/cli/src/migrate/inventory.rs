//! The first reading of the cluster, which finds ARC and all that it uses.

use std::collections::BTreeSet;

use super::arc::{self, memory};
use super::cluster::release::Release;
use super::cluster::survey::{CLASSIC_OBJECTS, CLASSIC_PODS, Read, SCALE_SET_OBJECTS, Survey};
use crate::cluster::Cluster;
use crate::object::kind;

const EVERYTHING: &[Read] = &[
    SCALE_SET_OBJECTS,
    CLASSIC_OBJECTS,
    Read::Everywhere(&[kind::MUTATING, kind::VALIDATING, kind::ROLE_BINDING, kind::ARGO_APPLICATION]),
    Read::Labelled(kind::CONFIG_MAP, memory::LABEL),
    Read::Labelled(kind::SECRET, memory::LABEL),
    Read::AtHome(&[kind::SERVICE, kind::INGRESS]),
    CLASSIC_PODS,
];

/// `release` is the name of Paddock's.
pub async fn take(cluster: &Cluster, release: &str) -> anyhow::Result<Survey> {
    let version = cluster.client.apiserver_version().await;
    let version = version.map_err(|error| cluster.failure("read the version", &error))?;
    let mut survey = Survey::default();
    survey.kubernetes = version.git_version;
    survey.extend(cluster.objects(kind::DEPLOYMENT, "", "").await?);
    let programs = arc::programs(&survey);
    let homes = programs.iter().map(|it| it.namespace().to_owned()).collect();
    survey.refresh(cluster, EVERYTHING, &homes).await?;

    let arcs_releases = programs.iter().filter_map(|it| Release::of(&it.deployment));
    for Release { name, namespace } in arcs_releases.collect::<BTreeSet<_>>() {
        survey.extend(cluster.objects(kind::SECRET, &namespace, &Release::selector(&name)).await?);
    }
    survey.extend(cluster.objects(kind::SECRET, "", &Release::selector(release)).await?);

    let crds = paddock_api::crds().into_iter().filter_map(|crd| crd.metadata.name);
    let mut named: Vec<_> = crds.map(|name| kind::CRD.at("", &name)).collect();
    for program in &programs {
        named.extend(program.inputs());
        named.extend([program.service_account(), program.cluster_role()]);
    }
    survey.look_up(cluster, named).await?;
    Ok(survey)
}
