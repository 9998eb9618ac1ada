//! Overrides of the minimum, once or recurring. Recurrence is in UTC.

use jiff::tz::Offset;
use jiff::{SignedDuration, Span, Timestamp};

#[derive(Clone, Copy, Debug)]
pub struct Override {
    pub start: Timestamp,
    pub end: Timestamp,
    pub min: Option<u32>,
    pub frequency: Option<Frequency>,
    /// The latest start of a recurring override.
    pub until: Option<Timestamp>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Frequency {
    Daily,
    Weekly,
    Monthly,
    Yearly,
}

impl Frequency {
    fn longest(self) -> SignedDuration {
        let days = match self {
            Self::Daily => 1,
            Self::Weekly => 7,
            Self::Monthly => 31,
            Self::Yearly => 366,
        };
        SignedDuration::from_hours(24 * days)
    }

    /// `periods` after `start`, or the last day of that month if it is too short.
    fn advance(self, start: Timestamp, periods: i64) -> Option<Timestamp> {
        let span = match self {
            Self::Daily => Span::new().try_days(periods),
            Self::Weekly => Span::new().try_weeks(periods),
            Self::Monthly => Span::new().try_months(periods),
            Self::Yearly => Span::new().try_years(periods),
        };
        Offset::UTC.to_timestamp(Offset::UTC.to_datetime(start).checked_add(span.ok()?).ok()?).ok()
    }
}

#[derive(Clone, Copy, Debug)]
struct Window {
    start: Timestamp,
    end: Timestamp,
    min: Option<u32>,
}

impl Override {
    /// Whether one occurrence would run into the next.
    pub fn outlasts_its_period(&self) -> bool {
        self.frequency.is_some_and(|it| self.end.duration_since(self.start) > it.longest())
    }

    /// The first occurrence that has not ended, and the first that has not started.
    fn windows(&self, now: Timestamp) -> impl Iterator<Item = Window> {
        let length = self.end.duration_since(self.start);
        let once = self.frequency.is_none().then_some(self.start);
        let starts =
            once.into_iter().chain(self.frequency.into_iter().flat_map(move |it| self.starts(it, now)));
        let window = move |start: Timestamp| Window {
            start,
            end: start.checked_add(length).unwrap_or(Timestamp::MAX),
            min: self.min,
        };
        starts.map(window).filter(move |it| it.end > now && it.end > it.start).take(2)
    }

    /// From some time before `now`.
    fn starts(&self, frequency: Frequency, now: Timestamp) -> impl Iterator<Item = Timestamp> {
        let skipped = now.duration_since(self.end).as_secs() / frequency.longest().as_secs();
        let day = |time| Offset::UTC.to_datetime(time).day();
        let by_date = matches!(frequency, Frequency::Monthly | Frequency::Yearly);
        (skipped.max(0)..)
            .map_while(move |periods| frequency.advance(self.start, periods))
            .take_while(|start| self.end > self.start && self.until.is_none_or(|until| *start <= until))
            .filter(move |start| !by_date || day(*start) == day(self.start))
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Schedule {
    pub min: u32,
    /// The next change, as ARC words it.
    pub summary: Option<String>,
    pub changes_at: Option<Timestamp>,
}

pub fn evaluate(overrides: &[Override], usual_min: u32, now: Timestamp) -> Schedule {
    let windows = || overrides.iter().flat_map(|it| it.windows(now));
    let active = windows().find(|it| it.start <= now);
    let upcoming = windows().filter(|it| it.start > now).min_by_key(|it| it.start);
    let next = match (active, upcoming) {
        (Some(active), upcoming) if upcoming.is_none_or(|it| active.end < it.start) => {
            Some((usual_min, active.end))
        }
        (_, upcoming) => upcoming.and_then(|it| Some((it.min?, it.start))),
    };
    Schedule {
        min: active.and_then(|it| it.min).unwrap_or(usual_min),
        summary: next.map(|(min, time)| format!("min={min} time={} +0000 UTC", time.strftime("%F %T"))),
        changes_at: active.map(|it| it.end).into_iter().chain(upcoming.map(|it| it.start)).min(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn time(text: &str) -> Timestamp {
        text.parse().or_else(|_| format!("{text}T00:00Z").parse()).unwrap()
    }

    fn entry(start: &str, end: &str, frequency: Option<Frequency>) -> Override {
        Override { start: time(start), end: time(end), min: Some(0), frequency, until: None }
    }

    fn min_at(overrides: &[Override], now: &str) -> u32 {
        evaluate(overrides, 5, time(now)).min
    }

    #[test]
    fn a_single_override_includes_its_start_and_not_its_end() {
        let once = Override { until: Some(time("2020-01-01")), ..entry("2021-05-01", "2021-05-03", None) };
        assert_eq!(["2021-04-30", "2021-05-01", "2021-05-03"].map(|now| min_at(&[once], now)), [5, 0, 5]);
        let over = Schedule { min: 5, summary: None, changes_at: None };
        assert_eq!(evaluate(&[once], 5, time("2021-05-03")), over);
    }

    #[test]
    fn a_weekend_is_summarised_as_arc_does() {
        let weekend = [entry("2021-05-01T00:00+09:00", "2021-05-03T00:00+09:00", Some(Frequency::Weekly))];
        let before = evaluate(&weekend, 5, time("2021-05-20"));
        assert_eq!((before.min, before.changes_at), (5, Some(time("2021-05-21T15:00Z"))));
        assert_eq!(before.summary.unwrap(), "min=0 time=2021-05-21 15:00:00 +0000 UTC");
        let during = evaluate(&weekend, 5, time("2021-05-22"));
        assert_eq!((during.min, during.changes_at), (0, Some(time("2021-05-23T15:00Z"))));
        assert_eq!(during.summary.unwrap(), "min=5 time=2021-05-23 15:00:00 +0000 UTC");
    }

    #[test]
    fn the_last_occurrence_may_start_at_the_limit_and_run_past_it() {
        let daily = entry("2021-05-01", "2021-05-01T08:00Z", Some(Frequency::Daily));
        let daily = [Override { until: Some(time("2031-05-01")), ..daily }];
        assert_eq!(["2031-05-01T07:59Z", "2031-05-02T01:00Z"].map(|now| min_at(&daily, now)), [0, 5]);
    }

    #[test]
    fn dates_that_do_not_exist_are_skipped() {
        let monthly = [entry("2021-01-31", "2021-02-01", Some(Frequency::Monthly))];
        let days = ["2041-02-28", "2041-03-03", "2041-03-31", "2041-04-30"];
        assert_eq!(days.map(|now| min_at(&monthly, now)), [5, 5, 0, 5]);
        let yearly = [entry("2020-02-29", "2020-03-01", Some(Frequency::Yearly))];
        assert_eq!(evaluate(&yearly, 5, time("2021-01-01")).changes_at, Some(time("2024-02-29")));
    }

    #[test]
    fn the_first_active_entry_wins_even_without_a_minimum() {
        let zero = entry("2021-05-01", "2021-05-09", None);
        let blank = Override { min: None, ..entry("2021-05-02", "2021-05-04", None) };
        let days = ["2021-05-01", "2021-05-03", "2021-05-04"];
        assert_eq!(days.map(|now| min_at(&[blank, zero], now)), [0, 5, 0]);
        assert_eq!(evaluate(&[blank, zero], 5, time("2021-05-01")).changes_at, Some(time("2021-05-02")));
    }

    #[test]
    fn extremes_are_harmless() {
        let daily = entry("2021-05-01", "2021-05-02", Some(Frequency::Daily));
        let endless = Override { start: Timestamp::MIN, end: Timestamp::MAX, ..daily };
        assert_eq!([daily, endless].map(|it| it.outlasts_its_period()), [false, true]);
        assert_eq!(min_at(&[endless], "2021-05-01"), 0);
        assert_eq!(min_at(&[Override { end: Timestamp::MIN, ..daily }], "2021-05-01"), 5);
    }
}
