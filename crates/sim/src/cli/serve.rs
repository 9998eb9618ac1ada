//! `paddock-sim serve`.

use std::net::SocketAddr;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::Args;
use clap::builder::NonEmptyStringValueParser;
use paddock_sim::{Options, Settings, Simulator, Tls, Webhook};
use serde_json::json;

#[derive(Args)]
pub struct Serve {
    /// Address for plain HTTP; port 0 picks a free one
    #[arg(long, default_value = "127.0.0.1:8080")]
    listen: SocketAddr,
    /// A personal access token to accept, which is also the key to the remote control
    #[arg(long, env = "SIM_TOKEN", hide_env_values = true, value_parser = NonEmptyStringValueParser::new())]
    token: String,
    /// Address for HTTPS
    #[arg(long, requires_all = ["tls_cert", "tls_key"])]
    tls_listen: Option<SocketAddr>,
    /// PEM file with the certificate chain
    #[arg(long, requires = "tls_listen")]
    tls_cert: Option<PathBuf>,
    /// PEM file with the private key
    #[arg(long, requires = "tls_listen")]
    tls_key: Option<PathBuf>,
    /// Address for a forward proxy that leads to this simulator, whatever host is asked for
    #[arg(long)]
    proxy_listen: Option<SocketAddr>,
    /// The login that the proxy demands
    #[arg(long, value_name = "USER:PASSWORD", requires = "proxy_listen")]
    proxy_login: Option<String>,
    /// Where to send workflow_job events, signed with SIM_WEBHOOK_SECRET if that is set
    #[arg(long)]
    webhook_url: Option<String>,
    #[command(flatten, next_help_heading = "Behaviour")]
    settings: Settings,
}

impl Serve {
    /// Starts the simulator and prints its URLs.
    pub async fn start(self) -> Result<Simulator> {
        let https = match (self.tls_listen, self.tls_cert, self.tls_key) {
            (Some(address), Some(certificate), Some(key)) => {
                Some((address, Tls { certificate: read(&certificate)?, key: read(&key)? }))
            }
            _ => None,
        };
        let simulator = Simulator::start(Options {
            listen: self.listen,
            https,
            proxy: self.proxy_listen,
            proxy_login: self.proxy_login,
            token: self.token.trim().to_owned(),
            webhook: self.webhook_url.map(|url| webhook(url, false)),
            settings: self.settings,
        })
        .await?;
        let urls = json!({ "url": simulator.url(), "httpsUrl": simulator.https_url(), "proxyUrl": simulator.proxy_url() });
        crate::print(&urls.to_string())?;
        Ok(simulator)
    }
}

pub fn webhook(url: String, form: bool) -> Webhook {
    Webhook {
        url,
        secret: std::env::var("SIM_WEBHOOK_SECRET").ok().filter(|secret| !secret.is_empty()),
        form,
    }
}

fn read(file: &Path) -> Result<String> {
    std::fs::read_to_string(file).with_context(|| format!("cannot read {}", file.display()))
}
