//! Any edit keeps the pool serving: idle runners are replaced, and busy ones finish.

use paddock_sim::{LabelUpdates, NewJobs, Settings};

use crate::prelude::*;

scenarios![
    a_new_template_replaces_idle_runners_and_lets_busy_ones_finish,
    a_broken_template_leaves_the_old_one_serving,
    labels_that_github_will_not_change_are_named_and_stop_nothing;
    in memory:
    a_new_name_group_and_labels_update_the_same_scale_set,
    a_new_url_moves_the_scale_set_once_its_jobs_are_done,
    limits_apply_while_the_rest_of_the_spec_is_at_fault,
    what_paddock_made_comes_back_when_deleted,
    a_target_that_is_changed_by_hand_is_put_back,
    what_an_upgrade_drops_from_the_chart_does_not_linger,
];

fn template(version: &str) -> Value {
    runner_with(&json!({"env": [{"name": "VERSION", "value": version}]}))
}

fn a_new_template_replaces_idle_runners_and_lets_busy_ones_finish(s: &Scenario) -> Result<()> {
    let set = s.serve("ci", &json!({"minRunners": 1, "template": template("old")}))?;
    let (job, busy) = set.start_long_job()?;
    let pods = set.wait_for_runners(2)?;
    let idle = pods.iter().find(|pod| pod.name() != busy).context("no idle runner")?;

    s.install("ci", &json!({"minRunners": 1, "template": template("new")}))?;
    s.api.wait_until_gone(kinds::PODS, idle.name())?;
    assert_eq!(set.run_script("echo $VERSION")?, "new\n");

    assert_still_running(s, &busy)?;
    s.github.finish(&[job])?;
    set.wait_for_runners(1)?;
    assert_eq!(requests_to(s, Endpoint::CreateSession)?, 1, "the listener never stopped");
    Ok(())
}

fn a_broken_template_leaves_the_old_one_serving(s: &Scenario) -> Result<()> {
    let set = s.serve("ci", &json!({"template": template("old")}))?;
    set.edit(&json!({"template": invalid_template()}))?;
    set.wait_for_problem("InvalidTemplate")?;
    assert_eq!(set.run_script("echo $VERSION")?, "old\n");

    set.edit(&json!({"template": template("new")}))?;
    set.wait_until_ready()?;
    s.nothing_left()?;
    assert_eq!(set.run_script("echo $VERSION")?, "new\n");
    Ok(())
}

fn treat_new_labels(s: &Scenario, label_updates: LabelUpdates) -> Result<()> {
    s.github.steer(async |it| it.configure(Settings { label_updates, ..Settings::default() }).await)
}

fn a_new_name_group_and_labels_update_the_same_scale_set(s: &Scenario) -> Result<()> {
    treat_new_labels(s, LabelUpdates::Applied)?;
    let set = s.serve("ci", &json!({"runnerGroup": "first"}))?;
    let id = set.at_github()?.id;
    let (job, _) = set.start_long_job()?;
    let wait_for = |name: &str, group: &str, labels: &[&str]| {
        eventually(|| {
            let found = s.github.state()?.scale_sets;
            let [it] = found.as_slice() else { anyhow::bail!("GitHub has {found:?}") };
            let in_group = it.group_name.eq_ignore_ascii_case(group);
            ensure!(it.id == id && it.name == name && in_group && it.labels == labels, "GitHub has {it:?}");
            Ok(())
        })
    };

    set.edit(
        &json!({"runnerScaleSetName": "builds", "runnerGroup": "second", "runnerScaleSetLabels": ["gpu"]}),
    )?;
    wait_for("builds", "second", &["builds", "gpu"])?;
    set.run(NewJobs::new("acme/web", &["builds"]))?;

    set.edit(&json!({"runnerScaleSetName": null, "runnerGroup": null, "runnerScaleSetLabels": null}))?;
    wait_for("ci", "default", &["ci"])?;
    set.run_jobs(1)?;
    s.github.finish(&[job]).map(drop)
}

fn labels_that_github_will_not_change_are_named_and_stop_nothing(s: &Scenario) -> Result<()> {
    let set = s.serve("ci", &json!({"scaleSetLabels": ["gpu"]}))?;
    let warning = || set.wait_for_warning("SettingWithoutEffect");
    set.edit(&json!({"runnerScaleSetLabels": null}))?;
    assert_mentions(&warning()?, &[r#"keeps the labels ["gpu"]"#, "create it again"]);
    set.edit(&json!({"runnerScaleSetLabels": ["GPU", "big"]}))?;
    assert_mentions(&warning()?, &[r#"lacks the labels ["big"]"#]);

    treat_new_labels(s, LabelUpdates::Refused)?;
    let rename = json!({"runnerScaleSetName": "builds", "runnerGroup": "second"});
    set.edit(&paddock_tests::merged(&rename, &json!({"template": template("new")})))?;
    let named = [r#"lacks the labels ["big", "builds"]"#, r#"keeps the labels ["ci"]"#, "cannot be updated"];
    assert_mentions(&warning()?, &named);
    set.wait_until_ready()?;
    assert_eq!(s.github.state()?.scale_set("builds").context("it was not renamed")?.group_name, "second");
    assert_eq!(set.run_script("echo $VERSION")?, "new\n");

    set.edit(&json!({"runnerScaleSetName": null, "runnerScaleSetLabels": ["gpu"]}))?;
    eventually(|| set.object()?.condition("Warning").is_none().then_some(()).context("the warning stays"))
}

fn a_new_url_moves_the_scale_set_once_its_jobs_are_done(s: &Scenario) -> Result<()> {
    let set = s.serve("ci", &json!({"minRunners": 1}))?;
    let (job, busy) = set.start_long_job()?;

    set.edit(&json!({"githubConfigUrl": s.url_of("initech")}))?;
    set.run(NewJobs::new("initech/web", &["ci"]))?;
    assert_still_running(s, &busy)?;
    s.github.finish(&[job])?;

    eventually(|| {
        let scopes: Vec<String> = s.github.state()?.scale_sets.into_iter().map(|it| it.scope).collect();
        ensure!(scopes == ["initech"], "GitHub has scale sets in {scopes:?}");
        Ok(())
    })?;
    assert_eq!(set.wait_for_runners(1)?[0].label("actions.github.com/organization"), "initech");
    eventually(|| {
        let listeners = s.paddock.api.list(kinds::LISTENERS)?;
        ensure!(listeners.len() == 1, "the listeners are {:?}", names(&listeners));
        Ok(())
    })
}

fn limits_apply_while_the_rest_of_the_spec_is_at_fault(s: &Scenario) -> Result<()> {
    let set = s.serve("ci", &json!({"minRunners": 1}))?;
    set.wait_for_runners(1)?;

    set.edit(&json!({"githubConfigSecret": "no-such-secret"}))?;
    set.wait_for_problem("SecretMissing")?;
    set.run_jobs(1)?;

    set.edit(&json!({"minRunners": 0, "maxRunners": 0}))?;
    s.nothing_left()
}

fn what_paddock_made_comes_back_when_deleted(s: &Scenario) -> Result<()> {
    let set = s.serve("ci", &json!({"minRunners": 1}))?;
    for (api, kind) in [(&s.api, kinds::PODS), (&s.api, kinds::POOLS), (&s.paddock.api, kinds::LISTENERS)] {
        set.wait_for_runners(1)?;
        let first = api.list(kind)?.remove(0);
        api.delete(kind, first.name())?;
        eventually(|| {
            let found = api.list(kind)?;
            let replaced = found.len() == 1 && found[0]["metadata"]["uid"] != first["metadata"]["uid"];
            replaced.then_some(()).with_context(|| format!("{} was not replaced", first.name()))
        })?;
        set.run_jobs(1)?;
    }
    Ok(())
}

fn a_target_that_is_changed_by_hand_is_put_back(s: &Scenario) -> Result<()> {
    let set = s.serve("ci", &json!({"minRunners": 2}))?;
    set.wait_for_runners(2)?;
    s.api.patch(kinds::POOLS, "ci", &json!({"spec": {"replicas": 0}}))?;
    eventually(|| {
        (s.api.get(kinds::POOLS, "ci")?.count("/spec/replicas") == 2).then_some(()).context("it stays 0")
    })?;
    set.wait_for_runners(2).map(drop)
}

/// The chart's Secret has a finalizer that only the controller removes.
fn what_an_upgrade_drops_from_the_chart_does_not_linger(s: &Scenario) -> Result<()> {
    let set = s.serve("ci", &json!({"minRunners": 1}))?;
    let charts_secret = s.api.get(kinds::SECRETS, "ci-gha-rs-github-secret")?;
    s.put_secret("login", &json!({"github_token": s.github.token}))?;

    s.serve("ci", &json!({"minRunners": 1, "githubConfigSecret": "login"}))?;
    s.api.wait_until_gone(kinds::SECRETS, charts_secret.name())?;
    set.run_jobs(1)
}
