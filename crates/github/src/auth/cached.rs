//! A value that expires, fetched once however many callers want it.

use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use futures::future::{BoxFuture, Shared};
use parking_lot::Mutex;
use tokio::time::Instant;

use crate::{Error, ErrorKind};

/// How long callers get the last failure instead of causing a new attempt.
const HOLD_AFTER_BLIP: Duration = Duration::from_secs(1);
const HOLD_AFTER_REFUSAL: Duration = Duration::from_secs(10);
const LONGEST_LIFE: Duration = Duration::from_hours(24);
/// A token that seems dead on arrival is still tried for this long, or every call would fetch another.
const SHORTEST_LIFE: Duration = Duration::from_secs(1);

/// A value that was just fetched.
pub(crate) struct Fresh<T> {
    pub(crate) value: T,
    pub(crate) renew_after: Duration,
    pub(crate) usable_for: Duration,
}

impl<T> Fresh<T> {
    /// Renews with a quarter of the life left, which is time enough to ride out a short outage.
    pub(crate) fn token(value: T, life: Duration) -> Self {
        let life = life.clamp(SHORTEST_LIFE, LONGEST_LIFE);
        Self { value, renew_after: life * 3 / 4, usable_for: life * 19 / 20 }
    }

    /// For a token that others use later: it is handed out only while over half of its life is left.
    pub(crate) fn young(value: T, life: Duration) -> Self {
        let life = life.clamp(SHORTEST_LIFE, LONGEST_LIFE);
        Self { value, renew_after: life / 3, usable_for: life * 9 / 20 }
    }
}

type Flight<T> = Shared<BoxFuture<'static, Result<Arc<T>, Error>>>;

pub(crate) struct Cached<T>(Arc<Mutex<State<T>>>);

struct State<T> {
    held: Option<(Instant, Fresh<Arc<T>>)>,
    failure: Option<(Instant, Error)>,
    flight: Option<Flight<T>>,
}

impl<T> Default for Cached<T> {
    fn default() -> Self {
        Self(Arc::new(Mutex::new(State { held: None, failure: None, flight: None })))
    }
}

impl<T: Send + Sync + 'static> Cached<T> {
    /// The value. One that is due for renewal is still handed out while `fetch` runs in the background.
    pub(crate) async fn get<F>(&self, fetch: impl FnOnce() -> F) -> Result<Arc<T>, Error>
    where
        F: Future<Output = Result<Fresh<T>, Error>> + Send + 'static,
    {
        let flight = {
            let (mut state, now) = (self.0.lock(), Instant::now());
            let usable = state.held.as_ref().filter(|(since, held)| now < *since + held.usable_for);
            let usable = usable.map(|(since, held)| (held.value.clone(), now >= *since + held.renew_after));
            let failure = state.failure.clone().filter(|(until, _)| now < *until);
            let mut fly = |fetch: F| state.flight.get_or_insert_with(|| self.launch(fetch)).clone();
            match (usable, failure) {
                (Some((value, true)), None) => {
                    drop(fly(fetch()));
                    return Ok(value);
                }
                (Some((value, _)), _) => return Ok(value),
                (None, Some((until, error))) => return Err(error.with_retry_after(until - now)),
                (None, None) => fly(fetch()),
            }
        };
        flight.await
    }

    /// The value last fetched, however old.
    pub(crate) fn last(&self) -> Option<Arc<T>> {
        self.0.lock().held.as_ref().map(|(_, held)| held.value.clone())
    }

    /// Forgets a value that did not work, unless it was already replaced or is younger than `min_age`.
    pub(crate) fn discard(&self, value: &Arc<T>, min_age: Duration) {
        self.0
            .lock()
            .held
            .take_if(|(since, held)| Arc::ptr_eq(&held.value, value) && since.elapsed() >= min_age);
    }

    /// Makes a value of at least this age due for renewal. It stays in use until there is another.
    pub(crate) fn doubt(&self, min_age: Duration) {
        if let Some((_, held)) = self.0.lock().held.as_mut().filter(|(since, _)| since.elapsed() >= min_age) {
            held.renew_after = Duration::ZERO;
        }
    }

    /// Forgets a value and fetches no other for a while, because a new one did not work either.
    pub(crate) fn give_up(&self, value: &Arc<T>, error: &Error) {
        let mut state = self.0.lock();
        if state.held.take_if(|(_, held)| Arc::ptr_eq(&held.value, value)).is_some() {
            state.fail(error);
        }
    }

    /// Fetches in a task of its own, so that a caller who gives up does not fail the others.
    fn launch(&self, fetch: impl Future<Output = Result<Fresh<T>, Error>> + Send + 'static) -> Flight<T> {
        let state = self.0.clone();
        let flight = async move {
            let fetched = fetch.await;
            state.lock().land(fetched)
        };
        let flight = flight.boxed().shared();
        tokio::spawn(flight.clone());
        flight
    }
}

impl<T> State<T> {
    fn land(&mut self, fetched: Result<Fresh<T>, Error>) -> Result<Arc<T>, Error> {
        self.flight = None;
        let Fresh { value, renew_after, usable_for } = fetched.inspect_err(|error| self.fail(error))?;
        let value = Arc::new(value);
        self.held = Some((Instant::now(), Fresh { value: value.clone(), renew_after, usable_for }));
        Ok(value)
    }

    fn fail(&mut self, error: &Error) {
        if self.held.as_ref().is_some_and(|(since, held)| since.elapsed() < held.usable_for) {
            tracing::warn!(%error, "renewal failed; the current value stays in use until it expires");
        }
        let hold = if error.kind() == ErrorKind::Unavailable { HOLD_AFTER_BLIP } else { HOLD_AFTER_REFUSAL };
        self.failure = Some((Instant::now() + error.retry_after().unwrap_or(hold), error.clone()));
    }
}

#[cfg(test)]
mod tests {
    use std::future::{pending, ready};

    use super::*;

    const HOUR: Duration = Duration::from_hours(1);

    fn due(value: u8) -> impl Future<Output = Result<Fresh<u8>, Error>> {
        ready(Ok(Fresh { value, renew_after: Duration::ZERO, usable_for: HOUR }))
    }

    async fn settle(cached: &Cached<u8>) {
        while cached.0.lock().flight.is_some() {
            tokio::task::yield_now().await;
        }
    }

    #[tokio::test]
    async fn renews_in_the_background_and_outlives_a_failed_renewal() {
        let cached = Cached::default();
        assert_eq!(*cached.get(|| due(1)).await.unwrap(), 1);
        assert_eq!(*cached.get(|| due(2)).await.unwrap(), 1);
        settle(&cached).await;
        let refusal = Error::new(ErrorKind::CredentialRefused, "no").with_retry_after(HOUR);
        assert_eq!(*cached.get(|| ready(Err(refusal))).await.unwrap(), 2);
        settle(&cached).await;
        assert_eq!(*cached.get(|| due(3)).await.unwrap(), 2);
        assert!(cached.0.lock().flight.is_none(), "a failure is not retried at once");
    }

    #[tokio::test]
    async fn a_late_complaint_spares_the_replacement() {
        let cached = Cached::default();
        let first = cached.get(|| due(1)).await.unwrap();
        cached.discard(&first, Duration::ZERO);
        let second = cached.get(|| due(2)).await.unwrap();
        cached.discard(&first, Duration::ZERO);
        cached.discard(&second, HOUR);
        assert_eq!(cached.get(pending).now_or_never().unwrap().unwrap(), Arc::new(2));
    }
}
