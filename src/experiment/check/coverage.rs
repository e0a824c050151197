//! What a check has tested, and what it has not.

use std::collections::BTreeSet;

use indexmap::{IndexMap, IndexSet};

use super::rounds::Rounds;
use super::targets;
use crate::experiment::baseline::Baseline;
use crate::experiment::context::{Experiment, is_for_tool};
use crate::experiment::results::{Coverage, Faulted, UntestedSteps};
use crate::judge::Verdict;
use crate::traffic::Obstacle;
use crate::upstream::Address;

pub(super) fn of(rounds: &Rounds<'_>) -> Coverage {
    let mut places = IndexMap::<_, IndexSet<_>>::new();
    for tried in rounds
        .tried
        .iter()
        .filter(|tried| tried.judged.verdict >= Verdict::Pass)
    {
        let planned = tried.plan.last();
        let place = (&planned.proxy, &planned.route, &planned.tool);
        places
            .entry(place)
            .or_default()
            .insert(planned.fault.clone());
    }

    let mut untested_hosts = IndexSet::new();
    for proxy in &rounds.experiment.config.proxies {
        let is_faulted = places.keys().any(|(name, ..)| ***name == *proxy.name);
        let is_model = proxy.is_for_model();
        let is_used = proxy.is_tcp()
            || is_for_tool(proxy)
            || (is_model && rounds.has_seen(&proxy.name) && !proxy.uses_mock());
        if is_used && !is_faulted {
            untested_hosts
                .extend(Address::parse(&proxy.upstream).map(|address| address.without_query()));
        }
    }

    let experiment = rounds.experiment;
    untested_hosts.extend(experiment.unused_hosts().iter().map(ToString::to_string));
    let unheard = experiment
        .unheard_proxies(&rounds.baseline.seen)
        .filter(|name| !rounds.has_seen(name));
    untested_hosts.extend(unheard.map(|name| format!("the proxy {name}")));
    let unreached = experiment.gaps.unreached().into_iter();
    let hosts = unreached.filter(|entry| entry.reason != Obstacle::McpServer);
    untested_hosts.extend(hosts.map(|entry| entry.host));

    let faulted = places
        .into_iter()
        .map(|((proxy, route, tool), faults)| Faulted {
            proxy: proxy.to_string(),
            route: route.to_string(),
            tool: tool.clone(),
            faults: faults.into_iter().collect(),
        });
    let tools = &rounds.baseline.seen.record.tools;
    let in_process = tools
        .called
        .iter()
        .filter(|tool| !tools.remote.contains(*tool));
    Coverage {
        faulted: faulted.collect(),
        called_tools: tools.called.iter().cloned().collect(),
        uncalled_tools: tools.offered.difference(&tools.called).cloned().collect(),
        in_process_tools: in_process.cloned().collect(),
        untested_hosts: untested_hosts.into_iter().collect(),
        untested_steps: untested_steps(rounds),
    }
}

/// The steps of the healthy run that have missed a fault which other steps of their route got.
fn untested_steps(rounds: &Rounds<'_>) -> Vec<UntestedSteps> {
    let mut routes = IndexMap::<_, BTreeSet<_>>::new();
    for fault in rounds.faults {
        let mut trials = rounds.tried.iter();
        if !trials.any(|tried| tried.plan.last().fault == fault.name) {
            continue;
        }
        for planned in targets::left_out(fault, &rounds.baseline, rounds.steps) {
            let route = (planned.proxy, planned.route);
            routes.entry(route).or_default().insert(planned.nth);
        }
    }
    let routes = routes.into_iter();
    routes
        .map(|((proxy, route), requests)| UntestedSteps {
            proxy: proxy.to_string(),
            route: route.to_string(),
            requests: requests.into_iter().collect(),
        })
        .collect()
}

/// A misspelt name in `--call-tools` would otherwise leave its tool out in silence.
pub(super) fn note_unknown_tools(experiment: &Experiment, baseline: &Baseline) {
    let mocks = experiment
        .config
        .proxies
        .iter()
        .filter_map(|proxy| proxy.mock.as_ref());
    let chosen: IndexSet<_> = mocks
        .filter_map(|mock| mock.call_tools.as_ref())
        .flat_map(|tools| tools.names())
        .collect();
    let offered = &baseline.seen.record.tools.offered;
    for name in chosen.into_iter().filter(|name| !offered.contains(*name)) {
        experiment.remark(&format!(
            "the mock is to call `{name}`, but the agent offers no such tool"
        ));
    }
}
