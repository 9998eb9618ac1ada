//! The operator's way to GitHub, which is kept under the same keys in a Secret and in a mounted directory.

use std::collections::BTreeMap;

use super::{CaBundle, Proxy, ProxyServer, UnusableAccess, secret_text};
use crate::InvalidSetting;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Network {
    /// Without one, the process's proxy variables apply.
    pub proxy: Option<Proxy>,
    /// The proxy as runners get it, which may be with another login.
    pub runner_proxy: Option<Proxy>,
    pub ca: Option<CaBundle>,
}

impl Network {
    pub fn from_secret(data: &BTreeMap<String, Vec<u8>>) -> Result<Self, UnusableAccess> {
        Self::read(|key| Ok(secret_text(data, key)))
    }

    /// `text` gives a key's value, which is empty if the key is absent.
    pub(super) fn read(
        text: impl Fn(&str) -> Result<String, InvalidSetting>,
    ) -> Result<Self, UnusableAccess> {
        let server =
            |key| parse(key, text(key), |url| ProxyServer::new(url, None)).map_err(UnusableAccess::Proxy);
        let bypassed = text("no_proxy").map_err(UnusableAccess::Proxy)?;
        let bypassed = bypassed.split(|c: char| c == ',' || c.is_whitespace()).filter(|it| !it.is_empty());
        let no_proxy: Vec<_> = bypassed.map(str::to_owned).collect();
        let proxy = |http: Option<ProxyServer>, https: Option<ProxyServer>| {
            (http.is_some() || https.is_some()).then(|| Proxy { http, https, no_proxy: no_proxy.clone() })
        };
        let (http, https) = (server("http_proxy")?, server("https_proxy")?);
        Ok(Self {
            runner_proxy: proxy(
                server("runner_http_proxy")?.or_else(|| http.clone()),
                server("runner_https_proxy")?.or_else(|| https.clone()),
            ),
            proxy: proxy(http, https),
            ca: parse("ca.crt", text("ca.crt"), CaBundle::from_pem).map_err(UnusableAccess::Certificate)?,
        })
    }
}

fn parse<T>(
    key: &str,
    text: Result<String, InvalidSetting>,
    parse: impl FnOnce(&str) -> Result<T, InvalidSetting>,
) -> Result<Option<T>, InvalidSetting> {
    let parsed = text.and_then(|text| (!text.trim().is_empty()).then(|| parse(&text)).transpose());
    parsed.map_err(|problem| {
        InvalidSetting::new(format!("in {key} of the installation's network settings, {problem}"))
    })
}

#[cfg(test)]
mod tests {
    use secrecy::ExposeSecret;

    use super::*;

    #[test]
    fn runners_get_paddocks_proxy_unless_they_have_their_own() {
        let keys = [
            ("http_proxy", "http://paddock:a@proxy:3128"),
            ("https_proxy", "http://paddock:a@proxy:3128\n"),
            ("runner_https_proxy", "http://jobs:b@proxy:3128"),
        ];
        let network =
            Network::from_secret(&keys.map(|(key, value)| (key.into(), value.into())).into()).unwrap();
        let urls = |proxy: Option<Proxy>| {
            let Proxy { http, https, .. } = proxy.unwrap();
            [http, https].map(|it| it.unwrap().url_with_login().expose_secret().to_owned())
        };
        assert_eq!(urls(network.proxy), [keys[0].1; 2]);
        assert_eq!(urls(network.runner_proxy), [keys[0].1, keys[2].1]);
    }
}
