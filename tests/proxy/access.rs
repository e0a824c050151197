//! Who may use the admin API.

use crate::support::*;

const CONFIG: &str = "proxies: [{name: p, upstream: mock}]";
const BROWSER: (&str, &str) = ("user-agent", "Mozilla/5.0 (X11; Linux x86_64)");

#[tokio::test]
async fn beyond_loopback_it_needs_a_token_or_an_explicit_choice() {
    let dir = folder_with(CONFIG);
    let mut refused = command(dir.path(), &["serve", "--admin", "0.0.0.0:0"]);
    refused
        .env("TOXIAGENT_ADMIN_TOKEN", "")
        .env("TOXIAGENT_ADMIN_OPEN", "0");
    let (code, output) = run(refused).await;
    assert_eq!(code, 2);
    assert_contains(output, "TOXIAGENT_ADMIN_TOKEN");

    for (variable, status) in [
        ("TOXIAGENT_ADMIN_OPEN", 200),
        ("TOXIAGENT_ADMIN_TOKEN", 401),
    ] {
        let dir = folder_with(CONFIG);
        let mut command = command(dir.path(), &["serve", "--admin", "0.0.0.0:0"]);
        command.env(variable, "1");
        Toxiagent::spawn(dir, command)
            .await
            .api("GET /proxies", Value::Null)
            .await
            .expect(status);
    }
}

#[tokio::test]
async fn a_token_guards_all_but_the_probes() {
    let server = Toxiagent::start(&format!("admin: {{token: s3cret}}\n{CONFIG}")).await;
    for path in ["/healthz", "/version", "/metrics"] {
        call(
            &server.admin,
            &format!("GET {path}"),
            &[("host", "sidecar.example.com")],
            "",
        )
        .await
        .expect(200);
    }
    for route in [
        "GET /proxies",
        "GET /journal",
        "GET /events",
        "GET /metrics/chaos",
        "POST /reset",
    ] {
        call(&server.admin, route, &[], "").await.expect(401);
        call(
            &server.admin,
            route,
            &[("authorization", "Bearer s3cre")],
            "",
        )
        .await
        .expect(401);
    }
    call(
        &server.admin,
        "GET /proxies",
        &[
            ("authorization", "bearer s3cret"),
            ("host", "any.example.com"),
        ],
        "",
    )
    .await
    .expect(200);
    assert_eq!(server.cli(&["status"]).await.0, 2);
    assert_eq!(server.cli(&["status", "--health"]).await.0, 0);
    assert_eq!(server.cli(&["status", "--token", "s3cret"]).await.0, 0);
}

#[tokio::test]
async fn a_page_from_another_origin_can_neither_read_nor_change() {
    let server =
        Toxiagent::start(&format!("admin: {{hosts: [chaos.example.com]}}\n{CONFIG}")).await;
    let hostile: [&[(&str, &str)]; 7] = [
        &[("origin", "https://evil.example")],
        &[("origin", "null")],
        &[
            ("origin", "http://localhost:3000"),
            ("host", "localhost:8474"),
        ],
        &[("sec-fetch-site", "cross-site")],
        // DNS rebinding: as it comes, with the browser's name hidden, and by a name of the local
        // network.
        &[
            ("host", "evil.example:8474"),
            ("origin", "http://evil.example:8474"),
            BROWSER,
        ],
        &[
            ("host", "evil.example:8474"),
            ("user-agent", "curl"),
            ("accept-language", "*"),
        ],
        &[("host", "printer.local"), BROWSER],
    ];
    for headers in hostile {
        for route in ["GET /proxies", "GET /metrics", "DELETE /proxies/p"] {
            let reply = call(&server.admin, route, headers, "").await.expect(403);
            assert_eq!(reply.header("access-control-allow-origin"), "");
        }
    }
    let welcome: [&[(&str, &str)]; 5] = [
        &[
            ("host", "127.0.0.1:8474"),
            ("origin", "http://127.0.0.1:8474"),
            ("sec-fetch-site", "same-origin"),
            BROWSER,
        ],
        &[
            ("host", "toxiagent:8474"),
            ("sec-fetch-mode", "cors"),
            ("accept-language", "*"),
            ("user-agent", "node"),
        ],
        &[("host", "toxiagent.default.svc.cluster.local")],
        &[("host", "[::1]:8474"), BROWSER],
        &[("host", "chaos.example.com"), BROWSER],
    ];
    for headers in welcome {
        call(&server.admin, "GET /proxies/p", headers, "")
            .await
            .expect(200);
    }
}

#[tokio::test]
async fn files_and_variables_never_come_through_the_api() {
    let server = Toxiagent::start_in(folder_with(CONFIG), |command| {
        _ = command.env("SECRET", "hunter2");
    })
    .await;
    for (key, value) in [
        ("tls", json!({"cert": "a", "key": "b"})),
        ("upstream_tls", json!({"ca": "proxies.yaml"})),
        ("record", json!("a")),
        ("upstream", json!("cassette://a")),
        ("routes", json!([{"name": "r", "upstream": "cassette://a"}])),
    ] {
        let proxy = json!({"name": "q", "upstream": "https://localhost:1", key: value});
        for (route, body) in [
            ("POST /proxies", proxy.clone()),
            ("PATCH /proxies/p", proxy.clone()),
            ("POST /populate", json!([proxy])),
        ] {
            assert_contains(
                server.api(route, body).await.expect(400).text(),
                "only in the config file",
            );
        }
    }
    server
        .add(json!({"type": "error", "attributes": {"message": "${SECRET}"}}))
        .await;
    assert_eq!(
        server.chat(false).await.json()["error"]["message"],
        "${SECRET}"
    );
}
