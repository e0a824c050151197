//! A small JSON client, for the requests that toxiagent makes of its own accord.

use std::time::Duration;

use bytes::Bytes;
use http::header::CONTENT_TYPE;
use http::{Method, Request, Response};
use serde_json::Value;

use super::address::{Address, Url};
use crate::dialect::JSON;
use crate::net::tls::{Connector, UpstreamTls};
use crate::net::{Client, Dialer, Protocol, body, buffer_body};
use crate::traffic::{Limits, Resources};

pub(crate) struct JsonClient {
    url: Url,
    client: Client,
}

impl JsonClient {
    pub(crate) fn new(url: &str) -> Result<Self, String> {
        let url = Address::parse_url(url)?;
        let tls = url
            .is_https()
            .then(|| Connector::new(&UpstreamTls::default(), "".as_ref()))
            .transpose()?;
        Ok(Self {
            client: Client::new(
                Dialer::new(url.origin.clone(), Limits::default().net(), None),
                tls,
                Protocol::Http1,
            ),
            url,
        })
    }

    /// `path` follows the URL's own.
    pub(crate) async fn send(
        &self,
        method: Method,
        path: &str,
        headers: &[(&str, &str)],
        json: Option<&Value>,
        timeout: Duration,
    ) -> Result<Response<Bytes>, String> {
        let request = Request::builder()
            .method(method)
            .uri(self.url.target(path))
            .header(CONTENT_TYPE, JSON);
        let request = headers.iter().fold(request, |request, (name, value)| {
            request.header(*name, *value)
        });
        let request = request
            .body(body::full(json.map(Value::to_string).unwrap_or_default()))
            .map_err(|error| error.to_string())?;
        let exchange = async {
            let (head, mut source) = self
                .client
                .send(request)
                .await
                .map_err(|failure| failure.message)?
                .into_parts();
            let memory = Resources::default().memory;
            let held = buffer_body(&mut source, &memory, std::future::pending).await;
            held.map(|bytes| Response::from_parts(head, bytes))
                .map_err(|_| "the reply broke off".to_owned())
        };
        tokio::time::timeout(timeout, exchange)
            .await
            .unwrap_or_else(|_| Err("no reply came in time".to_owned()))
    }
}
