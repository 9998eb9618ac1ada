//! The credential in Helm's record of a revision, which has it in its values and again in its manifest.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::migrate::cluster::release::{BETWEEN_DOCUMENTS, Record};
use crate::object::{Json, kind};

pub const SELECTOR: &str = "owner=helm";
/// Both a scale set's field and a value of its chart.
const SETTING: &str = "githubConfigSecret";
pub const SECRET_KEYS: [&str; 3] = ["github_token", "github_app_private_key", "github_basicauth_password"];
const TOKEN_PREFIXES: [&str; 2] = ["ghp_", "github_pat_"];
/// A shorter one could be part of other text by chance.
const SHORTEST_DISTINCT_SECRET: usize = 12;

pub enum Rewriting {
    /// The revision does not hold the credential.
    Needless,
    /// It does not make the Secret, but another object with the same credential.
    Elsewhere,
    /// As if its values had named the Secret from the start.
    Done(Record),
    /// Its chart makes the Secret of other values than a scale set's chart does, or has other uses for the credential.
    Impossible,
}

pub fn holds_credential(record: &Record) -> bool {
    documents(record).any(|(_, object)| !secrets_of(&object).is_empty())
        || any_text(record.0.at("/config"), "", &|key, text| {
            (SECRET_KEYS.contains(&key) && !text.trim().is_empty())
                || TOKEN_PREFIXES.iter().any(|it| text.starts_with(it))
        })
}

pub fn is_deployed(record: &Record) -> bool {
    record.0.text("/info/status") == "deployed"
}

/// Takes out the Secret `name`, and any that an earlier revision made for one of these scale sets, and every other copy
/// in the values of what those held or of the `known` tokens and keys.
pub fn rewrite(record: &Record, namespace: &str, name: &str, sets: &[&str], known: &[String]) -> Rewriting {
    let is = |object: &Value, kind: &str, names: &[&str]| {
        let place = object.at("/metadata/namespace").as_str().unwrap_or(record.0.text("/namespace"));
        object["kind"] == kind && place == namespace && names.contains(&object.text("/metadata/name"))
    };
    let documents: Vec<_> = documents(record).collect();
    let objects = || documents.iter().map(|(_, object)| object);
    let ours = objects().filter(|it| is(it, kind::SCALE_SET.name, sets) && !is_deployed(record));
    let names: Vec<_> = ours.map(|it| it["spec"].text("/githubConfigSecret")).chain([name]).collect();
    let is_the_secret = |object: &Value| is(object, kind::SECRET.name, &names);
    let secrets: Vec<_> = objects().filter(|it| is_the_secret(it)).flat_map(secrets_of).collect();
    if secrets.is_empty() {
        return if holds(record, known) {
            erased(record.clone(), known).unwrap_or(Rewriting::Elsewhere)
        } else {
            Rewriting::Needless
        };
    }

    let kept = documents.iter().filter(|(_, object)| !is_the_secret(object)).map(|(text, object)| {
        if !is(object, kind::SCALE_SET.name, sets) || object.text("/spec/githubConfigSecret") == name {
            return (*text).to_owned();
        }
        let mut object = object.clone();
        json_patch::merge(&mut object, &json!({"spec": {SETTING: name}}));
        serde_saphyr::to_string(&object).unwrap_or_else(|_| (*text).to_owned())
    });
    let mut rewritten = record.0.clone();
    json_patch::merge(&mut rewritten, &json!({"manifest": kept.collect::<Vec<_>>().join(BETWEEN_DOCUMENTS)}));
    if !name_in_values(&mut rewritten, &secrets, name) {
        return Rewriting::Impossible;
    }
    erased(Record(rewritten), &[&secrets, known].concat()).unwrap_or(Rewriting::Impossible)
}

/// Empties the values that hold a secret, such as a YAML anchor's. `None` if the record holds one elsewhere too.
fn erased(mut record: Record, secrets: &[String]) -> Option<Rewriting> {
    fn erase(value: &mut Value, secrets: &[String]) {
        match value {
            Value::String(text) if reveals(text, secrets) => text.clear(),
            Value::Array(items) => items.iter_mut().for_each(|it| erase(it, secrets)),
            Value::Object(fields) => fields.values_mut().for_each(|it| erase(it, secrets)),
            _ => {}
        }
    }
    for pointer in ["/config", "/chart/values"] {
        if let Some(values) = record.0.pointer_mut(pointer) {
            erase(values, secrets);
        }
    }
    (!holds(&record, secrets)).then_some(Rewriting::Done(record))
}

fn holds(record: &Record, secrets: &[String]) -> bool {
    let is_in = |value: &Value| any_text(value, "", &|_, text| reveals(text, secrets));
    is_in(&record.0) || documents(record).any(|(_, object)| is_in(&object))
}

fn reveals(text: &str, secrets: &[String]) -> bool {
    let is_in = |text: &str| {
        secrets
            .iter()
            .any(|it| text.trim() == it || (it.len() >= SHORTEST_DISTINCT_SECRET && text.contains(it)))
    };
    is_in(text) || BASE64_STANDARD.decode(text.trim()).is_ok_and(|it| is_in(&String::from_utf8_lossy(&it)))
}

/// Tests each string, with the key that it is under.
fn any_text(value: &Value, key: &str, is_wanted: &dyn Fn(&str, &str) -> bool) -> bool {
    match value {
        Value::String(text) => is_wanted(key, text),
        Value::Array(items) => items.iter().any(|it| any_text(it, key, is_wanted)),
        Value::Object(fields) => fields.iter().any(|(key, it)| any_text(it, key, is_wanted)),
        _ => false,
    }
}

fn documents(record: &Record) -> impl Iterator<Item = (&str, Value)> {
    let texts = record.0.text("/manifest").split(BETWEEN_DOCUMENTS);
    texts.map(|text| (text, serde_saphyr::from_str(text).unwrap_or_default()))
}

/// The tokens and keys in a manifest, if it is a Secret's.
fn secrets_of(object: &Value) -> Vec<String> {
    let value = |key: &str| {
        let encoded = object
            .get("data")
            .and_then(|it| it.get(key)?.as_str())
            .and_then(|it| BASE64_STANDARD.decode(it.trim()).ok());
        let plain = || object["stringData"].get(key)?.as_str().map(str::to_owned);
        let text = encoded.map(|it| String::from_utf8_lossy(&it).into_owned()).or_else(plain)?;
        Some(text.trim().to_owned()).filter(|it| !it.is_empty() && object["kind"] == kind::SECRET.name)
    };
    SECRET_KEYS.into_iter().filter_map(value).collect()
}

/// At any depth, for a subchart's values and for a parent chart's defaults. Returns whether it found any.
fn name_in_values(values: &mut Value, secrets: &[String], name: &str) -> bool {
    let mut found = false;
    for (key, value) in values.as_object_mut().into_iter().flatten() {
        let mut inline = SECRET_KEYS.iter().filter_map(|key| value[key].as_str());
        if key == SETTING && inline.any(|it| secrets.iter().any(|secret| secret == it.trim())) {
            (*value, found) = (name.into(), true);
        } else {
            found |= name_in_values(value, secrets, name);
        }
    }
    found
}
