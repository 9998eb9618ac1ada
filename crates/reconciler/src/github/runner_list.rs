//! What GitHub lists in a scope, in terms that both APIs share.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::Timestamp;
use paddock_api::{Problem, Reason};
use paddock_clock as clock;
use paddock_engine::runner::Presence;
use paddock_github::{Client, ListedRunner, Runner};

pub struct RunnerList {
    /// It knows nothing of what happened later.
    pub asked_at: Timestamp,
    /// By name in lower case.
    entries: BTreeMap<String, ListEntry>,
}

#[derive(Clone, Copy)]
pub struct ListEntry {
    pub id: i64,
    pub presence: Presence,
    pub scale_set_id: Option<i64>,
}

impl RunnerList {
    pub(super) fn new<'a>(asked_at: Timestamp, entries: impl Iterator<Item = (&'a str, ListEntry)>) -> Self {
        Self { asked_at, entries: entries.map(|(name, entry)| (name.to_ascii_lowercase(), entry)).collect() }
    }

    /// A server that will not list its runners lists none, which leaves asking about a few at a time.
    pub async fn of_scale_sets(github: &Client) -> Result<Arc<Self>, Problem> {
        let asked_at = clock::now();
        let runners = match github.runners().await.map_err(Problem::from) {
            Err(problem) if problem.reason == Reason::GitHubRejected => {
                tracing::warn!("runners are asked about one by one, and leftovers stay: {}", problem.message);
                Vec::new()
            }
            listed => listed?,
        };
        Ok(Arc::new(Self::new(asked_at, runners.iter().map(|it| (it.name.as_str(), it.into())))))
    }

    pub fn presence(&self, name: &str) -> Presence {
        self.entries.get(&name.to_ascii_lowercase()).map_or(Presence::Absent, |entry| entry.presence)
    }

    pub fn entries(&self) -> impl Iterator<Item = (&String, &ListEntry)> {
        self.entries.iter()
    }
}

impl From<&Runner> for ListEntry {
    fn from(runner: &Runner) -> Self {
        let presence = if runner.offline { Presence::Offline } else { Presence::Online };
        Self { id: runner.id, presence, scale_set_id: Some(runner.scale_set_id) }
    }
}

impl From<&ListedRunner> for ListEntry {
    /// GitHub keeps a silent runner busy until its job times out, and would refuse to remove it.
    fn from(runner: &ListedRunner) -> Self {
        let presence = match (runner.busy, runner.online) {
            (true, _) => Presence::Online,
            (false, true) => Presence::Idle,
            (false, false) => Presence::Offline,
        };
        Self { id: runner.id, presence, scale_set_id: None }
    }
}
