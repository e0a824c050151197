//! Raw TCP proxies, and changes that reach live connections.

use std::time::Duration;

use tokio::time::Instant;

use crate::support::*;

async fn echoing() -> Toxiagent {
    let echo = async |mut stream: TcpStream| {
        let (mut reader, mut writer) = stream.split();
        tokio::io::copy(&mut reader, &mut writer).await
    };
    Toxiagent::to(&tcp_stub(echo).await).await
}

async fn connect(server: &Toxiagent) -> TcpStream {
    TcpStream::connect(server.address().await).await.unwrap()
}

async fn round_trip(stream: &mut TcpStream, text: &str) {
    stream.write_all(text.as_bytes()).await.unwrap();
    assert_eq!(read_through(stream, text).await, text);
}

#[tokio::test]
async fn a_half_closed_client_still_gets_its_answer() {
    let server = echoing().await;
    server
        .add(json!({"type": "latency", "attributes": {"latency": 50}}))
        .await;
    let mut stream = connect(&server).await;
    stream.write_all(b"last words").await.unwrap();
    stream.shutdown().await.unwrap();
    assert_eq!(read_rest(&mut stream).await, ("last words".into(), false));
    assert_eq!(
        server.metric("toxiagent_toxic_injections_total", &[]).await,
        1.0
    );
    assert_eq!(server.metric("toxiagent_bytes_total", &[]).await, 20.0);
}

#[tokio::test]
async fn a_dead_upstream_closes_the_client_and_is_logged() {
    let (dead, _socket) = dead_address();
    let server = Toxiagent::to(&dead).await;
    assert_eq!(read_rest(&mut connect(&server).await).await.0, "");
    server.logs("Connection refused").await;
}

#[tokio::test]
async fn latencies_add_up_and_reach_a_live_connection() {
    let server = echoing().await;
    let mut stream = connect(&server).await;
    round_trip(&mut stream, "before").await;
    for (name, direction) in [("a", "upstream"), ("b", "downstream"), ("c", "downstream")] {
        server.add(json!({"name": name, "type": "latency", "stream": direction, "attributes": {"latency": 40}})).await;
    }
    let start = Instant::now();
    round_trip(&mut stream, "during").await;
    assert!(start.elapsed() >= Duration::from_millis(120));
}

#[tokio::test]
async fn held_bytes_flow_when_their_toxic_is_changed_or_removed() {
    let server = echoing().await;
    let mut stream = connect(&server).await;
    server
        .add(json!({"name": "t", "type": "latency", "attributes": {"latency": "1h"}}))
        .await;
    stream.write_all(b"one").await.unwrap();
    assert!(hangs(stream.read_u8()).await);
    eventually("the echo", async || {
        server.metric("toxiagent_bytes_total", &[]).await == 3.0
    })
    .await;
    server
        .api(
            "PATCH /proxies/p/toxics/t",
            json!({"attributes": {"latency": 1}}),
        )
        .await
        .expect(200);
    assert_eq!(read_through(&mut stream, "one").await, "one");

    // Testcontainers cuts a link this way.
    server
        .only(json!({"name": "t", "type": "bandwidth", "stream": "upstream"}))
        .await;
    stream.write_all(b"two").await.unwrap();
    assert!(hangs(stream.read_u8()).await);
    server.remove("t").await;
    assert_eq!(read_through(&mut stream, "two").await, "two");
}

#[tokio::test]
async fn timeout_swallows_data_and_closes_on_time_or_on_removal() {
    let server = echoing().await;
    server.add(json!({"name": "t", "type": "timeout"})).await;
    let mut stream = connect(&server).await;
    stream.write_all(b"lost").await.unwrap();
    server.wait_for_hit("t").await;
    assert!(hangs(stream.read_u8()).await);
    server.remove("t").await;
    assert_eq!(read_rest(&mut stream).await, (String::new(), false));

    server
        .add(json!({"type": "timeout", "attributes": {"timeout": 30}}))
        .await;
    assert_eq!(
        read_rest(&mut connect(&server).await).await,
        (String::new(), false)
    );
}

#[tokio::test]
async fn a_schedule_opens_and_closes_on_a_connection_that_is_older() {
    let server = echoing().await;
    let mut stream = connect(&server).await;
    round_trip(&mut stream, "before").await;
    let start = Instant::now();
    server
        .add(json!({"name": "t", "type": "bandwidth", "when": {"start": "50ms", "duration": "1s"}}))
        .await;
    server.wait_for_hit("t").await;
    round_trip(&mut stream, "held").await;
    assert!(start.elapsed() >= Duration::from_millis(1050));
}

#[tokio::test]
async fn reset_peer_sends_a_real_reset_to_an_older_connection_too() {
    let server = echoing().await;
    let mut stream = connect(&server).await;
    round_trip(&mut stream, "before").await;
    server.add(json!({"type": "reset_peer"})).await;
    stream.write_all(b"x").await.unwrap();
    assert_eq!(read_rest(&mut stream).await, (String::new(), true));
}

#[tokio::test]
async fn reset_peer_at_toxicity_0_resets_none_of_1000_connections() {
    let server =
        Toxiagent::to(&tcp_stub(async |mut stream| stream.write_all(b"ok").await).await).await;
    server
        .add(json!({"name": "t", "type": "reset_peer", "toxicity": 0}))
        .await;
    let address = server.address().await;
    for _ in 0..1000 {
        assert_eq!(
            read_rest(&mut TcpStream::connect(&address).await.unwrap()).await,
            ("ok".into(), false)
        );
    }
    assert_eq!(
        fields(
            &server.get("/proxies/p/toxics/t").await["stats"],
            "matched injected"
        ),
        "1000 0"
    );
}

#[tokio::test]
async fn over_http_a_reset_is_real_and_downstream_it_comes_after_the_work() {
    let stub = Stub::echo(None).await;
    let server = Toxiagent::to(&stub.url).await;
    for (stream, requests) in [("upstream", 0), ("downstream", 1)] {
        server
            .only(json!({"type": "reset_peer", "stream": stream, "match": {"path": "/charges"}}))
            .await;
        assert_eq!(
            read_rest(&mut write_request(&server.address().await, "POST /charges", "{}").await)
                .await,
            (String::new(), true)
        );
        assert_eq!(stub.requests(), requests);
    }
    // Over HTTP/2 it ends the one stream.
    let mut connection = Connection::open(&server.address().await, true).await;
    assert!(
        connection
            .start("POST /charges", &[], whole("{}"))
            .await
            .is_err()
    );
    connection.call("GET /other", &[], "").await.expect(200);
}

#[tokio::test]
async fn limit_data_counts_across_updates_and_waits_for_later_toxics() {
    let server = echoing().await;
    server
        .add(json!({"name": "t", "type": "limit_data", "attributes": {"bytes": 100}}))
        .await;
    server
        .add(json!({"type": "latency", "attributes": {"latency": 20}}))
        .await;
    let mut stream = connect(&server).await;
    round_trip(&mut stream, "1234").await;
    server
        .api(
            "PATCH /proxies/p/toxics/t",
            json!({"attributes": {"bytes": 6}}),
        )
        .await
        .expect(200);
    stream.write_all(b"56789").await.unwrap();
    assert_eq!(read_rest(&mut stream).await.0, "56");
}

#[tokio::test]
async fn packet_loss_passes_all_or_nothing_and_a_bare_slicer_is_harmless() {
    let server = echoing().await;
    for (toxic, passed) in [
        (
            json!({"type": "packet_loss", "attributes": {"loss_rate": 1}}),
            "",
        ),
        (
            json!({"type": "packet_loss", "attributes": {"loss_rate": 0}}),
            "some data",
        ),
        (json!({"type": "slicer"}), "some data"),
        (
            json!({"type": "slicer", "attributes": {"average_size": 1, "size_variation": 5}}),
            "some data",
        ),
        (
            json!({"type": "slow_close", "attributes": {"delay": 20}}),
            "some data",
        ),
    ] {
        server.only(toxic).await;
        let mut stream = connect(&server).await;
        stream
            .write_all(b"some data")
            .await
            .and(stream.shutdown().await)
            .unwrap();
        assert_eq!(read_rest(&mut stream).await.0, passed);
    }
}

#[tokio::test]
async fn switching_off_closes_connections_and_keeps_the_port_and_the_toxics() {
    let server = echoing().await;
    server.add(json!({"type": "noop"})).await;
    let address = server.address().await;
    let mut stream = connect(&server).await;
    round_trip(&mut stream, "on").await;
    server
        .api("POST /proxies/p", json!({"enabled": false}))
        .await
        .expect(200);
    assert_eq!(read_rest(&mut stream).await.0, "");
    assert!(TcpStream::connect(&address).await.is_err());

    let proxy = server
        .api("POST /proxies/p", json!({"enabled": true}))
        .await
        .expect(200)
        .json();
    assert_eq!(
        (
            fields(&proxy, "listen"),
            fields(&proxy["toxics"][0], "type")
        ),
        (address, "noop".into())
    );
    let mut stream = connect(&server).await;
    round_trip(&mut stream, "on again").await;

    let other = tcp_stub(async |mut stream| stream.write_all(b"other").await).await;
    server
        .api("PATCH /proxies/p", json!({"upstream": other}))
        .await
        .expect(200);
    assert_eq!(read_rest(&mut stream).await.0, "");
    assert_eq!(read_rest(&mut connect(&server).await).await.0, "other");
}

/// Adds, changes and removes a toxic 500 times, with one block sent after each step. Gives what was
/// sent.
async fn churn(server: &Toxiagent, mut send: impl AsyncFnMut(Vec<u8>)) -> Vec<u8> {
    let toxics = [
        ("latency", "latency", 3),
        ("bandwidth", "rate", 20_000),
        ("slicer", "average_size", 700),
        ("slow_close", "delay", 1),
    ];
    let mut sent = Vec::new();
    for round in 0..500_usize {
        let (r#type, attribute, value) = toxics[round % toxics.len()];
        let stream = if round % 3 == 0 {
            "upstream"
        } else {
            "downstream"
        };
        for (route, body) in [
            (
                "POST /proxies/p/toxics",
                json!({"name": "t", "type": r#type, "stream": stream, "attributes": {attribute: value}}),
            ),
            (
                "PATCH /proxies/p/toxics/t",
                json!({"attributes": {attribute: value * 2}}),
            ),
            ("DELETE /proxies/p/toxics/t", Value::Null),
        ] {
            assert!(server.api(route, body).await.status < 300);
            let block: Vec<_> = (sent.len()..sent.len() + 3000)
                .map(|offset| (offset % 251) as u8)
                .collect();
            sent.extend(&block);
            send(block).await;
        }
    }
    sent
}

#[tokio::test]
async fn five_hundred_rounds_of_changes_leave_a_tcp_transfer_intact() {
    let server = echoing().await;
    let (mut reader, mut writer) = connect(&server).await.into_split();
    let receiving = tokio::spawn(async move {
        let mut received = Vec::new();
        reader
            .read_to_end(&mut received)
            .await
            .map(|_| received)
            .unwrap()
    });
    let sent = churn(&server, async |block| {
        writer.write_all(&block).await.unwrap();
    })
    .await;
    drop(writer);
    assert!(soon(receiving).await.unwrap() == sent);
    assert!(server.metric("toxiagent_toxic_injections_total", &[]).await >= 500.0);
}

#[tokio::test]
async fn five_hundred_rounds_of_changes_leave_an_http_transfer_intact() {
    let server = Toxiagent::to(&Stub::echo(None).await.url).await;
    server
        .add(json!({"name": "steady", "type": "latency", "attributes": {"latency": 5}}))
        .await;
    let (upload, body) = piped();
    let reply = Connection::open(&server.address().await, false)
        .await
        .start("POST /", &[], body)
        .await
        .unwrap();
    let receiving = tokio::spawn(Reply::read(reply));
    let sent = churn(&server, async |block| upload.send(block.into()).unwrap()).await;
    server.remove("steady").await;
    drop(upload);
    assert!(receiving.await.unwrap().expect(200).body == sent);
}

#[tokio::test]
async fn no_admin_call_waits_on_a_client_that_has_stopped_reading() {
    let flood = tcp_stub(async |mut stream| {
        stream.read_u8().await?;
        stream
            .write_all(b"HTTP/1.1 200 OK\r\ncontent-length: 67108864\r\n\r\n")
            .await?;
        stream.write_all(&vec![0; 64 << 20]).await
    })
    .await;
    for upstream in [flood.clone(), format!("http://{flood}")] {
        let server = Toxiagent::to(&upstream).await;
        for name in ["a", "b"] {
            server
                .add(json!({"name": name, "type": "latency", "attributes": {"latency": 10}}))
                .await;
        }
        let mut stuck = write_request(&server.address().await, "GET /", "").await;
        read_through(&mut stuck, "200 OK").await;
        // The client never reads again, so a call that waited on it would never return.
        server.remove("a").await;
        server.api("POST /reset", Value::Null).await.expect(204);
        server
            .api("DELETE /proxies/p", Value::Null)
            .await
            .expect(204);
    }
}

#[tokio::test]
async fn a_client_that_writes_after_the_close_still_gets_every_byte() {
    let server = Toxiagent::to(
        &tcp_stub(async |mut stream| {
            stream
                .write_all(&vec![b'x'; 2_000_000])
                .await
                .and(stream.read_u8().await)
        })
        .await,
    )
    .await;
    server
        .add(json!({"name": "t", "type": "limit_data", "attributes": {"bytes": 1_000_000}}))
        .await;
    let mut stream = connect(&server).await;
    // Where the kernel's buffers take it all, the proxy closes before the client has read a byte.
    hangs(server.wait_for_hit("t")).await;
    stream.write_all(b"ack").await.unwrap();
    let (received, was_reset) = read_rest(&mut stream).await;
    assert_eq!((received.len(), was_reset), (1_000_000, false));
}

#[tokio::test]
async fn a_caller_that_hangs_up_leaves_no_change_half_made() {
    let server = echoing().await;
    let address = server.address().await;
    for _ in 0..10 {
        let _held =
            futures_util::future::join_all((0..50).map(|_| TcpStream::connect(&address))).await;
        let call = write_request(&server.admin, "POST /proxies/p", r#"{"enabled": false}"#).await;
        eventually("the close", async || {
            TcpStream::connect(&address).await.is_err()
        })
        .await;
        drop(call);
        server.api("POST /reset", Value::Null).await.expect(204);
        round_trip(&mut connect(&server).await, "alive").await;
    }
}
