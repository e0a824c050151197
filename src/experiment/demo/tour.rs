//! The guided tour. Every number that it shows is read from the proxies' record of its own traffic.

use std::sync::Arc;
use std::time::Duration;

use http::Method;
use indicatif::ProgressBar;
use serde_json::{Value, json};
use tokio::time::Instant;

use super::agent::OrderAgent;
use super::apis::{APIS, serve_apis};
use crate::config::{self, Config, variables};
use crate::judge::Severity;
use crate::net::Workers;
use crate::proxy::{ProxySpec, Server};
use crate::scenario::{Run, Scenario};
use crate::settings;
use crate::telemetry::{Extras, JournalQuery};
use crate::toxics::parse_shorthand;
use crate::traffic::{AgentExit, Event, Sample};
use crate::upstream::JsonClient;

/// Each phase's name, its toxic, and its length in seconds.
const PHASES: [(&str, &str, u64); 7] = [
    ("baseline", "", 2),
    (
        "slow model",
        "latency:latency=200,jitter=100,match.proxy=model",
        2,
    ),
    (
        "rate limits",
        "error:kind=rate_limit,retry_after=100ms,retry_after_format=ms,toxicity=0.3,match.proxy=model",
        2,
    ),
    ("broken JSON", "malformed_json:toxicity=0.1", 2),
    ("partial outage", "error:toxicity=0.3", 2),
    (OUTAGE, "error:match.proxy=model", 3),
    ("recovery", "", 5),
];
const OUTAGE: &str = "model is down";
const PAUSE_BETWEEN_ORDERS: Duration = Duration::from_millis(40);

struct Tour<'a> {
    server: Server,
    agent: OrderAgent,
    orders: u64,
    say: &'a dyn Fn(&str),
    live: &'a ProgressBar,
}

pub(crate) async fn tour(
    seed: u64,
    workers: Arc<Workers>,
    say: &dyn Fn(&str),
    live: &ProgressBar,
) -> Result<(), String> {
    let (address, _apis) = serve_apis("127.0.0.1:0").await?;
    let apis = format!("http://{address}");
    let mut config = Config::default();
    config
        .proxies
        .push(ProxySpec::new("model", "127.0.0.1:0", "mock"));
    for (variable, ..) in APIS {
        let name = variable.trim_end_matches("_URL").to_lowercase();
        config.proxies.push(ProxySpec {
            env: [(variable.to_owned(), "{url}".to_owned())].into(),
            ..ProxySpec::new(&name, "127.0.0.1:0", &apis)
        });
    }
    config.slos = read(json!(["attempt", "call"].map(
        |per| json!({"name": per, "per": per, "objective": 0.9, "window": "4s", "alerts": []})
    )))?;
    let server = config::start(&config, seed, workers, Extras::default(), None).await?;
    let pairs = variables(
        &server,
        &server
            .proxies()
            .map(|proxy| proxy.spec())
            .collect::<Vec<_>>(),
        false,
    );
    let mut agent = OrderAgent::new(
        |name| {
            pairs
                .iter()
                .find(|(known, _)| known == name)
                .map(|(_, url)| url.clone())
        },
        3,
        true,
    )?;
    agent.longest_wait = Duration::from_millis(500);
    let mut tour = Tour {
        server,
        agent,
        orders: 0,
        say,
        live,
    };

    say(
        "An order agent asks a model, and then calls inventory, payments, ERP and shipping, all \
         through the proxy.",
    );
    say(
        "It retries three times. Two SLOs want 90% over 4 s: one of its attempts, and one of its calls after retries.\n",
    );
    say(&format!(
        "{:<16}{:>7}{:>13}{:>10}{:>9}   {:<22}{}",
        "PHASE", "ORDERS", "ATTEMPTS OK", "CALLS OK", "P95", "ATTEMPT BUDGET", "CALL BUDGET"
    ));
    for (name, toxic, seconds) in PHASES {
        tour.phase(name, toxic, Duration::from_secs(seconds))
            .await?;
    }
    live.finish_and_clear();
    say("\nNow payments takes the money, and its reply is lost on the way back.");
    tour.lose_a_reply(&JsonClient::new(&apis)?, false).await?;
    tour.lose_a_reply(&JsonClient::new(&apis)?, true).await?;
    say("\nTo put your own agent through this and more: toxiagent check -- python agent.py");
    Ok(())
}

fn read<T: serde::de::DeserializeOwned>(value: Value) -> Result<T, String> {
    settings::read(&value).map_err(|invalid| invalid.to_string())
}

impl Tour<'_> {
    async fn phase(&mut self, name: &str, toxic: &str, length: Duration) -> Result<(), String> {
        let analysis = self.server.analysis.clone();
        if name == OUTAGE {
            analysis.telemetry.slos.put(read(json!({
                "name": "circuit",
                "match": {"proxy": "model"},
                "objective": 0.9,
                "window": "4s",
                "min_events": 8,
                "on_exhausted": "open_circuit",
                "cooldown": "1s",
            }))?);
        }
        let run = self.start(name, toxic)?;
        let started = Instant::now();
        let was_open = self.circuit() != "closed";
        let before = analysis
            .telemetry
            .journal
            .read(&JournalQuery::default())
            .len();
        while started.elapsed() < length {
            let _ = self.order().await;
            self.live.set_message(format!(
                "{name:<16}attempt budget {}   call budget {}   circuit {}",
                self.budget("attempt"),
                self.budget("call"),
                self.circuit()
            ));
            tokio::time::sleep(PAUSE_BETWEEN_ORDERS).await;
        }
        run.dismiss();
        let measures = run.report().phases.remove(0).measures;
        let share = |share: Option<f64>| format!("{:.0}%", share.unwrap_or_default() * 100.0);
        let orders = format!(
            "{:.0}/{}",
            measures.task_success.unwrap_or_default() * measures.tasks as f64,
            measures.tasks
        );
        let attempts = share(measures.attempt_success);
        let calls = share(measures.call_success);
        let p95 = measures.latency_p95_ms.unwrap_or_default();
        (self.say)(&format!(
            "{name:<16}{orders:>7}{attempts:>13}{calls:>10}{p95:>6.0} ms   {:<22}{}",
            self.budget("attempt"),
            self.budget("call")
        ));
        let refused = analysis.telemetry.journal.read(&JournalQuery::default())[before..]
            .iter()
            .filter(|exchange| exchange.cause == crate::traffic::Cause::Proxy)
            .count();
        match (was_open, self.circuit() != "closed") {
            (false, true) => (self.say)(&format!(
                "{:16}the circuit opened, and answered {refused} requests in the model's place",
                ""
            )),
            (true, false) => (self.say)(&format!(
                "{:16}a probe got through, and the circuit closed",
                ""
            )),
            _ => {}
        }
        Ok(())
    }

    async fn lose_a_reply(&mut self, apis: &JsonClient, sends_keys: bool) -> Result<(), String> {
        let charges = async || {
            let ledger = apis
                .send(Method::GET, "/ledger", &[], None, Duration::from_secs(5))
                .await?;
            Ok::<_, String>(
                serde_json::from_slice::<Value>(ledger.body()).unwrap_or_default()["charges"]
                    .as_u64()
                    .unwrap_or_default(),
            )
        };
        let before = charges().await?;
        let run = self.start("lost reply", "lost_reply:match.proxy=payments,when.first=1")?;
        self.server
            .analysis
            .ask(|judge| judge.clear_findings(None))
            .await;
        self.agent.sends_keys = sends_keys;
        self.order().await?;
        run.dismiss();
        let charged = charges().await? - before;
        let failure = self
            .server
            .analysis
            .list_findings(None)
            .await
            .into_iter()
            .find(|finding| finding.severity == Severity::Fail);
        let how = format!(
            "{} an idempotency key, one order made {charged} charge{}",
            if sends_keys { "with" } else { "without" },
            if charged == 1 { "" } else { "s" }
        );
        (self.say)(&match failure {
            Some(finding) => format!(
                "FAIL  {how}: {} was {}",
                finding.subject.route, finding.message
            ),
            None => format!("PASS  {how}"),
        });
        Ok(())
    }

    fn start(&self, name: &str, toxic: &str) -> Result<Arc<Run>, String> {
        let mut scenario = Scenario::named(name);
        scenario.toxics.extend(
            (!toxic.is_empty())
                .then(|| parse_shorthand(toxic))
                .transpose()
                .map_err(|invalid| invalid.to_string())?,
        );
        Run::start(scenario, &self.server).map_err(|refusal| refusal.to_string())
    }

    async fn order(&mut self) -> Result<String, String> {
        self.orders += 1;
        let placed = self.agent.place_order(self.orders).await;
        let analysis = &self.server.analysis;
        analysis.emit(Event::Exited(AgentExit::ByItself {
            succeeded: placed.is_ok(),
            stdout: String::new(),
            stderr: String::new(),
        }));
        analysis.caught_up().await;
        analysis
            .telemetry
            .count_task(&Sample::of_task(placed.is_ok(), None), None);
        placed
    }

    fn slo(&self, name: &str) -> Value {
        json!(
            self.server
                .analysis
                .telemetry
                .slos
                .get(name)
                .map(|slo| slo.view())
        )
    }

    fn budget(&self, name: &str) -> String {
        let slo = self.slo(name);
        format!(
            "{:>4.0}% {}",
            slo["budget_remaining"].as_f64().unwrap_or_default() * 100.0,
            slo["status"].as_str().unwrap_or_default()
        )
    }

    fn circuit(&self) -> String {
        self.slo("circuit")["circuit"]
            .as_str()
            .unwrap_or("closed")
            .replace('_', " ")
    }
}
