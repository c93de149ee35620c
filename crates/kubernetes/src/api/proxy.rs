//! Chooses a proxy by the environment, as Go does. kube knows only `HTTPS_PROXY`.

use std::net::IpAddr;

use anyhow::Context;
use http::Uri;
use hyper_util::client::proxy::matcher::Matcher;

/// Returns the proxy through which `server` is reached, if there is one.
///
/// # Errors
///
/// Fails if the variable that applies does not hold an address.
pub(super) fn from_environment(server: &Uri) -> anyhow::Result<Option<Uri>> {
    let name = if server.scheme_str() == Some("http") { "HTTP_PROXY" } else { "HTTPS_PROXY" };
    let Some(proxy) = variable(name) else { return Ok(None) };
    if is_exempt(server, &variable("NO_PROXY").unwrap_or_default()) {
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

fn is_exempt(server: &Uri, no_proxy: &str) -> bool {
    let host = server.host().unwrap_or_default().trim_matches(['[', ']']);
    if host == "localhost" || host.parse::<IpAddr>().is_ok_and(|address| address.is_loopback()) {
        return true;
    }
    // Go also takes an entry with a port, and `*.` before a domain. The matcher knows neither.
    let usual_port = if server.scheme_str() == Some("http") { 80 } else { 443 };
    let own_port = format!(":{}", server.port_u16().unwrap_or(usual_port));
    let entries = no_proxy.split(',').map(str::trim).map(|entry| {
        let entry = entry.strip_suffix(&own_port).unwrap_or(entry).trim_matches(['[', ']']);
        entry.strip_prefix("*.").unwrap_or(entry)
    });
    let entries: Vec<&str> = entries.collect();
    let matcher = Matcher::builder().all("http://proxy").no(entries.join(",")).build();
    entries.contains(&"*") || matcher.intercept(server).is_none()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn assert_exempt_only_by(host: &str, exempting: &[&str], others: &[&str]) {
        let server: Uri = format!("https://{host}:6443").parse().unwrap();
        for no_proxy in exempting {
            assert!(is_exempt(&server, no_proxy), "{no_proxy:?} should exempt {host}");
        }
        for no_proxy in others {
            assert!(!is_exempt(&server, no_proxy), "{no_proxy:?} should not exempt {host}");
        }
    }

    #[test]
    fn no_proxy_takes_names_domains_and_ports() {
        assert_exempt_only_by(
            "api.example.com",
            &["a, Example.com", ".example.com", "*.example.com", "api.example.com:6443", "*"],
            &["", "ample.com", "a.api.example.com", "example.com:443"],
        );
    }

    #[test]
    fn no_proxy_takes_addresses_and_networks() {
        assert_exempt_only_by(
            "192.0.2.7",
            &["192.0.2.7", "192.0.2.0/24", "192.0.2.7:6443", "*"],
            &["2.7", "192.0.2.8/29"],
        );
        assert_exempt_only_by(
            "[2001:db8::1]",
            &["2001:db8::1", "[2001:db8::1]:6443", "2001:db8::/32"],
            &["2001:db8::2"],
        );
    }
}
