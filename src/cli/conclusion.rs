//! Shows and writes an experiment's results, and gives its exit code.

use std::path::{Path, PathBuf};

use super::exit::{Exit, Outcome};
use super::terminal;
use crate::experiment::{Results, Work};
use crate::report;
use crate::toxics::free_name;

pub(super) fn conclude(results: &Results, out: &Path) -> Outcome {
    terminal::say_verdicts(&report::summary(results));
    terminal::annotate(results);
    report::write(results, out).map_err(Exit::Usage)?;
    terminal::say(&format!(
        "seed {}, report: {}",
        results.seed,
        out.join("report.html").display()
    ));
    match (results.interrupted, results.passed) {
        (true, _) => Err(Exit::Interrupted),
        (_, true) => Ok(()),
        _ if results.is_inconclusive() => {
            let why = match results.work {
                Work::Replays { .. } => "not every failure could be replayed, so the result",
                _ => "part of the agent went untested, so the check",
            };
            Err(Exit::Invalid(format!("{why} is inconclusive")))
        }
        (_, false) => Err(Exit::NotPassed),
    }
}

/// Made now, so that one that cannot be is known before any trial has run.
pub(super) fn out_folder(given: Option<PathBuf>) -> Result<PathBuf, Exit> {
    let by_time = || {
        let runs = Path::new(".toxiagent/runs");
        let time = jiff::Timestamp::now().strftime("%Y%m%d-%H%M%S").to_string();
        let _ = std::fs::create_dir_all(runs);
        let is_taken = |name: &str| {
            std::fs::create_dir(runs.join(name))
                .is_err_and(|error| error.kind() == std::io::ErrorKind::AlreadyExists)
        };
        runs.join(free_name(time, is_taken))
    };
    let out = given.unwrap_or_else(by_time);
    std::fs::create_dir_all(&out).map_err(|error| {
        Exit::Usage(format!("cannot make the folder {}: {error}", out.display()))
    })?;
    Ok(out)
}
