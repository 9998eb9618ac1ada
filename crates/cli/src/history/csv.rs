//! Records as CSV. A column is named like its field in the JSON.

use paddock_engine::history::Record;
use serde_json::{Value, json};

use crate::output::printable;

const COLUMNS: [&str; 32] = [
    "namespace",
    "pool",
    "poolKind",
    "repository",
    "workflow",
    "name",
    "runId",
    "jobId",
    "result",
    "ending",
    "endingDetail",
    "rerun",
    "queuedAt",
    "startedAt",
    "endedAt",
    "waitSeconds",
    "waitIsPartial",
    "runSeconds",
    "phases.held",
    "phases.node",
    "phases.image",
    "phases.runnerStart",
    "pod",
    "node",
    "image",
    "runnerVersion",
    "requests.cpu",
    "requests.memoryBytes",
    "requests.gpu",
    "peak.cpu",
    "peak.memoryBytes",
    "id",
];

pub fn of(records: &[Record], with_heading: bool) -> anyhow::Result<String> {
    let mut writer = ::csv::Writer::from_writer(Vec::new());
    if with_heading {
        writer.write_record(COLUMNS)?;
    }
    for record in records.iter().map(|it| json!(it)) {
        writer.write_record(COLUMNS.map(|column| cell(column.split('.').try_fold(&record, Value::get))))?;
    }
    Ok(String::from_utf8(writer.into_inner()?)?)
}

fn cell(value: Option<&Value>) -> String {
    match value {
        None | Some(Value::Null) => String::new(),
        Some(Value::String(text)) => match printable(text) {
            // A spreadsheet would run this as a formula.
            text if text.trim_start().starts_with(['=', '+', '-', '@']) => format!("'{text}"),
            text => text,
        },
        Some(other) => other.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::history::examples;

    #[test]
    fn a_name_stays_text_and_every_column_is_a_field() {
        let full = json!(examples::jobs()[0]);
        assert_eq!(COLUMNS.into_iter().find(|it| it.split('.').try_fold(&full, Value::get).is_none()), None);

        let named = Record {
            name: Some("=1+1,\"x\"".into()),
            workflow: Some("\u{202e}@a".into()),
            ..Record::default()
        };
        assert!(of(&[named], false).unwrap().starts_with(",,,,'@a,\"'=1+1,\"\"x\"\"\",,"));
    }
}
