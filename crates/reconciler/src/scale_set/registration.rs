//! Finds or creates the scale set at GitHub, and keeps its name, group and labels as the spec has them.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use paddock_api::names::annotation;
use paddock_api::{AutoscalingRunnerSet, Problem, Reason, ScaleSetRecord};
use paddock_github::{Access, Client, ScaleSet, ScaleSetSpec};
use serde_json::json;

use super::spec::{Spec, same_name};
use super::status::Findings;
use super::{listener, pool};
use crate::cluster::{Key, Object, OrProblem};
use crate::context::Context;
use crate::github::{ScaleSetId, problem};

const DEFAULT_GROUP_ID: i64 = 1;
/// The listener needs a moment to try a new ID, and reports the old one as missing until then.
const TRUST_FOR_AT_LEAST: Duration = Duration::from_secs(5);

/// What GitHub last confirmed. It is asked again when the inputs change or the set is reported missing.
#[derive(Default)]
pub struct Registration(Option<Confirmed>);

struct Confirmed {
    inputs: (Access, String, String, Vec<String>),
    scale_set: ScaleSet,
    at: Instant,
}

impl Registration {
    pub async fn ensure(
        &mut self,
        context: &Context,
        set: &AutoscalingRunnerSet,
        spec: &Spec,
        access: &Access,
        findings: &mut Findings,
    ) -> Result<ScaleSet, Problem> {
        let inputs = (access.clone(), spec.name.clone(), spec.group.clone(), spec.extra_labels.clone());
        let doubted = is_reported_missing(context, set);
        findings.look_again |= doubted;
        let scale_set = match &self.0 {
            Some(it) if it.inputs == inputs && (!doubted || it.at.elapsed() < TRUST_FOR_AT_LEAST) => {
                it.scale_set.clone()
            }
            _ => {
                let scale_set = register(context, set, spec, access, findings.scale_set.as_ref()).await?;
                self.0 = Some(Confirmed { inputs, scale_set: scale_set.clone(), at: Instant::now() });
                scale_set
            }
        };
        findings.note_scale_set(ScaleSetRecord { id: scale_set.id, github: spec.github.clone() });
        findings.warnings.extend(dropped_labels(spec, &scale_set));
        annotate(context, set, &scale_set).await?;
        Ok(scale_set)
    }
}

/// GitHub deletes sets that have been dormant, and has lost some in outages.
fn is_reported_missing(context: &Context, set: &AutoscalingRunnerSet) -> bool {
    let listeners = listener::all_of(context, &set.key());
    let live = listeners.iter().filter(|listener| !listener.is_deleted());
    let of_listeners = live.filter_map(|listener| listener.status.as_ref()?.conditions.problem());
    let of_pool = pool::current(context, set).and_then(|pool| pool.status.as_ref()?.conditions.problem());
    of_listeners.chain(of_pool).any(|problem| problem.reason == Reason::ScaleSetNotFound)
}

async fn register(
    context: &Context,
    set: &AutoscalingRunnerSet,
    spec: &Spec,
    access: &Access,
    recorded: Option<&ScaleSetRecord>,
) -> Result<ScaleSet, Problem> {
    let github = context.github.clients().get(access).map_err(|error| problem(&error))?;
    let group_id = group_id(&github, spec).await?;
    let wanted = ScaleSetSpec { name: spec.name.clone(), group_id, extra_labels: spec.extra_labels.clone() };
    let recorded = recorded.and_then(identify).filter(|recorded| recorded.url == spec.url);

    let found =
        find_or_create(&github, &wanted, recorded.map(|it| it.id)).await.map_err(|error| problem(&error))?;
    claim(context, &set.key(), ScaleSetId { url: spec.url.clone(), id: found.id }, access).map_err(|rival| {
        let message = format!(
            "AutoscalingRunnerSet {rival} already runs the scale set {:?} in this runner group. Give this one \
             another runnerScaleSetName or runnerGroup.",
            spec.name
        );
        Problem::new(Reason::ScaleSetInUse, message)
    })?;

    if same_name(&found.name, &wanted.name)
        && found.group_id == group_id
        && labels(&found.labels) == wanted_labels(spec)
    {
        return Ok(found);
    }
    tracing::info!(object = %set.key(), id = found.id, "updating the scale set at GitHub");
    github.update_scale_set(found.id, &wanted).await.map_err(|error| problem(&error))
}

async fn group_id(github: &Client, spec: &Spec) -> Result<i64, Problem> {
    if spec.group.is_empty() {
        return Ok(DEFAULT_GROUP_ID);
    }
    let group = github.runner_group(&spec.group).await.map_err(|error| problem(&error))?;
    group.map(|group| group.id).ok_or_else(|| {
        let message = format!(
            "{} has no runner group {:?}. Create it there, or correct runnerGroup.",
            spec.url, spec.group
        );
        Problem::new(Reason::RunnerGroupNotFound, message)
    })
}

async fn find_or_create(
    github: &Client,
    wanted: &ScaleSetSpec,
    recorded_id: Option<i64>,
) -> Result<ScaleSet, paddock_github::Error> {
    if let Some(id) = recorded_id
        && let Some(found) = github.scale_set(id).await?
    {
        return Ok(found);
    }
    match github.scale_set_by_name(wanted.group_id, &wanted.name).await? {
        Some(found) => Ok(found),
        None => github.create_scale_set(wanted).await,
    }
}

/// Two objects on one scale set would fight over its session, and either would delete it.
fn claim(context: &Context, key: &Key, scale_set: ScaleSetId, access: &Access) -> Result<(), Key> {
    let has_it_on_record = |other: &AutoscalingRunnerSet| {
        let record = other.status.as_ref().and_then(|status| status.scale_set.as_ref());
        record
            .is_some_and(|record| record.id == scale_set.id && identify(record).as_ref() == Some(&scale_set))
    };
    let holders: Vec<_> = context.scale_sets.filter(has_it_on_record).iter().map(|it| it.key()).collect();
    match holders.first() {
        Some(rival) if !holders.contains(key) => Err(rival.clone()),
        _ => context.github.claim(scale_set, key, access),
    }
}

pub fn identify(record: &ScaleSetRecord) -> Option<ScaleSetId> {
    ScaleSetId::of(&record.github, record.id).ok()
}

fn labels<'a>(names: impl IntoIterator<Item = &'a String>) -> BTreeSet<String> {
    names.into_iter().map(|name| name.to_lowercase()).collect()
}

fn wanted_labels(spec: &Spec) -> BTreeSet<String> {
    labels(spec.extra_labels.iter().chain([&spec.name]))
}

fn dropped_labels(spec: &Spec, scale_set: &ScaleSet) -> Option<Problem> {
    let kept = labels(&scale_set.labels);
    let dropped: Vec<_> =
        spec.extra_labels.iter().filter(|label| !kept.contains(&label.to_lowercase())).collect();
    (!dropped.is_empty()).then(|| {
        let message = format!(
            "GitHub did not take the labels {dropped:?}. Enterprise Server takes extra labels from 3.21, or from 3.18 \
             with a feature flag."
        );
        Problem::new(Reason::SettingWithoutEffect, message)
    })
}

/// ARC keeps the scale set's identity in these annotations, and finds it there again after a return.
async fn annotate(
    context: &Context,
    set: &AutoscalingRunnerSet,
    scale_set: &ScaleSet,
) -> Result<(), Problem> {
    let id = scale_set.id.to_string();
    let wanted = [
        (annotation::SCALE_SET_ID, id.as_str()),
        (annotation::SCALE_SET_NAME, &scale_set.name),
        (annotation::RUNNER_GROUP_NAME, &scale_set.group_name),
    ];
    if wanted.iter().any(|(key, value)| set.annotation(key) != Some(value)) {
        let patch = json!({ "metadata": { "annotations": BTreeMap::from(wanted) } });
        context.scale_sets.patch(set, patch).await.or_problem("annotate the AutoscalingRunnerSet")?;
    }
    Ok(())
}
