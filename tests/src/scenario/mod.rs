//! What one scenario works with.

mod accuracy;
mod beside;
mod bound;
mod classic;
mod classic_promises;
mod history;
mod node_group;
mod promises;
mod records;
mod report;
mod scale_set;
mod sharing;
mod stage;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, ensure};
use parking_lot::Mutex;
use serde_json::{Value, json};

use self::history::History;
pub use self::history::Verb;
use self::node_group::NodeGroup;
pub use self::scale_set::{Pool, ScaleSet, pod_template};
pub use self::sharing::Team;
pub use self::stage::{Stage, Values};
use crate::cluster::kinds::{
    ACCESS_REVIEWS, LISTENERS, PODS, POOLS, ROLE_BINDINGS, ROLES, RUNNERS, SCALE_SETS, SECRETS,
};
use crate::cluster::{Api, Audit, Cluster, FIELD_MANAGER, Kind, Object, Request, names};
use crate::helm::{Release, merged};
use crate::{Component, GitHub, Paddock, checkout, eventually};

/// Something that the final checks would otherwise count against Paddock.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exception {
    /// The scenario takes a right away, or has admission refuse pods.
    ForbiddenRequests,
    /// The scenario itself makes a job fail.
    FailedJobs,
    /// The scenario makes it impossible to remove things at GitHub.
    LeftAtGitHub,
    /// The scenario writes pools, runners or statuses in Paddock's place, and checks their bounds itself.
    ForgedObjects,
}

pub struct Scenario {
    /// The scenario's own namespace, where its runners live.
    pub api: Api,
    pub github: GitHub,
    pub history: History,
    pub paddock: Arc<Paddock>,
    pub cluster: Arc<Cluster>,
    /// For files that the scenario needs.
    pub folder: PathBuf,
    audit: Audit,
    releases: Mutex<Vec<Release>>,
    exceptions: Mutex<Vec<Exception>>,
    node_group: Mutex<Option<NodeGroup>>,
}

impl Scenario {
    fn begin(
        cluster: Arc<Cluster>,
        api: Api,
        github: GitHub,
        paddock: Arc<Paddock>,
        audit: Audit,
        folder: PathBuf,
    ) -> Result<Self> {
        let history = History::record(&api, &paddock.api, &github)?;
        let (releases, exceptions, node_group) = Default::default();
        Ok(Self { api, github, history, paddock, cluster, folder, audit, releases, exceptions, node_group })
    }

    pub fn expect(&self, exception: Exception) {
        self.exceptions.lock().push(exception);
    }

    fn expects(&self, exception: Exception) -> bool {
        self.exceptions.lock().contains(&exception)
    }

    /// The URL of `ORG`, `OWNER/REPOSITORY` or `enterprises/NAME`.
    pub fn url_of(&self, scope: &str) -> String {
        format!("{}/{scope}", self.github.url)
    }

    /// Installs `charts/paddock-runners` and waits until the scale set is ready.
    ///
    /// `values` are laid over the least that works: the organisation `acme`, a token and the stand-in runner.
    pub fn serve(&self, name: &str, values: &Value) -> Result<ScaleSet<'_>> {
        let set = self.install(name, values)?;
        set.wait_until_ready()?;
        Ok(set)
    }

    /// Like [`Self::serve`], without waiting.
    pub fn install(&self, name: &str, values: &Value) -> Result<ScaleSet<'_>> {
        self.install_in(&self.api, name, values)
    }

    fn install_in<'a>(&'a self, api: &'a Api, name: &str, values: &Value) -> Result<ScaleSet<'a>> {
        let (account, namespace) =
            (self.paddock.name_of(Component::Controller), self.paddock.api.namespace());
        let controller = if namespace == "paddock-system" {
            json!({})
        } else {
            json!({"controllerServiceAccount": {"name": account, "namespace": namespace}})
        };
        self.install_chart_in(
            api,
            &checkout::path("charts/paddock-runners"),
            name,
            &merged(&controller, values),
        )
    }

    /// Installs or upgrades a release of any scale-set chart.
    pub fn install_chart(&self, chart: &Path, name: &str, values: &Value) -> Result<ScaleSet<'_>> {
        self.install_chart_in(&self.api, chart, name, values)
    }

    fn install_chart_in<'a>(
        &'a self,
        api: &'a Api,
        chart: &Path,
        name: &str,
        values: &Value,
    ) -> Result<ScaleSet<'a>> {
        let release = Release { name: name.into(), namespace: api.namespace().into(), chart: chart.into() };
        let least = self.least_settings(&json!({"github_token": self.github.token}));
        release.apply(&self.cluster, &merged(&least, values), false)?;
        self.releases.lock().push(release);
        Ok(ScaleSet::new(self, name).within(api))
    }

    /// Creates an AutoscalingRunnerSet without a chart. Unless `spec` names a Secret, it gets one of its own
    /// name.
    pub fn create(&self, name: &str, spec: &Value) -> Result<ScaleSet<'_>> {
        if spec["githubConfigSecret"].is_null() {
            self.put_secret(name, &json!({"github_token": self.github.token}))?;
        }
        let object = json!({
            "apiVersion": "actions.github.com/v1alpha1",
            "kind": "AutoscalingRunnerSet",
            "metadata": {"name": name},
            "spec": merged(&self.least_settings(&name.into()), spec),
        });
        self.api.create(SCALE_SETS, &object)?;
        Ok(ScaleSet::new(self, name))
    }

    fn least_settings(&self, secret: &Value) -> Value {
        json!({
            "githubConfigUrl": self.url_of("acme"),
            "githubConfigSecret": secret,
            "template": pod_template(&json!({}), &json!({})),
        })
    }

    /// Lets Paddock run scale sets here that no chart has granted it the rights for.
    pub fn allow_plain_sets(&self) -> Result<()> {
        self.paddock.upgrade(&json!({"runnerNamespaces": [self.api.namespace()]}))
    }

    /// Asks the API server whether a ServiceAccount may do something here, such as `update pods/status`.
    pub fn may(&self, account: &Object, verb: &str, resource: &str) -> Result<bool> {
        let user =
            format!("system:serviceaccount:{}:{}", account.text("/metadata/namespace"), account.name());
        let (resource, subresource) = resource.split_once('/').unwrap_or((resource, ""));
        let (resource, group) = resource.split_once('.').unwrap_or((resource, ""));
        let attributes = json!({
            "namespace": self.api.namespace(),
            "verb": verb,
            "group": group,
            "resource": resource,
            "subresource": subresource,
        });
        let review = json!({"spec": {"user": user, "resourceAttributes": attributes}});
        Ok(self.cluster.api.create(ACCESS_REVIEWS, &review)?["status"]["allowed"] == true)
    }

    /// Creates a Secret, or replaces what it holds.
    pub fn put_secret(&self, name: &str, data: &Value) -> Result<()> {
        put_secret(&self.api, name, data)
    }

    /// Runs `helm uninstall` and returns at once.
    pub fn begin_uninstall(&self, name: &str) -> Result<()> {
        self.run_uninstall(name, false)
    }

    /// Runs `helm uninstall --wait`.
    pub fn uninstall(&self, name: &str) -> Result<()> {
        self.run_uninstall(name, true)
    }

    fn run_uninstall(&self, name: &str, wait: bool) -> Result<()> {
        let release = self.releases.lock().extract_if(.., |release| release.name == name).last();
        release.map_or(Ok(()), |release| release.uninstall(&self.cluster, wait))
    }

    /// What Paddock's ServiceAccounts have asked of the API server, other than for other scenarios.
    pub fn requests(&self) -> Result<Vec<Request>> {
        let mut requests = self.audit.requests_from(self.paddock.api.namespace())?;
        let ours = ["", self.api.namespace(), self.paddock.api.namespace()];
        requests.retain(|request| ours.contains(&request.namespace.as_str()));
        Ok(requests)
    }

    /// Waits until no runner has a pod, a Secret, an EphemeralRunner or a registration.
    pub fn nothing_left(&self) -> Result<()> {
        eventually(|| {
            self.check_none(PODS, |_| true)?;
            self.check_none(RUNNERS, |_| true)?;
            self.check_none(SECRETS, |secret| !secret.text("/data/jitToken").is_empty())?;
            self.check_no_classic_runner()?;
            let registered = self.github.state()?.runners;
            ensure!(
                registered.is_empty() || self.expects(Exception::LeftAtGitHub),
                "GitHub has {registered:?}"
            );
            Ok(())
        })
    }

    /// Waits until the scale sets have gone with everything that they brought, here and at GitHub.
    pub fn no_trace_left(&self) -> Result<()> {
        let not_the_scenarios =
            |object: &Object| object.text("/metadata/managedFields/0/manager") != FIELD_MANAGER;
        self.nothing_left()?;
        eventually(|| {
            for kind in [SCALE_SETS, POOLS] {
                self.check_none(kind, |_| true)?;
            }
            self.check_none(SECRETS, not_the_scenarios)?;
            for kind in [ROLES, ROLE_BINDINGS] {
                self.check_none(kind, |it| {
                    it.label("app.kubernetes.io/name") != "paddock" && not_the_scenarios(it)
                })?;
            }
            self.check_no_listener()?;
            let sets = self.github.state()?.scale_sets;
            ensure!(sets.is_empty() || self.expects(Exception::LeftAtGitHub), "GitHub has {sets:?}");
            Ok(())
        })
    }

    fn check_none(&self, kind: Kind, counts: impl Fn(&Object) -> bool) -> Result<()> {
        let mut left = self.api.list(kind)?;
        left.retain(|object| counts(object) || object.is_deleting());
        ensure!(left.is_empty(), "{} are left: {:?}", kind.plural, names(&left));
        Ok(())
    }

    /// Listeners live in Paddock's namespace, each with a copy of its credential.
    fn check_no_listener(&self) -> Result<()> {
        for listener in self.history.objects(LISTENERS) {
            if listener.text("/spec/autoscalingRunnerSetNamespace") != self.api.namespace() {
                continue;
            }
            for (kind, name) in
                [(LISTENERS, listener.name()), (SECRETS, &format!("{}-config", listener.name()))]
            {
                ensure!(self.paddock.api.find(kind, name)?.is_none(), "{}/{name} is left", kind.plural);
            }
        }
        Ok(())
    }

    /// Every scenario ends by deleting its scale sets from whatever state it put them in.
    fn finish(&self) -> Result<()> {
        promises::no_credential_in_metrics(self)?;
        self.delete_classic_objects()?;
        // Those without a chart go first, since they may be living on a chart's rights.
        for set in self.api.list(SCALE_SETS)? {
            if set.label("app.kubernetes.io/managed-by") != "Helm" {
                ScaleSet::new(self, set.name()).delete()?;
            }
        }
        let releases = std::mem::take(&mut *self.releases.lock());
        releases.iter().try_for_each(|release| release.uninstall(&self.cluster, false))?;
        self.no_trace_left()?;
        promises::check(self)
    }
}

fn put_secret(api: &Api, name: &str, data: &Value) -> Result<()> {
    let secret = json!({"metadata": {"name": name}, "data": null, "stringData": data});
    match api.find(SECRETS, name)? {
        Some(_) => api.patch(SECRETS, name, &secret).map(drop),
        None => api.create(SECRETS, &secret).map(drop),
    }
}
