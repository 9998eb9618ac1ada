//! Past jobs: the history service, and the commands that read it.

use std::sync::Arc;
use std::time::Duration;

use axum::routing::post;
use paddock_sim::{MessageEffect, MessageKind, Settings};
use paddock_tests::{GitHub, classic, merged, net};
use parking_lot::Mutex;

use super::{Answer, paddock, user_with};
use crate::prelude::*;

scenarios![
    why_names_each_cause_after_the_pods_have_gone { own: Some(with_history) },
    a_database_that_is_down_delays_no_job_and_loses_no_record_or_trace { own: Some(with_history) },
    each_job_of_both_apis_has_one_record_whatever_is_told_twice_or_not_at_all { own: Some(with_webhook) },
    a_job_whose_runner_the_service_never_saw_has_a_record { own: Some(with_webhook) },
    only_those_whom_kubernetes_authorises_read_or_add_records { own: Some(with_history) },
];

fn with_history(_: &GitHub) -> Value {
    json!({"history": {"enabled": true}})
}

fn with_webhook(github: &GitHub) -> Value {
    merged(&classic::with_webhook(github), &with_history(github))
}

fn why(s: &Scenario, job: i64, words: &[&str]) -> Result<()> {
    eventually(|| paddock(s, &["why", &s.link_to(job)?])?.says(0, words)).map(drop)
}

fn wait_until_the_history_shows(s: &Scenario, line: &str) -> Result<()> {
    eventually(|| {
        s.paddock
            .metrics(Component::History)?
            .lines()
            .any(|it| it == line)
            .then_some(())
            .context(line.to_owned())
    })
}

fn why_names_each_cause_after_the_pods_have_gone(s: &Scenario) -> Result<()> {
    s.expect(Exception::FailedJobs);
    let settings = Settings { job_lease: Duration::from_secs(3), ..Settings::default() };
    s.github.steer(async |it| it.configure(settings).await)?;
    let limited = runner_with(&json!({"resources": {"limits": {"memory": "512Mi"}}}));
    let small = s.serve("small", &json!({"maxRunners": 1, "template": limited}))?;
    let one_node = pod_template(&json!({}), &json!({"nodeSelector": {"sim.paddock.run/room": "1"}}));
    let cramped = s.serve("cramped", &json!({"template": one_node}))?;

    let (starved, runner) = small.start_long_job()?;
    let behind = small.queue(small.job())?[0];
    why(s, starved, &["is running"])?;
    befall(s, &runner, "out-of-memory")?;

    let (evicted, runner) = cramped.start_long_job()?;
    let homeless = cramped.queue(cramped.job())?[0];
    why(s, homeless, &["still waits for a runner", "paddock why"])?;
    eventually(|| {
        let pending =
            cramped.pods()?.into_iter().find(|it| !it.is("PodScheduled")).context("no pod waits")?;
        let since: jiff::Timestamp = pending.text("/metadata/creationTimestamp").parse()?;
        (jiff::Timestamp::now().duration_since(since).as_secs() > 4)
            .then_some(())
            .context("it has not waited long")
    })?;
    befall(s, &runner, "evicted")?;

    s.github.wait_until_passed(&[behind, homeless])?;
    s.nothing_left()?;
    s.wait_for_records(4)?;
    why(s, starved, &["ran out of memory", "limit of 512Mi", "Fix: Give that container more memory"])?;
    why(s, behind, &["passed", "Waited at least", "The pool was full, at its maximum of 1"])?;
    why(s, evicted, &["was evicted", "low on resource", "Fix: Run it again"])?;
    why(s, homeless, &["passed", "▒▒▒", "for a node", "Too many pods"])?;
    assert_eq!(s.records(&["--lost"])?.len(), 2);
    paddock(s, &["report"])?.says(0, &["Lost to the cluster: 2", "Raise the memory limit"])?;

    let other_run = |run: i64| format!("{}/actions/runs/{run}", s.url_of("acme/web"));
    paddock(s, &["why", &other_run(1)])?.says(1, &["too old"])?;
    paddock(s, &["why", &other_run(i64::MAX)])?.says(1, &["ran elsewhere"]).map(drop)
}

fn each_job_of_both_apis_has_one_record_whatever_is_told_twice_or_not_at_all(s: &Scenario) -> Result<()> {
    let requests = json!({"resources": {"requests": {"cpu": "2", "memory": "1Gi"}}});
    let set = s.serve("ci", &json!({"template": runner_with(&requests)}))?;
    let (once, persistent) =
        (s.deploy("once", 1, &requests)?, s.deploy_set("kept", 1, &json!({"ephemeral": false}))?);
    once.run_jobs(1)?;
    for (kind, effect) in
        [(MessageKind::JobCompleted, MessageEffect::Repeat), (MessageKind::JobStarted, MessageEffect::Cut)]
    {
        s.github.fault(Fault::Message { kind: Some(kind), effect, times: Some(2) })?;
    }
    set.run_jobs(3)?;
    s.github.deliver_to(&s.paddock.webhook_url()?)?;
    once.run_jobs(1)?;
    persistent.run_jobs(2)?;
    eventually(|| s.compare_records(&["ci", "once", "kept"]))?;
    eventually(|| {
        (s.records(&[])?.iter().filter(|it| it["result"] == "succeeded").count() == 6)
            .then_some(())
            .context("results are missing")
    })?;

    let [told, untold] =
        <[Object; 2]>::try_from(s.records(&["runnerdeployment/once"])?).ok().context("not two records")?;
    assert_eq!(
        (told.text("/repository"), told.text("/ending"), told["requests"]["cpu"].as_f64()),
        ("acme/web", "Completed", Some(2.0))
    );
    assert!(
        ["name", "repository", "result", "waitSeconds"].iter().all(|it| untold[it].is_null()),
        "{}",
        *untold
    );
    assert_eq!(s.records(&["--repository", "ACME/Web", "--limit=4"])?.len(), 4);
    assert_eq!(s.json(&["report", "ci", "--what-if", "--start-time=90s"])?["pools"][0]["jobs"], 3);
    assert_eq!(
        paddock(s, &["history", "ci", "-o", "csv"])?
            .says(0, &["AutoscalingRunnerSet"])?
            .stdout
            .lines()
            .count(),
        4
    );

    let page = s.folder.join("report.html");
    let report = s.json(&["report", "--cpu-price=1", "--html", &page.display().to_string()])?;
    assert!(report["jobs"] == 7 && report["busy"]["cost"].as_f64() > Some(0.0), "{report}");
    assert_mentions(&std::fs::read_to_string(page)?, &["acme/web", "kept"]);

    s.install("broken", &json!({"minRunners": 1, "template": runner_with(&json!({"command": ["sh", "-c", "echo last words; exit 7"]}))}))?;
    let failed = eventually(|| {
        s.records(&["broken", "--idle"])?
            .into_iter()
            .find(|it| it["ending"] == "RunnerFailed")
            .context("no failed runner")
    })?;
    assert!(!failed.to_string().contains("last words"), "{}", *failed);
    Ok(())
}

fn a_job_whose_runner_the_service_never_saw_has_a_record(s: &Scenario) -> Result<()> {
    crate::autoscaler::connect_webhook(s)?;
    s.paddock.stop(Component::History)?;
    for pool in [s.deploy("deployment", 1, &json!({}))?, s.deploy_set("set", 1, &json!({}))?] {
        pool.run_jobs(1)?;
        pool.edit(&json!({"replicas": 0}))?;
    }
    s.nothing_left()?;
    s.paddock.start(Component::History)?;
    eventually(|| {
        let records = s.records(&[])?;
        let mut pools: Vec<_> = records.iter().map(|it| it.text("/pool")).collect();
        pools.sort_unstable();
        ensure!(pools == ["deployment", "set"], "the records are of {pools:?}");
        Ok(())
    })
}

fn only_those_whom_kubernetes_authorises_read_or_add_records(s: &Scenario) -> Result<()> {
    s.serve("ci", &json!({}))?.run_jobs(1)?;
    s.wait_for_records(1)?;
    let editor = user_with(s, "edit")?;
    paddock(s, &["history", &editor])?.says(2, &["does not let you read", "history-reader"])?;

    let notes = json!([{"namespace": s.api.namespace(), "runner": "forged", "job": {"id": "a", "finishedAt": jiff::Timestamp::now()}}]);
    let meant_for_it = json!({"audiences": ["paddock.run/history"]});
    let listener = s.paddock.name_of(Component::Listener);
    for (token, status) in [
        (String::new(), 401),
        (s.paddock.api.token(&listener, &json!({}))?, 401),
        (s.api.token("edit", &meant_for_it)?, 403),
    ] {
        assert_eq!(
            net::send(net::client("")?.post(s.paddock.notes_url()).bearer_auth(token).json(&notes))?.status,
            status
        );
    }
    assert!(net::get(&s.paddock.notes_url().replace("notes", "v1/records")).is_err());

    let readers = json!([{"kind": "ServiceAccount", "name": "edit", "namespace": s.api.namespace()}]);
    s.paddock.upgrade(&json!({"history": {"readers": readers}}))?;
    assert_eq!(eventually(|| s.records(&[&editor]))?.len(), 1);
    let mut forward = s.cluster.command("kubectl");
    let other =
        json!({"metadata": {"name": "other"}, "spec": s.paddock.pods(Component::History)?[0]["spec"]});
    s.paddock.api.create(kinds::PODS, &other)?;
    forward.args(["get", &editor, "--raw"]);
    forward.arg(format!("/api/v1/namespaces/{}/pods/other/portforward", s.paddock.api.namespace()));
    eventually(|| Answer::of(&mut forward)?.says(1, &["and to no other pod"]))?;
    let own = s.requests()?.into_iter().filter(|it| it.user.ends_with("-history"));
    assert_eq!(own.map(|it| it.verb).find(|verb| !["get", "list", "watch"].contains(&verb.as_str())), None);

    paddock(s, &["history", "elsewhere/ci"])?.says(2, &["history is off for namespace elsewhere"]).map(drop)
}

fn a_database_that_is_down_delays_no_job_and_loses_no_record_or_trace(s: &Scenario) -> Result<()> {
    let (collector, spans) = start_collector(s)?;
    let variables = json!([{"name": "OTEL_EXPORTER_OTLP_ENDPOINT", "value": collector}, {"name": "OTEL_EXPORTER_OTLP_PROTOCOL", "value": "http/json"}]);
    let mut postgres = s.move_history_to_postgres(&json!({"env": variables}))?;
    let set = s.serve(
        "ci",
        &json!({"template": runner_with(&json!({"resources": {"limits": {"memory": "1Gi"}}}))}),
    )?;
    let (long, runner) = set.start_long_job()?;
    report_usage(s, &runner)?;
    eventually(|| {
        (s.json(&["why", &s.link_to(long)?])?["jobs"][0]["peak"]["cpu"] == 0.25)
            .then_some(())
            .context("no peak")
    })?;

    postgres.halt()?;
    set.run_jobs(2)?;
    wait_until_the_history_shows(s, "paddock_history_database_up 0")?;
    paddock(s, &["history"])?.says(2, &["its database fails"])?;
    postgres.resume()?;
    s.wait_for_records(2)?;

    // The long job's pod goes while nobody watches, and a short one's whole life passes.
    s.paddock.kill(Component::History);
    s.github.finish(&[long])?;
    set.run_jobs(1)?;
    s.nothing_left()?;
    s.paddock.start(Component::History)?;
    eventually(|| s.compare_records(&["ci"]))?;
    let records = s.records(&[])?;
    assert!(records.iter().all(|it| it["result"] == "succeeded"));
    assert_eq!(records.iter().filter(|it| it["node"].is_null()).count(), 1);
    eventually(|| paddock(s, &["report"])?.says(0, &["4 jobs ended", "1 came within a tenth of the limit"]))?;

    let is_job = |span: &&Value| span["attributes"].to_string().contains("cicd.pipeline.task.run.result");
    eventually(|| {
        (spans.lock().iter().filter(is_job).count() >= 3).then_some(()).context("traces are missing")
    })?;
    assert!(spans.lock().iter().any(|it| it["name"] == "run" && it["parentSpanId"] != ""));
    let is_told = s.paddock.log(Component::History)?.contains(&postgres.password);
    ensure!(!is_told, "the log has the database's password");
    Ok(())
}

/// Refuses its first call. Returns its URL, and the spans that it has taken.
fn start_collector(s: &Scenario) -> Result<(String, Arc<Mutex<Vec<Value>>>)> {
    let (spans, is_up) = (Arc::<Mutex<Vec<Value>>>::default(), Arc::new(Mutex::new(false)));
    let taken = Arc::clone(&spans);
    let collect = async move |axum::Json(body): axum::Json<Value>| {
        if !std::mem::replace(&mut *is_up.lock(), true) {
            return (http::StatusCode::INTERNAL_SERVER_ERROR, "");
        }
        let scopes = body["resourceSpans"][0]["scopeSpans"].as_array().into_iter().flatten();
        taken.lock().extend(scopes.flat_map(|it| it["spans"].as_array().cloned().unwrap_or_default()));
        (http::StatusCode::OK, "{}")
    };
    let listener = net::runtime()?.block_on(tokio::net::TcpListener::bind((s.cluster.host_ip(), 0)))?;
    let url = format!("http://{}", listener.local_addr()?);
    net::runtime()?
        .spawn(axum::serve(listener, axum::Router::new().route("/v1/traces", post(collect))).into_future());
    Ok((url, spans))
}

/// A CRD stands in for metrics-server, with the same path and fields.
fn report_usage(s: &Scenario, pod: &str) -> Result<()> {
    let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    let crd = json!({
        "metadata": {"name": "pods.metrics.k8s.io", "annotations": {"api-approved.kubernetes.io": "unapproved"}},
        "spec": {
            "group": "metrics.k8s.io", "scope": "Namespaced", "names": {"plural": "pods", "kind": "PodMetrics"},
            "versions": [{"name": "v1beta1", "served": true, "storage": true, "schema": schema}],
        },
    });
    s.cluster.api.create(kinds::CRDS, &crd)?;
    let usage = json!({
        "apiVersion": "metrics.k8s.io/v1beta1", "kind": "PodMetrics",
        "metadata": {"name": pod, "labels": s.api.get(kinds::PODS, pod)?["metadata"]["labels"]},
        "containers": [{"name": "runner", "usage": {"cpu": "250000000n", "memory": "1000000Ki"}}],
    });
    eventually(|| s.api.create(kinds::POD_METRICS, &usage)).map(drop)
}
