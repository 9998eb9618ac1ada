//! What the API server in memory offers a simulation. `tests/` checks that it behaves as the real one.

use std::time::Duration;

use futures::StreamExt;
use futures::stream::BoxStream;
use jiff::Timestamp;
use k8s_openapi::api::authorization::v1::SelfSubjectAccessReview;
use k8s_openapi::api::core::v1::{ConfigMap, Pod};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::DeleteOptions;
use kube::api::{
    DeleteParams, ListParams, LogParams, Patch, PatchParams, PostParams, WatchEvent, WatchParams,
};
use kube::runtime::watcher::{self, Event, watcher};
use kube::{Api, ResourceExt};
use paddock_sim::api_server::{ApiServer, Delivery, Error, Fate, Key};
use serde_json::json;
use tokio::time::{Instant, timeout};

const LAG: Duration = Duration::from_millis(50);

fn start(seed: u64) -> (ApiServer, Api<ConfigMap>) {
    let server = ApiServer::new(&[], seed, Timestamp::UNIX_EPOCH);
    let api = Api::namespaced(server.client("test"), "ci");
    (server, api)
}

fn key(name: &str) -> Key {
    Key::new("configmaps", "ci", name)
}

async fn create(api: &Api<ConfigMap>, name: &str) -> kube::Result<ConfigMap> {
    let object = serde_json::from_value(json!({"metadata": {"name": name}})).unwrap();
    api.create(&PostParams::default(), &object).await
}

async fn next(events: &mut BoxStream<'_, watcher::Result<Event<ConfigMap>>>, count: usize) -> Vec<String> {
    let describe = |event: watcher::Result<Event<ConfigMap>>| match event {
        Ok(Event::Init) => "list".to_owned(),
        Ok(Event::InitDone) => "listed".to_owned(),
        Ok(Event::Apply(it) | Event::InitApply(it) | Event::Delete(it)) => it.name_any(),
        Err(_) => "error".to_owned(),
    };
    timeout(Duration::from_mins(1), events.take(count).map(describe).collect()).await.unwrap()
}

#[tokio::test]
async fn one_seed_gives_one_trace() {
    let trace = async |seed| {
        let (server, api) = start(seed);
        // The order in which the watches wake decides the order of the writes.
        for name in ('a'..='p').map(String::from) {
            let mut events = watcher(api.clone(), watcher::Config::default()).boxed();
            assert_eq!(next(&mut events, 2).await, ["list", "listed"]);
            let api = api.clone();
            tokio::spawn(async move {
                events.next().await;
                create(&api, &name).await.unwrap();
            });
        }
        create(&api, "first").await.unwrap();
        server.next_write(17).await;
        let writes = server.writes_after(0).into_iter();
        writes.map(|it| (it.version, it.key, it.after.unwrap().uid())).collect::<Vec<_>>()
    };
    assert_eq!(trace(1).await, trace(1).await);
    assert_ne!(trace(1).await, trace(2).await);
}

#[tokio::test]
async fn a_request_can_be_refused_delayed_or_left_unanswered() {
    let (server, api) = start(1);
    server.on_request(|request| match request.body["metadata"]["name"].as_str().unwrap() {
        "refused" => Fate::Fail(Error::new(503, "try later")),
        "unanswered" => Fate::LoseAnswer,
        "slow" => Fate::Delay(Duration::from_hours(1)),
        _ => Fate::DelayAnswer(Duration::from_hours(1)),
    });
    assert!(matches!(create(&api, "refused").await, Err(kube::Error::Api(status)) if status.code == 503));
    assert!(matches!(create(&api, "unanswered").await, Err(kube::Error::Service(_))));
    assert!(timeout(LAG, create(&api, "slow")).await.is_err());
    assert!(timeout(LAG, create(&api, "slow-answer")).await.is_err());
    server.next_write(2).await;
    let writes: Vec<_> =
        server.writes_after(0).iter().map(|it| format!("{} {}", it.user, it.key.name)).collect();
    assert_eq!(writes, ["test unanswered", "test slow-answer"]);
}

#[tokio::test]
async fn a_watch_can_lag_break_and_expire() {
    let (server, api) = start(1);
    let mut deliveries =
        [Delivery::After(LAG), Delivery::Break, Delivery::After(LAG), Delivery::Expire].into_iter();
    server.on_event(move |_, _| deliveries.next().unwrap());
    let mut events = watcher(api.clone(), watcher::Config::default()).boxed();
    assert_eq!(next(&mut events, 2).await, ["list", "listed"]);

    let started = Instant::now();
    create(&api, "a").await.unwrap();
    assert_eq!(next(&mut events, 1).await, ["a"]);
    assert!(started.elapsed() >= LAG);
    create(&api, "b").await.unwrap();
    assert_eq!(next(&mut events, 2).await, ["error", "b"]);
    api.delete("a", &DeleteParams::default()).await.unwrap();
    assert_eq!(next(&mut events, 4).await, ["error", "list", "b", "listed"]);
}

#[tokio::test]
async fn a_broken_watch_lists_again_if_what_it_missed_was_compacted() {
    let (server, api) = start(1);
    let mut events = watcher(api.clone(), watcher::Config::default()).boxed();
    assert_eq!(next(&mut events, 2).await, ["list", "listed"]);
    create(&api, "a").await.unwrap();
    assert_eq!(next(&mut events, 1).await, ["a"]);

    server.break_watches();
    create(&api, "b").await.unwrap();
    let page = api.list(&ListParams::default().limit(1)).await.unwrap();
    server.delete(&key("a"), &DeleteOptions::default()).unwrap();
    server.compact();
    assert_eq!(next(&mut events, 5).await, ["error", "error", "list", "b", "listed"]);
    let rest =
        api.list(&ListParams::default().limit(1).continue_token(&page.metadata.continue_.unwrap())).await;
    assert!(matches!(rest, Err(kube::Error::Api(status)) if status.code == 410));
}

#[tokio::test]
async fn a_quiet_watch_ends_with_a_bookmark() {
    let (server, api) = start(1);
    server.create(&Key::new("secrets", "ci", "other"), &json!({})).unwrap();
    let events: Vec<_> = api.watch(&WatchParams::default().timeout(1), "1").await.unwrap().collect().await;
    assert!(matches!(&events[..], [Ok(WatchEvent::Bookmark(it))] if it.metadata.resource_version == "2"));
}

#[tokio::test]
async fn the_authorizer_decides_on_requests_and_reviews() {
    let (server, api) = start(1);
    server.authorize(|request| request.verb == "list");
    assert!(api.list(&ListParams::default()).await.is_ok());
    assert!(matches!(create(&api, "a").await, Err(kube::Error::Api(status)) if status.code == 403));
    for (verb, allowed) in [("list", true), ("create", false)] {
        let review = serde_json::from_value(json!({"spec": {"resourceAttributes": {"verb": verb}}})).unwrap();
        let reviews = Api::<SelfSubjectAccessReview>::all(server.client("test"));
        let answer = reviews.create(&PostParams::default(), &review).await.unwrap();
        assert_eq!(answer.status.unwrap().allowed, allowed);
    }
}

#[tokio::test]
async fn garbage_waits_while_the_collector_is_paused() {
    let (server, api) = start(1);
    let uid = create(&api, "owner").await.unwrap().uid();
    create(&api, "child").await.unwrap();
    let owner = json!({"apiVersion": "v1", "kind": "ConfigMap", "name": "owner", "uid": uid});
    let adopt = Patch::Merge(json!({"metadata": {"ownerReferences": [owner]}}));
    api.patch("child", &PatchParams::default(), &adopt).await.unwrap();
    server.pause_collector(true);
    api.delete("owner", &DeleteParams::default()).await.unwrap();
    assert!(server.get(&key("child")).is_some());
    server.pause_collector(false);
    assert!(server.list("configmaps").is_empty());
}

#[tokio::test]
async fn a_kubelet_writes_a_pods_status_and_log() {
    let ((server, _), pod) = (start(1), Key::new("pods", "ci", "a"));
    let pods = Api::<Pod>::namespaced(server.client("test"), "ci");
    let tail = LogParams { container: Some("main".into()), tail_lines: Some(2), ..LogParams::default() };
    server.create(&pod, &json!({"spec": {"containers": []}})).unwrap();
    assert!(pods.logs("a", &tail).await.is_err());

    server.patch(&pod, &json!({"spec": {"nodeName": "n"}, "status": {"phase": "Running"}})).unwrap();
    server.serve_logs(|_, container, _| (container == "main").then(|| "one\ntwo\nthree\n".into()));
    assert_eq!(pods.get("a").await.unwrap().status.unwrap().phase.unwrap(), "Running");
    assert_eq!(pods.logs("a", &tail).await.unwrap(), "two\nthree\n");
    assert_eq!(pods.logs("a", &LogParams { limit_bytes: Some(2), ..tail }).await.unwrap(), "tw");
}
