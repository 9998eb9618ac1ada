//! The `paddock` command, where Paddock's services are pods.

use paddock_tests::process::Run;
use paddock_tests::{REAL_RUNNER, REAL_RUNNER_IMAGE, checkout};

use crate::prelude::*;

scenarios![
    the_command_finds_an_installation_sound,
    a_past_job_is_explained_through_a_port_that_no_job_can_reach,
    the_real_runners_version_is_shown_with_its_expiry { needs: Some(REAL_RUNNER) },
];

fn the_command_finds_an_installation_sound(s: &Scenario) -> Result<()> {
    s.serve("ci", &json!({}))?;
    let mut check = s.cluster.command(checkout::binaries()?.join("paddock"));
    let output = check.args(["check", "--wait", "2m", "-n", s.api.namespace()]).output()?;
    let text = String::from_utf8_lossy(&output.stdout);
    // Another scenario's privileged runner may be on the one node.
    let mut unpassed = text.lines().map(str::trim_start).filter(|line| line.starts_with(['✗', '!', '-']));
    ensure!(output.status.success() && unpassed.all(|line| line.starts_with("! Nodes")), "{text}");
    assert_mentions(&text, &["✓ hookd Service", "✓ runner namespaces", "reached from the cluster by 1 pool"]);
    Ok(())
}

fn a_past_job_is_explained_through_a_port_that_no_job_can_reach(s: &Scenario) -> Result<()> {
    let slow = json!({"name": "warm-up", "image": "localhost/busybox:1", "imagePullPolicy": "Never", "command": ["sleep", "10"]});
    let set =
        s.serve("ci", &json!({"template": pod_template(&json!({}), &json!({"initContainers": [slow]}))}))?;
    let address = s.paddock.pods(Component::History)?.remove(0).text("/status/podIP").to_owned();
    let script = format!(
        "for port in 8080 8071; do (: </dev/tcp/{address}/$port) && echo $port is open || echo $port is closed; done"
    );
    let job = set.run(set.job().run(&script))?.remove(0);
    assert_mentions(&job.output, &["8080 is open", "8071 is closed"]);

    s.nothing_left()?;
    let record = s.wait_for_records(1)?.remove(0);
    assert!(record["phases"]["image"].as_f64() >= Some(9.0), "{}", *record);
    assert_mentions(
        &s.command(&["why", &s.link_to(job.id)?])?.run()?,
        &["passed", "▓", "init container warm-up took"],
    );
    Ok(())
}

fn the_real_runners_version_is_shown_with_its_expiry(s: &Scenario) -> Result<()> {
    let date = expire_runners_in_ten_days(s)?;
    let set = s.serve(
        "ci",
        &json!({"minRunners": 1, "template": runner_with(&json!({"image": REAL_RUNNER_IMAGE}))}),
    )?;
    set.wait_for_warning("RunnerExpiring")?;
    let pool = s.json(&["status"])?["pools"][0].take();
    let (version, expires) =
        (pool["runnerVersion"].as_str().context("no version")?, pool["runnerExpires"].to_string());
    assert_mentions(&set.run_script("true")?, &[&format!("Current runner version: '{version}'")]);
    assert_mentions(&expires, &[&date]);
    let check = String::from_utf8(s.command(&["check"])?.output()?.stdout)?;
    assert_mentions(&check, &["! Runner versions", version, &date]);
    Ok(())
}
