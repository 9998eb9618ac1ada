//! Where a runner sends its steps' states and logs.

use axum::Json;
use axum::body::Bytes;
use axum::extract::DefaultBodyLimit;
use axum::routing::{post, put};
use http::StatusCode;
use serde_json::{Value, json};

use super::gate::Routes;
use super::request::Call;
use super::run_service::admit;
use crate::Endpoint;
use crate::world::Outcome;

/// The runner cuts a log into blocks at the first line's end after 2 MiB.
const MAX_BLOCK: usize = 16 << 20;

pub(super) fn routes(routes: Routes) -> Routes {
    let upload = put(upload).layer(DefaultBodyLimit::max(MAX_BLOCK));
    routes.add(Endpoint::RunnerResults, "/twirp/{*method}", post(call_method)).add(
        Endpoint::RunnerResults,
        "/blobs/{kind}",
        upload,
    )
}

/// Says where to upload when asked, and accepts everything else.
async fn call_method(call: Call) -> Outcome<Json<Value>> {
    admit(&call)?;
    let token = call.bearer()?;
    let blob = |kind| format!("{}/blobs/{kind}?sig={token}", call.origin);
    Ok(Json(match call.path.rsplit('/').next().unwrap_or_default() {
        "GetStepLogsSignedBlobURL" => json!({ "logs_url": blob("step") }),
        "GetJobLogsSignedBlobURL" => json!({ "logs_url": blob("job") }),
        "GetStepSummarySignedBlobURL" => {
            json!({ "summary_url": blob("summary"), "soft_size_limit": 1 << 20 })
        }
        _ => json!({ "ok": true }),
    }))
}

/// Keeps only the steps' logs, which the job's own log repeats.
async fn upload(call: Call, body: Bytes) -> Outcome<StatusCode> {
    let job = admit(&call)?;
    if call.path.ends_with("/step") {
        call.world().append_output(job, &as_shown(&String::from_utf8_lossy(&body)));
    }
    Ok(StatusCode::CREATED)
}

/// A step's log without timestamps and markers, and without the runner's echo of the script, in which a test
/// would find the words that it expects the script to print.
fn as_shown(log: &str) -> String {
    let mut shown = String::new();
    let mut in_echo = false;
    for line in log.trim_start_matches('\u{feff}').split_inclusive('\n').map(without_timestamp) {
        match line.strip_prefix("##[").and_then(|rest| rest.split_once(']')) {
            Some(("group", title)) if title.starts_with("Run ") => in_echo = true,
            Some(("endgroup", _)) => in_echo = false,
            _ if in_echo => {}
            Some(("group", title)) => shown.push_str(title),
            Some(("error", text)) => shown.extend(["Error: ", text]),
            Some(("warning", text)) => shown.extend(["Warning: ", text]),
            _ => shown.push_str(line),
        }
    }
    shown
}

fn without_timestamp(line: &str) -> &str {
    let stamped = line.split_once(' ').filter(|(time, _)| time.parse::<jiff::Timestamp>().is_ok());
    stamped.map_or(line, |(_, text)| text)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_log_shows_what_the_script_printed_and_not_the_script() {
        let lines = [
            "##[group]Run echo hello; exit 3",
            "shell: /bin/bash -e {0}",
            "##[endgroup]",
            "hello",
            "##[error]Process completed with exit code 3.",
        ];
        let log = lines.map(|line| format!("2025-05-18T09:30:00.1234567Z {line}\n")).concat();
        let shown = super::as_shown(&format!("\u{feff}{log}"));
        assert_eq!(shown, "hello\nError: Process completed with exit code 3.\n");
    }
}
