//! Reads a container's log, which goes with its pod.

use std::time::Duration;

use futures::{AsyncRead, AsyncReadExt};
use k8s_openapi::api::core::v1::Pod;
use kube::api::LogParams;
use paddock_kube::Object;

use crate::cluster::Cluster;

const DEADLINE: Duration = Duration::from_secs(4);
/// The runner prints some dozens of diagnostic lines after the one that names its job.
const TAIL_LINES: u8 = 200;
const MAX_BYTES: u32 = 256 * 1024;

/// `pod` is the pod or its runner, which have one name.
pub async fn tail(cluster: &Cluster, pod: &impl Object, container: &str) -> Option<String> {
    read(cluster, pod, container, Some(TAIL_LINES.into())).await
}

/// Whether the log has more lines than this tail of it.
pub fn is_cut(tail: &str) -> bool {
    tail.lines().count() >= TAIL_LINES.into()
}

/// Whether this head of a log is all of it.
pub fn is_whole(head: &str) -> bool {
    head.len() < MAX_BYTES as usize
}

/// Each line begins with the time at which the node received it.
pub async fn head(cluster: &Cluster, pod: &impl Object, container: &str) -> Option<String> {
    read(cluster, pod, container, None).await
}

async fn read(
    cluster: &Cluster,
    pod: &impl Object,
    container: &str,
    tail_lines: Option<i64>,
) -> Option<String> {
    let params = LogParams {
        container: Some(container.to_owned()),
        tail_lines,
        timestamps: tail_lines.is_none(),
        limit_bytes: Some(MAX_BYTES.into()),
        ..LogParams::default()
    };
    let pods = cluster.api::<Pod>(pod.namespace_str());
    let read = async { text(Box::pin(pods.log_stream(pod.name_str(), &params).await.ok()?)).await };
    tokio::time::timeout(DEADLINE, read).await.ok()?
}

/// The limit is kept here too, since only the node applies it. A log need not be UTF-8, and the limit may cut a
/// character in two.
async fn text(stream: impl AsyncRead + Unpin) -> Option<String> {
    let mut log = Vec::new();
    stream.take(u64::from(MAX_BYTES)).read_to_end(&mut log).await.ok()?;
    Some(String::from_utf8_lossy(&log).into_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn an_endless_log_is_cut_off() {
        assert_eq!(text(futures::io::repeat(b'a')).await.map(|log| log.len()), Some(256 * 1024));
    }
}
