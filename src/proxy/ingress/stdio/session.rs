//! One MCP client and its server.
//!
//! Each request of the client's goes through the proxy's stages, as if it had been posted over HTTP.
//! Every other line passes as it is: notifications, the server's own requests and the answers to
//! them, and whatever is not JSON-RPC.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::time::Duration;

use bytes::Bytes;
use http::header::{CONTENT_LENGTH, CONTENT_TYPE};
use http::{HeaderValue, Method, Uri};
use serde_json::Value;
use tokio::io::{AsyncRead, AsyncWrite, BufReader};
use tokio::sync::mpsc;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::lines::{LineTooLong, read_line, write_lines};
use crate::dialect::mcp::INTERNAL_ERROR;
use crate::dialect::{JSON, Rpc};
use crate::json::Node;
use crate::net::{ConnectionState, Permit, body, buffer_body};
use crate::proxy::plan::Plan;
use crate::proxy::running::Proxy;
use crate::toxics::Noise;
use crate::traffic::{Destination, OwnError};
use crate::upstream::{Piped, SERVER_ENDED, StdioServer};

/// How many lines may wait for a side to read them, before the other side has to wait too.
const BACKLOG: usize = 16;
/// Past this many open requests, a further one gets an error.
const MAX_OPEN_REQUESTS: usize = 1024;
/// A server floods its output if it writes more lines than this that are no messages, or more than
/// `limits.body` in all, while its client waits for an answer.
const MAX_STRAY_LINES: usize = 10_000;
/// When one side has ended, the requests that are still in the stages get this long.
const LAST_ANSWERS: Duration = Duration::from_secs(1);

pub(super) struct Session {
    pub(super) proxy: Arc<Proxy>,
    pub(super) connection: Arc<ConnectionState>,
    pub(super) destination: Arc<Destination>,
    pub(super) agent: Option<HeaderValue>,
}

/// Why a session had to be ended. Each text follows the server's name.
#[derive(Debug, thiserror::Error)]
pub(super) enum Trouble {
    #[error("wrote a line that is over limits.body, and was ended")]
    HugeLine,
    #[error("was sent a line that is over limits.body, and was ended")]
    HugeRequest,
    #[error("flooded its output in place of an answer, and was ended")]
    Flood,
}

/// What the two directions and the open requests share.
struct Pipes {
    session: Session,
    to_client: mpsc::Sender<Piped>,
    to_server: mpsc::Sender<Piped>,
    server: StdioServer,
    requests: TaskTracker,
    open_requests: Arc<AtomicUsize>,
    /// Cancelled by a toxic that kills the server, and when the session ends.
    over: CancellationToken,
}

impl Session {
    /// The wrapper kills its server once the client's connection has closed.
    pub(super) async fn run(
        self,
        client: impl AsyncRead + AsyncWrite,
        server: impl AsyncRead + AsyncWrite,
    ) -> Result<(), Trouble> {
        let (from_client, client_input) = tokio::io::split(client);
        let (from_server, server_input) = tokio::io::split(server);
        let (to_client, for_client) = mpsc::channel(BACKLOG);
        let (to_server, for_server) = mpsc::channel(BACKLOG);
        let pipes = Arc::new(Pipes {
            session: self,
            server: StdioServer::new(to_server.clone()),
            to_client,
            to_server,
            requests: TaskTracker::new(),
            open_requests: Arc::default(),
            over: CancellationToken::new(),
        });
        // A tracker that is closed still takes tasks, and can be waited for whenever it is empty.
        pipes.requests.close();
        let _ends_requests = pipes.over.clone().drop_guard();

        let feeding = async {
            let _ = write_lines(for_server, server_input).await;
            std::future::pending::<()>().await;
        };
        let relaying = async {
            let ending = tokio::select! {
                ending = pipes.read_client(BufReader::new(from_client)) => ending,
                ending = pipes.read_server(BufReader::new(from_server)) => ending,
                () = pipes.over.cancelled() => Ok(()),
                () = feeding => Ok(()),
            };
            pipes.over.cancel();
            ending
        };
        let mut writing = std::pin::pin!(write_lines(for_client, client_input));
        let ending = tokio::select! {
            ending = relaying => ending,
            _ = &mut writing => return Ok(()),
        };
        // The client gets the lines that came before the end, unless those are the trouble.
        ending?;
        let _ = tokio::join!(pipes.to_client.send(Piped::End), writing);
        Ok(())
    }
}

impl Pipes {
    /// Returns only for trouble, since a server may go on writing after its input has closed.
    async fn read_client(
        self: &Arc<Self>,
        mut source: BufReader<impl AsyncRead + Unpin>,
    ) -> Result<(), Trouble> {
        let memory = &self.session.proxy.resources.memory;
        let mut cancellers: Vec<(Value, CancellationToken)> = Vec::new();
        let too_long = |LineTooLong| Trouble::HugeRequest;
        while let Some(line) = read_line(&mut source, memory).await.map_err(too_long)? {
            match Message::of(&line.text) {
                Message::Request(id) => {
                    cancellers.retain(|(_, canceller)| !canceller.is_cancelled());
                    cancellers.push((id, self.start_request(line.text).await));
                    // The request gets its turn first, so that a later line does not overtake it.
                    tokio::task::yield_now().await;
                    continue;
                }
                Message::Cancellation(id) => {
                    for (_, canceller) in cancellers.iter().filter(|(other, _)| *other == id) {
                        canceller.cancel();
                    }
                }
                Message::Answer(_) | Message::Notice | Message::Stray => {}
            }
            let _ = self.to_server.send(line.unchanged()).await;
        }
        let _ = timeout(LAST_ANSWERS, self.requests.wait()).await;
        let _ = self.to_server.send(Piped::End).await;
        std::future::pending().await
    }

    async fn read_server(
        &self,
        mut source: BufReader<impl AsyncRead + Unpin>,
    ) -> Result<(), Trouble> {
        let memory = &self.session.proxy.resources.memory;
        let mut stray_lines = 0;
        let mut unasked_bytes = 0;
        let too_long = |LineTooLong| Trouble::HugeLine;
        while let Some(line) = read_line(&mut source, memory).await.map_err(too_long)? {
            let message = Message::of(&line.text);
            if matches!(message, Message::Answer(_)) || !self.server.is_awaited() {
                stray_lines = 0;
                unasked_bytes = 0;
            } else {
                stray_lines += usize::from(matches!(message, Message::Stray));
                unasked_bytes += line.text.len();
            }
            if stray_lines > MAX_STRAY_LINES || unasked_bytes > memory.max_body() {
                return Err(Trouble::Flood);
            }
            let unclaimed = match message {
                Message::Answer(id) => self.server.deliver(&id, line.text).err().map(Piped::Line),
                _ => Some(line.unchanged()),
            };
            match unclaimed {
                Some(line) => drop(self.to_client.send(line).await),
                // The answer gets its turn first, so that a later line does not overtake it.
                None => tokio::task::yield_now().await,
            }
        }
        self.server.end();
        let _ = timeout(LAST_ANSWERS, self.requests.wait()).await;
        Ok(())
    }

    /// The token ends the request as a client's leaving does. It is cancelled when the request ends.
    async fn start_request(self: &Arc<Self>, line: Bytes) -> CancellationToken {
        let canceller = self.over.child_token();
        let ended = canceller.clone().drop_guard();
        let rpc = Node::parse(&line).map(Rpc::read).unwrap_or_default();
        let Some(permit) = Permit::take(&self.open_requests, MAX_OPEN_REQUESTS) else {
            let message = format!("toxiagent: over {MAX_OPEN_REQUESTS} requests are open");
            let refusal = rpc.error(INTERNAL_ERROR, &message);
            let _ = self.to_client.send(Piped::Line(refusal.into())).await;
            return canceller;
        };
        let pipes = self.clone();
        let asking = canceller.clone().run_until_cancelled_owned(async move {
            let _open = (permit, ended);
            match pipes.ask(line, &rpc).await {
                Some(lines) => {
                    for line in lines {
                        let _ = pipes.to_client.send(Piped::Line(line)).await;
                    }
                }
                None => pipes.over.cancel(),
            }
        });
        let tasks = &self.session.connection.stop.tasks;
        tasks.spawn(self.requests.track_future(asking));
        canceller
    }

    /// Gives the lines that the client gets for a request. `None` if a toxic has cut the connection,
    /// which on standard input is the server's death.
    async fn ask(&self, line: Bytes, rpc: &Rpc) -> Option<Vec<Bytes>> {
        let Session {
            proxy,
            connection,
            destination,
            ..
        } = &self.session;
        let reply = proxy.handle(self.as_post(line), connection, Some(destination.clone()));
        let (mut head, mut source) = reply.await.ok()?.into_parts();
        let memory = &proxy.resources.memory;
        let answer = buffer_body(&mut source, memory, std::future::pending)
            .await
            .ok()?;

        let noise = head.extensions.remove().map(|Noise(line)| line);
        let mut lines = Vec::from_iter(noise);
        let own_error = head.extensions.get::<OwnError>();
        if own_error.is_some_and(|OwnError(failure)| failure.code == SERVER_ENDED) {
            return Some(lines);
        }
        if !head.status.is_success()
            && !matches!(Message::of(&answer), Message::Answer(id) if !id.is_null())
        {
            // There is no status on standard input, so only a JSON-RPC error can say this.
            let reason = head.status.canonical_reason().unwrap_or("Internal error");
            lines.push(rpc.error(INTERNAL_ERROR, reason).into());
        } else if answer.contains(&b'\n') {
            let parts: Vec<_> = answer.split(|byte| *byte == b'\n').collect();
            lines.push(parts.join(&b' ').into());
        } else if !answer.is_empty() {
            lines.push(answer);
        }
        Some(lines)
    }

    fn as_post(&self, line: Bytes) -> http::Request<body::Body> {
        let length = line.len();
        let mut request = http::Request::new(body::full(line));
        *request.method_mut() = Method::POST;
        *request.uri_mut() = Uri::from_static("/mcp");
        request.extensions_mut().insert(self.server.clone());
        let headers = request.headers_mut();
        headers.insert(CONTENT_TYPE, HeaderValue::from_static(JSON));
        headers.insert(CONTENT_LENGTH, length.into());
        if let Some(agent) = &self.session.agent
            && let Plan::Http(plan) = &self.session.proxy.current.load().settings.plan
        {
            headers.insert(&plan.agent_header, agent.clone());
        }
        request
    }
}

/// What a line is, with the id that it has or names.
enum Message {
    Request(Value),
    Answer(Value),
    Cancellation(Value),
    /// Any other notification, or a batch.
    Notice,
    /// It is not JSON-RPC.
    Stray,
}

impl Message {
    fn of(line: &[u8]) -> Self {
        let Ok(root) = Node::parse(line) else {
            return Self::Stray;
        };
        let fields = root.object();
        if fields.get("jsonrpc").is_none() {
            let first = root.iter_items().next();
            let is_batch = first.is_some_and(|first| first.get("jsonrpc").is_some());
            return if is_batch { Self::Notice } else { Self::Stray };
        }
        let cancelled = fields.object("params").get("requestId");
        match (
            fields.text("method").as_deref(),
            fields.get("id"),
            cancelled,
        ) {
            (Some(_), Some(id), _) => Self::Request(id.to_value()),
            (None, Some(id), _) => Self::Answer(id.to_value()),
            (Some("notifications/cancelled"), None, Some(id)) => Self::Cancellation(id.to_value()),
            _ => Self::Notice,
        }
    }
}
