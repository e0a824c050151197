//! Results as a list of tests, which is how CI systems show them.

use super::evidence::explain;
use super::explore::schedule;
use super::text::exact_percent;
use crate::experiment::{Check, Failure, Ran, Replayed, Results, Sweep, Work};
use crate::judge::{Severity, Verdict};
use crate::scenario::Report;

pub(super) struct TestCase {
    pub(super) name: String,
    /// What it found.
    pub(super) text: String,
    pub(super) status: Status,
}

#[derive(Clone, Copy)]
pub(super) enum Status {
    Passed,
    Failed,
    Untested,
    Skipped,
}

impl TestCase {
    fn new(name: impl Into<String>, text: impl Into<String>, fails: bool) -> Self {
        Self {
            name: name.into(),
            text: text.into(),
            status: if fails {
                Status::Failed
            } else {
                Status::Passed
            },
        }
    }
}

pub(super) fn cases(results: &Results) -> Vec<TestCase> {
    let mut cases = match &results.work {
        Work::Check { strict, checks, .. } => {
            let cases = checks.iter().map(|check| of_check(check, *strict));
            cases.collect()
        }
        Work::Explore {
            failures, trials, ..
        } if failures.is_empty() => {
            let text = format!("no failure in {trials} trials");
            vec![TestCase::new("explore", text, false)]
        }
        Work::Explore { failures, .. } => failures.iter().map(of_failure).collect(),
        Work::Replay {
            reproduced, judged, ..
        } => vec![TestCase::new("replay", explain(judged), *reproduced)],
        Work::Replays { replays } => replays.iter().map(of_replay).collect(),
        Work::Sweep(sweep) => of_sweep(sweep),
        Work::Learn(learned) => {
            let count = learned.rules.len();
            let text = format!("wrote {count} rules to {}", learned.playbook);
            vec![TestCase::new("learn", text, false)]
        }
        Work::Scenario { scenario } => {
            let text = format!("it {}", scenario.outcome());
            let mut cases = vec![TestCase::new("scenario", text, !results.passed)];
            cases.extend(of_expectations(scenario));
            cases
        }
        Work::Run(ran) => of_run(ran),
    };
    if results.interrupted {
        cases.push(TestCase::new("completed", "it was interrupted", true));
    }
    cases
}

fn of_check(check: &Check, is_strict: bool) -> TestCase {
    let name = format!("{} {}", check.fault, check.place());
    let mut case = TestCase::new(name, explain(&check.judged), check.fails(is_strict));
    if check.judged.verdict == Verdict::Skip || check.excused {
        case.status = Status::Skipped;
    } else if check.is_inconclusive() {
        case.status = Status::Untested;
    }
    case
}

fn of_failure(failure: &Failure) -> TestCase {
    let text = format!("{}\n{}", failure.cause, explain(&failure.judged));
    TestCase::new(schedule(&failure.faults), text, true)
}

fn of_replay(replayed: &Replayed) -> TestCase {
    TestCase {
        name: replayed.name.clone(),
        text: explain(&replayed.judged),
        status: match replayed.reproduced {
            Some(false) => Status::Passed,
            _ if replayed.excused => Status::Skipped,
            Some(true) => Status::Failed,
            None => Status::Untested,
        },
    }
}

fn of_sweep(sweep: &Sweep) -> Vec<TestCase> {
    let shortfalls = sweep.shortfalls();
    let cases = sweep.cells.iter().map(|cell| {
        let name = format!("{} at {}", cell.arm, exact_percent(cell.rate));
        let text = format!("{} of {} trials succeeded", cell.successes, cell.trials);
        let fails = shortfalls.iter().any(|short| std::ptr::eq(*short, cell));
        TestCase::new(name, text, fails)
    });
    cases.collect()
}

fn of_expectations(scenario: &Report) -> impl Iterator<Item = TestCase> {
    let expectations = scenario.expectations.iter();
    expectations.map(|each| TestCase::new(&each.expect, &each.seen, !each.holds))
}

fn of_run(ran: &Ran) -> Vec<TestCase> {
    let is_lenient = !ran.scenario.expectations.is_empty();
    let has_failed = !is_lenient && ran.measures.task_success < Some(1.0);
    let text = format!("the command {}", ran.message);
    let mut cases = vec![TestCase::new("task", text, has_failed)];
    cases.extend(of_expectations(&ran.scenario));
    if let Some(bound) = &ran.scenario.aborted_by {
        cases.push(TestCase::new("abort_if", bound, true));
    }
    for finding in &ran.findings {
        let kind = <&str>::from(finding.kind);
        let name = format!("{kind} {} #{}", finding.subject.route, finding.id);
        let text = format!("{}\n{}", finding.message, finding.advice);
        let fails = finding.severity == Severity::Fail;
        cases.push(TestCase::new(name, text, fails));
    }
    cases
}
