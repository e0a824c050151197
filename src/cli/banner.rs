//! What `serve` prints once it listens.

use std::fmt::Write;
use std::net::SocketAddr;

use super::terminal::table;
use crate::config::{Config, export_line, reachable, url_of, variables};
use crate::proxy::{ProxySpec, Server};
use crate::upstream::Address;

pub(super) fn banner(config: &Config, server: &Server, admin: SocketAddr) -> String {
    let proxies: Vec<_> = config
        .proxies
        .iter()
        .filter_map(|spec| server.proxy(&spec.name).ok())
        .map(|proxy| proxy.spec())
        .collect();
    let mut text = format!("toxiagent {}\n\n", env!("CARGO_PKG_VERSION"));
    if !proxies.is_empty() {
        let row = |spec: &ProxySpec| {
            let upstream = Address::parse(&spec.upstream)
                .map(|address| address.to_string())
                .unwrap_or_default();
            [
                spec.name.clone(),
                if spec.enabled {
                    url_of(spec)
                } else {
                    "(off)".to_owned()
                },
                upstream,
            ]
        };
        let _ = writeln!(
            text,
            "{}\n",
            table(["PROXY", "ADDRESS", "UPSTREAM"], proxies.iter().map(row))
        );
    }
    let exports: Vec<_> = variables(server, &proxies, false)
        .iter()
        .map(export_line)
        .collect();
    if !exports.is_empty() {
        let _ = writeln!(text, "{}\n", exports.join("\n"));
    }
    let seed = server.chaos().seed;
    let admin = reachable(&admin.to_string());
    let scheme = if config.admin.tls.is_some() {
        "https"
    } else {
        "http"
    };
    let _ = write!(
        text,
        "seed: {seed}\ndashboard and admin API: {scheme}://{admin}"
    );
    text
}
