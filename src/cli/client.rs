//! Calls the admin API of a running server.

use std::time::Duration;

use clap::Args;
use http::header::{AUTHORIZATION, WARNING};
use http::{Method, Request, StatusCode};
use http_body_util::BodyExt;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;

use super::exit::Exit;
use super::terminal;
use crate::config::DEFAULT_ADMIN;
use crate::net::body::{self, Response};
use crate::net::tls::{Connector, UpstreamTls};
use crate::net::{Client, Dialer, Protocol};
use crate::traffic::{Limits, Redactor, remember_secrets_in_url};
use crate::upstream::{Address, Url};

const TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Args)]
pub(super) struct Admin {
    /// The address of the running server's admin API
    #[arg(
        long,
        global = true,
        env = "TOXIAGENT_ADMIN",
        value_name = "ADDR",
        default_value = DEFAULT_ADMIN
    )]
    admin: String,
    /// The admin API's token, if the server requires a token
    #[arg(
        long,
        global = true,
        env = "TOXIAGENT_ADMIN_TOKEN",
        hide_env_values = true
    )]
    token: Option<String>,
}

impl Admin {
    pub(super) fn new(admin: String, token: Option<String>) -> Self {
        Self { admin, token }
    }

    /// The server's host, with no port.
    pub(super) fn host(&self) -> Result<String, Exit> {
        Ok(self.url()?.origin.host().unwrap_or_default().to_owned())
    }

    pub(super) async fn get(&self, path: &str) -> Result<Value, Exit> {
        self.call(Method::GET, path, Value::Null).await
    }

    /// `Null` stands for no body, in both directions.
    pub(super) async fn call(
        &self,
        method: Method,
        path: &str,
        body: Value,
    ) -> Result<Value, Exit> {
        let bytes = self.read(self.open(method, path, body).await?).await?;
        if bytes.is_empty() {
            Ok(Value::Null)
        } else {
            serde_json::from_slice(&bytes).map_err(|_| self.failed("its reply is not JSON"))
        }
    }

    pub(super) async fn text(&self, path: &str) -> Result<String, Exit> {
        let bytes = self
            .read(self.open(Method::GET, path, Value::Null).await?)
            .await?;
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }

    /// An older server would ignore a scope, and act on everything. It has no audit trail either.
    pub(super) async fn require_scopes(&self) -> Result<(), Exit> {
        if self.get("/openapi.json").await?["paths"]["/audit"].is_null() {
            return Err(Exit::usage(
                "this server is too old for --proxy, --match or --to-config, and would ignore \
                 the flag: upgrade the server",
            ));
        }
        Ok(())
    }

    /// The proxies, in the order of their names, and with their credentials blanked.
    pub(super) async fn proxies(&self) -> Result<Vec<Value>, Exit> {
        let by_name = self.get("/proxies").await?;
        let mut proxies: Vec<_> = by_name
            .as_object()
            .into_iter()
            .flatten()
            .map(|(_, proxy)| proxy.clone())
            .collect();
        for proxy in &mut proxies {
            remember_secrets_in_url(proxy["upstream"].as_str().unwrap_or_default());
            Redactor::default().json(proxy);
        }
        Ok(proxies)
    }

    /// Gives a successful reply with its body unread.
    pub(super) async fn open(
        &self,
        method: Method,
        path: &str,
        body: Value,
    ) -> Result<Response, Exit> {
        let url = self.url()?;
        let tls = url
            .is_https()
            .then(|| Connector::new(&UpstreamTls::default(), "".as_ref()))
            .transpose()
            .map_err(Exit::Failed)?;
        let client = Client::new(
            Dialer::new(url.origin, Limits::default().net(), None),
            tls,
            Protocol::Http1,
        );

        let mut request = Request::builder()
            .method(method)
            .uri(format!("{}{path}", url.base));
        if let Some(token) = self.token.as_ref().filter(|token| !token.is_empty()) {
            request = request.header(AUTHORIZATION, format!("Bearer {}", token.trim()));
        }
        let request = request
            .body(body::full(if body.is_null() {
                String::new()
            } else {
                body.to_string()
            }))
            .map_err(Exit::usage)?;
        let sent = tokio::time::timeout(TIMEOUT, client.send(request))
            .await
            .map_err(|_| self.failed("it gave no reply in time"))?;
        let reply = sent.map_err(|failure| {
            Exit::Failed(format!(
                "{failure}: is `toxiagent serve` running? --admin names another address"
            ))
        })?;
        for warning in reply.headers().get_all(WARNING) {
            terminal::complain(&format!(
                "warning: {}",
                warning
                    .to_str()
                    .unwrap_or_default()
                    .split('"')
                    .nth(1)
                    .unwrap_or_default()
            ));
        }
        let status = reply.status();
        if status.is_success() {
            return Ok(reply);
        }
        let refusal: Value = serde_json::from_slice(&self.read(reply).await?).unwrap_or_default();
        Err(
            match refusal["hint"].as_str().or(refusal["error"].as_str()) {
                None => self.failed(&format!("it answered {status}")),
                Some(_) if status == StatusCode::UNAUTHORIZED => {
                    Exit::usage("the admin API needs its token: set TOXIAGENT_ADMIN_TOKEN")
                }
                Some(message) if status.is_client_error() => {
                    Exit::usage(message.trim_start_matches("bad request body: "))
                }
                Some(message) => Exit::Failed(message.to_owned()),
            },
        )
    }

    fn url(&self) -> Result<Url, Exit> {
        let scheme = if self.admin.contains("://") {
            ""
        } else {
            "http://"
        };
        Address::parse_url(&format!("{scheme}{}", self.admin))
            .map_err(|_| Exit::usage("--admin: write `host:port` or a URL"))
    }

    async fn read(&self, reply: Response) -> Result<bytes::Bytes, Exit> {
        let collected = tokio::time::timeout(TIMEOUT, reply.into_body().collect())
            .await
            .ok()
            .and_then(Result::ok);
        collected
            .map(|body| body.to_bytes())
            .ok_or_else(|| self.failed("its reply broke off"))
    }

    fn failed(&self, what: &str) -> Exit {
        Exit::Failed(format!(
            "{} does not work as an admin API: {what}",
            self.admin
        ))
    }
}

/// Makes a name safe in a path or a query.
pub(super) fn escaped(name: &str) -> String {
    utf8_percent_encode(name, NON_ALPHANUMERIC).to_string()
}

pub(super) fn name_of(object: &Value) -> &str {
    object["name"].as_str().unwrap_or_default()
}

pub(super) fn toxics_of(proxy: &Value) -> &[Value] {
    proxy["toxics"].as_array().map_or(&[], Vec::as_slice)
}
