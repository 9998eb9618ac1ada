//! Says so if a scale set's jobs can read a credential, and stops one whose chart has asked for that.

use paddock_api::names::annotation;
use paddock_api::{AutoscalingRunnerSet, EphemeralRunnerSet, JobAccess, Problem};
use paddock_github::Access;
use serde_json::{Value, json};

use super::credential::secret_of;
use super::status::Findings;
use crate::cluster::Object;
use crate::context::Context;
use crate::pod::Template;
use crate::rights::{ExposureCheck, Subject};

pub fn refuses_exposure(set: &AutoscalingRunnerSet) -> bool {
    set.annotation(annotation::REFUSE_EXPOSED_CREDENTIALS)
        .is_some_and(|it| it.trim().eq_ignore_ascii_case("true"))
}

pub async fn check(
    check: &mut ExposureCheck,
    context: &Context,
    set: &AutoscalingRunnerSet,
    access: &Access,
    pool: Option<&EphemeralRunnerSet>,
    findings: &mut Findings,
) -> Result<(), Problem> {
    let (namespace, refuses) = (set.namespace_str(), refuses_exposure(set));
    let pod_spec = set.spec.template.as_ref().and_then(|it| it.0.get("spec")).unwrap_or(&Value::Null);
    let jobs = JobAccess::of(namespace, pod_spec);
    let of_chart = set.annotation(annotation::cleanup::KUBERNETES_MODE_SERVICE_ACCOUNT);
    let subject = Subject {
        name: set.name_str().to_owned(),
        // The chart's binding may be applied after the scale set, and no runner may start in between.
        reads_secrets: refuses && of_chart.is_some() && of_chart == jobs.account.as_deref(),
        expects_rights: Template::of_set(set).is_ok_and(|it| it.uses_container_hooks()),
        secret: secret_of(context, namespace, set.spec.github.github_config_secret.trim(), access),
        jobs: jobs.clone(),
    };
    let problem = match check.run(context, subject).await {
        Ok(exposure) => {
            (findings.exposed_secrets, findings.wake_at) = (exposure.secrets, Some(exposure.recheck_at));
            exposure.problem
        }
        Err(problem) if refuses => return Err(problem),
        Err(problem) => {
            findings.warnings.push(problem);
            findings.look_again = true;
            None
        }
    };
    match problem {
        Some(problem) if refuses => {
            check.hurry();
            // An edit that would expose it goes no further, and the pool serves as it was.
            let running =
                pool.map(|it| JobAccess::of(namespace, &json!(it.spec.ephemeral_runner_spec.pod_spec)));
            findings.stops = running.is_none_or(|running| running == jobs);
            Err(problem)
        }
        warning => {
            findings.warnings.extend(warning);
            findings.is_cleared_to_start = true;
            Ok(())
        }
    }
}
