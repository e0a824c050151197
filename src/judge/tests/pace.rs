//! Storms, polling, and retries whose bytes differ.

use http::Method;
use serde_json::json;

use super::script::{Script, Step, chat, tool};
use crate::judge::findings::{Kind, Severity};

fn storms(script: &Script) -> Vec<Severity> {
    let findings = script.findings().into_iter();
    let storms = findings.filter(|(kind, ..)| *kind == Kind::RetryStorm);
    storms.map(|(_, severity, _)| severity).collect()
}

fn repeat(script: &mut Script, count: usize, pause: u64, step: impl Fn() -> Step) {
    for _ in 0..count {
        script.wait(pause);
        script.send(step());
    }
}

#[test]
fn a_poller_that_keeps_its_pace_is_no_storm_and_one_that_speeds_up_is() {
    for (usual_pause, expected) in [(20, Vec::new()), (500, vec![Severity::Fail])] {
        let mut script = Script::new();
        repeat(&mut script, 3, usual_pause, || tool(1, 200));
        repeat(&mut script, 50, 20, || tool(1, 503));
        assert_eq!(storms(&script), expected);
    }
}

#[test]
fn a_read_that_has_never_succeeded_may_be_a_poll_unless_it_has_no_pause() {
    let read = || {
        let mut step = tool(1, 503);
        step.exchange.method = Method::GET;
        step
    };
    for (pause, expected) in [(20, Vec::new()), (1, vec![Severity::Fail])] {
        let mut script = Script::new();
        repeat(&mut script, 50, pause, read);
        assert_eq!(storms(&script), expected);
    }
}

#[test]
fn attempts_that_overlap_are_a_storm_too() {
    let mut script = Script::new();
    repeat(&mut script, 50, 5, || chat(1, 503).taking(20));
    assert_eq!(storms(&script), [Severity::Warn]);
}

#[test]
fn a_script_that_is_run_again_has_not_stacked_its_retries() {
    for (port, expected) in [(1, vec![Kind::StackedRetries]), (2, Vec::new())] {
        let mut script = Script::new();
        for (retry, port) in [(0, 1), (1, 1), (0, port), (1, port)] {
            let mut step = chat(1, 503).sdk_retry(retry);
            step.attempt.port = port;
            script.wait(500);
            script.send(step);
        }
        assert_eq!(script.kinds(), expected);
    }
}

#[test]
fn a_prompt_with_a_new_time_is_a_retry_and_one_with_another_order_is_not() {
    let asking = |identity, text: &str| {
        let messages = json!([{"role": "user", "content": text}]);
        chat(identity, 503).sending(json!({"model": "large", "messages": messages}))
    };
    for (again, attempt) in [("Order 17 at 09:00:01.5", 2), ("Order 18 at 09:00:00.5", 1)] {
        let mut script = Script::with(r#"{"deep": true}"#);
        script.send(asking(1, "Order 17 at 09:00:00.5"));
        script.wait(1000);
        assert_eq!(script.send(asking(2, again)).attempt, attempt);
    }
}
