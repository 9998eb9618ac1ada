//! The keys with which the cluster signs ServiceAccount tokens.
//!
//! Every ServiceAccount may read them, whereas a TokenReview would take a cluster-wide right.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use jsonwebtoken::DecodingKey;
use jsonwebtoken::jwk::Jwk;
use parking_lot::RwLock;
use serde::Deserialize;
use tokio::sync::Mutex;
use tokio::time::Instant;

use super::Rejection;

/// How long a key that the cluster has withdrawn can go on being trusted.
const MAX_AGE: Duration = Duration::from_mins(5);
/// Anybody can make up a key ID, and each one asks for a fetch.
const MIN_PAUSE: Duration = Duration::from_secs(1);

pub struct Keys {
    client: kube::Client,
    /// Each key by its ID, with when it was last seen published.
    known: RwLock<HashMap<String, (Arc<DecodingKey>, Instant)>>,
    /// Held during a fetch, so that callers share it.
    last_fetch: Mutex<Option<(Instant, Result<(), Rejection>)>>,
}

#[derive(Deserialize)]
struct KeySet {
    /// Decoded one by one, so that a key of an unknown type does not spoil the others.
    keys: Vec<serde_json::Value>,
}

impl Keys {
    pub fn new(client: kube::Client) -> Self {
        Self { client, known: RwLock::default(), last_fetch: Mutex::default() }
    }

    pub async fn find(&self, id: &str, now: Instant) -> Result<Arc<DecodingKey>, Rejection> {
        if let Some((key, seen)) = self.known.read().get(id)
            && now.duration_since(*seen) < MAX_AGE
        {
            return Ok(key.clone());
        }
        self.refresh(now).await?;
        self.known.read().get(id).map(|(key, _)| key.clone()).ok_or(Rejection::Foreign)
    }

    async fn refresh(&self, now: Instant) -> Result<(), Rejection> {
        let mut last_fetch = self.last_fetch.lock().await;
        if let Some((ended, result)) = *last_fetch
            && now.duration_since(ended) < MIN_PAUSE
        {
            return result;
        }
        let result = self.fetch(now).await.map_err(|error| {
            tracing::warn!(%error, "cannot read the cluster's signing keys at /openid/v1/jwks");
            Rejection::KeysUnavailable
        });
        // From the end, so that those who waited for a slow fetch do not each make another.
        *last_fetch = Some((now.max(Instant::now()), result));
        result
    }

    async fn fetch(&self, now: Instant) -> kube::Result<()> {
        let request =
            http::Request::get("/openid/v1/jwks").body(Vec::new()).map_err(kube::Error::HttpError)?;
        let published: KeySet = self.client.request(request).await?;
        let keys = published.keys.into_iter().filter_map(|key| {
            let jwk: Jwk = serde_json::from_value(key).ok()?;
            let key = DecodingKey::from_jwk(&jwk).ok()?;
            Some((jwk.common.key_id?, (Arc::new(key), now)))
        });
        *self.known.write() = keys.collect();
        Ok(())
    }
}
