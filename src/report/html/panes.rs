//! Texts side by side, with the words in which they differ marked.

use std::fmt::Write;
use std::path::Path;
use std::time::Duration;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use similar::{ChangeTag, TextDiff};

use crate::experiment::{Evidence, Output, Words};
use crate::report::text::{as_html, counted, escaped};
use crate::traffic::redact;

/// Past this, the rest of a comparison is marked coarsely.
const DIFF_TIMEOUT: Duration = Duration::from_millis(100);
/// A text longer than this, or with more lines, may have to scroll.
const SHORT_LEN: usize = 300;
const SHORT_LINES: usize = 8;
const IN_LINK: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'/')
    .remove(b'.')
    .remove(b'-')
    .remove(b'_');

/// The request as a toxic left it beside the agent's own, and the damaged reply beside the true one.
pub(super) fn damage(words: &Words) -> String {
    let changes = &words.changes;
    let mut html = String::new();
    if let Some(request) = &changes.request {
        let [sent, edited] = marked(&request.before, &request.after);
        html += &row([
            pane("The upstream got", &edited),
            pane("The agent sent", &sent),
        ]);
    }
    let (title, [truth, mut damaged]) = match (&words.healthy_reply, &changes.reply) {
        (Some(truth), _) => {
            let got = words.got.as_deref().unwrap_or_default();
            ("The true reply, from the healthy run", marked(truth, got))
        }
        (None, Some(reply)) if changes.partial && reply.before.is_empty() => (
            "The true reply",
            [note("Its body was not read."), text(&reply.after)],
        ),
        (None, Some(reply)) if changes.partial => {
            let title = "The true reply, as far as it was read";
            (title, marked(&reply.before, &reply.after))
        }
        (None, Some(reply)) => ("The true reply", marked(&reply.before, &reply.after)),
        (None, None) => return html + &row([pane("The agent got", &reply_or_none(words))]),
    };
    if words.got.is_none() {
        damaged = reply_or_none(words);
    }
    html + &row([pane("The agent got", &damaged), pane(title, &truth)])
}

/// The first output is the trial's own, and each of the others is marked where it differs from that.
pub(super) fn outputs(outputs: &[&Output], folder: &Path) -> String {
    let [own, .., last] = outputs else {
        return row(outputs.iter().map(|output| {
            output_pane(output, [text(&output.stdout), text(&output.stderr)], folder)
        }));
    };
    let compare = |other: &Output| {
        let [other_out, own_out] = marked(&other.stdout, &own.stdout);
        let [other_err, own_err] = marked(&other.stderr, &own.stderr);
        [[own_out, own_err], [other_out, other_err]]
    };
    let [own_texts, _] = compare(last);
    let others = outputs[1..].iter().map(|other| {
        let [_, texts] = compare(other);
        output_pane(other, texts, folder)
    });
    row([output_pane(own, own_texts, folder)]
        .into_iter()
        .chain(others))
}

pub(super) fn files(evidence: &Evidence) -> String {
    let mut html = String::new();
    for file in &evidence.files {
        let _ = write!(html, "<p><code>{}</code></p>", escaped(&file.path));
        let [usual, own] = match [&file.in_healthy_run, &file.in_trial] {
            [Some(usual), Some(own)] => marked(usual, own),
            each => each.map(|one| {
                one.as_deref()
                    .map_or_else(|| note("It was left alone."), text)
            }),
        };
        let mut panes = vec![pane("After this trial", &own)];
        if evidence.healthy.is_some() {
            panes.push(pane("After the healthy run", &usual));
        }
        html += &row(panes);
    }
    if evidence.files_left_out > 0 {
        let more = counted(evidence.files_left_out, "more file");
        let _ = write!(html, "<p>The logs have {more}.</p>");
    }
    html
}

/// The name of a log, which is a link if the log is beside the report.
pub(super) fn log_link(log: &str, folder: &Path) -> String {
    if !folder.join(log).is_file() {
        return escaped(log);
    }
    let address = utf8_percent_encode(log, IN_LINK);
    format!(r#"<a href="./{address}">{}</a>"#, escaped(log))
}

pub(super) fn reply_or_none(words: &Words) -> String {
    words.got.as_deref().map_or_else(|| note("No reply."), text)
}

pub(super) fn text(text: &str) -> String {
    block(text, &escaped(text))
}

pub(super) fn note(text: &str) -> String {
    format!(r#"<p class="note">{text}</p>"#)
}

/// `title` and `body` are HTML.
pub(super) fn pane(title: &str, body: &str) -> String {
    format!(r#"<div class="pane"><p class="label">{title}</p>{body}</div>"#)
}

pub(super) fn row(panes: impl IntoIterator<Item = String>) -> String {
    let panes: String = panes.into_iter().collect();
    format!("<div class=\"panes\">{panes}</div>\n")
}

fn output_pane(output: &Output, [stdout, stderr]: [String; 2], folder: &Path) -> String {
    let ending = escaped(&output.ending);
    let log = log_link(&output.log, folder);
    let stdout = match output.stdout.as_str() {
        "" => note("Nothing on standard output."),
        _ => stdout,
    };
    let mut body = format!("{}{stdout}", note(&format!("It {ending}. Log: {log}")));
    if !output.stderr.is_empty() {
        let _ = write!(body, "{}{stderr}", note("On standard error:"));
    }
    pane(&escaped(&output.title), &body)
}

/// Both texts, each with the words that only it has. Two texts that have little in common are left
/// plain, since marks on nearly every word would show nothing.
fn marked(before: &str, after: &str) -> [String; 2] {
    let [before, after] = [before, after].map(redact);
    let diff = TextDiff::configure()
        .timeout(DIFF_TIMEOUT)
        .diff_words(&before, &after);
    let is_shared = |change: &similar::Change<&str>| {
        change.tag() == ChangeTag::Equal && !change.value().trim().is_empty()
    };
    let shared = diff.iter_all_changes().filter(is_shared).count();
    let words = [&before, &after].map(|text| text.split_whitespace().count());
    if shared == 0 || shared * 3 < words[0].min(words[1]) {
        return [text(&before), text(&after)];
    }
    let mut old = String::new();
    let mut new = String::new();
    for change in diff.iter_all_changes() {
        let word = as_html(change.value());
        match change.tag() {
            ChangeTag::Equal => {
                old += &word;
                new += &word;
            }
            ChangeTag::Delete => old += &format!("<del>{word}</del>"),
            ChangeTag::Insert => new += &format!("<ins>{word}</ins>"),
        }
    }
    [
        block(&before, &old.replace("</del><del>", "")),
        block(&after, &new.replace("</ins><ins>", "")),
    ]
}

/// The keyboard must be able to reach a text that scrolls.
fn block(plain: &str, html: &str) -> String {
    if plain.is_empty() {
        return note("Nothing.");
    }
    let is_short = plain.len() <= SHORT_LEN && plain.lines().count() <= SHORT_LINES;
    let long = if is_short {
        ""
    } else {
        r#" class="long" tabindex="0""#
    };
    // A browser drops the first line end of a `pre`.
    format!("<pre{long}>\n{html}</pre>")
}
