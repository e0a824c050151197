//! Toxiproxy's contract: its routes, status codes, error texts, flags and metrics.

use crate::support::*;

const ANY_PORT: &str = "127.0.0.1:0";

async fn empty() -> Toxiagent {
    Toxiagent::start("proxies: []").await
}

async fn as_toxiproxy(dir: tempfile::TempDir, flags: &[&str]) -> Toxiagent {
    let command = command(dir.path(), flags);
    Toxiagent::spawn(dir, command).await
}

#[tokio::test]
async fn refusals_have_its_status_and_words() {
    let server = Toxiagent::to("localhost:1").await;
    server.add(json!({"type": "latency"})).await;
    let taken = server.address().await;
    let in_use = format!("listen tcp {taken}: bind: address already in use");
    let toxics = "POST /proxies/p/toxics";
    for (route, body, status, error) in [
        ("POST /proxies", Value::Null, 400, "bad request body: EOF"),
        (
            "POST /proxies",
            json!({"name": ""}),
            400,
            "missing required field: name",
        ),
        (
            "POST /proxies",
            json!({"name": "q"}),
            400,
            "missing required field: upstream",
        ),
        (
            "POST /proxies",
            json!({"name": 1, "upstream": "a:1"}),
            400,
            "bad request body: name: expected text",
        ),
        (
            "POST /proxies",
            json!({"name": "p", "upstream": "a:1"}),
            409,
            "proxy already exists",
        ),
        (
            "POST /proxies",
            json!({"name": "q", "upstream": "a:1", "listen": taken}),
            500,
            &in_use,
        ),
        ("GET /proxies/q", Value::Null, 404, "proxy not found"),
        ("POST /proxies/q", Value::Null, 404, "proxy not found"),
        ("DELETE /proxies/q", Value::Null, 404, "proxy not found"),
        ("GET /proxies/q/toxics", Value::Null, 404, "proxy not found"),
        (
            "POST /proxies/q/toxics",
            Value::Null,
            404,
            "proxy not found",
        ),
        (
            "GET /proxies/p/toxics/t",
            Value::Null,
            404,
            "toxic not found",
        ),
        (
            "PATCH /proxies/p/toxics/t",
            json!({}),
            404,
            "toxic not found",
        ),
        (
            "DELETE /proxies/p/toxics/t",
            Value::Null,
            404,
            "toxic not found",
        ),
        (
            toxics,
            json!({"type": "down", "stream": ""}),
            400,
            "stream was invalid, can be either upstream or downstream",
        ),
        (
            toxics,
            json!({"type": "down", "name": "latency_downstream"}),
            400,
            "invalid toxic type",
        ),
        (toxics, json!({}), 400, "invalid toxic type"),
        (
            toxics,
            json!({"type": "latency", "attributes": {"latency": []}}),
            409,
            "toxic already exists",
        ),
        (
            toxics,
            json!({"type": "noop", "name": "latency_downstream", "stream": "upstream"}),
            409,
            "toxic already exists",
        ),
    ] {
        let reply = server.api(route, body).await.expect(status);
        assert_eq!(
            (
                fields(&reply.json(), "status error"),
                reply.header("content-type")
            ),
            (format!("{status} {error}"), "text/plain; charset=utf-8")
        );
        assert!(
            reply.text().ends_with("}\n") && !reply.header("x-toxiproxy-request-id").is_empty()
        );
    }
    for wrong in [json!("many"), json!(1.5)] {
        let reply = server
            .api(
                toxics,
                json!({"type": "bandwidth", "attributes": {"rate": wrong}}),
            )
            .await
            .expect(400);
        assert_contains(reply.text(), "bad request body: ");
        server
            .api(
                toxics,
                json!({"type": "timeout", "attributes": {"timeout": wrong}}),
            )
            .await
            .expect(400);
        server
            .api(
                toxics,
                json!({"type": "limit_data", "attributes": {"bytes": wrong}}),
            )
            .await
            .expect(400);
    }
    for path in ["GET /nope", "GET /proxies/"] {
        assert_eq!(
            server.api(path, Value::Null).await.expect(404).text(),
            "404 page not found\n"
        );
    }
    assert_eq!(
        server
            .api("PUT /proxies", Value::Null)
            .await
            .expect(405)
            .text(),
        ""
    );
    let version = server.api("GET /version", Value::Null).await;
    assert!(
        version.text().starts_with(r#"{"version": "2."#)
            && version.json()["toxiagent"] == env!("CARGO_PKG_VERSION")
    );
}

#[tokio::test]
async fn a_classic_toxic_shows_every_classic_attribute_as_an_integer_and_no_other() {
    let server = Toxiagent::to("localhost:1").await;
    for (name, attributes) in [
        ("latency", r#"{"latency":0,"jitter":0}"#),
        ("bandwidth", r#"{"rate":0}"#),
        ("slow_close", r#"{"delay":0}"#),
        ("timeout", r#"{"timeout":0}"#),
        ("reset_peer", r#"{"timeout":0}"#),
        (
            "slicer",
            r#"{"average_size":0,"size_variation":0,"delay":0}"#,
        ),
        ("limit_data", r#"{"bytes":0}"#),
        ("packet_loss", r#"{"loss_rate":0,"correlation":0}"#),
        ("noop", "{}"),
    ] {
        let toxic = server
            .api("POST /proxies/p/toxics", json!({"type": name}))
            .await
            .expect(200)
            .json();
        assert_eq!(
            fields(&toxic, "name stream toxicity attributes"),
            format!("{name}_downstream downstream 1 {attributes}")
        );
    }
    server
        .add(json!({"type": "noop", "stream": "UpStream"}))
        .await;
    assert_eq!(
        fields(&server.get("/proxies/p").await["toxics"][0], "name stream"),
        "noop_UpStream UpStream"
    );
}

#[tokio::test]
async fn it_takes_what_its_clients_send() {
    let server = empty().await;
    // Java's content type, Ruby's null, Go's capitals, and a name as Testcontainers makes it.
    let body = r#"{"Name": "db:5432@x", "UPSTREAM": "db:5432", "listen": "localhost:0", "enabled": null, "toxics": null} trailing"#;
    let proxy = call(
        &server.admin,
        "POST /proxies",
        &[("content-type", "application/x-www-form-urlencoded")],
        body,
    )
    .await
    .expect(201)
    .json();
    assert!(fields(&proxy, "listen").starts_with("127.0.0.1:"));
    assert_eq!(
        proxy.as_object().unwrap().keys().collect::<Vec<_>>(),
        ["name", "listen", "upstream", "enabled", "toxics"]
    );

    let path = "/proxies/db%3A5432%40x";
    server
        .api(
            &format!("POST {path}/toxics"),
            json!({"name": "t", "type": "latency", "toxicity": 0.5, "attributes": {"Latency": 5, "jitter": 2}}),
        )
        .await;
    let change = json!({"name": "other", "type": "timeout", "toxicity": null, "attributes": {"JITTER": 3, "latency": null}});
    let toxic = server
        .api(&format!("POST {path}/toxics/t"), change)
        .await
        .expect(200)
        .json();
    assert_eq!(
        fields(&toxic, "name type toxicity attributes"),
        r#"t latency 0.5 {"latency":5,"jitter":3}"#
    );

    // Go saves a proxy by sending all of it back, with the toxics that it last saw.
    let saved = server.api(&format!("POST {path}"), proxy).await.expect(200);
    assert_eq!(
        (
            saved.json()["toxics"][0]["name"].as_str(),
            saved.header("warning")
        ),
        (Some("t"), "")
    );
}

#[tokio::test]
async fn a_misspelt_key_is_named_in_a_warning() {
    let server = Toxiagent::to("localhost:1").await;
    let reply = server
        .api(
            "POST /proxies/p/toxics",
            json!({"type": "latency", "attributes": {"latncy": 5}}),
        )
        .await
        .expect(200);
    assert_eq!(
        reply.header("warning"),
        "299 toxiagent \"ignored unknown key `latncy`: did you mean `latency`?\""
    );
    server.logs("latncy").await;
    let reply = server
        .api("PATCH /proxies/p", json!({"enabld\r\n\"é": false}))
        .await
        .expect(200);
    assert_contains(reply.header("warning"), "did you mean `enabled`?");
}

#[tokio::test]
async fn populate_leaves_what_is_the_same_and_replaces_what_differs() {
    let server = Toxiagent::to("localhost:1").await;
    server.add(json!({"type": "noop"})).await;
    let listen = server.address().await.replace("127.0.0.1", "localhost");
    let populate = async |body| server.api("POST /populate", body).await;
    let same = populate(json!([{"name": "z", "listen": "localhost:9", "upstream": "a:1", "enabled": false}, {"name": "p", "listen": listen, "upstream": "localhost:1", "enabled": false, "toxics": []}])).await.expect(201).json();
    assert_eq!(
        fields(&same["proxies"][0], "name listen enabled"),
        "z localhost:9 false"
    );
    assert_eq!(
        (
            &same["proxies"][1]["enabled"],
            same["proxies"][1]["toxics"].as_array().unwrap().len()
        ),
        (&json!(true), 1)
    );
    let replaced = populate(json!([{"name": "p", "listen": listen, "upstream": "localhost:2"}]))
        .await
        .expect(201)
        .json();
    assert_eq!(
        fields(&replaced["proxies"][0], "upstream toxics"),
        "localhost:2 []"
    );
    assert_eq!(
        server
            .get("/proxies")
            .await
            .as_object()
            .unwrap()
            .keys()
            .collect::<Vec<_>>(),
        ["p", "z"]
    );

    assert_eq!(
        populate(json!([])).await.expect(201).json(),
        json!({"proxies": []})
    );
    let missing = populate(json!([{"name": "a", "upstream": "a:1"}, {"name": "b"}]))
        .await
        .expect(400)
        .json();
    assert_eq!(
        fields(&missing, "error proxies"),
        "missing required field: upstream at proxy 2 []"
    );
    let partly = populate(json!([{"name": "a", "listen": ANY_PORT, "upstream": "a:1"}, {"name": "b", "listen": listen, "upstream": "a:1"}])).await.expect(500);
    assert_eq!(
        (
            partly.header("content-type"),
            fields(&partly.json()["proxies"][0], "name")
        ),
        ("application/json", "a".into())
    );
}

#[tokio::test]
async fn its_server_flags_config_file_and_byte_metrics_work() {
    let upstream =
        tcp_stub(async |mut stream| stream.write_all(b"hello").await.and(stream.read_u8().await))
            .await;
    let list = json!([{"name": "p", "listen": ANY_PORT, "upstream": upstream, "enabled": true, "Logger": {}, "toxics": []}]);
    let flags = [
        "-host=127.0.0.1",
        "--port",
        "0",
        "-config",
        "proxies.yaml",
        "-seed",
        "-1",
        "-proxy-metrics",
        "-runtime-metrics=true",
    ];
    let mut server = as_toxiproxy(folder_with(list.to_string()), &flags).await;
    assert_eq!(server.get("/chaos").await["seed"], u64::MAX);
    server
        .add(json!({"type": "limit_data", "attributes": {"bytes": 3}}))
        .await;
    let address = server.address().await;
    assert_eq!(
        read_rest(&mut TcpStream::connect(&address).await.unwrap())
            .await
            .0,
        "hel"
    );
    let labels =
        format!(r#"direction="downstream",proxy="p",listener="{address}",upstream="{upstream}""#);
    assert_eq!(
        server
            .metric("toxiproxy_proxy_received_bytes_total", &[&labels])
            .await,
        5.0
    );
    assert_eq!(
        server
            .metric("toxiproxy_proxy_sent_bytes_total", &[&labels])
            .await,
        3.0
    );
    assert_eq!(
        server.metric("process_open_fds", &[]).await > 0.0,
        cfg!(target_os = "linux")
    );
    server.terminate();
    assert_eq!(server.exit_code().await, Some(0));
    assert!(
        server
            .log()
            .lines()
            .all(|line| serde_json::from_str::<Value>(line).is_ok()),
        "{}",
        server.log()
    );

    let bare = as_toxiproxy(
        folder_with("proxies: [{name: p, upstream: mock}]"),
        &["-port=0"],
    )
    .await;
    assert_eq!(bare.get("/proxies").await, json!({}));
    assert_eq!(
        run(command(bare.dir.path(), &["-version"])).await,
        (0, "toxiproxy-server version 2.12.0\n".into())
    );
    assert_eq!(
        run(command(
            bare.dir.path(),
            &["-port", "0", "-config", "missing.json"]
        ))
        .await
        .0,
        2
    );
}
