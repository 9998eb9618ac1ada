//! The flags that every service takes.

use std::net::SocketAddr;
use std::time::Duration;

use jiff::fmt::friendly::SpanParser;

use crate::logs;
use crate::metrics::Exposure;

/// The flags that every service takes. Flatten them into the binary's own.
#[derive(Clone, Debug, clap::Args)]
#[command(about = None, long_about = None)]
#[group(skip)] // its name would clash with that of a binary's own `Options`
pub struct Options {
    /// The least severe messages to log
    #[arg(long, value_name = "LEVEL", default_value = "info", ignore_case = true)]
    pub(crate) log_level: logs::Level,

    /// How to write the log
    #[arg(long, value_name = "FORMAT", default_value = "text", ignore_case = true)]
    pub(crate) log_format: logs::Format,

    /// Where to serve /healthz, /readyz and /metrics; 0.0.0.0 includes IPv6 where the host has it
    #[arg(long, value_name = "ADDRESS", default_value = "0.0.0.0:8080")]
    pub(crate) http_addr: SocketAddr,

    /// The namespace that Paddock is installed in [default: the Kubernetes configuration's]
    #[arg(long, env = "POD_NAMESPACE", value_parser = parse_name)]
    pub(crate) namespace: Option<String>,

    /// A namespace to serve; repeat for several [default: all]
    #[arg(long, value_name = "NAMESPACE", value_delimiter = ',', value_parser = parse_name)]
    pub(crate) watch_namespace: Vec<String>,

    /// The name of this installation, which its Leases start with
    #[arg(long, value_name = "NAME", default_value = "paddock", value_parser = parse_name)]
    pub(crate) installation: String,

    #[command(flatten)]
    pub(crate) metrics: Exposure,
}

/// Parses a flag such as `90s`, `15m` or `1h30m`.
pub fn parse_duration(text: &str) -> Result<Duration, String> {
    const LONGEST: Duration = Duration::from_hours(365 * 24);

    match SpanParser::new().parse_unsigned_duration(text.trim().to_ascii_lowercase()) {
        // Callers add these to instants, and that panics on overflow.
        Ok(duration) if duration > LONGEST => Err("a duration can be a year at most".into()),
        Ok(duration) => Ok(duration),
        Err(_) => Err("expected hours, minutes and seconds, such as 90s, 15m or 1h30m".into()),
    }
}

/// These names end up in the paths of API calls.
fn parse_name(text: &str) -> Result<String, &'static str> {
    let name = text.trim().to_ascii_lowercase();
    let is_label = |label: &str| {
        (1..=63).contains(&label.len())
            && label.trim_matches('-') == label
            && label.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')
    };
    if name.split('.').all(is_label) {
        Ok(name)
    } else {
        Err("expected a Kubernetes name: up to 63 letters, digits and inner hyphens")
    }
}

#[cfg(test)]
mod tests {
    use clap::Parser;

    use super::*;

    #[derive(Debug, Parser)]
    struct Flags {
        #[command(flatten)]
        options: Options,
    }

    fn parse(flags: &[&str]) -> Result<Options, clap::Error> {
        Flags::try_parse_from(["service"].iter().chain(flags)).map(|flags| flags.options)
    }

    #[test]
    fn durations_are_written_as_in_go() {
        for (text, millis) in [("90s", 90_000), ("15m", 900_000), (" 1H30M\n", 5_400_000), ("1.5s", 1500)] {
            assert_eq!(parse_duration(text), Ok(Duration::from_millis(millis)), "{text}");
        }
    }

    #[test]
    fn a_duration_needs_a_unit_and_a_sane_size() {
        for text in ["", "15", "-5m", "soon", "2 months", "9000h", "18446744073709551615s"] {
            assert!(parse_duration(text).is_err(), "{text}");
        }
    }

    #[test]
    fn case_spaces_and_commas_do_not_matter() {
        let options =
            parse(&["--log-level=WARN", "--watch-namespace=CI, web", "--watch-namespace=ml"]).unwrap();
        assert_eq!(options.log_level, logs::Level::Warn);
        assert_eq!(options.watch_namespace, ["ci", "web", "ml"]);
    }

    #[test]
    fn a_namespace_must_be_a_name() {
        for name in ["", "a/b", "..", "-ci", "ci?watch=true"] {
            let error = parse(&[&format!("--watch-namespace={name}")]).unwrap_err();
            assert!(error.to_string().contains("expected a Kubernetes name"), "{name}: {error}");
        }
    }

    proptest::proptest! {
        #[test]
        fn a_duration_is_the_sum_of_its_parts(hours in 0_u64..9000, minutes in 0_u64..999, millis in 0_u64..9999) {
            let sum = Duration::from_millis((hours * 60 + minutes) * 60_000 + millis);
            let expected = Some(sum).filter(|sum| *sum <= Duration::from_hours(365 * 24));
            assert_eq!(parse_duration(&format!("{hours}h{minutes}m{millis}ms")).ok(), expected);
        }

        #[test]
        fn an_accepted_name_is_one_segment_of_a_path(text in "[a-zA-Z./%? -]{0,6}") {
            if let Ok(name) = parse_name(&text) {
                assert!(!name.contains(['/', '%', '?', ' ']) && !name.starts_with('.') && !name.is_empty());
            }
        }
    }
}
