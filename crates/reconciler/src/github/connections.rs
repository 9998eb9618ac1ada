//! The access that last worked for each scale set.
//!
//! Runners use it instead of reading Secrets, so a burst reads none, a botched rotation does not stop the
//! pool, and a scale set can still be cleaned up after its Secret was deleted.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use paddock_api::names::{annotation, listener_secret, secret_key};
use paddock_api::{AutoscalingListener, EphemeralRunnerSpec, GitHubConfig, Problem, Reason};
use paddock_clock as clock;
use paddock_engine::credential::Loss;
use paddock_github::{Access, Client, Clients, ConfigUrl, Quota};
use paddock_kube::{Key, Object, Recent, secrets};
use parking_lot::Mutex;

use super::access::AccessReader;
use super::{config_url, find_loss};
use crate::cluster::Cluster;

/// How long access that no scale set vouches for is used before it is read again.
const REREAD_AFTER: Duration = Duration::from_mins(1);
/// A burst of runners checks its grant once in this time.
const CHECK_GRANT_EVERY: Duration = Duration::from_secs(2);

/// An ID is unique only within its repository, organization or enterprise.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ScaleSetId {
    pub url: ConfigUrl,
    pub id: i64,
}

impl ScaleSetId {
    pub fn of(config: &GitHubConfig, id: i64) -> Result<Self, Problem> {
        Ok(Self { url: config_url(config)?, id })
    }
}

pub struct Connections {
    cluster: Arc<Cluster>,
    clients: Clients,
    /// By the owner's namespace: a runner must never borrow another namespace's credential.
    owners: Mutex<HashMap<String, HashMap<ScaleSetId, Ownership>>>,
    unowned: Recent<(String, ScaleSetId), Access>,
    losses: Recent<(String, ScaleSetId), Option<Loss>>,
}

struct Ownership {
    owner: Key,
    access: Access,
}

impl Connections {
    pub fn new(cluster: Arc<Cluster>, clients: Clients) -> Self {
        Self {
            cluster,
            clients,
            owners: Mutex::default(),
            unowned: Recent::default(),
            losses: Recent::default(),
        }
    }

    pub fn reader<'a>(&'a self, namespace: &'a str) -> AccessReader<'a> {
        AccessReader { cluster: &self.cluster, clients: &self.clients, namespace }
    }

    /// Makes the scale set `owner`'s, and `access` the way to reach it. Returns the other owner, if it has one.
    ///
    /// Listeners remember the owners across a restart. Unlike a status, no tenant can write one.
    pub async fn take_ownership(
        &self,
        scale_set: ScaleSetId,
        owner: &Key,
        access: &Access,
        has_created: bool,
    ) -> Result<Option<Key>, Problem> {
        // A tenant whose own proxy plays GitHub can claim any ID. That counts for nothing against the set's maker.
        let is_maker = has_created || self.proven(&owner.namespace, &scale_set).await?.is_some();
        let is_rival = |other: &Key, others: &Access| {
            other != owner
                && (!is_maker || other.namespace == owner.namespace || others.is_credible_to(access))
        };
        for listener in self.cluster.listeners.filter(|it| serves(it, &scale_set) && served_by(it) != *owner)
        {
            let other = served_by(&listener);
            if read_listeners_copy(&self.cluster, &listener).await?.is_some_and(|it| is_rival(&other, &it)) {
                return Ok(Some(other));
            }
        }
        let mut owners = self.owners.lock();
        let mut holders = owners.values().filter_map(|it| it.get(&scale_set));
        if let Some(rival) = holders.find(|it| is_rival(&it.owner, &it.access)) {
            return Ok(Some(rival.owner.clone()));
        }
        let ownership = Ownership { owner: owner.clone(), access: access.clone() };
        owners.entry(owner.namespace.clone()).or_default().insert(scale_set, ownership);
        Ok(None)
    }

    pub fn is_owned(&self, scale_set: &ScaleSetId) -> bool {
        self.owners.lock().values().any(|it| it.contains_key(scale_set))
    }

    /// Drops the claims of `owner`, but for those to keep.
    pub fn release(&self, owner: &Key, keep: &[ScaleSetId]) {
        let mut owners = self.owners.lock();
        let Some(own) = owners.get_mut(&owner.namespace) else { return };
        own.retain(|scale_set, ownership| ownership.owner != *owner || keep.contains(scale_set));
        if own.is_empty() {
            owners.remove(&owner.namespace);
        }
    }

    /// What is left to the credential with which `owner` reaches its scale sets; the least, if there are several.
    pub fn quota(&self, owner: &Key) -> Option<Quota> {
        let owners = self.owners.lock();
        let own = owners.get(&owner.namespace)?.values().filter(|ownership| ownership.owner == *owner);
        own.filter_map(|ownership| self.clients.get(&ownership.access).ok()?.quota())
            .min_by_key(|it| it.remaining)
    }

    pub fn client(&self, access: &Access) -> Result<Client, paddock_github::Error> {
        self.clients.get(access)
    }

    /// Like [`Self::for_scale_set`], but fails once the access serves only clean-up.
    pub async fn for_new_work(&self, namespace: &str, spec: &EphemeralRunnerSpec) -> Result<Client, Problem> {
        let id = spec.runner_scale_set_id;
        let access = self.access(namespace, &spec.github, id).await?;
        let scale_set = ScaleSetId { url: access.url.clone(), id };
        let listener =
            listeners_of(&self.cluster, namespace, &scale_set).into_iter().find(|it| !it.is_deleted());
        let may_start = match listener.as_deref().and_then(clean_up_only_from) {
            Some(from) if from <= clock::now() => false,
            _ if access.granted.is_none() => true,
            // A tenant can keep its scale set from being reconciled, so this does not rely on the listener alone.
            from => {
                let find = || find_loss(&self.cluster, namespace, &spec.github, &access, "");
                let loss =
                    self.losses.try_get((namespace.to_owned(), scale_set), CHECK_GRANT_EVERY, find).await?;
                loss.is_none() || loss == Some(Loss::Deleted) && from.is_some()
            }
        };
        if !may_start {
            return Err(Problem::new(Reason::Starting, "Its scale set starts no runners now, and says why."));
        }
        let is_scope_shared = self.owners.lock().iter().any(|(other, owners)| {
            other != namespace
                && owners
                    .iter()
                    .any(|(it, ownership)| it.url == access.url && ownership.access.is_credible_to(&access))
        });
        let client = self.client(&access)?;
        Ok(if is_scope_shared { client.for_tenant(namespace) } else { client })
    }

    pub async fn for_scale_set(
        &self,
        namespace: &str,
        config: &GitHubConfig,
        id: i64,
    ) -> Result<Client, Problem> {
        Ok(self.client(&self.access(namespace, config, id).await?)?)
    }

    /// The access that last worked for the scale set, or else the namespace's own that `config` gives.
    ///
    /// A tenant can write any ID into an object, so a shared credential is never read for one.
    pub async fn access(&self, namespace: &str, config: &GitHubConfig, id: i64) -> Result<Access, Problem> {
        let scale_set = ScaleSetId::of(config, id)?;
        if let Some(access) = self.owned(namespace, &scale_set) {
            return Ok(access);
        }
        let read = || async {
            match self.proven(namespace, &scale_set).await? {
                Some(access) => Ok(access),
                None => self.reader(namespace).read_access(config, None).await,
            }
        };
        self.unowned.try_get((namespace.to_owned(), scale_set.clone()), REREAD_AFTER, read).await
    }

    /// The access with which the namespace has found or made this scale set, if it has.
    pub async fn proven(&self, namespace: &str, scale_set: &ScaleSetId) -> Result<Option<Access>, Problem> {
        match (self.owned(namespace, scale_set), listeners_of(&self.cluster, namespace, scale_set).first()) {
            (None, Some(listener)) => read_listeners_copy(&self.cluster, listener).await,
            (owned, _) => Ok(owned),
        }
    }

    fn owned(&self, namespace: &str, scale_set: &ScaleSetId) -> Option<Access> {
        Some(self.owners.lock().get(namespace)?.get(scale_set)?.access.clone())
    }
}

pub fn served_by(listener: &AutoscalingListener) -> Key {
    Key::new(&listener.spec.autoscaling_runner_set_namespace, &listener.spec.autoscaling_runner_set_name)
}

pub fn clean_up_only_from(listener: &AutoscalingListener) -> Option<Timestamp> {
    listener.annotation(annotation::CLEAN_UP_ONLY_FROM)?.parse().ok()
}

fn serves(AutoscalingListener { spec, .. }: &AutoscalingListener, scale_set: &ScaleSetId) -> bool {
    spec.runner_scale_set_id == scale_set.id && config_url(&spec.github).as_ref() == Ok(&scale_set.url)
}

fn listeners_of(cluster: &Cluster, namespace: &str, scale_set: &ScaleSetId) -> Vec<Arc<AutoscalingListener>> {
    cluster
        .listeners
        .filter(|it| it.spec.autoscaling_runner_set_namespace == namespace && serves(it, scale_set))
}

/// The listener's Secret holds the access that last worked, so this survives a restart.
async fn read_listeners_copy(
    cluster: &Cluster,
    listener: &AutoscalingListener,
) -> Result<Option<Access>, Problem> {
    let secret =
        secrets::find(&cluster.client, &cluster.namespace, &listener_secret(listener.name_str())).await?;
    let data = secret.map(secrets::data).unwrap_or_default();
    let access = data.get(secret_key::LISTENER_ACCESS).and_then(|json| Access::from_json(json).ok());
    let id = data.get(secret_key::SCALE_SET_ID).map(Vec::as_slice);
    Ok(access.filter(|it| it.may_reach(listener.spec.runner_scale_set_id, id)))
}
