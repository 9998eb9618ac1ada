//! The figures taken so far, and the JSON file that holds them.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::{Contender, Measure};

type Samples = BTreeMap<Measure, Vec<f64>>;

pub struct Results {
    pub jobs: u32,
    samples: BTreeMap<Contender, Samples>,
}

/// One contender in the file.
#[derive(Serialize, Deserialize)]
struct Entry {
    #[serde(flatten, skip_deserializing)]
    medians: BTreeMap<Measure, f64>,
    jobs: u32,
    samples: Samples,
}

impl Results {
    pub fn new(jobs: u32) -> Self {
        Self { jobs, samples: BTreeMap::new() }
    }

    pub fn load(file: &Path, jobs: u32) -> Result<Self> {
        let read = || Self::parse(&fs::read_to_string(file)?, jobs);
        read().with_context(|| format!("cannot resume from {}", file.display()))
    }

    fn parse(json: &str, jobs: u32) -> Result<Self> {
        let mut results = Self::new(jobs);
        for (contender, entry) in serde_json::from_str::<BTreeMap<Contender, Entry>>(json)? {
            ensure!(entry.jobs == jobs, "it was measured with --jobs {}", entry.jobs);
            results.samples.insert(contender, entry.samples);
        }
        Ok(results)
    }

    pub fn json(&self) -> Result<String> {
        let entry = |samples: &Samples| Entry {
            medians: samples.iter().filter_map(|(measure, all)| Some((*measure, median(all)?))).collect(),
            jobs: self.jobs,
            samples: samples.clone(),
        };
        let entries: BTreeMap<_, _> = self.samples.iter().map(|(who, its)| (who, entry(its))).collect();
        Ok(serde_json::to_string_pretty(&entries)? + "\n")
    }

    pub fn add(&mut self, contender: Contender, sheet: Sheet) {
        for (measure, figure) in sheet.taken {
            self.samples.entry(contender).or_default().entry(measure).or_default().push(figure);
        }
    }

    pub fn contenders(&self) -> impl Iterator<Item = Contender> + Clone {
        self.samples.keys().copied()
    }

    pub fn count(&self, contender: Contender, measure: Measure) -> usize {
        self.of(contender, measure).len()
    }

    pub fn median(&self, contender: Contender, measure: Measure) -> Option<f64> {
        median(self.of(contender, measure))
    }

    pub fn range(&self, contender: Contender, measure: Measure) -> Option<(f64, f64)> {
        let all = self.of(contender, measure).iter().copied();
        all.clone().reduce(f64::min).zip(all.reduce(f64::max))
    }

    fn of(&self, contender: Contender, measure: Measure) -> &[f64] {
        self.samples.get(&contender).and_then(|its| its.get(&measure)).map_or(&[], Vec::as_slice)
    }
}

/// What one run of a trial is to measure, and has.
pub struct Sheet {
    wanted: BTreeSet<Measure>,
    taken: Vec<(Measure, f64)>,
}

impl Sheet {
    pub fn new(wanted: impl IntoIterator<Item = Measure>) -> Self {
        Self { wanted: wanted.into_iter().collect(), taken: Vec::new() }
    }

    pub fn wants(&self, measure: Measure) -> bool {
        self.wanted.contains(&measure)
    }

    pub fn is_complete(&self) -> bool {
        self.wanted.is_empty()
    }

    pub fn note(&mut self, measure: Measure, figure: f64) {
        if self.wanted.remove(&measure) {
            let figure = (figure * 1e4).round() / 1e4;
            eprintln!("  {}: {figure}", measure.title());
            self.taken.push((measure, figure));
        }
    }
}

pub fn median(figures: &[f64]) -> Option<f64> {
    let sorted = sorted(figures);
    Some(sorted.get(sorted.len() / 2)?.midpoint(*sorted.get((sorted.len() - 1) / 2)?))
}

/// The least figure that 99% of them do not exceed.
pub fn p99(figures: &[f64]) -> Option<f64> {
    sorted(figures).get((figures.len() * 99).div_ceil(100).checked_sub(1)?).copied()
}

fn sorted(figures: &[f64]) -> Vec<f64> {
    let mut sorted = figures.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted
}

#[cfg(test)]
pub mod tests {
    use serde_json::{Value, json};

    use super::*;

    pub fn results(figures: &[(Contender, Measure, f64)]) -> Results {
        let mut results = Results::new(1000);
        for &(contender, measure, figure) in figures {
            let mut sheet = Sheet::new([measure]);
            sheet.note(measure, figure);
            results.add(contender, sheet);
        }
        results
    }

    #[test]
    fn the_file_has_medians_under_their_keys_and_can_be_resumed_at_the_same_size() {
        let sample = |figure| (Contender::ArcTuned, Measure::CleanupP99Seconds, figure);
        let text = results(&[sample(9.0), sample(1.0), sample(2.0)]).json().unwrap();
        let samples = json!({"cleanup_p99_seconds": [9.0, 1.0, 2.0]});
        assert_eq!(
            serde_json::from_str::<Value>(&text).unwrap(),
            json!({"arc_tuned": {"cleanup_p99_seconds": 2.0, "jobs": 1000, "samples": samples}})
        );
        assert_eq!(Results::parse(&text, 1000).unwrap().json().unwrap(), text);
        assert!(Results::parse(&text, 50).is_err());
    }

    #[test]
    fn the_middle_and_the_tail() {
        let thousand: Vec<_> = (1..=1000).rev().map(f64::from).collect();
        assert_eq!([median(&thousand), p99(&thousand)], [Some(500.5), Some(990.0)]);
        assert_eq!([median(&[3.0]), p99(&[3.0])], [Some(3.0); 2]);
        assert_eq!([median(&[]), p99(&[])], [None; 2]);
    }
}
