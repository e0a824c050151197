//! A toxic's `ttl` and `seed`.

use crate::support::*;

#[tokio::test]
async fn a_toxic_removes_itself_and_lets_go_of_what_it_holds() {
    let server = Toxiagent::to("mock").await;
    let (code, _) = server.cli(&["toxic", "add", "hang:name=t,ttl=1h"]).await;
    assert_eq!(code, 0);
    let mut held = write_request(&server.address().await, CHAT, &chat("Hi", false)).await;
    server.wait_for_hit("t").await;

    // Renewing the ttl alone leaves the request where it is.
    let renewed = server
        .api("PATCH /proxies/p/toxics/t", json!({"ttl": "1h"}))
        .await;
    assert!(
        renewed.expect(200).json()["stats"]["expires_in_ms"]
            .as_u64()
            .unwrap()
            > 3_500_000
    );
    assert!(hangs(read_rest(&mut held)).await);

    server
        .api("PATCH /proxies/p/toxics/t", json!({"ttl": "1ms"}))
        .await
        .expect(200);
    server.logs("its ttl is over").await;
    assert_eq!(server.get("/proxies/p/toxics").await, json!([]));
    server.chat(false).await.expect(200);
    server
        .api(
            "POST /proxies/p/toxics",
            json!({"type": "hang", "ttl": "0s"}),
        )
        .await
        .expect(400);
}

#[tokio::test]
async fn a_toxics_own_seed_decides_in_place_of_the_servers() {
    let mut patterns = Vec::new();
    for (server_seed, own) in [
        (1, json!(7)),
        (2, json!(7)),
        (7, Value::Null),
        (1, Value::Null),
    ] {
        let toxic = json!({"type": "outage", "toxicity": 0.5, "seed": own});
        let proxy = json!({"name": "p", "upstream": "mock", "toxics": [toxic]});
        let server =
            Toxiagent::start(&json!({"seed": server_seed, "proxies": [proxy]}).to_string()).await;
        let mut statuses = Vec::new();
        for _ in 0..24 {
            statuses.push(server.chat(false).await.status);
        }
        patterns.push(statuses);
    }
    assert!(patterns[0] == patterns[1] && patterns[0] == patterns[2]);
    assert_ne!(patterns[0], patterns[3]);
}
