//! MCP over standard input. `toxiagent mcp` only copies bytes, and here its messages become requests.
//!
//! The wrapper upgrades two connections: one that carries its server's pipes, and then one that
//! carries its client's.

mod lines;
mod session;

use std::future::ready;
use std::sync::Arc;

use http::header::{CONNECTION, UPGRADE};
use http::{HeaderValue, StatusCode};
use hyper_util::rt::TokioIo;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use tracing::warn;

use super::refusal::refusal;
use crate::net::body::Response;
use crate::net::{Body, ConnectionState, Socket, serve_http};
use crate::proxy::running::Proxy;
use crate::settings::check_name;
use crate::traffic::{Destination, Obstacle};
use session::Session;

/// The value of `Upgrade`.
pub(crate) const STDIO_PROTOCOL: &str = "toxiagent-stdio";
/// A wrapper's report is cut to this many bytes.
const MAX_REPORT_LEN: usize = 300;

/// The query of a wrapper's request.
#[derive(Deserialize, Serialize)]
pub(crate) struct StdioQuery {
    /// The MCP server's name.
    pub(crate) name: String,
    /// The same in both of a wrapper's connections, and in no other wrapper's.
    pub(crate) session: String,
    pub(crate) agent: Option<String>,
    #[serde(flatten)]
    pub(crate) side: StdioSide,
}

#[derive(Deserialize, Serialize)]
#[serde(tag = "side", rename_all = "snake_case")]
pub(crate) enum StdioSide {
    Server,
    Client,
    /// This request upgrades nothing, and says why the server did not start.
    Report {
        message: String,
    },
}

impl StdioQuery {
    pub(crate) fn to_target(&self) -> String {
        let mut query = form_urlencoded::Serializer::new(String::new());
        for (name, value) in serde_json::json!(self).as_object().into_iter().flatten() {
            if let Some(value) = value.as_str() {
                query.append_pair(name, value);
            }
        }
        format!("/stdio?{}", query.finish())
    }

    fn of(request: &http::Request<Body>) -> Option<Self> {
        let pairs = form_urlencoded::parse(request.uri().query()?.as_bytes());
        let members: Map<_, _> = pairs
            .map(|(name, value)| (name.into(), value.into()))
            .collect();
        let query: Self = serde_json::from_value(Value::Object(members)).ok()?;
        let protocol = request.headers().get(UPGRADE)?;
        (protocol == STDIO_PROTOCOL && check_name(&query.name).is_ok()).then_some(query)
    }
}

pub(super) async fn serve(proxy: Arc<Proxy>, socket: Socket) {
    let limits = proxy.resources.limits.net();
    serve_http(socket, None, limits, move |request, connection| {
        ready(Ok(answer(&proxy, request, connection)))
    })
    .await;
}

fn answer(
    proxy: &Arc<Proxy>,
    mut request: http::Request<Body>,
    connection: &Arc<ConnectionState>,
) -> Response {
    let refuse = |message| refusal(proxy, StatusCode::BAD_REQUEST, "not_a_wrapper", message);
    let Some(query) = StdioQuery::of(&request) else {
        return refuse("this proxy serves only `toxiagent mcp`");
    };
    let upgrade = hyper::upgrade::on(&mut request);
    match query.side {
        StdioSide::Report { message } => {
            report(
                proxy,
                &query.name,
                &message[..message.floor_char_boundary(MAX_REPORT_LEN)],
            );
            return Response::default();
        }
        StdioSide::Server => proxy.pairing.put(query.session, upgrade),
        StdioSide::Client => {
            let Some(server) = proxy.pairing.take(&query.session) else {
                return refuse("the wrapper's first connection is gone");
            };
            let session = Session {
                proxy: proxy.clone(),
                connection: connection.clone(),
                destination: Arc::new(Destination::on_stdio(&query.name)),
                agent: query.agent.and_then(|agent| agent.try_into().ok()),
            };
            let proxy = proxy.clone();
            let running = async move {
                let Ok((client, server)) = tokio::try_join!(upgrade, server) else {
                    return;
                };
                let ran = session.run(TokioIo::new(client), TokioIo::new(server));
                if let Err(trouble) = ran.await {
                    report(&proxy, &query.name, &trouble.to_string());
                }
            };
            let stop = &connection.stop;
            stop.tasks
                .spawn(stop.closed.clone().run_until_cancelled_owned(running));
        }
    }
    let mut reply = Response::default();
    *reply.status_mut() = StatusCode::SWITCHING_PROTOCOLS;
    let headers = reply.headers_mut();
    headers.insert(CONNECTION, HeaderValue::from_static("upgrade"));
    headers.insert(UPGRADE, HeaderValue::from_static(STDIO_PROTOCOL));
    reply
}

fn report(proxy: &Proxy, server: &str, message: &str) {
    warn!(proxy = &*proxy.name, server, "an MCP server {message}");
    proxy
        .resources
        .unreached
        .add(server, Obstacle::McpServer, message);
}
