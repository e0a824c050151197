//! What a replay file holds, and how it becomes the proxies of a trial again.

use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tempfile::TempDir;

use crate::config::Config;
use crate::experiment::context::is_for_tool;
use crate::experiment::files::read_json;
use crate::experiment::judged::Judged;
use crate::experiment::mcp::check_program_name;
use crate::experiment::plan::PlannedFault;
use crate::experiment::tapes::{is_host_kept, is_kept};
use crate::experiment::trial::{Observations, Probe, Trial};
use crate::judge::{Healthy, Kind, Recovery, Verdict};
use crate::playbook::PlaybookSpec;
use crate::proxy::ProxySpec;
use crate::settings::{self, Invalid, Within};
use crate::toxics::{Installed, ToxicSpec};
use crate::traffic::{REDACTED, is_secret_name};
use crate::units::Span;
use crate::upstream::{Address, HostPattern, HostRule, Miss};

pub(super) const VERSION: u64 = 1;
pub(super) const KIND: &str = "replay";

#[derive(Deserialize, Serialize)]
pub(crate) struct Replay {
    pub(super) version: u64,
    pub(super) kind: String,
    /// What went wrong.
    pub(super) message: String,
    pub(super) verdict: Verdict,
    /// Whether the verdict is a warning of something worse than [a plain stop](is_plain_stop).
    #[serde(default, skip_serializing_if = "settings::is_default")]
    pub(super) is_mended_by_stop: bool,
    /// The command itself failed, whatever the findings say.
    pub(super) task_failed: bool,
    pub(crate) needs_verify: bool,
    pub(crate) needs_playbook: bool,
    #[serde(default)]
    pub(crate) needs_workdir: bool,
    #[serde(default, skip_serializing_if = "settings::is_default")]
    pub(crate) needs_attach: bool,
    /// The programs of `--mcp-command`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) mcp_commands: Vec<String>,
    pub(crate) seed: u64,
    pub(super) trial: u64,
    /// From `check` and `explore`.
    pub(super) faults: Vec<PlannedFault>,
    pub(super) toxics: Vec<ToxicSpec>,
    /// Every request, with the toxics that fired on it.
    pub(super) schedule: Vec<Entry>,
    pub(super) probe: Option<Probe>,
    pub(super) max_wait: Option<Span>,
    pub(super) playbook: Option<PlaybookSpec>,
    /// The model's proxies have no upstream here.
    pub(super) proxies: Vec<ProxySpec>,
    /// For legal traffic: the outline of the healthy output, if that repeats.
    pub(super) usual_output: Option<Vec<String>>,
    pub(super) healthy: Healthy,
    /// The cassette of each model's proxy, and of each tool's that played one.
    pub(super) replies: IndexMap<String, Vec<Value>>,
}

/// Whether the agent only stopped with an error of its own, which is the mildest of all warnings.
pub(super) fn is_plain_stop(trial: &Trial, judged: &Judged) -> bool {
    let mut kinds = judged.findings.iter().map(|finding| finding.kind);
    judged.recovery == Some(Recovery::StoppedSafely)
        && trial.outcome.has_stopped_on_purpose()
        && kinds.all(|kind| kind == Kind::GaveUp)
}

#[derive(Deserialize, PartialEq, Serialize)]
pub(super) struct Entry {
    pub(super) route: String,
    /// A hash, for a request to a model. A tool's requests often have ids that are new in each run.
    pub(super) request: Option<u32>,
    pub(super) toxics: Vec<String>,
}

pub(super) fn schedule(seen: &Observations) -> Vec<Entry> {
    let entries = seen.exchanges.iter().map(|(exchange, traits)| Entry {
        route: exchange.route.to_string(),
        request: exchange
            .operation
            .is_for_model()
            .then_some(traits.identity.short()),
        toxics: exchange
            .toxics
            .iter()
            .map(|toxic| toxic.name.to_string())
            .collect(),
    });
    entries.collect()
}

/// A proxy with no file, no query and no variable but those that point at it.
pub(super) fn portable(proxy: &ProxySpec) -> ProxySpec {
    let public = |upstream: &str| {
        Address::parse(upstream)
            .map(|address| address.without_query())
            .unwrap_or_default()
    };
    let is_kept = is_kept(proxy) && !proxy.is_forward() && !proxy.is_stdio() && !proxy.is_tcp();
    let hosts = proxy.hosts.iter().filter_map(|(host, text)| {
        let rule = HostRule::parse(text).ok()?;
        let text = match rule {
            _ if is_host_kept(proxy, &HostPattern::parse(host).ok()?, &rule) => "mock".to_owned(),
            HostRule::StandIn(address) => address.without_query(),
            HostRule::Real | HostRule::Pass => text.clone(),
        };
        Some((host.clone(), text))
    });
    let mut routes = proxy.routes.clone();
    for route in &mut routes {
        route.upstream = route.upstream.as_deref().filter(|_| !is_kept).map(public);
    }
    let env = proxy.env.iter().filter(|(name, value)| {
        (value.starts_with("{url}") || value.starts_with("{ws_url}")) && !is_secret_name(name)
    });
    ProxySpec {
        routes,
        hosts: hosts.collect(),
        websocket: proxy.websocket,
        env: env
            .map(|(name, value)| {
                (
                    name.clone(),
                    value.split('?').next().unwrap_or_default().to_owned(),
                )
            })
            .collect(),
        dialect: proxy.dialect,
        agent_header: proxy.agent_header.clone(),
        mock: proxy
            .mock
            .clone()
            .filter(|_| !is_kept && !proxy.is_forward()),
        ..ProxySpec::new(
            &proxy.name,
            "127.0.0.1:0",
            &if is_kept {
                "mock".to_owned()
            } else {
                public(&proxy.upstream)
            },
        )
    }
}

/// Refuses a proxy whose URL has lost its credential in the file.
fn check_urls(proxy: &ProxySpec) -> Result<(), String> {
    let variable = proxy.env.keys().next().unwrap_or(&proxy.name);
    let of_hosts = proxy
        .hosts
        .iter()
        .map(|(host, url)| ("--tool-host", host, url));
    let mut urls = of_hosts.chain([("--tool", variable, &proxy.upstream)]);
    match urls.find(|(.., url)| url.contains(REDACTED)) {
        Some((flag, name, _)) => Err(format!(
            "the URL of {name} has a credential, which a replay file does not hold: give it with \
             {flag} {name}=URL"
        )),
        None => Ok(()),
    }
}

/// Has a cassette answer for what the file has recorded of this proxy.
fn play(proxy: &mut ProxySpec, tape: PathBuf) {
    let cassette = format!("cassette://{}", tape.display());
    proxy.on_miss = Miss::Spare;
    if proxy.is_stdio() {
        proxy.plays = Some(tape);
    } else if proxy.is_forward() {
        proxy.mock = None;
        for rule in proxy.hosts.values_mut().filter(|rule| *rule == "mock") {
            rule.clone_from(&cassette);
        }
    } else {
        proxy.upstream = cassette;
    }
}

impl Replay {
    pub(crate) fn load(path: &Path) -> Result<Self, String> {
        let name = path.display();
        let value = read_json(path)?;
        let read = || {
            if value["kind"] != KIND {
                return Err(Invalid::new("this is not a replay file"));
            }
            settings::check_version(&value, "replay file", VERSION)?;
            let replay = Self::deserialize(&value)
                .map_err(|error| format!("this replay file is damaged: {error}"))?;
            replay.check().map(|()| replay)
        };
        read().map_err(|invalid| format!("{name}: {invalid}"))
    }

    /// The file may have come from anyone, so it gets to name no file and to set no variable of its
    /// choosing.
    fn check(&self) -> Result<(), Invalid> {
        if let Some(index) = self
            .proxies
            .iter()
            .position(|proxy| portable(proxy) != *proxy || !proxy.files().is_empty())
        {
            return Err(Invalid::new(
                "has a setting that a replay file cannot have: give this proxy with --config",
            )
            .at(index)
            .at("proxies"));
        }
        for program in &self.mcp_commands {
            check_program_name(program).within("mcp_commands")?;
        }
        self.toxics
            .iter()
            .enumerate()
            .try_for_each(|(index, toxic)| {
                Installed::new(toxic.clone(), None).map(drop).within(index)
            })
            .within("toxics")?;
        match &self.playbook {
            Some(playbook) if playbook.rules.iter().any(|rule| rule.upstream.is_some()) => {
                Err(Invalid::new(
                    "cannot name an upstream inside a replay file: put the playbook in its own \
                     file, and pass that file with --playbook",
                )
                .at("playbook"))
            }
            playbook => playbook
                .iter()
                .try_for_each(PlaybookSpec::check)
                .within("playbook"),
        }
    }

    /// Makes `config` the file's, but for the tools that it names itself. The folder holds the
    /// cassettes.
    pub(crate) fn restore(&self, config: &mut Config) -> Result<TempDir, String> {
        let tapes =
            TempDir::new().map_err(|error| format!("cannot make a temporary folder: {error}"))?;
        config.findings.max_wait = config.findings.max_wait.or(self.max_wait);
        // The running server has its own proxies and upstreams.
        if self.needs_attach {
            return Ok(tapes);
        }
        let mut given = std::mem::take(&mut config.proxies);
        given.retain(|proxy| !proxy.is_for_model());
        let given_tools: Vec<_> = given
            .iter()
            .filter(|proxy| is_for_tool(proxy))
            .map(|proxy| proxy.name.clone())
            .collect();
        for stored in &self.proxies {
            let own = given.iter().position(|proxy| proxy.name == stored.name);
            let mut proxy = own.map_or_else(|| stored.clone(), |found| given.remove(found));
            if proxy.routes.is_empty() {
                proxy.routes.clone_from(&stored.routes);
            }
            for (host, rule) in &stored.hosts {
                proxy
                    .hosts
                    .entry(host.clone())
                    .or_insert_with(|| rule.clone());
            }
            check_urls(&proxy)?;
            config.proxies.push(proxy);
        }
        config.proxies.extend(given);

        for (index, proxy) in config.proxies.iter_mut().enumerate() {
            let takes = self.replies.get(&proxy.name);
            let Some(takes) = takes.filter(|_| !given_tools.contains(&proxy.name)) else {
                continue;
            };
            let tape = tapes.path().join(index.to_string());
            let lines: String = takes.iter().map(|take| format!("{take}\n")).collect();
            std::fs::write(&tape, lines)
                .map_err(|error| format!("cannot write {}: {error}", tape.display()))?;
            play(proxy, tape);
        }
        Ok(tapes)
    }
}
