//! Goes on removing the scale sets that outlived their objects.
//!
//! Each is noted, with its access, in one Secret in Paddock's namespace, which exists only while it holds any.

use std::collections::{BTreeMap, HashSet};
use std::time::Duration;

use futures::future::join_all;
use jiff::Timestamp;
use k8s_openapi::ByteString;
use k8s_openapi::api::core::v1::Secret;
use k8s_openapi::api::rbac::v1::Role;
use kube::Resource;
use kube::api::{ObjectMeta, Patch, PatchParams, PostParams};
use paddock_api::{Problem, Reason};
use paddock_clock as clock;
use paddock_engine::time::{after, doubling};
use paddock_github::{Access, Client, ConfigUrl, Error, ErrorKind, Removal};
use paddock_kube::{Object, OrProblem, code, secrets};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::sync::Notify;
use tokio::time::timeout;

use super::ScaleSets;
use super::registration::{ScaleSetRef, users_of};
use crate::cluster::Cluster;
use crate::github::ScaleSetId;
use crate::pool::digest;

const FIRST_RETRY: Duration = Duration::from_secs(1);
const LONGEST_RETRY: Duration = Duration::from_mins(1);
/// By then GitHub has deleted the set itself.
const KEEP_FOR: Duration = Duration::from_hours(7 * 24);
/// An abandoned session lapses in about 90 seconds. One that outlasts this is another cluster's, or ARC's.
const TAKEN_UP_AFTER: Duration = Duration::from_mins(3);

pub struct LateRemovals {
    secret_name: String,
    /// It owns the Secret. The chart always makes it, so uninstalling Paddock leaves no credential.
    role_name: String,
    added: Notify,
    /// Held across each change of the Secret.
    writing: tokio::sync::Mutex<()>,
    under_way: Mutex<HashSet<ScaleSetId>>,
}

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
struct Note {
    #[serde(rename = "lead")]
    reference: ScaleSetRef,
    access: Value,
    /// Our listener's, which GitHub could not be asked to close.
    sessions: Vec<String>,
    /// The UID of the object whose scale set it was.
    left_by: String,
    since: Timestamp,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Progress {
    Done,
    Unfinished,
    /// Somebody holds its session.
    Contested,
    /// Nobody does, but another cluster's listener may be between two sessions.
    Free,
}

/// What the last try found of each note's session, and when to try again.
type Probes = BTreeMap<String, (Progress, Timestamp)>;

impl LateRemovals {
    pub fn new(controller: &str) -> Self {
        let (added, writing, under_way) = Default::default();
        Self {
            secret_name: format!("{controller}-removals"),
            role_name: format!("{controller}-internal"),
            added,
            writing,
            under_way,
        }
    }

    pub fn is_under_way(&self, scale_set: &ScaleSetId) -> bool {
        self.under_way.lock().contains(scale_set)
    }

    pub(super) async fn has(
        &self,
        cluster: &Cluster,
        set: &impl Object,
        url: &ConfigUrl,
        reference: &ScaleSetRef,
    ) -> bool {
        let secret = secrets::api(&cluster.client, &cluster.namespace).get_opt(&self.secret_name).await;
        secret.ok().flatten().is_some_and(|it| secrets::data(it).contains_key(&key(set, url, reference)))
    }

    pub(super) async fn add(
        &self,
        cluster: &Cluster,
        set: &impl Object,
        access: &Access,
        reference: ScaleSetRef,
        sessions: Vec<String>,
    ) -> Result<(), Problem> {
        let key = key(set, &access.url, &reference);
        let access = serde_json::from_slice(&access.to_json()).unwrap_or_default();
        let left_by = set.uid_str().to_owned();
        let note = json!(Note { reference, access, sessions, left_by, since: clock::now() }).to_string();
        match self.store(cluster, key, ByteString(note.into())).await {
            // The Secret is full, forbidden or without an owner, and trying again would hold the deletion for ever.
            Err(error) if matches!(code(&error), Some(400 | 403 | 404 | 413 | 422)) => Err(Problem::new(
                Reason::LeftAtGitHub,
                format!("Cannot write Secret {}: {error}", self.secret_name),
            )),
            stored => stored.or_problem("note a scale set for removal").inspect(|()| self.added.notify_one()),
        }
    }

    async fn store(&self, cluster: &Cluster, key: String, note: ByteString) -> kube::Result<()> {
        let _writing = self.writing.lock().await;
        let (api, data) = (secrets::api(&cluster.client, &cluster.namespace), BTreeMap::from([(key, note)]));
        let patch = Patch::Merge(json!({ "data": data }));
        match api.patch_metadata(&self.secret_name, &PatchParams::default(), &patch).await {
            Err(error) if code(&error) == Some(404) => {}
            patched => return patched.map(drop),
        }
        let roles = cluster.api::<Role>(&cluster.namespace);
        let owner_references = roles.get(&self.role_name).await?.owner_ref(&()).map(|role| vec![role]);
        let metadata =
            ObjectMeta { name: Some(self.secret_name.clone()), owner_references, ..ObjectMeta::default() };
        let secret = Secret { metadata, data: Some(data), ..Secret::default() };
        api.create(&PostParams::default(), &secret).await.map(drop)
    }

    pub async fn follow(&self, context: &ScaleSets) {
        context.cluster.caches_filled().await;
        let (mut rounds, mut probes) = (0_u32, Probes::new());
        loop {
            let outcome = self.round(context, &mut probes).await;
            let is_done = outcome.inspect_err(|problem| tracing::warn!("{}", problem.message)) == Ok(true);
            rounds = rounds.saturating_add(1);
            let pause = if is_done { Duration::MAX } else { doubling(FIRST_RETRY, LONGEST_RETRY, rounds) };
            if timeout(pause, self.added.notified()).await.is_ok() {
                rounds = 0;
            }
        }
    }

    /// Returns whether nothing is left.
    async fn round(&self, context: &ScaleSets, probes: &mut Probes) -> Result<bool, Problem> {
        let cluster = &*context.cluster;
        let api = secrets::api(&cluster.client, &cluster.namespace);
        let read = async || api.get_opt(&self.secret_name).await.or_problem("read the scale sets to remove");
        let Some(secret) = read().await? else { return Ok(true) };
        let (mut notes, now) = (secrets::data(secret), clock::now());
        probes.retain(|key, _| notes.contains_key(key));
        // Trying meanwhile could catch the other listener between two sessions.
        notes.retain(|key, _| probes.get(key).is_none_or(|(_, due)| *due <= now));
        let was_free = |key| probes.get(key).is_some_and(|(found, _)| *found == Progress::Free);
        let outcomes =
            join_all(notes.iter().map(|(key, note)| self.pursue(context, note, was_free(key)))).await;

        let mut done = Vec::new();
        for (key, progress) in notes.into_keys().zip(outcomes) {
            let again_in = |pause| (progress, after(clock::now(), pause));
            match (progress, probes.remove(&key)) {
                (Progress::Unfinished, _) => {}
                (Progress::Done, _) | (Progress::Contested, Some((Progress::Contested, _))) => done.push(key),
                (Progress::Contested, _) => _ = probes.insert(key, again_in(TAKEN_UP_AFTER)),
                (Progress::Free, _) => _ = probes.insert(key, again_in(cluster.settings.deadlines().github)),
            }
        }

        let _writing = self.writing.lock().await;
        let Some(secret) = read().await? else { return Ok(true) };
        // Notes may have been added meanwhile.
        let (uid, notes) = (secret.uid_str().to_owned(), secrets::data(secret));
        done.retain(|key| notes.contains_key(key));
        if done.len() == notes.len() {
            let deleted = secrets::delete(&cluster.client, &cluster.namespace, &self.secret_name, &uid).await;
            return deleted.or_problem("delete the list of scale sets to remove").map(|()| true);
        }
        if !done.is_empty() {
            let data: Value = done.into_iter().map(|key| (key, Value::Null)).collect();
            let patch = Patch::Merge(json!({ "data": data }));
            let patched = api.patch_metadata(&self.secret_name, &PatchParams::default(), &patch).await;
            patched.or_problem("shorten the list of scale sets to remove")?;
        }
        Ok(false)
    }

    async fn pursue(&self, context: &ScaleSets, note: &[u8], was_free: bool) -> Progress {
        let note =
            serde_json::from_slice(note).ok().filter(|it: &Note| clock::now() < after(it.since, KEEP_FOR));
        let access = note.as_ref().and_then(|it| Access::from_json(it.access.to_string().as_bytes()).ok());
        let Some((note, access)) = note.zip(access) else { return Progress::Done };
        self.remove(context, &note, &access, was_free).await.unwrap_or_else(|problem| {
            tracing::warn!(url = %access.url, id = note.reference.id, "a scale set is still to be removed: {}", problem.message);
            Progress::Unfinished
        })
    }

    async fn remove(
        &self,
        context: &ScaleSets,
        note: &Note,
        access: &Access,
        was_free: bool,
    ) -> Result<Progress, Problem> {
        let github = context.github.client(access)?;
        let Some(id) = note.reference.resolve(&github).await? else { return Ok(Progress::Done) };
        let scale_set = ScaleSetId { url: access.url.clone(), id };

        // Marked first, so that either this sees a new object's claim or that object sees the mark.
        if !self.under_way.lock().insert(scale_set.clone()) {
            return Ok(Progress::Unfinished);
        }
        let users = users_of(&context.cluster, &scale_set);
        // The status of the note's own object may have yet to let go of the set.
        let outcome = if users.iter().any(|it| !it.is_deleted() && it.uid_str() != note.left_by) {
            Ok(Progress::Done)
        } else if !users.is_empty() || context.github.is_owned(&scale_set) {
            Ok(Progress::Unfinished)
        } else {
            remove_unless_listened_to(&github, id, &note.sessions, was_free).await.map_err(Problem::from)
        };
        self.under_way.lock().remove(&scale_set);
        outcome
    }
}

fn key(set: &impl Object, url: &ConfigUrl, reference: &ScaleSetRef) -> String {
    digest(&(set.uid_str(), url.to_string(), reference))
}

/// A scale set has one session, so getting it twice, some time apart, shows that no other cluster has taken
/// the set up.
async fn remove_unless_listened_to(
    github: &Client,
    id: i64,
    own_sessions: &[String],
    was_free: bool,
) -> Result<Progress, Error> {
    for session in own_sessions {
        github.close_session(id, session).await?;
    }
    let session = match github.open_session(id, "paddock-controller").await {
        Err(error) if error.kind() == ErrorKind::SessionConflict => return Ok(Progress::Contested),
        Err(error) if error.kind() == ErrorKind::ScaleSetNotFound => return Ok(Progress::Done),
        opened => opened?,
    };
    if !was_free {
        return github.close_session(id, session.id()).await.map(|()| Progress::Free);
    }
    let removal = github.delete_scale_set(id).await;
    if let Ok(Removal::Removed) = removal {
        tracing::info!(id, "removed a scale set that had outlived its object");
        return Ok(Progress::Done);
    }
    github.close_session(id, session.id()).await?;
    removal.map(|_| Progress::Unfinished)
}

#[cfg(test)]
mod tests {
    use paddock_github::{Clients, Credential, CredentialSource, ScaleSetSpec};
    use paddock_sim::{Options, Simulator};

    use super::*;

    #[tokio::test]
    async fn a_session_protects_a_scale_set_unless_it_is_our_own_and_one_free_probe_removes_nothing() {
        let sim = Simulator::start(Options::default()).await.unwrap();
        let token =
            Credential::from_secret(&[("github_token".to_owned(), sim.token().into())].into()).unwrap();
        let url = format!("{}/acme", sim.url()).parse().unwrap();
        let access =
            Access { url, credential: CredentialSource::Given(token), proxy: None, ca: None, granted: None };
        let github = Clients::new("test").get(&access).unwrap();
        let spec = ScaleSetSpec { name: "ci".into(), group_id: 1, extra_labels: Vec::new() };
        let id = github.create_scale_set(&spec).await.unwrap().id;
        let session = [github.open_session(id, "anybody").await.unwrap().id().to_owned()];

        let remove =
            async |own, was_free| remove_unless_listened_to(&github, id, own, was_free).await.unwrap();
        assert_eq!(remove(&[][..], true).await, Progress::Contested);
        assert_eq!(remove(&session, false).await, Progress::Free);
        assert!(github.scale_set(id).await.unwrap().is_some());
        for _ in 0..2 {
            assert_eq!(remove(&session, true).await, Progress::Done);
            assert_eq!(github.scale_set(id).await.unwrap(), None);
        }
    }
}
