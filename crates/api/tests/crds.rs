//! The chart's CRDs are generated from the types. `UPDATE_GENERATED=1` rewrites them.
#![cfg(test)]

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use kube::ResourceExt;
use paddock_api::{EphemeralRunner, Reason, RunnerPhase, crds};
use serde_json::{Value, json};

fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

#[test]
fn the_chart_holds_the_current_crds() {
    for crd in crds() {
        let path = in_repository(&format!("charts/paddock/files/crds/{}.yaml", crd.name_any()));
        if env::var_os("UPDATE_GENERATED").is_some() {
            let yaml = serde_saphyr::to_string(&crd).unwrap();
            fs::write(&path, format!("# Generated from crates/api. Do not edit.\n{yaml}")).unwrap();
        }
        let stored: Value = serde_saphyr::from_str(&fs::read_to_string(&path).unwrap()).unwrap();
        assert!(
            without_float_syntax(&stored) == without_float_syntax(&json!(crd)),
            "{} is stale",
            crd.name_any()
        );
    }
}

/// YAML does not keep `0.0` and `0` apart.
fn without_float_syntax(value: &Value) -> String {
    value.to_string().replace(":0.0", ":0")
}

#[test]
fn each_crd_fits_the_annotation_of_a_client_side_apply() {
    for crd in crds() {
        assert!(json!(crd).to_string().len() < 256 * 1024, "{} is too large", crd.name_any());
    }
}

/// Every path in a schema with its type, down to where `ours` takes anything.
fn missing_fields(theirs: &Value, ours: &Value, path: &str, missing: &mut BTreeSet<String>) {
    if theirs["type"] != ours["type"] {
        missing.insert(path.to_owned());
    } else if ours["x-kubernetes-preserve-unknown-fields"] != true {
        for (name, field) in theirs["properties"].as_object().into_iter().flatten() {
            missing_fields(field, &ours["properties"][name], &format!("{path}.{name}"), missing);
        }
        for nested in ["items", "additionalProperties"].into_iter().filter(|key| theirs[key].is_object()) {
            missing_fields(&theirs[nested], &ours[nested], &format!("{path}[]"), missing);
        }
    }
}

/// `PADDOCK_ARC_CRDS` names a folder with ARC's CRDs, plain or gzipped.
#[test]
#[ignore = "needs ARC's CRDs in PADDOCK_ARC_CRDS"]
fn every_field_and_column_of_arc_is_here() {
    let folder = PathBuf::from(env::var_os("PADDOCK_ARC_CRDS").unwrap());
    for crd in crds().into_iter().filter(|crd| crd.spec.group != "paddock.run") {
        let file = folder.join(format!("{}_{}.yaml", crd.spec.group, crd.spec.names.plural));
        let file = if file.exists() { file } else { file.with_extension("yaml.gz") };
        let yaml = Command::new("gzip").arg("-dcf").arg(&file).output().unwrap().stdout;
        let theirs: Value = serde_saphyr::from_slice(&yaml).unwrap();
        let (theirs, ours) = (&theirs["spec"]["versions"][0], &json!(crd)["spec"]["versions"][0]);

        let mut missing = BTreeSet::new();
        for part in ["spec", "status"] {
            let schema = |version: &Value| version["schema"]["openAPIV3Schema"]["properties"][part].clone();
            missing_fields(&schema(theirs), &schema(ours), part, &mut missing);
        }
        assert_eq!(missing, BTreeSet::new(), "{}", crd.name_any());

        let columns = |version: &Value| version["additionalPrinterColumns"].as_array().unwrap().clone();
        assert!(columns(ours).starts_with(&columns(theirs)), "the columns of {} differ", crd.name_any());
    }
}

#[test]
fn a_runner_stored_by_an_old_arc_decodes_and_keeps_its_pod() {
    let pod = json!({ "containers": [{ "name": "runner", "fieldFromTheFuture": [1] }] });
    let runner: EphemeralRunner = serde_json::from_value(json!({
        "metadata": { "name": "old" },
        "spec": { "githubConfigUrl": "https://github.com/acme", "spec": pod },
        "status": { "phase": "Unknown", "failures": { "uid": true }, "jobRequestId": 7, "runnerJITConfig": "x" },
    }))
    .unwrap();

    assert_eq!(json!(runner.spec)["spec"], pod);
    let status = runner.status.unwrap();
    assert_eq!(status.phase, Some(RunnerPhase::Pending));
    assert!(status.has_job());
}

#[test]
fn the_manual_explains_every_reason() {
    let manual = fs::read_to_string(in_repository("docs/troubleshooting.md")).unwrap();
    let unexplained: Vec<_> =
        Reason::ALL.iter().filter(|reason| !manual.contains(&format!("`{reason}`"))).collect();
    assert!(unexplained.is_empty(), "{unexplained:?}");
}
