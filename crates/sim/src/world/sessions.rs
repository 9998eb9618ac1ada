//! A scale set's one message session.

use std::sync::Arc;

use http::StatusCode;
use serde_json::{Value, json};
use tokio::sync::Notify;
use tokio::time::Instant;
use uuid::Uuid;

use super::timers::Presence;
use super::{Credential, Outcome, Purpose, Refusal, Scope, World};
use crate::state;

pub(super) struct Session {
    id: Uuid,
    owner: String,
    token: String,
    /// Part of the queue's URL. It changes at each refresh, to catch a client that keeps the old URL.
    lease: String,
    presence: Presence,
}

impl Session {
    pub fn shown(&self) -> state::Session {
        state::Session { id: self.id.to_string(), owner: self.owner.clone() }
    }
}

impl World {
    pub fn create_session(&mut self, scope: &Scope, id: i64, owner: String) -> Outcome<Uuid> {
        let presence = Presence::new(self.settings.session_expiry);
        let set = self.set_in(scope, id)?;
        if let Some(session) = &set.session {
            let message =
                format!("The runner scale set already has an active session for owner {}.", session.owner);
            return Err(Refusal::service(
                StatusCode::CONFLICT,
                "RunnerScaleSetSessionConflictException",
                &message,
            ));
        }
        let session =
            Session { id: crate::uuid(), owner, token: String::new(), lease: String::new(), presence };
        Ok(set.session.insert(session).id)
    }

    /// Gives the session a new token and URL, which replace the old ones, and describes it.
    pub fn refresh_session(
        &mut self,
        scope: &Scope,
        id: i64,
        session_id: Uuid,
        credential: Credential,
        origin: &str,
    ) -> Outcome<Value> {
        self.session_in(scope, id, session_id)?;
        let token =
            self.credentials.issue(Purpose::Queue { set: id }, credential, self.settings.queue_token_life);
        let (lease, patience) = (crate::uuid().simple().to_string(), self.settings.session_expiry);
        let session = self.session_in(scope, id, session_id)?;
        session.presence.renew(patience);
        session.lease.clone_from(&lease);
        let (owner, old_token) =
            (session.owner.clone(), std::mem::replace(&mut session.token, token.clone()));
        self.credentials.withdraw(&old_token);
        let set = self.set_in(scope, id)?;
        set.queue.changed.notify_waiters();
        Ok(json!({
            "sessionId": session_id, "ownerName": owner, "runnerScaleSet": set.wire(), "statistics": set.statistics(),
            "messageQueueUrl": format!("{origin}/broker/scalesets/message?lease={lease}"),
            "messageQueueAccessToken": token,
        }))
    }

    pub fn delete_session(&mut self, scope: &Scope, id: i64, session_id: Uuid) -> Outcome<()> {
        self.session_in(scope, id, session_id)?;
        self.end_session(id);
        Ok(())
    }

    /// The id of the scale set whose queue this token opens.
    pub fn admit_to_queue(&self, token: &str) -> Outcome<i64> {
        let queue = |purpose| if let Purpose::Queue { set } = purpose { Some(set) } else { None };
        Ok(self.credentials.admit(token, queue)?.0)
    }

    pub fn check_queue_url(&mut self, id: i64, lease: Option<&str>) -> Outcome<()> {
        if self.session(id).map(|session| session.lease.as_str()) == lease {
            return Ok(());
        }
        Err(Refusal::malformed("the query of the session's current messageQueueUrl must be kept"))
    }

    /// Returns the session that polls, and what announces a change to its queue.
    pub fn open_poll(&mut self, id: i64, capacity: usize) -> Outcome<(Uuid, Arc<Notify>)> {
        let set = self.sets.get_mut(&id).ok_or_else(Refusal::bad_credentials)?;
        let session = set.session.as_mut().ok_or_else(Refusal::bad_credentials)?;
        session.presence.poll_opened();
        set.capacity = Some(capacity);
        let opened = (session.id, set.queue.changed.clone());
        self.fill(id);
        Ok(opened)
    }

    pub fn close_poll(&mut self, id: i64, session_id: Uuid) {
        let patience = self.settings.session_expiry;
        if let Some(session) = self.session(id).filter(|session| session.id == session_id) {
            session.presence.poll_closed();
            session.presence.renew(patience);
        }
    }

    /// Makes every open poll check its token again.
    pub fn wake_listeners(&self) {
        self.sets.values().for_each(|set| set.queue.changed.notify_waiters());
    }

    pub(super) fn end_session(&mut self, id: i64) {
        let Some(set) = self.sets.get_mut(&id) else { return };
        let Some(session) = set.session.take() else { return };
        set.last_connected = Instant::now();
        set.queue.changed.notify_waiters();
        self.credentials.withdraw(&session.token);
    }

    pub(super) fn expire_sessions(&mut self) {
        let lapsed =
            self.sets.values().filter(|set| set.session.as_ref().is_some_and(|s| s.presence.has_lapsed()));
        for id in lapsed.map(|set| set.id).collect::<Vec<_>>() {
            self.end_session(id);
        }
    }

    fn session(&mut self, id: i64) -> Option<&mut Session> {
        self.sets.get_mut(&id)?.session.as_mut()
    }

    fn session_in(&mut self, scope: &Scope, id: i64, session_id: Uuid) -> Outcome<&mut Session> {
        let (status, class) = if self.settings.dead_session_not_found {
            (StatusCode::NOT_FOUND, "RunnerAdminException")
        } else {
            (StatusCode::BAD_REQUEST, "RunnerScaleSetSessionExpiredException")
        };
        let session = self.set_in(scope, id)?.session.as_mut().filter(|session| session.id == session_id);
        session.ok_or_else(|| Refusal::service(status, class, "The session has expired or does not exist."))
    }
}
