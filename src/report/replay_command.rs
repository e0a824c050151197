//! The command that plays a replay file.

use crate::experiment::Results;
use crate::settings::shell_word;

#[derive(Clone, Copy)]
pub(super) struct ReplayCommand<'a> {
    program: &'static str,
    flags: &'a [String],
    agent: &'a [String],
}

impl<'a> ReplayCommand<'a> {
    pub(super) fn of(results: &'a Results) -> Self {
        Self {
            program: if results.through_npm {
                "npx toxiagent"
            } else {
                "toxiagent"
            },
            flags: &results.replay_flags,
            agent: &results.command,
        }
    }

    /// For the trials of another command than the experiment's own.
    pub(super) fn with_agent(self, agent: &'a [String]) -> Self {
        Self { agent, ..self }
    }

    pub(super) fn playing(self, file: Option<&String>) -> Option<String> {
        let mut words = vec![format!("{} replay", self.program), shell_word(file?)];
        words.extend_from_slice(self.flags);
        words.push("--".to_owned());
        words.extend(self.agent.iter().map(|word| shell_word(word)));
        Some(words.join(" "))
    }
}
