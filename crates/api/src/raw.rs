use std::borrow::Cow;
use std::collections::HashMap;
use std::hash::BuildHasher;
use std::sync::{Arc, LazyLock, Mutex, PoisonError, Weak};

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// A JSON object that passes through whole, so that fields newer than our Kubernetes types survive.
///
/// Equal ones share their memory, since each of a pool's runners carries the same pod template.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(from = "Fields")]
pub struct RawObject(pub Arc<Fields>);

type Fields = Map<String, Value>;

static BY_HASH: LazyLock<Mutex<HashMap<u64, Weak<Fields>>>> = LazyLock::new(Mutex::default);

impl RawObject {
    pub fn to_map(&self) -> Fields {
        Fields::clone(&self.0)
    }
}

impl From<Fields> for RawObject {
    fn from(fields: Fields) -> Self {
        let mut known = BY_HASH.lock().unwrap_or_else(PoisonError::into_inner);
        let hash = known.hasher().hash_one(&fields);
        if let Some(equal) = known.get(&hash).and_then(Weak::upgrade).filter(|it| **it == fields) {
            return Self(equal);
        }
        if known.len() == known.capacity() {
            known.retain(|_, it| it.strong_count() > 0);
            let in_use = known.len();
            known.reserve(in_use);
        }
        let fields = Arc::new(fields);
        known.insert(hash, Arc::downgrade(&fields));
        Self(fields)
    }
}

impl JsonSchema for RawObject {
    fn schema_name() -> Cow<'static, str> {
        "RawObject".into()
    }

    fn inline_schema() -> bool {
        true
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "type": "object", "x-kubernetes-preserve-unknown-fields": true })
    }
}

/// The amount that a Kubernetes quantity such as `500m` or `1Gi` stands for.
pub fn parse_quantity(text: &str) -> Option<f64> {
    let number = text.trim_end_matches(|c: char| c.is_ascii_alphabetic());
    let suffix = text.strip_prefix(number)?;
    let place = |units: &[&str]| i32::try_from(units.iter().position(|it| *it == suffix)?).ok();
    let decimal = place(&["n", "u", "m", "", "k", "M", "G", "T", "P", "E"]).map(|it| 1000_f64.powi(it - 3));
    let binary = place(&["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"]).map(|it| 1024_f64.powi(it + 1));
    Some(number.parse::<f64>().ok()? * decimal.or(binary)?).filter(|it| it.is_finite())
}

/// A Kubernetes quantity as it was written: `"1Gi"` or `0`.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
pub struct Quantity(pub Value);

impl JsonSchema for Quantity {
    fn schema_name() -> Cow<'static, str> {
        "Quantity".into()
    }

    fn inline_schema() -> bool {
        true
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "x-kubernetes-int-or-string": true })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn equal_objects_share_their_memory_and_those_that_have_gone_are_forgotten() {
        let read =
            |image: usize| RawObject::deserialize(json!({ "containers": [{ "image": image }] })).unwrap();
        let first = read(0);
        assert!((1..100_000).all(|image| read(image) != first));
        assert!(Arc::ptr_eq(&first.0, &read(0).0));
        assert!(BY_HASH.lock().unwrap().len() < 1000);
    }
}
