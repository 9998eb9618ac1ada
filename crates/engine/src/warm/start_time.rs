//! How long a new runner takes until it can have a job, measured by the jobs that wait for one.

use std::collections::VecDeque;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::real;

/// What is learnt before the first measurement is for this start time.
const USUAL: i64 = 60;
/// A job that waits for less may have found an idle runner, whose start it says nothing about.
const DISPATCH: i64 = 8;
/// A longer start is an outage.
const LONGEST: i64 = 20 * 60;
const MOST_SAMPLES: u8 = 200;
const MOST_RUNNERS: u32 = 25_000;

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct StartTime {
    mean: f64,
    samples: u8,
    /// What a start takes on a node that is up and has the images. The quickest starts show it, and so do the jobs
    /// that come for a placeholder.
    on_warm_node: Option<f64>,
    #[serde(skip)]
    has_placeholders: bool,
    /// When each runner without a job was asked for. Jobs take the oldest, and the newest go first.
    #[serde(skip)]
    asked_at: VecDeque<i64>,
}

impl StartTime {
    pub fn measured(&self) -> Option<Duration> {
        Duration::try_from_secs_f64(self.mean.clamp(1.0, real(LONGEST)).round())
            .ok()
            .filter(|_| self.samples > 0)
    }

    pub fn or_usual(&self) -> i64 {
        self.measured().and_then(|it| it.as_secs().try_into().ok()).unwrap_or(USUAL)
    }

    /// Whether a node that is held for a job saves it three quarters of its wait.
    pub fn is_mostly_for_the_node(&self) -> bool {
        self.on_warm_node.is_some_and(|it| 4.0 * it <= self.mean)
    }

    /// `runners` includes any placeholders.
    pub fn resize(&mut self, runners: u32, has_placeholders: bool, now: i64) {
        self.has_placeholders = has_placeholders;
        self.asked_at.resize(runners.min(MOST_RUNNERS) as usize, now);
    }

    pub fn taken(&mut self, queued_at: i64, now: i64) {
        // A runner that is older than a start was idle, however long GitHub took to give it the job.
        let oldest = queued_at - self.or_usual();
        let was_awaited =
            |asked_at: &i64| *asked_at >= queued_at || *asked_at >= oldest && now - queued_at > DISPATCH;
        let Some(asked_at) = self.asked_at.pop_front() else { return };
        let (sample, wait) = (now - asked_at, now - queued_at);
        if was_awaited(&asked_at) && (1..=LONGEST).contains(&sample) {
            self.samples = self.samples.saturating_add(1).min(MOST_SAMPLES);
            self.mean += (real(sample) - self.mean) / f64::from(self.samples);
            if self.on_warm_node.is_none_or(|it| real(sample) < it) {
                self.note_warm_start(sample);
            }
        } else if self.has_placeholders && asked_at < oldest && wait > DISPATCH {
            self.note_warm_start(wait.min(self.or_usual()));
        }
    }

    fn note_warm_start(&mut self, seconds: i64) {
        let before = self.on_warm_node.unwrap_or(real(seconds));
        self.on_warm_node = Some(before + (real(seconds) - before) / 4.0);
    }
}
