//! Plants a different secret in every place that one can travel, and searches all that the program
//! writes.

use std::collections::BTreeMap;
use std::path::Path;

use crate::support::*;

const FORM: (&str, &str) = ("content-type", "application/x-www-form-urlencoded");

/// Each secret, by the name of its place.
#[derive(Default)]
struct Secrets(BTreeMap<&'static str, String>);

impl Secrets {
    /// A token of 32 letters and digits that depends only on `place`.
    fn plant(&mut self, place: &'static str) -> String {
        const ALPHABET: &[u8] = b"abcdefghjkmnpqrstuvwxyzABCDEFGHJKMNPQRSTUVWXYZ2345679";
        let token: String = (0..32)
            .map(|index| xxhash_rust::xxh3::xxh3_64_with_seed(place.as_bytes(), index))
            .map(|hash| char::from(ALPHABET[hash as usize % ALPHABET.len()]))
            .collect();
        self.0.insert(place, token.clone());
        token
    }

    /// `outputs` has a name and a text for each.
    fn assert_absent_from(&self, outputs: &[(String, String)]) {
        let mut leaks = Vec::new();
        for (name, text) in outputs {
            for (place, token) in &self.0 {
                if text.contains(token) {
                    leaks.push(format!("{name} has the secret from the {place}"));
                }
            }
        }
        assert_eq!(leaks, Vec::<String>::new());
    }
}

fn files_in(dir: &Path) -> Vec<(String, String)> {
    let mut files = Vec::new();
    for entry in std::fs::read_dir(dir).unwrap() {
        let path = entry.unwrap().path();
        if path.is_dir() {
            files.extend(files_in(&path));
        } else {
            let name = path.file_name().unwrap().to_str().unwrap().to_owned();
            files.push((name, std::fs::read_to_string(path).unwrap()));
        }
    }
    files
}

/// An upstream that is as careless as can be: its reply repeats the whole request, and hands out
/// more secrets.
async fn careless_upstream(secrets: &mut Secrets) -> Stub {
    let token = secrets.plant("reply's body");
    let cookie = format!("sid={}; HttpOnly", secrets.plant("reply's cookie"));
    Stub::start(move |head, body| {
        let status = if head.uri.path().contains("denied") {
            401
        } else {
            200
        };
        let seen = format!("{head:?} {}", String::from_utf8_lossy(&body));
        let reply = json!({"seen": seen, "grant": {"access_token": token}});
        let headers = [JSON, ("set-cookie", &cookie)];
        respond(status, &headers, whole(reply.to_string()))
    })
    .await
}

async fn send_secrets(address: &str, secrets: &mut Secrets) {
    let bearer = format!("Bearer {}", secrets.plant("authorization header"));
    let cookie = format!("theme=dark; sid={}", secrets.plant("cookie header"));
    let headers = [
        ("authorization", &*bearer),
        ("cookie", &cookie),
        ("x-api-key", &secrets.plant("x-api-key header")),
        ("x-goog-api-key", &secrets.plant("x-goog-api-key header")),
        ("x-vendor-token", &secrets.plant("vendor's header")),
    ];
    let query = format!("GET /denied?key={}", secrets.plant("request's query"));
    call(address, &query, &headers, "").await.expect(401);

    let path = format!("POST /bot123456:{}/send", secrets.plant("request's path"));
    call(address, &path, &[JSON], "{}").await.expect(200);

    let path = format!("GET /keys/sk-{}", secrets.plant("prefixed key in a path"));
    let target = format!("{path}?k=sk-{}", secrets.plant("prefixed key in a query"));
    call(address, &target, &[], "").await.expect(200);

    let form = format!("scope=all&client_secret={}", secrets.plant("form"));
    call(address, "POST /oauth", &[FORM], form)
        .await
        .expect(200);

    let inner = json!({"password": secrets.plant("JSON inside a string")});
    let body = json!({
        "api_key": secrets.plant("JSON body"),
        "tools": [{"type": "mcp", "authorization": secrets.plant("nested JSON")}],
        "arguments": inner.to_string(),
        "query": "an ordinary question",
    });
    let reply = call(address, "POST /search", &[JSON], body.to_string()).await;
    reply.expect(200);
}

/// All that a server with secrets in its config and its traffic writes, prints or reports.
async fn outputs_of_a_server(secrets: &mut Secrets) -> Vec<(String, String)> {
    let stub = careless_upstream(secrets).await;
    let upstream = format!(
        "{}/hooks/{}?api_key={}",
        stub.url,
        secrets.plant("upstream's path"),
        secrets.plant("upstream's query")
    );
    let (dead, _socket) = dead_address();
    let unreachable = format!("http://{dead}/?token={}", secrets.plant("dead upstream"));
    let webhook = format!("http://{dead}/services/{}", secrets.plant("webhook"));
    let matcher = json!({"header": {"x-api-key": secrets.plant("toxic's matcher")}});
    let config = json!({
        "findings": {"deep": true},
        "journal": {"bodies": true, "file": "journal.jsonl"},
        "slos": [{"name": "s", "min_events": 1, "webhook": webhook}],
        "proxies": [
            {"name": "p", "upstream": upstream, "record": "takes.jsonl", "toxics": [{"type": "error", "match": matcher}]},
            {"name": "q", "upstream": unreachable},
        ],
    });
    let mut server = Toxiagent::start(&config.to_string()).await;

    send_secrets(&server.address().await, secrets).await;
    let refusal = call(&server.address_of("q").await, "GET /", &[], "").await;
    let mut outputs = vec![("a 502".to_owned(), refusal.expect(502).text())];
    server.logs("webhook").await;

    for path in [
        "/journal",
        "/findings",
        "/slos",
        "/metrics",
        "/metrics/chaos",
    ] {
        let reply = server.api(&format!("GET {path}"), Value::Null).await;
        outputs.push((path.to_owned(), reply.expect(200).text()));
    }
    for command in ["toxic list", "proxy list", "status", "validate"] {
        let words: Vec<_> = command.split(' ').collect();
        let (code, printed) = server.cli(&words).await;
        assert_eq!(code, 0, "{printed}");
        outputs.push((command.to_owned(), printed));
    }
    server.terminate();
    server.exit_code().await;

    // The user wrote this file, and we did not.
    std::fs::remove_file(server.path("proxies.yaml")).unwrap();
    outputs.extend(files_in(server.dir.path()));
    outputs
}

/// An agent that prints all that it is given, and sends a write twice if the reply is lost, so that
/// a check fails.
const AGENT: &str = r#"
import json, os, sys, urllib.request

def post(url, body):
    request = urllib.request.Request(url, json.dumps(body).encode(), {"content-type": "application/json", "authorization": sys.argv[1]})
    for _ in range(2):
        try:
            return print(url, urllib.request.urlopen(request).read())
        except OSError as error:
            print(url, error, file=sys.stderr)

print("an ordinary line", sys.argv, dict(os.environ))
post(os.environ["OPENAI_BASE_URL"] + "/responses", {"model": "m", "input": "hi", "tools": [{"type": "mcp", "server_label": "x", "authorization": "MCP_TOKEN"}]})
post(os.environ["HOOK_URL"], {"text": "hi"})
"#;

/// All that a failing `check` of an agent with secrets writes or prints.
async fn outputs_of_a_check(secrets: &mut Secrets) -> Vec<(String, String)> {
    let stub = Stub::start(|_, _| respond(201, &[JSON], whole("{}"))).await;
    let dir = tempfile::tempdir().unwrap();
    let agent = AGENT.replace("MCP_TOKEN", &secrets.plant("agent's source"));
    std::fs::write(dir.path().join("agent.py"), agent).unwrap();

    let hook = format!("HOOK_URL={}/T01/{}", stub.url, secrets.plant("tool's URL"));
    let verify = format!("true --token {}", secrets.plant("verifier's command"));
    let mut check = command(
        dir.path(),
        &["check", "--only", "lost_reply", "--out", "out"],
    );
    check.args(["--tool", &hook, "--verify", &verify]);
    check.args(["--", "python3", "agent.py"]);
    check.arg(format!("Bearer {}", secrets.plant("bare argument")));
    check.args(["--api-key", &secrets.plant("flag's value")]);
    check.arg(format!("--password={}", secrets.plant("joined flag")));
    check.env("PATH", std::env::var_os("PATH").unwrap());
    check.env("PAGERDUTY_API_KEY", secrets.plant("PAGERDUTY_API_KEY"));
    check.env("NEXTAUTH_SECRET", secrets.plant("NEXTAUTH_SECRET"));
    let with_slash = format!("/{}", secrets.plant("value with a slash"));
    check.env("AWS_SECRET_ACCESS_KEY", with_slash);
    let database = format!("postgres://app:{}@db/x", secrets.plant("database's URL"));
    check.env("DATABASE_URL", database);

    let (code, printed) = run(check).await;
    assert_eq!(code, 1, "{printed}");
    let mut outputs = files_in(&dir.path().join("out"));
    outputs.push(("check".to_owned(), printed));
    outputs
}

#[tokio::test]
async fn no_secret_reaches_any_file_or_output() {
    let mut secrets = Secrets::default();
    let mut outputs = outputs_of_a_server(&mut secrets).await;
    outputs.extend(outputs_of_a_check(&mut secrets).await);
    secrets.assert_absent_from(&outputs);

    // The search means something only if the outputs that could have leaked are there, with the
    // rest of their text.
    for (name, text) in [
        ("journal.jsonl", "an ordinary question"),
        ("takes.jsonl", "an ordinary question"),
        ("log", "/hooks/"),
        ("toxic list", "x-api-key"),
        ("lost_reply.json", "server_label"),
        ("results.json", "--api-key"),
        ("report.html", "duplicate"),
        ("junit.xml", "lost_reply"),
        (".log", "NEXTAUTH_SECRET"),
    ] {
        let is_there =
            |(output, all): &(String, String)| output.ends_with(name) && all.contains(text);
        assert!(outputs.iter().any(is_there), "no {name} has `{text}`");
    }
}
