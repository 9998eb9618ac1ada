//! What the API server adds to an object, and the little of its validation that Paddock's pods run into.

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::{
    JSONSchemaProps, JSONSchemaPropsOrArray, JSONSchemaPropsOrBool,
};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{FieldsV1, ManagedFieldsEntry, Time};
use kube::api::DynamicObject;
use serde_json::{Value, json};

use super::error::{Error, Result};
use super::store::{Key, Store};

impl Store {
    pub fn admit_pod(&self, key: &Key, pod: &DynamicObject) -> Result<()> {
        let items = |object: &Value, pointer: &str| {
            object.pointer(pointer).and_then(Value::as_array).cloned().unwrap_or_default()
        };
        let account = pod.data.pointer("/spec/serviceAccountName").and_then(Value::as_str);
        if let Some(account) = account
            && let Err(missing) = self.get(&Key::new("serviceaccounts", &key.namespace, account))
        {
            let cause =
                format!("error looking up service account {}/{account}: {}", key.namespace, missing.message);
            return Err(Error::new(403, format!("pods \"{}\" is forbidden: {cause}", key.name)));
        }
        let volumes = items(&pod.data, "/spec/volumes");
        for (container, spec) in items(&pod.data, "/spec/containers").iter().enumerate() {
            for (index, mount) in items(spec, "/volumeMounts").iter().enumerate() {
                if let Some(name) =
                    mount.get("name").filter(|name| volumes.iter().all(|it| it.get("name") != Some(name)))
                {
                    let field = format!("spec.containers[{container}].volumeMounts[{index}].name");
                    return Err(Error::new(
                        422,
                        format!("Pod \"{}\" is invalid: {field}: Not found: {name}", key.name),
                    ));
                }
            }
        }
        Ok(())
    }
}

pub(super) fn apply_defaults(schema: &JSONSchemaProps, value: &mut Value) {
    match (value, &schema.items) {
        (Value::Object(fields), _) => {
            for (name, property) in schema.properties.iter().flatten() {
                if let Some(default) = property.default.as_ref().filter(|_| !fields.contains_key(name)) {
                    fields.insert(name.clone(), default.0.clone());
                }
                fields.get_mut(name).into_iter().for_each(|field| apply_defaults(property, field));
            }
            if let Some(JSONSchemaPropsOrBool::Schema(of_each)) = &schema.additional_properties {
                fields.values_mut().for_each(|field| apply_defaults(of_each, field));
            }
        }
        (Value::Array(items), Some(JSONSchemaPropsOrArray::Schema(of_each))) => {
            for item in items {
                apply_defaults(of_each, item);
            }
        }
        _ => {}
    }
}

/// Notes who has created the object, and who has written which field of its `spec` or `data`. Nobody loses a field.
pub(super) fn note_manager(manager: &str, now: &Time, old: Option<&DynamicObject>, new: &mut DynamicObject) {
    let mut written = json!({});
    for part in ["spec", "data"] {
        for (name, value) in new.data.get(part).and_then(Value::as_object).into_iter().flatten() {
            if old.and_then(|old| old.data.get(part)?.get(name)) != Some(value) {
                json_patch::merge(&mut written, &json!({ format!("f:{part}"): { format!("f:{name}"): {} } }));
            }
        }
    }
    if old.is_some() && written == json!({}) {
        return;
    }
    let entries = new.metadata.managed_fields.get_or_insert_default();
    if entries.iter().all(|entry| entry.manager.as_deref() != Some(manager)) {
        entries.push(ManagedFieldsEntry { manager: Some(manager.into()), ..ManagedFieldsEntry::default() });
    }
    for entry in entries.iter_mut().filter(|entry| entry.manager.as_deref() == Some(manager)) {
        json_patch::merge(&mut entry.fields_v1.get_or_insert(FieldsV1(json!({}))).0, &written);
        entry.time = Some(now.clone());
    }
}

/// Both APIs of Events show the same objects, which are kept as the older one has them.
pub(super) fn to_core_event(event: &mut Value) {
    let Some(fields) = event.as_object_mut() else { return };
    for (newer, older) in [("regarding", "involvedObject"), ("note", "message")] {
        let value = fields.remove(newer);
        fields.extend(value.map(|value| (older.to_owned(), value)));
    }
}
