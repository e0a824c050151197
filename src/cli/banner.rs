//! What `serve` prints once it listens.

use std::fmt::Write;
use std::net::SocketAddr;

use super::terminal::{shell_word, table};
use crate::config::Config;
use crate::proxy::{ProxySpec, Server, Tls};
use crate::upstream::Address;

/// How one provider's SDKs are pointed at a server.
struct Provider {
    url_variable: &'static str,
    key_variable: Option<&'static str>,
    /// What the SDK expects its base URL to end in.
    path: &'static str,
    /// How its servers' addresses end.
    address: &'static str,
}

const PROVIDERS: [Provider; 5] = [
    Provider {
        url_variable: "OPENAI_BASE_URL",
        key_variable: Some("OPENAI_API_KEY"),
        path: "/v1",
        address: "api.openai.com",
    },
    Provider {
        url_variable: "ANTHROPIC_BASE_URL",
        key_variable: Some("ANTHROPIC_API_KEY"),
        path: "",
        address: "api.anthropic.com",
    },
    Provider {
        url_variable: "GOOGLE_GEMINI_BASE_URL",
        key_variable: Some("GEMINI_API_KEY"),
        path: "",
        address: "generativelanguage.googleapis.com",
    },
    Provider { url_variable: "OLLAMA_HOST", key_variable: None, path: "", address: ":11434" },
    Provider {
        url_variable: "AZURE_OPENAI_ENDPOINT",
        key_variable: Some("AZURE_OPENAI_API_KEY"),
        path: "",
        address: ".openai.azure.com",
    },
];

impl Provider {
    /// A live upstream gets only its own provider's variable, so that one provider's key never reaches another.
    /// One that is not known is taken for a copy of OpenAI's API.
    fn is_at(&self, upstream: &Address) -> bool {
        let Address::Http(url) = upstream else { return !matches!(upstream, Address::Tcp(_)) };
        let authority = url.origin.authority().map_or("", |authority| authority.as_str());
        let known = PROVIDERS
            .iter()
            .find(|provider| authority.ends_with(provider.address))
            .filter(|_| !url.base.ends_with("/v1"));
        known.unwrap_or(&PROVIDERS[0]).url_variable == self.url_variable
    }
}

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

    // A proxy that declares its variables is a tool's. For each provider, the first of the others that serves it is named.
    for provider in &PROVIDERS {
        let serves = |spec: &&ProxySpec| {
            spec.env.is_empty() && Address::parse(&spec.upstream).is_ok_and(|address| provider.is_at(&address))
        };
        let Some(spec) = on().find(serves).filter(|_| !on().any(|spec| spec.env.contains_key(provider.url_variable)))
        else {
            continue;
        };
        let address = Address::parse(&spec.upstream);
        let path = match &address {
            Ok(Address::Http(upstream)) if !upstream.base.is_empty() && !provider.path.is_empty() => &upstream.base,
            _ => provider.path,
        };
        lines.push(export(provider.url_variable, &(url(spec) + path)));
        lines.extend(
            provider
                .key_variable
                .filter(|_| matches!(address, Ok(Address::Mock | Address::Cassette(_))))
                .map(|name| export(name, "mock")),
        );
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
