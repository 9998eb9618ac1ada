use std::process::Command;

use serde_json::json;

use super::Case;

pub const ALL_KEYS: &[&str] = &["ca.crt", "http_proxy", "https_proxy", "no_proxy"];
const LOCAL: &str =
    "localhost,127.0.0.1,$(KUBERNETES_SERVICE_HOST),kubernetes.default.svc,hookd.paddock-system.svc";

#[test]
fn a_proxy_and_a_ca_for_the_runner_and_its_sidecar() {
    insta::assert_snapshot!(Case { secret_keys: ALL_KEYS, ..Case::runner(json!({})) }.snapshot());
}

#[test]
fn a_proxy_for_docker_behind_sudo() {
    let case = Case::runner(json!({ "dockerdWithinRunnerContainer": true }));
    insta::assert_snapshot!(Case { secret_keys: &["https_proxy"], ..case }.snapshot());
}

#[test]
fn a_containers_own_proxy_wins_in_either_case_and_the_cluster_stays_direct() {
    let own =
        json!([{ "name": "HTTPS_PROXY", "value": "http://mine" }, { "name": "NO_PROXY", "value": "a" }]);
    let case = Case { secret_keys: ALL_KEYS, ..Case::runner(json!({ "env": own })) };
    assert_eq!(case.env("runner", "HTTPS_PROXY"), "http://mine");
    assert_eq!(case.env("runner", "https_proxy"), json!(null));
    assert_eq!(case.env("runner", "no_proxy"), format!("$(NO_PROXY),{LOCAL}"));
    assert_eq!(case.env("docker", "no_proxy"), format!("$(PADDOCK_NO_PROXY),{LOCAL}"));
}

#[cfg(target_os = "linux")]
#[test]
fn the_prepared_files_keep_what_the_image_had() {
    let folder = tempfile::tempdir().unwrap();
    let read = |path: &str| std::fs::read_to_string(folder.path().join(path)).unwrap_or_default();
    std::fs::write(folder.path().join("ca.crt"), "OURS").unwrap();

    let mut script = Command::new("/bin/sh");
    script.args(["-c", include_str!("../prepare.sh"), "prepare.sh", "ca.crt", "."]).current_dir(&folder);
    script.env_clear().env("PATH", "/usr/bin:/bin").env("HTTPS_PROXY", "http://a:$b@proxy").env("OTHER", "1");
    assert!(script.status().unwrap().success());

    let bundle = read("ca-certificates.crt");
    assert!(bundle.starts_with(&read("/etc/ssl/certs/ca-certificates.crt")) && bundle.ends_with("\nOURS"));
    let images = read("/etc/environment");
    let expected = images.lines().filter(|line| !line.is_empty()).chain(["HTTPS_PROXY=http://a:$b@proxy"]);
    assert_eq!(read("environment").lines().collect::<Vec<_>>(), expected.collect::<Vec<_>>());
}
