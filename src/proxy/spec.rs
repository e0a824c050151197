//! A proxy as it is written, in the config file and in the admin API alike.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use http::HeaderName;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, de};
use serde_json::Value;

use crate::dialect::DialectName;
use crate::net::Protocol;
use crate::net::tls::UpstreamTls;
use crate::playbook::{self, Playbook};
use crate::settings::{self, Invalid, is_default};
use crate::toxics::{ToxicSpec, free_name};
use crate::traffic::{RouteSpec, is_secret_name};
use crate::upstream::{Address, HostRule, Miss, MockSpec, Provider, Sign};

#[derive(Clone, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ProxySpec {
    pub(crate) name: String,
    /// `host:port`. Port 0 takes a free one.
    #[serde(default)]
    pub(crate) listen: String,
    /// `https://host/path`, `http://host:port`, `mock`, `cassette://FILE`, `forward` for a forward
    /// proxy, `stdio` for `toxiagent mcp`, or `host:port` for raw TCP.
    pub(crate) upstream: String,
    /// The hosts that a forward proxy serves, each with `real`, `pass`, `mock`, a URL or a cassette.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) hosts: BTreeMap<String, String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) websocket: Websocket,
    #[serde(default = "settings::yes")]
    pub(crate) enabled: bool,
    /// A cassette to append the upstream's replies to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) record: Option<PathBuf>,
    /// It records for an experiment, and so records a reply whole though a toxic cuts it.
    #[serde(skip)]
    pub(crate) records_whole: bool,
    #[serde(skip)]
    pub(crate) on_miss: Miss,
    /// A cassette that answers in place of each of its upstreams.
    #[serde(skip)]
    pub(crate) plays: Option<PathBuf>,
    /// A playbook's file, or `default`, by which the proxy retries for its clients.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) playbook: Option<PathBuf>,
    /// In place of a file.
    #[serde(skip)]
    pub(crate) loaded_playbook: Option<Arc<Playbook>>,
    /// Serve HTTPS.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) tls: Option<Tls>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) upstream_tls: Option<UpstreamTls>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) upstream_protocol: Protocol,
    /// Whose API the upstream speaks, where neither its host nor the proxy's name says so.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) provider: Option<&'static Provider>,
    /// It is an experiment's `--upstream`, and gets every provider's variables that it can serve.
    #[serde(skip)]
    pub(crate) is_preferred: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) sign: Option<Sign>,
    /// The dialect of every POST, where paths do not show it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) dialect: Option<DialectName>,
    /// The header that names the agent. By default `x-agent-id`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) agent_header: Option<String>,
    /// The variables that point an agent at this proxy. `{url}` stands for its address, and
    /// `{ws_url}` for the same as a WebSocket's.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) env: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) mock: Option<MockSpec>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) routes: Vec<RouteSpec>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) toxics: Vec<ToxicSpec>,
}

/// What becomes of a request to open a WebSocket.
#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Websocket {
    #[default]
    Tunnel,
    /// It gets a 426, on which a client of the Responses API turns to HTTP.
    Refuse,
}

#[derive(Clone, Debug, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Tls {
    /// Use the files in `certs/`, and make them if they are missing.
    Auto,
    #[serde(untagged)]
    Files(TlsFiles),
}

#[derive(Clone, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct TlsFiles {
    pub(super) cert: PathBuf,
    pub(super) key: PathBuf,
}

impl ProxySpec {
    pub(crate) fn new(name: &str, listen: &str, upstream: &str) -> Self {
        Self {
            name: name.to_owned(),
            listen: listen.to_owned(),
            upstream: upstream.to_owned(),
            enabled: true,
            record: None,
            hosts: BTreeMap::new(),
            websocket: Websocket::Tunnel,
            records_whole: false,
            on_miss: Miss::Refuse,
            plays: None,
            playbook: None,
            loaded_playbook: None,
            tls: None,
            upstream_tls: None,
            upstream_protocol: Protocol::Auto,
            provider: None,
            is_preferred: false,
            sign: None,
            dialect: None,
            agent_header: None,
            env: BTreeMap::new(),
            mock: None,
            routes: Vec::new(),
            toxics: Vec::new(),
        }
    }

    /// Gives each toxic that has no name its default one, with a suffix if that is taken.
    pub(crate) fn name_toxics(&mut self) {
        let mut taken: std::collections::HashSet<_> =
            self.toxics.iter().map(|toxic| toxic.name.clone()).collect();
        for toxic in self.toxics.iter_mut().filter(|toxic| toxic.name.is_empty()) {
            toxic.name = free_name(toxic.default_name(), |name| taken.contains(name));
            taken.insert(toxic.name.clone());
        }
    }

    pub(crate) fn is_tcp(&self) -> bool {
        matches!(Address::parse(&self.upstream), Ok(Address::Tcp(_)))
    }

    pub(crate) fn is_forward(&self) -> bool {
        matches!(Address::parse(&self.upstream), Ok(Address::Forward))
    }

    pub(crate) fn is_stdio(&self) -> bool {
        matches!(Address::parse(&self.upstream), Ok(Address::Stdio))
    }

    /// Whether it is a model's, and not a tool's.
    pub(crate) fn is_for_model(&self) -> bool {
        let declares = |provider: &Provider| self.env.contains_key(provider.first_variable());
        !self.is_tcp()
            && !self.is_forward()
            && !self.is_stdio()
            && (self.env.is_empty() || Provider::all().iter().any(declares))
    }

    /// Whose API one of its upstreams speaks, if anything says so.
    pub(crate) fn provider_at(&self, upstream: &Address) -> Option<&'static Provider> {
        let by_name = || Provider::named(&self.name).ok();
        self.provider
            .or_else(|| Provider::at(upstream))
            .or_else(by_name)
    }

    pub(crate) fn uses_mock(&self) -> bool {
        self.addresses().any(|address| address == Address::Mock)
    }

    pub(crate) fn uses_https(&self) -> bool {
        self.addresses()
            .any(|address| matches!(address, Address::Http(url) if url.is_https()))
    }

    /// The files that it makes the proxy read or write, with the key that names each.
    pub(crate) fn files(&self) -> Vec<(&'static str, PathBuf)> {
        let own = self.tls.as_ref().and_then(|tls| {
            if let Tls::Files(files) = tls {
                Some(files)
            } else {
                None
            }
        });
        let upstream = self.upstream_tls.clone().unwrap_or_default();
        let named = [
            ("tls.cert", own.map(|files| files.cert.clone())),
            ("tls.key", own.map(|files| files.key.clone())),
            ("upstream_tls.ca", upstream.ca),
            ("upstream_tls.cert", upstream.cert),
            ("upstream_tls.key", upstream.key),
            ("record", self.record.clone()),
            (
                "playbook",
                self.playbook
                    .clone()
                    .filter(|file| file != Path::new(playbook::DEFAULT)),
            ),
        ];
        let cassettes = self.addresses().map(|address| {
            (
                "upstream",
                if let Address::Cassette(file) = address {
                    Some(file)
                } else {
                    None
                },
            )
        });
        named
            .into_iter()
            .chain(cassettes)
            .filter_map(|(key, file)| Some((key, file?)))
            .collect()
    }

    /// Refuses keys that this kind of upstream would leave unused.
    pub(super) fn check_keys_apply(&self) -> Result<(), Invalid> {
        const NEEDS_HTTP: &str =
            "needs HTTP, but the proxy is raw TCP: write its upstream with http:// or https://";
        let uses_network = self
            .addresses()
            .any(|address| matches!(address, Address::Http(_)));
        let unused = [
            ("tls", self.tls.is_some() && self.is_tcp(), NEEDS_HTTP),
            ("record", self.record.is_some() && self.is_tcp(), NEEDS_HTTP),
            (
                "playbook",
                self.playbook.is_some() && self.is_tcp(),
                NEEDS_HTTP,
            ),
            (
                "dialect",
                self.dialect.is_some() && self.is_tcp(),
                NEEDS_HTTP,
            ),
            (
                "agent_header",
                self.agent_header.is_some() && self.is_tcp(),
                NEEDS_HTTP,
            ),
            (
                "routes",
                !self.routes.is_empty() && self.is_tcp(),
                NEEDS_HTTP,
            ),
            (
                "websocket",
                self.websocket != Websocket::Tunnel && (self.is_tcp() || self.is_stdio()),
                "needs a proxy that carries HTTP",
            ),
            (
                "hosts",
                !self.hosts.is_empty() && !self.is_forward(),
                "needs `upstream: forward`",
            ),
            (
                "upstream",
                self.hosts.is_empty() && self.is_forward(),
                "a forward proxy serves only the hosts that it lists: add `hosts`, like \
                 `hosts: {api.openai.com: real}`",
            ),
            (
                "tls",
                self.tls.is_some() && (self.is_forward() || self.is_stdio()),
                "is for a reverse proxy: this kind of proxy is reached over plain HTTP",
            ),
            (
                "mock",
                self.mock.is_some() && !self.uses_mock() && self.on_miss != Miss::Improvise,
                "needs `upstream: mock`",
            ),
            (
                "upstream_tls",
                self.upstream_tls.is_some() && !self.uses_https(),
                "needs an https:// upstream",
            ),
            (
                "sign",
                self.sign.is_some() && !uses_network,
                "needs an http:// or https:// upstream",
            ),
            (
                "provider",
                self.provider.is_some() && !self.is_for_model(),
                "is for a reverse proxy in front of a model, whose `env` is empty or has the \
                 provider's own variable",
            ),
            (
                "upstream_protocol",
                self.upstream_protocol != Protocol::Auto && !uses_network,
                "needs an http:// or https:// upstream",
            ),
        ];
        if let Some((key, _, reason)) = unused.iter().find(|(_, is_unused, _)| *is_unused) {
            return Err(Invalid::new(*reason).at(*key));
        }
        let is_variable = |name: &str| {
            name.starts_with(|c: char| !c.is_ascii_digit())
                && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        };
        match self.env.keys().find(|name| !is_variable(name)) {
            Some(name) => Err(Invalid::new(
                "is not a variable's name: use letters, digits and `_`",
            )
            .at(name.as_str())
            .at("env")),
            None => Ok(()),
        }
    }

    /// Where the requests that it reads may go. A `real` host's address is its pattern.
    pub(crate) fn addresses(&self) -> impl Iterator<Item = Address> {
        let of_hosts =
            self.hosts
                .iter()
                .filter_map(|(host, rule)| match HostRule::parse(rule).ok()? {
                    HostRule::Real => Address::parse(&format!("https://{}", host.trim())).ok(),
                    HostRule::Pass => None,
                    HostRule::StandIn(address) => Some(address),
                });
        let of_routes = self
            .routes
            .iter()
            .filter_map(|route| route.upstream.as_ref());
        std::iter::once(&self.upstream)
            .chain(of_routes)
            .filter_map(|text| Address::parse(text).ok())
            .chain(of_hosts)
    }
}

/// An agent's name goes into the journal, so it cannot come from a header that holds a credential.
pub(crate) fn check_agent_header(name: &str) -> Result<HeaderName, Invalid> {
    let header = match HeaderName::try_from(name) {
        _ if is_secret_name(name) && !name.to_ascii_lowercase().ends_with("-id") => {
            Err("may hold a credential, which must not be recorded: use another header")
        }
        Ok(header) => Ok(header),
        Err(_) => Err("is not a valid header name"),
    };
    header.map_err(|reason| Invalid::new(format!("`{name}` {reason}")).at("agent_header"))
}

impl<'de> Deserialize<'de> for Tls {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match Value::deserialize(deserializer)? {
            Value::String(word) if word.eq_ignore_ascii_case("auto") => Ok(Self::Auto),
            files @ Value::Object(_) => settings::read(&files)
                .map(Self::Files)
                .map_err(de::Error::custom),
            _ => Err(de::Error::custom(
                "write `auto`, or `{cert: FILE, key: FILE}`",
            )),
        }
    }
}
