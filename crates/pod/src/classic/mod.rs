//! The pod of a classic runner, as the classic images expect it: a small step for each thing that it has.

mod base;
mod container_hooks;
mod defaults;
mod docker;
mod env;
mod network;
mod registration;
mod shared_folders;
#[cfg(test)]
mod tests;
mod volumes;
mod without_effect;

use std::path::{Path, PathBuf};

pub use defaults::PodDefaults;
use paddock_api::{Problem, Reason, Runner, RunnerConfig, RunnerSet};
use paddock_kube::Object;
pub use registration::CONTAINER as REGISTERING_CONTAINER;
use serde_json::Value;

use super::{Template, job_hooks};

/// Everything that decides what a runner's pod is like.
#[derive(Clone, Copy)]
pub struct Blueprint<'a> {
    pub runner: &'a Runner,
    /// Its template replaces the Runner's pod fields.
    pub set: Option<&'a RunnerSet>,
    pub defaults: &'a PodDefaults,
    pub hookd_url: Option<&'a str>,
}

/// Where a job's containers run.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Mode {
    Kubernetes,
    DockerInRunner,
    NoDocker,
    DockerSidecar,
}

impl<'a> Blueprint<'a> {
    /// `secret_keys` are the optional keys that the runner's Secret has, `claims` pairs volumes' names with
    /// claims' names, and `service_account` is the one that the controller has made for this runner.
    pub fn render(
        &self,
        web_url: &str,
        secret_keys: &[&str],
        claims: &[(String, String)],
        service_account: Option<&str>,
    ) -> Result<Value, Problem> {
        self.check_scope()?;
        let mut pod = base::template(self)?;
        base::complete(&mut pod, self, service_account);
        volumes::add_claims(&mut pod, claims)?;
        volumes::add_home(&mut pod, self.config())?;
        env::add_contract(&mut pod, self, web_url)?;
        let mut docker = match self.mode(&pod) {
            Mode::Kubernetes => container_hooks::add(&mut pod, self).map(|()| None),
            Mode::DockerInRunner => docker::run_in_runner(&mut pod, self).map(|()| None),
            Mode::NoDocker => Ok(None),
            Mode::DockerSidecar => docker::sidecar(&mut pod, self).map(Some),
        }?;
        network::add(&mut pod, docker.as_mut(), self, secret_keys)?;
        if let Some(url) = self.status_hook_url(&pod) {
            job_hooks::add_update_status(&mut pod, url)?;
        }
        env::add_name_and_token(&mut pod, self)?;
        registration::move_to_init_container(&mut pod, self)?;
        if let Some(container) = docker {
            docker::start_before_runner(&mut pod, container)?;
        }
        pod.into_pod(self.runner)
    }

    /// What the user wrote, before anything is added.
    pub fn template(&self) -> Result<Template, Problem> {
        base::template(self)
    }

    /// The name under which the runner shows at GitHub.
    pub fn registered_name(&self) -> String {
        let chosen = base::template(self).ok().and_then(|pod| env::chosen_name(&pod, self.runner));
        chosen.unwrap_or_else(|| self.runner.name_str().into())
    }

    /// Whether the pod has the status hook.
    pub fn reports_status(&self) -> bool {
        base::template(self).is_ok_and(|pod| self.status_hook_url(&pod).is_some())
    }

    /// Whether the container hooks need rights, and the spec names no account that has them.
    pub fn needs_service_account(&self) -> bool {
        self.config().is_kubernetes_mode()
            && base::template(self).is_ok_and(|pod| !base::names_service_account(&pod))
    }

    /// Whether a job may leave pods and Secrets behind.
    pub fn uses_container_hooks(&self) -> bool {
        self.config().is_kubernetes_mode() || base::template(self).is_ok_and(|pod| pod.uses_container_hooks())
    }

    pub fn settings_without_effect(&self) -> Vec<Problem> {
        base::template(self).map(|pod| without_effect::find(&pod, self)).unwrap_or_default()
    }

    fn config(&self) -> &'a RunnerConfig {
        &self.runner.spec.config
    }

    fn work_dir(&self) -> &'a str {
        Some(self.config().work_dir.trim()).filter(|it| !it.is_empty()).unwrap_or("/runner/_work")
    }

    /// The runner takes a relative one to be in its home.
    fn work_folder(&self) -> PathBuf {
        Path::new(volumes::HOME_FOLDER).join(self.work_dir())
    }

    fn mode(&self, pod: &Template) -> Mode {
        let config = self.config();
        if config.is_kubernetes_mode() {
            Mode::Kubernetes
        } else if config.dockerd_within_runner_container == Some(true) {
            Mode::DockerInRunner
        } else if config.docker_enabled == Some(false) || pod.is_windows() {
            Mode::NoDocker
        } else {
            Mode::DockerSidecar
        }
    }

    fn status_hook_url(&self, pod: &Template) -> Option<&'a str> {
        self.hookd_url.filter(|_| self.defaults.status_hook && !pod.is_windows())
    }

    /// ARC's CRDs, which may still be the installed ones, do not check this.
    fn check_scope(&self) -> Result<(), Problem> {
        let config = self.config();
        let scopes = [&config.enterprise, &config.organization, &config.repository];
        match scopes.into_iter().flatten().filter(|name| !name.trim().is_empty()).count() {
            1 => Ok(()),
            _ => Err(invalid_spec("Set exactly one of enterprise, organization and repository.")),
        }
    }
}

fn invalid_spec(cause_and_fix: &str) -> Problem {
    Problem::new(Reason::InvalidSpec, cause_and_fix)
}
