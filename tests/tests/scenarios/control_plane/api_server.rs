//! The real API server passes the suite that the simulator's is held to.

use kube::config::{Config, KubeConfigOptions, Kubeconfig};
use paddock_tests::cluster::kinds::NAMESPACES;
use paddock_tests::{conformance, net};

use crate::prelude::*;

scenarios![the_real_api_server_conforms];

/// It works in a namespace that no installation of Paddock watches.
fn the_real_api_server_conforms(s: &Scenario) -> Result<()> {
    let api = s.cluster.api.create_namespace("conformance")?;
    let kubeconfig = Kubeconfig::read_from(s.cluster.kubeconfig())?;
    let outcome = net::runtime()?.block_on(async {
        let mut config = Config::from_custom_kubeconfig(kubeconfig, &KubeConfigOptions::default()).await?;
        config.proxy_url = None;
        Box::pin(conformance::check(config.try_into()?, api.namespace())).await
    });
    outcome.and(s.cluster.api.delete(NAMESPACES, api.namespace()))
}
