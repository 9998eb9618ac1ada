//! Registers a runner and creates its Secret and pod. A repeat goes on from where the last attempt stopped,
//! so a refused pod costs no second registration.

use std::borrow::Cow;

use k8s_openapi::api::core::v1::Secret;
use kube::ResourceExt;
use paddock_api::names::{annotation, label, secret_key};
use paddock_api::{EphemeralRunner, Problem};
use paddock_github::{ErrorKind, JitConfig};
use paddock_kube::{Object, secrets};
use paddock_pod::{Template, render};
use secrecy::ExposeSecret;
use serde_json::Value;

use super::{find_registration, id, remove_registration};
use crate::cluster::Cluster;
use crate::runner::children;
use crate::scale_set::ScaleSets;

#[derive(Default)]
pub enum Launch {
    #[default]
    Unregistered,
    /// GitHub gives the config out once, so it is held here until its Secret exists.
    Registered(JitConfig),
    Stored {
        runner_id: Option<i64>,
        secret_uid: String,
        /// A pod that another process made has connected with the config, and went before any status recorded it.
        is_used: bool,
    },
}

impl Launch {
    pub fn runner_id(&self) -> Option<i64> {
        match self {
            Self::Unregistered => None,
            Self::Registered(jit) => Some(jit.runner.id),
            Self::Stored { runner_id, .. } => *runner_id,
        }
    }

    pub fn secret_uid(&self) -> Option<&str> {
        match self {
            Self::Stored { secret_uid, .. } => Some(secret_uid),
            _ => None,
        }
    }

    pub async fn attempt(&mut self, context: &ScaleSets, runner: &EphemeralRunner) -> Result<(), Problem> {
        let cluster = &*context.cluster;
        if matches!(self, Self::Unregistered) {
            *self = Self::register(context, runner).await?;
        }
        if let Self::Registered(jit) = self {
            let secret_uid = children::create_secret(cluster, runner, &jit_secret(runner, jit)).await?;
            *self = Self::Stored { runner_id: Some(jit.runner.id), secret_uid, is_used: false };
        }
        if matches!(self, Self::Stored { is_used: true, .. }) {
            // The caller then looks for that pod, and retires the runner if it has gone.
            tracing::info!(runner = %runner.key(), "making no pod, since an earlier one has used the config");
            return Ok(());
        }
        children::create_pod(cluster, runner, pod_manifest(cluster, runner)?).await
    }

    /// The usual case reads nothing first: GitHub's refusal of the name shows that there was an earlier attempt.
    async fn register(context: &ScaleSets, runner: &EphemeralRunner) -> Result<Self, Problem> {
        let work_folder = Template::of(&runner.spec)?.working_dir().to_owned();
        let github = context.github.for_new_work(runner.namespace_str(), &runner.spec).await?;
        let generate =
            || github.generate_jit_config(runner.spec.runner_scale_set_id, runner.name_str(), &work_folder);

        let jit = match generate().await {
            Err(error) if error.kind() == ErrorKind::RunnerNameTaken => {
                let holder = find_registration(&github, runner).await?;
                let is_used = holder.as_ref().is_some_and(|it| it.online);
                let secret = children::existing_secret(&context.cluster, runner).await?;
                let stored = secret.map(|it| Self::stored(it, is_used));
                if let Some(stored) = stored.filter(|it| it.runner_id() == holder.map(|it| it.id)) {
                    return Ok(stored);
                }
                // The earlier reply was lost, and its config with it.
                remove_registration(&github, runner, None, false).await?;
                generate().await
            }
            outcome => outcome,
        };
        jit.map(Self::Registered).map_err(Problem::from)
    }

    fn stored(secret: Secret, is_used: bool) -> Self {
        let secret_uid = secret.uid_str().to_owned();
        Self::Stored { runner_id: id::in_secret(secret), secret_uid, is_used }
    }
}

/// A policy's word on job hooks is inherited like an annotation, so the template's own still wins.
fn pod_manifest(cluster: &Cluster, runner: &EphemeralRunner) -> Result<Value, Problem> {
    let mut runner = Cow::Borrowed(runner);
    if let Some(wanted) = cluster.policy_of(&*runner).job_hooks {
        runner.to_mut().annotations_mut().insert(annotation::JOB_HOOKS.into(), wanted.to_string());
    }
    render(&runner, cluster.settings.hookd_url.as_deref())
}

fn jit_secret(runner: &EphemeralRunner, jit: &JitConfig) -> Secret {
    let mut metadata = runner.spec.ephemeral_runner_config_secret_metadata.clone().unwrap_or_default();
    metadata.labels.insert(label::JIT_CONFIG.into(), "true".into());
    for key in [label::SCALE_SET_NAME, label::SCALE_SET_NAMESPACE] {
        metadata.labels.extend(runner.labels().get(key).map(|value| (key.to_owned(), value.clone())));
    }
    let data = [
        (secret_key::JIT_CONFIG, jit.encoded.expose_secret().to_owned()),
        (secret_key::RUNNER_NAME, runner.name_str().to_owned()),
        (secret_key::RUNNER_ID, jit.runner.id.to_string()),
        (secret_key::SCALE_SET_ID, runner.spec.runner_scale_set_id.to_string()),
    ];
    secrets::new(runner.name_str(), runner, metadata, data.map(|(key, value)| (key, value.into_bytes())))
}
