//! Every version of every object that a scenario's promises are about.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use paddock_sim::Control;
use parking_lot::Mutex;
use reqwest::{Method, Response};
use serde::Deserialize;
use tokio::task::JoinSet;

use crate::GitHub;
use crate::cluster::kinds::{EVENTS, LISTENERS, PODS, POOLS, RUNNERS, SCALE_SETS, SECRETS};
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
        let kinds = [SCALE_SETS, POOLS, RUNNERS, PODS, SECRETS, EVENTS].map(|kind| (runners, kind));
        for (api, kind) in kinds.into_iter().chain([(system, LISTENERS)]) {
            // Version 0 starts from the API server's cache. The default waits for a signal that older etcds never send.
            let request =
                api.request(Method::GET, kind, "").query(&[("watch", "true"), ("resourceVersion", "0")]);
            let response = runtime.block_on(async { request.send().await })?.error_for_status()?;
            let record = record.clone();
            let watch = async move {
                let ended = follow(response, kind, &record).await;
                record.lock().gap = ended.err();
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

async fn follow(mut response: Response, kind: Kind, record: &Mutex<Record>) -> Result<()> {
    #[derive(Deserialize)]
    struct WatchEvent {
        r#type: Verb,
        object: Object,
    }

    let mut pending = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        pending.extend_from_slice(&chunk);
        while let Some(end) = pending.iter().position(|byte| *byte == b'\n') {
            let line: Vec<u8> = pending.drain(..=end).collect();
            let WatchEvent { r#type: verb, object } = serde_json::from_slice(&line)?;
            let version = object.text("/metadata/resourceVersion").parse()?;
            record
                .lock()
                .changes
                .insert(version, Arc::new(Change { kind, verb, object, seen: Instant::now() }));
        }
    }
    bail!("the watch on {} ended", kind.plural)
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
