//! Who may do what, and where.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::helm::{Objects, Release, entries, text};

/// Each `verb resource` that the account is granted by bindings in the namespace, or by cluster-wide ones.
pub fn rights(objects: &Objects, account: &str, namespace: Option<&str>) -> BTreeSet<String> {
    let in_scope = |object: &Value| object["metadata"]["namespace"].as_str() == namespace;
    let bound =
        |binding: &&Value| entries(&binding["subjects"]).iter().any(|subject| subject["name"] == account);
    let mut rights = BTreeSet::new();
    for binding in objects.iter().filter(bound).filter(|binding| in_scope(binding)) {
        let (kind, name) = (text(&binding["roleRef"]["kind"]), &binding["roleRef"]["name"]);
        let is_the_role =
            |role: &&Value| &role["metadata"]["name"] == name && (kind == "ClusterRole" || in_scope(role));
        let role =
            objects.of_kind(kind).into_iter().find(is_the_role).expect("a binding names a missing role");
        for rule in entries(&role["rules"]) {
            for resource in entries(&rule["resources"]) {
                rights.extend(
                    entries(&rule["verbs"]).iter().map(|verb| format!("{} {}", text(verb), text(resource))),
                );
            }
        }
    }
    rights
}

#[test]
fn cluster_wide_rights_reach_no_secret_and_change_no_pod() {
    let objects = Release::paddock().with("runnerNamespaces: [ci]").render();
    let beyond_own_kinds = |account| {
        let own = |right: &String| {
            [" ephemeralrunner", " autoscaling", " runnerpolicies"].iter().any(|it| right.contains(it))
        };
        rights(&objects, account, None).into_iter().filter(|right| !own(right)).collect::<Vec<_>>()
    };
    assert_eq!(
        beyond_own_kinds("paddock-controller"),
        [
            "bind clusterroles",
            "create events",
            "create localsubjectaccessreviews",
            "get validatingwebhookconfigurations",
            "list nodes",
            "list poddisruptionbudgets",
            "list pods",
            "list resourcequotas",
            "list validatingwebhookconfigurations",
            "patch events",
            "patch roles",
            "patch validatingwebhookconfigurations",
            "watch nodes",
            "watch poddisruptionbudgets",
            "watch pods",
            "watch validatingwebhookconfigurations"
        ]
    );
    assert_eq!(beyond_own_kinds("paddock-listener"), [""; 0]);
    assert_eq!(beyond_own_kinds("paddock-hookd"), ["get pods"]);
}

#[test]
fn the_controller_may_bind_one_role() {
    let objects = Release::paddock().render();
    let rules = entries(&objects.get("ClusterRole", "paddock-controller")["rules"]).iter();
    let binding = rules.filter(|rule| entries(&rule["verbs"]).contains(&"bind".into()));
    let bindable: Vec<_> = binding.flat_map(|rule| entries(&rule["resourceNames"])).collect();
    assert_eq!(bindable, ["paddock-runner-namespace"]);
}

#[test]
fn the_controller_may_name_each_of_its_kinds_as_an_owner() {
    let objects = Release::paddock().render();
    let everywhere = rights(&objects, "paddock-controller", None);
    for kind in ["autoscalingrunnersets", "ephemeralrunnersets", "ephemeralrunners"] {
        assert!(everywhere.contains(&format!("update {kind}/finalizers")), "{kind}");
    }
    let at_home = rights(&objects, "paddock-controller", Some("paddock-system"));
    assert!(at_home.contains("update autoscalinglisteners/finalizers"));
}

#[test]
fn both_charts_grant_the_same_in_a_runner_namespace() {
    let paddock = Release::paddock().with("runnerNamespaces: [ci]").render();
    let runners = Release::runners().render();
    let (own, shared) =
        entries(&runners.get("Role", "builders-gha-rs-manager")["rules"]).split_last().unwrap();
    assert_eq!(entries(&paddock.get("ClusterRole", "paddock-runner-namespace")["rules"]), shared);
    assert_eq!(own["resourceNames"], json!(["builders-gha-rs-kube-mode"]));
    assert_eq!(
        paddock.get("RoleBinding", "paddock-runner-namespace")["subjects"],
        runners.get("RoleBinding", "builders-gha-rs-manager")["subjects"]
    );
    for objects in [paddock, runners] {
        assert!(rights(&objects, "paddock-controller", Some("ci")).contains("create pods"));
    }
}

#[test]
fn watching_some_namespaces_moves_every_right_into_them() {
    let wide = Release::paddock().with("{runnerNamespaces: [a], evictionWebhook: {enabled: false}}").render();
    let narrow = Release::paddock().with("watchNamespaces: [a, b]").render();
    assert_eq!(narrow.ids(|object| object["metadata"]["namespace"].is_null()), [""; 0]);
    for account in ["paddock-controller", "paddock-listener", "paddock-hookd"] {
        let mut expected = &rights(&wide, account, None) | &rights(&wide, account, Some("a"));
        expected.remove("bind clusterroles");
        assert_eq!(rights(&narrow, account, Some("a")), expected);
        assert_eq!(rights(&narrow, account, Some("b")), expected);
    }
}

#[test]
fn the_eviction_webhook_fails_open_and_keeps_to_the_watched_namespaces() {
    let objects =
        Release::paddock().with("{watchNamespaces: [a], evictionWebhook: {enabled: true}}").render();
    let name = "paddock-evictions.paddock-system";
    let webhooks = entries(&objects.get("ValidatingWebhookConfiguration", name)["webhooks"]);
    assert_eq!(webhooks.len(), 2);
    for webhook in webhooks {
        assert_eq!(webhook["failurePolicy"], "Ignore");
        assert_eq!(
            entries(&webhook["namespaceSelector"]["matchExpressions"][0]["values"]),
            ["a", "paddock-system"]
        );
    }
    assert_eq!(entries(&objects.get("ClusterRole", name)["rules"][1]["resourceNames"]), [name]);
}

#[test]
fn an_existing_account_gets_the_rights() {
    let objects = Release::paddock().with("listener: {serviceAccount: {create: false, name: own}}").render();
    assert_eq!(objects.of_kind("ServiceAccount").len(), 2);
    assert_eq!(
        objects.get("Deployment", "paddock-listener")["spec"]["template"]["spec"]["serviceAccountName"],
        "own"
    );
    assert!(rights(&objects, "own", Some("paddock-system")).contains("watch secrets"));
}

#[test]
fn runners_have_rights_only_in_the_kubernetes_modes() {
    let granted = |mode: &str| {
        let objects = Release::runners()
            .with(format!("containerMode: {{type: '{mode}'}}"))
            .with(
                "containerMode: {kubernetesModeAdditionalRoleRules: [{resources: [events], verbs: [list]}]}",
            )
            .render();
        rights(&objects, text(&objects.scale_set()["template"]["spec"]["serviceAccountName"]), Some("ci"))
    };
    assert_eq!(granted(""), BTreeSet::new());
    assert_eq!(granted("dind"), BTreeSet::new());
    let novolume = granted("kubernetes-novolume");
    assert!(novolume.contains("create pods/exec") && novolume.contains("list events"));
    assert_eq!(
        Vec::from_iter(&granted("kubernetes") ^ &novolume),
        ["create jobs", "delete jobs", "get jobs", "list jobs"]
    );
}

#[test]
fn users_read_pools_and_patch_only_those_that_can_be_suspended() {
    let objects = Release::paddock().with("classic: {enabled: true}").render();
    let granted = |role: &str, verbs: Value| {
        let object = objects.get("ClusterRole", &format!("paddock-{role}"));
        assert_eq!(
            object["metadata"]["labels"][format!("rbac.authorization.k8s.io/aggregate-to-{role}")],
            "true"
        );
        assert!(entries(&object["rules"]).iter().all(|rule| rule["verbs"] == verbs));
        entries(&object["rules"])
            .iter()
            .flat_map(|rule| entries(&rule["resources"]))
            .map(text)
            .collect::<Vec<_>>()
    };
    assert!(granted("view", json!(["get", "list", "watch"])).iter().all(|it| !it.contains(['/', '*'])));
    assert_eq!(
        granted("edit", json!(["patch", "suspend"])),
        ["autoscalingrunnersets", "runnerdeployments", "runnersets"]
    );
    // No policy would limit a patch, or none outside the watched namespaces.
    for values in [
        "admissionPolicies: {enabled: false}",
        "{watchNamespaces: [a], userRoles: {enabled: true}}",
        "{watchNamespaces: [a], userRoles: {enabled: true}, admissionPolicies: {enabled: true}}",
    ] {
        let objects = Release::paddock().with(values).render();
        let has = |name: &str| objects.of_kind("ClusterRole").iter().any(|it| it["metadata"]["name"] == name);
        assert!(has("paddock-view") && !has("paddock-edit"), "{values}");
    }
}
