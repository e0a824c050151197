//! The report of `toxiagent check`.

use indexmap::IndexMap;

use super::evidence::{cited, evidence};
use super::page::{Block, Page};
use crate::experiment::{Check, Coverage};
use crate::judge::{Kind, Verdict};

/// A row quotes this much of an agent's last words.
const MAX_QUOTE_LEN: usize = 64;

pub(super) fn describe(
    page: &mut Page,
    checks: &[Check],
    coverage: &Coverage,
    is_strict: bool,
    replay: impl Fn(&String) -> Block,
) {
    let header = vec!["Verdict", "Fault", "Route", "What happened"];
    page.summary
        .push(Block::Verdicts(header, checks.iter().map(row).collect()));

    // Several faults often show one flaw, which has one fix.
    let mut flaws = IndexMap::<_, Vec<_>>::new();
    let failing = checks.iter().filter(|check| check.fails(is_strict));
    let suspected = checks
        .iter()
        .filter(|check| !check.fails(is_strict) && has_advice(check));
    for check in failing.chain(suspected) {
        let flaw = (check.place(), &check.judged.message);
        flaws.entry(flaw).or_default().push(check);
    }
    for ((place, message), alike) in flaws {
        let faults: Vec<_> = alike.iter().map(|check| check.fault.as_str()).collect();
        let place = if place.is_empty() {
            "The agent"
        } else {
            &place
        };
        let heading = format!("{place}: {message} ({})", faults.join(", "));
        page.summary.push(Block::Heading(heading));

        let first = &alike[0].judged;
        let cited = cited(first);
        let sentences: Vec<_> = first.advice().into_iter().chain(cited.as_deref()).collect();
        page.summary.push(Block::Text(sentences.join(" ")));
        page.summary.extend(first.replay.as_ref().map(&replay));
    }

    let with_verdict = |verdict| {
        checks
            .iter()
            .filter(move |check| check.judged.verdict == verdict)
    };
    describe_coverage(page, coverage);
    let inconclusive = match with_verdict(Verdict::Inconclusive).count() {
        0 => String::new(),
        count => format!(", {count} inconclusive"),
    };
    page.summary.push(Block::Text(format!(
        "\n{} passed, {} warned, {} failed, {} skipped{inconclusive}.",
        with_verdict(Verdict::Pass).count(),
        with_verdict(Verdict::Warn).count(),
        with_verdict(Verdict::Fail).count(),
        with_verdict(Verdict::Skip).count(),
    )));

    for check in with_verdict(Verdict::Fail).chain(with_verdict(Verdict::Warn)) {
        let verdict = <&str>::from(check.judged.verdict);
        let heading = format!("{verdict} {} {}", check.fault, check.place());
        page.details.push(Block::Heading(heading));
        page.details.extend(evidence(&check.judged));
        page.details
            .extend(check.judged.replay.as_ref().map(&replay));
    }
}

/// That an agent could have tried again needs no explaining.
fn has_advice(check: &Check) -> bool {
    let judged = &check.judged;
    let has_finding = judged
        .findings
        .iter()
        .any(|finding| finding.kind != Kind::GaveUp);
    !check.excused && (judged.hint.is_some() || (judged.verdict == Verdict::Warn && has_finding))
}

fn describe_coverage(page: &mut Page, coverage: &Coverage) {
    let faulted = coverage.faulted.iter().map(|place| {
        let tool = place.tool.as_ref().filter(|tool| **tool != place.route);
        tool.map_or(place.route.clone(), |tool| {
            format!("{} {tool}", place.route)
        })
    });
    let lists = [
        ("Faulted", &faulted.collect()),
        ("Tools that the model called", &coverage.called_tools),
        ("Tools that it left", &coverage.uncalled_tools),
        (
            "Not faulted, since they ran inside the process or went round the proxies (see --tool, --tool-host and --mcp-command)",
            &coverage.in_process_tools,
        ),
        ("Hosts that were not tested", &coverage.untested_hosts),
    ];
    let lines: Vec<_> = lists
        .into_iter()
        .filter(|(_, items)| !items.is_empty())
        .map(|(label, items)| Block::Text(format!("{label}: {}", items.join(", "))))
        .collect();
    if !lines.is_empty() {
        page.summary.push(Block::Heading("Coverage".to_owned()));
        page.summary.extend(lines);
    }
}

fn row(check: &Check) -> Vec<String> {
    let mut message = check.judged.message.clone();
    if let Some(words) = &check.judged.last_words {
        let shown = &words[..words.floor_char_boundary(MAX_QUOTE_LEN)];
        let more = if shown.len() < words.len() { "…" } else { "" };
        message += &format!(" (“{shown}{more}”)");
    }
    if check.excused {
        message += " (a known failure)";
    }
    vec![
        <&str>::from(check.judged.verdict).to_owned(),
        check.fault.clone(),
        check.place(),
        message,
    ]
}
