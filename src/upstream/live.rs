//! Forwards requests to a real server, changing only what one hop must (RFC 9110 7.6).

use http::header::{
    CONNECTION, CONTENT_LENGTH, CONTENT_LOCATION, COOKIE, EXPECT, HOST, LOCATION, TE,
    TRANSFER_ENCODING, UPGRADE,
};
use http::{HeaderMap, HeaderName, HeaderValue, Method, StatusCode, Uri, Version};

use super::address::Url;
use crate::net::{Client, Failure, Side};
use crate::traffic::{Reply, Request};

pub(crate) struct Live {
    url: Url,
    client: Client,
    /// How clients reach the proxy, for redirects that lead back through it.
    own_scheme: &'static str,
}

impl Live {
    pub(crate) fn new(url: Url, client: Client, own_scheme: &'static str) -> Self {
        Self {
            url,
            client,
            own_scheme,
        }
    }

    pub(crate) async fn send(&self, request: Request) -> Reply {
        let upgrading = request.wants_upgrade();
        let asked = request.destination.clone();
        let asked = asked.as_ref().and_then(|asked| asked.origin.as_ref());
        let mut request = request.into_http();
        let own_host = match request.uri().authority() {
            Some(authority) => HeaderValue::try_from(authority.as_str()).ok(),
            None => request.headers().get(HOST).cloned(),
        };
        let Some(target) = request
            .uri()
            .path_and_query()
            .filter(|_| request.method() != Method::CONNECT)
        else {
            let message = "this is a reverse proxy: point the client's base URL at it, or give \
                 HTTPS_PROXY a proxy with `upstream: forward`";
            return Err(Failure::new(Side::Proxy, "not_a_forward_proxy", message));
        };
        let too_long = || {
            Failure::new(
                Side::Proxy,
                "target_too_long",
                "the path is too long once it is joined to the upstream's",
            )
        };
        *request.uri_mut() = self.url.join(target).ok_or_else(too_long)?.into();
        refuse_transfer_codings(request.headers(), Side::Proxy)?;
        let from_http2 = request.version() == Version::HTTP_2;
        prepare_request_headers(request.headers_mut(), upgrading, from_http2);

        let mut reply = self.client.send(request).await?;
        let switching = reply.status() == StatusCode::SWITCHING_PROTOCOLS;
        if switching && !upgrading {
            return Err(Failure::new(
                Side::Upstream,
                "bad_reply",
                "the upstream switched protocols without being asked to",
            ));
        }
        refuse_transfer_codings(reply.headers(), Side::Upstream)?;
        *reply.version_mut() = Version::HTTP_11;
        remove_hop_by_hop(reply.headers_mut(), switching);
        // A host's own redirects already name what its client asked for.
        if asked == Some(&self.url.origin) {
            return Ok(reply);
        }
        let own_scheme = asked.and_then(Uri::scheme_str).unwrap_or(self.own_scheme);
        for name in [LOCATION, CONTENT_LOCATION] {
            if let Some(mapped) = reply
                .headers()
                .get(&name)
                .and_then(|location| self.map_back(location, own_scheme, own_host.as_ref()?))
            {
                reply.headers_mut().insert(name, mapped);
            }
        }
        Ok(reply)
    }

    pub(super) fn sweep(&self) {
        self.client.sweep();
    }

    /// A redirect to another origin is left alone and never followed, so credentials cannot cross.
    fn map_back(
        &self,
        location: &HeaderValue,
        own_scheme: &str,
        own_host: &HeaderValue,
    ) -> Option<HeaderValue> {
        let target = self.url.target_of(location.to_str().ok()?)?;
        format!("{own_scheme}://{}{target}", own_host.to_str().ok()?)
            .try_into()
            .ok()
    }
}

fn prepare_request_headers(headers: &mut HeaderMap, upgrading: bool, from_http2: bool) {
    let takes_trailers = headers
        .get_all(TE)
        .iter()
        .flat_map(tokens)
        .any(|token| token.eq_ignore_ascii_case("trailers"));
    remove_hop_by_hop(headers, upgrading);
    if takes_trailers {
        headers.insert(TE, HeaderValue::from_static("trailers"));
    }
    // The proxy has told the client to go on by itself.
    headers.remove(EXPECT);
    // RFC 9113 8.2.3: HTTP/2 may split cookies over several headers, which HTTP/1 does not allow.
    if from_http2 && headers.get_all(COOKIE).iter().nth(1).is_some() {
        let cookies: Vec<_> = headers
            .get_all(COOKIE)
            .iter()
            .map(HeaderValue::as_bytes)
            .collect();
        if let Ok(joined) = HeaderValue::from_bytes(&cookies.join(&b"; "[..])) {
            headers.insert(COOKIE, joined);
        }
    }
}

/// Only chunking is undone on the way through, so any other transfer coding would arrive with no
/// label.
fn refuse_transfer_codings(headers: &HeaderMap, side: Side) -> Result<(), Failure> {
    if headers
        .get_all(TRANSFER_ENCODING)
        .iter()
        .flat_map(tokens)
        .all(|coding| coding.eq_ignore_ascii_case("chunked"))
    {
        Ok(())
    } else {
        Err(Failure::new(
            side,
            "unsupported_transfer_coding",
            "only `chunked` is supported in Transfer-Encoding",
        ))
    }
}

fn remove_hop_by_hop(headers: &mut HeaderMap, upgrading: bool) {
    let is_hop_by_hop = |name: &&HeaderName| {
        matches!(
            name.as_str(),
            "connection"
                | "keep-alive"
                | "proxy-connection"
                | "proxy-authorization"
                | "te"
                | "transfer-encoding"
                | "upgrade"
        )
    };
    let mut names: Vec<_> = headers.keys().filter(is_hop_by_hop).cloned().collect();
    if names.is_empty() {
        return;
    }
    names.extend(
        headers
            .get_all(CONNECTION)
            .iter()
            .flat_map(tokens)
            .filter_map(|token| HeaderName::try_from(token).ok()),
    );
    // RFC 9112 6.3: chunking overrides a length, and the length must then not be passed on.
    if headers.contains_key(TRANSFER_ENCODING) {
        names.push(CONTENT_LENGTH);
    }
    let hop_by_hop = names
        .into_iter()
        .filter(|name| !upgrading || name != UPGRADE);
    for name in hop_by_hop {
        headers.remove(name);
    }
    if upgrading {
        headers.insert(CONNECTION, HeaderValue::from_static("Upgrade"));
    }
}

fn tokens(value: &HeaderValue) -> impl Iterator<Item = &str> {
    value.to_str().unwrap_or_default().split(',').map(str::trim)
}
