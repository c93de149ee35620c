//! Chooses a proxy by the environment, as Go does. kube knows only `HTTPS_PROXY`.

use std::net::IpAddr;

use anyhow::Context;
use http::Uri;

/// Returns the proxy through which `server` is reached, if there is one.
///
/// # Errors
///
/// Fails if the variable that applies does not hold an address.
pub(super) fn from_environment(server: &Uri) -> anyhow::Result<Option<Uri>> {
    let (name, usual_port) = match server.scheme_str() {
        Some("http") => ("HTTP_PROXY", 80),
        _ => ("HTTPS_PROXY", 443),
    };
    let Some(proxy) = variable(name) else { return Ok(None) };

    let host = without_brackets(server.host().unwrap_or_default());
    let port = server.port_u16().unwrap_or(usual_port);
    if is_exempt(host, port, &variable("NO_PROXY").unwrap_or_default()) {
        return Ok(None);
    }

    let address = if proxy.contains("://") {
        proxy.replace("socks5h:", "socks5:")
    } else {
        format!("http://{proxy}")
    };
    address.parse().map(Some).with_context(|| format!("{name} is not an address"))
}

/// Reads a variable by its name in upper case, or else in lower case. An empty one counts as unset.
fn variable(name: &str) -> Option<String> {
    let read = |name: &str| std::env::var(name).ok().filter(|value| !value.is_empty());
    read(name).or_else(|| read(&name.to_lowercase()))
}

/// An IPv6 address stands between brackets where a port may follow it.
fn without_brackets(host: &str) -> &str {
    host.trim_matches(['[', ']'])
}

fn is_exempt(host: &str, port: u16, no_proxy: &str) -> bool {
    let is_loopback = host.parse::<IpAddr>().is_ok_and(|address| address.is_loopback());
    if host == "localhost" || is_loopback {
        return true;
    }
    let host = host.to_lowercase();
    let no_proxy = no_proxy.to_lowercase();
    let mut entries = no_proxy.split(',').map(str::trim).filter(|entry| !entry.is_empty());
    entries.any(|entry| entry_covers(entry, &host, port))
}

/// An entry of `NO_PROXY` is `*`, a network, or a host or a domain with or without a port.
fn entry_covers(entry: &str, host: &str, port: u16) -> bool {
    if entry == "*" {
        return true;
    }
    if let Ok(network) = entry.parse::<ipnet::IpNet>() {
        return host.parse::<IpAddr>().is_ok_and(|address| network.contains(&address));
    }
    // The colons of a bare IPv6 address do not set off a port.
    let is_bare_address = entry.parse::<IpAddr>().is_ok();
    match entry.rsplit_once(':') {
        Some((listed, listed_port)) if !is_bare_address => {
            listed_port.parse() == Ok(port) && host_covers(without_brackets(listed), host)
        }
        _ => host_covers(entry, host),
    }
}

/// `example.com` covers itself and its subdomains. `.example.com` covers only the subdomains.
fn host_covers(listed: &str, host: &str) -> bool {
    if let Ok(address) = host.parse::<IpAddr>() {
        return listed.parse() == Ok(address);
    }
    let is_below = |domain: &str| host.ends_with(&format!(".{domain}"));
    match listed.strip_prefix("*.").or(listed.strip_prefix('.')) {
        Some(domain) => is_below(domain),
        None => host == listed || is_below(listed),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn assert_exempt_only_by(host: &str, exempting: &[&str], others: &[&str]) {
        for no_proxy in exempting {
            assert!(is_exempt(host, 6443, no_proxy), "{no_proxy:?} should exempt {host}");
        }
        for no_proxy in others {
            assert!(!is_exempt(host, 6443, no_proxy), "{no_proxy:?} should not exempt {host}");
        }
    }

    #[test]
    fn no_proxy_takes_names_domains_and_ports() {
        assert_exempt_only_by(
            "api.example.com",
            &["a, Example.com", ".example.com", "*.example.com", "api.example.com:6443", "*"],
            &["", "ample.com", ".api.example.com", "example.com:443"],
        );
    }

    #[test]
    fn no_proxy_takes_addresses_and_networks() {
        assert_exempt_only_by(
            "192.0.2.7",
            &["192.0.2.7", "192.0.2.0/24", "192.0.2.7:6443"],
            &["2.7", "192.0.2.8/29"],
        );
        assert_exempt_only_by(
            "2001:db8::1",
            &["2001:db8::1", "[2001:db8::1]:6443", "2001:db8::/32"],
            &["2001:db8::2"],
        );
    }
}
