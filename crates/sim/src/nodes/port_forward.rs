//! The kubelet's `portForward` endpoint. A simulated pod has no network, so a local process stands in for it.

use axum::extract::ws::{Message, WebSocket, WebSocketUpgrade};
use axum::extract::{Path, Query, State};
use axum::response::Response;
use http::StatusCode;
use k8s_openapi::api::core::v1::Pod;
use kube::{Api, Client, ResourceExt};
use serde::Deserialize;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use super::node::ADDRESS;

/// The port on this machine's loopback at which that process listens.
const ANNOTATION: &str = "sim.paddock.run/local-port";
const DATA: u8 = 0;
const ERRORS: u8 = 1;

#[derive(Deserialize)]
pub(super) struct Asked {
    port: u16,
}

pub(super) async fn connect(
    State(client): State<Client>,
    Path((namespace, name)): Path<(String, String)>,
    Query(Asked { port }): Query<Asked>,
    upgrade: WebSocketUpgrade,
) -> Result<Response, StatusCode> {
    let pod = Api::<Pod>::namespaced(client, &namespace).get(&name).await.or(Err(StatusCode::NOT_FOUND))?;
    let local: u16 =
        pod.annotations().get(ANNOTATION).and_then(|it| it.parse().ok()).ok_or(StatusCode::NOT_FOUND)?;
    let process = TcpStream::connect((ADDRESS, local)).await.or(Err(StatusCode::BAD_GATEWAY))?;
    let upgrade = upgrade.protocols(["v4.channel.k8s.io"]);
    Ok(upgrade.on_upgrade(async move |socket| _ = relay(socket, process, port).await))
}

/// Each message begins with its channel, and each channel with the port's number.
async fn relay(mut socket: WebSocket, mut process: TcpStream, port: u16) -> anyhow::Result<()> {
    let on = |channel, bytes: &[u8]| Message::binary([&[channel], bytes].concat());
    for channel in [DATA, ERRORS] {
        socket.send(on(channel, &port.to_le_bytes())).await?;
    }
    loop {
        let mut read = Vec::with_capacity(32 * 1024);
        tokio::select! {
            message = socket.recv() => match message.transpose()? {
                Some(Message::Binary(bytes)) => process.write_all(bytes.get(1..).unwrap_or_default()).await?,
                Some(Message::Close(_)) | None => return Ok(()),
                Some(_) => {}
            },
            count = process.read_buf(&mut read) => match count? {
                0 => return Ok(socket.send(Message::Close(None)).await?),
                _ => socket.send(on(DATA, &read)).await?,
            },
        }
    }
}
