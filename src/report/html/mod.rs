//! One HTML file that needs no network. Its only script adds the buttons that copy a command.

mod case;
mod conversation;
mod panes;

use std::fmt::Write;
use std::path::Path;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use sha2::{Digest, Sha256};

use super::chart::Chart;
use super::page::{Block, Page};
use super::text::escaped;

const SCRIPT: &str = include_str!("copy.js");
const STYLE: &str = include_str!("style.css");
/// Once the cases have taken this many bytes, the further ones leave out their texts.
const MAX_CASES_SIZE: usize = 5 << 20;

/// On a narrow screen, a table with at most this many rows puts each label beside its value.
const MAX_LABELLED: usize = 100;
const LABELLED: &str = "labelled";

struct Renderer<'a> {
    /// The results' folder, which may have the trials' logs.
    folder: &'a Path,
    cases_size: usize,
}

pub(super) fn render(page: &Page<'_>, folder: &Path) -> String {
    let mut renderer = Renderer {
        folder,
        cases_size: 0,
    };
    let title = escaped(&page.title);
    let subtitle = escaped(&page.subtitle);
    let (headline, verdict) = page.headline;
    let colour = <&str>::from(verdict);
    let totals = totals(page);
    let summary = renderer.blocks(&page.summary);
    let details = renderer.blocks(&page.details);
    let hash = STANDARD.encode(Sha256::digest(SCRIPT));
    format!(
        r#"<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-{hash}'">
<title>{headline}: {title}</title><style>
{STYLE}</style>
<main><h1><span class="{colour}">{headline}</span> {title}</h1><p class="subtitle">{subtitle}</p>
{totals}{summary}{details}</main>
<script>{SCRIPT}</script></html>
"#
    )
}

fn totals(page: &Page<'_>) -> String {
    let mut items = String::new();
    for (count, label, verdict) in &page.totals {
        let colour = if *count == 0 { "" } else { (*verdict).into() };
        let _ = write!(items, r#"<li><b class="{colour}">{count}</b> {label}</li>"#);
    }
    if items.is_empty() {
        return items;
    }
    format!("<ul class=\"totals\">{items}</ul>\n")
}

impl Renderer<'_> {
    fn blocks(&mut self, blocks: &[Block<'_>]) -> String {
        blocks.iter().map(|block| self.block(block)).collect()
    }

    fn block(&mut self, block: &Block<'_>) -> String {
        match block {
            Block::Heading(text) => format!("<h2>{}</h2>\n", escaped(text)),
            Block::Text(text) => format!("<p>{}</p>\n", escaped(text)),
            Block::Quote(text) => format!("<p>Evidence: {}</p>\n", escaped(text)),
            Block::Replay(command) => case::command(command),
            Block::Facts(facts) => {
                let fact = |(label, value): &(&str, String)| {
                    format!("<dt>{}</dt><dd>{}</dd>", escaped(label), escaped(value))
                };
                format!("<dl>{}</dl>\n", facts.iter().map(fact).collect::<String>())
            }
            Block::Table(header, rows) => {
                let class = if rows.len() <= MAX_LABELLED {
                    LABELLED
                } else {
                    ""
                };
                table(class, header, rows.iter().map(|row| (None, row)))
            }
            Block::Verdicts(header, rows) => {
                table("prose", header, rows.iter().map(|row| (None, row)))
            }
            Block::Index(header, rows) => {
                table("prose", header, rows.iter().map(|(case, row)| (*case, row)))
            }
            Block::Folded(title, inside) => format!(
                "<details><summary>{}</summary>{}</details>\n",
                escaped(title),
                self.blocks(inside)
            ),
            Block::Charts(charts) => {
                let figures: String = charts.iter().map(figure).collect();
                format!("<div class=\"charts\">{figures}</div>\n")
            }
            Block::Timeline(steps, cited) => conversation::render(steps, cited),
            Block::Output(output) => panes::outputs(&[output], self.folder),
            Block::Case(case) => {
                let html = case::render(case, self.folder, self.cases_size < MAX_CASES_SIZE);
                self.cases_size += html.len();
                html
            }
        }
    }
}

/// Where a row has the number of a case, its last cell leads there. A table of numbers may scroll
/// sideways, and the keyboard must then be able to reach it.
fn table<'r>(
    class: &str,
    header: &[&str],
    rows: impl Iterator<Item = (Option<usize>, &'r Vec<String>)>,
) -> String {
    let focus = if class != "prose" {
        " tabindex=\"0\""
    } else {
        ""
    };
    let mut html = format!(r#"<div class="scroll"{focus}><table class="{class}"><thead><tr>"#);
    for name in header {
        let _ = write!(html, "<th>{}</th>", escaped(name));
    }
    html += "</tr></thead><tbody>\n";
    for (case, row) in rows {
        html += "<tr>";
        for (column, text) in row.iter().enumerate() {
            let link = case.filter(|_| column + 1 == row.len());
            let _ = match (text.as_str(), link) {
                ("PASS" | "WARN" | "FAIL" | "INCONCLUSIVE" | "SKIP", _) => {
                    write!(html, r#"<td class="{text}">{text}</td>"#)
                }
                (_, Some(case)) => {
                    write!(
                        html,
                        r##"<td><a href="#case-{case}">{}</a></td>"##,
                        escaped(text)
                    )
                }
                (_, None) if class == LABELLED => {
                    let label = escaped(header.get(column).unwrap_or(&""));
                    write!(html, r#"<td data-label="{label}">{}</td>"#, escaped(text))
                }
                (_, None) => write!(html, "<td>{}</td>", escaped(text)),
            };
        }
        html += "</tr>\n";
    }
    html + "</tbody></table></div>\n"
}

fn figure(chart: &Chart) -> String {
    let mut legend = String::new();
    for series in &chart.series {
        let colour = series.colour % 6;
        let _ = write!(
            legend,
            r#"<span class="s{colour}">● {}</span>"#,
            escaped(&series.name)
        );
    }
    format!(
        "<figure><figcaption><b>{} <small>{}</small></b>{legend}</figcaption>{}</figure>\n",
        chart.title,
        chart.y.label,
        chart.to_svg()
    )
}
