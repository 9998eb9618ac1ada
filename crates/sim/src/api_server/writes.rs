//! The rules for creating, updating and deleting one object.

use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{DeleteOptions, ObjectMeta, Time};
use kube::ResourceExt;
use kube::api::DynamicObject;
use serde_json::{Value, json};

use super::admission::{apply_defaults, note_manager, to_core_event};
use super::error::{Error, Result};
use super::kinds::Kind;
use super::store::{Key, Object, Store, Writer};

pub(super) const FOREGROUND: &str = "foregroundDeletion";
pub(super) const ORPHAN: &str = "orphan";
const DEFAULT_GRACE_SECONDS: i64 = 30;

/// Which part of an object an update may change.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Part {
    AllButStatus,
    Status,
    /// For direct access, which may also set the creation time.
    All,
}

impl Store {
    pub fn create(&mut self, writer: Writer, resource: &str, mut object: DynamicObject) -> Result<Object> {
        let kind = self.kind(resource)?;
        let name = match (&object.metadata.name, &object.metadata.generate_name) {
            (Some(name), _) => name.clone(),
            (None, Some(prefix)) => prefix.chars().chain((0..5).map(|_| self.random.lowercase())).collect(),
            (None, None) => return Err(Error::new(422, "metadata.name: name or generateName is required")),
        };
        let key = Key::new(resource, &object.namespace().unwrap_or_default(), &name);
        if self.get(&key).is_ok() {
            let message = format!("{resource} \"{name}\" already exists");
            return Err(Error { reason: "AlreadyExists", ..Error::new(409, message) });
        }
        match resource {
            "pods" => self.admit_pod(&key, &object)?,
            "events" => to_core_event(&mut object.data),
            _ => {}
        }
        let uid = uuid::Builder::from_random_bytes(self.random.u128(..).to_be_bytes()).into_uuid();
        object.metadata = ObjectMeta {
            name: Some(name),
            uid: Some(uid.to_string()),
            resource_version: None,
            generation: kind.has_generation.then_some(1),
            creation_timestamp: Some(time(self.now().as_second())),
            deletion_timestamp: None,
            deletion_grace_period_seconds: None,
            managed_fields: None,
            ..object.metadata
        };
        if kind.has_status {
            set_status(&mut object, (resource == "pods").then(|| json!({ "phase": "Pending" })).as_ref());
        }
        normalize(&kind, &mut object);
        note_manager(writer.user, &time(self.now().as_second()), None, &mut object);
        Ok(self.put(writer, &key, object))
    }

    pub fn update(
        &mut self,
        writer: Writer,
        key: &Key,
        part: Part,
        mut new: DynamicObject,
    ) -> Result<Object> {
        let (kind, old) = (self.kind(&key.resource)?, self.get(key)?);
        if new.metadata.name != old.metadata.name {
            return Err(Error::new(400, "the name of the object does not match the name on the URL"));
        }
        check_precondition("ResourceVersion", new.resource_version(), old.resource_version())?;
        let status = new.data.get("status").cloned();
        // Through `/status` a custom resource's metadata is ignored, even a UID that does not match.
        if !(part == Part::Status && kind.is_custom) {
            check_metadata(&new, &old)?;
        }
        match part {
            Part::Status => {
                new = DynamicObject::clone(&old);
                set_status(&mut new, status.as_ref());
            }
            Part::AllButStatus if kind.has_status => set_status(&mut new, old.data.get("status")),
            _ => {}
        }
        let created = if part == Part::All { &new } else { &*old }.creation_timestamp();
        new.metadata = ObjectMeta {
            labels: new.metadata.labels,
            annotations: new.metadata.annotations,
            finalizers: new.metadata.finalizers,
            owner_references: new.metadata.owner_references,
            creation_timestamp: created,
            ..old.metadata.clone()
        };
        normalize(&kind, &mut new);
        if desired_state(&new).ne(desired_state(&old)) {
            next_generation(&mut new);
            note_manager(writer.user, &time(self.now().as_second()), Some(&old), &mut new);
        }
        if is_released(&new) {
            self.remove(writer, key);
            return Ok(Arc::new(new));
        }
        Ok(self.put(writer, key, new))
    }

    /// Returns the object as it was last, and whether it is still there.
    pub fn delete(&mut self, writer: Writer, key: &Key, options: &DeleteOptions) -> Result<(Object, bool)> {
        let old = self.get(key)?;
        let preconditions = options.preconditions.clone().unwrap_or_default();
        check_precondition("UID", preconditions.uid, old.uid())?;
        check_precondition("ResourceVersion", preconditions.resource_version, old.resource_version())?;

        let mut new = DynamicObject::clone(&old);
        let (since, grace) = match (&old.metadata.deletion_timestamp, grace_of(&old)) {
            (None, _) => {
                next_generation(&mut new);
                (self.now().as_second(), first_grace(key, &old, options))
            }
            (Some(end), 0) => (end.0.as_second(), 0),
            // A grace period that has begun can only be shortened.
            (Some(end), grace) => match options.grace_period_seconds.filter(|it| (0..grace).contains(it)) {
                Some(shorter) => (end.0.as_second().saturating_sub(grace), shorter),
                None => return Ok((old, true)),
            },
        };
        new.metadata.deletion_timestamp = Some(time(since.saturating_add(grace)));
        new.metadata.deletion_grace_period_seconds = Some(grace);
        set_propagation(key, &mut new, options);

        let stays = !is_released(&new);
        // A pod is marked first even if it goes at once, so watches see two events.
        let last = if stays || key.resource == "pods" { self.put(writer, key, new) } else { old };
        if !stays {
            self.remove(writer, key);
        }
        Ok((last, stays))
    }
}

pub(super) fn check_precondition(field: &str, wanted: Option<String>, actual: Option<String>) -> Result<()> {
    match (wanted, actual.unwrap_or_default()) {
        (Some(wanted), actual) if wanted != actual => {
            Err(Error::new(409, format!("Precondition failed: the {field} is {actual}, not {wanted}")))
        }
        _ => Ok(()),
    }
}

fn check_metadata(new: &DynamicObject, old: &DynamicObject) -> Result<()> {
    if new.metadata.uid.is_some() && new.metadata.uid != old.metadata.uid {
        return Err(Error::new(422, "metadata.uid: Invalid value: field is immutable"));
    }
    if old.metadata.deletion_timestamp.is_some()
        && new.finalizers().iter().any(|it| !old.finalizers().contains(it))
    {
        return Err(Error::new(422, "no new finalizers can be added if the object is being deleted"));
    }
    Ok(())
}

/// Only a pod that a node may be running gets a grace period.
fn first_grace(key: &Key, object: &DynamicObject, options: &DeleteOptions) -> i64 {
    let field = |pointer| object.data.pointer(pointer);
    let has_ended = field("/status/phase").is_some_and(|phase| phase == "Succeeded" || phase == "Failed");
    if key.resource != "pods" || field("/spec/nodeName").is_none() || has_ended {
        return 0;
    }
    let its_own = field("/spec/terminationGracePeriodSeconds").and_then(Value::as_i64);
    options.grace_period_seconds.or(its_own).unwrap_or(DEFAULT_GRACE_SECONDS).max(0)
}

fn set_propagation(key: &Key, object: &mut DynamicObject, options: &DeleteOptions) {
    let wanted = match options.propagation_policy.as_deref() {
        Some("Foreground") => Some(FOREGROUND),
        Some("Orphan") => Some(ORPHAN),
        Some(_) => None,
        None if key.resource == "jobs" => Some(ORPHAN),
        None => return,
    };
    let others =
        object.finalizers().iter().map(String::as_str).filter(|it| ![FOREGROUND, ORPHAN].contains(it));
    let finalizers: Vec<_> = others.chain(wanted).map(str::to_owned).collect();
    object.metadata.finalizers = Some(finalizers).filter(|it| !it.is_empty());
}

/// Whether it has been deleted, and nothing holds it back.
fn is_released(object: &DynamicObject) -> bool {
    object.metadata.deletion_timestamp.is_some() && object.finalizers().is_empty() && grace_of(object) == 0
}

fn grace_of(object: &DynamicObject) -> i64 {
    object.metadata.deletion_grace_period_seconds.unwrap_or_default()
}

fn next_generation(object: &mut DynamicObject) {
    object.metadata.generation = object.metadata.generation.map(|generation| generation + 1);
}

fn desired_state(object: &DynamicObject) -> impl Iterator<Item = (&String, &Value)> {
    object.data.as_object().into_iter().flatten().filter(|(name, _)| *name != "status")
}

fn set_status(object: &mut DynamicObject, status: Option<&Value>) {
    if let Some(fields) = object.data.as_object_mut() {
        fields.insert("status".into(), json!(status));
    }
}

/// Leaves out what a round trip through the API server's own types would.
fn normalize(kind: &Kind, object: &mut DynamicObject) {
    object.types = Some(kind.types.clone());
    let metadata = &mut object.metadata;
    metadata.labels.take_if(|it| it.is_empty());
    metadata.annotations.take_if(|it| it.is_empty());
    metadata.finalizers.take_if(|it| it.is_empty());
    metadata.owner_references.take_if(|it| it.is_empty());
    if let Some(Value::Object(texts)) = object.data.get_mut("stringData").map(Value::take) {
        for (name, text) in texts {
            let encoded = text.as_str().map(|text| BASE64_STANDARD.encode(text));
            json_patch::merge(&mut object.data, &json!({ "data": { name: encoded } }));
        }
    }
    drop_nulls(&mut object.data);
    if let Some(schema) = &kind.schema {
        apply_defaults(schema, &mut object.data);
    }
}

fn drop_nulls(value: &mut Value) {
    match value {
        Value::Object(fields) => {
            fields.retain(|_, field| !field.is_null());
            fields.values_mut().for_each(drop_nulls);
        }
        Value::Array(items) => items.iter_mut().for_each(drop_nulls),
        _ => {}
    }
}

fn time(second: i64) -> Time {
    Time(Timestamp::from_second(second).unwrap_or(Timestamp::MAX))
}
