//! Runs an MCP server, and carries its pipes and its client's to a proxy with `upstream: stdio`.
//!
//! It reads no message. The proxy decides what each side gets, and when the session is over.

use std::cell::Cell;
use std::fs::{File, Metadata};
use std::io;
use std::os::fd::AsFd;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::os::unix::process::ExitStatusExt;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use http::header::{CONNECTION, UPGRADE};
use http::{Request, StatusCode};
use hyper::upgrade::Upgraded;
use hyper_util::rt::TokioIo;
use rustix::process::{Pid, Signal, WaitOptions, kill_process, waitpid};
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt, copy, sink, split};
use tokio::net::unix::pipe;
use tokio::process::{Child, Command};
use tokio::time::{sleep, timeout};

use crate::experiment::orphans::{adopt_orphans, children};
use crate::experiment::process::GRACE;
use crate::net::body::{self, Response};
use crate::net::{Client, Dialer, Protocol};
use crate::proxy::{STDIO_PROTOCOL, StdioQuery, StdioSide};
use crate::traffic::Limits;
use crate::upstream::Address;

/// A server's descendants find the inode of its standard input in this variable.
const WRAPPED_INPUT: &str = "TOXIAGENT_MCP_INPUT";
/// The proxy answers a wrapper at once.
const PROXY_TIMEOUT: Duration = Duration::from_secs(30);

pub(crate) struct Wrapper {
    client: Client,
    name: String,
    agent: Option<String>,
    session: String,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum WrapperError {
    #[error("cannot reach the proxy for MCP: {0}")]
    Proxy(String),
    #[error("the MCP server `{name}` {message}")]
    Start { name: String, message: String },
}

/// How far the two sides have got.
#[derive(Default)]
struct Progress {
    has_client_ended: Cell<bool>,
    /// How many bytes the server wrote, once it has closed its output.
    server_output: Cell<Option<u64>>,
}

impl Wrapper {
    /// `proxy` is the URL of the proxy.
    pub(crate) fn new(
        proxy: &str,
        name: String,
        agent: Option<String>,
    ) -> Result<Self, WrapperError> {
        let url = Address::parse_url(proxy).map_err(WrapperError::Proxy)?;
        let dialer = Dialer::new(url.origin, Limits::default().net(), None);
        let now = jiff::Timestamp::now().as_nanosecond();
        Ok(Self {
            client: Client::new(dialer, None, Protocol::Http1),
            name,
            agent,
            session: format!("{}-{now}", std::process::id()),
        })
    }

    /// Gives the server's exit code. However this ends, nothing of the server is left running.
    /// `stop` is a request to end, which the server gets as SIGTERM.
    pub(crate) async fn run(
        &self,
        command: Command,
        stop: impl Future<Output = ()>,
    ) -> Result<u8, WrapperError> {
        let server_link = self.connect(StdioSide::Server).await?;
        let client_link = self.connect(StdioSide::Client).await?;
        let (mut child, input) = match start(command) {
            Ok(started) => started,
            Err(error) => return Err(self.report(format!("could not be started: {error}")).await),
        };

        let progress = Progress::default();
        let is_stopped = tokio::select! {
            () = carry(&mut child, input, client_link, server_link, &progress) => false,
            () = stop => true,
        };
        if is_stopped && let Some(pid) = child.id().and_then(|id| Pid::from_raw(id as i32)) {
            let _ = kill_process(pid, Signal::TERM);
        }
        // A server that the proxy has ended gets no warning, as in a crash.
        if is_stopped || progress.server_output.get().is_some() {
            let _ = timeout(GRACE * 2, child.wait()).await;
        }
        let code = kill_all(child).await;
        let has_left_client = !progress.has_client_ended.get();
        if progress.server_output.get() == Some(0) && has_left_client && !is_stopped {
            self.report(format!("exited {code} before it had written anything"))
                .await;
        }
        Ok(code)
    }

    async fn connect(&self, side: StdioSide) -> Result<TokioIo<Upgraded>, WrapperError> {
        let reply = self.send(side).await.map_err(WrapperError::Proxy)?;
        if reply.status() != StatusCode::SWITCHING_PROTOCOLS {
            return Err(WrapperError::Proxy(format!(
                "it answered {}",
                reply.status()
            )));
        }
        let upgraded = hyper::upgrade::on(reply).await;
        upgraded
            .map(TokioIo::new)
            .map_err(|error| WrapperError::Proxy(error.to_string()))
    }

    /// Tells the proxy why the server did not start.
    async fn report(&self, message: String) -> WrapperError {
        let report = StdioSide::Report {
            message: message.clone(),
        };
        // The client sees the server end in any case.
        let _ = self.send(report).await;
        WrapperError::Start {
            name: self.name.clone(),
            message,
        }
    }

    async fn send(&self, side: StdioSide) -> Result<Response, String> {
        let query = StdioQuery {
            name: self.name.clone(),
            session: self.session.clone(),
            agent: self.agent.clone(),
            side,
        };
        let request = Request::get(query.to_target())
            .header(CONNECTION, "upgrade")
            .header(UPGRADE, STDIO_PROTOCOL)
            .body(body::full(""))
            .map_err(|error| error.to_string())?;
        let sent = timeout(PROXY_TIMEOUT, self.client.send(request)).await;
        sent.map_err(|_| "it gave no reply in time".to_owned())?
            .map_err(|failure| failure.message)
    }
}

/// Whether this process's input could be an MCP client's, which is a pipe, or in Node a socket. The
/// input that a wrapper has given to a launcher such as `npx` is wrapped already.
pub(crate) fn is_input_for_wrapper() -> bool {
    let Ok(input) = metadata_of(io::stdin()) else {
        return false;
    };
    let is_wrapped = std::env::var(WRAPPED_INPUT).is_ok_and(|pipe| pipe == input.ino().to_string());
    (input.file_type().is_fifo() || input.file_type().is_socket()) && !is_wrapped
}

fn metadata_of(stream: impl AsFd) -> io::Result<Metadata> {
    File::from(stream.as_fd().try_clone_to_owned()?).metadata()
}

/// Gives the server, and the other end of its standard input.
fn start(mut command: Command) -> io::Result<(Child, pipe::Sender)> {
    adopt_orphans()?;
    let (reader, writer) = io::pipe()?;
    command.env(WRAPPED_INPUT, metadata_of(&reader)?.ino().to_string());
    let child = command.stdin(reader).stdout(Stdio::piped()).spawn()?;
    Ok((child, pipe::Sender::from_owned_fd(writer.into())?))
}

/// Copies in all four directions, until the proxy has nothing more for the client, or both sides are gone.
async fn carry(
    child: &mut Child,
    mut input: pipe::Sender,
    client_link: impl AsyncRead + AsyncWrite,
    server_link: impl AsyncRead + AsyncWrite,
    progress: &Progress,
) {
    let (mut for_client, mut from_client) = split(client_link);
    let (mut for_server, mut from_server) = split(server_link);
    let Some(mut output) = child.stdout.take() else {
        return;
    };
    let reading_client = async {
        let _ = copy(&mut tokio::io::stdin(), &mut from_client).await;
        progress.has_client_ended.set(true);
        let _ = from_client.shutdown().await;
    };
    let feeding_server = async {
        let _ = copy(&mut for_server, &mut input).await;
        drop(input);
        // A server that has closed its input must not block the proxy.
        let _ = copy(&mut for_server, &mut sink()).await;
    };
    let reading_server = async {
        progress
            .server_output
            .set(copy(&mut output, &mut from_server).await.ok());
        let _ = from_server.shutdown().await;
    };
    // A helper of the server's may keep its output open after it has exited.
    let outlived = async {
        let _ = tokio::join!(reading_client, child.wait());
        sleep(GRACE).await;
        if progress.server_output.get().is_some() {
            std::future::pending::<()>().await;
        }
    };
    let others = async {
        tokio::join!(feeding_server, reading_server);
        std::future::pending::<()>().await;
    };
    let mut stdout = tokio::io::stdout();
    tokio::select! {
        _ = copy(&mut for_client, &mut stdout) => {}
        () = outlived => {}
        () = others => {}
    }
    let _ = stdout.flush().await;
}

/// Kills the server, and then what it has started, as `npx` starts `node`. Gives its exit code as a
/// shell would.
async fn kill_all(mut child: Child) -> u8 {
    let _ = child.start_kill();
    let status = child.wait().await.ok();
    let clearing = async {
        // Each orphan that dies hands its own children over.
        while let orphans @ [_, ..] = &children()[..] {
            for (orphan, _) in orphans {
                let _ = kill_process(*orphan, Signal::KILL);
                let _ = waitpid(Some(*orphan), WaitOptions::NOHANG);
            }
            sleep(Duration::from_millis(1)).await;
        }
    };
    let _ = timeout(GRACE, clearing).await;
    let code = |status: ExitStatus| status.code().or(status.signal().map(|signal| 128 + signal));
    status.and_then(code).map_or(1, |code| code as u8)
}
