//! The runner's three files of configuration, and signing in with its key.

use std::collections::HashMap;
use std::fs;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result};
use aws_lc_rs::rand::SystemRandom;
use aws_lc_rs::rsa::{KeyPair, KeyPairComponents, PublicKeyComponents};
use aws_lc_rs::signature::RSA_PSS_SHA256;
use base64::prelude::*;
use paddock_clock as clock;
use parking_lot::Mutex;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::json;

use super::Machine;

const ASSERTION_SECONDS: i64 = 300;
const KEY: &str = ".credentials_rsaparams";
const CREDENTIALS: &str = ".credentials";
const RUNNER: &str = ".runner";
const FILES: [&str; 3] = [KEY, CREDENTIALS, RUNNER];

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct RunnerFile {
    pub agent_id: i64,
    pub agent_name: String,
    pub ephemeral: bool,
    pub git_hub_url: String,
    pub server_url: String,
    pub server_url_v2: String,
    pub work_folder: String,
}

#[derive(Deserialize)]
struct CredentialsFile {
    data: OAuth,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct OAuth {
    client_id: String,
    pub authorization_url: String,
}

pub(super) struct Config {
    pub runner: RunnerFile,
    pub oauth: OAuth,
    key: Arc<KeyPair>,
}

impl Config {
    /// The file that is written last, and so says that the runner is configured.
    pub fn marker(machine: &Machine) -> PathBuf {
        machine.home.join(RUNNER)
    }

    /// Writes the key, the credentials and the settings to the runner's directory, where a job can read them.
    pub fn save(machine: &Machine, contents: [Vec<u8>; 3]) -> Result<()> {
        FILES.into_iter().zip(contents).try_for_each(|(name, content)| {
            let path = machine.home.join(name);
            fs::write(&path, content)
                .with_context(|| format!("Access to the path '{}' is denied.", path.display()))
        })
    }

    pub fn unpack(jit_config: &str, machine: &Machine) -> Result<()> {
        let files: HashMap<String, String> = parse(&decode(jit_config)?)?;
        let file =
            |name: &str| decode(files.get(name).with_context(|| format!("The config holds no {name}."))?);
        Self::save(machine, [file(KEY)?, file(CREDENTIALS)?, file(RUNNER)?])
    }

    pub fn delete(machine: &Machine) {
        for name in FILES {
            let _ = fs::remove_file(machine.home.join(name));
        }
    }

    pub fn load(machine: &Machine) -> Result<Self> {
        let file = |name: &str| {
            let content = fs::read(machine.home.join(name));
            content.ok().context("Not configured. Run config.(sh/cmd) to configure the runner.")
        };
        let CredentialsFile { data: oauth } = parse(&file(CREDENTIALS)?)?;
        Ok(Self { runner: parse(&file(RUNNER)?)?, oauth, key: read_key(file(KEY)?)? })
    }

    /// A signed JWT that proves who the runner is.
    pub fn assertion(&self) -> Result<String> {
        let (now, OAuth { client_id, authorization_url }) = (clock::now().as_second(), &self.oauth);
        let claims = json!({
            "iss": client_id, "sub": client_id, "aud": authorization_url, "jti": crate::uuid(),
            "nbf": now, "exp": now + ASSERTION_SECONDS,
        });
        let parts = [json!({ "typ": "JWT", "alg": "PS256" }), claims];
        let message = parts.map(|part| BASE64_URL_SAFE_NO_PAD.encode(part.to_string())).join(".");
        let mut signature = vec![0; self.key.public_modulus_len()];
        self.key.sign(&RSA_PSS_SHA256, &SystemRandom::new(), message.as_bytes(), &mut signature)?;
        Ok(format!("{message}.{}", BASE64_URL_SAFE_NO_PAD.encode(signature)))
    }
}

/// Checking a key is most of a runner's work, and all the runners of a process have the same one.
fn read_key(file: Vec<u8>) -> Result<Arc<KeyPair>> {
    static LAST: Mutex<Option<(Vec<u8>, Arc<KeyPair>)>> = Mutex::new(None);
    if let Some((_, key)) = LAST.lock().as_ref().filter(|(last, _)| *last == file) {
        return Ok(key.clone());
    }
    let parameters: HashMap<String, String> = parse(&file)?;
    let number = |name: &str| -> Result<Vec<u8>> {
        let bytes = decode(parameters.get(name).with_context(|| format!("The key has no {name}."))?)?;
        Ok(bytes.into_iter().skip_while(|byte| *byte == 0).collect())
    };
    let key = KeyPair::from_components(&KeyPairComponents {
        public_key: PublicKeyComponents { n: number("modulus")?, e: number("exponent")? },
        d: number("d")?,
        p: number("p")?,
        q: number("q")?,
        dP: number("dp")?,
        dQ: number("dq")?,
        qInv: number("inverseQ")?,
    })?;
    Ok(LAST.lock().insert((file, key.into())).1.clone())
}

fn decode(text: &str) -> Result<Vec<u8>> {
    BASE64_STANDARD.decode(text).ok().context("The input is not a valid Base-64 string.")
}

/// The parser's own error could quote a secret.
fn parse<T: DeserializeOwned>(json: &[u8]) -> Result<T> {
    serde_json::from_slice(json).ok().context("Unexpected character encountered while parsing value.")
}
