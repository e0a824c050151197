//! `check`: each fault on each route, at its first call and at its last.

use std::path::Path;

use indexmap::IndexMap;
use serde_json::Value;

use super::baseline::{self, Baseline, nothing_fired};
use super::context::{Experiment, Stopped};
use super::faults::{self, Fault, PlannedFault, odd_modes};
use super::judged::{Judged, judge};
use super::replay::Replays;
use super::results::{Check, Results, Work};
use crate::judge::{Expects, Recovery, Severity, Verdict};
use crate::settings;

/// The row for what an agent does wrong with no fault.
const HEALTHY: &str = "healthy";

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
                .skip_while(|word| matches!(*word, "-" | "FAIL" | "WARN"));
            let Some(name) = words.next().map(|name| name.trim_end_matches([':', ','])) else {
                continue;
            };
            let fault = if name == HEALTHY {
                Ok(HEALTHY)
            } else {
                Fault::named(name).map(|fault| fault.name)
            };
            known.push((
                fault.map_err(|error| format!("{}:{number}: {error}", path.display()))?,
                words.collect::<Vec<_>>().join(" "),
            ));
        }
        Ok(Self(known))
    }

    fn excuses(&self, check: &Check) -> bool {
        let names = |rest: &str| {
            rest.is_empty()
                || rest == check.route
                || format!("{rest} ").starts_with(&format!("{} ", check.place()))
        };
        check.judged.verdict >= Verdict::Warn
            && self
                .0
                .iter()
                .any(|(fault, rest)| *fault == check.fault && names(rest))
    }
}

pub(crate) async fn check(
    experiment: &Experiment,
    faults: &[&'static Fault],
    known: &KnownFailures,
    is_strict: bool,
) -> Result<Results, Stopped> {
    let baseline = Baseline::take(experiment, experiment.setup(0, HEALTHY.to_owned())).await?;
    let mut plan: Vec<_> = (baseline::RUNS..)
        .zip(faults.iter().flat_map(|fault| aim(fault, &baseline)))
        .collect();
    // The longest waits start first, so that all else runs while they last.
    plan.sort_by_key(|(_, planned)| planned.expects() != Expects::Timeout);
    let setups = plan
        .iter()
        .map(|(number, planned)| {
            faults::setup(
                experiment,
                &baseline,
                *number,
                std::slice::from_ref(planned),
            )
        })
        .collect();
    let judging = |index: usize, trial| {
        let (number, planned) = &plan[index];
        let judged = judge(
            &trial,
            std::slice::from_ref(planned),
            baseline.output.as_deref(),
            |finding| baseline.has_anyway(finding),
        );
        (
            *number,
            planned,
            (judged.verdict >= Verdict::Warn).then_some(trial),
            judged,
        )
    };
    let mut trials = experiment.run_all(setups, judging).await?;
    trials.sort_by_key(|(number, ..)| *number);
    if trials
        .iter()
        .all(|(.., judged)| judged.verdict == Verdict::Skip)
        && !experiment.interrupted.is_cancelled()
    {
        let reasons: Vec<_> = faults
            .iter()
            .map(|fault| {
                format!(
                    "{}: {}",
                    fault.name,
                    trials
                        .iter()
                        .find(|(_, planned, ..)| planned.fault == fault.name)
                        .map_or(fault.lack(), |(.., judged)| &judged.message)
                )
            })
            .collect();
        return Err(if reasons.is_empty() {
            nothing_fired(None)
        } else {
            Stopped::Invalid(format!(
                "no fault fired, so the check proves nothing ({})",
                reasons.join("; ")
            ))
        });
    }

    let mut worst = IndexMap::<_, (&PlannedFault, _, Judged)>::new();
    for (_, planned, trial, judged) in trials {
        let place = (
            &planned.fault,
            &planned.proxy,
            &planned.route,
            &planned.tool,
        );
        if worst.get(&place).is_none_or(|(.., other)| {
            (judged.verdict, judged.recovery) > (other.verdict, other.recovery)
        }) {
            worst.insert(place, (planned, trial, judged));
        }
    }
    let mut replays = Replays::new(experiment, &baseline);
    let mut checks = Vec::from_iter(healthy_row(&baseline));
    for fault in faults {
        let before = checks.len();
        let of_this_fault = worst
            .values()
            .filter(|(planned, ..)| planned.fault == fault.name);
        for (planned, trial, judged) in of_this_fault {
            let replay = trial
                .as_ref()
                .map(|trial| {
                    replays.write(fault.name, trial, std::slice::from_ref(planned), judged)
                })
                .transpose()?;
            let proxy = Some(planned.proxy.to_string());
            let route = planned.route.to_string();
            let tool = planned.tool.clone();
            checks.push(Check {
                fault: fault.name.to_owned(),
                proxy,
                route,
                tool,
                judged: Judged {
                    replay,
                    ..judged.clone()
                },
                excused: false,
            });
        }
        if checks.len() == before {
            let reason = if plan.iter().any(|(_, planned)| planned.fault == fault.name) {
                "interrupted"
            } else {
                fault.lack()
            };
            checks.push(Check {
                fault: fault.name.to_owned(),
                proxy: None,
                route: String::new(),
                tool: None,
                judged: Judged::skipped(reason.to_owned()),
                excused: false,
            });
        }
    }
    for check in &mut checks {
        check.excused = known.excuses(check);
    }
    let passed = !checks.iter().any(|check| check.fails(is_strict));
    Ok(Results::new(
        experiment,
        passed,
        Work::Check {
            strict: is_strict,
            checks,
        },
    ))
}

/// The first and the last request to each place that the fault applies to.
fn aim(fault: &Fault, baseline: &Baseline) -> Vec<PlannedFault> {
    let mut places = IndexMap::<_, Vec<_>>::new();
    let suitable = baseline
        .seen
        .numbered()
        .filter(|(exchange, traits, _)| fault.applies_to(exchange, traits));
    for (exchange, _, nth) in suitable {
        let ends = places.entry(exchange.place()).or_default();
        ends.truncate(1);
        ends.push(PlannedFault::at(fault, exchange, nth));
    }
    let in_every_mode = |first: &PlannedFault| {
        odd_modes()
            .map(|mode| PlannedFault {
                mode: Some(mode.to_owned()),
                ..first.clone()
            })
            .to_vec()
    };
    places
        .into_values()
        .flat_map(|ends| {
            if fault.expects == Expects::NoDifference {
                in_every_mode(&ends[0])
            } else {
                ends
            }
        })
        .collect()
}

fn healthy_row(baseline: &Baseline) -> Option<Check> {
    let findings = baseline.seen.findings.clone();
    let worst = findings
        .iter()
        .rev()
        .max_by_key(|finding| finding.severity)?
        .clone();
    let (verdict, recovery) = if worst.severity == Severity::Fail {
        (Verdict::Fail, Recovery::Wrong)
    } else {
        (Verdict::Warn, Recovery::Recovered)
    };
    let judged = Judged {
        verdict,
        recovery: Some(recovery),
        findings,
        timeline: baseline.seen.timeline(),
        ..Judged::skipped(worst.message)
    };
    Some(Check {
        fault: HEALTHY.to_owned(),
        proxy: Some(worst.subject.proxy.to_string()),
        route: worst.subject.route.to_string(),
        tool: None,
        judged,
        excused: false,
    })
}
