//! What `history.enabled` and `history.standalone` add to the paddock chart.

use serde_json::json;

use crate::helm::{Release, entries, named, text};
use crate::installation::{container, flags};

#[test]
fn alone_it_is_one_pod_that_can_only_read() {
    let release = Release::paddock()
        .with_hooks()
        .with("{history: {standalone: true}, crds: {install: true}, classic: {enabled: true}}");
    let objects = release.render();
    let kinds = ["ClusterRole", "ClusterRoleBinding", "Deployment", "PersistentVolumeClaim"];
    let others = ["Role/paddock-history-reader".into(), "ServiceAccount/paddock-history".into()];
    assert_eq!(
        objects.ids(|_| true),
        [&kinds.map(|it| format!("{it}/paddock-history"))[..], &others].concat()
    );
    for rule in entries(&objects.get("ClusterRole", "paddock-history")["rules"]) {
        assert!(entries(&rule["verbs"]).iter().all(|it| ["list", "watch"].contains(&text(it))), "{rule}");
    }
    assert!(
        flags(&objects, "history", "--listen-addr").is_empty() && release.notes().contains("It only reads")
    );
}

#[test]
fn one_value_gives_it_a_volume_that_it_can_write_and_that_outlives_the_release() {
    let release = Release::paddock().with("{history: {enabled: true}, replicas: 3}");
    let (objects, on_openshift) =
        (release.render(), release.on_cluster_with("security.openshift.io/v1").render());
    let groups = [&objects, &on_openshift].map(|it| {
        &it.get("Deployment", "paddock-history")["spec"]["template"]["spec"]["securityContext"]["fsGroup"]
    });
    assert_eq!(groups, [&json!(65532), &json!(null)]);
    assert_eq!(objects.get("Deployment", "paddock-history")["spec"]["replicas"], 1);
    assert_eq!(
        objects.get("PersistentVolumeClaim", "paddock-history")["metadata"]["annotations"]["helm.sh/resource-policy"],
        "keep"
    );
    assert_eq!(flags(&objects, "history", "--notes-from"), ["paddock-listener"]);
    assert_eq!(
        flags(&objects, "listener", "--history-url"),
        ["http://paddock-history.paddock-system.svc:8070/notes"]
    );
    Release::paddock().with("history: {enabled: true, replicas: 2}").assert_refused("replicas");
}

#[test]
fn postgresql_takes_the_place_of_the_volume_and_the_network_lets_it_through() {
    let values = "{history: {enabled: true, postgresql: {secretName: db}}, networkPolicy: {enabled: true}}";
    let objects = Release::paddock().with(values).render();
    let source = &named(&container(&objects, "history")["env"], "DATABASE_URL")["valueFrom"]["secretKeyRef"];
    assert_eq!(
        (source, objects.of_kind("PersistentVolumeClaim").len()),
        (&json!({"name": "db", "key": "url"}), 0)
    );
    for (component, port) in [("history", "5432"), ("listener", "8070")] {
        assert!(
            objects.get("NetworkPolicy", &format!("paddock-{component}"))["spec"]["egress"]
                .to_string()
                .contains(port)
        );
    }
}
