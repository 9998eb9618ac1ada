//! The alert rules, under promtool.

use std::fs;
use std::io::ErrorKind;
use std::process::Command;

use serde_json::Value;

use crate::helm::{entries, repository, text};

const RULES: &str = "deploy/monitoring/alerts.yaml";
const CASES: &str = "tests/tests/charts/alerts.test.yaml";

fn read(path: &str) -> String {
    fs::read_to_string(repository().join(path)).unwrap()
}

/// Every alert in the `groups` of a rule file or a PrometheusRule.
pub fn alerts(spec: &Value) -> Vec<&Value> {
    entries(&spec["groups"]).iter().flat_map(|group| entries(&group["rules"])).collect()
}

pub fn shipped() -> Value {
    serde_saphyr::from_str(&read(RULES)).unwrap()
}

#[test]
fn alerts_fire_when_they_should_and_only_then() {
    let output =
        match Command::new("promtool").args(["test", "rules", CASES]).current_dir(repository()).output() {
            Err(error) if error.kind() == ErrorKind::NotFound && !paddock_tests::suite::in_ci() => {
                return eprintln!(
                    "skipped: promtool is not on PATH, and `./dev` can only get it with apt-get"
                );
            }
            output => output.expect("cannot run promtool"),
        };
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&[output.stdout, output.stderr].concat()));
}

#[test]
fn every_alert_is_seen_to_fire_and_links_to_its_fix() {
    let (manual, cases) =
        (read("docs/monitoring.md"), serde_saphyr::from_str::<Value>(&read(CASES)).unwrap());
    let checks = || entries(&cases["tests"]).iter().flat_map(|case| entries(&case["alert_rule_test"]));
    for alert in alerts(&shipped()) {
        let name = text(&alert["alert"]);
        let fires = |check: &Value| check["alertname"] == name && !entries(&check["exp_alerts"]).is_empty();
        assert!(checks().any(fires), "no case fires {name}");
        assert_eq!(
            alert["annotations"]["runbook_url"],
            format!("docs/monitoring.md#{}", name.to_lowercase())
        );
        assert!(manual.contains(&format!("\n### {name}\n")), "the manual has no heading for {name}");
    }
}
