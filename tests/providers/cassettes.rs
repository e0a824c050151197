//! Recording replies, and playing them back.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use http_body_util::BodyExt;

use crate::support::*;

const SAMPLE: &str = include_str!("../formats/cassette-1.jsonl");

fn folder(keys: &str, cassette: &str) -> tempfile::TempDir {
    let dir = folder_with(format!("proxies: [{{name: p, {keys}}}]"));
    if !cassette.is_empty() {
        std::fs::write(dir.path().join("c.jsonl"), cassette).unwrap();
    }
    dir
}

async fn recording(upstream: &str, cassette: &str) -> Toxiagent {
    Toxiagent::start_in(
        folder(
            &format!("upstream: '{upstream}', record: c.jsonl"),
            cassette,
        ),
        |_| {},
    )
    .await
}

async fn playing(cassette: &str) -> Toxiagent {
    Toxiagent::start_in(folder("upstream: 'cassette://c.jsonl'", cassette), |_| {}).await
}

fn recorded(server: &Toxiagent) -> String {
    std::fs::read_to_string(server.path("c.jsonl")).unwrap_or_default()
}

#[tokio::test]
async fn true_replies_play_back_whole_and_streamed_and_take_toxics() {
    let recorder = recording("mock", "").await;
    let whole_reply = recorder.chat(false).await;
    recorder.add(json!({"type": "hallucination"})).await;
    assert_ne!(
        recorder.chat(true).await.content(),
        Toxiagent::to("mock").await.chat(true).await.content()
    );

    let player = playing(&recorded(&recorder)).await;
    let reordered = r#"{"messages": [{"content": "What is 12 times 4?", "role": "user"}], "stream": false, "model": "gpt-4o"}"#;
    assert_eq!(player.send(CHAT, reordered).await.body, whole_reply.body);
    assert_eq!(
        player.chat(true).await.body,
        Toxiagent::to("mock").await.chat(true).await.body
    );
    let mut stream = Connection::open(&player.address().await, true)
        .await
        .start(CHAT, &[], whole(chat("What is 12 times 4?", true)))
        .await
        .unwrap();
    assert_eq!(
        soon(stream.frame())
            .await
            .unwrap()
            .unwrap()
            .into_data()
            .unwrap()
            .iter()
            .filter(|byte| **byte == b'\n')
            .count(),
        2
    );
    player.add(json!({"type": "malformed_json"})).await;
    assert!(serde_json::from_slice::<Value>(&player.chat(false).await.body).is_err());

    let missing = player
        .send(CHAT, chat("What is 12 times 5?", true))
        .await
        .expect(502);
    assert_eq!(missing.header("x-toxiagent-error"), "not_in_cassette");
    let message = fields(&missing.json()["error"], "message");
    assert!(
        message.contains("line 3") && message.contains("times 4?") && message.contains("times 5?"),
        "{message}"
    );
}

#[tokio::test]
async fn repeats_keep_their_order_and_no_credential_is_written() {
    let count = Arc::new(AtomicUsize::new(0));
    let stub = Stub::start(move |head, _| {
        let body = json!({"n": count.fetch_add(1, SeqCst), "echo": head.headers["authorization"].to_str().unwrap(), "access_token": "SECRET"});
        respond(200, &[JSON, ("set-cookie", "id=SECRET"), ("content-encoding", "gzip")], whole(encode("gzip", body.to_string().as_bytes())))
    })
    .await;
    let ask = async |server: &Toxiagent, key: &str| {
        let authorization = format!("Bearer sk-{key}-0123456789");
        call(
            &server.address().await,
            &format!("GET /n?key={key}&page=1"),
            &[("authorization", &authorization)],
            "",
        )
        .await
        .expect(200)
    };
    let recorder = recording(&stub.url, "").await;
    for _ in 0..2 {
        ask(&recorder, "SECRET-0123456789").await;
    }
    assert!(
        !recorded(&recorder).contains("SECRET"),
        "{}",
        recorded(&recorder)
    );
    let player = playing(&recorded(&recorder)).await;
    for expected in [0, 1, 1] {
        assert_eq!(ask(&player, "another").await.json()["n"], expected);
    }
}

#[tokio::test]
async fn a_stream_is_recorded_only_if_its_client_stayed_for_the_terminal_event() {
    for (sent, takes) in [(event("Hi"), 0), (event("Hi") + "data: [DONE]\n\n", 1)] {
        let (upstream, body) = piped();
        let recorder = recording(&Stub::once(respond(200, &[SSE], body)).await.url, "").await;
        upstream.send(sent.clone().into()).unwrap();
        read_through(
            &mut write_request(&recorder.address().await, CHAT, &chat("hi", true)).await,
            &sent,
        )
        .await;
        recorder.exchange().await;
        assert_eq!(recorded(&recorder).matches("\"request\"").count(), takes);
    }
}

#[tokio::test]
async fn version_1_plays_however_it_was_saved_and_survives_a_crash() {
    let crashed = format!("{SAMPLE}{{\"request\":{{\"meth");
    for cassette in [
        SAMPLE,
        SAMPLE.trim_end(),
        &format!("\u{feff}{}", SAMPLE.replace('\n', "\r\n\r\n")),
        &crashed,
    ] {
        let recorder = recording("mock", cassette).await;
        recorder.chat(false).await.expect(200);
        playing(cassette)
            .await
            .send("GET /stock?sku=7", "")
            .await
            .expect(200);
        let player = playing(&recorded(&recorder)).await;
        assert_eq!(
            player.send("GET /stock?sku=7", "").await.json(),
            json!({"left": 3})
        );
        assert_eq!(
            player.send("POST /feed", vec![0xff]).await.expect(201).body,
            b"data: 1\n\n\xff"
        );
        player.chat(false).await.expect(200);
    }
}

#[tokio::test]
async fn version_1_with_hosts_and_tools_gives_each_its_own_replies() {
    let keys = "upstream: forward, hosts: {'*.test': 'cassette://c.jsonl'}";
    let dir = folder(keys, include_str!("../formats/cassette-1-tools.jsonl"));
    let player = Toxiagent::start_in(dir, |_| {}).await;
    for (host, left) in [("a.test", 2), ("b.test", 3)] {
        let reply = player.send(&format!("GET http://{host}/stock"), "").await;
        assert_eq!(reply.json(), json!({"left": left}));
    }
    // This host's reply belongs to another tool.
    player.send("GET http://c.test/stock", "").await.expect(502);
}

#[tokio::test]
async fn a_damaged_or_newer_file_is_refused_by_name_and_left_alone() {
    for (cassette, named) in [
        (SAMPLE.replacen("\"reply\"", "reply", 1), "c.jsonl:2: "),
        (SAMPLE.replace(":1}", ":2}"), "version 2"),
        ("notes\n".to_owned(), "not a cassette"),
    ] {
        for keys in [
            "upstream: 'cassette://c.jsonl'",
            "upstream: mock, record: c.jsonl",
        ] {
            let dir = folder(keys, &cassette);
            let (code, output) = run(command(dir.path(), &["serve"])).await;
            assert_eq!(
                (
                    code,
                    std::fs::read_to_string(dir.path().join("c.jsonl")).unwrap()
                ),
                (2, cassette.clone())
            );
            assert_contains(output, named);
        }
    }
}

#[tokio::test]
async fn queries_that_only_look_like_credentials_still_tell_requests_apart() {
    let stub = Stub::start(|head, _| respond(200, &[], whole(head.uri.to_string()))).await;
    let recorder = recording(&stub.url, "").await;
    let routes = [
        "/kv?key=apple",
        "/kv?key=pear",
        "/l",
        "/l?pageToken=0123456789abcdef",
    ];
    for route in routes {
        recorder
            .send(&format!("POST {route}"), r#"{"temperature": 1.0}"#)
            .await;
    }
    let player = playing(&recorded(&recorder)).await;
    for route in routes.iter().rev() {
        assert_eq!(
            player
                .send(&format!("POST {route}"), r#"{"temperature": 1}"#)
                .await
                .text(),
            *route
        );
    }
    player
        .send("POST /kv?key=plum", r#"{"temperature": 1}"#)
        .await
        .expect(502);
}

#[tokio::test]
async fn keys_that_may_be_ids_are_hidden_and_still_find_their_own_records() {
    const KEYS: [&str; 3] = [
        "x7Kp2QmZr9TbWc4NvLh8JdYs",
        "a3Fq8LnXs2UcVd5MwKj7HeZt",
        "m9Rt4BvCx6YzAq1PsDf3GhJk",
    ];
    let stub = Stub::start(|_, body| {
        let asked: Value = serde_json::from_slice(&body).unwrap();
        let number = KEYS.iter().position(|key| asked["key"] == *key).unwrap();
        let record = json!({"number": number, "key": KEYS[number], "child": {"key": KEYS[2]}});
        respond(200, &[JSON], whole(record.to_string()))
    })
    .await;
    let ask = async |server: &Toxiagent, key: Value| {
        let reply = server
            .send("POST /get", json!({"key": key}).to_string())
            .await;
        reply.expect(200).json()
    };
    let recorder = recording(&stub.url, "").await;
    for key in KEYS {
        ask(&recorder, key.into()).await;
    }
    let cassette = recorded(&recorder);
    assert!(KEYS.iter().all(|key| !cassette.contains(key)), "{cassette}");

    let player = playing(&cassette).await;
    let second = ask(&player, KEYS[1].into()).await;
    assert_eq!(fields(&second, "number key"), format!("1 {}", KEYS[1]));
    assert_eq!(
        ask(&player, second["child"]["key"].clone()).await["number"],
        2
    );
    assert_eq!(ask(&player, KEYS[0].into()).await["number"], 0);
}

#[tokio::test]
async fn a_body_that_surely_has_a_credential_is_found_with_another() {
    const TOKEN: &str = "x7Kp2QmZr9TbWc4NvLh8JdYs";
    let stub =
        Stub::start(|_, _| respond(200, &[JSON], whole(json!({"token": TOKEN}).to_string()))).await;
    let converse = async |server: &Toxiagent, key: &str| {
        let headers = [JSON, ("x-api-key", key)];
        let body = json!({"bot_token": key}).to_string();
        let login = call(&server.address().await, "POST /login", &headers, body).await;
        let body = json!({"access_token": login.expect(200).json()["token"]});
        server.send("POST /me", body.to_string()).await.expect(200);
    };
    let recorder = recording(&stub.url, "").await;
    converse(&recorder, "a3Fq8LnXs2UcVd5MwKj7HeZt").await;
    converse(
        &playing(&recorded(&recorder)).await,
        "m9Rt4BvCx6YzAq1PsDf3GhJk",
    )
    .await;
}
