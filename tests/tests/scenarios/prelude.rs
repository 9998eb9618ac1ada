//! What most scenarios use.

pub use anyhow::{Context, Result, ensure};
use paddock_sim::{App, MessageEffect, MessageKind};
pub use paddock_sim::{Effect, Endpoint, Fault};
pub use paddock_tests::cluster::{Object, kinds, names};
use paddock_tests::process::Run;
pub use paddock_tests::{Component, Exception, ScaleSet, Scenario, eventually, pod_template, scenarios};
pub use serde_json::{Value, json};

#[track_caller]
pub fn assert_mentions(text: &str, words: &[&str]) {
    for word in words {
        assert!(text.contains(word), "{word:?} is not in {text:?}");
    }
}

/// A template for the stand-in runner with changes to its container.
pub fn runner_with(changes: &Value) -> Value {
    pod_template(changes, &json!({}))
}

/// A template that the API server refuses, for mounting a volume named `nowhere`.
pub fn invalid_template() -> Value {
    runner_with(&json!({"volumeMounts": [{"name": "nowhere", "mountPath": "/data"}]}))
}

pub fn app_secret(app: &App) -> Value {
    json!({
        "github_app_id": app.id.to_string(),
        "github_app_installation_id": app.installation_id.to_string(),
        "github_app_private_key": app.private_key,
    })
}

/// Chart values that replace the token with a GitHub App.
pub fn app_values(app: &App) -> Value {
    let mut secret = app_secret(app);
    secret["github_token"] = Value::Null;
    json!({"githubConfigSecret": secret})
}

/// Values for `paddock-runners` in a Kubernetes mode, which takes only a shared credential.
pub fn in_kubernetes_mode(s: &Scenario, mode: &str) -> Result<Value> {
    let shared = s.share_credential(&json!({"github_token": s.github.token}))?;
    Ok(json!({"containerMode": {"type": mode}, "githubConfigSecret": shared}))
}

pub fn create_config_map(s: &Scenario, name: &str, data: &Value) -> Result<()> {
    s.api.create(kinds::CONFIG_MAPS, &json!({"metadata": {"name": name}, "data": data})).map(drop)
}

/// The value of `githubServerTLS` that trusts the simulator's authority, in Paddock and in runners.
pub fn private_ca(s: &Scenario) -> Result<Value> {
    create_config_map(s, "private-ca", &json!({"ca.crt": s.github.authority}))?;
    Ok(json!({
        "certificateFrom": {"configMapKeyRef": {"name": "private-ca", "key": "ca.crt"}},
        "runnerMountPath": "/usr/local/share/ca-certificates",
    }))
}

/// The value of `proxy` that sends everything through the simulator's proxy.
pub fn proxy(s: &Scenario) -> Result<Value> {
    s.put_secret(
        "proxy-login",
        &json!({"username": paddock_tests::PROXY_USER, "password": s.github.proxy_password}),
    )?;
    let server = json!({"url": s.github.proxy_url, "credentialSecretRef": "proxy-login"});
    Ok(json!({"http": server, "https": server}))
}

/// From now on GitHub does not tell Paddock which runner took a job.
pub fn withhold_job_starts(s: &Scenario) -> Result<()> {
    s.github.fault(Fault::Message {
        kind: Some(MessageKind::JobStarted),
        effect: MessageEffect::Cut,
        times: None,
    })
}

/// Waits until an endpoint has been called this often in all.
pub fn wait_for_requests(s: &Scenario, endpoint: Endpoint, count: u64) -> Result<()> {
    eventually(|| {
        let seen = s.github.state()?.requests_to(endpoint);
        ensure!(seen >= count, "{endpoint:?} was called {seen} times, not {count}");
        Ok(())
    })
}

pub fn requests_to(s: &Scenario, endpoint: Endpoint) -> Result<u64> {
    Ok(s.github.state()?.requests_to(endpoint))
}

pub fn assert_still_running(s: &Scenario, runner: &str) -> Result<()> {
    let pod = s.api.get(kinds::PODS, runner)?;
    ensure!(!pod.is_deleting() && pod.is("Ready"), "the pod {runner} was stopped");
    Ok(())
}

pub fn delete_namespace(s: &Scenario) -> Result<()> {
    // A terminating namespace forbids new objects, Events among them, and takes Paddock's rights with it.
    s.expect(Exception::ForbiddenRequests);
    s.cluster.api.delete(kinds::NAMESPACES, s.api.namespace())?;
    s.cluster.api.wait_until_gone(kinds::NAMESPACES, s.api.namespace())?;
    s.no_trace_left()
}

/// Runs a job of which only the hooks tell Paddock, checks what they reported, and returns its pod and its
/// output.
pub fn run_reported_job(s: &Scenario, set: &ScaleSet) -> Result<(Object, String)> {
    withhold_job_starts(s)?;
    // A hook waits less than two seconds for hookd, which a starved machine can miss. The next job then
    // tries.
    let job = eventually(|| {
        let job = set.run(set.job().run("echo the step"))?.remove(0);
        ensure!(!job.output.contains("no answer"), "{}", job.output);
        Ok(job)
    })?;
    let name = job.runner_name.context("the job had no runner")?;
    let runner = eventually(|| {
        let mut versions = s.history.versions(kinds::RUNNERS, &name).into_iter();
        let reported = versions.find(|it| !it.text("/status/hook/jobCompletedAt").is_empty());
        reported.with_context(|| format!("the end of the job was not reported: {}", job.output))
    })?;
    assert_ne!(runner.text("/status/hook/jobStartedAt"), "");
    assert_eq!(runner.text("/status/jobRepositoryName"), "acme/web");
    assert_eq!(runner["status"]["workflowRunId"], job.workflow_run_id);
    assert_eq!(runner.text("/status/jobId"), "", "only GitHub may say that");
    s.nothing_left()?;
    Ok((s.history.versions(kinds::PODS, &name).remove(0), job.output))
}

/// Has an admission policy check this namespace's pods. Returns once it refuses one with the metadata `offender`.
pub fn refuse_pods_unless(s: &Scenario, rule: &str, offender: &Value) -> Result<()> {
    let name = s.api.namespace();
    let pods = json!({"operations": ["CREATE", "UPDATE"], "apiGroups": [""], "apiVersions": ["v1"], "resources": ["pods"]});
    let here = json!({"matchLabels": {"kubernetes.io/metadata.name": name}});
    let policy = json!({
        "matchConstraints": {"resourceRules": [pods], "namespaceSelector": here},
        "validations": [{"expression": rule}],
    });
    let binding = json!({"policyName": name, "validationActions": ["Deny"]});
    for (kind, spec) in [(kinds::ADMISSION_POLICIES, policy), (kinds::ADMISSION_BINDINGS, binding)] {
        s.cluster.api.create(kind, &json!({"metadata": {"name": name}, "spec": spec}))?;
    }
    eventually(|| {
        let mut trial = s.cluster.command("kubectl");
        trial.args(["run", "trial", "--image=localhost/busybox:1", "--dry-run=server", "--namespace", name]);
        trial.arg(format!("--overrides={}", json!({"apiVersion": "v1", "metadata": offender})));
        let refusal = format!("{:#}", trial.run().err().context("the policy is not in force")?);
        ensure!(refusal.contains("ValidatingAdmissionPolicy"), "{refusal}");
        Ok(())
    })
}

/// Has the simulated node do something to a running pod.
pub fn befall(s: &Scenario, pod: &str, fate: &str) -> Result<()> {
    s.api
        .patch(kinds::PODS, pod, &json!({"metadata": {"annotations": {"sim.paddock.run/fate": fate}}}))
        .map(drop)
}

/// Returns the date.
pub fn expire_runners_in_ten_days(s: &Scenario) -> Result<String> {
    let date = s.github.steer(async |_| Ok(paddock_clock::now() + jiff::SignedDuration::from_hours(240)))?;
    s.github.fault(Fault::ExpiringRunners(date)).map(|()| date.strftime("%F").to_string())
}
