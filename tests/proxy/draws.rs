//! The same seed gives the same faults.

use crate::support::*;

async fn server(seed: u64, toxics: &str) -> Toxiagent {
    Toxiagent::start(&format!(
        "seed: {seed}\nproxies: [{{name: p, upstream: mock, toxics: [{toxics}]}}]"
    ))
    .await
}

/// Which of 200 requests in a row the toxic `t` is drawn for.
async fn pattern(server: &Toxiagent) -> Vec<bool> {
    server.api("DELETE /journal", Value::Null).await;
    let mut connection = Connection::open(&server.address().await, false).await;
    for _ in 0..200 {
        connection.call("GET /v1/models", &[], "").await;
    }
    let names_it = |exchange: &Value| fields(exchange, "toxics skipped").contains(r#""name":"t""#);
    server
        .get("/journal")
        .await
        .as_array()
        .unwrap()
        .iter()
        .map(names_it)
        .collect()
}

#[tokio::test]
async fn a_seed_decides_the_faults_across_restarts() {
    let toxic = "{name: t, type: error, toxicity: 0.5}";
    let first = server(1, toxic).await;
    let faults = pattern(&first).await;
    assert!((75..125).contains(&faults.iter().filter(|hit| **hit).count()));
    assert_eq!(pattern(&server(1, toxic).await).await, faults);
    assert_ne!(pattern(&server(2, toxic).await).await, faults);
    assert_eq!(
        pattern(&server(1, &format!("{{type: error, toxicity: 0.5}}, {toxic}")).await).await,
        faults,
        "another toxic moves no draw"
    );

    assert_ne!(pattern(&first).await, faults);
    first
        .api("PATCH /chaos", json!({"seed": 1}))
        .await
        .expect(200);
    assert_eq!(
        first.get("/proxies/p/toxics/t").await["stats"]["matched"],
        0
    );
    assert_eq!(pattern(&first).await, faults);
}

#[tokio::test]
async fn by_content_fifty_concurrent_clients_get_the_same_faults_in_any_order() {
    let outcomes = async |seed, reversed: bool| {
        let toxics = "{type: error, toxicity: 0.4, when: {draw: content}}, {type: hallucination, toxicity: 0.5, when: {draw: content}}";
        let server = server(seed, toxics).await;
        let address = server.address().await;
        let client = async |number: u32| {
            let mut connection = Connection::open(&address, false).await;
            let mut seen = Vec::new();
            for _ in 0..4 {
                let key = format!("Bearer sk-{reversed}");
                let reply = connection
                    .call(
                        CHAT,
                        &[("authorization", &key)],
                        chat(&format!("Question {number}"), false),
                    )
                    .await;
                seen.push((reply.status, reply.text()));
            }
            (number, seen)
        };
        let mut outcomes = futures_util::future::join_all(
            (0..50).map(|index| client(if reversed { 49 - index } else { index })),
        )
        .await;
        outcomes.sort();
        outcomes
    };
    let first = outcomes(1, false).await;
    assert!(
        first
            .iter()
            .any(|(_, seen)| seen[0].0 == 503 && seen[1].0 == 200),
        "a retry takes a new draw"
    );
    assert_eq!(outcomes(1, true).await, first);
    assert_ne!(outcomes(2, false).await, first);
}

#[tokio::test]
async fn max_active_bounds_the_hangs_and_a_skip_is_no_hit() {
    let server = server(1, "{name: t, type: timeout, when: {max_active: 1}}").await;
    let _hung = write_request(&server.address().await, "GET /v1/models", "").await;
    server.wait_for_hit("t").await;
    server.chat(false).await.expect(200);

    server
        .only(json!({"name": "t", "type": "truncate_context", "when": {"max_hits": 1}}))
        .await;
    server.send("GET /v1/models", "").await;
    assert_eq!(
        [
            server.chat(false).await.header("x-toxiagent-toxic"),
            server.chat(false).await.header("x-toxiagent-toxic")
        ],
        ["t", ""]
    );
}
