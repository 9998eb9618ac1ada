//! A scale set's way to GitHub, as the keys of a shared Secret. With a shared credential, Paddock takes no other.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, anyhow};
use k8s_openapi::api::core::v1::ConfigMap;
use paddock_github::{ProxyLogin, ProxyServer};
use secrecy::ExposeSecret;
use serde_json::Value;

use super::found;
use crate::cluster::{Cluster, object_name};
use crate::object::Json;
use crate::pools::{Kind, Pool};

pub const CA: &str = "ca.crt";
pub const KEYS: [&str; 4] = [CA, "http_proxy", "https_proxy", "no_proxy"];

/// The keys that send a classic pool's credential to a GitHub, each with what holds unless a flag of its name is set.
pub const ADDRESSES: [(&str, &str); 3] = [
    ("github_enterprise_url", ""),
    ("github_url", "https://api.github.com"),
    ("github_runner_url", "https://github.com"),
];

/// Without the login and the path.
pub fn server(url: &str) -> Option<String> {
    let url: http::Uri = url.parse().ok()?;
    let port = url.port().map(|it| format!(":{it}")).unwrap_or_default();
    Some(format!("{}://{}{port}", url.scheme()?, url.host()?))
}

#[derive(Clone, Default)]
pub struct Network {
    pub ca: Option<String>,
    /// By key. The URLs may hold a login.
    pub proxy: BTreeMap<String, String>,
}

impl Network {
    /// A classic pool has none of its own.
    pub async fn read(cluster: &Cluster, pool: &Pool) -> anyhow::Result<Option<Self>> {
        if pool.id.kind != Kind::AutoscalingRunnerSet {
            return Ok(None);
        }
        let (spec, namespace) = (&pool.spec, pool.id.namespace.as_str());
        let about = || format!("cannot read the proxy or the CA of {}", pool.id);
        let ca = ca(cluster, namespace, spec.at("/githubServerTLS/certificateFrom/configMapKeyRef"));
        let mut network = Self { ca: ca.await.with_context(about)?, ..Self::default() };
        for scheme in ["http", "https"] {
            let url = proxy_url(cluster, namespace, spec.at(&format!("/proxy/{scheme}")))
                .await
                .with_context(about)?;
            network.proxy.extend(url.map(|url| (format!("{scheme}_proxy"), url)));
        }
        let bypassed: Vec<_> = spec.items("/proxy/noProxy").iter().filter_map(Value::as_str).collect();
        if !network.proxy.is_empty() && !bypassed.is_empty() {
            network.proxy.insert("no_proxy".into(), bypassed.join(","));
        }
        Ok(Some(network))
    }

    /// The keys that serve all of them. `None` if they take different proxies.
    pub fn keys_for(all: &[Self]) -> Option<BTreeMap<String, String>> {
        let mut keys = all.first().map(|it| it.proxy.clone()).unwrap_or_default();
        if all.iter().any(|it| it.proxy != keys) {
            return None;
        }
        let authorities: BTreeSet<_> = all.iter().filter_map(|it| it.ca.as_deref()).map(str::trim).collect();
        if !authorities.is_empty() {
            keys.insert(CA.into(), Vec::from_iter(authorities).join("\n"));
        }
        Some(keys)
    }
}

async fn ca(cluster: &Cluster, namespace: &str, source: &Value) -> anyhow::Result<Option<String>> {
    if source.is_null() {
        return Ok(None);
    }
    let (name, key) = (object_name(source.text("/name"))?, source.text("/key").trim());
    let map = cluster.api::<ConfigMap>(Some(namespace)).get(&name).await;
    let map = map.map_err(|error| cluster.failure(&format!("read ConfigMap {name}"), &error))?;
    let binary = || Some(String::from_utf8_lossy(&map.binary_data.as_ref()?.get(key)?.0).into_owned());
    let text = map.data.as_ref().and_then(|data| data.get(key).cloned()).or_else(binary);
    text.map(Some).ok_or_else(|| anyhow!("ConfigMap {name} has no key {key}"))
}

async fn proxy_url(cluster: &Cluster, namespace: &str, server: &Value) -> anyhow::Result<Option<String>> {
    let (url, login) = (server.text("/url").trim(), server.text("/credentialSecretRef").trim());
    if url.is_empty() {
        return Ok(None);
    }
    let login = if login.is_empty() {
        None
    } else {
        let secret = found::secret(cluster, namespace, &object_name(login)?).await?;
        let data = secret.with_context(|| format!("there is no Secret {login}"))?.data.unwrap_or_default();
        Some(ProxyLogin::from_secret(&data.into_iter().map(|(key, value)| (key, value.0)).collect())?)
    };
    Ok(Some(ProxyServer::new(url, login)?.url_with_login().expose_secret().to_owned()))
}
