//! Traffic that no toxic touches arrives as it was sent, through a reverse proxy and through a
//! forward proxy alike.

use bytes::Bytes;
use http_body::Frame;
use http_body_util::BodyExt;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use crate::support::*;

/// Makes two tests of each function.
macro_rules! both_ways {
    ($($name:ident),+ $(,)?) => {$(
        mod $name {
            #[tokio::test]
            async fn reverse() {
                super::$name(super::Way::Reverse).await;
            }

            #[tokio::test]
            async fn intercepted() {
                super::$name(super::Way::Intercepted).await;
            }
        }
    )+};
}

both_ways!(
    each_event_is_passed_on_before_the_next_exists,
    an_upstream_that_dies_mid_stream_never_looks_like_a_clean_end,
    an_http2_upstream_that_resets_mid_stream_is_a_cut_too,
    only_hop_by_hop_headers_change,
    replies_with_no_body_keep_their_headers_and_the_connection,
    trailers_pass_both_ways_in_both_versions,
    a_base_path_is_never_doubled,
    a_50_mb_post_that_expects_continue_arrives_whole,
    a_redirect_leads_back_through_the_proxy_only_from_its_own_origin,
    oauth_discovery_passes_unchanged_and_so_names_the_upstream,
    an_active_stream_outlives_every_timeout,
    limit_time_lets_a_busy_stream_flow_and_then_cuts_it,
    an_early_reply_reaches_a_client_that_is_still_uploading,
    a_reply_that_overtakes_its_upload_says_that_the_connection_closes,
    a_transfer_coding_that_would_lose_its_label_is_refused,
    a_refused_upgrade_still_meets_the_wire_toxics,
);

#[test]
fn any_body_arrives_identical_through_a_reverse_proxy() {
    any_body_in_any_chunks_arrives_identical_over_both_versions(Way::Reverse);
}

#[test]
fn any_body_arrives_identical_when_intercepted() {
    any_body_in_any_chunks_arrives_identical_over_both_versions(Way::Intercepted);
}

fn any_body_in_any_chunks_arrives_identical_over_both_versions(way: Way) {
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let (server, stub) = runtime.block_on(async {
        let stub = Stub::echo(None).await;
        let proxy = |name| json!({"name": name, "upstream": stub.url, "upstream_protocol": name, "toxics": [{"type": "error", "match": {"path": "/held*", "body": "never this"}}]});
        (way.start(&json!({"limits": {"body": "20KB"}, "proxies": [proxy("http1"), proxy("http2")]}).to_string()).await, stub)
    });
    let chunk = prop_oneof![
        prop::collection::vec(any::<u8>(), 0..300),
        "(data: |\\{|\\}|\"messages\":\\[|\\]|\"|\\\\|é|\r|\n|\\[DONE\\]|0\r\n\r\n){0,20}"
            .prop_map(String::into_bytes),
        (any::<u8>(), 0..100_000_usize).prop_map(|(byte, length)| vec![byte; length]),
    ];
    let select = |choices: &'static [&'static str]| prop::sample::select(choices);
    let cases = (
        prop::collection::vec(chunk, 0..8),
        any::<(bool, bool, bool)>(),
        select(&["/v1/chat/completions", "/upload", "/held/chat/completions"]),
        select(&["application/json", "text/event-stream", "image/png"]),
        select(&["identity", "gzip", "br", "zstd", "deflate"]),
    );
    let config = Config {
        cases: 200,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    };
    let result = TestRunner::new(config).run(
        &cases,
        |(chunks, (client_http2, upstream_http2, sized), path, content_type, coding)| {
            let sent = chunks.concat();
            let length = sent.len().to_string();
            let headers = [
                ("content-type", content_type),
                ("content-encoding", coding),
                ("content-length", &length),
            ];
            let reply = runtime.block_on(async {
                let address = server
                    .address_of(if upstream_http2 { "http2" } else { "http1" })
                    .await;
                let body = frames(chunks.into_iter().map(|chunk| Frame::data(chunk.into())));
                let mut connection = Connection::open(&address, client_http2).await;
                Reply::read(
                    connection
                        .start(
                            &format!("POST {path}"),
                            &headers[..2 + usize::from(sized)],
                            body,
                        )
                        .await
                        .unwrap(),
                )
                .await
            });
            prop_assert!(reply.status == 200 && !reply.cut && reply.body == sent);
            prop_assert_eq!(stub.last().version == http::Version::HTTP_2, upstream_http2);
            Ok(())
        },
    );
    result.unwrap();
}

async fn each_event_is_passed_on_before_the_next_exists(way: Way) {
    for use_http2 in [false, true] {
        let (upstream, body) = piped();
        let server = way
            .to(&Stub::once(respond(200, &[SSE], body)).await.url)
            .await;
        let mut reply = Connection::open(&server.address().await, use_http2)
            .await
            .start(CHAT, &[], whole(chat("hi", true)))
            .await
            .unwrap();
        for part in [event("one"), "data: half an ev".to_owned()] {
            upstream.send(part.clone().into()).unwrap();
            assert_eq!(
                soon(reply.frame())
                    .await
                    .unwrap()
                    .unwrap()
                    .into_data()
                    .unwrap(),
                part
            );
        }
    }
}

async fn an_upstream_that_dies_mid_stream_never_looks_like_a_clean_end(way: Way) {
    let cut_replies = [
        "HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n5\r\nfirst\r\n",
        "HTTP/1.1 200 OK\r\ncontent-length: 99\r\n\r\nfirst",
        "HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\ntransfer-encoding: chunked\r\n\r\n5\r\nfirst\r\n",
        "HTTP/1.1 200 OK\r\ncontent-type: application/json\r\ntransfer-encoding: chunked\r\n\r\n5\r\nfirst\r\n",
    ];
    for cut_reply in cut_replies {
        let dying = tcp_stub(async move |mut stream| {
            read_through(&mut stream, "\r\n\r\n").await;
            stream.write_all(cut_reply.as_bytes()).await
        });
        let server = way.to(&format!("http://{}", dying.await)).await;
        for toxic in ["noop", "latency", "hallucination"] {
            server
                .only(json!({"type": toxic, "enabled": toxic != "noop"}))
                .await;
            for use_http2 in [false, true] {
                let reply = Connection::open(&server.address().await, use_http2)
                    .await
                    .call("GET /", &[], "")
                    .await;
                assert_eq!(
                    (reply.text().as_str(), reply.cut),
                    ("first", true),
                    "{toxic} {cut_reply}"
                );
                assert_eq!(
                    fields(&server.exchange().await, "outcome cause"),
                    "dropped upstream"
                );
            }
        }
        // HTTP/1.0 has no framing that could show it.
        let mut old = TcpStream::connect(server.address().await).await.unwrap();
        old.write_all(b"GET / HTTP/1.0\r\n\r\n").await.unwrap();
        assert!(read_rest(&mut old).await.1);
    }
}

async fn an_http2_upstream_that_resets_mid_stream_is_a_cut_too(way: Way) {
    let stub = Stub::start(|_, _| {
        let chunks = futures_util::stream::unfold(0, async |step| {
            tokio::time::sleep(std::time::Duration::from_millis(50 * step)).await;
            Some((
                if step == 0 {
                    Ok(Frame::data("first".into()))
                } else {
                    Err(std::io::Error::other("died"))
                },
                step + 1,
            ))
        });
        respond(
            200,
            &[],
            TestBody::new(http_body_util::StreamBody::new(chunks)),
        )
    })
    .await;
    let server = way
        .start(&format!(
            "proxies: [{{name: p, upstream: '{}', upstream_protocol: http2}}]",
            stub.url
        ))
        .await;
    let reply = server.send("GET /", "").await;
    assert!(reply.cut || reply.status == 502, "{reply:?}");
}

async fn only_hop_by_hop_headers_change(way: Way) {
    let stub = Stub::start(|_, _| {
        let headers = [
            ("set-cookie", "a=1"),
            ("set-cookie", "b=2"),
            ("connection", "x-hop"),
            ("x-hop", "1"),
            ("keep-alive", "timeout=9"),
            ("date", "then"),
        ];
        respond(200, &headers, whole("ok"))
    })
    .await;
    let server = way.to(&stub.url).await;
    let kept = [
        ("authorization", "Bearer k"),
        ("x-many", "1"),
        ("x-many", "2"),
        ("accept-encoding", "br"),
    ];
    let dropped = [
        ("connection", "X-Hop, keep-alive"),
        ("x-hop", "1"),
        ("keep-alive", "1"),
        ("proxy-authorization", "x"),
        ("te", "gzip"),
        ("upgrade", "h2c"),
    ];
    let reply = call(
        &server.address().await,
        "GET /a%2Fb//c?q=%20&&z",
        &[&kept[..], &dropped].concat(),
        "",
    )
    .await;
    let listed = |headers: &http::HeaderMap| {
        let mut lines: Vec<_> = headers
            .iter()
            .map(|(name, value)| format!("{name}: {}", value.to_str().unwrap()))
            .collect();
        lines.sort_by_key(|line| line.split(':').next().map(str::to_owned));
        lines
    };
    let host = format!("host: {}", stub.address);
    assert_eq!(
        listed(&stub.last().headers),
        [
            "accept-encoding: br",
            "authorization: Bearer k",
            &host,
            "x-many: 1",
            "x-many: 2"
        ]
    );
    assert_eq!(stub.last().uri, "/a%2Fb//c?q=%20&&z");
    assert_eq!(
        listed(&reply.headers),
        [
            "content-length: 2",
            "date: then",
            "set-cookie: a=1",
            "set-cookie: b=2"
        ]
    );

    let mut connection = Connection::open(&server.address().await, true).await;
    server
        .api("PATCH /proxies/p", json!({"upstream_protocol": "http1"}))
        .await
        .expect(200);
    connection
        .call("GET /", &[("cookie", "a=1"), ("cookie", "b=2")], "")
        .await
        .expect(200);
    assert_eq!(stub.last().headers["cookie"], "a=1; b=2");
}

async fn replies_with_no_body_keep_their_headers_and_the_connection(way: Way) {
    let stub = Stub::start(|head, _| match head.uri.path()[1..].parse().unwrap() {
        200 => respond(200, &[JSON], whole("[1, 2]")),
        status => respond(status, &[JSON], whole("")),
    })
    .await;
    let server = way.to(&stub.url).await;
    let mut connection = Connection::open(&server.address().await, false).await;
    for toxic in ["latency", "hallucination", "slow_close"] {
        server.only(json!({"type": toxic})).await;
        for (route, length) in [("HEAD /200", "6"), ("GET /204", ""), ("GET /304", "")] {
            let reply = connection.call(route, &[], "").await;
            assert_eq!(
                (reply.header("content-length"), reply.body.len()),
                (length, 0),
                "{route}"
            );
            assert_eq!(server.exchange().await["outcome"], "ok");
        }
    }
    assert_eq!(stub.connections(), 1);
}

async fn trailers_pass_both_ways_in_both_versions(way: Way) {
    let stub = Stub::echo(None).await;
    let server = way.to(&stub.url).await;
    let trailers =
        http::HeaderMap::from_iter([("grpc-status".parse().unwrap(), "0".parse().unwrap())]);
    for toxic in [
        json!({"type": "noop", "enabled": false}),
        json!({"type": "latency"}),
        json!({"type": "error", "match": {"body": "never"}}),
    ] {
        server.only(toxic).await;
        for use_http2 in [false, true] {
            let body = frames([
                Frame::data(Bytes::from("data")),
                Frame::trailers(trailers.clone()),
            ]);
            let mut connection = Connection::open(&server.address().await, use_http2).await;
            let reply = Reply::read(
                connection
                    .start(
                        "POST /",
                        &[("te", "trailers"), ("trailer", "grpc-status")],
                        body,
                    )
                    .await
                    .unwrap(),
            )
            .await;
            assert_eq!(
                (reply.text().as_str(), &reply.trailers),
                ("data", &trailers)
            );
            assert_eq!(stub.last().version == http::Version::HTTP_2, use_http2);
        }
    }
}

async fn a_base_path_is_never_doubled(way: Way) {
    let stub = Stub::echo(None).await;
    for (base, expected) in [
        ("", "/v1/models?a=1"),
        ("/v1", "/v1/models?a=1"),
        ("/v1/", "/v1/models?a=1"),
        ("/api/v4", "/api/v4/v1/models?a=1"),
    ] {
        way.to(&format!("{}{base}", stub.url))
            .await
            .send("GET /v1/models?a=1", "")
            .await
            .expect(200);
        assert_eq!(stub.last().uri, expected);
    }
}

async fn a_50_mb_post_that_expects_continue_arrives_whole(way: Way) {
    let stub = Stub::start(|_, body| {
        respond(
            200,
            &[],
            whole(format!("hash {}.", xxhash_rust::xxh3::xxh3_64(&body))),
        )
    })
    .await;
    let server = way.to(&stub.url).await;
    let body: Vec<_> = (0..251).collect::<Vec<u8>>().repeat(200_000);
    let mut stream = TcpStream::connect(server.address().await).await.unwrap();
    let head = format!(
        "POST /v1/images HTTP/1.1\r\nhost: a\r\nexpect: 100-continue\r\ncontent-length: {}\r\n\r\n",
        body.len()
    );
    stream.write_all(head.as_bytes()).await.unwrap();
    assert_eq!(
        read_through(&mut stream, "\r\n\r\n").await,
        "HTTP/1.1 100 Continue\r\n\r\n"
    );
    stream.write_all(&body).await.unwrap();
    read_through(
        &mut stream,
        &format!("hash {}.", xxhash_rust::xxh3::xxh3_64(&body)),
    )
    .await;
    assert!(!stub.last().headers.contains_key("expect"));
}

async fn a_redirect_leads_back_through_the_proxy_only_from_its_own_origin(way: Way) {
    let elsewhere = Stub::echo(None).await;
    let stub = Stub::start(|head, body| {
        let location = str::from_utf8(&body)
            .unwrap()
            .replace("SELF", head.headers["host"].to_str().unwrap());
        respond(307, &[("location", &location)], whole(""))
    })
    .await;
    let server = way.to(&stub.url).await;
    let own = match way {
        Way::Reverse => "http://sidecar:81/mcp/?a=1",
        Way::Intercepted => "https://sidecar:81/mcp/?a=1",
    };
    for (location, seen) in [
        ("http://SELF/mcp/?a=1", own),
        ("/mcp/", "/mcp/"),
        (&elsewhere.url, &elsewhere.url),
    ] {
        let reply = call(
            &server.address().await,
            "POST /mcp",
            &[("host", "sidecar:81"), ("authorization", "Bearer k")],
            location.to_owned(),
        )
        .await;
        assert_eq!(reply.expect(307).header("location"), seen);
    }
    assert_eq!(elsewhere.connections(), 0);
}

async fn oauth_discovery_passes_unchanged_and_so_names_the_upstream(way: Way) {
    let stub = Stub::start(|head, _| {
        let own = format!("http://{}", head.headers["host"].to_str().unwrap());
        respond(
            401,
            &[
                JSON,
                (
                    "www-authenticate",
                    &format!("Bearer resource_metadata=\"{own}/m\""),
                ),
            ],
            whole(json!({"resource": own}).to_string()),
        )
    })
    .await;
    let reply = way
        .to(&stub.url)
        .await
        .send("GET /.well-known/oauth-protected-resource", "")
        .await;
    assert_eq!(reply.json()["resource"], stub.url);
    assert_contains(reply.header("www-authenticate"), &stub.url);
}

async fn an_active_stream_outlives_every_timeout(way: Way) {
    let (upstream, body) = piped();
    let stub = Stub::once(respond(200, &[SSE], body)).await;
    let limits = "limits: {head_timeout: 300ms, idle_timeout: 300ms, pool_timeout: 1ms, connect_timeout: 1s}";
    let server = way
        .start(&format!(
            "{limits}\nproxies: [{{name: p, upstream: '{}'}}]",
            stub.url
        ))
        .await;
    let mut stream = write_request(&server.address().await, "GET /", "").await;
    read_through(&mut stream, "\r\n\r\n").await;
    tokio::time::sleep(std::time::Duration::from_millis(1500)).await;
    upstream.send("late".into()).unwrap();
    read_through(&mut stream, "late").await;
}

async fn limit_time_lets_a_busy_stream_flow_and_then_cuts_it(way: Way) {
    let (upstream, body) = piped();
    let server = way
        .to(&Stub::once(respond(200, &[SSE], body)).await.url)
        .await;
    server
        .add(json!({"type": "limit_time", "attributes": {"time": "300ms"}}))
        .await;
    tokio::spawn(async move {
        while upstream.send(event("x").into()).is_ok() {
            tokio::time::sleep(std::time::Duration::from_millis(5)).await;
        }
    });
    let reply = server.chat(true).await;
    assert!(reply.cut && reply.content().starts_with("xx"));
    let exchange = server.exchange().await;
    assert!(
        fields(&exchange, "outcome cause") == "dropped injected"
            && exchange["duration_ms"].as_f64().unwrap() >= 300.0
    );
}

/// An upstream that answers without reading the request's body.
async fn refusing_at_the_head(status: &'static str) -> String {
    tcp_stub(move |mut stream| async move {
        read_through(&mut stream, "\r\n\r\n").await;
        let reply = format!("HTTP/1.1 {status}\r\ncontent-length: 0\r\nconnection: close\r\n\r\n");
        stream.write_all(reply.as_bytes()).await
    })
    .await
}

async fn an_early_reply_reaches_a_client_that_is_still_uploading(way: Way) {
    let refusing = refusing_at_the_head("413 Too Large");
    let (dead, _socket) = dead_address();
    for (upstream, status) in [(refusing.await, "HTTP/1.1 413"), (dead, "HTTP/1.1 502")] {
        let server = way.to(&format!("http://{upstream}")).await;
        for _ in 0..5 {
            // Like many clients, this one reads nothing until it has written all.
            let mut stream =
                write_request(&server.address().await, "POST /", &"x".repeat(16 << 20)).await;
            assert_contains(read_through(&mut stream, "\r\n").await, status);
        }
    }
}

async fn a_reply_that_overtakes_its_upload_says_that_the_connection_closes(way: Way) {
    let refusing = refusing_at_the_head("401 Unauthorized");
    let (dead, _socket) = dead_address();
    for (upstream, status) in [(refusing.await, "HTTP/1.1 401"), (dead, "HTTP/1.1 502")] {
        let server = way.to(&format!("http://{upstream}")).await;
        for unfinished in [
            "content-length: 9\r\n\r\nhalf",
            "transfer-encoding: chunked\r\n\r\n4\r\nhalf\r\n",
        ] {
            let mut stream = TcpStream::connect(server.address().await).await.unwrap();
            stream
                .write_all(format!("POST / HTTP/1.1\r\nhost: h\r\n{unfinished}").as_bytes())
                .await
                .unwrap();
            let head = read_through(&mut stream, "\r\n\r\n").await;
            assert!(
                head.starts_with(status) && head.contains("connection: close"),
                "{head}"
            );
        }
    }
}

async fn a_transfer_coding_that_would_lose_its_label_is_refused(way: Way) {
    let upstream = tcp_stub(async |mut stream| {
        read_through(&mut stream, "\r\n\r\n").await;
        stream
            .write_all(b"HTTP/1.1 200 OK\r\ntransfer-encoding: gzip, chunked\r\n\r\n0\r\n\r\n")
            .await
    });
    let reply = way
        .to(&format!("http://{}", upstream.await))
        .await
        .send("GET /", "")
        .await
        .expect(502);
    assert_eq!(
        reply.header("x-toxiagent-error"),
        "unsupported_transfer_coding"
    );
}

async fn a_refused_upgrade_still_meets_the_wire_toxics(way: Way) {
    let server = way.to("mock").await;
    server.add(json!({"name": "t", "type": "latency"})).await;
    let reply = call(
        &server.address().await,
        "GET /v1/models",
        &[("connection", "upgrade"), ("upgrade", "websocket")],
        "",
    )
    .await;
    assert_eq!(reply.expect(200).header("x-toxiagent-toxic"), "t");
}
