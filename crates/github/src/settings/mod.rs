//! What users configure, parsed into types that are known to be usable.

mod access;
mod ca;
mod config_url;
mod credential;
mod grant;
mod host;
mod key_vault;
mod network;
mod no_proxy;
pub(crate) mod pem;
pub(crate) mod pfx;
mod proxy;
mod rest_access;
mod scope;
mod sensitive;

use std::collections::BTreeMap;

pub use access::{Access, CredentialSource, Granted};
pub use ca::CaBundle;
pub use config_url::ConfigUrl;
pub use credential::Credential;
pub(crate) use credential::{App, Proof};
pub use grant::{Grant, Ungranted, Usage};
pub use host::{Host, address};
pub use key_vault::KeyVault;
pub use network::Network;
pub use proxy::{Proxy, ProxyLogin, ProxyServer};
pub use rest_access::{RestAccess, RestFlags, UnusableAccess};
pub use scope::Scope;
pub(crate) use sensitive::Sensitive;
use url::Url;

use crate::InvalidSetting;

/// Parses the URL of a server. Errors never quote it, because people paste tokens into URLs.
pub(crate) fn server_url(text: &str, setting: &str, example: &str) -> Result<Url, InvalidSetting> {
    let invalid = |problem| InvalidSetting::new(format!("{setting} {problem}; write it like {example}"));
    if text.trim().is_empty() {
        return Err(invalid("is empty"));
    }
    let url = Url::parse(text.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let url = url.ok_or_else(|| invalid("is not an https:// or http:// URL"))?;
    if !url.username().is_empty() || url.password().is_some() {
        return Err(invalid("must not hold a user name, password or token"));
    }
    Ok(url)
}

/// One value of a Secret, without what editors and `echo` add. Empty if it is absent.
fn secret_text(data: &BTreeMap<String, Vec<u8>>, key: &str) -> String {
    let text = data.get(key).map(|value| String::from_utf8_lossy(value)).unwrap_or_default();
    text.trim_start_matches('\u{feff}').trim().to_owned()
}

/// Whether `text` can be one segment of a path as it is.
pub(crate) fn is_plain_name(text: &str) -> bool {
    (1..=255).contains(&text.len())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '-' | '_' | '.'))
        && !matches!(text, "." | "..")
}
