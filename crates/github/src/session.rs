//! The message session of a scale set, through which GitHub tells of jobs.

use std::time::Duration;

use http::header::ACCEPT;
use http::{HeaderName, HeaderValue, Method, StatusCode};
use serde_json::{Value, json};
use url::Url;
use uuid::Uuid;

use crate::client::service_call;
use crate::json::Fields;
use crate::net::{Call, Exception, Reply, below};
use crate::scale_sets::{SCALE_SETS, require_scale_set};
use crate::settings::Sensitive;
use crate::{Client, Error, ErrorKind, Message, Statistics};

/// GitHub holds a poll for about 50 seconds, and has been seen to hold one for 88.
const POLL_DEADLINE: Duration = Duration::from_mins(2);
const MAX_CAPACITY: HeaderName = HeaderName::from_static("x-scalesetmaxcapacity");

/// An open session. A scale set has at most one. Dropping this leaves it open, for a successor to resume.
pub struct Session {
    client: Client,
    scale_set_id: i64,
    grant: Grant,
    last_message_id: i64,
    is_resumed: bool,
}

/// The part of a session that each refresh replaces.
struct Grant {
    id: String,
    queue: Url,
    token: Sensitive,
    statistics: Option<Statistics>,
}

impl Grant {
    fn read(object: &Value) -> Option<Self> {
        Some(Self {
            id: session_id(&object.text("sessionId"))?,
            queue: object.web_url("messageQueueUrl")?,
            token: Sensitive::token(&object.text("messageQueueAccessToken"))?,
            statistics: Statistics::read(object),
        })
    }
}

/// Checks an ID before it goes into a path.
fn session_id(text: &str) -> Option<String> {
    Uuid::try_parse(text).ok().filter(|id| !id.is_nil()).map(|id| id.to_string())
}

impl Client {
    pub async fn open_session(&self, scale_set_id: i64, owner: &str) -> Result<Session, Error> {
        let path = format!("{SCALE_SETS}/{scale_set_id}/sessions");
        let with_owner = |call: Call| call.json(json!({ "ownerName": owner }));
        let reply = self.call_with("open a message session", Method::POST, &path, with_owner).await?;
        if reply.status == StatusCode::CONFLICT || reply.exception() == Some(Exception::SessionConflict) {
            let advice = "an abandoned session lapses in about 90 s; if this lasts, stop the other listener \
                          or give this scale set another name";
            return Err(reply.error(ErrorKind::SessionConflict, advice));
        }
        require_scale_set(&reply)?;
        let id = reply.read(|body| Some(body.text("sessionId")))?;
        match reply.read(Grant::read) {
            Ok(grant) => Ok(self.session(scale_set_id, grant)),
            // A session without a queue is useless, yet would block the next one.
            Err(error) => self.close_session(scale_set_id, &id).await.and(Err(error)),
        }
    }

    /// Takes up a session that is still open, whoever opened it.
    pub async fn resume_session(&self, scale_set_id: i64, session_id: &str) -> Result<Session, Error> {
        let grant = self.refresh_session(scale_set_id, session_id).await?;
        Ok(Session { is_resumed: true, ..self.session(scale_set_id, grant) })
    }

    fn session(&self, scale_set_id: i64, grant: Grant) -> Session {
        Session { client: self.clone(), scale_set_id, grant, last_message_id: 0, is_resumed: false }
    }

    /// A session that has lapsed counts as closed.
    pub async fn close_session(&self, scale_set_id: i64, session_id: &str) -> Result<(), Error> {
        match self.session_call("close the message session", Method::DELETE, scale_set_id, session_id).await {
            Err(error) if error.kind() == ErrorKind::SessionExpired => Ok(()),
            reply => reply?.done(),
        }
    }

    async fn refresh_session(&self, scale_set_id: i64, id: &str) -> Result<Grant, Error> {
        self.session_call("refresh the message session", Method::PATCH, scale_set_id, id)
            .await?
            .read(Grant::read)
    }

    async fn session_call(
        &self,
        purpose: &'static str,
        method: Method,
        scale_set_id: i64,
        id: &str,
    ) -> Result<Reply, Error> {
        let id = session_id(id).ok_or_else(|| {
            Error::new(ErrorKind::SessionExpired, "the stored session ID is not one of GitHub's")
        })?;
        let reply = self.call(purpose, method, &format!("{SCALE_SETS}/{scale_set_id}/sessions/{id}")).await?;
        require_session(&reply)?;
        Ok(reply)
    }
}

fn require_session(reply: &Reply) -> Result<(), Error> {
    let lapsed = matches!(reply.status, StatusCode::BAD_REQUEST | StatusCode::NOT_FOUND | StatusCode::GONE);
    if lapsed || matches!(reply.exception(), Some(Exception::SessionExpired | Exception::ScaleSetNotFound)) {
        return Err(
            reply.error(ErrorKind::SessionExpired, "the session has ended, so Paddock opens a new one")
        );
    }
    Ok(())
}

impl Session {
    pub fn id(&self) -> &str {
        &self.grant.id
    }

    pub fn client(&self) -> &Client {
        &self.client
    }

    pub fn is_resumed(&self) -> bool {
        self.is_resumed
    }

    /// The counts as of the last time that the session was opened, resumed or refreshed.
    pub fn statistics(&self) -> Option<Statistics> {
        self.grant.statistics
    }

    /// Renews the queue's token and the statistics.
    pub async fn refresh(&mut self) -> Result<(), Error> {
        self.grant = self.client.refresh_session(self.scale_set_id, &self.grant.id).await?;
        Ok(())
    }

    /// Waits for the next message, or until GitHub says that there is none. Cancelling this loses nothing.
    ///
    /// `capacity` is the most runners that the scale set may have, not its free room.
    pub async fn poll(&mut self, capacity: u32) -> Result<Option<Message>, Error> {
        let cursor = self.last_message_id;
        let call = |queue: &Url| {
            let call = Call::new("poll for jobs", Method::GET, queue.clone())
                .header(ACCEPT, HeaderValue::from_static("application/json; api-version=6.0-preview"))
                .header(MAX_CAPACITY, i32::try_from(capacity).unwrap_or(i32::MAX).into())
                .deadline(POLL_DEADLINE);
            if cursor > 0 { call.query("lastMessageId", &cursor.to_string()) } else { call }
        };
        let reply = self.send(call).await?;
        require_session(&reply)?;
        if reply.status == StatusCode::ACCEPTED || (reply.status.is_success() && reply.is_empty()) {
            return Ok(None);
        }
        reply.read(|envelope| Some(envelope.field("messageId").map(|_| Message::read(envelope))))
    }

    /// Tells GitHub that a message has been acted on. Later polls ask for newer ones even if this fails,
    /// unless GitHub knows no such message: a wrong ID could hide all that follow.
    pub async fn acknowledge(&mut self, message_id: i64) -> Result<(), Error> {
        let before = std::mem::replace(&mut self.last_message_id, message_id);
        let call = |queue: &Url| {
            Call::new("acknowledge a message", Method::DELETE, below(queue, &message_id.to_string()))
        };
        let reply = self.send(call).await?;
        if reply.status == StatusCode::NOT_FOUND {
            self.last_message_id = before;
            return Ok(());
        }
        reply.done()
    }

    /// Claims offered jobs by their request IDs, and returns those that no other scale set claimed first.
    pub async fn acquire(&mut self, request_ids: &[i64]) -> Result<Vec<i64>, Error> {
        let admin = self.client.admin().await?;
        let path = format!("{SCALE_SETS}/{}/acquirejobs", self.scale_set_id);
        let call = |_: &Url| {
            service_call("acquire jobs", Method::POST, &admin.service, &path)
                .json(request_ids.into())
                .repeatable(true)
        };
        let reply = self.send(call).await?;
        // A server without this call, as github.com is, answers with a plain 404.
        if reply.exception().is_some() {
            require_scale_set(&reply)?;
        }
        reply.read(|won| Some(won.list("value").iter().filter_map(Value::as_i64).collect()))
    }

    /// The request IDs of the jobs on offer, for when the messages that offered them were lost.
    pub async fn offered_jobs(&self) -> Result<Vec<i64>, Error> {
        let path = format!("{SCALE_SETS}/{}/acquirablejobs", self.scale_set_id);
        let reply = self.client.call("list the jobs on offer", Method::GET, &path).await?;
        if reply.status == StatusCode::NO_CONTENT {
            return Ok(Vec::new());
        }
        reply.read(|jobs| {
            Some(jobs.list("value").iter().filter_map(|job| job.id("runnerRequestId")).collect())
        })
    }

    /// Sends a call with the queue's token, which is renewed once if it has expired. These calls stay outside
    /// the credential's budget: a session has only one at a time, and a poll would hold its place for a
    /// minute.
    async fn send(&mut self, call: impl Fn(&Url) -> Call) -> Result<Reply, Error> {
        let reply = self.send_once(&call).await?;
        if reply.status != StatusCode::UNAUTHORIZED {
            return Ok(reply);
        }
        self.refresh().await?;
        self.send_once(&call).await
    }

    async fn send_once(&self, call: &impl Fn(&Url) -> Call) -> Result<Reply, Error> {
        Box::pin(self.client.transport.send(&call(&self.grant.queue).bearer(&self.grant.token), None)).await
    }
}
