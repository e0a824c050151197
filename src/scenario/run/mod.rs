//! One run of a scenario on one server.

mod brakes;
mod ending;
mod replicas;
mod traffic;

use std::sync::{Arc, Weak};
use std::time::Duration;

use jiff::Timestamp;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::budgets::Budgets;
use super::faults::Faults;
use super::ledger::Ledger;
use super::left::Left;
use super::measure::Bound;
use super::part::Part;
use super::report::{Report, State};
use super::scope::{Narrowing, Scope, proxies_in_scope};
use super::spec::{Phase, Scenario, bounds};
use crate::proxy::{Analysis, Refusal, Server};
use crate::telemetry::{Actor, Notice, Telemetry, blank_secrets};
use crate::traffic::{RunId, unique_id};

/// What every replica needs in order to take part in a run.
#[derive(Clone, Deserialize, Serialize)]
pub(super) struct Order {
    pub(super) id: u64,
    pub(super) scenario: Scenario,
    pub(super) narrowing: Narrowing,
    pub(super) started: Timestamp,
    /// `None` in an experiment.
    pub(super) started_by: Option<Actor>,
    /// The only proxies that its starter may break, since another replica may have more than theirs.
    pub(super) permitted: Option<Vec<String>>,
}

pub(crate) struct Run {
    pub(super) order: Order,
    /// The order's, with at least one phase.
    scenario: Scenario,
    scope: Scope,
    abort_if: Vec<Bound>,
    /// The names of the proxies that it began with.
    pub(super) proxies: Vec<String>,
    is_trial: bool,
    telemetry: Arc<Telemetry>,
    /// The analysis holds this run, as a listener.
    analysis: Weak<Analysis>,
    progress: Mutex<Progress>,
}

struct Progress {
    /// Its `phases` are empty until it is frozen.
    own: Part,
    /// The sum of the other replicas' parts.
    others: Part,
    /// When the store was last heard, if there is one.
    heard: Option<Instant>,
    /// How long the current phase had been going elsewhere when it began here.
    head_start: Duration,
    faults: Faults,
    ledger: Ledger,
    budgets: Budgets,
    crash: CancellationToken,
    sealed: Option<Report>,
}

impl Order {
    pub(super) fn new(scenario: Scenario, narrowing: Narrowing, started_by: Option<Actor>) -> Self {
        Self {
            id: unique_id(),
            scenario,
            narrowing,
            started: Timestamp::now(),
            started_by,
            permitted: None,
        }
    }
}

impl Progress {
    /// How long the current phase has lasted, and how many requests it has had. `count` picks the
    /// requests that count.
    fn spent_in_phase(&self, count: fn(&Part) -> u64) -> (Duration, u64) {
        let begun = self.ledger.phase_count();
        let mut requests = count(&self.own);
        if self.others.phases.len() == begun {
            requests = requests.saturating_add(count(&self.others));
        }
        let start = self.ledger.start_of(begun - 1);
        let elapsed = start.map(|start| start.elapsed()).unwrap_or_default();
        (elapsed.saturating_add(self.head_start), requests)
    }

    fn reported_state(&self) -> State {
        match (&self.sealed, self.own.ending) {
            (Some(report), _) => report.state,
            (None, Some(_)) => State::Settling,
            (None, None) => State::Running,
        }
    }
}

impl Run {
    /// For an experiment. `scenario` has been checked.
    pub(crate) fn start(scenario: Scenario, server: &Server) -> Result<Arc<Self>, Refusal> {
        let order = Order::new(scenario, Narrowing::default(), None);
        Self::begin(order, server, true)
    }

    pub(super) fn begin(
        order: Order,
        server: &Server,
        is_trial: bool,
    ) -> Result<Arc<Self>, Refusal> {
        let telemetry = server.analysis.telemetry.clone();
        let mut scenario = order.scenario.clone();
        let mut proxies = proxies_in_scope(&scenario, &order.narrowing, server, is_trial)?;
        if let Some(permitted) = &order.permitted {
            proxies.retain(|proxy| permitted.iter().any(|name| **name == *proxy.name));
        }
        let scope = Scope::new(&scenario, &order.narrowing, server.chaos().seed, is_trial);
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
        let id = RunId(order.id);
        let run = Arc::new(Self {
            abort_if: bounds(&scenario.abort_if)?,
            proxies: proxies.iter().map(|proxy| proxy.name.to_string()).collect(),
            progress: Mutex::new(Progress {
                own: Part::default(),
                others: Part::default(),
                heard: telemetry.is_store_up().map(|_| Instant::now()),
                head_start: Duration::ZERO,
                faults: Faults::new(
                    &scenario.name,
                    proxies,
                    scope.restrains_toxics().then_some(id),
                ),
                ledger: Ledger::default(),
                budgets: Budgets::default(),
                crash: CancellationToken::new(),
                sealed: None,
            }),
            order,
            scenario,
            scope,
            is_trial,
            telemetry,
            analysis: Arc::downgrade(&server.analysis),
        });
        run.open();
        Ok(run)
    }

    fn open(self: &Arc<Self>) {
        let scenario = &self.scenario;
        let progress = &mut *self.progress.lock();
        for slo in &scenario.slos {
            let mut slo = slo.clone();
            slo.run = (!self.scope.is_everything).then_some(self.id());
            self.telemetry.slos.put(slo);
        }
        // It listens before any toxic is there, so that no fault goes unmeasured.
        self.telemetry.listen(self.clone());
        let actor = self.order.started_by.clone().unwrap_or_else(own_actor);
        let scope = json!({"proxies": self.proxies, "match": scenario.r#match, "scope": self.order.narrowing});
        self.audit(&actor, "scenario.start", scope);
        self.notify("start", "has started", json!({"started_by": actor}));
        progress.faults.add(&scenario.name, &scenario.toxics, false);
        self.next_phase(progress);
    }

    /// The name of the current one. `None` once it has ended.
    pub(crate) fn phase(&self) -> Option<String> {
        let phase = self.current(&self.progress.lock())?;
        Some(phase.name.clone())
    }

    /// `None` once its phases are over.
    pub(super) fn left(&self) -> Option<Left> {
        let progress = self.progress.lock();
        let current = self.current(&progress)?;
        let later = &self.scenario.phases[progress.ledger.phase_count()..];
        let (elapsed, requests) = progress.spent_in_phase(|part| part.arrived);
        Some(Left::new(current, later, elapsed, requests))
    }

    /// How long its phases took. `None` while they go on.
    pub(super) fn length(&self) -> Option<Duration> {
        let ledger = &self.progress.lock().ledger;
        Some(ledger.finished? - ledger.start_of(0)?)
    }

    /// How it has ended, whether or not its report is final.
    pub(crate) fn state(&self) -> State {
        self.progress.lock().own.ending.unwrap_or(State::Running)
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
        if self.current(progress).is_some() {
            let proxies = &progress.faults.proxies;
            progress.own.chaos_was_off |= proxies.iter().any(|proxy| !proxy.has_chaos());
            self.read_budgets(progress, false);
            if let Some(bound) = self.broken_bound(progress) {
                progress.own.aborted_by = Some(bound.text.clone());
                self.end(progress, State::Aborted, &own_actor());
            } else if self.is_phase_over(progress, |part| part.ended) {
                self.next_phase(progress);
            }
        }
        if !self.is_trial {
            self.settle(progress);
        }
    }

    /// Notes if someone has taken away what it is meant to test.
    pub(super) fn check_faults(&self, server: &Server) {
        let progress = &mut *self.progress.lock();
        progress.own.chaos_was_off |= !progress.faults.are_intact(server);
    }

    pub(crate) fn stop(&self) {
        self.stop_by(&own_actor());
    }

    /// One that is only settling is frozen as it stands.
    pub(super) fn stop_by(&self, actor: &Actor) {
        let progress = &mut *self.progress.lock();
        self.end(progress, State::Stopped, actor);
        if !self.is_trial {
            self.freeze(progress);
            self.settle(progress);
        }
    }

    /// Takes one proxy out of the run, which stops if that was its last.
    pub(super) fn withdraw(&self, proxy: &str, actor: &Actor) {
        let progress = &mut *self.progress.lock();
        self.withdraw_from(progress, proxy, actor);
        self.settle(progress);
    }

    /// For one with no phases, whose command has ended.
    pub(crate) fn finish(&self) {
        self.end(&mut self.progress.lock(), State::Finished, &own_actor());
    }

    /// Stops it, makes its report final, and lets go of the server.
    pub(crate) fn dismiss(&self) {
        let progress = &mut *self.progress.lock();
        self.end(progress, State::Stopped, &own_actor());
        self.freeze(progress);
        let report = self.conclusion(progress);
        self.seal(progress, report);
    }

    pub(crate) fn report(&self) -> Report {
        let progress = self.progress.lock();
        Report {
            state: progress.reported_state(),
            ..self.conclusion(&progress)
        }
    }

    pub(super) fn reported_state(&self) -> State {
        self.progress.lock().reported_state()
    }

    pub(super) fn sealed_report(&self) -> Option<Report> {
        self.progress.lock().sealed.clone()
    }

    fn id(&self) -> RunId {
        RunId(self.order.id)
    }

    fn current(&self, progress: &Progress) -> Option<&Phase> {
        let index = progress.ledger.phase_count().checked_sub(1)?;
        let phase = self.scenario.phases.get(index);
        phase.filter(|_| progress.own.ending.is_none())
    }

    /// `count` picks the requests that count towards the length of a phase.
    fn is_phase_over(&self, progress: &Progress, count: fn(&Part) -> u64) -> bool {
        let Some(phase) = self.current(progress) else {
            return false;
        };
        let (elapsed, requests) = progress.spent_in_phase(count);
        phase.duration.is_some_and(|duration| elapsed >= duration.0)
            || phase.requests.is_some_and(|length| requests >= length)
    }

    fn next_phase(&self, progress: &mut Progress) {
        let scenario = &self.scenario;
        let Some(phase) = scenario.phases.get(progress.ledger.phase_count()) else {
            return self.end(progress, State::Finished, &own_actor());
        };
        progress.faults.end_phase();
        progress.ledger.begin_phase();
        let prefix = format!("{}.{}", scenario.name, phase.name);
        progress.faults.add(&prefix, &phase.toxics, true);
        progress.own.arrived = 0;
        progress.own.ended = 0;
        progress.head_start = Duration::ZERO;
        self.read_budgets(progress, true);
        let toxics: Vec<_> = scenario.toxics.iter().chain(&phase.toxics).collect();
        self.audit(
            &own_actor(),
            "scenario.phase",
            json!({"phase": phase.name, "toxics": toxics}),
        );
    }

    fn withdraw_from(&self, progress: &mut Progress, proxy: &str, actor: &Actor) {
        if progress
            .faults
            .proxies
            .iter()
            .all(|other| *other.name != *proxy)
        {
            return;
        }
        progress.own.withdrawn.insert(proxy.to_owned());
        if progress.faults.proxies.len() == 1 {
            return self.end(progress, State::Stopped, actor);
        }
        progress.faults.withdraw(proxy);
        self.audit(actor, "scenario.withdraw", json!({"proxy": proxy}));
    }

    fn read_budgets(&self, progress: &mut Progress, is_forced: bool) {
        let at = progress.ledger.start_of(0).map(|start| start.elapsed());
        let at = at.unwrap_or_default();
        if is_forced || progress.budgets.is_due(at) {
            progress.budgets.read(at, &self.scenario, &self.telemetry);
        }
    }

    fn audit(&self, actor: &Actor, action: &str, after: Value) {
        let target = format!("scenarios/{}", self.scenario.name);
        self.telemetry
            .audit
            .record(actor, action, &target, Value::Null, after);
    }

    /// `facts` is an object.
    fn notify(&self, event: &str, what_happened: &str, mut facts: Value) {
        let scenario = &self.scenario;
        let Some((webhook, analysis)) = scenario.webhook.clone().zip(self.analysis.upgrade())
        else {
            return;
        };
        let name = &scenario.name;
        facts["event"] = event.into();
        facts["scenario"] = name.as_str().into();
        facts["text"] = format!("toxiagent: the scenario `{name}` {what_happened}").into();
        blank_secrets(&mut facts);
        analysis.webhooks.send(Notice {
            webhook,
            subject: format!("scenarios/{name}"),
            body: facts,
        });
    }
}

fn own_actor() -> Actor {
    Actor::own("scenario")
}
