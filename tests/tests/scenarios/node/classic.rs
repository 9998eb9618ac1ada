//! Classic runners in real containers. Each manifest in `reports/` restates a bug report against ARC.

use paddock_tests::process::Run;
use paddock_tests::{GitHub, PROXY_USER, Pool, classic, merged};

use crate::prelude::*;

scenarios![
    the_status_hook_needs_no_rights_and_its_failure_adds_no_runner { own: Some(classic::with_hook) },
    nothing_keeps_a_finished_pod { own: Some(classic::values) },
    a_dying_image_is_probed_slowly_and_recovers_when_corrected { own: Some(classic::values) },
    unmodified_images_work_through_a_proxy_with_a_private_ca { own: Some(behind_a_proxy) },
    a_lone_runner_ends_under_older_crds_and_helm_upgrades_them { alone: true },
];

fn scale(s: &Scenario, component: Component, replicas: usize) -> Result<()> {
    let name = s.paddock.name_of(component);
    s.paddock.api.patch(kinds::DEPLOYMENTS, &name, &json!({"spec": {"replicas": replicas}}))?;
    eventually(|| {
        let pods = s.paddock.pods(component)?;
        ensure!(
            pods.len() == replicas && pods.iter().all(|pod| pod.is("Ready")),
            "{name} has {:?}",
            names(&pods)
        );
        Ok(())
    })
}

/// Waits until `kubectl get runners` shows all these words in the runner's row.
fn wait_for_row(s: &Scenario, runner: &str, words: &[&str]) -> Result<()> {
    eventually(|| {
        let row =
            s.cluster.command("kubectl").args(["get", "runners", runner, "-n", s.api.namespace()]).run()?;
        ensure!(words.iter().all(|word| row.contains(word)), "{words:?} are not all in:\n{row}");
        Ok(())
    })
}

/// Runs a job that only the hook can name, and returns its pod.
fn run_job_seen_by_hook(s: &Scenario, pool: &Pool, script: &str) -> Result<Object> {
    let job = pool.queue(pool.job().run(script).hold())?[0];
    let runner = s.github.wait_until_running(job)?;
    let run = s.github.job(job)?.workflow_run_id;
    wait_for_row(s, &runner, &[" Running ", &format!("Run {run} from acme/web")])?;
    let status = s.api.get(kinds::CLASSIC_RUNNERS, &runner)?["status"].clone();
    assert_eq!(
        [&status["workflow"]["repository"], &status["workflow"]["runID"]],
        ["acme/web", &run.to_string()]
    );

    let pod = s.api.get(kinds::PODS, &runner)?;
    s.github.finish(&[job])?;
    Ok(pod)
}

fn the_status_hook_needs_no_rights_and_its_failure_adds_no_runner(s: &Scenario) -> Result<()> {
    let set = s.create_from_yaml(include_str!("reports/status-hook-runaway.yaml"))?;
    for pod in set.wait_for_runners(2)? {
        wait_for_row(s, pod.name(), &[" Idle "])?;
    }
    let pod = run_job_seen_by_hook(s, &set, "docker info")?;
    assert_eq!([pod.text("/spec/hostname"), pod.text("/spec/subdomain")], [pod.name(), "sandbox"]);
    let account = s.api.get(kinds::SERVICE_ACCOUNTS, pod.text("/spec/serviceAccountName"))?;
    assert!(!s.may(&account, "patch", "runners.actions.summerwind.dev/status")?);

    scale(s, Component::Hookd, 0)?;
    s.github.fault(Fault::HideRunners)?;
    assert_mentions(&set.run_script("echo the step")?, &["did not confirm UpdateStatus", "the step"]);
    set.run_jobs(2)?;
    set.wait_for_runners(2)?;
    assert_eq!([s.history.peak(kinds::CLASSIC_RUNNERS), s.history.peak(kinds::PODS)], [2, 2]);
    s.github.clear_faults()?;
    scale(s, Component::Hookd, 1)?;
    set.delete()?;

    // The reporter's image had its own copy of the scripts.
    let own_scripts = s.deploy_set("custom", 1, &json!({"image": "localhost/paddock-classic-custom:dev"}))?;
    own_scripts.run_jobs(1)?;
    assert_mentions(&own_scripts.wait_for_warning("HookSilent")?, &["paddock.run/update-status-path"]);
    let before = own_scripts.wait_for_runners(1)?.remove(0);
    let one_line = json!({"paddock.run/update-status-path": "/opt/runner/bin/update-status"});
    own_scripts.edit(&json!({"template": {"metadata": {"annotations": one_line}}}))?;
    s.api.wait_until_gone(kinds::PODS, before.name())?;
    run_job_seen_by_hook(s, &own_scripts, "true")?;
    assert!(!own_scripts.object()?.is("Warning"));
    Ok(())
}

fn nothing_keeps_a_finished_pod(s: &Scenario) -> Result<()> {
    let pool = s.create_from_yaml(include_str!("reports/sidecar-outlives-runner.yaml"))?;
    let plain = s.deploy("plain", 1, &json!({}))?;
    let pods = pool.wait_for_runners(2)?;
    let (job, finishing) = pool.start_long_job()?;

    // The other runner cannot be deregistered, so it cannot go.
    let stuck = names(&pods).into_iter().find(|name| *name != finishing).context("no other runner")?;
    s.github.fault(Fault::outage(Effect::Hang))?;
    s.api.delete(kinds::CLASSIC_RUNNERS, stuck)?;
    s.github.finish(&[job])?;
    s.api.wait_until_gone(kinds::PODS, &finishing)?;
    assert_still_running(s, stuck)?;
    s.github.clear_faults()?;
    pool.delete()?;

    let job = plain.queue(plain.job().run("docker info").hold())?[0];
    let runner = s.github.wait_until_running(job)?;
    scale(s, Component::Controller, 0)?;
    s.github.finish(&[job])?;
    eventually(|| {
        let pod = s.api.get(kinds::PODS, &runner)?;
        let docker = &pod["status"]["initContainerStatuses"][0];
        ensure!(
            docker["name"] == "docker" && docker["state"]["terminated"].is_object(),
            "Docker is {docker}"
        );
        Ok(())
    })?;
    scale(s, Component::Controller, 1)?;
    s.api.wait_until_gone(kinds::PODS, &runner)
}

fn a_dying_image_is_probed_slowly_and_recovers_when_corrected(s: &Scenario) -> Result<()> {
    let pool = s.create_from_yaml(include_str!("reports/image-dies-at-once.yaml"))?;
    let last_words = ["certificate signed by unknown authority", "code 0"];
    assert_mentions(&pool.wait_for_problem("RunnerFailed")?, &last_words);
    assert_mentions(&pool.wait_for_event("RunnerFailed")?, &last_words);

    let strikes = |at_least| {
        eventually(|| {
            let found = s.api.list(kinds::REPLICA_SETS)?[0].count("/status/backoff/strikes");
            ensure!(found >= at_least, "there have been {found} strikes");
            Ok(found)
        })
    };
    let probes = strikes(2)? - 1;
    let made = s.history.objects(kinds::CLASSIC_RUNNERS).len();
    assert!(made <= 3 + probes + 1, "{made} runners for the first three and {probes} failed probes");

    let corrected = json!([{"name": "runner", "imagePullPolicy": "Never"}]);
    pool.edit(&json!({"template": {"spec": {"containers": corrected}}}))?;
    pool.wait_for_runners(3)?;
    pool.wait_until_ready()?;
    for version in s.history.versions(kinds::REPLICA_SETS, s.api.list(kinds::REPLICA_SETS)?[0].name()) {
        let status = &version["status"];
        assert!(
            status["observedGeneration"] != 2 || status["backoff"].is_null(),
            "the back-off outlasted the fix"
        );
    }
    pool.run_jobs(1)
}

fn behind_a_proxy(github: &GitHub) -> Value {
    let proxy = github.proxy_url.replace("//", &format!("//{PROXY_USER}:{}@", github.proxy_password));
    let network = json!({"caBundle": github.authority, "httpProxy": proxy, "httpsProxy": proxy});
    let settings = json!({"githubEnterpriseUrl": github.https_url, "network": network});
    merged(&classic::with_hook(github), &json!({"classic": settings}))
}

fn unmodified_images_work_through_a_proxy_with_a_private_ca(s: &Scenario) -> Result<()> {
    let checks = r#"
        set -ex
        docker info
        cat /etc/ssl/certs/ca-certificates.crt "$NODE_EXTRA_CA_CERTS" | grep . >/tmp/both
        for bundle in "$SSL_CERT_FILE" "$GIT_SSL_CAINFO" "$CURL_CA_BUNDLE"; do grep . "$bundle" | cmp - /tmp/both; done
        cmp /etc/ssl/certs/paddock-ca.pem "$NODE_EXTRA_CA_CERTS"
        echo "$NO_PROXY" | grep -F ",$KUBERNETES_SERVICE_HOST,"
    "#;
    let with_sidecar = s.deploy("sidecar", 1, &json!({}))?;
    let within = s.deploy("within", 1, &json!({"dockerdWithinRunnerContainer": true}))?;

    let pod = with_sidecar.wait_for_runners(1)?.remove(0);
    let mut exec = s.cluster.command("kubectl");
    exec.args(["exec", "-n", s.api.namespace(), pod.name(), "-c", "docker", "--", "sh", "-c"]);
    let in_docker = exec.arg("cat /etc/ssl/certs/paddock-ca.pem; echo ${HTTPS_PROXY#*@}").run()?;
    assert_mentions(
        &in_docker,
        &[s.github.authority.trim(), s.github.proxy_url.trim_start_matches("http://")],
    );

    run_job_seen_by_hook(s, &with_sidecar, checks)?;
    run_job_seen_by_hook(s, &within, &format!("{checks}\ngrep -q ^HTTPS_PROXY=http /etc/environment"))?;
    let state = s.github.state()?;
    assert_eq!(state.proxied_requests, state.requests);
    Ok(())
}

/// The final checks look for the registration token in every version of the Runner and its pod.
fn a_lone_runner_ends_under_older_crds_and_helm_upgrades_them(s: &Scenario) -> Result<()> {
    let run_its_job = || {
        let runner = s.create_from_yaml(include_str!("reports/finished-runner-lingers.yaml"))?;
        runner.run_jobs(1)?;
        wait_for_row(s, "lone", &[" Succeeded "])?;
        s.nothing_left()?;
        let status = runner.object()?["status"].clone();
        runner.delete().map(|()| status)
    };
    classic::with_arcs_status_fields(&s.cluster, || {
        s.paddock.upgrade(&classic::values(&s.github))?;
        assert_eq!(run_its_job()?["exitCode"], 0);
        Ok(())
    })?;
    classic::with_arcs_status_fields(&s.cluster, || {
        assert_eq!(run_its_job()?["exitCode"], Value::Null);
        Ok(())
    })?;
    assert_eq!(s.history.objects(kinds::PODS).len(), 2);
    Ok(())
}
