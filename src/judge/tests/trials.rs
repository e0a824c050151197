//! The findings that need a whole trial, and its healthy runs or its control.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use super::script::{Script, Step, chat, faulted, tool};
use crate::judge::baseline::Healthy;
use crate::judge::evidence::{Control, Expects, IntendedFault, Run};
use crate::judge::findings::{Kind, Severity};
use crate::judge::process::{End, ProcessOutcome};
use crate::judge::state::TrialRecord;
use crate::judge::verdict::{TrialEvidence, assess};
use crate::traffic::{CallEnding, Exchange, Traits};

/// A run whose first call ends as `ending` says.
struct Played {
    exchanges: Vec<(Arc<Exchange>, Traits)>,
    calls: HashMap<u64, (CallEnding, u32)>,
    record: TrialRecord,
    process: ProcessOutcome,
}

impl Played {
    fn new(steps: Vec<(Step, Traits)>, ending: CallEnding, code: i32, stdout: &str) -> Self {
        let mut script = Script::with(r#"{"deep": true}"#);
        script.judge.start_trial(None);
        let mut exchanges = Vec::new();
        for (step, traits) in steps {
            exchanges.push((Arc::new(script.send(step)), traits));
            script.wait(500);
        }
        script.exit(code == 0, stdout);
        Self {
            exchanges,
            calls: HashMap::from([(1, (ending, 1))]),
            record: script.judge.take_record(),
            process: ProcessOutcome {
                end: End::Exited(code),
                stdout: stdout.to_owned(),
                stderr: String::new(),
                left_out: 0,
                is_stdout_cut: false,
                has_gap: false,
                duration: Duration::ZERO,
                verified: None,
            },
        }
    }

    fn as_run(&self) -> Run<'_> {
        Run {
            exchanges: &self.exchanges,
            calls: &self.calls,
            transcript: &self.record.transcript,
            process: &self.process,
        }
    }

    fn findings(
        &self,
        expects: Expects,
        healthy: Option<&Healthy>,
        controls: &[(&Control, Run<'_>)],
    ) -> Vec<(Kind, Severity)> {
        let evidence = TrialEvidence {
            run: self.as_run(),
            findings: Vec::new(),
            healthy,
            usual_output: None,
            offered_tools: 0,
            has_max_wait: false,
        };
        let fault = IntendedFault {
            toxic: "fault".to_owned(),
            expects,
            description: String::new(),
            reason: String::new(),
            is_quirk: false,
            is_one_of_modes: false,
            closes_session: false,
            changes_json: false,
            sends_empty_block: false,
            opposite_answer: None,
        };
        let findings = assess(evidence, &[fault], controls).unwrap().findings;
        let kinds = findings.iter().map(|each| (each.kind, each.severity));
        kinds.collect()
    }
}

fn plain(step: Step) -> (Step, Traits) {
    (step, Traits::default())
}

#[test]
fn an_agent_that_exits_0_with_no_answer_and_no_new_word_has_swallowed_the_error() {
    let run = || {
        Played::new(
            vec![plain(chat(1, 200))],
            CallEnding::Ok,
            0,
            "Go\nIt costs 5",
        )
    };
    let [first, second] = [run().record, run().record];
    let transcripts = [&first.transcript, &second.transcript];
    let healthy = first
        .learned
        .clone()
        .merged(second.learned.clone(), transcripts);

    let swallowed = vec![(Kind::SwallowedError, Severity::Fail)];
    for (stdout, expected) in [("Go", swallowed), ("Go\nFehler", Vec::new())] {
        let steps = vec![plain(faulted(chat(1, 503)))];
        let trial = Played::new(steps, CallEnding::GivenUp, 0, stdout);
        assert_eq!(trial.findings(Expects::Stop, Some(&healthy), &[]), expected);
    }
}

#[test]
fn a_fallback_that_only_the_control_reaches_is_a_missed_one() {
    let stopping = |status| {
        let steps = vec![plain(faulted(chat(1, status)))];
        Played::new(steps, CallEnding::GivenUp, 1, "")
    };
    let steps = vec![
        plain(faulted(chat(1, 503))),
        plain(chat(2, 200).model("small")),
    ];
    let falling_back = Played::new(steps, CallEnding::Adapted, 0, "");

    let missed = vec![(Kind::NoFallback, Severity::Fail)];
    for (control, expected) in [(falling_back, missed), (stopping(503), Vec::new())] {
        let controls = [(&Control::OtherError(529), control.as_run())];
        assert_eq!(
            stopping(529).findings(Expects::Fallback, None, &controls),
            expected
        );
    }
}

#[test]
fn a_credential_is_stale_unless_its_source_is_asked_again() {
    let refused = || {
        let traits = Traits {
            credential_source: Some(tool(2, 200).exchange.place()),
            ..Traits::default()
        };
        (faulted(chat(1, 401)), traits)
    };
    let stale = vec![(Kind::StaleCredential, Severity::Warn)];
    let fetching = vec![refused(), plain(tool(2, 200))];
    for (steps, expected) in [(vec![refused()], stale), (fetching, Vec::new())] {
        let trial = Played::new(steps, CallEnding::GivenUp, 1, "");
        assert_eq!(trial.findings(Expects::Refresh, None, &[]), expected);
    }
}

#[test]
fn a_session_is_stale_unless_a_later_request_goes_without_it() {
    let stale = vec![(Kind::StaleSession, Severity::Warn)];
    for (has_session, expected) in [(true, stale), (false, Vec::new())] {
        let traits = Traits {
            has_session,
            ..Traits::default()
        };
        let steps = vec![plain(faulted(tool(1, 404))), (tool(2, 200), traits)];
        let trial = Played::new(steps, CallEnding::Adapted, 0, "");
        assert_eq!(trial.findings(Expects::NewSession, None, &[]), expected);
    }
}
