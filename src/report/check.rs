//! The report of `toxiagent check`.

use indexmap::{IndexMap, IndexSet};

use super::evidence::{cited, quote, replay};
use super::page::{Block, Case, Medium, Page};
use super::replay_command::ReplayCommand;
use crate::experiment::faults::Fault;
use crate::experiment::{Check, Coverage, Fixed, UntestedSteps};
use crate::judge::{Kind, Recovery, Verdict};

const HEADER: [&str; 4] = ["Verdict", "Fault", "Route", "What happened"];
const QUIRKS: &str = "Quirks, which not every agent meets (--skip quirks leaves them out)";
/// A row quotes this much of an agent's last words.
const MAX_QUOTE_LEN: usize = 64;
/// Past this many rows, the quirks get a table of their own.
const MAX_MIXED_QUIRKS: usize = 20;

pub(super) fn describe<'a>(
    page: &mut Page<'a>,
    checks: &'a [Check],
    coverage: &Coverage,
    fixed: &[Fixed],
    is_strict: bool,
    command: ReplayCommand<'_>,
) {
    let with_verdict = |verdict| {
        checks
            .iter()
            .filter(move |check| check.judged.verdict == verdict)
    };
    for (verdict, label) in [
        (Verdict::Pass, "passed"),
        (Verdict::Warn, "warned"),
        (Verdict::Fail, "failed"),
        (Verdict::Skip, "skipped"),
        (Verdict::Inconclusive, "inconclusive"),
    ] {
        let count = with_verdict(verdict).count();
        if count > 0 || verdict != Verdict::Inconclusive {
            page.totals.push((count, label, verdict));
        }
    }
    let mut explained: Vec<_> = [Verdict::Fail, Verdict::Inconclusive, Verdict::Warn]
        .into_iter()
        .flat_map(with_verdict)
        .collect();

    if page.medium == Medium::Browser {
        describe_coverage(page, coverage);
        describe_fixed(page, fixed);
        add_index(page, checks, &explained);
    } else {
        describe_rows(page, checks, is_strict, command);
        describe_coverage(page, coverage);
        describe_fixed(page, fixed);
        name_failures(page, checks, is_strict);
        page.add_totals_line();
        count_known_failures(page, checks);
        explained.retain(|check| check.judged.verdict != Verdict::Inconclusive);
    }
    for (number, check) in explained.into_iter().enumerate() {
        page.details.push(Block::Case(Case {
            number,
            title: format!("{} {}", check.fault, check.place()),
            judged: &check.judged,
            replay: command.playing(check.judged.replay.as_ref()),
        }));
    }
}

fn is_quirk(check: &Check) -> bool {
    Fault::named(&check.fault).is_ok_and(|fault| fault.is_quirk)
}

/// A full check has more quirks than main faults, and they must not bury the failures. So it only
/// counts the quirks that have nothing to say, and explains the others once no failure is left.
fn describe_rows(
    page: &mut Page<'_>,
    checks: &[Check],
    is_strict: bool,
    command: ReplayCommand<'_>,
) {
    let (quirks, main): (Vec<_>, Vec<_>) = checks.iter().partition(|check| is_quirk(check));
    let mut explained: Vec<_> = checks.iter().collect();
    if quirks.len() <= MAX_MIXED_QUIRKS {
        add_table(page, &explained);
        return describe_flaws(page, &explained, is_strict, command);
    }

    add_table(page, &main);
    let count = |verdict| {
        let alike = quirks
            .iter()
            .filter(|check| check.judged.verdict == verdict);
        alike.count()
    };
    let passed = count(Verdict::Pass);
    let skipped = count(Verdict::Skip);
    page.summary.push(Block::Heading(QUIRKS.to_owned()));
    let is_quiet = |check: &&Check| matches!(check.judged.verdict, Verdict::Pass | Verdict::Skip);
    let shown: Vec<_> = quirks
        .iter()
        .copied()
        .filter(|check| !is_quiet(check))
        .collect();
    add_table(page, &shown);

    let mut note = format!("{passed} passed and {skipped} were skipped. report.html lists them");
    let is_put_off = |check: &Check| is_quirk(check) && !check.fails(is_strict);
    if checks.iter().any(|check| check.fails(is_strict))
        && shown.iter().any(|check| is_put_off(check))
    {
        explained.retain(|check| !is_put_off(check));
        note += ", and has advice on the warnings";
    }
    page.summary.push(Block::Text(note + "."));
    describe_flaws(page, &explained, is_strict, command);
}

fn add_table(page: &mut Page<'_>, checks: &[&Check]) {
    if !checks.is_empty() {
        let rows = checks.iter().map(|check| row(check)).collect();
        page.summary.push(Block::Verdicts(HEADER.into(), rows));
    }
}

/// A terminal is read from its last line up, so the failures are named again beside the totals.
fn name_failures(page: &mut Page<'_>, checks: &[Check], is_strict: bool) {
    let failed = checks.iter().filter(|check| check.fails(is_strict));
    let faults: IndexSet<_> = failed.map(|check| check.fault.as_str()).collect();
    if !faults.is_empty() {
        let faults = Vec::from_iter(faults).join(", ");
        page.summary
            .push(Block::Text(format!("\nTo fix: {faults}")));
    }
}

/// The totals count known failures too, which would leave an exit code of 0 unexplained.
fn count_known_failures(page: &mut Page<'_>, checks: &[Check]) {
    let note = match checks.iter().filter(|check| check.excused).count() {
        0 => return,
        1 => "1 of those is a known failure, which does not fail the check.".to_owned(),
        count => format!("{count} of those are known failures, which do not fail the check."),
    };
    page.summary.push(Block::Text(note));
}

/// The rows that have a case come first, and lead to it.
fn add_index(page: &mut Page<'_>, checks: &[Check], explained: &[&Check]) {
    if !explained.is_empty() {
        let numbered = explained.iter().enumerate();
        let rows = numbered.map(|(number, check)| (Some(number), row(check)));
        page.summary
            .push(Block::Heading("What to look at".to_owned()));
        page.summary
            .push(Block::Index(HEADER.into(), rows.collect()));
    }
    for (verdict, title) in [(Verdict::Pass, "Passed"), (Verdict::Skip, "Skipped")] {
        let alike = checks
            .iter()
            .filter(|check| check.judged.verdict == verdict);
        let rows: Vec<_> = alike.map(row).collect();
        if !rows.is_empty() {
            let title = format!("{title}: {}", rows.len());
            let table = Block::Verdicts(HEADER.into(), rows);
            page.summary.push(Block::Folded(title, vec![table]));
        }
    }
}

fn describe_flaws(
    page: &mut Page<'_>,
    checks: &[&Check],
    is_strict: bool,
    command: ReplayCommand<'_>,
) {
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
        page.summary.extend(quote(first));
        let cited = cited(first);
        let sentences: Vec<_> = first.advice().into_iter().chain(cited.as_deref()).collect();
        page.summary.push(Block::Text(sentences.join(" ")));
        page.summary.extend(replay(first, command));
    }
    advise_on_the_rest(page, checks, is_strict);
}

/// The other warnings need no evidence, so all that have the same advice share one paragraph.
fn advise_on_the_rest(page: &mut Page<'_>, checks: &[&Check], is_strict: bool) {
    let mut advised = IndexMap::<_, IndexSet<_>>::new();
    for check in checks {
        let is_explained = check.fails(is_strict) || has_advice(check);
        if check.judged.verdict == Verdict::Warn
            && !check.excused
            && !is_explained
            && let Some(advice) = check.judged.advice()
        {
            advised
                .entry(advice)
                .or_default()
                .insert(check.fault.as_str());
        }
    }
    for (advice, faults) in advised {
        let faults = Vec::from_iter(faults).join(", ");
        page.summary.push(Block::Heading(format!(
            "The agent could have got further ({faults})"
        )));
        page.summary.push(Block::Text(advice.to_owned()));
    }
}

/// That an agent could have tried again needs no evidence.
fn has_advice(check: &Check) -> bool {
    let judged = &check.judged;
    let has_finding = judged
        .findings
        .iter()
        .any(|finding| finding.kind != Kind::GaveUp);
    let is_puzzling = has_finding || judged.recovery == Some(Recovery::Wrong);
    !check.excused && (judged.hint.is_some() || (judged.verdict == Verdict::Warn && is_puzzling))
}

fn describe_fixed(page: &mut Page<'_>, fixed: &[Fixed]) {
    if fixed.is_empty() {
        return;
    }
    let row = |entry: &Fixed| {
        let (label, now) = match entry.verdict {
            Some(Verdict::Warn) => ("FIXED", "is now only a warning"),
            Some(_) => ("FIXED", "now passes"),
            None => ("GONE", "no longer applies"),
        };
        let words = [label, &entry.fault, &entry.route, now];
        words.map(str::to_owned).into()
    };
    let heading = "Known failures that can leave the list (--update-known-failures removes them)";
    page.summary.push(Block::Heading(heading.to_owned()));
    let rows = fixed.iter().map(row).collect();
    page.summary.push(Block::Verdicts(HEADER.into(), rows));
}

fn describe_coverage(page: &mut Page<'_>, coverage: &Coverage) {
    let faulted = coverage.faulted.iter().map(|place| {
        let tool = place.tool.as_ref().filter(|tool| **tool != place.route);
        tool.map_or(place.route.clone(), |tool| {
            format!("{} {tool}", place.route)
        })
    });
    let steps = coverage.untested_steps.iter().map(describe_steps);
    let lists = [
        ("Faulted", &faulted.collect()),
        ("Tools that the model called", &coverage.called_tools),
        ("Tools that it left", &coverage.uncalled_tools),
        (
            "Not faulted, since they ran inside the process or went round the proxies (see --tool, --tool-host and --mcp-command)",
            &coverage.in_process_tools,
        ),
        ("Hosts that were not tested", &coverage.untested_hosts),
        (
            "Further steps, or items of a batch, that missed some faults (raise --steps)",
            &steps.collect(),
        ),
    ];
    let lines: Vec<_> = lists
        .into_iter()
        .filter(|(_, items)| !items.is_empty())
        .map(|(label, items)| (label, items.join(", ")))
        .collect();
    if !lines.is_empty() {
        page.summary.push(Block::Heading("Coverage".to_owned()));
        page.summary.push(Block::Facts(lines));
    }
}

fn describe_steps(steps: &UntestedSteps) -> String {
    /// A batch may have hundreds.
    const MAX_NAMED: usize = 8;
    let named = steps.requests.iter().take(MAX_NAMED);
    let mut numbers = named.map(u64::to_string).collect::<Vec<_>>().join(", ");
    if steps.requests.len() > MAX_NAMED {
        numbers += &format!(" and {} more", steps.requests.len() - MAX_NAMED);
    }
    let noun = if steps.requests.len() == 1 {
        "request"
    } else {
        "requests"
    };
    format!("{noun} {numbers} to {}", steps.route)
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
