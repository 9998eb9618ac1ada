//! The `paddock` command.

pub mod everyday;
pub mod history;
pub mod teams;
pub mod why;

use std::process::Command;

use crate::prelude::*;

struct Answer {
    code: Option<i32>,
    stdout: String,
    stderr: String,
}

impl Answer {
    fn of(command: &mut Command) -> Result<Self> {
        let output = command.output()?;
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|it| String::from_utf8_lossy(&it).into_owned());
        Ok(Self { code: output.status.code(), stdout, stderr })
    }

    /// Fails unless it ended with `code` and printed all of `words`.
    fn says(self, code: i32, words: &[&str]) -> Result<Self> {
        let text = format!("{}{}", self.stdout, self.stderr);
        let fits = self.code == Some(code) && words.iter().all(|word| text.contains(word));
        ensure!(
            fits && !text.contains('\u{1b}'),
            "expected {code} and {words:?}, not {:?} and:\n{text}",
            self.code
        );
        Ok(self)
    }

    fn json(&self) -> Result<Value> {
        serde_json::from_str(&self.stdout)
            .with_context(|| format!("not JSON: {}{}", self.stdout, self.stderr))
    }
}

fn paddock(s: &Scenario, arguments: &[&str]) -> Result<Answer> {
    Answer::of(&mut s.command(arguments)?)
}

/// Makes a ServiceAccount of the same name as the ClusterRole that it has here, and returns its kubeconfig flag.
fn user_with(s: &Scenario, role: &str) -> Result<String> {
    let binding = json!({
        "metadata": {"name": role},
        "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": role},
        "subjects": [{"kind": "ServiceAccount", "name": role, "namespace": s.api.namespace()}],
    });
    s.api.create(kinds::SERVICE_ACCOUNTS, &json!({"metadata": {"name": role}}))?;
    s.api.create(kinds::ROLE_BINDINGS, &binding)?;
    let kubeconfig = s.folder.join(format!("{role}.kubeconfig"));
    std::fs::write(&kubeconfig, s.cluster.kubeconfig_for(&s.api.token(role, &json!({}))?))?;
    Ok(format!("--kubeconfig={}", kubeconfig.display()))
}

/// Takes from the controller the right to create runners of either API. The result gives it back.
fn forbid_new_runners(s: &Scenario) -> Result<impl FnOnce() -> Result<()>> {
    s.expect(Exception::ForbiddenRequests);
    let name = s.paddock.name_of(Component::Controller);
    let whole = s.cluster.api.get(kinds::CLUSTER_ROLES, &name)?["rules"].clone();
    let mut rules = whole.as_array().cloned().unwrap_or_default();
    for rule in rules.iter_mut().filter(|rule| rule["resources"].to_string().contains("runners\"")) {
        rule["verbs"] =
            rule["verbs"].as_array().into_iter().flatten().filter(|it| *it != "create").cloned().collect();
    }
    let put = move |rules: Value| {
        s.cluster.api.patch(kinds::CLUSTER_ROLES, &name, &json!({"rules": rules})).map(drop)
    };
    put(rules.into())?;
    let account = s.paddock.api.get(kinds::SERVICE_ACCOUNTS, &s.paddock.name_of(Component::Controller))?;
    eventually(|| {
        let held = s.may(&account, "create", "ephemeralrunners.actions.github.com")?;
        (!held).then_some(()).context("the right is still held")
    })?;
    Ok(move || put(whole))
}
