//! One run of a scenario.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::measure::{Bound, Measures, Tally};
use super::report::{PhaseReport, Reading, Report, State, expectation};
use super::spec::{Phase, Scenario, bounds};
use crate::proxy::{Proxy, Refusal, Server};
use crate::settings::Invalid;
use crate::telemetry::{Telemetry, TrafficListener};
use crate::toxics::{Installed, ToxicSpec, free_name};
use crate::traffic::{EndedCall, Exchange, Sample, Traits};

/// `abort_if` waits for this many events, so that one early failure is not a rate of 100%.
const MIN_EVENTS_TO_ABORT: u64 = 5;
/// Past this many, every second reading of the budgets is dropped, and they are taken half as
/// often.
const MAX_READINGS: usize = 600;
/// A call is given up only some time after its last attempt, so a run that has ended listens on.
const LISTENS_ON: Duration = Duration::from_secs(60);

pub(crate) struct Run {
    scenario: Scenario,
    abort_if: Vec<Bound>,
    telemetry: Arc<Telemetry>,
    progress: Mutex<Progress>,
}

struct Progress {
    state: State,
    aborted_by: Option<String>,
    /// Emptied when it ends.
    proxies: Vec<Arc<Proxy>>,
    /// Each toxic that it has added: its proxy, its name, and whether it is a phase's.
    added: Vec<(Arc<Proxy>, String, bool)>,
    /// Those that have begun.
    phases: Vec<(Instant, Tally)>,
    /// How many of the current phase's requests have arrived, and ended.
    arrived: u64,
    ended: u64,
    finished: Option<Instant>,
    crash: CancellationToken,
    readings: Vec<Reading>,
    reading_gap: Duration,
}

impl Run {
    /// `scenario` has been checked.
    pub(crate) fn start(mut scenario: Scenario, server: &Server) -> Result<Arc<Self>, Refusal> {
        let telemetry = server.analysis.telemetry.clone();
        let proxies: Vec<_> = server.proxies().cloned().collect();
        let of_phases = scenario.phases.iter().flat_map(|phase| &phase.toxics);
        let mut toxics = scenario.toxics.iter().chain(of_phases);
        if let Some(toxic) = toxics.find(|toxic| !proxies.iter().any(|proxy| suits(toxic, proxy))) {
            return Err(Invalid::new(format!(
                "no proxy suits the scenario's `{}` toxic",
                toxic.r#type
            ))
            .into());
        }
        if scenario
            .slos
            .iter()
            .any(|slo| telemetry.slos.get(&slo.name).is_some())
        {
            return Err(Refusal::Exists(
                "an SLO with the name of one of the scenario's",
            ));
        }
        if scenario.phases.is_empty() {
            scenario.phases.push(Phase {
                name: scenario.name.clone(),
                ..Phase::default()
            });
        }
        for slo in &scenario.slos {
            telemetry.slos.put(slo.clone());
        }
        let mut progress = Progress {
            state: State::Running,
            aborted_by: None,
            proxies,
            added: Vec::new(),
            phases: Vec::new(),
            arrived: 0,
            ended: 0,
            finished: None,
            crash: CancellationToken::new(),
            readings: Vec::new(),
            reading_gap: Duration::from_millis(100),
        };
        progress.add_toxics(&scenario.name, &scenario.toxics, false);
        let run = Arc::new(Self {
            abort_if: bounds(&scenario.abort_if)?,
            scenario,
            telemetry,
            progress: Mutex::new(progress),
        });
        run.next_phase(&mut run.progress.lock());
        run.telemetry.listen(run.clone());
        Ok(run)
    }

    /// The name of the current one. `None` once it has ended.
    pub(crate) fn phase(&self) -> Option<String> {
        self.current(&self.progress.lock())
            .map(|phase| phase.name.clone())
    }

    pub(crate) fn state(&self) -> State {
        self.progress.lock().state
    }

    /// Cancelled when the agent is to be killed. After that, this gives a new one.
    pub(crate) fn crash(&self) -> CancellationToken {
        let crash = &mut self.progress.lock().crash;
        if crash.is_cancelled() {
            *crash = CancellationToken::new();
        }
        crash.clone()
    }

    /// To be called several times a second, and when a task has ended.
    pub(crate) fn upkeep(&self) {
        let progress = &mut *self.progress.lock();
        if progress
            .finished
            .is_some_and(|finished| finished.elapsed() > LISTENS_ON)
        {
            self.telemetry.stop_listening(self);
        }
        let Some(phase) = self.current(progress) else {
            return;
        };
        let Some((started, tally)) = progress.phases.last() else {
            return;
        };
        let is_over = phase
            .duration
            .is_some_and(|duration| started.elapsed() >= duration.0)
            || phase
                .requests
                .is_some_and(|requests| progress.ended >= requests);
        let measures = if self.abort_if.is_empty() {
            Measures::default()
        } else {
            tally.measures()
        };
        let holds = |bound: &&Bound| {
            bound.measure.of(&measures).is_some_and(|(value, events)| {
                events >= MIN_EVENTS_TO_ABORT && bound.holds_for(value)
            })
        };
        progress.aborted_by = self
            .abort_if
            .iter()
            .find(holds)
            .map(|bound| bound.text.clone());
        self.read_budgets(progress, false);
        if progress.aborted_by.is_some() {
            self.end(progress, State::Aborted);
        } else if is_over {
            self.next_phase(progress);
        }
    }

    pub(crate) fn stop(&self) {
        self.end(&mut self.progress.lock(), State::Stopped);
    }

    /// For one with no phases, whose command has ended.
    pub(crate) fn finish(&self) {
        self.end(&mut self.progress.lock(), State::Finished);
    }

    /// Stops it, and lets go of the server.
    pub(crate) fn dismiss(&self) {
        self.stop();
        self.telemetry.stop_listening(self);
    }

    pub(crate) fn report(&self) -> Report {
        let progress = self.progress.lock();
        let first = progress.phases[0].0;
        let end = progress.finished.unwrap_or_else(Instant::now);
        let ends = progress
            .phases
            .iter()
            .skip(1)
            .map(|(started, _)| *started)
            .chain([end]);
        let phases = progress
            .phases
            .iter()
            .zip(ends)
            .zip(&self.scenario.phases)
            .map(|(((started, tally), ended), phase)| PhaseReport {
                name: phase.name.clone(),
                start_ms: (*started - first).as_millis() as u64,
                duration_ms: (ended - *started).as_millis() as u64,
                measures: tally.measures(),
            });
        let phases: Vec<_> = phases.collect();
        let expectations = bounds(&self.scenario.expect)
            .unwrap_or_default()
            .iter()
            .map(|bound| expectation(bound, &phases))
            .collect();
        let Scenario {
            name,
            description,
            severity,
            ..
        } = self.scenario.clone();
        Report {
            name,
            description,
            severity,
            state: progress.state,
            aborted_by: progress.aborted_by.clone(),
            phases,
            expectations,
            budgets: progress.readings.clone(),
        }
    }

    fn current(&self, progress: &Progress) -> Option<&Phase> {
        self.scenario
            .phases
            .get(progress.phases.len().checked_sub(1)?)
            .filter(|_| progress.state == State::Running)
    }

    fn next_phase(&self, progress: &mut Progress) {
        let Some(phase) = self.scenario.phases.get(progress.phases.len()) else {
            return self.end(progress, State::Finished);
        };
        progress.remove_toxics(|is_of_phase| is_of_phase);
        progress.add_toxics(
            &format!("{}.{}", self.scenario.name, phase.name),
            &phase.toxics,
            true,
        );
        progress.phases.push((Instant::now(), Tally::default()));
        progress.arrived = 0;
        progress.ended = 0;
        self.read_budgets(progress, true);
    }

    fn end(&self, progress: &mut Progress, state: State) {
        if progress.state == State::Running {
            self.read_budgets(progress, true);
            progress.remove_toxics(|_| true);
            for slo in &self.scenario.slos {
                self.telemetry.slos.remove(&slo.name);
            }
            progress.state = state;
            progress.finished = Some(Instant::now());
            progress.proxies = Vec::new();
        }
    }

    fn read_budgets(&self, progress: &mut Progress, is_due: bool) {
        let at = progress.phases[0].0.elapsed();
        if !is_due
            && progress
                .readings
                .last()
                .is_some_and(|last| at < Duration::from_millis(last.at_ms) + progress.reading_gap)
        {
            return;
        }
        if progress.readings.len() >= MAX_READINGS {
            progress.readings = std::mem::take(&mut progress.readings)
                .into_iter()
                .step_by(2)
                .collect();
            progress.reading_gap *= 2;
        }
        let is_own = |name: &str| {
            self.scenario.slos.is_empty() || self.scenario.slos.iter().any(|slo| slo.name == name)
        };
        let remaining = self
            .telemetry
            .slos
            .views()
            .into_iter()
            .filter(|slo| is_own(&slo.name))
            .map(|slo| (slo.name, slo.budget_remaining));
        progress.readings.push(Reading {
            at_ms: at.as_millis() as u64,
            remaining: remaining.collect(),
        });
    }
}

fn suits(toxic: &ToxicSpec, proxy: &Proxy) -> bool {
    let works_on_tcp =
        || Installed::new(toxic.clone(), None).is_ok_and(|toxic| toxic.check_for_tcp().is_ok());
    toxic.reaches_proxy(&proxy.name) && (!proxy.spec().is_tcp() || works_on_tcp())
}

/// Both parts are cut short, so that the whole is still a legal name for a toxic.
fn prefixed_name(prefix: &str, toxic: &ToxicSpec) -> String {
    const MAX_PART: usize = 120;
    let own = if toxic.name.is_empty() {
        &toxic.r#type
    } else {
        &toxic.name
    };
    let prefix = &prefix[..prefix.floor_char_boundary(MAX_PART)];
    let own = &own[..own.floor_char_boundary(MAX_PART)];
    format!("{prefix}.{own}")
}

impl Progress {
    fn add_toxics(&mut self, prefix: &str, toxics: &[ToxicSpec], is_of_phase: bool) {
        for proxy in &self.proxies {
            for toxic in toxics.iter().filter(|toxic| suits(toxic, proxy)) {
                let name = free_name(prefixed_name(prefix, toxic), |name| {
                    proxy.toxic(name).is_some()
                });
                let spec = ToxicSpec {
                    name: name.clone(),
                    is_local: true,
                    ..toxic.clone()
                };
                if proxy.put_toxic(spec, None).is_ok() {
                    self.added.push((proxy.clone(), name, is_of_phase));
                }
            }
        }
    }

    fn remove_toxics(&mut self, goes: impl Fn(bool) -> bool) {
        let gone = self
            .added
            .extract_if(.., |(.., is_of_phase)| goes(*is_of_phase));
        for (proxy, name, _) in gone {
            proxy.remove_toxic(&name);
        }
    }

    /// That of the phase in which something began. What began after the end belongs to none.
    fn tally_at(&mut self, time: Instant) -> Option<&mut Tally> {
        let is_in_time = self.finished.is_none_or(|finished| time <= finished);
        self.phases
            .iter_mut()
            .rfind(|(started, _)| *started <= time && is_in_time)
            .map(|(_, tally)| tally)
    }
}

impl TrafficListener for Run {
    /// The step is taken here, and not on a timer, so that a phase has exactly its number of
    /// requests.
    fn arrival(&self) -> Option<CancellationToken> {
        let progress = &mut *self.progress.lock();
        let phase = self.current(progress)?;
        let started = progress.phases.last()?.0;
        if phase.requests == Some(progress.arrived)
            || phase
                .duration
                .is_some_and(|duration| started.elapsed() >= duration.0)
        {
            self.next_phase(progress);
        }
        progress.arrived += 1;
        (self.current(progress)?.crash == Some(progress.arrived)).then(|| progress.crash.clone())
    }

    fn exchange(&self, exchange: &Arc<Exchange>, _: &Traits) {
        let mut progress = self.progress.lock();
        let is_current = progress
            .phases
            .last()
            .is_some_and(|(started, _)| *started <= exchange.started);
        progress.ended += u64::from(is_current && !exchange.by_playbook);
        if let Some(tally) = progress.tally_at(exchange.started) {
            tally.count_exchange(exchange);
        }
    }

    fn call(&self, call: &EndedCall) {
        if let Some(tally) = self.progress.lock().tally_at(call.started) {
            tally.count_call(call);
        }
    }

    fn task(&self, task: &Sample) {
        let mut progress = self.progress.lock();
        let began = task
            .at
            .checked_sub(task.duration)
            .unwrap_or(task.at)
            .max(progress.phases[0].0);
        if let Some(tally) = progress.tally_at(began) {
            tally.count_task(task);
        }
    }
}
