//! A host that the operator lets pools name.

use std::str::FromStr;

use url::Url;

use crate::InvalidSetting;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Host {
    name: String,
    /// Without one, the usual ports of HTTP and HTTPS.
    port: Option<u16>,
}

impl Host {
    /// Whether `HOST:PORT` is this host, or the subdomain on which GitHub's own hosts have their API.
    pub fn is(&self, address: &str) -> bool {
        let ports = self.port.map_or([80, 443], |port| [port; 2]);
        ports.iter().any(|port| {
            let own = format!("{}:{port}", self.name);
            address == own || address.strip_prefix("api.") == Some(&own)
        })
    }
}

impl FromStr for Host {
    type Err = InvalidSetting;

    fn from_str(text: &str) -> Result<Self, InvalidSetting> {
        let text = text.trim();
        let url = Url::parse(&format!("https://{}", text.split_once("://").map_or(text, |it| it.1))).ok();
        let url = url.filter(|it| it.path() == "/" && it.username().is_empty() && !text.contains('*'));
        let host = url.and_then(|url| Some(Self { name: url.host_str()?.to_owned(), port: url.port() }));
        host.ok_or_else(|| InvalidSetting::new("that is not a host; write it like github.com or HOST:PORT"))
    }
}

/// The server of a URL as `HOST:PORT`.
pub fn address(url: &Url) -> String {
    format!("{}:{}", url.host_str().unwrap_or_default(), url.port_or_known_default().unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_host_matches_itself_and_its_api_on_the_ports_given() {
        let is = |host: &str, address| host.parse::<Host>().unwrap().is(address);
        assert!(is(" HTTPS://GitHub.com/ ", "github.com:443") && is("github.com", "api.github.com:443"));
        assert!(is("proxy:3128", "proxy:3128") && is("[::1]:8080", "[::1]:8080"));
        for other in
            ["github.com:8443", "evil-github.com:443", "github.com.evil.test:443", "x.github.com:443"]
        {
            assert!(!is("github.com", other), "{other}");
        }
        for text in ["", "*.ghe.com", "github.com/acme", "me@github.com", "a b"] {
            assert!(text.parse::<Host>().is_err(), "{text}");
        }
    }
}
