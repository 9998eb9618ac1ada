//! The hash by which a pool knows the runners that were made from its present template.
//!
//! If a release hashed the same template differently, an upgrade would replace every idle runner. So `stored.rs` pins
//! the hash, and a release that must change it takes a new version and still compares older runners the older way.

use aws_lc_rs::digest::SHA256;
use paddock_api::names::annotation;
use paddock_kube::Object;
use serde::Serialize;
use serde_json::json;

const VERSION: &str = "v1-";

pub fn of(template: &impl Serialize) -> String {
    format!("{VERSION}{}", digest(template))
}

/// A stored revision without a version is of the first.
pub fn is_same(stored: &str, present: &str) -> bool {
    stored == present || present.strip_prefix(VERSION) == Some(stored)
}

/// Whether the runner was made from the template that has this revision.
pub fn is_on(runner: &impl Object, present: &str) -> bool {
    runner.annotation(annotation::REVISION).is_some_and(|stored| is_same(stored, present))
}

pub fn digest(value: &impl Serialize) -> String {
    let digest = aws_lc_rs::digest::digest(&SHA256, json!(value).to_string().as_bytes());
    format!("{:016x}", digest.as_ref().first_chunk().copied().map_or(0, u64::from_be_bytes))
}
