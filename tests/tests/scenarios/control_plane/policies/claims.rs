//! Which policy governs a pool, what it reports, and its PodDisruptionBudget.

use paddock_tests::process::Run;
use paddock_tests::{Pool, checkout, classic};

use crate::policy::{PROTECTED_BY, assert_eviction_refused, create_policy, wait_until_protected};
use crate::prelude::*;

scenarios![
    rivals_and_faults_are_reported_and_the_rest_applies { own: Some(classic::values) },
    job_pods_are_protected_and_other_budgets_are_named { own: Some(classic::values) },
    a_policy_protects_the_stock_charts_runners { needs: Some("PADDOCK_STOCK_CHART") },
    pools_are_served_before_the_crd_is_installed { alone: true },
];

fn wait_for_pools(policy: &Pool, expected: &Value) -> Result<()> {
    eventually(|| {
        let status = policy.object()?["status"].clone();
        ensure!(status["pools"] == *expected, "the status of {} is {status}", policy.name);
        Ok(())
    })
}

fn rivals_and_faults_are_reported_and_the_rest_applies(s: &Scenario) -> Result<()> {
    for (spec, words) in [
        (json!({}), "set pools or poolSelector"),
        (json!({"poolSelector": {}, "startDeadline": "soon"}), "expected a duration"),
        (json!({"poolSelector": {}, "backoff": {"max": "1h"}}), "20m at most"),
        (json!({"poolSelector": {}, "rollout": {"maxSurge": "250%"}}), "percentage"),
    ] {
        assert_mentions(
            &format!("{:#}", create_policy(s, "bad", &spec).err().context("accepted")?),
            &[words],
        );
    }
    let mut apply = s.cluster.command("kubectl");
    apply.args(["apply", "--namespace", s.api.namespace(), "--filename"]);
    apply.arg(checkout::path("deploy/examples/policy.yaml")).run()?;
    let example = Pool::of(s, kinds::POLICIES, "office-hours");
    example.wait_until_ready()?;
    example.delete()?;

    let team = create_policy(s, "team", &json!({"poolSelector": {"matchLabels": {"team": "web"}}}))?;
    team.wait_until_ready()?;
    s.serve("ci", &json!({"labels": {"team": "web"}}))?;
    assert_mentions(
        &team.wait_for_problem("PolicyOverlap")?,
        &["AutoscalingRunnerSet ci", "RunnerPolicy ci"],
    );
    let charts = Pool::of(s, kinds::POLICIES, "ci");
    assert_mentions(&charts.wait_for_warning("PolicyOverlap")?, &["RunnerPolicy team"]);
    charts.wait_until_ready()?;

    let pool = s.deploy_set("old", 1, &json!({}))?;
    pool.wait_for_runners(1)?;
    s.api.patch(kinds::RUNNER_SETS, "old", &json!({"metadata": {"labels": {"team": "web"}}}))?;
    let overridden = json!({"kind": "AutoscalingRunnerSet", "name": "ci", "overriddenBy": "ci"});
    wait_for_pools(&team, &json!([overridden, {"kind": "RunnerSet", "name": "old"}]))?;
    team.wait_until_ready()?;

    team.edit(&json!({"pools": [{"kind": "RunnerDeployment", "name": "old"}]}))?;
    assert_mentions(&team.wait_for_problem("TargetNotFound")?, &["RunnerDeployment old"]);
    team.edit(&json!({"pools": null, "timetable": {"timeZone": "Europe/Berln"}, "suspend": true}))?;
    assert_mentions(&team.wait_for_problem("InvalidSpec")?, &["Europe/Berln"]);
    assert_mentions(&pool.wait_for_warning("Suspended")?, &["RunnerPolicy team", "Europe/Berln"]);
    pool.wait_for_runners(0)?;

    team.delete()?;
    pool.wait_for_runners(1)?;
    eventually(|| charts.object()?.condition("Warning").is_none().then_some(()).context("it still warns"))
}

/// Makes a pod as the container hooks do for a job.
fn make_job_pod(s: &Scenario, runner: &str) -> Result<String> {
    let metadata = json!({"name": format!("{runner}-workflow"), "labels": {"runner-pod": runner}});
    let spec = json!({"containers": [{"name": "job", "image": "localhost/busybox:1", "command": ["sleep", "3600"]}]});
    Ok(s.api.create(kinds::PODS, &json!({"metadata": metadata, "spec": spec}))?.name().to_owned())
}

fn job_pods_are_protected_and_other_budgets_are_named(s: &Scenario) -> Result<()> {
    let bystander = make_job_pod(s, "another-controllers-runner")?;
    let set = s.serve("ci", &json!({"containerMode": {"type": "kubernetes-novolume"}}))?;
    let classic = s.deploy("classic", 1, &json!({}))?;
    let (mut jobs, mut job_pods) = (Vec::new(), Vec::new());
    for pool in [&set, &classic] {
        let (job, runner) = pool.start_long_job()?;
        jobs.push(job);
        job_pods.push((make_job_pod(s, &runner)?, runner));
    }
    // This one comes while its pool's job is already running.
    let spec =
        json!({"pools": [{"kind": "RunnerDeployment", "name": "classic"}], "protectBusyRunners": true});
    let policy = create_policy(s, "classic", &spec)?;
    for ((job_pod, runner), name) in job_pods.iter().zip(["ci", "classic"]) {
        for pod in [job_pod, runner] {
            wait_until_protected(s, pod, name)?;
            assert_eviction_refused(s, pod);
        }
    }
    assert_eq!(s.api.get(kinds::PODS, &bystander)?.label(PROTECTED_BY), "");
    s.api.evict(&bystander)?;

    s.api.patch(kinds::BUDGETS, "ci-busy-runners", &json!({"spec": {"minAvailable": 0}}))?;
    eventually(|| {
        let budget = s.api.get(kinds::BUDGETS, "ci-busy-runners")?;
        (budget.count("/spec/minAvailable") > 0).then_some(()).context("the budget was not repaired")
    })?;

    let selecting = |name: &str, labels: Value| {
        let spec = json!({"minAvailable": 0, "selector": {"matchLabels": labels}});
        s.api.create(kinds::BUDGETS, &json!({"metadata": {"name": name}, "spec": spec}))
    };
    selecting("for-classic", json!({"runner-deployment-name": "classic"}))?;
    selecting("for-scale-sets", json!({"actions-ephemeral-runner": "True"}))?;
    for (policy, other) in [(&policy, "for-classic"), (&Pool::of(s, kinds::POLICIES, "ci"), "for-scale-sets")]
    {
        let warning = policy.wait_for_warning("BudgetOverlap")?;
        assert_mentions(&warning, &[&format!("PodDisruptionBudget {other} also")]);
        s.api.delete(kinds::BUDGETS, other)?;
    }

    policy.edit(&json!({"protectBusyRunners": false}))?;
    s.api.wait_until_gone(kinds::BUDGETS, "classic-busy-runners")?;
    s.api.evict(&job_pods[1].0)?;
    s.github.finish(&jobs)?;
    s.uninstall("ci")?;
    s.api.wait_until_gone(kinds::BUDGETS, "ci-busy-runners")
}

/// That chart grants no right to budgets, so the controller has to wait for the role that it binds itself.
fn a_policy_protects_the_stock_charts_runners(s: &Scenario) -> Result<()> {
    let policy = create_policy(s, "all", &json!({"poolSelector": {}, "protectBusyRunners": true}))?;
    let account =
        json!({"name": s.paddock.name_of(Component::Controller), "namespace": s.paddock.api.namespace()});
    let chart = std::env::var("PADDOCK_STOCK_CHART")?;
    let set = s.install_chart(chart.as_ref(), "ci", &json!({"controllerServiceAccount": account}))?;
    let (job, runner) = set.start_long_job()?;
    wait_until_protected(s, &runner, "all")?;
    assert_eviction_refused(s, &runner);
    policy.wait_until_ready()?;
    s.github.finish(&[job]).map(drop)
}

fn pools_are_served_before_the_crd_is_installed(s: &Scenario) -> Result<()> {
    const CRD: &str = "runnerpolicies.paddock.run";
    let kubectl = |arguments: &[&str]| {
        let file = checkout::path(&format!("charts/paddock/files/crds/{CRD}.yaml"));
        s.cluster.command("kubectl").args(arguments).arg("--filename").arg(file).run()
    };
    s.paddock.kill(Component::Controller);
    kubectl(&["delete"])?;
    let without_crd = (|| {
        s.paddock.start(Component::Controller)?;
        let refusal =
            s.install("ci", &json!({"policy": {"suspend": true}})).err().context("it was installed")?;
        assert_mentions(&format!("{refusal:#}"), &["no RunnerPolicy CRD"]);
        let set = s.serve("ci", &json!({"minRunners": 1}))?;
        set.run_jobs(1).map(|()| set)
    })();
    kubectl(&["apply"])?;
    kubectl(&["wait", "--for=condition=Established"])?;

    let set = without_crd?;
    create_policy(s, "stop", &json!({"poolSelector": {}, "suspend": true}))?.wait_until_ready()?;
    set.wait_for_warning("Suspended")?;
    s.nothing_left()
}
