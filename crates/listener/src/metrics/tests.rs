use paddock_api::AutoscalingListener;
use prometheus::TextEncoder;
use serde_json::{Value, json};

use super::*;

fn config(name: &str, metrics: &Value) -> ListenerConfig {
    let spec = json!({
        "githubConfigUrl": "https://github.test/acme",
        "autoscalingRunnerSetNamespace": "ci",
        "autoscalingRunnerSetName": name,
        "ephemeralRunnerSetName": name,
        "metrics": metrics,
    });
    let listener = AutoscalingListener::new(name, serde_json::from_value(spec).unwrap());
    ListenerConfig { listener: Arc::new(listener), secret: None, set: None }
}

fn job(name: &str) -> Job {
    let at = |second| Timestamp::from_second(second).ok();
    Job {
        owner: "acme".into(),
        repository: "web".into(),
        display_name: name.into(),
        event_name: "push".into(),
        workflow_ref: "acme/web/.github/workflows/ci.yml@refs/heads/main".into(),
        result: "failed".into(),
        assigned_at: at(100),
        started_at: at(104),
        finished_at: at(164),
        ..Job::default()
    }
}

fn scrape(metrics: &Metrics) -> Vec<String> {
    series(&metrics.gather(), "gha_")
}

fn series(families: &[MetricFamily], prefix: &str) -> Vec<String> {
    let page = TextEncoder::new().encode_to_string(families).unwrap();
    page.lines().filter(|line| line.starts_with(prefix)).map(str::to_owned).collect()
}

#[test]
fn queue_time_counts_from_the_earliest_known_moment_whatever_is_selected() {
    let metrics = Metrics::default();
    let set = metrics.for_set(&config("linux", &Value::Null));
    let total = |part| series(&metrics.gather(), &format!("paddock_pool_queue_duration_seconds_{part}"));
    let of_pool = r#"{kind="AutoscalingRunnerSet",name="linux",namespace="ci"}"#;
    assert!(
        total("count")[0].ends_with(&format!("{of_pool} 0")),
        "or the first job would not be an increase"
    );

    set.job(JobStage::Started, &job("assigned"));
    set.configure(&config("linux", &json!({})));
    set.job(JobStage::Started, &Job { queued_at: Timestamp::from_second(44).ok(), ..job("queued") });
    assert!(total("sum")[0].ends_with(&format!("{of_pool} 64")));
}

#[test]
fn while_github_is_silent_its_counts_go_and_the_silence_shows() {
    let metrics = Metrics::default();
    let set = metrics.for_set(&config("linux", &Value::Null));
    set.statistics(Statistics::default());
    set.target(Limits { min: 1, max: 8 }, 1);
    set.polled();
    let polled_at = set.0.lock().pool.polled_at;
    let after = |minutes| metrics.gather_at(polled_at + Duration::from_mins(minutes));

    assert_eq!(series(&after(4), "gha_").len(), 8);
    assert_eq!(series(&after(6), "gha_").len(), 3, "the limits and the target are our own");
    assert!(series(&after(6), POLL_AGE.name)[0].ends_with("} 360"));
}

#[test]
fn exports_the_names_and_labels_of_arc() {
    let metrics = Metrics::default();
    let set = metrics.for_set(&config("linux", &Value::Null));
    set.statistics(Statistics {
        available_jobs: 9,
        assigned_jobs: 5,
        running_jobs: 4,
        registered_runners: 6,
        busy_runners: 3,
        idle_runners: 2,
    });
    set.target(Limits { min: 1, max: 8 }, 7);
    set.job(JobStage::Started, &Job { result: String::new(), ..job("build") });
    set.job(JobStage::Completed, &job("build"));
    set.job(JobStage::Completed, &Job { started_at: None, ..job("never ran") });

    let of_set = r#"{enterprise="",name="linux",namespace="ci",organization="acme",repository=""}"#;
    let rest = r#"name="linux",namespace="ci",organization="acme",repository="web"}"#;
    let started = format!(r#"{{enterprise="",event_name="push",job_name="build",{rest}"#);
    let ended = format!(r#"{{enterprise="",event_name="push",job_name="build",job_result="failed",{rest}"#);
    let (buckets, lines): (Vec<_>, Vec<_>) =
        scrape(&metrics).into_iter().partition(|line| line.contains("_bucket"));
    assert_eq!(
        lines,
        [
            format!("gha_assigned_jobs{of_set} 5"),
            format!("gha_busy_runners{of_set} 3"),
            format!("gha_completed_jobs_total{ended} 1"),
            format!("gha_desired_runners{of_set} 7"),
            format!("gha_idle_runners{of_set} 2"),
            format!("gha_job_execution_duration_seconds_sum{ended} 60"),
            format!("gha_job_execution_duration_seconds_count{ended} 1"),
            format!("gha_job_startup_duration_seconds_sum{started} 4"),
            format!("gha_job_startup_duration_seconds_count{started} 1"),
            format!("gha_max_runners{of_set} 8"),
            format!("gha_min_runners{of_set} 1"),
            format!("gha_registered_runners{of_set} 6"),
            format!("gha_running_jobs{of_set} 4"),
            format!("gha_started_jobs_total{started} 1"),
        ]
    );
    assert_eq!(buckets.len(), 2 * 46);
}

#[test]
fn each_set_has_its_own_selection_until_it_goes() {
    let metrics = Metrics::default();
    let by_workflow = json!({ "counters": {
        "gha_started_jobs_total": { "labels": ["job_workflow_name", "job_workflow_name", "no such label"] },
        "gha_no_such_metric": { "labels": [] },
    }});
    let with_buckets = json!({
        "counters": { "gha_started_jobs_total": { "labels": ["job_name"] } },
        "histograms": { "gha_job_startup_duration_seconds": { "labels": [], "buckets": [5, 1, 5] } },
    });
    let (a, b) = (metrics.for_set(&config("a", &by_workflow)), metrics.for_set(&config("b", &with_buckets)));
    for set in [&a, &b] {
        set.job(JobStage::Started, &job("say \"hi\"\n"));
        set.statistics(Statistics::default());
    }
    let of_a = r#"gha_started_jobs_total{job_workflow_name="ci",name="a",namespace="ci"} 1"#;
    assert_eq!(
        scrape(&metrics),
        [
            r#"gha_job_startup_duration_seconds_bucket{name="b",namespace="ci",le="1"} 0"#,
            r#"gha_job_startup_duration_seconds_bucket{name="b",namespace="ci",le="5"} 1"#,
            r#"gha_job_startup_duration_seconds_bucket{name="b",namespace="ci",le="+Inf"} 1"#,
            r#"gha_job_startup_duration_seconds_sum{name="b",namespace="ci"} 4"#,
            r#"gha_job_startup_duration_seconds_count{name="b",namespace="ci"} 1"#,
            of_a,
            r#"gha_started_jobs_total{job_name="say \"hi\"",name="b",namespace="ci"} 1"#,
        ]
    );

    drop(b);
    a.configure(&config("a", &by_workflow));
    assert_eq!(scrape(&metrics), [of_a]);
    a.configure(&config("a", &json!({})));
    assert_eq!(scrape(&metrics), [""; 0]);
}

#[test]
fn a_full_metric_loses_no_job_and_frees_idle_series() {
    let mut family =
        Family::new(&catalogue::COMPLETED_JOBS, &[Label::JobName, Label::JobResult], &[]).unwrap();
    let (identity, start) = (Identity::of(&config("linux", &Value::Null)), Instant::now());
    let page = |family: &Family| TextEncoder::new().encode_to_string(&family.collect()).unwrap();
    for shard in 0..2100 {
        family.record(&identity, Some(&job(&format!("shard {shard}"))), 1.0, start);
    }
    assert_eq!(family.collect()[0].get_metric().len(), 2001);
    assert!(
        page(&family).contains(r#"{job_name="(other)",job_result="failed",name="linux",namespace="ci"} 100"#)
    );

    family.record(&identity, Some(&job("new")), 1.0, start + Duration::from_hours(1));
    assert_eq!(family.collect()[0].get_metric().len(), 1);
    assert!(page(&family).contains(r#"job_name="new""#));
}
