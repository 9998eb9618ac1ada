//! Granting, rotating and withdrawing a shared credential.

use base64::prelude::{BASE64_STANDARD, Engine};
use paddock_sim::JobStatus;
use paddock_tests::{GitHub, classic, merged};

use super::{credentials_from, wait_for_credential};
use crate::prelude::*;

scenarios![
    pools_name_only_listed_hosts_and_runners_have_their_own_proxy_login { own: Some(with_hosts) };
    in memory:
    both_apis_follow_a_rotation_and_a_withdrawal_lets_jobs_finish { own: Some(classic::values) },
    a_charts_secret_that_is_pruned_gives_way_to_a_shared_one,
    a_deleted_secret_soon_serves_only_clean_up { own: Some(with_short_grace) },
];

/// With the fingerprint as GitHub's manual has a user compute it.
fn identity(app: &paddock_sim::App) -> Result<String> {
    let script =
        r#"echo "$KEY" | openssl rsa -pubout -outform DER | openssl sha256 -binary | openssl base64"#;
    let output =
        std::process::Command::new("sh").args(["-c", script]).env("KEY", &app.private_key).output()?;
    let fingerprint = String::from_utf8(output.stdout)?;
    Ok(format!("App {}, installation {}, key SHA256:{fingerprint:.8}", app.id, app.installation_id))
}

fn both_apis_follow_a_rotation_and_a_withdrawal_lets_jobs_finish(s: &Scenario) -> Result<()> {
    let (first, second) = (s.github.new_app()?, s.github.new_app()?);
    let secret = s.share_credential(&app_secret(&first))?;
    s.grant(&json!({"with-classic": null, "for": s.url_of("acme-evil")}))?;
    let pools = [
        s.install("ci", &json!({"githubConfigSecret": secret, "minRunners": 1}))?,
        s.deploy("classic", 2, &credentials_from(&secret))?,
    ];
    assert_mentions(
        &pools[0].wait_for_problem("CredentialNotGranted")?,
        &["paddock.run/shared-for", &s.url_of("acme")],
    );
    assert_mentions(
        &pools[1].wait_for_problem("CredentialNotGranted")?,
        &["paddock.run/shared-with-classic"],
    );
    let granted = json!({"with": s.api.namespace(), "with-classic": s.api.namespace()});
    s.grant(&merged(&granted, &json!({"for": format!(" {} ,", s.url_of("ACME/"))})))?;
    let source = format!("Secret {}/{secret}", s.paddock.api.namespace());
    let all_use = |fields: Value| pools.iter().try_for_each(|pool| wait_for_credential(pool, &fields));
    all_use(json!({"source": source, "shared": true, "identity": identity(&first)?, "state": "Current"}))?;
    let jobs = [pools[0].start_long_job()?.0, pools[1].start_long_job()?.0];

    s.share_credential(&json!({"github_token": "ghp_mistaken"}))?;
    all_use(json!({"identity": identity(&first)?, "state": "LastWorking"}))?;
    s.share_credential(&app_secret(&second))?;
    all_use(json!({"identity": identity(&second)?, "state": "Current"}))?;
    s.github.steer(async |it| it.revoke_app(first.id).await)?;
    pools.iter().try_for_each(|pool| pool.run_jobs(1))?;

    // A broken Secret of the same name must not keep the shared one in use as the last that worked.
    s.put_secret(&secret, &json!({"github_app_id": "1"}))?;
    s.grant(&json!({"with": "another", "with-classic": ""}))?;
    all_use(json!({"state": "CleanUpOnly"}))?;
    pools.iter().try_for_each(|pool| pool.wait_for_runners(1).map(drop))?;
    s.api.delete(kinds::SECRETS, &secret)?;
    let waiting = [pools[0].queue(pools[0].job())?, pools[1].queue(pools[1].job())?].concat();
    s.github.finish(&jobs)?;
    s.nothing_left()?;
    assert_mentions(
        &pools[0].wait_for_problem("SecretMissing")?,
        &["No runner is started", &format!("shared {source}"), "paddock.run/shared-with"],
    );
    for job in &waiting {
        assert_eq!(s.github.job(*job)?.status, JobStatus::Queued);
    }

    s.grant(&granted)?;
    s.github.wait_until_passed(&waiting)?;
    pools.iter().try_for_each(ScaleSet::wait_until_ready)
}

/// A GitOps tool prunes it without any change to the scale set's spec, and a finalizer holds it.
fn a_charts_secret_that_is_pruned_gives_way_to_a_shared_one(s: &Scenario) -> Result<()> {
    let set = s.serve("ci", &json!({}))?;
    let name = set.object()?.text("/spec/githubConfigSecret").to_owned();
    let grant =
        json!({"paddock.run/shared-with": s.api.namespace(), "paddock.run/shared-for": s.url_of("acme")});
    let shared = json!({"metadata": {"name": name, "annotations": grant}, "stringData": {"github_token": s.github.token}});
    s.paddock.api.create(kinds::SECRETS, &shared)?;
    s.api.delete(kinds::SECRETS, &name)?;
    wait_for_credential(&set, &json!({"shared": true, "state": "Current"}))?;
    s.api.wait_until_gone(kinds::SECRETS, &name)
}

fn with_short_grace(github: &GitHub) -> Value {
    merged(&classic::values(github), &json!({"controller": {"deletedSecretGrace": "2s"}}))
}

fn a_deleted_secret_soon_serves_only_clean_up(s: &Scenario) -> Result<()> {
    s.put_secret("login", &json!({"github_token": s.github.token}))?;
    let pools = [
        s.serve("ci", &json!({"githubConfigSecret": "login", "minRunners": 1}))?,
        s.deploy("classic", 1, &credentials_from("login"))?,
    ];
    pools.iter().try_for_each(|pool| pool.wait_for_runners(1).map(drop))?;
    s.api.delete(kinds::SECRETS, "login")?;
    pools.iter().try_for_each(|pool| wait_for_credential(pool, &json!({"state": "CleanUpOnly"})))?;
    s.nothing_left()?;

    // The listener's copy outlasts a restart, and so does the decision.
    s.paddock.stop(Component::Controller)?;
    s.paddock.start(Component::Controller)?;
    let since = s.history.objects(kinds::PODS).len();
    pools[0].edit(&json!({"minRunners": 2}))?;
    assert_mentions(&pools[0].wait_for_problem("SecretMissing")?, &["No runner is started"]);
    pools[1].wait_for_problem("SecretMissing")?;
    let listener = s.paddock.api.list(kinds::LISTENERS)?.remove(0);
    assert_eq!((listener.count("/spec/maxRunners"), s.history.objects(kinds::PODS).len()), (0, since));

    s.put_secret("login", &json!({"github_token": s.github.token}))?;
    pools.iter().try_for_each(|pool| pool.run_jobs(1))
}

fn with_hosts(github: &GitHub) -> Value {
    merged(&classic::values(github), &json!({"githubHosts": ["ghes.test", github.proxy_url]}))
}

fn pools_name_only_listed_hosts_and_runners_have_their_own_proxy_login(s: &Scenario) -> Result<()> {
    let unlisted = s.github.https_url.trim_start_matches("https://");
    s.put_secret(
        "elsewhere",
        &json!({"github_token": s.github.token, "github_enterprise_url": s.github.https_url}),
    )?;
    let listed = json!({"githubConfigUrl": "http://ghes.test/acme", "proxy": proxy(s)?});
    let refused = [
        s.install("url", &json!({"githubConfigUrl": format!("{}/acme", s.github.https_url)}))?,
        s.create("proxy", &merged(&listed, &json!({"proxy": {"http": {"url": unlisted}}})))?,
        s.deploy("classic", 1, &credentials_from("elsewhere"))?,
    ];
    for pool in &refused {
        assert_mentions(&pool.wait_for_problem("HostNotAllowed")?, &[unlisted, "githubHosts"]);
    }
    assert!(s.github.state()?.requests.is_empty());

    // The proxy does not know the runners' login, so being ready shows that Paddock has kept its own.
    let set = s.create("ci", &listed)?;
    s.put_secret("for-jobs", &json!({"username": "jobs", "password": "theirs"}))?;
    let annotated = json!({"metadata": {"annotations": {"paddock.run/runner-proxy-login": "for-jobs"}}});
    s.api.patch(kinds::SCALE_SETS, "ci", &annotated)?;
    eventually(|| {
        let pool = s.api.get(kinds::POOLS, "ci")?;
        let secret = s.api.get(kinds::SECRETS, pool.text("/spec/ephemeralRunnerSpec/proxySecretRef"))?;
        let url = String::from_utf8(BASE64_STANDARD.decode(secret.text("/data/http_proxy"))?)?;
        url.starts_with("http://jobs:theirs@").then_some(()).context("the runners have another login")
    })?;
    set.wait_until_ready()
}
