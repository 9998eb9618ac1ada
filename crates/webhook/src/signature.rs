//! GitHub's signature: an HMAC of the body's bytes as they were sent.

use aws_lc_rs::{constant_time, hmac};
use http::HeaderMap;
use secrecy::{ExposeSecret, SecretString};

use crate::refusal::Refusal;

pub(crate) struct Check {
    mac: hmac::Context,
    claimed: Vec<u8>,
}

impl Check {
    pub(crate) fn begin(secret: &SecretString, headers: &HeaderMap) -> Result<Self, Refusal> {
        let (algorithm, claimed) = claim(headers).ok_or(Refusal::BadSignature)?;
        let key = hmac::Key::new(algorithm, secret.expose_secret().as_bytes());
        Ok(Self { mac: hmac::Context::with_key(&key), claimed })
    }

    pub(crate) fn update(&mut self, bytes: &[u8]) {
        self.mac.update(bytes);
    }

    pub(crate) fn finish(self) -> Result<(), Refusal> {
        constant_time::verify_slices_are_equal(self.mac.sign().as_ref(), &self.claimed)
            .map_err(|_| Refusal::BadSignature)
    }
}

fn claim(headers: &HeaderMap) -> Option<(hmac::Algorithm, Vec<u8>)> {
    let header = headers.get("x-hub-signature-256").or_else(|| headers.get("x-hub-signature"))?;
    let (name, digits) = header.to_str().ok()?.trim().split_once('=')?;
    let algorithm = match name.to_ascii_lowercase().as_str() {
        "sha256" => hmac::HMAC_SHA256,
        "sha512" => hmac::HMAC_SHA512,
        // Old versions of GitHub Enterprise Server send nothing else.
        "sha1" => hmac::HMAC_SHA1_FOR_LEGACY_USE_ONLY,
        _ => return None,
    };
    Some((algorithm, hex::decode(digits).ok()?))
}
