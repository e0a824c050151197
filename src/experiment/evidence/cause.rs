//! Why a trial failed, in words that are the same for all the trials that failed in that way.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::healthy::HealthyRun;
use crate::experiment::trial::Trial;
use crate::judge::{End, Finding, Severity};

/// A word with four digits or more, which is an id or a time, or else a number by itself.
static VARYING: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?:\S*[0-9]){4}\S*|\b[0-9]+\b").expect("the pattern is a valid constant")
});

/// `verdict` stands where the trial exited 0 with no failing finding.
pub(in crate::experiment) fn cause_of(
    trial: &Trial,
    findings: &[Finding],
    verdict: &str,
    healthy: &HealthyRun,
) -> String {
    let is_failure = |finding: &&Finding| finding.severity == Severity::Fail;
    if let Some(finding) = findings.iter().find(is_failure) {
        let kind = <&str>::from(finding.kind);
        return format!("{kind} on {}", finding.subject.route);
    }
    match trial.outcome.end {
        End::Exited(0) => verdict.to_owned(),
        end @ End::Exited(_) => {
            let said = healthy.last_words_of(&trial.outcome);
            let cause = format!("{end}: {}", without_numbers(&said, trial));
            cause.trim_end_matches([':', ' ']).to_owned()
        }
        End::Signalled => End::Signalled.to_string(),
        _ => "did not end by itself".to_owned(),
    }
}

/// The status of an error that the trial got is part of the cause, and stays.
fn without_numbers(words: &str, trial: &Trial) -> String {
    let has_had = |status: u16| {
        let mut exchanges = trial.seen.exchanges.iter();
        status >= 400 && exchanges.any(|(exchange, _)| exchange.status == Some(status))
    };
    let masked = VARYING.replace_all(words, |found: &Captures<'_>| {
        let is_status = found[0].parse().is_ok_and(has_had);
        if is_status { &found[0] } else { "…" }.to_owned()
    });
    masked.into_owned()
}
