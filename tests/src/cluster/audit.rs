//! The API server's own record of what ServiceAccounts asked of it.

use std::fmt;
use std::fs::File;
use std::io::{BufRead, BufReader, Seek, SeekFrom};
use std::path::PathBuf;

use anyhow::Result;

use super::Object;

pub(super) const POLICY: &str = "
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules: [{level: Metadata, userGroups: ['system:serviceaccounts']}]
";

/// The part of the audit log that was written after this value was made.
pub struct Audit {
    file: PathBuf,
    start: u64,
}

pub struct Request {
    pub user: String,
    pub verb: String,
    /// With its subresource, as in `pods/log`.
    pub resource: String,
    pub namespace: String,
    pub name: String,
    pub status: usize,
    /// Why it was refused, if it was.
    pub message: String,
}

impl Audit {
    pub(super) fn from_now(file: PathBuf) -> Result<Self> {
        Ok(Self { start: file.metadata()?.len(), file })
    }

    /// The requests of the ServiceAccounts in a namespace.
    pub fn requests_from(&self, namespace: &str) -> Result<Vec<Request>> {
        let accounts = format!("\"username\":\"system:serviceaccount:{namespace}:");
        let mut file = BufReader::new(File::open(&self.file)?);
        file.seek(SeekFrom::Start(self.start))?;
        let lines = file.lines().map_while(Result::ok).filter(|line| line.contains(&accounts));
        // The first and the last line may be cut short.
        Ok(lines
            .filter_map(|line| serde_json::from_str(&line).ok())
            .map(|event| Request::new(&event))
            .collect())
    }
}

impl Request {
    fn new(event: &Object) -> Self {
        let resource = [event.text("/objectRef/resource"), event.text("/objectRef/subresource")].join("/");
        Self {
            user: event.text("/user/username").rsplit(':').next().unwrap_or_default().to_owned(),
            verb: event.text("/verb").to_owned(),
            resource: resource.trim_end_matches('/').to_owned(),
            namespace: event.text("/objectRef/namespace").to_owned(),
            name: event.text("/objectRef/name").to_owned(),
            status: event.count("/responseStatus/code"),
            message: event.text("/responseStatus/message").to_owned(),
        }
    }

    /// A write other than a leader's heartbeat.
    pub fn is_work(&self) -> bool {
        !["get", "list", "watch"].contains(&self.verb.as_str()) && self.resource != "leases"
    }
}

impl fmt::Debug for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { user, verb, resource, namespace, name, status, message } = self;
        write!(f, "{user}: {verb} {resource} {namespace}/{name} -> {status} {message}")
    }
}
