//! What all REST calls share: the token, the scope, the quota, pages and conditional requests.

use aws_lc_rs::digest::{SHA256, digest};
use axum::Json;
use axum::extract::FromRequestParts;
use axum::response::{AppendHeaders, IntoResponse, Response};
use http::StatusCode;
use http::header::{AUTHORIZATION, CACHE_CONTROL, ETAG, IF_NONE_MATCH, LINK};
use http::request::Parts;
use serde_json::{Value, json};

use crate::server::Shared;
use crate::server::courier::hex;
use crate::server::request::Call;
use crate::world::{Bucket, Credential, Outcome, Purpose, Refusal, Scope, World};

const DEFAULT_PAGE: usize = 30;
const MAX_PAGE: usize = 100;

pub(in crate::server) enum Answer {
    /// To a GET.
    Found {
        body: Value,
        link: Option<String>,
    },
    Created(Value),
    Changed(Value),
    Done,
}

impl From<Value> for Answer {
    fn from(body: Value) -> Self {
        Self::Found { body, link: None }
    }
}

/// A call with a live token, about a scope that the token can see.
pub(in crate::server) struct Caller {
    pub call: Call,
    pub scope: Scope,
    pub credential: Credential,
}

impl FromRequestParts<Shared> for Caller {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, server: &Shared) -> Outcome<Self> {
        let call = Call::from_request_parts(parts, server).await?;
        let world = server.world.lock();
        let token = call.token("token").or_else(|_| call.bearer())?;
        let is_rest = |purpose| matches!(purpose, Purpose::Rest).then_some(());
        let ((), credential) = world.credentials.admit(token, is_rest)?;
        let scope = scope_of(&call.path).filter(|scope| !world.faults.hides_scope(scope));
        let scope = scope.ok_or_else(Refusal::not_found)?;
        if scope.is_enterprise() && matches!(credential, Credential::App(_)) {
            return Err(Refusal::rest(StatusCode::FORBIDDEN, "Resource not accessible by integration"));
        }
        Ok(Self { call, scope, credential })
    }
}

pub(in crate::server) fn scope_of(path: &str) -> Option<Scope> {
    match path.strip_prefix("/api/v3/")?.split('/').collect::<Vec<_>>().as_slice() {
        ["orgs", organisation, ..] => Scope::from_path(organisation),
        ["enterprises", name, ..] => Scope::from_path(&format!("enterprises/{name}")),
        // A personal token's user is a member of the whole enterprise.
        ["user", ..] => Scope::from_path("enterprises/user"),
        ["repos", owner, name, ..] => {
            Scope::from_path(&format!("{owner}/{name}")).filter(Scope::is_repository)
        }
        _ => None,
    }
}

impl Caller {
    /// Runs `handle` if the quota allows, in one atomic step. Only a 304 is free.
    pub fn answer(&self, handle: impl FnOnce(&mut World) -> Outcome<Answer>) -> Response {
        let mut world = self.call.world();
        let spent = world.quota(&self.credential, Bucket::Core).remaining() == 0;
        let response = if spent {
            Refusal::rest(StatusCode::FORBIDDEN, "API rate limit exceeded.").into_response()
        } else {
            handle(&mut world).map(|answer| self.render(answer)).into_response()
        };
        let not_modified = response.status() == StatusCode::NOT_MODIFIED;
        world.traffic.not_modified += u64::from(not_modified);
        let quota = world.quota(&self.credential, Bucket::Core);
        quota.used += u32::from(!spent && !not_modified);
        (quota.headers(), response).into_response()
    }

    /// A page under `key`, beside the `total` of all pages.
    pub(super) fn page<T>(&self, key: &str, items: &[T], total: usize, wire: impl Fn(&T) -> Value) -> Answer {
        let (shown, link) = self.bare_page(items, wire);
        Answer::Found { body: json!({ "total_count": total, key: shown }), link }
    }

    /// The page that the query asks for, and its `Link`. Like GitHub, it mends numbers that make no sense.
    pub(super) fn bare_page<T>(&self, items: &[T], wire: impl Fn(&T) -> Value) -> (Value, Option<String>) {
        let number = |name| self.call.query(name).and_then(|text| text.parse().ok()).filter(|n| *n > 0);
        let size = number("per_page").unwrap_or(DEFAULT_PAGE).min(MAX_PAGE);
        let (page, last) = (number("page").unwrap_or(1), items.len().div_ceil(size).max(1));
        let shown = items.chunks(size).nth(page - 1).into_iter().flatten().map(wire).collect();
        let relations = [
            ("prev", page > 1, page - 1),
            ("next", page < last, page.saturating_add(1)),
            ("last", page < last, last),
            ("first", page > 1, 1),
        ];
        let links: Vec<String> = relations
            .iter()
            .filter(|(_, applies, _)| *applies)
            .map(|(name, _, page)| format!("<{}>; rel=\"{name}\"", self.call.url_of_page(*page)))
            .collect();
        (shown, (!links.is_empty()).then(|| links.join(", ")))
    }

    fn render(&self, answer: Answer) -> Response {
        let (body, link) = match answer {
            Answer::Found { body, link } => (body, link),
            Answer::Created(body) => return (StatusCode::CREATED, Json(body)).into_response(),
            Answer::Changed(body) => return Json(body).into_response(),
            Answer::Done => return StatusCode::NO_CONTENT.into_response(),
        };
        // GitHub's tags vary with the token too.
        let content = format!("{}{body}", self.call.header(AUTHORIZATION));
        let tag = format!("\"{}\"", hex(digest(&SHA256, content.as_bytes()).as_ref()));
        let headers =
            [(ETAG, format!("W/{tag}")), (CACHE_CONTROL, "private, max-age=60, s-maxage=60".into())];
        let mut known = self.call.header(IF_NONE_MATCH).split(',');
        if known.any(|known| known.trim().trim_start_matches("W/") == tag) {
            (StatusCode::NOT_MODIFIED, headers).into_response()
        } else {
            (headers, AppendHeaders(link.map(|link| (LINK, link))), Json(body)).into_response()
        }
    }
}
