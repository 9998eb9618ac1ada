//! A container's variables and mounted files, fetched as a kubelet would fetch them.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use anyhow::{Context, Result, bail};
use k8s_openapi::api::authentication::v1::TokenRequest;
use k8s_openapi::api::core::v1::{
    ConfigMap, Container, DownwardAPIVolumeFile, EnvVarSource, KeyToPath, Pod, Secret, ServiceAccount,
    ServiceAccountTokenProjection, Volume, VolumeMount, VolumeProjection,
};
use kube::api::PostParams;
use kube::{Api, ResourceExt};
use serde_json::{Value, json};

use super::Cluster;
use super::node::ADDRESS;
use crate::runner::Machine;

/// The API server's own token is of no use without its address, and would cost a request per pod.
const API_TOKEN_MOUNT: &str = "/var/run/secrets/kubernetes.io/serviceaccount";

type Files = BTreeMap<String, Vec<u8>>;

#[derive(Clone, Copy)]
enum Source {
    Secret,
    ConfigMap,
}

pub(super) struct Inputs<'a> {
    pub cluster: &'a Cluster,
    pub pod: &'a Pod,
    pub container: &'a Container,
}

impl Inputs<'_> {
    pub async fn variables(&self) -> Result<BTreeMap<String, String>> {
        let mut env = BTreeMap::from([("HOSTNAME".to_owned(), self.pod.name_any())]);
        for from in self.container.env_from.iter().flatten() {
            let data = match (&from.secret_ref, &from.config_map_ref) {
                (Some(secret), _) => self.read(Source::Secret, &secret.name, secret.optional).await?,
                (_, Some(map)) => self.read(Source::ConfigMap, &map.name, map.optional).await?,
                _ => Files::new(),
            };
            let prefix = from.prefix.as_deref().unwrap_or_default();
            env.extend(data.iter().map(|(key, value)| (format!("{prefix}{key}"), text(value))));
        }
        for variable in self.container.env.iter().flatten() {
            let value = match &variable.value_from {
                Some(source) => self.variable(source).await?,
                None => Some(expand(variable.value.as_deref().unwrap_or_default(), &env)),
            };
            env.extend(value.map(|value| (variable.name.clone(), value)));
        }
        Ok(env)
    }

    /// Mounts the volumes below `root`, and points the variables that name their paths there.
    pub async fn mount(&self, root: &Path, env: &mut BTreeMap<String, String>) -> Result<()> {
        let volumes = self.pod.spec.iter().flat_map(|spec| spec.volumes.iter().flatten());
        let mounts = self.container.volume_mounts.iter().flatten();
        let mut mounts: Vec<_> = mounts.filter(|mount| mount.mount_path != API_TOKEN_MOUNT).collect();
        mounts.sort_by_key(|mount| mount.mount_path.len());
        for mount in &mounts {
            if let Some(volume) = volumes.clone().find(|volume| volume.name == mount.name) {
                self.mount_volume(volume, mount, &Machine::below(root, &mount.mount_path)).await?;
            }
        }
        let is_mounted =
            |value: &str| mounts.iter().any(|mount| Path::new(value).starts_with(&mount.mount_path));
        for value in env.values_mut().filter(|value| is_mounted(value)) {
            *value = Machine::below(root, value).display().to_string();
        }
        Ok(())
    }

    async fn mount_volume(&self, volume: &Volume, mount: &VolumeMount, target: &Path) -> Result<()> {
        let sub_path = mount.sub_path.as_deref().unwrap_or_default();
        if let Some(source) = &volume.persistent_volume_claim {
            let claim = self.cluster.claim(&self.field("metadata.namespace"), &source.claim_name).await;
            let uid = claim.and_then(|claim| claim.uid());
            let uid =
                uid.with_context(|| format!("persistentvolumeclaim {:?} not found", source.claim_name))?;
            let folder = Machine::below(&self.cluster.claims.path().join(uid), sub_path);
            fs::create_dir_all(&folder)?;
            target.parent().map(fs::create_dir_all).transpose()?;
            // The claim may hold the mount point from an earlier pod.
            let _ = fs::remove_file(target);
            return Ok(symlink(folder, target)?);
        }
        for (name, content) in self.files(volume).await? {
            if let Ok(rest) = Path::new(&name).strip_prefix(sub_path) {
                let file = Machine::below(target, &rest.display().to_string());
                Machine::write_file(&file, &content, mode(volume, &name))?;
            }
        }
        // A part of an empty volume stands for a file that an init container, never run here, would write.
        if !target.exists() && (sub_path.is_empty() || volume.empty_dir.is_none()) {
            fs::create_dir_all(target)?;
        }
        Ok(())
    }

    async fn variable(&self, source: &EnvVarSource) -> Result<Option<String>> {
        let (source, name, key, optional) = match (&source.secret_key_ref, &source.config_map_key_ref) {
            (Some(secret), _) => (Source::Secret, &secret.name, &secret.key, secret.optional),
            (_, Some(map)) => (Source::ConfigMap, &map.name, &map.key, map.optional),
            _ => return Ok(source.field_ref.as_ref().map(|field| self.field(&field.field_path))),
        };
        let item = KeyToPath { key: key.clone(), path: key.clone(), mode: None };
        Ok(self.select(source, name, optional, Some(&[item])).await?.get(key).map(|value| text(value)))
    }

    async fn files(&self, volume: &Volume) -> Result<Files> {
        let mut files =
            self.downward(volume.downward_api.as_ref().and_then(|downward| downward.items.as_deref()));
        if let Some(secret) = &volume.secret {
            let name = secret.secret_name.as_deref().unwrap_or_default();
            files.extend(self.select(Source::Secret, name, secret.optional, secret.items.as_deref()).await?);
        }
        if let Some(map) = &volume.config_map {
            files
                .extend(self.select(Source::ConfigMap, &map.name, map.optional, map.items.as_deref()).await?);
        }
        for projection in volume.projected.iter().flat_map(|projected| projected.sources.iter().flatten()) {
            files.extend(self.project(projection).await?);
        }
        Ok(files)
    }

    async fn project(&self, projection: &VolumeProjection) -> Result<Files> {
        if let Some(secret) = &projection.secret {
            self.select(Source::Secret, &secret.name, secret.optional, secret.items.as_deref()).await
        } else if let Some(map) = &projection.config_map {
            self.select(Source::ConfigMap, &map.name, map.optional, map.items.as_deref()).await
        } else if let Some(token) = &projection.service_account_token {
            Ok([(token.path.clone(), self.token(token).await?.into_bytes())].into())
        } else {
            Ok(self.downward(projection.downward_api.as_ref().and_then(|downward| downward.items.as_deref())))
        }
    }

    async fn token(&self, projection: &ServiceAccountTokenProjection) -> Result<String> {
        let request: TokenRequest = serde_json::from_value(json!({ "spec": {
            "audiences": projection.audience.as_slice(), "expirationSeconds": projection.expiration_seconds,
            "boundObjectRef": { "apiVersion": "v1", "kind": "Pod", "name": self.pod.name_any(), "uid": self.pod.uid() },
        } }))?;
        let api =
            Api::<ServiceAccount>::namespaced(self.cluster.client.clone(), &self.field("metadata.namespace"));
        let (account, params) = (self.field("spec.serviceAccountName"), PostParams::default());
        let reply = self.cluster.call(|| api.create_token_request(&account, &params, &request)).await?;
        Ok(reply.status.context("the API server issued no token")?.token)
    }

    fn downward(&self, items: Option<&[DownwardAPIVolumeFile]>) -> Files {
        let file = |item: &DownwardAPIVolumeFile| {
            Some((item.path.clone(), self.field(&item.field_ref.as_ref()?.field_path).into_bytes()))
        };
        items.into_iter().flatten().filter_map(file).collect()
    }

    fn field(&self, path: &str) -> String {
        let spec = self.pod.spec.as_ref();
        let subscript = |map: &str| path.strip_prefix(map)?.strip_prefix("['")?.strip_suffix("']");
        let value = match path {
            "metadata.name" => self.pod.metadata.name.clone(),
            "metadata.namespace" => self.pod.namespace(),
            "metadata.uid" => self.pod.uid(),
            "spec.nodeName" => spec.and_then(|spec| spec.node_name.clone()),
            "spec.serviceAccountName" => spec.and_then(|spec| spec.service_account_name.clone()),
            "status.podIP" | "status.hostIP" => Some(ADDRESS.to_owned()),
            _ => subscript("metadata.annotations")
                .and_then(|key| self.pod.annotations().get(key))
                .or_else(|| self.pod.labels().get(subscript("metadata.labels")?))
                .cloned(),
        };
        value.unwrap_or_default()
    }

    /// The keys that `items` names, under their paths, or without `items`, all keys.
    async fn select(
        &self,
        source: Source,
        name: &str,
        optional: Option<bool>,
        items: Option<&[KeyToPath]>,
    ) -> Result<Files> {
        let data = self.read(source, name, optional).await?;
        let Some(items) = items else { return Ok(data) };
        let mut files = Files::new();
        for item in items {
            match data.get(&item.key) {
                Some(value) => files.extend([(item.path.clone(), value.clone())]),
                None if optional == Some(true) => {}
                None => bail!("couldn't find key {} in {name}", item.key),
            }
        }
        Ok(files)
    }

    async fn read(&self, source: Source, name: &str, optional: Option<bool>) -> Result<Files> {
        let (client, namespace) = (self.cluster.client.clone(), self.field("metadata.namespace"));
        let (kind, data) = match source {
            Source::Secret => {
                let api = Api::<Secret>::namespaced(client, &namespace);
                let secret = self.cluster.call(|| api.get_opt(name)).await?;
                (
                    "secret",
                    secret.map(|s| s.data.into_iter().flatten().map(|(key, value)| (key, value.0)).collect()),
                )
            }
            Source::ConfigMap => {
                let api = Api::<ConfigMap>::namespaced(client, &namespace);
                let map = self.cluster.call(|| api.get_opt(name)).await?;
                (
                    "configmap",
                    map.map(|m| {
                        m.data.into_iter().flatten().map(|(key, value)| (key, value.into())).collect()
                    }),
                )
            }
        };
        data.or_else(|| (optional == Some(true)).then(Files::new))
            .with_context(|| format!("{kind} {name:?} not found"))
    }
}

/// Every kind of volume with files has a `defaultMode`, and items with a `path` and a `mode`.
fn mode(volume: &Volume, file: &str) -> u32 {
    fn find(value: &Value, pick: &impl Fn(&Value) -> Option<u64>) -> Option<u64> {
        let fields = value.as_object().into_iter().flat_map(|fields| fields.values());
        let mut parts = fields.chain(value.as_array().into_iter().flatten());
        pick(value).or_else(|| parts.find_map(|part| find(part, pick)))
    }
    let volume = json!(volume);
    let own = find(&volume, &|item| {
        item.get("mode").filter(|_| item.get("path").is_some_and(|path| path == file))?.as_u64()
    });
    let mode = own.or_else(|| find(&volume, &|source| source.get("defaultMode")?.as_u64()));
    mode.and_then(|mode| mode.try_into().ok()).unwrap_or(0o644)
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

/// Replaces `$(NAME)` with an earlier variable's value. `$$` stands for `$`.
fn expand(value: &str, env: &BTreeMap<String, String>) -> String {
    let replace = |part: &str| {
        env.iter().fold(part.to_owned(), |part, (name, value)| part.replace(&format!("$({name})"), value))
    };
    value.split("$$").map(replace).collect::<Vec<_>>().join("$")
}
