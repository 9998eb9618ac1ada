//! GitHub's signature: an HMAC of the body's bytes as they were sent.

use aws_lc_rs::{constant_time, hmac};
use http::HeaderMap;
use secrecy::{ExposeSecret, SecretString};

use crate::refusal::Refusal;

pub(crate) struct Check {
    macs: Vec<hmac::Context>,
    claimed: Vec<u8>,
}

impl Check {
    /// Each line of `secrets` is one, so that a server can take webhooks with different secrets.
    pub(crate) fn begin(secrets: &SecretString, headers: &HeaderMap) -> Result<Self, Refusal> {
        let (algorithm, claimed) = claim(headers).ok_or(Refusal::BadSignature)?;
        let secrets = secrets.expose_secret().lines().map(str::trim).filter(|it| !it.is_empty());
        let mac = |secret: &str| hmac::Context::with_key(&hmac::Key::new(algorithm, secret.as_bytes()));
        Ok(Self { macs: secrets.map(mac).collect(), claimed })
    }

    pub(crate) fn update(&mut self, bytes: &[u8]) {
        self.macs.iter_mut().for_each(|mac| mac.update(bytes));
    }

    pub(crate) fn finish(self) -> Result<(), Refusal> {
        let fits = |mac: hmac::Context| {
            constant_time::verify_slices_are_equal(mac.sign().as_ref(), &self.claimed).is_ok()
        };
        self.macs.into_iter().any(fits).then_some(()).ok_or(Refusal::BadSignature)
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_line_of_the_secret_may_have_signed_and_a_blank_one_may_not() {
        let accepts = |signed_with: &str| {
            let tag = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, signed_with.as_bytes()), b"body");
            let mut headers = HeaderMap::new();
            headers.insert("x-hub-signature-256", format!("sha256={}", hex::encode(tag)).parse().unwrap());
            let mut check = Check::begin(&"old\r\n\nnew".into(), &headers).unwrap();
            check.update(b"body");
            check.finish().is_ok()
        };
        assert_eq!(["old", "new", "", "other"].map(accepts), [true, true, false, false]);
    }

    proptest::proptest! {
        #[test]
        fn a_signature_reads_in_any_case_or_not_at_all(name in "(?i-u)sha256", digits in "([0-9a-fA-F]{2}){0,32}", rubbish in "[g-z=-]{1,4}") {
            let claimed = |text: String| {
                let mut headers = HeaderMap::new();
                headers.insert("x-hub-signature-256", text.parse().unwrap());
                claim(&headers).map(|(_, bytes)| hex::encode(bytes))
            };
            assert_eq!(claimed(format!("{name}={digits}")), Some(digits.to_lowercase()));
            assert_eq!(claimed(format!("{name}={digits}{rubbish}")), None);
        }
    }
}
