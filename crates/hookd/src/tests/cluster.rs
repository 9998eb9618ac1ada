//! As much of an API server as hookd uses.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

use axum::extract::{Path, State};
use axum::routing::{get, patch};
use axum::{Json, Router};
use http::StatusCode;
use jsonwebtoken::jwk::Jwk;
use jsonwebtoken::{Algorithm, EncodingKey, Header};
use parking_lot::{Mutex, MutexGuard};
use serde_json::{Value, json};
use tokio::sync::RwLock;

pub static EC_KEY: LazyLock<Signer> = LazyLock::new(|| Signer::ec("ec"));
pub static RSA_KEY: LazyLock<Signer> = LazyLock::new(|| {
    let pem = rcgen::KeyPair::generate_for(&rcgen::PKCS_RSA_SHA256).unwrap().serialize_pem();
    Signer { id: "rsa", algorithm: Algorithm::RS256, key: EncodingKey::from_rsa_pem(pem.as_bytes()).unwrap() }
});

pub struct Signer {
    pub id: &'static str,
    pub algorithm: Algorithm,
    pub key: EncodingKey,
}

impl Signer {
    pub fn ec(id: &'static str) -> Self {
        let der = rcgen::KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256).unwrap().serialize_der();
        Self { id, algorithm: Algorithm::ES256, key: EncodingKey::from_ec_der(&der) }
    }

    pub fn sign(&self, claims: &Value) -> String {
        let header = Header { kid: Some(self.id.into()), ..Header::new(self.algorithm) };
        jsonwebtoken::encode(&header, claims, &self.key).unwrap()
    }

    pub fn public(&self) -> Value {
        let jwk = Jwk::from_encoding_key(&self.key, self.algorithm).unwrap();
        merged(json!(jwk), &json!({"kid": self.id, "use": "sig"}))
    }
}

pub fn claims(pod: &str) -> Value {
    json!({
        "aud": ["paddock.run/hookd"],
        "exp": jsonwebtoken::get_current_timestamp() + 3600,
        "sub": "system:serviceaccount:ci:no-permission",
        "kubernetes.io": {"namespace": "ci", "pod": {"name": pod, "uid": format!("pod-{pod}")}},
    })
}

pub fn token(pod: &str) -> String {
    EC_KEY.sign(&claims(pod))
}

pub fn pod(name: &str, runner: &str) -> Value {
    let owner = json!({
        "apiVersion": "actions.github.com/v1alpha1",
        "kind": "EphemeralRunner",
        "name": runner,
        "uid": format!("runner-{runner}"),
        "controller": true,
    });
    json!({"metadata": {"name": name, "uid": format!("pod-{name}"), "ownerReferences": [owner]}})
}

/// Applies a JSON merge patch.
pub fn merged(mut target: Value, patch: &Value) -> Value {
    json_patch::merge(&mut target, patch);
    target
}

#[derive(Default)]
pub struct Objects {
    pub keys: Vec<Value>,
    pub pods: HashMap<String, Value>,
    pub runners: HashMap<String, Value>,
    pub key_fetches: usize,
    pub reads: usize,
    pub writes: usize,
    pub forbid_everything: bool,
    /// A status patch of somebody else's, which lands just before the next write.
    pub rival_write: Option<Value>,
}

impl Objects {
    pub fn patch_status(&mut self, runner: &str, status: &Value) {
        let runner = self.runners.get_mut(runner).unwrap();
        let version = format!("{}1", runner["metadata"]["resourceVersion"].as_str().unwrap());
        *runner = merged(runner.take(), &json!({"metadata": {"resourceVersion": version}, "status": status}));
    }

    fn reply(&self, found: Option<&Value>) -> Reply {
        match found {
            _ if self.forbid_everything => failure(StatusCode::FORBIDDEN, "Forbidden"),
            Some(object) => (StatusCode::OK, Json(object.clone())),
            None => failure(StatusCode::NOT_FOUND, "NotFound"),
        }
    }
}

#[derive(Clone, Default)]
pub struct Cluster {
    objects: Arc<Mutex<Objects>>,
    /// Writes hang while a test holds this.
    pub write_stall: Arc<RwLock<()>>,
}

impl Cluster {
    pub fn with_runners(names: &[&str]) -> Self {
        let mut objects = Objects { keys: vec![EC_KEY.public()], ..Objects::default() };
        for &name in names {
            let metadata = json!({"name": name, "uid": format!("runner-{name}"), "resourceVersion": "1"});
            objects.runners.insert(name.into(), json!({"metadata": metadata, "spec": {}}));
            objects.pods.insert(name.into(), pod(name, name));
        }
        Self { objects: Arc::new(objects.into()), ..Self::default() }
    }

    pub fn objects(&self) -> MutexGuard<'_, Objects> {
        self.objects.lock()
    }

    pub fn status(&self, runner: &str) -> Value {
        self.objects().runners[runner]["status"].clone()
    }

    pub fn client(&self) -> kube::Client {
        let mut routes = Router::new()
            .route("/openid/v1/jwks", get(get_keys))
            .route("/api/v1/namespaces/ci/pods/{name}", get(get_pod));
        for (group, plural) in [("github.com", "ephemeralrunners"), ("summerwind.dev", "runners")] {
            let runner = format!("/apis/actions.{group}/v1alpha1/namespaces/ci/{plural}/{{name}}");
            routes = routes
                .route(&runner, get(get_runner))
                .route(&format!("{runner}/status"), patch(patch_runner));
        }
        kube::Client::new(routes.with_state(self.clone()), "default")
    }
}

type Reply = (StatusCode, Json<Value>);

fn failure(code: StatusCode, reason: &str) -> Reply {
    (
        code,
        Json(json!({"kind": "Status", "code": code.as_u16(), "reason": reason, "message": "cluster detail"})),
    )
}

async fn get_keys(State(cluster): State<Cluster>) -> Reply {
    let mut objects = cluster.objects();
    objects.key_fetches += 1;
    objects.reply(Some(&json!({"keys": objects.keys})))
}

async fn get_pod(State(cluster): State<Cluster>, Path(name): Path<String>) -> Reply {
    let mut objects = cluster.objects();
    objects.reads += 1;
    objects.reply(objects.pods.get(&name))
}

async fn get_runner(State(cluster): State<Cluster>, Path(name): Path<String>) -> Reply {
    let mut objects = cluster.objects();
    objects.reads += 1;
    objects.reply(objects.runners.get(&name))
}

async fn patch_runner(State(cluster): State<Cluster>, Path(name): Path<String>, patch: Json<Value>) -> Reply {
    let _unstalled = cluster.write_stall.read().await;
    let mut objects = cluster.objects();
    if let Some(status) = objects.rival_write.take() {
        objects.patch_status(&name, &status);
    }
    let version = &patch["metadata"]["resourceVersion"];
    if !version.is_null() && *version != objects.runners[&name]["metadata"]["resourceVersion"] {
        return failure(StatusCode::CONFLICT, "Conflict");
    }
    objects.writes += 1;
    objects.patch_status(&name, &patch["status"]);
    objects.reply(objects.runners.get(&name))
}
