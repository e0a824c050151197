//! The way from a request to the MCP server on standard input that is to answer it.

use std::sync::Arc;

use bytes::Bytes;
use http::StatusCode;
use parking_lot::Mutex;
use serde_json::Value;
use tokio::sync::{mpsc, oneshot};

use crate::dialect::{JSON, response};
use crate::net::{Failure, Side, body};
use crate::traffic::{Reply, Request};

/// The code of the failure of a request whose server has ended.
pub(crate) const SERVER_ENDED: &str = "mcp_server_ended";

/// What is written next to one side's input.
#[derive(Debug, PartialEq)]
pub(crate) enum Piped {
    /// It is held without its `\n`.
    Line(Bytes),
    /// The last bytes of an input that did not end with `\n`.
    Rest(Bytes),
    End,
}

/// One session's server. A request carries it as an extension, and the session holds the pipes.
#[derive(Clone)]
pub(crate) struct StdioServer {
    input: mpsc::Sender<Piped>,
    /// The requests that wait for an answer, by their ids. `None` once the server has ended.
    waiting: Arc<Mutex<Option<Vec<Waiter>>>>,
}

type Waiter = (Value, oneshot::Sender<Bytes>);

impl StdioServer {
    /// `input` takes the lines for the server's standard input.
    pub(crate) fn new(input: mpsc::Sender<Piped>) -> Self {
        Self {
            input,
            waiting: Arc::new(Mutex::new(Some(Vec::new()))),
        }
    }

    /// Hands an answer to the request with that id, or gives it back if none waits for it.
    pub(crate) fn deliver(&self, id: &Value, answer: Bytes) -> Result<(), Bytes> {
        let mut waiting = self.waiting.lock();
        let Some(waiting) = waiting.as_mut() else {
            return Err(answer);
        };
        match waiting.iter().position(|(other, _)| other == id) {
            Some(found) => waiting.remove(found).1.send(answer),
            None => Err(answer),
        }
    }

    pub(crate) fn is_awaited(&self) -> bool {
        let waiting = self.waiting.lock();
        waiting.iter().flatten().any(|(_, to)| !to.is_closed())
    }

    /// Fails every request that waits, and every later one.
    pub(crate) fn end(&self) {
        self.waiting.lock().take();
    }

    pub(super) async fn answer(mut request: Request) -> Reply {
        let ended = || Failure::new(Side::Upstream, SERVER_ENDED, "the MCP server has ended");
        let server: Self = request.head.extensions.remove().ok_or_else(ended)?;
        let message = request.content().await.map_err(|error| {
            Failure::new(
                Side::Proxy,
                "too_large",
                format!("a message cannot be held: {error}"),
            )
        })?;
        let rpc = request.context.rpc();
        let id = rpc.and_then(|rpc| serde_json::from_str(rpc.id.as_deref()?).ok());

        let (sender, answer) = oneshot::channel();
        if let Some(waiting) = server.waiting.lock().as_mut() {
            waiting.retain(|(_, to)| !to.is_closed());
            waiting.push((id.unwrap_or_default(), sender));
        } else {
            return Err(ended());
        }
        server
            .input
            .send(Piped::Line(message))
            .await
            .map_err(|_| ended())?;
        let answer = answer.await.map_err(|_| ended())?;
        Ok(response(StatusCode::OK, JSON, answer).map(body::full))
    }
}
