//! Finds or creates the scale set at GitHub, and keeps its name and group as the spec has them.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use paddock_api::names::annotation;
use paddock_api::{AutoscalingRunnerSet, Problem, Reason, ScaleSetRecord};
use paddock_github::{Access, Client, ScaleSet, ScaleSetSpec};
use paddock_kube::{Object, OrProblem};
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::time::Instant;

use super::labels::Labels;
use super::spec::{Spec, same_name};
use super::status::StatusDraft;
use super::{ScaleSets, listener, pool};
use crate::cluster::Cluster;
use crate::github::ScaleSetId;

/// ARC keeps the scale set's identity in these, and finds it there again after a return.
const ANNOTATIONS: [&str; 3] =
    [annotation::SCALE_SET_ID, annotation::SCALE_SET_NAME, annotation::RUNNER_GROUP_NAME];
const DEFAULT_GROUP_ID: i64 = 1;
/// The listener needs a moment to try a new ID, and reports the old one as missing until then.
const TRUST_FOR_AT_LEAST: Duration = Duration::from_secs(5);

/// What GitHub last confirmed. It is asked again when the inputs change or the set is reported missing.
#[derive(Default)]
pub struct Registration(Option<Confirmed>);

struct Confirmed {
    inputs: (Access, String, String, Vec<String>),
    scale_set: ScaleSet,
    labels: Labels,
    at: Instant,
}

impl Registration {
    pub async fn ensure(
        &mut self,
        context: &ScaleSets,
        spec: &Spec<'_>,
        access: &Access,
        draft: &mut StatusDraft,
    ) -> Result<ScaleSet, Problem> {
        let set = spec.set;
        let inputs = (access.clone(), spec.name.clone(), spec.group.clone(), spec.extra_labels.clone());
        let doubted = is_reported_missing(&context.cluster, set);
        draft.look_again |= doubted;
        let is_trusted =
            |it: &Confirmed| it.inputs == inputs && (!doubted || it.at.elapsed() < TRUST_FOR_AT_LEAST);
        let confirmed = match &mut self.0 {
            Some(confirmed) if is_trusted(confirmed) => confirmed,
            stale => {
                let scale_set = register(context, spec, access, draft.scale_set.as_ref()).await?;
                stale.insert(Confirmed { inputs, scale_set, labels: Labels::default(), at: Instant::now() })
            }
        };
        confirmed.labels.align(context, access, spec, &mut confirmed.scale_set, draft).await;
        let scale_set = confirmed.scale_set.clone();
        draft.note_scale_set(ScaleSetRecord { id: scale_set.id, github: spec.github.clone() });
        let id = scale_set.id.to_string();
        annotate(&context.cluster, set, [Some(&id), Some(&scale_set.name), Some(&scale_set.group_name)])
            .await?;
        Ok(scale_set)
    }
}

/// GitHub deletes sets that have been dormant, and has lost some in outages.
fn is_reported_missing(cluster: &Cluster, set: &AutoscalingRunnerSet) -> bool {
    let listeners = listener::all_of(cluster, &set.key());
    let live = listeners.iter().filter(|listener| !listener.is_deleted());
    let of_listeners = live.filter_map(|listener| listener.status.as_ref()?.conditions.problem());
    let of_pool = pool::current(cluster, set).and_then(|pool| pool.status.as_ref()?.conditions.problem());
    of_listeners.chain(of_pool).any(|problem| problem.reason == Reason::ScaleSetNotFound)
}

async fn register(
    context: &ScaleSets,
    spec: &Spec<'_>,
    access: &Access,
    recorded: Option<&ScaleSetRecord>,
) -> Result<ScaleSet, Problem> {
    let set = spec.set;
    let github = context.github.client(access)?;
    let group_id = group_id(&github, &spec.group).await?.ok_or_else(|| {
        let message = format!(
            "{} has no runner group {:?}. Create it there, or correct runnerGroup.",
            spec.url, spec.group
        );
        Problem::new(Reason::RunnerGroupNotFound, message)
    })?;
    let wanted = ScaleSetSpec { name: spec.name.clone(), group_id, extra_labels: spec.extra_labels.clone() };
    let known = recorded
        .map_or_else(|| served_by_pool(&context.cluster, set), identify)
        .filter(|it| it.url == spec.url);
    let known = match known {
        // A tenant can write any ID into its objects, and must not reach another's scale set with a shared credential.
        Some(known) if access.granted.is_some() => {
            let proven = context.github.proven(set.namespace_str(), &known).await?;
            proven.is_some_and(|it| it.is_credible_to(access)).then_some(known)
        }
        known => known,
    };

    let mut found = match known {
        Some(known) => github.scale_set(known.id).await?,
        None => None,
    };
    if found.is_none() {
        found = github.scale_set_by_name(group_id, &wanted.name).await?;
    }
    let has_created = found.is_none();
    let found = if let Some(found) = found {
        found
    } else {
        // So that a deletion looks for it, even if we never learn its ID.
        annotate(&context.cluster, set, [None, Some(&spec.name), Some(&spec.group)]).await?;
        github.create_scale_set(&wanted).await?
    };
    let identity = ScaleSetId { url: spec.url.clone(), id: found.id };
    // Two objects on one scale set would fight over its session, and either would delete it.
    if let Some(rival) =
        context.github.take_ownership(identity.clone(), &set.key(), access, has_created).await?
    {
        let message = format!(
            "AutoscalingRunnerSet {rival} already runs the scale set {:?} in this runner group. Give this one \
             another runnerScaleSetName or runnerGroup.",
            spec.name
        );
        return Err(Problem::new(Reason::ScaleSetInUse, message));
    }
    // After the claim, so that either this sees the removal or the removal sees the claim.
    if context.late_removals.is_under_way(&identity) {
        return Err(Problem::new(Reason::Starting, "An earlier scale set of this name is being removed."));
    }

    if same_name(&found.name, &wanted.name) && found.group_id == group_id {
        return Ok(found);
    }
    tracing::info!(object = %set.key(), id = found.id, "updating the scale set at GitHub");
    Ok(github.update_scale_set(found.id, &wanted).await?)
}

/// Where ARC has left the ID. Unlike the annotation it comes with its URL, and no copy of a manifest has it.
fn served_by_pool(cluster: &Cluster, set: &AutoscalingRunnerSet) -> Option<ScaleSetId> {
    let runner = &pool::current(cluster, set)?.spec.ephemeral_runner_spec;
    ScaleSetId::of(&runner.github, runner.runner_scale_set_id).ok()
}

async fn group_id(github: &Client, name: &str) -> Result<Option<i64>, Problem> {
    if name.is_empty() {
        return Ok(Some(DEFAULT_GROUP_ID));
    }
    Ok(github.runner_group(name).await?.map(|group| group.id))
}

/// A scale set that may exist at GitHub.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ScaleSetRef {
    pub id: Option<i64>,
    /// Without one, the ID is certain.
    pub name: Option<String>,
    pub group: String,
}

impl ScaleSetRef {
    pub fn certain(id: i64) -> Self {
        Self { id: Some(id), name: None, group: String::new() }
    }

    /// The scale set that the annotations tell of and the status does not: ARC made it, or we did and then crashed.
    pub fn unrecorded(set: &AutoscalingRunnerSet, recorded: Option<&ScaleSetRecord>) -> Option<Self> {
        let [id, name, group] = ANNOTATIONS.map(|key| set.annotation(key));
        let id = id.and_then(|id| id.parse().ok());
        let reference =
            Self { id, name: Some(name?.to_owned()), group: group.unwrap_or_default().to_owned() };
        recorded.is_none_or(|record| Some(record.id) != id).then_some(reference)
    }

    /// Its ID, unless GitHub has no such set.
    pub async fn resolve(&self, github: &Client) -> Result<Option<i64>, Problem> {
        let Some(name) = &self.name else { return Ok(self.id) };
        let found = match self.id {
            Some(id) => github.scale_set(id).await,
            None => match group_id(github, &self.group).await? {
                Some(group) => github.scale_set_by_name(group, name).await,
                None => Ok(None),
            },
        };
        Ok(found?.filter(|it| same_name(&it.name, name)).map(|it| it.id))
    }
}

/// The objects that run the scale set, under Paddock or under ARC.
pub fn users_of(cluster: &Cluster, scale_set: &ScaleSetId) -> Vec<Arc<AutoscalingRunnerSet>> {
    let mut sets = cluster.scale_sets.filter(|_| true);
    sets.retain(|it| is_on_record(it, scale_set) || served_by_pool(cluster, it).as_ref() == Some(scale_set));
    sets
}

fn is_on_record(set: &AutoscalingRunnerSet, scale_set: &ScaleSetId) -> bool {
    let record = set.status.as_ref().and_then(|status| status.scale_set.as_ref());
    record.is_some_and(|record| record.id == scale_set.id && identify(record).as_ref() == Some(scale_set))
}

pub fn identify(record: &ScaleSetRecord) -> Option<ScaleSetId> {
    ScaleSetId::of(&record.github, record.id).ok()
}

/// Sets or removes [`ANNOTATIONS`]. Returns the object as it is then, unless it has gone.
pub async fn annotate(
    cluster: &Cluster,
    set: &AutoscalingRunnerSet,
    values: [Option<&str>; 3],
) -> Result<Option<Arc<AutoscalingRunnerSet>>, Problem> {
    if ANNOTATIONS.map(|key| set.annotation(key)) == values {
        return Ok(cluster.scale_sets.get(&set.key()).filter(|it| it.uid_str() == set.uid_str()));
    }
    let annotations: BTreeMap<_, _> = ANNOTATIONS.into_iter().zip(values).collect();
    let patch = json!({ "metadata": { "annotations": annotations } });
    cluster.scale_sets.patch(set, patch).await.or_problem("annotate the AutoscalingRunnerSet")
}
