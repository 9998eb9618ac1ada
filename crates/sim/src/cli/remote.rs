//! The subcommands that steer a running simulator.

use anyhow::{Context, Result};
use clap::Subcommand;
use paddock_sim::{App, Containers, Control, NewJobs, RunnerGroup, Settings, VaultClient};

use super::fault::FaultCommand;
use super::serve::webhook;

#[derive(Subcommand)]
pub enum Remote {
    /// Queue jobs, and print their ids
    Queue {
        #[arg(long, value_name = "OWNER/NAME")]
        repo: String,
        /// The job's runs-on, separated by commas
        #[arg(long, required = true, value_delimiter = ',')]
        labels: Vec<String>,
        #[arg(long, default_value = "1")]
        count: u32,
        /// A script for the runner to run between its job hooks
        #[arg(long, value_name = "SHELL")]
        run: Option<String>,
        #[command(flatten)]
        containers: Containers,
        /// Keep each job running until it is released
        #[arg(long)]
        hold: bool,
        /// Put the jobs in one workflow run, as a matrix does
        #[arg(long)]
        one_run: bool,
        /// The name of the workflow's file
        #[arg(long, value_name = "FILE", default_value = "ci.yml")]
        workflow: String,
    },
    /// Run a workflow run's failed jobs again, and print their new ids
    Rerun { run: i64 },
    /// Let held jobs finish
    Release {
        #[arg(required = true)]
        jobs: Vec<i64>,
    },
    /// Cancel jobs, waiting or running
    Cancel {
        #[arg(required = true)]
        jobs: Vec<i64>,
    },
    /// Print a job's log, as far as its steps have ended
    Log { job: i64 },
    /// Print jobs, runners, scale sets and request counts as JSON
    State,
    /// Make something go wrong
    #[command(subcommand)]
    Fault(FaultCommand),
    /// Replace all settings; those not given return to their defaults
    Configure(Settings),
    /// Send workflow_job events to a URL, signed with SIM_WEBHOOK_SECRET if that is set
    Webhook {
        /// Without one, no more are sent
        url: Option<String>,
        /// Send a form, not JSON
        #[arg(long, requires = "url")]
        form: bool,
    },
    /// Make a runner group, or change who may use it
    Group(RunnerGroup),
    /// Add or revoke a credential, or set a vault secret
    #[command(subcommand)]
    Credential(CredentialCommand),
}

#[derive(Subcommand)]
pub enum CredentialCommand {
    /// Accept a personal access token
    AddToken { token: String },
    /// Refuse a personal access token, and every token obtained with it
    RevokeToken { token: String },
    /// Make a GitHub App, and print its ids and key as JSON
    AddApp,
    /// Refuse an App, and every token obtained with it
    RevokeApp { id: i64 },
    /// Make a client that may read the vault, and print its ids and certificate as JSON
    AddVaultClient,
    /// Set a secret in the vault
    SetVaultSecret { name: String, value: String },
}

impl Remote {
    pub async fn run(self) -> Result<()> {
        let variable = |name| {
            let value = std::env::var(name).ok().filter(|value| !value.is_empty());
            value
                .with_context(|| format!("{name} is not set; set SIM_URL and SIM_TOKEN, or use `./dev exec`"))
        };
        let control = Control::new(&variable("SIM_URL")?, &variable("SIM_TOKEN")?)?;
        match self {
            Self::Queue { repo, labels, count, run, containers, hold, one_run, workflow } => {
                let labels: Vec<&str> = labels.iter().map(String::as_str).collect();
                let mut jobs =
                    NewJobs::new(&repo, &labels).count(count).containers(containers).workflow(&workflow);
                if let Some(script) = run {
                    jobs = jobs.run(&script);
                }
                if one_run {
                    jobs = jobs.one_run();
                }
                let ids = control.queue(if hold { jobs.hold() } else { jobs }).await?;
                ids.iter().try_for_each(|id| crate::print(&id.to_string()))
            }
            Self::Rerun { run } => {
                control.rerun(run).await?.iter().try_for_each(|id| crate::print(&id.to_string()))
            }
            Self::Release { jobs } => control.release(&jobs).await,
            Self::Cancel { jobs } => control.cancel(&jobs).await,
            Self::Log { job } => {
                let state = control.state().await?;
                let job = state.job(job).with_context(|| format!("there is no job {job}"))?;
                job.output.lines().try_for_each(crate::print)
            }
            Self::State => print_json(&control.state().await?),
            Self::Fault(command) => match command.into_fault() {
                Some(fault) => control.fault(fault).await,
                None => control.clear_faults().await,
            },
            Self::Configure(settings) => control.configure(settings).await,
            Self::Webhook { url, form } => control.set_webhook(url.map(|url| webhook(url, form))).await,
            Self::Group(group) => control.set_group(group).await,
            Self::Credential(command) => command.run(&control).await,
        }
    }
}

impl CredentialCommand {
    async fn run(self, control: &Control) -> Result<()> {
        match self {
            Self::AddToken { token } => control.add_token(&token).await,
            Self::RevokeToken { token } => control.revoke_token(&token).await,
            Self::AddApp => {
                let app = App::generate()?;
                control.add_app(&app).await?;
                print_json(&app)
            }
            Self::RevokeApp { id } => control.revoke_app(id).await,
            Self::AddVaultClient => {
                let client = VaultClient::generate()?;
                control.add_vault_client(&client).await?;
                print_json(&client)
            }
            Self::SetVaultSecret { name, value } => control.set_vault_secret(&name, &value).await,
        }
    }
}

fn print_json(value: &impl serde::Serialize) -> Result<()> {
    crate::print(&serde_json::to_string_pretty(value)?)
}
