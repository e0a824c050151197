//! JUnit XML, which CI systems show as tests.

use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

use super::cases::{Status, cases};
use crate::experiment::Results;

pub(super) fn render(results: &Results) -> Result<String, String> {
    let name = format!("toxiagent {}", <&str>::from(&results.work));
    let mut suite = TestSuite::new(&name);
    for case in cases(results) {
        let mut status = match case.status {
            Status::Passed => TestCaseStatus::success(),
            Status::Failed => TestCaseStatus::non_success(NonSuccessKind::Failure),
            Status::Untested => TestCaseStatus::non_success(NonSuccessKind::Error),
            Status::Skipped => TestCaseStatus::skipped(),
        };
        status
            .set_message(case.text.lines().next().unwrap_or_default())
            .set_description(&case.text);
        let mut element = TestCase::new(case.name.trim(), status);
        element.set_classname(&name).set_system_out(case.text);
        suite.add_test_case(element);
    }
    Report::new(&name)
        .add_test_suite(suite)
        .to_string()
        .map_err(|error| error.to_string())
}
