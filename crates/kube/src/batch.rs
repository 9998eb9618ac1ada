//! Runs many writes, some at a time.

use futures::future::BoxFuture;
use futures::{FutureExt, StreamExt, stream};

const WRITES_AT_ONCE: usize = 16;

/// Runs all the `steps`, and returns the first failure.
pub fn each<'a, E: Send + 'a>(
    steps: impl IntoIterator<Item = impl Future<Output = Result<(), E>> + Send + 'a>,
) -> BoxFuture<'a, Result<(), E>> {
    let steps: Vec<_> = steps.into_iter().map(FutureExt::boxed).collect();
    let outcomes = stream::iter(steps).buffer_unordered(WRITES_AT_ONCE).collect::<Vec<_>>();
    outcomes.map(|outcomes| outcomes.into_iter().collect()).boxed()
}
