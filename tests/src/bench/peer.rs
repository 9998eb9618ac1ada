//! ARC, installed from its own charts.
//!
//! Its pods run as local processes, as Paddock's do. Each has a root folder of its own, with the image's program
//! and what a kubelet would mount, because its listener looks for its ServiceAccount at a fixed path.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use tempfile::TempDir;

use super::contender::{Installation, RELEASE, SYSTEM, create_from_chart};
use crate::cluster::kinds::{DEPLOYMENTS, PODS, SECRETS};
use crate::cluster::{Api, Cluster, Object};
use crate::process::{Process, Run, command};
use crate::{GitHub, Usage, checkout, helm};

const CONTROLLER_CHART: &str = "gha-runner-scale-set-controller";
const SCALE_SET_CHART: &str = "gha-runner-scale-set";
const MANAGER: &str = "manager";
const ACCOUNT_FOLDER: &str = "/var/run/secrets/kubernetes.io/serviceaccount";

pub struct Release {
    /// On the clusters' file system, so that every pod can link to the same program and share its pages.
    image: TempDir,
    charts: PathBuf,
}

impl Release {
    pub fn unpack(archive: &Path, charts: &Path) -> Result<Self> {
        for chart in [CONTROLLER_CHART, SCALE_SET_CHART] {
            ensure!(charts.join(chart).is_dir(), "{} has no chart {chart}", charts.display());
        }
        let folder = || TempDir::with_prefix_in("peer-", checkout::path(".dev"));
        let (parts, image) = (folder()?, folder()?);
        untar(archive, parts.path()).with_context(|| format!("cannot unpack {}", archive.display()))?;
        for layer in layers(parts.path()).with_context(|| format!("{} is no image", archive.display()))? {
            untar(&layer, image.path())?;
        }
        for program in ["manager", "ghalistener"] {
            ensure!(image.path().join(program).is_file(), "{} has no /{program}", archive.display());
        }
        Ok(Self { image, charts: charts.to_owned() })
    }

    pub fn crds(&self) -> PathBuf {
        self.charts.join(CONTROLLER_CHART).join("crds")
    }
}

fn untar(archive: &Path, folder: &Path) -> Result<()> {
    command("tar").arg("--extract").arg("--file").arg(archive).arg("--directory").arg(folder).run().map(drop)
}

/// Of an unpacked archive in Docker's format or OCI's, the lowest first.
fn layers(archive: &Path) -> Result<Vec<PathBuf>> {
    let read = |file: PathBuf| anyhow::Ok(serde_json::from_slice::<Object>(&fs::read(file)?)?);
    if let Ok(manifest) = read(archive.join("manifest.json")) {
        return Ok(manifest
            .items("/0/Layers")
            .iter()
            .filter_map(|it| Some(archive.join(it.as_str()?)))
            .collect());
    }
    let blob =
        |it: &Value| archive.join("blobs").join(it["digest"].as_str().unwrap_or_default().replace(':', "/"));
    let mut manifest = read(archive.join("index.json"))?;
    while let Some(inner) = manifest.items("/manifests").first() {
        manifest = read(blob(inner))?;
    }
    Ok(manifest.items("/layers").iter().map(blob).collect())
}

pub struct Peer {
    manager: Process,
    /// By the UID of the pod.
    listeners: HashMap<String, Process>,
    account: String,
    scale_set_chart: PathBuf,
    api: Api,
    node: Node,
}

impl Peer {
    /// With a number of `workers`, it is tuned: its rate limits are out of the way, and it logs less.
    pub fn install(release: &Release, cluster: &Arc<Cluster>, workers: Option<u16>) -> Result<Self> {
        let tuned = |workers| {
            json!({"flags": {
                "runnerMaxConcurrentReconciles": workers,
                "k8sClientRateLimiterQPS": 10_000,
                "k8sClientRateLimiterBurst": 10_000,
                "rateLimiter": {"name": "typed_rate_limiter"},
                "logLevel": "error",
            }})
        };
        let api = cluster.api.create_namespace(SYSTEM)?;
        let chart = release.charts.join(CONTROLLER_CHART);
        let controller = helm::Release { name: RELEASE.into(), namespace: SYSTEM.into(), chart };
        controller.apply(cluster, &workers.map_or(json!({}), tuned), false)?;

        let deployment = api.list(DEPLOYMENTS)?.pop().context("the chart has no Deployment")?;
        let pod: Object = serde_json::from_value(deployment["spec"]["template"].clone())?;
        let node =
            Node { image: release.image.path().to_owned(), api: api.clone(), cluster: cluster.clone() };
        Ok(Self {
            manager: node.start(MANAGER, &pod)?,
            listeners: HashMap::new(),
            account: pod.text("/spec/serviceAccountName").to_owned(),
            scale_set_chart: release.charts.join(SCALE_SET_CHART),
            api,
            node,
        })
    }
}

impl Installation for Peer {
    fn add_scale_sets(&mut self, cluster: &Cluster, github: &GitHub, names: &[String]) -> Result<()> {
        create_from_chart(cluster, github, &self.scale_set_chart, &self.account, names)
    }

    /// ARC replaces a listener's pod when it ends, and now and then by itself.
    fn tend(&mut self) -> Result<()> {
        self.manager.wait_until(|| Ok(()))?;
        let mut pods = self.api.list(PODS)?;
        pods.retain(|pod| !pod.is_deleting());
        let is_gone = |uid: &String| pods.iter().all(|pod| pod.text("/metadata/uid") != uid);
        for (_, listener) in self.listeners.extract_if(|uid, _| is_gone(uid)) {
            listener.terminate()?;
        }
        for pod in &pods {
            let uid = pod.text("/metadata/uid");
            match self.listeners.get_mut(uid).map(Process::check_alive) {
                None => _ = self.listeners.insert(uid.to_owned(), self.node.start(uid, pod)?),
                Some(Err(_)) => self.api.delete(PODS, pod.name())?,
                Some(Ok(())) => {}
            }
        }
        Ok(())
    }

    fn usage(&self) -> Result<Usage> {
        let names = self.listeners.keys().map(String::as_str).chain([MANAGER]);
        names.map(|name| Usage::of(&self.node.cluster.logs(), name)).sum()
    }
}

/// Runs the pods of one image as local processes.
struct Node {
    image: PathBuf,
    api: Api,
    cluster: Arc<Cluster>,
}

impl Node {
    fn start(&self, name: &str, pod: &Object) -> Result<Process> {
        let root = TempDir::with_prefix_in("pod-", self.cluster.folder())?.keep();
        let program = pod.text("/spec/containers/0/command/0");
        let inside = program.trim_start_matches('/');
        fs::hard_link(self.image.join(inside), root.join(inside))?;
        self.mount(pod, &root)?;

        let server = self.cluster.address();
        let mut command = command("unshare");
        command.args(["--map-root-user", "--root"]).arg(&root).arg(program);
        command.args(pod.items("/spec/containers/0/args").iter().filter_map(Value::as_str));
        command.env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
        command.env("KUBERNETES_SERVICE_HOST", server.ip().to_string());
        command.env("KUBERNETES_SERVICE_PORT", server.port().to_string());
        for variable in pod.items("/spec/containers/0/env") {
            let namespace = variable["valueFrom"]["fieldRef"]["fieldPath"] == "metadata.namespace";
            let value = if namespace { Some(SYSTEM) } else { variable["value"].as_str() };
            command.envs(variable["name"].as_str().zip(value));
        }
        Process::start(&self.cluster.logs(), name, &mut command)
    }

    fn mount(&self, pod: &Object, root: &Path) -> Result<()> {
        let write = |folder: &str, file: &str, content: &[u8]| {
            let folder = root.join(folder.trim_start_matches('/'));
            fs::create_dir_all(&folder).and_then(|()| fs::write(folder.join(file), content))
        };
        let token = self.api.token(pod.text("/spec/serviceAccountName"), &json!({}))?;
        write(ACCOUNT_FOLDER, "token", token.as_bytes())?;
        write(ACCOUNT_FOLDER, "namespace", SYSTEM.as_bytes())?;
        write(ACCOUNT_FOLDER, "ca.crt", &fs::read(self.cluster.folder().join("ca.crt"))?)?;

        for mount in pod.items("/spec/containers/0/volumeMounts") {
            let volume = pod.items("/spec/volumes").iter().find(|it| it["name"] == mount["name"]);
            let Some(secret) = volume.and_then(|it| it["secret"]["secretName"].as_str()) else { continue };
            for (file, content) in self.api.get(SECRETS, secret)?["data"].as_object().into_iter().flatten() {
                let content = BASE64_STANDARD.decode(content.as_str().unwrap_or_default())?;
                write(mount["mountPath"].as_str().unwrap_or_default(), file, &content)?;
            }
        }
        Ok(())
    }
}
