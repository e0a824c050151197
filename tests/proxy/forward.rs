//! `upstream: forward`. Every host that is dialled is on loopback.

use std::os::unix::fs::PermissionsExt;

use crate::support::*;

async fn ok_stub() -> Stub {
    Stub::start(|_, _| respond(200, &[JSON], whole("{}"))).await
}

#[tokio::test]
async fn two_hosts_are_two_routes_and_each_keeps_its_own_credential() {
    let stubs = [ok_stub().await, ok_stub().await];
    let server =
        Toxiagent::forwarding(json!({"a.test": stubs[0].url, "*.b.test": stubs[1].url})).await;
    for use_http2 in [false, true] {
        for (stub, host) in stubs.iter().zip(["a.test", "eu.b.test"]) {
            let headers = [("host", host), ("authorization", host)];
            let mut connection = server.tunnel(&format!("{host}:443"), use_http2).await;
            connection
                .call("POST /orders/7", &headers, "{}")
                .await
                .expect(200);
            assert_eq!(stub.last().headers["authorization"], host);
            let expected = format!("{host} POST {host}/orders/{{id}} /orders/7");
            assert_eq!(
                fields(&server.exchange().await, "host route path"),
                expected
            );
        }
        let mut connection = server.tunnel("a.test:443", use_http2).await;
        let smuggled = [("host", "eu.b.test"), ("authorization", "b's")];
        connection.call("GET /", &smuggled, "").await.expect(421);
    }
    assert_eq!(stubs.each_ref().map(Stub::requests), [2, 2]);
}

#[tokio::test]
async fn a_toxic_matches_on_the_host_and_another_hosts_request_is_no_retry() {
    let server = Toxiagent::forwarding(json!({"*.test": "mock"})).await;
    server
        .add(json!({"type": "rate_limit", "match": {"host": "A.test"}}))
        .await;
    let address = server.address().await;
    // Old clients send even an https:// request in absolute form.
    for (origin, status) in [
        ("https://a.test:8443", 429),
        ("https://b.test:8443", 200),
        ("http://a.test", 429),
    ] {
        let route = format!("POST {origin}/v1/chat/completions");
        call(&address, &route, &[], chat("Hi", false))
            .await
            .expect(status);
        assert_eq!(server.exchange().await["attempt"], 1);
    }
}

#[tokio::test]
async fn a_real_host_gets_its_own_name_over_tls_or_without() {
    let dir = folder_with("");
    run(command(dir.path(), &["certs"])).await;
    let secure_stub = Stub::echo(Some(tls_config(&dir.path().join("certs"), &["h2"], false))).await;
    let plain_stub = ok_stub().await;
    let config = "proxies: [{name: p, upstream: forward, hosts: {localhost: real, 127.0.0.1: real}, upstream_tls: {ca: certs/ca.pem}}]";
    std::fs::write(dir.path().join("proxies.yaml"), config).unwrap();
    let server = Toxiagent::start_in(dir, |_| {}).await;

    let target = secure_stub.url.trim_start_matches("https://");
    let mut connection = server.tunnel(target, false).await;
    assert_eq!(
        connection
            .call("POST /a", &[], "echo")
            .await
            .expect(200)
            .text(),
        "echo"
    );
    assert_eq!(secure_stub.server_name().unwrap(), "localhost");

    for use_http2 in [false, true] {
        let (_, tunnel) = connect(&server.address().await, &plain_stub.address).await;
        let mut connection = Connection::over(tunnel, use_http2).await;
        connection
            .call("GET /b", &[("host", &plain_stub.address)], "")
            .await
            .expect(200);
    }
    assert_eq!(plain_stub.requests(), 2);
}

#[tokio::test]
async fn a_passed_host_gets_its_bytes_untouched_and_meets_no_toxic() {
    let echo = tcp_stub(async |mut stream| {
        let (mut input, mut output) = stream.split();
        tokio::io::copy(&mut input, &mut output).await
    });
    let stub = ok_stub().await;
    let server = Toxiagent::forwarding(json!({"127.0.0.1": "pass"})).await;
    server.add(json!({"type": "outage"})).await;
    let address = server.address().await;
    let (status, mut tunnel) = connect(&address, &echo.await).await;
    tunnel.write_all(b"\x16SSH-2.0").await.unwrap();
    tunnel.shutdown().await.unwrap();
    assert_eq!(
        (status, read_rest(&mut tunnel).await.0),
        (200, "\x16SSH-2.0".to_owned())
    );

    call(&address, &format!("GET {}/a", stub.url), &[], "")
        .await
        .expect(200);
    let (dead, _socket) = dead_address();
    assert_eq!(connect(&address, &dead).await.0, 502);
    assert_eq!(server.get("/journal").await, json!([]));
}

#[tokio::test]
async fn bad_input_costs_one_connection_and_gives_a_line() {
    let stub = ok_stub().await;
    let server = Toxiagent::forwarding(json!({"a.test": "mock", "127.0.0.1:1": "pass"})).await;
    let address = server.address().await;

    assert_eq!(connect(&address, &stub.address).await.0, 403);
    let reply = call(&address, &format!("GET {}/", stub.url), &[], "").await;
    assert_contains(reply.expect(403).text(), &stub.address);
    server.logs(&format!("{} is not among", stub.address)).await;
    assert_eq!(stub.connections(), 0);

    for target in [
        "a.test",
        "a.test:0",
        "a.test:99999",
        "me:hunter2@a.test:443",
        "/",
        "*",
        "a..test:443",
    ] {
        assert_eq!(connect(&address, target).await.0, 400, "{target}");
    }
    server.logs("its target is not valid").await;
    assert_contains(
        server.send("GET /v1/models", "").await.expect(400).text(),
        "HTTPS_PROXY",
    );

    let (_, mut tunnel) = connect(&address, "a.test:22").await;
    tunnel.write_all(b"SSH-2.0-OpenSSH\r\n").await.unwrap();
    assert_eq!(read_rest(&mut tunnel).await.0, "");
    server.logs("neither TLS nor HTTP").await;

    run(command(server.dir.path(), &["certs"])).await;
    let (_, tunnel) = connect(&address, "a.test:443").await;
    assert!(
        secure(tunnel, "a.test", &server.path("certs/ca.pem"), false)
            .await
            .is_err()
    );
    server.logs("rejected the proxy's certificate").await;

    let mut connection = server.tunnel("a.test:443", true).await;
    connection
        .call("GET /v1/models", &[("host", "a.test")], "")
        .await
        .expect(200);
    assert!(!server.log().contains("hunter2"));
}

#[tokio::test]
async fn a_request_that_would_loop_back_is_refused() {
    let server = Toxiagent::forwarding(json!({"localhost": "real", "127.0.0.1": "pass"})).await;
    let address = server.address().await;
    assert_eq!(connect(&address, &address).await.0, 502);
    let by_name = address.replace("127.0.0.1", "GET http://localhost") + "/";
    let reply = call(&address, &by_name, &[], "").await.expect(502);
    assert_eq!(reply.header("x-toxiagent-error"), "proxy_loop");
    server.logs("would loop back").await;
}

#[tokio::test]
async fn the_users_own_proxy_carries_what_goes_on_unless_it_is_this_one() {
    let stub = ok_stub().await;
    let company = Toxiagent::forwarding(json!({"a.test": stub.url, "b.test": stub.url})).await;
    let company_url = format!("http://{}", company.address().await);
    let config = "proxies: [{name: p, upstream: forward, hosts: {a.test: real, b.test: pass, c.test: 'https://c.test'}}]";
    let server = Toxiagent::start_in(folder_with(config), |command| {
        command
            .env("HTTP_PROXY", &company_url)
            .env("HTTPS_PROXY", &company_url);
        command.env("SSL_CERT_FILE", company.path(FORWARD_CA));
    })
    .await;
    let address = server.address().await;
    call(&address, "GET http://a.test/plain", &[], "")
        .await
        .expect(200);
    assert_eq!(company.exchange().await["route"], "GET a.test/plain");
    let mut connection = server.tunnel("a.test:443", false).await;
    connection
        .call("GET /secure", &[("host", "a.test")], "")
        .await
        .expect(200);
    assert_eq!(company.exchange().await["route"], "GET a.test/secure");
    let (_, tunnel) = connect(&address, "b.test:443").await;
    secure(tunnel, "b.test", &company.path(FORWARD_CA), false)
        .await
        .unwrap();

    // The proxy now listens where its own HTTPS_PROXY points.
    let listen = company.address().await;
    company
        .api("DELETE /proxies/p", Value::Null)
        .await
        .expect(204);
    server
        .api("PATCH /proxies/p", json!({"listen": listen}))
        .await
        .expect(200);
    assert_eq!(connect(&listen, "b.test:443").await.0, 502);
    let reply = call(&listen, "GET http://c.test/", &[], "").await;
    assert_eq!(reply.header("x-toxiagent-error"), "proxy_loop");
    server.logs("would loop back").await;
}

#[tokio::test]
async fn the_ca_is_private_outlives_a_restart_and_is_exported() {
    let first = Toxiagent::forwarding(json!({"a.test": "mock"})).await;
    let key = first.path("certs/forward-ca-key.pem");
    assert_eq!(key.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert_contains(
        first.log(),
        &format!("export HTTPS_PROXY=http://{}", first.address().await),
    );
    assert_contains(first.log(), "export SSL_CERT_FILE=");

    let dir = folder_with(std::fs::read(first.path("proxies.yaml")).unwrap());
    std::fs::create_dir(dir.path().join("certs")).unwrap();
    std::fs::copy(&key, dir.path().join("certs/forward-ca-key.pem")).unwrap();
    let second = Toxiagent::start_in(dir, |_| {}).await;
    let (_, tunnel) = connect(&second.address().await, "a.test:443").await;
    secure(tunnel, "a.test", &first.path(FORWARD_CA), false)
        .await
        .unwrap();

    std::fs::write(&key, "damaged").unwrap();
    let (code, said) = run(command(
        first.dir.path(),
        &["serve", "--admin", "127.0.0.1:0"],
    ))
    .await;
    assert_eq!(code, 2);
    assert_contains(said, "forward-ca-key.pem holds no valid key");
}

#[tokio::test]
async fn a_mistake_in_hosts_is_named_and_checking_writes_nothing() {
    for (keys, complaint) in [
        ("upstream: forward", "add `hosts`"),
        (
            "upstream: mock, hosts: {a.test: real}",
            "needs `upstream: forward`",
        ),
        (
            "upstream: forward, hosts: {'https://a.test': real}",
            "no scheme or path",
        ),
        (
            "upstream: forward, hosts: {a.test: reel}",
            "write `real`, `pass`",
        ),
        (
            "upstream: forward, hosts: {a.test: real, A.test: pass}",
            "listed twice",
        ),
        (
            "upstream: forward, hosts: {a.test: real}, tls: auto",
            "for a reverse proxy",
        ),
        (
            "upstream: forward, hosts: {a.test: real}, toxics: [{type: outage, match: {host: 'https://a.test'}}]",
            "no scheme",
        ),
    ] {
        let dir = folder_with(format!("proxies: [{{name: p, {keys}}}]"));
        let (code, said) = run(command(dir.path(), &["validate"])).await;
        assert_eq!(code, 2, "{keys}");
        assert_contains(said, complaint);
        assert!(!dir.path().join("certs").exists());
    }
}
