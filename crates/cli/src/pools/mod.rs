//! The pools of both APIs in one shape, so that no command has to know which it is looking at.

mod classic;
#[cfg(test)]
pub mod examples;
mod id;
mod objects;

mod query;
mod runner;
mod scale_set;

use std::collections::BTreeMap;

use anyhow::Result;
pub use id::{Kind, PoolId};
use jiff::Timestamp;
use kube::api::ObjectMeta;
pub use objects::Refused;
use paddock_api::{
    Conditions, CredentialState, CredentialStatus, LastFailure, LimitedBy, LimitsStatus, Reason,
    RolloutStatus, RunnerVersionStatus, StageCounts, WarmStatus,
};
use paddock_engine::autoscale::route;
pub use query::Query;
pub use runner::{Job, Runner, State};
use serde_json::Value;

use self::objects::Objects;
use crate::cluster::Cluster;
use crate::installation::Installation;
use crate::output::{self, Line, Tone};

/// What the cluster showed at one moment.
pub struct Snapshot {
    /// By namespace and name.
    pub pools: Vec<Pool>,
    pub installation: Installation,
    /// The kinds that the user may not list.
    pub hidden: Vec<String>,
    pub now: Timestamp,
}

#[derive(Clone, Debug)]
pub struct Pool {
    pub id: PoolId,
    /// Of the object that the user made.
    pub metadata: ObjectMeta,
    pub spec: Value,
    pub conditions: Conditions,
    pub registration: Registration,
    /// The one that its spec names. A Secret may turn out to be a shared one, in another namespace.
    pub credential: Credential,
    /// The one that the controller really uses.
    pub credential_in_use: Option<CredentialStatus>,
    /// The Secrets with a credential that its jobs can read, as `NAMESPACE/NAME`.
    pub exposed_secrets: Vec<String>,
    /// Which jobs it takes. `None` if its spec names no valid scope.
    pub route: Option<Route>,
    /// As the controller has published them. Where it has not, as beside ARC, they are those of the spec.
    pub limits: LimitsStatus,
    /// `None` where the controller has not published them.
    pub stages: Option<StageCounts>,
    /// The runners wanted now.
    pub target: i64,
    /// `None` if nothing counts them.
    pub waiting: Option<Waiting>,
    /// `None` if the user may not list them.
    pub runners: Option<Vec<Runner>>,
    /// The runner container's, if the spec names one.
    pub image: Option<String>,
    pub autoscaler: Option<Autoscaler>,
    pub last_failure: Option<LastFailure>,
    pub warm: Option<WarmStatus>,
    pub rollout: Option<RolloutStatus>,
    pub runner_version: Option<RunnerVersionStatus>,
}

/// Where a pool's runners are at GitHub.
#[derive(Clone, Debug, Default)]
pub struct Registration {
    /// A scale set's URL, if it is valid.
    pub url: Option<String>,
    /// Empty for the default group.
    pub group: String,
    pub scale_set_id: Option<i64>,
    /// Whether GitHub has ever accepted the pool.
    pub was_accepted: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, derive_more::Display)]
pub enum Credential {
    #[display("Secret {namespace}/{name}")]
    Secret { namespace: String, name: String },
    #[display("the vault secret {name}")]
    Vault { name: String },
    /// The one that Paddock was installed with, in a Secret that the user cannot see.
    #[display("the Secret in Paddock's classic.credentials")]
    Installed,
    /// What stands in the name's place may be a token, so it is never shown.
    #[display("the pool's Secret")]
    Misnamed,
}

#[derive(Clone, Debug)]
pub struct Route {
    pub scope: route::Scope,
    /// As the user wrote them. A scale set has no others, and the first is its name.
    pub labels: Vec<String>,
    /// For classic runners, which add labels of their own.
    pub implied: Option<route::Labels>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Waiting {
    pub jobs: usize,
    pub since: Option<Timestamp>,
}

#[derive(Clone, Debug)]
pub struct Autoscaler {
    pub name: String,
    pub conditions: Conditions,
    pub credential: Credential,
}

impl Snapshot {
    /// Of one namespace, or of all.
    pub async fn take(cluster: &Cluster, namespace: Option<&str>) -> Result<Self> {
        let (objects, installation) =
            tokio::join!(Objects::read(cluster, namespace), Installation::find(cluster));
        Ok(Self::of(&objects?, installation?, Timestamp::now()))
    }

    fn of(objects: &Objects, installation: Installation, now: Timestamp) -> Self {
        let mut pools: Vec<_> =
            scale_set::pools(objects).chain(classic::pools(objects, &installation)).collect();
        pools.sort_by(|one, other| one.id.cmp(&other.id));
        Self { pools, installation, hidden: objects.hidden.clone(), now }
    }

    /// Says on standard error what the answer leaves out.
    pub fn admit_gaps(&self) {
        if !self.hidden.is_empty() {
            let text = format!("you may not list {}, so this is incomplete", self.hidden.join(", "));
            output::note(Line::toned(Tone::Warning, "warning: ").plain(text));
        }
    }
}

impl Pool {
    pub fn runners(&self) -> &[Runner] {
        self.runners.as_deref().unwrap_or_default()
    }

    /// Whether [`Self::count`] knows anything.
    pub fn has_counts(&self) -> bool {
        self.stages.is_some() || self.runners.is_some()
    }

    pub fn count(&self, state: State) -> usize {
        let Some(it) = self.stages else {
            return self.runners().iter().filter(|it| it.state == state).count();
        };
        let stages = match state {
            State::Starting => [it.refused, it.unschedulable, it.starting],
            State::Idle => [it.idle, 0, 0],
            State::Busy => [it.busy, 0, 0],
            State::Leaving => [it.failed, it.leaving, it.stranded],
        };
        stages.into_iter().fold(0, i64::saturating_add).try_into().unwrap_or(0)
    }

    /// The pool counts from the pods. Runners without a phase make up the rest of its count, the newest first.
    pub fn longest_starting(&self) -> Option<&Runner> {
        let starting = self.runners().iter().filter(|it| it.state == State::Starting);
        let (known, mut others): (Vec<_>, Vec<_>) = starting.partition(|it| it.has_phase);
        others.sort_by_key(|it| it.created);
        let rest = others.into_iter().rev().take(self.count(State::Starting).saturating_sub(known.len()));
        known.into_iter().chain(rest).min_by_key(|it| it.created)
    }

    /// A CRD that has not been upgraded with Paddock drops the limits, and keeps the warning.
    pub fn is_suspended(&self) -> bool {
        self.limits.limited_by == LimitedBy::Suspension
            || self.conditions.warning().is_some_and(|it| it.reason == Reason::Suspended)
    }

    pub fn waiting_jobs(&self) -> usize {
        self.waiting.map_or(0, |waiting| waiting.jobs)
    }

    /// Whether it starts runners with an earlier credential, while the one that it names does not work.
    pub fn serves_on_last_working(&self) -> bool {
        self.credential_in_use.as_ref().is_some_and(|it| it.state == CredentialState::LastWorking)
    }

    /// Whether its previous template serves its jobs, while a new one is tried or has failed.
    pub fn serves_from_previous_template(&self) -> bool {
        let is_the_problem = |reason| [Reason::RollingOut, Reason::RolloutFailed].contains(&reason);
        self.rollout.as_ref().is_some_and(|it| it.no_fallback.is_none())
            && self.conditions.problem().is_some_and(|it| is_the_problem(it.reason))
    }

    /// Whether it starts no runner because its jobs can read a credential.
    pub fn is_stopped_by_exposure(&self) -> bool {
        self.conditions.problem().is_some_and(|it| it.reason == Reason::CredentialExposed)
    }

    /// The Secret in Paddock's namespace that stands in for the one that `named` names, if the pool uses one.
    pub fn shared_in_place_of(&self, named: &Credential) -> Option<Credential> {
        let in_use = self.credential_in_use.as_ref().filter(|it| it.shared)?;
        let (home, name) = in_use.source.strip_prefix("Secret ")?.split_once('/')?;
        let is_named = match named {
            Credential::Secret { name: named, .. } => named == name,
            other => *other == Credential::Installed && self.credential == *other,
        };
        is_named.then(|| Credential::secret(home, name))
    }

    /// Whether it or its autoscaler names this credential.
    pub fn names(&self, credential: &Credential) -> bool {
        self.credential == *credential
            || self.autoscaler.as_ref().is_some_and(|it| it.credential == *credential)
    }

    pub fn helm_release(&self) -> Option<&str> {
        self.metadata.annotations.as_ref()?.get("meta.helm.sh/release-name").map(String::as_str)
    }
}

impl Credential {
    pub fn secret(namespace: &str, name: &str) -> Self {
        match crate::cluster::object_name(name) {
            Ok(valid) if valid == name.trim() => Self::Secret { namespace: namespace.into(), name: valid },
            _ => Self::Misnamed,
        }
    }
}

/// Objects by the UID of their controlling owner.
struct Children<'a, K>(BTreeMap<&'a str, Vec<&'a K>>);

impl<'a, K: kube::Resource> Children<'a, K> {
    fn index(objects: &'a [K]) -> Self {
        let mut index = BTreeMap::<_, Vec<_>>::new();
        for object in objects {
            if let Some(owner) = owner(object) {
                index.entry(owner.uid.as_str()).or_default().push(object);
            }
        }
        Self(index)
    }

    fn of(&self, owner: &impl kube::Resource) -> &[&'a K] {
        owner.meta().uid.as_deref().and_then(|uid| self.0.get(uid)).map_or(&[], Vec::as_slice)
    }

    /// The one that counts while an older one drains.
    fn current(&self, owner: &impl kube::Resource) -> Option<&'a K> {
        let rank = |it: &&K| (it.meta().deletion_timestamp.is_none(), it.meta().creation_timestamp.clone());
        self.of(owner).iter().copied().max_by_key(rank)
    }
}

fn owner(
    object: &impl kube::Resource,
) -> Option<&k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference> {
    object.meta().owner_references.as_ref()?.iter().find(|it| it.controller == Some(true))
}
