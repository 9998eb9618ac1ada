//! What the cluster holds. Plans are made from this alone.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use paddock_api::names::label;

use crate::cluster::Cluster;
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
    Everywhere(&'static [Kind]),
    /// In the namespaces that ARC and Paddock run in.
    AtHome(&'static [Kind]),
}

pub const SCALE_SET_OBJECTS: Read =
    Read::Everywhere(&[kind::SCALE_SET, kind::LISTENER, kind::EPHEMERAL_SET, kind::EPHEMERAL_RUNNER]);
pub const CLASSIC_OBJECTS: Read = Read::Everywhere(&[
    kind::RUNNER_DEPLOYMENT,
    kind::REPLICA_SET,
    kind::RUNNER_SET,
    kind::RUNNER,
    kind::AUTOSCALER,
]);
pub const CLASSIC_PODS: Read = Read::Labelled(kind::POD, label::CLASSIC_RUNNER);

impl Survey {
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
        let mut lists = Vec::new();
        for read in reads {
            match *read {
                Read::Labelled(kind, selector) => lists.push((kind, "", selector)),
                Read::Everywhere(kinds) => lists.extend(kinds.iter().map(|kind| (*kind, "", ""))),
                Read::AtHome(kinds) => {
                    for home in homes {
                        lists.extend(kinds.iter().map(|kind| (*kind, home.as_str(), "")));
                    }
                }
            }
        }
        let found =
            lists.iter().map(|(kind, namespace, selector)| cluster.objects(*kind, namespace, selector));
        let found = futures::future::try_join_all(found).await?;
        self.objects.retain(|address, _| lists.iter().all(|(kind, ..)| *kind != address.kind));
        self.extend(found.into_iter().flatten());
        self.taken_at = Timestamp::now();

        if lists.iter().any(|(kind, ..)| *kind == kind::CLAIM) {
            let bound =
                self.all(kind::CLAIM).map(|it| it.text("/spec/volumeName")).filter(|it| !it.is_empty());
            self.look_up(cluster, bound.map(|name| kind::VOLUME.at("", name)).collect()).await?;
        }
        Ok(())
    }

    pub fn get(&self, address: &Address) -> Option<&Object> {
        self.objects.get(address)
    }

    /// The pod of a runner or a listener, which has its name.
    pub fn pod_of(&self, owner: &Object) -> Option<&Object> {
        self.get(&kind::POD.at(owner.namespace(), owner.name()))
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
