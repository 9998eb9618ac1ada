//! What to look at when a scenario fails.

use std::fs;
use std::path::Path;

use anyhow::Result;
use serde_json::Value;

use super::Scenario;
use super::history::Change;
use crate::checkout;
use crate::cluster::kinds::{ALL_CLASSIC, EVENTS, LISTENERS, PODS, POOLS, RUNNERS, SCALE_SETS, SECRETS};
use crate::cluster::{Api, Kind};
use crate::process::last_lines;

/// Saves everything under `.dev/failures/`, and returns the error with the end of each part.
pub(super) fn write(scenario: &Scenario, name: &str, error: &anyhow::Error) -> String {
    let mut parts = vec![
        ("error", 0, Ok(format!("{error:#}"))),
        ("objects", 40, objects(scenario)),
        ("events", 15, events(scenario)),
        ("pods", 30, pod_logs(&scenario.api)),
        ("github", 15, github(scenario)),
        ("history", 0, Ok(history(scenario))),
        ("requests", 0, scenario.requests().map(|all| lines(all.iter().map(|it| format!("{it:?}"))))),
    ];
    parts.extend(scenario.paddock.components().map(|it| (it.name(), 25, scenario.paddock.log(it))));

    let folder = checkout::path(".dev/failures").join(name.replace("::", "."));
    let mut report = vec![format!("{error:#}")];
    for (title, shown, text) in parts {
        let text = text.unwrap_or_else(|error| format!("cannot be read: {error:#}"));
        if shown > 0 && !text.is_empty() {
            report.push(format!("\n--- {title}\n{}", last_lines(&text, shown)));
        }
        if let Err(error) = save(&folder, title, &text) {
            report.push(format!("cannot save {title}: {error}"));
        }
    }
    report.push(format!("\nAll of this, every object's history and every API request: {}", folder.display()));
    report.join("\n")
}

fn save(folder: &Path, title: &str, text: &str) -> std::io::Result<()> {
    fs::create_dir_all(folder)?;
    fs::write(folder.join(format!("{title}.txt")), text)
}

fn lines(items: impl Iterator<Item = String>) -> String {
    items.collect::<Vec<_>>().join("\n")
}

fn objects(scenario: &Scenario) -> Result<String> {
    let (ours, system) = (&scenario.api, &scenario.paddock.api);
    let mut found = Vec::new();
    for (api, kind) in [
        (ours, SECRETS),
        (ours, PODS),
        (ours, RUNNERS),
        (ours, POOLS),
        (system, LISTENERS),
        (ours, SCALE_SETS),
    ]
    .into_iter()
    .chain(ALL_CLASSIC.into_iter().rev().map(|kind| (ours, kind)))
    {
        found.extend(api.list(kind)?.iter().map(|object| summary(kind, object)));
    }
    Ok(found.join("\n"))
}

fn summary(kind: Kind, object: &crate::cluster::Object) -> String {
    let deleting =
        object.is_deleting().then(|| format!(" deleting, held by {}", object["metadata"]["finalizers"]));
    let detail = match kind {
        SECRETS => String::new(),
        PODS => {
            let states: Value =
                object.items("/status/containerStatuses").iter().map(|it| it["state"].clone()).collect();
            format!("{} {states}", object.text("/status/phase"))
        }
        POOLS => format!("replicas={} {}", object.count("/spec/replicas"), object["status"]),
        EVENTS => format!("{}: {}", object.text("/reason"), object.text("/message")),
        _ => object["status"].to_string(),
    };
    format!("{}/{}{} {detail}", kind.plural, object.name(), deleting.unwrap_or_default())
}

fn events(scenario: &Scenario) -> Result<String> {
    let events = scenario.api.list(EVENTS)?;
    Ok(lines(events.iter().filter(|it| it["type"] == "Warning").map(|it| summary(EVENTS, it))))
}

fn pod_logs(api: &Api) -> Result<String> {
    let pods = api.list(PODS)?;
    let log = |name| format!("{name}:\n{}", last_lines(&api.pod_log(name, "runner").unwrap_or_default(), 8));
    Ok(lines(pods.iter().map(|pod| log(pod.name()))))
}

fn github(scenario: &Scenario) -> Result<String> {
    let state = scenario.github.state()?;
    let jobs = state.jobs.iter().map(|job| {
        format!(
            "job {} {:?} {:?} on {:?}: {:?}",
            job.id, job.status, job.conclusion, job.runner_name, job.output
        )
    });
    let runners = state.runners.iter().map(|it| format!("{it:?}"));
    let sets = state.scale_sets.iter().map(|it| format!("{it:?}"));
    let totals = format!("requests: {:?}\nviolations: {:?}", state.requests, state.violations);
    Ok(lines(jobs.chain(runners).chain(sets).chain([totals])))
}

fn history(scenario: &Scenario) -> String {
    let changes = scenario.history.changes();
    let Some(start) = changes.iter().map(|it| it.seen).min() else { return String::new() };
    lines(changes.iter().map(|change| {
        let Change { kind, verb, object, seen } = change.as_ref();
        format!("{:7.3}s {verb:?} {}", (*seen - start).as_secs_f32(), summary(*kind, object))
    }))
}
