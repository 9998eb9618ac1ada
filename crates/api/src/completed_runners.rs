use std::collections::BTreeSet;
use std::fmt;

use kube::ResourceExt;

use crate::EphemeralRunnerSet;
use crate::names::annotation;

/// The runners whose jobs have lately completed, and are therefore no longer part of a set's `replicas`.
///
/// The listener writes this in the same patch as `replicas`. A pod's exit and GitHub's message come in
/// either order; with this list the pool can tell whether its target has caught up with an exit.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CompletedRunners(BTreeSet<i64>);

impl CompletedRunners {
    pub fn of(set: &EphemeralRunnerSet) -> Self {
        Self::listed(set).collect()
    }

    /// Reads the list from its annotation, skipping anything that is not a runner ID.
    pub fn listed(set: &EphemeralRunnerSet) -> impl Iterator<Item = i64> {
        let list = set.annotations().get(annotation::COMPLETED_RUNNERS).map_or("", String::as_str);
        list.split(',').filter_map(|id| id.trim().parse().ok())
    }

    pub fn contains(&self, runner_id: i64) -> bool {
        self.0.contains(&runner_id)
    }

    pub fn iter(&self) -> impl Iterator<Item = i64> {
        self.0.iter().copied()
    }
}

impl FromIterator<i64> for CompletedRunners {
    fn from_iter<I: IntoIterator<Item = i64>>(ids: I) -> Self {
        Self(ids.into_iter().collect())
    }
}

/// The annotation's value.
impl fmt::Display for CompletedRunners {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.iter().map(|id| id.to_string()).collect::<Vec<_>>().join(","))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::EphemeralRunnerSetSpec;

    #[test]
    fn reads_what_is_an_id_and_writes_it_in_order() {
        let mut set = EphemeralRunnerSet::new("set", EphemeralRunnerSetSpec::default());
        assert_eq!(CompletedRunners::of(&set).to_string(), "");

        set.annotations_mut().insert(annotation::COMPLETED_RUNNERS.into(), "12, 5,,x,5000000000".into());
        assert_eq!(CompletedRunners::of(&set).to_string(), "5,12,5000000000");
    }
}
