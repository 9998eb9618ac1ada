//! Finds the pods of ARC's controller, by the labels of its charts, and reads what each of them serves.

use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;
use jiff::Timestamp;
use k8s_openapi::api::core::v1::{Container, Pod};
use kube::ResourceExt;
use paddock_api::names::label;
use paddock_clock as clock;
use paddock_engine::takeover::{Sign, Signs};
use paddock_engine::time::after;
use paddock_kube::{Key, Object};

use super::{AdoptionScope, ApiGroup};
use crate::adoption::is_believed;
use crate::cluster::Cluster;

const SELECTORS: [&str; 2] =
    ["app.kubernetes.io/part-of=gha-rs-controller", "app.kubernetes.io/name=actions-runner-controller"];
/// A pod that outstays its grace by this much is on a dead node.
const DEAD_AFTER: Duration = Duration::from_secs(30);

pub async fn watch(cluster: &Cluster, changed: impl Fn(&Pod)) {
    join_all(
        SELECTORS.iter().zip(&cluster.arc.controllers).map(|(selector, pods)| pods.watch(selector, &changed)),
    )
    .await;
}

/// A pod that serves this API here, from a namespace where ARC is believed to live.
pub(super) fn serving(cluster: &Cluster, scope: &AdoptionScope) -> Option<Key> {
    let believed = claiming(cluster, scope).filter(|pod| is_believed(cluster, &**pod));
    believed.map(|pod| pod.key()).min()
}

/// The other pods that claim to. One that has started, restarted or become ready is worth another probe.
pub(super) fn suspects(cluster: &Cluster, scope: &AdoptionScope) -> Signs {
    let sign = |pod: Arc<Pod>| {
        let containers = pod.status.iter().flat_map(|it| it.container_statuses.iter().flatten());
        let running = containers.filter(|it| it.state.as_ref().is_some_and(|it| it.running.is_some()));
        let running: Vec<_> = running.map(|it| (it.restart_count, it.ready)).collect();
        Sign { state: format!("{} {running:?}", pod.uid_str()), is_running: !running.is_empty() }
    };
    claiming(cluster, scope).filter(|pod| !is_believed(cluster, &**pod)).map(sign).collect()
}

fn claiming(cluster: &Cluster, scope: &AdoptionScope) -> impl Iterator<Item = Arc<Pod>> {
    let serves = move |pod: &Pod| may_run(pod, clock::now()) && serves(pod, scope.api, &scope.namespace);
    cluster.arc.controllers.iter().flat_map(move |pods| pods.filter(serves))
}

/// One that is starting or crashing counts too: it may act at any moment.
fn may_run(pod: &Pod, now: Timestamp) -> bool {
    let phase = pod.status.as_ref().and_then(|status| status.phase.as_deref());
    !matches!(phase, Some("Failed" | "Succeeded"))
        && pod.metadata.deletion_timestamp.as_ref().is_none_or(|due| now < after(due.0, DEAD_AFTER))
}

fn serves(pod: &Pod, api: ApiGroup, namespace: &str) -> bool {
    // A template or a job can give its pod any other label and command.
    if [label::CLASSIC_RUNNER, label::EPHEMERAL_RUNNER, label::RUNNER_POD]
        .iter()
        .any(|it| pod.labels().contains_key(*it))
    {
        return false;
    }
    let mut containers = pod.spec.iter().flat_map(|spec| &spec.containers);
    let Some(manager) = containers.find(|it| words(it).next().is_some_and(|it| it.ends_with("manager")))
    else {
        return false;
    };
    let words: Vec<_> = words(manager).collect();
    let scale_sets = switch(&words, "auto-scaling-runner-set-only");
    let single = value(&words, "watch-single-namespace").filter(|_| scale_sets);
    let named = [value(&words, "watch-namespace"), single, single.map(|_| pod.namespace_str())];
    scale_sets == (api == ApiGroup::ScaleSets) && (named == [None; 3] || named.contains(&Some(namespace)))
}

fn words(container: &Container) -> impl Iterator<Item = &str> {
    container.command.iter().chain(&container.args).flatten().map(String::as_str)
}

/// What follows the name of a flag in Go's syntax, which allows one dash or two.
fn after_flag<'a>(word: &'a str, name: &str) -> Option<&'a str> {
    word.strip_prefix('-')?.trim_start_matches('-').strip_prefix(name)
}

fn switch(words: &[&str], name: &str) -> bool {
    let given = words.iter().rev().find_map(|word| after_flag(word, name));
    given.is_some_and(|rest| ["", "=1", "=t", "=true"].iter().any(|on| rest.eq_ignore_ascii_case(on)))
}

/// A value that the kubelet fills in is unknown, and so could be any.
fn value<'a>(words: &[&'a str], name: &str) -> Option<&'a str> {
    let given = words.iter().enumerate().rev().find_map(|(index, word)| match after_flag(word, name)? {
        "" => words.get(index + 1).copied(),
        rest => rest.strip_prefix('='),
    });
    given.filter(|it| !it.is_empty() && !it.contains("$("))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn pod(command: &str) -> Pod {
        let container = json!({ "name": "any", "command": command.split(' ').collect::<Vec<_>>() });
        let spec = json!({ "containers": [{ "name": "proxy" }, container] });
        serde_json::from_value(json!({ "metadata": { "namespace": "home" }, "spec": spec })).unwrap()
    }

    #[test]
    fn its_arguments_say_which_api_and_namespaces_a_controller_serves() {
        let all = ["a", "b", "home"];
        let cases: [(&str, &[&str], &[&str]); 8] = [
            ("/manager", &[], &all),
            ("/manager --watch-namespace=a", &[], &["a"]),
            ("/manager -watch-namespace b --watch-single-namespace=a", &[], &["b"]),
            ("/manager --watch-namespace=$(NAMESPACE)", &[], &all),
            ("/manager --auto-scaling-runner-set-only", &all, &[]),
            ("/manager --auto-scaling-runner-set-only=false", &[], &all),
            ("/manager -auto-scaling-runner-set-only=True --watch-single-namespace=a", &["a", "home"], &[]),
            ("/github-webhook-server", &[], &[]),
        ];
        for (command, scale_sets, classic) in cases {
            let served =
                |api| all.into_iter().filter(|it| serves(&pod(command), api, it)).collect::<Vec<_>>();
            assert_eq!(
                (&*served(ApiGroup::ScaleSets), &*served(ApiGroup::Classic)),
                (scale_sets, classic),
                "{command}"
            );
        }
    }

    #[test]
    fn a_runner_or_its_job_cannot_pass_for_arc() {
        for mark in [label::CLASSIC_RUNNER, label::EPHEMERAL_RUNNER, label::RUNNER_POD] {
            let mut impostor = pod("/manager");
            impostor.labels_mut().insert(mark.into(), String::new());
            assert!(!serves(&impostor, ApiGroup::Classic, "home"), "{mark}");
        }
    }

    #[test]
    fn a_pod_counts_until_it_has_ended_or_its_node_must_be_dead() {
        let with = |fields| serde_json::from_value::<Pod>(fields).unwrap();
        let at = |second| Timestamp::from_second(second).unwrap();
        let deleted = with(json!({ "metadata": { "deletionTimestamp": "1970-01-01T00:00:10Z" } }));
        assert!(may_run(&with(json!({ "status": { "phase": "Pending" } })), at(0)));
        assert!(!may_run(&with(json!({ "status": { "phase": "Failed" } })), at(0)));
        assert!(may_run(&deleted, at(39)) && !may_run(&deleted, at(40)));
    }

    proptest::proptest! {
        #[test]
        fn the_last_flag_counts_in_each_spelling(before in "-{0,2}.{0,8}", dashes in "--?", wanted in "[a-z][a-z0-9-]{0,8}") {
            let flag = format!("{dashes}watch-namespace");
            let joined = format!("{flag}={wanted}");
            for last in [vec![joined.as_str()], vec![flag.as_str(), wanted.as_str()]] {
                let words = [vec!["--watch-namespace=first", before.as_str()], last].concat();
                assert_eq!(value(&words, "watch-namespace"), Some(wanted.as_str()));
            }
        }
    }
}
