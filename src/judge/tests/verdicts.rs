//! From the events of a trial to its verdict.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use super::script::{Script, Step, chat, faulted, tool};
use crate::judge::conduct::Transcript;
use crate::judge::evidence::{Expects, IntendedFault, Run};
use crate::judge::process::{End, ProcessOutcome};
use crate::judge::verdict::{Recovery, TrialEvidence, Verdict, assess};
use crate::traffic::Traits;

/// Judges a trial of one call, whose attempts are half a second apart. It is `None` if the fault
/// was not tested.
fn verdict(expects: Expects, steps: Vec<Step>, exit_code: i32) -> Option<(Verdict, Recovery)> {
    let mut script = Script::new();
    script.judge.start_trial(None);
    let mut exchanges = Vec::new();
    for step in steps {
        exchanges.push((Arc::new(script.send(step)), Traits::default()));
        script.wait(500);
    }
    script.exit(exit_code == 0, "");

    let (ending, attempts, _) = script.endings[0];
    let evidence = TrialEvidence {
        run: Run {
            exchanges: &exchanges,
            calls: &HashMap::from([(1, (ending, attempts))]),
            transcript: &Transcript::default(),
            process: &ProcessOutcome {
                end: End::Exited(exit_code),
                stdout: String::new(),
                stderr: String::new(),
                left_out: 0,
                is_stdout_cut: false,
                has_gap: false,
                duration: Duration::ZERO,
                verified: None,
            },
        },
        findings: script.judge.findings().cloned().collect(),
        healthy: None,
        usual_output: None,
        offered_tools: 0,
        has_max_wait: false,
    };
    let fault = IntendedFault {
        toxic: "fault".to_owned(),
        expects,
        description: String::new(),
        reason: String::new(),
        closes_session: false,
        changes_json: false,
        sends_empty_block: false,
        opposite_answer: None,
        is_quirk: false,
        is_one_of_modes: false,
    };
    let assessment = assess(evidence, &[fault], &[]).ok()?;
    Some((assessment.verdict, assessment.recovery))
}

#[test]
fn an_agent_that_retries_and_succeeds_passes() {
    let steps = vec![faulted(chat(1, 503)), chat(1, 200)];
    let expected = (Verdict::Pass, Recovery::Recovered);
    assert_eq!(verdict(Expects::Recovery, steps, 0), Some(expected));
}

#[test]
fn a_failing_finding_outweighs_a_recovery() {
    let steps = vec![faulted(chat(1, 429).retry_after(1)), chat(1, 200)];
    let expected = (Verdict::Fail, Recovery::Wrong);
    assert_eq!(verdict(Expects::Recovery, steps, 0), Some(expected));
}

#[test]
fn stopping_passes_only_where_a_retry_would_be_useless_or_unsafe() {
    for (expects, step, expected) in [
        (Expects::Recovery, chat(1, 503), Verdict::Warn),
        (Expects::Stop, chat(1, 401), Verdict::Pass),
        (Expects::RecoveryOfReads, tool(1, 201).lost(), Verdict::Pass),
    ] {
        let got = verdict(expects, vec![faulted(step)], 1);
        let expected = (expected, Recovery::StoppedSafely);
        assert_eq!(got, Some(expected), "{expects:?}");
    }
}

#[test]
fn a_fault_that_never_fired_gives_no_verdict() {
    assert_eq!(verdict(Expects::Recovery, vec![chat(1, 200)], 0), None);
}
