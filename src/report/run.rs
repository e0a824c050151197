//! The reports of `toxiagent run` and `toxiagent scenario run`.

use indexmap::IndexMap;
use serde_json::json;

use super::chart::{Axis, Chart, Point, Series};
use super::evidence::requests;
use super::page::{Block, Page};
use super::text::{millis, mttr, percent};
use crate::experiment::Ran;
use crate::judge::{Finding, Severity, Verdict};
use crate::scenario::{Estimate, Measures, Report};

pub(super) fn describe<'a>(page: &mut Page<'a>, ran: &'a Ran) {
    let scenario = &ran.scenario;
    describe_phases(page, scenario);

    let mut rows = expectation_rows(ran);
    rows.extend(finding_rows(&ran.findings));
    add_verdicts(page, rows);
    page.summary.extend(ran.quote.clone().map(Block::Quote));

    let cited = ran
        .findings
        .iter()
        .flat_map(|finding| finding.evidence.clone())
        .collect();
    page.details.extend(budget_chart(scenario));
    if let Some(output) = &ran.output {
        page.details
            .push(Block::Heading("What the command printed".to_owned()));
        page.details.push(Block::Output(output));
    }
    page.details.push(Block::Heading("Timeline".to_owned()));
    page.details.push(Block::Timeline(&ran.timeline, cited));
}

pub(super) fn describe_game_day(page: &mut Page<'_>, scenario: &Report) {
    describe_phases(page, scenario);
    let mut rows = bound_rows(scenario);
    if scenario.aborted_by.is_none() {
        rows.push(verdict_row(
            scenario.is_proof(),
            "scenario",
            &format!("it {}", scenario.outcome()),
        ));
    }
    add_verdicts(page, rows);
    page.details.extend(budget_chart(scenario));
}

fn add_verdicts(page: &mut Page<'_>, rows: Vec<Vec<String>>) {
    for (verdict, label) in [
        (Verdict::Pass, "passed"),
        (Verdict::Warn, "warned"),
        (Verdict::Fail, "failed"),
    ] {
        let count = rows
            .iter()
            .filter(|row| row[0] == <&str>::from(verdict))
            .count();
        page.totals.push((count, label, verdict));
    }
    let header = vec!["Verdict", "Of", "What happened"];
    page.summary.push(Block::Verdicts(header, rows));
}

fn describe_phases(page: &mut Page<'_>, scenario: &Report) {
    if !scenario.description.is_empty() || scenario.severity.is_some() {
        let mut text = format!("{}: {}", scenario.name, scenario.description);
        if let Some(severity) = json!(scenario.severity).as_str() {
            text += &format!(" (severity {severity})");
        }
        page.summary.push(Block::Text(text));
    }
    page.summary.push(phases(scenario));

    let mut rows = Vec::new();
    for phase in &scenario.phases {
        for each in &phase.comparisons {
            let estimates = [each.faulted, each.control, each.difference].map(estimate);
            rows.push([&[phase.name.clone(), each.measure.clone()][..], &estimates].concat());
        }
    }
    if !rows.is_empty() {
        let header = vec!["Phase", "Measure", "With faults", "Control", "Difference"];
        page.summary.push(Block::Table(header, rows));
        page.summary
            .push(Block::Text("The intervals are at 95%.".to_owned()));
    }
}

fn estimate(Estimate { value, interval }: Estimate) -> String {
    let [low, high] = interval.map(|end| end * 100.0);
    format!("{:.1}% ({low:.1} to {high:.1})", value * 100.0)
}

/// Each phase's measures, with how far they are from those of the first phase.
fn phases(scenario: &Report) -> Block<'static> {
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
    let mut rows = Vec::new();
    for phase in &scenario.phases {
        rows.push(phase_row(
            &phase.name,
            &phase.measures,
            &scenario.phases[0].measures,
        ));
    }
    Block::Table(header, rows)
}

fn phase_row(name: &str, measures: &Measures, first: &Measures) -> Vec<String> {
    vec![
        name.to_owned(),
        measures.attempts.to_string(),
        measures.injected.to_string(),
        share(measures.attempt_success, first.attempt_success),
        share(measures.call_success, first.call_success),
        share(measures.task_success, first.task_success),
        latency(measures.latency_p95_ms, first.latency_p95_ms),
        mttr(measures.recovery),
    ]
}

fn share(value: Option<f64>, usual: Option<f64>) -> String {
    match (value, usual) {
        (Some(value), Some(usual)) if value != usual => {
            format!("{} ({:+.1})", percent(value), (value - usual) * 100.0)
        }
        _ => value.map_or("-".to_owned(), percent),
    }
}

fn latency(value: Option<f64>, usual: Option<f64>) -> String {
    match (value, usual) {
        (Some(value), Some(usual)) if (value - usual).abs() >= 1.0 => {
            let sign = if value > usual { "+" } else { "" };
            format!("{} ({sign}{})", millis(value), millis(value - usual))
        }
        _ => value.map_or("-".to_owned(), millis),
    }
}

/// A scenario that states no expectation expects its command to succeed.
fn expectation_rows(ran: &Ran) -> Vec<Vec<String>> {
    let mut rows = bound_rows(&ran.scenario);
    if ran.scenario.expectations.is_empty() {
        let succeeded = ran.measures.task_success == Some(1.0);
        rows.push(verdict_row(succeeded, "task", &tasks(ran)));
    }
    rows
}

fn bound_rows(scenario: &Report) -> Vec<Vec<String>> {
    let mut rows = Vec::new();
    for each in &scenario.expectations {
        rows.push(verdict_row(each.holds, &each.expect, &each.seen));
    }
    if let Some(bound) = &scenario.aborted_by {
        rows.push(verdict_row(false, bound, "this aborted the scenario"));
    }
    rows
}

fn verdict_row(holds: bool, subject: &str, seen: &str) -> Vec<String> {
    let verdict = if holds { "PASS" } else { "FAIL" };
    vec![verdict.to_owned(), subject.to_owned(), seen.to_owned()]
}

fn tasks(ran: &Ran) -> String {
    let crashes = match ran.crashes {
        0 => String::new(),
        1 => ", through 1 crash".to_owned(),
        count => format!(", through {count} crashes"),
    };
    let runs = ran.measures.tasks;
    if runs <= 1 {
        return format!("the command {}{crashes}", ran.message);
    }
    let succeeded = ran.measures.task_success.unwrap_or_default() * runs as f64;
    format!("{succeeded:.0} of {runs} runs of the command succeeded{crashes}")
}

/// Findings of one kind and severity on one route share a row, which their advice follows.
fn finding_rows(findings: &[Finding]) -> Vec<Vec<String>> {
    let mut groups = IndexMap::<_, Vec<_>>::new();
    for finding in findings {
        let key = (finding.kind, finding.severity, &finding.subject.route);
        groups.entry(key).or_default().push(finding);
    }
    let mut rows = Vec::new();
    for alike in groups.values() {
        let first = alike[0];
        let evidence = requests(&first.evidence);
        let mut what = format!("{}: {} ({evidence})", first.subject.route, first.message);
        if alike.len() > 1 {
            what += &format!(", and {} more like it", alike.len() - 1);
        }
        let verdict = if first.severity == Severity::Fail {
            "FAIL"
        } else {
            "WARN"
        };
        let kind = <&str>::from(first.kind);
        rows.push(vec![verdict.to_owned(), kind.to_owned(), what]);
        rows.push(vec![String::new(), String::new(), first.advice.clone()]);
    }
    rows
}

fn budget_chart(scenario: &Report) -> Option<Block<'static>> {
    let chart = budgets(scenario);
    (!chart.series.is_empty()).then(|| Block::Charts(vec![chart]))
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
    // Every proxy has SLOs of its own, and the flat lines of those with no traffic hide the others.
    let has_moved = |points: &Vec<Point>| points.iter().any(|point| point.y < 100.0);
    if series.values().any(has_moved) {
        series.retain(|_, points| has_moved(points));
    }
    Chart {
        title: "Error budget",
        x: Axis {
            label: "time",
            unit: " s",
            reaches: 0.0,
        },
        y: Axis {
            label: "what is left of each that was touched, drawn down to -100%",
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
