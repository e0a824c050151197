//! Loading `proxies.yaml`.

use crate::support::*;

const START: &str = "proxies:\n  - name: p\n    upstream: mock\n";

#[tokio::test]
async fn a_wrong_config_exits_2_with_the_file_the_line_and_the_fix() {
    let bomb = (1..12).fold("x-0: &a0 [x, x]\n".to_owned(), |text, level| {
        format!(
            "{text}x-{level}: &a{level} [{}]\n",
            format!("*a{},", level - 1).repeat(9)
        )
    });
    for (rest, line, fix) in [
        ("    lisen: 127.0.0.1:0\n", ":4: ", "did you mean `listen`?"),
        ("    listen: 8080\n", ":4: ", "write `127.0.0.1:8080`"),
        ("    name: again\n", ":4: ", "keep one"),
        ("\tlisten: 127.0.0.1:0\n", ":4: ", "use spaces"),
        (
            "    toxics:\n      - type: latency\n      - type: eror\n",
            ":6: ",
            "did you mean `error`?",
        ),
        (
            "    toxics:\n      - type: error\n        attributes:\n          status: 503\n          retry_afer: 1\n",
            ":8: ",
            "`retry_after`?",
        ),
        (
            "    toxics:\n      - type: error\n        toxicity: 30\n",
            ":6: ",
            "write `30%`",
        ),
        (
            "    toxics:\n      - {type: error, when: {start: 10}}\n",
            ":5: ",
            "write `10s`",
        ),
        (
            "    toxics:\n      - {type: error, match: {path: */x}}\n",
            ":5: ",
            "in quotes",
        ),
        (
            "    toxics:\n      - {name: a, type: error}\n      - {name: a, type: latency}\n",
            ":6: ",
            "used twice",
        ),
        (
            "    tls: {cert: none.pem, key: none.pem}\n",
            ":4: ",
            "cannot read none.pem",
        ),
        (
            "    upstream_tls: {insecure: true}\n",
            ":4: ",
            "needs an https:// upstream",
        ),
        ("    agent_header: Authorization\n", ":4: ", "credential"),
        ("  - name: q\n", ":4: ", "missing required field: upstream"),
        (
            "  - name: q\n    upstream: ${UNSET}\n",
            ":5: ",
            "UNSET is not set",
        ),
        (
            "  - name: q\n    upstream: 127.0.0.1:1\n    toxics: [{type: error}]\n",
            ":6: ",
            "http://",
        ),
        (
            "  - {name: q, upstream: mock, listen: 127.0.0.1:8474}\n",
            ":4: ",
            "the admin API listens there too",
        ),
        (
            "slos:\n  - {name: s, objective: 99}\n",
            ":5: ",
            "write `99%`",
        ),
        ("limits: {body: 0}\n", ":4: ", "above 0"),
        (&bomb, ":", "aliases"),
    ] {
        let dir = folder_with(format!("{START}{rest}"));
        for name in ["validate", "serve"] {
            let (code, output) = run(command(dir.path(), &[name])).await;
            assert_eq!(code, 2, "{rest}{output}");
            assert_contains(&output, &format!("proxies.yaml{line}"));
            assert_contains(&output, fix);
        }
    }
}

#[tokio::test]
async fn a_file_loads_however_it_was_saved() {
    let plain = format!(
        "{START}    toxics:\n      - {{name: é, type: error, toxicity: 0.3, match: {{method: POST}}, attributes: {{kind: rate_limit}}}}\n"
    );
    let merged = "x-base: &base {type: Error, toxicity: 30 %, Enabled: yes}\nproxies:\n- name: p\n  upstream: ${UP:-MOCK}\n  routes:\n  toxics:\n  - <<: *base\n    name: é\n    match: {method: [post]}\n    attributes: {kind: Rate-Limit}\n";
    let toxic = json!({"name": "é", "type": "error", "toxicity": "0.3", "match": {"method": "POST"}, "attributes": {"kind": "rate_limit"}});
    let as_json = format!(
        "{:#}",
        json!({"proxies": [{"name": "p", "upstream": "mock", "toxics": [toxic]}]})
    )
    .replace("  ", "\t");
    let windows = format!("\u{feff}{}", plain.replace('\n', "\r\n"));
    let utf16: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();

    let expected = Toxiagent::start(&plain)
        .await
        .get("/proxies/p/toxics")
        .await;
    for saved in [
        merged.as_bytes(),
        as_json.as_bytes(),
        windows.as_bytes(),
        &utf16,
    ] {
        assert_eq!(
            Toxiagent::start_in(folder_with(saved), |_| {})
                .await
                .get("/proxies/p/toxics")
                .await,
            expected
        );
    }
    let latin1 = folder_with(plain.chars().map(|c| c as u8).collect::<Vec<_>>());
    assert_contains(
        run(command(latin1.path(), &["validate"])).await.1,
        "proxies.yaml:5: this is not UTF-8",
    );
}

#[tokio::test]
async fn paths_are_relative_to_the_file() {
    let dir = tempfile::tempdir().unwrap();
    run(command(dir.path(), &["certs", "--dir", "conf/keys"])).await;
    let config = format!(
        "journal: {{file: out/j.jsonl}}\n{START}    tls: {{cert: keys/localhost.pem, key: keys/localhost-key.pem}}\n"
    );
    std::fs::write(dir.path().join("conf/a.yaml"), config).unwrap();
    let server =
        Toxiagent::start_in(dir, |command| _ = command.args(["--config", "conf/a.yaml"])).await;
    assert!(server.path("conf/out/j.jsonl").exists());
}

#[tokio::test]
async fn every_released_format_still_loads() {
    let samples: Vec<_> = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/formats"))
        .unwrap()
        .filter(|entry| {
            entry
                .as_ref()
                .unwrap()
                .file_name()
                .to_str()
                .unwrap()
                .starts_with("proxies-")
        })
        .collect();
    assert!(!samples.is_empty());
    for sample in samples {
        let (code, output) = run(command(
            ".".as_ref(),
            &["validate", sample.unwrap().path().to_str().unwrap()],
        ))
        .await;
        assert_eq!(code, 0, "{output}");
    }
}

/// Writes every number and boolean as text.
fn quoted(value: &Value) -> Value {
    match value {
        Value::Number(_) | Value::Bool(_) => value.to_string().into(),
        Value::Array(items) => items.iter().map(quoted).collect(),
        Value::Object(members) => members
            .iter()
            .map(|(key, member)| (key.clone(), quoted(member)))
            .collect(),
        _ => value.clone(),
    }
}

#[tokio::test]
async fn a_status_in_quotes_is_read_as_the_number() {
    for status in ["429", "${STATUS}"] {
        let toxic = format!(r#"{{type: error, attributes: {{status: "{status}"}}}}"#);
        let config = format!("proxies: [{{name: p, upstream: mock, toxics: [{toxic}]}}]");
        let server = Toxiagent::start_in(folder_with(config), |command| {
            command.env("STATUS", "429");
        })
        .await;
        server.chat(false).await.expect(429);
    }
}

#[tokio::test]
async fn every_number_and_boolean_may_be_in_quotes() {
    let when = json!({"nth": [1, 3], "max_hits": 2, "max_active": 4});
    let toxics = json!([
        {"type": "error", "toxicity": 0.5, "enabled": false, "when": when, "attributes": {"status": 429, "retry_after": 2}},
        {"type": "latency", "match": {"streaming": true}, "attributes": {"latency": 100, "jitter": 5}},
        {"type": "bandwidth", "attributes": {"rate": 100}},
        {"type": "slicer", "attributes": {"average_size": 10, "size_variation": 2, "delay": 50}},
        {"type": "limit_data", "attributes": {"bytes": 1000}},
        {"type": "broken_stream", "attributes": {"at": 3}},
        {"type": "usage_limit", "attributes": {"requests": 5}},
    ]);
    let config = json!({
        "seed": 7,
        "chaos": {"enabled": true, "level": 0.5},
        "limits": {"body": 100_000, "headers": 64, "calls": 10},
        "journal": {"bodies": true},
        "findings": {"deep": true, "storm_attempts": 4},
        "slos": [{"name": "s", "objective": 0.9, "min_events": 3}],
        "proxies": [{"name": "p", "upstream": "mock", "enabled": true, "toxics": toxics}],
    });
    let plain = Toxiagent::start(&config.to_string()).await;
    let in_quotes = Toxiagent::start(&quoted(&config).to_string()).await;
    for path in ["/proxies/p/toxics", "/chaos", "/slos"] {
        assert_eq!(in_quotes.get(path).await, plain.get(path).await);
    }
}
