//! Builds the page for a command's results. Each command's part is in the file of that name.

use super::evidence::evidence;
use super::page::{Block, Page};
use super::{check, explore, learn, run, sweep};
use crate::experiment::{Judged, Results, Work};
use crate::settings::shell_word;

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
        Work::Sweep(own) => sweep::describe(&mut page, own, replay),
        Work::Learn(learned) => learn::describe(&mut page, learned),
    }
    if results.interrupted {
        let text = "It was interrupted, so these are only the trials that had finished.";
        page.summary.push(Block::Text(text.to_owned()));
    }
    page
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
