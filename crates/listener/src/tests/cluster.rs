//! The simulator's API server, with the tests' objects known by their names.

use std::sync::Arc;

use jiff::Timestamp;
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
        let server = ApiServer::new(&paddock_api::crds(), 0, Timestamp::now());
        let patches = Arc::new(Mutex::new(Vec::new()));
        let sent = patches.clone();
        server.on_request(move |request| {
            if request.verb == "patch" {
                sent.lock().push((request.name.clone(), request.body.clone()));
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
}

fn key(name: &str) -> Key {
    let resource = match name {
        "listener" => "autoscalinglisteners",
        "set" => "ephemeralrunnersets",
        _ => "ephemeralrunners",
    };
    Key::new(resource, "ci", name)
}
