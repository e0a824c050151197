//! How attempts are joined into calls, and how calls end.

use super::script::{Script, chat, tool};
use crate::judge::findings::{Kind, Severity};
use crate::judge::spec::FindingsSpec;
use crate::traffic::{AgentExit, CallEnding, Event, Identity};

#[test]
fn the_same_request_within_the_window_recovers_the_call() {
    let mut script = Script::new();
    script.send(chat(1, 429).retry_after(1));
    // The window of 15 s starts when the wait of 1 s ends.
    script.wait(15_900);
    let retry = script.send(chat(1, 200));

    assert_eq!((retry.call, retry.attempt), (1, 2));
    assert_eq!(script.endings, [(CallEnding::Recovered, 2, Some(15_900))]);
    assert_eq!(script.kinds(), []);
}

#[test]
fn a_request_to_another_model_adapts_the_call() {
    let mut script = Script::new();
    script.send(chat(1, 503));
    script.send(chat(2, 200).model("small"));

    let endings = [(CallEnding::Ok, 1, None), (CallEnding::Adapted, 1, None)];
    assert_eq!(script.endings, endings);
    assert_eq!(script.kinds(), []);
}

#[test]
fn gave_up_is_raised_once_the_window_has_passed() {
    let mut script = Script::new();
    script.send(chat(1, 503));
    script.send(chat(2, 200));
    script.wait(14_999);
    assert_eq!(script.kinds(), []);

    script.wait(1);
    assert_eq!(script.findings(), [(Kind::GaveUp, Severity::Warn, vec![1])]);
    assert_eq!(script.endings[1], (CallEnding::GivenUp, 1, None));
}

#[test]
fn gave_up_needs_a_failure_that_was_worth_a_retry_and_a_chance_to_make_it() {
    let mut exited = Script::new();
    exited.send(chat(1, 503));
    exited.exit(false, "");
    assert_eq!(exited.kinds(), [Kind::GaveUp]);

    let mut stopped = Script::new();
    stopped.send(chat(1, 503));
    stopped.give(Event::Exited(AgentExit::Stopped));
    assert_eq!(stopped.kinds(), []);

    let mut refused = Script::new();
    refused.send(chat(1, 401));
    refused.exit(false, "");
    assert_eq!(refused.kinds(), []);
}

#[test]
fn a_retry_that_is_still_in_flight_keeps_its_call_open() {
    let mut script = Script::new();
    script.send(chat(1, 503));
    script.wait(1000);
    script.give(Event::Uploaded(Identity(1)));
    script.wait(60_000);
    let mut retry = chat(1, 200).taking(60_000);
    retry.attempt.was_uploaded = true;
    script.send(retry);

    assert_eq!(script.endings, [(CallEnding::Recovered, 2, Some(61_000))]);
    assert_eq!(script.kinds(), []);
}

#[test]
fn nobody_is_blamed_for_what_may_have_been_in_a_gap() {
    let mut script = Script::new();
    script.send(chat(1, 503));
    script.send(tool(2, 201).lost());
    script.give(Event::Gap);
    script.wait(60_000);

    assert_eq!(script.kinds(), []);
    assert_eq!(script.endings, []);
}

#[test]
fn overlapping_failures_are_calls_of_their_own_and_no_storm() {
    let mut script = Script::new();
    for round in 1..=3 {
        script.wait(20);
        for call in 1..=20 {
            let sent = script.send(chat(1, 429).retry_after(1).taking(10));
            assert_eq!((sent.call, sent.attempt), (call, round));
        }
    }
    assert_eq!(script.kinds(), []);
}

#[test]
fn the_tables_stay_bounded_under_a_million_distinct_failing_requests() {
    let mut script = Script::of(FindingsSpec::default(), 1000);
    for identity in 0..1_000_000 {
        script.send(chat(identity, 503));
    }
    assert_eq!(script.judge.calls_size(), 1000);
    assert_eq!(script.endings.len(), 999_000);

    script.wait(16_000);
    assert_eq!(script.endings.len(), 1_000_000);
    assert_eq!(script.kinds().len(), 1000);
}

#[test]
fn an_upload_that_broke_off_is_retried_by_a_request_with_its_head() {
    let mut script = Script::new();
    script.send(tool(7, 503));
    let mut calls = Vec::new();
    for (identity, head) in [(1, 8), (2, 7), (3, 7)] {
        let mut whole = tool(identity, 200);
        whole.attempt.head_identity = Identity(head);
        calls.push(script.send(whole).call);
    }
    script.wait(60_000);

    assert_eq!(calls, [2, 1, 3]);
    assert_eq!(script.kinds(), []);
}

#[test]
fn a_call_that_is_joined_by_its_head_earns_no_blame_and_may_be_adapted() {
    let mut script = Script::new();
    script.send(chat(7, 429).retry_after(5));
    let mut whole = chat(1, 503);
    whole.attempt.head_identity = Identity(7);
    script.send(whole);
    script.send(chat(2, 200).model("small"));

    assert_eq!(script.kinds(), []);
    assert_eq!(script.endings.last().unwrap().0, CallEnding::Adapted);
}
