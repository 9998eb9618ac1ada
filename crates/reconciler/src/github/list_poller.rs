//! What GitHub lists in each scope, fetched once for all the runners there.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use futures::future::BoxFuture;
use jiff::Timestamp;
use paddock_api::{Problem, Reason};
use paddock_clock as clock;
use paddock_engine::time::after;
use paddock_github::{ListedRunner, Pages, RestClient};
use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::time::{Instant, timeout, timeout_at};

use super::{ListingKey, RunnerList};

/// The pause between listings, for each page, while a subscriber is eager.
const PACE: Duration = Duration::from_secs(3);
/// In paces. It is also the longest pause after a failure.
const RELAXED: u32 = 10;
/// In paces. A pool's next runner then finds the ETags and the failures of its last.
const LINGER: u32 = 20;
/// One failure is a blip.
const FAILURES_TO_REPORT: u32 = 2;

pub type Connect = Arc<dyn Fn() -> BoxFuture<'static, Result<RestClient, Problem>> + Send + Sync>;
type Wake = Arc<dyn Fn() + Send + Sync>;

/// What one listing said of one runner.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Observation {
    /// When the listing began. It knows nothing of what happened later.
    pub asked_at: Timestamp,
    pub runner: Option<ListedRunner>,
}

pub struct ListPollers(Arc<Shared>);

struct Shared {
    pace: Duration,
    list_pollers: Mutex<HashMap<ListingKey, Arc<ListPoller>>>,
    failure_changed: Notify,
}

#[derive(Default)]
struct ListPoller {
    state: Mutex<State>,
    subscribers_changed: Notify,
}

#[derive(Default)]
struct State {
    subscribers: BTreeMap<u64, Subscriber>,
    /// When a listing last succeeded, or else when the poller was made.
    listed_at: Option<Instant>,
    next_id: u64,
    listing: Option<Listing>,
    /// How many in a row, and the last.
    failures: Option<(u32, Problem)>,
}

struct Subscriber {
    name: String,
    eager: bool,
    connect: Connect,
    wake: Wake,
}

struct Listing {
    asked_at: Timestamp,
    pages: u32,
    /// By name in lower case.
    runners: HashMap<String, ListedRunner>,
    /// Those that are only carried over from the listing before.
    missed: HashSet<String>,
}

/// One runner's interest in its scope's listing, which ends when this is dropped.
pub struct Subscription {
    list_poller: Arc<ListPoller>,
    id: u64,
}

impl Default for ListPollers {
    fn default() -> Self {
        Self::at_pace(PACE)
    }
}

impl ListPollers {
    fn at_pace(pace: Duration) -> Self {
        Self(Arc::new(Shared { pace, list_pollers: Mutex::default(), failure_changed: Notify::new() }))
    }

    /// `wake` runs when the runner's entry changes, and after every listing while the subscriber is eager.
    pub fn subscribe(
        &self,
        key: ListingKey,
        runner_name: &str,
        connect: Connect,
        wake: impl Fn() + Send + Sync + 'static,
    ) -> Subscription {
        let mut list_pollers = self.0.list_pollers.lock();
        let list_poller = list_pollers.entry(key).or_insert_with_key(|key| {
            let list_poller = Arc::<ListPoller>::default();
            tokio::spawn(self.0.clone().poll(key.clone(), list_poller.clone()));
            list_poller
        });
        let mut state = list_poller.state.lock();
        state.listed_at.get_or_insert_with(Instant::now);
        state.next_id += 1;
        let (id, name) = (state.next_id, runner_name.to_ascii_lowercase());
        let subscriber = Subscriber { name, eager: false, connect, wake: Arc::new(wake) };
        state.subscribers.insert(id, subscriber);
        list_poller.subscribers_changed.notify_one();
        Subscription { list_poller: list_poller.clone(), id }
    }

    /// The whole listing. It waits for a new one if the last is older than `max_age` for each of its pages.
    pub async fn runner_list(
        &self,
        key: ListingKey,
        connect: Connect,
        max_age: Duration,
    ) -> Result<RunnerList, Problem> {
        let listed = Arc::new(Notify::new());
        let on_listing = Arc::clone(&listed);
        let subscription = self.subscribe(key, "", connect, move || on_listing.notify_one());
        let is_recent = |it: &Listing| clock::now() < after(it.asked_at, max_age.saturating_mul(it.pages));
        if !subscription.list_poller.state.lock().listing.as_ref().is_some_and(is_recent) {
            subscription.set_eager(true);
            timeout(self.0.pace * LINGER, listed.notified()).await.ok();
        }
        let state = subscription.list_poller.state.lock();
        match (&state.failures, &state.listing) {
            (Some((_, problem)), _) => Err(problem.clone()),
            (None, Some(it)) => {
                Ok(RunnerList::new(it.asked_at, it.runners.values().map(|it| (it.name.as_str(), it.into()))))
            }
            (None, None) => {
                Err(Problem::new(Reason::GitHubUnavailable, "GitHub has yet to list the runners."))
            }
        }
    }

    /// Why the scope cannot be listed, if that is more than a blip.
    pub fn failure(&self, key: &ListingKey) -> Option<Problem> {
        self.0.list_pollers.lock().get(key)?.state.lock().failure()
    }

    /// How long the scope has gone without a listing, while any runner wants one.
    pub fn unlisted_for(&self, key: &ListingKey) -> Option<Duration> {
        let list_poller = self.0.list_pollers.lock().get(key)?.clone();
        let state = list_poller.state.lock();
        state.listed_at.filter(|_| !state.subscribers.is_empty()).map(|at| at.elapsed())
    }

    /// Ends when any [`Self::failure`] has changed since it last ended. For one waiter only.
    pub async fn failure_changed(&self) {
        self.0.failure_changed.notified().await;
    }
}

impl Shared {
    async fn poll(self: Arc<Self>, key: ListingKey, list_poller: Arc<ListPoller>) {
        let mut pages = Pages::default();
        let mut last = None;
        while let Some(connects) = self.next_turn(&key, &list_poller, last, pages.count()).await {
            let asked_at = clock::now();
            let listed = match first_to_connect(connects).await {
                Ok(rest) => rest.runners(&key.scope, &mut pages).await.map_err(Problem::from),
                Err(problem) => Err(problem),
            };
            last = Some(Instant::now());

            let mut state = list_poller.state.lock();
            let failure = state.failure();
            let wakes = match listed {
                Ok(runners) => state.record(asked_at, runners, pages.count()),
                Err(problem) => state.record_failure(problem),
            };
            if state.failure() != failure {
                self.failure_changed.notify_one();
            }
            drop(state);
            for wake in wakes {
                wake();
            }
        }
    }

    /// Waits until a listing is due. Once nobody has subscribed for a while, it removes the poller instead.
    async fn next_turn(
        &self,
        key: &ListingKey,
        list_poller: &ListPoller,
        last: Option<Instant>,
        pages: usize,
    ) -> Option<(Connect, Vec<Connect>)> {
        let mut deserted_since = None;
        loop {
            let until = {
                let (mut list_pollers, now) = (self.list_pollers.lock(), Instant::now());
                let state = list_poller.state.lock();
                if let Some(subscriber) = state.subscribers.values().next() {
                    deserted_since = None;
                    match last.map(|last| last + self.pace * state.paces_to_wait(pages)) {
                        Some(due) if now < due => due,
                        _ => {
                            let others = state.subscribers.values().skip(1).map(|it| it.connect.clone());
                            return Some((subscriber.connect.clone(), others.collect()));
                        }
                    }
                } else {
                    let end = *deserted_since.get_or_insert(now) + self.pace * LINGER;
                    if end <= now {
                        list_pollers.remove(key);
                        state.failure().inspect(|_| self.failure_changed.notify_one());
                        return None;
                    }
                    end
                }
            };
            timeout_at(until, list_poller.subscribers_changed.notified()).await.ok();
        }
    }
}

/// Namespaces share the installation's credential, and one that has lost its grant must not stop the others' listing.
async fn first_to_connect((first, others): (Connect, Vec<Connect>)) -> Result<RestClient, Problem> {
    let mut connected = first().await;
    for other in others {
        if connected.is_err() {
            connected = other().await.or(connected);
        }
    }
    connected
}

impl State {
    fn failure(&self) -> Option<Problem> {
        self.failures.clone().filter(|(count, _)| *count >= FAILURES_TO_REPORT).map(|(_, problem)| problem)
    }

    fn paces_to_wait(&self, pages: usize) -> u32 {
        let per_page = match &self.failures {
            Some((count, _)) => 2_u32.saturating_pow(count - 1).min(RELAXED),
            None if self.subscribers.values().any(|subscriber| subscriber.eager) => 1,
            None => RELAXED,
        };
        per_page.saturating_mul(pages.max(1).try_into().unwrap_or(u32::MAX))
    }

    fn record_failure(&mut self, problem: Problem) -> Vec<Wake> {
        let before = self.failures.take().map_or(0, |(count, _)| count);
        self.failures = Some((before.saturating_add(1), problem));
        Vec::new()
    }

    /// Returns whom to wake.
    fn record(&mut self, asked_at: Timestamp, runners: Vec<ListedRunner>, pages: usize) -> Vec<Wake> {
        let runners = runners.into_iter().map(|runner| (runner.name.to_ascii_lowercase(), runner)).collect();
        let mut listing = Listing {
            asked_at,
            pages: pages.max(1).try_into().unwrap_or(u32::MAX),
            runners,
            missed: HashSet::new(),
        };
        let before = self.listing.take();
        if let Some(before) = before.as_ref().filter(|_| pages > 1) {
            listing.carry_over(before);
        }
        let changed =
            |name: &str| before.as_ref().is_none_or(|it| it.runners.get(name) != listing.runners.get(name));
        let woken = self.subscribers.values().filter(|it| it.eager || changed(&it.name));
        let wakes = woken.map(|subscriber| subscriber.wake.clone()).collect();
        (self.listing, self.listed_at, self.failures) = (Some(listing), Some(Instant::now()), None);
        wakes
    }
}

impl Listing {
    /// A runner can slip between two pages when an earlier one goes, so it must be missed twice to be gone.
    fn carry_over(&mut self, before: &Self) {
        for (name, runner) in &before.runners {
            if !self.runners.contains_key(name) && !before.missed.contains(name) {
                self.runners.insert(name.clone(), runner.clone());
                self.missed.insert(name.clone());
            }
        }
    }
}

impl Subscription {
    /// An eager subscriber is waiting for a change, and has the scope listed often.
    pub fn set_eager(&self, eager: bool) {
        if let Some(subscriber) = self.list_poller.state.lock().subscribers.get_mut(&self.id)
            && subscriber.eager != eager
        {
            subscriber.eager = eager;
            self.list_poller.subscribers_changed.notify_one();
        }
    }

    /// From the last listing that succeeded, which may be older than the subscription.
    pub fn latest(&self) -> Option<Observation> {
        let state = self.list_poller.state.lock();
        let (subscriber, listing) = (state.subscribers.get(&self.id)?, state.listing.as_ref()?);
        Some(Observation {
            asked_at: listing.asked_at,
            runner: listing.runners.get(&subscriber.name).cloned(),
        })
    }
}

impl Drop for Subscription {
    fn drop(&mut self) {
        // Dropped outside the lock, because its closures may own other subscriptions.
        let subscriber = self.list_poller.state.lock().subscribers.remove(&self.id);
        drop(subscriber);
        self.list_poller.subscribers_changed.notify_one();
    }
}

#[cfg(test)]
mod tests;
