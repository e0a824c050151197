//! The healthy runs, from which an experiment learns what the agent does.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use indexmap::IndexSet;

use super::context::{Experiment, Stopped, variables_of};
use super::evidence::HealthyRun;
use super::gaps::Unrecorded;
use super::plan::PlannedFault;
use super::trial::{Observations, Setup, Trial};
use crate::judge::{End, Finding, Healthy, ProcessOutcome};
use crate::traffic::{Cause, Outcome, RouteSpec};

/// How many trial numbers they take.
pub(super) const RUNS: u64 = 2;

pub(super) const SCRIPT_THE_REPLY: &str = "If the agent needs its answers in some format, give one \
     with --reply TEXT or --reply @FILE, or script several in `mock.replies`.";

const NOT_POINTED: &str = "If it got as far as a request, it has to take its base URL from \
     OPENAI_BASE_URL, ANTHROPIC_BASE_URL or the like, and a tool's from a variable that `--tool \
     NAME=URL` names. For URLs in its code, add --intercept. For an MCP server on standard input, \
     add --mcp-command NAME, or if that is started by a path, write `toxiagent mcp --` before \
     its command. If it only calls an agent that is already running, use --attach.";
const NOT_INTERCEPTED: &str = "If it got as far as a request, its client ignores HTTPS_PROXY, or the \
     URL is on this machine, which needs --tool-host HOST:PORT. Have the client read that variable, \
     or take its URL from one that --tool names.";
const NOT_ATTACHED: &str = "Check that the command makes the agent call its model, that the agent \
     points at that server's proxies, and that --agent, if given, is the name in its x-agent-id \
     header.";

pub(super) struct Baseline {
    pub(super) seen: Observations,
    pub(super) healthy: Arc<Healthy>,
    /// The first run, as the reports show it.
    pub(super) run: HealthyRun,
    /// The outline of its output, if both runs had the same.
    pub(super) output: Option<Vec<String>>,
    /// Whether both runs printed something on standard output.
    pub(super) prints: bool,
    /// No word of a model's shows in what it prints or sends, and nothing looks at its files.
    pub(super) has_unseen_work: bool,
    /// The quicker run's: the first may have had caches to fill.
    pub(super) duration: Duration,
    /// It sends requests side by side, and the same ones in each run.
    pub(super) suits_content_draws: bool,
    /// The faults that both runs had. They are there if it is the baseline of a fallback.
    pub(super) faults: Vec<PlannedFault>,
}

impl Baseline {
    /// `setup` has the first run's number.
    pub(super) async fn take(experiment: &Experiment, setup: Setup) -> Result<Self, Stopped> {
        let run = async |index: u64| {
            let setup = Setup {
                number: setup.number + index,
                name: format!("{}-{}", setup.name, index + 1),
                playbook: None,
                ..setup.clone()
            };
            experiment
                .run_one(setup)
                .await
                .and_then(|trial| check_health(experiment, trial))
        };
        let first = run(0).await?;
        let second = run(1).await?;
        if setup.toxics.is_empty() {
            note_unused(experiment, &first.seen);
        }
        let overlaps = first
            .seen
            .exchanges
            .windows(2)
            .any(|pair| pair[1].0.started < pair[0].0.ended() && !pair[0].0.streaming);
        let order = |seen: &Observations| {
            seen.exchanges
                .iter()
                .map(|(_, traits)| traits.identity)
                .collect::<Vec<_>>()
        };
        let [one, other] = [&first.seen.record, &second.seen.record];
        let transcripts = [&one.transcript, &other.transcript];
        Ok(Self {
            faults: Vec::new(),
            run: HealthyRun::of(&first),
            suits_content_draws: (overlaps || order(&first.seen) != order(&second.seen))
                && one.learned.has_same_requests(&other.learned),
            healthy: Arc::new(
                one.learned
                    .clone()
                    .merged(other.learned.clone(), transcripts),
            ),
            output: first
                .outcome
                .outline()
                .filter(|usual| Some(usual) == second.outcome.outline().as_ref()),
            prints: [&first, &second]
                .iter()
                .all(|run| !run.outcome.stdout.trim().is_empty()),
            has_unseen_work: experiment.workdir.is_none()
                && experiment.verify.is_none()
                && one.transcript.hides_all_answers(),
            duration: first.outcome.duration.min(second.outcome.duration),
            seen: first.seen,
        })
    }

    /// The trial of these faults, which start with the baseline's own.
    pub(super) fn setup(
        &self,
        experiment: &Experiment,
        number: u64,
        plan: &[PlannedFault],
    ) -> Setup {
        let setup = Setup {
            healthy: Some(self.healthy.clone()),
            ..experiment.setup(number, String::new())
        };
        setup.with_faults(plan, self.duration.as_millis() as u64)
    }

    /// What the agent does with no fault is not a fault's doing.
    pub(super) fn has_anyway(&self, finding: &Finding) -> bool {
        self.seen
            .findings
            .iter()
            .any(|usual| (usual.kind, &usual.subject) == (finding.kind, &finding.subject))
    }
}

/// A misspelt variable or route would otherwise pass for a tool that is sound.
fn note_unused(experiment: &Experiment, seen: &Observations) {
    let exchanges = || seen.exchanges.iter().map(|(exchange, _)| exchange);
    let idle = experiment
        .declared_tools()
        .filter(|proxy| exchanges().all(|exchange| *exchange.proxy != *proxy.name))
        .map(|proxy| format!("the healthy run sent nothing to {}", variables_of(proxy)));
    let is_matched = |route: &RouteSpec, name: &str| {
        let mut writes = exchanges().filter(|exchange| exchange.idempotent == Some(false));
        writes.any(|exchange| *exchange.route == *name || route.is_write_of(exchange))
    };
    let routes = experiment
        .config
        .proxies
        .iter()
        .flat_map(|proxy| &proxy.routes);
    let unmatched: IndexSet<_> = routes
        .filter_map(|route| {
            route
                .name_if_write()
                .filter(|name| !is_matched(route, name))
        })
        .collect();
    let unmatched = unmatched.into_iter();
    let unheard = experiment.unheard_proxies(seen).map(|name| {
        format!(
            "the healthy run sent nothing through the server's proxy `{name}`, so it is not tested. \
             With --agent, each of the agent's clients has to send x-agent-id"
        )
    });
    let unreachable = experiment.declared_tools().filter_map(|proxy| {
        let mut own = exchanges().filter(|exchange| *exchange.proxy == *proxy.name);
        let error = own.clone().find_map(|exchange| exchange.error.as_ref())?;
        own.all(|exchange| exchange.upstream_status.is_none() && exchange.cause == Cause::Upstream)
            .then(|| {
                format!(
                    "the tool at {} never answered in the healthy run: {error}",
                    variables_of(proxy)
                )
            })
    });
    let lacking = Unrecorded::in_trial(seen);
    let stale = (lacking != Unrecorded::default()).then(|| {
        format!(
            "the cassette lacks {} of the healthy run's requests: if the agent has changed, record \
             it again with --record",
            lacking.answered_by_mock + lacking.refused
        )
    });
    let has_model = exchanges().any(|exchange| exchange.operation.is_for_model());
    let no_model = match (&experiment.attached, &experiment.interception) {
        _ if has_model => None,
        (Some(_), _) => Some("check that it points at the server's proxy"),
        (None, Some(_)) => Some("its client may ignore HTTPS_PROXY"),
        (None, None) => Some("and its URL is in the code, add --intercept"),
    };
    let no_model = no_model.map(|hint| {
        format!("no request of the healthy run went to a model: if the agent has one, {hint}")
    });
    let hosts = experiment.unused_hosts().into_iter();
    let idle = idle.chain(hosts.map(|host| format!("the healthy run sent nothing to {host}")));
    let notes = idle
        .chain(unreachable)
        .chain(unheard)
        .chain(no_model)
        .chain(stale)
        .chain(
            unmatched
                .map(|name| format!("no request of the healthy run matches the write `{name}`")),
        );
    for note in notes {
        experiment.remark(&note);
    }
}

pub(super) fn check_health(experiment: &Experiment, trial: Trial) -> Result<Trial, Stopped> {
    check_traffic(experiment, &trial.outcome, &trial.seen, &trial.log)?;
    if trial.outcome.succeeded() {
        return Ok(trial);
    }
    let failure = trial.outcome.failure();
    let request = failed_request(&trial.seen).unwrap_or_default();
    let tools = tool_hint(experiment, &trial.seen).filter(|_| request.is_empty());
    let tools = tools.unwrap_or_default();
    let has_mock_answered = request.is_empty() && trial.seen.record.learned.has_mock_model();
    let mut mocks = experiment
        .config
        .proxies
        .iter()
        .filter_map(|proxy| proxy.mock.as_ref());
    let hint = match mocks.find_map(|mock| mock.answer.as_ref()) {
        _ if !has_mock_answered || trial.outcome.verified.is_some() => String::new(),
        Some(answer) if Path::new(answer).is_file() => {
            format!(
                " The mock answered with the name of a file. For its content, give --reply @{answer}."
            )
        }
        Some(_) => " Check that the agent accepts the answer that --reply gives.".to_owned(),
        None => format!(" {SCRIPT_THE_REPLY}"),
    };
    Err(Stopped::Invalid(format!(
        "with no fault at all, the command {failure}, so a failure would prove nothing.{request}{tools}{hint}{}",
        evidence(experiment, &trial.outcome, &trial.log)
    )))
}

/// A sentence on the first request that failed with no fault, such as one to a tool that is down.
pub(super) fn failed_request(seen: &Observations) -> Option<String> {
    let mut exchanges = seen.exchanges.iter().map(|(exchange, _)| exchange);
    let failed = exchanges.find(|exchange| {
        exchange.outcome != Outcome::Ok
            && exchange.cause != Cause::Client
            && exchange.toxics.is_empty()
    })?;
    let status = failed.status.map(|status| format!("status {status}"));
    let what = failed.error.clone().or(status).unwrap_or_default();
    Some(format!(" Its {} failed: {what}.", failed.route))
}

/// An agent that stops when the model has called a tool may have lacked that tool's URL.
fn tool_hint(experiment: &Experiment, seen: &Observations) -> Option<String> {
    let mut exchanges = seen.exchanges.iter().map(|(exchange, _)| exchange);
    let has_tool_traffic = exchanges.any(|exchange| exchange.operation.is_for_tool());
    if has_tool_traffic || seen.record.tools.called.is_empty() {
        return None;
    }
    let variables: Vec<_> = experiment.declared_tools().map(variables_of).collect();
    Some(if variables.is_empty() {
        " The model called a tool: if that needs a URL, give it with --tool.".to_owned()
    } else {
        format!(
            " The model called a tool, but nothing was sent to {}: check the variable's name.",
            variables.join(" or ")
        )
    })
}

pub(super) fn check_traffic(
    experiment: &Experiment,
    outcome: &ProcessOutcome,
    seen: &Observations,
    log: &str,
) -> Result<(), Stopped> {
    if seen.measures.attempts > 0 || outcome.end == End::Interrupted {
        return Ok(());
    }
    let hint = if experiment.attached.is_some() {
        NOT_ATTACHED
    } else if !experiment.gaps.unreached().is_empty() {
        "The notes above say what it tried to reach."
    } else if experiment.interception.is_some() {
        NOT_INTERCEPTED
    } else {
        NOT_POINTED
    };
    Err(Stopped::Invalid(format!(
        "the command {}, and no request reached the proxy.{}\n{hint}",
        outcome.end,
        evidence(experiment, outcome, log)
    )))
}

pub(super) fn evidence(experiment: &Experiment, outcome: &ProcessOutcome, log: &str) -> String {
    let words = outcome.last_words();
    format!(
        "{}\nIts output is in {}",
        if words.is_empty() {
            words
        } else {
            format!("\nIt said: {words}")
        },
        experiment.out.join(log).display()
    )
}

pub(super) fn nothing_fired(reason: Option<&str>) -> Stopped {
    let hint = match reason {
        Some(reason) => format!("A toxic was drawn, but counted a skip: `{reason}`."),
        None => "Check that each toxic's `match` fits the agent's requests, or raise its rate."
            .to_owned(),
    };
    Stopped::Invalid(format!(
        "no fault fired, so the experiment proves nothing. {hint}"
    ))
}
