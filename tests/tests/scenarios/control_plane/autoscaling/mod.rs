//! HorizontalRunnerAutoscalers.

pub mod polling;
pub mod webhooks;

use paddock_tests::{GitHub, classic, merged};

use crate::prelude::*;

/// With the webhook server, and autoscalers that poll every second.
fn impatient(github: &GitHub) -> Value {
    merged(&classic::with_webhook(github), &json!({"classic": {"syncPeriod": "1s"}}))
}

fn cancel(s: &Scenario, jobs: &[i64]) -> Result<()> {
    s.github.steer(async |it| it.cancel(jobs).await)
}

fn break_endpoint(s: &Scenario, endpoint: Endpoint) -> Result<()> {
    s.github.fault(Fault::always(endpoint, Effect::status(500)))
}

/// Waits for a series with this name and value, whatever its labels.
fn wait_for_metric(s: &Scenario, component: Component, name: &str, value: usize) -> Result<()> {
    eventually(|| {
        let page = s.paddock.metrics(component)?;
        let series: Vec<_> = page.lines().filter(|it| it.split(['{', ' ']).next() == Some(name)).collect();
        ensure!(
            series.iter().any(|it| it.ends_with(&format!(" {value}"))),
            "{name} is not {value}: {series:?}"
        );
        Ok(())
    })
}
