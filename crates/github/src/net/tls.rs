//! Decides which servers to trust.

use std::sync::{Arc, LazyLock};

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{self, WebPkiSupportedAlgorithms};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};

use crate::CaBundle;

/// May be empty: a private CA alone is enough for a server of one's own.
static SYSTEM_ROOTS: LazyLock<RootCertStore> = LazyLock::new(|| {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    roots
});

pub(super) fn config(ca: Option<&CaBundle>) -> Result<ClientConfig, Error> {
    let provider = crypto::aws_lc_rs::default_provider();
    let verifier = Verifier::new(SYSTEM_ROOTS.clone(), ca, provider.signature_verification_algorithms);
    let builder =
        ClientConfig::builder_with_provider(provider.into()).with_safe_default_protocol_versions()?;
    Ok(builder.dangerous().with_custom_certificate_verifier(Arc::new(verifier)).with_no_client_auth())
}

/// The usual verification, except that the bundle may hold the server's own certificate, as it may with Go
/// and OpenSSL. Appliances often have a self-signed one marked as a CA, which rustls alone refuses.
#[derive(Debug)]
struct Verifier {
    roots: RootCertStore,
    bundle: Vec<CertificateDer<'static>>,
    algorithms: WebPkiSupportedAlgorithms,
}

impl Verifier {
    fn new(mut roots: RootCertStore, ca: Option<&CaBundle>, algorithms: WebPkiSupportedAlgorithms) -> Self {
        let bundle: Vec<_> = ca.into_iter().flat_map(CaBundle::certificates).collect();
        roots.add_parsable_certificates(bundle.iter().cloned());
        Self { roots, bundle, algorithms }
    }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        chain: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let parsed = ParsedCertificate::try_from(certificate)?;
        match verify_server_cert_signed_by_trust_anchor(&parsed, &self.roots, chain, now, self.algorithms.all)
        {
            // Dates are checked first and fail with errors of their own.
            Err(Error::InvalidCertificate(CertificateError::UnknownIssuer | CertificateError::Other(_)))
                if self.bundle.contains(certificate) => {}
            verdict => verdict?,
        }
        verify_server_name(&parsed, name)?;
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        crypto::verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        crypto::verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

/// The cause and the fix. The words of rustls itself hold the current time.
pub(super) fn explain(problem: &CertificateError) -> &'static str {
    match problem {
        CertificateError::Expired | CertificateError::ExpiredContext { .. } => "has expired; renew it",
        CertificateError::NotValidYet | CertificateError::NotValidYetContext { .. } => {
            "is not valid yet; check the node's clock"
        }
        CertificateError::NotValidForName | CertificateError::NotValidForNameContext { .. } => {
            "is for another name; use a host name that it lists"
        }
        _ => {
            "is not signed by a trusted authority; give that authority's certificate in githubServerTLS, or \
             for classic runners in the chart's classic.network"
        }
    }
}

#[cfg(test)]
mod tests {
    use rcgen::{BasicConstraints, Certificate, CertificateParams, IsCa, KeyPair};

    use super::*;

    fn self_signed_ca(last_year: i32) -> Certificate {
        let mut params = CertificateParams::new(["ghes.test".to_owned()]).unwrap();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.not_after = rcgen::date_time_ymd(last_year, 1, 1);
        params.self_signed(&KeyPair::generate().unwrap()).unwrap()
    }

    /// Verifies with an empty system store.
    fn verdict(served: &Certificate, trusted: Option<&Certificate>, name: &str) -> Result<(), &'static str> {
        let ca = trusted.map(|trusted| CaBundle::from_pem(&trusted.pem()).unwrap());
        let algorithms = crypto::aws_lc_rs::default_provider().signature_verification_algorithms;
        let verifier = Verifier::new(RootCertStore::empty(), ca.as_ref(), algorithms);
        match verifier.verify_server_cert(served.der(), &[], &name.try_into().unwrap(), &[], UnixTime::now())
        {
            Ok(_) => Ok(()),
            Err(Error::InvalidCertificate(problem)) => Err(explain(&problem)),
            Err(other) => panic!("{other}"),
        }
    }

    #[test]
    fn a_server_in_the_bundle_is_trusted_for_its_own_name_and_time_only() {
        let (server, other, expired) = (self_signed_ca(3000), self_signed_ca(3000), self_signed_ca(2001));
        assert_eq!(verdict(&server, Some(&server), "ghes.test"), Ok(()));
        for (refusal, cause) in [
            (verdict(&server, Some(&server), "other.test"), "is for another name"),
            (verdict(&server, Some(&other), "ghes.test"), "is not signed"),
            (verdict(&server, None, "ghes.test"), "is not signed"),
            (verdict(&expired, Some(&expired), "ghes.test"), "has expired"),
        ] {
            assert!(refusal.unwrap_err().starts_with(cause), "{refusal:?}");
        }
    }
}
