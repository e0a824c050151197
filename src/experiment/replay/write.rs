//! Writes a replay file from a trial that has failed.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::file::{KIND, Replay, VERSION, is_plain_stop, portable, schedule};
use crate::experiment::baseline::Baseline;
use crate::experiment::context::{Experiment, Stopped};
use crate::experiment::files::write_json;
use crate::experiment::judged::Judged;
use crate::experiment::plan::PlannedFault;
use crate::experiment::trial::Trial;
use crate::judge::{Expects, Severity, Verdict};
use crate::playbook::PlaybookSpec;
use crate::traffic::{REDACTED, Redactor};

/// Writes the replay files of one experiment.
pub(in crate::experiment) struct Replays<'a> {
    experiment: &'a Experiment,
    names: HashSet<String>,
}

impl<'a> Replays<'a> {
    pub(in crate::experiment) fn new(experiment: &'a Experiment) -> Self {
        Self {
            experiment,
            names: HashSet::new(),
        }
    }

    /// Gives the file's path. If the file would not be whole, there is none, and the experiment
    /// ends in an error once it has reported its verdicts.
    pub(in crate::experiment) fn write(
        &mut self,
        name: &str,
        baseline: &Baseline,
        trial: &Trial,
        plan: &[PlannedFault],
        judged: &Judged,
    ) -> Result<Option<String>, Stopped> {
        let experiment = self.experiment;
        let recording_error = trial.seen.recording_error.as_ref();
        if let Some(cause) = recording_error.or(baseline.seen.recording_error.as_ref()) {
            let error = format!(
                "no replay file was written for {name}, since the model's replies could not all \
                 be recorded: {cause}"
            );
            experiment.replay_error.lock().get_or_insert(error);
            return Ok(None);
        }
        let setup = &trial.setup;
        // A fixed agent asks what the failing one never got to, and the healthy run has those
        // replies. A replay runs the controls again too.
        let mut replies = trial.seen.replies.clone();
        let of_controls = judged
            .control_replies
            .iter()
            .map(|(proxy, takes)| (proxy, takes));
        for (proxy, usual) in baseline.seen.replies.iter().chain(of_controls) {
            let own = replies.entry(proxy.clone()).or_default();
            let missing: Vec<_> = usual
                .iter()
                .filter(|take| own.iter().all(|other| other["request"] != take["request"]))
                .cloned()
                .collect();
            own.extend(missing);
        }
        let playbook = setup
            .playbook
            .as_ref()
            .map(|playbook| playbook.spec.clone());
        let has_credentials =
            |spec: &PlaybookSpec| spec.rules.iter().any(|rule| rule.upstream.is_some());
        let replay = Replay {
            version: VERSION,
            kind: KIND.to_owned(),
            message: judged.message.clone(),
            verdict: judged.verdict,
            is_mended_by_stop: judged.verdict == Verdict::Warn && !is_plain_stop(trial, judged),
            task_failed: !trial.outcome.succeeded()
                && judged.verdict == Verdict::Fail
                && judged
                    .findings
                    .iter()
                    .all(|finding| finding.severity != Severity::Fail),
            needs_verify: trial.outcome.verified == Some(false),
            needs_playbook: playbook.as_ref().is_some_and(has_credentials),
            needs_workdir: experiment.workdir.is_some(),
            needs_attach: experiment.attached.is_some(),
            mcp_commands: experiment.mcp_commands.clone(),
            seed: setup.seed,
            trial: setup.number,
            faults: plan.to_vec(),
            toxics: setup.toxics.clone(),
            schedule: schedule(&trial.seen),
            probe: setup.probe,
            max_wait: experiment.config.findings.max_wait,
            playbook: playbook.filter(|spec| !has_credentials(spec)),
            // Every trial has a proxy for standard input, so only its routes are worth keeping.
            proxies: experiment
                .config
                .proxies
                .iter()
                .filter(|proxy| !proxy.is_stdio() || !proxy.routes.is_empty())
                .map(portable)
                .collect(),
            usual_output: baseline.output.clone().filter(|_| {
                plan.iter()
                    .any(|planned| planned.expects() == Expects::NoDifference)
            }),
            healthy: (**setup.healthy.as_ref().unwrap_or(&baseline.healthy)).clone(),
            replies,
        };
        let name = crate::toxics::free_name(name.to_owned(), |name| self.names.contains(name));
        let path = experiment.out.join(format!("{name}.json"));
        self.names.insert(name);
        let mut file = json!(replay);
        Redactor::default().json(&mut file);
        match_any_credential(&mut file, false);
        write_json(&path, file).map_err(Stopped::Usage)?;
        Ok(Some(path.display().to_string()))
    }
}

/// A `match` whose credential has been blanked would match nothing, so it gets a wildcard in its
/// place.
fn match_any_credential(value: &mut Value, is_in_match: bool) {
    match value {
        Value::String(glob) if is_in_match => *glob = glob.replace(REDACTED, "*"),
        Value::Array(items) => {
            for item in items {
                match_any_credential(item, is_in_match);
            }
        }
        Value::Object(members) => {
            for (key, member) in members {
                match_any_credential(member, (is_in_match && key != "body") || key == "match");
            }
        }
        _ => {}
    }
}
