//! What must hold after every step of every scenario. The checks replay the scenario's history.

use std::collections::HashMap;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use paddock_sim::Conclusion;

use super::history::{Change, Verb};
use super::scale_set::NAME_LABEL;
use super::{Exception, Scenario};
use crate::Component;
use crate::cluster::kinds::{LISTENERS, PODS, POOLS, RUNNERS, SCALE_SETS, SECRETS};
use crate::cluster::{FIELD_MANAGER, Kind, Object};

/// A controller acts on its cache, so a target that was lowered this recently still excuses a new runner.
const CACHE_LAG: Duration = Duration::from_secs(10);

pub(super) fn check(scenario: &Scenario) -> Result<()> {
    scenario.history.check_complete()?;
    scenario.paddock.check_no_crash()?;
    let changes = scenario.history.changes();
    let changes: Vec<&Change> = changes.iter().map(AsRef::as_ref).collect();

    pools_are_bounded(&changes, scenario.history.most_registrations())?;
    for change in &changes {
        let Change { kind, object, .. } = change;
        let about = || format!("{}/{}", kind.plural, object.name());
        if [SCALE_SETS, LISTENERS, POOLS, RUNNERS].contains(kind) {
            follows_kstatus(object)
                .with_context(|| format!("{} had the status {}", about(), object["status"]))?;
        }
        if *kind == SCALE_SETS {
            spec_is_the_users(object).with_context(about)?;
        }
    }
    no_credential_in_objects_or_logs(scenario, &changes)?;
    github_has_no_complaint(scenario)?;
    rights_suffice(scenario)
}

/// The state of one scale set at one point of the replay.
#[derive(Default)]
struct Pool<'a> {
    objects: HashMap<(Kind, &'a str), &'a Change>,
    /// Versions of its EphemeralRunnerSets that were replaced, with the change that replaced them.
    former: Vec<(&'a Change, &'a Change)>,
}

impl<'a> Pool<'a> {
    fn apply(&mut self, change: &'a Change) {
        let key = (change.kind, change.object.name());
        let before = match change.verb {
            Verb::Deleted => self.objects.remove(&key),
            _ => self.objects.insert(key, change),
        };
        self.former.extend(before.filter(|it| it.kind == POOLS).map(|before| (before, change)));
    }

    fn all(&self, kind: Kind) -> impl Iterator<Item = &Object> {
        self.objects.values().filter(move |it| it.kind == kind).map(|it| &it.object)
    }

    /// The target, plus a rollout's surge once the spec has been edited, plus the busy runners.
    fn bound(&self, at: &Change) -> usize {
        let replicas = |pool: &Object| pool.count("/spec/replicas");
        let recent =
            self.former.iter().filter(|(_, end)| at.seen.saturating_duration_since(end.seen) < CACHE_LAG);
        let target =
            recent.map(|(it, _)| replicas(&it.object)).fold(self.all(POOLS).map(replicas).sum(), usize::max);
        let edited = self.all(SCALE_SETS).any(|set| set.count("/metadata/generation") > 1);
        let busy = self.all(RUNNERS).filter(|runner| !runner.text("/status/jobId").is_empty()).count();
        target + if edited { target.div_ceil(4) } else { 0 } + busy
    }
}

fn pools_are_bounded(changes: &[&Change], most_registrations: usize) -> Result<()> {
    let mut pools = HashMap::<&str, Pool>::new();
    let mut most_runners = 0;
    for change in changes.iter().filter(|it| [SCALE_SETS, POOLS, RUNNERS, PODS].contains(&it.kind)) {
        let Change { kind, verb, object, .. } = change;
        let name = if *kind == SCALE_SETS { object.name() } else { object.label(NAME_LABEL) };
        let pool = pools.entry(name).or_default();
        pool.apply(change);
        // A pod may follow its runner late, when the target has moved on, but there is never one without a runner.
        let bound = match *kind {
            _ if *verb != Verb::Added || name.is_empty() => continue,
            RUNNERS => pool.bound(change),
            PODS => pool.all(RUNNERS).count(),
            _ => continue,
        };
        let count = pool.all(*kind).count();
        ensure!(
            count <= bound,
            "{} made {count} {} where at most {bound} may be",
            object.name(),
            kind.plural
        );
        most_runners = most_runners.max(pools.values().map(|pool| pool.bound(change)).sum());
    }
    ensure!(
        most_registrations <= most_runners,
        "GitHub had {most_registrations} runners for a bound of {most_runners}"
    );
    Ok(())
}

fn follows_kstatus(object: &Object) -> Result<()> {
    let observed = object.count("/status/observedGeneration");
    ensure!(observed <= object.count("/metadata/generation"), "observedGeneration is ahead of generation");
    if object.items("/status/conditions").is_empty() {
        let reports = observed > 0 || object["kind"] == "AutoscalingRunnerSet" && !object["status"].is_null();
        ensure!(!reports, "a status has no conditions, which tools take for success");
        return Ok(());
    }
    let ready = object.condition("Ready").context("Ready is missing")?;
    ensure!(observed > 0, "observedGeneration is missing");
    let explains = object["kind"] != "AutoscalingRunnerSet" || !ready.text("/message").is_empty();
    ensure!(object.is("Ready") || explains, "the user's object is not ready and does not say why");
    for kind in ["Reconciling", "Stalled"] {
        ensure!(
            object.condition(kind).is_none() || object.is(kind),
            "{kind} is present while it is not true"
        );
    }
    ensure!(!(object.is("Stalled") && object.is("Reconciling")), "Stalled and Reconciling are both true");
    ensure!(!(object.is("Stalled") && object.is("Ready")), "Stalled and Ready are both true");
    Ok(())
}

fn spec_is_the_users(set: &Object) -> Result<()> {
    for fields in set.items("/metadata/managedFields") {
        let is_user = fields["manager"] == "helm" || fields["manager"] == FIELD_MANAGER;
        ensure!(is_user || fields["fieldsV1"]["f:spec"].is_null(), "{} wrote to the spec", fields["manager"]);
    }
    Ok(())
}

/// The credentials that the scenario has handed out, or that have been in a Secret.
struct Credentials(Vec<String>);

impl Credentials {
    fn of(scenario: &Scenario) -> Self {
        // How the simulator's installation tokens, and all its JWTs, begin.
        let mut all = vec!["ghs_".to_owned(), "eyJ0eXAiOiJKV1Qi".to_owned()];
        all.extend(scenario.github.secrets());
        for change in scenario.history.changes().iter().filter(|it| it.kind == SECRETS) {
            for key in ["jitToken", "github_token", "github_app_private_key", "password"] {
                let bytes =
                    BASE64_STANDARD.decode(change.object.text(&format!("/data/{key}"))).unwrap_or_default();
                let text = String::from_utf8_lossy(&bytes);
                all.extend(text.split_whitespace().find(|word| word.len() > 20).map(str::to_owned));
            }
        }
        all.sort();
        all.dedup();
        Self(all)
    }

    fn are_not_in(&self, text: &str) -> Result<()> {
        let Some(credential) = self.0.iter().find(|credential| text.contains(*credential)) else {
            return Ok(());
        };
        anyhow::bail!(
            "a credential is in: {}",
            text.lines().find(|line| line.contains(credential)).unwrap_or(text)
        )
    }
}

fn no_credential_in_objects_or_logs(scenario: &Scenario, changes: &[&Change]) -> Result<()> {
    let credentials = Credentials::of(scenario);
    for change in changes {
        let public = if change.kind == SECRETS { &change.object["metadata"] } else { &change.object };
        credentials.are_not_in(&public.to_string())?;
    }
    Component::ALL.into_iter().try_for_each(|it| credentials.are_not_in(&scenario.paddock.log(it)?))
}

/// Separate, because a scale set's metrics go with it.
pub(super) fn no_credential_in_metrics(scenario: &Scenario) -> Result<()> {
    let credentials = Credentials::of(scenario);
    Component::ALL.into_iter().try_for_each(|it| credentials.are_not_in(&scenario.paddock.metrics(it)?))
}

fn github_has_no_complaint(scenario: &Scenario) -> Result<()> {
    let state = scenario.github.state()?;
    ensure!(state.violations.is_empty(), "requests broke GitHub's protocol: {:#?}", state.violations);
    let failed: Vec<_> =
        state.jobs.iter().filter(|job| job.conclusion == Some(Conclusion::Failure)).collect();
    ensure!(failed.is_empty() || scenario.expects(Exception::FailedJobs), "jobs failed: {failed:#?}");
    Ok(())
}

fn rights_suffice(scenario: &Scenario) -> Result<()> {
    let mut requests = scenario.requests()?;
    ensure!(!requests.is_empty(), "the audit log shows nothing of Paddock's");
    requests.retain(|request| request.status == 403);
    ensure!(
        requests.is_empty() || scenario.expects(Exception::ForbiddenRequests),
        "forbidden: {requests:#?}"
    );
    Ok(())
}
