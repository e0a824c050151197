//! A report in no format yet, and its form for the terminal.

use comfy_table::{Table, presets};

use super::chart::Chart;
use crate::experiment::{Judged, Output, Step};
use crate::judge::Verdict;

/// A terminal is read from its last line up, and a browser from its first screen down.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Medium {
    Text,
    Browser,
}

pub(super) struct Page<'a> {
    pub(super) medium: Medium,
    pub(super) title: String,
    pub(super) subtitle: String,
    /// One or two words for the whole, and the verdict whose colour they take.
    pub(super) headline: (&'static str, Verdict),
    /// Only a browser shows these. Each has a count, what it counts, and a colour.
    pub(super) totals: Vec<(usize, &'static str, Verdict)>,
    /// What the terminal shows too.
    pub(super) summary: Vec<Block<'a>>,
    pub(super) details: Vec<Block<'a>>,
}

/// No text in one is markup.
pub(super) enum Block<'a> {
    Heading(String),
    Text(String),
    /// The one line of evidence that shows most.
    Quote(String),
    /// A command that plays a replay file.
    Replay(String),
    /// Labels, each with its value.
    Facts(Vec<(&'static str, String)>),
    Table(Vec<&'static str>, Vec<Vec<String>>),
    /// A table whose rows start with a verdict, and which a terminal shows without its header.
    Verdicts(Vec<&'static str>, Vec<Vec<String>>),
    /// Like [`Self::Verdicts`]. In a browser, a row leads to the case that has its number.
    Index(Vec<&'static str>, Vec<(Option<usize>, Vec<String>)>),
    /// A title, and what a browser hides until it is asked for.
    Folded(String, Vec<Self>),
    Charts(Vec<Chart>),
    /// With the ids that the findings cite.
    Timeline(&'a [Step], Vec<u64>),
    Output(&'a Output),
    Case(Case<'a>),
}

/// One verdict with all its evidence.
pub(super) struct Case<'a> {
    /// No other case on the page has it.
    pub(super) number: usize,
    pub(super) title: String,
    pub(super) judged: &'a Judged,
    pub(super) replay: Option<String>,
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

impl Page<'_> {
    /// Adds the totals as a sentence, for a medium that has no place of its own for them.
    pub(super) fn add_totals_line(&mut self) {
        let totals = self.totals.iter();
        let totals: Vec<_> = totals
            .map(|(count, label, _)| format!("{count} {label}"))
            .collect();
        let line = format!("\n{}.", totals.join(", "));
        self.summary.push(Block::Text(line));
    }

    pub(super) fn to_text(&self) -> String {
        let blocks: Vec<_> = self.summary.iter().filter_map(Block::to_text).collect();
        let text = blocks.join("\n").replace("\n\n\n", "\n\n");
        text.trim_matches('\n').to_owned()
    }
}

impl Block<'_> {
    fn to_text(&self) -> Option<String> {
        Some(match self {
            Self::Heading(text) => format!("\n{text}"),
            Self::Text(text) => text.clone(),
            Self::Quote(text) => format!("evidence: {text}"),
            Self::Replay(command) => format!("replay: {command}"),
            Self::Facts(facts) => {
                let lines = facts
                    .iter()
                    .map(|(label, value)| format!("{label}: {value}"));
                lines.collect::<Vec<_>>().join("\n")
            }
            Self::Table(header, rows) => {
                let header: Vec<_> = header.iter().map(|name| name.to_uppercase()).collect();
                let header: Vec<_> = header.iter().map(String::as_str).collect();
                format!("\n{}\n", table(&header, rows.clone()))
            }
            Self::Verdicts(_, rows) => table(&[], rows.clone()),
            Self::Index(_, rows) => table(&[], rows.iter().map(|(_, row)| row.clone())),
            Self::Folded(..)
            | Self::Charts(_)
            | Self::Timeline(..)
            | Self::Output(_)
            | Self::Case(_) => return None,
        })
    }
}
