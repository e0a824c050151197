//! Builds the page for a command's results. Each command's part is in the file of that name.

use super::evidence::evidence;
use super::page::{Block, Page};
use super::{check, explore, learn, run, sweep};
use crate::experiment::{Judged, Results, Unrecorded, Work, advice_on};
use crate::settings::shell_word;
use crate::traffic::Obstacle;

pub(super) fn page(results: &Results, replay_with: &str) -> Page {
    let mut page = Page {
        title: format!("toxiagent {}", <&str>::from(&results.work)),
        subtitle: format!("{} · seed {}", results.command.join(" "), results.seed),
        passed: results.passed,
        summary: Vec::new(),
        details: Vec::new(),
    };
    let replay = |file: &String| {
        let command = format!("toxiagent replay {} {replay_with}", shell_word(file));
        Block::Command("replay", command)
    };
    match &results.work {
        Work::Check {
            strict,
            checks,
            coverage,
        } => check::describe(&mut page, checks, coverage, *strict, replay),
        Work::Explore {
            depth,
            trials,
            untried,
            failures,
        } => {
            explore::describe(&mut page, failures, replay);
            let totals = explore::totals(failures.len(), *trials, *depth, *untried);
            page.summary.push(Block::Text(totals));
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
        Work::Run(ran) => run::describe(&mut page, ran),
        Work::Scenario { scenario } => run::describe_game_day(&mut page, scenario),
        Work::Sweep(own) => sweep::describe(&mut page, own, replay),
        Work::Learn(learned) => learn::describe(&mut page, learned),
    }
    describe_gaps(&mut page, results);
    if results.interrupted {
        let text = "It was interrupted, so these are only the trials that had finished.";
        page.summary.push(Block::Text(text.to_owned()));
    }
    page
}

/// What no trial could test.
fn describe_gaps(page: &mut Page, results: &Results) {
    // A check has a row for each of the other reasons.
    let has_rows = matches!(results.work, Work::Check { .. });
    for entry in &results.unreached {
        if let Some(advice) = advice_on(entry)
            && (!has_rows || entry.reason == Obstacle::UnlistedHost)
        {
            let text = format!("Not tested: {} {}. {advice}", entry.host, entry.message);
            page.summary.push(Block::Text(text));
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
            page.summary.push(Block::Text(format!("{label}: {count}")));
        }
    }
}

fn describe_replay(
    page: &mut Page,
    judged: &Judged,
    recorded: &str,
    reproduced: bool,
    diverged: Option<&str>,
) {
    let row = vec![
        <&str>::from(judged.verdict).to_owned(),
        judged.message.clone(),
    ];
    page.summary
        .push(Block::Verdicts(vec!["Verdict", "What happened"], vec![row]));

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
    page.details.extend(evidence(judged));
}
