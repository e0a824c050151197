//! Binds an address, and hands each connection to a worker.

use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use tracing::warn;

use super::connection::{ConnectionState, Socket};
use super::limits::NetLimits;
use super::stop::Stop;
use super::stream::Stream;
use super::wake::poll_when_woken;
use super::workers::Workers;

const BACKLOG: u32 = 4096;
/// Accepting fails again at once while descriptors are short, so it pauses.
const ACCEPT_PAUSE: Duration = Duration::from_millis(50);

pub(crate) struct Listener {
    socket: TcpListener,
    pub(crate) address: SocketAddr,
}

impl Listener {
    /// Checks an address's form, and looks nothing up.
    pub(crate) fn check(listen: &str) -> Result<(), String> {
        match listen.rsplit_once(':') {
            Some((host, port)) if port.parse::<u16>().is_ok() && !host.contains(['/', ' ']) => {
                Ok(())
            }
            None if listen.parse::<u16>().is_ok() => Err(format!(
                "`{listen}` needs a host: write `127.0.0.1:{listen}`"
            )),
            _ => Err(format!(
                "`{listen}` is not an address: write `host:port`, like `127.0.0.1:8080`"
            )),
        }
    }

    /// Resolves `host:port`. An empty host is every interface, and a name prefers IPv4, as in Toxiproxy.
    pub(crate) async fn resolve(listen: &str) -> io::Result<SocketAddr> {
        if let Some(Ok(port)) = listen.strip_prefix(':').map(str::parse) {
            return Ok((Ipv4Addr::UNSPECIFIED, port).into());
        }
        let addresses = tokio::net::lookup_host(listen).await?;
        addresses
            .min_by_key(SocketAddr::is_ipv6)
            .ok_or_else(|| io::ErrorKind::AddrNotAvailable.into())
    }

    /// The error is worded as Toxiproxy's, whose clients match on it.
    pub(crate) async fn bind(listen: &str) -> Result<Self, String> {
        let address = Self::resolve(listen)
            .await
            .map_err(|error| format!("listen tcp {listen}: {error}"))?;
        let bind = || {
            let socket = if address.is_ipv4() {
                TcpSocket::new_v4()
            } else {
                TcpSocket::new_v6()
            }?;
            // On Windows this option would let two programs share the port.
            socket.set_reuseaddr(cfg!(unix))?;
            socket.bind(address)?;
            let socket = socket.listen(BACKLOG)?;
            io::Result::Ok(Self {
                address: socket.local_addr()?,
                socket,
            })
        };
        bind().map_err(|error| match error.kind() {
            io::ErrorKind::AddrInUse => {
                format!("listen tcp {address}: bind: address already in use")
            }
            _ => format!("listen tcp {address}: bind: {error}"),
        })
    }

    /// Runs `serve` for each connection: on a worker, or on this runtime if there are none.
    pub(crate) fn accept<F>(
        self,
        workers: Option<Arc<Workers>>,
        limits: NetLimits,
        serve: impl Fn(Socket) -> F + Send + Sync + 'static,
    ) -> Stop
    where
        F: Future<Output = ()> + Send + 'static,
    {
        let closed = CancellationToken::new();
        let stop = Stop {
            draining: closed.child_token(),
            closed,
            tasks: TaskTracker::new(),
        };
        let (handle, serve) = (stop.clone(), Arc::new(serve));
        let here = tokio::runtime::Handle::current();
        handle.tasks.spawn(async move {
            let listen = self.address;
            while let Some(accepted) = stop.draining.run_until_cancelled(self.socket.accept()).await {
                let (stream, peer) = match accepted.and_then(|(stream, peer)| Ok((stream.into_std()?, peer))) {
                    Ok(accepted) => accepted,
                    Err(error) => {
                        warn!(%listen, %error, "cannot accept a connection");
                        tokio::time::sleep(ACCEPT_PAUSE).await;
                        continue;
                    }
                };
                let (runtime, permits) = match workers.as_ref().map(|workers| (workers.admit(), workers)) {
                    None => (&here, Vec::new()),
                    Some((Some((runtime, permits)), _)) => (runtime, permits.into()),
                    Some((None, workers)) => {
                        let max = workers.max_clients();
                        warn!(%listen, %peer, max, "connection refused: out of file descriptors (raise `ulimit -n`)");
                        continue;
                    }
                };
                let (connection, serve) = (Arc::new(ConnectionState::new(workers.clone(), peer, stop.child())), serve.clone());
                let serving = async move {
                    if let Ok(stream) = TcpStream::from_std(stream) {
                        let socket =
                            Socket { stream: Stream::new(stream, permits, limits.idle_timeout), connection: connection.clone() };
                        tokio::select! {
                            biased;
                            () = poll_when_woken(connection.stop.closed.cancelled()) => {}
                            () = serve(socket) => {}
                        }
                    }
                };
                stop.tasks.spawn_on(serving, runtime);
            }
        });
        handle
    }
}
