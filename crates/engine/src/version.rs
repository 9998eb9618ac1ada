//! The version of GitHub's runner, which GitHub refuses some weeks after the next one's release.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};

use crate::time::after;

const WARN_BEFORE: SignedDuration = SignedDuration::from_hours(14 * 24);
/// A node that has had no runner for this long may be gone.
const REMEMBER_NODES_FOR: Duration = Duration::from_hours(1);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Version([u16; 3]);

impl Version {
    pub fn parse(text: &str) -> Option<Self> {
        let numbers: Option<Vec<u16>> = text.split('.').map(|it| it.parse().ok()).collect();
        numbers?.try_into().ok().map(Self)
    }

    /// The runner prints it once it has connected. A job can print the same words, but only later.
    pub fn in_log(log: &str) -> Option<Self> {
        Self::parse(log.split_once("Current runner version: '")?.1.split_once('\'')?.0)
    }

    /// GitHub's and ARC's images have it in their tag. A version such as 2.1.0 is an image's own.
    pub fn in_tag(image: &str) -> Option<Self> {
        let mut versions =
            tag(image)?.split(['-', '_']).filter_map(|part| Self::parse(part.trim_start_matches('v')));
        versions.find(|it| matches!(it.0, [2, 100..=999, _]))
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [major, minor, patch] = self.0;
        write!(f, "{major}.{minor}.{patch}")
    }
}

fn tag(image: &str) -> Option<&str> {
    Some(image.split('@').next()?.rsplit('/').next()?.split_once(':')?.1)
}

/// From when an expiry is worth a warning.
pub fn warning_begins_at(expires_at: Timestamp) -> Timestamp {
    expires_at.checked_sub(WARN_BEFORE).unwrap_or(Timestamp::MIN)
}

/// Whether a new pod of the same template can have a newer runner.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Freshness {
    /// The image is pinned by a digest or a version, or is never pulled.
    #[default]
    Fixed,
    /// Each pod gets what the tag points to now.
    Pulled,
    /// Each pod gets what the tag pointed to when its node first pulled it.
    Cached,
}

impl Freshness {
    /// `pull_policy` is empty for Kubernetes' default.
    pub fn of(image: &str, pull_policy: &str) -> Self {
        match (pull_policy, tag(image)) {
            _ if image.contains('@') || Version::in_tag(image).is_some() => Self::Fixed,
            ("Never", _) => Self::Fixed,
            ("Always", _) | ("", None | Some("latest")) => Self::Pulled,
            _ => Self::Cached,
        }
    }
}

/// The version in each node's copy of one tag, by the last pod that started there.
#[derive(Debug, Default)]
pub struct NodeCopies(BTreeMap<String, Sighting>);

#[derive(Clone, Copy, Debug)]
struct Sighting {
    started_at: Timestamp,
    version: Version,
    seen_at: Timestamp,
}

impl NodeCopies {
    pub fn note(&mut self, node: &str, version: Version, started_at: Timestamp, now: Timestamp) {
        let seen = Sighting { started_at, version, seen_at: now };
        let known = self.0.entry(node.to_owned()).or_insert(seen);
        *known = if started_at >= known.started_at { seen } else { Sighting { seen_at: now, ..*known } };
    }

    /// The nodes that are behind another, each with its version.
    pub fn stale(&mut self, now: Timestamp) -> Vec<(String, Version)> {
        self.0.retain(|_, it| now < after(it.seen_at, REMEMBER_NODES_FOR));
        let newest = self.0.values().map(|it| it.version).max();
        self.0
            .iter()
            .filter(|(_, it)| Some(it.version) < newest)
            .map(|(node, it)| (node.clone(), it.version))
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::time::at;

    #[test]
    fn the_runners_own_line_counts_and_not_a_jobs() {
        let log =
            "√ Connected to GitHub\n\nCurrent runner version: '2.329.0'\nCurrent runner version: '9.9.9'";
        assert_eq!(Version::in_log(log).unwrap().to_string(), "2.329.0");
        assert_eq!(Version::in_log("Current runner version: '../../x'"), None);
        assert!(Version::parse("2.99.0") < Version::parse("2.100.0"));
    }

    #[test]
    fn only_a_tag_that_can_move_and_is_pulled_can_bring_a_newer_runner() {
        for (image, policy, expected) in [
            ("host:5000/runner", "", Freshness::Pulled),
            ("runner:latest", "", Freshness::Pulled),
            ("runner:stable", "Always", Freshness::Pulled),
            ("runner:stable", "", Freshness::Cached),
            ("runner:latest", "IfNotPresent", Freshness::Cached),
            ("runner:latest", "Never", Freshness::Fixed),
            ("runner:2.329.0", "Always", Freshness::Fixed),
            ("runner:latest@sha256:ab", "Always", Freshness::Fixed),
        ] {
            assert_eq!(Freshness::of(image, policy), expected, "{image} {policy}");
        }
    }

    #[test]
    fn a_node_is_stale_until_it_starts_a_newer_runner_or_has_none_for_an_hour() {
        let (mut nodes, old, new) = (NodeCopies::default(), Version([2, 328, 0]), Version([2, 329, 0]));
        for (node, version, started) in
            [("a", old, 1), ("b", new, 2), ("c", new, 3), ("c", old, 1), ("d", old, 4)]
        {
            nodes.note(node, version, at(started), at(5));
        }
        assert_eq!(nodes.stale(at(5)), [("a".into(), old), ("d".into(), old)]);
        nodes.note("a", new, at(9), at(9));
        assert_eq!(nodes.stale(at(9)), [("d".into(), old)]);
        assert_eq!(nodes.stale(at(3605)), []);
    }
}
