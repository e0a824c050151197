//! `toxiagent serve`.

use std::num::NonZeroU16;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use clap::Args;
use tokio::sync::Mutex;
use tokio_util::sync::CancellationToken;
use tracing::{error, info};

use super::banner::banner;
use super::exit::{Exit, Outcome};
use super::logging::Logging;
use super::signals::Signals;
use super::startup::{seed_or_random, start_workers};
use super::terminal;
use crate::admin::{self, Access};
use crate::config::{self, Config, DEFAULT_FILE};
use crate::net::Listener;
use crate::proxy::{ProxySpec, Replica, Server};
use crate::scenario::{Scenario, Scenarios};
use crate::telemetry::Extras;
use crate::toxics::parse_shorthand;

const DEFAULT_LISTEN: &str = "127.0.0.1:8080";
/// More workers than this are not started unless asked for: a sidecar has little to do.
const MAX_DEFAULT_WORKERS: usize = 4;
/// How often the config file is looked at, and idle connections and samples are tidied.
const TICK: Duration = Duration::from_millis(250);

#[derive(Args, Default)]
pub(super) struct Serve {
    /// The config file, which is reloaded when it changes [default: ./proxies.yaml, if there is
    /// one]
    #[arg(long, short, value_name = "FILE", conflicts_with_all = ["upstream", "empty"])]
    pub(super) config: Option<PathBuf>,
    /// Read no file, and run one proxy named `default`: to a URL, to `mock`, or to host:port for
    /// raw TCP
    #[arg(long, value_name = "URL")]
    pub(super) upstream: Option<String>,
    /// Where the proxy listens, if there is just one [default: 127.0.0.1:8080]
    #[arg(long, value_name = "ADDR")]
    pub(super) listen: Option<String>,
    /// Where the admin API listens [default: 127.0.0.1:8474]
    #[arg(long, value_name = "ADDR")]
    pub(super) admin: Option<String>,
    /// A toxic for every proxy that it suits, like
    /// error:status=503,toxicity=0.3,match.path=/v1/chat/*
    #[arg(long = "toxic", value_name = "SPEC")]
    pub(super) toxics: Vec<String>,
    /// A scenario to start at once: the name of one that is built in or in the config, or a file
    #[arg(long, value_name = "NAME|FILE")]
    pub(super) scenario: Option<String>,
    /// Decides every draw [default: random]
    #[arg(long, value_name = "N")]
    pub(super) seed: Option<u64>,
    /// Threads that carry traffic [default: one for each core, up to 4]
    #[arg(long, value_name = "N")]
    pub(super) workers: Option<NonZeroU16>,
    /// Read no file, and start with no proxy
    #[arg(long, conflicts_with_all = ["upstream", "listen", "toxics", "scenario"])]
    pub(super) empty: bool,
    #[command(flatten)]
    pub(super) logging: Logging,
    #[arg(skip)]
    pub(super) extras: Extras,
}

/// A config file that is being followed.
struct Followed {
    path: PathBuf,
    /// The content that was last tried, and the content at the last look.
    tried: Vec<u8>,
    seen: Vec<u8>,
}

impl Serve {
    pub(super) async fn run(self) -> Outcome {
        let mut file = self
            .path()
            .map(|path| {
                config::read_file(&path).map(|tried| Followed {
                    path,
                    seen: tried.clone(),
                    tried,
                })
            })
            .transpose()
            .map_err(Exit::usage)?;
        let mut config = self.load(file.as_ref()).map_err(Exit::Usage)?;
        let _log = self.logging.start().map_err(Exit::Usage)?;
        let mut signals = Signals::new()
            .map_err(|error| Exit::Failed(format!("cannot listen for signals: {error}")))?;

        let cannot_start = |error| Exit::Usage(format!("the admin API cannot start: {error}"));
        let address = Listener::resolve(&config.admin.listen)
            .await
            .map_err(|error| cannot_start(format!("{}: {error}", config.admin.listen)))?;
        let access = Access::new(&config.admin, address).map_err(Exit::Usage)?;
        let listener = Listener::bind(&config.admin.listen)
            .await
            .map_err(cannot_start)?;
        let workers = start_workers(self.worker_count())?;
        let server = config::start(
            &config,
            seed_or_random(config.seed)?,
            workers,
            self.extras,
            None,
        )
        .await
        .map_err(Exit::Usage)?;
        let scenarios = Arc::new(Scenarios::new(&config.scenarios));
        let seed = server.chaos().seed;
        if let Some(given) = &self.scenario {
            let name =
                scenarios.add(Scenario::find(given, &config.scenarios).map_err(Exit::Usage)?);
            scenarios
                .start(&name, &server)
                .map_err(|refusal| Exit::Usage(format!("--scenario: {refusal}")))?;
        }

        let address = listener.address;
        let text = banner(&config, &server, listener.address);
        let server = Arc::new(Mutex::new(server));
        let stopping = CancellationToken::new();
        if let Some(url) = &config.store {
            let mut replica = Replica::new(url, server.clone())
                .await
                .map_err(Exit::Usage)?;
            // So that it has the others' toggles by the time that it is said to be ready.
            replica.exchange().await;
            tokio::spawn(replica.follow());
        }
        let admin = admin::serve(
            listener,
            access,
            server.clone(),
            scenarios.clone(),
            stopping.clone(),
        )
        .await;
        if self.logging.to_stdout {
            info!(admin = %address, seed, "started");
        } else {
            terminal::say(&text);
        }

        while tokio::time::timeout(TICK, signals.stop()).await.is_err() {
            server.lock().await.upkeep();
            scenarios.upkeep();
            if let Some(file) = file.as_mut().and_then(Followed::if_changed) {
                self.reload(file, &mut config, &mut *server.lock().await)
                    .await;
                scenarios.declare(&config.scenarios);
            }
        }

        info!("shutting down: waiting for requests in progress");
        let draining = server.lock().await.drain();
        tokio::select! {
            () = draining => {}
            () = signals.stop() => {}
        }
        stopping.cancel();
        admin.shut_down(TICK).await;
        server.lock().await.analysis.close().await;
        Ok(())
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

    async fn reload(&self, file: &Followed, config: &mut Config, server: &mut Server) {
        let reloaded = match self.load(Some(file)) {
            Ok(new) => config::reload(server, config, &new)
                .await
                .map(|()| *config = new),
            Err(error) => Err(error),
        };
        match reloaded {
            Ok(()) => info!(file = %file.path.display(), "reloaded the config"),
            Err(error) => error!(
                error,
                "the config was not reloaded: the last good one stays"
            ),
        }
    }
}

impl Followed {
    /// Content counts as changed once it has been the same for two looks, so a file is not read
    /// half written.
    fn if_changed(&mut self) -> Option<&Self> {
        let content = config::read_file(&self.path).ok()?;
        let settled = std::mem::replace(&mut self.seen, content) == self.seen;
        (settled && self.seen != self.tried).then(|| {
            self.tried.clone_from(&self.seen);
            &*self
        })
    }
}
