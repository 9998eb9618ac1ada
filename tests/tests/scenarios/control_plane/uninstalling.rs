//! A deletion takes nothing that a running job needs, and nothing is deleted or installed by accident.

use std::time::Duration;

use paddock_sim::{MessageEffect, MessageKind};
use paddock_tests::process::Run;
use paddock_tests::{GitHub, checkout, classic, merged};

use crate::prelude::*;

const STOCK_CHART: &str = "PADDOCK_STOCK_CHART";
const ACCOUNT: &str = "ci-gha-rs-kube-mode";

scenarios![
    a_job_keeps_its_account_through_an_uninstall_and_a_reinstall_must_wait,
    the_account_outlives_a_change_of_mode_and_goes_with_its_release,
    an_account_that_comes_before_its_mode_stays_and_a_shared_one_goes_with_its_last_user,
    without_the_admission_policies_a_deleted_account_is_reported,
    arcs_own_chart_cannot_take_a_jobs_account_or_be_reinstalled_too_soon { needs: Some(STOCK_CHART) },
    a_classic_job_keeps_its_account_through_a_foreground_deletion { own: Some(with_accounts) },
    so_does_a_job_whose_runner_owns_its_account { own: Some(with_accounts) },
    an_account_with_arcs_rights_cannot_delete_a_scale_set;
    in memory:
    a_job_that_ends_during_a_deletion_is_logged_and_one_that_never_started_is_not_waited_for,
];

fn kubernetes_mode(s: &Scenario) -> Result<Value> {
    in_kubernetes_mode(s, "kubernetes-novolume")
}

#[track_caller]
fn assert_refused<T>(outcome: Result<T>, words: &[&str]) {
    assert_mentions(&outcome.map_or_else(|error| format!("{error:#}"), |_| "it was accepted".into()), words);
}

fn kubectl(s: &Scenario, arguments: &[&str]) -> Result<String> {
    s.cluster.command("kubectl").args(["--namespace", s.api.namespace()]).args(arguments).run()
}

/// What a kubelet gives a runner's pod.
struct Token {
    account: String,
    flag: String,
}

impl Token {
    fn of(s: &Scenario, pod: &str) -> Result<Self> {
        let pod = s.api.get(kinds::PODS, pod)?;
        let account = pod.text("/spec/serviceAccountName").to_owned();
        let bound =
            json!({"apiVersion": "v1", "kind": "Pod", "name": pod.name(), "uid": pod["metadata"]["uid"]});
        let token = s.api.token(&account, &json!({"boundObjectRef": bound}))?;
        Ok(Self { account, flag: format!("--token={token}") })
    }

    /// A terminating account's tokens work for one more minute, so that is checked too.
    fn assert_good(&self, s: &Scenario) -> Result<()> {
        assert!(!s.api.get(kinds::SERVICE_ACCOUNTS, &self.account)?.is_deleting());
        kubectl(s, &[&self.flag, "get", "pods"]).map(drop)
    }
}

fn a_job_that_ends_during_a_deletion_is_logged_and_one_that_never_started_is_not_waited_for(
    s: &Scenario,
) -> Result<()> {
    let set = s.serve("ci", &json!({}))?;
    let (job, runner) = set.start_long_job()?;
    s.github.fault(Fault::always(Endpoint::GenerateJitConfig, Effect::status(503)))?;
    set.queue(set.job())?;
    eventually(|| (set.at_github()?.assigned_jobs == 2).then_some(()).context("the job is not assigned"))?;

    s.begin_uninstall("ci")?;
    eventually(|| (set.at_github()?.capacity == Some(0)).then_some(()).context("it still takes jobs"))?;
    set.wait_for_runner_field(&runner, "/status/jobId")?;
    let late = MessageEffect::Delay(Duration::from_secs(4));
    s.github.fault(Fault::Message { kind: Some(MessageKind::JobCompleted), effect: late, times: None })?;
    s.github.finish(&[job])?;
    s.no_trace_left()?;
    let log = s.paddock.log(Component::Listener)?;
    assert_mentions(
        log.lines().find(|it| it.contains("a job ended")).context("no end is logged")?,
        &[&runner],
    );
    Ok(())
}

fn a_job_keeps_its_account_through_an_uninstall_and_a_reinstall_must_wait(s: &Scenario) -> Result<()> {
    let set = s.serve("ci", &kubernetes_mode(s)?)?;
    let (job, runner) = set.start_long_job()?;
    let token = Token::of(s, &runner)?;
    // As a chart without a resource policy would.
    assert_refused(s.api.delete(kinds::SERVICE_ACCOUNTS, ACCOUNT), &["Jobs are using"]);

    s.cluster
        .command("helm")
        .args(["uninstall", "ci", "--cascade=foreground", "-n", s.api.namespace()])
        .run()?;
    set.wait_for_problem("Draining")?;
    assert_refused(s.install("ci", &kubernetes_mode(s)?), &["is still being deleted", "kubectl wait"]);
    for changes in [json!({}), json!({"maxRunners": 3})] {
        assert_refused(set.edit(&changes), &["is still being deleted"]);
    }
    let record =
        json!({"name": "record", "labels": {"owner": "helm", "name": "ci", "status": "pending-install"}});
    assert_refused(s.api.create(kinds::SECRETS, &json!({"metadata": record})), &["is still being deleted"]);
    token.assert_good(s)?;

    s.github.finish(&[job])?;
    s.no_trace_left()?;
    s.api.wait_until_gone(kinds::SERVICE_ACCOUNTS, ACCOUNT)?;
    s.serve("ci", &kubernetes_mode(s)?)?.run_jobs(1)
}

fn the_account_outlives_a_change_of_mode_and_goes_with_its_release(s: &Scenario) -> Result<()> {
    let set = s.serve("ci", &kubernetes_mode(s)?)?;
    let (job, runner) = set.start_long_job()?;
    let token = Token::of(s, &runner)?;
    s.serve("ci", &json!({}))?.run_jobs(1)?;
    token.assert_good(s)?;
    s.github.finish(&[job])?;
    for kind in [kinds::SERVICE_ACCOUNTS, kinds::ROLES, kinds::ROLE_BINDINGS] {
        s.api.wait_until_gone(kind, ACCOUNT)?;
    }

    // Where only the scale set is deleted, the release keeps its account.
    let owner = || Ok::<_, anyhow::Error>(s.api.get(kinds::SERVICE_ACCOUNTS, ACCOUNT)?.owner().to_owned());
    s.serve("ci", &kubernetes_mode(s)?)?.delete()?;
    assert_eq!(owner()?, "ci-gha-rs-manager");
    let set = s.serve("ci", &kubernetes_mode(s)?)?;
    eventually(|| owner()?.is_empty().then_some(()).context("a foreground deletion would take it"))?;
    set.delete()?;
    s.uninstall("ci")?;
    s.api.wait_until_gone(kinds::SERVICE_ACCOUNTS, ACCOUNT)
}

fn an_account_that_comes_before_its_mode_stays_and_a_shared_one_goes_with_its_last_user(
    s: &Scenario,
) -> Result<()> {
    let set = s.serve("ci", &kubernetes_mode(s)?)?;
    let account = || s.api.get(kinds::SERVICE_ACCOUNTS, ACCOUNT);
    let run_as = |name: &str| json!({"template": {"spec": {"serviceAccountName": name}}});
    // As in the midst of an upgrade to this mode.
    s.paddock.stop(Component::Controller)?;
    s.api.patch(
        kinds::SERVICE_ACCOUNTS,
        ACCOUNT,
        &json!({"metadata": {"annotations": {"paddock.run/used": null}}}),
    )?;
    set.edit(&run_as("default"))?;
    s.paddock.start(Component::Controller)?;
    set.run_jobs(1)?;
    assert!(!account()?.is_deleting());

    let mut values = run_as(ACCOUNT);
    values["githubConfigSecret"] = set.object()?["spec"]["githubConfigSecret"].clone();
    let other = s.serve("other", &values)?;
    let (job, runner) = other.start_long_job()?;
    let token = Token::of(s, &runner)?;
    s.uninstall("ci")?;
    s.api.delete_with(kinds::SCALE_SETS, "other", &json!({"propagationPolicy": "Foreground"}))?;
    other.wait_for_problem("Draining")?;
    token.assert_good(s)?;
    s.github.finish(&[job])?;
    [kinds::SERVICE_ACCOUNTS, kinds::ROLES, kinds::ROLE_BINDINGS]
        .into_iter()
        .try_for_each(|kind| s.api.wait_until_gone(kind, ACCOUNT))
}

fn without_the_admission_policies_a_deleted_account_is_reported(s: &Scenario) -> Result<()> {
    s.paddock.upgrade(&json!({"watchNamespaces": [s.api.namespace()], "extraArgs": []}))?;
    let set = s.serve("ci", &kubernetes_mode(s)?)?;
    let (job, _) = set.start_long_job()?;
    s.api.delete(kinds::SERVICE_ACCOUNTS, ACCOUNT)?;
    set.edit(&json!({"maxRunners": 3}))?;
    assert_mentions(&set.wait_for_warning("AccountDeleted")?, &[ACCOUNT, "Remove its finalizers"]);
    s.begin_uninstall("ci")?;
    set.wait_for_problem("Draining")?;
    assert_mentions(&set.wait_for_warning("AccountDeleted")?, &[ACCOUNT, "From 2"]);
    set.wait_for_event("AccountDeleted")?;
    assert_refused(s.install("ci", &kubernetes_mode(s)?), &["is still being deleted"]);
    s.github.finish(&[job])?;
    s.api.wait_until_gone(kinds::SERVICE_ACCOUNTS, ACCOUNT)
}

fn arcs_own_chart_cannot_take_a_jobs_account_or_be_reinstalled_too_soon(s: &Scenario) -> Result<()> {
    let chart = checkout::path(&std::env::var(STOCK_CHART)?);
    let controller =
        json!({"name": s.paddock.name_of(Component::Controller), "namespace": s.paddock.api.namespace()});
    let values =
        json!({"containerMode": {"type": "kubernetes-novolume"}, "controllerServiceAccount": controller});
    let set = s.install_chart(&chart, "ci", &values)?;
    let (job, runner) = set.start_long_job()?;
    let token = Token::of(s, &runner)?;

    let uninstall = || s.cluster.command("helm").args(["uninstall", "ci", "-n", s.api.namespace()]).run();
    assert_refused(uninstall(), &["Jobs are using"]);
    set.wait_for_problem("Draining")?;
    token.assert_good(s)?;
    s.github.finish(&[job])?;
    s.api.wait_until_gone(kinds::SERVICE_ACCOUNTS, ACCOUNT)?;
    uninstall()?;
    s.no_trace_left()?;

    let values = json!({"controllerServiceAccount": controller});
    let (job, _) = s.install_chart(&chart, "ci", &values)?.start_long_job()?;
    s.begin_uninstall("ci")?;
    assert_refused(s.install_chart(&chart, "ci", &values), &["of this release is still being deleted"]);
    s.github.finish(&[job])?;
    s.no_trace_left()?;
    s.install_chart(&chart, "ci", &values)?.run_jobs(1)
}

fn with_accounts(github: &GitHub) -> Value {
    merged(&classic::values(github), &json!({"classic": {"allowKubernetesMode": true}}))
}

fn classic_kubernetes_mode() -> Value {
    let size = json!({"requests": {"storage": "1Gi"}});
    let claim = json!({"storageClassName": "fast", "accessModes": ["ReadWriteOnce"], "resources": size});
    json!({"containerMode": "kubernetes", "workVolumeClaimTemplate": claim})
}

fn a_classic_job_keeps_its_account_through_a_foreground_deletion(s: &Scenario) -> Result<()> {
    let pool = s.deploy("ci", 1, &classic_kubernetes_mode())?;
    let (job, runner) = pool.start_long_job()?;
    let token = Token::of(s, &runner)?;

    let foreground = json!({"propagationPolicy": "Foreground"});
    s.api.delete_with(kinds::RUNNER_DEPLOYMENTS, "ci", &foreground)?;
    eventually(|| {
        // What the garbage collector does to the runner, unless Paddock's own deletion overtakes it.
        s.api.delete_with(kinds::CLASSIC_RUNNERS, &runner, &foreground)?;
        let owner = s.api.get(kinds::SECRETS, &token.account)?;
        let owners = owner.items("/metadata/ownerReferences");
        ensure!(owners.iter().all(|it| it["kind"] == "Pod"), "the garbage collector has not been here");
        Ok(())
    })?;
    token.assert_good(s)?;
    s.github.finish(&[job])?;
    [kinds::SERVICE_ACCOUNTS, kinds::ROLE_BINDINGS, kinds::SECRETS]
        .into_iter()
        .try_for_each(|kind| s.api.wait_until_gone(kind, &token.account))
}

fn so_does_a_job_whose_runner_owns_its_account(s: &Scenario) -> Result<()> {
    let (job, runner) = s.deploy("ci", 1, &classic_kubernetes_mode())?.start_long_job()?;
    let token = Token::of(s, &runner)?;
    s.paddock.stop(Component::Controller)?;
    let uid = s.api.get(kinds::CLASSIC_RUNNERS, &runner)?["metadata"]["uid"].clone();
    let owner = json!({"apiVersion": "actions.summerwind.dev/v1alpha1", "kind": "Runner", "name": runner, "uid": uid});
    let of_runner = json!({"metadata": {"ownerReferences": [owner]}});
    let mut parts = vec![(kinds::SERVICE_ACCOUNTS, &token.account), (kinds::ROLE_BINDINGS, &token.account)];
    for (kind, name) in &parts {
        s.api.patch(*kind, name, &of_runner)?;
    }
    s.api.delete(kinds::SECRETS, &token.account)?;
    // What ARC makes, with a right that the controller lacks.
    let rules = json!([{"apiGroups": [""], "resources": ["pods/exec"], "verbs": ["create"]}]);
    for (kind, fields) in [
        (kinds::SERVICE_ACCOUNTS, json!({})),
        (kinds::ROLES, json!({"rules": rules})),
        (kinds::ROLE_BINDINGS, json!({"roleRef": {"kind": "Role", "name": runner}})),
    ] {
        s.api.create(kind, &merged(&merged(&of_runner, &json!({"metadata": {"name": runner}})), &fields))?;
        parts.push((kind, &runner));
    }
    s.paddock.start(Component::Controller)?;
    let wait_for_owners = |count: usize| {
        eventually(|| {
            parts.iter().try_for_each(|(kind, name)| {
                ensure!(s.api.get(*kind, name)?.items("/metadata/ownerReferences").len() == count);
                Ok(())
            })
        })
    };
    wait_for_owners(2)?;

    s.api.delete_with(kinds::CLASSIC_RUNNERS, &runner, &json!({"propagationPolicy": "Foreground"}))?;
    wait_for_owners(1)?;
    token.assert_good(s)?;
    s.github.finish(&[job])?;
    parts.iter().try_for_each(|(kind, name)| s.api.wait_until_gone(*kind, name))
}

fn an_account_with_arcs_rights_cannot_delete_a_scale_set(s: &Scenario) -> Result<()> {
    s.serve("ci", &json!({}))?;
    let delete_as = |name: &str, resources: Value| {
        let rules = json!([{"apiGroups": ["actions.github.com"], "resources": resources, "verbs": ["update", "delete"]}]);
        s.api.create(kinds::ROLES, &json!({"metadata": {"name": name}, "rules": rules}))?;
        let account = s.api.create(kinds::SERVICE_ACCOUNTS, &json!({"metadata": {"name": name}}))?;
        let subjects = json!([{"kind": "ServiceAccount", "name": name}]);
        let binding = json!({"metadata": {"name": name}, "roleRef": {"kind": "Role", "name": name}, "subjects": subjects});
        s.api.create(kinds::ROLE_BINDINGS, &binding)?;
        eventually(|| {
            s.may(&account, "delete", "autoscalingrunnersets.actions.github.com")?
                .then_some(())
                .context("not yet")
        })?;
        let token = format!("--token={}", s.api.token(name, &json!({}))?);
        kubectl(s, &[&token, "delete", "autoscalingrunnersets", "ci", "--dry-run=server", "--wait=false"])
    };
    let arcs = json!(["autoscalingrunnersets", "ephemeralrunners", "ephemeralrunners/finalizers"]);
    assert_refused(delete_as("renamed", arcs), &["actions-runner-controller", "paddock migrate"]);
    assert_refused(delete_as("arc-gha-rs-controller", json!(["*"])), &["actions-runner-controller"]);
    delete_as("gitops", json!(["*"]))?;
    delete_as("deployer", json!(["autoscalingrunnersets"])).map(drop)
}
