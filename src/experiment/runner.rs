//! One trial's proxies, and the command's runs against them.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::SemaphorePermit;
use tokio::time::Instant;

use super::attach::Attachment;
use super::context::{Experiment, Stopped};
use super::environment::{self, Variable};
use super::files::write_text;
use super::gaps::advice_on;
use super::mcp::{PathEntry, find_program};
use super::process::{FLOOD, Process, Streams};
use super::tapes::Tapes;
use super::trial::{Observations, Probe, Setup, Trial};
use super::trial_config::trial_config;
use super::trial_log::TrialLog;
use super::verify::verify;
use super::workdir::{Change, Workspace};
use crate::config::{self, url_of};
use crate::judge::{Channel, End, Finding, Judge, Kind, ProcessOutcome, Severity};
use crate::proxy::Server;
use crate::scenario::{Run, State};
use crate::telemetry::Extras;
use crate::traffic::{AgentExit, Event, Sample};

/// How often a running command is looked at, to see whether it should be ended.
const TICK: Duration = Duration::from_millis(25);
/// After a fault and this long with no traffic, a trial is taken to be waiting, and lends its job
/// to another.
const WAITING: Duration = Duration::from_millis(150);
/// An agent that is still sending after this many requests, against a fault that never lifts and a
/// model that never gives up, is taken to have no cap on its steps.
const MAX_REQUESTS_IN_LOOP: u64 = 250;
/// When a scenario's phases are over, the command has this long to finish its task.
const LAST_TASK: Duration = Duration::from_secs(5);

pub(super) struct TrialRunner<'a> {
    experiment: &'a Experiment,
    setup: Setup,
    pub(super) server: Server,
    traffic: Arc<TrialLog>,
    tapes: Option<Tapes>,
    variables: Vec<Variable>,
    /// The variables name this folder, which goes when the trial does.
    _path_entry: Option<PathEntry>,
    attachment: Option<Attachment>,
    /// With `--workdir`, the copy that the command runs in.
    workspace: Option<Arc<Workspace>>,
    is_shown: bool,
}

impl<'a> TrialRunner<'a> {
    /// `is_shown` is for `run`, which shows the command's output, and makes no replay file.
    pub(super) async fn open(
        experiment: &'a Experiment,
        setup: Setup,
        is_shown: bool,
    ) -> Result<Self, Stopped> {
        let no_folder = |error| Stopped::Usage(format!("cannot make a temporary folder: {error}"));
        let tapes =
            (!is_shown && experiment.attached.is_none()).then(|| Tapes::new(setup.is_recording));
        let tapes = tapes.transpose().map_err(no_folder)?;
        let config = trial_config(experiment, &setup, tapes.as_ref())?;
        let server = config::start(
            &config,
            setup.seed,
            experiment.workers.clone(),
            Extras::default(),
            experiment.interception.clone(),
        )
        .await
        .map_err(Stopped::Usage)?;
        let traffic = Arc::<TrialLog>::default();
        server.environment.resources.tools.open();
        server.analysis.start_trial(setup.healthy.clone()).await;
        server.analysis.telemetry.listen(traffic.clone());

        let mut variables = environment::for_agent(experiment, &server);
        let stdio = server
            .proxies()
            .map(|proxy| proxy.spec())
            .find(|spec| spec.is_stdio());
        let path_entry = stdio.map(|spec| {
            let handed_on = [&variables[..], &[environment::trial_number(setup.number)]].concat();
            PathEntry::new(url_of(&spec), &handed_on, &experiment.mcp_commands)
        });
        let path_entry = path_entry.transpose().map_err(no_folder)?;
        variables.extend(path_entry.as_ref().map(PathEntry::variable));
        let workspace = copy_workdir(experiment).await?;
        let attachment = match experiment.attached.clone() {
            Some(attached) => {
                let opened = Attachment::open(attached, &server, experiment.interrupted.clone());
                Some(opened.await.map_err(Stopped::Invalid)?)
            }
            None => None,
        };
        Ok(Self {
            experiment,
            setup,
            server,
            traffic,
            tapes,
            variables: environment::joined_with_inherited(variables),
            _path_entry: path_entry,
            attachment,
            workspace,
            is_shown,
        })
    }

    /// The whole of an ordinary trial. `job` is given back once the trial only waits.
    pub(super) async fn run(mut self, job: Option<SemaphorePermit<'_>>) -> Result<Trial, Stopped> {
        let mut outcome = self.run_command(self.setup.number, job, None).await?;
        self.end_traffic().await?;
        // The verifier may change files too.
        let changes = self.changed_files().await;
        self.conclude(std::slice::from_mut(&mut outcome), self.setup.number)
            .await?;
        let files = self.redacted(&changes);
        let log = self.write_log(&self.setup.name, &outcome, &files)?;
        let setup = self.setup.clone();
        let mut seen = self.close().await;
        let transcript = &mut seen.record.transcript;
        transcript.is_thinned = outcome.left_out > 0;
        transcript.has_gap = outcome.has_gap;
        for change in changes {
            transcript.is_thinned |= change.left_out > 0;
            transcript.has_gap |= change.has_gap;
            transcript.add(Channel::File, &change.path, &change.text);
        }
        transcript.excuse_silence(&mut seen.findings);
        Ok(Trial {
            setup,
            outcome,
            seen,
            files,
            log,
        })
    }

    /// After this no request is part of the trial.
    pub(super) async fn end_traffic(&mut self) -> Result<(), Stopped> {
        self.server.drain().await;
        match &self.attachment {
            Some(attachment) => attachment.release().await.map_err(Stopped::Invalid),
            None => Ok(()),
        }
    }

    pub(super) async fn changed_files(&self) -> Vec<Change> {
        let Some(workspace) = self.workspace.clone() else {
            return Vec::new();
        };
        let changes = tokio::task::spawn_blocking(move || workspace.changes());
        changes.await.unwrap_or_default()
    }

    fn folder(&self) -> Option<&Path> {
        self.workspace.as_deref().map(Workspace::path)
    }

    /// Runs the command once, to its end or to ours.
    pub(super) async fn run_command(
        &self,
        number: u64,
        mut job: Option<SemaphorePermit<'_>>,
        run: Option<&Run>,
    ) -> Result<ProcessOutcome, Stopped> {
        let experiment = self.experiment;
        if let Some(attachment) = &self.attachment {
            attachment.begin_run().await.map_err(Stopped::Invalid)?;
        }
        let started = Instant::now();
        let words = self.setup.command.as_ref().unwrap_or(&experiment.command);
        let words = &self.resolve(words);
        let mut variables = self.variables.clone();
        variables.push(environment::trial_number(number));
        let streams = if self.is_shown {
            Streams::Shown
        } else {
            Streams::Captured
        };
        let mut process = experiment
            .supervisor
            .spawn(words, &variables, self.folder(), streams)
            .map_err(|error| Stopped::cannot_start(words, &error))?;
        let crash = run.map(Run::crash).unwrap_or_default();
        let mut fired = None;
        let mut phases_over = None;
        let mut ticks = tokio::time::interval_at(started + TICK, TICK);
        let end = loop {
            tokio::select! {
                biased;
                () = experiment.interrupted.cancelled() => break End::Interrupted,
                () = crash.cancelled() => break End::Crashed,
                status = process.wait() => {
                    let code = status.ok().and_then(|status| status.code());
                    break code.map_or(End::Signalled, End::Exited);
                }
                _ = ticks.tick() => {}
            }
            self.server.upkeep();
            let is_settled = self.is_settled().await;
            if let Some(run) = run {
                run.upkeep();
            }
            if fired.is_none() && self.has_fired() {
                fired = Some(Instant::now());
            }
            let quiet = self.traffic.last_traffic().unwrap_or(started).elapsed();
            if fired.is_some() && quiet >= WAITING {
                // A trial that only waits needs no processor, so another trial may start.
                drop(job.take());
            }
            match run.map(Run::state) {
                Some(State::Aborted) => break End::Aborted,
                Some(State::Finished)
                    if phases_over.get_or_insert_with(Instant::now).elapsed() >= LAST_TASK =>
                {
                    break End::Aborted;
                }
                _ => {}
            }
            if let Some(end) = self.reason_to_end(&process, is_settled, started, fired, quiet) {
                break end;
            }
        };
        let duration = started.elapsed();
        let [stdout, stderr] = process.end(end == End::Crashed).await;
        if let Some(attachment) = &self.attachment
            && matches!(end, End::Exited(_) | End::Signalled)
        {
            attachment.wait_for_agent(end != End::Exited(0)).await;
        }
        Ok(ProcessOutcome {
            end,
            left_out: stdout.left_out + stderr.left_out,
            is_stdout_cut: stdout.left_out > 0,
            has_gap: !(stdout.has_every_kind_of_line && stderr.has_every_kind_of_line),
            stdout: stdout.text,
            stderr: stderr.text,
            duration,
            verified: None,
        })
    }

    /// The command as it has to be run in this trial.
    fn resolve(&self, words: &[String]) -> Vec<String> {
        let experiment = self.experiment;
        let mut words = match experiment.workdir.as_ref().zip(self.workspace.as_ref()) {
            Some((workdir, copy)) => workdir.relocate(words, copy),
            None => words.to_vec(),
        };
        // The agent and its MCP server may have one interpreter, and only the server is wrapped.
        if let Some(program) = words.first_mut()
            && experiment.mcp_commands.contains(program)
            && let Some(path) = find_program(program)
        {
            *program = path.to_string_lossy().into_owned();
        }
        words
    }

    fn has_fired(&self) -> bool {
        match &self.attachment {
            Some(attachment) => attachment.has_fired(),
            None => self.server.proxies().any(|proxy| proxy.has_fired()),
        }
    }

    /// Whether a finding has shown that the command will not stop, or will not stop waiting.
    async fn is_settled(&self) -> bool {
        let probe = self.setup.probe;
        let has_gone_on = self.setup.habits.insists && self.requests() >= MAX_REQUESTS_IN_LOOP;
        let settles_it = move |finding: &Finding| match finding.kind {
            Kind::NoTimeout => probe.is_some() || finding.severity == Severity::Fail,
            Kind::RetryStorm => probe.is_some_and(|probe| probe.is_permanent),
            Kind::RunawayLoop => has_gone_on,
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
        if process.is_flooding() && !self.is_shown {
            return Some(End::Flooded(FLOOD));
        }
        if is_settled {
            return Some(End::Judged);
        }
        if let Some(timeout) = self.experiment.timeout
            && started.elapsed() >= timeout
        {
            return Some(End::TimedOut(timeout));
        }

        // Only a probe is ended early, and only once its fault has fired.
        let probe = self.setup.probe?;
        let fired = fired?;
        let allowance = self.allowance(probe);
        if quiet >= allowance {
            return Some(End::Silent(allowance));
        }
        if probe.is_permanent && fired.elapsed() >= allowance {
            // An agent that made its few attempts at once, and nothing since, is not trying.
            let has_fallen_silent = quiet >= allowance.mul_f32(0.8);
            return Some(if has_fallen_silent {
                End::Silent(quiet)
            } else {
                End::StillTrying(allowance)
            });
        }
        None
    }

    /// The longest wait that is excused, and then time for the agent to do the rest of its work.
    fn allowance(&self, probe: Probe) -> Duration {
        let patience = self.experiment.config.findings.patience();
        let rest_of_work = Duration::from_millis(probe.healthy_ms) * 2 + Duration::from_secs(1);
        patience.max(Duration::from_secs(30)) + rest_of_work
    }

    /// Judges runs that have ended together, and counts each as a task. They are numbered from
    /// `first`.
    pub(super) async fn conclude(
        &self,
        outcomes: &mut [ProcessOutcome],
        first: u64,
    ) -> Result<(), Stopped> {
        let analysis = &self.server.analysis;
        analysis.emit(Event::Exited(agent_exit(outcomes)));
        analysis.caught_up().await;
        analysis
            .check_complete()
            .map_err(|why| Stopped::Invalid(why.to_string()))?;
        let ended = Instant::now();
        let cost = self
            .traffic
            .take_cost()
            .map(|cost| cost / outcomes.len() as f64);
        for (number, outcome) in (first..).zip(outcomes.iter_mut()) {
            if matches!(outcome.end, End::Interrupted | End::Aborted) {
                continue;
            }
            verify(self.experiment, outcome, number, self.folder()).await?;
            let task = Sample {
                at: ended,
                duration: outcome.duration,
                ..Sample::of_task(outcome.succeeded(), cost)
            };
            analysis.telemetry.count_task(&task, None);
        }
        // The judge and the verifier needed the output as it was. Everything from here on may be
        // written.
        for outcome in outcomes {
            self.redact(outcome);
        }
        Ok(())
    }

    /// Blanks the credentials in what the command printed.
    pub(super) fn redact(&self, outcome: &mut ProcessOutcome) {
        let redactor = self.traffic.redactor();
        outcome.stdout = redactor.text(&outcome.stdout);
        outcome.stderr = redactor.text(&outcome.stderr);
    }

    /// The changed files with their credentials blanked.
    pub(super) fn redacted(&self, changes: &[Change]) -> Vec<Change> {
        let redactor = self.traffic.redactor();
        let blanked = changes.iter().map(|change| Change {
            path: redactor.text(&change.path),
            text: redactor.text(&change.text),
            ..*change
        });
        blanked.collect()
    }

    /// How many requests have ended.
    pub(super) fn requests(&self) -> u64 {
        self.traffic.requests()
    }

    /// Writes what the command printed and the files that it changed, both of which have been
    /// blanked. It returns the log's path within the results.
    pub(super) fn write_log(
        &self,
        name: &str,
        outcome: &ProcessOutcome,
        changes: &[Change],
    ) -> Result<String, Stopped> {
        let note = |left_out: u64| match left_out {
            0 => String::new(),
            bytes => format!(" ({bytes} bytes are left out of the middle)"),
        };
        let mut text = format!(
            "The command {}.{}\n\n--- standard output\n{}\n--- standard error\n{}",
            outcome.failure(),
            note(outcome.left_out),
            outcome.stdout,
            outcome.stderr
        );
        for change in changes {
            text += &format!(
                "\n--- file {}{}\n{}",
                change.path,
                note(change.left_out),
                change.text
            );
        }
        let name = format!("logs/{name}.log");
        write_text(&self.experiment.out.join(&name), &text).map_err(Stopped::Usage)?;
        Ok(name)
    }

    /// It follows [`Self::end_traffic`].
    pub(super) async fn close(mut self) -> Observations {
        self.server.upkeep();
        let analysis = &self.server.analysis;
        analysis.close().await;
        let redactor = self.traffic.redactor();
        let mut seen = self.traffic.take();
        seen.findings = analysis.list_findings(None).await;
        seen.record = analysis.ask(Judge::take_record).await;
        seen.record.transcript.redactor = redactor;
        let takes = &self.server.environment.resources.takes;
        seen.recording_error = takes.loss().map(str::to_owned);
        let experiment = self.experiment;
        match self
            .tapes
            .as_ref()
            .map(|tapes| tapes.read(&experiment.config.proxies))
        {
            Some(Ok(replies)) => seen.replies = replies,
            Some(Err(error)) => seen.recording_error = Some(error.to_string()),
            None => {}
        }
        let unreached = self.server.environment.resources.unreached.entries();
        for entry in experiment.gaps.add(&seen, unreached) {
            let advice = advice_on(&entry).unwrap_or_default();
            experiment.remark(&format!("{} {}. {advice}", entry.host, entry.message));
        }
        if let Some(workspace) = self.workspace.take() {
            let _ = tokio::task::spawn_blocking(move || drop(workspace)).await;
        }
        seen
    }
}

async fn copy_workdir(experiment: &Experiment) -> Result<Option<Arc<Workspace>>, Stopped> {
    let Some(workdir) = experiment.workdir.clone() else {
        return Ok(None);
    };
    let copied = tokio::task::spawn_blocking(move || workdir.copy()).await;
    match copied.unwrap_or_else(|panic| Err(panic.into())) {
        Ok(workspace) => Ok(Some(Arc::new(workspace))),
        Err(error) => Err(Stopped::Usage(format!(
            "cannot copy the --workdir: {error}"
        ))),
    }
}

/// The judge sees runs that ended together as one agent, which printed all of their output.
fn agent_exit(outcomes: &[ProcessOutcome]) -> AgentExit {
    let ended_by_itself =
        |outcome: &ProcessOutcome| matches!(outcome.end, End::Exited(_) | End::Signalled);
    if !outcomes.iter().all(ended_by_itself) {
        return AgentExit::Stopped;
    }
    AgentExit::ByItself {
        succeeded: outcomes.iter().all(|outcome| outcome.end == End::Exited(0)),
        stdout: outcomes.iter().map(|outcome| &*outcome.stdout).collect(),
        stderr: outcomes.iter().map(|outcome| &*outcome.stderr).collect(),
    }
}
