//! The client against the simulator, which is an independent reading of the protocol.

mod credentials;
mod faults;
mod health;
mod network;
mod properties;
mod protocol;
mod rest;
mod rest_access;
mod settings;
mod vault;

use std::collections::BTreeMap;
use std::sync::LazyLock;

use paddock_sim::{App, Endpoint, Fault, Options, Settings, Simulator, State};

use crate::*;

/// Making an RSA key is slow.
static APP: LazyLock<App> = LazyLock::new(|| App::generate().unwrap());

struct GitHub {
    sim: Simulator,
    clients: Clients,
}

impl GitHub {
    async fn start() -> Self {
        Self::with_options(Options::default()).await
    }

    async fn with_settings(settings: Settings) -> Self {
        Self::with_options(Options { settings, ..Options::default() }).await
    }

    async fn with_options(options: Options) -> Self {
        let sim = Simulator::start(options).await.unwrap();
        let variable = |name: &str| (name == "AZURE_AUTHORITY_HOST").then(|| sim.url().to_owned());
        Self { clients: Clients::with("test", variable, None), sim }
    }

    fn access(&self, scope: &str) -> Access {
        access(&format!("{}/{scope}", self.sim.url()), token(self.sim.token()))
    }

    fn client(&self) -> Client {
        self.clients.get(&self.access("acme")).unwrap()
    }

    fn client_with(&self, scope: &str, credential: Credential) -> Client {
        let credential = CredentialSource::Given(credential);
        self.clients.get(&Access { credential, ..self.access(scope) }).unwrap()
    }

    /// A client, and the ID of a new scale set named `linux`.
    async fn scale_set(&self) -> (Client, i64) {
        let client = self.client();
        let id = client.create_scale_set(&spec("linux")).await.unwrap().id;
        (client, id)
    }

    async fn fault(&self, fault: Fault) {
        self.sim.control().fault(fault).await.unwrap();
    }

    /// Also checks that no request so far broke the protocol.
    async fn state(&self) -> State {
        let state = self.sim.control().state().await.unwrap();
        assert_eq!(state.violations, [""; 0]);
        state
    }

    async fn requests(&self, endpoint: Endpoint) -> u64 {
        self.state().await.requests_to(endpoint)
    }
}

fn access(url: &str, credential: Credential) -> Access {
    Access {
        granted: None,
        url: url.parse().unwrap(),
        credential: CredentialSource::Given(credential),
        proxy: None,
        ca: None,
    }
}

fn secret(keys: &[(&str, &str)]) -> BTreeMap<String, Vec<u8>> {
    keys.iter().map(|(key, value)| ((*key).to_owned(), value.as_bytes().to_vec())).collect()
}

fn token(token: &str) -> Credential {
    Credential::from_secret(&secret(&[("github_token", token)])).unwrap()
}

fn app_secret(id: &str, installation_id: &str, key: &str) -> BTreeMap<String, Vec<u8>> {
    secret(&[
        ("github_app_id", id),
        ("github_app_installation_id", installation_id),
        ("github_app_private_key", key),
    ])
}

fn app(app: &App) -> Credential {
    let data = app_secret(&app.id.to_string(), &app.installation_id.to_string(), &app.private_key);
    Credential::from_secret(&data).unwrap()
}

fn spec(name: &str) -> ScaleSetSpec {
    ScaleSetSpec { name: name.into(), group_id: 1, extra_labels: Vec::new() }
}

/// A call that needs a login and changes nothing.
async fn probe(client: &Client) -> Result<(), Error> {
    client.runner_by_name("nobody").await.map(|runner| assert_eq!(runner, None))
}

#[track_caller]
fn assert_fails<T>(outcome: Result<T, Error>, kind: ErrorKind, words: &str) -> Error {
    let Err(error) = outcome else { panic!("expected {kind:?}, but the call passed") };
    assert!(error.kind() == kind && error.to_string().contains(words), "{error:?}");
    error
}
