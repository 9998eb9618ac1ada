use std::time::Duration;

use http::header::{AUTHORIZATION, CONTENT_TYPE};
use http::{HeaderMap, HeaderName, HeaderValue, Method};
use serde_json::Value;
use url::Url;

use crate::settings::Sensitive;

const DEADLINE: Duration = Duration::from_secs(30);
const MAX_REPLY_MIB: usize = 8;

/// A request that can be sent more than once.
#[derive(Clone)]
pub(crate) struct Call {
    /// Completes "cannot ..." in an error.
    pub(super) purpose: &'static str,
    pub(super) method: Method,
    pub(super) url: Url,
    pub(super) headers: HeaderMap,
    pub(super) body: Body,
    pub(super) deadline: Duration,
    pub(super) max_reply_mib: usize,
    /// Whether sending it again is harmless when the first may have taken effect.
    pub(super) repeatable: bool,
    /// Whether it names something that disappears in the ordinary course of things.
    pub(super) may_be_gone: bool,
    /// Kept to be struck out of whatever the server says.
    pub(super) secret: Option<Sensitive>,
}

#[derive(Clone)]
pub(super) enum Body {
    Empty,
    Json(Value),
    Form(Vec<(&'static str, String)>),
}

impl Call {
    pub(crate) fn new(purpose: &'static str, method: Method, url: Url) -> Self {
        let headers = HeaderMap::from_iter([(CONTENT_TYPE, HeaderValue::from_static("application/json"))]);
        let repeatable = method != Method::POST;
        Self {
            purpose,
            method,
            url,
            headers,
            body: Body::Empty,
            deadline: DEADLINE,
            max_reply_mib: MAX_REPLY_MIB,
            repeatable,
            may_be_gone: false,
            secret: None,
        }
    }

    pub(crate) fn authorized(mut self, scheme: &str, token: &Sensitive) -> Self {
        // Tokens are checked where they come in. Were one not, the server would refuse the call.
        if let Ok(mut value) = HeaderValue::try_from(format!("{scheme} {}", token.expose())) {
            value.set_sensitive(true);
            self.headers.insert(AUTHORIZATION, value);
        }
        self.secret = Some(token.clone());
        self
    }

    pub(crate) fn bearer(self, token: &Sensitive) -> Self {
        self.authorized("Bearer", token)
    }

    pub(crate) fn header(mut self, name: HeaderName, value: HeaderValue) -> Self {
        self.headers.insert(name, value);
        self
    }

    pub(crate) fn query(mut self, key: &str, value: &str) -> Self {
        // `%20` means a space to every server; `+` does not.
        let value =
            url::form_urlencoded::byte_serialize(value.as_bytes()).collect::<String>().replace('+', "%20");
        let query = match self.url.query() {
            None | Some("") => format!("{key}={value}"),
            Some(query) => format!("{query}&{key}={value}"),
        };
        self.url.set_query(Some(&query));
        self
    }

    pub(crate) fn json(self, body: Value) -> Self {
        Self { body: Body::Json(body), ..self }
    }

    /// Sends `fields` as a form, with `secret` among them under `secret_key`.
    pub(crate) fn form(
        mut self,
        fields: &[(&'static str, &str)],
        secret_key: &'static str,
        secret: Sensitive,
    ) -> Self {
        let fields = fields.iter().copied().chain([(secret_key, secret.expose())]);
        let body = Body::Form(fields.map(|(key, value)| (key, value.to_owned())).collect());
        self.headers.remove(CONTENT_TYPE);
        Self { body, secret: Some(secret), ..self }
    }

    pub(crate) fn deadline(self, deadline: Duration) -> Self {
        Self { deadline, ..self }
    }

    pub(crate) fn up_to(self, max_reply_mib: usize) -> Self {
        Self { max_reply_mib, ..self }
    }

    pub(crate) fn repeatable(self, repeatable: bool) -> Self {
        Self { repeatable, ..self }
    }

    pub(crate) fn may_be_gone(self) -> Self {
        Self { may_be_gone: true, ..self }
    }

    /// The server's name as errors give it. The rest of a URL may be secret.
    pub(super) fn host(&self) -> String {
        let host = self.url.host_str().unwrap_or_default();
        self.url.port().map_or_else(|| host.to_owned(), |port| format!("{host}:{port}"))
    }
}

/// Appends `path` to the path of `base` with exactly one slash, keeping the query.
pub(crate) fn below(base: &Url, path: &str) -> Url {
    let mut url = base.clone();
    url.set_path(&format!("{}/{path}", base.path().trim_end_matches('/')));
    url
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keeps_the_base_and_escapes_values() {
        for base in ["https://svc.test/tenant?a=%2F", "https://svc.test/tenant/?a=%2F"] {
            let call = Call::new("test", Method::GET, below(&base.parse().unwrap(), "groups/"));
            let url = call.query("name", "R&D + #1%").url;
            assert_eq!(url.as_str(), "https://svc.test/tenant/groups/?a=%2F&name=R%26D%20%2B%20%231%25");
        }
    }
}
