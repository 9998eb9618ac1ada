//! What the cluster holds. Plans are made from this alone.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use paddock_api::names::label;

use super::release::Release;
use crate::cluster::Cluster;
use crate::migrate::arc;
use crate::migrate::arc::memory;
use crate::object::{Address, Json, Kind, Object, kind};

#[derive(Clone, Default)]
pub struct Survey {
    /// Such as `v1.34.3`.
    pub kubernetes: String,
    pub taken_at: Timestamp,
    objects: BTreeMap<Address, Object>,
}

/// A list of objects to read.
#[derive(Clone, Copy)]
pub enum Read {
    /// In every namespace, by a label selector.
    Labelled(Kind, &'static str),
    Everywhere(Kind),
    /// In the namespaces that ARC and Paddock run in.
    AtHome(Kind),
}

pub const CLASSIC_PODS: Read = Read::Labelled(kind::POD, label::CLASSIC_RUNNER);

const EVERYTHING: &[Read] = &[
    Read::Everywhere(kind::SCALE_SET),
    Read::Everywhere(kind::LISTENER),
    Read::Everywhere(kind::EPHEMERAL_SET),
    Read::Everywhere(kind::EPHEMERAL_RUNNER),
    Read::Everywhere(kind::RUNNER_DEPLOYMENT),
    Read::Everywhere(kind::REPLICA_SET),
    Read::Everywhere(kind::RUNNER_SET),
    Read::Everywhere(kind::RUNNER),
    Read::Everywhere(kind::AUTOSCALER),
    Read::Everywhere(kind::MUTATING),
    Read::Everywhere(kind::VALIDATING),
    Read::Everywhere(kind::ROLE_BINDING),
    Read::Everywhere(kind::ARGO_APPLICATION),
    Read::Labelled(kind::CONFIG_MAP, memory::LABEL),
    Read::Labelled(kind::SECRET, memory::LABEL),
    Read::AtHome(kind::SERVICE),
    Read::AtHome(kind::INGRESS),
    CLASSIC_PODS,
];

impl Survey {
    /// `release` is the name of Paddock's.
    pub async fn take(cluster: &Cluster, release: &str) -> anyhow::Result<Self> {
        let version = cluster.client.apiserver_version().await;
        let version = version.map_err(|error| cluster.failure("read the version", &error))?;
        let mut survey = Self { kubernetes: version.git_version, ..Self::default() };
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
            named.extend(
                program.inputs().into_iter().chain([program.service_account(), program.cluster_role()]),
            );
        }
        survey.look_up(cluster, named).await?;
        Ok(survey)
    }

    pub async fn look_up(&mut self, cluster: &Cluster, addresses: Vec<Address>) -> anyhow::Result<()> {
        for address in addresses.into_iter().collect::<BTreeSet<_>>() {
            self.extend(cluster.get(&address).await?);
        }
        Ok(())
    }

    /// Replaces all that it knows of these kinds.
    pub async fn refresh(
        &mut self,
        cluster: &Cluster,
        reads: &[Read],
        homes: &BTreeSet<String>,
    ) -> anyhow::Result<()> {
        let lists = reads.iter().flat_map(|read| match *read {
            Read::Labelled(kind, selector) => vec![(kind, "", selector)],
            Read::Everywhere(kind) => vec![(kind, "", "")],
            Read::AtHome(kind) => homes.iter().map(|home| (kind, home.as_str(), "")).collect(),
        });
        let lists: Vec<_> = lists.collect();
        let found =
            lists.iter().map(|(kind, namespace, selector)| cluster.objects(*kind, namespace, selector));
        let found = futures::future::try_join_all(found).await?;
        self.objects.retain(|address, _| lists.iter().all(|(kind, ..)| *kind != address.kind));
        self.extend(found.into_iter().flatten());
        self.taken_at = Timestamp::now();

        if lists.iter().any(|(kind, ..)| *kind == kind::CLAIM) {
            let bound =
                self.all(kind::CLAIM).map(|it| it.json.text("/spec/volumeName")).filter(|it| !it.is_empty());
            self.look_up(cluster, bound.map(|name| kind::VOLUME.at("", name)).collect()).await?;
        }
        Ok(())
    }

    pub fn get(&self, address: &Address) -> Option<&Object> {
        self.objects.get(address)
    }

    pub fn all(&self, kind: Kind) -> impl Iterator<Item = &Object> {
        self.objects.range(kind.at("", "")..).map(|(_, it)| it).take_while(move |it| it.address.kind == kind)
    }

    pub fn within<'a>(&'a self, kind: Kind, namespace: &str) -> impl Iterator<Item = &'a Object> + use<'a> {
        let namespace = namespace.to_owned();
        self.all(kind).filter(move |it| it.namespace() == namespace)
    }

    #[cfg(test)]
    pub fn remove(&mut self, address: &Address) -> Option<Object> {
        self.objects.remove(address)
    }
}

impl Extend<Object> for Survey {
    fn extend<T: IntoIterator<Item = Object>>(&mut self, objects: T) {
        self.objects.extend(objects.into_iter().map(|it| (it.address.clone(), it)));
    }
}
