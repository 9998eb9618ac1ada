//! The labels that a metric can have, and their values.

use paddock_github::{ConfigUrl, Job};

use crate::config::ListenerConfig;

const MAX_VALUE_CHARS: usize = 256;
/// Stands for all the jobs that no longer fit into a metric.
const OVERFLOW: &str = "(other)";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Label {
    Enterprise,
    EventName,
    JobName,
    JobResult,
    JobWorkflowName,
    JobWorkflowRef,
    JobWorkflowTarget,
    Name,
    Namespace,
    Organization,
    Repository,
}

impl Label {
    const ALL: [Self; 11] = [
        Self::Enterprise,
        Self::EventName,
        Self::JobName,
        Self::JobResult,
        Self::JobWorkflowName,
        Self::JobWorkflowRef,
        Self::JobWorkflowTarget,
        Self::Name,
        Self::Namespace,
        Self::Organization,
        Self::Repository,
    ];

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Enterprise => "enterprise",
            Self::EventName => "event_name",
            Self::JobName => "job_name",
            Self::JobResult => "job_result",
            Self::JobWorkflowName => "job_workflow_name",
            Self::JobWorkflowRef => "job_workflow_ref",
            Self::JobWorkflowTarget => "job_workflow_target",
            Self::Name => "name",
            Self::Namespace => "namespace",
            Self::Organization => "organization",
            Self::Repository => "repository",
        }
    }

    pub(super) fn parse(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|label| label.name().eq_ignore_ascii_case(name.trim()))
    }

    /// The value for a job, or without one, for the set itself.
    pub(super) fn value(self, set: &Identity, job: Option<&Job>) -> String {
        let scope =
            |part: fn(&ConfigUrl) -> Option<&str>| set.url.as_ref().and_then(part).unwrap_or_default();
        let value = match (self, job) {
            (Self::Name, _) => &set.name,
            (Self::Namespace, _) => &set.namespace,
            (Self::Enterprise, _) => scope(ConfigUrl::enterprise),
            (Self::Organization, None) => scope(ConfigUrl::organization),
            (Self::Repository, None) => scope(ConfigUrl::repository),
            (_, None) => "",
            (Self::Organization, Some(job)) => &job.owner,
            (Self::Repository, Some(job)) => &job.repository,
            (Self::EventName, Some(job)) => &job.event_name,
            (Self::JobName, Some(job)) => &job.display_name,
            (Self::JobResult, Some(job)) => &job.result,
            (Self::JobWorkflowRef, Some(job)) => &job.workflow_ref,
            (Self::JobWorkflowName, Some(job)) => workflow(&job.workflow_ref).0,
            (Self::JobWorkflowTarget, Some(job)) => workflow(&job.workflow_ref).1,
        };
        value.chars().filter(|c| !c.is_control()).take(MAX_VALUE_CHARS).collect()
    }

    /// The value in the series that takes the jobs which do not fit. It keeps the usual results apart, so
    /// that failure rates stay true.
    pub(super) fn overflow(self, value: String) -> String {
        match self {
            Self::Name | Self::Namespace | Self::Enterprise => value,
            Self::JobResult if matches!(value.as_str(), "" | "succeeded" | "failed" | "canceled") => value,
            _ => OVERFLOW.to_owned(),
        }
    }
}

/// Which scale set a series belongs to.
#[derive(Clone, PartialEq, Eq)]
pub(super) struct Identity {
    pub(super) namespace: String,
    pub(super) name: String,
    url: Option<ConfigUrl>,
}

impl Identity {
    pub(super) fn of(config: &ListenerConfig) -> Self {
        let url = config.listener.spec.github.github_config_url.parse().ok();
        Self { namespace: config.set_namespace().to_owned(), name: config.set_name().to_owned(), url }
    }
}

/// The workflow's name and target in `owner/repo/.github/workflows/ci.yml@refs/heads/main`.
fn workflow(reference: &str) -> (&str, &str) {
    let Some((path, git_ref)) = reference.split_once('@').filter(|(_, git_ref)| !git_ref.contains('@'))
    else {
        return ("", "");
    };
    let file = path.rsplit('/').next().unwrap_or(path);
    let name = file.strip_suffix(".yml").or_else(|| file.strip_suffix(".yaml")).unwrap_or(file);
    let target = git_ref.strip_prefix("refs/").unwrap_or_default();
    match target.split_once('/') {
        Some(("heads" | "tags", _)) => (name, target),
        Some(("pull", rest)) if rest.contains('/') => {
            (name, target.rsplit_once('/').map_or("", |(pull, _)| pull))
        }
        _ => (name, ""),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn splits_workflow_references_as_arc_does() {
        for (reference, expected) in [
            ("a/b/.github/workflows/ci.yml@refs/heads/fix/it", ("ci", "heads/fix/it")),
            ("a/b/.github/workflows/ci.yaml@refs/tags/v1", ("ci", "tags/v1")),
            ("a/b/.github/workflows/ci.yml@refs/pull/12/merge", ("ci", "pull/12")),
            ("a/b/.github/workflows/ci.yml@0123abc", ("ci", "")),
            ("a/b/.github/workflows/ci.yml@refs/heads/a@b", ("", "")),
            ("", ("", "")),
        ] {
            assert_eq!(workflow(reference), expected, "{reference}");
        }
    }

    proptest::proptest! {
        #[test]
        fn a_workflow_and_its_branch_read_back(name in "[^/@]{0,12}", suffix in "ya?ml", branch in "[^@]{0,12}") {
            let target = format!("heads/{branch}");
            let reference = format!("a/b/.github/workflows/{name}.{suffix}@refs/{target}");
            assert_eq!(workflow(&reference), (name.as_str(), target.as_str()));
        }

        #[test]
        fn any_reference_gives_only_parts_of_itself(reference in "(@refs/|pull/|tags/|/|.){0,8}") {
            let (name, target) = workflow(&reference);
            assert!(reference.contains(name) && reference.contains(target) && !name.contains('/'));
        }
    }
}
