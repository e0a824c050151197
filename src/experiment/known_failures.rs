//! `--known-failures`: the rows of a check that do not decide its exit code.

use std::path::Path;

use serde_json::Value;

use super::faults::Fault;
use super::results::{Check, HEALTHY, UNUSED_TOOL};
use crate::judge::Verdict;
use crate::settings;

/// Faults, each with whatever follows it on its line: nothing, or a route.
#[derive(Default)]
pub(crate) struct KnownFailures(Vec<(&'static str, String)>);

impl KnownFailures {
    /// A line for each, as `check` prints them or shorter. A JSON list of such lines, or a
    /// `results.json`, works too.
    pub(crate) fn load(path: &Path) -> Result<Self, String> {
        let bytes = settings::read_file(path).map_err(|error| error.to_string())?;
        let text = encoding_rs::UTF_8.decode(&bytes).0;
        let line_of = |entry: &Value| {
            entry.as_str().map_or_else(
                || {
                    ["fault", "route", "tool"]
                        .map(|key| entry[key].as_str().unwrap_or_default())
                        .join(" ")
                },
                str::to_owned,
            )
        };
        let lines: Vec<_> = match serde_json::from_str::<Value>(&text) {
            Ok(json) => json
                .get("checks")
                .unwrap_or(&json)
                .as_array()
                .into_iter()
                .flatten()
                .filter(|entry| !matches!(entry["verdict"].as_str(), Some("pass" | "skip")))
                .map(line_of)
                .collect(),
            Err(_) => text
                .replace("\r\n", "\n")
                .split(['\n', '\r'])
                .map(str::to_owned)
                .collect(),
        };
        let mut known = Vec::new();
        for (number, line) in (1..).zip(&lines) {
            let content = line
                .split('#')
                .next()
                .unwrap_or_default()
                .replace(['"', '\''], "");
            let mut words = content
                .split_whitespace()
                .skip_while(|word| matches!(*word, "-" | "FAIL" | "WARN" | "INCONCLUSIVE"));
            let Some(name) = words.next().map(|name| name.trim_end_matches([':', ','])) else {
                continue;
            };
            let own_row = [HEALTHY, UNUSED_TOOL].into_iter().find(|row| *row == name);
            let fault = own_row.map_or_else(|| Fault::named(name).map(|fault| fault.name), Ok);
            known.push((
                fault.map_err(|error| format!("{}:{number}: {error}", path.display()))?,
                words.collect::<Vec<_>>().join(" "),
            ));
        }
        Ok(Self(known))
    }

    pub(super) fn excuses(&self, check: &Check) -> bool {
        let names = |rest: &str| {
            rest.is_empty()
                || rest == check.route
                || format!("{rest} ").starts_with(&format!("{} ", check.place()))
        };
        !matches!(check.judged.verdict, Verdict::Skip | Verdict::Pass)
            && self
                .0
                .iter()
                .any(|(fault, rest)| *fault == check.fault && names(rest))
    }
}
