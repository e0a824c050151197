//! One verdict with its evidence: the fix and the replay first, then what the agent got, printed,
//! wrote and sent.

use std::fmt::Write;
use std::path::Path;

use super::{conversation, panes};
use crate::experiment::Judged;
use crate::judge::Verdict;
use crate::report::evidence::{MAX_FINDINGS, cited_ids, finding_text, request_of, result_of};
use crate::report::page::Case;
use crate::report::text::escaped;

/// This many faults are shown ahead of the conversation, which has them all.
const MAX_FAULTS: usize = 2;

/// Only a failure starts open. A link to the case opens it, since it leads to its inside.
pub(super) fn render(case: &Case<'_>, folder: &Path, has_room: bool) -> String {
    let judged = case.judged;
    let verdict = <&str>::from(judged.verdict);
    let open = if judged.verdict == Verdict::Warn {
        ""
    } else {
        " open"
    };
    let mut html = format!(
        r#"<details class="case"{open}><summary><h2><span class="{verdict}">{verdict}</span> {}</h2> <span>{}</span></summary>
<div id="case-{}">"#,
        escaped(&case.title),
        escaped(&judged.message),
        case.number
    );
    html += &explanation(case);
    if has_room {
        html += &evidence(judged, folder);
    } else {
        html += "<p>This report has no room for more evidence. It is in results.json.</p>";
    }
    html + "</div></details>\n"
}

pub(super) fn command(command: &str) -> String {
    format!(
        "<p class=\"command\"><code>{}</code></p>\n",
        escaped(command)
    )
}

fn explanation(case: &Case<'_>) -> String {
    let judged = case.judged;
    let mut html = "<dl>".to_owned();
    if let Some(quote) = &judged.evidence.quote {
        let _ = write!(html, "<dt>Evidence</dt><dd>{}</dd>", escaped(quote));
    }
    if !judged.findings.is_empty() {
        html += "<dt>Findings</dt><dd>";
        for finding in judged.findings.iter().take(MAX_FINDINGS) {
            let _ = write!(html, "<p>{}</p>", escaped(&finding_text(finding)));
        }
        html += "</dd>";
    }
    let of_findings = judged.findings.iter().map(|finding| &*finding.advice);
    let advice: indexmap::IndexSet<_> = judged.advice().into_iter().chain(of_findings).collect();
    if !advice.is_empty() {
        html += "<dt>The fix</dt><dd>";
        for text in advice {
            let _ = write!(html, "<p>{}</p>", escaped(text));
        }
        html += "</dd>";
    }
    if let Some(replay) = &case.replay {
        let _ = write!(html, "<dt>Replay</dt><dd>{}</dd>", command(replay));
    }
    if html == "<dl>" {
        return String::new();
    }
    html + "</dl>\n"
}

fn evidence(judged: &Judged, folder: &Path) -> String {
    let evidence = &judged.evidence;
    let mut html = faults(judged);
    if let Some(output) = &evidence.output {
        let others = evidence.controls.iter().chain(&evidence.healthy);
        let outputs: Vec<_> = [output].into_iter().chain(others).collect();
        html += "<h3>What it printed</h3>\n";
        html += &panes::outputs(&outputs, folder);
    } else if let Some(log) = &judged.log {
        let _ = writeln!(
            html,
            "<p>Its output is in {}.</p>",
            panes::log_link(log, folder)
        );
    }
    if !evidence.files.is_empty() {
        html += "<h3>The files that changed</h3>\n";
        html += &panes::files(evidence);
    }
    if !judged.timeline.is_empty() {
        html += "<h3>The conversation</h3>\n";
        html += &conversation::render(&judged.timeline, &cited_ids(judged));
    }
    html
}

/// The faults that the verdict cites come first.
fn faults(judged: &Judged) -> String {
    let cited = cited_ids(judged);
    let mut steps: Vec<_> = judged
        .timeline
        .iter()
        .filter(|step| !step.toxics.is_empty())
        .collect();
    steps.sort_by_key(|step| !cited.contains(&step.id));
    // A fault that lasts gives the same reply to every attempt.
    steps.dedup_by_key(|step| (step.call, &step.toxics, step.status));

    let mut html = String::new();
    for step in steps.into_iter().take(MAX_FAULTS) {
        let Some(words) = &step.words else {
            continue;
        };
        let toxics = step.toxics.join(", ");
        let caption = format!(
            "Request {}, {}, met {toxics}: {}.",
            step.id,
            request_of(step),
            result_of(step)
        );
        let _ = writeln!(html, "<p>{}</p>{}", escaped(&caption), panes::damage(words));
    }
    if html.is_empty() {
        return html;
    }
    format!("<h3>What the agent got</h3>\n{html}")
}
