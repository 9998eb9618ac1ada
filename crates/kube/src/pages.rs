//! Lists objects a page at a time, which spares the API server and bounds what is held.

use kube::api::{ListParams, ObjectList};

const PAGE_SIZE: u32 = 500;

/// What `keep` makes of each object that has these `labels`. `list` fetches one page.
pub async fn list_in_pages<K: Clone, T, F: Future<Output = kube::Result<ObjectList<K>>>>(
    labels: &str,
    list: impl Fn(ListParams) -> F,
    keep: impl Fn(K) -> Option<T>,
) -> kube::Result<Vec<T>> {
    let (mut params, mut kept) = (ListParams::default().labels(labels).limit(PAGE_SIZE), Vec::new());
    loop {
        let page = list(params.clone()).await?;
        kept.extend(page.items.into_iter().filter_map(&keep));
        params.continue_token = page.metadata.continue_.filter(|token| !token.is_empty());
        if params.continue_token.is_none() {
            return Ok(kept);
        }
    }
}
