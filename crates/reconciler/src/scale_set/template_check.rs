//! Tries each revision of a template once, before any registration is spent on it.

use paddock_api::{AutoscalingRunnerSet, EphemeralRunnerSet, Problem, Reason};
use paddock_engine::pool::Place;
use paddock_pod::{Template, render, unknown_fields, work_folder};
use serde_json::Value;

use super::pool;
use super::spec::Spec;
use super::status::StatusDraft;
use crate::cluster::Cluster;
use crate::pool::{PoolKind, runner_manifest};
use crate::runner::children;

/// What a pod takes from a template, and what Kubernetes allows there without effect.
const TEMPLATE_FIELDS: [&str; 2] = ["metadata", "spec"];
const METADATA_FIELDS: [&str; 6] =
    ["labels", "annotations", "name", "namespace", "finalizers", "creationTimestamp"];

#[derive(Default)]
pub struct TemplateCheck {
    /// The pod that was last accepted, with its unknown fields.
    accepted: Option<(Value, Vec<String>)>,
}

impl TemplateCheck {
    pub async fn run(
        &mut self,
        cluster: &Cluster,
        spec: &Spec<'_>,
        existing: Option<&EphemeralRunnerSet>,
        draft: &mut StatusDraft,
    ) -> Result<(), Problem> {
        let set = spec.set;
        let mut pool = pool::manifest(cluster, spec, existing);
        // With no UID and no patch ID, it is the same pod every time and has no real runner's name.
        pool.spec.patch_id = 0;
        let runner = runner_manifest(&pool, &pool.revision(), Place::default());
        let pod = render(&runner, cluster.settings.hookd_url.as_deref())?;

        if self.accepted.as_ref().is_none_or(|(accepted, _)| *accepted != pod) {
            let unknown = children::try_pod(cluster, runner, pod.clone(), existing.is_some()).await?;
            self.accepted = Some((pod, unknown));
        }

        let mut unknown = unknown_outside_spec(set);
        unknown.extend(self.accepted.iter().flat_map(|(_, fields)| fields.clone()));
        draft.warnings.extend(unknown_fields(&unknown));
        draft.warnings.extend(overridden(cluster, &Template::of(&pool.spec.ephemeral_runner_spec)?));
        Ok(())
    }
}

fn unknown_outside_spec(set: &AutoscalingRunnerSet) -> Vec<String> {
    let Some(template) = &set.spec.template else { return Vec::new() };
    let in_template = template.0.keys().filter(|it| !TEMPLATE_FIELDS.contains(&it.as_str()));
    let metadata = template.0.get("metadata").and_then(Value::as_object).into_iter().flat_map(|it| it.keys());
    let in_metadata = metadata.filter(|it| !METADATA_FIELDS.contains(&it.as_str()));
    in_template
        .map(|it| format!("template.{it}"))
        .chain(in_metadata.map(|it| format!("template.metadata.{it}")))
        .collect()
}

fn overridden(cluster: &Cluster, template: &Template) -> impl Iterator<Item = Problem> + use<> {
    let restarts = template.spec.get("restartPolicy").is_some_and(|policy| policy != "Never");
    let hooks = template.wants_job_hooks();
    let cases = [
        (restarts, "template.spec.restartPolicy has no effect: a runner is replaced, never restarted."),
        (hooks && template.is_windows(), "Job hooks have no effect on Windows pods."),
        (
            hooks && cluster.settings.hookd_url.is_none(),
            "Job hooks have no effect while hookd is off in Paddock's chart.",
        ),
    ];
    cases
        .into_iter()
        .filter(|(applies, _)| *applies)
        .map(|(_, why)| Problem::new(Reason::SettingWithoutEffect, why))
        .chain(work_folder::unshared(template))
}
