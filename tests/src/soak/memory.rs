//! Whether the services' memory stays flat.

use std::collections::BTreeMap;
use std::fmt;

use anyhow::{Result, ensure};

use crate::{Component, Scenario, Usage};

/// An allocator keeps some of what the largest burst so far has needed.
const ALLOWED_GROWTH: f64 = 1.15;
const ALLOWED_MIB: f64 = 3.0;

/// MiB over time, by the name of the process.
#[derive(Default)]
pub(super) struct Memory(BTreeMap<String, Vec<f64>>);

impl Memory {
    pub fn sample(&mut self, scenario: &Scenario, leaders: [String; 2]) -> Result<()> {
        let others = [Component::Hookd, Component::Webhook].map(|it| it.name().to_owned());
        for name in leaders.into_iter().chain(others) {
            let mib = Usage::of(&scenario.folder, &name)?.memory_mib;
            self.0.entry(name).or_default().push(mib);
        }
        Ok(())
    }

    /// The medians of the first third and of the last.
    fn trends(&self) -> impl Iterator<Item = (&str, f64, f64)> {
        self.0.iter().map(|(name, samples)| {
            let third = samples.len().div_ceil(3);
            (name.as_str(), median(samples.iter().take(third)), median(samples.iter().rev().take(third)))
        })
    }

    pub fn check_flat(&self) -> Result<()> {
        ensure!(self.0.len() == 4, "a leader changed while its memory was being followed");
        for (name, early, late) in self.trends() {
            ensure!(late <= early * ALLOWED_GROWTH + ALLOWED_MIB, "{name} grew: {:.1?} MiB", self.0[name]);
        }
        Ok(())
    }
}

fn median<'a>(samples: impl Iterator<Item = &'a f64>) -> f64 {
    let mut samples: Vec<f64> = samples.copied().collect();
    samples.sort_by(f64::total_cmp);
    samples.get(samples.len() / 2).copied().unwrap_or_default()
}

impl fmt::Display for Memory {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Memory early and late in the second half:")?;
        self.trends()
            .try_for_each(|(name, early, late)| write!(f, "\n  {name:18} {early:5.1} {late:5.1} MiB"))
    }
}
