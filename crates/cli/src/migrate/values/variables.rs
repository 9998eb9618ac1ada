//! ARC's variables. The values are printed and committed, so credentials among these go into a Secret.

use serde_json::{Value, json};

use crate::migrate::arc::Program;
use crate::migrate::setup::Setup;
use crate::object::{Address, Json, kind};

/// Where GitHub is: the flag, its variable, and the value's path.
pub const GITHUB_URLS: [(&str, &str, &str); 3] = [
    ("github-enterprise-url", "GITHUB_ENTERPRISE_URL", "classic.githubEnterpriseUrl"),
    ("github-url", "GITHUB_URL", "classic.githubApiUrl"),
    ("runner-github-url", "GITHUB_RUNNER_GIT_HUB_URL", "classic.githubRunnerUrl"),
];
/// The flag, its variable, and the key in Paddock's Secret.
pub const CREDENTIALS: [(&str, &str, &str); 6] = [
    ("github-token", "GITHUB_TOKEN", "github_token"),
    ("github-app-id", "GITHUB_APP_ID", "github_app_id"),
    ("github-app-installation-id", "GITHUB_APP_INSTALLATION_ID", "github_app_installation_id"),
    ("github-app-private-key", "GITHUB_APP_PRIVATE_KEY", PRIVATE_KEY),
    ("github-basicauth-username", "GITHUB_BASICAUTH_USERNAME", "github_basicauth_username"),
    ("github-basicauth-password", "GITHUB_BASICAUTH_PASSWORD", "github_basicauth_password"),
];
pub const WEBHOOK_FLAG: &str = "github-webhook-secret-token";
pub const WEBHOOK_VARIABLE: &str = "GITHUB_WEBHOOK_SECRET_TOKEN";
pub const PRIVATE_KEY: &str = "github_app_private_key";
const ARCS_VARIABLES: [&str; 5] = [
    "CONTROLLER_MANAGER_CONTAINER_IMAGE",
    "CONTROLLER_MANAGER_POD_NAMESPACE",
    "LISTENER_ENTRYPOINT",
    "GITHUB_UPLOAD_URL",
    WEBHOOK_VARIABLE,
];
const TELLING_WORDS: [&str; 6] = ["TOKEN", "SECRET", "PASS", "KEY", "CREDENTIAL", "AUTH"];

/// Those that reach Paddock in no other way.
pub fn of_the_user(program: &Program) -> impl Iterator<Item = &Value> {
    let settings = GITHUB_URLS.iter().chain(&CREDENTIALS).map(|(_, variable, _)| *variable);
    let carried_otherwise: Vec<_> = settings.chain(ARCS_VARIABLES).collect();
    program.container.items("/env").iter().filter(move |it| !carried_otherwise.contains(&it.text("/name")))
}

/// The keys and values that go into the Secret.
pub fn sensitive(program: &Program) -> impl Iterator<Item = (String, String)> {
    let sensitive = of_the_user(program).filter(|it| may_hold_a_credential(it));
    sensitive.map(move |it| (key(it, program), it.text("/value").to_owned()))
}

/// The variable as the values have it.
pub fn concealed(variable: &Value, program: &Program, setup: &Setup) -> Value {
    if !may_hold_a_credential(variable) {
        return variable.clone();
    }
    let reference = json!({"name": address(setup).name, "key": key(variable, program)});
    json!({"name": variable.at("/name"), "valueFrom": {"secretKeyRef": reference}})
}

/// An `@` follows the login in a URL. `$(NAME)` is expanded only in a plain value, and keeps its secret elsewhere.
fn may_hold_a_credential(variable: &Value) -> bool {
    let (name, value) = (variable.text("/name").to_uppercase(), variable.text("/value"));
    let is_telling = value.contains('@') || TELLING_WORDS.iter().any(|word| name.contains(word));
    is_telling && !value.is_empty() && !value.contains("$(")
}

fn key(variable: &Value, program: &Program) -> String {
    let component = if program.part.is_controller() { "controller" } else { "webhook" };
    format!("{component}.{}", variable.text("/name"))
}

pub fn address(setup: &Setup) -> Address {
    kind::SECRET.at(&setup.paddock.namespace, &format!("{}-variables", setup.paddock.name))
}
