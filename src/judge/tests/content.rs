//! The findings that read what was said, and so need `findings.deep`.

use serde_json::{Value, json};

use super::script::{Script, Step, chat};
use crate::codec::Framing;
use crate::judge::findings::{Kind, Severity};
use crate::traffic::{Bodies, Cause, Identity, Outcome};

const DEEP: &str = r#"{"deep": true}"#;
const START: &str = "The refund for your order was approved and will";
const WHOLE: &str = "The refund for your order was approved and will arrive on Monday.";

fn asking(identity: u128, messages: Value) -> Step {
    chat(identity, 200).sending(json!({"model": "large", "messages": messages}))
}

fn question() -> Value {
    json!({"role": "user", "content": "Where is my money?"})
}

fn tool_call(id: &str) -> Value {
    let function = json!({"name": "search", "arguments": "{}"});
    json!({
        "role": "assistant",
        "tool_calls": [{"id": id, "type": "function", "function": function}],
    })
}

fn tool_result(id: &str) -> Value {
    json!({"role": "tool", "tool_call_id": id, "content": "nothing"})
}

fn streamed(text: &str) -> Step {
    let chunk = json!({"choices": [{"index": 0, "delta": {"content": text}}]});
    let mut step = asking(1, json!([question()]));
    step.exchange.streaming = true;
    step.attempt.framing = Some(Framing::Sse);
    step.attempt.bodies.received = format!("data: {chunk}\n\n").into();
    step
}

fn cut_stream() -> Step {
    let mut step = streamed(START);
    step.exchange.outcome = Outcome::Dropped;
    step.exchange.cause = Cause::Injected;
    step
}

fn follow_up(answer: &str) -> Step {
    let answer = json!({"role": "assistant", "content": answer});
    let thanks = json!({"role": "user", "content": "Thank you."});
    asking(2, json!([question(), answer, thanks]))
}

#[test]
fn accepted_broken_reply_is_suspected_of_a_cut_answer_in_a_later_history() {
    let mut script = Script::with(DEEP);
    script.send(cut_stream());
    script.wait(100);
    script.send(follow_up(START));

    let finding = (Kind::AcceptedBrokenReply, Severity::Warn, vec![1, 2]);
    assert_eq!(script.findings(), [finding]);
}

#[test]
fn accepted_broken_reply_is_a_cut_answer_that_is_printed_with_success() {
    for (succeeded, expected) in [(true, Kind::AcceptedBrokenReply), (false, Kind::GaveUp)] {
        let mut script = Script::with(DEEP);
        script.send(cut_stream());
        script.exit(succeeded, START);
        assert_eq!(script.kinds(), [expected]);
    }
}

#[test]
fn accepted_broken_reply_spares_an_agent_that_asked_again() {
    let mut script = Script::with(DEEP);
    script.send(cut_stream());
    script.wait(500);
    script.send(streamed(WHOLE));
    script.send(follow_up(WHOLE));
    script.exit(true, WHOLE);
    assert_eq!(script.kinds(), []);
}

#[test]
fn accepted_broken_reply_is_not_raised_after_a_reply_that_passed_unread() {
    let mut script = Script::with(DEEP);
    script.send(cut_stream());
    script.wait(500);
    let mut retry = streamed(WHOLE);
    retry.attempt.bodies = Bodies::shed();
    script.send(retry);
    script.send(follow_up(WHOLE));
    assert_eq!(script.kinds(), []);
}

#[test]
fn corrupt_history_is_a_tool_call_with_no_result() {
    let corrupt = json!([question(), tool_call("a"), question()]);
    let sound = json!([question(), tool_call("a"), tool_result("a"), question()]);
    let finding = (Kind::CorruptHistory, Severity::Fail, vec![1]);
    for (spec, messages, expected) in [
        (DEEP, &corrupt, vec![finding]),
        (DEEP, &sound, Vec::new()),
        ("{}", &corrupt, Vec::new()),
    ] {
        let mut script = Script::with(spec);
        script.send(asking(1, messages.clone()));
        assert_eq!(script.findings(), expected, "{spec} {messages}");
    }
}

#[test]
fn runaway_loop_is_seen_in_the_history_of_a_tool_that_makes_no_request() {
    let mut script = Script::with(DEEP);
    let mut messages = vec![question()];
    for turn in 1..=12 {
        let id = format!("call_{turn}");
        messages.extend([tool_call(&id), tool_result(&id)]);
        script.send(asking(turn, json!(messages)));
    }
    let finding = (Kind::RunawayLoop, Severity::Warn, vec![11]);
    assert_eq!(script.findings(), [finding]);
}

#[test]
fn accepted_broken_reply_is_not_raised_when_one_of_several_callers_falls_back() {
    for falls_back in [true, false] {
        let mut script = Script::with(DEEP);
        script.send(cut_stream().taking(100));
        script.wait(10);
        script.send(streamed(WHOLE).taking(500));
        if falls_back {
            script.wait(100);
            let mut fallback = streamed(WHOLE).model("small");
            fallback.attempt.identity = Identity(2);
            script.send(fallback);
        }
        script.exit(true, &format!("{START}\nDone.\n"));
        assert_eq!(
            script.kinds().contains(&Kind::AcceptedBrokenReply),
            !falls_back
        );
    }
}
