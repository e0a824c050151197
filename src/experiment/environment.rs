//! The environment variables that an experiment gives to the commands that it runs.

use super::context::Experiment;
use crate::config::{LOOPBACK, NO_PROXY, list_separator, variables, with_url};
use crate::proxy::Server;
use crate::upstream::Address;

pub(super) type Variable = (String, String);

/// These variables point the agent at a trial's proxies.
pub(super) fn for_agent(experiment: &Experiment, server: &Server) -> Vec<Variable> {
    let declared = experiment.config.proxies.iter();
    let running: Vec<_> = declared
        .filter_map(|spec| Some(server.proxy(&spec.name).ok()?.spec()))
        .collect();
    let mut variables = variables(server, &running, true);
    // A forward proxy has set these, and obeys the user's own list on the agent's behalf.
    if variables.iter().all(|(name, _)| name != NO_PROXY[0]) {
        variables.extend(NO_PROXY.map(|name| (name.to_owned(), bypassed_hosts())));
    }
    // That SDK would send its traces straight to OpenAI, with the placeholder for a key.
    if variables.iter().any(|(name, _)| name == "OPENAI_API_KEY") {
        variables.push(("OPENAI_AGENTS_DISABLE_TRACING".to_owned(), "1".to_owned()));
    }
    variables
}

/// These variables point the verifier straight at the tools, so that no fault can mislead it.
pub(super) fn for_verifier(experiment: &Experiment) -> Vec<Variable> {
    let mut variables = Vec::new();
    for proxy in &experiment.config.proxies {
        // The mock and a cassette have no address of their own.
        if !Address::parse(&proxy.upstream).is_ok_and(|address| address.origin().is_some()) {
            continue;
        }
        for (name, template) in &proxy.env {
            // The upstream has the base path that follows the placeholder.
            let whole = ["{url}", "{ws_url}"]
                .into_iter()
                .find(|url| template.starts_with(url));
            let value = with_url(whole.unwrap_or(template), &proxy.upstream);
            variables.push((name.clone(), value));
        }
    }
    variables
}

pub(super) fn trial_number(number: u64) -> Variable {
    ("TOXIAGENT_TRIAL".to_owned(), number.to_string())
}

/// Puts each variable that holds a list before what this process has in it.
pub(crate) fn joined_with_inherited(mut variables: Vec<Variable>) -> Vec<Variable> {
    /// A program that is started with no `PATH` looks here.
    const DEFAULT_PATH: &str = "/usr/local/bin:/usr/bin:/bin";
    for (name, value) in &mut variables {
        let inherited = std::env::var(&*name).ok().filter(|list| !list.is_empty());
        let inherited = inherited.or_else(|| (name == "PATH").then(|| DEFAULT_PATH.to_owned()));
        if let Some((separator, inherited)) = list_separator(name).zip(inherited) {
            *value = format!("{value}{separator}{inherited}");
        }
    }
    variables
}

/// The user's own list, with loopback added so that a company's proxy does not get our traffic.
fn bypassed_hosts() -> String {
    let inherited = NO_PROXY.iter().find_map(|name| std::env::var(name).ok());
    match inherited.as_deref() {
        None | Some("") => LOOPBACK.to_owned(),
        Some("*") => "*".to_owned(),
        Some(hosts) => format!("{hosts},{LOOPBACK}"),
    }
}
