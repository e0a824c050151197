//! `--known-failures`: the rows of a check that do not decide its exit code.

use std::path::Path;

use serde_json::Value;

use super::faults::Fault;
use super::results::{Check, HEALTHY, UNREACHED, UNUSED_TOOL};
use crate::judge::Verdict;
use crate::settings;

#[derive(Default)]
pub(crate) struct KnownFailures(Vec<Known>);

struct Known {
    fault: &'static str,
    /// What follows the fault on its line: nothing, or a route.
    rest: String,
    /// It was listed as inconclusive, which excuses no failure that is found later.
    is_inconclusive: bool,
}

impl KnownFailures {
    /// A line for each, as `check` prints them or shorter. A JSON list of such lines, or a
    /// `results.json`, works too.
    pub(crate) fn load(path: &Path) -> Result<Self, String> {
        let bytes = settings::read_file(path).map_err(|error| error.to_string())?;
        let text = encoding_rs::UTF_8.decode(&bytes).0;
        let line_of = |entry: &Value| {
            entry.as_str().map_or_else(
                || {
                    let [verdict, fault, route, tool] = ["verdict", "fault", "route", "tool"]
                        .map(|key| entry[key].as_str().unwrap_or_default());
                    let mark = if verdict == "inconclusive" {
                        "INCONCLUSIVE"
                    } else {
                        ""
                    };
                    format!("{mark} {fault} {route} {tool}")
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
            let own_row = [HEALTHY, UNREACHED, UNUSED_TOOL]
                .into_iter()
                .find(|row| *row == name);
            let fault = own_row.map_or_else(|| Fault::named(name).map(|fault| fault.name), Ok);
            known.push(Known {
                fault: fault.map_err(|error| format!("{}:{number}: {error}", path.display()))?,
                rest: words.collect::<Vec<_>>().join(" "),
                is_inconclusive: content.contains("INCONCLUSIVE"),
            });
        }
        Ok(Self(known))
    }

    pub(super) fn excuses(&self, check: &Check) -> bool {
        let names = |rest: &str| {
            rest.is_empty()
                || rest == check.route
                || format!("{rest} ").starts_with(&format!("{} ", check.place()))
        };
        let covers = |known: &Known| match check.judged.verdict {
            Verdict::Skip | Verdict::Pass => false,
            Verdict::Inconclusive => true,
            Verdict::Warn | Verdict::Fail => !known.is_inconclusive,
        };
        self.0
            .iter()
            .any(|known| known.fault == check.fault && names(&known.rest) && covers(known))
    }
}
