//! The report of `toxiagent replay DIR`.

use super::page::{Block, Case, Medium, Page};
use super::replay_command::ReplayCommand;
use crate::experiment::Replayed;
use crate::judge::Verdict;

const HEADER: [&str; 3] = ["Now", "Failure", "What happened"];

pub(super) fn describe<'a>(
    page: &mut Page<'a>,
    replays: &'a [Replayed],
    command: ReplayCommand<'_>,
) {
    if replays.is_empty() {
        let text = "The folder has no failure to replay.".to_owned();
        page.summary.push(Block::Text(text));
        return;
    }
    for (reproduced, label, colour) in [
        (Some(false), "fixed", Verdict::Pass),
        (Some(true), "still failing", Verdict::Fail),
        (None, "inconclusive", Verdict::Inconclusive),
    ] {
        let alike = replays.iter().filter(|each| each.reproduced == reproduced);
        let count = alike.count();
        if count > 0 || reproduced.is_some() {
            page.totals.push((count, label, colour));
        }
    }

    let rows = replays.iter().map(row).collect();
    page.summary.push(Block::Verdicts(HEADER.into(), rows));
    if page.medium == Medium::Text {
        page.add_totals_line();
    }
    if replays.iter().any(Replayed::is_fixed) {
        let text = "A replay tries only the faults that had failed. Run the whole experiment again \
                    to see that the fix broke nothing else.";
        page.summary.push(Block::Text(text.to_owned()));
    }
    let unfixed = replays.iter().filter(|replayed| !replayed.is_fixed());
    for (number, replayed) in unfixed.enumerate() {
        page.details.push(Block::Case(Case {
            number,
            title: replayed.name.clone(),
            judged: &replayed.judged,
            replay: command.playing(replayed.judged.replay.as_ref()),
        }));
    }
}

fn row(replayed: &Replayed) -> Vec<String> {
    let judged = &replayed.judged;
    // A cause may come with lines of advice, which the reports have in full.
    let mut message = judged.message.lines().next().unwrap_or_default().to_owned();
    let now = match replayed.reproduced {
        Some(false) => "FIXED",
        Some(true) => "FAIL",
        None => "INCONCLUSIVE",
    };
    if replayed.is_fixed() && judged.verdict == Verdict::Warn {
        message += " (a warning)";
    }
    if replayed.excused && !replayed.is_fixed() {
        message += " (a known failure)";
    }
    vec![now.to_owned(), replayed.name.clone(), message]
}
