//! What a spec can ask for, rightly or wrongly, and what it costs at GitHub.

use paddock_sim::NewJobs;
use paddock_tests::{GitHub, classic, merged};

use super::edit_runners;
use crate::prelude::*;

scenarios![
    a_bad_spec_is_named_and_harms_only_itself { own: Some(classic::values) };
    in memory:
    every_scope_and_mode_registers_as_its_spec_says { own: Some(with_every_setting) },
    a_pools_own_credentials_are_used_and_rotate { own: Some(classic::values) },
    the_runners_of_a_scope_share_one_conditional_listing { own: Some(classic::values) },
];

fn with_every_setting(github: &GitHub) -> Value {
    let settings = json!({"commonRunnerLabels": ["eu"], "allowKubernetesMode": true});
    merged(&classic::with_hook(github), &json!({"classic": settings}))
}

fn kubernetes_mode() -> Value {
    let size = json!({"requests": {"storage": "1Gi"}});
    let claim = json!({"storageClassName": "fast", "accessModes": ["ReadWriteOnce"], "resources": size});
    json!({"containerMode": "kubernetes", "workVolumeClaimTemplate": claim})
}

fn every_scope_and_mode_registers_as_its_spec_says(s: &Scenario) -> Result<()> {
    let on_windows =
        json!({"nodeSelector": {"kubernetes.io/os": "windows"}, "dockerdWithinRunnerContainer": true});
    let named = json!([{"name": "RUNNER_NAME", "value": "builder"}]);
    let pools = [
        (
            "enterprise",
            json!({"organization": null, "enterprise": "megacorp", "group": "all"}),
            "enterprises/megacorp",
            "all",
        ),
        ("group", json!({"group": "platform", "dockerEnabled": false}), "acme", "platform"),
        (
            "named",
            json!({"organization": null, "repository": "acme/web", "env": named}),
            "acme/web",
            "default",
        ),
        ("windows", on_windows, "acme", "default"),
        ("pods", kubernetes_mode(), "acme", "default"),
    ];
    let deployed =
        pools.iter().map(|(name, spec, ..)| s.deploy(name, 1, spec)).collect::<Result<Vec<_>>>()?;
    for (pool, (name, _, scope, group)) in deployed.iter().zip(pools) {
        pool.wait_until_ready()?;
        let registered = s.github.state()?.runners;
        let runner =
            registered.iter().find(|it| it.labels.iter().any(|label| label == name)).context(name)?;
        assert_eq!([&runner.scope, &runner.group.to_lowercase()], [scope, group]);
        assert_eq!(runner.name == "builder", name == "named");
        pool.run(NewJobs::new("acme/web", &["self-hosted", name, "eu"]))?;
    }

    let pod = deployed[4].wait_for_runners(1)?.remove(0);
    let account = s.api.get(kinds::SERVICE_ACCOUNTS, pod.text("/spec/serviceAccountName"))?;
    assert!(
        s.may(&account, "create", "pods/exec")?
            && !s.may(&account, "get", "runners.actions.summerwind.dev")?
    );
    Ok(())
}

fn a_pools_own_credentials_are_used_and_rotate(s: &Scenario) -> Result<()> {
    let first = s.github.new_token()?;
    s.github.revoke(&s.github.token)?;
    let pool = s.deploy("ci", 1, &json!({"githubAPICredentialsFrom": {"secretRef": {"name": "own"}}}))?;
    let without = s.deploy("without", 1, &json!({}))?;
    assert_mentions(&pool.wait_for_problem("SecretMissing")?, &["own"]);
    without.wait_for_problem("CredentialRefused")?;

    s.put_secret("own", &json!({"github_token": first}))?;
    pool.run_jobs(1)?;

    s.put_secret("own", &app_secret(&s.github.new_app()?))?;
    s.github.revoke(&first)?;
    wait_for_requests(s, Endpoint::InstallationToken, 1)?;
    pool.run_jobs(2)?;
    pool.wait_for_runners(1)?;
    pool.wait_until_ready()?;
    assert!(without.pods()?.is_empty());
    Ok(())
}

fn a_bad_spec_is_named_and_harms_only_itself(s: &Scenario) -> Result<()> {
    for (spec, cause) in [
        (json!({"repository": "acme/web"}), "exactly one of"),
        (json!({"containerMode": "kubernetes"}), "workVolumeClaimTemplate"),
    ] {
        assert_mentions(
            &format!("{:#}", s.deploy("refused", 1, &spec).err().context("it was accepted")?),
            &[cause],
        );
    }

    s.github.fault(Fault::UnknownScope("nobody".into()))?;
    let no_volume = json!({"volumeMounts": [{"name": "nowhere", "mountPath": "/data"}]});
    let cases = [
        (s.deploy("no-home", 2, &json!({"volumeSizeLimit": 0}))?, "InvalidSpec", "volumeSizeLimit"),
        (s.deploy("no-volume", 2, &no_volume)?, "InvalidTemplate", "nowhere"),
        (s.deploy("no-scope", 2, &json!({"organization": "nobody"}))?, "ScopeNotFound", "nobody"),
        (s.deploy("no-account", 2, &kubernetes_mode())?, "MissingRight", "allowKubernetesMode"),
        (
            s.deploy_set("no-list", 2, &json!({"template": {"spec": {"containers": 7}}}))?,
            "InvalidTemplate",
            "containers",
        ),
        (s.deploy_set("no-name", 2, &json!({"volumeClaimTemplates": [{}]}))?, "InvalidSpec", "metadata.name"),
    ];
    for (pool, reason, cause) in &cases {
        assert_mentions(&pool.wait_for_problem(reason)?, &[cause]);
    }
    assert_eq!(names(&s.history.objects(kinds::CLASSIC_RUNNERS)), [""; 0]);

    let good = s.deploy("good", 1, &json!({"containerMode": "dind"}))?;
    assert_mentions(&good.wait_for_warning("SettingWithoutEffect")?, &["containerMode"]);
    good.wait_until_ready()?;
    edit_runners(&good, &no_volume)?;
    good.wait_for_problem("InvalidTemplate")?;
    good.run_jobs(2)?;

    edit_runners(&cases[0].0, &json!({"volumeSizeLimit": null}))?;
    cases[0].0.wait_for_runners(2).map(drop)
}

fn the_runners_of_a_scope_share_one_conditional_listing(s: &Scenario) -> Result<()> {
    let began = tokio::time::Instant::now();
    for pool in [s.deploy("one", 6, &json!({}))?, s.deploy_set("two", 6, &json!({}))?] {
        for pod in pool.wait_for_runners(6)? {
            pool.wait_for_runner_field(pod.name(), "/status/runnerId")?;
        }
    }
    let state = eventually(|| {
        let state = s.github.state()?;
        (state.not_modified > 0).then_some(state).context("no listing has been answered with 304")
    })?;

    assert_eq!(state.requests_to(Endpoint::RegistrationToken), 1);
    assert_eq!(state.requests_to(Endpoint::ListRunnersByName), 0);
    let listings = state.requests_to(Endpoint::ListRunners);
    assert!(listings <= 1 + began.elapsed().as_secs() / 3, "{listings} listings in {:?}", began.elapsed());
    Ok(())
}
