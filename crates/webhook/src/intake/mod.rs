//! Reads a request within a fixed budget of memory, and lets through only what GitHub has signed.

use axum::body::{Body, HttpBody};
use futures::StreamExt;
use http::header::CONTENT_TYPE;
use http::{HeaderMap, Request};
use secrecy::SecretString;
use serde::de::{DeserializeOwned, IgnoredAny};
use tokio::sync::{Semaphore, SemaphorePermit};

use crate::payload::JobEvent;
use crate::refusal::Refusal;
use crate::signature::Check;

const MAX_BODY: usize = 25 << 20;
/// A job's payload is about 10 kB. Larger bodies have a budget of their own, so they cannot crowd those out.
const ORDINARY_BODY: usize = 64 << 10;
const ORDINARY_BUDGET: usize = 32 << 20;
const LARGE_BUDGET: usize = 2 * MAX_BODY;

#[derive(Debug)]
pub(crate) enum Delivery {
    Ping,
    Job(Box<JobEvent>),
    Other,
}

pub(crate) struct Intake {
    secret: Option<SecretString>,
    ordinary: Semaphore,
    large: Semaphore,
}

/// Memory is charged as the bytes arrive, so merely announcing a large body takes none.
#[derive(Default)]
struct Buffer<'a> {
    bytes: Vec<u8>,
    charges: Vec<SemaphorePermit<'a>>,
}

impl Intake {
    pub(crate) fn new(secret: Option<SecretString>) -> Self {
        Self { secret, ordinary: Semaphore::new(ORDINARY_BUDGET), large: Semaphore::new(LARGE_BUDGET) }
    }

    pub(crate) async fn read(&self, request: Request<Body>) -> Result<Delivery, Refusal> {
        let (head, body) = request.into_parts();
        let event = text(&head.headers, "x-github-event");
        let wanted = matches!(event.as_str(), "ping" | "workflow_job");
        let body = self.receive(&head.headers, body, wanted).await?;
        match event.as_str() {
            "" => Err(Refusal::Unreadable("it has no X-GitHub-Event header".into())),
            "ping" => parse::<IgnoredAny>(&head.headers, &body.bytes).map(|_| Delivery::Ping),
            "workflow_job" => parse(&head.headers, &body.bytes).map(Delivery::Job),
            _ => Ok(Delivery::Other),
        }
    }

    async fn receive(&self, headers: &HeaderMap, body: Body, keep: bool) -> Result<Buffer<'_>, Refusal> {
        if body.size_hint().lower() > MAX_BODY as u64 {
            return Err(Refusal::TooLarge);
        }
        let mut check = self.secret.as_ref().map(|secret| Check::begin(secret, headers)).transpose()?;
        let (mut chunks, mut buffer, mut length) = (body.into_data_stream(), Buffer::default(), 0);
        while let Some(chunk) = chunks.next().await {
            let chunk = chunk.map_err(|_| Refusal::Unreadable("its body broke off".into()))?;
            length += chunk.len();
            if length > MAX_BODY {
                return Err(Refusal::TooLarge);
            }
            if let Some(check) = &mut check {
                check.update(&chunk);
            }
            if keep {
                self.make_room(&mut buffer, length)?;
                buffer.bytes.extend_from_slice(&chunk);
            }
        }
        check.map_or(Ok(()), Check::finish).map(|()| buffer)
    }

    fn make_room<'a>(&'a self, buffer: &mut Buffer<'a>, length: usize) -> Result<(), Refusal> {
        if length > buffer.bytes.capacity() {
            let capacity = length.next_power_of_two().min(MAX_BODY);
            let budget = if capacity <= ORDINARY_BODY { &self.ordinary } else { &self.large };
            let more = u32::try_from(capacity - buffer.bytes.capacity()).map_err(|_| Refusal::TooLarge)?;
            buffer.charges.push(budget.try_acquire_many(more).map_err(|_| Refusal::Overloaded)?);
            buffer.bytes.reserve_exact(capacity - buffer.bytes.len());
        }
        Ok(())
    }
}

fn text(headers: &HeaderMap, name: &str) -> String {
    headers.get(name).and_then(|it| it.to_str().ok()).unwrap_or_default().trim().to_ascii_lowercase()
}

fn parse<T: DeserializeOwned>(headers: &HeaderMap, body: &[u8]) -> Result<T, Refusal> {
    let is_form = text(headers, CONTENT_TYPE.as_str()).starts_with("application/x-www-form-urlencoded");
    // curl calls any body a form unless it is told otherwise.
    let json = if is_form && !body.trim_ascii_start().starts_with(b"{") {
        let field = url::form_urlencoded::parse(body).find(|(name, _)| name == "payload");
        let (_, json) = field.ok_or_else(|| Refusal::Unreadable("its form has no payload field".into()))?;
        serde_json::from_str(&json)
    } else {
        serde_json::from_slice(body)
    };
    // The error may quote the body, at any length.
    json.map_err(|error| Refusal::Unreadable(format!("{:.200}", error.to_string())))
}

#[cfg(test)]
mod properties;
#[cfg(test)]
mod tests;
