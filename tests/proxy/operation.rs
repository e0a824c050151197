//! Reloading, shutting down, logging and following.

use std::process::Stdio;

use http_body_util::BodyExt;

use crate::support::*;

async fn rewrite(server: &Toxiagent, config: &str) {
    let attempts = || server.log().matches("reloaded").count();
    let before = attempts();
    std::fs::write(server.path("proxies.yaml"), config).unwrap();
    eventually("a reload", async || attempts() > before).await;
}

async fn toxics(server: &Toxiagent) -> Vec<String> {
    let describe = |toxic: &Value| {
        format!(
            "{} {}",
            fields(toxic, "name enabled"),
            toxic["stats"]["matched"]
        )
    };
    server
        .get("/proxies/p/toxics")
        .await
        .as_array()
        .unwrap()
        .iter()
        .map(describe)
        .collect()
}

#[tokio::test]
async fn a_reload_touches_only_what_changed_in_the_file() {
    let server = Toxiagent::start(
        "proxies:
  - {name: p, upstream: mock, toxics: [{name: same, type: noop}, {name: edited, type: noop}, {name: gone, type: noop}]}
  - {name: old, upstream: mock}
slos: [{name: same}, {name: gone}]",
    )
    .await;
    let mut connection = Connection::open(&server.address().await, false).await;
    connection
        .call(CHAT, &[], chat("hi", false))
        .await
        .expect(200);
    server.add(json!({"name": "api", "type": "noop"})).await;
    server
        .api("PATCH /proxies/p/toxics/same", json!({"enabled": false}))
        .await
        .expect(200);
    server
        .api(
            "POST /proxies",
            json!({"name": "api", "listen": "127.0.0.1:0", "upstream": "mock"}),
        )
        .await
        .expect(201);
    server
        .api("PATCH /chaos", json!({"level": 2}))
        .await
        .expect(200);

    let config = "seed: 5
limits: {headers: 50}
proxies:
  - name: p
    upstream: mock
    mock: {replies: [{text: Scripted.}]}
    toxics: [{name: new, type: noop}, {name: same, type: noop}, {name: edited, type: noop, enabled: false}]
  - {name: new, upstream: mock}
slos: [{name: same}, {name: new}]";
    rewrite(&server, config).await;
    assert_eq!(
        connection
            .call(CHAT, &[], chat("hi", false))
            .await
            .content(),
        "Scripted."
    );
    assert_eq!(
        toxics(&server).await,
        ["new true 1", "same false 0", "edited false 0", "api true 1"]
    );
    assert_eq!(
        server
            .get("/proxies")
            .await
            .as_object()
            .unwrap()
            .keys()
            .collect::<Vec<_>>(),
        ["api", "new", "p"]
    );
    let slos: Vec<_> = server
        .get("/slos")
        .await
        .as_array()
        .unwrap()
        .iter()
        .map(|slo| fields(slo, "name good"))
        .collect();
    assert_eq!(slos, ["same 2", "new 1"]);
    assert_eq!(fields(&server.get("/chaos").await, "level seed"), "2 5");
    server.logs("only after a restart").await;
}

#[tokio::test]
async fn a_bad_edit_keeps_the_last_good_config() {
    let server =
        Toxiagent::start("proxies: [{name: p, upstream: mock, toxics: [{type: error}]}]").await;
    let taken = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let port_in_use = format!(
        "proxies: [{{name: p, upstream: mock}}, {{name: q, upstream: mock, listen: '{}'}}]",
        taken.local_addr().unwrap()
    );
    for (config, logged) in [
        (
            "proxies:\n  - {name: p, upstraem: mock}",
            "proxies.yaml:2: ",
        ),
        ("", "is empty"),
        (&port_in_use, "address already in use"),
    ] {
        rewrite(&server, config).await;
        server.logs(logged).await;
        server.chat(false).await.expect(503);
    }
    rewrite(&server, "proxies: [{name: p, upstream: mock}]").await;
    server.chat(false).await.expect(200);
}

#[tokio::test]
async fn two_proxies_can_swap_ports_in_one_edit() {
    let server =
        Toxiagent::start("proxies: [{name: p, upstream: mock}, {name: q, upstream: mock}]").await;
    let first = server.address_of("p").await;
    let second = server.address_of("q").await;
    rewrite(
        &server,
        &format!(
            "proxies: [{{name: p, upstream: mock, listen: '{second}'}}, {{name: q, upstream: mock, listen: '{first}'}}]"
        ),
    )
    .await;
    call(&first, "GET /v1/models", &[], "").await.expect(200);
    assert_eq!(
        (
            server.exchange().await["proxy"].as_str(),
            server.address_of("p").await
        ),
        (Some("q"), second)
    );
}

#[tokio::test]
async fn shutdown_lets_a_stream_finish_and_refuses_new_connections() {
    let (upstream, body) = piped();
    let stub = Stub::once(respond(200, &[SSE], body)).await;
    let mut server = Toxiagent::start(&format!(
        "limits: {{drain_timeout: 1h}}\nproxies: [{{name: p, upstream: '{}'}}]",
        stub.url
    ))
    .await;
    let address = server.address().await;
    let _idle = Connection::open(&address, false).await;
    let _follower = Connection::open(&server.admin, false)
        .await
        .start("GET /events", &[], whole(""))
        .await;
    let reply = Connection::open(&address, false)
        .await
        .start("GET /", &[], whole(""))
        .await
        .unwrap();
    server.terminate();
    eventually("refusal", async || {
        TcpStream::connect(&address).await.is_err()
    })
    .await;
    upstream.send("the end".into()).unwrap();
    drop(upstream);
    assert_eq!(Reply::read(reply).await.expect(200).text(), "the end");
    assert_eq!(server.exit_code().await, Some(0));
}

#[tokio::test]
async fn shutdown_waits_only_so_long_and_blames_itself_for_what_it_cuts() {
    let config = "limits: {drain_timeout: 50ms}\njournal: {file: j}\nproxies: [{name: p, upstream: mock, toxics: [{name: t, type: latency, attributes: {latency: 1h}}]}]";
    let mut server = Toxiagent::start(config).await;
    let _hung = write_request(&server.address().await, "GET /v1/models", "").await;
    server.wait_for_hit("t").await;
    server.terminate();
    assert_eq!(server.exit_code().await, Some(0));
    assert_eq!(
        fields(
            &serde_json::from_slice(&std::fs::read(server.path("j")).unwrap()).unwrap(),
            "outcome cause"
        ),
        "dropped proxy"
    );
}

#[tokio::test]
async fn logs_are_json_lines_with_fields() {
    let server = Toxiagent::start_in(
        folder_with("proxies: [{name: p, upstream: mock}]"),
        |command| _ = command.args(["--log-level", "DEBUG"]),
    )
    .await;
    server.chat(false).await;
    server.logs("request ended").await;
    let line = server
        .log()
        .lines()
        .find(|line| line.contains("request ended"))
        .map(|line| serde_json::from_str::<Value>(line).unwrap());
    assert_eq!(
        fields(&line.unwrap(), "level proxy route status outcome"),
        "DEBUG p POST /v1/chat/completions 200 ok"
    );
}

#[tokio::test]
async fn events_and_tail_follow_one_proxys_exchanges() {
    let server = Toxiagent::start(
        "proxies: [{name: p, upstream: mock, toxics: [{name: t, type: error}]}, {name: q, upstream: mock}]",
    )
    .await;
    server.send("GET /earlier", "").await;
    let mut events = Connection::open(&server.admin, false)
        .await
        .start("GET /events?proxy=p", &[], whole(""))
        .await
        .unwrap();
    let mut tail = tokio::process::Command::from(command(
        server.dir.path(),
        &["tail", "--proxy", "p", "--admin", &server.admin],
    ));
    let mut tail = tail
        .stdout(Stdio::piped())
        .kill_on_drop(true)
        .spawn()
        .unwrap();
    let output = tail.stdout.as_mut().unwrap();
    assert_contains(read_through(output, "\n").await, "GET /earlier  503");

    call(&server.address_of("q").await, "GET /other", &[], "").await;
    server.send("GET /later", "").await;
    let line = read_through(output, "\n").await;
    assert!(
        line.contains("GET /later") && line.ends_with("error (injected) [t]\n"),
        "{line}"
    );
    let mut feed = String::new();
    while !feed.ends_with("}\n\n") {
        feed += str::from_utf8(
            &soon(events.frame())
                .await
                .unwrap()
                .unwrap()
                .into_data()
                .unwrap(),
        )
        .unwrap();
    }
    let exchange: Value = serde_json::from_str(feed.split_once("data: ").unwrap().1).unwrap();
    assert_eq!(fields(&exchange, "id path"), "3 /later");
}

#[tokio::test]
async fn completions_work_in_bash() {
    let mut bash = std::process::Command::new("bash");
    bash.args(["-c", r#"source <("$0" completions bash); COMP_WORDS=(toxiagent toxic rem) COMP_CWORD=2; _toxiagent toxiagent rem toxic; echo $COMPREPLY"#, BINARY]);
    assert_eq!(run(bash).await, (0, "remove\n".into()));
}

#[tokio::test]
async fn a_reload_keeps_a_key_that_the_api_changed_and_can_turn_a_proxy_to_tcp() {
    let server =
        Toxiagent::start("proxies: [{name: p, upstream: mock, toxics: [{name: t, type: error}]}]")
            .await;
    server
        .api(
            "PATCH /proxies/p",
            json!({"upstream": "http://127.0.0.1:1"}),
        )
        .await
        .expect(200);
    rewrite(&server, "proxies: [{name: p, upstream: mock, agent_header: x-who, toxics: [{name: t, type: error}]}]")
        .await;
    assert_eq!(
        fields(&server.get("/proxies/p").await, "upstream agent_header"),
        "http://127.0.0.1:1 x-who"
    );

    rewrite(
        &server,
        "proxies: [{name: p, upstream: '127.0.0.1:2', toxics: [{name: t, type: latency}]}]",
    )
    .await;
    let proxy = server.get("/proxies/p").await;
    assert_eq!(
        [&proxy["upstream"], &proxy["toxics"][0]["type"]],
        ["127.0.0.1:2", "latency"]
    );
}
