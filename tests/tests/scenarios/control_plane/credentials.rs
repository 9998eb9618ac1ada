//! Credentials change under running services.

use paddock_sim::VaultClient;

use crate::prelude::*;

scenarios![
    a_rotated_secret_is_picked_up,
    a_vault_secret_is_awaited_and_its_rotation_followed;
    in memory:
    a_wrong_key_is_told_from_a_dead_pool_while_the_old_one_serves,
    a_revoked_token_is_reported_until_it_is_replaced,
    tokens_are_shared_between_scale_sets_and_renewed,
];

fn a_rotated_secret_is_picked_up(s: &Scenario) -> Result<()> {
    s.put_secret("login", &json!({"github_token": s.github.token}))?;
    let set = s.serve("ci", &json!({"githubConfigSecret": "login"}))?;
    let (job, _) = set.start_long_job()?;

    s.put_secret("login", &app_secret(&s.github.new_app()?))?;
    s.github.revoke(&s.github.token)?;
    set.run_jobs(2)?;
    s.github.finish(&[job])?;
    set.wait_until_ready()
}

fn a_wrong_key_is_told_from_a_dead_pool_while_the_old_one_serves(s: &Scenario) -> Result<()> {
    s.put_secret("login", &json!({"github_token": s.github.token}))?;
    let set = s.serve("ci", &json!({"githubConfigSecret": "login"}))?;
    let wait_for = |reason, still_runs| {
        eventually(|| {
            let message = set.wait_for_problem(reason)?;
            (message.contains("Jobs still run") == still_runs).then_some(()).context(message)
        })
    };
    s.put_secret("login", &json!({"github_app_id": "1"}))?;
    wait_for("SecretInvalid", true)?;
    s.put_secret("login", &json!({"github_token": "ghp_mistaken"}))?;
    wait_for("NewCredentialRefused", true)?;
    s.paddock.stop(Component::Controller)?;
    s.paddock.start(Component::Controller)?;
    set.run_jobs(1)?;
    wait_for("NewCredentialRefused", true)?;
    s.nothing_left()?;

    s.github.revoke(&s.github.token)?;
    wait_for("CredentialRefused", false)?;
    let credential = &set.object()?["status"]["credential"];
    assert_eq!(credential["state"], "Refused");
    assert!(
        credential["identity"].as_str().is_some_and(|it| it.starts_with("token sha256:")),
        "{credential}"
    );
    s.put_secret("login", &json!({"github_token": s.github.new_token()?}))?;
    set.wait_until_ready()
}

fn a_revoked_token_is_reported_until_it_is_replaced(s: &Scenario) -> Result<()> {
    s.put_secret("login", &json!({"github_token": s.github.token}))?;
    let set = s.serve("ci", &json!({"githubConfigSecret": "login"}))?;

    s.github.revoke(&s.github.token)?;
    set.wait_for_problem("CredentialRefused")?;
    let jobs = set.queue(set.job())?;

    s.put_secret("login", &json!({"github_token": s.github.new_token()?}))?;
    s.github.wait_until_passed(&jobs)?;
    set.wait_until_ready()
}

fn a_vault_secret_is_awaited_and_its_rotation_followed(s: &Scenario) -> Result<()> {
    let client = VaultClient::generate()?;
    s.github.steer(async |it| it.add_vault_client(&client).await)?;
    let certificate = s.folder.join("vault-client.pem");
    std::fs::write(&certificate, &client.certificate)?;
    let store = |token: &str| {
        s.github.steer(async |it| {
            it.set_vault_secret("github", &json!({"github_token": token}).to_string()).await
        })
    };

    let vault = json!({
        "url": s.github.url,
        "tenantId": client.tenant_id,
        "clientId": client.client_id,
        "certificatePath": certificate,
    });
    let vault = json!({"type": "azure_key_vault", "azureKeyVault": vault});
    let values = json!({"githubConfigSecret": "github", "keyVault": vault});
    let secret = s.share_credential(&json!({"client.pem": "mounted"}))?;
    s.paddock
        .upgrade(&json!({"keyVault": {"certificates": [{"secretName": secret, "mountPath": s.folder}]}}))?;
    s.grant(&json!({"with": "another"}))?;
    let set = s.install("ci", &values)?;
    assert_mentions(&set.wait_for_problem("CredentialNotGranted")?, &["paddock.run/shared-with"]);
    let link = s.cluster.folder().join(format!("{secret}.pem"));
    std::os::unix::fs::symlink(&certificate, &link)?;
    set.edit(&json!({"vaultConfig": {"azureKeyVault": {"certificatePath": link}}}))?;
    set.wait_for_problem("CredentialNotGranted")?;
    s.grant(&json!({"with": s.api.namespace()}))?;
    assert_mentions(&set.wait_for_problem("VaultFailed")?, &["github"]);
    store(&s.github.token)?;
    set.wait_until_ready()?;
    set.run_jobs(1)?;

    store(&s.github.new_token()?)?;
    s.github.revoke(&s.github.token)?;
    set.run_jobs(1)?;
    set.wait_until_ready()
}

fn tokens_are_shared_between_scale_sets_and_renewed(s: &Scenario) -> Result<()> {
    let sets = [s.serve("one", &json!({}))?, s.create("two", &json!({}))?];
    sets.iter().try_for_each(|set| set.run_jobs(3))?;
    assert_eq!(requests_to(s, Endpoint::AdminToken)?, 2, "one for the controller, one for the listener");

    s.github.fault(Fault::ExpireTokens)?;
    sets.iter().try_for_each(|set| set.run_jobs(1))
}
