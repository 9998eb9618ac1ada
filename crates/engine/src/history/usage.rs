//! What time on a node adds up to.

use serde::{Deserialize, Serialize};

use super::{Prices, Record, Resources, Span};

const GIB: f64 = 1024.0 * 1024.0 * 1024.0;

/// Requests times hours.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Usage {
    pub runner_hours: f64,
    pub cpu_hours: f64,
    pub memory_gib_hours: f64,
    pub gpu_hours: f64,
    /// `None` without prices.
    pub cost: Option<f64>,
}

impl Usage {
    /// The part of a record's time that lies in `window`: with its job, and without.
    pub(super) fn of(record: &Record, window: Span) -> [Self; 2] {
        let hours = |span: Option<Span>| span.map_or(0.0, |it| it.within(window).seconds() / 3600.0);
        let busy_hours = hours(record.busy);
        let idle_hours = (hours(record.occupied) - busy_hours).max(0.0);
        let [mut busy, idle] = [busy_hours, idle_hours]
            .map(|runner_hours| Self { runner_hours, ..Self::requested(record.requests, runner_hours) });
        for pod in &record.job_pods {
            busy.add(Self::requested(pod.requests, hours(pod.occupied)));
        }
        [busy, idle]
    }

    fn requested(Resources { cpu, memory_bytes, gpu }: Resources, hours: f64) -> Self {
        let [cpu_hours, byte_hours, gpu_hours] = [cpu, memory_bytes, gpu].map(|it| it.unwrap_or(0.0) * hours);
        Self { cpu_hours, memory_gib_hours: byte_hours / GIB, gpu_hours, ..Self::default() }
    }

    pub(super) fn add(&mut self, other: Self) {
        self.runner_hours += other.runner_hours;
        self.cpu_hours += other.cpu_hours;
        self.memory_gib_hours += other.memory_gib_hours;
        self.gpu_hours += other.gpu_hours;
    }

    pub(super) fn price(&mut self, prices: Prices) {
        let Prices { cpu, memory, gpu } = prices;
        self.cost = Some(self.cpu_hours * cpu + self.memory_gib_hours * memory + self.gpu_hours * gpu);
    }
}
