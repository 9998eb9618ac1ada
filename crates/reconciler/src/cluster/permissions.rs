//! What the controller has lately found out about permissions.

use std::collections::HashMap;
use std::time::Duration;

use paddock_kube::{Key, Recent};
use parking_lot::Mutex;
use tokio::time::Instant;

/// A refusal that the check cannot explain must not have it run in a loop.
const TRUST_FOR_AT_LEAST: Duration = Duration::from_secs(2);

/// When each scale set's rights were last found complete. An idle installation asks nothing.
#[derive(Default)]
pub struct Permissions {
    verified: Mutex<HashMap<String, HashMap<String, Instant>>>,
    /// Whether a Secret exists, for the check of what jobs can read.
    pub existing_secrets: Recent<Key, bool>,
}

impl Permissions {
    /// Has the rights in a namespace checked again. Returns whether that is news.
    pub fn doubt(&self, namespace: &str) -> bool {
        let mut verified = self.verified.lock();
        let Some(sets) = verified.get_mut(namespace) else { return false };
        sets.extract_if(|_, at| at.elapsed() >= TRUST_FOR_AT_LEAST).count() > 0
    }

    pub fn forget(&self, namespace: &str, uid: &str) {
        let mut verified = self.verified.lock();
        if verified.get_mut(namespace).is_some_and(|sets| sets.remove(uid).is_some() && sets.is_empty()) {
            verified.remove(namespace);
        }
    }

    pub fn is_verified(&self, namespace: &str, user: &str) -> bool {
        self.verified.lock().get(namespace).is_some_and(|users| users.contains_key(user))
    }

    pub fn note_verified(&self, namespace: &str, user: &str) {
        self.verified.lock().entry(namespace.into()).or_default().insert(user.into(), Instant::now());
    }
}
