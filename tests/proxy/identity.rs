//! What counts as the same request, and as the same caller.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;

use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;

use crate::support::*;

async fn finding_kinds(server: &Toxiagent) -> Vec<String> {
    let findings = server.get("/findings").await;
    let findings = findings.as_array().unwrap();
    findings.iter().map(|each| fields(each, "kind")).collect()
}

#[tokio::test]
async fn a_gemini_client_may_change_its_key_after_a_429() {
    let route = "POST /v1beta/models/gemini-2.5-flash:generateContent";
    let body = json!({"contents": [{"role": "user", "parts": [{"text": "Hi"}]}]}).to_string();
    for (second_key, expected) in [("spare", &[][..]), ("first", &["ignored_retry_after"])] {
        let server = Toxiagent::to("mock").await;
        let attributes = json!({"status": 429, "retry_after": 600});
        let toxic = json!({"type": "error", "attributes": attributes, "when": {"first": 1}});
        server.add(toxic).await;

        let address = server.address().await;
        for (key, status) in [("first", 429), (second_key, 200)] {
            let headers = [JSON, ("x-goog-api-key", key)];
            let reply = call(&address, route, &headers, body.clone()).await;
            reply.expect(status);
        }
        assert_eq!(finding_kinds(&server).await, expected);
    }
}

#[tokio::test]
async fn a_fresh_idempotency_key_does_not_change_a_draw_by_content() {
    let stub = Stub::echo(None).await;
    let form = ("content-type", "application/x-www-form-urlencoded");
    for (content_type, template) in [
        (JSON, r#"{"order": ORDER, "idempotency_key": "KEY"}"#),
        (JSON, r#"{"a": {"idempotencyKey": "KEY"}, "order": ORDER}"#),
        (form, "order=ORDER&idempotency_key=KEY"),
    ] {
        let mut runs = Vec::new();
        for run in ["first", "second"] {
            let server = Toxiagent::start(&format!(
                "{{seed: 1, proxies: [{{name: p, upstream: '{}'}}]}}",
                stub.url
            ))
            .await;
            let toxic = json!({"type": "error", "toxicity": 0.5, "when": {"draw": "content"}});
            server.add(toxic).await;

            let mut connection = Connection::open(&server.address().await, false).await;
            let mut statuses = Vec::new();
            for order in 0..40 {
                let body = template
                    .replace("ORDER", &order.to_string())
                    .replace("KEY", &format!("{run}-{order}"));
                let reply = connection.call("POST /orders", &[content_type], body).await;
                statuses.push(reply.status);
            }
            runs.push(statuses);
        }
        assert_eq!(runs[0], runs[1], "{template}");
        assert!(runs[0].contains(&200) && runs[0].contains(&503));
    }
}

#[tokio::test]
async fn a_stale_read_is_only_ever_the_same_callers() {
    for (header, prefix) in [
        ("cookie", "session="),
        ("authorization", "Bearer "),
        ("x-goog-api-key", ""),
        ("x-auth-token", ""),
        ("authentication", ""),
        ("x-user-id", ""),
        ("x-tenant-id", ""),
    ] {
        let reads = Arc::new(AtomicUsize::new(0));
        let store = Stub::start(move |head, _| {
            let user = head.headers[header].to_str().unwrap();
            let page = format!("{} {}", &user[prefix.len()..], reads.fetch_add(1, SeqCst));
            respond(200, &[], whole(page))
        })
        .await;
        let server = Toxiagent::to(&store.url).await;
        server.add(json!({"type": "shared_state"})).await;

        let address = server.address().await;
        let mut pages = Vec::new();
        for user in ["ann", "bob", "ann", "bob"] {
            let credential = format!("{prefix}{user}");
            let reply = call(&address, "GET /me", &[(header, &credential)], "").await;
            pages.push(reply.text());
        }
        assert_eq!(pages, ["ann 0", "bob 1", "ann 0", "bob 1"], "{header}");
    }
}

#[tokio::test]
async fn a_stream_whose_client_left_at_its_terminal_event_can_be_read_stale() {
    let (upstream, body) = piped();
    let store = Stub::once(respond(200, &[SSE], body)).await;
    let server = Toxiagent::to(&store.url).await;
    server.add(json!({"type": "shared_state"})).await;
    let stream = event("Hi") + "data: [DONE]\n\n";
    upstream.send(stream.clone().into()).unwrap();

    let address = server.address().await;
    let mut first = write_request(&address, CHAT, &chat("hi", true)).await;
    read_through(&mut first, &stream).await;
    drop(first);
    let second = call(&address, CHAT, &[JSON], chat("hi", true)).await;
    assert_eq!(second.text(), stream);
}

/// A client makes a new boundary for each attempt.
fn upload(attempt: usize, file: &str) -> (String, String) {
    let boundary = format!("boundary-of-attempt-{attempt}");
    let disposition = r#"Content-Disposition: form-data; name="file"; filename="a.txt""#;
    (
        format!("multipart/form-data; boundary={boundary}"),
        format!("--{boundary}\r\n{disposition}\r\n\r\n{file}\r\n--{boundary}--\r\n"),
    )
}

/// A client makes a new id for each attempt.
fn mcp_call(attempt: usize, file: &str) -> (String, String) {
    let params = json!({"name": "save", "arguments": {"text": file}});
    let message =
        json!({"jsonrpc": "2.0", "method": "tools/call", "params": params, "id": attempt});
    ("application/json".to_owned(), message.to_string())
}

#[tokio::test]
async fn a_request_that_is_sent_again_is_a_retry_at_any_size() {
    let stub = Stub::start(|_, _| respond(201, &[JSON], whole(r#"{"result": {}}"#))).await;
    for request in [upload, mcp_call] {
        for size in [700, 70_000, 7_000_000] {
            let server = Toxiagent::to(&stub.url).await;
            let toxic = json!({"type": "lost_reply", "when": {"first": 1}});
            server.add(toxic).await;

            let file = "x".repeat(size);
            let other_file = "x".repeat(size - 1) + "y";
            let mut attempts = Vec::new();
            for (number, file) in [&file, &other_file, &file].into_iter().enumerate() {
                let (content_type, body) = request(number, file);
                let mut connection = Connection::open(&server.address().await, false).await;
                let headers = [("content-type", &*content_type)];
                if let Ok(reply) = connection.start("POST /files", &headers, whole(body)).await {
                    Reply::read(reply).await;
                }
                attempts.push(fields(&server.exchange().await, "call attempt"));
            }
            assert_eq!(attempts, ["1 1", "2 1", "1 2"], "{size} bytes");
            assert_eq!(finding_kinds(&server).await, ["duplicate_write"]);
        }
    }
}

#[tokio::test]
async fn a_declared_dialect_decides_how_a_streamed_upload_is_read() {
    let stub = Stub::start(|_, _| respond(200, &[SSE], whole(event("Hi")))).await;
    for declaration in [
        "dialect: openai",
        "routes: [{name: r, match: {path: /generate}, dialect: openai}]",
        "routes: [{name: r, match: {body: gpt}, dialect: openai}]",
    ] {
        let config = format!(
            "proxies: [{{name: p, upstream: '{}', {declaration}}}]",
            stub.url
        );
        let server = Toxiagent::start(&config).await;
        server.send("POST /generate", chat("hi", true)).await;

        let exchange = server.exchange().await;
        assert_eq!(
            fields(&exchange, "operation model"),
            "chat gpt-4o",
            "{declaration}"
        );
        // The stream has no terminal event.
        assert_ne!(exchange["outcome"], "ok", "{declaration}");
    }
}

/// The kinds of findings after a request's reply is lost, and the request is sent again.
async fn findings_of_a_resend(
    keys: &str,
    route: &str,
    headers: &[(&str, &str)],
    bodies: [&str; 2],
) -> Vec<String> {
    let stub = Stub::start(|_, _| respond(200, &[JSON], whole(r#"{"result": {}}"#))).await;
    let config = format!("proxies: [{{name: p, upstream: '{}', {keys}}}]", stub.url);
    let server = Toxiagent::start(&config).await;
    server
        .add(json!({"type": "lost_reply", "when": {"first": 1}}))
        .await;
    for body in bodies {
        let mut connection = Connection::open(&server.address().await, false).await;
        if let Ok(reply) = connection
            .start(route, headers, whole(body.to_owned()))
            .await
        {
            Reply::read(reply).await;
        }
    }
    finding_kinds(&server).await
}

#[tokio::test]
async fn a_call_on_a_route_that_is_declared_to_be_mcp_is_known_again() {
    let route = "routes: [{name: r, match: {path: /rpc}, dialect: mcp, idempotent: false}]";
    let message = |id| {
        let params = json!({"name": "pay", "_meta": {"progressToken": id}});
        format!(r#"{{"id": {id}, "method": "tools/call", "params": {params}, "jsonrpc": "2.0"}}"#)
    };
    let found = findings_of_a_resend(route, "POST /rpc", &[JSON], [&message(1), &message(2)]).await;
    assert_eq!(found, ["duplicate_write"]);
}

#[tokio::test]
async fn a_key_counts_on_a_tools_path_that_looks_like_a_models() {
    let body = r#"{"to": "+15550100", "text": "hi"}"#;
    for (header, expected) in [
        ("idempotency-key", &[][..]),
        ("x-other", &["duplicate_write"]),
    ] {
        let headers = [JSON, (header, "k1")];
        let found = findings_of_a_resend("", "POST /v1/messages", &headers, [body, body]).await;
        assert_eq!(found, expected);
    }
}

#[tokio::test]
async fn a_request_that_is_reset_before_its_body_has_come_is_known_again() {
    let body = chat("hi", false);
    let head = format!(
        "{CHAT} HTTP/1.1\r\nhost: x\r\ncontent-length: {}\r\nexpect: 100-continue\r\n\r\n",
        body.len()
    );
    for (sent, operation) in [(&body[..], "chat"), (&body[..5], "http")] {
        let server = Toxiagent::to("mock").await;
        server
            .add(json!({"type": "connection_reset", "when": {"first": 1}}))
            .await;

        let mut first = TcpStream::connect(server.address().await).await.unwrap();
        first.write_all(head.as_bytes()).await.unwrap();
        read_through(&mut first, "100 Continue").await;
        first.write_all(sent.as_bytes()).await.unwrap();
        read_rest(&mut first).await;
        assert_eq!(server.exchange().await["operation"], operation);

        server.send(CHAT, body.clone()).await.expect(200);
        assert_eq!(fields(&server.exchange().await, "call attempt"), "1 2");
    }
}

#[tokio::test]
async fn a_stale_read_tells_users_apart_by_a_token_in_meta() {
    let stub = Stub::start(|_, body| {
        let message: Value = serde_json::from_slice(&body).unwrap();
        let user = &message["params"]["_meta"]["access_token"];
        let reply = json!({"jsonrpc": "2.0", "id": 1, "result": {"user": user}});
        respond(200, &[JSON], whole(reply.to_string()))
    })
    .await;
    let server = Toxiagent::to(&stub.url).await;
    server
        .add(json!({"type": "shared_state", "attributes": {"mode": "stale_read"}}))
        .await;

    for (number, user) in ["ann", "bob", "ann"].into_iter().enumerate() {
        let meta = json!({"access_token": user, "progressToken": format!("progress-of-{number}")});
        let params = json!({"name": "whoami", "_meta": meta});
        let message = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params});
        let reply = server.send("POST /mcp", message.to_string()).await;
        assert_eq!(reply.json()["result"]["user"], user);
    }
    assert_eq!(stub.requests(), 2);
}
