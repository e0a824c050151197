//! The settings in `proxies.yaml`, and their checks.

use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;
use serde_json::{Value, json};

use super::admin::AdminSpec;
use super::check::CheckSpec;
use crate::dialect::Prices;
use crate::judge::FindingsSpec;
use crate::net::{Listener, Store, StoreTls};
use crate::proxy::{Environment, ProxySpec, check_agent_header};
use crate::scenario::{Scenario, check_written_scope};
use crate::settings::{self, Document, FileError, Invalid, Within, check_unique};
use crate::telemetry::{JournalSpec, OtlpSpec, SloSpec};
use crate::toxics::{Installed, Level, ToxicSpec};
use crate::traffic::{Limits, Resources, remember_secrets_in_url};
use crate::upstream::MockSpec;

pub(crate) const DEFAULT_FILE: &str = "proxies.yaml";

const HOW_TO_GET_ONE: &str = "`toxiagent init` writes one";

pub(crate) fn read_file(path: &Path) -> Result<Vec<u8>, FileError> {
    settings::read_file(path).map_err(|error| error.or_else(HOW_TO_GET_ONE))
}

/// Whether a top-level key is for other tools. As in Compose, `x-` keys are a place to define anchors.
pub(crate) fn is_extension_key(key: &str) -> bool {
    key.starts_with("x-") || key == "$schema"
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
    /// A `redis://` or `rediss://` URL, through which replicas under `serve` act as one.
    pub(crate) store: Option<String>,
    pub(crate) store_tls: Option<StoreTls>,
    /// A file in which `serve` keeps, across a restart, what the admin API has changed.
    pub(crate) state: Option<PathBuf>,
    /// A collector that gets each attempt as a span.
    pub(crate) otlp: Option<OtlpSpec>,
    /// For each HTTP proxy that sets none.
    agent_header: Option<String>,
    /// For each proxy that uses the mock and has no script of its own.
    mock: Option<MockSpec>,
    pub(crate) proxies: Vec<ProxySpec>,
    /// With none, each HTTP proxy gets `<proxy>-attempts` and `<proxy>-calls` at 0.99.
    pub(crate) slos: Vec<SloSpec>,
    /// Beside the built-in ones. Each is a scenario, or the name of its file.
    #[schemars(with = "Vec<ScenarioOrFile>")]
    pub(crate) scenarios: Vec<Scenario>,
    /// The flags of `toxiagent check`. A server does not use them.
    // It is here for the schema. `read` leaves the section to the command line.
    #[serde(rename = "check")]
    check_section: Option<CheckSpec>,
    /// Whether the file has a list of proxies, even an empty one. One that is half written may not.
    #[serde(skip)]
    pub(super) lists_proxies: bool,
    /// Paths are relative to this.
    #[serde(skip)]
    pub(crate) base: PathBuf,
}

/// The schema of an entry of `scenarios`.
enum ScenarioOrFile {}

impl JsonSchema for ScenarioOrFile {
    fn schema_name() -> Cow<'static, str> {
        "ScenarioOrFile".into()
    }

    fn json_schema(types: &mut SchemaGenerator) -> Schema {
        json_schema!({"anyOf": [{"type": "string"}, types.subschema_for::<Scenario>()]})
    }
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema, PartialEq)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct ChaosSpec {
    /// The master switch.
    pub(crate) enabled: bool,
    pub(crate) level: Level,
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

    pub(crate) fn state_path(&self) -> Option<PathBuf> {
        Some(self.base.join(self.state.as_ref()?))
    }

    /// `None` if there is no store.
    pub(crate) fn store_client(&self) -> Result<Option<redis::Client>, String> {
        let client = |url| Store::client(url, self.store_tls.as_ref(), &self.base);
        self.store.as_deref().map(client).transpose()
    }

    pub(crate) fn check(&self) -> Result<(), Invalid> {
        self.limits.check().within("limits")?;
        self.findings.check().within("findings")?;
        self.store_client().within("store")?;
        if self.store.is_none() && self.store_tls.is_some() {
            return Err(Invalid::new("needs a `store`").at("store_tls"));
        }
        // Each save replaces the file, which would wipe out the other one's lines.
        if self.state.is_some()
            && [&self.admin.audit_file, &self.journal.file].contains(&&self.state)
        {
            return Err(Invalid::new(
                "must be another file than `journal.file` and `admin.audit_file`, since each \
                 save overwrites the state file",
            )
            .at("state"));
        }
        if let Some(otlp) = &self.otlp {
            otlp.check().within("otlp")?;
        }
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
        let environment = self.environment();
        self.admin.check(&environment).within("admin")?;
        check_unique(self.proxies.iter().map(|proxy| proxy.name.as_str())).within("proxies")?;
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
        let mut unsuited =
            Some("no proxy matches the toxic: check its `match` and `except`".to_owned());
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
            keys.retain(|key, _| !is_extension_key(key));
            // A variable that only `check` needs must not keep a server from starting.
            keys.retain(|key, _| !key.eq_ignore_ascii_case("check"));
        }
        settings::expand_variables(&mut value)?;
        check_written_tokens(&value)
            .within("tokens")
            .within("admin")?;
        let from_files = take_scenario_files(&mut value, &base).within("scenarios")?;
        let mut config = Self {
            base,
            lists_proxies: list_at(&mut value, "proxies").is_some(),
            ..settings::read(&value)?
        };
        for (index, scenario) in from_files {
            config.scenarios[index] = scenario;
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
            return Err(Invalid::new(
                "no proxy would use this section: remove it, or add a proxy with \
                 `upstream: mock` and no `mock` section of its own",
            )
            .at("mock"));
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

/// Loads the scenarios that are given as files, and leaves an empty one in the place of each.
fn take_scenario_files(config: &mut Value, base: &Path) -> Result<Vec<(usize, Scenario)>, Invalid> {
    let mut loaded = Vec::new();
    for (index, entry) in list_at(config, "scenarios")
        .into_iter()
        .flatten()
        .enumerate()
    {
        check_written_scope(entry).within(index)?;
        if let Some(file) = entry.as_str() {
            loaded.push((index, Scenario::load(&base.join(file)).within(index)?));
            *entry = json!({});
        }
    }
    Ok(loaded)
}

/// Refuses a token's `proxies` that has no value, as an empty variable leaves it. Elsewhere such a key
/// counts as absent, which here would give one team every proxy.
fn check_written_tokens(config: &Value) -> Result<(), Invalid> {
    let tokens =
        settings::member(config, "admin").and_then(|admin| settings::member(admin, "tokens"));
    let mut tokens = tokens.and_then(Value::as_array).into_iter().flatten();
    match tokens.position(|token| settings::member(token, "proxies").is_some_and(Value::is_null)) {
        Some(index) => Err(Invalid::new(
            "is empty: list the token's proxies, or remove the key to allow all proxies",
        )
        .at("proxies")
        .at(index)),
        None => Ok(()),
    }
}

/// Keys ignore case.
fn list_at<'a>(config: &'a mut Value, key: &str) -> Option<&'a mut Vec<Value>> {
    let mut members = config.as_object_mut()?.iter_mut();
    let (_, list) = members.find(|(name, _)| name.eq_ignore_ascii_case(key))?;
    list.as_array_mut()
}
