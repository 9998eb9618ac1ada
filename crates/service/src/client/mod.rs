//! The Kubernetes client: kube's, over our own connections and with our own limits.
//!
//! kube's default stack has no deadline and no bound on concurrency, and for minutes repeats writes that may
//! have happened already.

mod keyed_semaphore;
mod limiter;
mod transport;

use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use http::header::RETRY_AFTER;
use http::{Request, Response, StatusCode};
use http_body_util::{BodyExt, Either, Full};
use hyper::body::{Bytes, Incoming};
use kube::client::Body;
use paddock_clock as clock;
use tokio::time::{Instant, sleep, timeout};
use tower::{BoxError, ServiceExt};

pub use self::keyed_semaphore::{KeyedSemaphore, Permit};
use self::limiter::{ConcurrencyLimiter, Lane};
use self::transport::{Sharing, Transport};
use crate::metrics::Metrics;

pub(crate) const CALL_DEADLINE: Duration = Duration::from_secs(30);
/// The timeout to give a busy watch. It is renewed so often that a dead connection shows without pings.
pub const BRIEF_WATCH_SECONDS: u32 = 25;
const MAX_RETRIES: usize = 3;
/// A longer wait is left to the caller, who may have better things to do.
const MAX_RETRY_AFTER: Duration = Duration::from_secs(5);

type Reply = Response<Either<Full<Bytes>, Incoming>>;

pub(crate) fn new(
    config: &kube::Config,
    component: &str,
    deadline: Duration,
    metrics: &Metrics,
) -> anyhow::Result<kube::Client> {
    let transport = |sharing| {
        transport::new(config, component, sharing, deadline)
            .context("cannot use the Kubernetes configuration")
    };
    let caller = Arc::new(Caller {
        calls: transport(Sharing::OneConnection)?,
        urgent_calls: transport(Sharing::OneConnection)?,
        reserved_calls: transport(Sharing::OneConnection)?,
        watches: transport(Sharing::ConnectionEach)?,
        brief_watches: transport(Sharing::Http1)?,
        limiter: ConcurrencyLimiter::new(),
        deadline,
        metrics: metrics.clone(),
    });
    let service = tower::service_fn(move |request| caller.clone().send(request));
    Ok(kube::Client::new(service, &config.default_namespace))
}

struct Caller {
    calls: Transport,
    urgent_calls: Transport,
    reserved_calls: Transport,
    watches: Transport,
    brief_watches: Transport,
    limiter: ConcurrencyLimiter,
    deadline: Duration,
    metrics: Metrics,
}

impl Caller {
    async fn send(self: Arc<Self>, request: Request<Body>) -> Result<Reply, BoxError> {
        let (head, body) = request.into_parts();
        let request = Request::from_parts(head, body.collect_bytes().await?);
        // The turn is kept between retries, so a server that asks for less gets less.
        let (lane, _turns) = if is_watch(&request) {
            (Lane::Ordinary, Vec::new())
        } else {
            self.limiter.admit(&request).await
        };
        for _ in 0..MAX_RETRIES {
            let reply = self.attempt(request.clone(), lane).await?;
            match retry_delay(&reply) {
                Some(delay) => sleep(clock::jitter(delay, 1.0..1.25)).await,
                None => return Ok(reply),
            }
        }
        self.attempt(request, lane).await
    }

    async fn attempt(&self, request: Request<Bytes>, lane: Lane) -> Result<Reply, BoxError> {
        let (method, started) = (request.method().clone(), Instant::now());
        let reply = match timeout(self.deadline, self.exchange(request, lane)).await {
            Ok(Ok(reply)) => Ok(reply),
            Ok(Err(error)) => Err(format!("cannot reach the Kubernetes API server: {}", root_cause(&*error))),
            Err(_) => Err(format!("the Kubernetes API server did not answer within {:?}", self.deadline)),
        };

        let status = reply.as_ref().map(Response::status);
        let code = status.as_ref().map_or("none", StatusCode::as_str);
        self.metrics.requests.with_label_values(&[method.as_str(), code]).inc();
        self.metrics.request_seconds.with_label_values(&[method]).observe(started.elapsed().as_secs_f64());
        Ok(reply?)
    }

    /// Reads the whole of any reply but a watch's, which puts the body under the deadline too.
    async fn exchange(&self, request: Request<Bytes>, lane: Lane) -> Result<Reply, BoxError> {
        if is_watch(&request) {
            let watches = if is_brief(&request) { &self.brief_watches } else { &self.watches };
            return Ok(watches.clone().oneshot(request.map(Body::from)).await?.map(Either::Right));
        }
        let calls = match lane {
            Lane::Ordinary => &self.calls,
            Lane::Urgent => &self.urgent_calls,
            Lane::Reserved => &self.reserved_calls,
        };
        let (head, body) = calls.clone().oneshot(request.map(Body::from)).await?.into_parts();
        Ok(Response::from_parts(head, Either::Left(Full::new(body.collect().await?.to_bytes()))))
    }
}

fn is_watch(request: &Request<Bytes>) -> bool {
    parameter(request, "watch") == Some("true")
}

fn is_brief(watch: &Request<Bytes>) -> bool {
    let seconds = parameter(watch, "timeoutSeconds").and_then(|it| it.parse().ok());
    seconds.is_some_and(|it| (1..=BRIEF_WATCH_SECONDS).contains(&it))
}

fn parameter<'a>(request: &'a Request<Bytes>, name: &str) -> Option<&'a str> {
    request.uri().query()?.split('&').find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='))
}

/// Only a 429 promises that the request had no effect.
fn retry_delay(reply: &Reply) -> Option<Duration> {
    let seconds = reply.headers().get(RETRY_AFTER).and_then(|value| value.to_str().ok()?.parse().ok());
    let delay = Duration::from_secs(seconds.unwrap_or(1));
    (reply.status() == StatusCode::TOO_MANY_REQUESTS && delay <= MAX_RETRY_AFTER).then_some(delay)
}

/// The outer layers only say "client error".
fn root_cause(error: &dyn std::error::Error) -> String {
    error.source().map_or_else(|| error.to_string(), root_cause)
}

#[cfg(test)]
mod tests;
