//! From a projected ServiceAccount token to the account and the pod that it was made for.

mod keys;

use aws_lc_rs::signature::{ECDSA_P521_SHA512_FIXED, UnparsedPublicKey};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use http::HeaderMap;
use http::header::AUTHORIZATION;
use jsonwebtoken::{Algorithm, DecodingKey, crypto};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use tokio::time::Instant;

pub use self::keys::Keys;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rejection {
    Missing,
    /// This cluster has not signed it.
    Foreign,
    Expired,
    WrongAudience,
    KeysUnavailable,
}

pub struct Caller {
    /// `system:serviceaccount:NAMESPACE:NAME`.
    pub user: String,
    pub pod: Option<PodIdentity>,
}

/// A pod that the cluster has vouched for. It may have been deleted since.
#[derive(Clone, Debug)]
pub struct PodIdentity {
    pub namespace: String,
    pub name: String,
    pub uid: String,
}

#[derive(Deserialize)]
struct Header {
    alg: String,
    kid: String,
}

/// The issuer needs no check, since the keys sign for this cluster alone. Nor does "not before", which is the
/// time of signing and could only fail through clock skew.
#[derive(Deserialize)]
struct Claims {
    exp: u64,
    #[serde(default)]
    sub: String,
    aud: Audience,
    #[serde(rename = "kubernetes.io")]
    binding: Option<Binding>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Audience {
    One(String),
    Several(Vec<String>),
}

#[derive(Deserialize)]
struct Binding {
    namespace: String,
    pod: Option<BoundObject>,
}

#[derive(Deserialize)]
struct BoundObject {
    name: String,
    uid: String,
}

pub async fn authenticate(headers: &HeaderMap, keys: &Keys, expected: &str) -> Result<Caller, Rejection> {
    let token = bearer(headers).ok_or(Rejection::Missing)?;
    let (signed, signature) = token.rsplit_once('.').ok_or(Rejection::Foreign)?;
    let (header, claims) = signed.split_once('.').ok_or(Rejection::Foreign)?;
    let header: Header = decode(header)?;
    let key = keys.find(&header.kid, Instant::now()).await?;
    verify(&header.alg, &key, signed.as_bytes(), signature).ok_or(Rejection::Foreign)?;

    let claims: Claims = decode(claims)?;
    // The kubelet replaces a token long before it expires, so there is no leeway.
    if claims.exp < jsonwebtoken::get_current_timestamp() {
        return Err(Rejection::Expired);
    }
    match claims.aud {
        Audience::One(audience) if audience == expected => {}
        Audience::Several(audiences) if audiences.iter().any(|it| it == expected) => {}
        _ => return Err(Rejection::WrongAudience),
    }
    let pod = claims.binding.and_then(|Binding { namespace, pod }| {
        pod.map(|BoundObject { name, uid }| PodIdentity { namespace, name, uid })
    });
    Ok(Caller { user: claims.sub, pod })
}

fn decode<T: DeserializeOwned>(part: &str) -> Result<T, Rejection> {
    let json = BASE64_URL_SAFE_NO_PAD.decode(part).map_err(|_| Rejection::Foreign)?;
    serde_json::from_slice(&json).map_err(|_| Rejection::Foreign)
}

/// With any algorithm that Kubernetes signs with. jsonwebtoken lacks ES512, and cannot even read such a token.
fn verify(algorithm: &str, key: &DecodingKey, signed: &[u8], signature: &str) -> Option<()> {
    let algorithm = match algorithm {
        "RS256" => Algorithm::RS256,
        "ES256" => Algorithm::ES256,
        "ES384" => Algorithm::ES384,
        "ES512" => {
            let key = UnparsedPublicKey::new(&ECDSA_P521_SHA512_FIXED, key.try_get_as_bytes().ok()?);
            return key.verify(signed, &BASE64_URL_SAFE_NO_PAD.decode(signature).ok()?).ok();
        }
        _ => return None,
    };
    crypto::verify(signature, signed, key, algorithm).ok()?.then_some(())
}

fn bearer(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = headers.get(AUTHORIZATION)?.to_str().ok()?.trim().split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim())
}

#[cfg(test)]
mod tests {
    use super::*;

    proptest::proptest! {
        #[test]
        fn only_a_bearer_token_is_taken(scheme in "(?i-u)bearer|[a-z]{1,5}", gap in " {1,3}", token in "[!-~]{1,20}") {
            let mut headers = HeaderMap::new();
            headers.insert(AUTHORIZATION, format!("{scheme}{gap}{token}{gap}").parse().unwrap());
            assert_eq!(bearer(&headers), (scheme.len() == "bearer".len()).then_some(token.as_str()));
        }
    }
}
