//! Builds the page for a command's results. Each command's part is in the file of that name.

use super::evidence::quote;
use super::page::{Block, Case, Medium, Page};
use super::replay_command::ReplayCommand;
use super::{check, explore, learn, replays, run, sweep};
use crate::experiment::{Judged, Results, Unrecorded, Work, advice_on};
use crate::judge::Verdict;
use crate::traffic::Obstacle;

pub(super) fn page(results: &Results, medium: Medium) -> Page<'_> {
    let mut page = Page {
        medium,
        title: format!("toxiagent {}", <&str>::from(&results.work)),
        subtitle: format!("{} · seed {}", results.command.join(" "), results.seed),
        headline: headline(results),
        totals: Vec::new(),
        summary: Vec::new(),
        details: Vec::new(),
    };
    let replay = ReplayCommand::of(results);
    match &results.work {
        Work::Check {
            strict,
            checks,
            coverage,
            fixed,
        } => check::describe(&mut page, checks, coverage, fixed, *strict, replay),
        Work::Explore {
            depth,
            trials,
            untried,
            failures,
        } => {
            let extent = explore::Extent {
                trials: *trials,
                depth: *depth,
                untried: *untried,
            };
            explore::describe(&mut page, failures, extent, replay);
        }
        Work::Replay {
            recorded,
            reproduced,
            diverged,
            judged,
        } => {
            describe_replay(
                &mut page,
                judged,
                recorded,
                *reproduced,
                diverged.as_deref(),
            );
        }
        Work::Replays { replays } => replays::describe(&mut page, replays, replay),
        Work::Run(ran) => run::describe(&mut page, ran),
        Work::Scenario { scenario } => run::describe_game_day(&mut page, scenario),
        Work::Sweep(own) => sweep::describe(&mut page, own, replay),
        Work::Learn(learned) => learn::describe(&mut page, learned),
    }
    // What was not tested goes where the reader looks first.
    let place = match medium {
        Medium::Text => page.summary.len(),
        Medium::Browser => 0,
    };
    let gaps = gaps(results).into_iter().map(Block::Text);
    page.summary.splice(place..place, gaps);
    page
}

/// An exit code of 0 is no pass where nothing could have made it another.
fn headline(results: &Results) -> (&'static str, Verdict) {
    match &results.work {
        _ if results.interrupted => ("INTERRUPTED", Verdict::Inconclusive),
        _ if results.is_inconclusive() => ("INCONCLUSIVE", Verdict::Inconclusive),
        _ if !results.passed => ("FAIL", Verdict::Fail),
        Work::Sweep(sweep) if sweep::has_ungated_failures(sweep) => ("NO GATE", Verdict::Warn),
        _ => ("PASS", Verdict::Pass),
    }
}

/// What no trial could test.
fn gaps(results: &Results) -> Vec<String> {
    let mut gaps = Vec::new();
    // A check has a row for each of the other reasons.
    let has_rows = matches!(results.work, Work::Check { .. });
    for entry in &results.unreached {
        if let Some(advice) = advice_on(entry)
            && (!has_rows || entry.reason == Obstacle::UnlistedHost)
        {
            gaps.push(format!(
                "Not tested: {} {}. {advice}",
                entry.host, entry.message
            ));
        }
    }
    let Unrecorded {
        answered_by_mock,
        refused,
    } = results.unrecorded;
    for (count, label) in [
        (
            answered_by_mock,
            "Requests to the model that were never recorded, and that the mock answered",
        ),
        (
            refused,
            "Requests to tools that were never recorded, and that got a 502",
        ),
    ] {
        if count > 0 {
            gaps.push(format!("{label}: {count}"));
        }
    }
    if results.interrupted {
        let parts = match results.work {
            Work::Run(_) | Work::Scenario { .. } => "phases that had begun",
            _ => "trials that had finished",
        };
        gaps.push(format!(
            "It was interrupted, so these are only the {parts}."
        ));
    }
    gaps
}

fn describe_replay<'a>(
    page: &mut Page<'a>,
    judged: &'a Judged,
    recorded: &str,
    reproduced: bool,
    diverged: Option<&str>,
) {
    if page.medium == Medium::Text {
        let row = vec![
            <&str>::from(judged.verdict).to_owned(),
            judged.message.clone(),
        ];
        page.summary
            .push(Block::Verdicts(vec!["Verdict", "What happened"], vec![row]));
        page.summary.extend(quote(judged));
    }

    let result = if reproduced {
        "This reproduces"
    } else {
        "This does not reproduce"
    };
    let text = format!("{result} the recorded failure: {recorded}.");
    page.summary.push(Block::Text(text));

    if let Some(how) = diverged {
        let text = format!("The agent's requests diverge from the file: {how}.");
        page.summary.push(Block::Text(text));
    }
    page.details.push(Block::Case(Case {
        number: 0,
        title: "The replay".to_owned(),
        judged,
        replay: None,
    }));
}
