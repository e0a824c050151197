//! Which of the offered tools the mock calls.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::settings::{Invalid, OneOrMany};
use crate::traffic::{ADDED_TOOL, ToolLedger};

/// A tool with one of these words in its name runs commands, or changes files.
const ALWAYS_RISKY: [&str; 20] = [
    "applypatch",
    "bash",
    "cmd",
    "command",
    "eval",
    "exec",
    "interpreter",
    "kill",
    "mkdir",
    "multiedit",
    "powershell",
    "repl",
    "rm",
    "rmdir",
    "shell",
    "spawn",
    "stdin",
    "subprocess",
    "terminal",
    "zsh",
];
/// These verbs say so only alone, or beside one of [`RISKY_OBJECTS`]: `delete_order` is an API's.
const RISKY_VERBS: [&str; 18] = [
    "append",
    "apply",
    "copy",
    "create",
    "delete",
    "edit",
    "editor",
    "execute",
    "insert",
    "move",
    "overwrite",
    "patch",
    "remove",
    "rename",
    "replace",
    "run",
    "save",
    "write",
];
const RISKY_OBJECTS: [&str; 18] = [
    "code",
    "diff",
    "dir",
    "directory",
    "edit",
    "editor",
    "file",
    "files",
    "folder",
    "javascript",
    "notebook",
    "patch",
    "path",
    "process",
    "program",
    "python",
    "script",
    "str",
];

/// The names of tools, `all` or `none`.
#[derive(Clone, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(transparent)]
pub(crate) struct CallTools(OneOrMany<String>);

impl CallTools {
    /// Reads a list with commas, as it is typed on the command line.
    pub(crate) fn parse(text: &str) -> Result<Self, String> {
        let tools = Self(OneOrMany::one(text.to_owned()));
        tools.check().map_err(|invalid| invalid.to_string())?;
        Ok(tools)
    }

    pub(super) fn none() -> Self {
        Self(OneOrMany::one("none".to_owned()))
    }

    /// The tools that it names one by one.
    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        self.words().filter(|word| !matches!(*word, "all" | "none"))
    }

    pub(super) fn check(&self) -> Result<(), Invalid> {
        let count = self.words().count();
        if count == 0 || (count > 1 && self.names().count() < count) {
            return Err(Invalid::new(
                "give the names of tools, or else only `all` or only `none`",
            ));
        }
        Ok(())
    }

    fn words(&self) -> impl Iterator<Item = &str> {
        let words = self.0.iter().flat_map(|list| list.split(','));
        words.map(str::trim).filter(|word| !word.is_empty())
    }
}

/// How the mock spreads its calls over its replies.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Batching {
    /// Each reply has one call.
    #[default]
    OneByOne,
    /// One reply calls all the tools that are due, in the order in which they are offered.
    InOrder,
    /// The same, from the last tool to the first.
    Reversed,
}

/// What a trial changes in the way that the mock calls tools. No config sets it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct CallHabits {
    pub(crate) batching: Batching,
    /// Whether it calls a failing tool for as long as that fails, and not just once more.
    pub(crate) insists: bool,
    /// Whether it refuses a history that has a call whose arguments are not JSON, as vLLM does.
    pub(crate) parses_arguments: bool,
}

/// How the mock picks tools for one request.
pub(super) struct ToolPolicy<'a> {
    pub(super) chosen: Option<&'a CallTools>,
    pub(super) ledger: &'a ToolLedger,
    pub(super) habits: CallHabits,
}

impl ToolPolicy<'_> {
    /// Whether the mock calls this tool of its own accord.
    pub(super) fn allows(&self, tool: &str) -> bool {
        match self.chosen {
            _ if tool.contains(ADDED_TOOL) => false,
            Some(chosen) => chosen.words().any(|word| word == "all" || word == tool),
            None => !self.is_risky(tool),
        }
    }

    /// Whether it calls this tool when the request leaves it no choice.
    pub(super) fn allows_if_forced(&self, tool: &str) -> bool {
        self.allows(tool) || !(self.is_risky(tool) || tool.contains(ADDED_TOOL))
    }

    /// An experiment runs the agent unattended, so its mock gives no made-up arguments to a shell.
    fn is_risky(&self, tool: &str) -> bool {
        /// No provider takes a longer name, and reading one would take long.
        const MAX_NAME_LEN: usize = 256;
        self.ledger.is_open()
            && (tool.len() > MAX_NAME_LEN
                || has_risky_name(tool)
                || self.ledger.is_destructive(tool))
    }
}

fn has_risky_name(tool: &str) -> bool {
    let words = words_of(tool);
    let is_in = |list: &[&str], word: &String| list.contains(&word.as_str());
    let has_object_beside = |verb: &String| {
        words
            .iter()
            .any(|word| word != verb && is_in(&RISKY_OBJECTS, word))
    };
    let is_risky = |word: &String| {
        is_in(&ALWAYS_RISKY, word)
            || (is_in(&RISKY_VERBS, word) && (words.len() == 1 || has_object_beside(word)))
    };
    matches!(&words[..], [only] if matches!(only.as_str(), "python" | "sh"))
        || words.iter().any(is_risky)
}

/// Splits `writeFile` and `write_file` alike.
fn words_of(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut follows_lowercase = false;
    for letter in name.chars() {
        if follows_lowercase && letter.is_uppercase() {
            spaced.push(' ');
        }
        follows_lowercase = letter.is_lowercase();
        spaced.extend(letter.to_lowercase());
    }
    let words = spaced.split(|letter: char| !letter.is_alphanumeric());
    words
        .filter(|word| !word.is_empty())
        .map(str::to_owned)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::has_risky_name;

    #[test]
    fn tools_that_run_commands_or_change_files_are_known_by_name() {
        let risky = "Bash shell exec_command run_shell_command write_stdin apply_patch Edit \
                     writeFile replace str_replace_based_edit_tool NotebookEdit python \
                     mcp__files__delete_file execute_code";
        for tool in risky.split_whitespace() {
            assert!(has_risky_name(tool), "{tool}");
        }
        let harmless = "get_order charge read_file list_directory create_ticket delete_order \
                        send_email run_query search_code save_note";
        for tool in harmless.split_whitespace() {
            assert!(!has_risky_name(tool), "{tool}");
        }
    }
}
