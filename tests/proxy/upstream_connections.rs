//! Pooling, cancellation, HTTP/2 shutdowns and egress proxies.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use tokio::sync::mpsc::unbounded_channel;

use crate::support::*;

const OK: &[u8] = b"HTTP/1.1 200 OK\r\ncontent-length: 2\r\n\r\nok";

#[tokio::test]
async fn a_connection_that_the_upstream_closed_while_idle_is_not_used() {
    let (closed, mut was_closed) = unbounded_channel();
    let upstream = tcp_stub(move |mut stream| {
        let closed = closed.clone();
        async move {
            read_through(&mut stream, "{}").await;
            stream
                .write_all(OK)
                .await
                .and(stream.shutdown().await)
                .unwrap();
            read_rest(&mut stream).await;
            closed.send(())
        }
    });
    let server = Toxiagent::to(&format!("http://{}", upstream.await)).await;
    let mut connection = Connection::open(&server.address().await, false).await;
    for _ in 0..20 {
        connection.call("POST /", &[], "{}").await.expect(200);
        soon(was_closed.recv()).await;
    }
}

#[tokio::test]
async fn a_connection_retires_before_the_time_that_the_upstream_announces() {
    let stub =
        Stub::start(|_, _| respond(200, &[("keep-alive", "timeout=1, max=100")], whole("ok")))
            .await;
    let server = Toxiagent::to(&stub.url).await;
    let mut connection = Connection::open(&server.address().await, false).await;
    connection.call("GET /", &[], "").await.expect(200);
    tokio::time::sleep(std::time::Duration::from_millis(600)).await;
    connection.call("GET /", &[], "").await.expect(200);
    assert_eq!(stub.connections(), 2);
}

#[tokio::test]
async fn a_request_that_the_upstream_may_have_processed_is_never_sent_again() {
    let requests = Arc::new(AtomicUsize::new(0));
    let counter = requests.clone();
    let upstream = tcp_stub(move |mut stream| {
        let requests = counter.clone();
        async move {
            for reply in [OK, b""] {
                read_through(&mut stream, "{}").await;
                requests.fetch_add(1, SeqCst);
                stream.write_all(reply).await.unwrap();
            }
        }
    });
    let server = Toxiagent::to(&format!("http://{}", upstream.await)).await;
    let mut connection = Connection::open(&server.address().await, false).await;
    connection
        .call("POST /charges", &[], "{}")
        .await
        .expect(200);
    assert_eq!(
        connection
            .call("POST /charges", &[], "{}")
            .await
            .expect(502)
            .header("x-toxiagent-error"),
        "no_reply"
    );
    assert_eq!(requests.load(SeqCst), 2);
}

#[tokio::test]
async fn the_upstream_sees_a_client_leave_at_any_moment() {
    let head =
        "HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\ntransfer-encoding: chunked\r\n\r\n";
    for (sent, seen) in [
        (String::new(), ""),
        (head.to_owned(), "\r\n\r\n"),
        (format!("{head}5\r\ntoken\r\n"), "token"),
    ] {
        let (steps, mut step) = unbounded_channel();
        let upstream = tcp_stub(move |mut stream| {
            let steps = steps.clone();
            let sent = sent.clone();
            async move {
                read_through(&mut stream, "{}").await;
                stream.write_all(sent.as_bytes()).await.unwrap();
                steps.send("asked").unwrap();
                read_rest(&mut stream).await;
                steps.send("closed")
            }
        });
        let server = Toxiagent::to(&format!("http://{}", upstream.await)).await;
        let mut client = write_request(&server.address().await, CHAT, "{}").await;
        assert_eq!(soon(step.recv()).await, Some("asked"));
        read_through(&mut client, seen).await;
        drop(client);
        assert_eq!(soon(step.recv()).await, Some("closed"));
        assert_eq!(
            fields(&server.exchange().await, "outcome cause"),
            "cancelled client"
        );
    }
}

#[tokio::test]
async fn a_client_on_http2_reaches_an_upstream_that_has_only_http1() {
    let upstream = tcp_stub(async |mut stream| {
        let is_http1 = !read_through(&mut stream, "\r\n\r\n")
            .await
            .starts_with("PRI");
        stream
            .write_all(if is_http1 {
                OK
            } else {
                b"HTTP/1.1 505 No\r\n\r\n"
            })
            .await
    });
    let server = Toxiagent::to(&format!("http://{}", upstream.await)).await;
    assert_eq!(
        Connection::open(&server.address().await, true)
            .await
            .call("GET /", &[], "")
            .await
            .expect(200)
            .text(),
        "ok"
    );
}

#[tokio::test]
async fn more_open_streams_than_one_http2_connection_allows_all_proceed() {
    let all_in = Arc::new(tokio::sync::Barrier::new(250));
    let stub = Stub::streaming(None, move |_| {
        let all_in = all_in.clone();
        async move { (all_in.wait().await, respond(200, &[], whole("ok"))).1 }
    })
    .await;
    let server = Toxiagent::start(&format!(
        "proxies: [{{name: p, upstream: '{}', upstream_protocol: http2}}]",
        stub.url
    ))
    .await;
    let address = server.address().await;
    let replies =
        futures_util::future::join_all((0..250).map(|_| call(&address, "GET /", &[], ""))).await;
    assert!(replies.iter().all(|reply| reply.status == 200));
}

/// An HTTP/2 server by hand. Its first connection meets the request with `frame`, and later ones
/// answer 200.
async fn http2_upstream(
    frame: &'static [u8],
    bodies: tokio::sync::mpsc::UnboundedSender<Vec<u8>>,
) -> String {
    const SETTINGS: &[u8] = b"\0\0\0\x04\0\0\0\0\0";
    const STATUS_200: &[u8] = b"\0\0\x01\x01\x05\0\0\0\x01\x88";
    let connections = AtomicUsize::new(0);
    tcp_stub(move |mut stream| {
        let answer = if connections.fetch_add(1, SeqCst) == 0 {
            frame
        } else {
            STATUS_200
        };
        let bodies = bodies.clone();
        async move {
            read_through(&mut stream, "SM\r\n\r\n").await;
            stream.write_all(SETTINGS).await?;
            let mut head = [0; 9];
            let mut body = Vec::new();
            while (head[3], head[4] & 1) != (0, 1) || head[8] == 0 {
                stream.read_exact(&mut head).await?;
                let mut payload = vec![0; usize::from(head[1]) << 8 | usize::from(head[2])];
                stream.read_exact(&mut payload).await?;
                body.extend(payload.into_iter().filter(|_| head[3] == 0));
            }
            bodies.send(body).unwrap();
            stream.write_all(answer).await?;
            stream.shutdown().await?;
            stream.read_to_end(&mut Vec::new()).await
        }
    })
    .await
}

#[tokio::test]
async fn after_goaway_only_a_stream_known_to_be_unprocessed_is_sent_again() {
    let cases: [(&str, &[u8], _, _); 4] = [
        (
            "GOAWAY before the stream",
            b"\0\0\x08\x07\0\0\0\0\0\0\0\0\0\0\0\0\0",
            200,
            2,
        ),
        (
            "REFUSED_STREAM",
            b"\0\0\x04\x03\0\0\0\0\x01\0\0\0\x07",
            200,
            2,
        ),
        (
            "GOAWAY that covers the stream",
            b"\0\0\x08\x07\0\0\0\0\0\0\0\0\x01\0\0\0\0",
            502,
            1,
        ),
        (
            "INTERNAL_ERROR",
            b"\0\0\x04\x03\0\0\0\0\x01\0\0\0\x02",
            502,
            1,
        ),
    ];
    for (name, frame, status, sendings) in cases {
        let (bodies, mut received) = unbounded_channel();
        let upstream = http2_upstream(frame, bodies).await;
        let server = Toxiagent::start(&format!(
            "proxies: [{{name: p, upstream: 'http://{upstream}', upstream_protocol: http2}}]"
        ))
        .await;
        assert_eq!(
            server.send("POST /charges", "pay 5").await.status,
            status,
            "{name}"
        );
        assert_eq!(
            std::iter::from_fn(|| received.try_recv().ok()).collect::<Vec<_>>(),
            vec![b"pay 5"; sendings],
            "{name}"
        );
    }
}

#[tokio::test]
async fn https_proxy_is_used_unless_no_proxy_names_the_host() {
    let certs = tempfile::tempdir().unwrap();
    run(command(certs.path(), &["certs", "--dir", "."])).await;
    let stub = Stub::echo(Some(tls_config(certs.path(), &[], false))).await;
    let (heads, mut tunnelled) = unbounded_channel();
    let target = stub.address.clone();
    let egress = tcp_stub(move |mut client| {
        let heads = heads.clone();
        let target = target.clone();
        async move {
            heads
                .send(read_through(&mut client, "\r\n\r\n").await)
                .unwrap();
            client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await?;
            tokio::io::copy_bidirectional(&mut client, &mut TcpStream::connect(target).await?).await
        }
    })
    .await;
    let (dead, _socket) = dead_address();
    for (via, bypass, status, is_tunnelled) in [
        (&egress, "example.com", 200, true),
        (&egress, "example.com,localhost", 200, false),
        (&dead, "", 502, false),
    ] {
        let variables = [
            ("HTTPS_PROXY", format!("http://me:hidden@{via}")),
            ("NO_PROXY", bypass.to_owned()),
        ];
        let config = json!({"proxies": [{"name": "p", "upstream": stub.url, "upstream_tls": {"ca": certs.path().join("ca.pem")}}]});
        let server = Toxiagent::start_in(folder_with(config.to_string()), |command| {
            _ = command.envs(variables);
        })
        .await;
        let reply = server.send("GET /", "").await.expect(status);
        assert!(
            status == 200
                || (reply.text().contains("HTTPS_PROXY") && !reply.text().contains("hidden")),
            "{}",
            reply.text()
        );
        let head = tunnelled.try_recv().unwrap_or_default();
        assert_eq!(
            head.starts_with(&stub.url.replace("https://", "CONNECT "))
                && head.contains("Basic bWU6aGlkZGVu"),
            is_tunnelled,
            "{head}"
        );
        assert!(!stub.last().headers.contains_key("proxy-authorization"));
    }
}

#[tokio::test]
async fn a_broken_upload_is_never_blamed_on_the_upstream() {
    let stub = Stub::start(|_, _| respond(200, &[], whole("ok"))).await;
    for protocol in ["http1", "http2"] {
        let server = Toxiagent::start(&format!(
            "proxies: [{{name: p, upstream: '{}', upstream_protocol: {protocol}}}]",
            stub.url
        ))
        .await;
        let mut leaving = TcpStream::connect(server.address().await).await.unwrap();
        let before = stub.requests();
        leaving
            .write_all(b"POST / HTTP/1.1\r\nhost: a\r\ncontent-length: 99\r\n\r\npart")
            .await
            .unwrap();
        eventually("the head", async || stub.requests() > before).await;
        drop(leaving);
        assert_eq!(
            fields(&server.exchange().await, "outcome cause"),
            "cancelled client",
            "{protocol}"
        );

        server
            .add(json!({"type": "limit_data", "stream": "upstream", "attributes": {"bytes": 2}}))
            .await;
        assert_eq!(
            read_rest(&mut write_request(&server.address().await, "POST /", "too long").await)
                .await
                .0,
            ""
        );
        assert_eq!(
            fields(&server.exchange().await, "outcome cause"),
            "dropped injected",
            "{protocol}"
        );
    }
}

#[tokio::test]
async fn an_upstreams_low_limit_on_streams_opens_another_connection() {
    let upstream = tcp_stub(|stream| {
        let endless = hyper::service::service_fn(async |_| {
            let chunks = futures_util::stream::pending();
            std::io::Result::Ok(respond(
                200,
                &[],
                TestBody::new(http_body_util::StreamBody::new(chunks)),
            ))
        });
        let mut builder =
            hyper::server::conn::http2::Builder::new(hyper_util::rt::TokioExecutor::new());
        builder
            .max_concurrent_streams(1)
            .serve_connection(hyper_util::rt::TokioIo::new(stream), endless)
    });
    let server = Toxiagent::start(&format!(
        "proxies: [{{name: p, upstream: 'http://{}', upstream_protocol: http2}}]",
        upstream.await
    ))
    .await;
    let mut connection = Connection::open(&server.address().await, true).await;
    let mut open = Vec::new();
    for _ in 0..3 {
        open.push(connection.start("GET /", &[], whole("")).await.unwrap());
    }
    assert!(open.iter().all(|reply| reply.status() == 200));
}

#[tokio::test]
async fn requests_to_a_dead_upstream_keep_their_connection_and_count_as_one_call() {
    let (dead, _socket) = dead_address();
    let server = Toxiagent::to(&format!("http://{dead}")).await;
    let mut connection = Connection::open(&server.address().await, false).await;
    for attempt in 1..=3 {
        let reply = connection
            .call(CHAT, &[], chat(&"Why? ".repeat(20_000), false))
            .await
            .expect(502);
        assert!(!reply.headers.contains_key("connection"));
        assert_eq!(
            fields(&server.exchange().await, "operation cause attempt"),
            format!("chat upstream {attempt}")
        );
    }
}

#[tokio::test]
async fn concurrent_requests_on_a_cold_pool_share_an_http2_connection() {
    let dir = tempfile::tempdir().unwrap();
    run(command(dir.path(), &["certs", "--dir", "."])).await;
    let stub = Stub::echo(Some(tls_config(dir.path(), &["h2"], false))).await;
    let tls = json!({"ca": dir.path().join("ca.pem")});
    let config = json!({"proxies": [{"name": "p", "upstream": stub.url, "upstream_tls": tls}]});
    let server = Toxiagent::start(&config.to_string()).await;

    let address = server.address().await;
    let replies = (0..50).map(|_| call(&address, "GET /", &[], ""));
    for reply in futures_util::future::join_all(replies).await {
        reply.expect(200);
    }
    // Each of the two workers has a pool of its own.
    assert!(stub.connections() <= 2, "{}", stub.connections());
}
