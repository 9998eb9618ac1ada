//! Reading and writing plain JSON objects.

use kube::api::{DeleteParams, DynamicObject, ListParams, Patch, PatchParams};
use serde_json::{Value, json};

use crate::cluster::Cluster;
use crate::object::{Address, Json, Kind, Object, kind};

const FIELD_MANAGER: &str = "paddock-migrate";
const PAGE_SIZE: u32 = 500;

pub struct Api(pub Cluster);

/// The object changed between being read and being patched.
#[derive(Debug)]
pub struct Conflict(String);

impl std::fmt::Display for Conflict {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} keeps changing", self.0)
    }
}

impl std::error::Error for Conflict {}

impl Api {
    pub async fn version(&self) -> anyhow::Result<String> {
        let version = self.0.client.apiserver_version().await;
        Ok(version.map_err(|error| self.0.failure("read the version", &error))?.git_version)
    }

    /// An empty `namespace` is all of them. A kind that the cluster does not have has no objects.
    pub async fn list(&self, kind: Kind, namespace: &str, selector: &str) -> anyhow::Result<Vec<Object>> {
        let (mut params, mut objects) = (ListParams::default().labels(selector).limit(PAGE_SIZE), Vec::new());
        loop {
            let page = self.of(kind, namespace).list(&params).await;
            let Some(page) = self.found(page, "list", &kind.resource().plural)? else { return Ok(objects) };
            objects.extend(page.items.into_iter().map(|it| Object::new(kind, json!(it))));
            params.continue_token = page.metadata.continue_.filter(|token| !token.is_empty());
            if params.continue_token.is_none() {
                return Ok(objects);
            }
        }
    }

    pub async fn get(&self, address: &Address) -> anyhow::Result<Option<Object>> {
        let object = self.at(address).get(&address.name).await;
        Ok(self.found(object, "read", address)?.map(|it| Object::new(address.kind, json!(it))))
    }

    pub async fn patch(&self, address: &Address, patch: &Value) -> anyhow::Result<()> {
        let Some(patched) = self.merge(address, patch).await? else { return Ok(()) };
        if ![kind::DEPLOYMENT, kind::SERVICE, kind::INGRESS].contains(&address.kind) {
            return Ok(());
        }
        // These are some chart's, whose next upgrade would conflict with a field that we still managed.
        let mut patched = patched;
        loop {
            let mut managers = patched.items("/metadata/managedFields").to_vec();
            managers.retain(|it| it.text("/manager") != FIELD_MANAGER);
            let version = patched.at("/metadata/resourceVersion");
            let disown = json!({"metadata": {"managedFields": managers, "resourceVersion": version}});
            match self.merge(address, &disown).await {
                Err(error) if error.is::<Conflict>() => match self.get(address).await? {
                    Some(newer) => patched = newer.json,
                    None => return Ok(()),
                },
                outcome => return outcome.map(drop),
            }
        }
    }

    async fn merge(&self, address: &Address, patch: &Value) -> anyhow::Result<Option<Value>> {
        let patched = self.at(address).patch(&address.name, &as_ourselves(), &Patch::Merge(patch)).await;
        Ok(self.found(patched, "change", address)?.map(|it| json!(it)))
    }

    pub async fn patch_status(&self, address: &Address, patch: &Value) -> anyhow::Result<()> {
        let patched =
            self.at(address).patch_status(&address.name, &as_ourselves(), &Patch::Merge(patch)).await;
        self.found(patched, "change the status of", address).map(drop)
    }

    pub async fn put(&self, object: &Object) -> anyhow::Result<()> {
        self.put_as(FIELD_MANAGER, object).await
    }

    pub async fn put_as(&self, manager: &str, object: &Object) -> anyhow::Result<()> {
        let (params, content) = (PatchParams::apply(manager).force(), Patch::Apply(&object.json));
        let written = self.at(&object.address).patch(object.name(), &params, &content).await;
        written.map(drop).map_err(|error| self.0.failure(&format!("write {object}"), &error).into())
    }

    pub async fn delete(&self, address: &Address) -> anyhow::Result<()> {
        let deleted = self.at(address).delete(&address.name, &DeleteParams::background()).await;
        self.found(deleted, "delete", address).map(drop)
    }

    fn found<T>(
        &self,
        outcome: kube::Result<T>,
        verb: &str,
        what: &impl std::fmt::Display,
    ) -> anyhow::Result<Option<T>> {
        match outcome {
            Ok(value) => Ok(Some(value)),
            Err(kube::Error::Api(status)) if status.code == 404 => Ok(None),
            Err(kube::Error::Api(status)) if status.code == 409 => Err(Conflict(what.to_string()).into()),
            Err(error) => Err(self.0.failure(&format!("{verb} {what}"), &error).into()),
        }
    }

    fn at(&self, address: &Address) -> kube::Api<DynamicObject> {
        self.of(address.kind, &address.namespace)
    }

    fn of(&self, kind: Kind, namespace: &str) -> kube::Api<DynamicObject> {
        match namespace {
            "" => kube::Api::all_with(self.0.client.clone(), &kind.resource()),
            _ => kube::Api::namespaced_with(self.0.client.clone(), namespace, &kind.resource()),
        }
    }
}

fn as_ourselves() -> PatchParams {
    PatchParams { field_manager: Some(FIELD_MANAGER.into()), ..PatchParams::default() }
}
