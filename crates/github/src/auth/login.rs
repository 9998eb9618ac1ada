//! The way from a credential to the Actions service of one scope.

use std::sync::Arc;
use std::time::Duration;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use http::{Method, StatusCode};
use jiff::Timestamp;
use paddock_clock as clock;
use serde_json::json;
use url::Url;

use super::{Account, Cached, Fresh, check_access};
use crate::json::{self, Fields};
use crate::net::{Call, Lane, Reply, below};
use crate::settings::Sensitive;
use crate::{ConfigUrl, Error, ErrorKind};

/// For an admin token that does not say when it expires.
const ASSUMED_LIFE: Duration = Duration::from_mins(10);
/// A new registration token can take a moment to become valid.
const ACTIVATION_PAUSES: [Duration; 4] =
    [Duration::from_millis(250), Duration::from_millis(750), Duration::from_secs(2), Duration::from_secs(4)];
/// A 403 may be about one call only, so it must not cost a new token every time.
const KEEP_FORBIDDEN_TOKEN_FOR: Duration = Duration::from_secs(30);

/// Where a scope's Actions service is, and the token for it.
pub(crate) struct Admin {
    pub(crate) service: Url,
    token: Sensitive,
}

pub(crate) struct Login {
    url: ConfigUrl,
    pub(crate) account: Arc<Account>,
    admin: Cached<Admin>,
}

impl Login {
    pub(crate) fn new(url: ConfigUrl, account: Arc<Account>) -> Self {
        Self { url, account, admin: Cached::default() }
    }

    pub(crate) async fn admin(self: &Arc<Self>) -> Result<Arc<Admin>, Error> {
        self.admin.get(|| self.clone().connect()).await
    }

    /// Sends a call to the Actions service. A token that is turned down is replaced once.
    pub(crate) async fn send(
        self: &Arc<Self>,
        lane: Lane,
        call: &impl Fn(&Url) -> Call,
    ) -> Result<Reply, Error> {
        let (admin, reply) = self.send_once(lane, call).await?;
        if !reply.is_unauthorized() {
            return Ok(reply);
        }
        let forbidden = reply.status == StatusCode::FORBIDDEN;
        self.admin.discard(&admin, if forbidden { KEEP_FORBIDDEN_TOKEN_FOR } else { Duration::ZERO });

        let (admin, reply) = self.send_once(lane, call).await?;
        if !reply.is_unauthorized() {
            return Ok(reply);
        }
        let error = reply.error(ErrorKind::CredentialRefused, &self.permission_advice());
        if reply.status == StatusCode::UNAUTHORIZED {
            self.admin.give_up(&admin, &error);
        }
        Err(error)
    }

    async fn send_once(
        self: &Arc<Self>,
        lane: Lane,
        call: &impl Fn(&Url) -> Call,
    ) -> Result<(Arc<Admin>, Reply), Error> {
        let admin = self.admin().await?;
        let call = call(&admin.service).bearer(&admin.token);
        let reply = self.account.transport.send(&call, Some((&self.account.budget, lane))).await?;
        Ok((admin, reply))
    }

    async fn connect(self: Arc<Self>) -> Result<Fresh<Admin>, Error> {
        let (token, _) = self.account.registration_token(self.url.scope(), &self.url).await?;
        let url = below(&self.account.api, "actions/runner-registration");
        let call = Call::new("connect to the Actions service", Method::POST, url)
            .authorized("RemoteAuth", &token)
            .json(json!({ "url": self.url.to_string(), "runner_event": "register" }))
            .repeatable(true);
        let mut reply = self.account.send(&call).await?;
        for pause in ACTIVATION_PAUSES {
            if !reply.is_unauthorized() {
                break;
            }
            tokio::time::sleep(pause).await;
            reply = self.account.send(&call).await?;
        }
        check_access(&reply, &self.url, &self.permission_advice())?;
        reply.read(|body| {
            let (service, token) = (body.web_url("url")?, Sensitive::token(&body.text("token"))?);
            let life = expiry(&token).map_or(ASSUMED_LIFE, |expiry| reply.time_until(expiry, clock::now()));
            Some(Fresh::token(Admin { service, token }, life))
        })
    }

    fn permission_advice(&self) -> String {
        self.account.runner_permission(self.url.scope())
    }
}

/// The `exp` claim. The token is for GitHub to verify, not for us.
fn expiry(token: &Sensitive) -> Option<Timestamp> {
    let claims = token.expose().split('.').nth(1)?.trim_end_matches('=');
    let claims = json::parse(&BASE64_URL_SAFE_NO_PAD.decode(claims).ok()?)?;
    Timestamp::from_second(claims.id("exp")?).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    proptest::proptest! {
        #[test]
        fn an_expiry_is_read_if_it_is_a_time_after_1970(exp: i64, shift in 0_u32..40, padding in "={0,2}") {
            let exp = exp >> shift;
            let claims = BASE64_URL_SAFE_NO_PAD.encode(format!(r#"{{"exp":{exp}}}"#));
            let expected = Timestamp::from_second(exp).ok().filter(|_| exp > 0);
            assert_eq!(expiry(&Sensitive::new(format!("head.{claims}{padding}.signature"))), expected);
        }
    }
}
