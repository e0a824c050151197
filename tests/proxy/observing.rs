//! The journal, metrics and SLOs.

use crate::support::*;

const SLO: &str = "slos: [{name: chat, match: {operation: chat}, objective: 0.95, window: 1h}]";

#[tokio::test]
async fn one_corrupted_200_in_a_thousand_leaves_98_percent_of_the_budget() {
    let server = Toxiagent::start(&format!(
        "{SLO}\nproxies: [{{name: p, upstream: mock, toxics: [{{type: hallucination, when: {{nth: 500}}}}]}}]"
    ))
    .await;
    let mut connection = Connection::open(&server.address().await, false).await;
    for _ in 0..1000 {
        connection
            .call(CHAT, &[], chat("hi", false))
            .await
            .expect(200);
    }
    connection.call("GET /v1/models", &[], "").await.expect(200);
    let slo = server.get("/slos/chat").await;
    assert_eq!(
        fields(&slo, "good bad indicator budget_remaining alerts status"),
        "999 1 0.999 0.98 [] healthy"
    );
    assert_eq!(slo["burn_rates"]["1h"], 0.02);
    for (name, labels, value) in [
        (
            "slo_error_budget_remaining_ratio",
            &[r#"slo="chat""#][..],
            0.98,
        ),
        ("slo_burn_rate", &[r#"window="1h""#], 0.02),
        ("slo_objective_ratio", &[], 0.95),
        ("slo_indicator_ratio", &[], 0.999),
        ("slo_status", &[r#"status="healthy""#], 1.0),
        ("slo_status", &[], 1.0),
        ("slo_events_total", &[r#"result="bad""#], 1.0),
        (
            "requests_total",
            &[r#"route="POST /v1/chat/completions",outcome="corrupted",cause="injected""#],
            1.0,
        ),
        ("request_duration_seconds_count", &[], 1001.0),
        (
            "toxic_injections_total",
            &[r#"proxy="p",toxic="hallucination_downstream",type="hallucination""#],
            1.0,
        ),
        ("connections", &[], 1.0),
    ] {
        assert_eq!(
            server.metric(&format!("toxiagent_{name}"), labels).await,
            value,
            "{name}"
        );
    }

    server
        .api("POST /slos/chat/reset", Value::Null)
        .await
        .expect(204);
    assert_eq!(
        fields(&server.get("/slos/chat").await, "bad status"),
        "0 unknown"
    );
    assert_eq!(
        server.metric("toxiagent_slo_events_total", &[]).await,
        1000.0
    );
    server
        .api("DELETE /slos/chat", Value::Null)
        .await
        .expect(204);
    assert!(!server.metrics().await.contains("slo="));
}

#[tokio::test]
async fn a_budget_recovers_as_its_window_moves_on() {
    let server = Toxiagent::to("mock").await;
    server
        .api(
            "POST /slos",
            json!({"name": "s", "window": "2s", "min_events": 1}),
        )
        .await
        .expect(201);
    server
        .api("POST /slos", json!({"name": "s"}))
        .await
        .expect(409);
    server
        .add(json!({"type": "error", "when": {"first": 1}}))
        .await;
    server.chat(false).await.expect(503);
    eventually("the recovery", async || {
        server.chat(false).await;
        fields(&server.get("/slos/s").await, "bad status") == "0 healthy"
    })
    .await;
    assert_eq!(
        server
            .metric("toxiagent_slo_events_total", &[r#"slo="s",result="bad""#])
            .await,
        1.0
    );
}

#[tokio::test]
async fn the_upstreams_own_failures_are_judged_by_the_body_and_blamed_on_it() {
    let stub = Stub::start(|_, request| {
        let case = serde_json::from_slice::<Value>(&request).unwrap()["case"].clone();
        let (status, content_type, body) =
            serde_json::from_value::<(u16, String, String)>(case).unwrap();
        respond(
            status,
            &[
                ("content-type", &content_type),
                ("content-encoding", "gzip"),
            ],
            whole(encode("gzip", body.as_bytes())),
        )
    })
    .await;
    let server = Toxiagent::to(&stub.url).await;
    let text = event("Hi");
    let done = "data: [DONE]\n\n";
    for (route, status, content_type, body, verdict, counted) in [
        (
            CHAT,
            200,
            JSON,
            r#"{"choices": [{}], "error": null}"#.to_owned(),
            "ok none",
            "1 0",
        ),
        (
            CHAT,
            200,
            JSON,
            r#"{"choices": [{"mess"#.to_owned(),
            "corrupted upstream",
            "0 1",
        ),
        (
            CHAT,
            200,
            JSON,
            r#"{"error": {"message": "no"}}"#.to_owned(),
            "corrupted upstream",
            "0 1",
        ),
        (
            CHAT,
            200,
            JSON,
            r#"{"choices": []}"#.to_owned(),
            "corrupted upstream",
            "0 1",
        ),
        (
            CHAT,
            200,
            SSE,
            format!(": ping\n\n{text}{done}"),
            "ok none",
            "1 0",
        ),
        (
            CHAT,
            200,
            SSE,
            format!("{text}data: [DONE]"),
            "ok none",
            "1 0",
        ),
        (CHAT, 200, SSE, text.clone(), "corrupted upstream", "0 1"),
        (
            CHAT,
            200,
            SSE,
            format!("{text}data: {{\"error\": {{\"code\": 1}}}}\n\n{done}"),
            "corrupted upstream",
            "0 1",
        ),
        (CHAT, 200, SSE, done.to_owned(), "corrupted upstream", "0 1"),
        (
            CHAT,
            200,
            SSE,
            format!("{text}data:\n\n{done}"),
            "corrupted upstream",
            "0 1",
        ),
        (
            CHAT,
            200,
            JSON,
            r#"{"choices": [{}]}{}"#.to_owned(),
            "corrupted upstream",
            "0 1",
        ),
        (CHAT, 429, JSON, "{}".to_owned(), "error upstream", "0 1"),
        (CHAT, 500, JSON, "{}".to_owned(), "error upstream", "0 1"),
        (CHAT, 404, JSON, "{}".to_owned(), "error upstream", "0 0"),
        (
            "POST /tool",
            200,
            JSON,
            r#"{"error": "a field like any other"}"#.to_owned(),
            "ok none",
            "1 0",
        ),
        (
            "POST /tool",
            200,
            SSE,
            "data: no terminal event\n\n".to_owned(),
            "ok none",
            "1 0",
        ),
        (
            "POST /tool",
            200,
            JSON,
            "{\"a\":".to_owned(),
            "corrupted upstream",
            "0 1",
        ),
    ] {
        server.api("POST /slos/p-attempts/reset", Value::Null).await;
        server
            .send(route, json!({"model": "m", "stream": content_type == SSE, "messages": [], "case": [status, content_type.1, body]}).to_string())
            .await
            .expect(status);
        let exchange = server.exchange().await;
        assert_eq!(fields(&exchange, "outcome cause"), verdict, "{body}");
        assert_eq!(
            exchange["first_token_ms"].is_number(),
            body.contains("Hi"),
            "{body}"
        );
        assert_eq!(
            fields(&server.get("/slos/p-attempts").await, "good bad"),
            counted,
            "{body}"
        );
    }
}

#[tokio::test]
async fn a_client_that_leaves_is_at_fault_only_before_the_terminal_event() {
    for (sent, verdict) in [
        (event("Hi"), "cancelled client"),
        (event("Hi") + "data: [DONE]\n\n", "ok none"),
    ] {
        let (upstream, body) = piped();
        let server = Toxiagent::to(&Stub::once(respond(200, &[SSE], body)).await.url).await;
        upstream.send(sent.clone().into()).unwrap();
        read_through(
            &mut write_request(&server.address().await, CHAT, &chat("hi", true)).await,
            &sent,
        )
        .await;
        assert_eq!(fields(&server.exchange().await, "outcome cause"), verdict);
        assert_eq!(server.get("/slos/p-attempts").await["bad"], 0);
    }
}

#[tokio::test]
async fn a_key_appears_in_no_log_journal_or_metric() {
    let echo = Stub::start(|head, _| {
        let echoed = json!({"url": head.uri.to_string(), "auth": head.headers["authorization"].to_str().unwrap()});
        respond(200, &[JSON], whole(echoed.to_string()))
    })
    .await;
    let (dead, _socket) = dead_address();
    let config = format!(
        "journal: {{bodies: true, file: journal.jsonl}}
proxies:
  - {{name: p, upstream: '{}', toxics: [{{type: hallucination, when: {{nth: 2}}, attributes: {{severity: 1}}}}, {{type: error, when: {{nth: 3}}}}]}}
  - {{name: dead, upstream: 'http://{dead}/?key=SECRETbase1'}}
  - {{name: mock, upstream: mock}}",
        echo.url
    );
    let mut server = Toxiagent::start_in(folder_with(config), |command| {
        _ = command.env("LOG_LEVEL", "trace");
    })
    .await;
    let headers = [
        ("authorization", "Bearer sk-SECRET1header2"),
        ("x-api-key", "SECRET3other"),
        ("cookie", "id=SECRET4cookie"),
    ];
    for proxy in ["p", "p", "p", "dead", "mock"] {
        call(
            &server.address_of(proxy).await,
            "POST /v1/x?api-key=SECRET5query&a=1",
            &headers,
            "uses SECRET3other",
        )
        .await;
    }
    let mut outputs = vec![
        server.get("/journal").await.to_string(),
        server.metrics().await,
        server.get("/metrics/chaos").await.to_string(),
    ];
    outputs.push(server.cli(&["status"]).await.1);
    server.terminate();
    server.exit_code().await;
    outputs.extend([
        server.log(),
        std::fs::read_to_string(server.path("journal.jsonl")).unwrap(),
    ]);
    assert_contains(&outputs[0], "uses [redacted]");
    assert_contains(&outputs[4], "request ended");
    assert_eq!(outputs[5].lines().count(), 5);
    for output in &outputs {
        assert!(!output.contains("SECRET"), "{output}");
    }
}

#[tokio::test]
async fn a_journal_file_of_a_released_version_is_continued_with_the_same_fields() {
    const SAMPLE: &str = include_str!("../formats/journal-1.jsonl");
    let stored: Value = serde_json::from_str(SAMPLE).unwrap();
    let folder = folder_with(
        "{seed: 1, journal: {file: journal.jsonl, bodies: true}, proxies: [{name: p, upstream: mock}]}",
    );
    std::fs::write(folder.path().join("journal.jsonl"), SAMPLE).unwrap();
    let mut server = Toxiagent::start_in(folder, |_| {}).await;
    let body = stored["request_body"].as_str().unwrap().to_owned();
    call(&server.address().await, CHAT, &[JSON], body)
        .await
        .expect(200);
    server.terminate();
    server.exit_code().await;

    let file = std::fs::read_to_string(server.path("journal.jsonl")).unwrap();
    let added: Value = serde_json::from_str(file.strip_prefix(SAMPLE).unwrap()).unwrap();
    for (field, value) in stored.as_object().unwrap() {
        let written = added.get(field).expect(field);
        match field.as_str() {
            "time" | "duration_ms" => {}
            "id" | "call" => assert_eq!(*written, value.as_u64().unwrap() + 1, "{field}"),
            // The figures that the mock makes up are no part of the format.
            "reply_body" => {
                let without_digits = |body: &Value| body.to_string().replace(char::is_numeric, "");
                assert_eq!(without_digits(written), without_digits(value));
            }
            _ => assert_eq!(written, value, "{field}"),
        }
    }
}

#[tokio::test]
async fn the_journal_and_the_labels_are_bounded() {
    let config = "journal: {size: 4}\nlimits: {label_values: 2}\nproxies: [{name: p, upstream: mock, toxics: [{type: error, match: {agent: a}}]}]";
    let server = Toxiagent::start(config).await;
    for name in ["a", "b", "c", "d", "e", "a"] {
        call(
            &server.address().await,
            &format!("GET /{name}"),
            &[("x-agent-id", name)],
            "",
        )
        .await;
    }
    let ids = async |query: &str| {
        server
            .get(&format!("/journal{query}"))
            .await
            .as_array()
            .unwrap()
            .iter()
            .map(|entry| fields(entry, "id"))
            .collect::<String>()
    };
    assert_eq!(
        [
            ids("").await,
            ids("?limit=1").await,
            ids("?since=3&limit=2").await,
            ids("?proxy=q").await
        ],
        ["3456", "6", "45", ""]
    );
    assert_eq!(
        [
            ids("?since=2000-01-01T00:00:00Z").await,
            ids("?since=2999-01-01T00:00:00+01:00").await
        ],
        ["3456", ""]
    );

    assert_eq!(
        server
            .metric("toxiagent_requests_total", &[r#"route="_overflow""#])
            .await,
        3.0
    );
    let rates = server.get("/metrics/chaos").await;
    let agents: Vec<_> = rates["by_agent"]
        .as_array()
        .unwrap()
        .iter()
        .map(|agent| fields(agent, "agent requests rate"))
        .collect();
    assert_eq!(agents, ["_overflow 3 0.0", "a 2 1.0", "b 1 0.0"]);
    assert_eq!(
        fields(&rates["by_toxic"][0], "toxic injected requests"),
        "error_downstream 2 6"
    );
}

#[tokio::test]
async fn a_whole_reply_to_a_request_for_a_stream_is_corrupted() {
    let server = Toxiagent::to(
        &Stub::start(|_, _| respond(200, &[JSON], whole(r#"{"choices": [{}]}"#)))
            .await
            .url,
    )
    .await;
    server.chat(true).await;
    assert_eq!(
        fields(&server.exchange().await, "outcome cause"),
        "corrupted upstream"
    );
}

#[tokio::test]
async fn a_request_too_large_to_hold_still_counts_in_its_slo() {
    let stub = Stub::start(|_, _| respond(503, &[], whole(""))).await;
    let server = Toxiagent::start(&format!(
        "{SLO}\nlimits: {{body: 1KiB}}\nproxies: [{{name: p, upstream: '{}'}}]",
        stub.url
    ))
    .await;
    server
        .send(CHAT, chat(&"x".repeat(2000), false))
        .await
        .expect(503);
    assert_eq!(
        (
            server.exchange().await["operation"].as_str(),
            server.get("/slos/chat").await["bad"].as_u64()
        ),
        (Some("chat"), Some(1))
    );
}

#[tokio::test]
async fn tokens_are_the_providers_or_else_marked_as_estimates_and_have_a_cost() {
    let prices = "prices: {'gpt-*': {input: 1, output: 1}, gpt-4o: {input: 2.5, output: 10}}";
    let server = Toxiagent::start(&format!(
        "{prices}\nproxies: [{{name: p, upstream: mock, mock: {{replies: [{{text: abcdefgh}}]}}}}]"
    ))
    .await;
    assert_eq!(
        server.chat(false).await.json()["usage"],
        json!({"prompt_tokens": 9, "completion_tokens": 2, "total_tokens": 11})
    );
    let exchange = server.exchange().await;
    assert_eq!(
        (&exchange["tokens"], exchange["cost"].as_f64()),
        (
            &json!({"input": 9, "output": 2, "estimated": false}),
            Some(42.5e-6)
        )
    );
    assert_eq!(
        server
            .metric(
                "toxiagent_cost_dollars_total",
                &[r#"proxy="p",model="gpt-4o""#]
            )
            .await,
        42.5e-6
    );
    assert_eq!(
        server
            .metric(
                "toxiagent_tokens_total",
                &[r#"kind="input",source="reported""#]
            )
            .await,
        9.0
    );

    server.chat(true).await;
    assert_eq!(server.exchange().await["tokens"]["estimated"], true);
    server.add(json!({"type": "error"})).await;
    server.chat(false).await;
    assert_eq!(fields(&server.exchange().await, "tokens cost"), "null null");
}
