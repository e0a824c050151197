//! `match`, `except`, routes and dialects.

use crate::support::*;

#[tokio::test]
async fn each_key_selects_only_its_requests_on_one_connection() {
    let server = Toxiagent::start(
        "proxies: [{name: p, upstream: mock, routes: [{name: list, match: {path: /v1/models}}]}]",
    )
    .await;
    let mut connection = Connection::open(&server.address().await, false).await;
    let requests: [(_, &[_], _); 5] = [
        (
            CHAT,
            &[("x-agent-id", "planner-1")],
            chat("refund please", false),
        ),
        (
            CHAT,
            &[("X-Team", "red")],
            chat("hello", true).replace("gpt-4o", "llama"),
        ),
        ("GET /v1/models?debug=a%20b", &[], String::new()),
        ("POST /orders/17/refund", &[], "refund".to_owned()),
        (
            "POST /support/chat/completions",
            &[],
            r#"{"model": "gpt-4o", "text": "no messages"}"#.to_owned(),
        ),
    ];
    for (selector, expected) in [
        (json!({"match": {"proxy": "q"}}), "....."),
        (json!({"match": {"operation": "chat"}}), "xx..."),
        (
            json!({"match": {"operation": "http", "method": "post"}}),
            "...xx",
        ),
        (json!({"match": {"path": ["/v1/*s", "/nope"]}}), "xxx.."),
        (
            json!({"match": {"route": ["list", "POST /orders/{id}/refund"]}}),
            "..xx.",
        ),
        (json!({"match": {"header": {"x-TEAM": "r*"}}}), ".x..."),
        (json!({"match": {"query": {"debug": "a b"}}}), "..x.."),
        (json!({"match": {"agent": "planner-*"}}), "x...."),
        (json!({"match": {"model": "gpt-*"}}), "x...."),
        (json!({"match": {"streaming": true}}), ".x..."),
        (json!({"match": {"body": "ref[u]nd"}}), "x..x."),
        (
            json!({"match": {"method": "POST"}, "except": {"model": "llama"}}),
            "x..xx",
        ),
    ] {
        let mut toxic = selector.clone();
        toxic["type"] = "error".into();
        server.only(toxic).await;
        let mut hits = String::new();
        for (route, headers, body) in &requests {
            hits.push(
                if connection.call(route, headers, body.clone()).await.status == 503 {
                    'x'
                } else {
                    '.'
                },
            );
        }
        assert_eq!(hits, expected, "{selector}");
    }
}

#[tokio::test]
async fn a_route_can_have_its_own_upstream_and_dialect() {
    let stub = Stub::echo(None).await;
    let config = format!(
        "agent_header: x-who
proxies:
  - name: p
    upstream: {}
    routes:
      - {{name: odd, match: {{path: /generate}}, upstream: mock, dialect: openai, idempotent: true}}
      - {{name: tool, match: {{path: /v1/*}}, dialect: json}}",
        stub.url
    );
    let server = Toxiagent::start(&config).await;
    let reply = call(
        &server.address().await,
        "POST /generate",
        &[("x-who", "me")],
        chat("hi", false),
    )
    .await;
    assert_contains(reply.content(), "You asked");
    assert_eq!(
        fields(
            &server.exchange().await,
            "route operation model agent idempotent"
        ),
        "odd chat gpt-4o me true"
    );
    assert_eq!(stub.requests(), 0);

    server.chat(false).await.expect(200);
    assert_eq!(
        fields(&server.exchange().await, "route operation outcome"),
        "tool http ok"
    );
}

#[tokio::test]
async fn a_compressed_request_is_matched_by_its_content_and_forwarded_as_it_came() {
    let server = Toxiagent::to(&Stub::echo(None).await.url).await;
    server
        .add(json!({"name": "t", "type": "noop", "match": {"model": "gpt-4o"}}))
        .await;
    for (coding, seen) in [
        ("zstd", r#""toxics":[{"name":"t""#),
        ("lzma", r#""reason":"unknown_encoding""#),
    ] {
        let body = encode(coding, chat("hi", false).as_bytes());
        assert_eq!(
            call(
                &server.address().await,
                CHAT,
                &[("content-encoding", coding)],
                body.clone()
            )
            .await
            .body,
            body
        );
        assert_contains(server.exchange().await, seen);
    }
}
