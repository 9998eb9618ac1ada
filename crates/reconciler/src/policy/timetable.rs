//! Reads a timetable as it was written. A fault anywhere spoils it whole, since its windows hide one another.

use jiff::civil::{Date, Time, Weekday};
use paddock_api::{self as api, ClockText, TimetableWindow};
use paddock_engine::timetable::{Timetable, Window, zone};

const DAY_NAMES: [&str; 7] = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];

pub fn read(spec: &api::Timetable) -> Result<Timetable, String> {
    let zone = zone(spec.time_zone.trim()).ok_or_else(|| {
        format!("{:?} is not a time zone; use a name such as Europe/Berlin", spec.time_zone)
    })?;
    let read = |it: &TimetableWindow| window(it).map_err(|why| format!("in the window {:?}, {why}", it.name));
    Ok(Timetable { zone, windows: spec.windows.iter().map(read).collect::<Result<_, _>>()? })
}

fn window(spec: &TimetableWindow) -> Result<Window, String> {
    let runners = |number: Option<i32>| number.map(|it| it.try_into().unwrap_or(0));
    let first_date = date(spec.first_date.as_deref())?.unwrap_or(Date::MIN);
    Ok(Window {
        name: spec.name.clone(),
        days: spec.days.iter().map(|it| days(it)).collect::<Result<Vec<_>, _>>()?.concat(),
        dates: first_date..=date(spec.last_date.as_deref())?.unwrap_or(Date::MAX),
        start: time(spec.start.as_ref())?,
        end: time(spec.end.as_ref().filter(|it| it.0 != "24:00"))?,
        min: runners(spec.min_runners),
        max: runners(spec.max_runners),
    })
}

/// A day, or a range of them, which may run over the week's end.
fn days(text: &str) -> Result<Vec<Weekday>, String> {
    let day = |name: &str| {
        let name = name.trim().to_lowercase();
        let mut week = Weekday::Monday.cycle_forward().zip(DAY_NAMES);
        let found = week.find(|(_, full)| name.len() >= 3 && full.starts_with(&name));
        found
            .map(|(day, _)| day)
            .ok_or_else(|| format!("{text:?} is not a day such as Mon, or a range such as Mon-Fri"))
    };
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    let (first, last) = (day(first)?, day(last)?);
    Ok(first.cycle_forward().take_while(|day| *day != last).chain([last]).collect())
}

fn date(text: Option<&str>) -> Result<Option<Date>, String> {
    text.map(|text| text.parse().map_err(|_| format!("{text:?} is not a date"))).transpose()
}

fn time(text: Option<&ClockText>) -> Result<Time, String> {
    let Some(ClockText(text)) = text else { return Ok(Time::midnight()) };
    let parsed = text.parse().or_else(|_| format!("0{text}").parse());
    parsed.map_err(|_| format!("{text:?} is not a time of day"))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn read_window(zone: &str, mut window: Value) -> Result<Window, String> {
        window["name"] = "w".into();
        let spec = serde_json::from_value(json!({ "timeZone": zone, "windows": [window] })).unwrap();
        read(&spec).map(|mut timetable| timetable.windows.remove(0))
    }

    #[test]
    fn what_people_type_is_understood() {
        let window = json!({ "days": [" fri - MON", "Wednesday", "tues"], "start": "8:30", "end": "24:00" });
        let window = read_window(" europe/berlin ", window).unwrap();
        assert_eq!(
            window.days.iter().map(|it| it.to_monday_one_offset()).collect::<Vec<_>>(),
            [5, 6, 7, 1, 3, 2]
        );
        assert_eq!((window.start, window.end), (Time::constant(8, 30, 0, 0), Time::midnight()));
    }

    #[test]
    fn a_fault_names_its_value() {
        for (zone, window, named) in [
            ("Berlin", json!({}), r#""Berlin" is not a time zone"#),
            ("UTC", json!({ "days": ["S"] }), r#"in the window "w", "S" is not a day"#),
            ("UTC", json!({ "days": ["Mon-"] }), "is not a day"),
            ("UTC", json!({ "start": "24:00" }), r#""24:00" is not a time of day"#),
            ("UTC", json!({ "lastDate": "2027-02-30" }), r#""2027-02-30" is not a date"#),
        ] {
            let fault = read_window(zone, window).unwrap_err();
            assert!(fault.contains(named), "{fault}");
        }
    }

    proptest::proptest! {
        #[test]
        fn a_range_of_days_runs_from_its_first_to_its_last(first in 0_usize..7, last in 0_usize..7) {
            let text = format!("{:.3}-{}", DAY_NAMES[first], DAY_NAMES[last]);
            let expected = Weekday::Monday.cycle_forward().skip(first).take((last + 7 - first) % 7 + 1);
            assert_eq!(days(&text), Ok(expected.collect()));
        }

        #[test]
        fn a_time_needs_no_leading_zero(hour in 0_i8..30, minute in 0_i8..70) {
            let read = time(Some(&ClockText(format!("{hour}:{minute:02}"))));
            assert_eq!(read.ok(), Time::new(hour, minute, 0, 0).ok());
        }
    }
}
