//! The flags that every experiment takes, and what each does before and after its trials.

use std::io::{BufRead, IsTerminal};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use clap::Args;
use serde_json::json;
use tokio_util::sync::CancellationToken;

use super::exit::{Exit, Outcome};
use super::signals::Signals;
use super::startup::{seed_or_random, start_workers};
use super::terminal;
use crate::config::{self, Config, Provider};
use crate::experiment::{Experiment, Results, Stopped, Supervisor, Workdir};
use crate::playbook::Playbook;
use crate::proxy::ProxySpec;
use crate::report;
use crate::settings::{self, shell_word};
use crate::toxics::{ToxicSpec, free_name, parse_shorthand};
use crate::traffic::{RouteSpec, redact};
use crate::units::Span;
use crate::upstream::{Address, CallTools};

const ANY_PORT: &str = "127.0.0.1:0";

#[derive(Args)]
#[command(next_help_heading = "For every experiment")]
pub(super) struct ExperimentArgs {
    /// A config whose proxies each trial starts afresh, on free ports
    #[arg(long, short, value_name = "FILE")]
    config: Option<PathBuf>,
    /// The model's API, in place of the mock: a URL, or cassette://FILE
    #[arg(long, value_name = "URL")]
    pub(super) upstream: Option<String>,
    /// Whose API --upstream speaks, if its host does not say: openai, anthropic, gemini, ollama or
    /// azure
    #[arg(long, value_name = "NAME", requires = "upstream", value_parser = Provider::named)]
    provider: Option<&'static Provider>,
    /// A tool's API: the command gets a proxy to URL in the variable ENV
    #[arg(long = "tool", value_name = "ENV=URL")]
    tools: Vec<String>,
    /// A request that writes, so that a duplicate is a failure: 'POST /charges', or an MCP tool's
    /// name
    #[arg(long = "write", value_name = "ROUTE")]
    writes: Vec<String>,
    /// Each trial runs in a fresh copy of DIR, and the files that it changes are evidence
    #[arg(long, value_name = "DIR")]
    pub(super) workdir: Option<PathBuf>,
    /// What the mock answers, for an agent that needs a format: the text, or @FILE
    #[arg(long, value_name = "TEXT|@FILE", conflicts_with = "upstream", allow_hyphen_values = true, value_parser = reply)]
    pub(super) reply: Option<String>,
    /// Which offered tools the mock calls: names, `none` or `all` [default: all that run no
    /// commands and change no files]
    #[arg(long, value_name = "NAME,…", conflicts_with = "upstream", value_parser = CallTools::parse)]
    pub(super) call_tools: Option<CallTools>,
    /// Decides every draw [default: random]
    #[arg(long, value_name = "N")]
    pub(super) seed: Option<u64>,
    /// Ends a run of the command that takes longer [default: 5m, but none under `run`]
    #[arg(long, value_name = "DURATION", value_parser = typed::<Span>)]
    timeout: Option<Span>,
    /// Waiting longer than this on a hung request is a failure [default: a warning after 30s]
    #[arg(long, value_name = "DURATION", value_parser = typed::<Span>)]
    max_wait: Option<Span>,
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
    out: Option<PathBuf>,
    /// Go on without asking, though upstreams are not on this machine
    #[arg(long)]
    live: bool,
    /// The agent
    #[arg(last = true, required = true, value_name = "COMMAND")]
    command: Vec<String>,
}

/// Reads a flag as the same setting is read in a file.
pub(super) fn typed<T: serde::de::DeserializeOwned>(text: &str) -> Result<T, String> {
    settings::read(&settings::typed(text)).map_err(|invalid| invalid.to_string())
}

pub(super) fn toxic(text: &str) -> Result<ToxicSpec, String> {
    parse_shorthand(text).map_err(|invalid| invalid.to_string())
}

fn reply(given: &str) -> Result<String, String> {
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

impl From<Stopped> for Exit {
    fn from(stopped: Stopped) -> Self {
        match stopped {
            Stopped::Usage(message) => Self::Usage(message),
            Stopped::Invalid(message) => Self::Invalid(message),
            Stopped::Interrupted => Self::Interrupted,
        }
    }
}

impl ExperimentArgs {
    /// The proxies of a trial: the tools', the model's, those of `--config`, and the mock for every
    /// other provider.
    pub(super) fn config(&self) -> Result<Config, Exit> {
        let loaded = self
            .config
            .as_ref()
            .map(|path| Config::parse(path, &config::read_file(path)?));
        let mut config = loaded.transpose().map_err(Exit::usage)?.unwrap_or_default();
        let mut added = self
            .tools
            .iter()
            .map(|tool| tool_proxy(tool).map_err(|error| format!("--tool: {error}")))
            .collect::<Result<Vec<_>, _>>()
            .map_err(Exit::Usage)?;
        for tool in &added {
            config.proxies.retain(|proxy| proxy.name != tool.name);
        }
        let free = |base: &str, added: &[ProxySpec]| {
            free_name(base.to_owned(), |name| {
                config
                    .proxies
                    .iter()
                    .chain(added)
                    .any(|proxy| proxy.name == name)
            })
        };
        if let Some(upstream) = &self.upstream {
            added.push(ProxySpec::new(
                &free("model", &added),
                ANY_PORT,
                &self
                    .model_upstream(upstream)
                    .map_err(|error| Exit::Usage(format!("--upstream: {error}")))?,
            ));
        }
        let mock = ProxySpec::new(
            &free(
                if self.upstream.is_some() {
                    "mock"
                } else {
                    "model"
                },
                &added,
            ),
            ANY_PORT,
            "mock",
        );
        config.proxies = added
            .into_iter()
            .chain(config.proxies)
            .chain([mock])
            .collect();

        let writes = self.writes.iter().map(|write| {
            write_route(write).map_err(|error| Exit::Usage(format!("--write {write}: {error}")))
        });
        let writes: Vec<_> = writes.collect::<Result<_, _>>()?;
        for proxy in &mut config.proxies {
            proxy.listen = ANY_PORT.to_owned();
            if !proxy.is_tcp() {
                proxy.routes.splice(..0, writes.iter().cloned());
            }
            if proxy.uses_mock() && Provider::is_behind(proxy) {
                let mock = proxy.mock.get_or_insert_default();
                mock.answer.clone_from(&self.reply);
                mock.call_tools = self.call_tools.clone().or(mock.call_tools.take());
            }
        }
        config.findings.deep = true;
        config.findings.max_wait = self.max_wait.or(config.findings.max_wait);
        config.check().map_err(Exit::usage)?;
        Ok(config)
    }

    fn model_upstream(&self, upstream: &str) -> Result<String, String> {
        match Address::parse(upstream)? {
            Address::Tcp(_) => Err("write it with http:// or https://".to_owned()),
            Address::Cassette(file) => Ok(format!(
                "cassette://{}",
                std::path::absolute(&file).unwrap_or(file).display()
            )),
            address
                if !address.is_local() && self.provider.or(Provider::at(&address)).is_none() =>
            {
                Err(
                    "its host does not say whose API it speaks, and so whose key it may get: \
                     name that with --provider, such as `--provider openai`"
                        .to_owned(),
                )
            }
            _ => Ok(upstream.to_owned()),
        }
    }

    /// For the experiments that bring their own faults, and run many trials.
    pub(super) fn experiment_for_many(&self) -> Result<Experiment, Exit> {
        let mut config = self.config()?;
        if let Some(proxy) = config.proxies.iter().find(|proxy| proxy.record.is_some()) {
            return Err(Exit::Usage(format!(
                "the proxy `{}` has `record`, which is for `run` and `serve`: record there, and \
                 then use `cassette://`",
                proxy.name
            )));
        }
        if config
            .proxies
            .iter()
            .flat_map(|proxy| &proxy.toxics)
            .any(|toxic| toxic.enabled)
        {
            terminal::complain(
                "note: this command brings its own faults, so the config's toxics are left out",
            );
        }
        for proxy in &mut config.proxies {
            proxy.toxics.clear();
        }
        config.chaos = config::ChaosSpec::default();
        self.confirm(&config)?;
        self.experiment(config, Some(Duration::from_secs(300)))
    }

    /// Many trials may cost money, or do real work many times.
    pub(super) fn confirm(&self, config: &Config) -> Outcome {
        let fallbacks = self
            .playbook
            .iter()
            .filter_map(|file| Playbook::load(file, Path::new("")).ok())
            .flat_map(|playbook| playbook.spec.rules);
        let addresses = config
            .proxies
            .iter()
            .flat_map(ProxySpec::addresses)
            .chain(fallbacks.filter_map(|rule| Address::parse(&rule.upstream?).ok()));
        let remote: Vec<_> = addresses
            .filter(|address| !address.is_local())
            .map(|address| address.to_string())
            .collect();
        if remote.is_empty() || self.live {
            return Ok(());
        }
        let warning = format!(
            "This sends real requests, some of them many times, to {}.",
            remote.join(", ")
        );
        if !std::io::stdin().is_terminal() {
            return Err(Exit::Usage(format!("{warning} Add --live to go on.")));
        }
        terminal::complain(&format!("{warning} Go on? [y/N]"));
        let answer = std::io::stdin()
            .lock()
            .lines()
            .next()
            .and_then(Result::ok)
            .unwrap_or_default();
        if matches!(answer.trim().to_lowercase().as_str(), "y" | "yes") {
            Ok(())
        } else {
            Err(Exit::usage("nothing was run"))
        }
    }

    pub(super) fn experiment(
        &self,
        config: Config,
        default_timeout: Option<Duration>,
    ) -> Result<Experiment, Exit> {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        // A verifier may look at a tool's state, which trials side by side would share.
        let jobs = self.jobs.map_or(
            if self.verify.is_some() || default_timeout.is_none() {
                1
            } else {
                cores.max(2)
            },
            usize::from,
        );
        let playbook = self
            .playbook
            .as_ref()
            .map(|file| Playbook::load(file, Path::new("")).map(Arc::new))
            .transpose()
            .map_err(Exit::usage)?;
        let mut signals = Signals::with_hangup()
            .map_err(|error| Exit::Failed(format!("cannot listen for signals: {error}")))?;
        let interrupted = CancellationToken::new();
        let on_signal = interrupted.clone();
        tokio::spawn(async move {
            signals.stop().await;
            on_signal.cancel();
        });
        let out = out_folder(self.out.clone())?;
        let workdir = self
            .workdir
            .as_ref()
            .map(|folder| Workdir::open(folder, &out));
        let progress = terminal::progress(
            "{spinner} trial {pos} of {len}  {bar:30}  {elapsed}",
            default_timeout.is_some(),
        );
        if default_timeout.is_some() && progress.is_hidden() {
            tokio::spawn(terminal::log_progress(progress.clone()));
        }
        Ok(Experiment {
            seed: seed_or_random(self.seed.or(config.seed))?,
            config,
            provider: self.provider,
            command: self.command.clone(),
            verify: self.verify.clone(),
            timeout: self.timeout.map(|timeout| timeout.0).or(default_timeout),
            playbook,
            jobs,
            out,
            workdir: workdir.transpose().map_err(Exit::Usage)?.map(Arc::new),
            workers: start_workers(cores.min(2))?,
            interrupted,
            progress,
            note: |text| terminal::complain(&format!("note: {text}")),
            supervisor: Supervisor::default(),
            next_number: Default::default(),
            replay_error: Default::default(),
        })
    }

    /// Writes and shows the results, and gives the exit code.
    pub(super) fn finish(
        &self,
        experiment: &Experiment,
        results: Result<Results, Stopped>,
    ) -> Outcome {
        experiment.progress.finish_and_clear();
        let config = self
            .config
            .iter()
            .flat_map(|file| ["--config".to_owned(), shell_word(&file.to_string_lossy())]);
        let verify = self
            .verify
            .iter()
            .flat_map(|script| ["--verify".to_owned(), shell_word(&redact(script))]);
        let workdir = self.workdir.iter().flat_map(|folder| {
            [
                "--workdir".to_owned(),
                shell_word(&folder.to_string_lossy()),
            ]
        });
        let flags = config.chain(verify).chain(workdir).collect();
        let outcome = conclude(&results?, &experiment.out, flags);
        match (experiment.replay_error.lock().take(), outcome) {
            (Some(error), Ok(())) => Err(Exit::Usage(error)),
            (Some(error), Err(Exit::NotPassed)) => Err(Exit::Failed(error)),
            (_, outcome) => outcome,
        }
    }
}

/// `flags` are those that a replay needs beside its file.
pub(super) fn conclude(results: &Results, out: &Path, flags: Vec<String>) -> Outcome {
    let words = flags
        .into_iter()
        .chain(["--".to_owned()])
        .chain(results.command.iter().map(|word| shell_word(word)));
    let replay_with = words.collect::<Vec<_>>().join(" ");
    terminal::say_verdicts(&report::summary(results, &replay_with));
    report::write(results, out, &replay_with).map_err(Exit::Usage)?;
    terminal::say(&format!(
        "seed {}, report: {}",
        results.seed,
        out.join("report.html").display()
    ));
    match (results.interrupted, results.passed) {
        (true, _) => Err(Exit::Interrupted),
        (_, true) => Ok(()),
        _ if results.is_inconclusive() => Err(Exit::Invalid(
            "part of the agent went untested, so the check is inconclusive".to_owned(),
        )),
        (_, false) => Err(Exit::NotPassed),
    }
}

/// Made now, so that one that cannot be is known before any trial has run.
pub(super) fn out_folder(given: Option<PathBuf>) -> Result<PathBuf, Exit> {
    let by_time = || {
        let runs = Path::new(".toxiagent/runs");
        let time = jiff::Timestamp::now().strftime("%Y%m%d-%H%M%S").to_string();
        let _ = std::fs::create_dir_all(runs);
        let is_taken = |name: &str| {
            std::fs::create_dir(runs.join(name))
                .is_err_and(|error| error.kind() == std::io::ErrorKind::AlreadyExists)
        };
        runs.join(free_name(time, is_taken))
    };
    let out = given.unwrap_or_else(by_time);
    std::fs::create_dir_all(&out).map_err(|error| {
        Exit::Usage(format!("cannot make the folder {}: {error}", out.display()))
    })?;
    Ok(out)
}

fn tool_proxy(text: &str) -> Result<ProxySpec, String> {
    let (variable, upstream) = text
        .split_once('=')
        .filter(|(name, _)| !name.contains([':', '/']))
        .ok_or("write `ENV=URL`, like PAY_URL=http://localhost:9000")?;
    let variable = variable.trim();
    let upstream = upstream.trim();
    // The command gets the URL that it would have had, but for the host.
    let rest = match Address::parse(upstream).map_err(|error| format!("{variable}: {error}"))? {
        Address::Tcp(_) => {
            return Err(format!(
                "{variable}: write its URL with http:// or https://"
            ));
        }
        Address::Http(url) => format!(
            "{}{}",
            url.base,
            if upstream
                .split('?')
                .next()
                .is_some_and(|path| path.ends_with('/'))
            {
                "/"
            } else {
                ""
            }
        ),
        _ => String::new(),
    };
    let env = [(variable.to_owned(), format!("{{url}}{rest}"))].into();
    Ok(ProxySpec {
        env,
        ..ProxySpec::new(&variable.to_lowercase(), ANY_PORT, upstream)
    })
}

fn write_route(text: &str) -> Result<RouteSpec, String> {
    let any_id = |path: &str| {
        path.split('/')
            .map(|part| {
                if part.starts_with(['{', ':']) {
                    "*"
                } else {
                    part
                }
            })
            .collect::<Vec<_>>()
            .join("/")
    };
    let (name, keys) = match text.split_whitespace().collect::<Vec<_>>()[..] {
        [method, path] => (
            format!("{} {path}", method.to_uppercase()),
            json!({"method": method, "path": any_id(path)}),
        ),
        [tool] if !tool.starts_with('/') => (tool.to_owned(), json!({"tool": tool})),
        _ => {
            return Err(
                "write a method and a path, like 'POST /charges', or an MCP tool's name".to_owned(),
            );
        }
    };
    settings::read(&keys)
        .map(|r#match| RouteSpec::of_write(&name, r#match))
        .map_err(|invalid| invalid.message)
}
