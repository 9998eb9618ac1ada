//! A simulator inside this process, behind blocking calls.

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use paddock_sim::{App, Conclusion, Control, Fault, Job, JobStatus, Options, Simulator, State, Tls, Webhook};
use parking_lot::Mutex;

use crate::net::runtime;
use crate::simulation::{self, Simulation};
use crate::{eventually, random_secret};

pub const PROXY_USER: &str = "paddock";

pub struct GitHub {
    pub url: String,
    pub token: String,
    pub webhook_secret: String,
    /// The same simulator, with a certificate from `authority`.
    pub https_url: String,
    pub authority: String,
    /// It leads only to the simulator, and demands `PROXY_USER` and `proxy_password`.
    pub proxy_url: String,
    pub proxy_password: String,
    simulator: Arc<Simulator>,
    later_tokens: Mutex<Vec<String>>,
}

impl GitHub {
    pub fn start(ip: IpAddr) -> Result<Self> {
        let any_port = SocketAddr::new(ip, 0);
        let (tls, authority) = Tls::generate(&[&ip.to_string()])?;
        let proxy_password = random_secret();
        let simulator = runtime()?.block_on(Simulator::start(Options {
            listen: any_port,
            https: Some((any_port, tls)),
            proxy: Some(any_port),
            proxy_login: Some(format!("{PROXY_USER}:{proxy_password}")),
            ..Options::default()
        }))?;
        Ok(Self {
            url: simulator.url().to_owned(),
            token: simulator.token().to_owned(),
            webhook_secret: random_secret(),
            https_url: simulator.https_url().context("no HTTPS listener")?.to_owned(),
            authority,
            proxy_url: simulator.proxy_url().context("no proxy")?.to_owned(),
            proxy_password,
            simulator: simulator.into(),
            later_tokens: Mutex::default(),
        })
    }

    /// A simulation has no TLS and no proxy.
    pub(crate) fn of(simulation: &Simulation) -> Self {
        let (simulator, (https_url, authority, proxy_url)) = (simulation.github.clone(), Default::default());
        Self {
            url: simulator.url().to_owned(),
            token: simulator.token().to_owned(),
            webhook_secret: random_secret(),
            https_url,
            authority,
            proxy_url,
            proxy_password: random_secret(),
            simulator,
            later_tokens: Mutex::default(),
        }
    }

    /// Any call of the simulator's remote control.
    pub fn steer<T>(&self, call: impl AsyncFnOnce(&Control) -> Result<T>) -> Result<T> {
        match simulation::current() {
            Some(simulation) => simulation.block_on(call(self.control())),
            None => runtime()?.block_on(call(self.control())),
        }
    }

    pub(crate) fn control(&self) -> &Control {
        self.simulator.control()
    }

    pub fn state(&self) -> Result<State> {
        self.steer(Control::state)
    }

    pub fn fault(&self, fault: Fault) -> Result<()> {
        self.steer(async |it| it.fault(fault).await)
    }

    pub fn clear_faults(&self) -> Result<()> {
        self.steer(Control::clear_faults)
    }

    /// Sends signed `workflow_job` events to `url` from now on.
    pub fn deliver_to(&self, url: &str) -> Result<()> {
        self.steer(async |it| it.set_webhook(Some(Webhook::new(url, &self.webhook_secret))).await)
    }

    pub fn new_token(&self) -> Result<String> {
        let token = format!("ghp_{}", random_secret());
        self.steer(async |it| it.add_token(&token).await)?;
        self.later_tokens.lock().push(token.clone());
        Ok(token)
    }

    pub fn revoke(&self, token: &str) -> Result<()> {
        self.steer(async |it| it.revoke_token(token).await)
    }

    pub fn new_app(&self) -> Result<App> {
        let app = App::generate()?;
        self.steer(async |it| it.add_app(&app).await)?;
        Ok(app)
    }

    pub(crate) fn secrets(&self) -> Vec<String> {
        let mut secrets = self.later_tokens.lock().clone();
        secrets.extend([self.token.clone(), self.proxy_password.clone(), self.webhook_secret.clone()]);
        secrets
    }

    pub fn job(&self, id: i64) -> Result<Job> {
        self.state()?.job(id).cloned().with_context(|| format!("there is no job {id}"))
    }

    /// Waits until a runner has taken the job, and returns its name.
    pub fn wait_until_running(&self, id: i64) -> Result<String> {
        eventually(|| {
            let job = self.job(id)?;
            ensure!(job.status == JobStatus::InProgress, "job {id} is {:?}", job.status);
            job.runner_name.context("the job has no runner")
        })
    }

    /// Lets held jobs end, and waits for them to pass.
    pub fn finish(&self, ids: &[i64]) -> Result<Vec<Job>> {
        self.steer(async |it| it.release(ids).await)?;
        self.wait_until_passed(ids)
    }

    pub fn wait_until_passed(&self, ids: &[i64]) -> Result<Vec<Job>> {
        // Job by job, so that patience runs out only when nothing moves.
        let wait = |id: &i64| {
            let job = eventually(|| {
                let job = self.job(*id)?;
                ensure!(job.status == JobStatus::Completed, "job {id} is {:?}", job.status);
                Ok(job)
            })?;
            ensure!(job.conclusion == Some(Conclusion::Success), "a job did not pass: {job:#?}");
            Ok(job)
        };
        ids.iter().map(wait).collect()
    }
}
