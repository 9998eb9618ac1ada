//! What jobs can read.

use base64::prelude::{BASE64_STANDARD, Engine};
use paddock_tests::cluster::Api;
use paddock_tests::process::Run;
use paddock_tests::{classic, merged};

use super::{credentials_from, wait_for_credential};
use crate::prelude::*;

scenarios![
    two_teams_share_an_app_that_neither_their_jobs_nor_their_editors_can_read,
    a_readable_credential_is_reported_and_stops_only_a_set_that_asks_for_that { own: Some(classic::values) },
];

fn bind(api: &Api, account: &str, kind: &str, role: &str) -> Result<()> {
    api.create(kinds::SERVICE_ACCOUNTS, &json!({"metadata": {"name": account}}))?;
    let binding = json!({
        "metadata": {"name": account},
        "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": kind, "name": role},
        "subjects": [{"kind": "ServiceAccount", "name": account, "namespace": api.namespace()}],
    });
    api.create(kinds::ROLE_BINDINGS, &binding).map(drop)
}

/// Every object that the token may list in the namespace, with the data of Secrets and of Helm's records decoded.
fn all_that_is_readable(s: &Scenario, namespace: &str, token: &str) -> Result<String> {
    let kubeconfig = s.folder.join("reader.kubeconfig");
    std::fs::write(&kubeconfig, s.cluster.kubeconfig_for(token))?;
    let command = |program: &str, arguments: &[&str]| {
        let mut command = s.cluster.command(program);
        command.env("KUBECONFIG", &kubeconfig).args(arguments).args(["--namespace", namespace]);
        command
    };
    let kinds =
        command("kubectl", &["api-resources", "--namespaced", "--verbs=list", "--output=name"]).run()?;
    // It fails for the kinds that are forbidden, and prints the others.
    let listed =
        command("kubectl", &["get", &kinds.trim().replace('\n', ","), "--output=json"]).output()?.stdout;
    let listed: Value = serde_json::from_slice(&listed).unwrap_or_default();
    let mut text = listed.to_string();
    for secret in listed["items"].as_array().into_iter().flatten().filter(|it| it["kind"] == "Secret") {
        for value in secret["data"].as_object().into_iter().flatten().filter_map(|(_, it)| it.as_str()) {
            text += &String::from_utf8_lossy(&BASE64_STANDARD.decode(value)?);
        }
        if let Some(release) =
            secret["metadata"]["labels"]["name"].as_str().filter(|_| secret["type"] == "helm.sh/release.v1")
        {
            text += &command("helm", &["get", "all", release]).run()?;
        }
    }
    Ok(text)
}

fn two_teams_share_an_app_that_neither_their_jobs_nor_their_editors_can_read(s: &Scenario) -> Result<()> {
    let (app, other) = (s.github.new_app()?, s.add_team(&[])?);
    let secret = s.share_credential(&app_secret(&app))?;
    s.grant(&json!({"with": format!("{}, {}", s.api.namespace(), other.api.namespace())}))?;
    let values = |mode| json!({"githubConfigSecret": secret, "containerMode": {"type": mode}});
    let teams = [
        (&s.api, s.install("web", &values("kubernetes-novolume"))?),
        (&other.api, other.install("data", &values("kubernetes"))?),
    ];
    let key = app.private_key.lines().nth(1).context("the key is empty")?;

    for (api, set) in &teams {
        set.wait_until_ready()?;
        let (job, runner) = set.start_long_job()?;
        let pod = api.get(kinds::PODS, &runner)?;
        let bound = json!({"boundObjectRef": {"apiVersion": "v1", "kind": "Pod", "name": runner}});
        bind(api, "editor", "ClusterRole", "edit")?;
        for token in
            [api.token(pod.text("/spec/serviceAccountName"), &bound)?, api.token("editor", &json!({}))?]
        {
            let readable = eventually(|| {
                let text = all_that_is_readable(s, api.namespace(), &token)?;
                (text.contains("jitToken") && text.contains("USER-SUPPLIED VALUES"))
                    .then_some(text)
                    .context("no Secret was read")
            })?;
            // After the key come the beginnings of the simulator's installation tokens and of its JWTs.
            for leak in [key, "ghs_", "eyJ0eXAiOiJKV1Qi"] {
                assert!(!readable.contains(leak), "{leak} can be read in {}", api.namespace());
            }
            let refusal =
                s.paddock.api.with_token(&token).get(kinds::SECRETS, &secret).err().context("it was read")?;
            assert_mentions(&format!("{refusal:#}"), &["forbidden"]);
        }
        assert_eq!(set.object()?["status"]["exposedSecrets"], Value::Null);
        s.github.finish(&[job])?;
    }
    Ok(())
}

fn a_readable_credential_is_reported_and_stops_only_a_set_that_asks_for_that(s: &Scenario) -> Result<()> {
    let token = json!({"github_token": s.github.token});
    let secret = s.share_credential(&token)?;
    s.put_secret(&secret, &token)?;
    let rule = json!({"apiGroups": [""], "resources": ["pods"], "verbs": ["create"]});
    s.api.create(kinds::ROLES, &json!({"metadata": {"name": "pods"}, "rules": [rule]}))?;
    bind(&s.api, "jobs", "Role", "pods")?;
    let account = s.api.get(kinds::SERVICE_ACCOUNTS, "jobs")?;
    eventually(|| s.may(&account, "create", "pods")?.then_some(()).context("the binding is not in force"))?;
    let with = |spec: &Value| json!({"githubConfigSecret": secret, "minRunners": 1, "template": pod_template(&json!({}), spec)});
    let (rights, no_token) =
        (json!({"serviceAccountName": "jobs"}), json!({"automountServiceAccountToken": false}));

    let safe = s.serve("safe", &with(&merged(&rights, &no_token)))?;
    let exposed = [
        s.create("ci", &with(&rights))?,
        s.deploy("classic", 1, &merged(&rights, &credentials_from(&secret)))?,
    ];
    for pool in &exposed {
        let command = format!("paddock share {} -n {}", pool.name, s.api.namespace());
        assert_mentions(&pool.wait_for_warning("CredentialExposed")?, &[&command]);
        assert_eq!(
            pool.object()?["status"]["exposedSecrets"],
            json!([format!("{}/{secret}", s.api.namespace())])
        );
    }
    assert!(safe.object()?.condition("Warning").is_none());
    let (job, _) = exposed[0].start_long_job()?;

    let marked = json!({"metadata": {"annotations": {"paddock.run/refuse-exposed-credentials": "true"}}});
    s.api.patch(kinds::SCALE_SETS, "ci", &marked)?;
    assert_mentions(
        &exposed[0].wait_for_problem("CredentialExposed")?,
        &["No runner is started", "paddock share ci"],
    );
    wait_for_credential(&exposed[0], &json!({"state": "CleanUpOnly"}))?;
    s.github.finish(&[job])?;
    exposed[0].wait_for_runners(0)?;
    // A safe template that is refused leaves the exposed one in force.
    exposed[0].edit(&json!({"template": merged(&invalid_template(), &json!({"spec": no_token}))}))?;
    assert_mentions(&exposed[0].wait_for_problem("InvalidTemplate")?, &["No runner is started"]);
    let template =
        merged(&pod_template(&json!({}), &rights), &json!({"spec": {"automountServiceAccountToken": true}}));
    exposed[0].edit(&json!({"template": template}))?;
    exposed[0].wait_for_problem("CredentialExposed")?;

    s.api.delete(kinds::SECRETS, &secret)?;
    for pool in &exposed {
        wait_for_credential(pool, &json!({"shared": true, "state": "Current"}))?;
        eventually(|| {
            pool.object()?.condition("Warning").is_none().then_some(()).context("the warning stays")
        })?;
        pool.run_jobs(1)?;
    }

    // Another pool's credential is as readable as its own was.
    s.create("neighbour", &json!({}))?;
    assert_mentions(&exposed[0].wait_for_problem("CredentialExposed")?, &["/neighbour", "another pool's"]);
    Ok(())
}
