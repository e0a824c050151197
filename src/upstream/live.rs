//! Forwards requests to a real server, changing only what one hop must (RFC 9110 7.6).

use std::future::ready;
use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::Either;
use http::header::{
    CONNECTION, CONTENT_LENGTH, CONTENT_LOCATION, COOKIE, EXPECT, HOST, LOCATION, TE,
    TRANSFER_ENCODING, UPGRADE,
};
use http::uri::PathAndQuery;
use http::{HeaderMap, HeaderName, HeaderValue, Method, StatusCode, Uri, Version};

use super::address::Url;
use super::endpoint::map_endpoint;
use super::provider::{Provider, VERTEX_MARK};
use super::signer::Signer;
use crate::net::body::Response;
use crate::net::{Body, Client, Failure, Side};
use crate::traffic::{Destination, Reply, Request, RequestContext, SigV4};

pub(crate) struct Live {
    url: Url,
    client: Client,
    /// How clients reach the proxy, for redirects that lead back through it.
    own_scheme: &'static str,
    provider: Option<&'static Provider>,
}

/// What a reply needs of its request, which is gone by then.
struct Hop {
    upgrading: bool,
    /// The host by which the client knows the proxy.
    own_host: Option<HeaderValue>,
    destination: Option<Arc<Destination>>,
    /// Set for a request that listens to a stream, which may name a URL of the upstream's.
    listener: Option<Arc<RequestContext>>,
}

impl Live {
    pub(crate) fn new(url: Url, client: Client, own_scheme: &'static str) -> Self {
        Self {
            url,
            client,
            own_scheme,
            provider: None,
        }
    }

    pub(crate) fn serving(self, provider: Option<&'static Provider>) -> Self {
        Self { provider, ..self }
    }

    /// It is no `async fn`, whose future would have room for the request twice over, and is copied
    /// for each request.
    pub(crate) fn send<'a>(
        &'a self,
        request: Request,
        signer: Option<&'a Signer>,
    ) -> impl Future<Output = Reply> {
        match signer.filter(|_| SigV4::of(&request.head.headers).is_some()) {
            Some(signer) => Either::Left(Box::pin(self.send_signed(request, signer))),
            None => Either::Right(match self.prepare(request) {
                Ok((request, hop)) => Either::Left(self.exchange(request, hop)),
                Err(failure) => Either::Right(ready(Err(failure))),
            }),
        }
    }

    pub(super) fn sweep(&self) {
        self.client.sweep();
    }

    async fn send_signed(&self, mut request: Request, signer: &Signer) -> Reply {
        let body = request.raw_body().await;
        let (mut request, hop) = self.prepare(request)?;
        signer.sign(&mut request, &self.url.origin, body.as_deref())?;
        self.exchange(request, hop).await
    }

    fn exchange(&self, request: http::Request<Body>, hop: Hop) -> impl Future<Output = Reply> {
        let reply = self.client.send(request);
        reply.map(move |reply| self.receive(reply?, hop))
    }

    /// Makes the request for the upstream.
    fn prepare(&self, mut request: Request) -> Result<(http::Request<Body>, Hop), Failure> {
        let listens = request.head.method == Method::GET && request.context.is_streaming();
        let upgrading = request.wants_upgrade();
        let context = request.context.clone();
        let destination = request.destination.take();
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
        let mended = self.mend(target);
        let endpoints = &context.resources.endpoints;
        let is_endpoint = endpoints.is_in_use()
            && endpoints
                .get(&endpoint_key(&self.url, target.as_str()))
                .is_some();
        let joined = if is_endpoint {
            self.url.without_base().join(target)
        } else {
            self.url.join(mended.as_ref().unwrap_or(target))
        };
        *request.uri_mut() = joined.ok_or_else(too_long)?.into();
        refuse_transfer_codings(request.headers(), Side::Proxy)?;
        let from_http2 = request.version() == Version::HTTP_2;
        prepare_request_headers(request.headers_mut(), upgrading, from_http2);
        let hop = Hop {
            upgrading,
            own_host,
            destination,
            listener: listens.then_some(context),
        };
        Ok((request, hop))
    }

    /// Makes the reply for the client.
    fn receive(&self, mut reply: Response, hop: Hop) -> Reply {
        let switching = reply.status() == StatusCode::SWITCHING_PROTOCOLS;
        if switching && !hop.upgrading {
            return Err(Failure::new(
                Side::Upstream,
                "bad_reply",
                "the upstream switched protocols without being asked to",
            ));
        }
        refuse_transfer_codings(reply.headers(), Side::Upstream)?;
        *reply.version_mut() = Version::HTTP_11;
        remove_hop_by_hop(reply.headers_mut(), switching);
        let asked = hop
            .destination
            .as_ref()
            .and_then(|asked| asked.origin.as_ref());
        // A host's own redirects already name what its client asked for.
        if asked == Some(&self.url.origin) {
            return Ok(reply);
        }
        let own_scheme = asked.and_then(Uri::scheme_str).unwrap_or(self.own_scheme);
        let Some(own_host) = hop.own_host.as_ref().and_then(|host| host.to_str().ok()) else {
            return Ok(reply);
        };
        for name in [LOCATION, CONTENT_LOCATION] {
            let location = reply
                .headers()
                .get(&name)
                .and_then(|location| location.to_str().ok());
            let mapped =
                location.and_then(|location| map_back(&self.url, location, own_scheme, own_host));
            if let Some(mapped) = mapped.and_then(|mapped| mapped.try_into().ok()) {
                reply.headers_mut().insert(name, mapped);
            }
        }
        if let Some(context) = hop.listener {
            let resources = context.resources.clone();
            let url = self.url.clone();
            let own_scheme = own_scheme.to_owned();
            let own_host = own_host.to_owned();
            reply = map_endpoint(reply, move |endpoint| {
                // It is often beside the stream's own path, and so outside the upstream's base.
                let root = url.without_base();
                let target = root.target_of(endpoint).unwrap_or(endpoint);
                resources
                    .endpoints
                    .insert(&endpoint_key(&url, target), (), 0);
                map_back(&root, endpoint, &own_scheme, &own_host)
            });
        }
        Ok(reply)
    }

    /// The provider's own path, where a client's variable has made it ask for another.
    fn mend(&self, target: &PathAndQuery) -> Option<PathAndQuery> {
        let provider = self.provider?;
        if provider.is_vertex() {
            let rest = target.as_str().strip_prefix(VERTEX_MARK)?;
            return rest.starts_with('/').then(|| rest.try_into().ok())?;
        }
        // LiteLLM takes Cohere's variable for the URL of a chat, but adds to it for a rerank.
        if provider.is_cohere()
            && matches!(target.path(), "/v2/chat/v1/rerank" | "/v2/chat/v2/rerank")
        {
            return target.as_str()["/v2/chat".len()..].try_into().ok();
        }
        // Vercel's client reads Anthropic's variable, but expects the version to be in it.
        let lacks_version = provider.is_anthropic() && target.path() == "/messages";
        lacks_version.then(|| format!("/v1{target}").try_into().ok())?
    }
}

fn endpoint_key(upstream: &Url, target: &str) -> String {
    let path = target.split('?').next().unwrap_or_default();
    format!("{} {} {path}", upstream.origin, upstream.base)
}

/// A URL on another origin is left alone and never followed, so credentials cannot cross.
fn map_back(upstream: &Url, location: &str, own_scheme: &str, own_host: &str) -> Option<String> {
    let target = upstream.target_of(location)?;
    Some(format!("{own_scheme}://{own_host}{target}"))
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
