//! What every call passes before a method sees it: the limits on size, load and rate, and the token check.

use std::sync::{Arc, OnceLock};

use axum::Router;
use axum::body::Body;
use axum::extract::{Request, State};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{IntoResponse, Response};
use connectrpc::{ConnectError, ErrorCode};
use futures::StreamExt;
use governor::clock::DefaultClock;
use http::header::{CONTENT_LENGTH, CONTENT_TYPE};
use http::request::Parts;
use http::{HeaderMap, HeaderValue, StatusCode};
use paddock_api::names::HOOKD_AUDIENCE;
use paddock_service::metrics::{Definition, registered};
use paddock_service::tokens::{self, Keys, PodIdentity};
use prometheus::{IntCounterVec, Registry};
use tokio_util::task::TaskTracker;

use crate::rate_limit::RateLimit;
use crate::refusal::{MAX_BODY, Refusal};

/// Hanging up on a client that is still sending would lose the answer, so this much is read and thrown away.
const MAX_DISCARDED: usize = 8 * 1024 * 1024;
const MAX_CALLS_UNDER_WAY: usize = 2048;

const CALLS: Definition = Definition::counter(
    "paddock_hookd_calls_total",
    &["outcome"],
    "Calls from job hooks, by how they ended.",
);

pub fn metric_definitions() -> Vec<Definition> {
    vec![CALLS]
}

/// An admitted call, as the methods find it in the request's extensions.
pub(crate) struct Call {
    pub pod: PodIdentity,
    /// The metric's label, set by the method. The HTTP status would not do: under gRPC it is always 200.
    pub outcome: OnceLock<&'static str>,
}

pub(crate) struct Gate {
    keys: Keys,
    namespaces: Vec<String>,
    rate_limit: RateLimit,
    under_way: TaskTracker,
    calls: IntCounterVec,
}

impl Gate {
    /// Admits the pods of `namespaces`, or of any namespace if there are none.
    pub fn new(
        client: kube::Client,
        namespaces: &[String],
        registry: &Registry,
    ) -> anyhow::Result<Arc<Self>> {
        Ok(Arc::new(Self {
            keys: Keys::new(client),
            namespaces: namespaces.to_vec(),
            rate_limit: RateLimit::new(DefaultClock::default()),
            under_way: TaskTracker::new(),
            calls: registered(registry, CALLS.counters()?)?,
        }))
    }

    pub fn guard(self: &Arc<Self>, methods: Router) -> Router {
        methods.layer(from_fn_with_state(self.clone(), receive))
    }

    /// Waits for the calls under way, including those whose caller has hung up.
    pub async fn drained(&self) {
        self.under_way.close();
        self.under_way.wait().await;
    }

    async fn pass(self: Arc<Self>, mut head: Parts, body: Vec<u8>, methods: Next) -> Response {
        let call = match self.admit(&head.headers).await {
            Ok(pod) => Arc::new(Call { pod, outcome: OnceLock::new() }),
            Err(refusal) => return self.refuse(refusal, &head.headers),
        };
        head.extensions.insert(call.clone());
        let response = methods.run(json_by_default(head, body)).await;
        self.count(call.outcome.get().unwrap_or(&ErrorCode::InvalidArgument.as_str()));
        response
    }

    async fn admit(&self, headers: &HeaderMap) -> Result<PodIdentity, Refusal> {
        let pod = tokens::authenticate(headers, &self.keys, HOOKD_AUDIENCE)
            .await?
            .pod
            .ok_or(Refusal::TokenUnbound)?;
        self.rate_limit.admit(&pod.uid)?;
        if self.namespaces.is_empty() || self.namespaces.contains(&pod.namespace) {
            Ok(pod)
        } else {
            Err(Refusal::NamespaceNotServed)
        }
    }

    fn refuse(&self, refusal: Refusal, headers: &HeaderMap) -> Response {
        // Anybody can cause these, so they must not be able to fill the log.
        tracing::debug!("refused a call: {refusal}");
        self.count(refusal.outcome());
        ConnectError::from(refusal).into_http_response(headers).into_response()
    }

    fn count(&self, outcome: &str) {
        self.calls.with_label_values(&[outcome]).inc();
    }
}

async fn receive(State(gate): State<Arc<Gate>>, request: Request, methods: Next) -> Response {
    let (head, body) = request.into_parts();
    match read(body).await {
        Err(refusal) => gate.refuse(refusal, &head.headers),
        Ok(_) if gate.under_way.len() >= MAX_CALLS_UNDER_WAY => {
            gate.refuse(Refusal::Overloaded, &head.headers)
        }
        // A task of its own, since a hook hangs up rather than keep its job waiting, and its report still counts.
        Ok(body) => {
            let call = gate.under_way.spawn(gate.clone().pass(head, body, methods));
            call.await.unwrap_or_else(|_| StatusCode::INTERNAL_SERVER_ERROR.into_response())
        }
    }
}

async fn read(body: Body) -> Result<Vec<u8>, Refusal> {
    let (mut chunks, mut kept, mut length) = (body.into_data_stream(), Vec::new(), 0);
    while length <= MAX_DISCARDED
        && let Some(chunk) = chunks.next().await
    {
        let chunk = chunk.map_err(|_| Refusal::BodyIncomplete)?;
        length += chunk.len();
        if length <= MAX_BODY {
            kept.extend_from_slice(&chunk);
        }
    }
    if length <= MAX_BODY { Ok(kept) } else { Err(Refusal::BodyTooLarge) }
}

/// Shell scripts call us: `curl -d` labels JSON as a form, and a variable can hold any bytes or none.
fn json_by_default(mut head: Parts, body: Vec<u8>) -> Request {
    let content_type =
        head.headers.get(CONTENT_TYPE).and_then(|value| value.to_str().ok()).unwrap_or_default();
    if content_type.contains("grpc") || content_type.contains("proto") {
        return Request::from_parts(head, body.into());
    }
    head.headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    head.headers.remove(CONTENT_LENGTH);
    let json = if body.trim_ascii().is_empty() { "{}".into() } else { String::from_utf8_lossy(&body) };
    Request::from_parts(head, json.into_owned().into())
}
