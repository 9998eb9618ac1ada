//! A broken template fails its release, and the pool goes on with the proven one.

use paddock_tests::process::Run;
use paddock_tests::{Pool, checkout, classic, merged};

use crate::prelude::*;

scenarios![
    helm_rolls_a_broken_image_back_while_jobs_pass_and_the_controller_is_killed;
    in memory:
    nothing_falls_back_across_a_changed_security_context,
    a_runner_set_falls_back_from_a_template_that_fails_or_is_refused { own: Some(classic::values) },
    a_runner_set_with_claims_tries_a_template_in_one_of_its_slots { own: Some(classic::values) },
];

const WORKS: &str = "localhost/paddock-runner:dev";

fn images(pool: &Pool) -> Result<Vec<String>> {
    Ok(pool.pods()?.iter().map(|it| it.text("/spec/containers/0/image").to_owned()).collect())
}

fn helm_rolls_a_broken_image_back_while_jobs_pass_and_the_controller_is_killed(s: &Scenario) -> Result<()> {
    let set = s.serve("ci", &json!({"minRunners": 1, "maxRunners": 1}))?;
    let upgrade = |runner: Value, timeout: &str| {
        let mut helm = s.cluster.command("helm");
        helm.args([
            "upgrade",
            "ci",
            "--reuse-values",
            "--values=-",
            "--wait",
            "--rollback-on-failure",
            "--timeout",
            timeout,
        ]);
        helm.arg(checkout::path("charts/paddock-runners")).args(["--namespace", s.api.namespace()]);
        helm.run_with_input(&json!({"template": runner_with(&runner)}).to_string())
    };
    let crashing = json!({"command": ["sh", "-c", "echo no such file; exit 1"]});
    for (runner, is_killed) in [
        (crashing, false),
        (json!({"image": "localhost/missing:1"}), true),
        (json!({"image": "localhost/offline:1"}), false),
    ] {
        let failure = std::thread::scope(|scope| {
            let helm = scope.spawn(|| upgrade(runner, "15s"));
            if is_killed {
                eventually(|| set.object()?.pointer("/status/rollout").map(drop).context("no rollout"))?;
                s.paddock.kill(Component::Controller);
                s.paddock.start(Component::Controller)?;
            }
            while !helm.is_finished() {
                set.run(set.job().run("sleep 2"))?;
            }
            helm.join().ok().and_then(Result::err).context("the upgrade did not fail")
        })?;
        assert_mentions(&format!("{failure:#}"), &["AutoscalingRunnerSet", "rollback"]);
        set.wait_until_ready()?;
        set.wait_for_runners(1)?;
        assert_eq!(images(&set)?, [WORKS]);
    }

    upgrade(json!({"image": "localhost/paddock-runner:next"}), "2m")?;
    assert!(set.object()?["status"]["rollout"].is_null() && images(&set)?.iter().any(|it| it != WORKS));

    set.edit(
        &json!({"template": runner_with(&json!({"command": ["sh", "-c", "echo no such file; exit 1"]}))}),
    )?;
    assert_mentions(&set.wait_for_problem("RolloutFailed")?, &["no such file"]);
    assert_eq!(s.json(&["status"])?["pools"][0]["rollout"]["state"], "Failed");
    let why = s.command(&["why", "ci"])?.output()?.stdout;
    assert_mentions(&String::from_utf8(why)?, &["still runs jobs", "RolloutFailed", "previous one"]);
    Ok(())
}

fn nothing_falls_back_across_a_changed_security_context(s: &Scenario) -> Result<()> {
    let set = s.serve("ci", &json!({"minRunners": 1}))?;
    set.wait_for_runners(1)?;
    let hardened = json!({"image": "localhost/missing:1", "securityContext": {"runAsNonRoot": true}});
    set.edit(&json!({"template": runner_with(&hardened)}))?;
    assert_mentions(
        &set.wait_for_problem("RolloutFailed")?,
        &["spec.containers[runner].securityContext has changed"],
    );
    eventually(|| {
        (!images(&set)?.contains(&WORKS.to_owned())).then_some(()).context("an old runner is left")
    })?;
    let job = set.queue(set.job())?;

    set.edit(&json!({"template": runner_with(&merged(&hardened, &json!({"image": WORKS})))}))?;
    s.github.wait_until_passed(&job)?;
    set.wait_until_ready()
}

fn a_runner_set_falls_back_from_a_template_that_fails_or_is_refused(s: &Scenario) -> Result<()> {
    let with = |runner: Value| json!({"template": {"spec": {"containers": [merged(&runner, &json!({"name": "runner"}))]}}});
    let set = s.deploy_set("ci", 1, &with(json!({})))?;
    set.wait_for_runners(1)?;
    for (runner, reason) in [
        (json!({"image": "localhost/missing:1"}), "RolloutFailed"),
        (json!({"volumeMounts": [{"name": "nowhere", "mountPath": "/data"}]}), "InvalidTemplate"),
    ] {
        set.edit(&with(runner))?;
        set.wait_for_problem(reason)?;
        s.paddock.kill(Component::Controller);
        s.paddock.start(Component::Controller)?;
        set.run_jobs(2)?;
    }
    Ok(())
}

fn a_runner_set_with_claims_tries_a_template_in_one_of_its_slots(s: &Scenario) -> Result<()> {
    let claim = json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}});
    let set = s.deploy_set(
        "ci",
        2,
        &json!({"volumeClaimTemplates": [{"metadata": {"name": "cache"}, "spec": claim}]}),
    )?;
    set.wait_for_runners(2)?;
    set.edit(&json!({"image": "localhost/missing:1"}))?;
    set.run_jobs(3)?;
    set.wait_for_problem("RolloutFailed")?;
    set.wait_for_runners(2)?;

    set.edit(&json!({"image": WORKS}))?;
    set.wait_until_ready()?;
    eventually(|| (images(&set)? == [WORKS; 2]).then_some(()).context("an old runner is left"))?;
    assert_eq!((s.history.peak(kinds::PODS), s.history.peak(kinds::CLAIMS)), (2, 2));
    Ok(())
}
