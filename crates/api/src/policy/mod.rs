//! What Paddock adds to a pool of either API. ARC's specs stay as they are, so a return to ARC loses nothing.
#![expect(clippy::duplicated_attributes, reason = "it takes printer columns of one type for repeats")]

mod spec;
mod status;

use kube::api::ObjectMeta;
pub use spec::*;
pub use status::*;

use crate::names::annotation;

/// The reason for which its annotation suspends a pool, which may be empty. `None` unless it is suspended.
pub fn suspension(pool: &ObjectMeta) -> Option<&str> {
    let value = pool.annotations.as_ref()?.get(annotation::SUSPENDED)?.trim();
    let reason = if value.eq_ignore_ascii_case("true") { "" } else { value };
    (!value.eq_ignore_ascii_case("false")).then_some(reason)
}
