//! `/metrics`, and who may read it.

use std::fs;
use std::net::SocketAddr;
use std::path::PathBuf;

use anyhow::{Context, ensure};
use aws_lc_rs::constant_time::verify_slices_are_equal;
use axum::Router;
use axum::extract::State;
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use http::header::{AUTHORIZATION, CONTENT_TYPE, WWW_AUTHENTICATE};
use http::{HeaderMap, StatusCode};
use tokio_util::sync::CancellationToken;

use super::Metrics;
use crate::server::{Certificate, Server};

/// Nothing slows down guessing.
const SHORTEST_TOKEN: usize = 16;

#[derive(Clone, Debug, Default, clap::Args)]
#[command(about = None, long_about = None)]
pub(crate) struct Exposure {
    /// Serve /metrics here over HTTPS, and not beside the probes
    #[arg(long = "metrics-tls-addr", value_name = "ADDRESS")]
    tls_addr: Option<SocketAddr>,

    /// A folder with tls.crt and tls.key, which may change at any time [default: a self-signed certificate]
    #[arg(long = "metrics-cert-dir", value_name = "FOLDER", requires = "tls_addr")]
    cert_dir: Option<PathBuf>,

    /// A file with the bearer token that a scrape must bring, which may change at any time
    #[arg(long = "metrics-token-file", value_name = "FILE")]
    token_file: Option<PathBuf>,
}

#[derive(Clone)]
struct Endpoint {
    metrics: Metrics,
    token_file: Option<TokenFile>,
}

impl Exposure {
    /// Returns the routes to serve beside the probes: none, if the metrics have a server of their own.
    pub fn serve(self, metrics: Metrics) -> anyhow::Result<Router> {
        let router = self.router(metrics)?;
        let Some(address) = self.tls_addr else { return Ok(router) };
        let certificate = self.cert_dir.map_or_else(Certificate::self_signed, Certificate::in_folder)?;
        let server = Server::bind(address)?.with_tls(certificate);
        tracing::info!(metrics_tls_addr = %server.address(), "serving metrics over HTTPS");
        tokio::spawn(server.serve(router, CancellationToken::new()));
        Ok(Router::new())
    }

    fn router(&self, metrics: Metrics) -> anyhow::Result<Router> {
        let token_file = self.token_file.clone().map(TokenFile);
        token_file.as_ref().map(TokenFile::read).transpose()?;
        Ok(Router::new().route("/metrics", get(scrape)).with_state(Endpoint { metrics, token_file }))
    }
}

async fn scrape(State(endpoint): State<Endpoint>, headers: HeaderMap) -> Response {
    match endpoint.token_file.map_or(Ok(true), |file| file.admits(&headers)) {
        Ok(true) => {}
        Ok(false) => {
            let challenge = [(WWW_AUTHENTICATE, "Bearer")];
            return (StatusCode::UNAUTHORIZED, challenge, "the metrics need their bearer token\n")
                .into_response();
        }
        Err(error) => return (StatusCode::SERVICE_UNAVAILABLE, format!("{error}\n")).into_response(),
    }
    match endpoint.metrics.render() {
        Ok(page) => ([(CONTENT_TYPE, prometheus::TEXT_FORMAT)], page).into_response(),
        Err(error) => (StatusCode::INTERNAL_SERVER_ERROR, error.to_string()).into_response(),
    }
}

/// Unlike a TokenReview, a shared token needs no cluster-wide right.
#[derive(Clone)]
struct TokenFile(PathBuf);

impl TokenFile {
    fn read(&self) -> anyhow::Result<String> {
        let path = self.0.display();
        let text = fs::read_to_string(&self.0);
        let text = text.with_context(|| format!("cannot read the metrics' token from {path}"))?;
        let token = text.trim();
        ensure!(
            token.len() >= SHORTEST_TOKEN,
            "the token in {path} needs at least {SHORTEST_TOKEN} characters"
        );
        Ok(token.to_owned())
    }

    fn admits(&self, headers: &HeaderMap) -> anyhow::Result<bool> {
        let offered = headers.get(AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
        let Some((_, offered)) = offered.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")) else {
            return Ok(false);
        };
        Ok(verify_slices_are_equal(offered.trim().as_bytes(), self.read()?.as_bytes()).is_ok())
    }
}

#[cfg(test)]
mod tests {
    use axum::body::{Body, to_bytes};
    use tempfile::NamedTempFile;
    use tower::ServiceExt;

    use super::*;
    use crate::metrics::Definition;

    const OLD: &str = "the-token-of-yesterday";
    const NEW: &str = "the-token-of-this-morning";

    fn metrics() -> Metrics {
        Metrics::new("test").unwrap()
    }

    async fn fetch(router: &Router, authorization: &str) -> (u16, String) {
        let request = http::Request::get("/metrics").header(AUTHORIZATION, authorization);
        let reply = router.clone().oneshot(request.body(Body::empty()).unwrap()).await.unwrap();
        let (head, body) = reply.into_parts();
        (head.status.as_u16(), String::from_utf8(to_bytes(body, usize::MAX).await.unwrap().into()).unwrap())
    }

    fn guarded_by(file: &NamedTempFile) -> anyhow::Result<Router> {
        Exposure { token_file: Some(file.path().into()), ..Exposure::default() }.serve(metrics())
    }

    #[tokio::test]
    async fn the_page_includes_families_gathered_elsewhere() {
        let (jobs, unused) = (Definition::counter("jobs", &["set"], "-"), Definition::gauge("no", &[], "-"));
        let metrics = metrics();
        metrics.add_source(Box::new(move || {
            [jobs.sampled([(["ci".into()], 7)]), unused.sampled(None::<([String; 0], _)>)].concat()
        }));

        let (status, page) = fetch(&Exposure::default().serve(metrics).unwrap(), "").await;
        assert_eq!(status, 200);
        assert!(page.contains("# TYPE jobs counter\njobs{set=\"ci\"} 7\n"), "{page}");
        assert!(page.contains("paddock_build_info{component=\"test\""), "{page}");
    }

    #[tokio::test]
    async fn only_the_token_now_in_the_file_is_admitted() {
        let file = NamedTempFile::new().unwrap();
        fs::write(&file, format!("{OLD}\r\n")).unwrap();
        let router = guarded_by(&file).unwrap();
        let status = async |authorization: &str| fetch(&router, authorization).await.0;
        assert_eq!(status(&format!("bearer  {OLD}")).await, 200);
        for wrong in ["", "Bearer ", OLD, &format!("Basic {OLD}"), &format!("Bearer {OLD}x")] {
            assert_eq!(status(wrong).await, 401, "{wrong}");
        }

        fs::write(&file, NEW).unwrap();
        assert_eq!(status(&format!("Bearer {OLD}")).await, 401);
        assert_eq!(status(&format!("Bearer {NEW}")).await, 200);

        fs::write(&file, "\n").unwrap();
        assert_eq!(status("Bearer ").await, 503);
        assert!(guarded_by(&file).unwrap_err().to_string().contains("at least 16 characters"));
    }

    #[tokio::test]
    async fn with_tls_there_is_no_plain_page() {
        let exposure = Exposure { tls_addr: Some(([127, 0, 0, 1], 0).into()), ..Exposure::default() };
        assert_eq!(fetch(&exposure.serve(metrics()).unwrap(), "").await.0, 404);
    }
}
