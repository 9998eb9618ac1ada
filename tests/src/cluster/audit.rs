//! The API server's own record of what ServiceAccounts asked of it, and of simulated nodes' reports on pods.

use std::cell::RefCell;
use std::fmt;
use std::fs::File;
use std::io::{BufRead, BufReader, Seek, SeekFrom};
use std::path::PathBuf;

use anyhow::Result;
use jiff::Timestamp;
use paddock_sim::api_server;
use serde::Deserialize;

use crate::simulation;

thread_local! {
    /// The requests of the simulation that has this thread.
    static SIMULATED: RefCell<Vec<Request>> = RefCell::default();
}

pub(super) const POLICY: &str = "
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules:
- {level: Metadata, userGroups: ['system:serviceaccounts']}
- {level: Metadata, users: [admin], verbs: [patch], resources: [{group: '', resources: [pods/status]}]}
";

/// The part of the audit log that was written after this value was made.
pub struct Audit {
    file: PathBuf,
    start: u64,
}

#[derive(Clone)]
pub struct Request {
    pub user: String,
    /// That of the ServiceAccount; empty for anybody else.
    pub user_namespace: String,
    pub verb: String,
    /// With its subresource, as in `pods/log`.
    pub resource: String,
    pub namespace: String,
    pub name: String,
    pub status: usize,
    /// Why it was refused, if it was.
    pub message: String,
    pub received: Timestamp,
    pub answered: Timestamp,
}

impl Audit {
    pub(super) fn from_now(file: PathBuf) -> Result<Self> {
        if let Some(simulation) = simulation::current() {
            simulation.api.on_answer(|request, refusal| {
                SIMULATED.with_borrow_mut(|it| it.extend(Request::simulated(request, refusal)));
            });
            return Ok(Self { start: 0, file });
        }
        Ok(Self { start: file.metadata()?.len(), file })
    }

    /// The requests of the ServiceAccounts in a namespace.
    pub fn requests_from(&self, namespace: &str) -> Result<Vec<Request>> {
        if simulation::current().is_some() {
            return Ok(SIMULATED
                .with_borrow(Clone::clone)
                .into_iter()
                .filter(|it| it.user_namespace == namespace)
                .collect());
        }
        Ok(self.read(&format!("\"username\":\"system:serviceaccount:{namespace}:"))?.0)
    }

    /// Everybody's requests since the last call, which this value then forgets.
    pub fn read_on(&mut self) -> Result<Vec<Request>> {
        let (requests, end) = self.read("")?;
        self.start = end;
        Ok(requests)
    }

    /// Also returns where the last whole line ends.
    fn read(&self, containing: &str) -> Result<(Vec<Request>, u64)> {
        let mut file = BufReader::new(File::open(&self.file)?);
        let mut end = file.seek(SeekFrom::Start(self.start))?;
        let (mut requests, mut line) = (Vec::new(), Vec::new());
        while file.read_until(b'\n', &mut line)? > 0 && line.ends_with(b"\n") {
            end += u64::try_from(line.len())?;
            // The first line may be cut short.
            let wanted = str::from_utf8(&line).ok().filter(|line| line.contains(containing));
            requests.extend(wanted.and_then(|line| serde_json::from_str(line).ok()).map(Request::new));
            line.clear();
        }
        Ok((requests, end))
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Event {
    verb: String,
    user: User,
    #[serde(default)]
    object_ref: Target,
    #[serde(default)]
    response_status: Answer,
    request_received_timestamp: Timestamp,
    stage_timestamp: Timestamp,
}

#[derive(Deserialize)]
struct User {
    username: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Target {
    resource: String,
    subresource: String,
    namespace: String,
    name: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Answer {
    code: usize,
    message: String,
}

impl Request {
    fn new(event: Event) -> Self {
        let Target { resource, subresource, namespace, name } = event.object_ref;
        let mut user = event.user.username.rsplit(':').map(String::from);
        Self {
            user: user.next().unwrap_or_default(),
            user_namespace: user.next().unwrap_or_default(),
            verb: event.verb,
            resource: if subresource.is_empty() { resource } else { format!("{resource}/{subresource}") },
            namespace,
            name,
            status: event.response_status.code,
            message: event.response_status.message,
            received: event.request_received_timestamp,
            answered: event.stage_timestamp,
        }
    }

    fn simulated(request: &api_server::Request, refusal: Option<&api_server::Error>) -> Option<Self> {
        let api_server::Request { user, verb, resource, subresource, namespace, name, .. } = request;
        let (user_namespace, user) = user.strip_prefix("system:serviceaccount:")?.split_once(':')?;
        Some(Self {
            user: user.to_owned(),
            user_namespace: user_namespace.to_owned(),
            verb: verb.clone(),
            resource: format!("{resource}/{subresource}").trim_end_matches('/').to_owned(),
            namespace: namespace.clone(),
            name: name.clone(),
            status: refusal.map_or(if verb == "create" { 201 } else { 200 }, |it| it.code.into()),
            message: refusal.map(|it| it.message.clone()).unwrap_or_default(),
            received: paddock_clock::now(),
            answered: paddock_clock::now(),
        })
    }

    /// A write other than a leader's heartbeat, or its dry run of an eviction.
    pub fn is_work(&self) -> bool {
        !["get", "list", "watch"].contains(&self.verb.as_str())
            && !["leases", "pods/eviction"].contains(&self.resource.as_str())
    }
}

impl fmt::Debug for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { user, verb, resource, namespace, name, status, message, .. } = self;
        write!(f, "{user}: {verb} {resource} {namespace}/{name} -> {status} {message}")
    }
}
