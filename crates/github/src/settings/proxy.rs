use std::collections::BTreeMap;

use secrecy::{ExposeSecret, SecretString};
use serde_json::{Value, json};
use url::{Url, form_urlencoded};

use super::{Sensitive, address, no_proxy};
use crate::InvalidSetting;
use crate::json::{self, Fields};

/// The user name and password for a proxy.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ProxyLogin {
    /// `user:password`, percent-encoded.
    user_info: Sensitive,
}

impl ProxyLogin {
    /// Reads the keys `username` and `password` of a Secret.
    pub fn from_secret(data: &BTreeMap<String, Vec<u8>>) -> Result<Self, InvalidSetting> {
        let value = |key| data.get(key).map(Vec::as_slice).unwrap_or_default();
        Self::new(value("username"), value("password"))
    }

    /// Reads a JSON object with the same keys, as a vault holds it.
    pub fn from_json(text: &SecretString) -> Result<Self, InvalidSetting> {
        let object = json::parse(text.expose_secret().as_bytes()).unwrap_or_default();
        Self::new(object.text("username").as_bytes(), object.text("password").as_bytes())
    }

    fn new(username: &[u8], mut password: &[u8]) -> Result<Self, InvalidSetting> {
        if username.trim_ascii().is_empty() {
            return Err(InvalidSetting::new("the proxy login has no username; set username and password"));
        }
        // Spaces may belong to a password. A final line break comes from an editor or from `echo`.
        while let [rest @ .., b'\r' | b'\n'] = password {
            password = rest;
        }
        let encode = |bytes| form_urlencoded::byte_serialize(bytes).collect::<String>().replace('+', "%20");
        Ok(Self {
            user_info: Sensitive::new(format!("{}:{}", encode(username.trim_ascii()), encode(password))),
        })
    }
}

/// A proxy, with its login if it needs one.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ProxyServer {
    scheme: String,
    address: String,
    user_info: Option<Sensitive>,
}

impl ProxyServer {
    /// A URL without a scheme means `http://`. `login` replaces any that the URL holds.
    pub fn new(url: &str, login: Option<ProxyLogin>) -> Result<Self, InvalidSetting> {
        let url = url.trim();
        let parsed = if url.contains("://") { Url::parse(url) } else { Url::parse(&format!("http://{url}")) };
        let url = parsed.ok().filter(|url| matches!(url.scheme(), "http" | "https")).ok_or_else(|| {
            InvalidSetting::new(
                "the proxy URL is not an http:// or https:// URL; write it like http://HOST:3128",
            )
        })?;
        let in_url = (!url.username().is_empty())
            .then(|| Sensitive::new(format!("{}:{}", url.username(), url.password().unwrap_or_default())));
        // The port is always spelt out, because programs disagree about a proxy's default port.
        Ok(Self {
            scheme: url.scheme().to_owned(),
            address: address(&url),
            user_info: login.map(|login| login.user_info).or(in_url),
        })
    }

    /// The value for a variable such as `https_proxy`.
    pub fn url_with_login(&self) -> SecretString {
        let Self { scheme, address, user_info } = self;
        match user_info {
            Some(user_info) => format!("{scheme}://{}@{address}", user_info.expose()).into(),
            None => format!("{scheme}://{address}").into(),
        }
    }

    pub(crate) fn address(&self) -> &str {
        &self.address
    }
}

/// The proxy for each scheme, and the hosts that bypass them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Proxy {
    pub http: Option<ProxyServer>,
    pub https: Option<ProxyServer>,
    pub no_proxy: Vec<String>,
}

impl Proxy {
    /// Reads `HTTP_PROXY`, `HTTPS_PROXY` and `NO_PROXY`, or else their lower-case forms.
    pub(crate) fn from_variables(variable: impl Fn(&str) -> Option<String>) -> Result<Self, InvalidSetting> {
        let value = |name: &str| {
            let mut values = [variable(name), variable(&name.to_lowercase())].into_iter().flatten();
            values.find(|value| !value.trim().is_empty())
        };
        let server = |name: &str| {
            let server = value(name).map(|url| ProxyServer::new(&url, None)).transpose();
            server.map_err(|problem| InvalidSetting::new(format!("in the variable {name}, {problem}")))
        };
        let no_proxy = value("NO_PROXY").into_iter().collect();
        Ok(Self { http: server("HTTP_PROXY")?, https: server("HTTPS_PROXY")?, no_proxy })
    }

    /// Each server as `HOST:PORT`.
    pub fn addresses(&self) -> impl Iterator<Item = &str> {
        self.http.iter().chain(&self.https).map(ProxyServer::address)
    }

    pub(crate) fn server_for(&self, url: &Url) -> Option<&ProxyServer> {
        let server = if url.scheme() == "https" { &self.https } else { &self.http };
        server.as_ref().filter(|_| !no_proxy::bypasses(&self.no_proxy, url))
    }

    pub(super) fn to_json(&self) -> Value {
        let url = |server: &ProxyServer| server.url_with_login().expose_secret().to_owned();
        let (http, https) = (self.http.as_ref().map(url), self.https.as_ref().map(url));
        json!({ "http": http, "https": https, "noProxy": self.no_proxy })
    }

    pub(super) fn from_json(object: &Value) -> Result<Self, InvalidSetting> {
        let server = |key| object.field(key).map(|_| ProxyServer::new(&object.text(key), None)).transpose();
        let no_proxy = object.list("noProxy").iter().filter_map(Value::as_str).map(str::to_owned).collect();
        Ok(Self { http: server("http")?, https: server("https")?, no_proxy })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with_login(url: &str, login: Option<ProxyLogin>) -> String {
        ProxyServer::new(url, login).unwrap().url_with_login().expose_secret().to_owned()
    }

    #[test]
    fn a_login_stays_text_in_the_url() {
        let data = BTreeMap::from([
            ("username".to_owned(), b"corp\\me\n".to_vec()),
            ("password".to_owned(), b"p@ss:/%41+ \r\n".to_vec()),
        ]);
        let login = ProxyLogin::from_secret(&data).unwrap();
        let json = SecretString::from(r#"{"username": "corp\\me", "password": "p@ss:/%41+ "}"#);
        assert_eq!(ProxyLogin::from_json(&json).unwrap(), login);
        assert_eq!(
            with_login("http://old:old@proxy:3128/", Some(login)),
            "http://corp%5Cme:p%40ss%3A%2F%2541%2B%20@proxy:3128"
        );
    }

    #[test]
    fn fills_in_the_scheme_and_port() {
        assert_eq!(with_login(" Proxy.corp:3128\n", None), "http://proxy.corp:3128");
        assert_eq!(with_login("https://me:pw@proxy", None), "https://me:pw@proxy:443");
    }

    #[test]
    fn refuses_without_quoting() {
        for url in ["", "socks5://me:hunter2@proxy", "http://me:hunter2@"] {
            let message = ProxyServer::new(url, None).unwrap_err().to_string();
            assert!(message.contains("proxy URL") && !message.contains("hunter2"), "{message}");
        }
        let message = ProxyLogin::from_json(&"hunter2".into()).unwrap_err().to_string();
        assert_eq!(message, "the proxy login has no username; set username and password");
    }

    #[test]
    fn variables_choose_by_scheme_without_falling_back() {
        let variables =
            BTreeMap::from([("HTTP_PROXY", ""), ("http_proxy", "plain:1"), ("NO_PROXY", "a.com,b.com")]);
        let proxy = Proxy::from_variables(|name| variables.get(name).map(ToString::to_string)).unwrap();
        let chosen = |url: &str| proxy.server_for(&url.parse().unwrap()).map(ProxyServer::address);
        assert_eq!(chosen("http://c.com"), Some("plain:1"));
        assert_eq!(chosen("http://b.com"), None);
        assert_eq!(chosen("https://c.com"), None);
    }
}
