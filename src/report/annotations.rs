//! Workflow commands, by which GitHub Actions shows failures on a run's page.

use super::cases::{Status, cases};
use crate::experiment::{Results, Work};
use crate::traffic::redact;

/// GitHub shows ten of a level for a step, and the log has the rest.
const MAX_ANNOTATIONS: usize = 50;

/// One line for each failure, and for each known failure that is fixed.
pub(crate) fn annotations(results: &Results) -> Vec<String> {
    let mut lines = Vec::new();
    for case in cases(results) {
        if matches!(case.status, Status::Failed | Status::Untested) {
            lines.push(command("error", &case.name, &case.text));
        }
    }
    if let Work::Check { fixed, .. } = &results.work {
        for entry in fixed {
            let title = format!("{} {}", entry.fault, entry.route);
            let text = "This known failure no longer fails, so it can leave the list.";
            lines.push(command("notice", &title, text));
        }
    }
    lines.truncate(MAX_ANNOTATIONS);
    lines
}

/// Text for the runner's log in which it finds no command. It takes `::` at a line's start for one,
/// and `##[` anywhere.
pub(crate) fn without_commands(text: &str) -> String {
    let lines = text.split('\n').map(|line| {
        let line = line.replace("##[", "## [");
        if line.trim_start().starts_with("::") {
            line.replacen("::", ": :", 1)
        } else {
            line
        }
    });
    lines.collect::<Vec<_>>().join("\n")
}

fn command(level: &str, title: &str, text: &str) -> String {
    let title = escaped(title.trim())
        .replace(':', "%3A")
        .replace(',', "%2C");
    format!("::{level} title=toxiagent%3A {title}::{}", escaped(text))
}

/// Credentials are blanked first, since one with a `%` would not be recognised afterwards.
fn escaped(text: &str) -> String {
    redact(text)
        .replace('%', "%25")
        .replace('\r', "%0D")
        .replace('\n', "%0A")
        .replace(char::is_control, " ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_text_ends_an_annotation_or_starts_another() {
        assert_eq!(
            command("error", "a::b,line=1\n", "100%0A\r\n::stop-commands::x\x1b"),
            "::error title=toxiagent%3A a%3A%3Ab%2Cline=1::100%250A%0D%0A::stop-commands::x "
        );
    }

    #[test]
    fn other_output_holds_no_command() {
        assert_eq!(
            without_commands("a::b\n  ::add-mask::x\nsaid ###[error]y"),
            "a::b\n  : :add-mask::x\nsaid ### [error]y"
        );
    }
}
