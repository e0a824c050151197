//! The flags that give an experiment a forward proxy, for URLs that are written in the agent's code.

use std::collections::BTreeMap;

use clap::Args;

use super::tools::cassette_url;
use crate::net::is_loopback;
use crate::proxy::ProxySpec;
use crate::upstream::{Address, HostPattern, HostRule, Provider};

#[derive(Args, Clone)]
pub(super) struct InterceptArgs {
    /// Intercept requests to URLs that are hard-coded in the agent, by setting HTTPS_PROXY. The
    /// mock or --upstream answers for known model providers. Other hosts are refused, unless
    /// --tool-host or --pass-host names them
    #[arg(long)]
    pub(super) intercept: bool,
    /// Intercept a tool's host, and send its requests to URL. With no URL they go to the real host,
    /// which needs --live. Repeatable
    #[arg(long = "tool-host", value_name = "HOST[=URL]")]
    pub(super) tool_hosts: Vec<String>,
    /// Turn on --intercept, but let this host's traffic through untouched
    #[arg(long = "pass-host", value_name = "HOST", value_delimiter = ',', value_parser = HostPattern::parse)]
    pub(super) pass_hosts: Vec<HostPattern>,
}

impl InterceptArgs {
    pub(super) fn is_wanted(&self) -> bool {
        self.intercept || !self.tool_hosts.is_empty() || !self.pass_hosts.is_empty()
    }

    pub(super) fn names_real_host(&self) -> bool {
        let mut named = self.tool_hosts.iter().flat_map(|text| tool_host(text));
        named.any(|(_, rule)| HostRule::parse(&rule) == Ok(HostRule::Real))
    }

    /// Adds the hosts to a forward proxy. The flags' hosts win over the proxy's own, and those over
    /// the providers'. `model` is `--upstream`.
    pub(super) fn add_hosts(
        &self,
        proxy: &mut ProxySpec,
        model: Option<&str>,
        provider: Option<&Provider>,
    ) -> Result<(), String> {
        let mut hosts = model_hosts(model, provider);
        for (host, rule) in std::mem::take(&mut proxy.hosts) {
            hosts.insert(HostPattern::parse(&host)?.to_string(), rule);
        }
        let mut named = BTreeMap::new();
        let passed = self
            .pass_hosts
            .iter()
            .map(|host| Ok((host.to_string(), HostRule::PASS.to_owned())));
        for entry in self
            .tool_hosts
            .iter()
            .map(|text| tool_host(text))
            .chain(passed)
        {
            let (host, rule) = entry.map_err(|error| format!("--tool-host: {error}"))?;
            if named
                .insert(host.clone(), rule.clone())
                .is_some_and(|other| other != rule)
            {
                return Err(format!(
                    "{host} is given twice with --tool-host or --pass-host: keep one"
                ));
            }
        }
        hosts.extend(named);
        // Clients now send all that is for such a name here, even if it is for a trial's own proxy.
        let listed: Vec<_> = hosts
            .keys()
            .flat_map(|host| HostPattern::parse(host))
            .collect();
        for name in listed
            .iter()
            .map(HostPattern::name)
            .filter(|name| is_loopback(name))
        {
            hosts
                .entry(name.to_owned())
                .or_insert_with(|| HostRule::PASS.to_owned());
        }
        proxy.hosts = hosts;
        Ok(())
    }
}

/// A key goes only to the host that it was sent to, or to the server that the user has named for that
/// host's provider. So every other provider gets the mock.
fn model_hosts(model: Option<&str>, given: Option<&Provider>) -> BTreeMap<String, String> {
    let address = model.and_then(|model| Address::parse(model).ok());
    let everywhere = model.filter(|_| matches!(address, Some(Address::Cassette(_))));
    let default = everywhere.unwrap_or("mock");
    let mut hosts: BTreeMap<_, _> = Provider::model_hosts()
        .map(|host| (host, default.to_owned()))
        .collect();
    let Some((model, address)) = model.zip(address) else {
        return hosts;
    };
    let Some(own) = address.origin().and_then(|origin| origin.host()) else {
        return hosts;
    };
    let own = own.to_ascii_lowercase();
    let covers_own =
        |host: &String| HostPattern::parse(host).is_ok_and(|host| host.matches(&own, None));
    if hosts.keys().any(covers_own) {
        // One provider is no stand-in for another, even if it copies that one's API.
        hosts.insert(own, HostRule::REAL.to_owned());
    } else {
        let of_provider = given.unwrap_or(Provider::usual()).hosts();
        hosts.extend(of_provider.map(|host| (host, model.to_owned())));
    }
    hosts
}

/// Gives the host and its rule.
pub(super) fn tool_host(text: &str) -> Result<(String, String), String> {
    let (host, rule) = text.split_once('=').unwrap_or((text, HostRule::REAL));
    let pattern =
        HostPattern::parse(host).map_err(|error| format!("the part before any `=` {error}"))?;
    if is_loopback(pattern.name()) && pattern.to_string() == pattern.name() {
        return Err(format!(
            "{pattern} without a port would intercept every local server: add the tool's port, \
             like {pattern}:9000"
        ));
    }
    let rule = match HostRule::parse(rule).map_err(|error| format!("{pattern}: {error}"))? {
        HostRule::StandIn(Address::Cassette(file)) => cassette_url(&file),
        _ => rule.trim().to_owned(),
    };
    Ok((pattern.to_string(), rule))
}
