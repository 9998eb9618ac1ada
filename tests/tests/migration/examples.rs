//! The manifests in ARC's documentation, through an API server with ARC's CRDs and then with ours.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use paddock_tests::checkout;
use paddock_tests::process::Run;
use serde_json::Value;

use crate::real_arc::chart;
use crate::world::World;

/// A folder with ARC's Markdown files, at any depth.
pub const DOCS: &str = "PADDOCK_ARC_DOCS";

pub fn lose_no_field(world: &World) -> Result<()> {
    let mut examples = Vec::new();
    for page in pages(Path::new(&std::env::var(DOCS)?))? {
        examples.extend(manifests(&fs::read_to_string(&page)?).into_iter().map(|it| (page.clone(), it)));
    }
    let arcs = ["gha-runner-scale-set-controller", "actions-runner-controller"]
        .map(|it| Ok(chart(it)?.join("crds")));
    install_crds(world, &arcs.into_iter().collect::<Result<Vec<_>>>()?)?;
    let stored_by_arc = |(page, manifest): &(PathBuf, String)| {
        Some((page.clone(), manifest.clone(), store(world, manifest).ok().filter(passes_arcs_webhook)?))
    };
    let accepted: Vec<_> = examples.iter().filter_map(stored_by_arc).collect();
    ensure!(!accepted.is_empty(), "ARC accepts none of the {} examples found", examples.len());

    world.run("kubectl delete crds --all")?;
    install_crds(world, &[checkout::path("charts/paddock/files/crds")])?;
    let mut faults = Vec::new();
    for (page, manifest, theirs) in &accepted {
        let lost = store(world, manifest).map(|ours| lost(&theirs["spec"], &ours["spec"], "spec"));
        let lost = lost.unwrap_or_else(|refusal| vec![format!("{refusal:#}")]);
        faults.extend(lost.into_iter().map(|it| format!("{}: {it} in\n{manifest}", page.display())));
    }
    ensure!(faults.is_empty(), "{}", faults.join("\n"));
    println!(
        "Of {} example manifests ARC accepts {}, and Paddock's CRDs keep each of those whole",
        examples.len(),
        accepted.len()
    );
    Ok(())
}

fn pages(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if path.is_dir() {
            found.extend(pages(&path)?);
        } else if path.extension().is_some_and(|it| it == "md") {
            found.push(path);
        }
    }
    Ok(found)
}

/// The YAML documents of ARC's kinds in a page's code blocks, and in the here-documents there.
fn manifests(page: &str) -> Vec<String> {
    let is_border = |line: &&str| {
        ["```", "---", "EOF", "EOS"].iter().any(|it| line.trim_start().starts_with(it)) || line.contains("<<")
    };
    let lines: Vec<_> = page.lines().collect();
    let of_arc = |document: &[&str]| {
        let version = document.iter().find(|it| it.trim_start().starts_with("apiVersion: actions."))?;
        let indent = version.len() - version.trim_start().len();
        Some(document.iter().map(|it| it.get(indent..).unwrap_or_default()).collect::<Vec<_>>().join("\n"))
    };
    lines.split(is_border).filter_map(of_arc).collect()
}

fn install_crds(world: &World, folders: &[PathBuf]) -> Result<()> {
    for folder in folders {
        world.cluster.command("kubectl").args(["create", "--filename"]).arg(folder).run()?;
    }
    world.run("kubectl wait --for=condition=Established crds --all").map(drop)
}

/// What the API server would store. Unknown fields are dropped rather than refused, which admits the most.
fn store(world: &World, manifest: &str) -> Result<Value> {
    let create = || {
        world.run_with_input(
            "kubectl create --dry-run=server --validate=false --output=json --filename=-",
            manifest,
        )
    };
    let stored = create().or_else(|error| {
        let complaint = format!("{error:#}");
        let Some((_, namespace)) = complaint.split_once("namespaces \"") else { return Err(error) };
        world.cluster.api.create_namespace(namespace.split('"').next().unwrap_or_default())?;
        create()
    })?;
    Ok(serde_json::from_str(&stored)?)
}

/// It demands exactly one scope of a runner, and in Kubernetes mode a claim template.
fn passes_arcs_webhook(object: &Value) -> bool {
    let runner = match object["kind"].as_str() {
        Some("Runner") => &object["spec"],
        Some("RunnerDeployment" | "RunnerReplicaSet") => &object["spec"]["template"]["spec"],
        _ => return true,
    };
    ["enterprise", "organization", "repository"].iter().filter(|it| runner[it].is_string()).count() == 1
        && (runner["containerMode"] != "kubernetes" || runner["workVolumeClaimTemplate"].is_object())
}

/// The paths at which `ours` lacks what `theirs` has.
fn lost(theirs: &Value, ours: &Value, path: &str) -> Vec<String> {
    match theirs {
        Value::Object(fields) if ours.is_object() => {
            fields.iter().flat_map(|(key, value)| lost(value, &ours[key], &format!("{path}.{key}"))).collect()
        }
        Value::Array(items) if ours.is_array() => items
            .iter()
            .enumerate()
            .flat_map(|(index, it)| lost(it, &ours[index], &format!("{path}[{index}]")))
            .collect(),
        _ if theirs == ours => Vec::new(),
        _ => vec![format!("{path} is {ours}, not {theirs}")],
    }
}
