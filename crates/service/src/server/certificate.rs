//! A server's certificate, which follows its files.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Context;
use parking_lot::Mutex;
use rustls::ServerConfig;
use rustls::crypto::aws_lc_rs::default_provider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio_rustls::TlsAcceptor;

pub struct Certificate {
    folder: Option<PathBuf>,
    /// What the files last held, and the last of that which was usable.
    state: Mutex<(Option<Pem>, TlsAcceptor)>,
}

#[derive(PartialEq, Eq)]
struct Pem {
    chain: Vec<u8>,
    key: Vec<u8>,
}

impl Certificate {
    /// It hides the traffic from onlookers, and proves nothing. Its key never leaves this process.
    pub(crate) fn self_signed() -> anyhow::Result<Self> {
        Self::self_signed_for("localhost").map(|(certificate, _)| certificate)
    }

    /// The same for a host name, with the PEM text by which a client can trust it. It does not expire.
    pub fn self_signed_for(host: &str) -> anyhow::Result<(Self, String)> {
        let made = rcgen::generate_simple_self_signed([host.to_owned()])?;
        let pem = Pem { chain: made.cert.pem().into(), key: made.signing_key.serialize_pem().into() };
        Ok((Self { folder: None, state: Mutex::new((None, pem.acceptor()?)) }, made.cert.pem()))
    }

    /// From the files of a mounted `kubernetes.io/tls` Secret.
    pub(crate) fn in_folder(folder: PathBuf) -> anyhow::Result<Self> {
        let acceptor = Pem::read(&folder).and_then(|pem| Ok((pem.acceptor()?, pem)));
        let (acceptor, pem) =
            acceptor.with_context(|| format!("cannot use the certificate in {}", folder.display()))?;
        Ok(Self { folder: Some(folder), state: Mutex::new((Some(pem), acceptor)) })
    }

    /// Reading for each connection costs far less than its handshake, and misses no change.
    pub(super) fn acceptor(&self) -> TlsAcceptor {
        let (seen, usable) = &mut *self.state.lock();
        let Some(folder) = &self.folder else { return usable.clone() };
        let (pem, acceptor) = match Pem::read(folder) {
            Ok(pem) if seen.as_ref() != Some(&pem) => {
                let acceptor = pem.acceptor();
                (Some(pem), acceptor)
            }
            Err(error) if seen.is_some() => (None, Err(error)),
            _ => return usable.clone(),
        };
        *seen = pem;
        match acceptor {
            Ok(acceptor) => *usable = acceptor,
            Err(error) => {
                tracing::warn!(folder = %folder.display(), "keeping the last certificate: {error:#}");
            }
        }
        usable.clone()
    }
}

impl Pem {
    fn read(folder: &Path) -> anyhow::Result<Self> {
        let read = |name| fs::read(folder.join(name)).with_context(|| format!("cannot read {name}"));
        Ok(Self { chain: read("tls.crt")?, key: read("tls.key")? })
    }

    fn acceptor(&self) -> anyhow::Result<TlsAcceptor> {
        let chain = CertificateDer::pem_slice_iter(&self.chain).collect::<Result<Vec<_>, _>>();
        let chain = chain.ok().filter(|it| !it.is_empty()).context("tls.crt holds no PEM certificate")?;
        // The parser's error may quote a line of the key.
        let key = PrivateKeyDer::from_pem_slice(&self.key).ok().context("tls.key holds no PEM key")?;
        let config = ServerConfig::builder_with_provider(Arc::new(default_provider()))
            .with_safe_default_protocol_versions()?
            .with_no_client_auth()
            .with_single_cert(chain, key)
            .context("tls.key is not a usable key for tls.crt")?;
        Ok(Arc::new(config).into())
    }
}

#[cfg(test)]
mod tests {
    use std::net::{Ipv4Addr, SocketAddr};

    use axum::Router;
    use axum::routing::get;
    use rcgen::{CertifiedKey, KeyPair};
    use rustls::{ClientConfig, RootCertStore};
    use tempfile::TempDir;
    use tokio::io::{AsyncReadExt, AsyncWriteExt};
    use tokio::net::TcpStream;
    use tokio_rustls::TlsConnector;
    use tokio_util::sync::CancellationToken;

    use super::*;
    use crate::Server;

    type Pair = CertifiedKey<KeyPair>;

    fn pair() -> Pair {
        rcgen::generate_simple_self_signed(["metrics.test".into()]).unwrap()
    }

    fn write(folder: &TempDir, certificate: &Pair, key: &Pair) {
        fs::write(folder.path().join("tls.crt"), certificate.cert.pem().replace('\n', "\r\n")).unwrap();
        fs::write(folder.path().join("tls.key"), key.signing_key.serialize_pem()).unwrap();
    }

    /// Whether a client that trusts only `pair` gets the page.
    async fn is_served_with(address: SocketAddr, pair: &Pair) -> bool {
        let mut roots = RootCertStore::empty();
        roots.add(pair.cert.der().clone()).unwrap();
        let config = ClientConfig::builder_with_provider(Arc::new(default_provider()));
        let config = config
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_root_certificates(roots)
            .with_no_client_auth();
        let (name, stream) = ("metrics.test".try_into().unwrap(), TcpStream::connect(address).await.unwrap());
        let Ok(mut stream) = TlsConnector::from(Arc::new(config)).connect(name, stream).await else {
            return false;
        };
        stream.write_all(b"GET / HTTP/1.1\r\nConnection: close\r\n\r\n").await.unwrap();
        let mut reply = String::new();
        stream.read_to_string(&mut reply).await.unwrap();
        reply.ends_with("\r\n\r\npage")
    }

    #[tokio::test]
    async fn a_new_certificate_serves_at_once_and_a_broken_one_never() {
        let (folder, old, new) = (TempDir::new().unwrap(), pair(), pair());
        write(&folder, &old, &old);
        let certificate = Certificate::in_folder(folder.path().into()).unwrap();
        let server = Server::bind((Ipv4Addr::LOCALHOST, 0).into()).unwrap().with_tls(certificate);
        let address = server.address();
        tokio::spawn(server.serve(Router::new().route("/", get(async || "page")), CancellationToken::new()));
        assert!(is_served_with(address, &old).await);

        write(&folder, &new, &old);
        assert!(is_served_with(address, &old).await, "half of a change");
        fs::remove_file(folder.path().join("tls.key")).unwrap();
        assert!(is_served_with(address, &old).await, "no key");

        write(&folder, &new, &new);
        assert!(is_served_with(address, &new).await);
        assert!(!is_served_with(address, &old).await);
    }

    #[test]
    fn unusable_files_are_named_at_the_start() {
        let folder = TempDir::new().unwrap();
        let error = || format!("{:#}", Certificate::in_folder(folder.path().into()).err().unwrap());
        assert!(error().contains("cannot read tls.crt"), "{}", error());
        write(&folder, &pair(), &pair());
        assert!(error().contains("not a usable key for tls.crt"), "{}", error());
        fs::write(folder.path().join("tls.crt"), "text").unwrap();
        assert!(error().contains("no PEM certificate"), "{}", error());
    }
}
