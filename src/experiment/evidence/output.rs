//! What a run printed and wrote, cut to a length that people can read.

use std::collections::{BTreeMap, HashSet};

use serde::{Deserialize, Serialize};

use crate::experiment::conversation::MAX_TEXT_LEN;
use crate::experiment::excerpt::kind_of;
use crate::experiment::trial::Trial;
use crate::experiment::workdir::Change;
use crate::judge::{Control, ProcessOutcome, without_terminal_codes};
use crate::traffic::{Comparison, Redactor, shortened};

const MAX_FILES: usize = 10;
/// Fewer lines than this are hardly longer than the note that would stand for them.
const MIN_LEFT_OUT: usize = 3;

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub(crate) struct Output {
    /// Which run it is.
    pub(crate) title: String,
    /// Such as "exited 0".
    pub(crate) ending: String,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
    /// Relative to the results' folder. It has more of both outputs.
    pub(crate) log: String,
}

/// A file that the trial or the healthy run has changed. `None` stands for a run that left it alone.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub(crate) struct ChangedFile {
    pub(crate) path: String,
    pub(crate) in_trial: Option<String>,
    pub(crate) in_healthy_run: Option<String>,
}

impl Output {
    pub(in crate::experiment) fn of(title: &str, outcome: &ProcessOutcome, log: &str) -> Self {
        Self {
            title: title.to_owned(),
            ending: outcome.failure(),
            stdout: readable(&outcome.stdout),
            stderr: readable(&outcome.stderr),
            log: log.to_owned(),
        }
    }

    pub(in crate::experiment) fn of_control(control: &Control, trial: &Trial) -> Self {
        let difference = match control {
            Control::WholeAnswer(_) => "the same words come as a finished answer",
            Control::OppositeAnswer(_) => "the model makes the opposite decision",
            Control::PairedTags => "the reasoning has both of its tags",
            Control::NoResults => "the tool succeeds, and finds nothing",
            Control::UnflaggedError => "the same result is not marked as an error",
            Control::ErrorAsResult => "the error's text comes as a tool's result",
            Control::OtherError(_) => "the model fails with another status",
        };
        let title = format!("Control: {difference}");
        Self::of(&title, &trial.outcome, &trial.log)
    }
}

/// A long output is mostly a log. Its lines that are like earlier ones go first, so that the one
/// line that matters is kept wherever it stands.
fn readable(output: &str) -> String {
    let output = without_terminal_codes(output);
    let output = output.trim_end();
    if output.len() <= MAX_TEXT_LEN {
        return output.to_owned();
    }
    let mut kinds = HashSet::new();
    let lines = output
        .lines()
        .map(|line| (kinds.insert(kind_of(line.as_bytes())), line));
    let lines: Vec<_> = lines.collect();
    let mut thinned = String::new();
    for run in lines.chunk_by(|one, other| one.0 == other.0) {
        let (is_new, _) = run[0];
        if is_new || run.len() < MIN_LEFT_OUT {
            thinned.extend(run.iter().flat_map(|(_, line)| [line, "\n"]));
        } else {
            thinned += &format!("[… {} lines like earlier ones are left out …]\n", run.len());
        }
    }
    shortened(thinned.trim_end(), MAX_TEXT_LEN, &Redactor::default())
}

/// The files to show, and how many more there are.
pub(super) fn changed_files(own: &[Change], usual: &[Change]) -> (Vec<ChangedFile>, usize) {
    let mut texts = BTreeMap::<&str, [Option<&str>; 2]>::new();
    for (run, changes) in [own, usual].into_iter().enumerate() {
        for change in changes {
            texts.entry(&change.path).or_default()[run] = Some(&change.text);
        }
    }
    let mut files: Vec<_> = texts.into_iter().collect();
    files.sort_by_key(|(_, [own, usual])| own == usual);
    let left_out = files.len().saturating_sub(MAX_FILES);
    files.truncate(MAX_FILES);

    let shown = files.into_iter().map(|(path, [own, usual])| {
        let kept = Comparison::new(
            usual.unwrap_or_default(),
            own.unwrap_or_default(),
            MAX_TEXT_LEN,
            &Redactor::default(),
        );
        ChangedFile {
            path: path.to_owned(),
            in_trial: own.and(Some(kept.after)),
            in_healthy_run: usual.and(Some(kept.before)),
        }
    });
    (shown.collect(), left_out)
}
