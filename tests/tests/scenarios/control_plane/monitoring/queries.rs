//! The dashboard and the alerts, on a real Prometheus.

use paddock_tests::{GitHub, Pool, Prometheus, classic, merged, net};

use super::shipped;
use crate::autoscaler::{autoscale_by_jobs, connect_webhook};
use crate::control_plane::adoption::arc;
use crate::prelude::*;

scenarios![every_query_has_data_for_both_apis_and_series_go_with_their_pools { own: Some(every_part) }];

fn every_part(github: &GitHub) -> Value {
    merged(
        &merged(&classic::with_webhook(github), &classic::with_hook(github)),
        &json!({"history": {"enabled": true}}),
    )
}

fn every_query_has_data_for_both_apis_and_series_go_with_their_pools(s: &Scenario) -> Result<()> {
    s.allow_plain_sets()?;
    connect_webhook(s)?;
    expire_runners_in_ten_days(s)?;
    let targets: Vec<_> = s.paddock.components().filter_map(|it| s.paddock.http_address(it)).collect();
    let prometheus = Prometheus::start(s, &targets, &[json!({"job_name": "paddock"})])?;
    let (full, broken) = (pools(s, "full", &json!({}))?, pools(s, "broken", &dying())?);
    // A rate needs a sample from before what it counts.
    prometheus.wait_for("count(paddock_pool_queue_duration_seconds_count) == 4")?;
    prometheus.wait_for(r#"count(paddock_pool_runner_failures_total{reason="RunnerFailed"} == 0) == 4"#)?;

    let jobs = full.iter().map(|pool| Ok(pool.start_long_job()?.0)).collect::<Result<Vec<_>>>()?;
    broken.iter().try_for_each(|pool| pool.queue(pool.job()).map(drop))?;
    // The second delivery comes after a scrape, and so gives a rate.
    for count in 1..=2 {
        let unsigned = net::client("")?.post(s.paddock.webhook_url()?).header("x-github-event", "ping");
        assert_eq!(net::send(unsigned.json(&json!({})))?.status, 401);
        prometheus.wait_for(&format!(r#"paddock_webhook_deliveries_total{{code="401"}} == {count}"#))?;
    }

    for (pools, truth) in TRUTHS {
        let query = truth.replace("POOL", &format!(r#"name=~"{pools}-.*""#));
        prometheus.wait_for(&format!("count(count by (kind) ({query})) == 2"))?;
    }
    let (of_standby, others): (Vec<_>, Vec<_>) =
        alert_signals()?.into_iter().partition(|it| it.contains("StandingBy"));
    for query in dashboard_queries()?.iter().chain(&others) {
        prometheus.wait_for(query)?;
    }
    // The broken scale set's job still waits.
    arc::start_for_scale_sets(&s.paddock.api, s.api.namespace())?;
    prometheus.wait_for(of_standby.first().context("no alert is about standing by")?)?;
    s.paddock.api.delete(kinds::PODS, arc::POD)?;
    full[0].wait_until_ready()?;

    s.github.finish(&jobs)?;
    for pool in full.iter().chain(&broken) {
        pool.delete()?;
    }
    for autoscaler in ["full-classic", "broken-classic"] {
        s.api.delete(kinds::AUTOSCALERS, autoscaler)?;
    }
    prometheus.wait_for(&format!(r#"absent({{namespace="{}", alertname=""}})"#, s.api.namespace()))?;

    s.paddock.stop(Component::Listener)?;
    let alerts = prometheus.wait_for(
        r#"ALERTS{alertname=~"Paddock.*Down"} and on () ALERTS{alertname="PaddockListenerDown"}"#,
    )?;
    assert_eq!(alerts.len(), 1, "{alerts:?}");
    Ok(())
}

/// What must hold of the scale set and of the RunnerDeployment alike.
const TRUTHS: [(&str, &str); 15] = [
    ("full", r#"ALERTS{POOL, alertname="PaddockRunnerExpiring", alertstate="firing"}"#),
    ("full", r#"paddock_ready{POOL, kind!="HorizontalRunnerAutoscaler"} == 1"#),
    ("full", r#"paddock_pool_runners{POOL, state="busy"} == 1"#),
    ("full", "paddock_pool_desired_runners{POOL} == 1"),
    ("full", "paddock_pool_waiting_jobs{POOL} == 0"),
    ("full", "paddock_pool_oldest_waiting_job_age_seconds{POOL} == 0"),
    ("full", "paddock_pool_queue_duration_seconds_count{POOL} == 1"),
    ("full", "paddock_pool_last_poll_age_seconds{POOL}"),
    ("full", "paddock_pool_github_rate_limit_remaining{POOL} < paddock_pool_github_rate_limit"),
    ("full", r#"ALERTS{POOL, alertname="PaddockPoolFull"}"#),
    ("broken", r#"paddock_ready{POOL, reason="RunnerFailed"} == 0"#),
    ("broken", "paddock_pool_waiting_jobs{POOL} == 1"),
    ("broken", "paddock_pool_oldest_waiting_job_age_seconds{POOL} > 1 < 600"),
    ("broken", r#"paddock_pool_runner_failures_total{POOL, reason="RunnerFailed"} > 0"#),
    ("broken", r#"ALERTS{POOL, alertname="PaddockNotReady"}"#),
];

fn dying() -> Value {
    json!({"command": ["sh", "-c", "exit 1"]})
}

/// A pool of each API, from zero to one runner. The scale set has a setting that earns a warning.
fn pools<'a>(s: &'a Scenario, name: &str, runner: &Value) -> Result<[Pool<'a>; 2]> {
    let spec =
        json!({"maxRunners": 1, "template": runner_with(runner), "listenerConfig": {"scaler": {"qps": 9}}});
    let set = s.create(&format!("{name}-set"), &spec)?;
    let containers = [merged(runner, &json!({"name": "runner"}))];
    let deployment = s.deploy(&format!("{name}-classic"), 0, &json!({"containers": containers}))?;
    autoscale_by_jobs(s, &deployment.name, &json!({"maxReplicas": 1}))?;
    set.wait_until_ready()?;
    Ok([set, deployment])
}

/// As Grafana would send them with every variable set to All.
fn dashboard_queries() -> Result<Vec<String>> {
    let dashboard = shipped("deploy/monitoring/dashboard.json")?;
    let mut queries = Vec::new();
    for panel in entries(&dashboard["panels"]).filter(|panel| panel["type"] != "row") {
        ensure!(entries(&panel["targets"]).next().is_some(), "{} has no query", panel["title"]);
        queries.extend(entries(&panel["targets"]).map(|target| text(&target["expr"]).to_owned()));
    }
    let variables = || entries(&dashboard["templating"]["list"]).filter(|it| it["type"] == "query");
    for variable in variables() {
        let arguments =
            text(&variable["query"]).strip_prefix("label_values(").and_then(|it| it.strip_suffix(')'));
        let (series, label) =
            arguments.and_then(|it| it.rsplit_once(", ")).context("an unknown kind of variable")?;
        queries.push(format!(r#"label_replace({series}, "found", "yes", "{label}", ".+") unless {series}"#));
    }
    let fill_in = |query: String| {
        variables().fold(query.replace("$__rate_interval", "5m"), |query, variable| {
            query.replace(&format!("${}", text(&variable["name"])), text(&variable["allValue"]))
        })
    };
    Ok(queries.into_iter().map(fill_in).collect())
}

/// Each alert's expression without its threshold, which the rules' own tests cross.
fn alert_signals() -> Result<Vec<String>> {
    let file = shipped("deploy/monitoring/alerts.yaml")?;
    let signal = |rule: &Value| {
        let lines = text(&rule["expr"]).trim().rsplit_once('\n');
        let signal = lines.filter(|(_, threshold)| threshold.starts_with(['<', '>']));
        signal
            .map(|(signal, _)| signal.to_owned())
            .with_context(|| format!("{} has no threshold", rule["alert"]))
    };
    entries(&file["groups"]).flat_map(|group| entries(&group["rules"])).map(signal).collect()
}

fn entries(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
