use std::time::Duration;

use prometheus::TextEncoder;
use serde_json::json;

use super::*;

fn event(action: &str, id: usize, repository: &str, branch: &str) -> JobEvent {
    let steps = ["success", "failure", "skipped"].map(|conclusion| json!({ "conclusion": conclusion }));
    serde_json::from_value(json!({
        "action": action,
        "repository": { "name": repository, "owner": { "login": "acme", "type": "Organization" } },
        "workflow_job": {
            "id": id, "name": "test", "workflow_name": "CI", "head_branch": branch, "labels": ["a", "b"],
            "conclusion": "failure", "steps": steps, "runner_name": "one", "created_at": "2026-01-01T00:00:00Z",
            "started_at": "2026-01-01T00:00:07Z", "completed_at": "2026-01-01T00:01:07Z",
        },
    }))
    .unwrap()
}

fn page(registry: &Registry) -> String {
    TextEncoder::new().encode_to_string(&registry.gather()).unwrap()
}

#[test]
fn a_job_counts_once_with_the_durations_of_its_payload() {
    let registry = Registry::new();
    let metrics = Metrics::new(&registry).unwrap();
    for action in ["waiting", "queued", "in_progress", "completed"].repeat(2) {
        metrics.observe(&event(action, 1, "app", "main"));
    }

    let page = page(&registry);
    let line =
        |name: &str| page.lines().find(|it| it.starts_with(&format!("github_workflow_{name}{{"))).unwrap();
    assert_eq!(
        line("job_failures_total"),
        "github_workflow_job_failures_total{exit_code=\"na\",failed_step=\"1\",head_branch=\"main\",\
         job_name=\"test\",organization=\"acme\",owner=\"acme\",repository=\"app\",\
         repository_full_name=\"acme/app\",runs_on=\"a,b\",workflow_name=\"CI\"} 1"
    );
    for name in ["jobs_queued_total", "jobs_started_total", "jobs_completed_total", "job_conclusions_total"] {
        assert!(line(name).ends_with("} 1"), "{name}");
    }
    assert!(line("job_queue_duration_seconds_sum").ends_with("} 7"));
    assert!(line("job_run_duration_seconds_sum").ends_with("} 60"));
}

#[test]
fn past_the_limit_jobs_still_count_under_coarser_labels() {
    let registry = Registry::new();
    let metrics = Metrics::new(&registry).unwrap();
    for id in 0..2000 {
        metrics.observe(&event("queued", id, &format!("app{}", id % 200), &format!("branch{id}")));
    }

    let families = registry.gather();
    let series = families[0].get_metric();
    assert_eq!(series.len(), 501);
    assert_eq!(series.iter().map(|it| it.get_counter().get_value()).sum::<f64>().to_string(), "2000");
}

#[test]
fn stale_series_make_room() {
    let registry = Registry::new();
    let metrics = Metrics::new(&registry).unwrap();
    for id in 0..400 {
        let action = ["queued", "in_progress", "completed"][id % 3];
        metrics.observe(&event(action, id, "app", &format!("branch{id}")));
    }

    let (labels, later) =
        (Labels::of(&event("queued", 0, "app", "new")), Instant::now() + Duration::from_hours(1));
    assert_eq!(metrics.state.lock().1.admit(labels.clone(), later, |stale| metrics.forget(stale)), labels);
    assert_eq!(page(&registry).lines().find(|line| !line.contains("paddock_webhook_deliveries_total")), None);
}
