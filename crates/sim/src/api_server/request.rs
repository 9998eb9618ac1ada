//! An HTTP request, taken apart as an authorizer sees it.

use std::collections::BTreeMap;
use std::str::FromStr;

use http::header::{ACCEPT, CONTENT_TYPE};
use http::request::Parts;
use serde_json::Value;

use super::error::{Error, Result};
use super::store::Key;

/// Text is empty where the request has none.
#[derive(Clone, Debug, Default)]
pub struct Request {
    /// The name that the client was made with.
    pub user: String,
    /// As in RBAC: `get`, `list`, `watch`, `create`, `update`, `patch`, `delete` or `deletecollection`.
    pub verb: String,
    pub resource: String,
    pub subresource: String,
    pub namespace: String,
    pub name: String,
    pub query: BTreeMap<String, String>,
    pub body: Value,
    pub(super) api_version: String,
    pub(super) content_type: String,
    pub(super) metadata_only: bool,
}

impl Request {
    pub(super) fn parse(user: &str, head: &Parts, body: &[u8]) -> Result<Self> {
        let segments: Vec<_> = head.uri.path().split('/').filter(|it| !it.is_empty()).collect();
        let (api_version, rest) = match segments.as_slice() {
            ["api", version, rest @ ..] => ((*version).to_owned(), rest),
            ["apis", group, version, rest @ ..] => (format!("{group}/{version}"), rest),
            _ => return Err(unknown_path()),
        };
        let (namespace, rest) = match rest {
            ["namespaces", namespace, rest @ ..] if !rest.is_empty() => (*namespace, rest),
            _ => ("", rest),
        };
        let segment = |index: usize| rest.get(index).copied().unwrap_or_default().to_owned();
        let header = |name| head.headers.get(name).and_then(|it| it.to_str().ok()).unwrap_or_default();
        let query = url::form_urlencoded::parse(head.uri.query().unwrap_or_default().as_bytes());
        let query: BTreeMap<_, _> = query.into_owned().collect();
        let verb = match (head.method.as_str(), rest.len() > 1) {
            ("GET", true) => "get",
            ("GET", false) if query.get("watch").is_some_and(|it| it == "true") => "watch",
            ("GET", false) => "list",
            ("POST", _) => "create",
            ("PUT", true) => "update",
            ("PATCH", true) => "patch",
            ("DELETE", true) => "delete",
            ("DELETE", false) => "deletecollection",
            (method, _) => return Err(Error::new(405, format!("{method} is not allowed here"))),
        };
        Ok(Self {
            user: user.to_owned(),
            verb: verb.to_owned(),
            resource: segment(0),
            name: segment(1),
            subresource: segment(2),
            namespace: namespace.to_owned(),
            query,
            body: if body.is_empty() { Value::Null } else { serde_json::from_slice(body)? },
            api_version,
            content_type: header(CONTENT_TYPE).to_owned(),
            metadata_only: header(ACCEPT).contains("as=PartialObjectMetadata"),
        })
    }

    pub(super) fn key(&self) -> Key {
        Key::new(&self.resource, &self.namespace, &self.name)
    }

    pub(super) fn parameter(&self, name: &str) -> &str {
        self.query.get(name).map_or("", String::as_str)
    }

    pub(super) fn number<T: FromStr>(&self, name: &str) -> Result<Option<T>> {
        match self.parameter(name) {
            "" => Ok(None),
            text => text.parse().map(Some).map_err(|_| Error::new(400, format!("{name} is not a number"))),
        }
    }

    pub(super) fn is_dry_run(&self) -> bool {
        let in_options = self.verb.starts_with("delete") && self.body.pointer("/dryRun/0").is_some();
        in_options || self.query.contains_key("dryRun")
    }
}

pub(super) fn unknown_path() -> Error {
    Error::new(404, "the server could not find the requested resource")
}
