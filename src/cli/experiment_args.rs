//! The flags that every experiment takes.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use clap::Args;
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use super::attach::AttachArgs;
use super::exit::Exit;
use super::intercept::InterceptArgs;
use crate::config::{self, Config};
use crate::experiment::mcp::check_program_name;
use crate::settings;
use crate::toxics::{ToxicSpec, parse_shorthand};
use crate::units::Span;
use crate::upstream::{CallTools, Provider};

#[derive(Args, Clone)]
#[command(next_help_heading = "For every experiment")]
pub(super) struct ExperimentArgs {
    /// A config whose proxies each trial starts afresh, on free ports
    #[arg(long, short, value_name = "FILE")]
    pub(super) config: Option<PathBuf>,
    /// The model's API, in place of the mock: a URL, or cassette://FILE
    #[arg(long, value_name = "URL")]
    pub(super) upstream: Option<String>,
    /// Whose API the model speaks, if no host says: openai, anthropic, gemini, ollama, azure, vertex,
    /// bedrock, bedrock-mantle or cohere
    #[arg(long, value_name = "NAME", value_parser = Provider::named)]
    pub(super) provider: Option<&'static Provider>,
    /// A tool's API, or cassette://FILE: the command gets a proxy to it in the variable ENV
    #[arg(long = "tool", value_name = "ENV=URL")]
    pub(super) tools: Vec<String>,
    #[command(flatten)]
    pub(super) intercept: InterceptArgs,
    /// The program that starts an MCP server on standard input, such as npx or uvx
    #[arg(long = "mcp-command", value_name = "NAME", value_delimiter = ',', value_parser = check_program_name)]
    pub(super) mcp_commands: Vec<String>,
    #[command(flatten)]
    pub(super) attach: AttachArgs,
    /// Run once against the real model and tools, store their replies in FILE, and answer every
    /// trial from it
    #[arg(long, value_name = "FILE")]
    pub(super) record: Option<PathBuf>,
    /// A request that writes, so that a duplicate is a failure: 'POST /charges', or an MCP tool's
    /// name
    #[arg(long = "write", value_name = "ROUTE")]
    pub(super) writes: Vec<String>,
    /// Each trial runs in a fresh copy of DIR, and the files that it changes are evidence
    #[arg(long, value_name = "DIR")]
    pub(super) workdir: Option<PathBuf>,
    /// What the mock answers, for an agent that needs a format: the text, or @FILE
    #[arg(long, value_name = "TEXT|@FILE", allow_hyphen_values = true, value_parser = reply)]
    pub(super) reply: Option<String>,
    /// Which offered tools the mock calls: names, `none` or `all` [default: all that run no
    /// commands and change no files]
    #[arg(long, value_name = "NAME,…", value_parser = CallTools::parse)]
    pub(super) call_tools: Option<CallTools>,
    /// Decides every draw [default: random]
    #[arg(long, value_name = "N")]
    pub(super) seed: Option<u64>,
    /// Ends a run of the command that takes longer [default: 5m, but none under `run`]
    #[arg(long, value_name = "DURATION", value_parser = typed::<Span>)]
    pub(super) timeout: Option<Span>,
    /// Waiting longer than this on a hung request is a failure [default: a warning after 30s]
    #[arg(long, value_name = "DURATION", value_parser = typed::<Span>)]
    pub(super) max_wait: Option<Span>,
    /// The most runs of the command at once, beside those that only wait [default: one for each
    /// core, and one more under `check`; 1 with --verify]
    #[arg(long, short, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    pub(super) jobs: Option<u16>,
    /// A shell command that gets the output on its standard input, and exits 0 if it is right
    #[arg(long, value_name = "COMMAND")]
    pub(super) verify: Option<String>,
    /// A playbook, or `default`, by which the proxies retry for the command. `learn` writes it
    #[arg(long, value_name = "FILE")]
    pub(super) playbook: Option<PathBuf>,
    /// Where the results go [default: .toxiagent/runs/<time>]
    #[arg(long, short, value_name = "DIR")]
    pub(super) out: Option<PathBuf>,
    /// Go on without asking, though upstreams are not on this machine
    #[arg(long)]
    pub(super) live: bool,
    /// The agent
    #[arg(last = true, required = true, value_name = "COMMAND")]
    pub(super) command: Vec<String>,
    #[arg(skip)]
    pub(super) shared: Shared,
}

/// What is done only once, though `replay DIR` runs an experiment for each of its failures.
#[derive(Clone, Default)]
pub(super) struct Shared {
    /// The content of `--config`, which may be a pipe.
    config: Arc<OnceLock<Vec<u8>>>,
    /// The addresses that the user has agreed to send requests to.
    pub(super) confirmed: Arc<Mutex<HashSet<String>>>,
    /// A signal cancels it. It is set once the signals are listened for.
    pub(super) interrupted: Arc<OnceLock<CancellationToken>>,
}

impl ExperimentArgs {
    /// The path and the content of `--config`.
    pub(super) fn config_file(&self) -> Result<Option<(&Path, &[u8])>, Exit> {
        let Some(path) = &self.config else {
            return Ok(None);
        };
        let content = match self.shared.config.get() {
            Some(content) => content,
            None => {
                let content = config::read_file(path).map_err(Exit::usage)?;
                self.shared.config.get_or_init(|| content)
            }
        };
        Ok(Some((path, content)))
    }

    /// The file of `--config`, or else the defaults.
    pub(super) fn file_config(&self) -> Result<Config, Exit> {
        match self.config_file()? {
            Some((path, content)) => Config::parse(path, content).map_err(Exit::usage),
            None => Ok(Config::default()),
        }
    }
}

/// Reads a flag as the same setting is read in a file.
pub(super) fn typed<T: serde::de::DeserializeOwned>(text: &str) -> Result<T, String> {
    settings::read(&settings::typed(text)).map_err(|invalid| invalid.to_string())
}

pub(super) fn toxic(text: &str) -> Result<ToxicSpec, String> {
    parse_shorthand(text).map_err(|invalid| invalid.to_string())
}

pub(super) fn reply(given: &str) -> Result<String, String> {
    let text = match given.strip_prefix('@') {
        Some("") => return Err("the name of a file has to follow the @".to_owned()),
        Some(path) => {
            let bytes = settings::read_file(Path::new(path)).map_err(|error| error.to_string())?;
            let (text, _, is_damaged) = encoding_rs::UTF_8.decode(&bytes);
            if is_damaged {
                return Err(format!("{path} is not text in UTF-8"));
            }
            text.replace("\r\n", "\n")
        }
        None => given.to_owned(),
    };
    if text.trim().is_empty() {
        return Err("the reply is empty".to_owned());
    }
    Ok(text)
}
