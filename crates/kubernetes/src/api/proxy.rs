//! Chooses a proxy by the environment, as Go does. kube knows only `HTTPS_PROXY`.

use std::net::IpAddr;

use anyhow::Context;
use http::Uri;

pub(super) fn from_environment(server: &Uri) -> anyhow::Result<Option<Uri>> {
    let variable = |name: &str| {
        [name.to_owned(), name.to_lowercase()]
            .into_iter()
            .filter_map(|name| std::env::var(name).ok())
            .find(|it| !it.is_empty())
    };
    let (name, usual_port) =
        if server.scheme_str() == Some("http") { ("HTTP_PROXY", 80) } else { ("HTTPS_PROXY", 443) };
    let (host, port) = (
        server.host().unwrap_or_default().trim_matches(['[', ']']),
        server.port_u16().unwrap_or(usual_port),
    );
    let proxy = variable(name)
        .filter(|_| !is_exempt(host, port, &variable("NO_PROXY").unwrap_or_default()));
    let with_scheme = |proxy: String| {
        if proxy.contains("://") {
            proxy.replace("socks5h:", "socks5:")
        } else {
            format!("http://{proxy}")
        }
    };
    proxy
        .map(|proxy| {
            with_scheme(proxy).parse().with_context(|| format!("{name} is not an address"))
        })
        .transpose()
}

fn is_exempt(host: &str, port: u16, no_proxy: &str) -> bool {
    let (address, name) = (host.parse::<IpAddr>().ok(), host.to_lowercase());
    let fits = |entry: &str| {
        if let Ok(network) = entry.parse::<ipnet::IpNet>() {
            return address.is_some_and(|address| network.contains(&address));
        }
        let with_port = entry.rsplit_once(':').filter(|_| entry.parse::<IpAddr>().is_err());
        let (listed, listed_port) = with_port
            .map_or((entry, None), |(host, port)| (host.trim_matches(['[', ']']), Some(port)));
        let domain = listed.strip_prefix("*.").or(listed.strip_prefix('.'));
        let is_host = match address {
            Some(address) => listed.parse() == Ok(address),
            None => {
                name.ends_with(&format!(".{}", domain.unwrap_or(listed)))
                    || (domain.is_none() && name == listed)
            }
        };
        entry == "*" || (is_host && listed_port.is_none_or(|it| it.parse() == Ok(port)))
    };
    host == "localhost"
        || address.is_some_and(|it| it.is_loopback())
        || no_proxy.to_lowercase().split(',').map(str::trim).filter(|it| !it.is_empty()).any(fits)
}

#[test]
fn no_proxy_takes_names_domains_networks_and_ports() {
    for (host, exempt, proxied) in [
        (
            "api.example.com",
            "a, Example.com|.example.com|*.example.com|api.example.com:6443|*",
            "|ample.com|.api.example.com|example.com:443",
        ),
        ("192.0.2.7", "192.0.2.7|192.0.2.0/24|192.0.2.7:6443", "2.7|192.0.2.8/29"),
        ("2001:db8::1", "2001:db8::1|[2001:db8::1]:6443|2001:db8::/32", "2001:db8::2"),
    ] {
        assert!(
            exempt.split('|').all(|list| is_exempt(host, 6443, list))
                && !proxied.split('|').any(|list| is_exempt(host, 6443, list)),
            "{host}"
        );
    }
}
