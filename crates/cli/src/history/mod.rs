//! The commands that read past jobs from the history service: `history`, `report`, and `why` with a link.

mod causes;
mod connection;
mod csv;
#[cfg(test)]
mod examples;
mod link;
pub mod list;
pub mod report;
mod selection;
pub mod story;

pub use connection::Location;
pub use link::Link;

/// To a tenth of a second while that matters.
fn duration(seconds: f64) -> String {
    let whole = seconds.round();
    match whole {
        _ if seconds < 9.95 => format!("{}s", (seconds * 10.0).round() / 10.0),
        ..120.0 => format!("{whole}s"),
        ..3600.0 => format!("{}m{:02}s", (whole / 60.0).floor(), whole % 60.0),
        _ => format!("{}h{:02}m", (whole / 3600.0).floor(), (whole % 3600.0 / 60.0).floor()),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn durations_are_as_precise_as_is_useful() {
        let shown = [0.04, 2.0, 2.46, 9.96, 119.4, 119.6, 3599.6, 90_000.0].map(super::duration);
        assert_eq!(shown, ["0s", "2s", "2.5s", "10s", "119s", "2m00s", "1h00m", "25h00m"]);
    }
}
