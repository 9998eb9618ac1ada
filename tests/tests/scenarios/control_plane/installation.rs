//! Other ways to install Paddock.

use paddock_tests::checkout;
use paddock_tests::process::Run;

use crate::prelude::*;

scenarios![the_crds_fit_a_client_side_apply, rights_in_the_watched_namespaces_suffice];

/// That kind of apply copies each object into an annotation, which ARC's CRDs overflow.
fn the_crds_fit_a_client_side_apply(s: &Scenario) -> Result<()> {
    let mut apply = s.cluster.command("kubectl");
    apply.args(["apply", "--server-side=false", "--dry-run=server", "--filename"]);
    assert_eq!(apply.arg(checkout::path("charts/paddock/files/crds")).run()?.lines().count(), 10);

    s.serve("ci", &json!({"minRunners": 0, "maxRunners": 7}))?;
    let table =
        s.cluster.command("kubectl").args(["get", "autoscalingrunnersets", "-n", s.api.namespace()]).run()?;
    assert_mentions(&table, &["MINIMUM RUNNERS", "MAXIMUM RUNNERS", "CURRENT RUNNERS", " 7 ", "True"]);
    Ok(())
}

fn rights_in_the_watched_namespaces_suffice(s: &Scenario) -> Result<()> {
    s.paddock.upgrade(&json!({"watchNamespaces": [s.api.namespace()], "extraArgs": []}))?;
    for component in Component::ALL {
        assert!(s.cluster.api.find(kinds::CLUSTER_ROLES, &s.paddock.name_of(component))?.is_none());
    }
    run_reported_job(s, &s.serve("ci", &json!({"jobHooks": {"enabled": true}}))?)?;
    s.uninstall("ci")?;
    s.no_trace_left()
}
