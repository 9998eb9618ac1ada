//! Jobs from a CSV file, as GitHub's API gives them or a spreadsheet has saved them.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use csv::{ReaderBuilder, StringRecord, Trim};
use encoding_rs_io::DecodeReaderBytes;
use jiff::tz::TimeZone;
use jiff::{Timestamp, civil};
use paddock_engine::warm::Run;
use paddock_engine::warm::replay::Job;

use crate::output;

const MOST_BYTES: u64 = 512 << 20;
const COLUMNS: [&str; 4] = ["run_id", "workflow", "started_at", "completed_at"];
const MOST_TITLE_ROWS: usize = 20;
/// A file has the first of these that fits all its times, unless another fits them too and gives other dates.
const DATES: [&str; 7] = ["%Y-%m-%d", "%Y/%m/%d", "%d.%m.%Y", "%m/%d/%Y", "%d/%m/%Y", "%m/%d/%y", "%d/%m/%y"];
const CLOCKS: [&str; 4] = ["%H:%M:%S", "%H:%M", "%I:%M:%S %p", "%I:%M %p"];

/// Its line, and its `COLUMNS`.
type Row = (u64, [String; 4]);

/// Calls `add` for each row, with `None` for a job that never ran or has yet to end.
pub fn read(file: &Path, add: impl FnMut(Option<Job>) -> Result<()>) -> Result<()> {
    let file = File::open(file).context("it cannot be opened. To name a pool, put that before --what-if")?;
    let mut bytes = Vec::new();
    DecodeReaderBytes::new(file).take(MOST_BYTES + 1).read_to_end(&mut bytes)?;
    ensure!(bytes.len() as u64 <= MOST_BYTES, "it has over {} MiB", MOST_BYTES >> 20);
    parse(&String::from_utf8_lossy(&bytes))?.into_iter().try_for_each(add)
}

fn parse(text: &str) -> Result<Vec<Option<Job>>> {
    let mut rows = b",;\t|"
        .iter()
        .find_map(|it| rows(text, *it))
        .with_context(|| format!("no row near its top names the columns {}", COLUMNS.join(", ")))??;
    rows.retain(|(_, row)| row.iter().any(|it| !it.is_empty()));
    let has_ended = |[_, _, started, completed]: &[String; 4]| {
        [started, completed].iter().all(|it| it.contains(char::is_numeric))
    };
    let ended = || rows.iter().filter(|it| has_ended(&it.1));
    let date = date_format(
        &ended()
            .flat_map(|(line, [_, _, started, completed])| [(*line, &**started), (*line, &**completed)])
            .collect::<Vec<_>>(),
    )?;
    let lacks_seconds = ended().count() > 0 && ended().all(|(_, row)| row[2].matches(':').count() == 1);
    if lacks_seconds {
        output::note(
            "The file's times have no seconds, so bursts look sharper than they were, and short jobs count as 30s.",
        );
    }
    let job = |line, [run, workflow, started, completed]: &[String; 4]| {
        let id = run
            .strip_suffix(".0")
            .unwrap_or(run)
            .replace([',', '.', ' ', '\'', '\u{a0}', '\u{202f}'], "")
            .parse();
        let id = id.ok().with_context(|| {
            format!(
                "line {line}: run_id {run:?} is no whole number. In a spreadsheet, format that column as text"
            )
        })?;
        let [started_at, ended_at] = [started, completed].map(|it| time(it, date).unwrap_or_default());
        let ended_at = if lacks_seconds && ended_at == started_at { ended_at + 30 } else { ended_at };
        // GitHub ends a skipped job when it starts, or just before.
        Ok((started_at < ended_at).then_some(Job {
            run: Run::new(id, "", workflow),
            queued_at: started_at,
            started_at,
            ended_at,
        }))
    };
    rows.iter().map(|(line, row)| if has_ended(row) { job(line, row) } else { Ok(None) }).collect()
}

/// `None` if this delimiter shows no such heading.
fn rows(text: &str, delimiter: u8) -> Option<Result<Vec<Row>>> {
    let reader = ReaderBuilder::new()
        .delimiter(delimiter)
        .has_headers(false)
        .flexible(true)
        .trim(Trim::All)
        .from_reader(text.as_bytes());
    let mut records = reader.into_records();
    let places_in = |row: &StringRecord| {
        let [a, b, c, d] = COLUMNS
            .map(|name| row.iter().position(|it| it.replace([' ', '-'], "_").eq_ignore_ascii_case(name)));
        Some([a?, b?, c?, d?])
    };
    let places = records.by_ref().take(MOST_TITLE_ROWS).find_map(|row| places_in(&row.ok()?))?;
    // Files that were joined repeat their heading.
    let rows = records.filter(|row| row.as_ref().ok().and_then(places_in).is_none()).map(|row| {
        let row = row?;
        Ok((
            row.position().map_or(0, csv::Position::line),
            places.map(|it| row.get(it).unwrap_or_default().to_owned()),
        ))
    });
    Some(rows.collect())
}

fn date_format(times: &[(u64, &str)]) -> Result<&'static str> {
    let mut formats = DATES.to_vec();
    for (line, text) in times.iter().filter(|it| time(it.1, "").is_none()) {
        formats.retain(|format| time(text, format).is_some());
        ensure!(
            !formats.is_empty(),
            "line {line}: {text:?} is no time, or is written unlike those before. Write it like 2026-05-29T17:10:33Z"
        );
    }
    let first = formats.first().copied().unwrap_or_default();
    let differs = |text: &str| formats.iter().any(|other| time(text, other) != time(text, first));
    match times.iter().find(|it| time(it.1, "").is_none() && differs(it.1)) {
        Some((line, text)) => {
            bail!("line {line}: {text:?} may have the day or the month first. Write dates like 2026-05-29")
        }
        None => Ok(first),
    }
}

/// A time without a zone counts as UTC, which only shifts the week.
fn time(text: &str, date: &str) -> Option<i64> {
    let local = || {
        let spelt = || {
            CLOCKS.iter().find_map(|clock| civil::DateTime::strptime(format!("{date} {clock}"), text).ok())
        };
        let local = text.parse::<civil::DateTime>().ok().filter(|_| text.contains(':')).or_else(spelt)?;
        TimeZone::UTC.to_timestamp(local).ok().filter(|_| local.year() > 2000)
    };
    text.parse().ok().or_else(local).map(Timestamp::as_second)
}

#[cfg(test)]
mod tests {
    use super::*;

    const HEADING: &str = "run_id,workflow,job_name,started_at,completed_at\n";

    #[test]
    fn a_spreadsheets_file_gives_the_same_jobs_as_a_clean_one() {
        let started_at = "2026-05-29T17:10:00Z".parse::<Timestamp>().unwrap().as_second();
        let job = Job {
            run: Run::new(1234, "", "CI"),
            queued_at: started_at,
            started_at,
            ended_at: started_at + 60,
        };
        for text in [
            format!("{HEADING}1234,CI,\"a, b\",2026-05-29T17:10:00Z,2026-05-29T19:11:00+02:00\n,,,,\n{HEADING}"),
            format!("{HEADING}\"1,234\",CI,a,5/29/2026 5:10 PM,5/29/2026 5:11:00 PM"),
            format!("{HEADING}1234.0,CI,a,29/05/26 17:10,2026-05-29 17:11:00"),
            "Jobs of May\r\n\r\nCompleted At;Run ID;workflow;started_at\r\n29.05.2026 17:11; 1234 ;CI;29.05.2026 17:10\r\n".into(),
        ] {
            assert_eq!(parse(&text).unwrap(), [Some(job)], "{text}");
        }
    }

    #[test]
    fn a_job_that_never_ran_is_left_out() {
        let rows = "1,CI,a,2026-05-29T17:10:00Z,null\n1,CI,b,2026-05-29T17:10:01Z,2026-05-29T17:10:00Z";
        assert_eq!(parse(&format!("{HEADING}{rows}")).unwrap(), [None, None]);
    }

    #[test]
    fn what_would_be_a_guess_is_refused_with_its_line() {
        for (row, words) in [
            ("1,CI,a,01/02/2026 10:00,01/02/2026 10:05", "line 2: \"01/02/2026 10:00\" may have the day"),
            ("2.66512E+10,CI,a,2026-05-29 17:10,2026-05-29 17:11", "line 2: run_id"),
            ("1,CI,a,2026-05-29,2026-05-30", "line 2: \"2026-05-29\" is no time"),
        ] {
            let error = parse(&format!("{HEADING}{row}")).unwrap_err().to_string();
            assert!(error.contains(words), "{error}");
        }
        assert!(parse("run_id,started_at").unwrap_err().to_string().contains("completed_at"));
    }
}
