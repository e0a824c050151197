//! `toxiagent serve`.

use std::io::ErrorKind;
use std::net::SocketAddr;
use std::num::NonZeroU16;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use arc_swap::ArcSwap;
use clap::Args;
use serde_json::{Value, json};
use tokio::sync::Mutex;
use tokio_util::sync::CancellationToken;
use tracing::{error, info};

use super::banner::banner;
use super::exit::{Exit, Outcome};
use super::followed::Followed;
use super::logging::Logging;
use super::signals::Signals;
use super::startup::{seed_or_random, start_workers};
use super::terminal;
use crate::admin::{self, Access, Entrance};
use crate::config::{self, Config, DEFAULT_FILE, Keeper, StateFile};
use crate::net::Listener;
use crate::proxy::{ProxySpec, Server};
use crate::scenario::{Fleet, Narrowing, Scenario, Scenarios};
use crate::telemetry::{Actor, Extras, Telemetry};
use crate::toxics::parse_shorthand;

const DEFAULT_LISTEN: &str = "127.0.0.1:8080";
/// More workers than this are not started unless asked for: a sidecar has little to do.
const MAX_DEFAULT_WORKERS: usize = 4;
/// How often the config file is looked at, and idle connections and samples are tidied.
const TICK: Duration = Duration::from_millis(250);
/// A replica that stops waits this long at most for the store to get its last changes.
const LAST_EXCHANGE: Duration = Duration::from_secs(1);

#[derive(Args, Default)]
pub(super) struct Serve {
    /// The config file, which is reloaded when it changes [default: ./proxies.yaml, if that file
    /// exists]
    #[arg(long, short, value_name = "FILE", conflicts_with_all = ["upstream", "empty"])]
    pub(super) config: Option<PathBuf>,
    /// Read no config file, and run one proxy named `default` to this upstream: a URL, `mock` for
    /// the built-in mock model, or host:port for raw TCP
    #[arg(long, value_name = "URL")]
    pub(super) upstream: Option<String>,
    /// The address that the proxy listens on. Needs exactly one proxy [default: the config's, or
    /// 127.0.0.1:8080 with no config file]
    #[arg(long, value_name = "ADDR")]
    pub(super) listen: Option<String>,
    /// The address of the admin API and the dashboard [default: the config's, or 127.0.0.1:8474]
    #[arg(long, value_name = "ADDR")]
    pub(super) admin: Option<String>,
    /// A toxic (a fault to inject), like error:status=503,toxicity=0.3,match.path=/v1/chat/*. It is
    /// added to every proxy that it applies to. Repeatable
    #[arg(long = "toxic", value_name = "SPEC")]
    pub(super) toxics: Vec<String>,
    /// A scenario to start with the server: the name of a built-in scenario or of a scenario in the
    /// config, or a scenario file
    #[arg(long, value_name = "NAME|FILE")]
    pub(super) scenario: Option<String>,
    /// The random seed. The same seed gives the same faults [default: random]
    #[arg(long, value_name = "N")]
    pub(super) seed: Option<u64>,
    /// The number of worker threads that handle traffic [default: the number of cores, up to 4]
    #[arg(long, value_name = "N")]
    pub(super) workers: Option<NonZeroU16>,
    /// Read no config file, and start with no proxies. Add them later with `toxiagent proxy add` or
    /// the admin API
    #[arg(long, conflicts_with_all = ["upstream", "listen", "toxics", "scenario"])]
    pub(super) empty: bool,
    #[command(flatten)]
    pub(super) logging: Logging,
    #[arg(skip)]
    pub(super) extras: Extras,
}

/// A server that has started, and all that a reload or a shutdown has to reach.
struct Running {
    config: Config,
    server: Arc<Mutex<Server>>,
    telemetry: Arc<Telemetry>,
    scenarios: Arc<Scenarios>,
    keeper: Arc<Keeper>,
    access: Arc<ArcSwap<Access>>,
    admin_address: SocketAddr,
}

impl Serve {
    pub(super) async fn run(self) -> Outcome {
        let mut file = self
            .path()
            .map(Followed::open)
            .transpose()
            .map_err(Exit::Usage)?;
        let config = self.load(file.as_ref()).map_err(Exit::Usage)?;
        let _log = self.logging.start().map_err(Exit::Usage)?;
        let no_signals = |error| Exit::Failed(format!("cannot listen for signals: {error}"));
        let mut signals = Signals::new().map_err(no_signals)?;
        let mut hangups = Signals::hangup().map_err(no_signals)?;

        let (mut running, entrance) = self.start(config).await?;
        let fleet = running.join_fleet().await.map_err(Exit::Usage)?;
        if let Some(given) = &self.scenario {
            running.start_scenario(given).await.map_err(Exit::Usage)?;
        }
        let stopping = CancellationToken::new();
        let fleet = fleet.map(|fleet| tokio::spawn(fleet.follow(stopping.clone())));
        tokio::spawn(running.keeper.clone().follow());
        let admin = admin::serve(
            entrance,
            running.server.clone(),
            running.scenarios.clone(),
            running.keeper.clone(),
            stopping.clone(),
        )
        .await;
        self.announce(&running).await;

        loop {
            let is_hangup = tokio::select! {
                () = signals.stop() => break,
                () = hangups.stop() => true,
                () = tokio::time::sleep(TICK) => false,
            };
            running.server.lock().await.upkeep();
            running.scenarios.upkeep(&*running.server.lock().await);
            if is_hangup {
                running.telemetry.reopen_files();
            }
            if let Some(file) = &mut file
                && (is_hangup || file.has_changed())
            {
                self.reload(file, &mut running).await;
            }
        }

        info!("shutting down: waiting for requests in progress");
        let draining = running.server.lock().await.drain();
        tokio::select! {
            () = draining => {}
            () = signals.stop() => {}
        }
        stopping.cancel();
        admin.shut_down(TICK).await;
        // In a fleet, the other replicas go on with a scenario.
        match fleet {
            Some(fleet) => drop(tokio::time::timeout(LAST_EXCHANGE, fleet).await),
            None => running.scenarios.reset(None, &Actor::own("shutdown")),
        }
        running.close().await;
        Ok(())
    }

    /// Whatever can be refused is refused before any port is taken.
    async fn start(&self, config: Config) -> Result<(Running, Entrance), Exit> {
        let state = config.state_path().map(|path| StateFile::load(&path));
        let state = state.transpose().map_err(Exit::Usage)?.flatten();
        let cannot_start = |error| Exit::Usage(format!("the admin API cannot start: {error}"));
        let address = Listener::resolve(&config.admin.listen)
            .await
            .map_err(|error| cannot_start(format!("{}: {error}", config.admin.listen)))?;
        let access = Access::new(&config.admin, address).map_err(Exit::Usage)?;
        let listener = Listener::bind(&config.admin.listen)
            .await
            .map_err(cannot_start)?;
        let workers = start_workers(self.worker_count())?;
        let seed = seed_or_random(config.seed)?;
        let server = config::start(&config, seed, workers, self.extras, None).await;
        let server = server.map_err(Exit::Usage)?;

        // No connection is accepted until this task waits, so all traffic comes after these.
        let telemetry = server.analysis.telemetry.clone();
        let last_id = telemetry.journal.last_filed_id();
        drop(
            server
                .analysis
                .ask(move |judge| judge.continue_after(last_id)),
        );
        if let Some(file) = &config.admin.audit_file {
            telemetry
                .audit
                .keep_in(config.base.join(file))
                .map_err(Exit::usage)?;
        }
        let entrance = Entrance {
            tls: server
                .environment
                .acceptor(config.admin.tls.as_ref())
                .map_err(cannot_start)?,
            access: Arc::new(ArcSwap::from_pointee(access)),
            listener,
        };
        let server = Arc::new(Mutex::new(server));
        let scenarios = Arc::new(Scenarios::new(&config.scenarios));
        let keeper = Arc::new(Keeper::new(&config, server.clone(), scenarios.clone()).await);
        if let Some(state) = state {
            keeper.restore(state).await;
        }
        // A full disk may pass, but a path that cannot be written would keep nothing for good.
        if let Err(error) = keeper.save().await
            && error.kind() != ErrorKind::StorageFull
        {
            return Err(Exit::Usage(format!(
                "state: the file cannot be written: {error}"
            )));
        }
        let running = Running {
            config,
            server,
            telemetry,
            scenarios,
            keeper,
            access: entrance.access.clone(),
            admin_address: entrance.listener.address,
        };
        Ok((running, entrance))
    }

    async fn announce(&self, running: &Running) {
        let server = running.server.lock().await;
        if self.logging.to_stdout {
            info!(admin = %running.admin_address, seed = server.chaos().seed, "started");
        } else {
            terminal::say(&banner(&running.config, &server, running.admin_address));
        }
    }

    fn path(&self) -> Option<PathBuf> {
        let wants_default =
            !self.empty && self.upstream.is_none() && Path::new(DEFAULT_FILE).exists();
        self.config
            .clone()
            .or_else(|| wants_default.then(|| DEFAULT_FILE.into()))
    }

    fn worker_count(&self) -> usize {
        let cores = || {
            std::thread::available_parallelism()
                .map_or(1, |cores| cores.get().min(MAX_DEFAULT_WORKERS))
        };
        self.workers.map_or_else(cores, |count| count.get().into())
    }

    /// The file's settings, with the command line's and the environment's over them.
    fn load(&self, file: Option<&Followed>) -> Result<Config, String> {
        let mut config = file
            .map(|file| Config::parse(&file.path, &file.tried))
            .transpose()
            .map_err(|error| error.to_string())?
            .unwrap_or_default();
        if file.is_none() && !self.empty {
            let proxy = ProxySpec::new(
                "default",
                self.listen.as_deref().unwrap_or(DEFAULT_LISTEN),
                self.upstream.as_deref().unwrap_or("mock"),
            );
            config
                .environment()
                .check(&proxy)
                .map_err(|invalid| format!("--{invalid}"))?;
            config.proxies.push(proxy);
        }
        if let Some(listen) = &self.listen {
            let [proxy] = &mut config.proxies[..] else {
                return Err("--listen needs a config with exactly one proxy".to_owned());
            };
            Listener::check(listen).map_err(|error| format!("--listen: {error}"))?;
            proxy.listen.clone_from(listen);
        }
        if let Some(admin) = &self.admin {
            Listener::check(admin).map_err(|error| format!("--admin: {error}"))?;
            config.admin.listen.clone_from(admin);
        }
        for text in &self.toxics {
            parse_shorthand(text)
                .map_err(|invalid| invalid.to_string())
                .and_then(|toxic| config.add_toxic(&toxic))
                .map_err(|error| {
                    format!(
                        "--toxic {}: {error}",
                        text.split(':').next().unwrap_or_default()
                    )
                })?;
        }
        config.seed = self.seed.or(config.seed);
        config.admin.read_environment()?;
        Ok(config)
    }

    async fn reload(&self, file: &mut Followed, running: &mut Running) {
        let reloaded = match file.read_again().and_then(|()| self.load(Some(file))) {
            Ok(new) => running.reload(new).await,
            Err(error) => Err(error),
        };
        let telemetry = &running.telemetry;
        telemetry.meters.reload_ok.set(u8::from(reloaded.is_ok()));
        let (action, after) = match reloaded {
            Ok(()) => {
                info!(file = %file.path.display(), "reloaded the config");
                ("config.reload", Value::Null)
            }
            Err(error) => {
                error!(
                    error,
                    "the config was not reloaded: the last good one stays"
                );
                ("config.refuse", json!({"error": error}))
            }
        };
        telemetry
            .audit
            .record(&Actor::own("config"), action, "config", Value::Null, after);
    }
}

impl Running {
    /// It has the others' toggles by the time that it is said to be ready.
    async fn join_fleet(&self) -> Result<Option<Fleet>, String> {
        let Some(client) = self.config.store_client()? else {
            return Ok(None);
        };
        let mut fleet = Fleet::new(client, self.server.clone(), self.scenarios.clone()).await;
        fleet.exchange().await;
        Ok(Some(fleet))
    }

    /// Replicas that are all started with one scenario share the first one's run.
    async fn start_scenario(&self, given: &str) -> Result<(), String> {
        let name = self
            .scenarios
            .add(Scenario::find(given, &self.config.scenarios)?);
        if self.scenarios.view(&name).is_ok_and(|view| view.running) {
            return Ok(());
        }
        let actor = Actor::own("command line");
        let server = self.server.lock().await;
        let started = self
            .scenarios
            .start(&name, Narrowing::default(), &actor, None, &server);
        started.map_err(|refusal| format!("--scenario: {refusal}"))
    }

    async fn reload(&mut self, new: Config) -> Result<(), String> {
        let access = Access::new(&new.admin, self.admin_address)?;
        if self.access.load().has_tokens() && !access.has_tokens() {
            return Err(
                "the new config has no admin token, so the file may be half written: put the \
                 token back, or restart the server to run the admin API without a token"
                    .to_owned(),
            );
        }
        self.keeper.reload(&self.config, &new).await?;
        self.access.store(Arc::new(access));
        self.config = new;
        Ok(())
    }

    async fn close(&self) {
        let analysis = self.server.lock().await.analysis.clone();
        analysis.caught_up().await;
        self.server.lock().await.upkeep();
        // A failure has been logged.
        let _ = self.keeper.save().await;
        analysis.close().await;
    }
}
