//! The simulator's routes without a socket, for a simulation on a paused clock.

use std::io;
use std::time::Duration;

use axum::body::{Body, to_bytes};
use http::HeaderValue;
use http::header::USER_AGENT;
use tokio::time::sleep;

use super::connection::Site;

#[derive(Clone)]
pub struct InProcess(pub(super) Site);

impl InProcess {
    /// Takes the place of an HTTP client that calls itself `agent`. An error is a broken connection.
    pub async fn send(
        &self,
        agent: &'static str,
        request: reqwest::Request,
    ) -> io::Result<reqwest::Response> {
        let (mut head, body) = http::Request::try_from(request).map_err(io::Error::other)?.into_parts();
        head.headers.insert(USER_AGENT, HeaderValue::from_static(agent));
        let is_secure = head.uri.scheme_str() == Some("https");
        sleep(latency()).await;
        let answer =
            self.0.clone().answer(http::Request::from_parts(head, Body::new(body)), is_secure, false);
        let (head, body) = answer.await?.into_parts();
        let body = to_bytes(body, usize::MAX).await.map_err(io::Error::other)?;
        sleep(latency()).await;
        Ok(http::Response::from_parts(head, body).into())
    }
}

/// Without it, a call would take no time, and nothing could happen while one is under way.
fn latency() -> Duration {
    Duration::from_millis(fastrand::u64(1..30))
}
