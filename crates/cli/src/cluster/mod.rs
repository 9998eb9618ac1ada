//! Finding the cluster as kubectl does, and reading from it.

mod failure;
#[cfg(unix)]
pub mod no_proxy;
mod objects;

use std::fmt::Debug;
use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, anyhow};
use clap::Args;
pub use failure::Failure;
use k8s_openapi::NamespaceResourceScope;
use kube::api::PostParams;
use kube::client::ClientBuilder;
use kube::config::{KubeConfigOptions, Kubeconfig, KubeconfigError};
use kube::{Api, Client, Config, Resource};
pub use objects::Conflict;
use paddock_api::Lenient;
use paddock_kube::list_in_pages;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::json;
use tower::timeout::TimeoutLayer;

use crate::object::Json;

const CALL_DEADLINE: Duration = Duration::from_secs(20);

/// The flags that every subcommand takes, before or after its name.
#[derive(Args, Clone, Default)]
#[command(next_help_heading = "Cluster")]
pub struct Connection {
    /// The namespace, instead of the context's
    #[arg(short, long, global = true)]
    pub namespace: Option<String>,
    /// The kubeconfig context to use
    #[arg(long, global = true)]
    pub context: Option<String>,
    /// The kubeconfig file, instead of $KUBECONFIG or ~/.kube/config
    #[arg(long, global = true, value_name = "FILE")]
    pub kubeconfig: Option<PathBuf>,
}

/// The flag of subcommands that can look beyond one namespace.
#[derive(Args, Clone, Copy, Default)]
pub struct Reach {
    /// Look in every namespace
    #[arg(short = 'A', long)]
    pub all_namespaces: bool,
}

impl Connection {
    pub async fn connect(&self) -> anyhow::Result<Cluster> {
        let mut config = self.config().await?;
        // kube would repeat a failed call for minutes, writes included.
        config.default_retry = false;
        let server = config.cluster_url.to_string().trim_end_matches('/').to_owned();
        let namespace = object_name(self.namespace.as_ref().unwrap_or(&config.default_namespace))?;
        let client =
            ClientBuilder::try_from(config).map_err(|error| anyhow!("cannot log in to {server}: {error}"))?;
        Ok(Cluster {
            client: client.with_layer(&TimeoutLayer::new(CALL_DEADLINE)).build(),
            namespace,
            server,
        })
    }

    /// Names the present context, so that switching contexts in another terminal redirects no later step.
    pub fn pinned(self) -> Self {
        Self { context: self.context.clone().or_else(|| self.read().ok()?.current_context), ..self }
    }

    fn read(&self) -> Result<Kubeconfig, KubeconfigError> {
        self.kubeconfig.as_ref().map_or_else(Kubeconfig::read, Kubeconfig::read_from)
    }

    /// Has kubectl renew an OIDC login if that is due. kube would too, but without saving the new refresh token,
    /// and many providers then refuse the one that kubectl still has.
    async fn renew_oidc_login(&self, file: &Kubeconfig) -> Option<()> {
        let name = self.context.as_ref().or(file.current_context.as_ref())?;
        let user = file.contexts.iter().find(|it| it.name == *name)?.context.as_ref()?.user.as_ref()?;
        let login = file.auth_infos.iter().find(|it| it.name == *user)?.auth_info.as_ref()?;
        login.auth_provider.as_ref().filter(|it| it.name == "oidc")?;

        let mut kubectl = tokio::process::Command::new("kubectl");
        kubectl.args(["get", "--raw=/version", "--context", name]).stdin(Stdio::null()).kill_on_drop(true);
        if let Some(path) = &self.kubeconfig {
            kubectl.arg("--kubeconfig").arg(path);
        }
        tokio::time::timeout(CALL_DEADLINE, kubectl.output()).await.ok()?.ok().map(drop)
    }

    async fn config(&self) -> anyhow::Result<Config> {
        let options = KubeConfigOptions { context: self.context.clone(), ..KubeConfigOptions::default() };
        let file = match self.read() {
            Ok(file) if self.renew_oidc_login(&file).await.is_some() => self.read(),
            file => file,
        };
        let config = match file {
            Ok(file) => Config::from_custom_kubeconfig(file, &options).await,
            Err(error) => Err(error),
        };
        let from_environment = std::env::var_os("KUBECONFIG").is_some_and(|it| !it.is_empty());
        let is_named = from_environment || self.kubeconfig.is_some() || self.context.is_some();
        let in_a_pod = |error: &_| Config::incluster().ok().filter(|_| !is_named && has_no_kubeconfig(error));
        match config {
            Ok(config) => Ok(config),
            Err(error) => in_a_pod(&error).ok_or_else(|| anyhow!("{error}")),
        }
        .context("no cluster to talk to; see KUBECONFIG, --kubeconfig and --context")
    }
}

/// A kubeconfig that is there and unusable must not send the command to the cluster that it happens to run in.
fn has_no_kubeconfig(error: &KubeconfigError) -> bool {
    match error {
        KubeconfigError::FindPath => true,
        KubeconfigError::ReadConfig(error, _) => error.kind() == std::io::ErrorKind::NotFound,
        _ => false,
    }
}

/// A name as the API server would store it. Anything else could change the meaning of a URL.
pub fn object_name(text: &str) -> anyhow::Result<String> {
    let name = text.trim().to_ascii_lowercase();
    let allowed = |c: char| c.is_ascii_alphanumeric() || c == '-' || c == '.';
    let valid = name.len() <= 253 && name.chars().all(allowed) && name.starts_with(char::is_alphanumeric);
    anyhow::ensure!(valid, "{text:?} is not a Kubernetes name, which has letters, digits, '-' and '.'");
    Ok(name)
}

/// A kind that lives in namespaces.
pub trait Namespaced:
    Resource<Scope = NamespaceResourceScope, DynamicType = ()> + Clone + Debug + DeserializeOwned
{
}

impl<K> Namespaced for K where
    K: Resource<Scope = NamespaceResourceScope, DynamicType = ()> + Clone + Debug + DeserializeOwned
{
}

#[derive(Clone)]
pub struct Cluster {
    pub client: Client,
    /// From `-n`, or else the context.
    pub namespace: String,
    /// The API server's URL.
    pub server: String,
}

impl Cluster {
    /// The namespace to look in. `None` is all of them.
    pub fn scope(&self, reach: Reach) -> Option<&str> {
        (!reach.all_namespaces).then_some(&self.namespace)
    }

    pub fn api<K: Namespaced>(&self, namespace: Option<&str>) -> Api<K> {
        match namespace {
            Some(namespace) => Api::namespaced(self.client.clone(), namespace),
            None => Api::all(self.client.clone()),
        }
    }

    /// The objects that match `labels`, a selector that may be empty.
    pub async fn list<K: Namespaced>(
        &self,
        namespace: Option<&str>,
        labels: &str,
    ) -> Result<Vec<K>, Failure> {
        let listed = all_pages(&self.api::<Lenient<K>>(namespace), labels).await;
        let listed = listed.map_err(|error| self.failure(&format!("list {}", K::plural(&())), &error))?;
        Ok(listed.into_iter().map(|object| object.0).collect())
    }

    /// Submits an access review of any kind, and returns whether the access is allowed.
    pub async fn allows<R>(&self, reviews: &Api<R>, review: &R, purpose: &str) -> Result<bool, Failure>
    where
        R: Clone + Debug + Serialize + DeserializeOwned,
    {
        let answer = reviews.create(&PostParams::default(), review).await;
        let answer = answer.map_err(|error| self.failure(purpose, &error))?;
        Ok(*json!(answer).at("/status/allowed") == true)
    }

    /// `purpose` completes "cannot ...".
    pub fn failure(&self, purpose: &str, error: &kube::Error) -> Failure {
        Failure::new(purpose, &self.server, error)
    }
}

async fn all_pages<K: Clone + Debug + DeserializeOwned>(api: &Api<K>, labels: &str) -> kube::Result<Vec<K>> {
    list_in_pages(labels, |params| async move { api.list(&params).await }, Some).await
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn only_a_missing_kubeconfig_lets_a_pods_own_cluster_stand_in() {
        let folder = tempfile::tempdir().unwrap();
        assert!(has_no_kubeconfig(&Kubeconfig::read_from(folder.path().join("config")).unwrap_err()));
        assert!(!has_no_kubeconfig(&Kubeconfig::from_yaml("clusters: {").unwrap_err()));
        let without_context =
            Config::from_custom_kubeconfig(Kubeconfig::default(), &KubeConfigOptions::default()).await;
        assert!(!has_no_kubeconfig(&without_context.unwrap_err()));
    }
}
