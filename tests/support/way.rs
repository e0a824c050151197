//! Lets a test that is written for a reverse proxy run through a forward proxy too.

use std::path::PathBuf;

use tokio::io::{copy, split};

use super::*;

#[derive(Clone, Copy)]
pub(crate) enum Way {
    Reverse,
    /// Each client's bytes are put in TLS and a CONNECT, and the upstream stands in for every host.
    Intercepted,
}

impl Way {
    pub(crate) async fn to(self, upstream: &str) -> Toxiagent {
        self.arrange(Toxiagent::to(upstream).await).await
    }

    pub(crate) async fn start(self, config: &str) -> Toxiagent {
        self.arrange(Toxiagent::start(config).await).await
    }

    async fn arrange(self, mut server: Toxiagent) -> Toxiagent {
        let Self::Intercepted = self else {
            return server;
        };
        for (name, proxy) in server.get("/proxies").await.as_object().unwrap() {
            let forward = json!({"upstream": "forward", "hosts": {"*": proxy["upstream"]}});
            let route = format!("PATCH /proxies/{name}");
            server.api(&route, forward).await.expect(200);
            let address = server.address_of(name).await;
            let ca = server.path(FORWARD_CA);
            let front = tcp_stub(move |client| carry(client, address.clone(), ca.clone()));
            server.fronts.insert(name.clone(), front.await);
        }
        server
    }
}

async fn carry(mut client: TcpStream, proxy: String, ca: PathBuf) {
    let mut head = read_through(&mut client, "\r\n\r\n").await;
    // HTTP/2's preface has two empty lines, and hyper recognises it only in one piece.
    if head.starts_with("PRI ") {
        head += &read_through(&mut client, "\r\n\r\n").await;
    }
    let host = head.lines().find_map(|line| line.strip_prefix("host: "));
    let host = host.unwrap_or("localhost").split(':').next().unwrap();
    let (_, tunnel) = connect(&proxy, &format!("{host}:443")).await;
    let secured = secure(tunnel, host, &ca, head.starts_with("PRI ")).await;
    let (mut replies, mut requests) = split(secured.unwrap());
    let (from_client, mut to_client) = client.split();
    let mut from_client = head.as_bytes().chain(from_client);

    let sending = async {
        let _ = copy(&mut from_client, &mut requests).await;
        let _ = copy(&mut from_client, &mut tokio::io::sink()).await;
        let _ = requests.shutdown().await;
        std::future::pending().await
    };
    let ending = tokio::select! {
        ending = copy(&mut replies, &mut to_client) => ending,
        ending = sending => ending,
    };
    if ending.is_err_and(|error| error.kind() == std::io::ErrorKind::ConnectionReset) {
        return client.set_zero_linger().unwrap();
    }
    // Unread input would turn the close into a reset.
    let _ = client.shutdown().await;
    let _ = copy(&mut client, &mut tokio::io::sink()).await;
}
