//! A forward proxy that leads only to the simulator. It opens no connection: it serves each request itself.

use std::io;
use std::sync::Arc;

use axum::response::{IntoResponse, Response};
use base64::prelude::*;
use http::header::{PROXY_AUTHENTICATE, PROXY_AUTHORIZATION};
use http::{Method, Request, StatusCode};
use hyper::body::Incoming;
use hyper::upgrade::OnUpgrade;
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::mpsc;

use super::connection::Site;
use super::{accept_forever, serve_http};

const TLS_HANDSHAKE: u8 = 0x16;

pub(super) async fn listen(listener: TcpListener, site: Site, login: Option<String>) {
    let expected: Option<Arc<str>> =
        login.map(|login| format!("Basic {}", BASE64_STANDARD.encode(login)).into());
    accept_forever(listener, move |stream| serve(stream, site.clone(), expected.clone())).await;
}

async fn serve(stream: TcpStream, site: Site, expected: Option<Arc<str>>) {
    let (tunnels, mut tunnel) = mpsc::channel(1);
    let forward_to = site.clone();
    serve_http(stream, move |request| answer(request, forward_to.clone(), expected.clone(), tunnels.clone()))
        .await;

    let Ok(upgrade) = tunnel.try_recv() else { return };
    let Ok(stream) = upgrade.await else { return };
    let mut stream = BufReader::new(TokioIo::new(stream));
    let secure = stream.fill_buf().await.is_ok_and(|start| start.first() == Some(&TLS_HANDSHAKE));
    site.serve(stream, secure, true).await;
}

async fn answer(
    mut request: Request<Incoming>,
    site: Site,
    expected: Option<Arc<str>>,
    tunnels: mpsc::Sender<OnUpgrade>,
) -> io::Result<Response> {
    let given = request.headers_mut().remove(PROXY_AUTHORIZATION);
    if expected.is_some_and(|expected| given.is_none_or(|given| given != *expected)) {
        let challenge = [(PROXY_AUTHENTICATE, r#"Basic realm="paddock-sim""#)];
        return Ok((StatusCode::PROXY_AUTHENTICATION_REQUIRED, challenge).into_response());
    }
    if request.method() == Method::CONNECT {
        tunnels.try_send(hyper::upgrade::on(&mut request)).map_err(|_| io::ErrorKind::InvalidInput)?;
        return Ok(StatusCode::OK.into_response());
    }
    if request.uri().scheme_str() != Some("http") {
        return Ok((StatusCode::BAD_REQUEST, "this is a proxy: send CONNECT or a whole http:// URL\n")
            .into_response());
    }
    site.answer(request, false, true).await
}
