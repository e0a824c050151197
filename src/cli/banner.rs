//! What `serve` prints once it listens.

use std::fmt::Write;
use std::net::SocketAddr;

use super::terminal::{shell_word, table};
use crate::config::Config;
use crate::proxy::{ProxySpec, Server, Tls};
use crate::upstream::Address;

pub(super) fn banner(config: &Config, server: &Server, admin: SocketAddr) -> String {
    let proxies: Vec<_> =
        config.proxies.iter().filter_map(|spec| server.proxy(&spec.name).ok()).map(|proxy| proxy.spec()).collect();
    let mut text = format!("toxiagent {}\n\n", env!("CARGO_PKG_VERSION"));
    if !proxies.is_empty() {
        let row = |spec: &ProxySpec| {
            let upstream = Address::parse(&spec.upstream).map(|address| address.to_string()).unwrap_or_default();
            [spec.name.clone(), if spec.enabled { url(spec) } else { "(off)".to_owned() }, upstream]
        };
        let _ = writeln!(text, "{}\n", table(["PROXY", "ADDRESS", "UPSTREAM"], proxies.iter().map(row)));
    }
    let exports = exports(server, &proxies);
    if !exports.is_empty() {
        let _ = writeln!(text, "{}\n", exports.join("\n"));
    }
    let _ = write!(text, "seed: {}\nadmin API: http://{}", server.chaos().seed, reachable(&admin.to_string()));
    text
}

fn exports(server: &Server, proxies: &[ProxySpec]) -> Vec<String> {
    let export = |name: &str, value: &str| format!("export {name}={}", shell_word(value));
    let on = || proxies.iter().filter(|spec| spec.enabled);
    let declared =
        on().flat_map(|spec| spec.env.iter().map(|(name, value)| export(name, &value.replace("{url}", &url(spec)))));
    let mut lines: Vec<_> = declared.collect();

    // A proxy that declares its variables is a tool's. Of the others, the first is taken for the model's.
    let declares_model = on().any(|spec| spec.env.contains_key("OPENAI_BASE_URL"));
    if let Some(spec) = on().find(|spec| spec.env.is_empty() && !spec.is_tcp()).filter(|_| !declares_model) {
        let address = Address::parse(&spec.upstream);
        let base = match &address {
            Ok(Address::Http(upstream)) if !upstream.base.is_empty() => &upstream.base,
            _ => "/v1",
        };
        lines.insert(0, export("OPENAI_BASE_URL", &(url(spec) + base)));
        if address == Ok(Address::Mock) {
            lines.insert(1, export("OPENAI_API_KEY", "mock"));
        }
    }
    if on().any(|spec| spec.tls == Some(Tls::Auto)) {
        let ca = server.environment.automatic_certs().ca;
        let ca = std::path::absolute(&ca).unwrap_or(ca);
        lines.extend(["SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS"].map(|name| export(name, &ca.to_string_lossy())));
    }
    lines
}

fn url(spec: &ProxySpec) -> String {
    let scheme = match (spec.is_tcp(), &spec.tls) {
        (true, _) => "",
        (_, Some(_)) => "https://",
        (_, None) => "http://",
    };
    format!("{scheme}{}", reachable(&spec.listen))
}

/// An address that a client on this machine can use for a listener on every interface.
fn reachable(listen: &str) -> String {
    listen.replace("0.0.0.0:", "127.0.0.1:").replace("[::]:", "[::1]:")
}
