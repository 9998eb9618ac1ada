//! The workloads of the paddock chart.

use serde_json::{Value, json};

use crate::helm::{Objects, Release, entries, named, names, text};

const COMPONENTS: [&str; 3] = ["controller", "listener", "hookd"];

fn deployment<'a>(objects: &'a Objects, component: &str) -> &'a Value {
    objects.get("Deployment", &format!("paddock-{component}"))
}

pub fn pod<'a>(objects: &'a Objects, component: &str) -> &'a Value {
    &deployment(objects, component)["spec"]["template"]["spec"]
}

pub fn container<'a>(objects: &'a Objects, component: &str) -> &'a Value {
    named(&pod(objects, component)["containers"], component)
}

pub fn flags<'a>(objects: &'a Objects, component: &str, flag: &str) -> Vec<&'a str> {
    let arguments = entries(&container(objects, component)["args"]).iter();
    arguments.filter_map(|argument| text(argument).strip_prefix(flag)?.strip_prefix('=')).collect()
}

#[test]
fn pods_are_restricted_and_leave_the_user_id_open() {
    let objects = Release::paddock().render();
    for component in COMPONENTS {
        let (pod, container) = (pod(&objects, component), container(&objects, component));
        assert_eq!(
            pod["securityContext"],
            json!({"runAsNonRoot": true, "seccompProfile": {"type": "RuntimeDefault"}})
        );
        assert_eq!(
            container["securityContext"],
            json!({"allowPrivilegeEscalation": false, "readOnlyRootFilesystem": true, "capabilities": {"drop": ["ALL"]}})
        );
        for field in ["hostNetwork", "hostPID", "hostIPC", "volumes", "initContainers"] {
            assert_eq!(pod.get(field), None, "{component}");
        }
        assert_eq!(pod["nodeSelector"], json!({"kubernetes.io/os": "linux"}));
    }
}

#[test]
fn probes_and_the_monitor_follow_the_metrics_port() {
    let objects = Release::paddock().with("metrics: {port: 9090, podMonitor: {enabled: true}}").render();
    let monitor = &objects.get("PodMonitor", "paddock")["spec"];
    assert_eq!(
        monitor["podMetricsEndpoints"],
        json!([{"port": "metrics", "path": "/metrics", "honorLabels": true}])
    );
    for component in COMPONENTS {
        let container = container(&objects, component);
        assert_eq!(flags(&objects, component, "--http-addr"), ["0.0.0.0:9090"]);
        assert_eq!(named(&container["ports"], "metrics")["containerPort"], 9090);
        assert_eq!(container["livenessProbe"]["httpGet"], json!({"path": "/healthz", "port": "metrics"}));
        assert_eq!(container["readinessProbe"]["httpGet"], json!({"path": "/readyz", "port": "metrics"}));
        for (label, value) in monitor["selector"]["matchLabels"].as_object().unwrap() {
            assert_eq!(
                &deployment(&objects, component)["spec"]["template"]["metadata"]["labels"][label],
                value
            );
        }
    }
}

#[test]
fn pods_prefer_nodes_without_privileged_runners_whatever_other_affinity_they_have() {
    const PREFERRED: &str = "preferredDuringSchedulingIgnoredDuringExecution";
    let ours = json!({"weight": 100, "podAffinityTerm": {
        "topologyKey": "kubernetes.io/hostname",
        "namespaceSelector": {},
        "labelSelector": {"matchLabels": {"paddock.run/privileged": "true"}},
    }});
    let objects = Release::paddock().render();
    for component in ["controller", "listener"] {
        assert_eq!(pod(&objects, component)["affinity"], json!({"podAntiAffinity": {PREFERRED: [ours]}}));
    }

    let users = json!({"weight": 1, "podAffinityTerm": {"topologyKey": "zone"}});
    let own = |terms| json!({"nodeAffinity": {PREFERRED: []}, "podAntiAffinity": {PREFERRED: terms}});
    let values = json!({"affinity": own(json!([users])), "listener": {"avoidPrivilegedRunners": false}});
    let objects = Release::paddock().with(values).render();
    assert_eq!(pod(&objects, "controller")["affinity"], own(json!([users, ours])));
    assert_eq!(pod(&objects, "listener")["affinity"], own(json!([users])));
}

/// Values that reach the pod, and its container, as they are.
fn passed_through() -> (Value, Value) {
    let pod = json!({
        "imagePullSecrets": [{"name": "pull"}],
        "nodeSelector": {"kubernetes.io/os": "linux", "pool": "system"},
        "tolerations": [{"key": "dedicated", "operator": "Exists"}],
        "affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [{"topologyKey": "zone"}]}},
        "topologySpreadConstraints": [{"maxSkew": 1, "topologyKey": "zone", "whenUnsatisfiable": "DoNotSchedule"}],
        "priorityClassName": "critical",
        "dnsConfig": {"searches": ["corp.test"]},
        "hostAliases": [{"ip": "127.0.0.1", "hostnames": ["github.test"]}],
        "volumes": [{"name": "scratch", "emptyDir": {}}],
        "terminationGracePeriodSeconds": 45,
    });
    let container = json!({
        "resources": {"requests": {"cpu": "1", "memory": "1Gi"}, "limits": {"memory": "2Gi"}},
        "envFrom": [{"configMapRef": {"name": "settings"}}],
        "volumeMounts": [{"name": "scratch", "mountPath": "/scratch"}],
    });
    (pod, container)
}

fn every_component_value() -> Value {
    let mut values = json!({
        "image": {"registry": "registry.test/team/", "tag": "7", "pullPolicy": "Always"},
        "replicas": 3,
        "avoidPrivilegedRunners": false,
        "logLevel": "debug",
        "logFormat": "json",
        "extraArgs": ["--note=a: b"],
        "env": [{"name": "ANSWER", "value": "42"}],
        "labels": {"team": 1_200_000},
        "annotations": {"owner": "ci"},
        "podLabels": {"spot": false},
        "podAnnotations": {"note": "a: b\n"},
        "serviceAccount": {"annotations": {"identity": "paddock"}},
        "podSecurityContext": {"runAsUser": 1_000_660_000},
        "securityContext": {"readOnlyRootFilesystem": false},
        "livenessProbe": {"periodSeconds": 60},
        "podDisruptionBudget": {"enabled": true, "minAvailable": "50%"},
    });
    for fields in <[Value; 2]>::from(passed_through()) {
        values.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    }
    values
}

fn assert_every_value_arrived(objects: &Objects, component: &str) {
    let name = format!("paddock-{component}");
    let (deployment, pod, container) =
        (deployment(objects, component), pod(objects, component), container(objects, component));
    let (pod_fields, container_fields) = passed_through();
    for (actual, expected) in [(pod, pod_fields), (container, container_fields)] {
        for (field, value) in expected.as_object().unwrap() {
            assert_eq!(&actual[field], value, "{field} of the {component}");
        }
    }
    assert_eq!(container["image"], format!("registry.test/team/{name}:7"));
    assert_eq!(container["imagePullPolicy"], "Always");
    assert_eq!(named(&container["env"], "ANSWER")["value"], "42");
    assert_eq!(container["securityContext"]["readOnlyRootFilesystem"], false);
    assert_eq!(container["livenessProbe"]["periodSeconds"], 60);
    assert_eq!(flags(objects, component, "--log-level"), ["debug"]);
    assert_eq!(flags(objects, component, "--log-format"), ["json"]);
    assert_eq!(flags(objects, component, "--note"), ["a: b"]);
    assert_eq!(pod["securityContext"]["runAsUser"], 1_000_660_000);
    assert_eq!(pod["securityContext"]["runAsNonRoot"], true);

    let pod_metadata = &deployment["spec"]["template"]["metadata"];
    assert_eq!(pod_metadata["labels"]["team"], "1200000");
    assert_eq!(pod_metadata["labels"]["spot"], "false");
    assert_eq!(pod_metadata["annotations"], json!({"note": "a: b\n"}));
    assert_eq!(deployment["metadata"]["labels"]["team"], "1200000");
    assert_eq!(deployment["metadata"]["annotations"], json!({"owner": "ci"}));
    assert_eq!(deployment["spec"]["replicas"], 3);
    assert_eq!(objects.get("ServiceAccount", &name)["metadata"]["annotations"]["identity"], "paddock");

    let budget = &objects.get("PodDisruptionBudget", &name)["spec"];
    assert_eq!((&budget["minAvailable"], budget.get("maxUnavailable")), (&json!("50%"), None));
    assert_eq!(budget["selector"], deployment["spec"]["selector"]);
}

#[test]
fn shared_values_reach_every_component() {
    let objects = Release::paddock().with(every_component_value()).render();
    for component in COMPONENTS {
        assert_every_value_arrived(&objects, component);
    }
}

#[test]
fn a_components_own_values_reach_it_alone() {
    let plain = Release::paddock().render();
    for component in COMPONENTS {
        let objects = Release::paddock().with(json!({component: every_component_value()})).render();
        assert_every_value_arrived(&objects, component);
        for other in COMPONENTS.into_iter().filter(|other| *other != component) {
            assert_eq!(deployment(&objects, other), deployment(&plain, other));
        }
    }
}

#[test]
fn by_default_each_component_survives_the_loss_of_a_node() {
    let objects = Release::paddock().render();
    for component in COMPONENTS {
        let (spec, spread) = (
            &deployment(&objects, component)["spec"],
            &pod(&objects, component)["topologySpreadConstraints"][0],
        );
        assert_eq!(spec["replicas"], 2);
        assert_eq!(spread["topologyKey"], "kubernetes.io/hostname");
        assert_eq!(spread["labelSelector"], spec["selector"]);
        assert_eq!(
            objects.get("PodDisruptionBudget", &format!("paddock-{component}"))["spec"]["maxUnavailable"],
            1
        );
    }
}

#[test]
fn a_component_can_turn_off_what_is_shared() {
    let objects = Release::paddock()
        .with("{podDisruptionBudget: {enabled: true}, tolerations: [{operator: Exists}]}")
        .with("listener: {podDisruptionBudget: {enabled: false}, tolerations: [], replicas: 0}")
        .render();
    assert_eq!(objects.get("PodDisruptionBudget", "paddock-hookd")["spec"]["maxUnavailable"], 1);
    assert_eq!(objects.of_kind("PodDisruptionBudget").len(), 2);
    assert_eq!(pod(&objects, "listener").get("tolerations"), None);
    assert_eq!(deployment(&objects, "listener")["spec"]["replicas"], 0);
}

#[test]
fn only_the_controller_has_the_discovery_labels() {
    let discovered =
        |object: &Value| object["metadata"]["labels"]["app.kubernetes.io/part-of"] == "gha-rs-controller";
    let objects = Release::paddock()
        .with("{watchNamespaces: [ci], controller: {serviceAccount: {name: own}}}")
        .render();
    assert_eq!(objects.ids(discovered), ["Deployment/paddock-controller"]);
    let labels = &deployment(&objects, "controller")["metadata"]["labels"];
    assert_eq!(labels["actions.github.com/controller-service-account-name"], "own");
    assert_eq!(labels["actions.github.com/controller-service-account-namespace"], "paddock-system");
    assert_eq!(labels["actions.github.com/controller-watch-single-namespace"], "ci");

    let hidden = Release::paddock().with("discoveryLabels: {enabled: false}").text();
    assert!(
        !hidden.contains("part-of: gha-rs-controller") && !hidden.contains("actions.github.com/controller-")
    );
}

#[test]
fn the_controller_is_told_about_the_installation() {
    let objects = Release::paddock()
        .with("controller: {podStartDeadline: 1m30s, excludeLabelPropagationPrefixes: [a.test/, b.test/]}")
        .render();
    let flag = |name| flags(&objects, "controller", name);
    assert_eq!(flag("--service-account"), ["paddock-controller"]);
    assert_eq!(flag("--runner-namespace-role"), ["paddock-runner-namespace"]);
    assert_eq!(flag("--pod-start-deadline"), ["1m30s"]);
    assert_eq!(flag("--exclude-label-propagation-prefix"), ["a.test/", "b.test/"]);
    assert_eq!(flag("--hookd-url"), ["http://paddock-hookd.paddock-system.svc:8090"]);

    let service = &objects.get("Service", "paddock-hookd")["spec"];
    assert_eq!(service["ports"], json!([{"name": "hooks", "port": 8090, "targetPort": "hooks"}]));
    assert_eq!(service["selector"], deployment(&objects, "hookd")["spec"]["selector"]["matchLabels"]);
}

#[test]
fn every_component_keeps_to_the_watched_namespaces() {
    let objects = Release::paddock().with("watchNamespaces: [a, b, a]").render();
    for component in COMPONENTS {
        assert_eq!(flags(&objects, component, "--watch-namespace"), ["a", "b"]);
    }
}

#[test]
fn hookd_switched_off_leaves_no_trace() {
    assert!(!Release::paddock().with("hookd: {enabled: false}").text().contains("hookd"));
}

#[test]
fn vault_certificates_reach_those_who_call_github() {
    let objects = Release::paddock()
        .with("keyVault: {certificates: [{secretName: client, mountPath: /vault}], authorityHost: 'http://127.0.0.1'}")
        .with("volumes: [{name: own, emptyDir: {}}]")
        .render();
    for component in ["controller", "listener"] {
        let container = container(&objects, component);
        assert_eq!(
            named(&pod(&objects, component)["volumes"], "key-vault-0")["secret"]["secretName"],
            "client"
        );
        assert_eq!(named(&container["volumeMounts"], "key-vault-0")["mountPath"], "/vault");
        assert_eq!(named(&container["env"], "AZURE_AUTHORITY_HOST")["value"], "http://127.0.0.1");
    }
    assert_eq!(names(&pod(&objects, "hookd")["volumes"]), ["own"]);
}

#[test]
fn the_longest_release_name_still_gives_valid_names() {
    let objects = Release::paddock().named("a.release-name-of-the-53-characters-that-helm-permits").render();
    let deployments = objects.of_kind("Deployment");
    assert_eq!(deployments.len(), 3);
    for deployment in deployments {
        let name = text(&deployment["metadata"]["name"]);
        assert!(name.len() <= 63 && !name.contains('.'), "{name} is not a DNS label");
    }
}

#[test]
fn bad_values_are_refused() {
    for (values, words) in [
        ("controller: {replicaCount: 2}", "replicaCount"),
        ("logLevel: loud", "logLevel"),
        ("watchNamespaces: [Not_A_Namespace]", "watchNamespaces"),
        ("controller: {podStartDeadline: soon}", "podStartDeadline"),
        ("{watchNamespaces: [a], runnerNamespaces: [b]}", "Add it to watchNamespaces"),
        ("serviceAccount: {name: shared}", "Give it a name of its own"),
        ("hookd: {serviceAccount: {name: default}}", "Give it a name of its own"),
    ] {
        Release::paddock().with(values).assert_refused(words);
    }
}

#[test]
fn the_pre_delete_hook_runs_where_and_as_the_controller_does_but_is_no_replica() {
    let objects = Release::paddock()
        .with("{image: {registry: registry.test}, imagePullSecrets: [{name: login}], watchNamespaces: [ci]}")
        .with("controller: {nodeSelector: {pool: system}, tolerations: [{operator: Exists}]}")
        .with_hooks()
        .render();
    let [hook, controller] = [("Job", "paddock-pre-delete"), ("Deployment", "paddock-controller")]
        .map(|(kind, name)| &objects.get(kind, name)["spec"]["template"]);
    let of_pod = ["serviceAccountName", "imagePullSecrets", "nodeSelector", "tolerations", "securityContext"];
    for field in of_pod.into_iter().chain(["containers/0/image", "containers/0/securityContext"]) {
        let pointer = format!("/spec/{field}");
        assert_eq!(hook.pointer(&pointer).expect(field), controller.pointer(&pointer).expect(field));
    }
    assert_eq!(hook["metadata"]["labels"]["app.kubernetes.io/component"], "pre-delete");
    assert_eq!(hook["spec"]["containers"][0]["args"][4], "--watch-namespace=ci");
}

#[test]
fn admission_policies_can_be_turned_off_or_added_to_watched_namespaces() {
    let policies = |values| {
        let objects = Release::paddock().with("evictionWebhook: {enabled: false}").with(values).render();
        let selector = |it: &Value| it["spec"]["matchConstraints"]["namespaceSelector"].clone();
        objects.of_kind("ValidatingAdmissionPolicy").into_iter().map(selector).collect::<Vec<_>>()
    };
    assert_eq!(policies("{}"), [const { Value::Null }; 6]);
    assert_eq!(policies("admissionPolicies: {enabled: false}").len(), 0);
    let watched = json!({"matchExpressions": [{"key": "kubernetes.io/metadata.name", "operator": "In", "values": ["ci"]}]});
    assert_eq!(policies("{admissionPolicies: {enabled: true}, watchNamespaces: [ci]}"), vec![watched; 6]);
}

#[test]
fn the_flow_schema_is_left_out_where_nothing_may_be_cluster_wide() {
    let count = |values| Release::paddock().with(values).render().of_kind("FlowSchema").len();
    let watched = ["watchNamespaces: [ci]", "{watchNamespaces: [ci], flowSchema: {enabled: true}}"];
    assert_eq!((count("{}"), count("flowSchema: {enabled: false}"), watched.map(count)), (1, 0, [0, 1]));
}

#[test]
fn priority_classes_are_made_unless_the_user_has_their_own_or_nothing_may_be_cluster_wide() {
    let count = |values| Release::paddock().with(values).render().of_kind("PriorityClass").len();
    assert_eq!(["{}", "priorityClasses: {prefix: ours}", "watchNamespaces: [ci]"].map(count), [2, 0, 0]);
}
