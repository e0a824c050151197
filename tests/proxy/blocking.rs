//! A file that is slow to read or write holds up no traffic. A named pipe stands in for a disk that
//! hangs.
#![cfg(unix)]

use std::path::Path;

use crate::support::*;

fn make_pipe(path: &Path) {
    let made = std::process::Command::new("mkfifo").arg(path).status();
    assert!(made.unwrap().success());
}

#[tokio::test]
async fn a_cassette_that_hangs_holds_up_no_worker() {
    let stub = Stub::echo(None).await;
    let server = Toxiagent::start(&format!(
        "proxies: [{{name: p, upstream: '{0}', record: takes.jsonl}}, {{name: q, upstream: '{0}'}}]",
        stub.url
    ))
    .await;
    make_pipe(&server.path("takes.jsonl"));

    // Connections go to the two workers in turn, so each gets a reply to record.
    let recorded = server.address().await;
    let replies = (0..4).map(|_| call(&recorded, "POST /", &[], "hello"));
    for reply in futures_util::future::join_all(replies).await {
        assert_eq!(reply.expect(200).text(), "hello");
    }
    let other = server.address_of("q").await;
    call(&other, "POST /", &[], "hello").await.expect(200);
}

#[tokio::test]
async fn connections_are_accepted_while_a_reload_hangs() {
    let server = Toxiagent::to("mock").await;
    let address = server.address().await;
    let pipe = server.path("book.json");
    make_pipe(&pipe);
    let config =
        "proxies: [{name: p, upstream: mock}, {name: q, upstream: mock, playbook: book.json}]";
    std::fs::write(server.path("proxies.yaml"), config).unwrap();

    // Opening returns once the reload has opened the other end, which then waits for bytes that
    // never come.
    let opening = tokio::task::spawn_blocking(|| std::fs::File::options().write(true).open(pipe));
    let _writer = soon(opening).await.unwrap().unwrap();
    call(&address, "GET /v1/models", &[], "").await.expect(200);
}
