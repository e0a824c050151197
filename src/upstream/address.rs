//! What `upstream:` may say, and how a request's path joins an upstream's.

use std::fmt;
use std::path::PathBuf;

use http::Uri;
use http::uri::{Authority, PathAndQuery};

use crate::net::is_loopback;
use crate::traffic::{Redactor, remember_secrets_in_url};

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Address {
    Http(Url),
    /// A `tcp://` URI for dialling `host:port`.
    Tcp(Uri),
    Mock,
    Cassette(PathBuf),
    /// Each request names its host.
    Forward,
    /// The MCP servers that `toxiagent mcp` runs.
    Stdio,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Url {
    /// The scheme and authority.
    pub(crate) origin: Uri,
    /// Empty, or a path with no slash at its end.
    pub(crate) base: String,
    /// Added to each request that does not set the same parameters.
    query: String,
}

impl Address {
    /// Errors do not quote `text`, which may hold a credential.
    pub(crate) fn parse(text: &str) -> Result<Self, String> {
        const FORMS: &str = "write `https://host/path`, `http://host:port`, `mock`, \
             `cassette://FILE`, `forward`, `stdio`, or `host:port` for raw TCP";
        let text = text.trim();
        match text.to_ascii_lowercase().as_str() {
            "mock" => return Ok(Self::Mock),
            "forward" => return Ok(Self::Forward),
            "stdio" => return Ok(Self::Stdio),
            _ => {}
        }
        let Some((scheme, rest)) = text.split_once("://") else {
            // As in Go, `:6379` is this machine.
            let host = if text.starts_with(':') {
                "localhost"
            } else {
                ""
            };
            let authority = parse_authority(&format!("{host}{text}"))
                .ok()
                .filter(|authority| authority.port().is_some());
            return authority
                .and_then(|authority| origin("tcp", authority))
                .map(Self::Tcp)
                .ok_or(format!("is not an upstream: {FORMS}"));
        };
        let scheme = scheme.to_ascii_lowercase();
        if scheme == "cassette" && !rest.is_empty() {
            return Ok(Self::Cassette(rest.into()));
        }
        if scheme != "http" && scheme != "https" {
            return Err(format!("`{scheme}://` is not supported: {FORMS}"));
        }
        // Every URL that a user configures passes here, before anything is written of it.
        remember_secrets_in_url(text);
        let (authority, target) = rest.split_at(rest.find(['/', '?', '#']).unwrap_or(rest.len()));
        let target = PathAndQuery::try_from(format!("/{}", target.trim_start_matches('/')))
            .map_err(|_| "its path has a character that must be percent-encoded")?;
        let origin =
            origin(&scheme, parse_authority(authority)?).ok_or(format!("is not a URL: {FORMS}"))?;
        let base = target.path().trim_end_matches('/').to_owned();
        let query = target.query().unwrap_or_default().to_owned();
        Ok(Self::Http(Url {
            origin,
            base,
            query,
        }))
    }

    pub(crate) fn parse_url(text: &str) -> Result<Url, String> {
        match Self::parse(text) {
            Ok(Self::Http(url)) => Ok(url),
            Err(error) if text.trim_start().starts_with("http") => Err(error),
            _ => Err("is not a URL: write `https://host/path` or `http://host:port`".to_owned()),
        }
    }

    /// Whether traffic to it stays on this machine.
    pub(crate) fn is_local(&self) -> bool {
        self.origin().and_then(Uri::host).is_none_or(is_loopback)
    }

    /// As it was written, but with no query. Its path may still have a credential.
    pub(crate) fn without_query(&self) -> String {
        let authority = self
            .origin()
            .and_then(Uri::authority)
            .map_or("mock", Authority::as_str);
        match self {
            Self::Http(url) => format!(
                "{}://{authority}{}",
                url.origin.scheme_str().unwrap_or_default(),
                url.base
            ),
            Self::Cassette(file) => format!("cassette://{}", file.display()),
            Self::Forward => "forward".to_owned(),
            Self::Stdio => "stdio".to_owned(),
            Self::Tcp(_) | Self::Mock => authority.to_owned(),
        }
    }

    pub(crate) fn origin(&self) -> Option<&Uri> {
        match self {
            Self::Http(url) => Some(&url.origin),
            Self::Tcp(uri) => Some(uri),
            Self::Mock | Self::Cassette(_) | Self::Forward | Self::Stdio => None,
        }
    }
}

/// Leaves out any query, and blanks credentials in the path, so it is safe to print.
impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&Redactor::default().copies(&self.without_query()))
    }
}

impl Url {
    /// The whole of a server, with no base path.
    pub(super) fn of_origin(origin: Uri) -> Self {
        Self {
            origin,
            base: String::new(),
            query: String::new(),
        }
    }

    pub(crate) fn is_https(&self) -> bool {
        self.origin.scheme_str() == Some("https")
    }

    /// Its own path and query, with `more` after the path.
    pub(super) fn target(&self, more: &str) -> String {
        let path = if self.base.is_empty() && more.is_empty() {
            "/".to_owned()
        } else {
            format!("{}{more}", self.base)
        };
        if self.query.is_empty() {
            path
        } else {
            format!("{path}?{}", self.query)
        }
    }

    pub(super) fn without_base(&self) -> Self {
        Self {
            base: String::new(),
            ..self.clone()
        }
    }

    /// Joins a request's target to the base. Segments that end the one and start the other appear
    /// once.
    pub(super) fn join(&self, target: &PathAndQuery) -> Option<PathAndQuery> {
        let path = target.path();
        let query = target.query();
        let mut overlaps = self.base.match_indices('/').map(|(slash, _)| slash);
        let prefix = &self.base[..overlaps
            .find(|slash| is_under(path, &self.base[*slash..]))
            .unwrap_or(self.base.len())];
        if (prefix.is_empty() && self.query.is_empty()) || path == "*" {
            return Some(target.clone());
        }
        let name = |pair: &'_ str| pair.split('=').next().map(str::to_owned);
        let is_set = |pair: &str| {
            query.is_some_and(|query| query.split('&').any(|own| name(own) == name(pair)))
        };
        let pairs: Vec<_> = query
            .into_iter()
            .chain(
                self.query
                    .split('&')
                    .filter(|pair| !pair.is_empty() && !is_set(pair)),
            )
            .collect();
        format!(
            "{prefix}{path}{}{}",
            if pairs.is_empty() { "" } else { "?" },
            pairs.join("&")
        )
        .try_into()
        .ok()
    }

    /// The path and all after it, if `location` is on this upstream and can be reached through the
    /// proxy.
    pub(super) fn target_of<'a>(&self, location: &'a str) -> Option<&'a str> {
        let (scheme, rest) = location.split_once("//")?;
        let (authority, target) = rest.split_at(rest.find(['/', '?', '#']).unwrap_or(rest.len()));
        let own_scheme = self.origin.scheme_str()?;
        // A server behind a TLS terminator says `http:` of itself. The reverse asks for a change
        // that we cannot make.
        let scheme = match scheme.to_ascii_lowercase().as_str() {
            "" => own_scheme,
            "http:" => "http",
            "https:" if self.is_https() => "https",
            _ => return None,
        };
        let same = origin(scheme, parse_authority(authority).ok()?)?.authority()
            == self.origin.authority();
        (same && is_under(target, &self.base)).then_some(target)
    }
}

fn is_under(path: &str, base: &str) -> bool {
    path.strip_prefix(base)
        .is_some_and(|rest| rest.is_empty() || rest.starts_with(['/', '?', '#']))
}

fn parse_authority(text: &str) -> Result<Authority, String> {
    if text.contains('@') {
        return Err(
            "a user name or password cannot be part of an upstream: let the client send it"
                .to_owned(),
        );
    }
    let authority = Authority::try_from(text)
        .ok()
        .filter(|authority| !authority.host().is_empty());
    let is_whole =
        |authority: &Authority| authority.port_u16().is_some() || authority.host() == text;
    authority
        .filter(is_whole)
        .ok_or_else(|| "its host or port is not valid".to_owned())
}

/// A default port is left out, as clients leave it out of `Host`.
fn origin(scheme: &str, authority: Authority) -> Option<Uri> {
    let is_default = matches!(
        (scheme, authority.port_u16()),
        ("http", Some(80)) | ("https", Some(443))
    );
    let authority = if is_default {
        authority.host()
    } else {
        authority.as_str()
    };
    Uri::builder()
        .scheme(scheme)
        .authority(authority)
        .path_and_query("/")
        .build()
        .ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn url(text: &str) -> Url {
        let Ok(Address::Http(url)) = Address::parse(text) else {
            panic!("{text}")
        };
        url
    }

    #[test]
    fn a_base_path_is_joined_and_never_doubled() {
        for (base, target, joined) in [
            ("", "/v1/models?a=1", "/v1/models?a=1"),
            ("/v1", "/v1/models", "/v1/models"),
            ("/v1/", "/models?", "/v1/models?"),
            ("/v1", "/v1beta/models", "/v1/v1beta/models"),
            (
                "/api/v4",
                "/chat/completions?a=%20",
                "/api/v4/chat/completions?a=%20",
            ),
            (
                "/openai/v1",
                "/v1/chat/completions",
                "/openai/v1/chat/completions",
            ),
            ("/mcp", "/mcp", "/mcp"),
            ("/d?api-version=1&b=2", "/x?b=3", "/d/x?b=3&api-version=1"),
        ] {
            assert_eq!(
                url(&format!("https://host{base}"))
                    .join(&target.parse().unwrap())
                    .unwrap(),
                joined,
                "{base} {target}"
            );
        }
    }

    #[test]
    fn only_its_own_locations_map_back() {
        let upstream = url("https://api.test:443/v1");
        assert_eq!(
            upstream.target_of("https://API.test/v1/a?b#c"),
            Some("/v1/a?b#c")
        );
        assert_eq!(upstream.target_of("http://api.test/v1/"), Some("/v1/"));
        for foreign in [
            "https://api.test.evil/v1",
            "https://api.test@evil/v1",
            "https://api.test:1/v1",
            "https://api.test/login",
            "/v1//api.test/v1",
        ] {
            assert_eq!(upstream.target_of(foreign), None, "{foreign}");
        }
    }

    #[test]
    fn mistakes_are_refused_without_quoting_them() {
        for wrong in [
            "api.openai.com",
            "localhost:8000/v1",
            "redis://h:1",
            "https://me:secret@h",
            "http://h:99999",
            "http://",
            "http://h/a b",
        ] {
            assert!(
                !Address::parse(wrong).unwrap_err().contains("secret"),
                "{wrong}"
            );
        }
        assert_eq!(
            Address::parse("HTTPS://h/v1?key=secret")
                .unwrap()
                .to_string(),
            "https://h/v1"
        );
        assert_eq!(
            Address::parse(":6379").unwrap().to_string(),
            "localhost:6379"
        );
    }
}
