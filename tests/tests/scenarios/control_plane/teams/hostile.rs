//! A tenant that may write anything in its own namespace, statuses included, against the team next door.

use paddock_sim::NewJobs;
use paddock_tests::process::Run;
use paddock_tests::{GitHub, PROXY_USER, Team, classic, merged};

use super::{credentials_from, wait_for_credential};
use crate::autoscaler::{autoscale_by_jobs, connect_webhook, trigger};
use crate::prelude::*;

scenarios![
    a_tenant_gets_no_further_than_its_grant,
    a_tenants_own_github_takes_no_scale_set_and_no_registration_from_others,
    a_tenant_draws_no_webhook_and_uses_no_classic_credential_without_a_grant {
        own: Some(classic::with_webhook)
    },
];

fn forge_status(s: &Scenario, tenant: &Team, object: &str, status: &Value) -> Result<()> {
    let patch = format!("--patch={}", json!({"status": status}));
    let arguments =
        ["patch", object, "--subresource=status", "--type=merge", &patch, "-n", tenant.api.namespace()];
    s.cluster.command("kubectl").args(arguments).run().map(drop)
}

fn a_tenant_gets_no_further_than_its_grant(s: &Scenario) -> Result<()> {
    let tenant = s.add_team(&[])?;
    let secret = s.share_credential(&app_secret(&s.github.new_app()?))?;
    let victim =
        s.serve("ci", &json!({"githubConfigSecret": secret, "runnerGroup": "Victims", "minRunners": 1}))?;
    let runner = victim.wait_for_runners(1)?.remove(0);

    let own_group = json!({"runnerGroup": "Tenants"});
    let set = tenant.create("ci", &secret, &own_group)?;
    let absent = tenant.create("absent", "no-such", &own_group)?.wait_for_problem("SecretMissing")?;
    assert_eq!(set.wait_for_problem("SecretMissing")?.replace(&secret, "no-such"), absent);

    let (ours, theirs) = (s.api.namespace(), tenant.api.namespace());
    s.grant(
        &json!({"with": format!("{ours},{theirs}"), "groups": format!("{ours}=Victims, {theirs}=Tenants")}),
    )?;
    set.wait_until_ready()?;
    for (change, annotation) in [
        (json!({"githubConfigUrl": format!("{}/acme", s.github.https_url)}), "shared-for"),
        (json!({"githubConfigUrl": s.url_of("acme-evil")}), "shared-for"),
        (json!({"githubConfigUrl": s.url_of("acme/web")}), "shared-for"),
        (json!({"githubConfigUrl": s.url_of("acme"), "runnerGroup": "victims"}), "shared-groups"),
        (json!({"runnerGroup": null}), "shared-groups"),
    ] {
        set.edit(&change)?;
        assert_mentions(&set.wait_for_problem("CredentialNotGranted")?, &[annotation]);
    }
    set.edit(&own_group)?;
    set.wait_until_ready()?;

    forged_ids_reach_nothing(s, &tenant, &secret, &runner)?;
    tenant.leave()?;
    let state = s.github.state()?;
    assert_eq!((state.scale_sets.len(), state.total_registrations), (1, 2));
    assert_eq!(state.runners.iter().map(|it| it.name.as_str()).collect::<Vec<_>>(), [runner.name()]);
    victim.run_jobs(1)
}

fn forged_ids_reach_nothing(s: &Scenario, tenant: &Team, secret: &str, victim: &Object) -> Result<()> {
    let victims_set = s.api.get(kinds::SCALE_SETS, "ci")?["status"]["scaleSet"].clone();
    let own_set = tenant.api.get(kinds::SCALE_SETS, "ci")?["status"]["scaleSet"].clone();
    let forge_runner = |name: &str, set: &Value| {
        let spec = json!({"githubConfigUrl": s.url_of("acme"), "githubConfigSecret": secret, "runnerScaleSetId": set["id"]});
        let runner = json!({
            "apiVersion": "actions.github.com/v1alpha1",
            "kind": "EphemeralRunner",
            "metadata": {"name": name},
            "spec": merged(&spec, &runner_with(&json!({}))),
        });
        tenant.api.create(kinds::RUNNERS, &runner)
    };
    forge_runner("intruder", &victims_set)?;
    eventually(|| {
        let runner = tenant.api.get(kinds::RUNNERS, "intruder")?;
        (runner.text("/status/reason") == "SecretMissing").then_some(()).context("it was not refused")
    })?;
    tenant.api.patch(kinds::RUNNERS, "intruder", &json!({"metadata": {"finalizers": null}}))?;
    tenant.api.delete(kinds::RUNNERS, "intruder")?;

    // A restarted controller has only the objects to go by.
    forge_runner("remover", &own_set)?;
    eventually(|| tenant.api.get(kinds::PODS, "remover"))?;
    let victims_id =
        s.github.state()?.runners.iter().find(|it| it.name == victim.name()).context("no victim")?.id;
    s.paddock.stop(Component::Controller)?;
    forge_status(s, tenant, "ephemeralrunner/remover", &json!({"runnerId": victims_id}))?;
    tenant.api.delete(kinds::RUNNERS, "remover")?;
    forge_status(
        s,
        tenant,
        "autoscalingrunnerset/ci",
        &json!({"scaleSet": victims_set, "observedGeneration": null}),
    )?;
    s.paddock.start(Component::Controller)?;
    tenant.api.wait_until_gone(kinds::RUNNERS, "remover")?;
    eventually(|| {
        let found = tenant.api.get(kinds::SCALE_SETS, "ci")?["status"]["scaleSet"].clone();
        ensure!(found == own_set, "its scale set is {found}");
        Ok(())
    })
}

/// A proxy leads to its own simulator whatever host is asked for, so the tenant's can pass for the real one.
fn a_tenants_own_github_takes_no_scale_set_and_no_registration_from_others(s: &Scenario) -> Result<()> {
    let (tenant, fake) = (s.add_team(&["--registration-limit=10"])?, GitHub::start(s.cluster.host_ip())?);
    let with_login = |github: &GitHub| {
        github.proxy_url.replace("//", &format!("//{PROXY_USER}:{}@", github.proxy_password))
    };
    let url = "http://ghes.test/acme";
    let through_fake = json!({"githubConfigUrl": url, "proxy": {"http": {"url": fake.proxy_url, "credentialSecretRef": "proxy"}}});
    tenant.put_secret("proxy", &json!({"username": PROXY_USER, "password": fake.proxy_password}))?;
    tenant.put_secret("fake", &json!({"github_token": fake.token}))?;
    tenant.create("ci", "fake", &merged(&through_fake, &json!({"minRunners": 10})))?;
    eventually(|| (fake.state()?.total_registrations == 10).then_some(()).context("the window is not full"))?;

    let secret =
        s.share_credential(&json!({"github_token": s.github.token, "http_proxy": with_login(&s.github)}))?;
    s.grant(&json!({"with": format!("{},{}", s.api.namespace(), tenant.api.namespace()), "for": url}))?;
    let victim =
        s.serve("ci", &json!({"githubConfigUrl": url, "githubConfigSecret": secret, "proxy": proxy(s)?}))?;
    assert_eq!(victim.at_github()?.id, fake.state()?.scale_sets[0].id);
    victim.run_jobs(1)?;
    tenant.leave()?;

    // With the shared credential its proxy and its CA see nothing, and it must leave registrations to others.
    tenant.api.create(
        kinds::CONFIG_MAPS,
        &json!({"metadata": {"name": "ca"}, "data": {"ca.crt": fake.authority}}),
    )?;
    let ca =
        json!({"githubServerTLS": {"certificateFrom": {"configMapKeyRef": {"name": "ca", "key": "ca.crt"}}}});
    let logins = fake.state()?.requests_to(Endpoint::RegistrationToken);
    let greedy = tenant.create("greedy", &secret, &merged(&through_fake, &ca))?;
    greedy.wait_until_ready()?;
    assert_eq!(fake.state()?.requests_to(Endpoint::RegistrationToken), logins);
    tenant.leave()?;
    tenant.put_secret("proxy", &json!({"username": PROXY_USER, "password": s.github.proxy_password}))?;
    let through_real = json!({"proxy": {"http": {"url": s.github.proxy_url}}, "minRunners": 10});
    let greedy = tenant.create("greedy", &secret, &merged(&through_fake, &through_real))?;
    greedy.wait_for_problem("RateLimited")?;
    victim.run_jobs(1)?;
    tenant.leave()
}

fn a_tenant_draws_no_webhook_and_uses_no_classic_credential_without_a_grant(s: &Scenario) -> Result<()> {
    let (tenant, fake) = (s.add_team(&[])?, GitHub::start(s.cluster.host_ip())?);
    let grant =
        json!({"paddock.run/shared-with": s.api.namespace(), "paddock.run/shared-for": s.url_of("acme")});
    let default = s.paddock.name_of(Component::Controller).replace("controller", "classic-credentials");
    s.paddock.api.patch(kinds::SECRETS, &default, &json!({"metadata": {"annotations": grant}}))?;
    tenant.put_secret("wrong", &json!({"github_token": "ghp_mistaken"}))?;
    tenant.put_secret("fake", &json!({"github_token": fake.token, "github_enterprise_url": fake.url}))?;

    // A repository's pool outranks its organisation's.
    let lure = |name: &str, credential: &Value| {
        let runner = merged(&json!({"repository": "acme/web", "labels": ["builders"]}), credential);
        let spec = json!({"replicas": 0, "template": {"spec": runner}});
        let limits = json!({"scaleTargetRef": {"name": name}, "minReplicas": 0, "maxReplicas": 1});
        let autoscaler = json!({"kind": "HorizontalRunnerAutoscaler", "metadata": {"name": name}, "spec": merged(&trigger("10m"), &limits)});
        tenant.create_classic(&autoscaler)?;
        tenant.create_classic(&json!({"kind": "RunnerDeployment", "metadata": {"name": name}, "spec": spec}))
    };
    assert_mentions(
        &lure("default", &json!({}))?.wait_for_problem("CredentialNotGranted")?,
        &["paddock.run/shared-with"],
    );
    lure("wrong", &credentials_from("wrong"))?.wait_for_problem("CredentialRefused")?;
    wait_for_credential(
        &lure("fake", &credentials_from("fake"))?,
        &json!({"acceptedFor": "repository acme/web"}),
    )?;

    let forged = json!({"credential": {"acceptedFor": "repository acme/web", "state": "Current"}});
    forge_status(s, &tenant, "runnerdeployment/wrong", &forged)?;
    eventually(|| {
        let status = tenant.api.get(kinds::RUNNER_DEPLOYMENTS, "wrong")?["status"].clone();
        status["credential"].is_null().then_some(()).context("the forged status stays")
    })?;

    s.deploy("builders", 0, &json!({}))?.wait_until_ready()?;
    autoscale_by_jobs(s, "builders", &json!({}))?;
    connect_webhook(s)?;
    let jobs = s.github.steer(async |it| it.queue(NewJobs::new("acme/web", &["builders"]).count(2)).await)?;
    s.github.wait_until_passed(&jobs)?;
    for autoscaler in tenant.api.list(kinds::AUTOSCALERS)? {
        assert_eq!(autoscaler["status"]["jobs"], Value::Null, "{} has drawn a job", autoscaler.name());
    }
    tenant.leave()
}
