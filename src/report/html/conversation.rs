//! A trial's requests over time, each of which opens to what it sent and what it got.

use std::fmt::Write;

use super::panes::{damage, note, pane, reply_or_none, row, text};
use crate::experiment::{Step, Words};
use crate::report::evidence::{request_of, result_of};
use crate::report::text::{counted, escaped, millis};
use crate::traffic::Outcome;

/// A conversation of this many steps starts all open. Of a longer one, as many cited steps do.
const MAX_OPEN: usize = 4;

pub(super) fn render(steps: &[Step], cited: &[u64]) -> String {
    let ends = steps.iter().map(|step| step.at_ms + step.duration_ms);
    let end = ends.fold(1.0, f64::max);
    let mut opened = 0;
    let mut html = "<ol class=\"steps\">\n".to_owned();
    for step in steps {
        let is_cited = cited.contains(&step.id);
        let is_open = steps.len() <= MAX_OPEN || (is_cited && opened < MAX_OPEN);
        opened += usize::from(is_open);
        let _ = writeln!(
            html,
            "<li{}><details{}><summary>{}</summary>{}</details></li>",
            if is_cited { r#" class="cited""# } else { "" },
            if is_open { " open" } else { "" },
            heading(step, end),
            body(step),
        );
        if step.left_out_after > 0 {
            let count = counted(step.left_out_after, "request");
            let _ = writeln!(
                html,
                "<li>{}</li>",
                note(&format!("Left out here: {count}."))
            );
        }
    }
    html + "</ol>\n"
}

/// `end` is when the last step ends, to which the bars are scaled.
fn heading(step: &Step, end: f64) -> String {
    let kind = if !step.toxics.is_empty() {
        "injected"
    } else if step.outcome == Outcome::Ok {
        "ok"
    } else {
        "failed"
    };
    let mut request = escaped(&request_of(step));
    if step.attempt > 1 {
        let _ = write!(request, " <small>attempt {}</small>", step.attempt);
    }
    let mut result = result_of(step);
    if !step.toxics.is_empty() {
        let _ = write!(result, ": {}", step.toxics.join(", "));
    }
    format!(
        r#"<span>{}</span><span>{request}</span><span class="{kind}">{}</span><small>at {}, for {}</small><span class="track"><span class="bar {kind}" style="margin-left:{:.1}%;width:{:.1}%"></span></span>"#,
        step.id,
        escaped(&result),
        millis(step.at_ms),
        millis(step.duration_ms),
        step.at_ms / end * 97.0,
        step.duration_ms / end * 97.0,
    )
}

fn body(step: &Step) -> String {
    let mut html = String::new();
    if let Some(error) = &step.error {
        html += &note(&escaped(error));
    }
    let Some(words) = &step.words else {
        return html + &note("What it said was not kept.");
    };
    let sent = pane(&sent_title(words), &text(&words.sent));
    if words.changes.request.is_none() && words.changes.reply.is_none() {
        return html + &row([sent, pane("It got", &reply_or_none(words))]);
    }
    html + &row([sent]) + &damage(words)
}

fn sent_title(words: &Words) -> String {
    let mut title = "It sent".to_owned();
    if words.earlier_turns > 0 {
        let _ = write!(
            title,
            ", after {}",
            counted(words.earlier_turns, "earlier turn")
        );
    }
    if let Some(number) = words.key_number {
        let _ = write!(title, ", with idempotency key no. {number}");
    }
    title
}
