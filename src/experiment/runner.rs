//! One trial's proxies, and the command's runs against them.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tempfile::TempDir;
use tokio::sync::SemaphorePermit;
use tokio::time::Instant;

use super::context::{Experiment, Stopped};
use super::files::write_text;
use super::process::{FLOOD, Process, Streams};
use super::trial::{Observations, Probe, Setup, Trial};
use crate::config::{self, Provider, variables};
use crate::judge::{End, Finding, Kind, ProcessOutcome, Severity};
use crate::proxy::{ProxySpec, Server};
use crate::scenario::{Run, State, Tally};
use crate::telemetry::{Extras, TrafficListener};
use crate::traffic::{AgentExit, CallEnding, EndedCall, Event, Exchange, Redactor, Sample, Traits};

/// A trial's exchanges and calls past this many are counted, but not kept.
const MAX_KEPT: usize = 10_000;
const TICK: Duration = Duration::from_millis(25);
/// After a fault and this long with no traffic, a trial is taken to be waiting, and lends its job to another.
const WAITING: Duration = Duration::from_millis(150);
/// For `--verify`, where the trial has no timeout.
const MAX_VERIFY_TIME: Duration = Duration::from_secs(300);

pub(super) struct TrialRunner<'a> {
    experiment: &'a Experiment,
    setup: Setup,
    pub(super) server: Server,
    traffic: Arc<TrialLog>,
    /// Holds the cassettes that a replay file is made from.
    tapes: Option<TempDir>,
    variables: Vec<(String, String)>,
    is_shown: bool,
}

#[derive(Default)]
struct TrialLog(Mutex<TrialTraffic>);

#[derive(Default)]
struct TrialTraffic {
    exchanges: Vec<(Arc<Exchange>, Traits)>,
    calls: HashMap<u64, (CallEnding, u32)>,
    tally: Tally,
    requests: u64,
    last_traffic: Option<Instant>,
    /// Of the exchanges since the last task.
    cost: Option<f64>,
    /// Knows the credentials that the trial's requests carried.
    redactor: Redactor,
}

impl TrafficListener for TrialLog {
    fn arrival(&self) -> Option<tokio_util::sync::CancellationToken> {
        self.0.lock().last_traffic = Some(Instant::now());
        None
    }

    fn exchange(&self, exchange: &Arc<Exchange>, traits: &Traits) {
        let traffic = &mut *self.0.lock();
        traffic.tally.count_exchange(exchange);
        traffic.requests += 1;
        (traffic.last_traffic, traffic.cost) = (
            Some(Instant::now()),
            traffic
                .cost
                .into_iter()
                .chain(exchange.cost)
                .reduce(|a, b| a + b),
        );
        if traffic.exchanges.len() < MAX_KEPT {
            traffic.exchanges.push((exchange.clone(), traits.clone()));
        }
    }

    fn credentials(&self, redactor: &Redactor) {
        self.0.lock().redactor.learn_from(redactor);
    }

    fn call(&self, call: &EndedCall) {
        let traffic = &mut *self.0.lock();
        traffic.tally.count_call(call);
        if call.ending != CallEnding::Ok && traffic.calls.len() < MAX_KEPT {
            traffic.calls.insert(call.id, (call.ending, call.attempts));
        }
    }

    fn task(&self, task: &Sample) {
        self.0.lock().tally.count_task(task);
    }
}

impl<'a> TrialRunner<'a> {
    /// `is_shown` is for `run`, which shows the command's output, and makes no replay file.
    pub(super) async fn open(
        experiment: &'a Experiment,
        setup: Setup,
        is_shown: bool,
    ) -> Result<Self, Stopped> {
        let mut config = experiment.config.clone();
        let tapes = (!is_shown)
            .then(TempDir::new)
            .transpose()
            .map_err(|error| Stopped::Usage(format!("cannot make a temporary folder: {error}")))?;
        for (index, proxy) in config
            .proxies
            .iter_mut()
            .enumerate()
            .filter(|(_, proxy)| !proxy.is_tcp())
        {
            proxy.loaded_playbook.clone_from(&setup.playbook);
            if let Some(tapes) = tapes.as_ref().filter(|_| Provider::is_behind(proxy)) {
                (proxy.record, proxy.is_for_replay) =
                    (Some(tapes.path().join(index.to_string())), true);
            }
        }
        setup.toxics.iter().try_for_each(|toxic| {
            config
                .add_toxic(toxic)
                .map_err(|error| Stopped::Usage(format!("the toxic `{}`: {error}", toxic.r#type)))
        })?;
        let server = config::start(
            &config,
            setup.seed,
            experiment.workers.clone(),
            Extras::default(),
        )
        .await
        .map_err(Stopped::Usage)?;
        let traffic = Arc::<TrialLog>::default();
        server.analysis.start_trial(setup.healthy.clone()).await;
        server.analysis.telemetry.listen(traffic.clone());

        let running: Vec<_> = config
            .proxies
            .iter()
            .filter_map(|spec| Some(server.proxy(&spec.name).ok()?.spec()))
            .collect();
        let mut variables = variables(&server, &running, experiment.provider, true);
        let inherited = ["NO_PROXY", "no_proxy"]
            .iter()
            .find_map(|name| std::env::var(name).ok())
            .filter(|hosts| !hosts.is_empty());
        let bypassed = inherited.map_or_else(
            || "127.0.0.1,localhost".to_owned(),
            |hosts| {
                if hosts == "*" {
                    hosts
                } else {
                    format!("{hosts},127.0.0.1,localhost")
                }
            },
        );
        variables.extend(["NO_PROXY", "no_proxy"].map(|name| (name.to_owned(), bypassed.clone())));
        // That SDK would send its traces straight to OpenAI, with the placeholder for a key.
        if variables.iter().any(|(name, _)| name == "OPENAI_API_KEY") {
            variables.push(("OPENAI_AGENTS_DISABLE_TRACING".to_owned(), "1".to_owned()));
        }
        Ok(Self {
            experiment,
            setup,
            server,
            traffic,
            tapes,
            variables,
            is_shown,
        })
    }

    /// The whole of an ordinary trial. `job` is given back once the trial only waits.
    pub(super) async fn run(mut self, job: Option<SemaphorePermit<'_>>) -> Result<Trial, Stopped> {
        let mut outcome = self.run_command(self.setup.number, job, None).await?;
        self.server.drain().await;
        self.conclude(std::slice::from_mut(&mut outcome), self.setup.number)
            .await?;
        let log = self.write_log(&self.setup.name, &outcome)?;
        Ok(Trial {
            setup: self.setup.clone(),
            outcome,
            seen: self.close().await,
            log,
        })
    }

    /// Runs the command once, to its end or to ours.
    pub(super) async fn run_command(
        &self,
        number: u64,
        mut job: Option<SemaphorePermit<'_>>,
        run: Option<&Run>,
    ) -> Result<ProcessOutcome, Stopped> {
        let (experiment, started) = (self.experiment, Instant::now());
        let words = self.setup.command.as_ref().unwrap_or(&experiment.command);
        let variables = [
            &self.variables[..],
            &[("TOXIAGENT_TRIAL".to_owned(), number.to_string())],
        ]
        .concat();
        let streams = if self.is_shown {
            Streams::Shown
        } else {
            Streams::Captured
        };
        let mut process = experiment
            .supervisor
            .spawn(words, &variables, streams)
            .map_err(|error| cannot_start(words, &error))?;
        let (crash, mut fired) = (run.map(Run::crash).unwrap_or_default(), None);
        let mut ticks = tokio::time::interval_at(started + TICK, TICK);
        let end = loop {
            tokio::select! {
                biased;
                () = experiment.interrupted.cancelled() => break End::Interrupted,
                () = crash.cancelled() => break End::Crashed,
                status = process.wait() => break status.ok().and_then(|status| status.code()).map_or(End::Signalled, End::Exited),
                _ = ticks.tick() => {}
            }
            self.server.upkeep();
            let is_settled = self.is_settled().await;
            if let Some(run) = run {
                run.upkeep();
            }
            fired = fired.or_else(|| {
                self.server
                    .proxies()
                    .any(|proxy| proxy.has_fired())
                    .then(Instant::now)
            });
            let quiet = self
                .traffic
                .0
                .lock()
                .last_traffic
                .unwrap_or(started)
                .elapsed();
            job.take_if(|_| fired.is_some() && quiet >= WAITING);
            let aborted = run
                .filter(|run| run.state() == State::Aborted)
                .map(|_| End::Aborted);
            if let Some(end) =
                aborted.or_else(|| self.reason_to_end(&process, is_settled, started, fired, quiet))
            {
                break end;
            }
        };
        let duration = started.elapsed();
        let [stdout, stderr] = process.end(end == End::Crashed).await;
        Ok(ProcessOutcome {
            end,
            stdout,
            stderr,
            duration,
            verified: None,
        })
    }

    /// Whether a finding has shown that the command will not stop, or will not stop waiting.
    async fn is_settled(&self) -> bool {
        let probe = self.setup.probe;
        let settles_it = move |finding: &Finding| match finding.kind {
            Kind::NoTimeout => probe.is_some() || finding.severity == Severity::Fail,
            Kind::RetryStorm => probe.is_some_and(|probe| probe.is_permanent),
            _ => false,
        };
        self.server
            .analysis
            .ask(move |judge| judge.findings().any(settles_it))
            .await
    }

    fn reason_to_end(
        &self,
        process: &Process<'_>,
        is_settled: bool,
        started: Instant,
        fired: Option<Instant>,
        quiet: Duration,
    ) -> Option<End> {
        let (probe, patience) = (self.setup.probe, self.experiment.config.findings.patience());

        // Time for an agent that has just stopped waiting to do the rest of its work.
        let allowance = |probe: Probe| {
            patience.max(Duration::from_secs(30))
                + Duration::from_millis(probe.healthy_ms) * 2
                + Duration::from_secs(1)
        };
        match (probe.zip(fired), self.experiment.timeout) {
            _ if process.is_flooding() && !self.is_shown => Some(End::Flooded(FLOOD)),
            _ if is_settled => Some(End::Judged),
            (_, Some(timeout)) if started.elapsed() >= timeout => Some(End::TimedOut(timeout)),
            (Some((probe, _)), _) if quiet >= allowance(probe) => {
                Some(End::Silent(allowance(probe)))
            }
            (Some((probe, fired)), _)
                if probe.is_permanent && fired.elapsed() >= allowance(probe) =>
            {
                Some(End::StillTrying(allowance(probe)))
            }
            _ => None,
        }
    }

    /// Judges runs that have ended together, and counts each as a task. They are numbered from `first`.
    pub(super) async fn conclude(
        &self,
        outcomes: &mut [ProcessOutcome],
        first: u64,
    ) -> Result<(), Stopped> {
        let (stdout, stderr): (String, String) = outcomes
            .iter()
            .map(|outcome| (&*outcome.stdout, &*outcome.stderr))
            .unzip();
        let exit = match outcomes
            .iter()
            .all(|outcome| matches!(outcome.end, End::Exited(_) | End::Signalled))
        {
            true => AgentExit::ByItself {
                succeeded: outcomes.iter().all(|outcome| outcome.end == End::Exited(0)),
                stdout: stdout.clone(),
                stderr: stderr.clone(),
            },
            false => AgentExit::Stopped,
        };
        let analysis = &self.server.analysis;
        analysis.emit(Event::Exited(exit));
        analysis.caught_up().await;
        if analysis.has_missed() {
            let hint = "the judge could not read all of the traffic, so no verdict would hold. Raise `limits.held` in a --config file.";
            return Err(Stopped::Invalid(hint.to_owned()));
        }
        let (ended, cost) = (
            Instant::now(),
            self.traffic
                .0
                .lock()
                .cost
                .take()
                .map(|cost| cost / outcomes.len() as f64),
        );
        for (number, outcome) in (first..)
            .zip(outcomes.iter_mut())
            .filter(|(_, outcome)| !matches!(outcome.end, End::Interrupted | End::Aborted))
        {
            self.verify(outcome, number).await?;
            self.server.analysis.telemetry.count_task(
                &Sample {
                    at: ended,
                    duration: outcome.duration,
                    ..Sample::of_task(outcome.succeeded(), cost)
                },
                None,
            );
        }
        // The judge and the verifier needed the output as it was. Everything from here on may be written.
        for outcome in outcomes {
            self.redact(outcome);
        }
        Ok(())
    }

    /// Blanks the credentials in what the command printed.
    pub(super) fn redact(&self, outcome: &mut ProcessOutcome) {
        let redactor = self.traffic.0.lock().redactor.clone();
        outcome.stdout = redactor.text(&outcome.stdout);
        outcome.stderr = redactor.text(&outcome.stderr);
    }

    /// The verifier reaches the tools directly, so that no fault can mislead it.
    async fn verify(&self, outcome: &mut ProcessOutcome, number: u64) -> Result<(), Stopped> {
        let Some(script) = self
            .experiment
            .verify
            .clone()
            .filter(|_| outcome.end == End::Exited(0))
        else {
            return Ok(());
        };
        let tools = self
            .experiment
            .config
            .proxies
            .iter()
            .filter(|proxy| proxy.upstream.contains(':'));
        let direct = tools.flat_map(|proxy| {
            proxy.env.iter().map(|(name, value)| {
                (
                    name.clone(),
                    if value.starts_with("{url}") {
                        proxy.upstream.clone()
                    } else {
                        value.replace("{url}", &proxy.upstream)
                    },
                )
            })
        });
        let variables: Vec<_> = direct
            .chain([("TOXIAGENT_TRIAL".to_owned(), number.to_string())])
            .collect();
        let words = ["sh".to_owned(), "-c".to_owned(), script];
        let mut process = self
            .experiment
            .supervisor
            .spawn(&words, &variables, Streams::Fed(outcome.stdout.clone()))
            .map_err(|error| cannot_start(&words, &error))?;
        let waiting = tokio::time::timeout(
            self.experiment.timeout.unwrap_or(MAX_VERIFY_TIME),
            process.wait(),
        );
        match self
            .experiment
            .interrupted
            .run_until_cancelled(waiting)
            .await
        {
            Some(status) => {
                outcome.verified = Some(matches!(status, Ok(Ok(status)) if status.success()))
            }
            None => outcome.end = End::Interrupted,
        }
        let said = process.end(false).await.concat();
        if outcome.verified == Some(false) {
            outcome.stderr += &said;
        }
        Ok(())
    }

    /// How many have ended.
    pub(super) fn requests(&self) -> u64 {
        self.traffic.0.lock().requests
    }

    /// Gives its path within the results.
    pub(super) fn write_log(
        &self,
        name: &str,
        outcome: &ProcessOutcome,
    ) -> Result<String, Stopped> {
        let text = format!(
            "The command {}.\n\n--- standard output\n{}\n--- standard error\n{}",
            outcome.failure(),
            outcome.stdout,
            outcome.stderr
        );
        let name = format!("logs/{name}.log");
        write_text(&self.experiment.out.join(&name), &text)
            .map_err(Stopped::Usage)
            .map(|()| name)
    }

    pub(super) async fn close(mut self) -> Observations {
        self.server.drain().await;
        self.server.upkeep();
        let analysis = &self.server.analysis;
        analysis.close().await;
        let findings = analysis.list_findings(None).await;
        let learned = analysis.ask(|judge| judge.learned()).await;
        let mut traffic = std::mem::take(&mut *self.traffic.0.lock());
        traffic
            .exchanges
            .sort_by_key(|(exchange, _)| exchange.started);
        let tape = |(index, proxy): (usize, &ProxySpec)| {
            let text = std::fs::read_to_string(self.tapes.as_ref()?.path().join(index.to_string()))
                .ok()?;
            Some((
                proxy.name.clone(),
                text.lines()
                    .filter_map(|line| serde_json::from_str(line).ok())
                    .collect(),
            ))
        };
        Observations {
            exchanges: traffic.exchanges,
            calls: traffic.calls,
            findings,
            measures: traffic.tally.measures(),
            learned,
            replies: self
                .experiment
                .config
                .proxies
                .iter()
                .enumerate()
                .filter_map(tape)
                .collect(),
        }
    }
}

fn cannot_start(words: &[String], error: &std::io::Error) -> Stopped {
    let program = words.first().map_or("", String::as_str);
    let hint = match error.kind() {
        _ if program.contains(' ') => {
            "Give the command as separate words after `--`, without quotes around the whole."
        }
        std::io::ErrorKind::NotFound => "Check its spelling, and that it is on the PATH.",
        _ => "Make it executable, or put its interpreter first.",
    };
    Stopped::Invalid(format!("cannot run `{program}`: {error}. {hint}"))
}
