//! ARC's gauges of classic mode. They are read at each scrape, so none outlives its object.

use paddock_api::HorizontalRunnerAutoscaler as Autoscaler;
use prometheus::proto::MetricFamily;

use super::poller::Readings;
use super::target::Target;
use crate::cluster::Object;
use crate::context::Context;
use crate::metrics::gauge;

const AUTOSCALER: &str = "horizontalrunnerautoscaler";
const READING_LABELS: [&str; 7] =
    [AUTOSCALER, "namespace", "enterprise", "organization", "repository", "kind", "name"];

/// A name, its help, and how to read it.
type Gauge<From, To> = (&'static str, &'static str, fn(&From) -> Option<To>);

const OF_AUTOSCALERS: [Gauge<Autoscaler, i64>; 3] = [
    ("spec_min_replicas", "The autoscaler's minReplicas.", |it| it.spec.min_replicas),
    ("spec_max_replicas", "The autoscaler's maxReplicas.", |it| it.spec.max_replicas),
    ("status_desired_replicas", "What the autoscaler decided.", |it| it.status.as_ref()?.desired_replicas),
];

const OF_READINGS: [Gauge<Readings, u32>; 10] = [
    ("replicas_desired", "The target's replicas at the last poll.", |it| Some(it.runners?.desired)),
    ("runners", "The target's runners.", |it| Some(it.runners?.total)),
    ("runners_registered", "Runners that GitHub has listed.", |it| Some(it.runners?.registered)),
    ("runners_busy", "Runners that have a job.", |it| Some(it.runners?.busy)),
    ("terminating_busy", "Runners that go once their job ends.", |it| Some(it.runners?.terminating_busy)),
    ("necessary_replicas", "Queued and running jobs.", |it| it.jobs.map(|it| it.queued + it.in_progress)),
    ("workflow_runs_queued", "Queued jobs.", |it| Some(it.jobs?.queued)),
    ("workflow_runs_in_progress", "Running jobs.", |it| Some(it.jobs?.in_progress)),
    ("workflow_runs_completed", "Completed jobs of unfinished runs.", |it| Some(it.jobs?.completed)),
    ("workflow_runs_unknown", "Jobs that wait for something else than a runner.", |it| {
        Some(it.jobs?.waiting)
    }),
];

pub fn gather(context: &Context) -> Vec<MetricFamily> {
    let (classic, mut families) = (&context.classic, Vec::new());
    let (autoscalers, readings) = (classic.autoscalers.store.filter(|_| true), readings(context));
    for (name, help, read) in OF_AUTOSCALERS {
        let samples = autoscalers.iter().filter_map(|it| Some((identity(&**it), read(it)?)));
        families.extend(gauge(&format!("{AUTOSCALER}_{name}"), help, [AUTOSCALER, "namespace"], samples));
    }
    for (name, help, read) in OF_READINGS {
        let samples = readings.iter().filter_map(|(labels, it)| Some((labels.clone(), read(it)?.into())));
        families.extend(gauge(&format!("{AUTOSCALER}_{name}"), help, READING_LABELS, samples));
    }

    let (deployments, sets) = (classic.deployments.filter(|_| true), classic.runner_sets.filter(|_| true));
    let deployments = deployments.iter().map(|it| (identity(&**it), it.spec.replicas.unwrap_or(1)));
    let sets = sets.iter().map(|it| (identity(&**it), it.spec.replicas.unwrap_or(1)));
    for (kind, samples) in
        [("runnerdeployment", deployments.collect::<Vec<_>>()), ("runnerset", sets.collect())]
    {
        families.extend(gauge(
            &format!("{kind}_spec_replicas"),
            "Runners wanted.",
            [kind, "namespace"],
            samples,
        ));
    }

    if let Some(quota) = context.github.clients().rate_limit() {
        let mut add = |name, help, value| families.extend(gauge(name, help, [], [([], value)]));
        add("github_rate_limit", "Requests allowed an hour, by GitHub's last reply.", quota.limit.into());
        add("github_rate_limit_remaining", "Requests left, by GitHub's last reply.", quota.remaining.into());
    }
    families
}

fn identity(object: &impl Object) -> [String; 2] {
    [object.name_str().into(), object.namespace_str().into()]
}

fn readings(context: &Context) -> Vec<([String; 7], Readings)> {
    let outcomes = context.classic.autoscalers.outcomes.lock().clone();
    let labelled = outcomes.into_iter().filter_map(|(key, outcome)| {
        let target = Target::find(&context.classic, &outcome.target).ok()?;
        let config = target.config();
        let [enterprise, organization, repository] =
            [&config.enterprise, &config.organization, &config.repository]
                .map(|it| it.clone().unwrap_or_default());
        let (kind, name) = (format!("{:?}", outcome.target.kind).to_lowercase(), outcome.target.key.name);
        Some(([key.name, key.namespace, enterprise, organization, repository, kind, name], outcome.readings))
    });
    labelled.collect()
}
