//! The controller's proxy and private CA, for the runner and its Docker. Both come from the runner's Secret.
//!
//! A classic image registers as soon as it starts and has no step that installs a CA, so all of this has to
//! be in place beforehand.

use paddock_api::Problem;
use paddock_api::names::secret_key::{CA_BUNDLE, HTTP_PROXY, HTTPS_PROXY, NO_PROXY};
use paddock_kube::Object;
use serde_json::{Map, Value, json};

use super::volumes::mount_at_free_path;
use super::{Blueprint, Mode};
use crate::template::{Template, from_secret, list, named, variable};

const CA_VOLUME: &str = "paddock-ca";
const CA_FOLDER: &str = "/etc/paddock/ca";
const PREPARED_VOLUME: &str = "paddock-network";
const PREPARED_FOLDER: &str = "/etc/paddock/network";

/// For the runner itself and OpenSSL, git, curl and Python. Each replaces the image's roots.
const BUNDLE_VARIABLES: [&str; 4] =
    ["SSL_CERT_FILE", "GIT_SSL_CAINFO", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE"];

type Container = Map<String, Value>;

pub fn add(
    pod: &mut Template,
    mut docker: Option<&mut Container>,
    blueprint: &Blueprint,
    secret_keys: &[&str],
) -> Result<(), Problem> {
    let has_ca = secret_keys.contains(&CA_BUNDLE);
    let has_proxy = secret_keys.contains(&HTTP_PROXY) || secret_keys.contains(&HTTPS_PROXY);
    if has_proxy {
        let proxy = Proxy { blueprint, secret_keys, windows: pod.is_windows() };
        proxy.add_to(&mut pod.runner)?;
        docker.iter_mut().try_for_each(|docker| proxy.add_to(docker))?;
    }
    if has_ca {
        mount_ca(pod, blueprint.runner.name_str())?;
    }
    if pod.is_windows() {
        return Ok(());
    }

    let proxy_behind_sudo = has_proxy && blueprint.mode(pod) == Mode::DockerInRunner;
    if has_ca || proxy_behind_sudo {
        prepare_files(pod)?;
    }
    if has_ca {
        [&mut pod.runner].into_iter().chain(docker).try_for_each(add_ca_to_system_roots)?;
        let bundle = format!("{PREPARED_FOLDER}/ca-certificates.crt");
        BUNDLE_VARIABLES.into_iter().try_for_each(|name| pod.default_env(variable(name, &bundle)))?;
    }
    if proxy_behind_sudo {
        // The image starts Docker through sudo, which drops the pod's variables and reads this file instead.
        let file =
            json!({ "name": PREPARED_VOLUME, "mountPath": "/etc/environment", "subPath": "environment" });
        mount_at_free_path(&mut pod.runner, file)?;
    }
    Ok(())
}

fn mount_ca(pod: &mut Template, secret: &str) -> Result<(), Problem> {
    let only_ca = json!({ "secretName": secret, "items": [{ "key": CA_BUNDLE, "path": CA_BUNDLE }] });
    list(&mut pod.spec, "volumes")?.push(json!({ "name": CA_VOLUME, "secret": only_ca }));
    list(&mut pod.runner, "volumeMounts")?
        .push(json!({ "name": CA_VOLUME, "mountPath": CA_FOLDER, "readOnly": true }));
    pod.default_env(variable("NODE_EXTRA_CA_CERTS", format!("{CA_FOLDER}/{CA_BUNDLE}")))
}

/// Docker trusts every file in this folder, whatever its environment.
fn add_ca_to_system_roots(container: &mut Container) -> Result<(), Problem> {
    let path = "/etc/ssl/certs/paddock-ca.pem";
    let mount = json!({ "name": CA_VOLUME, "mountPath": path, "subPath": CA_BUNDLE, "readOnly": true });
    mount_at_free_path(container, mount)
}

/// Adds an init container that joins the image's own files with ours.
fn prepare_files(pod: &mut Template) -> Result<(), Problem> {
    let prepared = json!({ "name": PREPARED_VOLUME, "mountPath": PREPARED_FOLDER });
    let ca = named(&pod.runner, "volumeMounts", CA_VOLUME);
    let container = json!({
        "name": "paddock-prepare",
        "command": ["/bin/sh", "-c", include_str!("prepare.sh")],
        "args": ["prepare.sh", format!("{CA_FOLDER}/{CA_BUNDLE}"), PREPARED_FOLDER],
        "volumeMounts": ca.into_iter().chain([&prepared]).collect::<Vec<_>>(),
    });
    let container = pod.like_runner(container, &["env"]);
    list(&mut pod.spec, "initContainers")?.push(container);
    list(&mut pod.spec, "volumes")?.push(json!({ "name": PREPARED_VOLUME, "emptyDir": {} }));
    list(&mut pod.runner, "volumeMounts")?.push(prepared);
    Ok(())
}

struct Proxy<'a> {
    blueprint: &'a Blueprint<'a>,
    secret_keys: &'a [&'a str],
    windows: bool,
}

impl Proxy<'_> {
    /// By reference, because a proxy's URL may hold its password. A container's own setting wins.
    fn add_to(&self, container: &mut Container) -> Result<(), Problem> {
        for key in [HTTP_PROXY, HTTPS_PROXY] {
            if self.secret_keys.contains(&key) && own_spelling(container, key).is_none() {
                self.set(container, key, self.reference(key, key))?;
            }
        }
        let mut listed = own_spelling(container, NO_PROXY);
        if listed.is_none() && self.secret_keys.contains(&NO_PROXY) {
            let name = listed.insert("PADDOCK_NO_PROXY".into());
            list(container, "env")?.push(self.reference(name, NO_PROXY));
        }
        let direct: Vec<_> =
            listed.map(|name| format!("$({name})")).into_iter().chain(self.local()).collect();
        self.set(container, NO_PROXY, variable(NO_PROXY, direct.join(",")))
    }

    /// The pod itself, the API server and hookd.
    fn local(&self) -> impl Iterator<Item = String> {
        let hookd = self.blueprint.hookd_url.and_then(|url| url.parse::<http::Uri>().ok());
        let hookd = hookd.and_then(|url| Some(url.host()?.to_owned()));
        let fixed = ["localhost", "127.0.0.1", "$(KUBERNETES_SERVICE_HOST)", "kubernetes.default.svc"];
        fixed.into_iter().map(str::to_owned).chain(hookd)
    }

    /// Programs differ in the case that they read. On Windows the two are one variable.
    fn set(&self, container: &mut Container, name: &str, lower_case: Value) -> Result<(), Problem> {
        let env = list(container, "env")?;
        env.push(lower_case);
        env.extend((!self.windows).then(|| variable(&name.to_uppercase(), format!("$({name})"))));
        Ok(())
    }

    fn reference(&self, variable: &str, key: &str) -> Value {
        from_secret(variable, self.blueprint.runner.name_str(), key)
    }
}

fn own_spelling(container: &Container, name: &str) -> Option<String> {
    [name.to_owned(), name.to_uppercase()].into_iter().find(|it| named(container, "env", it).is_some())
}
