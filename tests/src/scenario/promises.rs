//! What must hold after every step of every scenario. The checks replay the scenario's history.

use anyhow::{Context, Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use paddock_sim::Conclusion;

use super::bound::pools_are_bounded;
use super::history::Change;
use super::{Exception, Scenario, classic_promises};
use crate::cluster::kinds::{ALL_CLASSIC, LISTENERS, POOLS, RUNNERS, SCALE_SETS, SECRETS};
use crate::cluster::{FIELD_MANAGER, Object};

pub(super) fn check(scenario: &Scenario) -> Result<()> {
    scenario.history.check_complete()?;
    scenario.paddock.check_no_crash()?;
    let changes = scenario.history.changes();
    let changes: Vec<&Change> = changes.iter().map(AsRef::as_ref).collect();

    if !scenario.expects(Exception::ForgedObjects) {
        objects_are_in_order(scenario, &changes)?;
    }
    no_credential_in_objects_or_logs(scenario, &changes)?;
    github_has_no_complaint(scenario)?;
    rights_suffice(scenario)
}

fn objects_are_in_order(scenario: &Scenario, changes: &[&Change]) -> Result<()> {
    let classic_runners = classic_promises::check(changes)?;
    pools_are_bounded(changes, scenario.history.most_registrations().saturating_sub(classic_runners))?;
    for change in changes {
        let Change { kind, object, .. } = change;
        let about = || format!("{}/{}", kind.plural, object.name());
        if [SCALE_SETS, LISTENERS, POOLS, RUNNERS].contains(kind) || ALL_CLASSIC.contains(kind) {
            follows_kstatus(object)
                .with_context(|| format!("{} had the status {}", about(), object["status"]))?;
        }
        if *kind == SCALE_SETS {
            spec_is_the_users(object).with_context(about)?;
        }
    }
    Ok(())
}

fn follows_kstatus(object: &Object) -> Result<()> {
    let observed = object.count("/status/observedGeneration");
    ensure!(observed <= object.count("/metadata/generation"), "observedGeneration is ahead of generation");
    if object.condition("Warning").is_some_and(|it| it["reason"] == "StandingBy") {
        let conditions = object.items("/status/conditions");
        let only_stands_by = conditions.iter().all(|it| it["reason"] == "StandingBy") && !object.is("Ready");
        let has_figures =
            ["effectiveLimits", "runnersByStage"].iter().any(|it| !object["status"][it].is_null());
        ensure!(observed == 0 && only_stands_by && !has_figures, "it speaks for ARC");
        return Ok(());
    }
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
        // Thousands of JIT configs all begin alike, which makes one search of them.
        let beginning = |credential: &str| credential.chars().take(48).collect();
        for change in scenario.history.changes().iter().filter(|it| it.kind == SECRETS) {
            for key in ["jitToken", "token", "github_token", "github_app_private_key", "password"] {
                let bytes =
                    BASE64_STANDARD.decode(change.object.text(&format!("/data/{key}"))).unwrap_or_default();
                let text = String::from_utf8_lossy(&bytes);
                all.extend(text.split_whitespace().find(|word| word.len() > 20).map(beginning));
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
        let mut public = public.to_string();
        if !change.object.label("runner-pod").is_empty() {
            // GitHub's container hooks copy the runner's proxy variables into a job's pod.
            public = public.replace(&scenario.github.proxy_password, "");
        }
        credentials.are_not_in(&public)?;
    }
    scenario.paddock.components().try_for_each(|it| credentials.are_not_in(&scenario.paddock.log(it)?))
}

/// Separate, because a scale set's metrics go with it.
pub(super) fn no_credential_in_metrics(scenario: &Scenario) -> Result<()> {
    let credentials = Credentials::of(scenario);
    scenario.paddock.components().try_for_each(|it| credentials.are_not_in(&scenario.paddock.metrics(it)?))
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
    // Helm deletes a release's ServiceAccount before its scale set, and a runner may be starting just then.
    requests.retain(|it| it.status == 403 && !it.message.contains("error looking up service account"));
    ensure!(
        requests.is_empty() || scenario.expects(Exception::ForbiddenRequests),
        "forbidden: {requests:#?}"
    );
    Ok(())
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn object(json: Value) -> Object {
        serde_json::from_value(json).unwrap()
    }

    fn complaint(observed: u32, conditions: &[(&str, &str)]) -> Option<String> {
        let condition =
            |(kind, status): &(&str, &str)| json!({"type": kind, "status": status, "message": "why"});
        let conditions: Value = conditions.iter().map(condition).collect();
        let status = json!({"observedGeneration": observed, "conditions": conditions});
        follows_kstatus(&object(json!({"metadata": {"generation": 2}, "status": status})))
            .err()
            .map(|it| it.to_string())
    }

    #[test]
    fn each_kstatus_rule_is_enforced() {
        assert_eq!(complaint(2, &[("Ready", "False"), ("Stalled", "True")]), None);
        let cases: [(u32, &[_], &str); 6] = [
            (3, &[("Ready", "True")], "ahead of generation"),
            (2, &[], "no conditions"),
            (2, &[("Stalled", "True")], "Ready is missing"),
            (2, &[("Ready", "True"), ("Stalled", "False")], "while it is not true"),
            (2, &[("Ready", "True"), ("Stalled", "True")], "Stalled and Ready"),
            (
                2,
                &[("Ready", "False"), ("Stalled", "True"), ("Reconciling", "True")],
                "Stalled and Reconciling",
            ),
        ];
        for (observed, conditions, expected) in cases {
            assert!(complaint(observed, conditions).unwrap().contains(expected), "{expected}");
        }
    }

    #[test]
    fn only_the_user_may_write_a_spec() {
        let written = |manager: &str, part: &str| {
            let fields = json!([{"manager": manager, "fieldsV1": {part: {}}}]);
            spec_is_the_users(&object(json!({"metadata": {"managedFields": fields}}))).is_ok()
        };
        assert!(written("helm", "f:spec") && written("paddock-controller", "f:status"));
        assert!(!written("paddock-controller", "f:spec"));
    }
}
