//! Which calls may be in flight. No sort of call, and no namespace, can take all the room.

use http::Request;

use super::keyed_semaphore::{KeyedSemaphore, Permit};

/// This stays under the 100 streams that an API server allows on one connection.
const IN_ALL: usize = 96;
/// A sort is a verb and a resource, such as creating Secrets.
const OF_ONE_SORT: usize = 48;
/// An admission webhook that hangs in one namespace leaves room for the others.
const OF_ONE_SORT_IN_ONE_NAMESPACE: usize = 40;

/// These free a node, so they have a connection of their own and wait for no other sort.
const URGENT: &str = "DELETE pods";
const URGENT_IN_ALL: usize = 96;
const URGENT_IN_ONE_NAMESPACE: usize = 80;
/// While a namespace has this many pod deletions under way, its deletions of other kinds slow down.
const URGENT_IN_A_RUSH: usize = 8;
const GIVING_WAY: usize = 1;

/// Calls that hang in a few namespaces can fill the room for their sort. So a call that would have to wait may take a
/// reserved connection instead, where each namespace has room for one call of each sort.
const RESERVED_IN_ALL: usize = 96;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Lane {
    Ordinary,
    Urgent,
    Reserved,
}

pub(super) struct ConcurrencyLimiter {
    by_namespace: KeyedSemaphore,
    by_sort: KeyedSemaphore,
    all: KeyedSemaphore,
    urgent_by_namespace: KeyedSemaphore,
    urgent: KeyedSemaphore,
    giving_way: KeyedSemaphore,
    reserved_by_namespace: KeyedSemaphore,
    reserved: KeyedSemaphore,
}

impl ConcurrencyLimiter {
    pub(super) fn new() -> Self {
        Self {
            by_namespace: KeyedSemaphore::new(OF_ONE_SORT_IN_ONE_NAMESPACE),
            by_sort: KeyedSemaphore::new(OF_ONE_SORT),
            all: KeyedSemaphore::new(IN_ALL),
            urgent_by_namespace: KeyedSemaphore::new(URGENT_IN_ONE_NAMESPACE),
            urgent: KeyedSemaphore::new(URGENT_IN_ALL),
            giving_way: KeyedSemaphore::new(GIVING_WAY),
            reserved_by_namespace: KeyedSemaphore::new(1),
            reserved: KeyedSemaphore::new(RESERVED_IN_ALL),
        }
    }

    pub(super) async fn admit<B: Sync>(&self, request: &Request<B>) -> (Lane, Vec<Permit>) {
        let (namespace, sort) = classify(request);
        let local_sort = format!("{namespace} {sort}");
        let mut own = Vec::new();
        if sort == URGENT {
            own.push(self.urgent_by_namespace.take(namespace).await);
        } else {
            own.push(self.by_namespace.take(&local_sort).await);
            let is_rush = self.urgent_by_namespace.demand_for(namespace) >= URGENT_IN_A_RUSH;
            if is_rush && request.method() == http::Method::DELETE {
                own.push(self.giving_way.take(&local_sort).await);
            }
        }
        let reserved =
            async { vec![self.reserved_by_namespace.take(&local_sort).await, self.reserved.take("").await] };
        let (lane, mut keyed_semaphore) = tokio::select! {
            biased;
            shared = self.shared(&sort) => shared,
            keyed_semaphore = reserved => (Lane::Reserved, keyed_semaphore),
        };
        keyed_semaphore.append(&mut own);
        (lane, keyed_semaphore)
    }

    async fn shared(&self, sort: &str) -> (Lane, Vec<Permit>) {
        if sort == URGENT {
            (Lane::Urgent, vec![self.urgent.take("").await])
        } else {
            (Lane::Ordinary, vec![self.by_sort.take(sort).await, self.all.take("").await])
        }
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

    /// Starts such calls for as long as they are admitted, and counts them. None ever ends.
    fn filler() -> impl FnMut(&str, &str) -> usize {
        let (limiter, mut hanging) = (ConcurrencyLimiter::new(), Vec::new());
        move |method, path| {
            let request = Request::builder().method(method).uri(format!("/api/v1/namespaces/{path}"));
            let (request, before) = (request.body(()).unwrap(), hanging.len());
            let admit = || tokio::task::unconstrained(limiter.admit(&request)).now_or_never();
            hanging.extend(std::iter::from_fn(admit).take(1000));
            hanging.len() - before
        }
    }

    #[tokio::test]
    async fn calls_that_hang_leave_room_for_other_namespaces_other_sorts_and_the_deletion_of_pods() {
        let mut fill = filler();
        assert_eq!([fill("POST", "a/pods"), fill("POST", "b/pods?"), fill("POST", "c/pods")], [40, 9, 1]);
        assert_eq!([fill("PATCH", "a/pods/x/status"), fill("POST", "a/secrets")], [40, 9]);
        assert_eq!([fill("GET", "d/secrets/x"), fill("DELETE", "a/pods/x")], [1, 80]);
        assert_eq!(fill("DELETE", "b/pods/x"), 17);
        assert!((0..50).all(|namespace| fill("POST", &format!("other-{namespace}/pods")) == 1));
    }

    #[tokio::test]
    async fn other_deletions_give_way_to_a_rush_of_pods_in_their_namespace() {
        let mut fill = filler();
        fill("DELETE", "a/pods/x");
        assert_eq!([fill("DELETE", "a/secrets/x"), fill("DELETE", "b/secrets/x")], [1, 40]);
        assert_eq!(fill("POST", "a/secrets"), 40);
    }
}
