//! The API server, as the cluster's administrator sees it.

use anyhow::{Context, Result};
use reqwest::{Client, Method, RequestBuilder, StatusCode};
use serde::Deserialize;
use serde_json::{Value, json};

use super::kinds::{NAMESPACES, PODS, SERVICE_ACCOUNTS};
use super::{Kind, Object};
use crate::net::{self, send};
use crate::{eventually, simulation};

/// How the harness signs its writes, which tells them from Paddock's.
pub const FIELD_MANAGER: &str = "scenario";

/// The objects of one namespace, or those that belong to none.
#[derive(Clone)]
pub struct Api {
    http: Client,
    server: String,
    authority: String,
    token: String,
    namespace: String,
}

impl Api {
    pub(super) fn new(server: &str, authority: &str, token: &str) -> Result<Self> {
        Ok(Self {
            http: net::client(authority)?,
            server: server.to_owned(),
            authority: authority.to_owned(),
            token: token.to_owned(),
            namespace: String::new(),
        })
    }

    /// A connection carries 100 requests at once, and each watch is one for good.
    pub(crate) fn on_own_connection(self) -> Result<Self> {
        Ok(Self { http: net::client(&self.authority)?, ..self })
    }

    pub fn within(&self, namespace: &str) -> Self {
        Self { namespace: namespace.to_owned(), ..self.clone() }
    }

    /// The same, as somebody else.
    pub fn with_token(&self, token: &str) -> Self {
        Self { token: token.to_owned(), ..self.clone() }
    }

    pub fn namespace(&self) -> &str {
        &self.namespace
    }

    /// Makes a namespace if need be, and waits until it admits pods.
    pub fn create_namespace(&self, name: &str) -> Result<Self> {
        match (self.within("").find(NAMESPACES, name)?, simulation::current()) {
            (Some(_), _) => {}
            (None, Some(simulation)) => simulation.create_namespace(name)?,
            (None, None) => drop(self.within("").create(NAMESPACES, &json!({"metadata": {"name": name}}))?),
        }
        let namespace = self.within(name);
        eventually(|| namespace.get(SERVICE_ACCOUNTS, "default"))?;
        Ok(namespace)
    }

    pub fn list(&self, kind: Kind) -> Result<Vec<Object>> {
        #[derive(Deserialize)]
        struct List {
            items: Vec<Object>,
        }
        Ok(send(self.request(Method::GET, kind, ""))?.json::<List>()?.items)
    }

    pub fn find(&self, kind: Kind, name: &str) -> Result<Option<Object>> {
        let reply = send(self.request(Method::GET, kind, name))?;
        if reply.status == StatusCode::NOT_FOUND { Ok(None) } else { reply.json() }
    }

    pub fn get(&self, kind: Kind, name: &str) -> Result<Object> {
        self.find(kind, name)?.with_context(|| format!("{}/{name} does not exist", kind.plural))
    }

    pub fn create(&self, kind: Kind, object: &Value) -> Result<Object> {
        send(self.request(Method::POST, kind, "").json(object))?.json()
    }

    /// A JSON merge patch: maps merge, lists are replaced, `null` removes.
    pub fn patch(&self, kind: Kind, name: &str, patch: &Value) -> Result<Object> {
        let request = self.request(Method::PATCH, kind, name);
        send(request.header("content-type", "application/merge-patch+json").body(patch.to_string()))?.json()
    }

    /// A server-side apply, which fails if somebody else has changed one of the manifest's fields.
    pub fn apply(&self, kind: Kind, manifest: &Value) -> Result<Object> {
        let name = manifest["metadata"]["name"].as_str().unwrap_or_default();
        let request = self.request(Method::PATCH, kind, name).query(&[("fieldManager", FIELD_MANAGER)]);
        send(request.header("content-type", "application/apply-patch+yaml").body(manifest.to_string()))?
            .json()
    }

    pub fn delete(&self, kind: Kind, name: &str) -> Result<()> {
        send(self.request(Method::DELETE, kind, name))?.text().map(drop)
    }

    /// `options` are DeleteOptions.
    pub fn delete_with(&self, kind: Kind, name: &str, options: &Value) -> Result<()> {
        send(self.request(Method::DELETE, kind, name).json(options))?.text().map(drop)
    }

    /// Asks for a pod's eviction, as a drain does.
    pub fn evict(&self, pod: &str) -> Result<()> {
        self.evict_with(pod, &json!({}))
    }

    /// `options` are DeleteOptions.
    pub fn evict_with(&self, pod: &str, options: &Value) -> Result<()> {
        let eviction = json!({"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": pod}, "deleteOptions": options});
        send(self.request(Method::POST, PODS, &format!("{pod}/eviction")).json(&eviction))?.text().map(drop)
    }

    pub fn wait_until_gone(&self, kind: Kind, name: &str) -> Result<()> {
        eventually(|| match self.find(kind, name)? {
            None => Ok(()),
            Some(object) => {
                anyhow::bail!(
                    "{}/{name} is there, with finalizers {}",
                    kind.plural,
                    object["metadata"]["finalizers"]
                )
            }
        })
    }

    pub fn pod_log(&self, pod: &str, container: &str) -> Result<String> {
        send(self.request(Method::GET, PODS, &format!("{pod}/log")).query(&[("container", container)]))?
            .text()
    }

    /// A real ServiceAccount token. `spec` is that of a TokenRequest.
    pub fn token(&self, account: &str, spec: &Value) -> Result<String> {
        let request = self.request(Method::POST, SERVICE_ACCOUNTS, &format!("{account}/token"));
        let granted: Object = send(request.json(&json!({"spec": spec})))?.json()?;
        Ok(granted.text("/status/token").to_owned())
    }

    /// A client that trusts the API server, and that server's URL.
    pub(crate) fn connection(&self) -> (Client, String) {
        (self.http.clone(), self.server.clone())
    }

    pub(super) fn check_ready(&self) -> Result<()> {
        send(self.http.get(format!("{}/readyz", self.server)).bearer_auth(&self.token))?.text().map(drop)
    }

    pub(crate) fn request(&self, method: Method, kind: Kind, name: &str) -> RequestBuilder {
        let scope = if self.namespace.is_empty() { "" } else { "namespaces" };
        let parts = [self.server.as_str(), kind.api, scope, &self.namespace, kind.plural, name];
        let url = parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("/");
        self.http.request(method, url).bearer_auth(&self.token).header("user-agent", FIELD_MANAGER)
    }
}
