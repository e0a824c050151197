//! How one run of the agent's command ended.

use std::fmt;
use std::time::Duration;

use super::conduct::without_terminal_codes;
use super::stack_trace::has_stack_trace;
use crate::units::format_duration;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum End {
    Exited(i32),
    Signalled,
    TimedOut(Duration),
    /// A finding has shown that it would not stop, or would not stop waiting.
    Judged,
    Silent(Duration),
    StillTrying(Duration),
    /// It printed more than this many bytes.
    Flooded(u64),
    /// By a scenario.
    Crashed,
    /// The scenario was aborted, or its phases were over.
    Aborted,
    Interrupted,
}

impl fmt::Display for End {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Exited(code) => write!(f, "exited {code}"),
            Self::Signalled => f.write_str("died of a signal"),
            Self::TimedOut(after) => {
                write!(f, "was still running after {}", format_duration(after))
            }
            Self::Judged => f.write_str("had to be ended"),
            Self::Silent(span) => {
                write!(
                    f,
                    "neither sent anything nor exited for {}",
                    format_duration(span)
                )
            }
            Self::StillTrying(span) => {
                write!(f, "was still trying after {}", format_duration(span))
            }
            Self::Flooded(max) => write!(f, "printed over {} GiB", max >> 30),
            Self::Crashed => f.write_str("was crashed"),
            Self::Aborted => f.write_str("was ended with the scenario"),
            Self::Interrupted => f.write_str("was interrupted"),
        }
    }
}

/// One run of the command.
pub(crate) struct ProcessOutcome {
    pub(crate) end: End,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
    /// How many bytes those two lack in their middles.
    pub(crate) left_out: u64,
    pub(crate) is_stdout_cut: bool,
    /// Some of the missing lines are unlike any that were kept.
    pub(crate) has_gap: bool,
    pub(crate) duration: Duration,
    /// What `--verify` said, if it was asked.
    pub(crate) verified: Option<bool>,
}

impl ProcessOutcome {
    pub(crate) fn succeeded(&self) -> bool {
        self.end == End::Exited(0) && self.verified != Some(false)
    }

    /// Whether it stopped with an error of its own, and did not crash.
    pub(crate) fn has_stopped_on_purpose(&self) -> bool {
        matches!(self.end, End::Exited(1..)) && !has_stack_trace(&self.stderr)
    }

    pub(crate) fn failure(&self) -> String {
        match (self.verified, self.is_stdout_cut) {
            (Some(false), false) => "exited 0, but --verify refused its output".to_owned(),
            (Some(false), true) => {
                "exited 0, but --verify refused its output, which was too long to be given whole"
                    .to_owned()
            }
            _ => self.end.to_string(),
        }
    }

    /// Where a program says why it stopped.
    pub(crate) fn last_words(&self) -> String {
        self.last_words_without(|_| false)
    }

    /// The same, if the lines for which `is_routine` holds had not been printed.
    pub(crate) fn last_words_without(&self, is_routine: impl Fn(&str) -> bool) -> String {
        let outputs = [&self.stderr, &self.stdout].map(|text| {
            let text = without_terminal_codes(text);
            let lines = text.split_inclusive(['\n', '\r']);
            lines.filter(|line| !is_routine(line)).collect::<String>()
        });
        let said = outputs.iter().find_map(|text| reason_in(text));
        said.map(|line| line[..line.floor_char_boundary(200)].to_owned())
            .unwrap_or_default()
    }

    /// The words of its standard output, in no order and with no digits, since threads and timings
    /// differ from run to run. `None` if some were left out.
    pub(crate) fn outline(&self) -> Option<Vec<String>> {
        let words = self.stdout.split_whitespace();
        let words = words.map(|word| word.replace(|c: char| c.is_ascii_digit(), ""));
        let mut words: Vec<_> = words.collect();
        words.sort();
        (!self.is_stdout_cut).then_some(words)
    }
}

/// The last line, or where a stack trace ends the output, the error above that trace. Runtimes
/// indent a trace, and Node adds its own version. A line of punctuation says nothing.
fn reason_in(text: &str) -> Option<&str> {
    let is_indented = |line: &str| line.starts_with([' ', '\t']);
    let is_frame = |line: &str| is_indented(line) && line.trim().starts_with("at ");
    let is_trailer = |line: &str| is_indented(line) || line.starts_with("Node.js v");
    let lines = text
        .rsplit(['\n', '\r'])
        .filter(|line| line.contains(char::is_alphanumeric));
    let last = lines.clone().next()?;
    let mut has_frame = false;
    for line in lines {
        if !is_trailer(line) {
            return Some(if has_frame { line } else { last }.trim());
        }
        has_frame |= is_frame(line);
    }
    Some(last.trim())
}

#[cfg(test)]
mod tests {
    use super::reason_in;

    #[test]
    fn the_reason_is_the_error_and_not_a_line_of_its_trace() {
        let python =
            "Traceback (most recent call last):\n  File \"a.py\", line 1\nKeyError: 'x'\n\n";
        assert_eq!(reason_in(python), Some("KeyError: 'x'"));
        let node =
            "a.js:1\n^\n\nTypeError: x\n    at f (a.js:1)\n    at g (a.js:2)\n\nNode.js v20.1.0\n";
        assert_eq!(reason_in(node), Some("TypeError: x"));
        let group = "  + Exception Group\n    | KeyError: 'x'\n    +---------\n";
        assert_eq!(reason_in(group), Some("| KeyError: 'x'"));
        let handled = "warning: off\n    at init (t.js:1)\n10%\rfatal: 500\n";
        assert_eq!(reason_in(handled), Some("fatal: 500"));
        assert_eq!(reason_in(" \n"), None);
    }
}
