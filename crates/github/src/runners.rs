//! The registrations of runners.

use http::{Method, StatusCode};
use secrecy::SecretString;
use serde_json::{Value, json};

use crate::client::{find_named, service_call, within_deadline};
use crate::json::Fields;
use crate::net::{Call, Exception, Lane, Reservation};
use crate::scale_sets::{SCALE_SETS, require_scale_set};
use crate::{Client, Error, ErrorKind, Removal};

const RUNNERS: &str = "distributedtask/pools/0/agents";
/// The listing has no pages, and a runner group alone may have 10,000 runners.
const MAX_LISTING_MIB: usize = 32;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Runner {
    pub id: i64,
    pub name: String,
    /// 0 for a runner outside any scale set.
    pub scale_set_id: i64,
    /// Only if GitHub says so, and not of a runner with a job, which it sometimes shows as offline.
    pub offline: bool,
    /// Only if GitHub says so, or that it has a job.
    pub online: bool,
}

/// A new registration, and the secret with which a runner takes it up. GitHub never shows it again.
#[derive(Clone, Debug)]
pub struct JitConfig {
    pub runner: Runner,
    pub encoded: SecretString,
}

impl Runner {
    fn read(object: &Value) -> Option<Self> {
        Some(Self {
            id: object.id("id")?,
            name: object.text("name"),
            scale_set_id: object.int("runnerScaleSetId"),
            offline: object.text("status").eq_ignore_ascii_case("offline") && !object.flag("busy"),
            online: object.text("status").eq_ignore_ascii_case("online") || object.flag("busy"),
        })
    }
}

impl Client {
    /// Registers a runner. If the answer is lost, the next try fails with [`ErrorKind::RunnerNameTaken`].
    pub async fn generate_jit_config(
        &self,
        scale_set_id: i64,
        name: &str,
        work_folder: &str,
    ) -> Result<JitConfig, Error> {
        let path = format!("{SCALE_SETS}/{scale_set_id}/generatejitconfig");
        let call = |service: &_| {
            service_call("register a runner", Method::POST, service, &path)
                .json(json!({ "name": name, "workFolder": work_folder }))
        };
        // A credential that GitHub refuses for this scope must hold none of the scope's turns.
        self.admin().await?;
        let (reservations, _turn) =
            within_deadline(self.registrations.reserve(self.tenants_window.as_deref())).await?;
        let reply = self.send(Lane::Registration, call).await?;
        if reply.status == StatusCode::CONFLICT || reply.exception() == Some(Exception::RunnerExists) {
            return Err(
                reply.error(ErrorKind::RunnerNameTaken, "a runner of that name is already registered")
            );
        }
        require_scale_set(&reply)?;
        if reply.status.is_success() {
            reservations.into_iter().for_each(Reservation::spend);
        }
        reply.read(|body| {
            let encoded = body.field("encodedJITConfig")?.as_str().filter(|encoded| !encoded.is_empty())?;
            Some(JitConfig { runner: Runner::read(body.field("runner")?)?, encoded: encoded.into() })
        })
    }

    pub async fn runner_by_name(&self, name: &str) -> Result<Option<Runner>, Error> {
        let named = |call: Call| call.query("agentName", name);
        let reply = self.call_with("look up a runner", Method::GET, RUNNERS, named).await?;
        find_named(&reply, name, Runner::read)
    }

    /// `None` only if GitHub itself says that it has no such runner.
    pub async fn runner(&self, id: i64) -> Result<Option<Runner>, Error> {
        let reply = self.call("read a runner", Method::GET, &format!("{RUNNERS}/{id}")).await?;
        match reply.exception() {
            Some(Exception::RunnerNotFound) => Ok(None),
            _ => reply.read(Runner::read).map(Some),
        }
    }

    /// The runners of the whole scope. GitHub's own client never asks this, so the list may be incomplete.
    pub async fn runners(&self) -> Result<Vec<Runner>, Error> {
        let reply =
            self.call_with("list the runners", Method::GET, RUNNERS, |call| call.up_to(MAX_LISTING_MIB));
        reply.await?.read_each(Some("value"), Runner::read)
    }

    /// The only safe test of idleness: once this says [`Removal::Removed`], the runner can get no job.
    pub async fn remove_runner(&self, id: i64) -> Result<Removal, Error> {
        self.remove(id, false).await
    }

    /// For a runner whose process has ended, so that no wrong answer can cost a job.
    pub async fn remove_ended_runner(&self, id: i64) -> Result<Removal, Error> {
        self.remove(id, true).await
    }

    async fn remove(&self, id: i64, has_ended: bool) -> Result<Removal, Error> {
        let reply = self.call("remove a runner", Method::DELETE, &format!("{RUNNERS}/{id}")).await?;
        match reply.exception() {
            Some(Exception::JobStillRunning) => Ok(Removal::JobRunning),
            Some(Exception::RunnerNotFound) => Ok(Removal::Removed),
            // Any gateway on the way can send a bare 404.
            _ if has_ended && reply.status == StatusCode::NOT_FOUND => Ok(Removal::Removed),
            _ => reply.done().map(|()| Removal::Removed),
        }
    }
}
