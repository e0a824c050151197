//! Makes the proxies that an experiment's trials start from, out of its flags and its config.

use std::io::{BufRead, IsTerminal};
use std::path::Path;

use indexmap::IndexSet;

use super::attach::{placeholder_for, proxies_of};
use super::exit::{Exit, Outcome};
use super::experiment_args::ExperimentArgs;
use super::terminal;
use super::tools::{ANY_PORT, cassette_url, tool_proxy, write_route};
use crate::config::{self, Config};
use crate::experiment::AttachedServer;
use crate::playbook::Playbook;
use crate::proxy::ProxySpec;
use crate::toxics::free_name;
use crate::traffic::RouteSpec;
use crate::upstream::{Address, Miss, Provider, Sign, Signer, recorded_tools};

/// What an experiment's trials start from.
pub(super) struct Staged {
    pub(super) config: Config,
    /// With `--attach`: the running server, and its proxies as they are there.
    pub(super) attached: Option<(AttachedServer, Vec<ProxySpec>)>,
}

impl ExperimentArgs {
    /// See [`AttachedServer`] for `needs_solitude`.
    pub(super) async fn stage(&self, needs_solitude: bool) -> Result<Staged, Exit> {
        let mut config = self.file_config()?;
        config.findings.deep = true;
        config.findings.max_wait = self.max_wait.or(config.findings.max_wait);
        let Some(server) = self.attach.server(needs_solitude)? else {
            self.add_proxies(&mut config).map_err(Exit::Usage)?;
            self.set_up_proxies(&mut config).map_err(Exit::Usage)?;
            config.check().map_err(Exit::usage)?;
            if config::leaves_openai_empty(&Vec::from_iter(&config.proxies)) {
                terminal::complain(
                    "note: OPENAI_BASE_URL is empty, for Azure's clients. If the agent also uses \
                     OpenAI itself, give it a proxy named `openai`, or it will miss the proxies",
                );
            }
            return Ok(Staged {
                config,
                attached: None,
            });
        };
        if !config.proxies.is_empty() {
            terminal::complain(
                "note: the running server has the proxies, so the config's are left out",
            );
        }
        let running = proxies_of(&server).await?;
        let writes = self.write_routes().map_err(Exit::Usage)?;
        config.proxies = running
            .iter()
            .map(|proxy| placeholder_for(proxy, &writes))
            .collect();
        Ok(Staged {
            config,
            attached: Some((server, running)),
        })
    }

    /// A trial has the tools' proxies, the model's, those of `--config`, the mock for every other
    /// provider, and proxies for URLs in the code and for standard input.
    fn add_proxies(&self, config: &mut Config) -> Result<(), String> {
        let has_model = config.proxies.iter().any(ProxySpec::is_for_model);
        if self.provider.is_some() && self.upstream.is_none() && has_model {
            return Err("--provider: give the config's proxy a `provider` key instead".to_owned());
        }
        let tools = self.tools.iter().map(|tool| tool_proxy(tool));
        let tools: Vec<_> = tools
            .collect::<Result<_, _>>()
            .map_err(|error| format!("--tool: {error}"))?;
        let proxies = &mut config.proxies;
        proxies.retain(|proxy| tools.iter().all(|tool| tool.name != proxy.name));
        let after_tools = tools.len();
        proxies.splice(..0, tools);
        let new_proxy = |name: &str, upstream: &str, proxies: &[ProxySpec]| {
            let is_taken = |name: &str| proxies.iter().any(|proxy| proxy.name == name);
            ProxySpec::new(&free_name(name.to_owned(), is_taken), ANY_PORT, upstream)
        };

        let model = self
            .upstream
            .as_deref()
            .map(|upstream| self.model_upstream(upstream));
        let model = model
            .transpose()
            .map_err(|error| format!("--upstream: {error}"))?;
        if let Some(model) = &model {
            let mut proxy = self.for_provider(new_proxy("model", model, proxies));
            proxy.is_preferred = true;
            proxies.insert(after_tools, proxy);
            proxies.push(new_proxy("mock", "mock", proxies));
        } else {
            proxies.push(self.for_provider(new_proxy("model", "mock", proxies)));
        }

        if !proxies.iter().any(ProxySpec::is_stdio) {
            proxies.push(new_proxy("stdio", "stdio", proxies));
        }
        if self.intercept.is_wanted() && !proxies.iter().any(ProxySpec::is_forward) {
            proxies.push(new_proxy("forward", "forward", proxies));
        }
        if let Some(forward) = proxies.iter_mut().find(|proxy| proxy.is_forward())
            && self.intercept.is_wanted()
        {
            self.intercept
                .add_hosts(forward, model.as_deref(), self.provider)?;
        }
        if let Some(Ok(Address::Cassette(file))) = model.as_deref().map(Address::parse) {
            play_recorded_tools(&file, proxies)?;
        }
        Ok(())
    }

    /// AWS would refuse a signature that was made for the proxy's address, so the proxy signs again.
    fn for_provider(&self, mut proxy: ProxySpec) -> ProxySpec {
        proxy.provider = self.provider;
        let Ok(upstream @ Address::Http(_)) = Address::parse(&proxy.upstream) else {
            return proxy;
        };
        if !proxy.provider_at(&upstream).is_some_and(Provider::is_aws) {
            return proxy;
        }
        match Signer::from_environment() {
            Ok(_) => proxy.sign = Some(Sign::Aws),
            Err(_) if upstream.is_local() || self.intercept.is_wanted() => {}
            Err(need) => terminal::complain(&format!(
                "note: the proxy invalidates AWS signatures, so only requests with a bearer \
                 key will work. Add --intercept, or let the proxy sign the requests, which \
                 {need}"
            )),
        }
        proxy
    }

    fn write_routes(&self) -> Result<Vec<RouteSpec>, String> {
        let route_of = |write: &String| {
            write_route(write).map_err(|error| format!("--write {write}: {error}"))
        };
        self.writes.iter().map(route_of).collect()
    }

    fn set_up_proxies(&self, config: &mut Config) -> Result<(), String> {
        let writes = self.write_routes()?;
        let is_live = |upstream: &str| matches!(Address::parse(upstream), Ok(Address::Http(_)));
        if self.upstream.as_deref().is_some_and(is_live)
            && self.record.is_none()
            && (self.reply.is_some() || self.call_tools.is_some())
        {
            return Err(
                "--reply and --call-tools are for the mock, so they cannot be used with a \
                 live --upstream"
                    .to_owned(),
            );
        }
        for proxy in &mut config.proxies {
            proxy.listen = ANY_PORT.to_owned();
            if proxy.is_tcp() {
                continue;
            }
            proxy.routes.splice(..0, writes.iter().cloned());
            proxy.on_miss = Miss::Improvise;
            // The mock also answers for a model whose cassette lacks a request.
            if proxy.is_for_model() || proxy.is_forward() {
                let mock = proxy.mock.get_or_insert_default();
                mock.answer.clone_from(&self.reply);
                mock.call_tools = self.call_tools.clone().or(mock.call_tools.take());
            }
        }
        Ok(())
    }

    fn model_upstream(&self, upstream: &str) -> Result<String, String> {
        match Address::parse(upstream)? {
            Address::Tcp(_) | Address::Forward | Address::Stdio => {
                Err("write it with http:// or https://".to_owned())
            }
            Address::Cassette(file) => Ok(cassette_url(&file)),
            address
                if !address.is_local() && self.provider.or(Provider::at(&address)).is_none() =>
            {
                Err(
                    "the host is not a known provider's, so toxiagent cannot tell which API \
                     key may be sent there: name the provider with --provider, such as \
                     `--provider openai`"
                        .to_owned(),
                )
            }
            _ => Ok(upstream.to_owned()),
        }
    }

    pub(super) fn names_real_host(&self) -> bool {
        self.intercept.names_real_host()
    }

    /// Many trials may cost money, or do real work many times.
    pub(super) fn confirm(&self, staged: &Staged) -> Outcome {
        let running = staged.attached.as_ref().map(|(_, proxies)| proxies);
        let fallbacks = self
            .playbook
            .iter()
            .filter_map(|file| Playbook::load(file, Path::new("")).ok())
            .flat_map(|playbook| playbook.spec.rules);
        let addresses = running
            .unwrap_or(&staged.config.proxies)
            .iter()
            .flat_map(ProxySpec::addresses)
            .chain(fallbacks.filter_map(|rule| Address::parse(&rule.upstream?).ok()));
        let mut confirmed = self.shared.confirmed.lock();
        let remote: IndexSet<_> = addresses
            .filter(|address| !address.is_local())
            .map(|address| address.to_string())
            .filter(|address| !confirmed.contains(address))
            .collect();
        if remote.is_empty() || self.live {
            return Ok(());
        }
        let how = match self.record {
            Some(_) => "the real requests of one healthy run",
            None => "real requests, some of them many times,",
        };
        let remote = Vec::from_iter(remote);
        let warning = format!("This sends {how} to {}.", remote.join(", "));
        if !std::io::stdin().is_terminal() {
            return Err(Exit::Usage(format!("{warning} Add --live to go on.")));
        }
        terminal::complain(&format!("{warning} Go on? [y/N]"));
        let answer = std::io::stdin()
            .lock()
            .lines()
            .next()
            .and_then(Result::ok)
            .unwrap_or_default();
        if matches!(answer.trim().to_lowercase().as_str(), "y" | "yes") {
            confirmed.extend(remote);
            Ok(())
        } else {
            Err(Exit::usage("nothing was run"))
        }
    }
}

/// An MCP server on standard input has no flag that could name its cassette, so the model's plays it.
fn play_recorded_tools(file: &Path, proxies: &mut [ProxySpec]) -> Result<(), String> {
    for tool in recorded_tools(file)? {
        match proxies.iter_mut().find(|proxy| proxy.name == tool.proxy) {
            Some(proxy) if proxy.is_stdio() => proxy.plays = Some(file.to_owned()),
            Some(_) => {}
            None => terminal::complain(&format!(
                "note: the cassette also has a tool's replies: to play them, add --tool {}={}",
                tool.proxy.to_uppercase(),
                cassette_url(file)
            )),
        }
    }
    Ok(())
}
