//! `usage_limit`, `shared_state`, `patch` and `corrupt_context`, on the wire.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use crate::support::*;

async fn limited(attributes: Value) -> Toxiagent {
    let server =
        Toxiagent::start("prices: {'*': {input: 1000000}}\nproxies: [{name: p, upstream: mock}]")
            .await;
    server
        .add(json!({"name": "t", "type": "usage_limit", "attributes": attributes}))
        .await;
    server
}

#[tokio::test]
async fn fifty_concurrent_clients_never_exceed_a_request_limit() {
    let server = limited(json!({"requests": 10, "per": "1h"})).await;
    let address = server.address().await;
    let replies = futures_util::future::join_all(
        (0..50).map(|_| call(&address, CHAT, &[], chat("hi", false))),
    )
    .await;
    let (admitted, refused): (Vec<_>, Vec<_>) =
        replies.iter().partition(|reply| reply.status == 200);
    let mut remaining: Vec<_> = admitted
        .iter()
        .map(|reply| reply.header("x-ratelimit-remaining-requests"))
        .collect();
    remaining.sort();
    assert_eq!(remaining.concat(), "0123456789");
    assert!(
        admitted
            .iter()
            .all(|reply| reply.header("x-toxiagent-toxic").is_empty())
    );
    for reply in refused {
        assert_eq!(
            (reply.status, reply.header("x-ratelimit-limit-requests")),
            (429, "10")
        );
        assert!((3500..=3604).contains(&reply.header("retry-after").parse::<u32>().unwrap()));
    }
    assert_eq!(
        server.get("/proxies/p/toxics/t").await["stats"],
        json!({"matched": 50, "injected": 40, "skipped": 0})
    );
}

#[tokio::test]
async fn each_limit_has_its_own_error() {
    for (attributes, status, code) in [
        (json!({"requests": 1}), 429, "insufficient_quota"),
        (
            json!({"tokens": 20, "per": "1m"}),
            429,
            "rate_limit_exceeded",
        ),
        (json!({"cost": 4.5}), 429, "insufficient_quota"),
        (json!({"context_tokens": 6}), 400, "context_length_exceeded"),
    ] {
        let server = limited(attributes).await;
        server.send(CHAT, chat("hi", false)).await.expect(200);
        let reply = server.chat(false).await.expect(status);
        assert_eq!(
            (
                reply.json()["error"]["code"].as_str(),
                !reply.header("retry-after").is_empty()
            ),
            (Some(code), code == "rate_limit_exceeded")
        );
    }
}

#[tokio::test]
async fn allowances_can_be_kept_by_agent_or_key_and_concurrency_frees_when_a_client_leaves() {
    for (by, header) in [("agent", "x-agent-id"), ("api_key", "authorization")] {
        let server = limited(json!({"requests": 1, "by": by})).await;
        for (caller, status) in [("a", 200), ("b", 200), ("a", 429)] {
            call(
                &server.address().await,
                CHAT,
                &[(header, caller)],
                chat("hi", false),
            )
            .await
            .expect(status);
        }
    }
    let server = limited(json!({"concurrent": 1})).await;
    server
        .add(json!({"name": "hang", "type": "timeout", "when": {"first": 1}}))
        .await;
    let hung = write_request(&server.address().await, CHAT, &chat("hi", false)).await;
    server.wait_for_hit("hang").await;
    server.chat(false).await.expect(429);
    drop(hung);
    eventually("a free place", async || {
        server.chat(false).await.status == 200
    })
    .await;
}

#[tokio::test]
async fn shared_state_serves_stale_reads_loses_writes_and_sends_them_twice() {
    let writes = Arc::new(AtomicUsize::new(0));
    let store = Stub::start(move |head, _| {
        let added = usize::from(head.method == "PUT");
        respond(
            200,
            &[JSON],
            whole((writes.fetch_add(added, SeqCst) + added).to_string()),
        )
    })
    .await;
    let server = Toxiagent::to(&store.url).await;
    let count = async || server.send("GET /count", "").await.text();
    server
        .add(json!({"type": "shared_state", "match": {"method": "GET"}, "when": {"nth": 2}}))
        .await;
    assert_eq!(count().await, "0");
    server.send("PUT /count", "{}").await;
    assert_eq!([count().await, count().await], ["0", "1"]);

    server
        .only(json!({"type": "shared_state", "attributes": {"mode": "lost_write"}}))
        .await;
    assert_eq!(
        call(&server.address().await, "PUT /count", &[JSON], "[7]")
            .await
            .expect(200)
            .text(),
        "[7]"
    );
    assert_eq!(count().await, "1");

    server
        .only(json!({"type": "shared_state", "attributes": {"mode": "double_send"}}))
        .await;
    assert_eq!(server.send("PUT /count", "{}").await.text(), "3");
}

#[tokio::test]
async fn patch_changes_a_request_or_a_reply() {
    let stub = Stub::echo(None).await;
    let server = Toxiagent::to(&stub.url).await;
    let mut attributes = json!({"set_headers": {"x-new": 1}, "remove_headers": "content-type", "merge": {"a": null}, "replace": {"regex": "(\\d)0", "text": "${1}1"}});
    let send = async || {
        call(
            &server.address().await,
            "POST /",
            &[JSON],
            r#"{"a": 1, "b": 20}"#,
        )
        .await
    };
    server
        .add(json!({"type": "patch", "stream": "upstream", "attributes": attributes}))
        .await;
    assert_eq!(send().await.text(), r#"{"b":21}"#);
    assert!(
        stub.last().headers["x-new"] == "1" && !stub.last().headers.contains_key("content-type")
    );
    assert_eq!(
        fields(&server.exchange().await, "outcome cause"),
        "corrupted injected"
    );

    attributes["status"] = 500.into();
    server
        .only(json!({"type": "patch", "attributes": attributes}))
        .await;
    let reply = send().await.expect(500);
    assert_eq!(
        [
            &reply.text(),
            reply.header("x-new"),
            reply.header("content-type")
        ],
        [r#"{"b":21}"#, "1", ""]
    );
    assert_eq!(
        fields(&server.exchange().await, "outcome cause"),
        "error injected"
    );
    assert_contains(
        server
            .api(
                "POST /proxies/p/toxics",
                json!({"name": "x", "type": "patch"}),
            )
            .await
            .expect(400)
            .text(),
        "at least one",
    );
}

#[tokio::test]
async fn tokens_are_spent_even_when_their_reply_is_lost_or_damaged() {
    for toxic in [
        json!({"type": "timeout", "attributes": {"timeout": 20}}),
        json!({"type": "error", "attributes": {"forward": true}}),
        json!({"type": "malformed_json"}),
    ] {
        let server = limited(json!({"tokens": 1})).await;
        server.add(toxic).await;
        let _waiting = write_request(&server.address().await, CHAT, &chat("hi", false)).await;
        assert_eq!(
            fields(&server.exchange().await["tokens"], "input estimated"),
            "5 false"
        );
        server.chat(false).await.expect(429);
    }
}

#[tokio::test]
async fn a_patch_that_spoils_a_good_reply_takes_the_blame() {
    let server = Toxiagent::to("mock").await;
    for attributes in [
        json!({"status": 204}),
        json!({"status": 201, "set_headers": {"content-encoding": "gzip"}}),
    ] {
        server
            .only(json!({"type": "patch", "attributes": attributes}))
            .await;
        server.chat(false).await;
        assert_eq!(
            fields(&server.exchange().await, "outcome cause"),
            "corrupted injected"
        );
    }
}

#[tokio::test]
async fn a_duplicated_turn_repeats_no_id_or_cache_mark() {
    let server = Toxiagent::to(&Stub::echo(None).await.url).await;
    server
        .add(json!({"type": "corrupt_context", "attributes": {"mode": "duplicate"}}))
        .await;
    let turn = json!({"id": "1", "role": "user", "content": [{"text": "a", "cache_control": {}}]});
    let sent = server
        .send(CHAT, json!({"messages": [turn]}).to_string())
        .await
        .json();
    assert_eq!(
        sent["messages"],
        json!([{"role": "user", "content": [{"text": "a"}]}, turn])
    );
}
