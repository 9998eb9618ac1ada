//! Each mistake is named, spends no registration, harms no other scale set, and clears by itself once
//! corrected.

use paddock_tests::merged;

use crate::prelude::*;

scenarios![
    a_missing_secret,
    a_template_that_the_api_server_rejects,
    a_certificate_that_is_no_certificate,
    a_server_that_is_not_trusted,
    a_minimum_above_the_maximum_is_refused_at_admission;
    in memory:
    a_url_that_is_no_scope,
    a_url_of_an_organisation_that_does_not_exist,
    a_secret_with_the_wrong_key,
    an_app_key_that_is_no_key,
    a_refused_token,
    an_unknown_runner_group,
    a_name_that_another_scale_set_has,
    a_template_without_a_runner_container,
    a_service_account_that_does_not_exist,
    a_proxy_of_an_unknown_kind,
];

struct Mistake<'a> {
    spec: Value,
    reason: &'a str,
    /// What the message must name.
    mentions: &'a [&'a str],
}

fn check(s: &Scenario, mistake: &Mistake, correct: impl FnOnce(&ScaleSet) -> Result<()>) -> Result<()> {
    let neighbour = s.serve("neighbour", &json!({}))?;
    let set = s.create("mistaken", &merged(&json!({"minRunners": 1}), &mistake.spec))?;
    assert_mentions(&set.wait_for_problem(mistake.reason)?, mistake.mentions);
    set.wait_for_event(mistake.reason)?;

    neighbour.run_jobs(1)?;
    s.nothing_left()?;
    assert_eq!(s.github.state()?.total_registrations, 1, "only the neighbour's job needed one");

    correct(&set)?;
    set.wait_until_ready()?;
    set.run_jobs(1)
}

/// For a mistake that goes when its fields get their usual values back.
fn check_spec(s: &Scenario, mistake: &Mistake) -> Result<()> {
    let usual = json!({"githubConfigUrl": s.url_of("acme"), "template": runner_with(&json!({}))});
    let fields = mistake.spec.as_object().context("a spec is a map")?.keys();
    let correction: Value = fields.map(|field| (field, usual[field].clone())).collect();
    check(s, mistake, |set| set.edit(&correction))
}

fn check_secret(s: &Scenario, data: Option<&Value>, reason: &str, mentions: &[&str]) -> Result<()> {
    data.map(|data| s.put_secret("login", data)).transpose()?;
    let mistake = Mistake { spec: json!({"githubConfigSecret": "login"}), reason, mentions };
    check(s, &mistake, |_| s.put_secret("login", &json!({"github_token": s.github.token})))
}

fn a_url_that_is_no_scope(s: &Scenario) -> Result<()> {
    let spec = json!({"githubConfigUrl": s.url_of("one/two/three/four")});
    check_spec(s, &Mistake { spec, reason: "InvalidConfigUrl", mentions: &["githubConfigUrl"] })
}

fn a_url_of_an_organisation_that_does_not_exist(s: &Scenario) -> Result<()> {
    s.github.fault(Fault::UnknownScope("amce".into()))?;
    let spec = json!({"githubConfigUrl": s.url_of("amce")});
    check_spec(s, &Mistake { spec, reason: "ScopeNotFound", mentions: &["amce"] })
}

fn a_missing_secret(s: &Scenario) -> Result<()> {
    check_secret(s, None, "SecretMissing", &["login"])
}

fn a_secret_with_the_wrong_key(s: &Scenario) -> Result<()> {
    check_secret(s, Some(&json!({"token": s.github.token})), "SecretInvalid", &["login", "github_token"])
}

fn an_app_key_that_is_no_key(s: &Scenario) -> Result<()> {
    let secret = merged(&app_secret(&s.github.new_app()?), &json!({"github_app_private_key": "app.pem"}));
    check_secret(s, Some(&secret), "SecretInvalid", &["login", "github_app_private_key"])
}

fn a_refused_token(s: &Scenario) -> Result<()> {
    let token = s.github.new_token()?;
    s.github.revoke(&token)?;
    check_secret(s, Some(&json!({"github_token": token})), "CredentialRefused", &["401", "token"])
}

/// The correction happens at GitHub, so nothing in the cluster announces it.
fn an_unknown_runner_group(s: &Scenario) -> Result<()> {
    s.github.fault(Fault::UnknownGroup("platform".into()))?;
    let spec = json!({"runnerGroup": "platform"});
    check(s, &Mistake { spec, reason: "RunnerGroupNotFound", mentions: &["platform"] }, |_| {
        s.github.clear_faults()
    })
}

fn a_name_that_another_scale_set_has(s: &Scenario) -> Result<()> {
    let spec = json!({"runnerScaleSetName": "neighbour"});
    check_spec(s, &Mistake { spec, reason: "ScaleSetInUse", mentions: &["neighbour"] })
}

fn a_template_without_a_runner_container(s: &Scenario) -> Result<()> {
    let spec = json!({"template": runner_with(&json!({"name": "worker"}))});
    check_spec(s, &Mistake { spec, reason: "InvalidTemplate", mentions: &["container", "runner"] })
}

fn a_template_that_the_api_server_rejects(s: &Scenario) -> Result<()> {
    let spec = json!({"template": invalid_template()});
    check_spec(s, &Mistake { spec, reason: "InvalidTemplate", mentions: &["volumeMounts", "nowhere"] })
}

fn a_service_account_that_does_not_exist(s: &Scenario) -> Result<()> {
    let spec = json!({"template": pod_template(&json!({}), &json!({"serviceAccountName": "builder"}))});
    check(s, &Mistake { spec, reason: "PodRefused", mentions: &["builder"] }, |_| {
        s.api.create(kinds::SERVICE_ACCOUNTS, &json!({"metadata": {"name": "builder"}})).map(drop)
    })
}

fn a_proxy_of_an_unknown_kind(s: &Scenario) -> Result<()> {
    let spec = json!({"proxy": {"http": {"url": s.github.proxy_url.replace("http", "ftp")}}});
    check_spec(s, &Mistake { spec, reason: "InvalidProxy", mentions: &["proxy"] })
}

fn a_certificate_that_is_no_certificate(s: &Scenario) -> Result<()> {
    create_config_map(s, "private-ca", &json!({"ca.crt": "/etc/ssl/ca.crt"}))?;
    let source = json!({"configMapKeyRef": {"name": "private-ca", "key": "ca.crt"}});
    let spec = json!({"githubServerTLS": {"certificateFrom": source}});
    check(s, &Mistake { spec, reason: "InvalidCertificate", mentions: &["private-ca"] }, |_| {
        s.api
            .patch(kinds::CONFIG_MAPS, "private-ca", &json!({"data": {"ca.crt": s.github.authority}}))
            .map(drop)
    })
}

fn a_server_that_is_not_trusted(s: &Scenario) -> Result<()> {
    let spec = json!({"githubConfigUrl": format!("{}/acme", s.github.https_url)});
    check_spec(s, &Mistake { spec, reason: "CertificateUntrusted", mentions: &["githubServerTLS"] })
}

fn a_minimum_above_the_maximum_is_refused_at_admission(s: &Scenario) -> Result<()> {
    let set = s.serve("ci", &json!({"maxRunners": 2}))?;
    let created = s.create("mistaken", &json!({"minRunners": 3, "maxRunners": 2})).map(drop);
    for outcome in [created, set.edit(&json!({"minRunners": 3}))] {
        assert_mentions(
            &outcome.err().context("it was accepted")?.to_string(),
            &["422", "minRunners is above maxRunners"],
        );
    }
    set.run_jobs(1)
}
