//! Makes scenarios hold for all the replicas of a store.
//!
//! One hash names the latest run of each scenario. Each run has a hash of its own, with its order,
//! a part that only one replica writes for each replica, and at last the report. The first replica
//! to see that all parts are frozen writes the report, and all take that one. No replica leads, so
//! any may stop or die.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use redis::{Client, cmd};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::sync::Mutex;
use tokio_util::sync::CancellationToken;
use tracing::warn;

use super::halt::Halt;
use super::part::Part;
use super::report::Report;
use super::run::{Order, Run};
use super::shelf::{Loaded, Scenarios};
use crate::net::{Fields, SharedMap, Store};
use crate::proxy::{Refusal, Replica, Server};
use crate::telemetry::{Actor, Telemetry};
use crate::traffic::unique_id;

const EVERY: Duration = Duration::from_millis(200);
/// A replica that has not renewed its part for this many seconds is not waited for.
const SILENT_SECONDS: u64 = 3;

const LOADED_KEY: &str = "toxiagent:scenarios";
const RUNS_KEY: &str = "toxiagent:runs";
const ORDER: &str = "order";
const REPORT: &str = "report";
const PART: &str = "part:";

pub(crate) struct Fleet {
    replica: Replica,
    store: Store,
    server: Arc<Mutex<Server>>,
    telemetry: Arc<Telemetry>,
    scenarios: Arc<Scenarios>,
    /// The field of this replica's parts.
    own_field: String,
    loaded: SharedMap,
    /// By scenario, the id of the latest run that this replica has announced or has heard of.
    known: HashMap<String, u64>,
    /// The runs here whose report the store has.
    reported: HashSet<u64>,
}

#[derive(Deserialize, Serialize)]
struct Posted {
    /// In seconds, by the store's clock.
    at: u64,
    part: Part,
}

/// What the other replicas have posted of one run.
#[derive(Default)]
struct Others {
    sum: Part,
    /// Whether one of them is still heard from.
    is_anyone_there: bool,
    /// Whether one that is still heard from has yet to be frozen.
    are_busy: bool,
}

impl Fleet {
    pub(crate) async fn new(
        client: Client,
        server: Arc<Mutex<Server>>,
        scenarios: Arc<Scenarios>,
    ) -> Self {
        let replica = Replica::new(client, server.clone()).await;
        let locked = server.clone().lock_owned().await;
        scenarios.enter_fleet();
        // What the state file has given may be older than what the store has.
        let mut loaded = SharedMap::new(LOADED_KEY);
        for (name, value) in scenarios.loaded_fields() {
            loaded.take_on(&name, Some(value));
        }
        Self {
            replica,
            store: locked.environment.resources.store.clone(),
            telemetry: locked.analysis.telemetry.clone(),
            server,
            scenarios,
            own_field: format!("{PART}{:016x}", unique_id()),
            loaded,
            known: HashMap::new(),
            reported: HashSet::new(),
        }
    }

    /// After `stopping`, it sends what is left, and ends.
    pub(crate) async fn follow(mut self, stopping: CancellationToken) {
        while tokio::time::timeout(EVERY, stopping.cancelled())
            .await
            .is_err()
        {
            self.exchange().await;
        }
        self.exchange().await;
        self.leave().await;
    }

    /// Says that its parts are whole, so that the others do not miss it.
    async fn leave(&self) -> Option<()> {
        let (now, _): (u64, u64) = self.store.ask(&cmd("TIME")).await?;
        for run in self.scenarios.runs() {
            if !self.reported.contains(&run.order.id) {
                let part = Part {
                    is_frozen: true,
                    ..run.part()
                };
                self.post(run.order.id, &self.own_field, now, part).await?;
            }
        }
        Some(())
    }

    /// Sends what has changed here, and takes on what has changed elsewhere.
    pub(crate) async fn exchange(&mut self) -> Option<()> {
        self.replica.exchange().await?;
        self.exchange_loaded().await?;
        self.exchange_runs().await?;
        self.store.probe().await
    }

    async fn exchange_loaded(&mut self) -> Option<()> {
        let own = self.scenarios.loaded_fields();
        for (name, change) in self.loaded.exchange(&self.store, &own).await? {
            let before = self.scenarios.loaded(&name).map(|loaded| loaded.source);
            let mut actor = None;
            match change.as_deref().map(serde_json::from_str::<Loaded>) {
                None => self.scenarios.unload(&name),
                Some(Ok(loaded)) => {
                    actor = Some(Actor::own(&loaded.owner));
                    // One that this replica cannot take is offered again each time, so it is not logged.
                    let scenario = loaded.read().map_err(Refusal::from);
                    let _ = scenario.and_then(|scenario| self.scenarios.load(scenario, loaded));
                }
                Some(Err(_)) => {}
            }
            let after = self.scenarios.loaded(&name).map(|loaded| loaded.source);
            if after != before {
                self.loaded.take_on(&name, change);
            }
            let target = format!("scenarios/{name}");
            let audit = &self.telemetry.audit;
            audit.record_change(
                &Actor::elsewhere(actor),
                "scenario",
                &target,
                json!(before),
                json!(after),
            );
        }
        Some(())
    }

    async fn exchange_runs(&mut self) -> Option<()> {
        let (now, _): (u64, u64) = self.store.ask(&cmd("TIME")).await?;
        let halts = self.scenarios.halts();
        let runs = self.scenarios.runs();
        self.reported
            .retain(|id| runs.iter().any(|run| run.order.id == *id));
        for run in &runs {
            if !self.reported.contains(&run.order.id) {
                self.exchange_run(run, now).await?;
            }
        }
        let latest: HashMap<String, u64> = self.store.ask(cmd("HGETALL").arg(RUNS_KEY)).await?;
        for (name, id) in latest {
            if !halts.is_empty() && runs.iter().all(|run| run.order.id != id) {
                self.pass_on(&halts, id).await?;
            }
            if self.known.get(&name) != Some(&id) {
                self.discover(id, now).await?;
                self.known.insert(name, id);
            }
        }
        self.scenarios.forget_halts(&halts);
        self.store.keep(RUNS_KEY).await
    }

    /// Posts each halt that is meant for a run as a part of its own. That part is from long ago, so
    /// that nobody takes it for a replica.
    async fn pass_on(&self, halts: &[Halt], id: u64) -> Option<()> {
        let order: Option<String> = self
            .store
            .ask(cmd("HGET").arg(key_of(id)).arg(ORDER))
            .await?;
        let Some(order) = order.and_then(|order| serde_json::from_str(&order).ok()) else {
            return Some(());
        };
        for halt in halts {
            if let Some(part) = halt.part_for(&order) {
                let field = format!("{PART}{}", json!(halt.target));
                self.post(id, &field, 0, part).await?;
            }
        }
        Some(())
    }

    async fn exchange_run(&mut self, run: &Run, now: u64) -> Option<()> {
        let key = key_of(run.order.id);
        self.post(run.order.id, &self.own_field, now, run.part())
            .await?;
        self.store.keep(&key).await?;
        let fields: Fields = self.store.ask(cmd("HGETALL").arg(&key)).await?;
        // The run is new, or the store has forgotten it.
        if !fields.contains_key(ORDER) {
            self.announce(&run.order).await?;
        }

        let others = self.others_in(&fields, now);
        let own_report = run.hear(others.sum).filter(|_| !others.are_busy);
        let mut agreed = fields.get(REPORT).cloned();
        if let Some(report) = own_report.filter(|_| agreed.is_none()) {
            self.set("HSETNX", &key, REPORT, &json!(report)).await?;
            agreed = self.store.ask(cmd("HGET").arg(&key).arg(REPORT)).await?;
        }
        if let Some(agreed) = agreed {
            match serde_json::from_str(&agreed) {
                Ok(report) => run.adopt(report),
                Err(_) => run.dismiss(),
            }
            self.reported.insert(run.order.id);
        }
        Some(())
    }

    /// Only the replica that has started a run tells its webhook.
    async fn announce(&mut self, order: &Order) -> Option<()> {
        let mut order = order.clone();
        order.scenario.webhook = None;
        let name = &order.scenario.name;
        // One transaction, so that no replica finds a run that has no order.
        let mut both = redis::pipe();
        both.atomic()
            .hset_nx(key_of(order.id), ORDER, json!(order).to_string())
            .hset(RUNS_KEY, name, order.id);
        self.store.ask_all(&both).await?;
        self.known.insert(name.clone(), order.id);
        Some(())
    }

    /// Joins a run that another replica has started, or keeps its report. A run that no replica
    /// is still in stays over.
    async fn discover(&self, id: u64, now: u64) -> Option<()> {
        let fields: Fields = self.store.ask(cmd("HGETALL").arg(key_of(id))).await?;
        if let Some(report) = fields.get(REPORT) {
            if let Ok(report) = serde_json::from_str::<Report>(report) {
                self.scenarios.shelve(report);
            }
            return Some(());
        }
        let others = self.others_in(&fields, now);
        let Some(order) = fields.get(ORDER).filter(|_| others.is_anyone_there) else {
            return Some(());
        };
        // It makes itself known before it breaks anything, so that no report leaves it out.
        self.post(id, &self.own_field, now, Part::default()).await?;
        let server = self.server.lock().await;
        let joined = serde_json::from_str(order)
            .map_err(|error| error.to_string())
            .and_then(|mut order: Order| {
                order.started_by = Some(Actor::elsewhere(order.started_by));
                let run = self.scenarios.join(order, &server);
                run.map_err(|refusal| refusal.to_string())
            });
        drop(server);
        match joined {
            Ok(run) => drop(run.hear(others.sum)),
            Err(error) => {
                warn!(error, "cannot take part in another replica's scenario");
                let part = Part {
                    is_frozen: true,
                    ..Part::default()
                };
                self.post(id, &self.own_field, now, part).await?;
            }
        }
        Some(())
    }

    fn others_in(&self, fields: &Fields, now: u64) -> Others {
        let is_another = |field: &str| field.starts_with(PART) && field != self.own_field;
        let texts = fields.iter().filter(|(field, _)| is_another(field));
        let mut others = Others::default();
        for posted in texts.flat_map(|(_, text)| serde_json::from_str::<Posted>(text)) {
            let is_there = now.saturating_sub(posted.at) <= SILENT_SECONDS;
            others.is_anyone_there |= is_there;
            others.are_busy |= is_there && !posted.part.is_frozen;
            others.sum.is_partial |= !is_there && !posted.part.is_frozen;
            others.sum.add(&posted.part);
        }
        others
    }

    async fn post(&self, id: u64, field: &str, at: u64, part: Part) -> Option<()> {
        self.set("HSET", &key_of(id), field, &json!(Posted { at, part }))
            .await
    }

    async fn set(&self, command: &str, key: &str, field: &str, value: &Value) -> Option<()> {
        self.store
            .ask(cmd(command).arg(key).arg(field).arg(value.to_string()))
            .await
    }
}

fn key_of(run: u64) -> String {
    format!("toxiagent:run:{run:016x}")
}
