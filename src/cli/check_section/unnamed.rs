//! What the `check` section of a file that nobody has named may hold.
//!
//! Such a `./proxies.yaml` may have come with someone else's repository. So it may not have a command
//! run, send anything to another machine, get a credential, or reach a file outside its folder.

use std::path::{Component, Path};

use serde_json::Value;

use crate::cli::experiment_args::ExperimentArgs;
use crate::cli::intercept::tool_host;
use crate::cli::tools::tool_proxy;
use crate::config::{CheckSpec, DEFAULT_FILE};
use crate::settings::{Invalid, reads_variables};
use crate::upstream::{Address, HostRule};

/// A variable such as `PYTHONPATH` or `BASH_ENV` can make a program run code, whatever URL it is
/// given. One that has one of these words in its name holds an address.
const ADDRESS_WORDS: [&str; 9] = [
    "URL", "URI", "ENDPOINT", "HOST", "ADDR", "ADDRESS", "API", "BASE", "SERVER",
];

const RUNS: &str = "is a command to run";
const LEAVES: &str = "allows requests to other machines";
const OUTSIDE: &str = "names a file outside this folder";

/// A key that only a named file may have, and why.
type Refusal = (&'static str, &'static str);

/// Any variable may hold a credential, which would go to a tool, to the agent or into a message.
pub(super) fn check_variables(section: &Value) -> Result<(), Invalid> {
    let mut members = section.as_object().into_iter().flatten();
    let key = members.find(|(_, value)| reads_variables(value));
    let refusal = Invalid::new(format!(
        "reads a variable, so it is used only if you name the file: add --config {DEFAULT_FILE}"
    ));
    match key {
        Some((key, _)) => Err(refusal.at(key.as_str())),
        None if reads_variables(section) => Err(refusal),
        None => Ok(()),
    }
}

/// A key that a flag replaces does no harm.
pub(super) fn refusal(spec: &CheckSpec, args: &ExperimentArgs) -> Option<Refusal> {
    let call_tools = &spec.call_tools.0;
    let calls_tools = call_tools.iter().any(|name| name != "none");
    let playbook = spec.playbook.as_deref();
    let has_playbook = playbook.is_some_and(|name| name != Path::new("default"));
    let upstream = spec.upstream.as_deref().map(Address::parse);
    let has_server = matches!(upstream, Some(Ok(Address::Http(_))));
    let keys = [
        (
            "command",
            RUNS,
            spec.command.is_some() && args.command.is_empty(),
        ),
        (
            "verify",
            RUNS,
            spec.verify.is_some() && args.verify.is_none(),
        ),
        (
            "call_tools",
            "can make the agent run commands",
            calls_tools && args.call_tools.is_none(),
        ),
        ("live", LEAVES, spec.live && !args.live),
        ("pass_host", LEAVES, !spec.pass_host.0.is_empty()),
        (
            "upstream",
            "names a server that gets your API key",
            has_server && args.upstream.is_none(),
        ),
        (
            "playbook",
            "can name a server that gets the agent's requests",
            has_playbook && args.playbook.is_none(),
        ),
        (
            "attach",
            "names a server that gets your admin token",
            spec.attach.is_some() && args.attach.attach.is_none(),
        ),
    ];
    let refused = keys.into_iter().find(|(.., is_used)| *is_used);
    refused
        .map(|(key, why, _)| (key, why))
        .or_else(|| of_addresses(spec))
        .or_else(|| of_paths(spec))
}

fn of_addresses(spec: &CheckSpec) -> Option<Refusal> {
    let mut addresses = Vec::new();
    for proxy in spec.tool.0.iter().flat_map(|tool| tool_proxy(tool)) {
        if !proxy.env.keys().all(|name| holds_address(name)) {
            return Some((
                "tool",
                "sets a variable whose name has no word such as URL or HOST",
            ));
        }
        addresses.push(("tool", Address::parse(&proxy.upstream).ok()));
    }
    for (_, rule) in spec.tool_host.0.iter().flat_map(|host| tool_host(host)) {
        let Ok(HostRule::StandIn(address)) = HostRule::parse(&rule) else {
            return Some(("tool_host", LEAVES));
        };
        addresses.push(("tool_host", Some(address)));
    }
    let upstream = spec.upstream.as_deref().map(Address::parse);
    if let Some(Ok(cassette @ Address::Cassette(_))) = upstream {
        addresses.push(("upstream", Some(cassette)));
    }
    addresses
        .into_iter()
        .find_map(|(key, address)| match address? {
            Address::Cassette(file) if !is_inside(&file) => Some((key, OUTSIDE)),
            address if !address.is_local() => Some((key, LEAVES)),
            _ => None,
        })
}

fn holds_address(variable: &str) -> bool {
    let variable = variable.to_uppercase();
    variable
        .split('_')
        .any(|word| ADDRESS_WORDS.contains(&word))
}

fn of_paths(spec: &CheckSpec) -> Option<Refusal> {
    let reply = spec.reply.as_ref().and_then(|text| text.strip_prefix('@'));
    let paths = [
        ("known_failures", spec.known_failures.as_deref()),
        ("record", spec.record.as_deref()),
        ("workdir", spec.workdir.as_deref()),
        ("out", spec.out.as_deref()),
        ("reply", reply.map(Path::new)),
    ];
    let mut given = paths
        .into_iter()
        .filter_map(|(key, path)| Some((key, path?)));
    let (key, _) = given.find(|(_, path)| !is_inside(path))?;
    Some((key, OUTSIDE))
}

/// Whether a path, which need not exist yet, stays in the current folder once links are followed.
fn is_inside(path: &Path) -> bool {
    if path.components().any(|part| part == Component::ParentDir) {
        return false;
    }
    let Ok(here) = Path::new(".").canonicalize() else {
        return false;
    };
    let path = here.join(path);
    let existing = path
        .ancestors()
        .find(|part| part.symlink_metadata().is_ok());
    let real = existing.and_then(|part| part.canonicalize().ok());
    real.is_some_and(|real| real.starts_with(here))
}
