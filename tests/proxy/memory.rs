//! Bodies that the proxy keeps stay within `limits.held`, and work on them is in proportion to
//! their size.
#![cfg(target_os = "linux")]

use bytes::Bytes;

use crate::support::*;

#[tokio::test]
async fn open_streams_keep_no_more_of_their_requests_than_the_budget() {
    let open_streams = std::sync::Arc::new(parking_lot::Mutex::new(Vec::new()));
    let stub = Stub::start(move |_, _| {
        let (sender, body) = piped();
        sender.send(event("Hi").into()).unwrap();
        open_streams.lock().push(sender);
        respond(200, &[SSE], body)
    })
    .await;
    let history = Bytes::from(chat(&"x ".repeat(1_000_000), true));
    let resident_with = async |top: &str, proxy: &str| {
        let server = Toxiagent::start(&format!(
            "{{limits: {{held: 32MiB}}, proxies: [{{name: p, upstream: '{}', {proxy}}}], {top}}}",
            stub.url
        ))
        .await;
        let address = server.address().await;
        let mut replies = Vec::new();
        for _ in 0..60 {
            let mut connection = Connection::open(&address, false).await;
            let reply = connection
                .start(CHAT, &[JSON], whole(history.clone()))
                .await;
            assert_eq!(reply.as_ref().unwrap().status(), 200);
            replies.push((connection, reply));
        }
        server.mebibytes("VmRSS")
    };

    let plain = resident_with("", "").await;
    for (top, proxy) in [
        ("", "record: takes.jsonl"),
        ("findings: {deep: true}", ""),
        ("findings: {deep: true}", "record: takes.jsonl"),
    ] {
        let resident = resident_with(top, proxy).await;
        // A recording may fill the budget, and the allocator keeps a few freed bodies beside it.
        // With no budget, the 60 requests would add 114 MiB.
        assert!(
            resident <= plain + 32 + 8,
            "{top} {proxy}: {resident} MiB, and {plain} MiB without"
        );
    }
}

/// A quarter of the largest batch that OpenAI takes, which a debug build edits in a few seconds. It
/// is 9 MiB.
fn embeddings() -> Bytes {
    let numbers: Vec<_> = (0..1536)
        .map(|index| format!("{:.9}", f64::from(index - 768) / 7777.0))
        .collect();
    let vector = numbers.join(",");
    let items: Vec<_> = (0..512)
        .map(|index| format!(r#"{{"index":{index},"embedding":[{vector}]}}"#))
        .collect();
    format!(
        r#"{{"object":"list","data":[{}],"model":"e"}}"#,
        items.join(",")
    )
    .into()
}

async fn assert_edit_takes_at_most_four_times_the_body(toxic: Value) {
    let original = embeddings();
    let body = original.clone();
    let stub = Stub::start(move |_, _| respond(200, &[JSON], whole(body.clone()))).await;
    let server = Toxiagent::to(&stub.url).await;
    server.add(toxic).await;

    let idle = server.mebibytes("VmHWM");
    let request = json!({"model": "e", "input": "a"}).to_string();
    let reply = server.send("POST /v1/embeddings", request).await;
    assert!(reply.expect(200).body != original, "nothing was changed");

    let taken = server.mebibytes("VmHWM") - idle;
    let size = original.len() as u64 >> 20;
    assert!(taken <= 4 * size, "{taken} MiB for a body of {size} MiB");
}

#[tokio::test]
async fn a_hallucination_takes_at_most_four_times_the_body() {
    assert_edit_takes_at_most_four_times_the_body(json!({"type": "hallucination"})).await;
}

#[tokio::test]
async fn a_hallucination_at_a_path_takes_at_most_four_times_the_body() {
    let attributes = json!({"path": "$.data[*].embedding[0]"});
    let toxic = json!({"type": "hallucination", "attributes": attributes});
    assert_edit_takes_at_most_four_times_the_body(toxic).await;
}

#[tokio::test]
async fn a_patch_takes_at_most_four_times_the_body() {
    let toxic = json!({"type": "patch", "attributes": {"merge": {"model": "other"}}});
    assert_edit_takes_at_most_four_times_the_body(toxic).await;
}

#[tokio::test]
async fn a_stalled_upload_times_out_and_gives_its_memory_back() {
    let config = "{limits: {held: 1MiB, head_timeout: 1s}, proxies: [{name: p, upstream: mock}]}";
    let server = Toxiagent::start(config).await;
    let question = chat(&"x ".repeat(350_000), false);

    let mut stalled = TcpStream::connect(server.address().await).await.unwrap();
    let length = question.len() + 1;
    let start = format!("{CHAT} HTTP/1.1\r\nhost: a\r\ncontent-length: {length}\r\n\r\n{question}");
    stalled.write_all(start.as_bytes()).await.unwrap();

    assert_contains(read_through(&mut stalled, "\r\n").await, " 408 ");
    server.logs("gave up on an upload").await;
    server.send(CHAT, question).await.expect(200);
}

/// Comparing each broken reply with each part of this request would take many minutes, so the test
/// would time out.
#[tokio::test]
async fn a_large_request_after_many_cut_streams_is_judged_in_full() {
    let tool = Stub::start(|_, _| respond(201, &[JSON], whole("{}"))).await;
    let route = json!({"name": "docs", "match": {"path": "/docs"}, "upstream": tool.url});
    let toxic = json!({"type": "broken_stream", "match": {"streaming": true}});
    let proxy = json!({"name": "p", "upstream": "mock", "routes": [route], "toxics": [toxic]});
    let config = json!({"seed": 1, "findings": {"deep": true}, "proxies": [proxy]});
    let server = Toxiagent::start(&config.to_string()).await;
    for number in 0..64 {
        let question = chat(&format!("Question {number}"), true);
        server.send(CHAT, question).await;
    }
    server.get("/findings").await;

    let document = json!({"text": "the order was shipped to a customer ".repeat(28_000)});
    let reply = server.send("POST /docs", document.to_string()).await;
    reply.expect(201);

    assert_eq!(server.get("/journal").await.as_array().unwrap().len(), 65);
    let shed = server.metric("toxiagent_analysis_shed_total", &[]).await;
    assert_eq!(shed, 0.0);
}
