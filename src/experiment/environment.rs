//! The environment variables that an experiment gives to the commands that it runs.

use super::context::Experiment;
use crate::config::variables;
use crate::proxy::Server;

pub(super) type Variable = (String, String);

/// These variables point the agent at a trial's proxies.
pub(super) fn for_agent(experiment: &Experiment, server: &Server) -> Vec<Variable> {
    let declared = experiment.config.proxies.iter();
    let running: Vec<_> = declared
        .filter_map(|spec| Some(server.proxy(&spec.name).ok()?.spec()))
        .collect();
    let mut variables = variables(server, &running, experiment.provider, true);
    for name in NO_PROXY {
        variables.push((name.to_owned(), bypassed_hosts()));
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
        // The mock has no address of its own.
        if !proxy.upstream.contains(':') {
            continue;
        }
        for (name, template) in &proxy.env {
            let value = if template.starts_with("{url}") {
                proxy.upstream.clone()
            } else {
                template.replace("{url}", &proxy.upstream)
            };
            variables.push((name.clone(), value));
        }
    }
    variables
}

pub(super) fn trial_number(number: u64) -> Variable {
    ("TOXIAGENT_TRIAL".to_owned(), number.to_string())
}

/// Clients differ in which spelling they read.
const NO_PROXY: [&str; 2] = ["NO_PROXY", "no_proxy"];

/// The user's own list, with loopback added so that a company's proxy does not get our traffic.
fn bypassed_hosts() -> String {
    let inherited = NO_PROXY.iter().find_map(|name| std::env::var(name).ok());
    match inherited.as_deref() {
        None | Some("") => "127.0.0.1,localhost".to_owned(),
        Some("*") => "*".to_owned(),
        Some(hosts) => format!("{hosts},127.0.0.1,localhost"),
    }
}
