//! A sweep's failed trials, grouped by their cause.

use std::cmp::Reverse;

use indexmap::IndexMap;

use super::evidence::quote;
use super::page::{Block, Case, Medium, Page};
use super::replay_command::ReplayCommand;
use super::text::{counted, exact_percent};
use crate::experiment::sweep::CANDIDATE;
use crate::experiment::{Example, Row, Sweep};

/// How much is listed.
struct Room {
    /// The causes past this many share one list.
    causes: usize,
    trials_of_cause: usize,
}

const IN_TEXT: Room = Room {
    causes: 5,
    trials_of_cause: 20,
};
/// These lists are long enough for all the trials of a large sweep.
const IN_BROWSER: Room = Room {
    causes: 50,
    trials_of_cause: 10_000,
};

/// A list of this many trials is shown without a click.
const MAX_UNFOLDED: usize = 20;

/// The trials of one arm that have one cause.
struct Group<'a> {
    arm: &'a str,
    cause: &'a str,
    rows: Vec<&'a Row>,
    example: Option<&'a Example>,
}

pub(super) fn describe<'a>(page: &mut Page<'a>, sweep: &'a Sweep, command: ReplayCommand<'_>) {
    let mut groups = groups(sweep);
    let failed: usize = groups.iter().map(|group| group.rows.len()).sum();
    if failed == 0 {
        return;
    }
    let room = match page.medium {
        Medium::Text => IN_TEXT,
        Medium::Browser => IN_BROWSER,
    };
    let rare = groups.split_off(groups.len().min(room.causes));
    let all = counted(sweep.rows.len(), "trial");
    page.summary
        .push(Block::Heading(format!("{failed} of {all} failed")));

    let candidate = sweep.design.candidate().unwrap_or_default();
    let mut index = Vec::new();
    for (number, group) in groups.iter().enumerate() {
        let command = match group.arm {
            CANDIDATE => command.with_agent(&candidate),
            _ => command,
        };
        let count = counted(group.rows.len(), "trial");
        let title = format!("{count} of {}: {}", group.arm, group.cause);
        let replay = command.playing(group.replay_file());
        if page.medium == Medium::Text {
            page.summary.push(Block::Text(title.clone()));
            page.summary
                .extend(group.example.and_then(|example| quote(&example.judged)));
            page.summary.extend(replay.clone().map(Block::Replay));
        }
        index.push((
            group.example.map(|_| number),
            vec![count, group.arm.to_owned(), group.cause.to_owned()],
        ));

        page.details.push(Block::Heading(title));
        page.details
            .push(list(&group.rows, room.trials_of_cause, false));
        if let Some(example) = group.example {
            let rate = exact_percent(example.rate);
            page.details.push(Block::Case(Case {
                number,
                title: format!("For example, trial {} at {rate}", example.trial),
                judged: &example.judged,
                replay,
            }));
        }
    }
    if page.medium == Medium::Browser {
        page.summary
            .push(Block::Index(vec!["Failed", "Arm", "Cause"], index));
    }
    if !rare.is_empty() {
        let rows: Vec<_> = rare.iter().flat_map(|group| &group.rows).copied().collect();
        let title = format!(
            "{} with {}",
            counted(rows.len(), "trial"),
            counted(rare.len(), "other cause")
        );
        page.summary.push(Block::Text(format!("And {title}.")));
        page.details.push(Block::Heading(title));
        page.details.push(list(&rows, room.trials_of_cause, true));
    }
}

/// The largest comes first.
fn groups(sweep: &Sweep) -> Vec<Group<'_>> {
    let mut by_cause = IndexMap::<_, Vec<_>>::new();
    for row in &sweep.rows {
        if let Some(cause) = row.cause() {
            by_cause.entry((&*row.arm, cause)).or_default().push(row);
        }
    }
    let groups = by_cause.into_iter().map(|((arm, cause), rows)| {
        let mut examples = sweep.examples.iter();
        let example = examples.find(|example| example.arm == arm && example.cause == cause);
        Group {
            arm,
            cause,
            rows,
            example,
        }
    });
    let mut groups: Vec<_> = groups.collect();
    groups.sort_by_key(|group| Reverse(group.rows.len()));
    groups
}

fn list(rows: &[&Row], max_rows: usize, has_many_causes: bool) -> Block<'static> {
    let mut header = vec!["Trial", "Rate", "Toxics that fired", "Replay file"];
    if has_many_causes {
        header.extend(["Arm", "Cause"]);
    }
    let cells = |row: &&Row| {
        let mut cells = vec![
            row.trial.to_string(),
            exact_percent(row.rate),
            row.toxics.join(", "),
            row.replay.clone().unwrap_or_default(),
            row.arm.clone(),
            row.cause().unwrap_or_default().to_owned(),
        ];
        cells.truncate(header.len());
        cells
    };
    let shown: Vec<_> = rows.iter().take(max_rows).map(cells).collect();
    if rows.len() <= MAX_UNFOLDED {
        return Block::Table(header, shown);
    }
    let title = if shown.len() < rows.len() {
        format!("The first {max_rows} of these trials. raw_results.csv has them all")
    } else {
        format!("These trials: {}", rows.len())
    };
    Block::Folded(title, vec![Block::Table(header, shown)])
}

impl<'a> Group<'a> {
    fn replay_file(&self) -> Option<&'a String> {
        match self.example {
            Some(example) => example.judged.replay.as_ref(),
            None => self.rows.iter().find_map(|row| row.replay.as_ref()),
        }
    }
}
