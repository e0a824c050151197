//! What the HTTP toxics put on the wire. tests/sdk has what SDKs make of it.

use http_body_util::BodyExt;

use crate::support::*;

const ORDER: &str = r#"{"id": 7, "price": 1.10, "big": 123456789012345678901234567890, "items": ["a", "b", "c"], "note": "\ud83d"}"#;

/// The upstream echoes, so a test chooses the reply by what it sends.
async fn echoing() -> (Stub, Toxiagent) {
    let stub = Stub::echo(None).await;
    let server = Toxiagent::to(&stub.url).await;
    (stub, server)
}

#[tokio::test]
async fn error_answers_without_the_upstream_unless_told_to_forward() {
    let (stub, server) = echoing().await;
    server.add(json!({"name": "é, x", "type": "error"})).await;
    // The body is read first, or the client would see a reset and not the error.
    let reply = server
        .send("POST /upload", vec![0; 8 << 20])
        .await
        .expect(503);
    assert_eq!(
        (reply.header("x-toxiagent-toxic"), stub.requests()),
        ("%C3%A9%2C x", 0)
    );
    assert_eq!(
        fields(&server.exchange().await, "outcome cause upstream_status"),
        "error injected null"
    );

    server.only(json!({"type": "error", "attributes": {"status": 418, "forward": true, "body": {"a": 1}, "headers": {"x-should-retry": false}}})).await;
    let reply = server.send("POST /charges", "{}").await.expect(418);
    assert_eq!(
        (
            reply.json(),
            reply.header("x-should-retry"),
            stub.requests()
        ),
        (json!({"a": 1}), "false", 1)
    );
    assert_eq!(server.exchange().await["upstream_status"], 200);
}

#[tokio::test]
async fn retry_after_rounds_up_in_each_format() {
    let server = Toxiagent::to("mock").await;
    let reply_with = async |format| {
        server.only(json!({"type": "error", "attributes": {"status": 429, "retry_after": 61.5, "retry_after_format": format}})).await;
        server.chat(false).await
    };
    let reply = reply_with("seconds").await;
    assert_eq!(
        [
            reply.header("retry-after"),
            reply.header("x-ratelimit-reset-requests")
        ],
        ["62", "1m1.5s"]
    );
    let reply = reply_with("ms").await;
    assert_eq!(
        [reply.header("retry-after"), reply.header("retry-after-ms")],
        ["", "61500"]
    );
    let before = std::time::SystemTime::now();
    let date = httpdate::parse_http_date(reply_with("date").await.header("retry-after")).unwrap();
    assert!((61.5..120.0).contains(&date.duration_since(before).unwrap().as_secs_f64()));
}

#[tokio::test]
async fn timeout_loses_the_request_upstream_and_the_reply_downstream() {
    let (stub, server) = echoing().await;
    for (stream, requests) in [("upstream", 0), ("downstream", 1)] {
        server
            .only(json!({"type": "timeout", "stream": stream, "attributes": {"timeout": 20}}))
            .await;
        assert_eq!(
            read_rest(&mut write_request(&server.address().await, "POST /charges", "{}").await)
                .await,
            (String::new(), false)
        );
        assert_eq!(
            (
                stub.requests(),
                fields(&server.exchange().await, "outcome cause status")
            ),
            (requests, "dropped injected null".into())
        );
    }
}

#[tokio::test]
async fn a_client_that_gives_up_on_a_toxic_counts_as_bad() {
    let server = Toxiagent::to("mock").await;
    for (index, toxic) in [
        ("timeout", "upstream"),
        ("timeout", "downstream"),
        ("latency", "upstream"),
        ("latency", "downstream"),
    ]
    .iter()
    .enumerate()
    {
        server.only(json!({"name": "t", "type": toxic.0, "stream": toxic.1, "attributes": {toxic.0: "1h"}})).await;
        let hung = write_request(&server.address().await, CHAT, &chat("hi", false)).await;
        server.wait_for_hit("t").await;
        drop(hung);
        assert_eq!(
            fields(&server.exchange().await, "outcome cause"),
            "cancelled injected",
            "{toxic:?}"
        );
        assert_eq!(server.get("/slos/p-attempts").await["bad"], index + 1);
    }
}

#[tokio::test]
async fn malformed_json_does_what_each_mode_says() {
    let (_stub, server) = echoing().await;
    let damaged = async |attributes: Value| {
        server
            .only(json!({"type": "malformed_json", "attributes": attributes}))
            .await;
        let reply = call(&server.address().await, "POST /orders", &[JSON], ORDER)
            .await
            .expect(200);
        assert_eq!(reply.header("content-length"), reply.body.len().to_string());
        assert_eq!(
            fields(&server.exchange().await, "outcome cause"),
            "corrupted injected"
        );
        reply.text()
    };
    let truncated = damaged(json!({})).await;
    assert!(ORDER.starts_with(&truncated) && (10..ORDER.len()).contains(&truncated.len()));
    assert_eq!(damaged(json!({"mode": "empty"})).await, "");
    assert!(damaged(json!({"mode": "html"})).await.starts_with("<html>"));
    assert!(
        damaged(json!({"mode": "error_in_200"}))
            .await
            .starts_with(r#"{"error":"#)
    );
    assert_ne!(damaged(json!({"mode": "any"})).await, ORDER);
    for (attributes, was, now) in [
        (
            json!({"mode": "syntax", "path": "items"}),
            r#""c"]"#,
            r#""c",]"#,
        ),
        (
            json!({"mode": "missing_field", "path": "$.id"}),
            r#""id": 7, "#,
            "",
        ),
        (
            json!({"mode": "missing_field", "path": "$.items[1]"}),
            r#", "b""#,
            "",
        ),
        (
            json!({"mode": "null_field", "path": "$.id"}),
            ": 7,",
            ": null,",
        ),
        (
            json!({"mode": "wrong_type", "path": "$.price"}),
            "1.10",
            r#""1.10""#,
        ),
        (json!({"mode": "partial"}), r#", "b", "c""#, ""),
    ] {
        assert_eq!(damaged(attributes).await, ORDER.replace(was, now));
    }
}

#[tokio::test]
async fn hallucination_changes_only_what_it_reports() {
    let (_stub, server) = echoing().await;
    server
        .add(json!({"type": "hallucination", "attributes": {"path": "$.price"}}))
        .await;
    let reply = call(
        &server.address().await,
        "POST /orders",
        &[JSON, ("etag", "x")],
        ORDER,
    )
    .await;
    let planted = server.exchange().await["toxics"][0]["detail"]["planted"][0].clone();
    assert_eq!(planted["was"], "1.10");
    assert_ne!(planted["now"], "1.10");
    assert_eq!(
        reply.text(),
        ORDER.replace("1.10", &fields(&planted, "now"))
    );

    server
        .only(json!({"type": "hallucination", "attributes": {"path": "$.items[0]", "text": "z"}}))
        .await;
    assert_eq!(
        call(&server.address().await, "POST /orders", &[JSON], ORDER)
            .await
            .text(),
        ORDER.replace(r#""a""#, r#""z""#)
    );
}

#[tokio::test]
async fn hallucination_gives_the_same_text_whole_and_streamed() {
    let server = Toxiagent::start(
        "proxies: [{name: p, upstream: mock, mock: {replies: [{text: 'It is 125 km to Paris, since 2024-03-09'}]}}]",
    )
    .await;
    for mode in [
        "wrong_value",
        "fabricate",
        "contradict",
        "fake_reference",
        "outdated",
        "partial_truth",
        "any",
    ] {
        let mut texts = Vec::new();
        for streaming in [false, true] {
            server
                .only(json!({"type": "hallucination", "attributes": {"mode": mode}}))
                .await;
            texts.push(server.chat(streaming).await.content());
        }
        assert!(
            texts[0] == texts[1] && texts[0] != "It is 125 km to Paris, since 2024-03-09",
            "{mode}: {texts:?}"
        );
    }
}

#[tokio::test]
async fn an_edited_stream_keeps_flowing_and_keeps_its_other_bytes() {
    let (upstream, body) = piped();
    let server = Toxiagent::to(&Stub::once(respond(200, &[SSE], body)).await.url).await;
    server.add(json!({"type": "hallucination"})).await;
    let mut reply = Connection::open(&server.address().await, false)
        .await
        .start(CHAT, &[], whole(chat("hi", true)))
        .await
        .unwrap();
    let opening = format!(": ping\r\n\r\nid: 1\n{}", event("Hello"));
    upstream.send(opening.clone().into()).unwrap();
    assert_eq!(
        soon(reply.frame())
            .await
            .unwrap()
            .unwrap()
            .into_data()
            .unwrap(),
        opening
    );

    upstream
        .send(
            [event(", pay 1"), event("25"), "data: [DONE]\n\n".into()]
                .concat()
                .into(),
        )
        .unwrap();
    drop(upstream);
    let rest = Reply::read(reply).await;
    assert!(
        rest.content().ends_with("25")
            && rest.content() != ", pay 125"
            && rest.text().ends_with("[DONE]\n\n"),
        "{}",
        rest.text()
    );
}

#[tokio::test]
async fn headers_match_bytes_under_every_encoding() {
    let stub = Stub::start(|head, _| {
        let [_, status, coding, kind] = head.uri.path().split('/').collect::<Vec<_>>()[..] else {
            panic!()
        };
        let (content_type, body) = if kind == "whole" {
            (JSON, "{\"n\": 5}")
        } else {
            (SSE, "data: {\"n\": 5}\n\n")
        };
        respond(
            status.parse().unwrap(),
            &[
                content_type,
                ("content-encoding", coding),
                ("etag", "\"1\""),
            ],
            whole(encode(coding, body.as_bytes())),
        )
    })
    .await;
    let server = Toxiagent::to(&stub.url).await;
    for mutated in [false, true] {
        server.only(json!({"type": "malformed_json", "enabled": mutated, "attributes": {"mode": "null_field"}})).await;
        for coding in ["gzip", "deflate", "br", "zstd"] {
            for (status, kind, plain) in [
                (200, "whole", "{\"n\": 5}"),
                (200, "stream", "data: {\"n\": 5}\n\n"),
                (404, "whole", "{\"n\": 5}"),
            ] {
                let reply = server
                    .send(&format!("GET /{status}/{coding}/{kind}"), "")
                    .await
                    .expect(status);
                let seen = (
                    reply.header("content-encoding"),
                    reply.header("etag"),
                    reply.body.clone(),
                );
                if mutated && status == 200 {
                    assert_eq!(
                        seen,
                        ("", "", plain.replace('5', "null").into()),
                        "{coding} {kind}"
                    );
                } else {
                    assert_eq!(
                        seen,
                        (coding, "\"1\"", encode(coding, plain.as_bytes())),
                        "{coding} {kind}"
                    );
                }
            }
        }
    }
}

#[tokio::test]
async fn truncate_context_sends_a_true_length_and_keeps_the_other_bytes() {
    let (stub, server) = echoing().await;
    server
        .add(json!({"type": "truncate_context", "attributes": {"keep": 0}}))
        .await;
    let dropped =
        r#"{"role": "user", "content": "old"}, {"role": "assistant", "content": "older"}, "#;
    let request = format!(
        r#"{{"z": 1.10, "messages": [{dropped}{{"content": "new", "role": "user"}}], "model": "m"}}"#
    );
    let reply = call(
        &server.address().await,
        CHAT,
        &[("content-encoding", "gzip")],
        encode("gzip", request.as_bytes()),
    )
    .await;
    assert_eq!(reply.text(), request.replace(dropped, ""));
    assert_eq!(
        stub.last().headers["content-length"],
        reply.body.len().to_string()
    );
    assert!(!stub.last().headers.contains_key("content-encoding"));
}

#[tokio::test]
async fn what_a_toxic_cannot_edit_passes_untouched_and_counts_a_skip() {
    let stub = Stub::echo(None).await;
    let server = Toxiagent::start(&format!(
        "limits: {{body: 4KiB, event: 1KiB}}\nproxies: [{{name: p, upstream: '{}'}}]",
        stub.url
    ))
    .await;
    let large = json!({"n": 1, "pad": "x".repeat(5000)}).to_string();
    let cases: [(_, &[_], Vec<u8>, _); 9] = [
        (
            "hallucination",
            &[("content-type", "image/png")],
            b"[1]".into(),
            "not_json",
        ),
        (
            "hallucination",
            &[JSON],
            b"[\"\xff\"]".into(),
            "invalid_utf8",
        ),
        (
            "hallucination",
            &[JSON],
            ("[".repeat(200) + &"]".repeat(200)).into(),
            "too_deep",
        ),
        ("hallucination", &[JSON], b"{}".into(), "nothing_to_change"),
        ("malformed_json", &[JSON], large.clone().into(), "too_large"),
        (
            "malformed_json",
            &[JSON, ("content-encoding", "gzip")],
            encode("gzip", large.as_bytes()),
            "too_large",
        ),
        (
            "malformed_json",
            &[JSON, ("content-encoding", "gzip")],
            b"{}".into(),
            "bad_encoding",
        ),
        (
            "malformed_json",
            &[SSE],
            format!("data: {large}\n\n").into(),
            "too_large",
        ),
        ("truncate_context", &[JSON], b"{}".into(), "not_chat"),
    ];
    for (toxic, headers, body, reason) in cases {
        server.only(json!({"name": "t", "type": toxic})).await;
        assert_eq!(
            call(&server.address().await, "POST /x", headers, body.clone())
                .await
                .body,
            body,
            "{reason}"
        );
        let exchange = server.exchange().await;
        assert_eq!(
            (&exchange["toxics"], &exchange["skipped"][0]["reason"]),
            (&json!([]), &json!(reason))
        );
        assert_eq!(
            server.get("/proxies/p/toxics/t").await["stats"],
            json!({"matched": 1, "injected": 0, "skipped": 1})
        );
    }
    assert_eq!(
        server
            .metric("toxiagent_toxic_skips_total", &[r#"reason="too_large""#])
            .await,
        3.0
    );
}

#[tokio::test]
async fn toxics_apply_in_order_and_those_after_an_answer_are_skipped() {
    let server = Toxiagent::to("mock").await;
    for toxic in ["hallucination", "malformed_json"] {
        server.add(json!({"name": toxic, "type": toxic})).await;
    }
    assert_eq!(
        server.chat(false).await.header("x-toxiagent-toxic"),
        "hallucination, malformed_json"
    );
    server.exchange().await;

    server
        .only(json!({"name": "slow", "type": "latency"}))
        .await;
    for (name, toxic) in [("down", "error"), ("late", "latency")] {
        server.add(json!({"name": name, "type": toxic})).await;
    }
    assert_eq!(
        server
            .chat(false)
            .await
            .expect(503)
            .header("x-toxiagent-toxic"),
        "down, slow"
    );
    assert_eq!(
        fields(&server.exchange().await["skipped"][0], "name reason"),
        "late already_answered"
    );
}

#[tokio::test]
async fn removing_hallucination_in_mid_stream_plants_nothing() {
    let (upstream, body) = piped();
    let server = Toxiagent::to(&Stub::once(respond(200, &[SSE], body)).await.url).await;
    server
        .add(json!({"name": "t", "type": "hallucination"}))
        .await;
    let mut reply = Connection::open(&server.address().await, false)
        .await
        .start(CHAT, &[], whole(chat("hi", true)))
        .await
        .unwrap();
    upstream.send(event("It is in Fra").into()).unwrap();
    assert_eq!(
        soon(reply.frame())
            .await
            .unwrap()
            .unwrap()
            .into_data()
            .unwrap(),
        event("It is in ")
    );
    server.remove("t").await;
    upstream
        .send((event("nce.") + "data: [DONE]\n\n").into())
        .unwrap();
    drop(upstream);
    assert_eq!(Reply::read(reply).await.content(), "France.");
    assert_eq!(fields(&server.exchange().await, "outcome toxics"), "ok []");
}

#[tokio::test]
async fn hallucination_spares_the_envelope_and_credentials_unless_aimed_there() {
    let server = Toxiagent::start(
        "proxies: [{name: p, upstream: mock, mock: {replies: [{match: {path: /token}, json: {accessToken: a1b2c3}}]}}]",
    )
    .await;
    for (path, outcome) in [
        ("$.id", "ok"),
        ("$..role", "ok"),
        ("$.choices[0].message.content", "corrupted"),
    ] {
        server
            .only(json!({"type": "hallucination", "attributes": {"path": path}}))
            .await;
        server.chat(false).await;
        assert_eq!(server.exchange().await["outcome"], outcome, "{path}");
    }
    server.only(json!({"type": "hallucination"})).await;
    assert_eq!(
        server.send("POST /token", "").await.json(),
        json!({"accessToken": "a1b2c3"})
    );
}

#[tokio::test]
async fn broken_stream_garbles_content_and_passes_over_events_that_have_none() {
    const EMPTY: &str = "data: {\"choices\": []}\n\n";
    let stub = Stub::start(|head, _| {
        let events = head.uri.query().unwrap().chars().map(|c| {
            if c == '-' {
                EMPTY.to_owned()
            } else {
                event(&c.to_string())
            }
        });
        respond(
            200,
            &[SSE],
            whole(events.collect::<String>() + "data: [DONE]\n\n"),
        )
    })
    .await;
    let server = Toxiagent::to(&stub.url).await;
    for (mode, sent, seen) in [
        ("drop", "ab-c-d", "abd"),
        ("duplicate", "ab-c-d", "abccd"),
        ("swap", "ab-c-d", "abdc"),
        ("drop", "ab-", "ab"),
        ("swap", "abc-", "abc"),
    ] {
        server
            .only(json!({"type": "broken_stream", "attributes": {"mode": mode}}))
            .await;
        assert_eq!(
            server
                .send(&format!("{CHAT}?{sent}"), chat("hi", true))
                .await
                .content(),
            seen,
            "{mode}"
        );
        assert_eq!(
            server.exchange().await["outcome"] == "ok",
            seen == sent.replace('-', ""),
            "{mode}"
        );
    }
}
