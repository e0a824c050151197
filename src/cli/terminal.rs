//! Writes for people. Credentials are blanked, text from traffic cannot steer the terminal, and a
//! closed pipe is no error.

use std::io::{IsTerminal, Write};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use serde_json::Value;

use crate::experiment::Results;
use crate::report;
use crate::traffic::redact;

/// Returns whether anyone is still reading.
pub(super) fn say(text: &str) -> bool {
    writeln!(std::io::stdout(), "{}", harmless(text)).is_ok()
}

/// Like [`say`], and on a terminal, colours the verdict that starts a line.
pub(super) fn say_verdicts(text: &str) {
    let is_coloured = std::io::stdout().is_terminal()
        && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
    let colour = |line: &str| {
        let verdict = [
            ("PASS", 32),
            ("FIXED", 32),
            ("WARN", 33),
            ("FAIL", 31),
            ("INCONCLUSIVE", 35),
            ("SKIP", 2),
        ]
        .into_iter()
        .find(|(word, _)| is_coloured && line.starts_with(word));
        verdict.map_or_else(
            || line.to_owned(),
            |(word, code)| line.replacen(word, &format!("\x1b[{code}m{word}\x1b[0m"), 1),
        )
    };
    let _ = writeln!(
        std::io::stdout(),
        "{}",
        for_log(text)
            .split('\n')
            .map(colour)
            .collect::<Vec<_>>()
            .join("\n")
    );
}

/// Under GitHub Actions, prints each failure as an annotation.
pub(super) fn annotate(results: &Results) {
    if is_github_actions() {
        for line in report::annotations(results) {
            let _ = writeln!(std::io::stdout(), "{line}");
        }
    }
}

/// It is drawn on standard error, and only if that is a terminal.
pub(super) fn progress(template: &str, is_wanted: bool) -> ProgressBar {
    let Some(style) = ProgressStyle::with_template(template)
        .ok()
        .filter(|_| is_wanted && std::io::stderr().is_terminal())
    else {
        return ProgressBar::with_draw_target(Some(0), ProgressDrawTarget::hidden());
    };
    let bar = ProgressBar::new(0).with_style(style);
    bar.enable_steady_tick(Duration::from_millis(100));
    bar
}

/// Where there is no terminal to draw a bar on, as in CI, this writes a line now and then.
pub(super) async fn log_progress(bar: ProgressBar) {
    const INTERVAL: Duration = Duration::from_secs(5);
    loop {
        tokio::time::sleep(INTERVAL).await;
        if bar.is_finished() {
            return;
        }
        let total = bar.length().unwrap_or_default();
        complain(&format!("{} of {total} trials done", bar.position()));
    }
}

pub(super) fn complain(text: &str) {
    let _ = writeln!(std::io::stderr(), "{}", for_log(text));
}

pub(super) fn table<const N: usize>(
    header: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> String {
    crate::report::table(&header, rows.into_iter().map(Vec::from))
}

/// A JSON value as a table's cell.
pub(super) fn cell(value: &Value) -> String {
    match value {
        Value::String(text) => text.replace('\n', " "),
        Value::Null => "-".to_owned(),
        Value::Bool(on) => if *on { "on" } else { "off" }.to_owned(),
        other => other.to_string(),
    }
}

fn is_github_actions() -> bool {
    std::env::var_os("GITHUB_ACTIONS").is_some_and(|value| value == "true")
}

/// For prose that may quote an agent, whose words must not command a CI system that reads the log.
fn for_log(text: &str) -> String {
    let text = harmless(text);
    if is_github_actions() {
        report::without_commands(&text)
    } else {
        text
    }
}

/// Everything that is printed passes here, except annotations, which blank and escape their own text.
fn harmless(text: &str) -> String {
    redact(text).replace(|c: char| c.is_control() && c != '\n', "\u{fffd}")
}
