//! A bad peer costs one connection and a log line, and memory and descriptors stay bounded.
#![cfg(target_os = "linux")]

use bytes::Bytes;
use http_body::Frame;
use http_body_util::BodyExt;

use crate::support::*;

fn descriptors(server: &Toxiagent) -> usize {
    std::fs::read_dir(format!("/proc/{}/fd", server.child.id()))
        .unwrap()
        .count()
}

async fn with_few_descriptors(upstream: &str) -> Toxiagent {
    let dir = folder_with(format!("proxies: [{{name: p, upstream: '{upstream}'}}]"));
    let mut limited = std::process::Command::new("sh");
    limited.env_clear().current_dir(dir.path()).args([
        "-c",
        "ulimit -n 64 && exec \"$0\" serve --admin 127.0.0.1:0 --workers 2",
        BINARY,
    ]);
    Toxiagent::spawn(dir, limited).await
}

#[tokio::test]
async fn a_gibibyte_goes_up_and_down_in_bounded_memory() {
    let stub = Stub::echo(None).await;
    for upstream in [&stub.url, &stub.address] {
        let server = Toxiagent::to(upstream).await;
        let block = Bytes::from(vec![7; 1 << 20]);
        let upload = frames(std::iter::repeat_n(block, 1024).map(Frame::data));
        let mut reply = Connection::open(&server.address().await, false)
            .await
            .start("POST /", &[], upload)
            .await
            .unwrap();
        let mut received = 0;
        while let Some(frame) = soon(reply.frame()).await {
            received += frame.unwrap().into_data().unwrap().len();
        }
        assert_eq!(received, 1 << 30);
        assert!(
            server.mebibytes("VmHWM") < 64,
            "{} MiB",
            server.mebibytes("VmHWM")
        );
    }
}

#[tokio::test]
async fn two_thousand_abandoned_connections_under_timeout_leave_nothing_behind() {
    let stub = Stub::echo(None).await;
    // This one takes no notice of its client's leaving.
    let deaf = tcp_stub(async |stream| {
        (
            tokio::time::sleep(std::time::Duration::from_secs(600)).await,
            stream,
        )
    })
    .await;
    rlimit::increase_nofile_limit(1 << 16).unwrap();
    for (upstream, stream) in [
        (&stub.url, "upstream"),
        (&stub.url, "downstream"),
        (&stub.address, "upstream"),
        (&deaf, "downstream"),
    ] {
        let config = json!({"limits": {"pool_timeout": "100ms"}, "proxies": [{"name": "p", "upstream": upstream}]});
        let server = Toxiagent::start(&config.to_string()).await;
        let baseline = descriptors(&server);
        server
            .add(json!({"name": "t", "type": "timeout", "stream": stream}))
            .await;
        let address = server.address().await;
        for batch in 1..=20 {
            let held = futures_util::future::join_all(
                (0..100).map(|_| write_request(&address, "POST /", "{}")),
            )
            .await;
            eventually("a batch", async || {
                server.get("/proxies/p/toxics/t").await["stats"]["injected"] == batch * 100
            })
            .await;
            drop(held);
        }
        eventually("the baseline", async || descriptors(&server) <= baseline).await;
        eventually("no connections", async || {
            server.metric("toxiagent_connections", &[]).await == 0.0
        })
        .await;
        assert!(
            server.mebibytes("VmRSS") < 100,
            "{} MiB",
            server.mebibytes("VmRSS")
        );
    }
}

#[tokio::test]
async fn a_bad_request_costs_its_connection_and_a_log_line() {
    let server = Toxiagent::start(
        "limits: {head: 8KiB, head_timeout: 1s}\nproxies: [{name: p, upstream: mock}]",
    )
    .await;
    for (request, status, logged) in [
        (
            "GET / HTTP/1.1\r\nno colon\r\n\r\n".to_owned(),
            "400",
            "refused a malformed request",
        ),
        (
            "POST / HTTP/1.1\r\ncontent-length: 1\r\ncontent-length: 2\r\n\r\n".to_owned(),
            "400",
            "content-length",
        ),
        (
            format!("GET / HTTP/1.1\r\nx: {}", "a".repeat(8192 - 19)),
            "431",
            "limits.head ",
        ),
        (
            "POST / HTTP/1.1\r\nhost: a\r\ntransfer-encoding: chunked\r\n\r\nzz\r\n".to_owned(),
            "400",
            "chunk size",
        ),
    ] {
        let mut stream = TcpStream::connect(server.address().await).await.unwrap();
        stream.write_all(request.as_bytes()).await.unwrap();
        assert_contains(
            read_rest(&mut stream).await.0,
            &format!("HTTP/1.1 {status}"),
        );
        server.logs(logged).await;
    }

    let mut trickling = TcpStream::connect(server.address().await).await.unwrap();
    trickling.write_all(b"GET / HTTP/1.1\r\nx: ").await.unwrap();
    eventually("the cut", async || trickling.write_all(b"a").await.is_err()).await;
    server.logs("limits.head_timeout").await;
    server.chat(false).await.expect(200);
}

#[tokio::test]
async fn a_bad_reply_is_a_502_and_a_log_line() {
    let long = format!("HTTP/1.1 200 OK\r\nx: {}\r\n\r\n", "a".repeat(1 << 20));
    for (reply, words) in [
        (
            "220 mail server ready\r\n\r\n".to_owned(),
            "malformed reply",
        ),
        (long, "limits.head"),
    ] {
        let upstream = tcp_stub(move |mut stream| {
            let reply = reply.clone();
            async move {
                (
                    read_through(&mut stream, "\r\n\r\n").await,
                    stream.write_all(reply.as_bytes()).await,
                )
            }
        });
        let server = Toxiagent::to(&format!("http://{}", upstream.await)).await;
        let reply = server.send("GET /", "").await.expect(502);
        assert_eq!(reply.header("x-toxiagent-error"), "bad_reply");
        assert_contains(reply.text(), words);
        server.logs(words).await;
    }
}

#[tokio::test]
async fn a_peer_that_stops_reading_is_cut_off() {
    let stub = Stub::start(|_, _| {
        respond(
            200,
            &[],
            frames(std::iter::repeat(Bytes::from(vec![0; 1 << 16])).map(Frame::data)),
        )
    })
    .await;
    let config = |upstream: &str| {
        format!("limits: {{idle_timeout: 500ms}}\nproxies: [{{name: p, upstream: '{upstream}'}}]")
    };
    for upstream in [&stub.url, &stub.address] {
        let server = Toxiagent::start(&config(upstream)).await;
        let _stuck = write_request(&server.address().await, "GET /", "").await;
        server.logs("read nothing for limits.idle_timeout").await;
        eventually("the close", async || {
            server.metric("toxiagent_connections", &[]).await == 0.0
        })
        .await;
    }

    let deaf = tcp_stub(async |stream| {
        (
            tokio::time::sleep(std::time::Duration::from_secs(600)).await,
            stream,
        )
    })
    .await;
    let server = Toxiagent::start(&config(&format!("http://{deaf}"))).await;
    let endless = frames(std::iter::repeat(Bytes::from(vec![0; 1 << 16])).map(Frame::data));
    let _ = Connection::open(&server.address().await, false)
        .await
        .start("POST /", &[], endless)
        .await;
    server.logs("read nothing for limits.idle_timeout").await;
}

#[tokio::test]
async fn running_out_of_descriptors_spares_the_admin_api_and_open_connections() {
    let stub = Stub::echo(None).await;
    let server = with_few_descriptors(&stub.url).await;
    let address = server.address().await;
    let mut first = Connection::open(&address, false).await;
    let crowd =
        futures_util::future::join_all((0..100).map(|_| TcpStream::connect(&address))).await;
    server.logs("out of file descriptors").await;
    server.get("/healthz").await;
    first.call("GET /", &[], "").await.expect(200);

    drop(crowd);
    eventually("room", async || {
        server.metric("toxiagent_connections", &[]).await == 1.0
    })
    .await;
    server.send("GET /", "").await.expect(200);
}

#[tokio::test]
async fn tunnels_count_against_the_descriptors_too() {
    let upstream = tcp_stub(async |mut stream| {
        read_through(&mut stream, "\r\n\r\n").await;
        stream
            .write_all(b"HTTP/1.1 101 OK\r\nconnection: upgrade\r\nupgrade: websocket\r\n\r\n")
            .await
            .and(stream.read_u8().await)
    });
    let server = with_few_descriptors(&format!("http://{}", upstream.await)).await;
    let address = server.address().await;
    let mut tunnels = Vec::new();
    for _ in 0..40 {
        let mut stream = TcpStream::connect(&address).await.unwrap();
        let _ = stream
            .write_all(
                b"GET / HTTP/1.1\r\nhost: a\r\nconnection: upgrade\r\nupgrade: websocket\r\n\r\n",
            )
            .await;
        tunnels.push((soon(stream.read_u8()).await.is_ok(), stream));
    }
    assert!((1..40).contains(&tunnels.iter().filter(|(opened, _)| *opened).count()));
    server.get("/healthz").await;
}

#[tokio::test]
async fn an_http2_client_that_makes_no_room_is_cut_off() {
    let stub = Stub::start(|_, _| {
        respond(
            200,
            &[],
            frames(std::iter::repeat(Bytes::from(vec![0; 1 << 16])).map(Frame::data)),
        )
    })
    .await;
    let server = Toxiagent::start(&format!(
        "limits: {{idle_timeout: 1s}}\nproxies: [{{name: p, upstream: '{}'}}]",
        stub.url
    ))
    .await;
    let _unread = Connection::open(&server.address().await, true)
        .await
        .start("GET /", &[], whole(""))
        .await;
    server.logs("read nothing for limits.idle_timeout").await;
}
