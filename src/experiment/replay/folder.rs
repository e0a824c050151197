//! `replay DIR`: finds the failures of a results folder, and gathers how each one's replay ended.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use crate::experiment::judged::Judged;
use crate::experiment::results::{Check, Replayed, Results, Work};
use crate::judge::Verdict;

const NOT_REPLAYED: &str = "Run the experiment again to see whether it is fixed.";

/// A failure that an earlier experiment found.
pub(crate) struct Recorded {
    /// The fault and its route, or the trial.
    pub(crate) name: String,
    /// A failure that comes without a fault, or that only two trials together show, has none.
    pub(crate) file: Option<PathBuf>,
    message: String,
    is_known: bool,
    /// It is from a check with `--strict`, which a warning fails too.
    is_strict: bool,
}

impl Recorded {
    /// The failures that `results` list, with their replay files in `folder`.
    pub(crate) fn all(results: &Results, folder: &Path) -> Result<Vec<Self>, String> {
        // The folder may have been moved, or come from a CI job, so only a file's name counts.
        let inside = |folder: &Path, stored: &Option<String>| {
            let name = Path::new(stored.as_ref()?).file_name()?;
            Some(folder.join(name))
        };
        let mut failures = Vec::new();
        match &results.work {
            Work::Check { strict, checks, .. } => {
                // What the check left untested is listed too, or the folder would pass for sound.
                let counts = |check: &&Check| check.is_failure(*strict) || check.is_inconclusive();
                for check in checks.iter().filter(counts) {
                    let file = inside(folder, &check.judged.replay);
                    let name = format!("{} {}", check.fault, check.place());
                    failures.push(Self {
                        name: name.trim_end().to_owned(),
                        file: file.filter(|_| !check.is_inconclusive()),
                        message: check.judged.message.clone(),
                        is_known: check.excused,
                        is_strict: *strict,
                    });
                }
            }
            Work::Explore {
                failures: found, ..
            } => {
                for failure in found {
                    let faults: Vec<_> = failure.faults.iter().map(|each| &*each.fault).collect();
                    failures.push(Self {
                        name: faults.join(" + "),
                        file: inside(folder, &failure.judged.replay),
                        message: failure.judged.message.clone(),
                        is_known: false,
                        is_strict: false,
                    });
                }
            }
            Work::Sweep(sweep) => {
                for row in &sweep.rows {
                    let Some(message) = &row.failure else {
                        continue;
                    };
                    // The results of merged shards name files in the shards' own folders.
                    let own = inside(&folder.join("replays"), &row.replay);
                    let own = own.filter(|file| file.exists());
                    failures.push(Self {
                        name: format!("{} at {}, trial {}", row.arm, row.rate, row.trial),
                        file: own.or(row.replay.as_ref().map(PathBuf::from)),
                        message: message.clone(),
                        is_known: false,
                        is_strict: false,
                    });
                }
            }
            other => {
                return Err(format!(
                    "{} has results of the kind `{}`, which have no replay files: name the folder \
                     of a `check`, `sweep` or `explore`",
                    folder.display(),
                    <&str>::from(other)
                ));
            }
        }
        Ok(failures)
    }
}

/// How many warnings [`Recorded::all`] leaves out, since their check was not strict.
pub(crate) fn warnings_left_out(results: &Results) -> usize {
    let Work::Check {
        strict: false,
        checks,
        ..
    } = &results.work
    else {
        return 0;
    };
    let verdicts = checks.iter().map(|check| check.judged.verdict);
    verdicts.filter(|verdict| *verdict == Verdict::Warn).count()
}

/// The results of a folder's replays, which grow as each one ends.
pub(crate) struct Tally {
    results: Results,
    replays: Vec<Replayed>,
    hosts: HashSet<String>,
}

impl Tally {
    pub(crate) fn new(command: &[String], seed: u64) -> Self {
        let replays = Vec::new();
        Self {
            results: Results::of_command(command, seed, Work::Replays { replays }),
            replays: Vec::new(),
            hosts: HashSet::new(),
        }
    }

    /// `ended` has the results of the failure's replay.
    pub(crate) fn add(&mut self, failure: &Recorded, ended: Results) {
        let Work::Replay {
            reproduced,
            mut judged,
            ..
        } = ended.work
        else {
            return;
        };
        for entry in ended.unreached {
            if self.hosts.insert(entry.host.clone()) {
                self.results.unreached.push(entry);
            }
        }
        let unrecorded = &mut self.results.unrecorded;
        unrecorded.answered_by_mock += ended.unrecorded.answered_by_mock;
        unrecorded.refused += ended.unrecorded.refused;
        self.results.replay_flags = ended.replay_flags;
        judged.replay = failure.file.as_ref().map(|file| file.display().to_string());
        let still_fails = reproduced || (failure.is_strict && judged.verdict == Verdict::Warn);
        self.push(failure, Some(still_fails), *judged);
    }

    /// For a failure whose replay proved nothing, or that has no file to replay.
    pub(crate) fn add_untested(&mut self, failure: &Recorded, cause: &str) {
        self.push(failure, None, Judged::untested(cause, NOT_REPLAYED));
    }

    fn push(&mut self, failure: &Recorded, reproduced: Option<bool>, judged: Judged) {
        self.replays.push(Replayed {
            name: failure.name.clone(),
            recorded: failure.message.clone(),
            reproduced,
            excused: failure.is_known,
            judged,
        });
    }

    pub(crate) fn finish(self, interrupted: bool) -> Results {
        let is_settled = |replayed: &Replayed| replayed.excused || replayed.is_fixed();
        let mut results = self.results;
        results.passed = !interrupted && self.replays.iter().all(is_settled);
        results.interrupted = interrupted;
        results.work = Work::Replays {
            replays: self.replays,
        };
        results
    }
}
