//! Tells what ARC has made from what Paddock has made or adopted.

use paddock_api::names::annotation;
use paddock_kube::Object;

/// ARC has the API server name its pools and runners, and Paddock never does.
pub fn is_made_by_arc(object: &impl Object) -> bool {
    object.meta().generate_name.is_some() && object.owner().is_some()
}

/// The mark is the object's own UID, because ARC copies annotations from a pool to its runners.
pub fn is_unadopted(object: &impl Object) -> bool {
    is_made_by_arc(object) && object.annotation(annotation::ADOPTED) != Some(object.uid_str())
}
