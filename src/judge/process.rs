//! How one run of the agent's command ended.

use std::fmt;
use std::time::Duration;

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
    pub(crate) duration: Duration,
    /// What `--verify` said, if it was asked.
    pub(crate) verified: Option<bool>,
}

impl ProcessOutcome {
    pub(crate) fn succeeded(&self) -> bool {
        self.end == End::Exited(0) && self.verified != Some(false)
    }

    pub(crate) fn failure(&self) -> String {
        if self.verified == Some(false) {
            "exited 0, but --verify refused its output".to_owned()
        } else {
            self.end.to_string()
        }
    }

    /// Where a program says why it stopped.
    pub(crate) fn last_words(&self) -> String {
        let said = [&self.stderr, &self.stdout]
            .into_iter()
            .find_map(|text| text.lines().map(str::trim).rfind(|line| !line.is_empty()));
        said.map(|line| line[..line.floor_char_boundary(200)].to_owned())
            .unwrap_or_default()
    }
}

/// An output's words, in no order and with no digits, since threads and timings differ from run to
/// run.
pub(crate) fn outline(output: &str) -> Vec<String> {
    let mut words: Vec<_> = output
        .split_whitespace()
        .map(|word| word.replace(|c: char| c.is_ascii_digit(), ""))
        .collect();
    words.sort();
    words
}
