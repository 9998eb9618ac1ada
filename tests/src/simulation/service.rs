//! The controller or the listener as a task, which can be stopped or killed as a process can.

use std::future::pending;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Result, bail, ensure};
use clap::Parser;
use futures::FutureExt;
use paddock_github::{Clients, Exchange};
use paddock_service::Service;
use tokio::task::JoinHandle;

use super::Simulation;
use crate::Component;

/// Dropping it is like SIGKILL.
pub struct Replica {
    service: Arc<Service>,
    task: JoinHandle<Result<()>>,
    life: Life,
}

/// Tasks that a service has spawned outlive it here, so they are cut off from everything else.
#[derive(Clone, Default)]
struct Life {
    is_over: Arc<AtomicBool>,
}

impl Life {
    async fn while_it_lasts<T>(self, call: impl Future<Output = T>) -> T {
        if self.is_over.load(Ordering::Relaxed) { pending().await } else { call.await }
    }
}

impl Simulation {
    /// Starts a service with these flags. `user` is who it is to the API server.
    pub fn start(&self, component: Component, user: &str, flags: &[String]) -> Result<Replica> {
        let (life, name) = (Life::default(), component.name());
        let (client, github) =
            (self.kubernetes_client(user, life.clone()), self.github_clients(name, life.clone()));
        let in_process = |options| Service::in_process(name, options, name.to_owned(), client).map(Arc::new);
        let arguments = [name].into_iter().chain(flags.iter().map(String::as_str));
        let (service, task) = match component {
            Component::Controller => {
                let options = paddock_reconciler::Options::try_parse_from(arguments)?;
                let service = in_process(&options.service)?;
                let own = service.clone();
                (
                    service,
                    async move { paddock_reconciler::serve(&own, options.settings, github).await }.boxed(),
                )
            }
            Component::Listener => {
                let flags = paddock_listener::Flags::try_parse_from(arguments)?;
                let service = in_process(&flags.service)?;
                let own = service.clone();
                (service, async move { paddock_listener::serve(&own, github, paddock_service::Outbox::default()).await }.boxed())
            }
            Component::Hookd | Component::Webhook | Component::History => {
                bail!("{name} is a server, and a simulation has no network")
            }
        };
        Ok(Replica { service, task: tokio::spawn(task), life })
    }

    fn kubernetes_client(&self, user: &str, life: Life) -> kube::Client {
        let client = self.api.client(user);
        let send = move |request| {
            let client = client.clone();
            life.clone().while_it_lasts(async move { client.send(request).await })
        };
        kube::Client::new(tower::service_fn(send), "default")
    }

    fn github_clients(&self, name: &'static str, life: Life) -> Clients {
        let network = self.network.clone();
        let exchange: Exchange = Arc::new(move |request| {
            let network = network.clone();
            life.clone().while_it_lasts(async move { network.send(name, request).await }).boxed()
        });
        Clients::with(name, |_| None, Some(exchange))
    }
}

impl Replica {
    /// Like SIGTERM, on which it must end with success.
    pub async fn stop(mut self) -> Result<()> {
        self.service.shutdown().cancel();
        (&mut self.task).await?
    }

    pub fn check_alive(&mut self) -> Result<()> {
        ensure!(!self.task.is_finished(), "a service has ended: {:?}", (&mut self.task).now_or_never());
        Ok(())
    }

    pub fn metrics(&self) -> Result<String> {
        Ok(self.service.metrics_page()?)
    }
}

impl Drop for Replica {
    fn drop(&mut self) {
        self.life.is_over.store(true, Ordering::Relaxed);
        self.task.abort();
    }
}
