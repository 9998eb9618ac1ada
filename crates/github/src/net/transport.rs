//! The one place that owns connections, so that proxy and CA apply to every call.

use std::error::Error as StdError;
use std::sync::Arc;
use std::time::Duration;
use std::{io, iter};

use futures::future::BoxFuture;
use http::header::{CONTENT_LENGTH, USER_AGENT};
use http_body_util::{BodyExt, LengthLimitError, Limited};
use octocrab::Octocrab;
use secrecy::ExposeSecret;

use super::call::Body;
use super::{Call, Lane, Reply, tls};
use crate::{CaBundle, Error, ErrorKind, Proxy};

const CONNECT_DEADLINE: Duration = Duration::from_secs(10);

type Cause = Box<dyn StdError + Send + Sync>;

/// Answers every request in a simulation, in place of the network.
pub type Exchange =
    Arc<dyn Fn(reqwest::Request) -> BoxFuture<'static, io::Result<reqwest::Response>> + Send + Sync>;

/// How servers are reached.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Route {
    pub(crate) proxy: Proxy,
    pub(crate) ca: Option<CaBundle>,
}

pub(crate) struct Transport {
    pub(crate) route: Route,
    http: reqwest::Client,
    rest: Octocrab,
    exchange: Option<Exchange>,
}

/// A request that got no answer.
pub(super) struct Unanswered {
    pub(super) error: Error,
    /// The server cannot have acted on it.
    pub(super) never_sent: bool,
}

impl Transport {
    pub(crate) fn new(route: Route, user_agent: &str, exchange: Option<Exchange>) -> Result<Self, Error> {
        Self::build(route, user_agent, exchange).map_err(|cause| {
            Error::new(ErrorKind::Unavailable, format!("cannot set up an HTTP client: {cause}"))
        })
    }

    fn build(route: Route, user_agent: &str, exchange: Option<Exchange>) -> Result<Self, Cause> {
        let proxy = route.proxy.clone();
        let choose = move |url: &_| Some(proxy.server_for(url)?.url_with_login().expose_secret().to_owned());
        let http = reqwest::Client::builder()
            .user_agent(user_agent)
            .tls_backend_preconfigured(tls::config(route.ca.as_ref())?)
            .proxy(reqwest::Proxy::custom(choose))
            .connect_timeout(CONNECT_DEADLINE)
            // HTTP/2 would put everything on one connection, whose streams long polls could use up and
            // whose silent death would stall every scale set at once.
            .http1_only()
            .referer(false)
            .build()?;
        let rest =
            Octocrab::builder().add_header(USER_AGENT, user_agent.into()).build_with_reqwest(http.clone())?;
        Ok(Self { route, http, rest, exchange })
    }

    /// Sends `call` once. Its deadline covers reading the answer.
    pub(super) async fn attempt(&self, call: &Call, lane: Option<Lane>) -> Result<Reply, Unanswered> {
        let exchange = async {
            let response = if lane.is_some_and(Lane::is_rest) && self.exchange.is_none() {
                self.via_octocrab(call).await?
            } else {
                self.direct(call).await?
            };
            let (head, body) = response.into_parts();
            let body = Limited::new(body, call.max_reply_mib << 20).collect().await?.to_bytes();
            Ok::<_, Cause>(Reply::new(call, head.status, head.headers, body.into()))
        };
        let outcome = tokio::time::timeout(call.deadline, exchange).await;
        let outcome =
            outcome.unwrap_or_else(|_| Err(format!("no answer in {} s", call.deadline.as_secs()).into()));
        outcome.map_err(|cause| self.explain(call, &*cause))
    }

    async fn direct(&self, call: &Call) -> Result<http::Response<reqwest::Body>, Cause> {
        let request = self.http.request(call.method.clone(), call.url.clone()).headers(call.headers.clone());
        let request = match &call.body {
            // Some front ends answer 411 to a PATCH that states no length.
            Body::Empty if call.method == http::Method::PATCH => request.header(CONTENT_LENGTH, 0),
            Body::Empty => request,
            Body::Json(body) => request.json(body),
            Body::Form(fields) => request.form(fields),
        };
        Ok(match &self.exchange {
            Some(exchange) => exchange(request.build()?).await?.into(),
            None => request.send().await?.into(),
        })
    }

    async fn via_octocrab(&self, call: &Call) -> Result<http::Response<reqwest::Body>, Cause> {
        let head = http::Request::builder().method(&call.method).uri(call.url.as_str());
        let head = call.headers.iter().fold(head, |head, (name, value)| head.header(name, value));
        let body = if let Body::Json(body) = &call.body { Some(body) } else { None };
        let response = self.rest.send(self.rest.build_request(head, body)?).await?;
        Ok(response.map(reqwest::Body::wrap))
    }

    fn explain(&self, call: &Call, cause: &(dyn StdError + 'static)) -> Unanswered {
        let (purpose, host) = (call.purpose, call.host());
        let never_sent =
            causes(cause).filter_map(|cause| cause.downcast_ref()).any(reqwest::Error::is_connect);
        let root = causes(cause).last().unwrap_or(cause);
        let (kind, problem) = if let Some(rustls::Error::InvalidCertificate(problem)) = root.downcast_ref() {
            (ErrorKind::CertificateUntrusted, format!("the certificate of {host} {}", tls::explain(problem)))
        } else if root.is::<LengthLimitError>() {
            (
                ErrorKind::Rejected,
                format!("the answer of {host} is over {} MiB; check the URL", call.max_reply_mib),
            )
        } else {
            // The words of reqwest itself hold the whole URL.
            let words =
                if root.is::<reqwest::Error>() { "the request failed".into() } else { root.to_string() };
            let problem = match self.route.proxy.server_for(&call.url) {
                Some(proxy) => format!(
                    "{host} cannot be reached through the proxy {} ({words}); check its URL and login",
                    proxy.address()
                ),
                None => format!(
                    "{host} cannot be reached ({words}); check the URL, and whether a proxy is needed"
                ),
            };
            (ErrorKind::Unavailable, problem)
        };
        Unanswered { error: Error::new(kind, format!("cannot {purpose}: {problem}")), never_sent }
    }
}

/// An error and its causes, including those that `io::Error::source` skips.
fn causes<'a>(error: &'a (dyn StdError + 'static)) -> impl Iterator<Item = &'a (dyn StdError + 'static)> {
    iter::successors(Some(error), |&error| match error.downcast_ref::<io::Error>() {
        Some(error) => error.get_ref().map(|inner| inner as _),
        None => error.source(),
    })
}
