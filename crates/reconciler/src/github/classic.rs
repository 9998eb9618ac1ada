//! The credential, endpoints and network of classic runners.
//!
//! Secrets are read again every few seconds instead of being watched, so a rotation needs no right to list
//! them, and a burst of runners reads each only once.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use jiff::Timestamp;
use k8s_openapi::api::core::v1::Secret;
use paddock_api::names::secret_key;
use paddock_api::{CredentialState, CredentialStatus, CredentialsFrom, Problem, Reason, RunnerConfig};
use paddock_clock as clock;
use paddock_engine::credential::{Loss, clean_up_only_from};
use paddock_github::{Clients, Host, Network, Quota, RestAccess, RestClient, Scope, Usage};
use paddock_kube::{Key, Recent, is_name, secrets};
use parking_lot::Mutex;
use secrecy::ExposeSecret;
use tokio::time::Instant;

use super::grants::{self, Grantee};
use super::{Fallback, unusable};
use crate::options::ClassicFlags;

const REREAD_AFTER: Duration = Duration::from_secs(10);
const REREAD_FAILURE_AFTER: Duration = Duration::from_secs(1);
const FORGET_AFTER: Duration = Duration::from_hours(1);

/// Who wants to call GitHub, with which Secret, and for what.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Request {
    namespace: String,
    /// Without one, the installation's.
    secret: Option<String>,
    pub scope: Scope,
    group: String,
}

impl Request {
    pub fn of(namespace: &str, config: &RunnerConfig) -> Result<Self, Problem> {
        let RunnerConfig { enterprise, organization, repository, group, .. } = config;
        let scope = Scope::new(enterprise.as_deref(), organization.as_deref(), repository.as_deref());
        let scope = scope.map_err(|why| Problem::new(Reason::InvalidSpec, why))?;
        let request = Self { namespace: namespace.to_owned(), secret: None, scope, group: group.clone() };
        Ok(request.with(config.github_api_credentials_from.as_ref()))
    }

    /// With another Secret than the pool's.
    pub fn with(self, from: Option<&CredentialsFrom>) -> Self {
        Self { secret: from.and_then(CredentialsFrom::secret_name).map(str::to_owned), ..self }
    }

    pub fn listing(&self) -> ListingKey {
        ListingKey {
            secret: self.secret.as_ref().map(|name| Key::new(&self.namespace, name)),
            scope: self.scope.clone(),
        }
    }

    fn check_grant(&self, secret: &Secret, access: &RestAccess) -> Result<(), Problem> {
        let grantee = if self.secret.is_some() { Grantee::Classic } else { Grantee::ClassicByDefault };
        let usage =
            Usage { tenant: &self.namespace, url: &access.config_url(&self.scope), group: &self.group };
        grants::check(secret, grantee, usage)
    }
}

/// Pools share a listing of runners if they have this in common.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ListingKey {
    /// As the pool names it. Without one, the installation's.
    pub(super) secret: Option<Key>,
    pub(super) scope: Scope,
}

pub struct Connection {
    pub rest: RestClient,
    pub access: RestAccess,
    pub secret: Key,
    /// The CA and the proxy, as keys of a runner's Secret.
    pub network: BTreeMap<&'static str, Vec<u8>>,
}

/// What a pool's runners use, which after a botched rotation is not what it names.
#[derive(Clone)]
pub struct InUse {
    pub connection: Arc<Connection>,
    /// `None` until GitHub has accepted it for the scope.
    pub state: Option<CredentialState>,
    /// What is wrong with the one that the pool names.
    pub problem: Option<Problem>,
}

pub struct ClassicConnections {
    client: kube::Client,
    home: String,
    pub clients: Clients,
    flags: ClassicFlags,
    hosts: Vec<Host>,
    deleted_secret_grace: Duration,
    secrets: Recent<Key, Result<Option<Arc<Stored>>, Problem>>,
    /// With when each was last used.
    known: Mutex<HashMap<Request, (Instant, Known)>>,
}

/// A Secret, and what it gives to anybody who may use it.
struct Stored {
    secret: Secret,
    connection: Result<Arc<Connection>, Problem>,
}

#[derive(Default)]
struct Known {
    is_failing: bool,
    connection: Option<Arc<Connection>>,
    /// Once it is, it gives way only to another that GitHub has accepted.
    is_accepted: bool,
    /// GitHub's last answer to a connection that it has not accepted.
    refusal: Option<(Arc<Connection>, Problem)>,
    clean_up_only_from: Option<Timestamp>,
}

impl ClassicConnections {
    pub fn new(
        client: kube::Client,
        home: &str,
        clients: Clients,
        flags: ClassicFlags,
        hosts: Vec<Host>,
        deleted_secret_grace: Duration,
    ) -> anyhow::Result<Self> {
        let is_usable = flags.classic_credentials_secret.as_deref().is_none_or(is_name);
        anyhow::ensure!(is_usable, "--classic-credentials-secret is not the name of a Secret");
        let (secrets, known) = Default::default();
        Ok(Self {
            client,
            home: home.to_owned(),
            clients,
            flags,
            hosts,
            deleted_secret_grace,
            secrets,
            known,
        })
    }

    /// The connection that the request names now, if it may use it.
    pub async fn named(&self, request: &Request) -> Result<Arc<Connection>, Problem> {
        let named = self.resolve(request).await;
        self.update(request, |known| {
            known.is_failing = named.is_err();
            if let (Ok(named), false) = (&named, known.is_accepted) {
                known.connection = Some(named.clone());
            }
        });
        named
    }

    /// For starting runners. Fails once the credential serves only clean-up.
    pub async fn serving(&self, request: &Request) -> Result<Arc<Connection>, Problem> {
        match self.in_use(request).await? {
            InUse { state: Some(CredentialState::CleanUpOnly), problem: Some(problem), .. } => Err(problem),
            in_use => Ok(in_use.connection),
        }
    }

    /// For a listing that pools share. A namespace that has lost the installation's credential may hold an old one.
    pub async fn for_listing(&self, request: &Request) -> Result<Arc<Connection>, Problem> {
        let in_use = self.in_use(request).await?;
        let is_withdrawn =
            |it: &Problem| request.secret.is_none() && it.reason == Reason::CredentialNotGranted;
        in_use.problem.filter(is_withdrawn).map_or(Ok(in_use.connection), Err)
    }

    /// This waits for no answer from GitHub. A new credential is taken up by the first call after it was accepted.
    pub async fn in_use(&self, request: &Request) -> Result<InUse, Problem> {
        let named = self.named(request).await;
        let (Some(before), was_accepted) = self.update(request, |it| (it.connection.clone(), it.is_accepted))
        else {
            return named.map(|connection| InUse { connection, state: None, problem: None });
        };
        let loss = self.find_loss(request, &before).await;
        let candidate = named.as_ref().ok().filter(|it| !was_accepted || !is_same(it, &before));
        let answer = candidate.and_then(|it| it.rest.registration_token(&request.scope).now_or_never());

        Ok(self.update(request, |known| {
            if let Ok(loss) = loss {
                let (before, grace) = (known.clean_up_only_from, self.deleted_secret_grace);
                known.clean_up_only_from = clean_up_only_from(before, loss, grace, clock::now());
            }
            match (candidate, answer) {
                (Some(it), Some(Ok(_))) => {
                    (known.connection, known.is_accepted, known.clean_up_only_from) =
                        (Some(it.clone()), true, None);
                }
                (Some(it), Some(Err(error))) => known.refusal = Some((it.clone(), error.into())),
                _ => {}
            }
            known.in_use(&request.namespace, named.clone(), before)
        }))
    }

    /// What the status of a pool says of its connection.
    pub fn status(
        &self,
        request: &Request,
        connection: &Connection,
        state: CredentialState,
    ) -> CredentialStatus {
        let Connection { access, secret, .. } = connection;
        let shared = secret.namespace != request.namespace;
        // An operator's list of hosts vouches for them.
        let is_vouched_for = shared || !self.hosts.is_empty() || self.flags.rest.is_default_api(access);
        CredentialStatus {
            source: format!("Secret {secret}"),
            shared,
            identity: access.identity(),
            state,
            accepted_for: request.scope.to_string(),
            accepted_by: if is_vouched_for { String::new() } else { access.api_address() },
        }
    }

    /// What is left to the credential that the request last used.
    pub fn quota(&self, request: &Request) -> Option<Quota> {
        self.known.lock().get(request)?.1.connection.as_ref()?.rest.quota()
    }

    fn update<T>(&self, request: &Request, change: impl FnOnce(&mut Known) -> T) -> T {
        let (mut all, now) = (self.known.lock(), Instant::now());
        if !all.contains_key(request) {
            all.retain(|_, (used_at, _)| used_at.elapsed() < FORGET_AFTER);
        }
        let (used_at, known) = all.entry(request.clone()).or_insert_with(|| (now, Known::default()));
        *used_at = now;
        change(known)
    }

    async fn resolve(&self, request: &Request) -> Result<Arc<Connection>, Problem> {
        let (namespace, home) = (&request.namespace, &self.home);
        let is_failing = self.update(request, |known| known.is_failing);
        let max_age = if is_failing { REREAD_FAILURE_AFTER } else { REREAD_AFTER };
        let shared = match (&request.secret, &self.flags.classic_credentials_secret) {
            (Some(name), _) => {
                if let Some(own) = self.read(Key::new(namespace, name), max_age).await? {
                    let connection = own.connection.clone()?;
                    if !self.flags.rest.is_default_api(&connection.access) {
                        grants::check_hosts(&self.hosts, [connection.access.api_address()])?;
                    }
                    return Ok(connection);
                }
                let shared = self.read(Key::new(home, name), max_age).await?;
                let missing = || grants::missing("githubAPICredentialsFrom", name, home, Grantee::Classic, namespace);
                shared.filter(|it| grants::is_visible(&it.secret, namespace)).ok_or_else(missing)?
            }
            (None, Some(name)) => self.read(Key::new(home, name), max_age).await?.ok_or_else(|| {
                let message = format!("Secret {home}/{name} does not exist. Create it with the key github_token, or a GitHub App's keys.");
                Problem::new(Reason::SecretMissing, message)
            })?,
            (None, None) => {
                let message = "Paddock was installed without credentials for classic runners. Set classic.credentials in \
                               its chart, or let githubAPICredentialsFrom name a Secret.";
                return Err(Problem::new(Reason::SecretMissing, message));
            }
        };
        if grants::has_grant(&shared.secret) && !grants::is_visible(&shared.secret, namespace) {
            return Err(grants::not_shared("classic.credentials", namespace));
        }
        let connection = shared.connection.clone()?;
        request.check_grant(&shared.secret, &connection.access).map(|()| connection)
    }

    /// Judged by the connection's own Secret, since a tenant can hide that behind a broken one of the same name.
    async fn find_loss(&self, request: &Request, connection: &Connection) -> Result<Option<Loss>, Problem> {
        let Some(stored) = self.read(connection.secret.clone(), REREAD_AFTER).await? else {
            return Ok(Some(Loss::Deleted));
        };
        let is_own = request.secret.is_some() && connection.secret.namespace == request.namespace;
        Ok((!is_own && request.check_grant(&stored.secret, &connection.access).is_err())
            .then_some(Loss::Forbidden))
    }

    async fn read(&self, key: Key, max_age: Duration) -> Result<Option<Arc<Stored>>, Problem> {
        let read = async {
            let secret = secrets::find(&self.client, &key.namespace, &key.name).await?;
            Ok(secret
                .map(|secret| Arc::new(Stored { connection: self.connect(&key, secret.clone()), secret })))
        };
        self.secrets.get(key.clone(), max_age, read).await
    }

    fn connect(&self, key: &Key, secret: Secret) -> Result<Arc<Connection>, Problem> {
        let access = self.flags.rest.access(&secrets::data(secret)).map_err(|why| unusable(key, why))?;
        let rest = self.clients.rest(&access)?;
        Ok(Arc::new(Connection {
            rest,
            network: runners_network(&access.network),
            access,
            secret: key.clone(),
        }))
    }
}

impl Known {
    fn in_use(
        &self,
        namespace: &str,
        named: Result<Arc<Connection>, Problem>,
        before: Arc<Connection>,
    ) -> InUse {
        let (connection, is_accepted) = (self.connection.clone().unwrap_or(before), self.is_accepted);
        let is_new_credential = named.as_ref().is_ok_and(|it| !is_same(it, &connection));
        let problem = match named {
            Ok(_) if is_accepted && !is_new_credential => None,
            Ok(named) => {
                self.refusal.clone().filter(|(it, _)| is_same(it, &named)).map(|(_, problem)| problem)
            }
            Err(problem) => Some(problem),
        };
        let state = match &problem {
            _ if self.clean_up_only_from.is_some_and(|from| from <= clock::now()) => {
                Some(CredentialState::CleanUpOnly)
            }
            _ if !is_accepted => None,
            Some(_) => Some(CredentialState::LastWorking),
            None => Some(CredentialState::Current),
        };
        let awaited = || Problem::new(Reason::Starting, "GitHub has yet to accept the new credential.");
        let problem = problem.or_else(|| (state == Some(CredentialState::CleanUpOnly)).then(awaited));
        let fallback = Fallback {
            state: state.unwrap_or_default(),
            is_new_credential_named: is_new_credential,
            clean_up_only_from: self.clean_up_only_from,
            shared_secret: Some(connection.secret.clone()).filter(|it| it.namespace != namespace),
        };
        InUse { connection, state, problem: problem.map(|it| fallback.explain(it)) }
    }
}

fn is_same(one: &Connection, other: &Connection) -> bool {
    one.secret == other.secret && one.access == other.access
}

fn runners_network(network: &Network) -> BTreeMap<&'static str, Vec<u8>> {
    let mut keys = BTreeMap::new();
    keys.extend(network.ca.iter().map(|ca| (secret_key::CA_BUNDLE, ca.pem().into())));
    if let Some(proxy) = &network.runner_proxy {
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

#[cfg(test)]
mod tests;
