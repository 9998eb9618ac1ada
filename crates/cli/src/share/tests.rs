use base64::prelude::{BASE64_STANDARD, Engine};
use k8s_openapi::api::core::v1::Secret;
use kube::ResourceExt;
use serde_json::{Value, json};

use super::network::Network;
use super::records::{self, Rewriting};
use super::*;
use crate::migrate::cluster::object::{Json, Object, kind};
use crate::migrate::cluster::release::Record;
use crate::pools::examples;

fn secret(token: &str, annotations: &Value) -> Secret {
    let data = json!({"github_token": BASE64_STANDARD.encode(token)});
    serde_json::from_value(json!({"metadata": {"name": "github", "annotations": annotations}, "data": data}))
        .unwrap()
}

fn granted_to_another() -> Value {
    json!({"paddock.run/shared-with": "web", "paddock.run/shared-for": "web=https://github.example/web"})
}

/// For `ci/linux`, whose Secret `ci/gpu` names too.
fn plan(change: impl FnOnce(&mut Found)) -> Plan {
    let mut fleet = examples::fleet();
    fleet.pools.retain(|it| it.id.namespace == "ci");
    let mut found = Found {
        pool: fleet.pools[1].id.clone(),
        name: "github".into(),
        controller: fleet.installation.services[0].clone(),
        users: fleet.pools.iter().map(|it| (it.clone(), found::obstacle(it, &fleet))).collect(),
        own: Some(secret("ghp_own", &Value::Null)),
        shared: None,
        owner_of_own: None,
        owner_of_shared: None,
        networks: Vec::new(),
        records: Vec::new(),
        mounted_by: Vec::new(),
    };
    change(&mut found);
    let plan = Plan::of(&found);
    assert!(!plan.page().to_string().contains("ghp_"), "{}", plan.page());
    plan
}

#[track_caller]
fn assert_blocked(words: &str, change: impl FnOnce(&mut Found)) {
    let plan = plan(change);
    assert!(plan.blockers.iter().any(|it| it.contains(words)), "{:?}", plan.blockers);
}

fn proxied(url: &str) -> Network {
    Network { ca: Some("PEM".into()), proxy: [("https_proxy".into(), url.into())].into() }
}

/// A revision that makes the Secret `name` for `ci/linux`.
fn revision(status: &str, name: &str, values: &Value) -> Record {
    let token = BASE64_STANDARD.encode("ghp_own\n");
    let manifest = format!(
        "---\n# Source: secret.yaml\nkind: Secret\nmetadata:\n  name: {name}\ndata:\n  github_token: {token}\n---\n\
         # Source: set.yaml\nkind: AutoscalingRunnerSet\nmetadata:\n  name: linux\nspec:\n  githubConfigSecret: {name}\n"
    );
    Record(json!({"namespace": "ci", "info": {"status": status}, "config": values, "manifest": manifest}))
}

fn stored(record: &Record) -> Object {
    let labels = json!({"name": "ci", "status": record.0.text("/info/status")});
    let metadata = json!({"name": "sh.helm.release.v1.ci.v1", "namespace": "ci", "labels": labels});
    Object::new(kind::SECRET, json!({"metadata": metadata, "data": record.data()}))
}

fn inline(token: &str) -> Value {
    json!({"githubConfigSecret": {"github_token": token}})
}

#[test]
fn the_copy_has_a_grant_and_the_pools_way_to_github() {
    let plan = plan(|it| it.networks = vec![proxied("http://me:ghp_login@proxy:3128"); 2]);
    let shared = plan.shared.as_ref().unwrap();
    assert_eq!(
        json!(shared.annotations()),
        json!({"paddock.run/shared-with": "ci", "paddock.run/shared-for": "ci=https://github.example/acme"})
    );
    assert_eq!(
        shared.data.as_ref().unwrap().keys().collect::<Vec<_>>(),
        ["ca.crt", "github_token", "https_proxy"]
    );
    assert!(plan.removes_own && plan.awaited.len() == 2 && plan.notes[0].contains("(proxy:3128)"));
}

#[test]
fn a_shared_secret_gets_only_a_longer_grant_and_only_for_the_same_credential() {
    let existing = secret("ghp_own\n", &granted_to_another());
    let extending =
        plan(|it| (it.shared, it.networks) = (Some(existing.clone()), vec![proxied("http://proxy")]));
    let extended = extending.shared.unwrap();
    assert_eq!(
        (&extended.data, &*extended.annotations()["paddock.run/shared-with"]),
        (&existing.data, "web, ci")
    );
    assert!(!plan(|it| (it.own, it.shared) = (None, Some(extended))).changes_anything());

    assert_blocked("not overwritten", |it| it.shared = Some(secret("ghp_other", &granted_to_another())));
    assert_blocked("no grant", |it| (it.own, it.shared) = (None, Some(existing)));
}

#[test]
fn nothing_moves_that_would_leave_something_without_its_secret() {
    assert_blocked("also used by Pod tool", |it| it.mounted_by = vec!["Pod tool".into()]);
    assert_blocked("finalizer other", |it| it.own.as_mut().unwrap().finalizers_mut().push("other".into()));
    assert_blocked("different proxies", |it| it.networks = vec![proxied("http://one"), Network::default()]);
    assert_blocked("classic.credentials", |it| it.name = "classic".into());
    assert_blocked("own namespace", |it| it.controller.namespace = "ci".into());
    assert_blocked("ControllerDown", |it| {
        let mut fleet = examples::fleet();
        fleet.installation.services[0].is_led = Some(false);
        it.users[0].1 = found::obstacle(&it.users[0].0, &fleet);
    });
    let upgrading = stored(&revision("pending-upgrade", "github", &inline("ghp_own")));
    assert_blocked("Helm is at work", |it| it.records = vec![upgrading]);
}

#[test]
fn a_secret_that_another_tool_would_bring_back_is_copied_and_left() {
    let in_git = plan(|it| {
        it.owner_of_own = Some("Flux's HelmRelease ci/ci".into());
        it.records = vec![stored(&revision("deployed", "github", &inline("ghp_own")))];
    });
    let of_another_chart =
        plan(|it| it.records = vec![stored(&revision("deployed", "github", &json!({"token": "ghp_own"})))]);
    for (plan, owner) in [(in_git, "HelmRelease ci/ci"), (of_another_chart, "Helm release ci/ci")] {
        assert!(
            plan.is_left_to_owner && plan.shared.is_some() && !plan.removes_own && plan.records.is_empty()
        );
        assert!(plan.for_the_user[0].contains(owner), "{:?}", plan.for_the_user);
    }
}

#[test]
fn a_record_is_rewritten_as_if_its_values_had_named_the_secret() {
    let values = json!({"ours": inline("ghp_own"), "theirs": inline("ghp_theirs")});
    let rewrite = |record: &Record, namespace| records::rewrite(record, namespace, "github", &["linux"]);
    for record in [revision("deployed", "github", &values), revision("superseded", "earlier", &values)] {
        let Rewriting::Done(done) = rewrite(&record, "ci") else { panic!("{}", record.0) };
        assert_eq!(
            done.0["config"],
            json!({"ours": {"githubConfigSecret": "github"}, "theirs": inline("ghp_theirs")})
        );
        assert!(records::holds_credential(&record) && !records::holds_credential(&done));
        assert!(done.0.text("/manifest").contains("githubConfigSecret: github\n"));
        assert!(matches!(rewrite(&done, "ci"), Rewriting::Needless));
        assert!(matches!(rewrite(&record, "other"), Rewriting::Needless));
    }
}

#[test]
fn a_second_deployment_that_claims_to_be_paddock_gets_no_credential() {
    let mut installation = examples::fleet().installation;
    assert!(controller(&installation, "ci").is_ok());
    installation
        .services
        .insert(0, Service { namespace: "a-team".into(), ..installation.services[0].clone() });
    assert!(controller(&installation, "ci").unwrap_err().to_string().contains("--to"));
}
