//! Creates a runner's pod, and the Secret through which it gets a registration token.

use std::time::Duration;

use jiff::Timestamp;
use kube::ResourceExt;
use kube::api::{Patch, PatchParams};
use paddock_api::names::{annotation, label, secret_key};
use paddock_api::{ExtraMetadata, Problem, Reason, Runner};
use paddock_clock as clock;
use paddock_engine::pod::State;
use paddock_engine::time::{after, until};
use paddock_kube::{Object, OrProblem, code, secrets};
use paddock_pod::classic::{Blueprint, REGISTERING_CONTAINER};
use secrecy::ExposeSecret;
use serde_json::{Value, json};

use super::account;
use crate::classic::set_of;
use crate::classic::{Classic, blueprint, claims};
use crate::cluster::Cluster;
use crate::github::{Connection, Request};
use crate::pool::{PoolKind, revision};
use crate::runner::children;

const CHECK_CLAIMS_EVERY: Duration = Duration::from_secs(30);
const RENEW_AT_MOST_EVERY: Duration = Duration::from_secs(1);
const TOKEN_PLACEHOLDER: &str = "registered-by-an-init-container";

/// The runner's Secret. The kubelet reads it when the container starts, however long that takes.
#[derive(Default)]
pub struct TokenSecret {
    pub uid: Option<String>,
    renew_at: Option<Timestamp>,
    has_placeholder: bool,
    is_token_removed: bool,
}

pub async fn launch(context: &Classic, runner: &Runner, secret: &mut TokenSecret) -> Result<(), Problem> {
    let cluster = &*context.cluster;
    let set = set_of(cluster, runner);
    let is_current = set.as_ref().is_some_and(|set| revision::is_on(runner, &set.revision()));
    if runner.annotation(annotation::SLOT).is_some() && !is_current {
        return Err(Problem::new(Reason::Starting, "Its RunnerSet has changed, and will replace it."));
    }
    let blueprint = blueprint(cluster, runner, set.as_deref());
    let connection = context.github.serving(&Request::of(runner.namespace_str(), runner.config())?).await?;
    let own_account = blueprint.needs_service_account().then(|| account::name(runner));
    let mut pod = pod_manifest(&blueprint, &connection, own_account.as_deref())?;

    let annotations = pod.pointer("/metadata/annotations");
    secret.has_placeholder =
        annotations.is_some_and(|it| it.get(annotation::REGISTER_IN_INIT_CONTAINER).is_some());
    secret.keep_fresh(context, runner).await?;
    if own_account.is_some() {
        account::provide(cluster, runner).await?;
    }
    if let Some(set) = set.as_ref().filter(|set| !set.spec.volume_claim_templates.is_empty()) {
        // A claim that was inherited has another name than a new one.
        let claims = claims::provide(cluster, set, runner).await?;
        pod = render(&blueprint, &connection, &claims, own_account.as_deref())?;
    }
    children::create_pod(cluster, runner, pod).await
}

fn last_failure_of_pool(cluster: &Cluster, runner: &Runner) -> Option<Timestamp> {
    let of_replica_set =
        || Some(cluster.classic.replica_sets.owner_of(runner)?.status.as_ref()?.last_failure.as_ref()?.at);
    let of_runner_set =
        || Some(cluster.classic.runner_sets.owner_of(runner)?.status.as_ref()?.last_failure.as_ref()?.at);
    of_replica_set().or_else(of_runner_set)
}

/// Looks after what a pod that has yet to start will need, and returns when to come back.
pub async fn keep_startable(
    context: &Classic,
    runner: &Runner,
    state: State,
    secret: &mut TokenSecret,
) -> Result<Timestamp, Problem> {
    let cluster = &*context.cluster;
    if let Some(pod) = cluster.classic.fleet.pod_of(runner) {
        secret.has_placeholder = pod.annotation(annotation::REGISTER_IN_INIT_CONTAINER).is_some();
    }
    let renew_at = secret.keep_fresh(context, runner).await?;
    // Kubernetes protects a claim from deletion only once its pod has a node.
    match claims::set_of(cluster, runner) {
        Some(set) if matches!(state, State::Unscheduled { .. }) => {
            claims::provide(cluster, &set, runner).await?;
            Ok(renew_at.min(after(clock::now(), CHECK_CLAIMS_EVERY)))
        }
        _ => Ok(renew_at),
    }
}

pub fn pod_manifest(
    blueprint: &Blueprint,
    connection: &Connection,
    own_account: Option<&str>,
) -> Result<Value, Problem> {
    let claims = blueprint.set.map(|set| claims::of(set, blueprint.runner)).transpose()?.unwrap_or_default();
    render(blueprint, connection, &claims, own_account)
}

fn render(
    blueprint: &Blueprint,
    connection: &Connection,
    claims: &[(String, String)],
    own_account: Option<&str>,
) -> Result<Value, Problem> {
    let network_keys: Vec<_> = connection.network.keys().copied().collect();
    blueprint.render(&connection.access.web_url, &network_keys, claims, own_account)
}

impl TokenSecret {
    /// Takes the token out once an init container has used it, since a job may be allowed to read Secrets. Returns
    /// whether it is out.
    pub async fn remove_used_token(&mut self, cluster: &Cluster, runner: &Runner) -> Result<bool, Problem> {
        let pod = cluster.classic.fleet.pod_of(runner);
        if !self.is_token_removed && pod.is_some_and(|it| it.has_completed(REGISTERING_CONTAINER)) {
            let patch = Patch::Merge(json!({ "data": { secret_key::REGISTRATION_TOKEN: null } }));
            let secrets = secrets::api(&cluster.client, runner.namespace_str());
            match secrets.patch_metadata(runner.name_str(), &PatchParams::default(), &patch).await {
                Err(error) if code(&error) == Some(404) => {}
                outcome => drop(outcome.or_problem("remove a runner's used token")?),
            }
            self.is_token_removed = true;
        }
        Ok(self.is_token_removed)
    }

    /// Returns when to come back: half-way through the token's remaining life.
    async fn keep_fresh(&mut self, context: &Classic, runner: &Runner) -> Result<Timestamp, Problem> {
        if let Some(renew_at) = self.renew_at.filter(|time| *time > clock::now()) {
            return Ok(renew_at);
        }
        let request = Request::of(runner.namespace_str(), runner.config())?;
        let connection = context.github.serving(&request).await?;
        if let Some(failed_at) = last_failure_of_pool(&context.cluster, runner) {
            connection.rest.doubt_registration_token(&request.scope, until(clock::now(), failed_at));
        }
        let token = connection.rest.registration_token(&request.scope).await?;

        let mut data = connection.network.clone();
        data.insert(secret_key::REGISTRATION_TOKEN, token.token.expose_secret().into());
        data.extend(self.has_placeholder.then(|| (secret_key::TOKEN_PLACEHOLDER, TOKEN_PLACEHOLDER.into())));
        let secret = secrets::new(runner.name_str(), runner, metadata(runner, token.expires_at), data);
        let cluster = &*context.cluster;
        match self.uid {
            Some(_) => secrets::apply(&cluster.client, &secret).await.or_problem("renew a runner's token")?,
            None => self.uid = Some(children::create_secret(cluster, runner, &secret).await?),
        }
        let now = clock::now();
        Ok(*self.renew_at.insert(after(now, (until(token.expires_at, now) / 2).max(RENEW_AT_MOST_EVERY))))
    }
}

fn metadata(runner: &Runner, expires_at: Timestamp) -> ExtraMetadata {
    let of_pool = [label::RUNNER_DEPLOYMENT_NAME, label::RUNNER_SET_NAME];
    let mut labels = runner.labels().clone();
    labels.retain(|key, _| of_pool.contains(&key.as_str()));
    labels.insert(label::REGISTRATION_TOKEN.into(), "true".into());
    ExtraMetadata {
        labels,
        annotations: [(annotation::TOKEN_EXPIRES_AT.into(), expires_at.to_string())].into(),
    }
}
