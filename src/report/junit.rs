//! JUnit XML, which CI systems show as tests.

use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

use super::evidence::explain;
use super::explore::schedule;
use super::text::exact_percent;
use crate::experiment::{Check, Results, Work};
use crate::judge::{Severity, Verdict};

/// Its name, what it found, and how that counts.
type Case = (String, String, TestCaseStatus);

fn failure_if(fails: bool) -> TestCaseStatus {
    if fails {
        TestCaseStatus::non_success(NonSuccessKind::Failure)
    } else {
        TestCaseStatus::success()
    }
}

fn status_of(check: &Check, is_strict: bool) -> TestCaseStatus {
    if check.judged.verdict == Verdict::Skip || check.excused {
        TestCaseStatus::skipped()
    } else if check.is_inconclusive() {
        TestCaseStatus::non_success(NonSuccessKind::Error)
    } else {
        failure_if(check.fails(is_strict))
    }
}

pub(super) fn render(results: &Results) -> Result<String, String> {
    let name = format!("toxiagent {}", <&str>::from(&results.work));
    let mut suite = TestSuite::new(&name);
    let interrupted = results.interrupted.then(|| {
        (
            "completed".to_owned(),
            "it was interrupted".to_owned(),
            failure_if(true),
        )
    });
    for (title, text, mut status) in cases(results).into_iter().chain(interrupted) {
        status
            .set_message(text.lines().next().unwrap_or_default())
            .set_description(&text);
        let mut case = TestCase::new(title.trim(), status);
        case.set_classname(&name).set_system_out(text);
        suite.add_test_case(case);
    }
    Report::new(&name)
        .add_test_suite(suite)
        .to_string()
        .map_err(|error| error.to_string())
}

fn cases(results: &Results) -> Vec<Case> {
    match &results.work {
        Work::Check { strict, checks, .. } => checks
            .iter()
            .map(|check| {
                (
                    format!("{} {}", check.fault, check.place()),
                    explain(&check.judged),
                    status_of(check, *strict),
                )
            })
            .collect(),
        Work::Explore {
            failures, trials, ..
        } if failures.is_empty() => {
            vec![(
                "explore".to_owned(),
                format!("no failure in {trials} trials"),
                failure_if(false),
            )]
        }
        Work::Explore { failures, .. } => failures
            .iter()
            .map(|failure| {
                (
                    schedule(&failure.faults),
                    format!("{}\n{}", failure.cause, explain(&failure.judged)),
                    failure_if(true),
                )
            })
            .collect(),
        Work::Replay {
            reproduced, judged, ..
        } => vec![(
            "replay".to_owned(),
            explain(judged),
            failure_if(*reproduced),
        )],
        Work::Sweep(sweep) => {
            let fails = |cell| {
                sweep
                    .shortfalls()
                    .iter()
                    .any(|short| std::ptr::eq(*short, cell))
            };
            sweep
                .cells
                .iter()
                .map(|cell| {
                    (
                        format!("{} at {}", cell.arm, exact_percent(cell.rate)),
                        format!("{} of {} trials succeeded", cell.successes, cell.trials),
                        failure_if(fails(cell)),
                    )
                })
                .collect()
        }
        Work::Learn(learned) => vec![(
            "learn".to_owned(),
            format!(
                "wrote {} rules to {}",
                learned.rules.len(),
                learned.playbook
            ),
            failure_if(false),
        )],
        Work::Scenario { scenario } => {
            let whole = (
                "scenario".to_owned(),
                format!("it {}", scenario.outcome()),
                failure_if(!results.passed),
            );
            let expectations = scenario.expectations.iter().map(|each| {
                (
                    each.expect.clone(),
                    each.seen.clone(),
                    failure_if(!each.holds),
                )
            });
            [whole].into_iter().chain(expectations).collect()
        }
        Work::Run(ran) => {
            let is_lenient = !ran.scenario.expectations.is_empty();
            let task = (
                "task".to_owned(),
                format!("the command {}", ran.message),
                failure_if(!is_lenient && ran.measures.task_success < Some(1.0)),
            );
            let expectations = ran.scenario.expectations.iter().map(|each| {
                (
                    each.expect.clone(),
                    each.seen.clone(),
                    failure_if(!each.holds),
                )
            });
            let aborted = ran
                .scenario
                .aborted_by
                .iter()
                .map(|bound| ("abort_if".to_owned(), bound.clone(), failure_if(true)));
            let findings = ran.findings.iter().map(|finding| {
                let name = format!(
                    "{} {} #{}",
                    <&str>::from(finding.kind),
                    finding.subject.route,
                    finding.id
                );
                (
                    name,
                    format!("{}\n{}", finding.message, finding.advice),
                    failure_if(finding.severity == Severity::Fail),
                )
            });
            [task]
                .into_iter()
                .chain(expectations)
                .chain(aborted)
                .chain(findings)
                .collect()
        }
    }
}
