use base64::prelude::{BASE64_STANDARD, Engine};
use k8s_openapi::api::core::v1::Secret;
use kube::ResourceExt;
use serde_json::{Value, json};

use super::network::Network;
use super::records::{self, Rewriting};
use super::*;
use crate::migrate::cluster::release::Record;
use crate::object::{Json, Object, kind};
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
fn found() -> Found {
    let mut fleet = examples::fleet();
    fleet.pools.retain(|it| it.id.namespace == "ci");
    Found {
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
        has_old_crds: false,
    }
}

fn plan(change: impl FnOnce(&mut Found)) -> Plan {
    plan_with(true, change)
}

fn plan_with(may_copy_network: bool, change: impl FnOnce(&mut Found)) -> Plan {
    let mut found = found();
    change(&mut found);
    let plan = Plan::of(&found, may_copy_network);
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
    assert!(plan.removes_own && plan.awaited.len() == 2 && plan.notes[0].contains("(http://proxy:3128)"));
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
    assert_blocked(r#"{"name":"ci-github"}"#, |it| it.shared = Some(secret("ghp_other", &Value::Null)));
    assert_blocked("no grant", |it| (it.own, it.shared) = (None, Some(existing)));
}

#[test]
fn nothing_moves_that_would_leave_something_without_its_secret() {
    assert_blocked("also used by Pod tool", |it| it.mounted_by = vec!["Pod tool".into()]);
    assert_blocked("finalizer other", |it| it.own.as_mut().unwrap().finalizers_mut().push("other".into()));
    assert_blocked("different proxies", |it| it.networks = vec![proxied("http://one"), Network::default()]);
    assert_blocked("classic.credentials", |it| it.name = "classic".into());
    assert_blocked("shared-with-classic", |it| {
        (it.name, it.shared) = ("classic".into(), Some(secret("ghp_own", &granted_to_another())));
    });
    assert_blocked("would stop", |it| {
        let (sibling, invalid) =
            (&mut it.users[0].0, examples::condition("Ready", "False", "InvalidTemplate", ""));
        sibling.conditions = serde_json::from_value(json!([invalid])).unwrap();
        it.users[0].1 = found::obstacle(sibling, &examples::fleet());
    });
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
        assert!(plan.awaited.is_empty());
        assert!(plan.for_the_user[0].contains(owner), "{:?}", plan.for_the_user);
    }
}

#[test]
fn a_record_is_rewritten_as_if_its_values_had_named_the_secret() {
    let values = json!({"ours": inline("ghp_own"), "theirs": inline("ghp_theirs"), "x-token": ["ghp_own"]});
    let rewrite = |record: &Record, namespace| records::rewrite(record, namespace, "github", &["linux"], &[]);
    for record in [revision("deployed", "github", &values), revision("superseded", "earlier", &values)] {
        let Rewriting::Done(done) = rewrite(&record, "ci") else { panic!("{}", record.0) };
        assert_eq!(
            done.0["config"],
            json!({"ours": {"githubConfigSecret": "github"}, "theirs": inline("ghp_theirs"), "x-token": [""]})
        );
        assert!(records::holds_credential(&done), "the other token is still in the values");
        assert!(done.0.text("/manifest").contains("githubConfigSecret: github\n"));
        assert!(matches!(rewrite(&done, "ci"), Rewriting::Needless));
        assert!(matches!(rewrite(&record, "other"), Rewriting::Needless));
    }
}

#[test]
fn a_copy_of_the_credential_anywhere_in_a_record_is_found() {
    let rewrite = |record: &Record| records::rewrite(record, "ci", "github", &["linux"], &["ghp_own".into()]);
    let upgraded = Record(json!({"config": {"global": {"token": "ghp_own"}}, "manifest": ""}));
    for record in [upgraded, revision("deployed", "github", &inline("ghp_own"))] {
        let Rewriting::Done(done) = rewrite(&record) else { panic!("{}", record.0) };
        assert!(records::holds_credential(&record) && !records::holds_credential(&done));
    }
    let mut twice = revision("deployed", "github", &inline("ghp_own"));
    twice.0["manifest"] =
        format!("{}---\nkind: ConfigMap\ndata:\n  any: ghp_own\n", twice.0.text("/manifest")).into();
    assert!(matches!(rewrite(&twice), Rewriting::Impossible));
    assert!(matches!(rewrite(&revision("deployed", "other", &inline("ghp_own"))), Rewriting::Elsewhere));
}

#[test]
fn only_pools_whose_credential_works_are_granted() {
    let granted = |reason: &str, was_accepted| {
        let plan = plan(|it| {
            let gpu = &mut it.users[0].0;
            gpu.conditions =
                serde_json::from_value(json!([examples::condition("Ready", "False", reason, "")])).unwrap();
            gpu.registration.url = Some("https://github.example/other".into());
            gpu.registration.was_accepted = was_accepted;
            gpu.credential_in_use.as_mut().unwrap().state = paddock_api::CredentialState::CleanUpOnly;
            it.users[0].1 = found::obstacle(gpu, &examples::fleet());
        });
        (plan.shared.unwrap().annotations()["paddock.run/shared-for"].contains("other"), plan.awaited.len())
    };
    assert_eq!(granted("SecretMissing", true), (false, 1));
    assert_eq!(granted("CredentialExposed", false), (false, 1));
    assert_eq!(granted("CredentialExposed", true), (true, 2));
}

#[test]
fn a_pool_that_another_credential_stops_is_not_called_done() {
    let exposing = |secrets: &[&str]| {
        plan(|it| {
            let (pool, stopped) =
                (&mut it.users[1].0, examples::condition("Ready", "False", "CredentialExposed", ""));
            pool.conditions = serde_json::from_value(json!([stopped])).unwrap();
            pool.exposed_secrets = secrets.iter().map(ToString::to_string).collect();
        })
    };
    assert!(!exposing(&["ci/github"]).stays_stopped);
    let plan = exposing(&["ci/github", "ci/other"]);
    assert!(plan.stays_stopped && plan.page().to_string().contains("ci/other"));
}

#[test]
fn a_tenants_way_to_github_is_copied_only_on_request() {
    let with_address = |url: &'static str| {
        move |it: &mut Found| {
            let data = it.own.as_mut().unwrap().data.as_mut().unwrap();
            data.insert("github_url".into(), k8s_openapi::ByteString(url.into()));
        }
    };
    for (plan, key) in [
        (plan_with(false, with_address("https://own.test/@api.github.com")), "github_url (https://own.test)"),
        (
            plan_with(false, |it| it.networks = vec![proxied("http://proxy")]),
            "ca.crt, https_proxy (http://proxy)",
        ),
    ] {
        assert!(
            plan.blockers[0].contains(key) && plan.blockers[0].contains("--copy-network"),
            "{}",
            plan.page()
        );
    }
    assert!(plan_with(false, with_address("https://api.github.com/")).removes_own);
}

#[test]
fn the_plan_says_what_comes_with_an_existing_secret() {
    let grant = json!({
        "paddock.run/shared-with": "web",
        "paddock.run/shared-for": "https://github.example/all, web=https://github.example/web",
        "paddock.run/shared-groups": "Everybody, web=Web",
    });
    let mut shared = secret("ghp_own", &grant);
    shared.data.as_mut().unwrap().insert("https_proxy".into(), k8s_openapi::ByteString("http://web".into()));
    let notes = plan(|it| it.shared = Some(shared)).notes.join("\n");
    for words in [
        "https_proxy (http://web)",
        "another proxy",
        ": https://github.example/all, the runner group Everybody.",
    ] {
        assert!(notes.contains(words), "{notes}");
    }
}

#[test]
fn a_move_that_cannot_be_verified_is_blocked_or_admitted() {
    assert_blocked("too old", |it| it.users[1].0.credential_in_use = None);
    assert_blocked("too old", |it| it.has_old_crds = true);
    let lone = plan(|it| it.users[0].0.id.kind = crate::pools::Kind::Runner);
    assert!(lone.notes.iter().any(|it| it.contains("cannot be verified")), "{}", lone.page());
}

/// The API server fails each list, and has a Secret of the pool's name that holds `token`.
async fn undo(token: &'static str) -> (String, Vec<String>) {
    let requests = std::sync::Arc::new(std::sync::Mutex::new(Vec::new()));
    let seen = requests.clone();
    let answer = move |request: http::Request<kube::client::Body>| {
        let path = request.uri().path();
        seen.lock().unwrap().push(format!("{} {path}", request.method()));
        let (code, body) = if path.contains("/secrets") {
            (200, json!(secret(token, &Value::Null)))
        } else {
            (500, json!({"status": "Failure", "code": 500, "message": "no"}))
        };
        std::future::ready(
            http::Response::builder()
                .status(code)
                .body(kube::client::Body::from(body.to_string().into_bytes())),
        )
    };
    let client = kube::Client::new(tower::service_fn(answer), "ci");
    let (cluster, found) = (Cluster { client, namespace: "ci".into(), server: String::new() }, found());
    let outcome =
        run::carry_out(&cluster, &found, &Plan::of(&found, false), Duration::from_millis(900)).await;
    let mut writes = requests.lock().unwrap().clone();
    writes.retain(|it| !it.starts_with("GET"));
    (outcome.unwrap_err().to_string(), writes)
}

#[tokio::test]
async fn undoing_a_move_never_deletes_the_shared_copy() {
    let ((restored, writes), (replaced, fewer)) = tokio::join!(undo("ghp_own"), undo("ghp_of_a_job"));
    assert!(restored.contains("gave up waiting") && restored.contains("was put back"), "{restored}");
    assert!(
        replaced.contains("other content") && replaced.contains("is in Secret paddock-system/"),
        "{replaced}"
    );
    let expected = [
        "POST /api/v1/namespaces/paddock-system/secrets",
        "DELETE /api/v1/namespaces/ci/secrets/github",
        "PATCH /api/v1/namespaces/paddock-system/secrets/github",
    ];
    assert_eq!(writes, expected);
    assert_eq!(fewer, expected[..2]);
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
