//! Just enough of Docker for a pod in dind mode to start: a daemon that answers, and a client that asks.

use std::fs::{self, Permissions};
use std::os::unix::fs::{FileTypeExt, PermissionsExt, chown};
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use axum::routing::get;
use axum::{Json, Router};
use serde_json::json;
use tokio::net::UnixListener;

const DEFAULT_HOST: &str = "unix:///var/run/docker.sock";
const REQUEST_DEADLINE: Duration = Duration::from_secs(10);

/// Takes `--host` and `--group` as dockerd does, and ignores every other argument.
pub async fn daemon(arguments: &[String]) -> Result<()> {
    let socket = values(arguments, &["--host", "-H"]).find_map(socket_path).or(socket_path(DEFAULT_HOST));
    let socket = socket.context("--host must be a unix:// address")?;
    // A restarted container finds its predecessor's socket in the shared volume.
    if fs::metadata(socket).is_ok_and(|file| file.file_type().is_socket()) {
        fs::remove_file(socket)?;
    }
    socket.parent().map(fs::create_dir_all).transpose()?;
    let listener =
        UnixListener::bind(socket).with_context(|| format!("cannot listen on {}", socket.display()))?;
    fs::set_permissions(socket, Permissions::from_mode(0o660))?;
    if let Some(group) = values(arguments, &["--group", "-G"]).find_map(|group| group.parse().ok()) {
        chown(socket, None, Some(group))
            .with_context(|| format!("cannot give the socket to group {group}"))?;
    }
    let api = Router::new()
        .route("/_ping", get(|| async { "OK" }))
        .route("/info", get(|| async { Json(json!({ "Containers": 0, "ServerVersion": "stand-in" })) }))
        .route("/containers/json", get(|| async { Json(json!([])) }));
    // Docker's own client puts the API's version first.
    let api = api.clone().nest("/{version}", api);
    crate::print(&format!("API listen on {}", socket.display()))?;
    Ok(axum::serve(listener, api).await?)
}

pub async fn client(arguments: &[String]) -> Result<()> {
    let (route, report) = match arguments.first().map(String::as_str) {
        Some("info") => ("info", "Server:\n Containers: 0\n Server Version: stand-in"),
        Some("ps") => {
            ("containers/json", "CONTAINER ID   IMAGE   COMMAND   CREATED   STATUS   PORTS   NAMES")
        }
        _ => bail!("this stand-in knows only `docker info` and `docker ps`"),
    };
    let host = std::env::var("DOCKER_HOST").unwrap_or_else(|_| DEFAULT_HOST.to_owned());
    let socket = socket_path(&host).context("DOCKER_HOST must be a unix:// address")?;
    let http = reqwest::Client::builder().no_proxy().tls_certs_only([]).unix_socket(socket).build()?;
    let reply = http.get(format!("http://docker/{route}")).timeout(REQUEST_DEADLINE).send().await;
    reply.and_then(reqwest::Response::error_for_status).with_context(|| {
        format!("Cannot connect to the Docker daemon at {host}. Is the docker daemon running?")
    })?;
    crate::print(report)
}

fn socket_path(host: &str) -> Option<&Path> {
    host.strip_prefix("unix://").map(Path::new)
}

/// The values of a flag, written as `FLAG=VALUE` or `FLAG VALUE`.
fn values<'a>(arguments: &'a [String], names: &'a [&str]) -> impl Iterator<Item = &'a str> {
    arguments.iter().enumerate().filter_map(|(index, argument)| match argument.split_once('=') {
        Some((name, value)) => names.contains(&name).then_some(value),
        None => arguments.get(index + 1).filter(|_| names.contains(&argument.as_str())).map(String::as_str),
    })
}
