//! `report.md`, for a CI system's summary.

use super::evidence::{MAX_FINDINGS, finding_text, request_of, result_of};
use super::page::{Block, Case, Page};
use crate::experiment::Step;

pub(super) fn render(page: &Page<'_>) -> String {
    let mut paragraphs = vec![
        format!("# {}", escaped(&page.title)),
        escaped(&page.subtitle),
    ];
    paragraphs.extend(page.summary.iter().chain(&page.details).flat_map(block));
    paragraphs.join("\n\n") + "\n"
}

/// A block's paragraphs.
fn block(block: &Block<'_>) -> Vec<String> {
    vec![match block {
        Block::Heading(text) => format!("## {}", escaped(text)),
        Block::Text(text) => escaped(text),
        Block::Quote(text) => quote(text),
        Block::Replay(command) => replay(command),
        Block::Facts(facts) => {
            let fact = |(label, value): &(&str, String)| escaped(&format!("{label}: {value}"));
            return facts.iter().map(fact).collect();
        }
        Block::Table(header, rows) | Block::Verdicts(header, rows) => grid(header, rows),
        Block::Index(header, rows) => grid(header, rows.iter().map(|(_, row)| row)),
        Block::Folded(title, inside) => {
            let inside = inside.iter().flat_map(self::block);
            return [escaped(title)].into_iter().chain(inside).collect();
        }
        Block::Timeline(steps, _) => timeline(steps),
        Block::Output(output) => escaped(&format!("Its output is in {}.", output.log)),
        Block::Case(case) => return self::case(case),
        Block::Charts(_) => return Vec::new(),
    }]
}

fn case(case: &Case<'_>) -> Vec<String> {
    let judged = case.judged;
    let verdict = <&str>::from(judged.verdict);
    let mut paragraphs = vec![format!("## {verdict} {}", escaped(&case.title))];
    paragraphs.extend(judged.evidence.quote.as_deref().map(quote));
    for finding in judged.findings.iter().take(MAX_FINDINGS) {
        let text = format!("{}. {}", finding_text(finding), finding.advice);
        paragraphs.push(escaped(&text));
    }
    if let Some(advice) = judged.advice().filter(|_| judged.findings.is_empty()) {
        paragraphs.push(escaped(&format!(
            "The command {}. {advice}",
            judged.message
        )));
    }
    if !judged.timeline.is_empty() {
        paragraphs.push(timeline(&judged.timeline));
    }
    if let Some(log) = &judged.log {
        paragraphs.push(escaped(&format!("Its output is in {log}.")));
    }
    for log in &judged.controls {
        let text = format!("The output of its control trial is in {log}.");
        paragraphs.push(escaped(&text));
    }
    paragraphs.extend(case.replay.as_deref().map(replay));
    paragraphs
}

fn quote(text: &str) -> String {
    format!("> Evidence: {}", escaped(text))
}

fn replay(command: &str) -> String {
    format!("replay:\n\n    {}", command.replace(char::is_control, " "))
}

fn timeline(steps: &[Step]) -> String {
    let row = |step: &Step| {
        vec![
            step.id.to_string(),
            format!("{:.0} ms", step.at_ms),
            request_of(step),
            step.attempt.to_string(),
            step.toxics.join(", "),
            result_of(step),
        ]
    };
    let header = ["Id", "At", "Request", "Attempt", "Fault", "Result"];
    grid(&header, &steps.iter().map(row).collect::<Vec<_>>())
}

fn grid<'a>(header: &[&str], rows: impl IntoIterator<Item = &'a Vec<String>>) -> String {
    let line = |cells: Vec<String>| format!("| {} |", cells.join(" | "));
    let mut lines = vec![
        line(header.iter().map(|name| escaped(name)).collect()),
        line(vec!["---".to_owned(); header.len()]),
    ];
    for row in rows {
        lines.push(line(row.iter().map(|cell| escaped(cell)).collect()));
    }
    lines.join("\n")
}

/// Text that stays text in Markdown. An underscore inside a word is no emphasis.
fn escaped(text: &str) -> String {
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
