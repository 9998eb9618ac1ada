//! A RunnerDeployment, a RunnerSet, or a RunnerReplicaSet or Runner that belongs to neither, as a pool.

use std::collections::BTreeMap;

use kube::api::ObjectMeta;
use paddock_api::{
    CredentialsFrom, HorizontalRunnerAutoscaler, LimitsStatus, PoolStatus, RunnerReplicaSet, RunnerTemplate,
    ScaleTargetKind,
};
use paddock_autoscaling::Target;
use serde_json::{Value, json};

use super::scale_set::runner_image;
use super::{
    Autoscaler, Children, Credential, Kind, Objects, Pool, PoolId, Registration, Route, Runner, Waiting,
    owner,
};
use crate::installation::{CONTROLLER, Installation, Service};

/// What the four kinds have in common.
struct Classic<'a> {
    id: PoolId,
    metadata: &'a ObjectMeta,
    spec: Value,
    target: Target<'a>,
    replicas: Option<i64>,
    status: PoolStatus,
    runners: Vec<&'a paddock_api::Runner>,
}

pub(super) fn pools(objects: &Objects, installation: &Installation) -> Vec<Pool> {
    let (replica_sets, runners) = (Children::index(&objects.replica_sets), Children::index(&objects.runners));
    let pool = |classic: Classic| {
        let controller = installation.serving(CONTROLLER, &classic.id.namespace);
        classic.into_pool(objects, controller)
    };
    let deployments = objects.deployments.iter().map(|it| {
        pool(Classic {
            id: PoolId::of(Kind::RunnerDeployment, it),
            metadata: &it.metadata,
            spec: json!(it.spec),
            target: (&it.spec.template).into(),
            replicas: it.spec.replicas,
            status: it.status.clone().unwrap_or_default(),
            runners: replica_sets.of(it).iter().flat_map(|set| runners.of(*set)).copied().collect(),
        })
    });
    let sets = objects.runner_sets.iter().map(|it| {
        let found = pool(Classic {
            id: PoolId::of(Kind::RunnerSet, it),
            metadata: &it.metadata,
            spec: json!(it.spec),
            target: it.into(),
            replicas: it.spec.replicas,
            status: it.status.clone().unwrap_or_default(),
            runners: runners.of(it).to_vec(),
        });
        Pool { image: found.image.clone().or_else(|| runner_image(it.spec.template.as_ref())), ..found }
    });
    let lone_sets = objects.replica_sets.iter().filter(|it| owner(*it).is_none()).map(|it| {
        pool(Classic {
            id: PoolId::of(Kind::RunnerReplicaSet, it),
            metadata: &it.metadata,
            spec: json!(it.spec),
            target: (&it.spec.template).into(),
            replicas: it.spec.replicas,
            status: it.status.clone().unwrap_or_default(),
            runners: runners.of(it).to_vec(),
        })
    });
    let lone_runners = objects.runners.iter().filter(|it| owner(*it).is_none()).map(|it| {
        let conditions = it.status.clone().unwrap_or_default().conditions;
        pool(Classic {
            id: PoolId::of(Kind::Runner, it),
            metadata: &it.metadata,
            spec: json!(it.spec),
            target: (&RunnerTemplate { spec: it.spec.clone(), ..RunnerTemplate::default() }).into(),
            replicas: None,
            status: PoolStatus { conditions, ..PoolStatus::default() },
            runners: vec![it],
        })
    });
    deployments.chain(sets).chain(lone_sets).chain(lone_runners).collect()
}

impl Classic<'_> {
    fn into_pool(self, objects: &Objects, controller: Option<&Service>) -> Pool {
        let Self { id, metadata, spec, target, replicas, status, runners } = self;
        let (config, replicas, autoscaler) =
            (target.config, replicas.unwrap_or(1), autoscaler_of(&id, objects));
        let open_jobs = autoscaler.iter().flat_map(|it| &it.status).flat_map(|status| status.jobs.values());
        let started: BTreeMap<_, _> = open_jobs
            .filter(|job| job.ended_at.is_none())
            .filter_map(|job| Some((job.runner.as_ref()?, job)))
            .collect();
        let announced = |runner: &paddock_api::Runner| started.get(runner.metadata.name.as_ref()?).copied();
        let runners: Vec<_> = runners.into_iter().map(|it| Runner::of_classic(it, announced(it))).collect();
        let sees_runners = objects.shows::<paddock_api::Runner>()
            && (id.kind != Kind::RunnerDeployment || objects.shows::<RunnerReplicaSet>());

        let limits = status.effective_limits.unwrap_or(LimitsStatus {
            min_runners: autoscaler.and_then(|it| it.spec.min_replicas).unwrap_or(replicas),
            max_runners: autoscaler.and_then(|it| it.spec.max_replicas).or(Some(replicas)),
            ..LimitsStatus::default()
        });
        let common =
            controller.iter().flat_map(|it| it.flag("common-runner-labels")).flat_map(|it| it.split(','));
        let common: Vec<_> = common.map(str::to_owned).collect();
        Pool {
            metadata: metadata.clone(),
            registration: Registration {
                group: config.group.trim().to_owned(),
                was_accepted: status.conditions.is_ready()
                    || status.last_failure.is_some()
                    || !runners.is_empty(),
                ..Registration::default()
            },
            spec,
            conditions: status.conditions,
            credential_in_use: status.credential,
            exposed_secrets: status.exposed_secrets,
            credential: credential(&id, config.github_api_credentials_from.as_ref(), controller),
            route: target.pool(&common).map(|pool| Route {
                scope: pool.scope,
                labels: config.labels.iter().cloned().chain(common).collect(),
                implied: Some(pool.labels),
            }),
            target: replicas.max(limits.min_runners).min(limits.max_runners.unwrap_or(i64::MAX)),
            limits,
            stages: status.runners_by_stage,
            warm: autoscaler.and_then(|it| it.status.as_ref()?.warm),
            rollout: status.rollout,
            runner_version: status.runner_version,
            waiting: autoscaler.and_then(waiting),
            runners: sees_runners.then_some(runners),
            image: Some(config.image.clone()).filter(|it| !it.is_empty()),
            autoscaler: autoscaler.map(|it| Autoscaler {
                name: it.metadata.name.clone().unwrap_or_default(),
                conditions: it.status.as_ref().map(|status| status.conditions.clone()).unwrap_or_default(),
                credential: credential(&id, it.spec.github_api_credentials_from.as_ref(), controller),
            }),

            last_failure: status.last_failure,

            id,
        }
    }
}

/// Of several, the oldest is the one that acts.
fn autoscaler_of<'a>(id: &PoolId, objects: &'a Objects) -> Option<&'a HorizontalRunnerAutoscaler> {
    let scales = |it: &&HorizontalRunnerAutoscaler| {
        let target = &it.spec.scale_target_ref;
        let kind = match target.kind {
            ScaleTargetKind::RunnerDeployment => Kind::RunnerDeployment,
            ScaleTargetKind::RunnerSet => Kind::RunnerSet,
        };
        it.metadata.namespace.as_ref() == Some(&id.namespace) && target.name == id.name && kind == id.kind
    };
    objects
        .autoscalers
        .iter()
        .filter(scales)
        .min_by_key(|it| (&it.metadata.creation_timestamp, &it.metadata.name))
}

fn waiting(autoscaler: &HorizontalRunnerAutoscaler) -> Option<Waiting> {
    let status = autoscaler.status.as_ref()?;
    if autoscaler.spec.job_trigger().is_none() {
        return Some(Waiting { jobs: status.queued_jobs?.try_into().ok()?, since: None });
    }
    let queued = || status.jobs.values().filter(|job| job.runner.is_none() && job.ended_at.is_none());
    Some(Waiting { jobs: queued().count(), since: queued().filter_map(|job| job.seen_at).min() })
}

fn credential(id: &PoolId, from: Option<&CredentialsFrom>, controller: Option<&Service>) -> Credential {
    let installed =
        || controller.and_then(|it| Some((&it.namespace, it.flag("classic-credentials-secret").last()?)));
    let own = from.and_then(CredentialsFrom::secret_name).map(|name| (&id.namespace, name));
    own.or_else(installed)
        .map_or(Credential::Installed, |(namespace, name)| Credential::secret(namespace, name))
}
