//! The findings about when and how often an agent retries, and how long it waits.

use std::time::Duration;

use super::script::{Script, chat};
use crate::judge::findings::{Kind, Severity};
use crate::traffic::{Event, HeldRequest, Identity, Subject, WatchId};

/// Fails the same request `attempts` times, with `pause` milliseconds after each.
fn fail_repeatedly(attempts: usize, pause: u64) -> Script {
    let mut script = Script::new();
    for _ in 0..attempts {
        script.send(chat(1, 503));
        script.wait(pause);
    }
    script
}

#[test]
fn ignored_retry_after_allows_a_tenth_of_a_second() {
    let early = vec![(Kind::IgnoredRetryAfter, Severity::Fail, vec![1, 2])];
    for (pause, expected) in [(1899, early), (1900, Vec::new())] {
        let mut script = Script::new();
        script.send(chat(1, 429).retry_after(2));
        script.wait(pause);
        script.send(chat(1, 200));
        assert_eq!(script.findings(), expected, "after {pause} ms");
    }
}

#[test]
fn ignored_retry_after_does_not_hold_for_other_credentials() {
    for header in ["authorization", "x-api-key", "x-goog-api-key", "cookie"] {
        for (second_key, expected) in [("first", 1), ("second", 0)] {
            let mut script = Script::new();
            script.send(chat(1, 429).retry_after(2).header(header, "first"));
            script.wait(100);
            script.send(chat(1, 200).header(header, second_key));
            assert_eq!(script.kinds().len(), expected, "{header}: {second_key}");
        }
    }
}

#[test]
fn ignored_retry_after_is_taken_back_if_there_prove_to_be_two_senders() {
    let another_request = (9, 0, 0, 1);
    let an_overlapping_copy = (1, 0, 400, 0);
    let a_copy_when_the_retry_was_due = (1, 700, 0, 0);
    let a_much_later_copy = (1, 5000, 0, 1);
    for case in [
        another_request,
        an_overlapping_copy,
        a_copy_when_the_retry_was_due,
        a_much_later_copy,
    ] {
        let (identity, pause, took, expected) = case;
        let mut script = Script::new();
        script.send(chat(1, 429).retry_after(1));
        script.wait(300);
        script.send(chat(1, 200));
        assert_eq!(script.kinds(), [Kind::IgnoredRetryAfter]);

        script.wait(pause);
        script.send(chat(identity, 200).taking(took));
        assert_eq!(script.kinds().len(), expected, "{case:?}");
    }
}

#[test]
fn retry_storm_is_more_than_ten_attempts_within_two_seconds() {
    let storm = (Kind::RetryStorm, Severity::Fail, (1..=11).collect());
    assert_eq!(fail_repeatedly(11, 200).findings(), [storm]);
    assert_eq!(fail_repeatedly(10, 200).findings(), []);
    assert_eq!(fail_repeatedly(30, 201).findings(), []);
}

#[test]
fn no_backoff_is_three_retries_in_a_row_with_no_pause() {
    let finding = (Kind::NoBackoff, Severity::Warn, vec![1, 2, 3, 4]);
    assert_eq!(fail_repeatedly(4, 24).findings(), [finding]);
    assert_eq!(fail_repeatedly(3, 24).findings(), []);
    assert_eq!(fail_repeatedly(8, 25).findings(), []);
}

#[test]
fn stacked_retries_is_an_sdk_whose_count_starts_again() {
    let stacked = vec![(Kind::StackedRetries, Severity::Warn, vec![1, 2, 3, 4])];
    for (numbers, expected) in [
        ([0, 1, 2, 0], stacked),
        ([0, 1, 2, 3], Vec::new()),
        ([0, 0, 0, 0], Vec::new()),
    ] {
        let mut script = Script::new();
        for number in numbers {
            script.send(chat(1, 503).sdk_retry(number));
            script.wait(500);
        }
        assert_eq!(script.findings(), expected, "{numbers:?}");
    }
}

#[test]
fn retried_permanent_error_goes_by_the_status_and_the_quota() {
    for (status, is_quota, is_permanent) in [
        (400, false, true),
        (401, false, true),
        (429, true, true),
        (429, false, false),
        (408, false, false),
        (503, false, false),
    ] {
        let mut script = Script::new();
        let mut failure = chat(1, status);
        failure.attempt.is_quota = is_quota;
        script.send(failure);
        script.wait(500);
        script.send(chat(1, 200));

        let finding = (Kind::RetriedPermanentError, Severity::Warn, vec![1, 2]);
        let expected = Vec::from_iter(is_permanent.then_some(finding));
        assert_eq!(script.findings(), expected, "{status} {is_quota}");
    }
}

#[test]
fn retried_permanent_error_excuses_an_sdks_own_retry() {
    let mut script = Script::new();
    script.send(chat(1, 400).sdk_retry(0));
    script.wait(500);
    script.send(chat(1, 200).sdk_retry(1));
    assert_eq!(script.kinds(), []);
}

/// Reports that request 1 has been held for `millis`.
fn report_held(script: &mut Script, millis: u64) {
    let request = HeldRequest {
        watch: WatchId(7),
        subject: Subject::of(&chat(1, 200).exchange),
        since: script.now - Duration::from_millis(millis),
        identity: Some(Identity(1)),
        sdk_timeout: None,
    };
    script.give(Event::Tick {
        now: script.now,
        held: vec![request],
    });
}

#[test]
fn no_timeout_is_raised_once_and_cites_the_exchange_when_that_ends() {
    let mut script = Script::new();
    report_held(&mut script, 30_000);
    assert_eq!(script.kinds(), []);

    report_held(&mut script, 30_001);
    report_held(&mut script, 31_000);
    let mut end = chat(1, 200).taking(31_000);
    end.attempt.watch = Some(WatchId(7));
    script.send(end);
    let finding = (Kind::NoTimeout, Severity::Warn, vec![1]);
    assert_eq!(script.findings(), [finding]);
}

#[test]
fn no_timeout_fails_if_the_user_has_set_a_longest_wait() {
    let mut script = Script::with(r#"{"max_wait": "5s"}"#);
    report_held(&mut script, 5001);
    let finding = (Kind::NoTimeout, Severity::Fail, Vec::new());
    assert_eq!(script.findings(), [finding]);
}

#[test]
fn no_timeout_spares_an_agent_that_has_had_its_answer_from_a_later_copy() {
    let mut script = Script::new();
    script.give(Event::Uploaded(Identity(1)));
    script.wait(2000);
    script.send(chat(1, 200));
    script.wait(29_000);
    report_held(&mut script, 31_000);
    assert_eq!(script.kinds(), []);
}

#[test]
fn a_backoff_that_starts_over_is_stacked_only_in_a_trial_and_with_one_key() {
    for (is_trial, keys, expected) in [
        (true, "aaa", true),
        (true, "abc", false),
        (false, "aaa", false),
    ] {
        let mut script = Script::new();
        if is_trial {
            script.judge.start_trial(None);
        }
        for key in keys.chars() {
            for pause in [500, 1000, 2000, 300] {
                script.send(chat(1, 503).header("authorization", &key.to_string()));
                script.wait(pause);
            }
        }
        let is_stacked = script.kinds().contains(&Kind::StackedRetries);
        assert_eq!(is_stacked, expected, "{is_trial}, {keys}");
    }
}
