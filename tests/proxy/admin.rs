//! The admin API's additions to Toxiproxy's.

use crate::support::*;

#[tokio::test]
async fn a_bad_call_names_the_field_and_changes_nothing() {
    let server = Toxiagent::to("mock").await;
    server
        .add(json!({"name": "t", "type": "error", "attributes": {"status": 429}}))
        .await;
    let state = async || {
        (
            server.get("/proxies").await,
            server.get("/chaos").await,
            server.get("/slos").await,
        )
    };
    let before = state().await;
    let create = "POST /proxies/p/toxics";
    let update = "PATCH /proxies/p/toxics/t";
    for (route, body, named) in [
        (
            create,
            json!({"type": "error", "atributes": {}}),
            "did you mean `attributes`?",
        ),
        (
            create,
            json!({"type": "error", "attributes": {"stauts": 503}}),
            "attributes.stauts: unknown key `stauts`: did you mean `status`?",
        ),
        (
            create,
            json!({"type": "error", "attributes": {"kind": "ratelimit"}}),
            "did you mean `rate_limit`?",
        ),
        (
            create,
            json!({"type": "error", "attributes": {"headers": {"x-a": "1\r\nx-b: 2"}}}),
            "attributes.headers.x-a",
        ),
        (
            create,
            json!({"type": "error", "attributes": {"headers": {"Content-Length": 1}}}),
            "is set by the proxy",
        ),
        (
            create,
            json!({"type": "halucination"}),
            "did you mean `hallucination`?",
        ),
        (
            create,
            json!({"type": "hallucination", "stream": "upstream"}),
            "stream: ",
        ),
        (
            create,
            json!({"type": "hallucination", "attributes": {"path": "$.["}}),
            "attributes.path",
        ),
        (
            create,
            json!({"type": "malformed_json", "attributes": {"mode": "empty", "path": "a"}}),
            "takes no `path`",
        ),
        (
            create,
            json!({"type": "latency", "match": {"body": "("}}),
            "match.body",
        ),
        (
            create,
            json!({"type": "latency", "match": {"path": "v1/*"}}),
            "match.path",
        ),
        (
            create,
            json!({"type": "latency", "match": {"tools": "pay"}}),
            "match.tools",
        ),
        (update, json!({"toxicity": 30}), "write `30%`"),
        (
            update,
            json!({"toxicity": 0.1, "when": {"duration": 5}}),
            "when.duration: `5` needs a unit",
        ),
        (
            update,
            json!({"enabled": false, "when": {"every": 0}}),
            "when.every",
        ),
        (
            update,
            json!({"attributes": {"status": 200}}),
            "attributes.status",
        ),
        (
            "PATCH /proxies/p",
            json!({"upstream": "127.0.0.1:1"}),
            "the toxic `t` needs HTTP",
        ),
        (
            "PATCH /proxies/p",
            json!({"enabled": false, "upstream": "ftp://a"}),
            "upstream: ",
        ),
        (
            "POST /proxies",
            json!({"name": "q", "upstream": "mock", "toxics": [{"type": "error"}, {"type": "x"}]}),
            "toxics[1].type",
        ),
        (
            "POST /proxies",
            json!({"name": "q", "upstream": "127.0.0.1:1", "toxics": [{"type": "error"}]}),
            "http://",
        ),
        (
            "POST /populate",
            json!([{"name": "q", "upstream": "mock"}, {"name": "r", "upstream": "a b"}]),
            "[1].upstream",
        ),
        (
            "PATCH /chaos",
            json!({"enabled": false, "level": -1}),
            "level: ",
        ),
        ("PATCH /chaos", json!({"sed": 1}), "did you mean `seed`?"),
        (
            "POST /slos",
            json!({"name": "s", "objective": 1}),
            "objective: ",
        ),
        ("GET /journal?limit=many", Value::Null, "limit: "),
    ] {
        assert_contains(server.api(route, body).await.expect(400).text(), named);
    }
    assert_eq!(state().await, before);
}

#[tokio::test]
async fn a_toxic_can_be_switched_narrowed_and_counted() {
    let server = Toxiagent::to("mock").await;
    server.add(json!({"name": "t", "type": "ERROR", "enabled": false, "attributes": {"match.path": "/v1/*", "when.first": 1}})).await;
    server.chat(false).await.expect(200);

    let toxic = server
        .api("PATCH /proxies/p/toxics/t", json!({"enabled": true}))
        .await
        .json();
    assert_eq!(
        fields(&toxic, "type attributes match when"),
        r#"error {} {"path":"/v1/*"} {"first":1}"#
    );
    assert_eq!(
        [
            server.chat(false).await.status,
            server.chat(false).await.status
        ],
        [503, 200]
    );
    assert_eq!(
        server.get("/proxies/p/toxics/t").await["stats"],
        json!({"matched": 2, "injected": 1, "skipped": 0, "spent": true})
    );

    // A new `when` counts from scratch. What was read can be sent back.
    let mut toxic = server.get("/proxies/p/toxics/t").await;
    toxic["when"] = json!({"nth": 2});
    server
        .api("PATCH /proxies/p/toxics/t", toxic)
        .await
        .expect(200);
    assert_eq!(
        [
            server.chat(false).await.status,
            server.chat(false).await.status
        ],
        [200, 503]
    );
}

#[tokio::test]
async fn a_proxy_can_be_created_with_toxics_and_routes() {
    let server = Toxiagent::start("proxies: []").await;
    let routes = json!([{"name": "models", "match": {"path": "*/models"}, "exempt": true}]);
    let proxy = json!({"name": "p", "listen": "127.0.0.1:0", "upstream": "mock", "routes": routes, "toxics": [{"type": "error"}, {"type": "error"}]});
    let created = server.api("POST /proxies", proxy).await.expect(201).json();
    assert_eq!(
        [&created["toxics"][0]["name"], &created["toxics"][1]["name"]],
        ["error_downstream", "error_downstream_2"]
    );
    server.chat(false).await.expect(503);
    server.send("GET /v1/models", "").await.expect(200);
    assert_eq!(
        fields(&server.get("/slos/p-attempts").await, "objective good bad"),
        "0.99 1 1"
    );

    server
        .api("DELETE /proxies/p", Value::Null)
        .await
        .expect(204);
    assert_eq!(server.get("/slos").await, json!([]));
}

#[tokio::test]
async fn the_master_switch_stops_all_faults_and_ends_hangs() {
    let server = Toxiagent::to("mock").await;
    server.add(json!({"name": "t", "type": "timeout"})).await;
    let mut hung = write_request(&server.address().await, CHAT, &chat("hi", false)).await;
    server.wait_for_hit("t").await;
    let chaos = server
        .api("PATCH /chaos", json!({"enabled": false}))
        .await
        .json();
    assert_eq!(fields(&chaos, "enabled level"), "false 1");
    assert_eq!(read_rest(&mut hung).await.0, "");
    server.chat(false).await.expect(200);

    server.only(json!({"type": "error", "toxicity": 0.5})).await;
    for (level, status) in [(json!("0%"), 200), (json!(2), 503)] {
        server
            .api("PATCH /chaos", json!({"enabled": true, "level": level}))
            .await
            .expect(200);
        for _ in 0..20 {
            server.chat(false).await.expect(status);
        }
    }
}
