use std::sync::atomic::{AtomicUsize, Ordering};

use futures::FutureExt;
use paddock_api::Reason;
use paddock_clock as clock;
use paddock_github::{Clients, RestFlags, Scope};
use paddock_sim::{Effect, Endpoint, Fault, Options, Simulator};

use super::*;

fn runner(name: &str, busy: bool) -> ListedRunner {
    ListedRunner { id: 1, name: name.into(), online: true, busy }
}

/// A state with one subscriber, for the runner `a`.
fn watching_a(eager: bool) -> State {
    let connect = Arc::new(|| std::future::pending().boxed());
    let subscriber = Subscriber { name: "a".into(), eager, connect, wake: Arc::new(|| ()) };
    State { subscribers: [(1, subscriber)].into(), ..State::default() }
}

#[test]
fn a_patient_subscriber_hears_only_of_its_own_runner() {
    let listings = [
        vec![],
        vec![runner("b", false)],
        vec![runner("A", false)],
        vec![runner("A", false), runner("b", true)],
        vec![runner("A", true)],
        vec![],
    ];
    let wakes = |mut state: State| listings.clone().map(|it| state.record(Timestamp::MIN, it, 1).len());
    assert_eq!(wakes(watching_a(false)), [1, 0, 1, 0, 1, 1]);
    assert_eq!(wakes(watching_a(true)), [1; 6]);
}

#[test]
fn among_several_pages_a_runner_must_be_missed_twice() {
    let mut state = watching_a(false);
    let listed = [true, false, true, false, false].map(|shown| {
        state.record(Timestamp::MIN, Vec::from_iter(shown.then(|| runner("a", true))), 2);
        state.listing.as_ref().unwrap().runners.contains_key("a")
    });
    assert_eq!(listed, [true, true, true, true, false]);
}

#[test]
fn the_pause_grows_with_pages_patience_and_failures() {
    assert_eq!([0, 1, 4].map(|pages| watching_a(true).paces_to_wait(pages)), [1, 1, 4]);
    assert_eq!(watching_a(false).paces_to_wait(4), 40);
    let mut state = watching_a(true);
    let failing = [(); 6].map(|()| {
        state.record_failure(Problem::new(Reason::GitHubUnavailable, "down"));
        (state.paces_to_wait(1), state.failure().is_some())
    });
    assert_eq!(failing, [(1, false), (2, true), (4, true), (8, true), (10, true), (10, true)]);
}

async fn eventually(condition: impl Fn() -> bool) {
    let met = async {
        while !condition() {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    };
    tokio::time::timeout(Duration::from_mins(1), met).await.unwrap();
}

#[tokio::test]
async fn runners_share_one_listing_that_reports_an_outage_and_ends_with_them() {
    let github = Simulator::start(Options::default()).await.unwrap();
    let keys = [("github_enterprise_url", github.url()), ("github_token", github.token())];
    let access = RestFlags::default().access(&keys.map(|(key, value)| (key.into(), value.into())).into());
    let rest = Clients::new("test").rest(&access.unwrap()).unwrap();
    let key = ListingKey { secret: None, scope: Scope::new(None, Some("acme"), None).unwrap() };
    let (list_pollers, wakes) =
        (ListPollers::at_pace(Duration::from_millis(10)), Arc::new(AtomicUsize::new(0)));
    let subscribe = |index| {
        let (rest, wakes) = (rest.clone(), wakes.clone());
        let connect = move || std::future::ready(Ok(rest.clone())).boxed();
        let wake = move || _ = wakes.fetch_add(1, Ordering::Relaxed);
        list_pollers.subscribe(key.clone(), &format!("runner-{index}"), Arc::new(connect), wake)
    };

    let subscriptions: Vec<_> = (0..50).map(subscribe).inspect(|it| it.set_eager(true)).collect();
    eventually(|| wakes.load(Ordering::Relaxed) >= 3 * 50).await;
    let state = github.control().state().await.unwrap();
    let (requests, listings) = (state.requests_to(Endpoint::ListRunners), wakes.load(Ordering::Relaxed) / 50);
    assert!(requests <= listings as u64 + 1 && state.not_modified >= 2, "{requests} for {listings}");
    assert_eq!(subscriptions[0].latest().unwrap().runner, None);

    github.control().fault(Fault::always(Endpoint::ListRunners, Effect::status(403))).await.unwrap();
    list_pollers.failure_changed().await;
    assert_eq!(list_pollers.failure(&key).unwrap().reason, Reason::CredentialRefused);
    let failing_since = clock::now();
    github.control().clear_faults().await.unwrap();
    list_pollers.failure_changed().await;
    assert_eq!(list_pollers.failure(&key), None);
    eventually(|| subscriptions[0].latest().unwrap().asked_at > failing_since).await;

    drop(subscriptions);
    eventually(|| list_pollers.0.list_pollers.lock().is_empty()).await;
}
