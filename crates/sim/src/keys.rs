//! Keys and certificates. All are made on the spot, so that none is ever committed.

use std::sync::OnceLock;

use anyhow::{Context, Result, anyhow, bail};
use aws_lc_rs::encoding::AsDer;
use aws_lc_rs::rsa::{KeyPair, KeySize};
use aws_lc_rs::signature::KeyPair as _;
use base64::prelude::*;
use jsonwebtoken::DecodingKey;
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use simple_asn1::ASN1Block;
use uuid::Uuid;

const PKCS1: &str = "RSA PRIVATE KEY";
const PKCS8: &str = "PRIVATE KEY";

/// A GitHub App with one installation.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct App {
    pub id: i64,
    pub client_id: String,
    pub installation_id: i64,
    /// PEM, in PKCS#1 as GitHub issues it.
    pub private_key: String,
}

impl App {
    /// Makes an App with random ids and a new key.
    pub fn generate() -> Result<Self> {
        let id = fastrand::i64(100_000..1_000_000_000);
        Ok(Self {
            id,
            client_id: format!("Iv23li{id:014x}"),
            installation_id: fastrand::i64(100_000..10_000_000_000),
            private_key: to_pem(PKCS1, to_pkcs1(&generate_rsa()?)?),
        })
    }

    /// The same key as PKCS#8 PEM.
    pub fn private_key_pkcs8(&self) -> Result<String> {
        Ok(to_pem(PKCS8, to_pkcs8(&find_rsa(&self.private_key)?)?))
    }
}

/// An Entra ID application that signs in to the vault with a certificate.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct VaultClient {
    pub tenant_id: String,
    pub client_id: String,
    /// The content of the file at `certificatePath`: a certificate and its RSA key, as PEM.
    pub certificate: String,
}

impl VaultClient {
    pub fn generate() -> Result<Self> {
        let key = to_pem(PKCS8, to_pkcs8(&generate_rsa()?)?);
        let signer = rcgen::KeyPair::from_pkcs8_pem_and_sign_algo(&key, &rcgen::PKCS_RSA_SHA256)?;
        Ok(Self {
            tenant_id: Uuid::new_v4().to_string(),
            client_id: Uuid::new_v4().to_string(),
            certificate: CertificateParams::default().self_signed(&signer)?.pem() + &key,
        })
    }
}

/// The HTTPS listener's identity, as PEM.
#[derive(Clone)]
pub struct Tls {
    pub certificate: String,
    pub key: String,
}

impl Tls {
    /// Makes a private CA and a certificate for these host names and addresses. Also returns the CA, as PEM.
    pub fn generate(hosts: &[&str]) -> Result<(Self, String)> {
        let mut authority = CertificateParams::default();
        authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        authority.distinguished_name.push(DnType::CommonName, format!("paddock-sim CA {}", Uuid::new_v4()));
        let authority = CertifiedIssuer::self_signed(authority, rcgen::KeyPair::generate()?)?;
        let key = rcgen::KeyPair::generate()?;
        let hosts: Vec<String> = hosts.iter().map(ToString::to_string).collect();
        let certificate = CertificateParams::new(hosts)?.signed_by(&key, &authority)?;
        Ok((Self { certificate: certificate.pem(), key: key.serialize_pem() }, authority.pem()))
    }
}

/// The key in every JIT config. Making one takes far too long to do per runner.
pub(crate) struct RunnerKey {
    /// The content of `.credentials_rsaparams`.
    pub parameters: Value,
    pub public: DecodingKey,
}

impl RunnerKey {
    pub fn shared() -> Result<&'static Self> {
        static KEY: OnceLock<Result<RunnerKey>> = OnceLock::new();
        KEY.get_or_init(Self::generate).as_ref().map_err(|error| anyhow!("{error:#}"))
    }

    fn generate() -> Result<Self> {
        // In PKCS#1 order, each with the length in bytes that .NET insists on.
        const FIELDS: [(&str, usize); 8] = [
            ("modulus", 256),
            ("exponent", 3),
            ("d", 256),
            ("p", 128),
            ("q", 128),
            ("dp", 128),
            ("dq", 128),
            ("inverseQ", 128),
        ];
        let key = generate_rsa()?;
        let mut parameters = Map::new();
        for ((name, length), block) in FIELDS.into_iter().zip(sequence(&to_pkcs1(&key)?)?.iter().skip(1)) {
            let ASN1Block::Integer(_, number) = block else { bail!("an RSA key holds only integers") };
            let (_, mut bytes) = number.to_bytes_le();
            bytes.resize(length, 0);
            bytes.reverse();
            parameters.insert(name.to_owned(), BASE64_STANDARD.encode(bytes).into());
        }
        Ok(Self {
            parameters: parameters.into(),
            public: DecodingKey::from_rsa_der(key.public_key().as_ref()),
        })
    }
}

/// The key that checks signatures made with the RSA private key in `pem`.
pub(crate) fn public_half(pem: &str) -> Result<DecodingKey> {
    Ok(DecodingKey::from_rsa_der(find_rsa(pem)?.public_key().as_ref()))
}

fn generate_rsa() -> Result<KeyPair> {
    KeyPair::generate(KeySize::Rsa2048).context("cannot make an RSA key")
}

fn find_rsa(text: &str) -> Result<KeyPair> {
    let key = pem::parse_many(text)?.into_iter().find_map(|block| match block.tag() {
        PKCS1 => KeyPair::from_der(block.contents()).ok(),
        PKCS8 => KeyPair::from_pkcs8(block.contents()).ok(),
        _ => None,
    });
    key.context("the PEM text holds no RSA private key")
}

fn to_pkcs8(key: &KeyPair) -> Result<Vec<u8>> {
    Ok(key.as_der()?.as_ref().to_vec())
}

fn to_pkcs1(key: &KeyPair) -> Result<Vec<u8>> {
    match sequence(&to_pkcs8(key)?)?.into_iter().nth(2) {
        Some(ASN1Block::OctetString(_, inner)) => Ok(inner),
        _ => bail!("the PKCS#8 document holds no key"),
    }
}

fn sequence(der: &[u8]) -> Result<Vec<ASN1Block>> {
    match simple_asn1::from_der(der)?.pop() {
        Some(ASN1Block::Sequence(_, items)) => Ok(items),
        _ => bail!("expected an ASN.1 sequence"),
    }
}

fn to_pem(tag: &str, der: Vec<u8>) -> String {
    pem::encode_config(
        &pem::Pem::new(tag, der),
        pem::EncodeConfig::new().set_line_ending(pem::LineEnding::LF),
    )
}
