//! What a local process uses, as Linux counts it.

use std::fs;
use std::iter::Sum;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};

/// The unit of times in `/proc`.
const TICK: Duration = Duration::from_millis(10);

#[derive(Clone, Copy, Debug, Default)]
pub struct Usage {
    /// Since it started, in user and kernel mode.
    pub cpu: Duration,
    /// Resident memory, with each shared page divided among the processes that share it (PSS).
    pub memory_mib: f64,
    /// The part of that which is not read from a file, as the program's code is.
    pub data_mib: f64,
}

impl Usage {
    /// Of the process that logs into `folder` under this name.
    pub fn of(folder: &Path, name: &str) -> Result<Self> {
        let pid = fs::read_to_string(folder.join(format!("{name}.pid")));
        Self::read(&pid.with_context(|| format!("{name} was never started"))?)
            .with_context(|| format!("{name} is not running"))
    }

    pub fn of_this_process() -> Result<Self> {
        Self::read("self")
    }

    fn read(pid: &str) -> Result<Self> {
        let file = |name| fs::read_to_string(format!("/proc/{pid}/{name}"));
        Self::parse(&file("stat")?, &file("smaps_rollup")?).context("/proc has no figures for it")
    }

    fn parse(stat: &str, memory: &str) -> Option<Self> {
        // The program's name comes first, in brackets, and may hold anything.
        let times = stat.rsplit_once(')')?.1.split_whitespace().skip(11).take(2);
        let ticks = times.map(|ticks| ticks.parse::<u32>().ok()).sum::<Option<u32>>()?;
        let mib = |key| {
            let kib = memory.lines().find_map(|line| line.strip_prefix(key))?.split_whitespace().next()?;
            Some(kib.parse::<f64>().ok()? / 1024.0)
        };
        Some(Self { cpu: TICK * ticks, memory_mib: mib("Pss:")?, data_mib: mib("Pss_Anon:")? })
    }
}

impl Sum for Usage {
    fn sum<I: Iterator<Item = Self>>(all: I) -> Self {
        let add = |a: Self, b: Self| Self {
            cpu: a.cpu + b.cpu,
            memory_mib: a.memory_mib + b.memory_mib,
            data_mib: a.data_mib + b.data_mib,
        };
        all.fold(Self::default(), add)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_own_time_and_proportional_memory() {
        let stat = "7 (a) b) S 1 7 7 0 -1 4194560 900 0 0 0 120 30 5000 6000 20 0 3 0";
        let usage =
            Usage::parse(stat, "Rss:  9000 kB\nPss:  3072 kB\nPss_Dirty: 1 kB\nPss_Anon: 1024 kB\n").unwrap();
        assert_eq!(format!("{:?} {} {}", usage.cpu, usage.memory_mib, usage.data_mib), "1.5s 3 1");
    }
}
