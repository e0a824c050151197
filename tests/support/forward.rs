//! Clients of a forward proxy.

use super::*;

pub(crate) const FORWARD_CA: &str = "certs/forward-ca.pem";

/// Sends a CONNECT, and gives the reply's status with the connection.
pub(crate) async fn connect(proxy: &str, target: &str) -> (u16, TcpStream) {
    let mut stream = TcpStream::connect(proxy).await.unwrap();
    stream.set_nodelay(true).unwrap();
    let request = format!("CONNECT {target} HTTP/1.1\r\nhost: {target}\r\n\r\n");
    stream.write_all(request.as_bytes()).await.unwrap();
    let head = read_through(&mut stream, "\r\n\r\n").await;
    (head.split(' ').nth(1).unwrap().parse().unwrap(), stream)
}

impl Toxiagent {
    /// The proxy `p` is a forward proxy for these hosts.
    pub(crate) async fn forwarding(hosts: Value) -> Self {
        let proxy = json!({"name": "p", "upstream": "forward", "hosts": hosts});
        Self::start(&json!({"proxies": [proxy]}).to_string()).await
    }

    /// A connection over TLS, in a tunnel to `target`, which is a host and a port.
    pub(crate) async fn tunnel(&self, target: &str, use_http2: bool) -> Connection {
        let (status, stream) = connect(&self.address().await, target).await;
        assert_eq!(status, 200);
        let (host, _) = target.rsplit_once(':').unwrap();
        let secured = secure(stream, host, &self.path(FORWARD_CA), use_http2).await;
        Connection::over(secured.unwrap(), use_http2).await
    }
}
