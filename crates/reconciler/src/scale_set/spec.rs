//! The parts of an AutoscalingRunnerSet that can be checked without asking anyone.

use paddock_api::{AutoscalingRunnerSet, GitHubConfig, Problem, Reason, WarmGoal};
use paddock_engine::demand::Limits;
use paddock_github::ConfigUrl;
use paddock_kube::Object;

use crate::effective_limits::{EffectiveLimits, spec_limits};
use crate::github::config_url;

#[derive(Clone, Debug, PartialEq)]
pub struct Spec<'a> {
    /// The object that it was read from.
    pub set: &'a AutoscalingRunnerSet,
    pub url: ConfigUrl,
    /// With the URL in its usual form.
    pub github: GitHubConfig,
    pub name: String,
    /// Empty for the default group.
    pub group: String,
    pub extra_labels: Vec<String>,
    pub limits: Limits,
    pub warm: Option<WarmGoal>,
}

impl<'a> Spec<'a> {
    pub fn parse(set: &'a AutoscalingRunnerSet) -> Result<Self, Problem> {
        let url = config_url(&set.spec.github)?;
        let limits @ Limits { min, max } = spec_limits(set);
        if min > max {
            let message = format!("minRunners ({min}) is above maxRunners ({max}). Lower it.");
            return Err(Problem::new(Reason::InvalidSpec, message));
        }
        let name =
            Some(set.spec.runner_scale_set_name.trim()).filter(|it| !it.is_empty()).unwrap_or(set.name_str());

        let mut extra_labels: Vec<String> = Vec::new();
        for label in set.spec.runner_scale_set_labels.iter().map(|label| label.trim()) {
            let known =
                extra_labels.iter().map(String::as_str).chain([name, ""]).any(|it| same_name(it, label));
            extra_labels.extend((!known).then(|| label.to_owned()));
        }
        Ok(Self {
            set,
            github: GitHubConfig { github_config_url: url.to_string(), ..set.spec.github.clone() },
            url,
            name: name.to_owned(),
            group: set.spec.runner_group.trim().to_owned(),
            extra_labels,
            limits,
            warm: None,
        })
    }

    /// With the limits that hold now.
    pub fn under(self, effective: &EffectiveLimits) -> Self {
        let warm = effective.warm.map(|it| WarmGoal {
            target_wait_seconds: it.target_wait.as_secs().try_into().unwrap_or(u32::MAX),
            max_idle: it.max_idle,
            placeholders: it.placeholders,
        });
        Self { limits: effective.constraints.limits(self.limits), warm, ..self }
    }
}

/// GitHub compares names and labels without regard to case.
pub fn same_name(one: &str, other: &str) -> bool {
    one.to_lowercase() == other.to_lowercase()
}

pub fn settings_without_effect(set: &AutoscalingRunnerSet) -> Option<Problem> {
    let spec = &set.spec;
    let settings = [
        ("listenerTemplate", spec.listener_template.is_some()),
        ("listenerConfig", spec.listener_config.is_some()),
        ("listenerServiceAccountMetadata", spec.listener_service_account_metadata.is_some()),
        ("listenerRoleMetadata", spec.listener_role_metadata.is_some()),
        ("listenerRoleBindingMetadata", spec.listener_role_binding_metadata.is_some()),
    ];
    let given: Vec<_> = settings.into_iter().filter(|(_, given)| *given).map(|(name, _)| name).collect();
    (!given.is_empty()).then(|| {
        let message = format!(
            "Without effect: {}. One listener serves all scale sets; configure it in Paddock's chart.",
            given.join(", ")
        );
        Problem::new(Reason::SettingWithoutEffect, message)
    })
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn set(spec: &Value) -> AutoscalingRunnerSet {
        serde_json::from_value(json!({ "metadata": { "name": "ci" }, "spec": spec })).unwrap()
    }

    #[test]
    fn what_people_type_is_tidied() {
        let set = set(&json!({
            "githubConfigUrl": " https://github.com/acme/web.git/\n",
            "runnerGroup": "Platform ",
            "runnerScaleSetLabels": ["gpu ", "GPU", "", "CI", "large"],
            "maxRunners": 99_999_999_999_i64,
        }));
        let spec = Spec::parse(&set).unwrap();
        assert_eq!(spec.github.github_config_url, "https://github.com/acme/web");
        assert_eq!((spec.name.as_str(), spec.group.as_str()), ("ci", "Platform"));
        assert_eq!(spec.extra_labels, ["gpu", "large"]);
        assert_eq!(spec.limits, Limits { min: 0, max: 2_147_483_647 });
    }

    #[test]
    fn a_minimum_above_the_maximum_is_caught_under_arcs_crds_too() {
        let spec = json!({ "githubConfigUrl": "https://github.com/acme", "minRunners": 1, "maxRunners": 0 });
        assert_eq!(Spec::parse(&set(&spec)).unwrap_err().reason, Reason::InvalidSpec);
    }
}
