//! `paddock status --watch`.

use std::time::{Duration, Instant};

use super::Report;
use crate::cluster::Cluster;
use crate::output::{self, Line, Output, Screen, Tone};
use crate::pools::Snapshot;

const SHORTEST_PAUSE: Duration = Duration::from_secs(2);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
/// A large cluster is read less often, so that watching takes a small share of the API server's time.
const PAUSE_PER_READ: u32 = 5;

/// Redraws a terminal. Anything else gets the whole list again whenever it has changed. A failure to read is
/// shown and outlasted.
pub async fn follow(
    cluster: &Cluster,
    namespace: Option<&str>,
    first: Snapshot,
    output: Output,
) -> anyhow::Result<()> {
    let screen = Screen::find().filter(|_| !output.is_json());
    let (mut snapshot, mut failure) = (first, None::<String>);
    let (mut shown, mut pause) = (String::new(), SHORTEST_PAUSE);
    loop {
        let report = Report::of(&snapshot);
        let (mut page, json) = (report.describe(namespace, snapshot.now), serde_json::to_string(&report)?);
        let trouble = failure.take().map(|it| Line::toned(Tone::Warning, "not up to date: ").plain(it));
        if let Some(screen) = &screen {
            if let Some(trouble) = trouble {
                page.gap();
                page.line(trouble);
            }
            screen.draw(&page)?;
        } else if let Some(trouble) = trouble {
            output::note(trouble);
        } else if json != shown {
            page.gap();
            if output.is_json() { output::json_line(&report) } else { output::print(&page) }?;
            shown = json;
        }
        if output::is_unread() {
            return Ok(());
        }

        tokio::time::sleep(pause).await;
        let started = Instant::now();
        match Snapshot::take(cluster, namespace).await {
            Ok(latest) => snapshot = latest,
            Err(error) => failure = Some(error.to_string()),
        }
        pause = (started.elapsed() * PAUSE_PER_READ).clamp(SHORTEST_PAUSE, LONGEST_PAUSE);
    }
}
