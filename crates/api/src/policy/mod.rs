//! What Paddock adds to a pool of either API. ARC's specs stay as they are, so a return to ARC loses nothing.
#![expect(clippy::duplicated_attributes, reason = "it takes printer columns of one type for repeats")]

mod spec;
mod status;

use kube::api::ObjectMeta;
pub use spec::*;
pub use status::*;

use crate::names::annotation;

/// The value of the annotation that suspends a pool: `true`, or a reason. `None` unless it is suspended.
pub fn suspension(pool: &ObjectMeta) -> Option<&str> {
    let value = pool.annotations.as_ref()?.get(annotation::SUSPENDED)?.trim();
    (!value.eq_ignore_ascii_case("false")).then_some(value)
}
