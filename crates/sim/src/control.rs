//! The remote control: a typed client for the control API.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};

use crate::{App, Fault, Settings, State, VaultClient};

pub(crate) const PATH: &str = "/_sim/control";
const REQUEST_DEADLINE: Duration = Duration::from_mins(1);
/// Generous, so that only a real failure reaches it on a loaded machine.
const WAIT_DEADLINE: Duration = Duration::from_mins(2);
const WAIT_INTERVAL: Duration = Duration::from_millis(50);

/// Jobs to queue.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct NewJobs {
    pub(crate) repository: String,
    pub(crate) labels: Vec<String>,
    pub(crate) name: Option<String>,
    pub(crate) workflow: String,
    pub(crate) count: u32,
    pub(crate) run: Option<String>,
    pub(crate) containers: Containers,
    pub(crate) hold: bool,
    pub(crate) one_run: bool,
    pub(crate) in_run: Option<i64>,
}

/// A job's containers. Only GitHub's runner can start them.
#[derive(Clone, Debug, Default, clap::Args, Serialize, Deserialize)]
pub struct Containers {
    /// The image in which the job's steps run
    #[arg(long, value_name = "IMAGE")]
    pub container: Option<String>,
    /// A service container, named as the last part of its image's name. Repeatable
    #[arg(long = "service", value_name = "IMAGE")]
    pub services: Vec<String>,
    /// A docker:// step after the script
    #[arg(long, value_name = "IMAGE [PROGRAM [ARGUMENTS]]")]
    pub docker_step: Option<String>,
}

impl Containers {
    pub(crate) fn values(&self) -> impl Iterator<Item = &String> {
        self.container.iter().chain(&self.services).chain(&self.docker_step)
    }
}

impl NewJobs {
    /// One job of the repository `OWNER/NAME` that has no steps and passes at once.
    pub fn new(repository: &str, labels: &[&str]) -> Self {
        let labels = labels.iter().map(|label| label.trim().to_owned()).collect();
        Self {
            repository: repository.trim().to_owned(),
            labels,
            name: None,
            workflow: "ci.yml".into(),
            count: 1,
            run: None,
            containers: Containers::default(),
            hold: false,
            one_run: false,
            in_run: None,
        }
    }

    /// Without this, each has a name of its own.
    pub fn named(self, name: &str) -> Self {
        Self { name: Some(name.into()), ..self }
    }

    /// The name of the workflow's file, in place of `ci.yml`.
    pub fn workflow(self, file: &str) -> Self {
        Self { workflow: file.into(), ..self }
    }

    pub fn count(self, count: u32) -> Self {
        Self { count, ..self }
    }

    /// Gives each job a step that runs this shell script.
    pub fn run(self, script: &str) -> Self {
        Self { run: Some(script.to_owned()), ..self }
    }

    pub fn containers(self, containers: Containers) -> Self {
        Self { containers, ..self }
    }

    /// Keeps each job running after its step, until [`Control::release`].
    pub fn hold(self) -> Self {
        Self { hold: true, ..self }
    }

    /// Puts all the jobs in one workflow run, as a matrix does. Otherwise each has its own.
    pub fn one_run(self) -> Self {
        Self { one_run: true, ..self }
    }

    /// Makes them a later stage of that workflow run.
    pub fn in_run(self, run: i64) -> Self {
        Self { in_run: Some(run), ..self }
    }
}

/// Where and how the `workflow_job` events of all repositories are sent.
#[derive(Clone, Serialize, Deserialize)]
pub struct Webhook {
    pub url: String,
    /// Without one, deliveries are not signed.
    pub secret: Option<String>,
    /// Whether the JSON goes in the field `payload` of a form.
    pub form: bool,
}

impl Webhook {
    pub fn new(url: &str, secret: &str) -> Self {
        Self { url: url.to_owned(), secret: Some(secret.to_owned()), form: false }
    }
}

/// A runner group of every organisation, or of every enterprise.
#[derive(Clone, Debug, clap::Args, Serialize, Deserialize)]
pub struct RunnerGroup {
    pub name: String,
    /// It belongs to the enterprise, and organisations inherit it
    #[arg(long)]
    pub enterprise: bool,
    /// The only repositories that may use its classic runners, separated by commas
    #[arg(long, value_name = "OWNER/NAME", value_delimiter = ',')]
    pub repositories: Option<Vec<String>>,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Command {
    State,
    Queue(NewJobs),
    Release(Vec<i64>),
    Cancel(Vec<i64>),
    Rerun(i64),
    Fault(Fault),
    ClearFaults,
    Configure(Settings),
    SetWebhook(Option<Webhook>),
    SetGroup(RunnerGroup),
    AddToken(String),
    RevokeToken(String),
    AddApp(App),
    RevokeApp(i64),
    AddVaultClient(VaultClient),
    SetVaultSecret { name: String, value: String },
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Answer {
    Done,
    Jobs(Vec<i64>),
    State(Box<State>),
}

/// Steers and observes a simulator, in this process or another. Cheap to clone.
#[derive(Clone)]
pub struct Control(Channel);

#[derive(Clone)]
enum Channel {
    Http { client: reqwest::Client, url: String, token: String },
    Direct(Arc<dyn Fn(Command) -> Result<Answer> + Send + Sync>),
}

impl Control {
    /// `url` is the simulator's plain HTTP address, and `token` the one that it was started with.
    pub fn new(url: &str, token: &str) -> Result<Self> {
        crate::install_crypto();
        let client =
            reqwest::Client::builder().no_proxy().tls_certs_only([]).timeout(REQUEST_DEADLINE).build()?;
        let (url, token) = (url.trim().trim_end_matches('/').to_owned(), token.trim().to_owned());
        Ok(Self(Channel::Http { client, url, token }))
    }

    pub(crate) fn direct(obey: impl Fn(Command) -> Result<Answer> + Send + Sync + 'static) -> Self {
        Self(Channel::Direct(Arc::new(obey)))
    }

    pub async fn state(&self) -> Result<State> {
        let Answer::State(state) = self.ask(Command::State).await? else { bail!("the answer is no state") };
        Ok(*state)
    }

    /// Returns the first state that satisfies `condition`. Fails after two minutes, naming `what`.
    pub async fn wait_for(&self, what: &str, mut condition: impl FnMut(&State) -> bool) -> Result<State> {
        let deadline = tokio::time::Instant::now() + WAIT_DEADLINE;
        loop {
            let state = self.state().await?;
            if condition(&state) {
                return Ok(state);
            }
            if tokio::time::Instant::now() > deadline {
                bail!("gave up waiting for {what}; the simulator has {}", serde_json::to_string(&state)?);
            }
            tokio::time::sleep(WAIT_INTERVAL).await;
        }
    }

    /// Returns the ids of the new jobs.
    pub async fn queue(&self, jobs: NewJobs) -> Result<Vec<i64>> {
        self.ask_for_jobs(Command::Queue(jobs)).await
    }

    /// Lets held jobs finish.
    pub async fn release(&self, jobs: &[i64]) -> Result<()> {
        self.send(Command::Release(jobs.to_vec())).await
    }

    /// Cancels jobs, waiting or running, as a user would.
    pub async fn cancel(&self, jobs: &[i64]) -> Result<()> {
        self.send(Command::Cancel(jobs.to_vec())).await
    }

    /// Runs a workflow run's failed jobs again, as a user would. Returns the ids of the new jobs.
    pub async fn rerun(&self, run: i64) -> Result<Vec<i64>> {
        self.ask_for_jobs(Command::Rerun(run)).await
    }

    async fn ask_for_jobs(&self, command: Command) -> Result<Vec<i64>> {
        let Answer::Jobs(ids) = self.ask(command).await? else { bail!("the answer has no jobs") };
        Ok(ids)
    }

    pub async fn fault(&self, fault: Fault) -> Result<()> {
        self.send(Command::Fault(fault)).await
    }

    pub async fn clear_faults(&self) -> Result<()> {
        self.send(Command::ClearFaults).await
    }

    /// Replaces all settings. Tokens and timers that are already running keep their times.
    pub async fn configure(&self, settings: Settings) -> Result<()> {
        self.send(Command::Configure(settings)).await
    }

    /// Sends the events that happen from now on to this webhook, or nowhere.
    pub async fn set_webhook(&self, webhook: Option<Webhook>) -> Result<()> {
        self.send(Command::SetWebhook(webhook)).await
    }

    /// Makes a runner group, or changes who may use it.
    pub async fn set_group(&self, group: RunnerGroup) -> Result<()> {
        self.send(Command::SetGroup(group)).await
    }

    /// Accepts a personal access token.
    pub async fn add_token(&self, token: &str) -> Result<()> {
        self.send(Command::AddToken(token.to_owned())).await
    }

    /// Refuses a personal access token, and every token obtained with it.
    pub async fn revoke_token(&self, token: &str) -> Result<()> {
        self.send(Command::RevokeToken(token.to_owned())).await
    }

    /// Accepts an App, installed everywhere. Adding the same id again replaces its key.
    pub async fn add_app(&self, app: &App) -> Result<()> {
        self.send(Command::AddApp(app.clone())).await
    }

    /// Refuses an App, and every token obtained with it.
    pub async fn revoke_app(&self, id: i64) -> Result<()> {
        self.send(Command::RevokeApp(id)).await
    }

    /// Lets a client read the vault.
    pub async fn add_vault_client(&self, client: &VaultClient) -> Result<()> {
        self.send(Command::AddVaultClient(client.clone())).await
    }

    pub async fn set_vault_secret(&self, name: &str, value: &str) -> Result<()> {
        self.send(Command::SetVaultSecret { name: name.to_owned(), value: value.to_owned() }).await
    }

    async fn send(&self, command: Command) -> Result<()> {
        self.ask(command).await.map(drop)
    }

    async fn ask(&self, command: Command) -> Result<Answer> {
        let (client, url, token) = match &self.0 {
            Channel::Http { client, url, token } => (client, url, token),
            Channel::Direct(obey) => return obey(command),
        };
        let request = client.post(format!("{url}{PATH}")).bearer_auth(token).json(&command);
        let response = request.send().await.with_context(|| format!("cannot reach a simulator at {url}"))?;
        let status = response.status();
        if !status.is_success() {
            bail!("the simulator answered {status}: {}", response.text().await?);
        }
        response.json().await.context("cannot read the simulator's answer")
    }
}
