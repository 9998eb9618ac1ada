//! The parts of a `workflow_job` event that matter here. GitHub sends null for much that it has not got yet.

use jiff::Timestamp;
use paddock_engine::autoscale::ledger::{LONGEST_REPOSITORY, LONGEST_RUNNER, News};
use paddock_engine::autoscale::route;
use paddock_engine::history::{JobFacts, Note, text, uncut};
use paddock_engine::warm::Run;
use serde::{Deserialize, Deserializer};

#[derive(Debug, Deserialize)]
pub(crate) struct JobEvent {
    pub action: Action,
    #[serde(rename = "workflow_job")]
    pub job: Job,
    pub repository: Repository,
    enterprise: Option<Enterprise>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Action {
    Queued,
    InProgress,
    Completed,
    /// Such as `waiting`, for an approval.
    #[serde(other)]
    Other,
}

#[derive(Debug, Deserialize)]
pub(crate) struct Job {
    pub id: i64,
    run_id: Option<i64>,
    #[serde(default, deserialize_with = "or_default")]
    pub labels: Vec<String>,
    #[serde(default, deserialize_with = "or_default")]
    pub steps: Vec<Step>,
    pub name: Option<String>,
    pub workflow_name: Option<String>,
    pub head_branch: Option<String>,
    pub conclusion: Option<String>,
    pub created_at: Option<Timestamp>,
    pub started_at: Option<Timestamp>,
    pub completed_at: Option<Timestamp>,
    runner_name: Option<String>,
    /// In the REST API.
    url: Option<String>,
}

#[derive(Debug, Deserialize)]
pub(crate) struct Step {
    pub conclusion: Option<String>,
}

#[derive(Debug, Deserialize)]
#[serde(try_from = "RawRepository")]
pub(crate) struct Repository {
    pub owner: String,
    pub name: String,
    pub full_name: String,
    personal: bool,
}

#[derive(Deserialize)]
struct RawRepository {
    name: String,
    owner: Owner,
}

#[derive(Deserialize)]
struct Owner {
    login: String,
    #[serde(rename = "type")]
    kind: Option<String>,
}

#[derive(Debug, Deserialize)]
struct Enterprise {
    slug: Option<String>,
}

impl TryFrom<RawRepository> for Repository {
    type Error = &'static str;

    /// These names are stored, and go into the paths of calls to GitHub.
    fn try_from(RawRepository { name, owner }: RawRepository) -> Result<Self, Self::Error> {
        let full_name = format!("{}/{name}", owner.login);
        if !is_name(&owner.login) || !is_name(&name) || full_name.len() > LONGEST_REPOSITORY {
            return Err("the repository's name is not one that GitHub allows");
        }
        Ok(Self { personal: owner.kind.as_deref() == Some("User"), owner: owner.login, name, full_name })
    }
}

fn is_name(text: &str) -> bool {
    !matches!(text, "" | "." | "..") && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
}

fn or_default<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(from: D) -> Result<T, D::Error> {
    Option::deserialize(from).map(Option::unwrap_or_default)
}

impl JobEvent {
    pub(crate) fn route(&self) -> route::Job<'_> {
        route::Job {
            repository: &self.repository.full_name,
            organization: (!self.repository.personal).then_some(&self.repository.owner),
            enterprise: self.enterprise.as_ref().and_then(|it| it.slug.as_deref()),
            labels: &self.job.labels,
        }
    }

    /// `None` for an action that changes no demand.
    pub(crate) fn news(&self) -> Option<News> {
        // JSON escapes could make a name longer than the ledger allows for. No pod has such a name.
        let storable = |c: char| if c.is_ascii() && c.escape_default().len() == 1 { c } else { '?' };
        let runner = self.runner().map(|name| name.chars().map(storable).take(LONGEST_RUNNER).collect());
        (self.action != Action::Other).then(|| News {
            id: self.job.id,
            repository: self.repository.full_name.clone(),
            run: self.job.run_id.and_then(|id| {
                Run::new(
                    id,
                    &self.repository.full_name,
                    self.job.workflow_name.as_deref().unwrap_or_default(),
                )
            }),
            runner,
            completed: self.action == Action::Completed,
        })
    }

    /// For the history service. A job without a runner is this cluster's only if it was cancelled while it waited for a
    /// pool, whose `namespace` this is.
    pub(crate) fn note(&self, namespace: Option<&str>, now: Timestamp) -> Option<Note> {
        let job = &self.job;
        let time = |cut: Option<_>| cut.map(|it| uncut(it, now));
        let job = JobFacts {
            number: Some(job.id),
            repository: text(&self.repository.full_name),
            workflow: job.workflow_name.as_deref().and_then(text),
            name: job.name.as_deref().and_then(text),
            run_id: job.run_id,
            queued_at: time(job.created_at),
            started_at: time(job.started_at),
            finished_at: time(job.completed_at),
            result: job.conclusion.as_deref().and_then(JobFacts::result_from),
            ..JobFacts::default()
        };
        match self.runner() {
            Some(runner) => Some(Note { namespace: None, runner: text(runner), job }),
            None if self.job.conclusion.as_deref() == Some("cancelled") => {
                Some(Note { namespace: Some(namespace?.into()), runner: None, job })
            }
            None => None,
        }
    }

    /// The API of the GitHub that sent this, as `HOST:PORT`.
    pub(crate) fn api_address(&self) -> Option<String> {
        Some(paddock_github::address(&self.job.url.as_ref()?.parse().ok()?))
    }

    /// The runner that took the job, if one has.
    pub(crate) fn runner(&self) -> Option<&str> {
        self.job.runner_name.as_deref().filter(|name| !name.is_empty() && self.action != Action::Queued)
    }
}
