//! From a projected ServiceAccount token to the pod that it was made for.

use std::time::Instant;

use http::{HeaderMap, header::AUTHORIZATION};
use jsonwebtoken::{Algorithm, Validation, errors::ErrorKind};
use paddock_api::names::HOOKD_AUDIENCE;
use serde::Deserialize;

use crate::{keys::Keys, refusal::Refusal};

const ALGORITHMS: [Algorithm; 3] = [Algorithm::RS256, Algorithm::ES256, Algorithm::ES384];

/// A pod that the cluster has vouched for. It may have been deleted since.
#[derive(Clone, Debug)]
pub(crate) struct PodIdentity {
    pub namespace: String,
    pub name: String,
    pub uid: String,
}

#[derive(Deserialize)]
struct Claims {
    #[serde(rename = "kubernetes.io")]
    binding: Option<Binding>,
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

pub(crate) async fn authenticate(headers: &HeaderMap, keys: &Keys) -> Result<PodIdentity, Refusal> {
    let token = bearer(headers).ok_or(Refusal::TokenMissing)?;
    let header = jsonwebtoken::decode_header(token).map_err(|_| Refusal::TokenForeign)?;
    let key_id = header.kid.filter(|_| ALGORITHMS.contains(&header.alg)).ok_or(Refusal::TokenForeign)?;
    let key = keys.find(&key_id, Instant::now()).await?;

    // The issuer needs no check, since these keys sign for this cluster alone. Nor does "not before", which
    // is the time of signing and could only fail through clock skew.
    let mut validation = Validation::new(header.alg);
    validation.set_audience(&[HOOKD_AUDIENCE]);
    validation.set_required_spec_claims(&["exp", "aud"]);
    // The kubelet replaces a token long before it expires.
    validation.leeway = 0;
    let verified =
        jsonwebtoken::decode::<Claims>(token, &key, &validation).map_err(|error| match error.kind() {
            ErrorKind::ExpiredSignature => Refusal::TokenExpired,
            ErrorKind::InvalidAudience => Refusal::WrongAudience,
            _ => Refusal::TokenForeign,
        })?;

    match verified.claims.binding {
        Some(Binding { namespace, pod: Some(BoundObject { name, uid }) }) => {
            Ok(PodIdentity { namespace, name, uid })
        }
        _ => Err(Refusal::TokenUnbound),
    }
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
