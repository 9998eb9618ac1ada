//! Which hours of the week have jobs. They are in UTC, and follow a change of the clocks within some weeks.

use serde::{Deserialize, Serialize};

const HOURS: usize = 7 * 24;
/// An hour has six, and keeps two fifths of what it saw three weeks ago.
pub const SLICE: i64 = 600;
const KEPT_EACH_SLICE: f64 = 0.95;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
pub enum Hour {
    Quiet,
    #[default]
    Usual,
    Busy,
}

/// For each hour, its slices that had a job, and all its slices.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct Week(Vec<[f64; 2]>);

impl Week {
    pub fn note(&mut self, at: i64, had_job: bool) {
        self.0.resize(HOURS, [0.0; 2]);
        if let Some([with_job, all]) = self.0.get_mut(hour_of(at)) {
            *with_job = *with_job * KEPT_EACH_SLICE + f64::from(u8::from(had_job));
            *all = *all * KEPT_EACH_SLICE + 1.0;
        }
    }

    /// An hour that has seldom been seen is judged by the same hour of other days, and by the rest of its own day.
    pub fn judge(&self, at: i64) -> Hour {
        let hour = hour_of(at);
        let usual = self.share(0..HOURS, 0.5, 1.0);
        let by_time = self.share((0..7).map(|day| hour + 24 * day), usual, 6.0);
        let by_day = self.share(hour + HOURS - 12..hour + HOURS + 12, usual, 24.0);
        match self.share(hour..=hour, by_time * by_day / usual, 6.0) / usual {
            ..0.5 => Hour::Quiet,
            1.4.. => Hour::Busy,
            _ => Hour::Usual,
        }
    }

    /// Of the slices with a job. The `guess` counts as much as `weight` slices.
    fn share(&self, hours: impl Iterator<Item = usize>, guess: f64, weight: f64) -> f64 {
        let seen = hours.filter_map(|hour| self.0.get(hour % HOURS));
        let [with_job, all] = seen.fold([guess * weight, weight], |[a, b], [c, d]| [a + c, b + d]);
        with_job / all
    }
}

fn hour_of(at: i64) -> usize {
    usize::try_from(at / 3600).unwrap_or(0) % HOURS
}
