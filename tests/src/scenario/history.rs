//! Every version of every object that a scenario's promises are about.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use paddock_sim::Control;
use parking_lot::Mutex;
use reqwest::{Method, Response};
use serde::Deserialize;
use tokio::task::JoinSet;

use crate::GitHub;
use crate::cluster::kinds::{
    ALL_CLASSIC, CLAIMS, EVENTS, LISTENERS, PODS, POOLS, RUNNERS, SCALE_SETS, SECRETS,
};
use crate::cluster::{Api, Kind, Object};
use crate::net::runtime;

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

impl Change {
    fn parse(kind: Kind, line: &[u8]) -> Result<Self> {
        #[derive(Deserialize)]
        struct WatchEvent {
            r#type: Verb,
            object: Object,
        }
        let event: WatchEvent =
            serde_json::from_slice(line).with_context(|| String::from_utf8_lossy(line).into_owned())?;
        Ok(Self { kind, verb: event.r#type, object: event.object, seen: Instant::now() })
    }
}

#[derive(Default)]
struct Record {
    /// By resource version. One etcd numbers all kinds, so this is the order in which things really happened.
    changes: BTreeMap<u64, Arc<Change>>,
    most_registrations: usize,
    gap: Option<anyhow::Error>,
}

pub struct History {
    record: Arc<Mutex<Record>>,
    _watches: JoinSet<()>,
}

impl History {
    pub(super) fn record(runners: &Api, system: &Api, github: &GitHub) -> Result<Self> {
        let (runtime, record) = (runtime()?, Arc::<Mutex<Record>>::default());
        let mut watches = JoinSet::new();
        let kinds =
            [SCALE_SETS, POOLS, RUNNERS, PODS, SECRETS, CLAIMS, EVENTS].into_iter().chain(ALL_CLASSIC);
        for (api, kind) in kinds.map(|kind| (runners, kind)).chain([(system, LISTENERS)]) {
            // Version 0 starts from the API server's cache. The default waits for a signal that older etcds
            // never send.
            let first = runtime.block_on(watch_from(api, kind, 0))?;
            let (api, record) = (api.clone(), record.clone());
            let watch = async move {
                let Err(gap) = follow(&api, kind, first, &record).await;
                record.lock().gap = Some(gap);
            };
            watches.spawn_on(watch, runtime.handle());
        }
        watches.spawn_on(count_registrations(github.control().clone(), record.clone()), runtime.handle());
        Ok(Self { record, _watches: watches })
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

async fn follow(api: &Api, kind: Kind, mut watch: Response, record: &Mutex<Record>) -> Result<Infallible> {
    let (mut version, mut alive) = (0, 0);
    loop {
        let mut pending = Vec::new();
        while let Some(chunk) = watch.chunk().await? {
            pending.extend_from_slice(&chunk);
            while let Some(end) = pending.iter().position(|byte| *byte == b'\n') {
                let change = Change::parse(kind, pending.drain(..=end).as_slice())?;
                version = change.object.text("/metadata/resourceVersion").parse()?;
                alive += i64::from(change.verb == Verb::Added) - i64::from(change.verb == Verb::Deleted);
                record.lock().changes.insert(version, Arc::new(change));
            }
        }
        // The API server drops a watcher that falls behind. It also does when the kind's CRD changes, and then
        // forgets the old versions, which is no loss while there is no object.
        watch = watch_from(api, kind, if alive == 0 { 0 } else { version }).await?;
    }
}

async fn count_registrations(github: Control, record: Arc<Mutex<Record>>) {
    while let Ok(state) = github.state().await {
        {
            let most = &mut record.lock().most_registrations;
            *most = state.runners.len().max(*most);
        }
        tokio::time::sleep(Duration::from_millis(200)).await;
    }
}
