use paddock_api::{Conditions, CredentialState, CredentialStatus, Reason};
use serde_json::{Value, json};

use super::*;
use crate::pools::examples::{self, ago, condition};
use crate::pools::{Credential, Runner, Waiting};

/// The diagnosis of one of the example's pools, after a change to it or to its surroundings.
fn diagnose(name: &str, change: impl FnOnce(&mut Pool, &mut Installation)) -> (Diagnosis, Vec<Finding>) {
    let mut snapshot = examples::fleet();
    let mut pool = snapshot.pools.iter().find(|pool| pool.id.name == name).unwrap().clone();
    change(&mut pool, &mut snapshot.installation);
    let diagnosis = Diagnosis::of(&pool, &snapshot);
    let steps = diagnosis.walk(&pool, &snapshot);
    (diagnosis, steps)
}

fn conditions(all: &[Value]) -> Conditions {
    serde_json::from_value(json!(all)).unwrap()
}

fn failing(reason: &str, message: &str) -> Conditions {
    conditions(&[condition("Ready", "False", reason, message)])
}

/// Whether it is healthy, the reason, and the words of the fix.
fn verdict(name: &str, change: impl FnOnce(&mut Pool, &mut Installation)) -> (bool, String, String) {
    let Diagnosis { healthy, cause, .. } = diagnose(name, change).0;
    let (reason, fix) = cause.map(|cause| (cause.reason, cause.fix)).unwrap_or_default();
    (healthy, reason, format!("{} {}", fix.advice, fix.commands.join("; ")))
}

#[track_caller]
fn check(
    name: &str,
    change: impl FnOnce(&mut Pool, &mut Installation),
    healthy: bool,
    reason: &str,
    fix: &str,
) {
    let found = verdict(name, change);
    assert!(found.0 == healthy && found.1 == reason && found.2.contains(fix), "{found:#?}");
}

#[test]
fn each_fault_has_its_step_and_a_fix_with_real_names() {
    let quota = "pods \"x\" is forbidden: exceeded quota: team, requested: pods=1";
    for (reason, message, step, fix) in [
        ("InvalidTemplate", "", Step::Settings, "kubectl edit autoscalingrunnerset/linux -n ci"),
        ("MissingRight", "", Step::Rights, "paddock check"),
        ("SecretMissing", "Secret ci/github", Step::Credentials, "create secret generic github -n ci"),
        ("SecretMissing", "Secret ci/proxy-login", Step::Credentials, "the Secret that the message names"),
        ("CredentialRefused", "401", Step::Credentials, "patch secret github -n ci"),
        ("CredentialRefused", "log in as the GitHub App", Step::Credentials, "edit secret github -n ci"),
        ("RunnerGroupNotFound", "", Step::GitHub, "Helm release ci"),
        ("GitHubUnavailable", "", Step::GitHub, "check --live https://github.example/acme"),
        ("PodRefused", quota, Step::Quota, "kubectl edit resourcequota/team -n ci"),
        ("Unschedulable", "", Step::Scheduling, "kubectl describe pod/linux-4 -n ci"),
        (
            "Unschedulable",
            "pod has unbound immediate PersistentVolumeClaims",
            Step::Scheduling,
            "get storageclasses",
        ),
        (
            "Unschedulable",
            "1 node(s) had volume node affinity conflict",
            Step::Scheduling,
            "where the pod's volume is",
        ),
        ("Unschedulable", "blocked due to non-empty scheduling gates", Step::Scheduling, "gates the pod"),
        ("Unschedulable", "no scheduler has looked at it", Step::Scheduling, "schedulerName"),
        ("ImageUnavailable", "", Step::Image, "imagePullSecrets"),
        ("RunnerFailed", "", Step::Runner, "paddock logs autoscalingrunnerset/linux --failed -n ci"),
        ("RunnerOutdated", "", Step::Runner, "the image runner:1"),
        ("FromTheFuture", "", Step::Runner, "older than the controller"),
    ] {
        check("linux", |pool, _| pool.conditions = failing(reason, message), false, reason, fix);
        let (_, steps) = diagnose("linux", |pool, _| pool.conditions = failing(reason, message));
        let (last, before) = steps.split_last().unwrap();
        assert_eq!((last.step, last.result), (step, Mark::Failed), "{reason}");
        assert!(before.iter().all(|it| it.result == Mark::Passed), "{steps:#?}");
    }
}

#[test]
fn no_pool_that_is_not_ready_passes_for_healthy() {
    for (reason, name) in Reason::ALL.iter().flat_map(|reason| [(reason, "linux"), (reason, "builders")]) {
        let (healthy, named, _) = verdict(name, |pool, _| pool.conditions = failing(reason.as_str(), ""));
        assert!(!healthy && named == reason.as_str(), "{reason} of {name} is shown as {named}");
    }
}

#[test]
fn conditions_are_not_believed_without_a_controller() {
    let logs = "kubectl logs -n paddock-system deployment/paddock-controller";
    check("gpu", |_, it| it.services[0].is_led = Some(false), false, "ControllerDown", logs);
    check("linux", |_, it| it.services.clear(), false, "NotServed", "Install Paddock");
    let elsewhere = vec!["--watch-namespace=other".into()];
    check(
        "linux",
        |_, it| it.services[0].arguments = elsewhere,
        false,
        "NotServed",
        "Add ci to watchNamespaces",
    );
    check("builders", |_, it| it.services[0].arguments.clear(), false, "NotServed", "classic.enabled");
    check("linux", |pool, _| pool.conditions = Conditions::default(), false, "NotReported", "paddock check");
}

#[test]
fn what_is_out_of_sight_or_untried_is_not_passed() {
    let skipped = |steps: Vec<Finding>| {
        steps.iter().filter(|it| it.result == Mark::Skipped).map(|it| it.step).collect::<Vec<_>>()
    };
    let (diagnosis, steps) = diagnose("linux", |pool, installation| {
        (*installation, pool.runners) = (Installation::default(), Some(Vec::new()));
    });
    assert!(diagnosis.healthy);
    assert_eq!(skipped(steps), [Step::Controller, Step::Scheduling, Step::Image, Step::Runner]);

    let (_, steps) = diagnose("linux", |pool, _| {
        (pool.conditions, pool.registration.was_accepted) = (failing("PodRefused", ""), false);
    });
    assert_eq!(skipped(steps), [Step::GitHub, Step::Listener]);
}

#[test]
fn a_pool_that_is_told_to_take_no_jobs_is_not_healthy() {
    let annotated = |pool: &mut Pool, _: &mut _| {
        pool.metadata.annotations = Some([("paddock.run/suspended".into(), "node upgrade".into())].into());
    };
    check("linux", annotated, false, "Suspended", "paddock resume autoscalingrunnerset/linux -n ci");
    assert!(diagnose("linux", annotated).0.cause.unwrap().message.contains("(node upgrade)"));

    check(
        "linux",
        |pool, _| pool.limits.suspended_by = Some("nights".into()),
        false,
        "Suspended",
        "edit runnerpolicy/nights",
    );

    let limits = serde_json::json!({
        "maxRunners": 0, "limitedBy": "Timetable", "policy": "nights", "window": "night", "nextChangeTime": ago(-3600),
    });
    let closed = |pool: &mut Pool, _: &mut _| {
        let warning = condition("Warning", "True", "ClosedByTimetable", "closed");
        pool.conditions = conditions(&[condition("Ready", "True", "Listening", ""), warning]);
        pool.limits = serde_json::from_value(limits).unwrap();
    };
    check("linux", closed, false, "ClosedByTimetable", "Wait 60m for the next window");
    check(
        "linux",
        |pool, _| pool.limits.max_runners = Some(0),
        false,
        "NoRunnersAllowed",
        "Raise maxRunners",
    );
}

#[test]
fn a_healthy_pool_says_what_delays_its_jobs() {
    check("linux", |_, _| (), true, "", "");
    check("builders", |_, _| (), true, "AtMaximum", "kubectl edit hra/builders-autoscaler -n legacy");
    let slow = |pool: &mut Pool, _: &mut _| pool.runners.as_mut().unwrap()[4].created = ago(61);
    check("linux", slow, true, "SlowStart", "describe pod/linux-4");
    let long_wait = Some(Waiting { jobs: 1, since: Some(ago(61)) });
    check("linux", |pool, _| pool.waiting = long_wait, true, "JobsNotTaken", "paddock logs");
}

#[test]
fn a_runner_whose_status_is_put_off_is_slow_only_if_its_pool_counts_it_as_starting() {
    for (has_phase, starting, reason) in [(false, 1, ""), (false, 2, "SlowStart"), (true, 1, "SlowStart")] {
        let in_a_burst = |pool: &mut Pool, _: &mut _| {
            let runners = pool.runners.as_mut().unwrap();
            (runners[4].created, runners[4].has_phase) = (ago(61), has_phase);
            runners.push(Runner {
                name: "new".into(),
                created: ago(1),
                has_phase: false,
                ..runners[4].clone()
            });
            pool.stages = serde_json::from_value(json!({ "starting": starting })).unwrap();
        };
        check("linux", in_a_burst, true, reason, if reason.is_empty() { "" } else { "pod/linux-4" });
    }
}

#[test]
fn a_broken_autoscaler_breaks_its_pool() {
    let refused = |pool: &mut Pool, _: &mut _| {
        pool.autoscaler.as_mut().unwrap().conditions = failing("CredentialRefused", "");
    };
    check("builders", refused, false, "CredentialRefused", "patch secret classic -n paddock-system");
    assert_eq!(diagnose("builders", refused).0.cause.unwrap().step, Step::Autoscaler);
}

#[test]
fn a_token_in_the_place_of_a_secrets_name_is_not_repeated() {
    assert_eq!(Credential::secret("ci", "ghp_0123456789abcdef"), Credential::Misnamed);
    let misnamed = |pool: &mut Pool, _: &mut _| {
        (pool.conditions, pool.credential) = (failing("SecretMissing", ""), Credential::Misnamed);
    };
    check("linux", misnamed, false, "SecretMissing", "give the pool that Secret's name");
}

fn using_shared(
    state: CredentialState,
    reason: &str,
    message: &str,
) -> impl Fn(&mut Pool, &mut Installation) {
    move |pool, _| {
        let source = "Secret paddock-system/github".into();
        pool.credential_in_use = Some(CredentialStatus { source, shared: true, state, ..Default::default() });
        pool.conditions = failing(reason, message);
    }
}

#[test]
fn a_shared_credential_is_fixed_where_it_is_kept() {
    use CredentialState::{CleanUpOnly, Current, LastWorking, Refused};
    for (state, reason, message, fix) in [
        (Refused, "CredentialRefused", "401", "patch secret github -n paddock-system"),
        (LastWorking, "NewCredentialRefused", "401", "patch secret github -n paddock-system"),
        (LastWorking, "SecretInvalid", "Secret ci/github", "edit secret github -n ci"),
        (CleanUpOnly, "SecretMissing", "Secret ci/github", "paddock-system/github exists, with ci in"),
        (Current, "CertificateUntrusted", "", "ca.crt of Secret paddock-system/github"),
        (CleanUpOnly, "CredentialNotGranted", "", "change the grant"),
        (CleanUpOnly, "HostNotAllowed", "", "githubHosts"),
    ] {
        check("linux", using_shared(state, reason, message), false, reason, fix);
    }
    let never_granted = |pool: &mut Pool, _: &mut _| pool.conditions = failing("SecretMissing", "ci/github");
    check("linux", never_granted, false, "SecretMissing", "put ci in its annotation paddock.run/shared-with");
}

#[test]
fn a_pool_on_its_last_working_credential_is_not_shown_as_dead() {
    let mark = |state, reason| diagnose("linux", using_shared(state, reason, "")).0.mark();
    assert_eq!(mark(CredentialState::LastWorking, "NewCredentialRefused"), Mark::Warning);
    assert_eq!(mark(CredentialState::LastWorking, "CredentialExposed"), Mark::Failed);
    assert_eq!(mark(CredentialState::Refused, "CredentialRefused"), Mark::Failed);
}

#[test]
fn an_exposed_credential_is_named_once_whatever_else_is_warned_of() {
    for other in [None, Some("UnknownField"), Some("CredentialExposed")] {
        let (diagnosis, _) = diagnose("linux", |pool, _| {
            let warning = other.map(|reason| condition("Warning", "True", reason, ""));
            pool.conditions.0.extend(conditions(warning.as_slice()).0);
            pool.exposed_secrets = vec!["ci/github".into()];
        });
        let fixes: Vec<_> =
            diagnosis.warnings().filter(|it| it.is_exposure()).map(|it| &it.fix.commands).collect();
        assert_eq!(fixes, [&["paddock share autoscalingrunnerset/linux -n ci"]], "{other:?}");
        assert!(diagnosis.healthy);
    }
    let at_home = |pool: &mut Pool, _: &mut _| {
        pool.conditions = failing("CredentialExposed", "");
        pool.exposed_secrets = vec!["paddock-system/classic".into()];
    };
    check("linux", at_home, false, "CredentialExposed", "ServiceAccount has in namespace paddock-system");
}

#[test]
fn a_wait_for_a_node_is_the_cause_unless_the_pool_has_a_fault() {
    let waiting = condition("Warning", "True", "Unschedulable", "Pod linux-4 has no node yet");
    for (status, reason, cause, fix) in [
        ("True", "Listening", "Unschedulable", "Wait, if a node autoscaler"),
        ("False", "Starting", "Unschedulable", "describe pod/linux-4"),
        ("False", "RunnerFailed", "RunnerFailed", "--failed"),
    ] {
        let both = conditions(&[condition("Ready", status, reason, ""), waiting.clone()]);
        check("linux", |pool, _| pool.conditions = both, false, cause, fix);
    }
}
