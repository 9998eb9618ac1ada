//! An AutoscalingRunnerSet as a pool.

use paddock_api::names::RUNNER_CONTAINER;
use paddock_api::{
    AutoscalingRunnerSet, CompletedRunners, EphemeralRunner, JobCounts, LimitsStatus, RawObject,
};
use paddock_engine::autoscale::count;
use paddock_engine::autoscale::route::Scope;
use paddock_github::ConfigUrl;
use serde_json::json;

use super::{Children, Credential, Kind, Objects, Pool, PoolId, Registration, Route, Runner, Waiting};

pub(super) fn pools(objects: &Objects) -> impl Iterator<Item = Pool> {
    let (sets, runners) =
        (Children::index(&objects.ephemeral_sets), Children::index(&objects.ephemeral_runners));
    let sees_runners =
        objects.shows::<EphemeralRunner>() && objects.shows::<paddock_api::EphemeralRunnerSet>();
    objects.scale_sets.iter().map(move |set| {
        let members = sets.of(set).iter().flat_map(|child| {
            let completed = CompletedRunners::of(child);
            runners.of(*child).iter().map(move |runner| Runner::of_scale_set(runner, &completed))
        });
        let runners = sees_runners.then(|| members.collect::<Vec<_>>());
        let (id, current) = (PoolId::of(Kind::AutoscalingRunnerSet, set), sets.current(set));
        let (status, url) =
            (set.status.clone().unwrap_or_default(), set.spec.github.github_config_url.parse().ok());
        let scale_set_id = status.scale_set.map(|record| record.id);
        Pool {
            metadata: set.metadata.clone(),
            spec: json!(set.spec),
            conditions: status.conditions,
            credential_in_use: status.credential,
            exposed_secrets: status.exposed_secrets,
            registration: Registration {
                url: url.as_ref().map(ConfigUrl::to_string),
                group: set.spec.runner_group.trim().to_owned(),
                scale_set_id,
                was_accepted: scale_set_id.is_some(),
            },
            credential: credential(set, &id),
            route: url.as_ref().and_then(scope).map(|scope| Route {
                scope,
                labels: labels(set, &id),
                implied: None,
            }),
            limits: status.effective_limits.unwrap_or(LimitsStatus {
                min_runners: set.spec.min_runners.unwrap_or(0),
                max_runners: set.spec.max_runners,
                ..LimitsStatus::default()
            }),
            stages: status.runners_by_stage,
            warm: current.and_then(|it| JobCounts::of(it)?.warm),
            rollout: status.rollout,
            runner_version: status.runner_version,
            target: current.map_or(0, |it| it.spec.replicas),
            waiting: current
                .and_then(|pool| JobCounts::of_served(set, pool))
                .zip(runners.as_deref())
                .map(|(counts, all)| waiting(counts, all)),
            runners,
            image: runner_image(set.spec.template.as_ref()),
            autoscaler: None,

            last_failure: current.and_then(|it| it.status.as_ref()?.last_failure.clone()),
            id,
        }
    })
}

fn waiting(counts: JobCounts, runners: &[Runner]) -> Waiting {
    let jobs = counts.waiting(count(runners.iter().filter(|runner| runner.job.is_some()))) as usize;
    Waiting { jobs, since: counts.waiting_since.filter(|_| jobs > 0) }
}

fn credential(set: &AutoscalingRunnerSet, id: &PoolId) -> Credential {
    let in_vault = set.spec.github.vault_config.as_ref().is_some_and(|vault| !vault.type_.trim().is_empty());
    let name = &set.spec.github.github_config_secret;
    match Credential::secret(&id.namespace, &if in_vault { name.to_lowercase() } else { name.clone() }) {
        Credential::Secret { name, .. } if in_vault => Credential::Vault { name },
        credential => credential,
    }
}

fn scope(url: &ConfigUrl) -> Option<Scope> {
    match (url.organization(), url.repository()) {
        (Some(owner), Some(name)) => Some(Scope::Repository(format!("{owner}/{name}"))),
        (Some(name), None) => Some(Scope::Organization(name.into())),
        (None, _) => url.enterprise().map(|name| Scope::Enterprise(name.into())),
    }
}

fn labels(set: &AutoscalingRunnerSet, id: &PoolId) -> Vec<String> {
    let name = Some(set.spec.runner_scale_set_name.trim()).filter(|it| !it.is_empty()).unwrap_or(&id.name);
    let others = set.spec.runner_scale_set_labels.iter().map(|it| it.trim());
    [name].into_iter().chain(others.filter(|it| !it.is_empty() && *it != name)).map(str::to_owned).collect()
}

pub(super) fn runner_image(template: Option<&RawObject>) -> Option<String> {
    let containers = template?.0.get("spec")?.get("containers")?.as_array()?;
    let runner = containers.iter().find(|it| it.get("name").is_some_and(|name| name == RUNNER_CONTAINER))?;
    runner.get("image")?.as_str().map(str::to_owned)
}
