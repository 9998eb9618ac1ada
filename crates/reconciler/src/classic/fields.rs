//! Checks that each field of a classic spec either changes what the controller does, or is in the manual's
//! table of those that do not.

use std::collections::BTreeSet;

use clap::Parser;
use kube::{CustomResourceExt, ResourceExt};
use paddock_api::names::label;
use paddock_api::{Runner, RunnerDeployment, RunnerReplicaSet, RunnerSet};
use paddock_engine::pool::Place;
use paddock_pod::classic::{Blueprint, PodDefaults};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::pool::ClassicPool;
use super::{claims, deployment};
use crate::pool::PoolKind;

const MANUAL: &str = include_str!("../../../../docs/classic.md");

/// Tries each field of the CRD, with many values, on each of the specs in `bases`. `outcome` is all that the
/// controller makes of an object, or `None` if it refuses it: to spoil a spec is not to have an effect.
#[track_caller]
pub fn assert_manual_lists_fields_without_effect<K: CustomResourceExt + DeserializeOwned>(
    bases: &[Value],
    outcome: impl Fn(&K) -> Option<Value>,
) {
    let outcome = |spec: &Value| {
        let metadata = json!({ "name": "ci", "namespace": "ci", "uid": "uid" });
        outcome(&serde_json::from_value(json!({ "metadata": metadata, "spec": spec })).ok()?)
    };
    let bases: Vec<_> = bases.iter().map(|base| (base, outcome(base).expect("a base is refused"))).collect();
    let has_effect = |field: &str| {
        bases.iter().any(|(base, before)| {
            samples().any(|value| outcome(&with(base, field, value)).is_some_and(|after| after != *before))
        })
    };
    let crd = json!(K::crd());
    let spec = &crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"];
    let without_effect: BTreeSet<_> = fields(spec, "").into_iter().filter(|it| !has_effect(it)).collect();
    assert_eq!(without_effect, in_manual(&K::crd().spec.names.kind));
}

/// Paths like `metrics[].type`, down to where the schema names no more fields.
fn fields(schema: &Value, path: &str) -> Vec<String> {
    if schema["items"]["properties"].is_object() {
        return fields(&schema["items"], &format!("{path}[]"));
    }
    let Some(properties) = schema["properties"].as_object() else { return vec![path.to_owned()] };
    let below = |name| format!("{path}.{name}").trim_start_matches('.').to_owned();
    properties.iter().flat_map(|(name, schema)| fields(schema, &below(name))).collect()
}

/// Among these is a fitting value for any field.
fn samples() -> impl Iterator<Item = Value> {
    let words = [
        "sample",
        "acme/sample",
        "kubernetes",
        "Delete",
        "Retain",
        "RunnerSet",
        "Weekly",
        "TotalNumberOfQueuedAndInProgressWorkflowRuns",
        "0.5",
        "7m",
        "2030-01-01T06:00:00Z",
    ];
    let objects = [
        json!({ "name": "sample" }),
        json!({ "limits": { "cpu": "1" } }),
        json!({ "metadata": { "name": "sample", "labels": { "sample": "sample" } } }),
    ];
    let others = [json!(true), json!(false), json!(7), json!("ReadWriteMany")];
    words.map(Value::from).into_iter().chain(objects).chain(others).flat_map(|it| [json!([it]), it])
}

fn with(base: &Value, field: &str, value: Value) -> Value {
    let mut spec = base.clone();
    let place = field.split('.').fold(&mut spec, |parent, name| match name.strip_suffix("[]") {
        Some(list) => &mut parent.as_object_mut().unwrap().entry(list).or_insert(json!([{}]))[0],
        None => &mut parent[name],
    });
    *place = value;
    spec
}

fn in_manual(kind: &str) -> BTreeSet<String> {
    let (_, section) = MANUAL.split_once("## Fields that have no effect").unwrap();
    let rows = section.lines().take_while(|line| !line.starts_with('#'));
    let fields = rows.filter_map(|row| {
        let mut cells = row.split('|').skip(1);
        cells.next()?.split(',').any(|it| it.trim() == kind).then(|| cells.next())?
    });
    fields.flat_map(|cell| cell.split('`').skip(1).step_by(2)).map(str::to_owned).collect()
}

#[derive(Parser)]
struct Flags {
    #[command(flatten)]
    defaults: PodDefaults,
}

/// One for each scope, and one in `kubernetes` mode.
fn runner_specs() -> [Value; 4] {
    let claim = json!({ "accessModes": ["ReadWriteOnce"] });
    [
        json!({ "organization": "acme", "workVolumeClaimTemplate": claim }),
        json!({ "organization": "acme", "workVolumeClaimTemplate": claim, "containerMode": "kubernetes" }),
        json!({ "repository": "acme/web" }),
        json!({ "enterprise": "megacorp" }),
    ]
}

fn pod(runner: &Runner, set: Option<&RunnerSet>) -> Option<Value> {
    let claims = set.map(|set| claims::of(set, runner)).transpose().ok()?.unwrap_or_default();
    let defaults = &Flags::parse_from(["test"]).defaults;
    Blueprint { runner, set, defaults, hookd_url: None }
        .render("https://github.test/", &[], &claims, None)
        .ok()
}

/// Without the template's digest, which would change with any field.
fn size_and_runner(pool: &impl ClassicPool) -> Option<Value> {
    let mut runner = pool.runner(Place::default());
    runner.labels_mut().remove(label::RUNNER_TEMPLATE_HASH);
    Some(json!([pool.target(), runner.metadata, pod(&runner, pool.as_runner_set())?]))
}

#[test]
fn of_a_runner() {
    assert_manual_lists_fields_without_effect(&runner_specs(), |runner| pod(runner, None));
}

#[test]
fn of_a_deployment_and_its_replica_set() {
    let specs = runner_specs().map(|spec| json!({ "template": { "spec": spec } }));
    assert_manual_lists_fields_without_effect::<RunnerReplicaSet>(&specs, size_and_runner);
    assert_manual_lists_fields_without_effect::<RunnerDeployment>(&specs, |it| {
        size_and_runner(&deployment::manifest(it, None))
    });
}

#[test]
fn of_a_runner_set() {
    assert_manual_lists_fields_without_effect(&runner_specs(), |set: &RunnerSet| {
        let claim = claims::manifest(set, &paddock_api::RawObject::default(), "claim", 0).ok()?;
        Some(json!([size_and_runner(set)?, claim, claims::deletes_when_scaled(set)]))
    });
}
