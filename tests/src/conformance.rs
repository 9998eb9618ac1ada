//! What Paddock relies on an API server for. The real one and the simulator's must both pass.

use std::fmt::Debug;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use futures::{AsyncBufReadExt, TryStreamExt};
use kube::api::{
    ApiResource, DeleteParams, DynamicObject, GroupVersionKind, ListParams, LogParams, Patch, PatchParams,
    PostParams, Preconditions, WatchParams,
};
use kube::core::Request;
use kube::{Api, Client, ResourceExt};
use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::merged;

/// The garbage collector of a busy cluster may take this long.
const TIMEOUT: Duration = Duration::from_mins(1);
const HOLD: &str = "paddock.run/conformance";

/// Works in an empty namespace that nothing else acts on. Version 1 must have been compacted.
pub async fn check(client: Client, namespace: &str) -> Result<()> {
    let suite = Suite { client, namespace: namespace.to_owned(), differences: Mutex::default() };
    suite.creation().await.context("creation")?;
    suite.updates().await.context("updates")?;
    suite.status().await.context("status")?;
    suite.patches().await.context("patches")?;
    suite.lists().await.context("lists")?;
    suite.watches().await.context("watches")?;
    suite.deletion().await.context("deletion")?;
    suite.pods().await.context("pods")?;
    suite.admission().await.context("admission")?;
    suite.background_collection().await.context("background collection")?;
    suite.foreground_collection().await.context("foreground collection")?;
    suite.other_kinds().await.context("other kinds")?;
    let differences = suite.differences.into_inner();
    ensure!(differences.is_empty(), "{}", differences.join("\n"));
    Ok(())
}

struct Suite {
    client: Client,
    namespace: String,
    differences: Mutex<Vec<String>>,
}

/// The objects of one kind, as JSON.
struct Objects {
    api: Api<DynamicObject>,
    /// What every new object has.
    least: Value,
}

impl Objects {
    async fn create(&self, name: &str, fields: Value) -> kube::Result<Value> {
        self.create_with(name, fields, &PostParams::default()).await
    }

    async fn create_with(&self, name: &str, fields: Value, params: &PostParams) -> kube::Result<Value> {
        let object = merged(&merged(&self.least, &json!({"metadata": {"name": name}})), &fields);
        Ok(json!(self.api.create(params, &decode(object)?).await?))
    }

    async fn get(&self, name: &str) -> kube::Result<Value> {
        Ok(json!(self.api.get_opt(name).await?))
    }

    async fn replace(&self, name: &str, object: Value) -> kube::Result<Value> {
        Ok(json!(self.api.replace(name, &PostParams::default(), &decode(object)?).await?))
    }

    async fn merge(&self, name: &str, patch: Value) -> kube::Result<Value> {
        self.patch(name, Patch::Merge(patch)).await
    }

    async fn patch(&self, name: &str, patch: Patch<Value>) -> kube::Result<Value> {
        Ok(json!(self.api.patch(name, &PatchParams::default(), &patch).await?))
    }

    async fn patch_status(&self, name: &str, patch: Patch<Value>) -> kube::Result<Value> {
        Ok(json!(self.api.patch_status(name, &PatchParams::default(), &patch).await?))
    }

    /// Gives null if the answer is a `Status`.
    async fn delete(&self, name: &str, params: DeleteParams) -> kube::Result<Value> {
        Ok(json!(self.api.delete(name, &params).await?.left()))
    }

    async fn names(&self, params: &ListParams) -> kube::Result<Vec<String>> {
        Ok(self.api.list(params).await?.iter().map(ResourceExt::name_any).collect())
    }

    async fn wait(&self, name: &str, until: impl Fn(&Value) -> bool) -> Result<Value> {
        let deadline = tokio::time::Instant::now() + TIMEOUT;
        loop {
            match self.get(name).await? {
                object if until(&object) => return Ok(object),
                object if tokio::time::Instant::now() > deadline => bail!("{name} stays as it is: {object}"),
                _ => tokio::time::sleep(Duration::from_millis(50)).await,
            }
        }
    }
}

impl Suite {
    /// Notes a difference and goes on, so that one run shows them all.
    fn expect<A: PartialEq<E> + Debug, E: Debug>(&self, what: &str, actual: &A, expected: &E) {
        if actual != expected {
            self.differences.lock().push(format!("{what}: {actual:?}, not {expected:?}"));
        }
    }

    fn expect_refusal<T>(&self, what: &str, outcome: kube::Result<T>, expected: &str) {
        let actual = match outcome {
            Ok(_) => "success".to_owned(),
            Err(kube::Error::Api(status)) => format!("{} {}", status.code, status.reason),
            Err(error) => error.to_string(),
        };
        self.expect(what, &actual, &expected);
    }

    fn objects(&self, group: &str, version: &str, kind: &str, least: &Value) -> Objects {
        let resource = ApiResource::from_gvk(&GroupVersionKind::gvk(group, version, kind));
        let least = merged(&json!({"apiVersion": resource.api_version, "kind": kind}), least);
        let api = match group {
            "authorization.k8s.io" => Api::all_with(self.client.clone(), &resource),
            _ => Api::namespaced_with(self.client.clone(), &self.namespace, &resource),
        };
        Objects { api, least }
    }

    fn runners(&self) -> Objects {
        let spec =
            json!({"githubConfigUrl": "unused", "githubConfigSecret": "unused", "runnerScaleSetId": 1});
        self.objects("actions.github.com", "v1alpha1", "EphemeralRunner", &json!({"spec": spec}))
    }

    fn config_maps(&self) -> Objects {
        self.objects("", "v1", "ConfigMap", &json!({}))
    }

    async fn creation(&self) -> Result<()> {
        let runners = self.runners();
        let made = runners.create("made", json!({"status": {"runnerId": 1}})).await?;
        self.expect("the first generation", &made["metadata"]["generation"], &1);
        self.expect("a new object's status", &made["status"], &Value::Null);
        for field in ["uid", "resourceVersion", "creationTimestamp", "namespace"] {
            self.expect(field, &made["metadata"][field].is_string(), &true);
        }
        self.expect("what is read back", &runners.get("made").await?, &made);
        self.expect_refusal("a name in use", runners.create("made", json!({})).await, "409 AlreadyExists");
        self.expect_refusal("an absent object", runners.api.get("absent").await, "404 NotFound");

        runners.create_with("tried", json!({}), &PostParams { dry_run: true, field_manager: None }).await?;
        self.expect("after a dry run", &runners.get("tried").await?, &Value::Null);
        runners.delete("made", DeleteParams::default()).await?;
        let again = runners.create("made", json!({})).await?;
        self.expect("a UID comes again", &(again["metadata"]["uid"] == made["metadata"]["uid"]), &false);
        Ok(())
    }

    async fn updates(&self) -> Result<()> {
        let runners = self.runners();
        let first = runners.create("edited", json!({})).await?;
        let labelled = runners.merge("edited", json!({"metadata": {"labels": {"a": "b"}}})).await?;
        self.expect("the generation after a label", &labelled["metadata"]["generation"], &1);
        let edit = json!({"spec": {"runnerScaleSetId": 2}});
        let edited = runners.merge("edited", edit.clone()).await?;
        self.expect("the generation after an edit", &edited["metadata"]["generation"], &2);
        self.expect("a patch that changes nothing", &runners.merge("edited", edit).await?, &edited);

        let stale = json!({"metadata": {"resourceVersion": first["metadata"]["resourceVersion"]}});
        self.expect_refusal("a stale patch", runners.merge("edited", stale).await, "409 Conflict");
        self.expect_refusal("a stale update", runners.replace("edited", first).await, "409 Conflict");
        let other = json!({"metadata": {"uid": "other"}});
        let replaced = runners.replace("edited", merged(&edited, &other)).await;
        self.expect_refusal("an update for another UID", replaced, "409 Conflict");
        self.expect_refusal("a patch for another UID", runners.merge("edited", other).await, "422 Invalid");
        self.expect_refusal("a patch for nothing", runners.merge("absent", json!({})).await, "404 NotFound");

        let unlabel = Patch::Merge(json!({"metadata": {"labels": {"a": null}}}));
        runners.api.patch("edited", &PatchParams::default().dry_run(), &unlabel).await?;
        self.expect("after a dry run of a patch", &runners.get("edited").await?, &edited);
        self.expect(
            "no labels",
            &runners.patch("edited", unlabel).await?["metadata"]["labels"],
            &Value::Null,
        );
        Ok(())
    }

    async fn status(&self) -> Result<()> {
        let runners = self.runners();
        let first = runners.create("busy", json!({})).await?;
        let both = |id: u8| json!({"spec": {"runnerScaleSetId": id}, "status": {"runnerId": id}});
        let ids = |it: Value| {
            json!([it["spec"]["runnerScaleSetId"], it["status"]["runnerId"], it["metadata"]["generation"]])
        };
        let written = runners.patch_status("busy", Patch::Merge(both(7))).await?;
        self.expect("a patch of /status", &ids(written), &json!([1, 7, 1]));
        self.expect("a patch of the rest", &ids(runners.merge("busy", both(8)).await?), &json!([8, 7, 2]));

        let stale = json!({"metadata": {"resourceVersion": first["metadata"]["resourceVersion"]}});
        let outcome = runners.patch_status("busy", Patch::Merge(merged(&both(9), &stale))).await;
        self.expect_refusal("a stale status", outcome, "409 Conflict");
        let other = json!({"metadata": {"uid": "other"}});
        // For a custom kind, only a version or a JSON patch's test ties a status to one object.
        let written = runners.patch_status("busy", Patch::Merge(merged(&both(9), &other))).await?;
        self.expect("a status for another UID", &written["status"]["runnerId"], &9);
        let test = json!([{"op": "test", "path": "/metadata/uid", "value": "other"}]);
        let outcome = runners.patch_status("busy", Patch::Json(serde_json::from_value(test)?)).await;
        self.expect_refusal("a test for another UID", outcome, "422 Invalid");

        let if_id_is = |id: u8| {
            let test = json!({"op": "test", "path": "/status/runnerId", "value": id});
            let add = json!({"op": "add", "path": "/status/jobId", "value": "job"});
            serde_json::from_value(json!([test, add])).map(Patch::Json)
        };
        self.expect_refusal("a failed test", runners.patch_status("busy", if_id_is(1)?).await, "422 Invalid");
        runners.patch_status("busy", Patch::Merge(both(2))).await?;
        let written = runners.patch_status("busy", if_id_is(2)?).await?;
        self.expect("a JSON patch", &written["status"]["jobId"], &"job");
        Ok(())
    }

    async fn patches(&self) -> Result<()> {
        let maps = self.config_maps();
        let (a, b) = (maps.create("owner-a", json!({})).await?, maps.create("owner-b", json!({})).await?);
        let metadata = json!({"ownerReferences": [reference(&a)], "finalizers": [HOLD, "paddock.run/other"]});
        maps.create("shared", json!({"metadata": metadata})).await?;
        let strategic = |metadata: Value| Patch::Strategic(json!({"metadata": metadata}));

        let added = maps.patch("shared", strategic(json!({"ownerReferences": [reference(&b)]}))).await?;
        self.expect("an added owner", &owners(&added), &["owner-b", "owner-a"]);
        let removal = json!({"$patch": "delete", "uid": a["metadata"]["uid"]});
        let removed = maps.patch("shared", strategic(json!({"ownerReferences": [removal]}))).await?;
        self.expect("a removed owner", &owners(&removed), &["owner-b"]);
        let release = json!({"$deleteFromPrimitiveList/finalizers": ["paddock.run/other"]});
        let released = maps.patch("shared", strategic(release)).await?;
        self.expect("a removed finalizer", &released["metadata"]["finalizers"], &json!([HOLD]));
        maps.merge("shared", json!({"metadata": {"finalizers": []}})).await?;

        let outcome = self.runners().patch("busy", strategic(json!({}))).await;
        self.expect_refusal("a strategic patch of a custom kind", outcome, "415 UnsupportedMediaType");
        Ok(())
    }

    async fn lists(&self) -> Result<()> {
        let secrets = self.objects("", "v1", "Secret", &json!({"stringData": {"key": "text"}}));
        for (name, labels) in [("c", json!({})), ("b", json!({"n": "2"})), ("a", json!({"n": "1", "m": "1"}))]
        {
            secrets.create(name, json!({"metadata": {"labels": labels}})).await?;
        }
        self.expect("stringData", &secrets.get("a").await?["data"]["key"], &"dGV4dA==");
        let all = ListParams::default;
        for (selector, expected) in
            [("", "abc"), ("n", "ab"), ("!n", "c"), ("n=1", "a"), ("n!=1", "bc"), ("n in (1,2),!m", "b")]
        {
            self.expect(selector, &secrets.names(&all().labels(selector)).await?.concat(), &expected);
        }
        self.expect("by name", &secrets.names(&all().fields("metadata.name=b")).await?, &["b"]);
        self.expect_refusal(
            "by any field",
            secrets.names(&all().fields("data.key=a")).await,
            "400 BadRequest",
        );

        let path = Request::new(secrets.api.resource_url());
        let one: Value =
            self.client.request(path.get_metadata("a", &kube::api::GetParams::default())?).await?;
        self.expect(
            "metadata only",
            &json!([one["kind"], one["data"]]),
            &json!(["PartialObjectMetadata", null]),
        );
        let page = secrets.api.list_metadata(&all().limit(2)).await?;
        self.expect("the first page", &page.items.len(), &2);
        secrets.create("d", json!({})).await?;
        let rest = all().limit(2).continue_token(&page.metadata.continue_.unwrap_or_default());
        self.expect("the second page", &secrets.names(&rest).await?, &["c"]);

        secrets.api.delete_collection(&DeleteParams::default(), &all().labels("n")).await?;
        self.expect("after deleting a collection", &secrets.names(&all()).await?, &["c", "d"]);
        Ok(())
    }

    async fn watches(&self) -> Result<()> {
        let runners = self.runners();
        let label = |value: &str| json!({"metadata": {"labels": {"watched": value}}});
        let first = runners.create("early", label("yes")).await?;
        let early = self.events(&runners, "0").await?;
        self.expect("a watch from any version", &early, &["ADDED early"]);

        runners.create("late", label("no")).await?;
        runners.merge("late", label("yes")).await?;
        runners.merge("late", json!({"spec": {"runnerScaleSetId": 2}})).await?;
        runners.merge("early", label("no")).await?;
        runners.delete("late", DeleteParams::default()).await?;
        let since = first["metadata"]["resourceVersion"].as_str().unwrap_or_default();
        let expected = ["ADDED late", "MODIFIED late", "DELETED early", "DELETED late"];
        self.expect("a watch from a version", &self.events(&runners, since).await?, &expected);
        self.expect("a watch from a compacted version", &self.events(&runners, "1").await?, &["ERROR 410"]);
        Ok(())
    }

    /// All that a watch of two seconds for the label `watched=yes` receives.
    async fn events(&self, objects: &Objects, since: &str) -> Result<Vec<String>> {
        let params = WatchParams::default().labels("watched=yes").timeout(2).disable_bookmarks();
        let request = Request::new(objects.api.resource_url()).watch(&params, since)?;
        let lines: Vec<_> = self.client.request_stream(request).await?.lines().try_collect().await?;
        let describe = |line: &String| {
            let event: Value = serde_json::from_str(line)?;
            let name = event.pointer("/object/metadata/name").unwrap_or(&event["object"]["code"]);
            Ok(format!("{} {name}", event["type"]).replace('"', ""))
        };
        lines.iter().map(describe).collect()
    }

    async fn deletion(&self) -> Result<()> {
        let runners = self.runners();
        runners.create("held", json!({"metadata": {"finalizers": [HOLD]}})).await?;
        for (uid, resource_version) in [(Some("other".into()), None), (None, Some("1".into()))] {
            let params = DeleteParams::default().preconditions(Preconditions { resource_version, uid });
            self.expect_refusal(
                "a failed precondition",
                runners.delete("held", params).await,
                "409 Conflict",
            );
        }
        let held = runners.delete("held", DeleteParams::background()).await?;
        self.expect("marked as deleted", &is_deleted(&held), &true);
        self.expect("the generation once deleted", &held["metadata"]["generation"], &2);
        self.expect("a second deletion", &runners.delete("held", DeleteParams::background()).await?, &held);
        let more = json!({"metadata": {"finalizers": [HOLD, "paddock.run/other"]}});
        self.expect_refusal("a late finalizer", runners.merge("held", more).await, "422 Invalid");
        runners.merge("held", json!({"metadata": {"finalizers": []}})).await?;
        self.expect("without its finalizer", &runners.get("held").await?, &Value::Null);

        self.expect(
            "a plain deletion",
            &runners.delete("made", DeleteParams::default()).await?,
            &Value::Null,
        );
        let outcome = runners.delete("made", DeleteParams::default()).await;
        self.expect_refusal("deleting nothing", outcome, "404 NotFound");
        Ok(())
    }

    async fn pods(&self) -> Result<()> {
        let spec =
            json!({"containers": [{"name": "main", "image": "unused"}], "nodeSelector": {"no": "node"}});
        let pods = self.objects("", "v1", "Pod", &json!({"spec": spec}));
        let on_a_node = json!({"spec": {"nodeName": "absent", "terminationGracePeriodSeconds": 300}});
        let grace = |pod: Value| pod["metadata"]["deletionGracePeriodSeconds"].clone();
        let within = |seconds| DeleteParams::default().grace_period(seconds);

        self.expect("a new pod", &pods.create("unbound", json!({})).await?["status"]["phase"], &"Pending");
        self.expect("an unbound pod's grace", &grace(pods.delete("unbound", within(9)).await?), &0);
        pods.create("ended", on_a_node.clone()).await?;
        let other = json!({"metadata": {"uid": "other"}, "status": {"phase": "Failed"}});
        let outcome = pods.patch_status("ended", Patch::Merge(other)).await;
        self.expect_refusal("a pod's status for another UID", outcome, "422 Invalid");
        pods.patch_status("ended", Patch::Merge(json!({"status": {"phase": "Failed"}}))).await?;
        self.expect("an ended pod's grace", &grace(pods.delete("ended", within(9)).await?), &0);

        pods.create("bound", on_a_node).await?;
        self.expect("its own grace", &grace(pods.delete("bound", DeleteParams::default()).await?), &300);
        self.expect("a longer grace", &grace(pods.delete("bound", within(400)).await?), &300);
        self.expect("a shorter grace", &grace(pods.delete("bound", within(200)).await?), &200);
        let on_that_node = ListParams::default().fields("spec.nodeName=absent");
        self.expect("a terminating pod", &pods.names(&on_that_node).await?, &["bound"]);
        pods.delete("bound", within(0)).await?;
        self.expect("pods left", &pods.names(&ListParams::default()).await?, &[""; 0]);

        let log = Request::new(pods.api.resource_url()).logs("bound", &LogParams::default())?;
        self.expect_refusal("the log of no pod", self.client.request_text(log).await, "404 NotFound");
        Ok(())
    }

    async fn background_collection(&self) -> Result<()> {
        let maps = self.config_maps();
        let (root, other) = (maps.create("root", json!({})).await?, maps.create("other", json!({})).await?);
        let child = maps.create("child", owned_by(&[&root])).await?;
        maps.create("grandchild", owned_by(&[&child])).await?;
        maps.create("of-both", owned_by(&[&root, &other])).await?;
        maps.delete("root", DeleteParams::background()).await?;
        maps.wait("grandchild", Value::is_null).await?;
        maps.wait("of-both", |it| owners(it) == ["other"]).await?;

        maps.create("root", json!({})).await?;
        maps.create("of-the-old-root", owned_by(&[&root])).await?;
        maps.wait("of-the-old-root", Value::is_null).await?;

        maps.delete("other", DeleteParams::orphan()).await?;
        maps.wait("other", Value::is_null).await?;
        let orphan = maps.get("of-both").await?;
        self.expect("an orphan", &(orphan.is_object(), owners(&orphan).len()), &(true, 0));
        Ok(())
    }

    /// Paddock keeps a busy pod out of a foreground deletion by giving it a second owner.
    async fn foreground_collection(&self) -> Result<()> {
        let maps = self.config_maps();
        let (pool, guard) = (maps.create("pool", json!({})).await?, maps.create("guard", json!({})).await?);
        let held = json!({"metadata": {"finalizers": [HOLD]}});
        let runner = maps.create("runner", merged(&owned_by(&[&pool]), &held)).await?;
        maps.create("unguarded", owned_by(&[&runner])).await?;
        maps.create("guarded", owned_by(&[&runner, &guard])).await?;

        let deleted = maps.delete("pool", DeleteParams::foreground()).await?;
        self.expect("in the foreground", &deleted["metadata"]["finalizers"], &json!(["foregroundDeletion"]));
        maps.wait("unguarded", Value::is_null).await?;
        maps.wait("guarded", |it| owners(it) == ["guard"]).await?;
        maps.wait("runner", |it| is_deleted(it) && it["metadata"]["finalizers"] == json!([HOLD])).await?;
        self.expect("an owner that waits", &is_deleted(&maps.get("pool").await?), &true);
        maps.merge("runner", json!({"metadata": {"finalizers": []}})).await?;
        maps.wait("pool", Value::is_null).await.map(drop)
    }

    async fn admission(&self) -> Result<()> {
        let pods =
            self.objects("", "v1", "Pod", &json!({"spec": {"containers": [{"name": "a", "image": "a"}]}}));
        let outcome = pods.create("nobodys", json!({"spec": {"serviceAccountName": "missing"}})).await;
        self.expect_refusal("a pod without its ServiceAccount", outcome, "403 Forbidden");
        let container =
            json!({"name": "a", "image": "a", "volumeMounts": [{"name": "missing", "mountPath": "/a"}]});
        let outcome = pods.create("unmounted", json!({"spec": {"containers": [container]}})).await;
        self.expect_refusal("a mount without its volume", outcome, "422 Invalid");
        Ok(())
    }

    async fn other_kinds(&self) -> Result<()> {
        let leases = self.objects("coordination.k8s.io", "v1", "Lease", &json!({}));
        let holder = |name: &str| json!({"spec": {"holderIdentity": name}});
        let lease = leases.create("leader", holder("a")).await?;
        leases.replace("leader", merged(&lease, &holder("b"))).await?;
        let outcome = leases.replace("leader", merged(&lease, &holder("c"))).await;
        self.expect_refusal("a Lease that another has taken", outcome, "409 Conflict");

        let event = json!({
            "metadata": {"name": null, "generateName": "event-"},
            "eventTime": "2026-01-01T00:00:00.000000Z", "type": "Normal", "reason": "Tried", "action": "Try",
            "reportingController": "paddock.run/test", "reportingInstance": "test",
            "regarding": {"kind": "Lease", "name": "leader", "namespace": self.namespace},
        });
        let event = self.objects("events.k8s.io", "v1", "Event", &json!({})).create("", event).await?;
        self.expect(
            "a generated name's length",
            &event["metadata"]["name"].as_str().map(str::len),
            &Some(11),
        );

        self.expect("an Event's API", &event["apiVersion"], &"events.k8s.io/v1");
        let older = self
            .objects("", "v1", "Event", &json!({}))
            .get(event["metadata"]["name"].as_str().unwrap_or_default())
            .await?;
        self.expect("an Event in the older API", &older["involvedObject"]["name"], &"leader");

        let review = async |kind, spec: Value| {
            let question = json!({"metadata": {"name": null}, "spec": spec});
            self.objects("authorization.k8s.io", "v1", kind, &json!({})).create("", question).await
        };
        let attributes = json!({"resourceAttributes": {"verb": "get", "resource": "pods"}});
        self.expect(
            "access",
            &review("SelfSubjectAccessReview", attributes).await?["status"]["allowed"],
            &true,
        );
        let rules = review("SelfSubjectRulesReview", json!({"namespace": self.namespace})).await?;
        let everything = json!({"verbs": ["*"], "apiGroups": ["*"], "resources": ["*"]});
        let listed = rules["status"]["resourceRules"].as_array().is_some_and(|it| it.contains(&everything));
        self.expect("an administrator's rules", &listed, &true);
        Ok(())
    }
}

fn decode(object: Value) -> kube::Result<DynamicObject> {
    serde_json::from_value(object).map_err(kube::Error::SerdeError)
}

fn reference(owner: &Value) -> Value {
    json!({
        "apiVersion": owner["apiVersion"], "kind": owner["kind"], "blockOwnerDeletion": true,
        "name": owner["metadata"]["name"], "uid": owner["metadata"]["uid"],
    })
}

fn owned_by(owners: &[&Value]) -> Value {
    json!({"metadata": {"ownerReferences": owners.iter().map(|owner| reference(owner)).collect::<Vec<_>>()}})
}

fn owners(object: &Value) -> Vec<Value> {
    let references = object["metadata"]["ownerReferences"].as_array();
    references.into_iter().flatten().map(|it| it["name"].clone()).collect()
}

fn is_deleted(object: &Value) -> bool {
    object["metadata"]["deletionTimestamp"].is_string()
}
