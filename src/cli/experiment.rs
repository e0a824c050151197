//! The flags that every experiment takes, and what each does before and after its trials.

use std::io::{BufRead, IsTerminal};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use clap::Args;
use indexmap::IndexSet;
use tokio_util::sync::CancellationToken;

use super::attach::{AttachArgs, placeholder_for, proxies_of};
use super::exit::{Exit, Outcome};
use super::intercept::InterceptArgs;
use super::signals::Signals;
use super::startup::{seed_or_random, start_workers};
use super::terminal;
use super::tools::{ANY_PORT, cassette_url, tool_proxy, write_route};
use crate::config::{self, Config};
use crate::experiment::mcp::check_program_name;
use crate::experiment::record::record;
use crate::experiment::{AttachedServer, Experiment, Results, Stopped, Supervisor, Workdir};
use crate::playbook::Playbook;
use crate::proxy::{Interception, ProxySpec};
use crate::report;
use crate::settings::{self, shell_word};
use crate::toxics::{ToxicSpec, free_name, parse_shorthand};
use crate::traffic::{RouteSpec, redact};
use crate::units::Span;
use crate::upstream::{Address, CallTools, Miss, Provider, Sign, Signer, recorded_tools};

/// How long one run of the command may take, in the experiments that run it many times.
pub(super) const TRIAL_TIMEOUT: Duration = Duration::from_secs(300);

#[derive(Args)]
#[command(next_help_heading = "For every experiment")]
pub(super) struct ExperimentArgs {
    /// A config whose proxies each trial starts afresh, on free ports
    #[arg(long, short, value_name = "FILE")]
    config: Option<PathBuf>,
    /// The model's API, in place of the mock: a URL, or cassette://FILE
    #[arg(long, value_name = "URL")]
    pub(super) upstream: Option<String>,
    /// Whose API the model speaks, if no host says: openai, anthropic, gemini, ollama, azure, vertex,
    /// bedrock, bedrock-mantle or cohere
    #[arg(long, value_name = "NAME", value_parser = Provider::named)]
    provider: Option<&'static Provider>,
    /// A tool's API, or cassette://FILE: the command gets a proxy to it in the variable ENV
    #[arg(long = "tool", value_name = "ENV=URL")]
    tools: Vec<String>,
    #[command(flatten)]
    intercept: InterceptArgs,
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
    writes: Vec<String>,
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

/// What an experiment's trials start from.
pub(super) struct Staged {
    pub(super) config: Config,
    /// With `--attach`: the running server, and its proxies as they are there.
    attached: Option<(AttachedServer, Vec<ProxySpec>)>,
}

impl ExperimentArgs {
    /// The file of `--config`, or else the defaults.
    pub(super) fn file_config(&self) -> Result<Config, Exit> {
        let loaded = self
            .config
            .as_ref()
            .map(|path| Config::parse(path, &config::read_file(path)?));
        Ok(loaded.transpose().map_err(Exit::usage)?.unwrap_or_default())
    }

    /// See [`AttachedServer`] for `needs_solitude`.
    pub(super) async fn stage(&self, needs_solitude: bool) -> Result<Staged, Exit> {
        let mut config = self.file_config()?;
        config.findings.deep = true;
        config.findings.max_wait = self.max_wait.or(config.findings.max_wait);
        let Some(server) = self.attach.server(needs_solitude)? else {
            self.add_proxies(&mut config).map_err(Exit::Usage)?;
            self.set_up_proxies(&mut config).map_err(Exit::Usage)?;
            config.check().map_err(Exit::usage)?;
            if config::leaves_openai_empty(&Vec::from_iter(&config.proxies)) {
                terminal::complain(
                    "note: OPENAI_BASE_URL is empty, for Azure's clients. If the agent also uses \
                     OpenAI itself, give it a proxy named `openai`, or it will miss the proxies",
                );
            }
            return Ok(Staged {
                config,
                attached: None,
            });
        };
        if !config.proxies.is_empty() {
            terminal::complain(
                "note: the running server has the proxies, so the config's are left out",
            );
        }
        let running = proxies_of(&server).await?;
        let writes = self.write_routes().map_err(Exit::Usage)?;
        config.proxies = running
            .iter()
            .map(|proxy| placeholder_for(proxy, &writes))
            .collect();
        Ok(Staged {
            config,
            attached: Some((server, running)),
        })
    }

    /// A trial has the tools' proxies, the model's, those of `--config`, the mock for every other
    /// provider, and proxies for URLs in the code and for standard input.
    fn add_proxies(&self, config: &mut Config) -> Result<(), String> {
        let has_model = config.proxies.iter().any(ProxySpec::is_for_model);
        if self.provider.is_some() && self.upstream.is_none() && has_model {
            return Err("--provider: give the config's proxy a `provider` key instead".to_owned());
        }
        let tools = self.tools.iter().map(|tool| tool_proxy(tool));
        let tools: Vec<_> = tools
            .collect::<Result<_, _>>()
            .map_err(|error| format!("--tool: {error}"))?;
        let proxies = &mut config.proxies;
        proxies.retain(|proxy| tools.iter().all(|tool| tool.name != proxy.name));
        let after_tools = tools.len();
        proxies.splice(..0, tools);
        let new_proxy = |name: &str, upstream: &str, proxies: &[ProxySpec]| {
            let is_taken = |name: &str| proxies.iter().any(|proxy| proxy.name == name);
            ProxySpec::new(&free_name(name.to_owned(), is_taken), ANY_PORT, upstream)
        };

        let model = self
            .upstream
            .as_deref()
            .map(|upstream| self.model_upstream(upstream));
        let model = model
            .transpose()
            .map_err(|error| format!("--upstream: {error}"))?;
        if let Some(model) = &model {
            let mut proxy = self.for_provider(new_proxy("model", model, proxies));
            proxy.is_preferred = true;
            proxies.insert(after_tools, proxy);
            proxies.push(new_proxy("mock", "mock", proxies));
        } else {
            proxies.push(self.for_provider(new_proxy("model", "mock", proxies)));
        }

        if !proxies.iter().any(ProxySpec::is_stdio) {
            proxies.push(new_proxy("stdio", "stdio", proxies));
        }
        if self.intercept.is_wanted() && !proxies.iter().any(ProxySpec::is_forward) {
            proxies.push(new_proxy("forward", "forward", proxies));
        }
        if let Some(forward) = proxies.iter_mut().find(|proxy| proxy.is_forward())
            && self.intercept.is_wanted()
        {
            self.intercept
                .add_hosts(forward, model.as_deref(), self.provider)?;
        }
        if let Some(Ok(Address::Cassette(file))) = model.as_deref().map(Address::parse) {
            play_recorded_tools(&file, proxies)?;
        }
        Ok(())
    }

    /// AWS would refuse a signature that was made for the proxy's address, so the proxy signs again.
    fn for_provider(&self, mut proxy: ProxySpec) -> ProxySpec {
        proxy.provider = self.provider;
        let Ok(upstream @ Address::Http(_)) = Address::parse(&proxy.upstream) else {
            return proxy;
        };
        if !proxy.provider_at(&upstream).is_some_and(Provider::is_aws) {
            return proxy;
        }
        match Signer::from_environment() {
            Ok(_) => proxy.sign = Some(Sign::Aws),
            Err(_) if upstream.is_local() || self.intercept.is_wanted() => {}
            Err(need) => terminal::complain(&format!(
                "note: only requests with a bearer key will work. Add --intercept, or let the proxy \
                 sign them, which {need}"
            )),
        }
        proxy
    }

    fn write_routes(&self) -> Result<Vec<RouteSpec>, String> {
        let route_of = |write: &String| {
            write_route(write).map_err(|error| format!("--write {write}: {error}"))
        };
        self.writes.iter().map(route_of).collect()
    }

    fn set_up_proxies(&self, config: &mut Config) -> Result<(), String> {
        let writes = self.write_routes()?;
        let is_live = |upstream: &str| matches!(Address::parse(upstream), Ok(Address::Http(_)));
        if self.upstream.as_deref().is_some_and(is_live)
            && self.record.is_none()
            && (self.reply.is_some() || self.call_tools.is_some())
        {
            return Err(
                "--reply and --call-tools are for the mock, so they cannot be used with a \
                 live --upstream"
                    .to_owned(),
            );
        }
        for proxy in &mut config.proxies {
            proxy.listen = ANY_PORT.to_owned();
            if proxy.is_tcp() {
                continue;
            }
            proxy.routes.splice(..0, writes.iter().cloned());
            proxy.on_miss = Miss::Improvise;
            // The mock also answers for a model whose cassette lacks a request.
            if proxy.is_for_model() || proxy.is_forward() {
                let mock = proxy.mock.get_or_insert_default();
                mock.answer.clone_from(&self.reply);
                mock.call_tools = self.call_tools.clone().or(mock.call_tools.take());
            }
        }
        Ok(())
    }

    fn model_upstream(&self, upstream: &str) -> Result<String, String> {
        match Address::parse(upstream)? {
            Address::Tcp(_) | Address::Forward | Address::Stdio => {
                Err("write it with http:// or https://".to_owned())
            }
            Address::Cassette(file) => Ok(cassette_url(&file)),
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
    /// `candidate` is a second command that they run.
    pub(super) async fn experiment_for_many(
        &self,
        candidate: Option<Vec<String>>,
    ) -> Result<Experiment, Exit> {
        let mut staged = self.stage(true).await?;
        let config = &mut staged.config;
        if let Some(proxy) = config.proxies.iter().find(|proxy| proxy.record.is_some()) {
            return Err(Exit::Usage(format!(
                "the proxy `{}` has `record`, which is for `run` and `serve`: record there, and \
                 then use `cassette://`, or give --record",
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
        self.confirm(&staged)?;
        self.experiment(staged, Some(TRIAL_TIMEOUT), candidate)
            .await
    }

    pub(super) fn names_real_host(&self) -> bool {
        self.intercept.names_real_host()
    }

    /// Many trials may cost money, or do real work many times.
    pub(super) fn confirm(&self, staged: &Staged) -> Outcome {
        let running = staged.attached.as_ref().map(|(_, proxies)| proxies);
        let fallbacks = self
            .playbook
            .iter()
            .filter_map(|file| Playbook::load(file, Path::new("")).ok())
            .flat_map(|playbook| playbook.spec.rules);
        let addresses = running
            .unwrap_or(&staged.config.proxies)
            .iter()
            .flat_map(ProxySpec::addresses)
            .chain(fallbacks.filter_map(|rule| Address::parse(&rule.upstream?).ok()));
        let remote: IndexSet<_> = addresses
            .filter(|address| !address.is_local())
            .map(|address| address.to_string())
            .collect();
        if remote.is_empty() || self.live {
            return Ok(());
        }
        let how = match self.record {
            Some(_) => "the real requests of one healthy run",
            None => "real requests, some of them many times,",
        };
        let warning = format!("This sends {how} to {}.", Vec::from_iter(remote).join(", "));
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

    /// With `--record`, this makes the recording, of `candidate` too.
    pub(super) async fn experiment(
        &self,
        Staged { config, attached }: Staged,
        default_timeout: Option<Duration>,
        candidate: Option<Vec<String>>,
    ) -> Result<Experiment, Exit> {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        // A verifier may look at a tool's state, which trials side by side would share.
        let jobs = self.jobs.map_or(
            if self.verify.is_some() || default_timeout.is_none() || attached.is_some() {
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
        let automatic_ca = config.environment().automatic_certs();
        let intercepts = config.proxies.iter().any(ProxySpec::is_forward);
        let interception = intercepts.then(|| Interception::temporary(&automatic_ca.ca));
        let mut experiment = Experiment {
            interception: interception.transpose().map_err(Exit::usage)?.map(Arc::new),
            mcp_commands: self.mcp_commands.clone(),
            attached: attached.map(|(server, _)| Arc::new(server)),
            gaps: Default::default(),
            seed: seed_or_random(self.seed.or(config.seed))?,
            config,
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
        };
        if let Some(file) = &self.record {
            let recorded = record(&mut experiment, file, candidate).await;
            recorded.inspect_err(|_| experiment.progress.finish_and_clear())?;
        }
        Ok(experiment)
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
        let of_attach = [
            ("--attach", &self.attach.attach),
            ("--agent", &self.attach.agent),
        ];
        let attach = of_attach.into_iter().filter_map(|(flag, value)| {
            Some([flag.to_owned(), shell_word(&redact(value.as_ref()?))])
        });
        let flags = config
            .chain(verify)
            .chain(workdir)
            .chain(attach.flatten())
            .collect();
        let mut results = results?;
        results.replay_flags = flags;
        let outcome = conclude(&results, &experiment.out);
        match (experiment.replay_error.lock().take(), outcome) {
            (Some(error), Ok(())) => Err(Exit::Usage(error)),
            (Some(error), Err(Exit::NotPassed)) => Err(Exit::Failed(error)),
            (_, outcome) => outcome,
        }
    }
}

/// An MCP server on standard input has no flag that could name its cassette, so the model's plays it.
fn play_recorded_tools(file: &Path, proxies: &mut [ProxySpec]) -> Result<(), String> {
    for tool in recorded_tools(file)? {
        match proxies.iter_mut().find(|proxy| proxy.name == tool.proxy) {
            Some(proxy) if proxy.is_stdio() => proxy.plays = Some(file.to_owned()),
            Some(_) => {}
            None => terminal::complain(&format!(
                "note: the cassette also has a tool's replies: to play them, add --tool {}={}",
                tool.proxy.to_uppercase(),
                cassette_url(file)
            )),
        }
    }
    Ok(())
}

pub(super) fn conclude(results: &Results, out: &Path) -> Outcome {
    terminal::say_verdicts(&report::summary(results));
    report::write(results, out).map_err(Exit::Usage)?;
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
