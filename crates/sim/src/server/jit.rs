//! The just-in-time config: the three files that a runner needs, in one string.

use base64::prelude::*;
use serde_json::{Value, json};

use crate::keys::RunnerKey;
use crate::world::Runner;

pub(super) fn encode(runner: &Runner, origin: &str, key: &RunnerKey) -> String {
    let settings = json!({
        "agentId": runner.id, "agentName": runner.name, "poolId": 1, "poolName": "Default",
        "ephemeral": true, "disableUpdate": true, "workFolder": runner.work_folder(),
        "serverUrl": format!("{origin}/runner/"), "serverUrlV2": format!("{origin}/broker/"), "useV2Flow": true,
        "gitHubUrl": format!("{origin}/{}", runner.scope.as_str()),
    });
    let credentials = json!({
        "scheme": "OAuth",
        "data": {
            "clientId": runner.client_id, "authorizationUrl": format!("{origin}/runner/token"),
            "requireFipsCryptography": "True",
        },
    });
    let pack = |file: &Value| BASE64_STANDARD.encode(file.to_string());
    pack(&json!({
        ".runner": pack(&settings),
        ".credentials": pack(&credentials),
        ".credentials_rsaparams": pack(&key.parameters),
    }))
}
