use std::fmt;
use std::sync::Arc;

use rustls::RootCertStore;
use rustls::pki_types::CertificateDer;

use super::pem;
use crate::InvalidSetting;

/// Certificates to trust besides the system's.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct CaBundle {
    pem: Arc<str>,
}

impl CaBundle {
    /// Accepts a bundle in which at least one certificate parses.
    pub fn from_pem(text: &str) -> Result<Self, InvalidSetting> {
        // Only certificates are kept: a private key pasted along with them must not be copied anywhere.
        let usable = pem::certificates(text)
            .filter(|der| RootCertStore::empty().add(CertificateDer::from_slice(der)).is_ok());
        let pem: String = usable.map(|der| pem::certificate(&der)).collect();
        if pem.is_empty() {
            return Err(InvalidSetting::new(
                "the CA bundle holds no usable certificate; give PEM text with its BEGIN CERTIFICATE and \
                 END CERTIFICATE lines",
            ));
        }
        Ok(Self { pem: pem.into() })
    }

    /// The certificates alone, as PEM text.
    pub fn pem(&self) -> &str {
        &self.pem
    }

    pub(crate) fn certificates(&self) -> impl Iterator<Item = CertificateDer<'static>> {
        pem::certificates(&self.pem).map(CertificateDer::from)
    }
}

impl fmt::Debug for CaBundle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "CaBundle({} certificates)", self.certificates().count())
    }
}
