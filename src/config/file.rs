//! The settings in `proxies.yaml`, and their checks.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::dialect::Prices;
use crate::judge::FindingsSpec;
use crate::net::Listener;
use crate::proxy::{Environment, ProxySpec, check_agent_header};
use crate::scenario::Scenario;
use crate::settings::{self, Document, FileError, Invalid, Within, check_unique};
use crate::telemetry::{JournalSpec, SloSpec};
use crate::toxics::{Installed, Level, ToxicSpec};
use crate::traffic::{Limits, Resources, remember_secret, remember_secrets_in_url};
use crate::upstream::MockSpec;

pub(crate) const DEFAULT_FILE: &str = "proxies.yaml";

pub(crate) const DEFAULT_ADMIN: &str = "127.0.0.1:8474";

const HOW_TO_GET_ONE: &str = "`toxiagent init` writes one";

pub(crate) fn read_file(path: &Path) -> Result<Vec<u8>, FileError> {
    settings::read_file(path).map_err(|error| error.or_else(HOW_TO_GET_ONE))
}

/// The settings of a toxiagent server.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq)]
#[serde(default, deny_unknown_fields)]
#[schemars(title = "proxies.yaml", extend("patternProperties" = {"^(x-|\\$schema$)": true}))]
pub(crate) struct Config {
    /// Decides every draw. By default a random one, which `serve` prints.
    pub(crate) seed: Option<u64>,
    pub(crate) admin: AdminSpec,
    pub(crate) chaos: ChaosSpec,
    pub(crate) limits: Limits,
    pub(crate) journal: JournalSpec,
    pub(crate) findings: FindingsSpec,
    pub(crate) prices: Prices,
    /// A `redis://` URL, through which replicas under `serve` share their toxics and usage limits.
    pub(crate) store: Option<String>,
    /// For each HTTP proxy that sets none.
    agent_header: Option<String>,
    /// For each proxy that uses the mock and has no script of its own.
    mock: Option<MockSpec>,
    pub(crate) proxies: Vec<ProxySpec>,
    /// With none, each HTTP proxy gets `<proxy>-attempts` and `<proxy>-calls` at 0.99.
    pub(crate) slos: Vec<SloSpec>,
    /// Beside the built-in ones.
    pub(crate) scenarios: Vec<Scenario>,
    /// Paths are relative to this.
    #[serde(skip)]
    pub(crate) base: PathBuf,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, PartialEq)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct AdminSpec {
    pub(crate) listen: String,
    /// The bearer token that callers must send.
    pub(crate) token: Option<String>,
    /// Allow listening beyond loopback with no token.
    pub(crate) open: bool,
    /// More host names by which the API may be called.
    pub(crate) hosts: Vec<String>,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema, PartialEq)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct ChaosSpec {
    /// The master switch.
    pub(crate) enabled: bool,
    pub(crate) level: Level,
}

impl Default for AdminSpec {
    fn default() -> Self {
        Self {
            listen: DEFAULT_ADMIN.to_owned(),
            token: None,
            open: false,
            hosts: Vec::new(),
        }
    }
}

impl AdminSpec {
    /// Lets the variables override the file.
    pub(crate) fn read_environment(&mut self) -> Result<(), String> {
        let variable = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
        self.token = variable("TOXIAGENT_ADMIN_TOKEN").or(self.token.take());
        self.open = match variable("TOXIAGENT_ADMIN_OPEN")
            .map(|value| value.to_ascii_lowercase())
            .as_deref()
        {
            None => self.open,
            Some("1" | "true" | "yes" | "on") => true,
            Some("0" | "false" | "no" | "off") => false,
            Some(_) => return Err("TOXIAGENT_ADMIN_OPEN must be 1 or 0".to_owned()),
        };
        Ok(())
    }
}

impl Default for ChaosSpec {
    fn default() -> Self {
        Self {
            enabled: true,
            level: Level::default(),
        }
    }
}

impl Config {
    /// Reads and checks the content of the file at `path`.
    pub(crate) fn parse(path: &Path, bytes: &[u8]) -> Result<Self, FileError> {
        let base = path.parent().unwrap_or(Path::new("")).to_owned();
        Document::parse(path, bytes)
            .map_err(|error| error.or_else(HOW_TO_GET_ONE))?
            .read(|value| match value {
                Value::Array(list) => Self::read_toxiproxy_list(list, base),
                value => Self::read(value, base, "127.0.0.1:0"),
            })
    }

    pub(crate) fn environment(&self) -> Environment {
        Environment {
            resources: Arc::new(Resources::new(self.limits.clone())),
            base: self.base.clone(),
            workers: None,
            interception: None,
        }
    }

    pub(crate) fn check(&self) -> Result<(), Invalid> {
        self.limits.check().within("limits")?;
        self.findings.check().within("findings")?;
        self.store
            .as_deref()
            .map(crate::net::Store::client)
            .transpose()
            .within("store")?;
        check_unique(self.scenarios.iter().map(|scenario| scenario.name.as_str()))
            .within("scenarios")?;
        self.scenarios
            .iter()
            .enumerate()
            .try_for_each(|(index, scenario)| scenario.check().within(index))
            .within("scenarios")?;
        if let Some(model) = self.prices.negative() {
            return Err(Invalid::new("a price cannot be below 0")
                .at(model)
                .at("prices"));
        }
        Listener::check(&self.admin.listen)
            .within("listen")
            .within("admin")?;
        check_unique(self.proxies.iter().map(|proxy| proxy.name.as_str())).within("proxies")?;
        let environment = self.environment();
        let mut addresses =
            std::collections::HashMap::from([(self.admin.listen.as_str(), "the admin API")]);
        for (index, proxy) in self.proxies.iter().enumerate() {
            let mut check = || {
                Listener::check(&proxy.listen).within("listen")?;
                match proxy
                    .enabled
                    .then(|| addresses.insert(&proxy.listen, &proxy.name))
                    .flatten()
                {
                    Some(other) if !proxy.listen.ends_with(":0") => Err(Invalid::new(format!(
                        "{other} listens there too: use another port"
                    ))
                    .at("listen")),
                    _ => environment.check(proxy),
                }
            };
            check().within(index).within("proxies")?;
        }
        check_unique(self.slos.iter().map(|slo| slo.name.as_str())).within("slos")?;
        self.slos
            .iter()
            .enumerate()
            .try_for_each(|(index, slo)| slo.check().within(index))
            .within("slos")
    }

    /// Adds a toxic to every proxy that it suits.
    pub(crate) fn add_toxic(&mut self, toxic: &ToxicSpec) -> Result<(), String> {
        let on_tcp = Installed::new(toxic.clone(), None)
            .map_err(|invalid| invalid.to_string())?
            .check_for_tcp();
        let mut unsuited = Some("no proxy matches it".to_owned());
        let reached = self
            .proxies
            .iter_mut()
            .filter(|proxy| toxic.reaches_proxy(&proxy.name));
        for proxy in reached {
            if let (true, Err(invalid)) = (proxy.is_tcp(), &on_tcp) {
                unsuited = unsuited.and(Some(invalid.message.clone()));
            } else if proxy.toxics.iter().any(|other| other.name == toxic.name) {
                return Err(format!(
                    "the proxy `{}` has a toxic named `{}` already",
                    proxy.name, toxic.name
                ));
            } else {
                proxy.toxics.push(toxic.clone());
                proxy.name_toxics();
                unsuited = None;
            }
        }
        unsuited.map_or(Ok(()), Err)
    }

    /// Toxiproxy's config file is a bare list of proxies, often saved from its API with the stray
    /// `Logger` key.
    fn read_toxiproxy_list(mut list: Vec<Value>, base: PathBuf) -> Result<Self, Invalid> {
        for proxy in list.iter_mut().filter_map(Value::as_object_mut) {
            proxy.shift_remove("Logger");
        }
        Self::read(json!({"proxies": list}), base, ":0").map_err(|mut invalid| {
            invalid.path.drain(..invalid.path.len().min(1));
            invalid
        })
    }

    fn read(mut value: Value, base: PathBuf, default_listen: &str) -> Result<Self, Invalid> {
        if let Value::Object(keys) = &mut value {
            // As in Compose, `x-` keys are a place to define anchors.
            keys.retain(|key, _| !key.starts_with("x-") && key != "$schema");
        }
        settings::expand_variables(&mut value)?;
        let mut config = Self {
            base,
            ..settings::read(&value)?
        };
        if let Some(token) = &config.admin.token {
            remember_secret(token);
        }
        if let Some(url) = &config.store {
            remember_secrets_in_url(url);
        }
        config
            .agent_header
            .as_deref()
            .map(check_agent_header)
            .transpose()?;
        if config.mock.is_some()
            && !config
                .proxies
                .iter()
                .any(|proxy| proxy.uses_mock() && proxy.mock.is_none())
        {
            return Err(
                Invalid::new("no proxy would use it: give one `upstream: mock`").at("mock"),
            );
        }
        for proxy in &mut config.proxies {
            proxy.name_toxics();
            if proxy.listen.is_empty() {
                proxy.listen = default_listen.to_owned();
            }
            proxy.mock = proxy
                .mock
                .take()
                .or_else(|| config.mock.clone().filter(|_| proxy.uses_mock()));
            proxy.agent_header = proxy
                .agent_header
                .take()
                .or_else(|| config.agent_header.clone().filter(|_| !proxy.is_tcp()));
        }
        config.check()?;
        Ok(config)
    }
}
