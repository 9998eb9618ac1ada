//! Every version of every object that a scenario's promises are about.

use std::collections::{BTreeMap, HashMap};
use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use paddock_sim::Control;
use paddock_sim::api_server::ApiServer;
use parking_lot::Mutex;
use reqwest::{Method, Response};
use serde::Deserialize;
use serde_json::Value;
use tokio::task::JoinSet;
use tokio::time::Instant;

use crate::cluster::kinds::{
    ALL_CLASSIC, CLAIMS, CLASSIC_RUNNERS, EVENTS, LISTENERS, PODS, POOLS, RUNNERS, SCALE_SETS, SECRETS,
};
use crate::cluster::{Api, Kind, Object};
use crate::net::runtime;
use crate::{GitHub, simulation};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum Verb {
    Added,
    Modified,
    Deleted,
}

pub struct Change {
    pub kind: Kind,
    pub verb: Verb,
    pub object: Object,
    pub seen: Instant,
}

#[derive(Deserialize)]
struct WatchEvent {
    r#type: Verb,
    object: Value,
}

#[derive(Default)]
struct Record {
    /// By resource version. One etcd numbers all kinds, so this is the order in which things really happened.
    changes: BTreeMap<(u64, usize), Arc<Change>>,
    most_registrations: usize,
    gap: Option<anyhow::Error>,
    long_run: bool,
}

impl Record {
    fn add(&mut self, version: u64, kind: Kind, verb: Verb, mut object: Value) -> Result<Arc<Change>> {
        // These specs never change, and are most of what there is to keep.
        if self.long_run && verb != Verb::Added && [PODS, RUNNERS, CLASSIC_RUNNERS].contains(&kind) {
            (object["spec"], object["metadata"]["managedFields"]) = Default::default();
        }
        let change =
            Arc::new(Change { kind, verb, object: serde_json::from_value(object)?, seen: Instant::now() });
        self.changes.insert((version, self.changes.len()), change.clone());
        Ok(change)
    }
}

pub struct History {
    record: Arc<Mutex<Record>>,
    _watches: JoinSet<()>,
}

impl History {
    pub(super) fn record(runners: &Api, system: &Api, github: &GitHub) -> Result<Self> {
        let (record, mut watches) = (Arc::<Mutex<Record>>::default(), JoinSet::new());
        let kinds =
            [SCALE_SETS, POOLS, RUNNERS, PODS, SECRETS, CLAIMS, EVENTS].into_iter().chain(ALL_CLASSIC);
        let subjects = kinds.map(|kind| (runners, kind)).chain([(system, LISTENERS)]);
        if let Some(simulation) = simulation::current() {
            let subjects = subjects.map(|(api, kind)| (api.namespace().to_owned(), kind)).collect();
            watches.spawn(follow_writes(simulation.api.clone(), subjects, record.clone()));
            watches.spawn(count_registrations(github.control().clone(), record.clone()));
            return Ok(Self { record, _watches: watches });
        }
        let runtime = runtime()?;
        for (api, kind) in subjects {
            // Version 0 starts from the API server's cache. The default waits for a signal that older etcds
            // never send.
            let first = runtime.block_on(watch_from(api, kind, 0))?;
            let mut follower = Follower {
                api: api.clone(),
                kind,
                record: record.clone(),
                version: 0,
                alive: HashMap::new(),
            };
            let watch = async move {
                let Err(gap) = follower.follow(first).await;
                follower.record.lock().gap = Some(gap);
            };
            watches.spawn_on(watch, runtime.handle());
        }
        watches.spawn_on(count_registrations(github.control().clone(), record.clone()), runtime.handle());
        Ok(Self { record, _watches: watches })
    }

    /// From now on it outlives restarts of the API server, and keeps only the first spec of a runner or pod.
    pub(crate) fn expect_a_long_run(&self) {
        self.record.lock().long_run = true;
    }

    /// Oldest first.
    pub fn changes(&self) -> Vec<Arc<Change>> {
        self.record.lock().changes.values().cloned().collect()
    }

    /// Every object of a kind that has existed, as it was when created.
    pub fn objects(&self, kind: Kind) -> Vec<Object> {
        let created = self.changes().into_iter().filter(|it| it.kind == kind && it.verb == Verb::Added);
        created.map(|change| change.object.clone()).collect()
    }

    /// Every version of one object.
    pub fn versions(&self, kind: Kind, name: &str) -> Vec<Object> {
        let of_it = self.changes().into_iter().filter(|it| it.kind == kind && it.object.name() == name);
        of_it.map(|change| change.object.clone()).collect()
    }

    /// The most objects of a kind that existed at once.
    pub fn peak(&self, kind: Kind) -> usize {
        let (mut count, mut peak) = (0_usize, 0);
        for change in self.changes().iter().filter(|it| it.kind == kind) {
            count =
                count + usize::from(change.verb == Verb::Added) - usize::from(change.verb == Verb::Deleted);
            peak = peak.max(count);
        }
        peak
    }

    pub(super) fn most_registrations(&self) -> usize {
        self.record.lock().most_registrations
    }

    pub(super) fn check_complete(&self) -> Result<()> {
        self.record.lock().gap.take().map_or(Ok(()), |gap| Err(gap.context("the history has a gap")))
    }
}

/// `followed` has namespaces and kinds.
async fn follow_writes(server: ApiServer, subjects: Vec<(String, Kind)>, record: Arc<Mutex<Record>>) {
    let mut version = 0;
    loop {
        let write = server.next_write(version).await;
        version = write.version;
        let is_it = |(namespace, kind): &&(String, Kind)| {
            *namespace == write.key.namespace && kind.plural == write.key.resource
        };
        let Some((_, kind)) = subjects.iter().find(is_it) else { continue };
        let (verb, object) = match (write.before, write.after) {
            (None, after) => (Verb::Added, after),
            (before, None) => (Verb::Deleted, before),
            (_, after) => (Verb::Modified, after),
        };
        let mut record = record.lock();
        if let Err(gap) = record.add(version as u64, *kind, verb, serde_json::json!(object)) {
            record.gap = Some(gap);
        }
    }
}

async fn watch_from(api: &Api, kind: Kind, version: u64) -> Result<Response> {
    let query = [("watch", "true"), ("resourceVersion", &version.to_string())];
    loop {
        let response = api.request(Method::GET, kind, "").query(&query).send().await?;
        // That is the answer while the first request for a kind fills its cache.
        if response.status() != reqwest::StatusCode::TOO_MANY_REQUESTS {
            return Ok(response.error_for_status()?);
        }
        tokio::time::sleep(Duration::from_millis(200)).await;
    }
}

struct Follower {
    api: Api,
    kind: Kind,
    record: Arc<Mutex<Record>>,
    version: u64,
    /// By UID.
    alive: HashMap<String, Arc<Change>>,
}

impl Follower {
    async fn follow(&mut self, mut watch: Response) -> Result<Infallible> {
        loop {
            let read = self.read(watch).await;
            if self.record.lock().long_run {
                watch = self.bridge_gap().await;
                continue;
            }
            // The API server drops a watcher that falls behind. It also does when the kind's CRD changes, and
            // then forgets the old versions, which is no loss while there is no object.
            read?;
            watch = watch_from(&self.api, self.kind, if self.alive.is_empty() { 0 } else { self.version })
                .await?;
        }
    }

    async fn read(&mut self, mut watch: Response) -> Result<()> {
        let mut pending = Vec::new();
        while let Some(chunk) = watch.chunk().await? {
            pending.extend_from_slice(&chunk);
            while let Some(end) = pending.iter().position(|byte| *byte == b'\n') {
                let line: Vec<_> = pending.drain(..=end).collect();
                let event: WatchEvent = serde_json::from_slice(&line)
                    .with_context(|| String::from_utf8_lossy(&line).into_owned())?;
                self.version = version_of(&event.object)?;
                self.note(self.version, event.r#type, event.object)?;
            }
        }
        Ok(())
    }

    fn note(&mut self, version: u64, verb: Verb, object: Value) -> Result<()> {
        let change = self.record.lock().add(version, self.kind, verb, object)?;
        let uid = change.object.text("/metadata/uid").to_owned();
        match verb {
            Verb::Deleted => self.alive.remove(&uid),
            _ => self.alive.insert(uid, change),
        };
        Ok(())
    }

    /// An API server that has restarted has no old versions. What changed meanwhile is recorded as of the
    /// moment when the watch broke, and a new object as if it had been there before.
    async fn bridge_gap(&mut self) -> Response {
        let broke_at = self.record.lock().changes.last_key_value().map_or(0, |((version, _), _)| *version);
        loop {
            match self.relist(broke_at).await {
                Ok(watch) => return watch,
                Err(_) => tokio::time::sleep(Duration::from_millis(100)).await,
            }
        }
    }

    async fn relist(&mut self, as_of: u64) -> Result<Response> {
        let list = self.api.request(Method::GET, self.kind, "").send().await?.error_for_status()?;
        let list: Value = list.json().await?;
        let mut gone = self.alive.clone();
        for object in list["items"].as_array().into_iter().flatten() {
            gone.remove(object["metadata"]["uid"].as_str().unwrap_or_default());
            self.note(as_of, Verb::Modified, object.clone())?;
        }
        gone.values().try_for_each(|last| self.note(as_of, Verb::Deleted, (*last.object).clone()))?;
        watch_from(&self.api, self.kind, version_of(&list)?).await
    }
}

fn version_of(object: &Value) -> Result<u64> {
    Ok(object["metadata"]["resourceVersion"].as_str().unwrap_or_default().parse()?)
}

async fn count_registrations(github: Control, record: Arc<Mutex<Record>>) {
    while let Ok(state) = github.state().await {
        {
            let most = &mut record.lock().most_registrations;
            *most = state.runners.len().max(*most);
        }
        // The state lists every job that there has been.
        let jobs = u32::try_from(state.jobs.len()).unwrap_or(u32::MAX);
        tokio::time::sleep(Duration::from_millis(200) + Duration::from_micros(200) * jobs).await;
    }
}
