//! A report in no format yet, and its two plain forms.

use comfy_table::{Table, presets};

use super::chart::Chart;
use crate::experiment::Step;

pub(super) struct Page {
    pub(super) title: String,
    pub(super) subtitle: String,
    pub(super) passed: bool,
    /// What the terminal shows too.
    pub(super) summary: Vec<Block>,
    pub(super) details: Vec<Block>,
}

/// No text in one is markup.
pub(super) enum Block {
    Heading(String),
    Text(String),
    /// A label, and a command to copy.
    Command(&'static str, String),
    Table(Vec<&'static str>, Vec<Vec<String>>),
    /// A table whose rows start with a verdict, and which a terminal shows without its header.
    Verdicts(Vec<&'static str>, Vec<Vec<String>>),
    Charts(Vec<Chart>),
    /// With the ids that the findings cite.
    Timeline(Vec<Step>, Vec<u64>),
}

pub(crate) fn table(header: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let mut table = Table::new();
    table
        .load_style(presets::NOTHING)
        .add_rows(rows.into_iter().map(|row| {
            row.iter()
                .map(|cell| cell.replace('\n', " "))
                .collect::<Vec<_>>()
        }));
    if !header.is_empty() {
        table.set_header(header);
    }
    for column in table.column_iter_mut() {
        column.set_padding((0, 2));
    }
    table.trim_fmt()
}

pub(super) const TIMELINE: [&str; 6] = ["Id", "At", "Request", "Attempt", "Fault", "Result"];

pub(super) fn timeline_row(step: &Step) -> Vec<String> {
    let result = match (step.status, step.upstream_status) {
        (Some(status), _) => format!("{status} {}", <&str>::from(step.outcome)),
        (None, Some(status)) => format!(
            "{}, after the upstream's {status}",
            <&str>::from(step.outcome)
        ),
        (None, None) => <&str>::from(step.outcome).to_owned(),
    };
    let request = step
        .tool
        .iter()
        .fold(step.route.clone(), |route, tool| format!("{route} {tool}"));
    vec![
        step.id.to_string(),
        format!("{:.0} ms", step.at_ms),
        request,
        step.attempt.to_string(),
        step.toxics.join(", "),
        result,
    ]
}

impl Page {
    pub(super) fn to_text(&self) -> String {
        let blocks = self.summary.iter().filter_map(|block| match block {
            Block::Heading(text) => Some(format!("\n{text}")),
            Block::Text(text) => Some(text.clone()),
            Block::Command(label, command) => Some(format!("{label}: {command}")),
            Block::Table(header, rows) => {
                let header: Vec<_> = header.iter().map(|name| name.to_uppercase()).collect();
                Some(format!(
                    "\n{}\n",
                    table(
                        &header.iter().map(String::as_str).collect::<Vec<_>>(),
                        rows.clone()
                    )
                ))
            }
            Block::Verdicts(_, rows) => Some(table(&[], rows.clone())),
            Block::Charts(_) | Block::Timeline(..) => None,
        });
        blocks
            .collect::<Vec<_>>()
            .join("\n")
            .replace("\n\n\n", "\n\n")
            .trim_matches('\n')
            .to_owned()
    }

    pub(super) fn to_markdown(&self) -> String {
        let grid = |header: &[&str], rows: &[Vec<String>]| {
            let line = |cells: Vec<String>| format!("| {} |", cells.join(" | "));
            let head = [
                line(header.iter().map(|name| escaped(name)).collect()),
                line(vec!["---".to_owned(); header.len()]),
            ];
            head.into_iter()
                .chain(
                    rows.iter()
                        .map(|row| line(row.iter().map(|cell| escaped(cell)).collect())),
                )
                .collect::<Vec<_>>()
                .join("\n")
        };
        let blocks = self
            .summary
            .iter()
            .chain(&self.details)
            .filter_map(|block| match block {
                Block::Heading(text) => Some(format!("## {}", escaped(text))),
                Block::Text(text) => Some(escaped(text)),
                Block::Command(label, command) => Some(format!(
                    "{label}:\n\n    {}",
                    command.replace(char::is_control, " ")
                )),
                Block::Table(header, rows) | Block::Verdicts(header, rows) => {
                    Some(grid(header, rows))
                }
                Block::Timeline(steps, _) => Some(grid(
                    &TIMELINE,
                    &steps.iter().map(timeline_row).collect::<Vec<_>>(),
                )),
                Block::Charts(_) => None,
            });
        let head = [
            format!("# {}", escaped(&self.title)),
            escaped(&self.subtitle),
        ];
        head.into_iter()
            .chain(blocks)
            .collect::<Vec<_>>()
            .join("\n\n")
            + "\n"
    }
}

/// Text that stays text in Markdown. An underscore inside a word is no emphasis.
pub(super) fn escaped(text: &str) -> String {
    let characters: Vec<_> = text.trim().chars().collect();
    let is_inside_word = |at: usize| {
        at > 0
            && characters[at - 1].is_alphanumeric()
            && characters
                .get(at + 1)
                .is_some_and(|next| next.is_alphanumeric())
    };
    let escape = |(at, &c): (usize, &char)| match c {
        '<' => "&lt;".to_owned(),
        '>' => "&gt;".to_owned(),
        '&' => "&amp;".to_owned(),
        '_' if is_inside_word(at) => c.to_string(),
        '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '#' | '~' | '$' | '@' => format!("\\{c}"),
        _ if c.is_control() => " ".to_owned(),
        _ => c.to_string(),
    };
    characters.iter().enumerate().map(escape).collect()
}
