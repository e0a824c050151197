//! Reads a known-failures file, applies it to a check's rows, and writes it again from them.

use std::collections::HashSet;
use std::path::Path;

use indexmap::IndexSet;
use serde_json::Value;

use super::entry::Entry;
use crate::experiment::faults::Fault;
use crate::experiment::files::write_atomically;
use crate::experiment::results::{Check, Fixed, HEALTHY, Results, Work};
use crate::settings;

const HEADER: &str = "# Failures that `toxiagent check` lets through until they are fixed.\n\
     # `--update-known-failures` rewrites the list, and keeps your comments.\n";

#[derive(Default)]
pub(crate) struct KnownFailures {
    /// In the file's order, so that a rewrite changes only what it has to.
    lines: Vec<Line>,
    /// Why the file cannot be rewritten without loss.
    obstacle: Option<&'static str>,
}

struct Line {
    /// With its line ending.
    text: String,
    entry: Option<Entry>,
}

/// What a check has tried, which decides what it can say of an entry that names none of its rows.
pub(crate) struct Scope<'a> {
    pub(crate) faults: &'a [&'static Fault],
    /// Some of the usual faults were left out. A route that the agent uses only during one of those,
    /// such as a fallback's, then has no rows although it is still there.
    pub(crate) is_partial: bool,
}

impl KnownFailures {
    /// A line for each, as `check` prints them or shorter. A JSON list of such lines, or a
    /// `results.json`, works too.
    pub(crate) fn load(path: &Path) -> Result<Self, String> {
        let bytes = settings::read_file(path).map_err(|error| error.to_string())?;
        let (text, _, is_damaged) = encoding_rs::UTF_8.decode(&bytes);
        let mut known = match serde_json::from_str::<Value>(&text) {
            Ok(json) => Self {
                obstacle: Some("it is JSON: name a text file, such as known-failures.txt"),
                ..Self::parse(path, &as_lines(&json))?
            },
            Err(_) => Self::parse(path, &text)?,
        };
        if is_damaged {
            known.obstacle = Some("it is not UTF-8 text: save it as UTF-8");
        }
        Ok(known)
    }

    /// Like [`Self::load`], for a file that [`Self::update`] is to write. It need not exist yet.
    pub(crate) fn load_for_update(path: &Path) -> Result<Self, String> {
        if !path.exists() {
            return Self::parse(path, HEADER);
        }
        let known = Self::load(path)?;
        match known.obstacle {
            Some(why) => Err(format!("{} cannot be updated, since {why}", path.display())),
            None => Ok(known),
        }
    }

    fn parse(path: &Path, text: &str) -> Result<Self, String> {
        let mut lines = Vec::new();
        let of_any_ending = text.split_inclusive('\n').flat_map(|line| {
            let is_split = |c| c == '\r' && !line.ends_with("\r\n");
            line.split_inclusive(is_split)
        });
        for (number, text) in (1..).zip(of_any_ending) {
            let entry = Entry::parse(text)
                .map_err(|error| format!("{}:{number}: {error}", path.display()))?;
            let text = text.to_owned();
            lines.push(Line { text, entry });
        }
        Ok(Self {
            lines,
            obstacle: None,
        })
    }

    /// Excuses the rows that are listed, and notes the entries that no row needs any more.
    pub(crate) fn apply(&self, results: &mut Results, scope: &Scope<'_>) {
        let Work::Check {
            strict,
            checks,
            fixed,
            ..
        } = &mut results.work
        else {
            return;
        };
        for (index, line) in self.lines.iter().enumerate() {
            let Some(entry) = &line.entry else {
                continue;
            };
            let rows = entry.rows(checks);
            for &row in &rows {
                let check = &mut checks[row];
                check.excused |= entry.excuses(check.judged.verdict);
            }

            let verdicts = || rows.iter().map(|&row| checks[row].judged.verdict);
            let is_fixed = verdicts().all(|verdict| entry.is_fixed_by(verdict, *strict));
            let is_tested = !rows.is_empty() || scope.covers(entry.fault);
            if is_tested && is_fixed && !results.interrupted {
                let place = match rows[..] {
                    [row] => checks[row].place(),
                    _ => entry.rest.clone(),
                };
                fixed.push(Fixed {
                    line: index + 1,
                    fault: entry.fault.to_owned(),
                    route: place,
                    verdict: verdicts().max(),
                });
            }
        }
        results.settle_check();
    }

    /// For after [`Self::apply`]: a note on each entry that names no row, although its fault has
    /// a failure that is not excused. The entry was then most likely meant for that.
    pub(crate) fn near_misses(&self, results: &Results) -> Vec<String> {
        let Work::Check { strict, checks, .. } = &results.work else {
            return Vec::new();
        };
        let mut notes = Vec::new();
        for (number, line) in (1..).zip(&self.lines) {
            let Some(entry) = line
                .entry
                .as_ref()
                .filter(|entry| entry.rows(checks).is_empty())
            else {
                continue;
            };
            let is_meant = |check: &&Check| check.fault == entry.fault && check.fails(*strict);
            if let Some(check) = checks.iter().find(is_meant) {
                notes.push(format!(
                    "line {number} of the known failures matches no row: did you mean `{} {}`?",
                    check.fault,
                    check.place()
                ));
            }
        }
        notes
    }

    /// Writes the file without the entries that [`Self::apply`] found fixed, and with the rows that
    /// still fail, which are then excused. Gives a sentence that says what was done.
    pub(crate) fn update(&self, path: &Path, results: &mut Results) -> Result<String, String> {
        let name = path.display();
        let Work::Check {
            strict,
            checks,
            fixed,
            ..
        } = &mut results.work
        else {
            return Err("only a check has known failures".to_owned());
        };
        // What such a run did not test would be taken for fixed.
        if results.interrupted {
            return Ok(format!(
                "{name} was not updated, since the check was interrupted."
            ));
        }
        if checks.iter().any(Check::is_inconclusive) {
            return Ok(format!(
                "{name} was not updated, since part of the agent went untested: see the \
                 INCONCLUSIVE rows."
            ));
        }

        let failing = checks.iter().filter(|check| check.fails(*strict));
        let added: IndexSet<_> = failing.map(Entry::line_for).collect();
        let removed: HashSet<_> = fixed.iter().map(|fixed| fixed.line).collect();
        if !added.is_empty() || !removed.is_empty() || !path.exists() {
            // To replace a symbolic link would leave the real list as it was.
            let target = path.canonicalize().unwrap_or_else(|_| path.to_owned());
            write_atomically(&target, self.rewritten(&removed, &added).as_bytes())?;
        }
        for check in checks {
            check.excused |= check.fails(*strict);
        }
        results.settle_check();
        Ok(format!(
            "Updated {name}: {} added, {} removed.",
            added.len(),
            removed.len()
        ))
    }

    /// `removed` has line numbers, from 1.
    fn rewritten(&self, removed: &HashSet<usize>, added: &IndexSet<String>) -> String {
        let has_crlf = self.lines.iter().any(|line| line.text.ends_with("\r\n"));
        let ending = if has_crlf { "\r\n" } else { "\n" };
        let mut text = String::new();
        for (number, line) in (1..).zip(&self.lines) {
            if !removed.contains(&number) {
                text += &line.text;
            } else if let Some(comment) = line.text.find('#') {
                text += &line.text[comment..];
            }
        }
        if !text.is_empty() && !text.ends_with('\n') {
            text += ending;
        }
        for line in added {
            text += line;
            text += ending;
        }
        text
    }
}

impl Scope<'_> {
    /// Whether the check would have had a row for this fault, wherever it applies.
    fn covers(&self, fault: &str) -> bool {
        match Fault::named(fault) {
            // A variant may have been held back, which does not show that it is fixed.
            Ok(fault) if fault.is_variant() => false,
            Ok(_) => !self.is_partial && self.faults.iter().any(|tried| tried.name == fault),
            Err(_) => !self.is_partial || fault == HEALTHY,
        }
    }
}

/// The lines that a JSON list, or the rows of a `results.json`, stand for.
fn as_lines(json: &Value) -> String {
    let entries = json.get("checks").unwrap_or(json).as_array();
    let mut lines = String::new();
    for entry in entries.into_iter().flatten() {
        let [verdict, fault, route, tool] = ["verdict", "fault", "route", "tool"]
            .map(|key| entry[key].as_str().unwrap_or_default());
        let mark = match verdict {
            "pass" | "skip" => continue,
            "inconclusive" => "INCONCLUSIVE",
            "warn" => "WARN",
            _ => "",
        };
        match entry.as_str() {
            Some(line) => lines += line,
            None => lines += &format!("{mark} {fault} {route} {tool}"),
        }
        lines.push('\n');
    }
    lines
}
