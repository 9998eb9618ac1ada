//! The simulator's API server, with the tests' objects known by their names.

use std::sync::Arc;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::DeleteOptions;
use paddock_clock as clock;
use paddock_sim::api_server::{ApiServer, Fate, Key};
use parking_lot::Mutex;
use serde_json::{Value, json};

pub(super) struct Cluster {
    pub(super) server: ApiServer,
    /// Every patch that a client has sent, with its object's name.
    pub(super) patches: Arc<Mutex<Vec<(String, Value)>>>,
}

impl Cluster {
    pub(super) fn new() -> Self {
        let server = ApiServer::new(&paddock_api::crds(), 0, clock::now());
        let patches = Arc::new(Mutex::new(Vec::new()));
        let sent = patches.clone();
        server.on_request(move |request| {
            if request.verb == "patch" {
                sent.lock().push((request.name.clone(), as_merge_patch(&request.body)));
            }
            Fate::Serve
        });
        Self { server, patches }
    }

    pub(super) fn get(&self, name: &str) -> Value {
        json!(self.server.get(&key(name)).unwrap())
    }

    /// Creates the object if need be.
    pub(super) fn edit(&self, name: &str, patch: &Value) {
        if self.server.get(&key(name)).is_none() {
            self.server.create(&key(name), patch).unwrap();
        }
        self.server.patch(&key(name), patch).unwrap();
    }

    /// Just before the first merge patch for its status is served, gives the object's name to `successor`.
    pub(super) fn replace_during_a_write(&self, name: &str, successor: Value) {
        let (server, key, mut successor) = (self.server.clone(), key(name), Some(successor));
        self.server.on_request(move |request| {
            let is_merge = request.name == key.name && request.body.get("status").is_some();
            if let Some(successor) = successor.take_if(|_| is_merge) {
                server.delete(&key, &DeleteOptions::default()).unwrap();
                server.create(&key, &successor).unwrap();
            }
            Fate::Serve
        });
    }
}

/// Rewrites a JSON patch that sets the whole status, so that tests read all patches alike.
fn as_merge_patch(patch: &Value) -> Value {
    let whole_status = patch.as_array().into_iter().flatten().find(|step| step["path"] == "/status");
    whole_status.map_or_else(|| patch.clone(), |step| json!({ "status": step["value"] }))
}

pub(super) fn key(name: &str) -> Key {
    let resource = match name {
        "listener" => "autoscalinglisteners",
        "set" => "ephemeralrunnersets",
        _ => "ephemeralrunners",
    };
    Key::new(resource, "ci", name)
}
