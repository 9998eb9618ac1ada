//! A release of `charts/paddock`.
//!
//! A real node runs its pods. With simulated nodes, each service is a local process instead, with the
//! arguments, variables and ServiceAccount of its Deployment. In a simulation it is a task.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::Command;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use parking_lot::Mutex;
use reqwest::Method;
use serde_json::{Value, json};

use crate::cluster::kinds::{
    ADMISSION_BINDINGS, ADMISSION_POLICIES, DEPLOYMENTS, NAMESPACES, PODS, SECRETS, SERVICES,
    VALIDATING_WEBHOOKS,
};
use crate::cluster::{Api, Cluster, Nodes, Object};
use crate::helm::{Release, merged};
use crate::process::{Process, command, last_lines};
use crate::simulation::{self, Replica};
use crate::{Component, checkout, eventually, net};

const ACCOUNT: &str = "/spec/template/spec/serviceAccountName";
const ARGUMENTS: &str = "/spec/template/spec/containers/0/args";
const TOKEN_SECONDS: u32 = 365 * 24 * 3600;

pub struct Paddock {
    /// Its own namespace.
    pub api: Api,
    cluster: Arc<Cluster>,
    release: Release,
    values: Value,
    logs: PathBuf,
    hook_address: SocketAddr,
    webhook_address: SocketAddr,
    notes_address: SocketAddr,
    query_address: SocketAddr,
    services: Mutex<HashMap<Component, Service>>,
    /// In a simulation these take the place of `services`.
    tasks: Mutex<BTreeMap<Component, Replica>>,
    api_relay: Mutex<Option<String>>,
}

struct Service {
    process: Process,
    http: SocketAddr,
}

impl Paddock {
    /// Installs `release` in the namespace `<release>-system`. Local processes log into the folder `logs`.
    pub(crate) fn install(
        cluster: Arc<Cluster>,
        release: &str,
        values: &Value,
        logs: PathBuf,
    ) -> Result<Self> {
        let namespace = format!("{release}-system");
        let restricted =
            json!({"metadata": {"labels": {"pod-security.kubernetes.io/enforce": "restricted"}}});
        let api = cluster.api.create_namespace(&namespace)?;
        cluster.api.patch(NAMESPACES, &namespace, &restricted)?;
        let paddock = Self {
            api,
            release: Release { name: release.to_owned(), namespace, chart: checkout::path("charts/paddock") },
            values: merged(&json!({"image": {"tag": "dev", "pullPolicy": "Never"}}), values),
            logs,
            hook_address: net::free_address(cluster.host_ip())?,
            webhook_address: net::free_address(cluster.host_ip())?,
            notes_address: net::free_address(cluster.host_ip())?,
            query_address: net::free_address(cluster.host_ip())?,
            services: Mutex::default(),
            tasks: Mutex::default(),
            api_relay: Mutex::default(),
            cluster,
        };
        paddock.upgrade(&json!({}))?;
        Ok(paddock)
    }

    /// Runs `helm upgrade` with `changes` over the values that it was installed with, and waits for the
    /// result.
    pub fn upgrade(&self, changes: &Value) -> Result<()> {
        let values = merged(&self.values, changes);
        if self.cluster.nodes() == Nodes::Real {
            let upgraded = self.release.apply(&self.cluster, &values, true);
            upgraded.map_err(|error| anyhow!("{error:#}\n{}", self.ends_of_logs()))?;
            return eventually(|| self.check_old_pods_are_gone());
        }
        self.services.lock().clear();
        self.tasks.lock().clear();
        self.release.apply(&self.cluster, &values, false)?;
        self.components().try_for_each(|component| self.start(component))
    }

    /// Those that it was installed with.
    pub fn components(&self) -> impl Iterator<Item = Component> {
        let is_on = |it: &Component| self.values[it.name()]["enabled"] == true;
        let has_network = simulation::current().is_none();
        let all = Component::ALL.into_iter().chain(Component::OPTIONAL.into_iter().filter(is_on));
        all.filter(move |it| has_network || *it != Component::Hookd)
    }

    fn ends_of_logs(&self) -> String {
        let end = |it| last_lines(&self.log(it).unwrap_or_else(|error| error.to_string()), 15);
        self.components().map(|it| format!("--- {}\n{}", it.name(), end(it))).collect::<Vec<_>>().join("\n")
    }

    fn check_old_pods_are_gone(&self) -> Result<()> {
        let wanted: usize = self.api.list(DEPLOYMENTS)?.iter().map(|it| it.count("/spec/replicas")).sum();
        let found = self.api.list(PODS)?.len();
        ensure!(found == wanted, "Paddock has {found} pods, not {wanted}");
        Ok(())
    }

    /// The name of a component's Deployment, ServiceAccount and ClusterRole.
    pub fn name_of(&self, component: Component) -> String {
        format!("{}-{}", self.release.name, component.name())
    }

    /// Where hookd listens when it is a local process.
    pub fn hookd_url(&self) -> String {
        format!("http://{}", self.hook_address)
    }

    /// Where the simulator reaches the webhook server.
    pub fn webhook_url(&self) -> Result<String> {
        if self.cluster.nodes() == Nodes::Simulated {
            return Ok(format!("http://{}", self.webhook_address));
        }
        let service = self.api.get(SERVICES, &self.name_of(Component::Webhook))?;
        Ok(format!("http://{}", service.text("/spec/clusterIP")))
    }

    /// Where the history service takes notes when it is a local process.
    pub fn notes_url(&self) -> String {
        format!("http://{}/notes", self.notes_address)
    }

    /// Its SQLite database then.
    pub fn history_file(&self) -> PathBuf {
        self.logs.join("history.db")
    }

    /// The process of a local service.
    pub fn process_id(&self, component: Component) -> Option<u32> {
        self.services.lock().get(&component).map(|it| it.process.id())
    }

    /// Starts a second webhook server, and returns its URL too.
    pub fn start_second_webhook(&self) -> Result<(Process, String)> {
        let address = net::free_address(self.cluster.host_ip())?;
        let service = self.start_replica_at(Component::Webhook, "webhook-second", address)?;
        Ok((service.process, format!("http://{address}")))
    }

    /// Starts a local process and waits until it is ready.
    pub fn start(&self, component: Component) -> Result<()> {
        if let Some(simulation) = simulation::current() {
            let (deployment, namespace) =
                (self.api.get(DEPLOYMENTS, &self.name_of(component))?, self.api.namespace());
            let user = format!("system:serviceaccount:{namespace}:{}", deployment.text(ACCOUNT));
            let flags = deployment.items(ARGUMENTS).iter().filter_map(Value::as_str).map(str::to_owned);
            let flags: Vec<_> = flags.chain([format!("--namespace={namespace}")]).collect();
            self.tasks.lock().insert(component, simulation.start(component, &user, &flags)?);
            return Ok(());
        }
        let service = self.start_replica(component, component.name())?;
        self.services.lock().insert(component, service);
        Ok(())
    }

    /// Starts a replica that runs until the value is dropped.
    pub(crate) fn start_as(&self, component: Component, pod_name: &str) -> Result<Process> {
        Ok(self.start_replica(component, pod_name)?.process)
    }

    /// The same on a port of its own, as hookd's second replica needs.
    pub(crate) fn start_elsewhere(&self, component: Component, pod_name: &str) -> Result<Process> {
        Ok(self.start_replica_at(component, pod_name, net::free_address(self.cluster.host_ip())?)?.process)
    }

    /// Sends a local process SIGTERM, on which it must exit with success.
    pub fn stop(&self, component: Component) -> Result<()> {
        if let Some(simulation) = simulation::current() {
            let task = self.tasks.lock().remove(&component).context("it is not running")?;
            return simulation.block_on(task.stop());
        }
        let service = self.services.lock().remove(&component).context("it is not running")?;
        service.process.stop()
    }

    /// Restarts the controller and the listener, to go through a relay or directly again.
    pub(crate) fn reach_api_server_at(&self, relay: Option<String>) -> Result<()> {
        *self.api_relay.lock() = relay;
        [Component::Controller, Component::Listener].into_iter().try_for_each(|component| {
            self.kill(component);
            self.start(component)
        })
    }

    /// Ends a local process as a crash would.
    pub fn kill(&self, component: Component) {
        self.tasks.lock().remove(&component);
        self.services.lock().remove(&component);
    }

    fn start_replica(&self, component: Component, pod_name: &str) -> Result<Service> {
        let listen = match component {
            Component::Webhook => self.webhook_address,
            Component::History => self.route_queries().map(|()| self.notes_address)?,
            _ => self.hook_address,
        };
        self.start_replica_at(component, pod_name, listen)
    }

    fn start_replica_at(&self, component: Component, pod_name: &str, listen: SocketAddr) -> Result<Service> {
        let http = net::free_address(self.cluster.host_ip())?;
        let listen =
            if component == Component::Controller { self.route_evictions(pod_name)? } else { listen };
        let mut command = self.local_command(component, http, listen)?;
        command.env("POD_NAME", pod_name).env("POD_NAMESPACE", self.api.namespace());
        let mut process = Process::start(&self.logs, pod_name, &mut command)?;
        process.wait_until(|| net::get(&format!("http://{http}/readyz")))?;
        Ok(Service { process, http })
    }

    /// The name of its ValidatingWebhookConfiguration.
    pub fn eviction_webhook(&self) -> String {
        format!("{}-evictions.{}", self.release.name, self.api.namespace())
    }

    /// Otherwise the API server would go on consulting its webhook and its policies about other scenarios' requests.
    pub(crate) fn remove_from_admission(&self) -> Result<()> {
        let own = [("labelSelector", format!("app.kubernetes.io/instance={}", self.release.name))];
        for kind in [VALIDATING_WEBHOOKS, ADMISSION_BINDINGS, ADMISSION_POLICIES] {
            net::send(self.cluster.api.request(Method::DELETE, kind, "").query(&own))?.text()?;
        }
        Ok(())
    }

    /// Has one of the webhook's entries lead to a local process, and returns the address at which that must listen.
    fn route_evictions(&self, pod_name: &str) -> Result<SocketAddr> {
        let address = net::free_address(self.cluster.host_ip())?;
        let entry = Component::Controller.replica_names().iter().position(|it| it == pod_name).unwrap_or(1);
        let service = format!("/webhooks/{entry}/clientConfig/service");
        // A running replica may write its certificate meanwhile.
        eventually(|| {
            let stored = self.cluster.api.find(VALIDATING_WEBHOOKS, &self.eviction_webhook())?;
            let Some(mut stored) = stored.map(|it| Value::clone(&it)) else { return Ok(address) };
            let Some(Value::Object(service)) = stored.pointer_mut(&service) else { return Ok(address) };
            service.insert("port".into(), address.port().into());
            let external = json!({"spec": {"type": "ExternalName", "externalName": address.ip()}});
            self.api.patch(
                SERVICES,
                service.get("name").and_then(Value::as_str).unwrap_or_default(),
                &external,
            )?;
            self.cluster.api.patch(VALIDATING_WEBHOOKS, &self.eviction_webhook(), &stored).map(|_| address)
        })
    }

    /// Makes the pod that the command looks for, whose simulated node forwards a port to the local process.
    fn route_queries(&self) -> Result<()> {
        let deployment = self.name_of(Component::History);
        let name = format!("{deployment}-5d9c7b6f4-x2k8p");
        let port = json!({"metadata": {"annotations": {"sim.paddock.run/local-port": self.query_address.port().to_string()}}});
        if self.api.find(PODS, &name)?.is_none() {
            let mut pod = merged(
                &self.api.get(DEPLOYMENTS, &deployment)?["spec"]["template"],
                &json!({"metadata": {"name": name}}),
            );
            pod["spec"]["volumes"].take();
            pod["spec"]["containers"][0]["volumeMounts"].take();
            self.api.create(PODS, &pod)?;
        }
        self.api.patch(PODS, &name, &port)?;
        eventually(|| {
            self.api.get(PODS, &name)?.is("Ready").then_some(()).context("the history's pod is not ready")
        })
    }

    fn local_command(&self, component: Component, http: SocketAddr, listen: SocketAddr) -> Result<Command> {
        let deployment = self.api.get(DEPLOYMENTS, &self.name_of(component))?;
        let account = deployment.text(ACCOUNT);
        let token = self.api.token(account, &json!({"expirationSeconds": TOKEN_SECONDS}))?;
        let kubeconfig = self.logs.join(format!("{account}.kubeconfig"));
        let mut config = self.cluster.kubeconfig_for(&token);
        if let Some(relay) = &*self.api_relay.lock() {
            config = config.replace(&self.api.connection().1, relay);
        }
        fs::write(&kubeconfig, config)?;

        let mut command = command(component.binary()?);
        command.env_clear().env("KUBECONFIG", kubeconfig);
        for variable in deployment.items("/spec/template/spec/containers/0/env") {
            command.envs(variable["name"].as_str().zip(self.value_of(variable)?));
        }
        for argument in deployment.items(ARGUMENTS).iter().filter_map(Value::as_str) {
            command.arg(match argument.split_once('=') {
                Some((flag @ "--http-addr", _)) => format!("{flag}={http}"),
                Some((flag @ ("--listen-addr" | "--eviction-addr"), _)) => format!("{flag}={listen}"),
                Some((flag @ "--hookd-url", _)) => format!("{flag}={}", self.hookd_url()),
                Some((flag @ "--history-url", _)) => format!("{flag}={}", self.notes_url()),
                Some((flag @ "--query-port", _)) => format!("{flag}={}", self.query_address.port()),
                Some((flag @ "--sqlite", _)) => format!("{flag}={}", self.history_file().display()),
                Some((flag @ "--history-token-file", _)) => {
                    let spec =
                        json!({"expirationSeconds": TOKEN_SECONDS, "audiences": ["paddock.run/history"]});
                    let file = self.logs.join(format!("{account}.token"));
                    fs::write(&file, self.api.token(account, &spec)?)?;
                    format!("{flag}={}", file.display())
                }
                _ => argument.to_owned(),
            });
        }
        Ok(command)
    }

    /// `None` for a variable that only a kubelet can fill.
    fn value_of(&self, variable: &Value) -> Result<Option<String>> {
        let source = |field| variable.pointer(&format!("/valueFrom/secretKeyRef/{field}"))?.as_str();
        let Some((secret, key)) = source("name").zip(source("key")) else {
            return Ok(variable["value"].as_str().map(String::from));
        };
        let secret = self.api.get(SECRETS, secret)?;
        Ok(Some(String::from_utf8(BASE64_STANDARD.decode(secret.text(&format!("/data/{key}")))?)?))
    }

    /// Where a local process serves its probes and metrics.
    pub fn http_address(&self, component: Component) -> Option<SocketAddr> {
        self.services.lock().get(&component).map(|it| it.http)
    }

    /// A component's `/metrics` page; empty if it is not running.
    pub fn metrics(&self, component: Component) -> Result<String> {
        if let Some(task) = self.tasks.lock().get(&component) {
            return task.metrics();
        }
        let mut addresses = Vec::from_iter(self.http_address(component).map(|it| it.to_string()));
        if self.cluster.nodes() == Nodes::Real {
            addresses.extend(
                self.pods(component)?.iter().map(|pod| format!("{}:8080", pod.text("/status/podIP"))),
            );
        }
        addresses.iter().map(|address| net::get(&format!("http://{address}/metrics"))).collect()
    }

    /// In a simulation, all components share one.
    pub fn log(&self, component: Component) -> Result<String> {
        if let Some(simulation) = simulation::current() {
            return Ok(simulation.log());
        }
        let name = component.name();
        if self.cluster.nodes() == Nodes::Simulated {
            let [first, second] =
                component.replica_names().map(|pod| fs::read_to_string(self.logs.join(format!("{pod}.log"))));
            return Ok(first? + &second.unwrap_or_default());
        }
        self.pods(component)?.iter().map(|pod| self.api.pod_log(pod.name(), name)).collect()
    }

    pub fn pods(&self, component: Component) -> Result<Vec<Object>> {
        let mut pods = self.api.list(PODS)?;
        pods.retain(|pod| pod.label("app.kubernetes.io/component") == component.name());
        Ok(pods)
    }

    /// Fails if a service has ended without being told to.
    pub(crate) fn check_no_crash(&self) -> Result<()> {
        self.tasks.lock().values_mut().try_for_each(Replica::check_alive)?;
        self.services.lock().values_mut().try_for_each(|service| service.process.check_alive())?;
        for pod in self.api.list(PODS)? {
            let last_end = pod.pointer("/status/containerStatuses/0/lastState/terminated");
            ensure!(last_end.is_none(), "{} restarted after {last_end:#?}", pod.name());
        }
        Ok(())
    }
}
