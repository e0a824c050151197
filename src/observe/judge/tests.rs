//! Calls and timing findings on a paused clock. tests/sdk/test_findings.py has a real agent for each finding.

use std::time::Duration;

use http::Method;
use tokio::time::advance;

use super::*;
use crate::dialect::Operation;
use crate::traffic::{Cause, Outcome};

struct Bench {
    judge: Judge,
    context: Arc<RequestContext>,
    last_id: u64,
    endings: Vec<(Ending, u32, Option<u128>)>,
}

impl Bench {
    fn new(max_calls: usize) -> Self {
        let (judge, context) = (
            Judge::new(FindingsSpec::default(), max_calls),
            Arc::new(RequestContext::new(Arc::default())),
        );
        Self {
            judge,
            context,
            last_id: 0,
            endings: Vec::new(),
        }
    }

    /// An exchange that ends now, after `took` milliseconds. A 429 asks for a wait of a second.
    fn send(&mut self, fingerprint: u128, status: u16, took: u64, model: &str) -> (u64, u32) {
        self.last_id += 1;
        let (duration, told_wait) = (Duration::from_millis(took), Duration::from_secs(1));
        let mut exchange = Exchange {
            id: self.last_id,
            time: jiff::Timestamp::UNIX_EPOCH,
            started: Instant::now() - duration,
            proxy: "p".into(),
            route: "r".into(),
            idempotent: None,
            operation: Operation::Chat,
            agent: None,
            model: Some(model.into()),
            tool: None,
            method: Method::POST,
            path: "".into(),
            streaming: false,
            status: Some(status),
            upstream_status: None,
            duration,
            first_token: None,
            tokens: None,
            cost: None,
            request_bytes: 100,
            reply_bytes: 0,
            call: 0,
            attempt: 0,
            by_playbook: false,
            toxics: Vec::new(),
            skipped: Vec::new(),
            outcome: if status < 400 {
                Outcome::Ok
            } else {
                Outcome::Error
            },
            cause: Cause::Injected,
            error: None,
            request_body: None,
            reply_body: None,
        };
        let come_back = (status == 429).then(|| Instant::now() + told_wait);
        let attempt = Attempt {
            fingerprint,
            come_back,
            told_wait,
            ..Attempt::default()
        };
        let evidence = Evidence {
            attempt: &attempt,
            context: &self.context,
            content: None,
            annotations: Vec::new(),
            slos: Vec::new(),
        };
        let news = self.judge.see(&mut exchange, evidence);
        self.note(news);
        (exchange.call, exchange.attempt)
    }

    async fn wait(&mut self, millis: u64) {
        advance(Duration::from_millis(millis)).await;
        self.note(self.judge.sweep(Instant::now()));
    }

    fn note(&mut self, news: News) {
        self.endings.extend(news.calls.iter().map(|call| {
            (
                call.ending,
                call.attempts,
                call.recovery.map(|took| took.as_millis()),
            )
        }));
    }

    fn kinds(&self) -> Vec<Kind> {
        self.judge
            .findings(None)
            .iter()
            .map(|finding| finding.kind)
            .collect()
    }
}

#[tokio::test(start_paused = true)]
async fn a_call_recovers_adapts_or_is_given_up() {
    let mut bench = Bench::new(100);
    assert_eq!(bench.send(1, 429, 0, "a"), (1, 1));
    bench.wait(15_900).await;
    assert_eq!(bench.send(1, 200, 0, "a"), (1, 2));
    assert_eq!(
        std::mem::take(&mut bench.endings),
        [(Ending::Recovered, 2, Some(15_900))]
    );

    bench.send(2, 503, 0, "a");
    bench.send(3, 200, 0, "b");
    assert_eq!(
        std::mem::take(&mut bench.endings),
        [(Ending::Ok, 1, None), (Ending::Adapted, 1, None)]
    );
    assert_eq!(bench.kinds(), []);

    bench.send(4, 503, 0, "a");
    bench.send(5, 200, 0, "a");
    bench.wait(15_000).await;
    assert_eq!(
        bench.endings,
        [(Ending::Ok, 1, None), (Ending::GivenUp, 1, None)]
    );
    assert_eq!(bench.kinds(), [Kind::GaveUp]);
}

#[tokio::test(start_paused = true)]
async fn a_timing_finding_is_taken_back_when_the_requests_prove_to_have_had_two_senders() {
    for (fingerprint, then, took, expected) in [
        (9, 0, 0, 1),
        (1, 0, 400, 0),
        (1, 700, 0, 0),
        (1, 5000, 0, 1),
    ] {
        let mut bench = Bench::new(100);
        bench.wait(1000).await;
        bench.send(1, 429, 0, "a");
        bench.wait(300).await;
        bench.send(1, 200, 0, "a");
        assert_eq!(bench.kinds(), [Kind::IgnoredRetryAfter]);
        bench.wait(then).await;
        bench.send(fingerprint, 200, took, "a");
        assert_eq!(bench.kinds().len(), expected, "{fingerprint} {then} {took}");
    }
}

#[tokio::test(start_paused = true)]
async fn overlapping_failures_are_counted_as_calls_of_their_own_and_are_no_storm() {
    let mut bench = Bench::new(100);
    bench.wait(1000).await;
    for round in 1..=3 {
        bench.wait(20).await;
        assert_eq!(
            (0..20)
                .map(|_| bench.send(1, 429, 10, "a"))
                .collect::<Vec<_>>(),
            (1..=20).map(|call| (call, round)).collect::<Vec<_>>()
        );
    }
    assert_eq!(bench.kinds(), []);
}

#[tokio::test(start_paused = true)]
async fn the_tables_stay_bounded_under_a_million_distinct_failing_requests() {
    let mut bench = Bench::new(1000);
    for fingerprint in 0..1_000_000 {
        bench.send(fingerprint, 503, 0, "");
    }
    assert_eq!(
        (bench.judge.state.lock().calls.size(), bench.endings.len()),
        (1000, 999_000)
    );
    bench.wait(16_000).await;
    assert_eq!(
        (bench.endings.len(), bench.kinds().len()),
        (1_000_000, 1000)
    );
}
