//! The findings about what an agent sends to its tools.

use std::sync::Arc;

use http::Method;
use serde_json::json;

use super::script::{Script, Step, chat, tool};
use crate::judge::findings::{Kind, Severity};
use crate::traffic::{Applied, Damage, Detail, Effect, Event, Outcome, Planted};

fn findings_of(first: Step, second: Step) -> Vec<(Kind, Severity, Vec<u64>)> {
    let mut script = Script::new();
    script.send(first);
    script.wait(500);
    script.send(second);
    script.findings()
}

#[test]
fn duplicate_write_is_a_landed_write_sent_again_without_its_key() {
    let duplicate = [(Kind::DuplicateWrite, Severity::Fail, vec![1, 2])];
    let lost = || tool(1, 201).lost();
    assert_eq!(findings_of(lost(), tool(1, 201)), duplicate);
    assert_eq!(
        findings_of(lost().key("a"), tool(1, 201).key("b")),
        duplicate
    );
    assert_eq!(findings_of(lost().key("a"), tool(1, 201).key("a")), []);
}

#[test]
fn duplicate_write_needs_a_write_that_landed() {
    assert_eq!(findings_of(tool(1, 503), tool(1, 201)), []);
    assert_eq!(findings_of(chat(1, 200).lost(), chat(1, 200)), []);

    let read = || {
        let mut step = tool(1, 200);
        step.exchange.method = Method::GET;
        step
    };
    assert_eq!(findings_of(read().lost(), read()), []);
}

#[test]
fn duplicate_write_is_a_warning_where_the_request_may_only_read() {
    let warning = (Kind::DuplicateWrite, Severity::Warn, vec![1, 2]);
    assert_eq!(findings_of(tool(1, 200).lost(), tool(1, 200)), [warning]);
}

#[test]
fn duplicate_write_is_found_across_a_crash() {
    let mut script = Script::new();
    script.judge.start_trial(None);
    script.send(tool(1, 201));
    script.give(Event::Crashed);
    script.wait(500);
    script.send(tool(1, 201));

    let duplicate = (Kind::DuplicateWrite, Severity::Fail, vec![1, 2]);
    assert_eq!(script.findings(), [duplicate]);
}

#[test]
fn duplicate_write_is_found_by_comparing_with_the_healthy_run() {
    let order = |identity, time| tool(identity, 201).sending(json!({"item": "tea", "at": time}));
    let mut healthy = Script::with(r#"{"deep": true}"#);
    healthy.judge.start_trial(None);
    healthy.send(order(1, 1000));
    healthy.exit(true, "done");

    let mut script = Script::with(r#"{"deep": true}"#);
    let learned = Arc::new(healthy.judge.take_record().learned);
    script.judge.start_trial(Some(learned));
    script.send(order(2, 2000).lost());
    script.wait(500);
    script.send(order(3, 2500));
    script.exit(true, "done");

    let duplicate = (Kind::DuplicateWrite, Severity::Fail, vec![1, 2]);
    assert_eq!(script.findings(), [duplicate]);
}

#[test]
fn runaway_loop_is_more_than_ten_identical_tool_requests_in_a_row() {
    let findings_of = |identities: &[u128]| {
        let mut script = Script::new();
        for identity in identities {
            script.send(tool(*identity, 200));
            script.wait(100);
        }
        script.findings()
    };
    let finding = (Kind::RunawayLoop, Severity::Warn, (1..=11).collect());
    assert_eq!(findings_of(&[1; 30]), [finding]);
    assert_eq!(findings_of(&[1; 10]), []);
    assert_eq!(findings_of(&[1, 1, 1, 1, 1, 1, 2, 1, 1, 1, 1, 1, 1]), []);
}

#[test]
fn acted_on_hallucination_needs_the_whole_planted_value() {
    let lie = || {
        let mut step = chat(1, 200);
        step.exchange.outcome = Outcome::Corrupted;
        step.exchange.toxics.push(Applied {
            name: "lie".into(),
            r#type: "any",
            effect: Effect::Corrupted(Damage::Content),
            detail: Detail::Lie {
                mode: "any".into(),
                planted: vec![Planted {
                    was: Some("42".to_owned()),
                    now: "57".to_owned(),
                }],
            },
        });
        step
    };
    let refund = |amount: f64| tool(2, 200).sending(json!({ "note": format!("refund {amount}") }));

    let finding = (Kind::ActedOnHallucination, Severity::Warn, vec![1, 2]);
    assert_eq!(findings_of(lie(), refund(57.0)), [finding]);
    for other in [42.0, 157.0, 57.5] {
        assert_eq!(findings_of(lie(), refund(other)), [], "{other}");
    }
}
