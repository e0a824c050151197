//! Binds an address, and hands each connection to a worker.

use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::runtime::Handle;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use tracing::{error, warn};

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
    /// It is registered with a runtime only when it starts to accept.
    socket: std::net::TcpListener,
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

    /// Resolves `host:port`. An empty host is every interface, and a name prefers IPv4, as in
    /// Toxiproxy.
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
            let socket = socket.listen(BACKLOG)?.into_std()?;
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

    /// Runs `serve` for each connection. With `workers` they accept and serve, and otherwise this
    /// runtime does.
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
        let runtime = workers
            .as_ref()
            .map_or_else(Handle::current, |workers| workers.acceptor().clone());
        let acceptor = Acceptor {
            listen: self.address,
            workers,
            limits,
            stop: stop.clone(),
            serve: Arc::new(serve),
        };
        stop.tasks.spawn_on(acceptor.run(self.socket), &runtime);
        stop
    }
}

struct Acceptor<S> {
    listen: SocketAddr,
    workers: Option<Arc<Workers>>,
    limits: NetLimits,
    stop: Stop,
    serve: Arc<S>,
}

impl<S, F> Acceptor<S>
where
    S: Fn(Socket) -> F + Send + Sync + 'static,
    F: Future<Output = ()> + Send + 'static,
{
    async fn run(self, socket: std::net::TcpListener) {
        let listen = self.listen;
        let socket = match TcpListener::from_std(socket) {
            Ok(socket) => socket,
            Err(error) => return error!(%listen, %error, "cannot listen"),
        };
        while let Some(accepted) = self
            .stop
            .draining
            .run_until_cancelled(socket.accept())
            .await
        {
            if let Err(error) = accepted.and_then(|(stream, peer)| self.hand_over(stream, peer)) {
                warn!(%listen, %error, "cannot accept a connection");
                tokio::time::sleep(ACCEPT_PAUSE).await;
            }
        }
    }

    fn hand_over(&self, stream: TcpStream, peer: SocketAddr) -> io::Result<()> {
        // The stream leaves this runtime, to be registered with the one that serves it.
        let stream = stream.into_std()?;
        let (runtime, permits) = match &self.workers {
            None => (Handle::current(), Vec::new()),
            Some(workers) => {
                let Some((runtime, permits)) = workers.admit() else {
                    let listen = self.listen;
                    let most = workers.max_clients();
                    warn!(
                        %listen,
                        %peer,
                        most,
                        "connection refused: out of file descriptors (raise `ulimit -n`)"
                    );
                    return Ok(());
                };
                (runtime.clone(), permits.into())
            }
        };
        let connection = Arc::new(ConnectionState::new(
            self.workers.clone(),
            self.listen,
            peer,
            self.stop.child(),
        ));
        let serve = self.serve.clone();
        let idle_timeout = self.limits.idle_timeout;
        let serving = async move {
            let Ok(stream) = TcpStream::from_std(stream) else {
                return;
            };
            let socket = Socket {
                stream: Stream::new(stream, permits, idle_timeout),
                connection: connection.clone(),
            };
            tokio::select! {
                biased;
                () = poll_when_woken(connection.stop.closed.cancelled()) => {}
                () = serve(socket) => {}
            }
        };
        self.stop.tasks.spawn_on(serving, &runtime);
        Ok(())
    }
}
