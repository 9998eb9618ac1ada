//! Says so if a scale set's jobs can read a credential, and stops one whose chart has asked for that.

use paddock_api::names::annotation;
use paddock_api::{AutoscalingRunnerSet, JobAccess, Problem, Reason};
use paddock_github::Access;
use paddock_kube::{Key, Object};
use paddock_pod::Template;
use serde_json::{Value, json};

use super::credential::secret_of;
use super::pool;
use super::status::StatusDraft;
use crate::cluster::Cluster;
use crate::rbac::{ExposureCheck, Subject};

pub fn refuses_exposure(set: &AutoscalingRunnerSet) -> bool {
    set.annotation(annotation::REFUSE_EXPOSED_CREDENTIALS)
        .is_some_and(|it| it.trim().eq_ignore_ascii_case("true"))
}

/// Judges the spec's template. An edit that would expose a credential goes no further.
pub async fn check(
    check: &mut ExposureCheck,
    cluster: &Cluster,
    set: &AutoscalingRunnerSet,
    access: &Access,
    draft: &mut StatusDraft,
) -> Result<(), Problem> {
    let pod_spec = set.spec.template.as_ref().and_then(|it| it.0.get("spec")).unwrap_or(&Value::Null);
    let secret = secret_of(cluster, set.namespace_str(), set.spec.github.github_config_secret.trim(), access);
    let exposure = check.run(cluster, subject(set, pod_spec, secret)).await;
    (draft.exposed_secrets, draft.wake_at) = (exposure.secrets, Some(exposure.recheck_at));
    match exposure.problem {
        Some(problem) if refuses_exposure(set) => Err(problem),
        warning => {
            draft.warnings.extend(warning);
            Ok(())
        }
    }
}

/// Judges the template that runners are really made from, with the credential in `secret`.
pub async fn stops_pool(
    check: &mut ExposureCheck,
    cluster: &Cluster,
    set: &AutoscalingRunnerSet,
    secret: Option<Key>,
) -> Result<bool, Problem> {
    let Some(pool) = pool::current(cluster, set).filter(|_| refuses_exposure(set)) else { return Ok(false) };
    let pod_spec = json!(pool.spec.ephemeral_runner_spec.pod_spec);
    match check.run(cluster, subject(set, &pod_spec, secret)).await.problem {
        Some(problem) if problem.reason != Reason::CredentialExposed => Err(problem),
        exposed => Ok(exposed.is_some()),
    }
}

fn subject(set: &AutoscalingRunnerSet, pod_spec: &Value, secret: Option<Key>) -> Subject {
    let (jobs, is_refused) = (JobAccess::of(set.namespace_str(), pod_spec), refuses_exposure(set));
    let of_chart = set.annotation(annotation::cleanup::KUBERNETES_MODE_SERVICE_ACCOUNT);
    Subject {
        name: set.name_str().to_owned(),
        // The chart's binding may be applied after the scale set, and no runner may start in between.
        reads_secrets: is_refused && of_chart.is_some() && of_chart == jobs.account.as_deref(),
        expects_rights: Template::of_set(set).is_ok_and(|it| it.uses_container_hooks()),
        is_refused,
        secret,
        jobs,
    }
}
