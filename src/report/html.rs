//! One HTML file that needs no network and runs no script.

use super::chart::Chart;
use super::page::{Block, Page, TIMELINE, escaped, timeline_row};
use crate::experiment::Step;
use crate::traffic::Outcome;

pub(super) fn render(page: &Page) -> String {
    let title = escaped(&page.title);
    let subtitle = escaped(&page.subtitle);
    let verdict = if page.passed { "PASS" } else { "FAIL" };
    let body: String = page
        .summary
        .iter()
        .chain(&page.details)
        .map(block)
        .collect();
    format!(
        "<!doctype html>\n<html lang=\"en\"><meta charset=\"utf-8\"><meta name=\"viewport\" content=\"width=device-width\">\n\
         <meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">\n\
         <title>{title}</title><style>\n{}</style>\n<h1><span class=\"{verdict}\">{verdict}</span> {title}</h1><p class=\"subtitle\">{subtitle}</p>\n{body}</html>\n",
        include_str!("style.css")
    )
}

fn block(block: &Block) -> String {
    match block {
        Block::Heading(text) => format!("<h2>{}</h2>\n", escaped(text)),
        Block::Text(text) if text.is_empty() => String::new(),
        Block::Text(text) => format!("<p>{}</p>\n", escaped(text)),
        Block::Command(label, command) => {
            format!("<p>{label}:<code>{}</code></p>\n", escaped(command))
        }
        Block::Table(header, rows) | Block::Verdicts(header, rows) => table(
            header,
            rows.iter().map(|row| format!("<tr>{}</tr>\n", cells(row))),
        ),
        Block::Charts(charts) => {
            format!(
                "<div class=\"charts\">{}</div>\n",
                charts.iter().map(figure).collect::<String>()
            )
        }
        Block::Timeline(steps, cited) => timeline(steps, cited),
    }
}

fn table(header: &[&str], rows: impl Iterator<Item = String>) -> String {
    let header: String = header
        .iter()
        .map(|name| format!("<th>{}</th>", escaped(name)))
        .collect();
    format!(
        "<div class=\"scroll\"><table><tr>{header}</tr>\n{}</table></div>\n",
        rows.collect::<String>()
    )
}

fn cells(row: &[String]) -> String {
    let cell = |text: &String| match text.as_str() {
        "PASS" | "WARN" | "FAIL" | "INCONCLUSIVE" | "SKIP" => {
            format!("<td class=\"{text}\">{text}</td>")
        }
        _ => format!("<td>{}</td>", escaped(text)),
    };
    row.iter().map(cell).collect()
}

fn figure(chart: &Chart) -> String {
    let legend: String = chart
        .series
        .iter()
        .map(|series| {
            format!(
                "<span class=\"s{}\">● {}</span>",
                series.colour % 6,
                escaped(&series.name)
            )
        })
        .collect();
    format!(
        "<figure><figcaption><b>{} <small>{}</small></b>{legend}</figcaption>{}</figure>\n",
        chart.title,
        chart.y.label,
        chart.to_svg()
    )
}

fn timeline(steps: &[Step], cited: &[u64]) -> String {
    let end = steps
        .iter()
        .map(|step| step.at_ms + step.duration_ms)
        .fold(1.0, f64::max);
    let rows = steps.iter().map(|step| {
        let kind = if !step.toxics.is_empty() {
            "injected"
        } else if step.outcome == Outcome::Ok {
            "ok"
        } else {
            "failed"
        };
        let start = step.at_ms / end * 98.0;
let length = step.duration_ms / end * 98.0;
        let bar = format!(
            "<div class=\"bar {kind}\" style=\"margin-left:{start:.1}%;width:{length:.1}%\" title=\"{:.0} ms\"></div>",
            step.duration_ms
        );
        format!(
            "<tr{}>{}<td class=\"track\">{bar}</td></tr>\n",
            if cited.contains(&step.id) { " class=\"cited\"" } else { "" },
            cells(&timeline_row(step))
        )
    });
    table(&[&TIMELINE[..], &["Timeline"]].concat(), rows)
}
