//! The cluster that `./dev up` leaves running.

use std::fmt::Write;
use std::fs;
use std::mem::forget;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use paddock_sim::{App, Control, Tls, Webhook};
use serde_json::{Value, json};

use crate::cluster::{Cluster, Nodes};
use crate::net::{self, free_address};
use crate::process::{Process, command};
use crate::{Component, Paddock, checkout, classic, eventually, merged, random_secret};

/// Brings up whatever is missing in `folder`, and moves Paddock to the programs as they are built now.
pub fn up(folder: PathBuf, nodes: Nodes, with_paddock: bool) -> Result<Nodes> {
    let cluster = Arc::new(Cluster::lasting(folder, nodes)?);
    // A failure below leaves the cluster to be looked at, and for the next attempt.
    forget(cluster.clone());
    if !Process::is_running(&cluster.logs(), "simulator") {
        forget(start_simulator(&cluster)?);
    }
    checkout::kubectl_plugin()?;
    if with_paddock {
        let simulator = fs::read_to_string(cluster.folder().join("simulator.url"))?;
        let token = fs::read_to_string(cluster.folder().join("simulator.token"))?;
        let secret = fs::read_to_string(cluster.folder().join("webhook.secret"))?;
        let values = merged(&values(&simulator, &token)?, &classic::webhook_values(&secret));
        let paddock = Paddock::install(cluster.clone(), "paddock", &values, cluster.logs())?;
        let webhook = Webhook::new(&paddock.webhook_url()?, &secret);
        forget(paddock);
        // A Service takes a moment to lead to its pod.
        eventually(|| net::get(&webhook.url))?;
        net::runtime()?.block_on(Control::new(&simulator, &token)?.set_webhook(Some(webhook)))?;
    }
    Ok(cluster.nodes())
}

fn values(simulator: &str, token: &str) -> Result<Value> {
    let every_part = json!({
        "keyVault": {"authorityHost": simulator},
        "classic": {"statusHook": true, "allowKubernetesMode": true},
        "history": {"enabled": true},
    });
    let mut values = merged(&classic::values_for(simulator, token), &every_part);
    // The image's tag never changes, so this is what replaces a pod after a rebuild.
    for component in Component::ALL.into_iter().chain(Component::OPTIONAL) {
        let built = component.binary()?.metadata()?.modified()?.duration_since(std::time::UNIX_EPOCH)?;
        values[component.name()]["podAnnotations"] = json!({"built": built.as_secs().to_string()});
    }
    Ok(values)
}

/// Also writes the file `env`, which `./dev exec` reads.
fn start_simulator(cluster: &Cluster) -> Result<Process> {
    let (ip, token, app) = (cluster.host_ip(), format!("ghp_{}", random_secret()), App::generate()?);
    let (http, https, proxy) = (free_address(ip)?, free_address(ip)?, free_address(ip)?);
    let (tls, authority) = Tls::generate(&[&ip.to_string()])?;
    let (url, webhook_secret) = (format!("http://{http}"), random_secret());
    let save = |name: &str, content: &str| {
        let file = cluster.folder().join(name);
        fs::write(&file, content).map(|()| file.display().to_string())
    };

    let mut serve = command(checkout::binaries()?.join("paddock-sim"));
    serve.env("SIM_TOKEN", &token).arg("serve").args([
        format!("--listen={http}"),
        format!("--proxy-listen={proxy}"),
        format!("--tls-listen={https}"),
        format!("--tls-cert={}", save("simulator.crt", &tls.certificate)?),
        format!("--tls-key={}", save("simulator.key", &tls.key)?),
    ]);
    let mut simulator = Process::start(&cluster.logs(), "simulator", &mut serve)?;
    simulator.wait_until(|| net::get(&format!("{url}/healthz")))?;
    net::runtime()?.block_on(Control::new(&url, &token)?.add_app(&app))?;

    let mut env = format!("PATH={}:$PATH\n", quoted(&checkout::binaries()?.display().to_string()));
    for (name, value) in [
        ("KUBECONFIG", cluster.kubeconfig().display().to_string()),
        ("PADDOCK_VALUES", checkout::path("tests/paddock-values.yaml").display().to_string()),
        ("SIM_URL", url.clone()),
        ("SIM_TOKEN", token.clone()),
        ("SIM_WEBHOOK_SECRET", webhook_secret.clone()),
        ("SIM_HTTPS_URL", format!("https://{https}")),
        ("SIM_CA_FILE", save("simulator-ca.crt", &authority)?),
        ("SIM_PROXY_URL", format!("http://{proxy}")),
        ("SIM_APP_ID", app.id.to_string()),
        ("SIM_APP_CLIENT_ID", app.client_id),
        ("SIM_APP_INSTALLATION_ID", app.installation_id.to_string()),
        ("SIM_APP_KEY_FILE", save("app.key", &app.private_key)?),
    ] {
        writeln!(env, "export {name}={}", quoted(&value))?;
    }
    save("simulator.url", &url)?;
    save("simulator.token", &token)?;
    save("webhook.secret", &webhook_secret)?;
    save("env", &env)?;
    Ok(simulator)
}

fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}
