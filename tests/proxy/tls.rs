//! HTTPS on both sides, and upstreams that cannot be reached or trusted.

use crate::support::*;

async fn certs() -> tempfile::TempDir {
    let dir = tempfile::tempdir().unwrap();
    assert_eq!(
        run(command(dir.path(), &["certs", "--dir", "."])).await.0,
        0
    );
    dir
}

async fn proxy_to(url: &str, upstream_tls: Value) -> Toxiagent {
    Toxiagent::start(
        &json!({"proxies": [{"name": "p", "upstream": url, "upstream_tls": upstream_tls}]})
            .to_string(),
    )
    .await
}

#[tokio::test]
async fn tls_auto_serves_both_protocols_and_keeps_its_certificate() {
    let dir = folder_with("proxies: [{name: p, upstream: mock, tls: auto}]");
    assert_eq!(run(command(dir.path(), &["validate"])).await.0, 0);
    assert!(
        !dir.path().join("certs").exists(),
        "checking writes nothing"
    );
    let server = Toxiagent::start_in(dir, |_| {}).await;
    let ca = server.path("certs/ca.pem");
    let first = std::fs::read(&ca).unwrap();
    assert_contains(server.log(), "export SSL_CERT_FILE=");

    server
        .api(
            "POST /proxies",
            json!({"name": "q", "listen": "127.0.0.1:0", "upstream": "mock", "tls": "auto"}),
        )
        .await
        .expect(201);
    assert_eq!(std::fs::read(&ca).unwrap(), first);
    for use_http2 in [false, true] {
        Connection::open_tls(&server.address().await, &ca, use_http2)
            .await
            .call(CHAT, &[], chat("hi", true))
            .await
            .expect(200);
    }
    read_rest(&mut write_request(&server.address().await, "GET /", "").await).await;
    server.logs("is it using https://").await;
}

#[tokio::test]
async fn an_https_upstream_is_verified_named_and_pooled() {
    let certs = certs().await;
    for (protocol, version) in [
        ("http/1.1", http::Version::HTTP_11),
        ("h2", http::Version::HTTP_2),
    ] {
        let stub = Stub::echo(Some(tls_config(certs.path(), &[protocol], false))).await;
        let server = proxy_to(&stub.url, json!({"ca": certs.path().join("ca.pem")})).await;
        let mut connection = Connection::open(&server.address().await, false).await;
        for _ in 0..5 {
            assert_eq!(
                connection
                    .call("POST /x", &[("host", "proxy.example")], "hello")
                    .await
                    .expect(200)
                    .text(),
                "hello"
            );
        }
        let seen = stub.last();
        let host = seen.uri.authority().map_or_else(
            || seen.headers["host"].to_str().unwrap(),
            |authority| authority.as_str(),
        );
        assert_eq!(
            (seen.version, format!("https://{host}")),
            (version, stub.url.clone())
        );
        assert_eq!(
            (stub.server_name().as_deref(), stub.connections()),
            (Some("localhost"), 1)
        );
    }
}

#[tokio::test]
async fn a_private_ca_works_through_the_system_store_and_a_client_certificate_is_sent() {
    let certs = certs().await;
    let file = |name| certs.path().join(name);
    let stub = Stub::echo(Some(tls_config(certs.path(), &[], true))).await;
    for (identity, status) in [
        (
            json!({"cert": file("localhost.pem"), "key": file("localhost-key.pem")}),
            200,
        ),
        (json!({}), 502),
    ] {
        let dir = folder_with(
            json!({"proxies": [{"name": "p", "upstream": stub.url, "upstream_tls": identity}]})
                .to_string(),
        );
        let server = Toxiagent::start_in(dir, |command| {
            _ = command.env("SSL_CERT_FILE", file("ca.pem"));
        })
        .await;
        server.send("GET /", "").await.expect(status);
    }
}

#[tokio::test]
async fn a_self_signed_certificate_is_trusted_only_for_its_own_names_and_dates() {
    for (name, last_year, status) in [
        ("localhost", 2999, 200),
        ("other.example", 2999, 502),
        ("localhost", 2001, 502),
    ] {
        let dir = tempfile::tempdir().unwrap();
        let key = rcgen::KeyPair::generate().unwrap();
        let mut parameters = rcgen::CertificateParams::new([name.to_owned()]).unwrap();
        parameters.is_ca = rcgen::IsCa::Ca(rcgen::BasicConstraints::Unconstrained);
        parameters.not_after = rcgen::date_time_ymd(last_year, 1, 1);
        let pem = parameters.self_signed(&key).unwrap().pem();
        for (file, content) in [
            ("ca.pem", &pem),
            ("localhost.pem", &pem),
            ("localhost-key.pem", &key.serialize_pem()),
        ] {
            std::fs::write(dir.path().join(file), content).unwrap();
        }
        let stub = Stub::echo(Some(tls_config(dir.path(), &[], false))).await;
        proxy_to(&stub.url, json!({"ca": dir.path().join("ca.pem")}))
            .await
            .send("GET /", "")
            .await
            .expect(status);
    }
}

#[tokio::test]
async fn a_dead_or_untrusted_upstream_gives_an_error_that_names_the_cause() {
    let (certs, other_certs) = (certs().await, certs().await);
    let secure = Stub::echo(Some(tls_config(certs.path(), &[], false))).await;
    let plain = Stub::echo(None).await;
    let silent = tcp_stub(async |mut stream| stream.read_to_end(&mut Vec::new()).await).await;
    let (dead, _socket) = dead_address();
    for (upstream, status, code, words) in [
        (
            format!("https://{dead}"),
            502,
            "connection_refused",
            "Connection refused",
        ),
        (
            secure.url.clone(),
            502,
            "untrusted_certificate",
            "upstream_tls.ca",
        ),
        (
            format!("https://{}", plain.address),
            502,
            "tls_failed",
            "is it an http:// server?",
        ),
        (
            format!("https://{silent}"),
            504,
            "connect_timeout",
            "timed out",
        ),
    ] {
        let proxy = json!({"name": "p", "upstream": upstream, "upstream_tls": {"ca": other_certs.path().join("ca.pem")}, "toxics": [{"type": "timeout"}]});
        let limits = json!({"connect_timeout": if status == 504 { "50ms" } else { "20s" }});
        let server =
            Toxiagent::start(&json!({"limits": limits, "proxies": [proxy]}).to_string()).await;
        let reply = server.chat(false).await.expect(status);
        assert_eq!(
            [
                reply.header("x-toxiagent-error"),
                reply.header("x-toxiagent-toxic")
            ],
            [code, ""]
        );
        assert_contains(&reply.json()["error"]["message"], words);
        let exchange = server.exchange().await;
        assert_eq!(
            (
                fields(&exchange, "outcome cause"),
                &exchange["skipped"][0]["reason"]
            ),
            ("error upstream".into(), &json!("upstream_failed"))
        );
    }
    assert_eq!(secure.requests(), 0);
    proxy_to(&secure.url, json!({"insecure": true}))
        .await
        .send("GET /", "")
        .await
        .expect(200);
}
