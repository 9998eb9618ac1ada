//! Paged, conditional listings. A page that has not changed costs no quota.

use http::header::IF_NONE_MATCH;
use http::{HeaderValue, StatusCode};
use serde_json::Value;

use super::{ListedRunner, Resource};
use crate::json::Fields;
use crate::net::{Call, Reply};
use crate::{Error, ErrorKind};

const PAGE_SIZE: &str = "100";
const MAX_PAGES: usize = 500;

/// What one listing held last time.
pub struct Pages<T = ListedRunner>(Vec<Page<T>>);

struct Page<T> {
    etag: Option<HeaderValue>,
    items: Vec<T>,
    is_last: bool,
}

/// An element of a listing.
pub(super) trait Listed: Clone {
    /// The field of a page that holds the elements. Empty if the page is a bare list.
    const FIELD: &str;

    fn read(object: &Value) -> Option<Self>;
}

impl<T> Default for Pages<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> Pages<T> {
    /// How many requests the listing takes.
    pub fn count(&self) -> usize {
        self.0.len()
    }
}

impl Resource<'_> {
    /// Pages are asked for by number. The URLs in `Link` are not followed, because they may name any host.
    pub(super) async fn list<T: Listed>(&self, pages: &mut Pages<T>, call: Call) -> Result<Vec<T>, Error> {
        self.list_up_to(usize::MAX, pages, call).await
    }

    pub(super) async fn list_up_to<T: Listed>(
        &self,
        last_page: usize,
        Pages(pages): &mut Pages<T>,
        call: Call,
    ) -> Result<Vec<T>, Error> {
        for index in 0..MAX_PAGES {
            let etag = pages.get(index).and_then(|page| page.etag.clone());
            let call = call.clone().query("per_page", PAGE_SIZE).query("page", &(index + 1).to_string());
            let conditional = etag.iter().fold(call, |call, etag| call.header(IF_NONE_MATCH, etag.clone()));
            let reply = self.send(conditional).await?;
            if reply.is_gone() {
                return Ok(Vec::new());
            }
            if reply.status != StatusCode::NOT_MODIFIED || etag.is_none() {
                let page = Page::read(&reply)?;
                match pages.get_mut(index) {
                    Some(known) => *known = page,
                    None => pages.push(page),
                }
            }
            if index + 1 == last_page
                || pages.get(index).is_some_and(|page| page.is_last && !has_next(&reply))
            {
                pages.truncate(index + 1);
                return Ok(pages.iter().flat_map(|page| page.items.iter().cloned()).collect());
            }
        }
        let message = format!("a listing of the {} has over 50,000 entries, which is too many", self.scope);
        Err(Error::new(ErrorKind::Rejected, message))
    }
}

impl<T: Listed> Page<T> {
    fn read(reply: &Reply) -> Result<Self, Error> {
        // An answer without the list must not pass for an empty one.
        let items: Vec<T> = match T::FIELD {
            "" => reply.read_each(None, T::read)?,
            field => reply.read(|body| body.field(field)?.as_array()?.iter().map(T::read).collect())?,
        };
        let etag = reply.header("etag").and_then(|etag| etag.parse().ok());
        Ok(Self { etag, is_last: items.is_empty() || !has_next(reply), items })
    }
}

fn has_next(reply: &Reply) -> bool {
    reply.header("link").is_some_and(|links| links.contains(r#"rel="next""#))
}
