//! Asks whether GitHub answers and still accepts a credential.
//!
//! Nothing else would show it soon: a poll that hangs looks like an empty queue, and a pool without jobs
//! makes no call. `GET /rate_limit` is the one call that costs no quota.

use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use futures::future::select_ok;
use http::{Method, StatusCode};
use tokio::time::sleep;

use crate::auth::{Account, Fresh, check_access};
use crate::net::{Call, Lane, below};
use crate::{Client, Error, ErrorKind, RestClient};

const GOOD_FOR: Duration = Duration::from_secs(8);
/// Longer than connecting may take.
const DEADLINE: Duration = Duration::from_secs(11);
/// One failure is a blip. The second try does not wait for a first that hangs.
const SECOND_TRY_AFTER: Duration = Duration::from_secs(2);
/// The call needs no permission, so a 403 is from a proxy, or means that the App was suspended.
const KEEP_FORBIDDEN_TOKEN_FOR: Duration = Duration::from_mins(5);

impl Client {
    /// Fails if GitHub is down or refuses the credential. Ask at any pace: all who use one credential share
    /// an answer for some seconds.
    pub async fn check_health(&self) -> Result<(), Error> {
        self.logged_in(|login| async move { login.account.check_health().await }).await
    }
}

impl RestClient {
    /// The same as [`Client::health`].
    pub async fn check_health(&self) -> Result<(), Error> {
        self.0.account.check_health().await
    }
}

impl Account {
    async fn check_health(self: &Arc<Self>) -> Result<(), Error> {
        let account = self.clone();
        let take = || async move {
            let try_after = |pause| sleep(pause).then(|()| account.check_in()).boxed();
            select_ok([Duration::ZERO, SECOND_TRY_AFTER].map(try_after)).await?;
            Ok(Fresh { value: (), renew_after: GOOD_FOR, usable_for: GOOD_FOR })
        };
        self.health.get(take).await.map(drop)
    }

    async fn check_in(self: &Arc<Self>) -> Result<(), Error> {
        // An Enterprise Server without rate limits answers 404, which is an answer too.
        let url = below(&self.api, "rate_limit");
        let call = Call::new("check in with GitHub", Method::GET, url).deadline(DEADLINE).may_be_gone();
        match self.send_trusting(KEEP_FORBIDDEN_TOKEN_FOR, Lane::Rest, call).await {
            Ok(reply) if reply.status == StatusCode::UNAUTHORIZED => check_access(&reply, &self.api, ""),
            // A spent quota stops only some calls, and those report it.
            Err(error) if error.kind() != ErrorKind::RateLimited => Err(error),
            _ => Ok(()),
        }
    }
}
