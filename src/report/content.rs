//! What each kind of report says.

use indexmap::IndexMap;
use serde_json::json;

use super::chart::{Axis, Chart, Point, Series};
use super::page::{Block, Page};
use super::sweep;
use super::text::{counted, millis, mttr, percent};
use crate::experiment::faults::PlannedFault;
use crate::experiment::{Check, Failure, Judged, Learned, Ran, Results, Work};
use crate::judge::{Finding, Severity, Verdict};
use crate::scenario::{Measures, Report};

pub(super) fn page(results: &Results, replay_with: &str) -> Page {
    let (title, subtitle) = (
        format!("toxiagent {}", <&str>::from(&results.work)),
        format!("{} · seed {}", results.command.join(" "), results.seed),
    );
    let mut page = Page {
        title,
        subtitle,
        passed: results.passed,
        summary: Vec::new(),
        details: Vec::new(),
    };
    let replay = |file: &String| {
        Block::Command(
            "replay",
            format!(
                "toxiagent replay {} {replay_with}",
                crate::settings::shell_word(file)
            ),
        )
    };
    match &results.work {
        Work::Check { strict, checks } => check(&mut page, checks, *strict, replay),
        Work::Explore {
            depth,
            trials,
            untried,
            failures,
        } => {
            explore(&mut page, failures, replay);
            let rest = if *untried > 0 {
                format!(
                    " {untried} more schedules were left untried: raise --trials to reach them."
                )
            } else {
                String::new()
            };
            page.summary.push(Block::Text(format!(
                "\n{} in {}, of up to {} each.{rest}",
                counted(failures.len(), "distinct failure"),
                counted(*trials, "trial"),
                counted(*depth, "fault")
            )));
        }
        Work::Replay {
            recorded,
            reproduced,
            diverged,
            judged,
        } => {
            page.summary.push(Block::Verdicts(
                vec!["Verdict", "What happened"],
                vec![vec![
                    <&str>::from(judged.verdict).to_owned(),
                    judged.message.clone(),
                ]],
            ));
            page.summary.push(Block::Text(format!(
                "{} the recorded failure: {recorded}.",
                if *reproduced {
                    "This reproduces"
                } else {
                    "This does not reproduce"
                }
            )));
            page.summary.extend(diverged.iter().map(|how| {
                Block::Text(format!(
                    "The agent's requests diverge from the file: {how}."
                ))
            }));
            page.details.extend(evidence(judged));
        }
        Work::Run(ran) => run(&mut page, ran),
        Work::Sweep(own) => sweep::describe(&mut page, own, replay),
        Work::Learn(learned) => learn(&mut page, learned),
    }
    page.summary.extend(results.interrupted.then(|| {
        Block::Text(
            "It was interrupted, so these are only the trials that had finished.".to_owned(),
        )
    }));
    page
}

/// What happened, which requests show it, and how to fix it.
pub(super) fn explain(judged: &Judged) -> String {
    let lines = [
        Some(judged.message.clone()),
        cited(judged),
        judged.advice().map(str::to_owned),
        judged
            .replay
            .as_ref()
            .map(|file| format!("Replay file: {file}")),
    ];
    lines.into_iter().flatten().collect::<Vec<_>>().join("\n")
}

fn cited_ids(judged: &Judged) -> Vec<u64> {
    match judged
        .findings
        .iter()
        .rev()
        .max_by_key(|finding| finding.severity)
    {
        Some(worst) => worst.evidence.clone(),
        None => judged
            .timeline
            .iter()
            .filter(|step| !step.toxics.is_empty())
            .map(|step| step.id)
            .collect(),
    }
}

fn cited(judged: &Judged) -> Option<String> {
    Some(cited_ids(judged))
        .filter(|ids| !ids.is_empty())
        .map(|ids| format!("See {}.", requests(&ids)))
}

fn requests(ids: &[u64]) -> String {
    let shown: Vec<_> = ids.iter().take(6).map(u64::to_string).collect();
    format!(
        "request{} {}{}",
        if ids.len() == 1 { "" } else { "s" },
        shown.join(", "),
        if ids.len() > shown.len() { ", …" } else { "" }
    )
}

fn evidence(judged: &Judged) -> Vec<Block> {
    let findings = judged.findings.iter().map(|finding| {
        Block::Text(format!(
            "{}: {} ({}). {}",
            <&str>::from(finding.kind),
            finding.message,
            requests(&finding.evidence),
            finding.advice
        ))
    });
    let advice = judged
        .advice()
        .filter(|_| judged.findings.is_empty())
        .map(|advice| Block::Text(format!("The command {}. {advice}", judged.message)));
    let log = judged
        .log
        .iter()
        .map(|log| Block::Text(format!("Its output is in {log}.")));
    findings
        .take(20)
        .chain(advice)
        .chain([Block::Timeline(judged.timeline.clone(), cited_ids(judged))])
        .chain(log)
        .collect()
}

fn check(page: &mut Page, checks: &[Check], is_strict: bool, replay: impl Fn(&String) -> Block) {
    let row = |check: &Check| {
        let message = format!(
            "{}{}",
            check.judged.message,
            if check.excused {
                " (a known failure)"
            } else {
                ""
            }
        );
        vec![
            <&str>::from(check.judged.verdict).to_owned(),
            check.fault.clone(),
            check.place(),
            message,
        ]
    };
    page.summary.push(Block::Verdicts(
        vec!["Verdict", "Fault", "Route", "What happened"],
        checks.iter().map(row).collect(),
    ));
    // Several faults often show one flaw, which has one fix.
    let mut flaws = IndexMap::<_, Vec<_>>::new();
    checks
        .iter()
        .filter(|check| check.fails(is_strict))
        .for_each(|check| {
            flaws
                .entry((check.place(), &check.judged.message))
                .or_default()
                .push(check)
        });
    for ((place, message), alike) in flaws {
        let (first, faults) = (
            &alike[0].judged,
            alike
                .iter()
                .map(|check| check.fault.as_str())
                .collect::<Vec<_>>()
                .join(", "),
        );
        page.summary
            .push(Block::Heading(format!("{place}: {message} ({faults})")));
        page.summary.push(Block::Text(
            first
                .advice()
                .into_iter()
                .chain(cited(first).as_deref())
                .collect::<Vec<_>>()
                .join(" "),
        ));
        page.summary.extend(first.replay.as_ref().map(&replay));
    }
    let [passed, warned, failed, skipped] =
        [Verdict::Pass, Verdict::Warn, Verdict::Fail, Verdict::Skip].map(|verdict| {
            checks
                .iter()
                .filter(|check| check.judged.verdict == verdict)
                .count()
        });
    page.summary.push(Block::Text(format!(
        "\n{passed} passed, {warned} warned, {failed} failed, {skipped} skipped."
    )));
    for verdict in [Verdict::Fail, Verdict::Warn] {
        for check in checks
            .iter()
            .filter(|check| check.judged.verdict == verdict)
        {
            page.details.push(Block::Heading(format!(
                "{} {} {}",
                <&str>::from(verdict),
                check.fault,
                check.place()
            )));
            page.details.extend(
                evidence(&check.judged)
                    .into_iter()
                    .chain(check.judged.replay.as_ref().map(&replay)),
            );
        }
    }
}

pub(super) fn describe(plan: &[PlannedFault]) -> String {
    let one = |planned: &PlannedFault| {
        let fault = planned
            .mode
            .iter()
            .fold(planned.fault.clone(), |fault, mode| {
                format!("{fault} ({mode})")
            });
        format!(
            "{fault} at {} #{}",
            planned
                .tool
                .iter()
                .fold(planned.route.to_string(), |route, tool| format!(
                    "{route} {tool}"
                )),
            planned.nth
        )
    };
    plan.iter().map(one).collect::<Vec<_>>().join(", then ")
}

fn explore(page: &mut Page, failures: &[Failure], replay: impl Fn(&String) -> Block) {
    for failure in failures {
        let others = if failure.others.is_empty() {
            String::new()
        } else {
            format!(
                " So it does under {}.",
                counted(failure.others.len(), "other schedule")
            )
        };
        page.summary.extend([
            Block::Heading(format!("FAIL  {}", failure.cause)),
            Block::Text(format!(
                "It comes with {}.{others}",
                describe(&failure.faults)
            )),
        ]);
        page.summary
            .extend(failure.judged.replay.as_ref().map(&replay));
        page.details.push(Block::Heading(format!(
            "Timeline of {}",
            describe(&failure.faults)
        )));
        page.details.extend(evidence(&failure.judged));
        let rows: Vec<_> = failure
            .others
            .iter()
            .take(100)
            .map(|plan| vec![describe(plan)])
            .collect();
        page.details.extend(
            (!rows.is_empty()).then(|| Block::Table(vec!["Other schedules with this cause"], rows)),
        );
    }
}

fn run(page: &mut Page, ran: &Ran) {
    let (scenario, first) = (
        &ran.scenario,
        ran.scenario.phases.first().map(|phase| &phase.measures),
    );
    let share = |value: Option<f64>, usual: Option<f64>| match (value, usual) {
        (Some(value), Some(usual)) if value != usual => {
            format!("{} ({:+.1})", percent(value), (value - usual) * 100.0)
        }
        _ => value.map_or("-".to_owned(), percent),
    };
    let row = |name: &str, measures: &Measures| {
        let shares = [
            |of: &Measures| of.attempt_success,
            |of: &Measures| of.call_success,
            |of: &Measures| of.task_success,
        ]
        .map(|of| share(of(measures), first.and_then(of)));
        let latency = match (
            measures.latency_p95_ms,
            first.and_then(|first| first.latency_p95_ms),
        ) {
            (Some(value), Some(usual)) if (value - usual).abs() >= 1.0 => {
                format!(
                    "{} ({}{})",
                    millis(value),
                    if value > usual { "+" } else { "" },
                    millis(value - usual)
                )
            }
            (value, _) => value.map_or("-".to_owned(), millis),
        };
        [
            name.to_owned(),
            measures.attempts.to_string(),
            measures.injected.to_string(),
        ]
        .into_iter()
        .chain(shares)
        .chain([latency, mttr(measures.recovery)])
        .collect()
    };
    let severity = scenario
        .severity
        .map(|severity| {
            format!(
                " (severity {})",
                json!(severity).as_str().unwrap_or_default()
            )
        })
        .unwrap_or_default();
    page.summary.extend(
        (!scenario.description.is_empty() || !severity.is_empty()).then(|| {
            Block::Text(format!(
                "{}: {}{severity}",
                scenario.name, scenario.description
            ))
        }),
    );
    let header = vec![
        "Phase",
        "Attempts",
        "Injected",
        "Attempts ok",
        "Calls ok",
        "Tasks ok",
        "Latency p95",
        "MTTR",
    ];
    page.summary.push(Block::Table(
        header,
        scenario
            .phases
            .iter()
            .map(|phase| row(&phase.name, &phase.measures))
            .collect(),
    ));

    let verdict = |holds: bool| if holds { "PASS" } else { "FAIL" }.to_owned();
    let mut rows: Vec<_> = scenario
        .expectations
        .iter()
        .map(|each| vec![verdict(each.holds), each.expect.clone(), each.seen.clone()])
        .collect();
    rows.extend(scenario.aborted_by.iter().map(|bound| {
        vec![
            verdict(false),
            bound.clone(),
            "this aborted the scenario".to_owned(),
        ]
    }));
    let crashes = if ran.crashes > 0 {
        format!(
            ", through {} crash{}",
            ran.crashes,
            if ran.crashes == 1 { "" } else { "es" }
        )
    } else {
        String::new()
    };
    let tasks = match ran.measures.tasks {
        0 | 1 => format!("the command {}{crashes}", ran.message),
        tasks => format!(
            "{:.0} of {tasks} runs of the command succeeded{crashes}",
            ran.measures.task_success.unwrap_or_default() * tasks as f64
        ),
    };
    rows.extend(scenario.expectations.is_empty().then(|| {
        vec![
            verdict(ran.measures.task_success == Some(1.0)),
            "task".to_owned(),
            tasks,
        ]
    }));
    let mut alike = IndexMap::<_, (&Finding, usize)>::new();
    ran.findings.iter().for_each(|finding| {
        alike
            .entry((finding.kind, finding.severity, &finding.subject.route))
            .or_insert((finding, 0))
            .1 += 1
    });
    for (finding, count) in alike.values() {
        let more = if *count > 1 {
            format!(", and {} more like it", count - 1)
        } else {
            String::new()
        };
        let what = format!(
            "{}: {} ({}){more}",
            finding.subject.route,
            finding.message,
            requests(&finding.evidence)
        );
        rows.push(vec![
            if finding.severity == Severity::Fail {
                "FAIL"
            } else {
                "WARN"
            }
            .to_owned(),
            <&str>::from(finding.kind).to_owned(),
            what,
        ]);
        rows.push(vec![String::new(), String::new(), finding.advice.clone()]);
    }
    page.summary.push(Block::Verdicts(
        vec!["Verdict", "Of", "What happened"],
        rows,
    ));
    let cited = ran
        .findings
        .iter()
        .flat_map(|finding| finding.evidence.clone())
        .collect();
    page.details.extend([
        Block::Charts(vec![budgets(scenario)]),
        Block::Heading("Timeline".to_owned()),
        Block::Timeline(ran.timeline.clone(), cited),
    ]);
}

fn budgets(scenario: &Report) -> Chart {
    let mut series = IndexMap::<_, Vec<_>>::new();
    for reading in &scenario.budgets {
        for (slo, remaining) in &reading.remaining {
            series.entry(slo.clone()).or_default().push(Point {
                x: reading.at_ms as f64 / 1000.0,
                y: (remaining * 100.0).max(-100.0),
                ..Point::default()
            });
        }
    }
    Chart {
        title: "Error budget",
        x: Axis {
            label: "time",
            unit: " s",
            reaches: 0.0,
        },
        y: Axis {
            label: "what is left of it, drawn down to -100%",
            unit: "%",
            reaches: 100.0,
        },
        series: series
            .into_iter()
            .enumerate()
            .map(|(colour, (name, points))| Series {
                name,
                colour,
                points,
            })
            .collect(),
        marks: scenario
            .phases
            .iter()
            .map(|phase| (phase.start_ms as f64 / 1000.0, phase.name.clone()))
            .collect(),
    }
}

fn learn(page: &mut Page, learned: &Learned) {
    let candidates = learned.candidates.iter().map(|each| {
        let outcome = each.attempts.map_or("ruled out".to_owned(), |attempts| {
            format!(
                "{attempts} attempts{}",
                if each.chosen { ": chosen" } else { "" }
            )
        });
        vec![
            each.failure.to_string(),
            each.strategy.clone(),
            format!("{}/{}", each.evidence.recovered, each.evidence.trials),
            millis(each.paused_ms),
            outcome,
        ]
    });
    page.summary.push(Block::Table(
        vec!["Failure", "Strategy", "Recovered", "Mean pause", "Needs"],
        candidates.collect(),
    ));
    page.summary.extend(learned.unsafe_routes.iter().map(|route| {
        Block::Text(format!(
            "{route} has no idempotency key, so a request to it that may have landed is not sent again."
        ))
    }));
    page.summary.push(Block::Text(format!(
        "Wrote {} to {}, from {} trials of each strategy at {}.",
        counted(learned.rules.len(), "rule"),
        learned.playbook,
        learned.trials,
        percent(learned.rate)
    )));
    let rules = learned.rules.iter().map(|rule| {
        let on: Vec<_> = rule.on.iter().map(ToString::to_string).collect();
        let [strategy, backoff] = [json!(rule.strategy), json!(rule.backoff)]
            .map(|name| name.as_str().unwrap_or_default().to_owned());
        vec![
            json!(rule.r#match).to_string(),
            on.join(", "),
            strategy,
            backoff,
            rule.max_attempts
                .map(|max| max.to_string())
                .unwrap_or_default(),
        ]
    });
    page.details.extend([
        Block::Heading("The playbook".to_owned()),
        Block::Table(
            vec!["Match", "On", "Strategy", "Backoff", "Attempts"],
            rules.collect(),
        ),
    ]);
}
