//! The log: one line for each message, on standard error.

use std::fmt;
use std::io::{self, IsTerminal};

use tracing::Subscriber;
use tracing::field::Field;
use tracing::level_filters::LevelFilter;
use tracing_subscriber::Layer;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt::{MakeWriter, format};
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::util::{SubscriberInitExt, TryInitError};

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Level {
    Debug,
    Info,
    #[value(alias = "warning")]
    Warn,
    Error,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
pub enum Format {
    Text,
    Json,
}

pub(crate) fn init(level: Level, format: Format) -> Result<(), TryInitError> {
    let colour = io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none();
    subscriber(level, format, colour, io::stderr).try_init()
}

pub fn subscriber<W>(level: Level, format: Format, colour: bool, writer: W) -> impl Subscriber + Send + Sync
where
    W: for<'w> MakeWriter<'w> + Send + Sync + 'static,
{
    let lines = tracing_subscriber::fmt::layer().with_writer(writer).with_ansi(colour);
    let lines = match format {
        Format::Text => lines.fmt_fields(format::debug_fn(write_field)).with_target(false).boxed(),
        Format::Json => lines.json().flatten_event(true).with_span_list(false).boxed(),
    };
    tracing_subscriber::registry().with(lines).with(filter(level))
}

fn filter(level: Level) -> Targets {
    let level = match level {
        Level::Debug => LevelFilter::DEBUG,
        Level::Info => LevelFilter::INFO,
        Level::Warn => LevelFilter::WARN,
        Level::Error => LevelFilter::ERROR,
    };
    Targets::new()
        .with_target("paddock", level)
        // Below warnings, HTTP libraries print URLs, headers and bodies, and those hold tokens.
        .with_default(level.min(LevelFilter::WARN))
        // It warns with the whole of a reply that it cannot decode, which may be a Secret.
        .with_target("kube_client", LevelFilter::ERROR)
        // It logs a bare error for each 5xx, which we retry and report ourselves.
        .with_target("octocrab", LevelFilter::OFF)
}

/// Escapes control characters, so that a job's name can neither forge a line nor drive a terminal.
fn write_field(line: &mut format::Writer<'_>, field: &Field, value: &dyn fmt::Debug) -> fmt::Result {
    match field.name() {
        "message" => {}
        name if name.starts_with("log.") => return Ok(()),
        name => write!(line, " {name}=")?,
    }
    format!("{value:?}").chars().try_for_each(|c| {
        if c.is_control() { write!(line, "{}", c.escape_default()) } else { line.write_char(c) }
    })
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use parking_lot::Mutex;
    use serde_json::Value;

    use super::*;

    #[derive(Clone, Default)]
    struct Captured(Arc<Mutex<Vec<u8>>>);

    impl io::Write for Captured {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            self.0.lock().write(bytes)
        }

        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }

    fn logged(level: Level, format: Format, log: impl FnOnce()) -> String {
        let captured = Captured::default();
        let writer = captured.clone();
        tracing::subscriber::with_default(subscriber(level, format, false, move || writer.clone()), log);
        String::from_utf8(captured.0.lock().clone()).unwrap()
    }

    #[test]
    fn text_escapes_control_characters_everywhere() {
        let name = "a\nb\x1b[2J";
        let log = logged(Level::Info, Format::Text, || {
            tracing::info_span!("job", %name).in_scope(|| tracing::info!(%name, "started {name}"));
        });
        assert_eq!(log.matches(r"a\nb\u{1b}[2J").count(), 3, "{log}");
        assert_eq!(log.matches(char::is_control).collect::<String>(), "\n");
    }

    #[test]
    fn json_has_fields_at_the_top() {
        let log = logged(Level::Info, Format::Json, || tracing::warn!(runner = "a\nb", "gone"));
        let line: Value = serde_json::from_str(&log).unwrap();
        assert_eq!([&line["level"], &line["message"], &line["runner"]], ["WARN", "gone", "a\nb"]);
    }

    #[test]
    fn debug_is_for_our_own_messages() {
        let log = logged(Level::Debug, Format::Text, || {
            tracing::debug!(target: "paddock_listener::session", "ours");
            tracing::debug!(target: "h2::codec", "secret");
            tracing::info!(target: "reqwest", "secret");
            tracing::warn!(target: "kube_client::client", "secret");
            tracing::warn!(target: "kube_runtime::watcher", "theirs");
        });
        let messages: Vec<_> = log.lines().filter_map(|line| line.rsplit(' ').next()).collect();
        assert_eq!(messages, ["ours", "theirs"]);
    }
}
