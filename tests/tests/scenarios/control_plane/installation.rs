//! Other ways to install Paddock.

use paddock_tests::checkout;
use paddock_tests::process::Run;

use crate::prelude::*;

scenarios![
    the_crds_fit_a_client_side_apply,
    rights_in_the_watched_namespaces_suffice,
    two_releases_share_a_runs_on_name,
    an_upgrade_that_would_stop_a_pool_for_its_credential_is_refused,
    an_upgrade_that_drops_its_inline_credential_goes_through,
    a_quota_on_cross_namespace_affinity_keeps_no_pod_out,
];

/// That kind of apply copies each object into an annotation, which ARC's CRDs overflow.
fn the_crds_fit_a_client_side_apply(s: &Scenario) -> Result<()> {
    let mut apply = s.cluster.command("kubectl");
    apply.args(["apply", "--server-side=false", "--dry-run=server", "--filename"]);
    assert_eq!(apply.arg(checkout::path("charts/paddock/files/crds")).run()?.lines().count(), 10);

    s.serve("ci", &json!({"minRunners": 0, "maxRunners": 7}))?;
    let table =
        s.cluster.command("kubectl").args(["get", "autoscalingrunnersets", "-n", s.api.namespace()]).run()?;
    assert_mentions(&table, &["MINIMUM RUNNERS", "MAXIMUM RUNNERS", "CURRENT RUNNERS", " 7 ", "True"]);
    Ok(())
}

fn rights_in_the_watched_namespaces_suffice(s: &Scenario) -> Result<()> {
    s.paddock.upgrade(&json!({"watchNamespaces": [s.api.namespace()], "extraArgs": []}))?;
    for component in Component::ALL {
        assert!(s.cluster.api.find(kinds::CLUSTER_ROLES, &s.paddock.name_of(component))?.is_none());
    }
    run_reported_job(s, &s.serve("ci", &json!({"jobHooks": {"enabled": true}}))?)?;
    s.uninstall("ci")?;
    s.no_trace_left()
}

fn two_releases_share_a_runs_on_name(s: &Scenario) -> Result<()> {
    let first = s.serve("ci", &json!({}))?;
    let mut values = json!({"runnerScaleSetName": "ci", "runnerGroup": "platform"});
    let refusal = s.install("second", &values).err().context("it took the other release's objects")?;
    assert_mentions(&format!("{refusal:#}"), &["Set fullnameOverride"]);

    values["fullnameOverride"] = json!("second");
    s.serve("second", &values)?;
    assert_eq!(s.github.state()?.scale_sets.iter().map(|it| &it.name).collect::<Vec<_>>(), ["ci", "ci"]);
    s.uninstall("second")?;

    s.install("ci", &json!({"fullnameOverride": "renamed"}))?;
    assert_eq!(names(&s.api.list(kinds::SCALE_SETS)?), ["ci"], "an installed release keeps its names");
    first.run_jobs(1)
}

fn a_quota_on_cross_namespace_affinity_keeps_no_pod_out(s: &Scenario) -> Result<()> {
    let affinity = || {
        let deployment = s.paddock.api.get(kinds::DEPLOYMENTS, &s.paddock.name_of(Component::Controller))?;
        anyhow::Ok(deployment["spec"]["template"]["spec"]["affinity"].to_string())
    };
    assert_mentions(&affinity()?, &["paddock.run/privileged", r#""namespaceSelector":{}"#]);
    let scope = json!({"scopeName": "CrossNamespacePodAffinity", "operator": "Exists"});
    let spec = json!({"hard": {"pods": "0"}, "scopeSelector": {"matchExpressions": [scope]}});
    s.paddock.api.create(kinds::QUOTAS, &json!({"metadata": {"name": "no-affinity"}, "spec": spec}))?;
    s.paddock.upgrade(&json!({}))?;
    assert_eq!(affinity()?, "null");
    Ok(())
}

/// As under Flux, where `paddock share` copies the Secret and leaves its deletion to the release.
fn an_upgrade_that_drops_its_inline_credential_goes_through(s: &Scenario) -> Result<()> {
    s.serve("ci", &json!({}))?;
    let own = s.api.get(kinds::SCALE_SETS, "ci")?["spec"]["githubConfigSecret"].clone();
    let grant =
        json!({"paddock.run/shared-with": s.api.namespace(), "paddock.run/shared-for": s.url_of("acme")});
    let (metadata, data) =
        (json!({"name": own, "annotations": grant}), json!({"github_token": s.github.token}));
    s.paddock.api.create(kinds::SECRETS, &json!({"metadata": metadata, "stringData": data}))?;
    let values = json!({"containerMode": {"type": "kubernetes-novolume"}, "githubConfigSecret": own});
    let set = s.install("ci", &values)?.object()?;
    assert_eq!(set["metadata"]["annotations"]["paddock.run/refuse-exposed-credentials"], "true");
    s.serve("ci", &values)?.run_jobs(1)
}

fn an_upgrade_that_would_stop_a_pool_for_its_credential_is_refused(s: &Scenario) -> Result<()> {
    let shared = in_kubernetes_mode(s, "kubernetes-novolume")?;
    let name = shared["githubConfigSecret"].as_str().context("the Secret has no name")?;
    s.put_secret(name, &json!({"github_token": s.github.token}))?;
    let set = s.serve("ci", &json!({"githubConfigSecret": name}))?;
    s.serve("other", &json!({}))?;
    let named = json!({"organization": "acme", "githubAPICredentialsFrom": {"secretRef": {"name": name}}});
    let spec = json!({"replicas": 0, "template": {"spec": named}});
    s.create_classic(&json!({"kind": "RunnerDeployment", "metadata": {"name": "classic"}, "spec": spec}))?;

    let refusal = s.install("ci", &shared).err().context("the upgrade went through")?;
    let commands = ["ci", "other", "runnerdeployment/classic"]
        .map(|it| format!("paddock share {it} -n {}", s.api.namespace()));
    assert_mentions(&format!("{refusal:#}"), &["would stop", &commands[0], &commands[1], &commands[2]]);
    set.run_jobs(1)?;

    s.uninstall("other")?;
    s.api.delete(kinds::SECRETS, name)?;
    s.serve("ci", &shared)?.run_jobs(1)?;

    let refusal = s.install("other", &json!({})).err().context("it stopped the marked set")?;
    assert_mentions(&format!("{refusal:#}"), &["scale set ci", "kubectl create secret"]);
    Ok(())
}
