//! A runner gets only what it needs to register, and even that reaches no status, Event or log: the checks at
//! the end of every scenario look there for each Secret's value.

use base64::prelude::{BASE64_STANDARD, Engine};
use paddock_tests::process::Run;
use paddock_tests::{Pool, classic};

use crate::prelude::*;

scenarios![
    a_scale_sets_runner_has_only_its_registration_and_printing_it_leaks_nothing,
    a_classic_runner_has_only_its_token_and_printing_it_leaks_nothing { own: Some(classic::values) },
    no_value_of_a_secret_that_the_pod_refers_to_is_quoted,
    nothing_is_quoted_once_such_a_secret_has_changed_or_gone,
];

fn a_scale_sets_runner_has_only_its_registration_and_printing_it_leaks_nothing(s: &Scenario) -> Result<()> {
    let variable = "ACTIONS_RUNNER_INPUT_JITCONFIG";
    let set = s.install("ci", &json!({"minRunners": 1, "template": runner_with(&prints(variable))}))?;
    check(s, &set, variable)
}

fn a_classic_runner_has_only_its_token_and_printing_it_leaks_nothing(s: &Scenario) -> Result<()> {
    let runner = json!({"dockerEnabled": false, "containers": [prints("RUNNER_TOKEN")]});
    check(s, &s.deploy("ci", 1, &runner)?, "RUNNER_TOKEN")
}

fn prints(variable: &str) -> Value {
    json!({"name": "runner", "command": ["sh", "-c", format!("env | grep ^{variable}=; exit 1")]})
}

fn check(s: &Scenario, pool: &Pool, variable: &str) -> Result<()> {
    assert_mentions(&pool.wait_for_problem("RunnerFailed")?, &[&format!("{variable}=***")]);

    let pod = s.history.objects(kinds::PODS).remove(0);
    let is_used = |secret: &Object| pod["spec"].to_string().contains(&format!("{:?}", secret.name()));
    let used: Vec<_> = s.history.objects(kinds::SECRETS).into_iter().filter(is_used).collect();
    assert_eq!(names(&used), [pod.name()]);
    assert!(!used[0]["data"].to_string().contains(&BASE64_STANDARD.encode(&s.github.token)));
    Ok(())
}

const PHRASE: &str = "open-sesame";

fn with_phrase(s: &Scenario, script: &str) -> Result<Value> {
    s.put_secret("own", &json!({"PHRASE": format!("{PHRASE}\n")}))?;
    Ok(runner_with(&json!({"command": ["sh", "-c", script], "envFrom": [{"secretRef": {"name": "own"}}]})))
}

fn assert_never_quoted(s: &Scenario) -> Result<()> {
    let objects = s.history.changes().into_iter().filter(|it| it.kind != kinds::PODS);
    for text in objects.map(|it| it.object.to_string()).chain([s.paddock.log(Component::Controller)?]) {
        assert!(!text.contains(PHRASE), "{text}");
    }
    Ok(())
}

fn no_value_of_a_secret_that_the_pod_refers_to_is_quoted(s: &Scenario) -> Result<()> {
    let script =
        "echo via ${http_proxy#http://} failed; echo said $PHRASE twice >/dev/termination-log; exit 1";
    let values = json!({"minRunners": 1, "proxy": proxy(s)?, "template": with_phrase(s, script)?});
    let set = s.install("ci", &values)?;
    let words = ["via *** failed", "said *** twice"];
    assert_mentions(&set.wait_for_problem("RunnerFailed")?, &words);
    assert_mentions(&set.wait_for_event("RunnerFailed")?, &words);
    assert_mentions(s.api.list(kinds::POOLS)?[0].text("/status/lastFailure/output"), &words);
    assert_never_quoted(s)
}

fn nothing_is_quoted_once_such_a_secret_has_changed_or_gone(s: &Scenario) -> Result<()> {
    let template = with_phrase(s, "echo said $PHRASE; until [ -e /tmp/end ]; do sleep 0.2; done; exit 1")?;
    let values = json!({"minRunners": 1, "template": template});
    let sets = [s.install("changed", &values)?, s.install("gone", &values)?];
    let running =
        |set: &Pool| eventually(|| set.pods()?.into_iter().find(|it| it.is("Ready")).context("no pod runs"));
    let pods = [running(&sets[0])?, running(&sets[1])?];
    let end = |pod: &Object| {
        let mut exec = s.cluster.command("kubectl");
        // The container may end before the command has.
        exec.args(["exec", "-n", s.api.namespace(), pod.name(), "--", "touch", "/tmp/end"]).run().ok();
    };

    let mut round = 0;
    // Kubernetes keeps times to the second.
    eventually(|| {
        round += 1;
        let patch = json!({"stringData": {"PHRASE": format!("another-{round}")}});
        let secret = s.api.patch(kinds::SECRETS, "own", &patch)?;
        let writers = secret["metadata"]["managedFields"].as_array().context("it has no writers")?;
        let created = pods[0].text("/metadata/creationTimestamp");
        ensure!(writers.iter().any(|it| it["time"].as_str() > Some(created)), "it is the same second");
        Ok(())
    })?;
    end(&pods[0]);
    assert_mentions(&sets[0].wait_for_event("RunnerFailed")?, &["not shown", "Secret own may have changed"]);

    s.api.delete(kinds::SECRETS, "own")?;
    end(&pods[1]);
    assert_mentions(&sets[1].wait_for_event("RunnerFailed")?, &["not shown", "Secret own does not exist"]);
    assert_never_quoted(s)
}
