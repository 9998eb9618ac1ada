//! The credential, endpoints and network of classic runners.
//!
//! Secrets are read again every few seconds instead of being watched, so a rotation needs no right to list
//! them, and a burst of runners reads each only once.

use std::collections::{BTreeMap, HashMap};
use std::fmt;
use std::sync::Arc;
use std::time::{Duration, Instant};

use paddock_api::names::secret_key;
use paddock_api::{CredentialsFrom, Problem, Reason};
use paddock_github::{Clients, Quota, RestAccess, RestClient, RestFlags, UnusableAccess};
use parking_lot::Mutex;
use secrecy::ExposeSecret;

use super::problem;
use crate::cluster::{Key, OrProblem, is_name, secrets};

const REREAD_AFTER: Duration = Duration::from_secs(10);
const REREAD_FAILURE_AFTER: Duration = Duration::from_secs(1);
const FORGET_AFTER: Duration = Duration::from_hours(1);
const CONTENTS: &str = "the key github_token, or a GitHub App's keys";

#[derive(Clone, Debug, clap::Args)]
pub struct ClassicFlags {
    /// The Secret, in the controller's namespace, for classic runners that name none of their own
    #[arg(long, value_name = "NAME")]
    classic_credentials_secret: Option<String>,

    #[command(flatten)]
    rest: RestFlags,
}

/// The Secret that a connection comes from.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Source(pub(super) Key);

pub struct Connection {
    pub rest: RestClient,
    /// The pods' `GITHUB_URL`.
    pub web_url: String,
    /// The CA and the proxy, as keys of a runner's Secret.
    pub network: BTreeMap<&'static str, Vec<u8>>,
}

pub struct ClassicConnections {
    clients: Clients,
    flags: ClassicFlags,
    known: Mutex<HashMap<Source, (Instant, Shared)>>,
}

/// Its lock is held while the Secret is read, so that other callers wait for that answer.
type Shared = Arc<tokio::sync::Mutex<Known>>;

#[derive(Default)]
struct Known {
    /// And until when it counts.
    latest: Option<(Result<Arc<Connection>, Problem>, Instant)>,
    last_usable: Option<Arc<Connection>>,
}

impl ClassicConnections {
    pub fn new(clients: Clients, flags: ClassicFlags) -> anyhow::Result<Self> {
        let is_usable = flags.classic_credentials_secret.as_deref().is_none_or(is_name);
        anyhow::ensure!(is_usable, "--classic-credentials-secret is not the name of a Secret");
        Ok(Self { clients, flags, known: Mutex::default() })
    }

    /// The connection for an object in `namespace`. The controller's own Secret is in `home_namespace`.
    pub async fn get(
        &self,
        client: &kube::Client,
        home_namespace: &str,
        namespace: &str,
        from: Option<&CredentialsFrom>,
    ) -> Result<Arc<Connection>, Problem> {
        let source = self.source(home_namespace, namespace, from)?;
        let shared = self.shared(&source);
        let mut known = shared.lock().await;
        if let Some((outcome, _)) = known.latest.as_ref().filter(|(_, until)| Instant::now() < *until) {
            return outcome.clone();
        }
        let outcome = self.read(client, &source).await.map(Arc::new);
        let life = if outcome.is_ok() { REREAD_AFTER } else { REREAD_FAILURE_AFTER };
        known.latest = Some((outcome.clone(), Instant::now() + life));
        outcome.inspect(|connection| known.last_usable = Some(connection.clone()))
    }

    /// For cleaning up, which often comes after the Secret was deleted along with everything else.
    pub async fn get_or_last(
        &self,
        client: &kube::Client,
        home_namespace: &str,
        namespace: &str,
        from: Option<&CredentialsFrom>,
    ) -> Result<Arc<Connection>, Problem> {
        let shared = self.shared(&self.source(home_namespace, namespace, from)?);
        match self.get(client, home_namespace, namespace, from).await {
            Err(problem) => shared.lock().await.last_usable.clone().ok_or(problem),
            connection => connection,
        }
    }

    /// Which Secret [`Self::get`] reads.
    pub fn source(
        &self,
        home_namespace: &str,
        namespace: &str,
        from: Option<&CredentialsFrom>,
    ) -> Result<Source, Problem> {
        let message = match (
            from.and_then(CredentialsFrom::secret_name),
            &self.flags.classic_credentials_secret,
        ) {
            (Some(name), _) if is_name(name) => return Ok(Source(Key::new(namespace, name))),
            (None, Some(name)) => return Ok(Source(Key::new(home_namespace, name))),
            // It may be a token that was pasted in the name's place, so it is not repeated.
            (Some(_), _) => format!(
                "githubAPICredentialsFrom gives something that is not a Secret's name. Name a Secret in \
                 {namespace} with {CONTENTS}."
            ),
            (None, None) => format!(
                "Paddock was installed without credentials for classic runners. Set classic.credentials in \
                 its chart, or let githubAPICredentialsFrom name a Secret in {namespace} with {CONTENTS}."
            ),
        };
        Err(Problem::new(Reason::SecretMissing, message))
    }

    /// What is left to the credential that was last read from `source`. `None` in the moment of reading it again.
    pub fn quota(&self, source: &Source) -> Option<Quota> {
        self.known.lock().get(source)?.1.try_lock().ok()?.last_usable.as_ref()?.rest.quota()
    }

    fn shared(&self, source: &Source) -> Shared {
        let mut known = self.known.lock();
        if !known.contains_key(source) {
            known.retain(|_, (used, _)| used.elapsed() < FORGET_AFTER);
        }
        let (used, shared) = known.entry(source.clone()).or_insert_with(|| (Instant::now(), Arc::default()));
        *used = Instant::now();
        shared.clone()
    }

    async fn read(&self, client: &kube::Client, source: &Source) -> Result<Connection, Problem> {
        let secret = secrets::api(client, &source.0.namespace).get_opt(&source.0.name).await;
        let secret = secret.or_problem(&format!("read {source}"))?.ok_or_else(|| {
            Problem::new(
                Reason::SecretMissing,
                format!("{source} does not exist. Create it with {CONTENTS}."),
            )
        })?;
        let access = self.flags.rest.access(&secrets::data(secret)).map_err(|unusable| match unusable {
            UnusableAccess::Secret(why) => Problem::new(Reason::SecretInvalid, format!("{source}: {why}")),
            UnusableAccess::Proxy(why) => Problem::new(Reason::InvalidProxy, why),
            UnusableAccess::Certificate(why) => Problem::new(Reason::InvalidCertificate, why),
        })?;
        let rest = self.clients.rest(&access).map_err(|error| problem(&error))?;
        Ok(Connection { rest, network: network(&access), web_url: access.web_url })
    }
}

fn network(access: &RestAccess) -> BTreeMap<&'static str, Vec<u8>> {
    let mut keys = BTreeMap::new();
    keys.extend(access.ca.iter().map(|ca| (secret_key::CA_BUNDLE, ca.pem().into())));
    if let Some(proxy) = &access.proxy {
        for (key, server) in [(secret_key::HTTP_PROXY, &proxy.http), (secret_key::HTTPS_PROXY, &proxy.https)]
        {
            keys.extend(server.iter().map(|server| (key, server.url_with_login().expose_secret().into())));
        }
        if !proxy.no_proxy.is_empty() {
            keys.insert(secret_key::NO_PROXY, proxy.no_proxy.join(",").into());
        }
    }
    keys
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Secret {}", self.0)
    }
}

#[cfg(test)]
mod tests;
