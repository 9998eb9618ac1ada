//! PEM as it arrives through YAML, JSON and shells: with CRLF, indented, on one line, or with a literal `\n`.

use aws_lc_rs::digest::{SHA256, digest};
use aws_lc_rs::encoding::AsDer;
use aws_lc_rs::rsa::KeyPair;
use aws_lc_rs::signature::KeyPair as _;
use base64::prelude::{BASE64_STANDARD, Engine};
use jsonwebtoken::EncodingKey;

const DAMAGED: &str = "holds a key that is damaged, or is not RSA of 2048 bits or more";

struct Block<'a> {
    label: &'a str,
    base64: String,
}

fn blocks(text: &str) -> impl Iterator<Item = Block<'_>> {
    text.split("-----BEGIN ").skip(1).filter_map(|block| {
        let (label, rest) = block.split_once("-----")?;
        let (body, _) = rest.split_once("-----END ")?;
        let base64 = body.replace("\\r", "").replace("\\n", "").split_whitespace().collect();
        Some(Block { label, base64 })
    })
}

pub(super) fn armour(label: &str, base64: &str) -> String {
    format!("-----BEGIN {label}-----\n{base64}\n-----END {label}-----\n")
}

/// One certificate as PEM, in lines of 64 characters: it reaches runners, and not every tool reads longer ones.
pub(crate) fn certificate(der: &[u8]) -> String {
    let lines: Vec<_> = der.chunks(48).map(|bytes| BASE64_STANDARD.encode(bytes)).collect();
    armour("CERTIFICATE", &lines.join("\n"))
}

/// Every certificate that decodes, as DER.
pub(crate) fn certificates(text: &str) -> impl Iterator<Item = Vec<u8>> {
    blocks(text)
        .filter(|block| block.label == "CERTIFICATE")
        .filter_map(|block| BASE64_STANDARD.decode(block.base64).ok())
}

/// The first private key, PKCS#1 or PKCS#8. The error completes a sentence about where `text` came from.
pub(crate) fn rsa_key(text: &str) -> Result<EncodingKey, &'static str> {
    let Block { label, base64 } = blocks(text)
        .find(|block| block.label.ends_with("PRIVATE KEY"))
        .ok_or("holds no PEM private key with its BEGIN and END lines")?;
    if label.starts_with("ENCRYPTED") || base64.starts_with("Proc-Type") {
        return Err("holds a key that is protected by a password");
    }
    EncodingKey::from_rsa_pem(armour(label, &base64).as_bytes())
        .ok()
        .filter(|key| KeyPair::from_der(key.as_bytes()).is_ok())
        .ok_or(DAMAGED)
}

/// As an App's settings page shows it: the SHA-256 of the public key, in Base64.
pub(super) fn rsa_fingerprint(text: &str) -> Result<String, &'static str> {
    let pair = KeyPair::from_der(rsa_key(text)?.as_bytes()).map_err(|_| DAMAGED)?;
    let public = pair.public_key().as_der().map_err(|_| DAMAGED)?;
    Ok(BASE64_STANDARD.encode(digest(&SHA256, public.as_ref())))
}
