//! What all the trials of an experiment share, and how many of them run at once.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use indicatif::ProgressBar;
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use super::attach::AttachedServer;
use super::gaps::Gaps;
use super::process::Supervisor;
use super::trial::{Observations, Setup};
use super::workdir::Workdir;
use crate::config::Config;
use crate::net::Workers;
use crate::playbook::Playbook;
use crate::proxy::{Interception, ProxySpec};
use crate::upstream::{HostPattern, HostRule, Provider};

pub(crate) struct Experiment {
    /// With a proxy for each tool, and one to the mock.
    pub(crate) config: Config,
    /// The CA of the forward proxy, if there is one.
    pub(crate) interception: Option<Arc<Interception>>,
    /// The programs that are MCP servers, each of which gets a wrapper on the command's `PATH`.
    pub(crate) mcp_commands: Vec<String>,
    /// The running server whose proxies the trials use. Those of `config` then only stand for them.
    pub(crate) attached: Option<Arc<AttachedServer>>,
    pub(crate) gaps: Gaps,
    pub(crate) command: Vec<String>,
    pub(crate) verify: Option<String>,
    pub(crate) workdir: Option<Arc<Workdir>>,
    pub(crate) timeout: Option<Duration>,
    pub(crate) playbook: Option<Arc<Playbook>>,
    pub(crate) seed: u64,
    pub(crate) jobs: usize,
    pub(crate) out: PathBuf,
    pub(crate) workers: Arc<Workers>,
    pub(crate) interrupted: CancellationToken,
    pub(crate) progress: ProgressBar,
    /// Tells the user something that does not stop the experiment.
    pub(crate) note: fn(&str),
    pub(crate) supervisor: Supervisor,
    /// The first trial number that [`Self::take_numbers`] has not given out.
    pub(crate) next_number: AtomicU64,
    /// Why a replay file could not be written, which makes the command fail once it has reported.
    pub(crate) replay_error: Mutex<Option<String>>,
}

/// Why an experiment has no results.
#[derive(Debug)]
pub(crate) enum Stopped {
    Usage(String),
    /// It could prove nothing. The text has a hint.
    Invalid(String),
    Interrupted,
}

impl Experiment {
    /// Sets `count` trial numbers aside, and gives the first.
    pub(super) fn take_numbers(&self, count: u64) -> u64 {
        self.next_number.fetch_add(count, Relaxed)
    }

    /// The proxies that `--tool` or the config's `env` has put in front of tools.
    pub(super) fn declared_tools(&self) -> impl Iterator<Item = &ProxySpec> {
        let proxies = self.config.proxies.iter();
        proxies.filter(|proxy| proxy.enabled && is_for_tool(proxy))
    }

    /// The hosts that `--tool-host` or the config's `hosts` has named, and that no trial has reached.
    pub(super) fn unused_hosts(&self) -> Vec<HostPattern> {
        let of_models: Vec<_> = Provider::model_hosts()
            .flat_map(|host| HostPattern::parse(&host))
            .collect();
        let proxies = self.config.proxies.iter().filter(|proxy| proxy.enabled);
        let hosts = proxies.flat_map(|proxy| &proxy.hosts);
        let faulted = hosts.filter(|(_, rule)| HostRule::parse(rule) != Ok(HostRule::Pass));
        faulted
            .flat_map(|(host, _)| HostPattern::parse(host))
            .filter(|tool| {
                !of_models
                    .iter()
                    .any(|model| model.matches(tool.name(), None))
            })
            .filter(|tool| !self.gaps.has_met(|host| tool.matches_host(host)))
            .collect()
    }

    /// With `--attach`: the running server's proxies that had none of these exchanges.
    pub(super) fn unheard_proxies<'a>(
        &'a self,
        seen: &'a Observations,
    ) -> impl Iterator<Item = &'a str> {
        let proxies = self
            .config
            .proxies
            .iter()
            .filter(|_| self.attached.is_some());
        let names = proxies.map(|proxy| proxy.name.as_str());
        names.filter(|name| {
            seen.exchanges
                .iter()
                .all(|(exchange, _)| *exchange.proxy != **name)
        })
    }

    /// The programs of `--mcp-command` that no trial has run as a server.
    pub(super) fn unused_mcp_commands(&self) -> impl Iterator<Item = &String> {
        // A server's name starts with that of its program.
        let is_unused = |program: &&String| !self.gaps.has_met(|name| name.starts_with(*program));
        self.mcp_commands.iter().filter(is_unused)
    }

    /// Gives a note without garbling the progress bar.
    pub(super) fn remark(&self, text: &str) {
        self.progress.suspend(|| (self.note)(text));
    }

    pub(super) fn setup(&self, number: u64, name: String) -> Setup {
        Setup {
            number,
            name,
            seed: self.seed,
            playbook: self.playbook.clone(),
            ..Setup::default()
        }
    }
}

impl Stopped {
    pub(super) fn cannot_start(words: &[String], error: &std::io::Error) -> Self {
        let program = words.first().map_or("", String::as_str);
        let hint = match error.kind() {
            _ if program.contains(' ') => {
                "Give the command as separate words after `--`, without quotes around the whole."
            }
            std::io::ErrorKind::NotFound => "Check its spelling, and that it is on the PATH.",
            _ => "Make it executable, or put its interpreter first.",
        };
        Self::Invalid(format!("cannot run `{program}`: {error}. {hint}"))
    }
}

/// Whether a proxy stands in front of one tool's API.
pub(super) fn is_for_tool(proxy: &ProxySpec) -> bool {
    !(proxy.is_tcp() || proxy.is_forward() || proxy.is_stdio() || proxy.is_for_model())
}

/// The variables by which the agent finds a tool's proxy, for a message.
pub(super) fn variables_of(proxy: &ProxySpec) -> String {
    proxy.env.keys().cloned().collect::<Vec<_>>().join(" or ")
}
