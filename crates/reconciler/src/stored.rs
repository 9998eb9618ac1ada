//! What an earlier release stored opens whole, and its runners are not replaced.
//!
//! The fixture is from a cluster that ran that commit with a busy and an idle runner in each kind of pool. Credentials
//! and most of each pod's spec were taken out.

use k8s_openapi::api::core::v1::Secret;
use paddock_api::names::{annotation, secret_key};
use paddock_api::*;
use paddock_engine::pod::State;
use paddock_github::Access;
use paddock_kube::{Object, secrets, without_nulls};
use paddock_pod::RunnerPod;
use serde::Serialize;
use serde_json::{Value, json};

use crate::pool::{PoolKind, revision};

const FIXTURE: &str = include_str!("../../../tests/fixtures/stored-by-c9a34b5.json");

fn stored<K: Object>() -> Vec<(Value, K)> {
    let all: Vec<Value> = serde_json::from_str(FIXTURE).unwrap();
    let of_kind = all.into_iter().filter(|it| it["kind"] == *K::kind(&()));
    let opened: Vec<_> = of_kind.map(|it| (it.clone(), serde_json::from_value(it).unwrap())).collect();
    assert!(!opened.is_empty(), "the fixture has no {}", K::kind(&()));
    opened
}

fn opens_whole<K: Object + Serialize>() {
    for (before, opened) in stored::<K>() {
        assert_eq!(without_nulls(&json!(opened)), before);
    }
}

#[test]
fn every_resource_opens_whole() {
    opens_whole::<AutoscalingRunnerSet>();
    opens_whole::<AutoscalingListener>();
    opens_whole::<EphemeralRunnerSet>();
    opens_whole::<EphemeralRunner>();
    opens_whole::<RunnerDeployment>();
    opens_whole::<RunnerReplicaSet>();
    opens_whole::<RunnerSet>();
    opens_whole::<Runner>();
    opens_whole::<HorizontalRunnerAutoscaler>();
    opens_whole::<RunnerPolicy>();
}

fn keeps_its_runners<P: PoolKind>() {
    let (pool, pods) = (stored::<P>().remove(0).1, stored::<RunnerPod>());
    let runners: Vec<_> = stored::<P::Runner>().into_iter().filter(|(_, it)| it.is_owned_by(&pool)).collect();
    assert_eq!(runners.len(), 2);
    for (_, runner) in runners {
        assert_eq!(pool.revision(), format!("v1-{}", runner.annotation(annotation::REVISION).unwrap()));
        assert!(
            revision::is_on(&runner, &pool.revision())
                && !revision::is_on(&runner, &revision::of(&"another"))
        );
        let (_, pod) = pods.iter().find(|(_, pod)| pod.belongs_to(&runner)).unwrap();
        assert!(matches!(pod.observe().state, State::Running { .. }));
    }
}

#[test]
fn runners_keep_their_pods_and_are_of_their_pools_present_revision() {
    keeps_its_runners::<EphemeralRunnerSet>();
    keeps_its_runners::<RunnerReplicaSet>();
    keeps_its_runners::<RunnerSet>();
}

#[test]
fn annotations_and_the_listeners_secret_read_back() {
    assert_eq!(JobCounts::of(&stored::<EphemeralRunnerSet>()[0].1).map(|it| it.assigned), Some(1));
    let mut secrets = stored::<Secret>().into_iter().map(|(_, it)| secrets::data(it));
    let access = secrets.find_map(|mut data| data.remove(secret_key::LISTENER_ACCESS)).unwrap();
    assert_eq!(Access::from_json(&access).unwrap().to_json(), access);
}
