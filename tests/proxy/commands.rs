//! The commands other than `serve`, and `serve`'s flags.

use crate::support::*;

#[tokio::test]
async fn with_no_file_serve_runs_the_mock_with_the_given_toxics() {
    let flags = [
        "--listen",
        "127.0.0.1:0",
        "--seed",
        "7",
        "--toxic",
        "error:status=429,when.first=1",
        "--toxic",
        "error:when.nth=2",
    ];
    let server = Toxiagent::start_in(tempfile::tempdir().unwrap(), |command| {
        _ = command.args(flags);
    })
    .await;
    let address = server.address_of("default").await;
    assert_contains(
        server.log(),
        &format!("export OPENAI_BASE_URL=http://{address}/v1\n"),
    );
    assert_contains(server.log(), "seed: 7\n");
    for (status, toxic) in [
        (429, "error_downstream"),
        (503, "error_downstream_2"),
        (200, ""),
    ] {
        assert_eq!(
            call(&address, CHAT, &[], chat("hi", false))
                .await
                .expect(status)
                .header("x-toxiagent-toxic"),
            toxic
        );
    }
}

#[tokio::test]
async fn the_exports_are_safe_to_paste() {
    let config = r#"proxies:
  - {name: pay, upstream: mock, env: {PAY_URL: "{url}/it's $(here)"}}
  - {name: p, upstream: "http://127.0.0.1:1/api/v4?key=hidden"}"#;
    let server = Toxiagent::start(config).await;
    let exports: Vec<_> = server
        .log()
        .lines()
        .filter(|line| line.starts_with("export "))
        .map(str::to_owned)
        .collect();
    let mut shell = std::process::Command::new("sh");
    shell.args([
        "-c",
        &format!("{}\necho \"$OPENAI_BASE_URL $PAY_URL\"", exports.join("\n")),
    ]);
    let expected = format!(
        "http://{}/api/v4 http://{}/it's $(here)\n",
        server.address().await,
        server.address_of("pay").await
    );
    assert_eq!(run(shell).await.1, expected);
    assert!(!server.log().contains("hidden"));
}

#[tokio::test]
async fn bad_usage_exits_2_and_says_why() {
    let dir = tempfile::tempdir().unwrap();
    let taken = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let taken = taken.local_addr().unwrap().to_string();
    let in_use = format!("listen tcp {taken}: bind: address already in use");
    for (arguments, named) in [
        (
            &["serve", "--admin", "127.0.0.1:0", "--listen", &taken][..],
            &*format!("the proxy `default` cannot start: {in_use}"),
        ),
        (
            &["serve", "--admin", &taken, "--empty"],
            &format!("the admin API cannot start: {in_use}"),
        ),
        (
            &["serve", "--upstream", "api.openai.com"],
            "--upstream: is not an upstream",
        ),
        (
            &["serve", "--upstream", "http://localhost:8080"],
            "the proxy's own address",
        ),
        (&["serve", "--listen", "8080"], "write `127.0.0.1:8080`"),
        (&["serve", "--toxic", "error:toxicity=30"], "write `30%`"),
        (
            &["serve", "--upstream", "127.0.0.1:1", "--toxic", "error"],
            "http://",
        ),
        (
            &["serve", "--config", "missing.yaml"],
            "missing.yaml: no such file",
        ),
        (&["certs", "--host", "https://a"], "not a host name"),
    ] {
        let (code, output) = run(command(dir.path(), arguments)).await;
        assert_eq!(code, 2, "{output}");
        assert_contains(output, named);
    }
}

#[tokio::test]
async fn init_writes_the_six_toxics_switched_off_and_overwrites_nothing() {
    let dir = tempfile::tempdir().unwrap();
    assert_eq!(run(command(dir.path(), &["init"])).await.0, 0);
    assert_eq!(run(command(dir.path(), &["init"])).await.0, 2);
    assert_eq!(run(command(dir.path(), &["validate"])).await.0, 0);

    let server =
        Toxiagent::start_in(dir, |command| _ = command.args(["--listen", "127.0.0.1:0"])).await;
    let toxics = server.get("/proxies/openai/toxics").await;
    let toxics: Vec<_> = toxics
        .as_array()
        .unwrap()
        .iter()
        .map(|toxic| fields(toxic, "type enabled"))
        .collect();
    assert_eq!(
        toxics,
        [
            "error",
            "latency",
            "timeout",
            "malformed_json",
            "truncate_context",
            "hallucination"
        ]
        .map(|name| format!("{name} false"))
    );
}

#[tokio::test]
async fn toxics_and_proxies_are_managed_from_the_command_line() {
    let server = Toxiagent::to("mock").await;
    let succeeds = async |line: &str| {
        let (code, output) = server.cli(&line.split(' ').collect::<Vec<_>>()).await;
        assert_eq!(code, 0, "{line}: {output}");
        output
    };
    succeeds("proxy add a/b --upstream 127.0.0.1:1").await;
    assert_eq!(
        succeeds("toxic add error:status=429,name=t").await,
        "p: added t\n"
    );
    server.chat(false).await.expect(429);
    assert_contains(succeeds("toxic list").await, "status=429");
    succeeds("toxic off t").await;
    server.chat(false).await.expect(200);
    succeeds("toxic on t --proxy p").await;
    server.chat(false).await.expect(429);
    assert_contains(succeeds("status").await, "p-attempts");
    succeeds("toxic remove t").await;
    server.chat(false).await.expect(200);
    assert_eq!(server.cli(&["toxic", "on", "t"]).await.0, 2);

    succeeds("toxic add latency").await;
    assert_eq!(
        succeeds("toxic add latency -p a/b").await,
        "a/b: added latency_downstream_2\n"
    );
    succeeds("proxy off p").await;
    assert_eq!(server.get("/proxies/p").await["enabled"], false);
    succeeds("reset").await;
    assert_eq!(
        fields(&server.get("/proxies/p").await, "enabled toxics"),
        "true []"
    );
    succeeds("proxy remove a/b").await;
    assert!(!succeeds("proxy list").await.contains("a/b"));
}

#[tokio::test]
async fn a_server_that_is_not_there_is_exit_1() {
    let (address, _socket) = dead_address();
    let (code, output) = run(command(
        ".".as_ref(),
        &["status", "--health", "--admin", &address],
    ))
    .await;
    assert_eq!(code, 1);
    assert_contains(output, "is `toxiagent serve` running?");
}

#[tokio::test]
async fn a_live_upstream_gets_only_its_own_providers_variable() {
    let server =
        Toxiagent::start("proxies: [{name: p, upstream: 'https://api.anthropic.com', upstream_tls: {insecure: true}}]")
            .await;
    let exports: Vec<_> = server
        .log()
        .lines()
        .filter(|line| line.starts_with("export "))
        .map(str::to_owned)
        .collect();
    assert_eq!(
        exports,
        [format!(
            "export ANTHROPIC_BASE_URL=http://{}",
            server.address().await
        )]
    );
}
