//! What `classic.enabled` adds to the paddock chart.

use std::fs;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::helm::{Objects, Release, entries, named, repository, text};
use crate::installation::{container, flags, pod};
use crate::rights::rights;

fn classic(values: impl std::fmt::Display) -> Release {
    Release::paddock().with("classic: {enabled: true}").with(format!("classic: {values}"))
}

fn every_value() -> Value {
    json!({
        "credentials": {"github_app_id": 12_345_678, "github_app_private_key": "a\nb\n", "github_token": ""},
        "githubEnterpriseUrl": " https://github.test ",
        "githubApiUrl": "https://api.github.test",
        "githubRunnerUrl": "https://web.github.test",
        "network": {
            "caBundle": "-----BEGIN CERTIFICATE-----",
            "httpsProxy": "http://me:hunter2@proxy.test",
            "noProxy": [".svc", "10.0.0.0/8"],
        },
        "runnerImage": "runner:1",
        "runnerImagePullSecrets": ["one", "two"],
        "dockerImage": "dind:1",
        "dockerGid": 1_000_660_000,
        "dockerRegistryMirror": "https://mirror.test",
        "commonRunnerLabels": ["a: b", "c"],
        "statusHook": true,
        "allowKubernetesMode": true,
        "registrationPatience": "5m",
    })
}

fn secret(objects: &Objects, name: &str) -> Value {
    let decoded = |value| String::from_utf8(BASE64_STANDARD.decode(text(value)).unwrap()).unwrap();
    let data = objects.get("Secret", name)["data"].as_object().unwrap();
    data.iter().map(|(key, value)| (key.clone(), decoded(value))).collect()
}

#[test]
fn nothing_changes_until_it_is_enabled() {
    let with_crds = || Release::paddock().with("crds: {install: true}");
    let configured = with_crds().with(json!({"classic": every_value()})).text();
    assert!(configured == with_crds().text());
    assert!(!configured.contains("summerwind"));
}

#[test]
fn every_value_reaches_the_controller() {
    let objects = classic(every_value()).render();
    for (flag, values) in [
        ("--classic-credentials-secret", &["paddock-classic-credentials"][..]),
        ("--github-enterprise-url", &["https://github.test"]),
        ("--github-api-url", &["https://api.github.test"]),
        ("--github-runner-url", &["https://web.github.test"]),
        ("--runner-image", &["runner:1"]),
        ("--runner-image-pull-secret", &["one", "two"]),
        ("--docker-image", &["dind:1"]),
        ("--docker-gid", &["1000660000"]),
        ("--docker-registry-mirror", &["https://mirror.test"]),
        ("--common-runner-labels", &["a: b", "c"]),
        ("--container-mode-role", &["paddock-container-mode"]),
        ("--registration-patience", &["5m"]),
    ] {
        assert_eq!(flags(&objects, "controller", flag), values, "{flag}");
    }
    let arguments = entries(&container(&objects, "controller")["args"]);
    for switch in ["--classic", "--runner-status-update-hook"] {
        assert!(arguments.contains(&switch.into()), "{switch}");
    }
    assert_eq!(flags(&classic("{dockerGid: 0}").render(), "controller", "--docker-gid"), ["0"]);
}

#[test]
fn inline_credentials_and_the_proxys_login_are_only_in_secrets() {
    let release = classic(every_value());
    assert!(!release.text().contains("hunter2"));
    let objects = release.render();
    assert_eq!(
        secret(&objects, "paddock-classic-credentials"),
        json!({"github_app_id": "12345678", "github_app_private_key": "a\nb\n"})
    );
    assert_eq!(
        secret(&objects, "paddock-classic-network"),
        json!({
            "ca.crt": "-----BEGIN CERTIFICATE-----",
            "https_proxy": "http://me:hunter2@proxy.test",
            "no_proxy": ".svc,10.0.0.0/8",
        })
    );
}

#[test]
fn existing_secrets_are_used_as_they_are() {
    let objects = classic("{credentials: github, network: corporate}").render();
    assert_eq!(objects.of_kind("Secret").len(), 0);
    assert_eq!(flags(&objects, "controller", "--classic-credentials-secret"), ["github"]);
    assert_eq!(
        named(&pod(&objects, "controller")["volumes"], "network")["secret"]["secretName"],
        "corporate"
    );
    let mount = named(&container(&objects, "controller")["volumeMounts"], "network");
    assert_eq!(flags(&objects, "controller", "--github-network-dir"), [text(&mount["mountPath"])]);
    assert_eq!(pod(&objects, "hookd").get("volumes"), None);
}

#[test]
fn it_installs_without_credentials() {
    let objects = classic("{}").render();
    for flag in ["--classic-credentials-secret", "--github-network-dir", "--container-mode-role"] {
        assert_eq!(flags(&objects, "controller", flag), [""; 0]);
    }
}

#[test]
fn mistakes_are_refused() {
    classic("{statusHook: true}").with("hookd: {enabled: false}").assert_refused("hookd.enabled");
    classic("{credentials: {token: x}}").assert_refused("token");
    classic("{credentials: ghp_Pasted}").assert_refused("credentials");
    classic("{githubEnterpriseUrl: github.test}").assert_refused("githubEnterpriseUrl");
    classic("{network: {caBundle: /etc/ca.crt}}").assert_refused("caBundle");
}

/// The cluster-wide rights of `account` that `more` has over `less`, but for those on the classic kinds.
fn gained(less: &Objects, more: &Objects, account: &str) -> Vec<String> {
    let gained = &rights(more, account, None) - &rights(less, account, None);
    gained.into_iter().filter(|right| !right.contains("runner")).collect()
}

#[test]
fn the_controller_manages_pods_and_lists_no_secrets() {
    let (off, on) = (Release::paddock().render(), classic("{}").render());
    assert_eq!(
        gained(&off, &on, "paddock-controller").join(", "),
        "create persistentvolumeclaims, create poddisruptionbudgets, create pods, create secrets, \
         delete jobs, delete persistentvolumeclaims, delete poddisruptionbudgets, delete pods, delete secrets, \
         delete statefulsets, deletecollection secrets, get configmaps, get persistentvolumeclaims, \
         get poddisruptionbudgets, get pods, get pods/log, get secrets, get serviceaccounts, \
         list jobs, list persistentvolumeclaims, list statefulsets, patch persistentvolumeclaims, \
         patch pods, patch secrets"
    );
    let everywhere = rights(&on, "paddock-controller", None);
    for owner in ["runnerdeployments", "runnerreplicasets", "runnersets", "runners"] {
        assert!(everywhere.contains(&format!("update {owner}/finalizers")), "{owner}");
    }
    let hookd = &rights(&on, "paddock-hookd", None) - &rights(&off, "paddock-hookd", None);
    assert_eq!(Vec::from_iter(hookd), ["get runners", "patch runners/status"]);
    assert_eq!(rights(&on, "paddock-listener", None), rights(&off, "paddock-listener", None));
}

#[test]
fn kubernetes_mode_adds_one_role_that_the_controller_may_bind() {
    let (without, with) = (classic("{}").render(), classic("{allowKubernetesMode: true}").render());
    assert_eq!(
        gained(&without, &with, "paddock-controller"),
        [
            "create rolebindings",
            "create serviceaccounts",
            "delete rolebindings",
            "delete roles",
            "delete serviceaccounts",
            "get rolebindings",
            "get roles",
            "patch rolebindings",
            "patch serviceaccounts"
        ]
    );
    let rules = entries(&with.get("ClusterRole", "paddock-controller")["rules"]).iter();
    let rules = rules.filter(|rule| rule["resources"][0] != "serviceaccounts");
    let bindable: Vec<_> = rules.flat_map(|rule| entries(&rule["resourceNames"])).collect();
    assert_eq!(bindable, ["paddock-runner-namespace", "paddock-container-mode"]);
    assert_eq!(
        with.ids(|it| it["metadata"]["name"] == "paddock-container-mode"),
        ["ClusterRole/paddock-container-mode"]
    );
}

#[test]
fn watching_some_namespaces_confines_the_rights() {
    let objects = classic("{allowKubernetesMode: true}").with("watchNamespaces: [ci]").render();
    assert_eq!(
        objects.ids(|it| it["metadata"]["namespace"].is_null()),
        ["ClusterRole/paddock-container-mode"]
    );
    assert!(rights(&objects, "paddock-controller", Some("ci")).contains("create runners"));
}

#[test]
fn the_example_values_render() {
    let values = fs::read_to_string(repository().join("deploy/examples/classic/values.yaml")).unwrap();
    let objects = Release::paddock().with(values).render();
    assert_eq!(flags(&objects, "controller", "--classic-credentials-secret"), ["github-credentials"]);
}
