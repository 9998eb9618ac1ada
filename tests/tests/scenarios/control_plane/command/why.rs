//! However a pool of either API is broken, `paddock why` names the cause and the pool's `Ready` agrees.

use paddock_tests::{Pool, classic};
use tokio::time::Instant;

use super::{forbid_new_runners, paddock};
use crate::policy::create_policy;
use crate::prelude::*;

scenarios![
    why_names_what_keeps_a_pod_from_running { own: Some(classic::values) },
    a_pool_stays_ready_while_a_node_may_be_booting { own: Some(classic::values) },
    a_job_that_runs_out_of_memory_is_explained,
    why_names_what_the_cluster_refuses { own: Some(classic::values) },
    why_names_what_github_refuses { own: Some(classic::values) },
    why_names_what_happens_to_pools_without_jobs { own: Some(classic::values) },
];

/// A pool, the reason that it must come to show, and words of the explanation or the fix.
type Broken<'a> = (&'a Pool<'a>, &'a str, &'a [&'a str]);

/// With `PADDOCK_TIMINGS` set, it prints how long after `broken_at` each cause was named.
fn named(s: &Scenario, broken_at: Instant, cases: &[Broken]) -> Result<()> {
    let check = |(pool, reason, words): &Broken| {
        eventually(|| {
            pool.wait_for_problem(reason)?;
            paddock(s, &["why", &pool.name])?
                .says(1, &[&[*reason, "is not healthy", "Fix: "], *words].concat())
        })?;
        if std::env::var_os("PADDOCK_TIMINGS").is_some() {
            eprintln!("{reason} of {} was named after {:.1?}", pool.name, broken_at.elapsed());
        }
        Ok(())
    };
    std::thread::scope(|scope| {
        let threads: Vec<_> = cases.iter().map(|case| scope.spawn(move || check(case))).collect();
        threads.into_iter().try_for_each(|thread| thread.join().ok().context("a check panicked")?)
    })
}

fn healthy(s: &Scenario, pools: &[&Pool]) -> Result<()> {
    pools.iter().try_for_each(|pool| {
        pool.wait_until_ready()?;
        eventually(|| paddock(s, &["why", &pool.name])?.says(0, &["is healthy"])).map(drop)
    })
}

fn why_names_what_keeps_a_pod_from_running(s: &Scenario) -> Result<()> {
    let nowhere = json!({"nodeSelector": {"gpu": "yes"}});
    let missing = json!({"image": "localhost/missing:1"});
    let dies = json!({"name": "runner", "command": ["sh", "-c", "echo no such \u{1b}[2Jdriver >&2; exit 3"]});
    create_policy(s, "impatient", &json!({"poolSelector": {}, "capacity": {"grace": "1s"}}))?;
    let no_node = json!({"template": pod_template(&json!({}), &nowhere), "policy": {"create": false}});
    let no_node = s.serve("no-node", &no_node)?;
    let no_image = s.create("no-image", &json!({"template": runner_with(&missing)}))?;
    let crashes = s.create("crashes", &json!({"template": runner_with(&dies)}))?;
    // Nothing has tried the templates yet, and the command must not say that they work.
    healthy(s, &[&no_image, &crashes])?;
    paddock(s, &["why", "no-node"])?.says(0, &["- Scheduling   not tried"])?;

    let broken_at = Instant::now();
    for set in [&no_node, &no_image, &crashes] {
        set.queue(set.job())?;
    }
    let classic_no_node = s.deploy("classic-no-node", 1, &nowhere)?;
    let classic_no_image = s.deploy_set("classic-no-image", 1, &missing)?;
    let classic_crashes = s.deploy("classic-crashes", 1, &json!({"containers": [dies]}))?;
    let cases: [Broken; 6] = [
        (&no_node, "Unschedulable", &["1 job waiting", "describe pod/no-node-", "Helm release no-node"]),
        (&no_image, "ImageUnavailable", &["localhost/missing:1", "edit autoscalingrunnerset/no-image"]),
        (&crashes, "RunnerFailed", &["exit code 3", "no such driver", "--failed"]),
        (&classic_no_node, "Unschedulable", &["edit runnerdeployment/classic-no-node"]),
        (&classic_no_image, "ImageUnavailable", &["localhost/missing:1", "edit runnerset/classic-no-image"]),
        (&classic_crashes, "RunnerFailed", &["exit code 3", "no such driver"]),
    ];
    named(s, broken_at, &cases)?;

    for pool in [&crashes, &classic_crashes] {
        pool.wait_for_runners(0)?;
        let output = paddock(s, &["logs", &pool.name, "--failed"])?.says(0, &["exit code 3"])?.stdout;
        assert_eq!(output, "no such driver\n");
    }
    paddock(s, &["logs", "no-node", "--failed"])?.says(1, &["No runner of"])?;
    paddock(s, &["why", "--labels", "Crashes"])?.says(1, &["cannot run it", "RunnerFailed"]).map(drop)
}

fn a_pool_stays_ready_while_a_node_may_be_booting(s: &Scenario) -> Result<()> {
    let nowhere = json!({"nodeSelector": {"gpu": "yes"}});
    let set =
        s.serve("ci", &json!({"template": pod_template(&json!({}), &nowhere), "policy": {"create": false}}))?;
    let classic = s.deploy("classic", 0, &nowhere)?;
    classic.wait_until_ready()?;
    assert_eq!(paddock(s, &["why", "ci", "-o", "json"])?.json()?["waitingJobs"], 0, "before its first job");
    assert_mentions(&s.paddock.metrics(Component::Controller)?, &["paddock_pool_waiting_jobs{"]);

    let jobs = set.queue(set.job())?;
    classic.edit(&json!({"replicas": 1}))?;
    for pool in [&set, &classic] {
        pool.wait_for_warning("Unschedulable")?;
        paddock(s, &["why", &pool.name])?.says(1, &["Unschedulable", "has no node yet", "Fix: Wait"])?;
        assert_eq!(pool.object()?.condition("Ready").context("no condition")?["status"], "True");
    }

    // Nothing but a timer ends the grace.
    create_policy(s, "impatient", &json!({"poolSelector": {}, "capacity": {"grace": "12s"}}))?;
    for pool in [&set, &classic] {
        assert_mentions(&pool.wait_for_problem("Unschedulable")?, &["has no node: "]);
    }
    set.edit(&json!({"template": {"spec": {"nodeSelector": null}}}))?;
    s.github.wait_until_passed(&jobs)?;
    healthy(s, &[&set])
}

fn a_job_that_runs_out_of_memory_is_explained(s: &Scenario) -> Result<()> {
    s.expect(Exception::FailedJobs);
    let set = s.serve(
        "ci",
        &json!({"template": runner_with(&json!({"resources": {"limits": {"memory": "64Mi"}}}))}),
    )?;
    let (_, runner) = set.start_long_job()?;
    set.wait_for_runner_field(&runner, "/status/jobId")?;
    let fate = json!({"metadata": {"annotations": {"sim.paddock.run/fate": "out-of-memory"}}});
    s.api.patch(kinds::PODS, &runner, &fate)?;

    let words = ["ran out of memory", "64Mi", "on node ", "\" of acme/", "more memory"];
    assert_mentions(&set.wait_for_event("RunnerInterrupted")?, &words);
    let answer = eventually(|| paddock(s, &["logs", "ci", "--failed"])?.says(0, &words))?;
    assert_mentions(&answer.stdout, &["Running job"]);
    s.github.fault(Fault::DropRunner(runner))
}

fn why_names_what_the_cluster_refuses(s: &Scenario) -> Result<()> {
    let (set, classic) = (s.serve("ci", &json!({}))?, s.deploy("classic", 0, &json!({}))?);
    classic.wait_until_ready()?;
    s.api
        .create(kinds::QUOTAS, &json!({"metadata": {"name": "no-pods"}, "spec": {"hard": {"pods": "0"}}}))?;
    let give_back = forbid_new_runners(s)?;

    let broken_at = Instant::now();
    let jobs = set.queue(set.job())?;
    classic.edit(&json!({"replicas": 1}))?;
    named(
        s,
        broken_at,
        &[
            (&set, "MissingRight", &["create", "ephemeralrunners"]),
            (&classic, "MissingRight", &["create", "runners"]),
        ],
    )?;

    let broken_at = Instant::now();
    give_back()?;
    let quota = ["exceeded quota", "kubectl edit resourcequota/no-pods"];
    named(s, broken_at, &[(&set, "PodRefused", &quota), (&classic, "PodRefused", &quota)])?;

    s.api.delete(kinds::QUOTAS, "no-pods")?;
    s.github.wait_until_passed(&jobs)?;
    healthy(s, &[&set, &classic])
}

fn why_names_what_github_refuses(s: &Scenario) -> Result<()> {
    s.put_secret("mistaken", &json!({"github_token": "ghp_mistaken"}))?;
    s.github.fault(Fault::UnknownGroup("platform".into()))?;
    s.github.fault(Fault::OutdatedRunners)?;
    let outdated = s.serve("outdated", &json!({}))?;

    let broken_at = Instant::now();
    outdated.queue(outdated.job())?;
    let bad_token = s.create("bad-token", &json!({"githubConfigSecret": "mistaken"}))?;
    let no_secret = s.create("no-secret", &json!({"githubConfigSecret": "forgotten"}))?;
    let no_group = s.create("no-group", &json!({"runnerGroup": "platform"}))?;
    let from = |name: &str| json!({"githubAPICredentialsFrom": {"secretRef": {"name": name}}});
    let classic_outdated = s.deploy("classic-outdated", 1, &json!({}))?;
    let classic_bad_token = s.deploy("classic-bad-token", 1, &from("mistaken"))?;
    let classic_no_secret = s.deploy_set("classic-no-secret", 1, &from("forgotten"))?;
    let classic_no_group = s.deploy("classic-no-group", 1, &json!({"group": "platform"}))?;
    let cases: [Broken; 8] = [
        (&outdated, "RunnerOutdated", &["Replace the image localhost/paddock-runner:dev"]),
        (&bad_token, "CredentialRefused", &["401", "kubectl patch secret mistaken"]),
        (&no_secret, "SecretMissing", &["kubectl create secret generic forgotten"]),
        (&no_group, "RunnerGroupNotFound", &["Create the runner group \"platform\""]),
        (&classic_outdated, "RunnerOutdated", &["newer runner"]),
        (&classic_bad_token, "CredentialRefused", &["401", "kubectl patch secret mistaken"]),
        (&classic_no_secret, "SecretMissing", &["kubectl create secret generic forgotten"]),
        // A classic runner names its group to GitHub by itself, so the refusal is in its last words.
        (&classic_no_group, "RunnerFailed", &["runner group", "platform"]),
    ];
    named(s, broken_at, &cases)
}

fn why_names_what_happens_to_pools_without_jobs(s: &Scenario) -> Result<()> {
    s.put_secret("login", &json!({"github_token": s.github.token}))?;
    let set = s.serve("ci", &json!({"githubConfigSecret": "login"}))?;
    let classic =
        s.deploy("classic", 0, &json!({"githubAPICredentialsFrom": {"secretRef": {"name": "login"}}}))?;
    let spec = json!({
        "scaleTargetRef": {"name": "classic"}, "minReplicas": 0, "maxReplicas": 1,
        "scaleUpTriggers": [{"githubEvent": {"workflowJob": {}}}],
    });
    s.create_classic(
        &json!({"kind": "HorizontalRunnerAutoscaler", "metadata": {"name": "classic"}, "spec": spec}),
    )?;
    healthy(s, &[&set, &classic])?;

    let broken_at = Instant::now();
    s.github.fault(Fault::outage(Effect::Hang))?;
    named(
        s,
        broken_at,
        &[(&set, "GitHubUnavailable", &["check --live"]), (&classic, "GitHubUnavailable", &[])],
    )?;
    s.github.clear_faults()?;
    healthy(s, &[&set, &classic])?;

    let broken_at = Instant::now();
    s.github.revoke(&s.github.token)?;
    let refused = ["revoked", "kubectl patch secret login"];
    named(s, broken_at, &[(&set, "CredentialRefused", &refused), (&classic, "CredentialRefused", &refused)])?;
    s.put_secret("login", &json!({"github_token": s.github.new_token()?}))?;
    healthy(s, &[&set])?;

    // Nothing is left to say so in a condition.
    s.paddock.stop(Component::Controller)?;
    paddock(s, &["why", "ci"])?
        .says(1, &["ControllerDown", &format!("deployment/{}", s.paddock.name_of(Component::Controller))])?;
    s.paddock.start(Component::Controller)
}
