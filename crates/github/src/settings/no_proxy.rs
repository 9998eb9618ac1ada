//! Go's rules for hosts that bypass a proxy, since those are what ARC's users wrote their lists for.

use std::net::{IpAddr, SocketAddr};

use ipnet::IpNet;
use url::{Host, Url};

pub(super) fn bypasses(entries: &[String], url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_end_matches('.');
    let address = match url.host() {
        Some(Host::Ipv4(address)) => Some(IpAddr::from(address)),
        Some(Host::Ipv6(address)) => Some(address.to_canonical()),
        Some(Host::Domain(_)) | None => None,
    };
    if host == "localhost" || address.is_some_and(|address| address.is_loopback()) {
        return true;
    }
    let port = url.port_or_known_default();
    let mut entries =
        entries.iter().flat_map(|entry| entry.split(',')).map(|entry| entry.trim().to_lowercase());
    entries.any(|entry| {
        entry == "*"
            || match address {
                Some(address) => covers_address(&entry, address, port),
                None => covers_name(&entry, host, port),
            }
    })
}

fn covers_address(entry: &str, address: IpAddr, port: Option<u16>) -> bool {
    entry.parse::<IpNet>().is_ok_and(|network| network.contains(&address))
        || entry.parse() == Ok(address)
        || entry
            .parse::<SocketAddr>()
            .is_ok_and(|socket| socket.ip() == address && Some(socket.port()) == port)
}

fn covers_name(entry: &str, host: &str, port: Option<u16>) -> bool {
    let domain = match entry.rsplit_once(':') {
        Some((_, wanted)) if wanted.parse().ok() != port => return false,
        Some((domain, _)) => domain,
        None => entry,
    };
    let domain = domain.trim_end_matches('.');
    let only_below = domain.strip_prefix("*.").or_else(|| domain.strip_prefix('.'));
    let below = host.strip_suffix(only_below.unwrap_or(domain)).is_some_and(|rest| rest.ends_with('.'));
    below || host == domain
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn follows_the_rules_of_go() {
        for (entry, url, expected) in [
            ("", "https://a.com", false),
            ("", "http://localhost:8080", true),
            ("", "http://127.0.0.2", true),
            ("", "http://[::1]", true),
            ("*", "https://a.com", true),
            (" A.com ", "https://a.com", true),
            ("a.com", "https://api.a.com", true),
            ("a.com", "https://nota.com", false),
            (".a.com", "https://a.com", false),
            (".a.com", "https://api.a.com", true),
            ("*.a.com", "https://a.com", false),
            ("*.a.com", "https://api.a.com", true),
            ("a.com:443", "https://a.com", true),
            ("a.com:8443", "https://a.com", false),
            ("b.com, a.com,", "https://a.com", true),
            ("10.0.0.0/8", "https://10.1.2.3", true),
            ("10.0.0.0/8", "https://11.1.2.3", false),
            ("10.1.2.3", "https://10.1.2.3:8443", true),
            ("10.1.2.3:80", "https://10.1.2.3", false),
            ("2.3", "https://10.1.2.3", false),
            ("fd00::/8", "https://[fd00::1]", true),
            ("[fd00::1]:443", "https://[fd00::1]", true),
        ] {
            assert_eq!(bypasses(&[entry.to_owned()], &url.parse().unwrap()), expected, "{entry:?} for {url}");
        }
    }
}
