//! What Paddock exports of every scale set, whatever its `listenerMetrics` say.

use paddock_github::Job;
use paddock_service::metrics::pool::{POLL_AGE, QUEUE_BUCKETS, QUEUE_TIME, seconds};
use prometheus::Histogram;
use prometheus::core::Collector;
use prometheus::proto::MetricFamily;
use tokio::time::Instant;

use super::between;
use crate::config::ListenerConfig;

pub(super) struct PoolMetrics {
    labels: [String; 3],
    queue_time: Option<Histogram>,
    /// Until the first answer, when listening began.
    pub(super) polled_at: Instant,
}

impl PoolMetrics {
    pub(super) fn new(config: &ListenerConfig) -> Self {
        let name = &config.listener.spec.autoscaling_runner_set_name;
        let labels = [config.set_namespace(), "AutoscalingRunnerSet", name].map(String::from);
        let queue_time = QUEUE_TIME.histograms(QUEUE_BUCKETS);
        let queue_time = queue_time.and_then(|all| all.get_metric_with_label_values(&labels)).ok();
        Self { labels, queue_time, polled_at: Instant::now() }
    }

    /// The AutoscalingRunnerSet's.
    pub(super) fn name(&self) -> &str {
        &self.labels[2]
    }

    /// GitHub does not always say when a job was queued, but it says when the scale set got it.
    pub(super) fn started(&self, job: &Job) {
        let waited = between(job.queued_at.or(job.assigned_at), job.started_at);
        if let Some((histogram, waited)) = self.queue_time.as_ref().zip(waited) {
            histogram.observe(waited);
        }
    }

    pub(super) fn collect(&self, now: Instant) -> Vec<MetricFamily> {
        let mut families = POLL_AGE.sampled([(&self.labels, seconds(now - self.polled_at))]);
        families.extend(self.queue_time.iter().flat_map(Histogram::collect));
        families
    }
}
