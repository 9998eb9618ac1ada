//! The credential that a scale set really uses: whether it may still start runners, and what the status says of it.
//!
//! It is judged apart from the spec, which a tenant could break in order to keep a credential that was withdrawn.

use paddock_api::names::annotation;
use paddock_api::{
    AutoscalingListener, AutoscalingRunnerSet, CredentialState, CredentialStatus, Problem, Reason,
};
use paddock_clock as clock;
use paddock_engine::credential::{self, Loss};
use paddock_github::{Access, CredentialSource};
use paddock_kube::{Key, Object, OrProblem};
use serde_json::json;

use super::status::StatusDraft;
use super::{ScaleSets, exposure, listener};
use crate::cluster::Cluster;
use crate::github::{self, Fallback, clean_up_only_from};
use crate::rbac::ExposureCheck;

/// How far a pass got with the access that the spec names.
#[derive(Default)]
pub enum Named {
    #[default]
    Unread,
    Unusable,
    Read(Box<Access>),
    TakenUp,
}

/// Returns `failure`, with what it means for jobs.
pub async fn review(
    context: &ScaleSets,
    set: &AutoscalingRunnerSet,
    exposure: &mut ExposureCheck,
    draft: &mut StatusDraft,
    failure: Option<Problem>,
) -> Result<(), Problem> {
    if set.is_deleted() {
        return failure.map_or(Ok(()), Err);
    }
    let failure = failure.map(|problem| with_advice_on_network(set, &draft.named, problem));
    let Some(listener) =
        listener::all_of(&context.cluster, &set.key()).into_iter().find(|it| !it.is_deleted())
    else {
        draft.credential = None;
        return failure.map_or(Ok(()), Err);
    };
    match judge(context, set, &listener, exposure, draft).await {
        Ok(fallback) => failure.map_or(Ok(()), |problem| Err(fallback.explain(problem))),
        Err(problem) => Err(failure.unwrap_or(problem)),
    }
}

fn with_advice_on_network(set: &AutoscalingRunnerSet, named: &Named, problem: Problem) -> Problem {
    let is_about_network = problem.reason == Reason::CertificateUntrusted
        || problem.reason == Reason::GitHubUnavailable && set.spec.github.proxy.is_some();
    match named {
        Named::Read(access) if is_about_network && access.granted.is_some() => {
            let advice = "With a shared credential, the scale set's proxy and CA serve only its runners. Paddock's \
                          own go in the shared Secret, under the keys ca.crt, https_proxy and no_proxy.";
            Problem::new(problem.reason, format!("{}. {advice}", problem.message.trim_end_matches('.')))
        }
        _ => problem,
    }
}

async fn judge(
    context: &ScaleSets,
    set: &AutoscalingRunnerSet,
    listener: &AutoscalingListener,
    exposure: &mut ExposureCheck,
    draft: &mut StatusDraft,
) -> Result<Fallback, Problem> {
    let cluster = &*context.cluster;
    let (namespace, config, now) = (set.namespace_str(), &listener.spec.github, clock::now());
    let access = context.github.access(namespace, config, listener.spec.runner_scale_set_id).await?;
    let (is_superseded, is_new_credential_named) = match &draft.named {
        Named::Unread | Named::TakenUp => (false, false),
        Named::Unusable => (true, false),
        Named::Read(named) => (**named != access, named.credential != access.credential),
    };
    let name = config.github_config_secret.trim();
    let secret = secret_of(cluster, namespace, name, &access);
    let mut loss = match draft.named {
        Named::TakenUp => None,
        _ => github::find_loss(cluster, namespace, config, &access, &set.spec.runner_group).await?,
    };
    if loss != Some(Loss::Forbidden) && exposure::stops_pool(exposure, cluster, set, secret.clone()).await? {
        loss = Some(Loss::Forbidden);
    }
    let before = clean_up_only_from(listener);
    let from = credential::clean_up_only_from(before, loss, cluster.settings.deleted_secret_grace, now);
    if from != before {
        let patch = json!({ "metadata": { "annotations": { annotation::CLEAN_UP_ONLY_FROM: from } } });
        cluster.listeners.patch(listener, patch).await.or_problem("update the AutoscalingListener")?;
    }

    let is_refused =
        |problem: Option<Problem>| problem.is_some_and(|it| it.reason == Reason::CredentialRefused);
    let state = if from.is_some_and(|from| from <= now) {
        listener::apply_limits(cluster, set, listener::NO_RUNNERS).await?;
        CredentialState::CleanUpOnly
    } else if is_refused(context.github_health.problem(set))
        || is_refused(listener.status.as_ref().and_then(|it| it.conditions.problem()))
    {
        CredentialState::Refused
    } else if is_superseded {
        CredentialState::LastWorking
    } else {
        CredentialState::Current
    };
    let source = match &secret {
        Some(secret) => format!("Secret {secret}"),
        None => format!("vault secret {name}"),
    };
    let known = draft.credential.take().filter(|it| it.source == source).map(|it| it.identity);
    let identity = context.github.client(&access)?.identity().or(known).unwrap_or_default();
    let shared = access.granted.is_some();
    draft.credential =
        Some(CredentialStatus { source, shared, identity, state, ..CredentialStatus::default() });
    Ok(Fallback {
        state,
        is_new_credential_named,
        clean_up_only_from: from,
        shared_secret: secret.filter(|_| shared),
    })
}

/// The Secret of this `name` that `access` was read from, unless it is in a vault.
pub fn secret_of(cluster: &Cluster, namespace: &str, name: &str, access: &Access) -> Option<Key> {
    matches!(access.credential, CredentialSource::Given(_)).then(|| match &access.granted {
        Some(granted) => Key::new(&cluster.namespace, &granted.by),
        None => Key::new(namespace, name),
    })
}
