//! Answers the requests for objects, other than watches.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::DeleteOptions;
use kube::ResourceExt;
use kube::api::{DynamicObject, TypeMeta};
use serde_json::{Value, json};

use super::error::{Error, Result};
use super::kinds::Kind;
use super::patch;
use super::request::{Request, unknown_path};
use super::selector::Selector;
use super::store::{Key, Object, Store, Writer};
use super::writes::{Part, check_precondition};

/// Deleting one of these returns the object. Deleting any other returns a `Status`, unless the object stays.
const RETURNED_WHEN_DELETED: [&str; 3] = ["persistentvolumeclaims", "pods", "serviceaccounts"];

const SUCCESS: &str = r#"{"apiVersion":"v1","kind":"Status","status":"Success"}"#;

pub(super) fn answer(store: &mut Store, request: &Request) -> Result<String> {
    let (kind, key) = (kind_of(store, request)?, request.key());
    let writer = Writer { user: &request.user, dry_run: request.is_dry_run() };
    let part = match request.subresource.as_str() {
        "" => Part::AllButStatus,
        "status" if kind.has_status => Part::Status,
        "binding" if key.resource == "pods" => return bind(store, writer, request),
        _ => return Err(unknown_path()),
    };
    let object = match request.verb.as_str() {
        "get" => store.get(&key)?,
        "list" => return list(store, &kind, request),
        "create" => {
            let mut object: DynamicObject = serde_json::from_value(request.body.clone())?;
            object.metadata.namespace = Some(key.namespace.clone()).filter(|it| !it.is_empty());
            store.create(writer, &key.resource, object)?
        }
        "update" => {
            let object: DynamicObject = serde_json::from_value(request.body.clone())?;
            check_precondition("UID", object.uid(), store.get(&key)?.uid())?;
            if object.resource_version().is_none() && (kind.is_custom || key.resource == "leases") {
                return Err(Error::new(422, "metadata.resourceVersion: must be specified for an update"));
            }
            store.update(writer, &key, part, object)?
        }
        "patch" => {
            let object = patch::apply(&kind, &*store.get(&key)?, &request.content_type, &request.body)?;
            store.update(writer, &key, part, object)?
        }
        "delete" => match store.delete(writer, &key, &delete_options(request)?)? {
            (object, stays) if stays || RETURNED_WHEN_DELETED.contains(&key.resource.as_str()) => object,
            _ => return Ok(SUCCESS.into()),
        },
        _ => {
            let (listed, options) = (list(store, &kind, request)?, delete_options(request)?);
            for (key, _) in selected(store, request, store.version())? {
                store.delete(writer, &key, &options)?;
            }
            return Ok(listed);
        }
    };
    if key.resource == "events" && request.verb == "create" {
        // An Event is stored in the older API's form, whichever one it came in.
        let mut event = request.body.clone();
        json_patch::merge(&mut event, &json!({ "metadata": object.metadata }));
        return Ok(event.to_string());
    }
    Ok(shown(request, &object))
}

fn bind(store: &mut Store, writer: Writer, request: &Request) -> Result<String> {
    let mut pod = DynamicObject::clone(&*store.get(&request.key())?);
    let uid = request.body.pointer("/metadata/uid").and_then(Value::as_str);
    check_precondition("UID", uid.map(str::to_owned), pod.uid())?;
    if pod.metadata.deletion_timestamp.is_some() || pod.data.pointer("/spec/nodeName").is_some() {
        return Err(Error::new(409, format!("pod {} is being deleted, or has a node", request.name)));
    }
    json_patch::merge(
        &mut pod.data,
        &json!({ "spec": { "nodeName": request.body.pointer("/target/name") } }),
    );
    store.update(writer, &request.key(), Part::AllButStatus, pod).map(|_| SUCCESS.into())
}

pub(super) fn kind_of(store: &Store, request: &Request) -> Result<Kind> {
    let kind = store.kind(&request.resource).ok();
    let is_served =
        |kind: &Kind| kind.types.api_version == request.api_version || request.resource == "events";
    kind.filter(is_served).ok_or_else(unknown_path)
}

/// The JSON of the object, or only of its metadata if that is what the request asks for.
pub(super) fn shown(request: &Request, object: &DynamicObject) -> String {
    if request.metadata_only {
        let metadata = &object.metadata;
        json!({ "apiVersion": "meta.k8s.io/v1", "kind": "PartialObjectMetadata", "metadata": metadata })
            .to_string()
    } else {
        serde_json::to_string(object).unwrap_or_default()
    }
}

pub(super) fn selected(store: &Store, request: &Request, version: usize) -> Result<Vec<(Key, Object)>> {
    let selector = Selector::of(request)?;
    let all = store.all_as_of(&request.resource, version)?.into_iter();
    Ok(all.filter(|(key, it)| selector.matches(key, it)).map(|(key, it)| (key.clone(), it.clone())).collect())
}

/// Every page shows the objects as they were for the first.
fn list(store: &Store, kind: &Kind, request: &Request) -> Result<String> {
    let (version, skipped): (usize, usize) = match request.parameter("continue") {
        "" => (store.version(), 0),
        token => serde_json::from_str(token)?,
    };
    let limit = request.number("limit")?.filter(|limit| *limit > 0).unwrap_or(usize::MAX);
    let objects = selected(store, request, version)?;
    let items: Vec<_> = objects.iter().skip(skipped).take(limit).map(|(_, it)| shown(request, it)).collect();
    let next = Some(skipped + items.len()).filter(|next| *next < objects.len());
    let token = next.map(|next| json!([version, next]).to_string());
    let (TypeMeta { api_version, kind }, items) = (&kind.types, items.join(","));
    let metadata = json!({ "resourceVersion": version.to_string(), "continue": token });
    Ok(format!(
        r#"{{"apiVersion":"{api_version}","kind":"{kind}List","metadata":{metadata},"items":[{items}]}}"#
    ))
}

fn delete_options(request: &Request) -> Result<DeleteOptions> {
    Ok(serde_json::from_value::<Option<_>>(request.body.clone())?.unwrap_or_default())
}
