//! The `paddock` command, where Paddock's services are pods.

use paddock_tests::checkout;

use crate::prelude::*;

scenarios![the_command_finds_an_installation_sound];

fn the_command_finds_an_installation_sound(s: &Scenario) -> Result<()> {
    s.serve("ci", &json!({}))?;
    let mut check = s.cluster.command(checkout::binaries()?.join("paddock"));
    let output = check.args(["check", "--wait", "2m", "-n", s.api.namespace()]).output()?;
    let text = String::from_utf8_lossy(&output.stdout);
    // Another scenario's privileged runner may be on the one node.
    let mut unpassed = text.lines().map(str::trim_start).filter(|line| line.starts_with(['✗', '!', '-']));
    ensure!(output.status.success() && unpassed.all(|line| line.starts_with("! Nodes")), "{text}");
    assert_mentions(&text, &["✓ hookd Service", "✓ runner namespaces", "reached from the cluster by 1 pool"]);
    Ok(())
}
