//! The REST API's hourly quota, which all tokens of one credential share.

use jiff::Timestamp;

use super::{Credential, World};

const WINDOW_SECONDS: i64 = 3600;

#[derive(Default)]
pub(crate) struct Quota {
    pub used: u32,
    /// Seconds since the epoch.
    pub reset: i64,
}

impl World {
    /// The current window, which begins with the first request after the last one has ended.
    pub fn quota(&mut self, credential: &Credential) -> &mut Quota {
        let (quota, now) = (self.quotas.entry(credential.clone()).or_default(), Timestamp::now().as_second());
        if quota.reset <= now {
            *quota = Quota { used: 0, reset: now + WINDOW_SECONDS };
        }
        quota
    }
}
