//! What runners and their pods look like, and what goes with them.

use paddock_tests::{Mesh, classic};

use crate::prelude::*;

scenarios![
    a_windows_pod_gets_nothing_that_only_linux_can_run,
    a_proxy_that_a_mesh_injects_keeps_no_finished_pod { own: Some(classic::values) },
    admission_sees_a_pods_owners_and_its_denial_is_no_bad_template { own: Some(classic::values) };
    in memory:
    a_runner_has_arcs_labels_and_its_jobs_details,
    what_container_hooks_made_goes_with_the_runner,
];

fn a_runner_has_arcs_labels_and_its_jobs_details(s: &Scenario) -> Result<()> {
    let set = s.serve("ci", &json!({"labels": {"team": "web"}}))?;
    let (id, name) = set.start_long_job()?;
    let (job, runner) = (s.github.job(id)?, set.wait_for_runner_field(&name, "/status/jobId")?);
    assert_eq!(runner.text("/status/jobId"), job.uuid);
    assert_eq!(runner.text("/status/jobDisplayName"), job.name);
    assert_eq!(runner.text("/status/jobRepositoryName"), "acme/web");
    assert_eq!(runner["status"]["workflowRunId"], job.workflow_run_id);
    let runner = set.wait_for_runner_field(&name, "/status/runnerId")?;
    assert_eq!(runner["status"]["runnerId"], s.github.state()?.runners[0].id);

    let pod = s.api.get(kinds::PODS, &name)?;
    for (label, value) in [
        ("team", "web"),
        ("actions-ephemeral-runner", "True"),
        ("actions.github.com/organization", "acme"),
        ("actions.github.com/scale-set-namespace", s.api.namespace()),
        ("app.kubernetes.io/component", "runner"),
        ("app.kubernetes.io/part-of", "gha-runner-scale-set"),
    ] {
        assert_eq!(pod.label(label), value, "{label}");
    }
    for child in [pod, s.api.get(kinds::SECRETS, &name)?] {
        assert_eq!(child.text("/metadata/ownerReferences/0/uid"), runner.text("/metadata/uid"));
    }
    s.github.finish(&[id]).map(drop)
}

fn what_container_hooks_made_goes_with_the_runner(s: &Scenario) -> Result<()> {
    let make_for = |runner: &str| {
        let metadata = json!({"name": format!("{runner}-workflow"), "labels": {"runner-pod": runner}});
        let spec = json!({"containers": [{"name": "job", "image": "localhost/busybox:1"}]});
        s.api.create(kinds::SECRETS, &json!({"metadata": metadata}))?;
        s.api.create(kinds::PODS, &json!({"metadata": metadata, "spec": spec}))
    };
    let bystander = make_for("another-controllers-runner")?;

    for mode in ["kubernetes", "kubernetes-novolume"] {
        let set = s.serve(mode, &in_kubernetes_mode(s, mode)?)?;
        let (job, runner) = set.start_long_job()?;
        let made = make_for(&runner)?;
        s.github.finish(&[job])?;
        s.api.wait_until_gone(kinds::PODS, made.name())?;
        s.api.wait_until_gone(kinds::SECRETS, made.name())?;
    }

    assert_still_running(s, bystander.name())?;
    s.api.delete(kinds::SECRETS, bystander.name())?;
    s.api.delete(kinds::PODS, bystander.name())
}

fn a_windows_pod_gets_nothing_that_only_linux_can_run(s: &Scenario) -> Result<()> {
    let windows = json!({"nodeSelector": {"kubernetes.io/os": "windows"}});
    let mut template = pod_template(&json!({"command": ["cmd", "/c", "run.cmd"]}), &windows);
    template["metadata"] = json!({"annotations": {"paddock.run/job-hooks": "true"}});
    let set = s.serve("ci", &json!({}))?;
    set.edit(&json!({"template": template}))?;
    set.wait_until_ready()?;

    let (job, runner) = set.start_long_job()?;
    let pod = s.api.get(kinds::PODS, &runner)?;
    let node = s.cluster.api.get(kinds::NODES, pod.text("/spec/nodeName"))?;
    assert_eq!(node.label("kubernetes.io/os"), "windows");
    let spec = pod["spec"].to_string();
    for linux_only in ["HOOK", "/etc/paddock", ".sh"] {
        assert!(!spec.contains(linux_only), "{linux_only} is in {spec}");
    }
    s.github.finish(&[job]).map(drop)
}

fn a_proxy_that_a_mesh_injects_keeps_no_finished_pod(s: &Scenario) -> Result<()> {
    let _mesh = Mesh::start(s)?;
    for pool in [s.serve("scale-set", &json!({}))?, s.deploy("classic", 1, &json!({}))?] {
        let (job, runner) = pool.start_long_job()?;
        assert_eq!(s.api.get(kinds::PODS, &runner)?.text("/spec/containers/0/name"), Mesh::PROXY);
        s.github.finish(&[job])?;
        s.api.wait_until_gone(kinds::PODS, &runner)?;
        pool.run_jobs(1)?;
    }
    Ok(())
}

fn admission_sees_a_pods_owners_and_its_denial_is_no_bad_template(s: &Scenario) -> Result<()> {
    let rule =
        "size(object.metadata.?ownerReferences.orValue([])) == 2 && !('banned' in object.metadata.labels)";
    refuse_pods_unless(s, rule, &json!({}))?;
    for pool in [s.serve("ci", &json!({}))?, s.deploy("classic", 1, &json!({}))?] {
        pool.run_jobs(1)?;
    }

    let banned = s.install(
        "banned",
        &json!({"minRunners": 1, "template": {"metadata": {"labels": {"banned": "yes"}}}}),
    )?;
    assert_mentions(&banned.wait_for_problem("PodRefused")?, &["ValidatingAdmissionPolicy"]);
    assert!(banned.object()?.condition("Stalled").is_none());
    s.cluster.api.delete(kinds::ADMISSION_BINDINGS, s.api.namespace())?;
    banned.run_jobs(1)
}
