//! The report of `toxiagent explore`.

use super::evidence::{quote, replay};
use super::page::{Block, Case, Medium, Page};
use super::replay_command::ReplayCommand;
use super::text::counted;
use crate::experiment::{Failure, PlannedFault};
use crate::judge::Verdict;

/// How many of the other schedules with the same cause are listed.
const MAX_OTHERS: usize = 100;

/// How far the search went.
pub(super) struct Extent {
    pub(super) trials: usize,
    pub(super) depth: usize,
    pub(super) untried: usize,
}

pub(super) fn describe<'a>(
    page: &mut Page<'a>,
    failures: &'a [Failure],
    extent: Extent,
    command: ReplayCommand<'_>,
) {
    page.totals = vec![
        (failures.len(), "failed in distinct ways", Verdict::Fail),
        (extent.trials, "tried", Verdict::Skip),
        (extent.untried, "left untried", Verdict::Inconclusive),
    ];
    if page.medium == Medium::Text {
        for failure in failures {
            summarise(page, failure, command);
        }
    }
    page.summary
        .push(Block::Text(totals(failures.len(), extent)));
    if page.medium == Medium::Browser && !failures.is_empty() {
        let row = |(number, failure): (usize, &Failure)| {
            let faults = schedule(&failure.faults);
            (
                Some(number),
                vec!["FAIL".to_owned(), faults, failure.cause.clone()],
            )
        };
        let rows = failures.iter().enumerate().map(row).collect();
        page.summary
            .push(Block::Index(vec!["Verdict", "Faults", "Cause"], rows));
    }

    for (number, failure) in failures.iter().enumerate() {
        page.details.push(Block::Case(Case {
            number,
            title: schedule(&failure.faults),
            judged: &failure.judged,
            replay: command.playing(failure.judged.replay.as_ref()),
        }));
        if !failure.others.is_empty() {
            let others = failure.others.iter().take(MAX_OTHERS);
            let rows = others.map(|plan| vec![schedule(plan)]).collect();
            let title = format!("Other schedules with this cause: {}", failure.others.len());
            let table = Block::Table(vec!["Schedule"], rows);
            page.details.push(Block::Folded(title, vec![table]));
        }
    }
}

fn summarise(page: &mut Page<'_>, failure: &Failure, command: ReplayCommand<'_>) {
    let mut text = format!("It comes with {}.", schedule(&failure.faults));
    if !failure.others.is_empty() {
        let others = counted(failure.others.len(), "other schedule");
        text += &format!(" So it does under {others}.");
    }
    page.summary
        .push(Block::Heading(format!("FAIL  {}", failure.cause)));
    page.summary.extend(quote(&failure.judged));
    page.summary.push(Block::Text(text));
    page.summary.extend(replay(&failure.judged, command));
}

fn totals(failures: usize, extent: Extent) -> String {
    let mut text = format!(
        "\n{} in {}, of up to {} each.",
        counted(failures, "distinct failure"),
        counted(extent.trials, "trial"),
        counted(extent.depth, "fault")
    );
    if extent.untried > 0 {
        text += &format!(
            " {} more schedules were left untried: raise --trials to reach them.",
            extent.untried
        );
    }
    text
}

/// A trial's faults in words, in the order in which they fire.
pub(super) fn schedule(plan: &[PlannedFault]) -> String {
    let faults: Vec<_> = plan.iter().map(fault).collect();
    faults.join(", then ")
}

fn fault(planned: &PlannedFault) -> String {
    let mut text = planned.fault.clone();
    if let Some(mode) = &planned.mode {
        text += &format!(" ({mode})");
    }
    text += &format!(" at {}", planned.route);
    if let Some(tool) = &planned.tool {
        text += &format!(" {tool}");
    }
    format!("{text} #{}", planned.nth)
}
