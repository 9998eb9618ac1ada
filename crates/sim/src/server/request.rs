//! Reading requests strictly.

use std::collections::BTreeMap;

use axum::extract::FromRequestParts;
use http::HeaderMap;
use http::header::{AUTHORIZATION, AsHeaderName, CONTENT_TYPE};
use http::request::Parts;
use serde::de::DeserializeOwned;

use super::Shared;
use super::connection::Origin;
use crate::world::{Outcome, Refusal};

/// What handlers need of a request's head, and the server that it reached.
pub(super) struct Call {
    pub server: Shared,
    /// `SCHEME://HOST`, as the caller wrote it.
    pub origin: String,
    pub path: String,
    pub headers: HeaderMap,
    query: BTreeMap<String, String>,
}

impl FromRequestParts<Shared> for Call {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, server: &Shared) -> Outcome<Self> {
        Ok(Self {
            server: server.clone(),
            origin: parts.extensions.remove::<Origin>().map(|origin| origin.url).unwrap_or_default(),
            path: parts.uri.path().to_owned(),
            headers: parts.headers.clone(),
            query: form(parts.uri.query().unwrap_or_default().as_bytes()),
        })
    }
}

impl Call {
    pub fn world(&self) -> parking_lot::MutexGuard<'_, crate::world::World> {
        self.server.world.lock()
    }

    pub fn header(&self, name: impl AsHeaderName) -> &str {
        self.headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
    }

    pub fn query(&self, name: &str) -> Option<&str> {
        self.query.get(name).map(String::as_str)
    }

    /// This call's URL, with another `page`.
    pub fn url_of_page(&self, page: usize) -> String {
        let mut query = url::form_urlencoded::Serializer::new(String::new());
        query.extend_pairs(self.query.iter().filter(|(name, _)| *name != "page"));
        format!("{}{}?{}", self.origin, self.path, query.append_pair("page", &page.to_string()).finish())
    }

    pub fn token(&self, scheme: &str) -> Outcome<&str> {
        match self.header(AUTHORIZATION).split_once(' ') {
            Some((given, token)) if given.eq_ignore_ascii_case(scheme) => Ok(token),
            _ => Err(Refusal::bad_credentials().blaming(&format!("this call needs Authorization: {scheme}"))),
        }
    }

    pub fn bearer(&self) -> Outcome<&str> {
        self.token("Bearer")
    }

    pub fn require_json(&self) -> Outcome<()> {
        require(
            self.header(CONTENT_TYPE).starts_with("application/json"),
            "Content-Type must be application/json",
        )
    }
}

pub(super) fn require(condition: bool, message: &str) -> Outcome<()> {
    if condition { Ok(()) } else { Err(Refusal::malformed(message)) }
}

pub(super) fn json_body<T: DeserializeOwned>(body: &[u8]) -> Outcome<T> {
    serde_json::from_slice(body)
        .map_err(|error| Refusal::malformed(&format!("the body is not as expected: {error}")))
}

pub(super) fn form(encoded: &[u8]) -> BTreeMap<String, String> {
    url::form_urlencoded::parse(encoded).into_owned().collect()
}
