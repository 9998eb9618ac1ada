//! Which calls may be in flight. No sort of call, and no namespace, can take all the room.

use http::Request;

use super::turns::{Turn, Turns};

/// With the deletions of pods, this stays under the 100 streams that an API server allows on one connection.
const IN_ALL: usize = 64;
/// A sort is a verb and a resource, such as creating Secrets.
const OF_ONE_SORT: usize = 32;
/// An admission webhook that hangs in one namespace leaves room for the others.
const OF_ONE_SORT_IN_ONE_NAMESPACE: usize = 24;
/// These free a node, so they wait for no other sort.
const URGENT: &str = "DELETE pods";

pub(super) struct Admission {
    by_namespace: Turns,
    by_sort: Turns,
    all: Turns,
}

impl Admission {
    pub(super) fn new() -> Self {
        Self {
            by_namespace: Turns::new(OF_ONE_SORT_IN_ONE_NAMESPACE),
            by_sort: Turns::new(OF_ONE_SORT),
            all: Turns::new(IN_ALL),
        }
    }

    pub(super) async fn admit<B: Sync>(&self, request: &Request<B>) -> (Turn, Turn, Option<Turn>) {
        let (namespace, sort) = classify(request);
        let in_namespace = self.by_namespace.take(&format!("{namespace} {sort}")).await;
        let of_sort = self.by_sort.take(&sort).await;
        (in_namespace, of_sort, if sort == URGENT { None } else { Some(self.all.take("").await) })
    }
}

/// Calls outside any namespace differ by their verb alone.
fn classify<B>(request: &Request<B>) -> (&str, String) {
    let scoped = request.uri().path().split_once("/namespaces/").map_or("", |(_, rest)| rest);
    let mut parts = scoped.split('/');
    let (namespace, resource) = (parts.next().unwrap_or_default(), parts.next().unwrap_or_default());
    (namespace, format!("{} {resource}", request.method()))
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    #[tokio::test]
    async fn calls_that_hang_leave_room_for_other_namespaces_other_sorts_and_the_deletion_of_pods() {
        let (admission, mut hanging) = (Admission::new(), Vec::new());
        let mut fill = |method, path| {
            let request = Request::builder().method(method).uri(format!("/api/v1/namespaces/{path}"));
            let (request, before) = (request.body(()).unwrap(), hanging.len());
            let admit = || tokio::task::unconstrained(admission.admit(&request)).now_or_never();
            hanging.extend(std::iter::from_fn(admit).take(1000));
            hanging.len() - before
        };
        assert_eq!([fill("POST", "a/pods"), fill("POST", "b/pods?"), fill("POST", "c/pods")], [24, 8, 0]);
        assert_eq!([fill("PATCH", "a/pods/x/status"), fill("POST", "a/secrets")], [24, 8]);
        assert_eq!([fill("GET", "d/secrets/x"), fill("DELETE", "a/pods/x")], [0, 24]);
    }
}
