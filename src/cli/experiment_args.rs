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
    /// A config file. Each trial (one run of the agent) gets fresh copies of its proxies, on free
    /// ports
    #[arg(long, short, value_name = "FILE")]
    pub(super) config: Option<PathBuf>,
    /// Where to send model requests: the URL of the model's API, or cassette://FILE for recorded
    /// replies [default: the built-in mock model]
    #[arg(long, value_name = "URL")]
    pub(super) upstream: Option<String>,
    /// The model's provider, needed if toxiagent does not recognise the host of --upstream: openai,
    /// anthropic, gemini, ollama, azure, vertex, bedrock, bedrock-mantle or cohere
    #[arg(long, value_name = "NAME", value_parser = Provider::named)]
    pub(super) provider: Option<&'static Provider>,
    /// Start a proxy to a tool's URL (or to cassette://FILE), and give the agent the proxy's URL in
    /// the environment variable ENV, like PAY_URL=http://localhost:9000. Repeatable
    #[arg(long = "tool", value_name = "ENV=URL")]
    pub(super) tools: Vec<String>,
    #[command(flatten)]
    pub(super) intercept: InterceptArgs,
    /// Inject faults into the stdio MCP servers that the agent starts with this program, such as
    /// npx or uvx
    #[arg(long = "mcp-command", value_name = "NAME", value_delimiter = ',', value_parser = check_program_name)]
    pub(super) mcp_commands: Vec<String>,
    #[command(flatten)]
    pub(super) attach: AttachArgs,
    /// Run the agent once against the real model and tools, record their replies in the cassette
    /// FILE, and answer every trial from that recording
    #[arg(long, value_name = "FILE")]
    pub(super) record: Option<PathBuf>,
    /// Declare a request as a write, so that a duplicate of it is a failure: 'POST /charges', or an
    /// MCP tool's name. Repeatable
    #[arg(long = "write", value_name = "ROUTE")]
    pub(super) writes: Vec<String>,
    /// Run each trial in a fresh copy of DIR, and also judge the files that the agent changes there
    #[arg(long, value_name = "DIR")]
    pub(super) workdir: Option<PathBuf>,
    /// The mock model's answer, for an agent that expects a certain format: the text itself, or
    /// @FILE
    #[arg(long, value_name = "TEXT|@FILE", allow_hyphen_values = true, value_parser = reply)]
    pub(super) reply: Option<String>,
    /// Which of the agent's tools the mock model calls: tool names, `none` or `all` [default: all
    /// tools that run no commands and change no files]
    #[arg(long, value_name = "NAME,…", value_parser = CallTools::parse)]
    pub(super) call_tools: Option<CallTools>,
    /// The random seed. The same seed gives the same faults [default: random]
    #[arg(long, value_name = "N")]
    pub(super) seed: Option<u64>,
    /// Stop a run of the agent that takes longer than this [default: 5m, but no limit under `run`]
    #[arg(long, value_name = "DURATION", value_parser = typed::<Span>)]
    pub(super) timeout: Option<Span>,
    /// Fail an agent that waits longer than this on a hung request, or warn if the fault is a quirk
    /// [default: only a warning, after 30s]
    #[arg(long, value_name = "DURATION", value_parser = typed::<Span>)]
    pub(super) max_wait: Option<Span>,
    /// How many trials run in parallel. Trials that are only waiting do not count, but with --jobs
    /// 1 no trials overlap [default: the number of cores and at least 2, plus 1 under `check`; 1
    /// under `run`, or with --verify or --attach]
    #[arg(long, short, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    pub(super) jobs: Option<u16>,
    /// A shell command that checks the agent's work. It reads the agent's output on standard input,
    /// and exits 0 if the work is right
    #[arg(long, value_name = "COMMAND")]
    pub(super) verify: Option<String>,
    /// A playbook file (a retry policy), or `default`: the proxies then retry failed requests for
    /// the agent. Under `learn`, the playbook file to write
    #[arg(long, value_name = "FILE")]
    pub(super) playbook: Option<PathBuf>,
    /// The folder for the results and reports [default: .toxiagent/runs/<time>]
    #[arg(long, short, value_name = "DIR")]
    pub(super) out: Option<PathBuf>,
    /// Send real requests to upstreams that are not on this machine, without asking for
    /// confirmation. Those requests may cost money or change real data
    #[arg(long)]
    pub(super) live: bool,
    /// The command that runs the agent, like `python agent.py`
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
