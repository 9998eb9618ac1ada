//! The metrics, from their definitions.

use paddock_service::metrics::{Definition, OF_EVERY_SERVICE};

use crate::page::{Page, code};

#[test]
fn metrics_are_current() {
    let introduction = "Names that do not start with `paddock_` are those of actions-runner-controller. Every service also \
                        has the usual `process_*`. [Monitoring](../monitoring.md) says how to scrape and read them.";
    let mut page = Page::new("Metrics", introduction);
    for (service, metrics) in [
        ("The leading controller", paddock_reconciler::metric_definitions()),
        ("The leading listener", paddock_listener::metric_definitions()),
        ("The webhook server", paddock_webhook::metric_definitions()),
        ("The history service", paddock_history::metric_definitions()),
        ("hookd", paddock_hookd::metric_definitions()),
        ("Every service", OF_EVERY_SERVICE.into()),
    ] {
        page.add(format!("## {service}"));
        page.table(["Metric", "Type", "Labels", "Value"], metrics.iter().map(row));
    }
    page.assert_current("metrics.md");
}

fn row(metric: &Definition) -> [String; 4] {
    let labels: Vec<_> = metric.labels.iter().map(code).collect();
    [code(metric.name), format!("{:?}", metric.kind).to_lowercase(), labels.join(", "), metric.help.into()]
}
