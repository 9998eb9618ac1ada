//! Percentiles of any number of values, in little memory.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// How often each value came, in tenths.
#[derive(Clone, Debug, Default)]
pub(super) struct Histogram(BTreeMap<u32, u64>);

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, Serialize)]
pub struct Percentiles {
    /// How many values were known.
    pub count: u64,
    pub median: Option<f64>,
    pub p95: Option<f64>,
}

impl Histogram {
    pub fn add(&mut self, value: Option<f64>) {
        #[expect(clippy::cast_possible_truncation, clippy::cast_sign_loss, reason = "the cast saturates")]
        let Some(tenths) = value.map(|it| (it * 10.0).round() as u32) else { return };
        *self.0.entry(tenths).or_default() += 1;
    }

    pub fn percentiles(&self) -> Percentiles {
        let count: u64 = self.0.values().sum();
        let at = |percent: u64| {
            let (rank, mut passed) = ((count * percent).div_ceil(100), 0);
            let found = self.0.iter().find(|(_, times)| {
                passed += **times;
                passed >= rank
            });
            found.map(|(tenths, _)| f64::from(*tenths) / 10.0)
        };
        Percentiles { count, median: at(50), p95: at(95) }
    }
}
