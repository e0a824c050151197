//! Where a request is bound, if its client says so: a host behind a forward proxy, or an MCP server
//! on standard input.

use std::sync::Arc;

use http::Uri;
use http::uri::{Authority, Scheme};
use rustls::pki_types::ServerName;

#[derive(Debug)]
pub(crate) struct Destination {
    /// A host's name in lower case, with its port unless that is the scheme's default. For an MCP
    /// server on standard input, the server's name.
    pub(crate) host: Arc<str>,
    /// The scheme and the host. `None` for an MCP server on standard input.
    pub(crate) origin: Option<Uri>,
}

impl Destination {
    /// `None` if the authority is not a host's name or address, with at most a port.
    pub(crate) fn at(scheme: Scheme, authority: &Authority) -> Option<Self> {
        let name = authority.host().trim_end_matches('.').to_ascii_lowercase();
        ServerName::try_from(name.trim_matches(['[', ']'])).ok()?;
        let port = match authority.as_str().strip_prefix(authority.host())? {
            "" => None,
            _ => Some(authority.port_u16().filter(|port| *port > 0)?),
        };
        let host = match port.filter(|port| *port != default_port(&scheme)) {
            Some(port) => format!("{name}:{port}"),
            None => name,
        };
        let origin = Uri::builder().scheme(scheme).authority(host.as_str());
        Some(Self {
            origin: Some(origin.path_and_query("/").build().ok()?),
            host: host.into(),
        })
    }

    pub(crate) fn on_stdio(server: &str) -> Self {
        Self {
            host: server.into(),
            origin: None,
        }
    }

    /// The host without its port. An IPv6 address keeps its brackets.
    pub(crate) fn name(&self) -> &str {
        let origin = self.origin.as_ref();
        origin.and_then(Uri::host).unwrap_or(&self.host)
    }

    pub(crate) fn port(&self) -> Option<u16> {
        let origin = self.origin.as_ref()?;
        origin.port_u16().or(origin.scheme().map(default_port))
    }

    pub(crate) fn is_stdio(&self) -> bool {
        self.origin.is_none()
    }
}

fn default_port(scheme: &Scheme) -> u16 {
    if *scheme == Scheme::HTTPS { 443 } else { 80 }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn host_of(scheme: Scheme, authority: &str) -> Option<Arc<str>> {
        Some(Destination::at(scheme, &authority.parse().ok()?)?.host)
    }

    #[test]
    fn each_host_has_one_spelling() {
        for (scheme, authority, host) in [
            (Scheme::HTTPS, "API.Test.:443", "api.test"),
            (Scheme::HTTPS, "api.test:80", "api.test:80"),
            (Scheme::HTTP, "api.test:080", "api.test"),
            (Scheme::HTTP, "[::1]:9000", "[::1]:9000"),
        ] {
            assert_eq!(host_of(scheme, authority).as_deref(), Some(host));
        }
        for wrong in [
            "me@a.test:443",
            "a.test@a.test",
            "a.test:0",
            "a.test:x",
            ":443",
            "*.test",
        ] {
            assert_eq!(host_of(Scheme::HTTPS, wrong), None, "{wrong}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded_cases(512))]

        #[test]
        fn a_host_reads_as_itself(authority in "[aB1.:@\\[\\]*_-]{1,12}") {
            if let Some(host) = host_of(Scheme::HTTPS, &authority) {
                prop_assert_eq!(host_of(Scheme::HTTPS, &host), Some(host));
            }
        }
    }
}
