//! A real Prometheus, with the alert rules that are shipped.

use std::fs;
use std::net::SocketAddr;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use crate::process::{Process, command};
use crate::{Scenario, checkout, eventually, merged, net};

pub struct Prometheus {
    address: SocketAddr,
    _process: Process,
}

/// One series of a query's result.
#[derive(Debug)]
pub struct Sample {
    pub labels: Value,
    pub value: f64,
}

impl Prometheus {
    /// Each of `jobs` is a scrape configuration without its targets, which are the same for all.
    pub fn start(scenario: &Scenario, targets: &[SocketAddr], jobs: &[Value]) -> Result<Self> {
        let common = json!({"honor_labels": true, "static_configs": [{"targets": targets}]});
        let config = json!({
            "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
            "rule_files": [checkout::path("deploy/monitoring/alerts.yaml")],
            "scrape_configs": jobs.iter().map(|job| merged(&common, job)).collect::<Vec<_>>(),
        });
        fs::write(scenario.folder.join("prometheus.yml"), config.to_string())?;

        let address = net::free_address(scenario.cluster.host_ip())?;
        let mut command = command("prometheus");
        command.current_dir(&scenario.folder).arg(format!("--web.listen-address={address}"));
        let mut process = Process::start(&scenario.folder, "prometheus", &mut command)?;
        process.wait_until(|| net::get(&format!("http://{address}/-/ready")))?;
        Ok(Self { address, _process: process })
    }

    pub fn query(&self, query: &str) -> Result<Vec<Sample>> {
        let request = net::client("")?.get(format!("http://{}/api/v1/query", self.address));
        let reply: Value = net::send(request.query(&[("query", query)]))?.json().context(query.to_owned())?;
        let sample = |series: &Value| {
            let value = series["value"][1].as_str().context("a series has no value")?.parse()?;
            Ok(Sample { labels: series["metric"].clone(), value })
        };
        reply["data"]["result"].as_array().into_iter().flatten().map(sample).collect()
    }

    /// Waits until the query gives a number, and returns its series.
    pub fn wait_for(&self, query: &str) -> Result<Vec<Sample>> {
        eventually(|| {
            let samples = self.query(query)?;
            ensure!(samples.iter().any(|it| it.value.is_finite()), "{query} gives {samples:?}");
            Ok(samples)
        })
    }
}
