//! Reads what a spec refers to (Secrets, a ConfigMap, a vault) into a checked [`Access`].

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::ConfigMap;
use kube::Api;
use paddock_api::{ConfigMapKeyRef, GitHubConfig, Problem, ProxyConfig, ProxyServerConfig, Reason};
use paddock_github::{
    Access, CaBundle, ConfigUrl, Credential, CredentialSource, KeyVault, Proxy, ProxyLogin, ProxyServer,
};

use super::problem;
use crate::cluster::{OrProblem, is_name, secrets};
use crate::context::Context;

const AZURE_KEY_VAULT: &str = "azure_key_vault";

pub async fn read_access(
    context: &Context,
    namespace: &str,
    config: &GitHubConfig,
) -> Result<Access, Problem> {
    let url = config_url(config)?;
    let vault = read_vault(context, namespace, config).await?;
    let proxy = read_proxy(context, namespace, config.proxy.as_ref(), vault.as_ref()).await?;
    let credential = read_credential(context, namespace, config.github_config_secret.trim(), vault).await?;
    let ca = match ca_reference(config) {
        Some(reference) => Some(read_ca(context, namespace, reference).await?),
        None => None,
    };
    Ok(Access { url, credential, proxy, ca })
}

pub fn config_url(config: &GitHubConfig) -> Result<ConfigUrl, Problem> {
    let url = config.github_config_url.parse();
    url.map_err(|why| Problem::new(Reason::InvalidConfigUrl, format!("githubConfigUrl: {why}")))
}

/// The Secrets and ConfigMaps that [`read_access`] may read.
pub fn referenced_names(config: &GitHubConfig) -> Vec<String> {
    let proxies =
        config.proxy.iter().chain(config.vault_config.iter().filter_map(|vault| vault.proxy.as_ref()));
    let logins =
        proxies.flat_map(|proxy| proxy.http.iter().chain(&proxy.https)).map(|it| &it.credential_secret_ref);
    let ca = ca_reference(config).map(|reference| &reference.name);
    logins.chain(ca).chain([&config.github_config_secret]).map(|name| name.trim().to_owned()).collect()
}

async fn read_credential(
    context: &Context,
    namespace: &str,
    name: &str,
    vault: Option<KeyVault>,
) -> Result<CredentialSource, Problem> {
    if name.is_empty() {
        let message =
            "githubConfigSecret is empty. Name the Secret that holds the token or the GitHub App's key.";
        return Err(Problem::new(Reason::SecretMissing, message));
    }
    if let Some(vault) = vault {
        return Ok(CredentialSource::KeyVault { vault, secret_name: name.to_owned() });
    }
    let data = read_secret(context, namespace, name).await?;
    let data =
        data.ok_or_else(|| missing_secret(namespace, name, "the key github_token, or a GitHub App's keys"))?;
    let credential = Credential::from_secret(&data).map(CredentialSource::Given);
    credential.map_err(|why| Problem::new(Reason::SecretInvalid, format!("Secret {namespace}/{name}: {why}")))
}

async fn read_vault(
    context: &Context,
    namespace: &str,
    config: &GitHubConfig,
) -> Result<Option<KeyVault>, Problem> {
    let Some(vault) = config.vault_config.as_ref().filter(|it| !it.type_.trim().is_empty()) else {
        return Ok(None);
    };
    let azure =
        vault.azure_key_vault.as_ref().filter(|_| vault.type_.trim().eq_ignore_ascii_case(AZURE_KEY_VAULT));
    let Some(azure) = azure else {
        let message =
            format!("vaultConfig needs the type {AZURE_KEY_VAULT} and the settings under azureKeyVault.");
        return Err(Problem::new(Reason::InvalidSpec, message));
    };
    let proxy = read_proxy(context, namespace, vault.proxy.as_ref(), None).await?;
    KeyVault::new(&azure.url, &azure.tenant_id, &azure.client_id, &azure.certificate_path, proxy)
        .map(Some)
        .map_err(|why| Problem::new(Reason::InvalidSpec, format!("vaultConfig.azureKeyVault: {why}")))
}

async fn read_proxy(
    context: &Context,
    namespace: &str,
    config: Option<&ProxyConfig>,
    vault: Option<&KeyVault>,
) -> Result<Option<Proxy>, Problem> {
    let Some(config) = config else { return Ok(None) };
    Ok(Some(Proxy {
        http: read_proxy_server(context, namespace, config.http.as_ref(), vault).await?,
        https: read_proxy_server(context, namespace, config.https.as_ref(), vault).await?,
        no_proxy: config.no_proxy.clone(),
    }))
}

async fn read_proxy_server(
    context: &Context,
    namespace: &str,
    config: Option<&ProxyServerConfig>,
    vault: Option<&KeyVault>,
) -> Result<Option<ProxyServer>, Problem> {
    let Some(config) = config else { return Ok(None) };
    let login = match config.credential_secret_ref.trim() {
        "" => None,
        name => Some(read_proxy_login(context, namespace, name, vault).await?),
    };
    let server = ProxyServer::new(&config.url, login);
    server.map(Some).map_err(|why| Problem::new(Reason::InvalidProxy, format!("proxy: {why}")))
}

/// From the Secret of that name, or else from the vault.
async fn read_proxy_login(
    context: &Context,
    namespace: &str,
    name: &str,
    vault: Option<&KeyVault>,
) -> Result<ProxyLogin, Problem> {
    let login = match (read_secret(context, namespace, name).await?, vault) {
        (Some(data), _) => ProxyLogin::from_secret(&data),
        (None, Some(vault)) => {
            let json =
                context.github.clients().vault_secret(vault, name).await.map_err(|error| problem(&error))?;
            ProxyLogin::from_json(&json)
        }
        (None, None) => return Err(missing_secret(namespace, name, "the proxy's username and password")),
    };
    login.map_err(|why| Problem::new(Reason::SecretInvalid, format!("Secret {namespace}/{name}: {why}")))
}

fn ca_reference(config: &GitHubConfig) -> Option<&ConfigMapKeyRef> {
    config.github_server_tls.as_ref()?.certificate_from.as_ref()?.config_map_key_ref.as_ref()
}

async fn read_ca(
    context: &Context,
    namespace: &str,
    reference: &ConfigMapKeyRef,
) -> Result<CaBundle, Problem> {
    let (name, key) = (reference.name.trim(), reference.key.trim());
    let invalid = |why: String| {
        Problem::new(
            Reason::InvalidCertificate,
            format!("githubServerTLS: ConfigMap {namespace}/{name}: {why}"),
        )
    };
    let config_maps = Api::<ConfigMap>::namespaced(context.client.clone(), namespace);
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

async fn read_secret(
    context: &Context,
    namespace: &str,
    name: &str,
) -> Result<Option<BTreeMap<String, Vec<u8>>>, Problem> {
    if !is_name(name) {
        return Ok(None);
    }
    let secret = secrets::api(&context.client, namespace).get_opt(name).await;
    Ok(secret.or_problem(&format!("read Secret {namespace}/{name}"))?.map(secrets::data))
}

/// What is not a name may be a token that was pasted in its place, so it is not repeated.
fn missing_secret(namespace: &str, name: &str, contents: &str) -> Problem {
    let message = if is_name(name) {
        format!("Secret {namespace}/{name} does not exist. Create it with {contents}.")
    } else {
        format!(
            "The spec gives something that is not a Secret's name. Name a Secret in {namespace} with {contents}."
        )
    };
    Problem::new(Reason::SecretMissing, message)
}
