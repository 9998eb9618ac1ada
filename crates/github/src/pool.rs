//! Values that are shared by key, and dropped some time after their last use.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::Instant;

/// Longer than the window in which registrations count, which must not be forgotten early.
const EVICT_AFTER: Duration = Duration::from_mins(15);

pub(crate) struct Pool<K, V>(Mutex<HashMap<K, (Arc<V>, Instant)>>);

impl<K, V> Default for Pool<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Eq + Hash, V> Pool<K, V> {
    pub(crate) fn get(&self, key: K, make: impl FnOnce() -> V) -> Arc<V> {
        let Ok(value) = self.try_get(key, || Ok::<_, std::convert::Infallible>(make()));
        value
    }

    pub(crate) fn try_get<E>(&self, key: K, make: impl FnOnce() -> Result<V, E>) -> Result<Arc<V>, E> {
        let now = Instant::now();
        if let Some((value, used)) = self.0.lock().get_mut(&key) {
            *used = now;
            return Ok(value.clone());
        }
        let value = Arc::new(make()?);
        // Only new keys make the pool grow, so this is the time to shrink it.
        self.evict(now);
        Ok(self.0.lock().entry(key).or_insert((value, now)).0.clone())
    }

    pub(crate) fn values(&self) -> Vec<Arc<V>> {
        self.0.lock().values().map(|(value, _)| value.clone()).collect()
    }

    fn evict(&self, now: Instant) {
        self.0.lock().retain(|_, (value, used)| {
            if Arc::strong_count(value) > 1 {
                *used = now;
            }
            now.duration_since(*used) < EVICT_AFTER
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn evicts_only_what_nobody_holds() {
        let pool = Pool::default();
        let held = pool.get("held", || 1);
        pool.get("dropped", || 1);
        pool.evict(Instant::now());
        assert_eq!(*pool.get("dropped", || 2), 1);
        pool.evict(Instant::now() + EVICT_AFTER);
        assert_eq!(*pool.get("dropped", || 2), 2);
        assert!(Arc::ptr_eq(&held, &pool.get("held", || 2)));
    }
}
