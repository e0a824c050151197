//! The least that a proxy on hyper can do, with the same runtime and allocator. What toxiagent
//! costs beyond this is its own doing.
//!
//! Its arguments are the address to listen on, and the upstream's.

use std::sync::Arc;

use hyper::body::Incoming;
use hyper::client::conn::http1::{SendRequest, handshake};
use hyper::{Request, Response};
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;
use tokio::net::{TcpListener, TcpStream};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

type Error = Box<dyn std::error::Error + Send + Sync>;
/// Each client has an upstream connection of its own, which spares it even a pool.
type Upstream = Arc<Mutex<Option<SendRequest<Incoming>>>>;

async fn forward(
    request: Request<Incoming>,
    upstream: Upstream,
    address: &str,
) -> Result<Response<Incoming>, Error> {
    let kept = upstream.lock().take();
    let mut sender = match kept {
        Some(sender) => sender,
        None => {
            let stream = TcpStream::connect(address).await?;
            stream.set_nodelay(true)?;
            let (sender, connection) = handshake(TokioIo::new(stream)).await?;
            tokio::spawn(connection);
            sender
        }
    };
    sender.ready().await?;
    let reply = sender.send_request(request).await?;
    *upstream.lock() = Some(sender);
    Ok(reply)
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Error> {
    rlimit::increase_nofile_limit(1 << 20)?;
    let argument = |index| std::env::args().nth(index).ok_or("give two addresses");
    let listener = TcpListener::bind(argument(1)?).await?;
    let address: &str = argument(2)?.leak();
    loop {
        let (stream, _) = listener.accept().await?;
        let upstream = Upstream::default();
        stream.set_nodelay(true)?;
        let service =
            hyper::service::service_fn(move |request| forward(request, upstream.clone(), address));
        tokio::spawn(
            hyper::server::conn::http1::Builder::new()
                .serve_connection(TokioIo::new(stream), service),
        );
    }
}
