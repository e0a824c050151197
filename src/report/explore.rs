//! The report of `toxiagent explore`.

use super::evidence::evidence;
use super::page::{Block, Page};
use super::text::counted;
use crate::experiment::Failure;
use crate::experiment::PlannedFault;

/// How many of the other schedules with the same cause are listed.
const MAX_OTHERS: usize = 100;

pub(super) fn describe(page: &mut Page, failures: &[Failure], replay: impl Fn(&String) -> Block) {
    for failure in failures {
        let faults = schedule(&failure.faults);
        let mut text = format!("It comes with {faults}.");
        if !failure.others.is_empty() {
            let others = counted(failure.others.len(), "other schedule");
            text += &format!(" So it does under {others}.");
        }
        page.summary
            .push(Block::Heading(format!("FAIL  {}", failure.cause)));
        page.summary.push(Block::Text(text));
        page.summary
            .extend(failure.judged.replay.as_ref().map(&replay));

        page.details
            .push(Block::Heading(format!("Timeline of {faults}")));
        page.details.extend(evidence(&failure.judged));
        if !failure.others.is_empty() {
            let others = failure.others.iter().take(MAX_OTHERS);
            let rows = others.map(|plan| vec![schedule(plan)]).collect();
            page.details
                .push(Block::Table(vec!["Other schedules with this cause"], rows));
        }
    }
}

/// The closing line of the summary.
pub(super) fn totals(failures: usize, trials: usize, depth: usize, untried: usize) -> String {
    let mut text = format!(
        "\n{} in {}, of up to {} each.",
        counted(failures, "distinct failure"),
        counted(trials, "trial"),
        counted(depth, "fault")
    );
    if untried > 0 {
        text +=
            &format!(" {untried} more schedules were left untried: raise --trials to reach them.");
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
