//! The simulator's API server behaves as the real one, which `control_plane::api_server` holds to the same suite.

use paddock_sim::api_server::{ApiServer, Key};

#[tokio::test]
async fn the_api_server_in_memory_conforms() -> anyhow::Result<()> {
    let server = ApiServer::new(&paddock_api::crds(), 1, jiff::Timestamp::UNIX_EPOCH);
    server.create(&Key::new("namespaces", "", "ci"), &serde_json::json!({}))?;
    server.compact();
    paddock_tests::conformance::check(server.client("admin"), "ci").await
}
