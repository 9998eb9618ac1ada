//! Reads what a spec refers to (Secrets, a ConfigMap, a vault) into a checked [`Access`].

use std::path::Path;

use k8s_openapi::api::core::v1::{ConfigMap, Secret};
use paddock_api::{ConfigMapKeyRef, GitHubConfig, Problem, ProxyConfig, ProxyServerConfig, Reason};
use paddock_engine::credential::Loss;
use paddock_github::{
    Access, CaBundle, Clients, ConfigUrl, Credential, CredentialSource, Granted, KeyVault, Network, Proxy,
    ProxyLogin, ProxyServer, Usage,
};
use paddock_kube::{Key, Object, OrProblem, is_name, secrets};

use super::grants::{self, Grantee};
use super::unusable;
use crate::cluster::Cluster;

const AZURE_KEY_VAULT: &str = "azure_key_vault";

/// Reads for the specs of one namespace.
pub struct AccessReader<'a> {
    pub(super) cluster: &'a Cluster,
    pub(super) clients: &'a Clients,
    pub(super) namespace: &'a str,
}

impl AccessReader<'_> {
    /// A shared credential is used only for a `runner_group`, which the caller must then keep to.
    pub async fn read_access(
        &self,
        config: &GitHubConfig,
        runner_group: Option<&str>,
    ) -> Result<Access, Problem> {
        let Self { cluster, namespace, .. } = *self;
        let (url, name) = (config_url(config)?, config.github_config_secret.trim());
        let usage = runner_group.map(|group| Usage { tenant: namespace, url: &url, group });
        if name.is_empty() {
            let message =
                "githubConfigSecret is empty. Name the Secret that holds the token or the GitHub App's key.";
            return Err(Problem::new(Reason::SecretMissing, message));
        }
        let vault = self.read_vault(config).await?;
        let (credential, shared) = match vault.clone() {
            Some(vault) => {
                let certificates = self.granted_certificates(&vault, usage).await?;
                (CredentialSource::KeyVault { vault, secret_name: name.to_owned() }, certificates)
            }
            None => self.read_credential(name, usage).await?,
        };

        let access = if let Some((secret, usage)) = shared.zip(usage) {
            // The pool's own proxy and CA would let it read the credential on its way.
            let granted = Granted { by: secret.name_str().to_owned(), runner_group: usage.group.to_owned() };
            let key = secret.key();
            let Network { proxy, ca, .. } =
                Network::from_secret(&secrets::data(secret)).map_err(|why| unusable(&key, why))?;
            Access { url, credential, proxy, ca, granted: Some(granted) }
        } else {
            let proxy = self.read_proxy(config.proxy.as_ref(), vault.as_ref()).await?;
            let ca = match ca_reference(config) {
                Some(reference) => Some(self.read_ca(reference).await?),
                None => None,
            };
            Access { url, credential, proxy, ca, granted: None }
        };
        grants::check_hosts(&cluster.settings.github_hosts, access.chosen_addresses())?;
        Ok(access)
    }

    /// The proxy of the spec, with the login in the Secret `own_login` if there is one.
    pub async fn read_runner_proxy(
        &self,
        config: &GitHubConfig,
        access: &Access,
        own_login: Option<&str>,
    ) -> Result<Option<Proxy>, Problem> {
        if access.granted.is_none() && own_login.is_none() {
            return Ok(access.proxy.clone());
        }
        let mut proxy = config.proxy.clone();
        for server in proxy.iter_mut().flat_map(|it| it.http.iter_mut().chain(&mut it.https)) {
            if let Some(name) = own_login {
                name.clone_into(&mut server.credential_secret_ref);
            }
        }
        let vault = match &access.credential {
            CredentialSource::KeyVault { vault, .. } => Some(vault),
            CredentialSource::Given(_) => None,
        };
        self.read_proxy(proxy.as_ref(), vault).await
    }

    /// Returns the Secret too if it is a shared one. The pool's own of the same name wins, unless it is being deleted.
    async fn read_credential(
        &self,
        name: &str,
        usage: Option<Usage<'_>>,
    ) -> Result<(CredentialSource, Option<Secret>), Problem> {
        let Self { cluster, namespace, .. } = *self;
        let parse = |secret: Secret| {
            let key = secret.key();
            let credential = Credential::from_secret(&secrets::data(secret)).map(CredentialSource::Given);
            credential.map_err(|why| Problem::new(Reason::SecretInvalid, format!("Secret {key}: {why}")))
        };
        let own = secrets::find(&cluster.client, namespace, name).await?;
        let shared = match &own {
            Some(own) if !own.is_deleted() => None,
            _ => secrets::find(&cluster.client, &cluster.namespace, name).await?,
        };
        let (shared, usage) = match (shared.filter(|it| grants::is_visible(it, namespace)).zip(usage), own) {
            (Some(shared), _) => shared,
            (None, Some(own)) => return Ok((parse(own)?, None)),
            (None, None) => {
                let home = &cluster.namespace;
                return Err(grants::missing("githubConfigSecret", name, home, Grantee::ScaleSet, namespace));
            }
        };
        grants::check(&shared, Grantee::ScaleSet, usage)?;
        Ok((parse(shared.clone())?, Some(shared)))
    }

    /// The Secret that the vault's certificate is mounted from, if the operator has listed it.
    async fn granted_certificates(
        &self,
        vault: &KeyVault,
        usage: Option<Usage<'_>>,
    ) -> Result<Option<Secret>, Problem> {
        let Self { cluster, namespace, .. } = *self;
        let Some(name) = certificates_secret(cluster, vault)? else { return Ok(None) };
        let secret = secrets::find(&cluster.client, &cluster.namespace, name).await?;
        let Some((secret, usage)) = secret.filter(|it| grants::is_visible(it, namespace)).zip(usage) else {
            return Err(grants::not_shared("The vault's certificate", namespace));
        };
        grants::check(&secret, Grantee::ScaleSet, usage)?;
        Ok(Some(secret))
    }

    async fn read_vault(&self, config: &GitHubConfig) -> Result<Option<KeyVault>, Problem> {
        let Some(vault) = config.vault_config.as_ref().filter(|it| !it.type_.trim().is_empty()) else {
            return Ok(None);
        };
        let is_azure = vault.type_.trim().eq_ignore_ascii_case(AZURE_KEY_VAULT);
        let Some(azure) = vault.azure_key_vault.as_ref().filter(|_| is_azure) else {
            let message =
                format!("vaultConfig needs the type {AZURE_KEY_VAULT} and the settings under azureKeyVault.");
            return Err(Problem::new(Reason::InvalidSpec, message));
        };
        let proxy = self.read_proxy(vault.proxy.as_ref(), None).await?;
        // Before the vault is asked for a proxy's login.
        grants::check_hosts(&self.cluster.settings.github_hosts, proxy.iter().flat_map(Proxy::addresses))?;
        KeyVault::new(&azure.url, &azure.tenant_id, &azure.client_id, &azure.certificate_path, proxy)
            .map(Some)
            .map_err(|why| Problem::new(Reason::InvalidSpec, format!("vaultConfig.azureKeyVault: {why}")))
    }

    async fn read_proxy(
        &self,
        config: Option<&ProxyConfig>,
        vault: Option<&KeyVault>,
    ) -> Result<Option<Proxy>, Problem> {
        let Some(config) = config else { return Ok(None) };
        Ok(Some(Proxy {
            http: self.read_proxy_server(config.http.as_ref(), vault).await?,
            https: self.read_proxy_server(config.https.as_ref(), vault).await?,
            no_proxy: config.no_proxy.clone(),
        }))
    }

    async fn read_proxy_server(
        &self,
        config: Option<&ProxyServerConfig>,
        vault: Option<&KeyVault>,
    ) -> Result<Option<ProxyServer>, Problem> {
        let Some(config) = config else { return Ok(None) };
        let login = match config.credential_secret_ref.trim() {
            "" => None,
            name => Some(self.read_proxy_login(name, vault).await?),
        };
        let server = ProxyServer::new(&config.url, login);
        server.map(Some).map_err(|why| Problem::new(Reason::InvalidProxy, format!("proxy: {why}")))
    }

    /// From the Secret of that name, or else from the vault.
    async fn read_proxy_login(&self, name: &str, vault: Option<&KeyVault>) -> Result<ProxyLogin, Problem> {
        let Self { cluster, namespace, .. } = *self;
        let login = match (secrets::find(&cluster.client, namespace, name).await?, vault) {
            (Some(secret), _) => ProxyLogin::from_secret(&secrets::data(secret)),
            (None, Some(vault)) => {
                let json = self.clients.vault_secret(vault, name).await?;
                ProxyLogin::from_json(&json)
            }
            (None, None) => return Err(missing_login(namespace, name)),
        };
        login.map_err(|why| Problem::new(Reason::SecretInvalid, format!("Secret {namespace}/{name}: {why}")))
    }

    async fn read_ca(&self, reference: &ConfigMapKeyRef) -> Result<CaBundle, Problem> {
        let Self { cluster, namespace, .. } = *self;
        let (name, key) = (reference.name.trim(), reference.key.trim());
        let invalid = |why: String| {
            Problem::new(
                Reason::InvalidCertificate,
                format!("githubServerTLS: ConfigMap {namespace}/{name}: {why}"),
            )
        };
        let config_maps = cluster.api::<ConfigMap>(namespace);
        let found = if is_name(name) {
            config_maps.get_opt(name).await.or_problem("read the CA's ConfigMap")?
        } else {
            None
        };
        let config_map =
            found.ok_or_else(|| invalid("it does not exist. Create it with the CA's certificate.".into()))?;

        let binary = config_map.binary_data.into_iter().flatten();
        let mut entries = config_map.data.unwrap_or_default();
        entries.extend(binary.map(|(key, bytes)| (key, String::from_utf8_lossy(&bytes.0).into_owned())));
        let pem = entries
            .get(key)
            .ok_or_else(|| invalid(format!("it has no key {key:?}, only {:?}.", entries.keys())))?;
        CaBundle::from_pem(pem).map_err(|why| invalid(why.to_string()))
    }
}

/// Whether an access that was read from `config` earlier has lost its Secret or its grant since.
pub async fn find_loss(
    cluster: &Cluster,
    namespace: &str,
    config: &GitHubConfig,
    access: &Access,
    runner_group: &str,
) -> Result<Option<Loss>, Problem> {
    if grants::check_hosts(&cluster.settings.github_hosts, access.chosen_addresses()).is_err() {
        return Ok(Some(Loss::Forbidden));
    }
    let (secret, group) = match (&access.granted, &access.credential) {
        (Some(Granted { by, runner_group }), _) => (Key::new(&cluster.namespace, by), runner_group.as_str()),
        (None, CredentialSource::KeyVault { vault, .. }) => match certificates_secret(cluster, vault) {
            Ok(Some(name)) => (Key::new(&cluster.namespace, name), runner_group),
            _ => return Ok(None),
        },
        (None, CredentialSource::Given(_)) => {
            let secret =
                secrets::find(&cluster.client, namespace, config.github_config_secret.trim()).await?;
            return Ok(secret.is_none().then_some(Loss::Deleted));
        }
    };
    let Some(secret) = secrets::find(&cluster.client, &secret.namespace, &secret.name).await? else {
        return Ok(Some(Loss::Deleted));
    };
    // A certificate that was in use before it was listed goes on serving until it has a grant.
    let is_limited = access.granted.is_some() || grants::has_grant(&secret);
    let usage = Usage { tenant: namespace, url: &access.url, group };
    Ok((is_limited && grants::check(&secret, Grantee::ScaleSet, usage).is_err()).then_some(Loss::Forbidden))
}

pub fn config_url(config: &GitHubConfig) -> Result<ConfigUrl, Problem> {
    let url = config.github_config_url.parse();
    url.map_err(|why| Problem::new(Reason::InvalidConfigUrl, format!("githubConfigUrl: {why}")))
}

/// The Secrets and ConfigMaps that [`AccessReader`] may read.
pub fn referenced_objects(cluster: &Cluster, namespace: &str, config: &GitHubConfig) -> Vec<Key> {
    let proxies =
        config.proxy.iter().chain(config.vault_config.iter().filter_map(|vault| vault.proxy.as_ref()));
    let logins =
        proxies.flat_map(|proxy| proxy.http.iter().chain(&proxy.https)).map(|it| &it.credential_secret_ref);
    let ca = ca_reference(config).map(|reference| &reference.name);
    let own =
        logins.chain(ca).chain([&config.github_config_secret]).map(|name| Key::new(namespace, name.trim()));
    let certificates = cluster.settings.vault_certificates.iter().map(|(secret, _)| secret);
    let shared = certificates
        .chain([&config.github_config_secret])
        .map(|name| Key::new(&cluster.namespace, name.trim()));
    own.chain(shared).collect()
}

/// Links are followed, so that no other spelling of a path gets around its grant.
fn certificates_secret<'a>(cluster: &'a Cluster, vault: &KeyVault) -> Result<Option<&'a str>, Problem> {
    let (mounts, path) = (&cluster.settings.vault_certificates, Path::new(&vault.certificate_path));
    if mounts.is_empty() {
        return Ok(None);
    }
    let file = path.canonicalize().ok().filter(|_| is_plain(path)).ok_or_else(|| {
        let message = "vaultConfig.azureKeyVault.certificatePath is not the plain path of a file in Paddock's pods. \
                       Give the mountPath of one of keyVault.certificates, and a key of its Secret.";
        Problem::new(Reason::VaultFailed, message)
    })?;
    let holders =
        mounts.iter().filter(|(_, directory)| directory.canonicalize().is_ok_and(|it| file.starts_with(it)));
    Ok(holders.max_by_key(|(_, directory)| directory.as_os_str().len()).map(|(secret, _)| secret.as_str()))
}

/// What a link below `/proc` or `/dev` leads to differs from one moment, and one process, to the next.
fn is_plain(path: &Path) -> bool {
    path.is_absolute()
        && !path.starts_with("/proc")
        && !path.starts_with("/dev")
        && path.iter().all(|it| it != "..")
}

fn ca_reference(config: &GitHubConfig) -> Option<&ConfigMapKeyRef> {
    config.github_server_tls.as_ref()?.certificate_from.as_ref()?.config_map_key_ref.as_ref()
}

/// What is not a name may be a token that was pasted in its place, so it is not repeated.
fn missing_login(namespace: &str, name: &str) -> Problem {
    let contents = "the proxy's username and password";
    let message = if is_name(name) {
        format!("Secret {namespace}/{name} does not exist. Create it with {contents}.")
    } else {
        format!(
            "The spec gives something that is not a Secret's name. Name a Secret in {namespace} with {contents}."
        )
    };
    Problem::new(Reason::SecretMissing, message)
}
