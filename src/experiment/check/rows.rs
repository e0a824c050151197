//! The rows of a check: the worst trial of each fault at each place, and what no fault explains.

use indexmap::IndexMap;

use super::rounds::Rounds;
use super::targets;
use super::tried::Tried;
use crate::experiment::baseline::{Baseline, SCRIPT_THE_REPLY};
use crate::experiment::context::{Stopped, variables_of};
use crate::experiment::evidence::Evidence;
use crate::experiment::faults::{Fault, Gate, Needs, SHORT_TIMEOUT};
use crate::experiment::gaps::advice_on;
use crate::experiment::judged::Judged;
use crate::experiment::obstacles::obstacle;
use crate::experiment::replay::Replays;
use crate::experiment::results::{Check, HEALTHY, UNREACHED, UNUSED_TOOL};
use crate::experiment::timeline::timeline;
use crate::judge::{Kind, Recovery, Severity, UNAFFECTED, Verdict};
use crate::traffic::{Obstacle, Skip, Transport, Unreached};

const NO_TRAFFIC: &str = "The trial sent nothing. If the command talks to a server that outlives \
     it, use --attach, or start that server in the command. If it caches its answers, give it a \
     fresh state or --workdir.";
const OTHER_TRAFFIC: &str = "The agent did not send what its healthy runs did. Make its runs \
     repeat: switch off its cache, or give it a fresh state or --workdir.";
const UNREADABLE: &str = "The toxic could not read the request or the reply. If that is too \
     large, raise `limits.body` in a --config file.";
const UNREACHABLE: &str = "The upstream did not answer. Check that it is running at the address \
     that was given.";
const UNSEEN: &str = "The model's answers do not show in what the agent prints or sends. If they go \
     to a file, add --workdir, without which no file is judged. Otherwise add --verify.";
const UNUSED: &str = "Check that the agent takes this tool's URL from that variable, and that the \
     model calls the tool (see --call-tools). For a URL in the code, use --tool-host. If an MCP \
     server on standard input calls the tool, add --mcp-command NAME, or start that server through \
     `toxiagent mcp`, so that it is given the variable.";
const UNUSED_HOST: &str = "Check that the model calls the tool (see --call-tools). A client that \
     ignores HTTPS_PROXY goes straight to the real host: have it read that variable, or take its \
     URL from one that --tool names. If an MCP server on standard input calls the host, add \
     --mcp-command NAME.";
const BEHIND_CASSETTE: &str =
    "the tool got no traffic: an MCP server that is played from a cassette calls no tool";
const UNUSED_COMMAND: &str = "The agent has to start its MCP server by that name, through PATH. If \
     it starts the server by a path, write `toxiagent mcp --` before the server's command.";

/// Also writes the replay files.
pub(super) fn of(rounds: &Rounds<'_>) -> Result<Vec<Check>, Stopped> {
    let mut replays = Replays::new(rounds.experiment);
    let mut checks = Vec::from_iter(healthy_row(&rounds.baseline));
    for fault in rounds.faults {
        let worst = worst_at_each_place(rounds, fault);
        if worst.is_empty() {
            checks.push(untried_row(rounds, fault));
        }
        for tried in worst {
            let mut check = tried_row(tried, &mut replays)?;
            let has_missed = |other: &Tried| {
                let planned = other.plan.last();
                other.judged.verdict == Verdict::Inconclusive
                    && planned.fault == fault.name
                    && planned.is_at(tried.plan.last())
            };
            if check.judged.verdict >= Verdict::Pass && rounds.tried.iter().any(has_missed) {
                check.judged.message += "; at another of its requests the fault did not fire";
            }
            let modes = other_modes(rounds, tried);
            if check.judged.verdict >= Verdict::Warn && !modes.is_empty() {
                check.judged.message += &format!("; also with {}", modes.join(", "));
            }
            checks.push(check);
        }
    }
    if !rounds.experiment.interrupted.is_cancelled() {
        checks.extend(unused_tools(rounds));
    }
    checks.extend(
        rounds
            .experiment
            .gaps
            .unreached()
            .iter()
            .filter_map(unreached_row),
    );
    Ok(checks)
}

fn worst_at_each_place<'r>(rounds: &'r Rounds<'_>, fault: &Fault) -> Vec<&'r Tried> {
    // Of two failures, the longer message names more of the damage.
    let rank = |Tried { judged, .. }: &Tried| {
        let detail = (judged.verdict == Verdict::Fail).then_some(judged.message.len());
        // A failure that is in doubt must not hide behind a pass at another request.
        let is_in_doubt = judged.verdict == Verdict::Inconclusive && judged.hint.is_some();
        let is_unsettled = is_in_doubt || judged.verdict == Verdict::Fail;
        // That the agent gave up at one request must not hide what it did wrong at another.
        let mut findings = judged.findings.iter();
        let has_erred = findings.any(|finding| finding.kind != Kind::GaveUp);
        (
            is_unsettled,
            judged.verdict,
            judged.recovery,
            has_erred,
            detail,
        )
    };
    let mut worst = IndexMap::<_, &Tried>::new();
    for tried in &rounds.tried {
        let planned = tried.plan.last();
        if planned.fault == fault.name {
            let so_far = worst
                .entry((&planned.proxy, &planned.route, &planned.tool))
                .or_insert(tried);
            if rank(tried) > rank(so_far) {
                *so_far = tried;
            }
        }
    }
    worst.into_values().collect()
}

/// The other modes of a trial's fault that have the same verdict at the same place.
fn other_modes<'r>(rounds: &'r Rounds<'_>, tried: &Tried) -> Vec<&'r str> {
    let planned = tried.plan.last();
    let alike = rounds.tried.iter().filter(|other| {
        let own = other.plan.last();
        own.fault == planned.fault
            && own.is_at(planned)
            && own.mode != planned.mode
            && !other.plan.has_several_modes()
            && other.judged.verdict == tried.judged.verdict
    });
    alike
        .filter_map(|other| other.plan.last().mode.as_deref())
        .collect()
}

fn tried_row(tried: &Tried, replays: &mut Replays<'_>) -> Result<Check, Stopped> {
    let plan = &tried.plan;
    let planned = plan.last();
    let mut judged = tried.judged.clone();
    if let Some(trial) = &tried.trial {
        judged.replay =
            replays.write(&planned.fault, &plan.baseline, trial, &plan.faults, &judged)?;
    }
    if judged.verdict == Verdict::Inconclusive && judged.hint.is_none() {
        let hint = match tried.skip {
            _ if tried.proxies.is_empty() => NO_TRAFFIC,
            Some(Skip::UpstreamFailed) => UNREACHABLE,
            Some(_) => UNREADABLE,
            None => OTHER_TRAFFIC,
        };
        judged.hint = Some(hint.to_owned());
    }
    // An agent may ignore one reply. One that seems to ignore them all has work that is not seen.
    if judged.message == UNAFFECTED && plan.baseline.has_unseen_work {
        judged.hint = Some(UNSEEN.to_owned());
    }
    if let Some(lasting) = plan.baseline.faults.first() {
        judged.message += &format!(" (during {} on {})", lasting.fault, lasting.route);
    }
    Ok(Check {
        fault: planned.fault.clone(),
        proxy: Some(planned.proxy.to_string()),
        route: planned.route.to_string(),
        tool: planned.tool.clone(),
        judged,
        excused: false,
    })
}

fn untried_row(rounds: &Rounds<'_>, fault: &Fault) -> Check {
    let healthy = || rounds.baseline.seen.numbered();
    let has_stdio = healthy().any(|(_, traits, _)| traits.transport == Transport::Stdio);
    let reason = if targets::exist(fault, &rounds.baseline) {
        let is_whole = !rounds.experiment.interrupted.is_cancelled();
        match (
            obstacle(rounds.experiment, fault, &rounds.baseline),
            fault.follows,
        ) {
            (Some(obstacle), _) => obstacle,
            (None, Some((other, Gate::Handles))) if is_whole => {
                &format!("is tried once the agent handles {other}")
            }
            (None, Some((other, Gate::GetsOver))) if is_whole => {
                &format!("is tried only if the agent gets over {other}")
            }
            (None, Some((other, Gate::TimesOutSoon))) if is_whole => &format!(
                "is tried only if the agent gets over {other} with a timeout of at most {} s",
                SHORT_TIMEOUT.as_secs()
            ),
            (None, _) => "interrupted",
        }
    } else if fault.needs_http && has_stdio {
        "no such traffic over HTTP, and it is not tried on standard input"
    } else if fault.needs == Needs::Tool && rounds.experiment.attached.is_some() {
        "no tool traffic through the server's proxies"
    } else if fault.needs == Needs::WebSocket && rounds.experiment.attached.is_some() {
        "no WebSocket that opens, gets a message and closes within one run"
    } else if fault.needs == Needs::Credential && rounds.experiment.attached.is_some() {
        "a server that is attached to shows no credentials"
    } else {
        fault.lack()
    };
    row(fault.name, None, "", Judged::skipped(reason.to_owned()))
}

/// A tool that gets no traffic, even as a fallback, would otherwise pass for one that is sound.
fn unused_tools(rounds: &Rounds<'_>) -> Vec<Check> {
    let experiment = rounds.experiment;
    let mut played = experiment
        .config
        .proxies
        .iter()
        .filter(|proxy| proxy.plays.is_some());
    let has_played_server = played.any(|proxy| proxy.is_stdio() && rounds.has_seen(&proxy.name));
    let unused = |proxy, name: &str, hint| {
        let judged = if has_played_server && hint != UNUSED_COMMAND {
            Judged::skipped(BEHIND_CASSETTE.to_owned())
        } else {
            Judged::untested("the tool got no traffic, so it was not tested", hint)
        };
        row(UNUSED_TOOL, proxy, name, judged)
    };
    let mut rows = Vec::new();
    for proxy in experiment.declared_tools() {
        if !rounds.has_seen(&proxy.name) {
            rows.push(unused(Some(&*proxy.name), &variables_of(proxy), UNUSED));
        }
    }
    for host in experiment.unused_hosts() {
        rows.push(unused(None, &host.to_string(), UNUSED_HOST));
    }
    for program in experiment.unused_mcp_commands() {
        rows.push(unused(None, program, UNUSED_COMMAND));
    }
    rows
}

/// A host that was to be tested, and could not be, leaves the check inconclusive. One that nobody has
/// listed may only be for telemetry, so it is listed under the table and fails nothing.
fn unreached_row(entry: &Unreached) -> Option<Check> {
    if matches!(entry.reason, Obstacle::UnlistedHost | Obstacle::PassedHost) {
        return None;
    }
    let message = format!("{}, so it was not tested", entry.message);
    let judged = Judged::untested(&message, &advice_on(entry)?);
    Some(row(UNREACHED, None, &entry.host, judged))
}

fn healthy_row(baseline: &Baseline) -> Option<Check> {
    let seen = &baseline.seen;
    let mut judged = Judged {
        verdict: Verdict::Warn,
        recovery: Some(Recovery::Recovered),
        findings: seen.findings.clone(),
        timeline: timeline(seen),
        evidence: Evidence {
            output: Some(baseline.run.output.clone()),
            ..Evidence::default()
        },
        ..Judged::skipped(String::new())
    };
    let worst = seen
        .findings
        .iter()
        .rev()
        .max_by_key(|finding| finding.severity);
    if seen.record.tools.is_stuck && worst.is_none_or(|worst| worst.severity == Severity::Warn) {
        "keeps rejecting the mock's answers, so the other verdicts may mean little"
            .clone_into(&mut judged.message);
        judged.hint = Some(SCRIPT_THE_REPLY.to_owned());
        return Some(row(HEALTHY, None, "", judged));
    }
    let worst = worst?;
    judged.message.clone_from(&worst.message);
    if worst.severity == Severity::Fail {
        judged.verdict = Verdict::Fail;
        judged.recovery = Some(Recovery::Wrong);
    }
    Some(row(
        HEALTHY,
        Some(&worst.subject.proxy),
        &worst.subject.route,
        judged,
    ))
}

fn row(fault: &str, proxy: Option<&str>, route: &str, judged: Judged) -> Check {
    Check {
        fault: fault.to_owned(),
        proxy: proxy.map(str::to_owned),
        route: route.to_owned(),
        tool: None,
        judged,
        excused: false,
    }
}
