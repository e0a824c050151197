//! What a running server does about failures: per-call SLOs, guards, webhooks, scenarios and
//! playbooks.

use crate::support::*;

fn question(number: usize) -> String {
    chat(&format!("Question {number}"), false)
}

#[tokio::test]
async fn retries_spend_the_attempts_budget_and_not_the_calls() {
    let server = Toxiagent::start("{seed: 1, proxies: [{name: p, upstream: mock}]}").await;
    server
        .api("POST /scenarios/partial_outage/start", Value::Null)
        .await
        .expect(200);
    for number in 0..20 {
        while server.send(CHAT, question(number)).await.status != 200 {}
    }
    assert_eq!(
        fields(&server.get("/slos/p-attempts").await, "status good"),
        "exhausted 20"
    );
    assert_eq!(
        fields(&server.get("/slos/p-calls").await, "status good bad"),
        "healthy 20 0"
    );
    let recovered = server.metric("toxiagent_calls_total", &["recovered"]).await;
    assert!(
        recovered >= 5.0
            && recovered == server.metric("toxiagent_recovery_seconds_count", &[]).await
    );

    server
        .api("POST /scenarios/partial_outage/start", Value::Null)
        .await
        .expect(409);
    let stopped = server
        .api("POST /scenarios/partial_outage/stop", Value::Null)
        .await
        .expect(200)
        .json();
    assert_eq!(
        (
            &stopped["running"],
            &stopped["report"]["phases"][0]["calls"]
        ),
        (&json!(false), &json!(20))
    );
    assert_eq!(server.get("/proxies/p/toxics").await, json!([]));
    server
        .api("POST /scenarios/nope/start", Value::Null)
        .await
        .expect(404);
}

#[tokio::test]
async fn every_built_in_scenario_starts_and_a_file_steps_through_its_phases() {
    let dir = folder_with("proxies: [{name: p, upstream: mock}]");
    std::fs::write(
        dir.path().join("s.yaml"),
        "phases: [{name: a, requests: 1}, {name: b, requests: 2, toxics: [{type: quota}]}]",
    )
    .unwrap();
    let server =
        Toxiagent::start_in(dir, |command| _ = command.args(["--scenario", "s.yaml"])).await;
    for status in [200, 429, 429, 200] {
        server.chat(false).await.expect(status);
    }
    // Its toxics are gone, but a retry of the refused call may yet come.
    assert_eq!(
        server.get("/scenarios/s").await["report"]["state"],
        "settling"
    );
    let scenarios = server.get("/scenarios").await;
    assert_eq!(scenarios.as_array().unwrap().len(), 11);
    for scenario in &scenarios.as_array().unwrap()[..10] {
        server
            .api(
                &format!("POST /scenarios/{}/start", fields(scenario, "name")),
                Value::Null,
            )
            .await
            .expect(200);
        assert_ne!(server.get("/proxies/p/toxics").await, json!([]));
        server.api("POST /reset", Value::Null).await.expect(204);
    }
}

#[tokio::test]
async fn an_exhausted_slo_opens_its_circuit_and_tells_its_webhook() {
    let hook = Toxiagent::start(
        "{journal: {bodies: true}, proxies: [{name: p, upstream: mock, mock: {replies: [{text: ok}]}}]}",
    )
    .await;
    let slo = format!(
        "{{name: s, min_events: 2, on_exhausted: open_circuit, cooldown: 1h, webhook: 'http://{}/hook'}}",
        hook.address().await
    );
    let server = Toxiagent::start(&format!(
        "{{proxies: [{{name: p, upstream: mock}}], slos: [{slo}]}}"
    ))
    .await;
    server
        .add(json!({"type": "error", "attributes": {"status": 500}, "when": {"first": 2}}))
        .await;
    for number in 0..2 {
        server.send(CHAT, question(number)).await.expect(500);
    }
    let refusal = server.chat(false).await.expect(503);
    assert_eq!(
        (
            refusal.header("x-toxiagent-error"),
            refusal.header("retry-after").len()
        ),
        ("circuit_open", 4)
    );
    assert_eq!(
        fields(&server.get("/slos/s").await, "circuit bad"),
        "open 2"
    );
    assert_eq!(server.metric("toxiagent_circuit_open", &[]).await, 1.0);
    let notice: Value =
        serde_json::from_str(hook.exchange().await["request_body"].as_str().unwrap()).unwrap();
    assert_eq!(fields(&notice, "slo status circuit"), "s exhausted open");
    server.api("POST /reset", Value::Null).await.expect(204);
    server.chat(false).await.expect(200);
}

#[tokio::test]
async fn a_probe_closes_the_circuit_and_stop_chaos_spares_only_its_own_traffic() {
    let slos = "[{name: a, match: {path: /a}, min_events: 1, on_exhausted: stop_chaos}, {name: c, match: {operation: chat}, min_events: 2, on_exhausted: open_circuit, cooldown: 1ms}]";
    let server = Toxiagent::start(&format!(
        "{{proxies: [{{name: p, upstream: mock}}], slos: {slos}}}"
    ))
    .await;
    server
        .add(json!({"name": "t", "type": "error", "attributes": {"status": 500}}))
        .await;
    for (route, status) in [
        ("GET /a", 500),
        ("GET /a", 404),
        ("GET /b", 500),
        (CHAT, 500),
        (CHAT, 500),
    ] {
        server.send(route, question(0)).await.expect(status);
    }
    server
        .api("POST /slos/a/reset", Value::Null)
        .await
        .expect(204);
    server.send("GET /a", "").await.expect(500);
    assert_ne!(server.get("/slos/c").await["circuit"], "closed");
    server.remove("t").await;
    eventually("a probe", async || server.chat(false).await.status == 200).await;
    assert_eq!(server.get("/slos/c").await["circuit"], "closed");
}

#[tokio::test]
async fn an_agent_posts_how_its_tasks_went() {
    let slos = "[{name: t, indicator: task}, {name: c, indicator: cost, per: task, threshold: 0.05}, {name: s}]";
    let server = Toxiagent::start(&format!(
        "{{proxies: [{{name: p, upstream: mock}}], slos: {slos}}}"
    ))
    .await;
    server.chat(false).await;
    for (slo, event, status) in [
        ("t", json!({"good": true}), 204),
        ("t", json!({"success": false}), 204),
        ("c", json!({"cost": 0.2}), 204),
        ("t", json!({}), 400),
        ("s", json!({"good": true}), 400),
    ] {
        server
            .api(&format!("POST /slos/{slo}/events"), event)
            .await
            .expect(status);
    }
    assert_eq!(
        [
            fields(&server.get("/slos/t").await, "good bad"),
            fields(&server.get("/slos/c").await, "good bad")
        ],
        ["1 1", "0 1"]
    );
}

async fn with_playbook(upstream: &str, rules: Value) -> Toxiagent {
    let dir = folder_with(format!(
        "proxies: [{{name: p, upstream: '{upstream}', playbook: book.json}}]"
    ));
    std::fs::write(
        dir.path().join("book.json"),
        json!({"version": 1, "rules": rules}).to_string(),
    )
    .unwrap();
    Toxiagent::start_in(dir, |_| {}).await
}

#[tokio::test]
async fn a_playbook_retries_what_a_client_could_see_and_each_attempt_is_an_exchange() {
    let server = with_playbook("mock", json!([{"on": ["503", "timeout", "malformed"], "strategy": "retry", "delay": "1ms", "max_attempts": 4, "attempt_timeout": "1s"}])).await;
    for (number, fault) in (1..).zip(["outage", "hang", "error_in_200"]) {
        server
            .add(json!({"type": fault, "when": {"nth": number}}))
            .await;
    }
    assert!(server.chat(false).await.expect(200).json()["choices"].is_array());
    let journal = server.get("/journal").await;
    let attempts: Vec<_> = journal
        .as_array()
        .unwrap()
        .iter()
        .map(|each| fields(each, "call attempt outcome"))
        .collect();
    assert_eq!(
        attempts,
        ["1 1 error", "1 2 cancelled", "1 3 corrupted", "1 4 ok"]
    );
    assert_eq!(server.get("/findings").await, json!([]));

    // It cannot tell a lie, cannot take back what a stream has sent, and has no rule for a 429.
    for (fault, is_stream) in [
        ("hallucination", false),
        ("stream_cut", true),
        ("quota", false),
    ] {
        server.api("DELETE /journal", Value::Null).await;
        server.only(json!({"type": fault})).await;
        server.chat(is_stream).await;
        assert_eq!(server.exchange().await["attempt"], 1);
    }
}

#[tokio::test]
async fn a_fallback_upstream_gets_its_own_credentials_and_never_the_requests() {
    let matcher = "{header: {authorization: Bearer spare}, model: small, query: {a: b}}";
    let leak = "{match: {header: {x-api-key: '*'}}, status: 400}, {match: {query: {key: '*'}}, status: 400}";
    let spare = Toxiagent::start(&format!(
        "proxies: [{{name: p, upstream: mock, mock: {{replies: [{leak}, {{match: {matcher}, text: spare}}]}}}}]"
    ))
    .await;
    let rule = json!({"on": "5xx", "strategy": "fallback", "model": "small", "upstream": format!("http://{}", spare.address().await), "headers": {"authorization": "Bearer spare"}});
    let server = with_playbook("mock", json!([rule])).await;
    server
        .add(json!({"type": "outage", "except": {"model": "small"}}))
        .await;
    let reply = call(
        &server.address().await,
        &format!("{CHAT}?key=own-secret&a=b"),
        &[("authorization", "Bearer own"), ("x-api-key", "own")],
        question(0),
    )
    .await;
    assert_eq!(
        reply.expect(200).json()["choices"][0]["message"]["content"],
        "spare"
    );
}

#[tokio::test]
async fn a_playbook_resends_a_write_whose_tls_handshake_failed() {
    let hangs_up = tcp_stub(async |stream| drop(stream)).await;
    let rules = json!([{"on": ["5xx", "reset", "timeout"], "strategy": "retry", "delay": "1ms", "max_attempts": 3}]);
    // Without TLS the request has been sent by the time that the upstream hangs up, so it may have
    // landed.
    for (scheme, attempts) in [("https", 3), ("http", 1)] {
        let server = with_playbook(&format!("{scheme}://{hangs_up}"), rules.clone()).await;
        let mut client = write_request(&server.address().await, "POST /charges", "{}").await;
        let _ = soon(client.read_u8()).await;
        eventually("an exchange", async || {
            server.get("/journal").await != json!([])
        })
        .await;
        let journal = server.get("/journal").await;
        assert_eq!(journal.as_array().unwrap().len(), attempts, "{journal}");
    }
}

#[tokio::test]
async fn a_playbook_goes_by_the_declared_dialect() {
    let dir =
        folder_with("proxies: [{name: p, upstream: mock, dialect: openai, playbook: book.json}]");
    let rule =
        json!({"match": {"operation": "chat"}, "on": ["503"], "strategy": "retry", "delay": "1ms"});
    let book = json!({"version": 1, "rules": [rule]});
    std::fs::write(dir.path().join("book.json"), book.to_string()).unwrap();
    let server = Toxiagent::start_in(dir, |_| {}).await;
    server
        .add(json!({"type": "outage", "when": {"first": 1}}))
        .await;

    server
        .send("POST /generate", chat("hi", false))
        .await
        .expect(200);
}
