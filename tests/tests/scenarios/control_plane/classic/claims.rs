//! A RunnerSet's `volumeClaimTemplates`.

use paddock_tests::{Pool, classic, merged};

use super::wait_for_image;
use crate::prelude::*;

scenarios![
    claims_pass_to_the_next_runner_of_their_set_and_never_multiply { own: Some(classic::values) };
    in memory:
    a_set_that_shrinks_around_a_busy_runner_ends_with_one_claim { own: Some(classic::values) },
    a_runner_on_a_dead_node_costs_its_set_no_further_claim { own: Some(classic::values) },
];

fn with_cache(policy: &Value) -> Value {
    let claim = json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}});
    let runner = json!({
        "name": "runner",
        "env": [{"name": "CACHE", "value": "/cache"}],
        "volumeMounts": [{"name": "cache", "mountPath": "/cache"}],
    });
    json!({
        "template": {"spec": {"containers": [runner]}},
        "volumeClaimTemplates": [{"metadata": {"name": "cache"}, "spec": claim}],
        "persistentVolumeClaimRetentionPolicy": policy,
    })
}

fn wait_for_claims(s: &Scenario, set: &Pool, count: usize) -> Result<()> {
    eventually(|| {
        let mut claims = s.api.list(kinds::CLAIMS)?;
        claims.retain(|claim| claim.label("runnerset-name") == set.name);
        ensure!(claims.len() == count, "{} has the claims {:?}, not {count}", set.name, names(&claims));
        Ok(())
    })
}

fn claims_pass_to_the_next_runner_of_their_set_and_never_multiply(s: &Scenario) -> Result<()> {
    let kept = s.deploy_set("kept", 1, &with_cache(&json!({"whenDeleted": "Retain"})))?;
    let pruned = s.deploy_set("pruned", 3, &with_cache(&json!({"whenScaled": "Delete"})))?;
    let add_a_line = r#"echo job >>"$CACHE/jobs"; wc -l <"$CACHE/jobs""#;
    pruned.run(pruned.job().run(add_a_line).count(7))?;
    assert_eq!([kept.run_script(add_a_line)?, kept.run_script(add_a_line)?], ["1\n", "2\n"]);

    for (set, size) in [(&kept, 1), (&pruned, 3)] {
        set.edit(&json!({"image": "localhost/paddock-classic-runner:next"}))?;
        wait_for_image(set, size, "localhost/paddock-classic-runner:next")?;
        wait_for_claims(s, set, size)?;
    }
    assert_eq!(kept.run_script(add_a_line)?, "3\n");
    assert_eq!(s.history.objects(kinds::CLAIMS).len(), 4);

    pruned.edit(&json!({"replicas": 1}))?;
    pruned.wait_for_runners(1)?;
    wait_for_claims(s, &pruned, 1)?;
    for (set, left) in [(&kept, 1), (&pruned, 0)] {
        set.delete()?;
        wait_for_claims(s, set, left)?;
    }
    Ok(())
}

fn a_runner_on_a_dead_node_costs_its_set_no_further_claim(s: &Scenario) -> Result<()> {
    let short_grace = json!({"template": {"spec": {"terminationGracePeriodSeconds": 2}}});
    let set = s.deploy_set("cached", 1, &merged(&with_cache(&json!({})), &short_grace))?;
    let plain = s.deploy_set("plain", 1, &short_grace)?;
    let lost = [set.wait_for_runners(1)?.remove(0), plain.wait_for_runners(1)?.remove(0)];
    let fate = json!({"metadata": {"annotations": {"sim.paddock.run/fate": "node-lost"}}});
    lost.iter().try_for_each(|pod| s.api.patch(kinds::PODS, pod.name(), &fate).map(drop))?;
    // Until the node has died, a job would go to its runner and die with it.
    for pod in &lost {
        eventually(|| {
            s.api.get(kinds::PODS, pod.name())?.is_deleting().then_some(()).context("it is still up")
        })?;
    }

    // By the time that a set without claims has replaced its runner, the other would have too.
    plain.run_jobs(2)?;
    plain.wait_until_made(4)?;
    for pod in &lost {
        s.api.delete_with(kinds::PODS, pod.name(), &json!({"gracePeriodSeconds": 0}))?;
    }
    set.run_jobs(1)?;
    assert_eq!(s.history.objects(kinds::CLAIMS).len(), 1);
    Ok(())
}

fn a_set_that_shrinks_around_a_busy_runner_ends_with_one_claim(s: &Scenario) -> Result<()> {
    let spec = merged(&with_cache(&json!({"whenScaled": "Delete"})), &json!({"ephemeral": false}));
    let set = s.deploy_set("pruned", 2, &spec)?;
    set.wait_for_runners(2)?;
    let mut jobs = [set.start_long_job()?, set.start_long_job()?];
    jobs.sort_by_key(|(_, pod)| s.api.get(kinds::PODS, pod).map(|it| it["spec"]["volumes"].to_string()).ok());
    let [(in_first_slot, _), (in_second_slot, runner)] = jobs;
    s.github.finish(&[in_first_slot])?;
    eventually(|| {
        let mut busy = s.api.list(kinds::CLASSIC_RUNNERS)?;
        busy.retain(|it| it["status"]["busy"] == true);
        (names(&busy) == [&runner]).then_some(()).context("GitHub's listing has yet to show which is busy")
    })?;

    set.edit(&json!({"replicas": 1}))?;
    eventually(|| (names(&set.pods()?) == [&runner]).then_some(()).context("the idle runner stays"))?;
    s.github.finish(&[in_second_slot])?;
    wait_for_claims(s, &set, 1)?;
    set.run_jobs(1)
}
