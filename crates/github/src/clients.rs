//! Hands out clients that share whatever their settings allow: connections, tokens and limits.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use secrecy::SecretString;
use serde_json::json;
use url::Url;

use crate::auth::{Cached, Logins, Vault, secret_life};
use crate::client::{Identity, VaultIdentity};
use crate::net::{DEFAULT_REGISTRATION_LIMIT, Exchange, Registrations, Route, Transport};
use crate::pool::Pool;
use crate::rest::Rest;
use crate::settings::server_url;
use crate::{
    Access, CaBundle, Client, ConfigUrl, Credential, CredentialSource, Error, ErrorKind, InvalidSetting,
    KeyVault, Network, Proxy, Quota, RestAccess, RestClient,
};

const AZURE_AUTHORITY: &str = "https://login.microsoftonline.com";

/// The clients of one process. Clones share them.
#[derive(Clone)]
pub struct Clients(Arc<Shared>);

struct Shared {
    user_agent: String,
    exchange: Option<Exchange>,
    default_proxy: Result<Proxy, InvalidSetting>,
    azure_authority: Result<Url, InvalidSetting>,
    transports: Pool<Route, Transport>,
    logins: Arc<Logins>,
    /// By intermediaries too, since registrations that GitHub may never have seen must not count against others.
    registrations: Pool<(ConfigUrl, Vec<String>), Registrations>,
    registration_limit: AtomicUsize,
    rest: Pool<(Url, Credential, Route), Rest>,
    vaults: Pool<KeyVault, Vault>,
    vault_identities: Pool<Access, VaultIdentity>,
    vault_secrets: Pool<(KeyVault, String), Cached<SecretString>>,
}

impl Clients {
    /// `subsystem` names the calling program to GitHub.
    pub fn new(subsystem: &'static str) -> Self {
        Self::with(subsystem, |name| std::env::var(name).ok(), None)
    }

    /// The same with other environment variables, and perhaps without the network.
    pub fn with(
        subsystem: &'static str,
        variable: impl Fn(&str) -> Option<String>,
        exchange: Option<Exchange>,
    ) -> Self {
        let version = env!("CARGO_PKG_VERSION");
        let user_agent =
            json!({ "system": "paddock", "version": version, "subsystem": subsystem, "kind": "scaleset" });
        let authority = variable("AZURE_AUTHORITY_HOST").filter(|host| !host.trim().is_empty());
        let authority = authority.as_deref().unwrap_or(AZURE_AUTHORITY);
        let force_ghes = variable("GITHUB_ACTIONS_FORCE_GHES").is_some();
        Self(Arc::new(Shared {
            user_agent: user_agent.to_string(),
            exchange,
            default_proxy: Proxy::from_variables(variable),
            azure_authority: server_url(authority, "the variable AZURE_AUTHORITY_HOST", AZURE_AUTHORITY),
            transports: Pool::default(),
            logins: Arc::new(Logins::new(force_ghes)),
            registrations: Pool::default(),
            registration_limit: DEFAULT_REGISTRATION_LIMIT.into(),
            rest: Pool::default(),
            vaults: Pool::default(),
            vault_identities: Pool::default(),
            vault_secrets: Pool::default(),
        }))
    }

    /// Sets how many runners each scope may register in five minutes; 0 for any number.
    pub fn with_registration_limit(self, limit: usize) -> Self {
        self.0.registration_limit.store(limit, Ordering::Relaxed);
        self
    }

    /// The client for `access`. This makes no call, but needs a Tokio runtime.
    pub fn get(&self, access: &Access) -> Result<Client, Error> {
        let Access { url, credential, proxy, ca, .. } = access;
        let transport = self.transport(proxy.as_ref(), ca.as_ref())?;
        let identity = match credential {
            CredentialSource::Given(credential) => {
                Identity::Given(self.0.logins.get(url, credential, &transport))
            }
            CredentialSource::KeyVault { vault, secret_name } => {
                let vault = self.vault(vault)?;
                Identity::Vault(self.0.vault_identities.get(access.clone(), || VaultIdentity {
                    vault,
                    secret_name: secret_name.clone(),
                    url: url.clone(),
                    transport: transport.clone(),
                    logins: self.0.logins.clone(),
                    current: Cached::default(),
                }))
            }
        };
        let unused = || Registrations::new(self.0.registration_limit.load(Ordering::Relaxed));
        let registrations = self.0.registrations.get((url.clone(), access.intermediaries()), unused);
        Ok(Client { identity, transport, registrations, tenants_window: None })
    }

    /// The REST client for `access`. This makes no call, but needs a Tokio runtime.
    pub fn rest(&self, access: &RestAccess) -> Result<RestClient, Error> {
        let transport = self.transport(access.network.proxy.as_ref(), access.network.ca.as_ref())?;
        let account = self.0.logins.account(&access.api, &access.credential, &transport);
        let key = (access.api.clone(), access.credential.clone(), transport.route.clone());
        Ok(RestClient(self.0.rest.get(key, || Rest::new(account))))
    }

    /// The REST client for the GitHub that `url` is at, through the process's proxy.
    pub fn rest_at(
        &self,
        url: &ConfigUrl,
        credential: Credential,
        ca: Option<CaBundle>,
    ) -> Result<RestClient, Error> {
        let api = url.api(self.0.logins.force_ghes);
        self.rest(&RestAccess {
            api,
            credential,
            web_url: String::new(),
            network: Network { ca, ..Network::default() },
        })
    }

    /// What GitHub last said of the quota of any credential.
    pub fn rate_limit(&self) -> Option<Quota> {
        let accounts = self.0.logins.accounts.values();
        let quotas = accounts.iter().filter_map(|account| account.budget.quota());
        quotas.max_by_key(|(seen, _)| *seen).map(|(_, quota)| quota)
    }

    /// A secret from a vault. It is read again once it is a minute old.
    pub async fn vault_secret(&self, vault: &KeyVault, name: &str) -> Result<SecretString, Error> {
        let cached = self.0.vault_secrets.get((vault.clone(), name.to_owned()), Cached::default);
        let (vault, name) = (self.vault(vault)?, name.to_owned());
        let secret = cached.get(|| async move { vault.read(&name).await.map(secret_life) }).await?;
        Ok(SecretString::clone(&secret))
    }

    fn vault(&self, settings: &KeyVault) -> Result<Arc<Vault>, Error> {
        let authority = self.0.azure_authority.clone();
        let authority = authority.map_err(|problem| Error::new(ErrorKind::Vault, problem.to_string()))?;
        // A scale set's own CA does not apply: with its own proxy, it could then read the operator's login.
        let transport = self.transport(settings.proxy.as_ref(), None)?;
        Ok(self.0.vaults.get(settings.clone(), || Vault::new(settings.clone(), authority, transport)))
    }

    fn transport(&self, proxy: Option<&Proxy>, ca: Option<&CaBundle>) -> Result<Arc<Transport>, Error> {
        let proxy = proxy.map_or(self.0.default_proxy.as_ref(), Ok);
        let proxy = proxy.map_err(|problem| Error::new(ErrorKind::Unavailable, problem.to_string()))?;
        let route = Route { proxy: proxy.clone(), ca: ca.cloned() };
        self.0
            .transports
            .try_get(route.clone(), || Transport::new(route, &self.0.user_agent, self.0.exchange.clone()))
    }
}
