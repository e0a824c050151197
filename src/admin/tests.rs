//! A whole server over real sockets, with its judge held up. Only a test inside the crate can hold
//! the judge.

use std::path::Path;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use serde_json::Value;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::sync::{Mutex, oneshot};
use tokio_util::sync::CancellationToken;

use super::{Access, Entrance, serve};
use crate::config::{self, Config, Keeper};
use crate::net::{Listener, Stop, Workers};
use crate::proxy::{Analysis, QUEUE_CAPACITY};
use crate::scenario::Scenarios;
use crate::telemetry::Extras;
use crate::traffic::{Event, Identity};

/// Far more than anything here needs. It turns a hang into a failure, and measures nothing.
const PATIENCE: Duration = Duration::from_secs(30);

/// Every second request fails. Requests differ by their query, so none is a retry of another.
const CONFIG: &str = "
findings: {deep: true}
slos: [{name: s}]
proxies:
  - {name: p, listen: '127.0.0.1:0', upstream: mock, toxics: [{type: error, when: {every: 2}}]}
";

struct Running {
    proxy: String,
    admin: String,
    analysis: Arc<Analysis>,
    _admin: Stop,
}

impl Running {
    async fn start() -> Self {
        let config = Config::parse(Path::new("proxies.yaml"), CONFIG.as_bytes()).unwrap();
        let workers = Arc::new(Workers::start(2).unwrap());
        let server = config::start(&config, 1, workers, Extras::default(), None)
            .await
            .unwrap();
        let listener = Listener::bind("127.0.0.1:0").await.unwrap();
        let access = Access::new(&config.admin, listener.address).unwrap();
        let scenarios = Arc::new(Scenarios::new(&[]));
        let proxy = server.proxy("p").unwrap().spec().listen;
        let analysis = server.analysis.clone();
        let server = Arc::new(Mutex::new(server));
        let keeper = Arc::new(Keeper::new(&config, server.clone(), scenarios.clone()).await);
        let admin = listener.address.to_string();
        let entrance = Entrance {
            listener,
            tls: None,
            access: Arc::new(Arc::new(access).into()),
        };
        Self {
            proxy,
            admin,
            analysis,
            _admin: serve(
                entrance,
                server,
                scenarios,
                keeper,
                CancellationToken::new(),
            )
            .await,
        }
    }

    /// The judge's thread does nothing until the sender is dropped.
    async fn hold_judge(&self) -> mpsc::Sender<()> {
        let (release, released) = mpsc::channel();
        let (started, has_started) = oneshot::channel();
        drop(self.analysis.ask(move |_| {
            started.send(()).unwrap();
            released.recv().unwrap_err();
        }));
        has_started.await.unwrap();
        release
    }

    async fn send_requests(&self, count: usize) {
        for number in 0..count {
            get(&self.proxy, &format!("/v1/models?number={number}")).await;
        }
    }

    async fn json(&self, path: &str) -> Value {
        serde_json::from_str(&get(&self.admin, path).await).unwrap()
    }

    /// The sum of the series whose line has this name and this label.
    async fn metric(&self, name: &str, label: &str) -> f64 {
        let metrics = get(&self.admin, "/metrics").await;
        metrics
            .lines()
            .filter(|line| line.starts_with(name) && line.contains(label))
            .map(|line| line.rsplit(' ').next().unwrap().parse::<f64>().unwrap())
            .sum()
    }
}

/// The body of the reply.
async fn get(address: &str, path: &str) -> String {
    let mut stream = TcpStream::connect(address).await.unwrap();
    let request = format!("GET {path} HTTP/1.0\r\nhost: localhost\r\n\r\n");
    stream.write_all(request.as_bytes()).await.unwrap();
    let mut reply = String::new();
    let reading = tokio::time::timeout(PATIENCE, stream.read_to_string(&mut reply));
    reading.await.expect("no reply").unwrap();
    reply.split_once("\r\n\r\n").unwrap().1.to_owned()
}

#[tokio::test]
async fn traffic_does_not_wait_for_the_judge_and_an_admin_call_does() {
    let server = Running::start().await;
    let release = server.hold_judge().await;
    server.send_requests(200).await;

    let mut journal = std::pin::pin!(server.json("/journal"));
    let early = tokio::time::timeout(Duration::from_millis(200), &mut journal).await;
    assert!(early.is_err(), "the journal was read before it was whole");

    drop(release);
    assert_eq!(journal.await.as_array().unwrap().len(), 200);
    assert_eq!(server.metric("toxiagent_requests_total", "").await, 200.0);
    let slo = server.json("/slos/s").await;
    assert_eq!([&slo["good"], &slo["bad"]], [100, 100]);
}

#[tokio::test]
async fn an_admin_call_sees_the_request_that_finished_just_before_it() {
    let server = Running::start().await;
    for sent in 1..=200 {
        server.send_requests(1).await;
        let journal = server.json("/journal").await;
        assert_eq!(journal.as_array().unwrap().len(), sent);
    }
}

#[tokio::test]
async fn counts_stay_exact_when_the_queue_is_full() {
    let server = Running::start().await;
    let release = server.hold_judge().await;
    server.send_requests(10).await;
    for _ in 0..QUEUE_CAPACITY {
        server.analysis.emit(Event::Uploaded(Identity(0)));
    }
    server.send_requests(90).await;
    drop(release);

    let requests = "toxiagent_requests_total";
    assert_eq!(server.metric(requests, r#"outcome="ok""#).await, 50.0);
    assert_eq!(server.metric(requests, r#"outcome="error""#).await, 50.0);
    let slo = server.json("/slos/s").await;
    assert_eq!([&slo["good"], &slo["bad"]], [50, 50]);

    let shed = server.metric("toxiagent_analysis_shed_total", "exchange");
    assert_eq!(shed.await, 90.0);
    assert_eq!(server.json("/journal").await.as_array().unwrap().len(), 10);
}

#[tokio::test]
async fn a_bug_in_the_judge_is_not_taken_for_a_lack_of_memory() {
    let running = Running::start().await;
    let () = running.analysis.ask(|_| panic!("a bug")).await;
    running.send_requests(2).await;

    assert_eq!(running.metric("toxiagent_requests_total", "").await, 2.0);
    let why = running.analysis.check_complete().unwrap_err().to_string();
    assert!(why.contains("a bug in toxiagent"), "{why}");
}
