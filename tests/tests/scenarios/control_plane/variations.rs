//! What people really type works, and so does each kind of scope and server.

use paddock_sim::{Flow, NewJobs, Settings};

use crate::prelude::*;

scenarios![
    a_misspelt_template_field_only_warns;
    in memory:
    urls_as_people_paste_them,
    credentials_as_people_paste_them,
    settings_for_arcs_listener_pod_only_warn,
    repositories_organisations_and_enterprises_each_get_their_jobs,
    jobs_that_are_offered_are_acquired,
    a_group_and_extra_labels_reach_github,
];

/// Without a chart, which would tidy the URL first.
fn urls_as_people_paste_them(s: &Scenario) -> Result<()> {
    s.allow_plain_sets()?;
    let long = "a".repeat(70);
    let cases = [
        ("slash", s.url_of("acme/"), "acme"),
        ("newline", format!(" {}\n", s.url_of("acme")), "acme"),
        ("git", s.url_of("acme/web.git"), "acme/web"),
        ("case", s.url_of("Acme/Web").to_uppercase(), "acme/web"),
        ("long", s.url_of(&long), &long),
        ("odd-end", s.url_of("acme-/web_"), "acme-/web_"),
    ];
    let mut jobs = Vec::new();
    for (name, url, scope) in cases {
        let set = s.create(name, &json!({"githubConfigUrl": url}))?;
        set.wait_until_ready()?;
        assert_eq!(set.at_github()?.scope, scope);
        assert_eq!(set.object()?.text("/spec/githubConfigUrl"), url);
        let repository = if scope.contains('/') { scope.to_owned() } else { format!("{scope}/web") };
        jobs.extend(set.queue(NewJobs::new(&repository, &[name]))?);
    }
    s.github.wait_until_passed(&jobs).map(drop)
}

fn credentials_as_people_paste_them(s: &Scenario) -> Result<()> {
    s.allow_plain_sets()?;
    let app = s.github.new_app()?;
    let app_with = |key: &str, value: String| paddock_tests::merged(&app_secret(&app), &json!({key: value}));
    let cases = [
        ("newline", json!({"github_token": format!("{}\n", s.github.token)})),
        ("crlf", app_with("github_app_private_key", app.private_key.replace('\n', "\r\n"))),
        ("pkcs8", app_with("github_app_private_key", app.private_key_pkcs8()?)),
        ("client-id", app_with("github_app_id", app.client_id.clone())),
        ("padded-id", app_with("github_app_installation_id", format!(" {}\r\n", app.installation_id))),
    ];
    let mut jobs = Vec::new();
    for (name, secret) in cases {
        s.put_secret(name, &secret)?;
        let set = s.create(name, &json!({"githubConfigSecret": name}))?;
        set.wait_until_ready()?;
        jobs.extend(set.queue(set.job())?);
    }
    s.github.wait_until_passed(&jobs).map(drop)
}

fn a_misspelt_template_field_only_warns(s: &Scenario) -> Result<()> {
    let set = s.serve("ci", &json!({"template": runner_with(&json!({"resorces": {}}))}))?;
    assert_mentions(&set.wait_for_warning("UnknownField")?, &["resorces"]);
    set.run_jobs(1)?;

    set.edit(&json!({"template": runner_with(&json!({"resources": {}}))}))?;
    set.wait_until_ready()?;
    eventually(|| set.object()?.condition("Warning").is_none().then_some(()).context("the warning stays"))
}

fn settings_for_arcs_listener_pod_only_warn(s: &Scenario) -> Result<()> {
    let set =
        s.serve("ci", &json!({"listenerTemplate": {"spec": {"containers": [{"name": "listener"}]}}}))?;
    set.edit(&json!({"listenerConfig": {"scaler": {"qps": 50, "burst": 100}}}))?;
    assert_mentions(&set.wait_for_warning("SettingWithoutEffect")?, &["listenerTemplate"]);
    assert_eq!(set.object()?.count("/spec/listenerConfig/scaler/qps"), 50);
    set.run_jobs(1)
}

fn repositories_organisations_and_enterprises_each_get_their_jobs(s: &Scenario) -> Result<()> {
    s.allow_plain_sets()?;
    for (label, scope, value) in [
        ("repository", "acme/web", "web"),
        ("organization", "acme", "acme"),
        ("enterprise", "enterprises/big", "big"),
    ] {
        let set = s.create(label, &json!({"githubConfigUrl": s.url_of(scope)}))?;
        let (job, runner) = set.start_long_job()?;
        assert_eq!(set.at_github()?.scope, scope);
        assert_eq!(s.api.get(kinds::PODS, &runner)?.label(&format!("actions.github.com/{label}")), value);
        s.github.finish(&[job])?;
    }
    Ok(())
}

/// Every other scenario has jobs assigned directly.
fn jobs_that_are_offered_are_acquired(s: &Scenario) -> Result<()> {
    s.github.steer(async |it| it.configure(Settings { flow: Flow::Offer, ..Settings::default() }).await)?;
    s.serve("ci", &json!({"maxRunners": 3}))?.run_jobs(8)?;
    assert_ne!(requests_to(s, Endpoint::AcquireJobs)?, 0);
    s.nothing_left()
}

fn a_group_and_extra_labels_reach_github(s: &Scenario) -> Result<()> {
    let set =
        s.serve("ci", &json!({"runnerGroup": "Build & Test #1", "scaleSetLabels": ["linux", "c++"]}))?;
    let at_github = set.at_github()?;
    assert_eq!(at_github.group_name, "Build & Test #1");
    assert_eq!(at_github.labels, ["ci", "linux", "c++"]);

    let annotations = &set.object()?["metadata"]["annotations"];
    assert_eq!(annotations["runner-scale-set-id"], at_github.id.to_string());
    assert_eq!(annotations["actions.github.com/runner-group-name"], "Build & Test #1");
    set.run(NewJobs::new("acme/web", &["linux", "c++"])).map(drop)
}
