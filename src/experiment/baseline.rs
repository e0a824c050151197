//! The healthy runs, from which an experiment learns what the agent does.

use std::sync::Arc;
use std::time::Duration;

use indexmap::IndexSet;

use super::context::{Experiment, Stopped};
use super::trial::{Observations, Setup, Trial};
use crate::config::Provider;
use crate::judge::{End, Finding, Healthy, ProcessOutcome, outline};
use crate::traffic::{Cause, Exchange, Outcome, RouteSpec};

/// How many trial numbers they take.
pub(super) const RUNS: u64 = 2;

pub(super) struct Baseline {
    pub(super) seen: Observations,
    pub(super) healthy: Arc<Healthy>,
    /// The outline of its output, if both runs had the same.
    pub(super) output: Option<Vec<String>>,
    /// The quicker run's: the first may have had caches to fill.
    pub(super) duration: Duration,
    /// It sends requests side by side, and the same ones in each run.
    pub(super) suits_content_draws: bool,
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
        note_unused(experiment, &first.seen);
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
        Ok(Self {
            suits_content_draws: (overlaps || order(&first.seen) != order(&second.seen))
                && first.seen.learned.has_same_requests(&second.seen.learned),
            healthy: Arc::new(first.seen.learned.clone().merged(second.seen.learned)),
            output: Some(outline(&first.outcome.stdout))
                .filter(|usual| *usual == outline(&second.outcome.stdout)),
            duration: first.outcome.duration.min(second.outcome.duration),
            seen: first.seen,
        })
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
    let tools = experiment
        .config
        .proxies
        .iter()
        .filter(|proxy| !proxy.is_tcp() && !Provider::is_behind(proxy));
    let idle = tools.filter(|proxy| exchanges().all(|exchange| *exchange.proxy != *proxy.name));
    let idle = idle.map(|proxy| {
        format!(
            "the healthy run sent nothing to {}, so no fault is tried there",
            proxy.env.keys().cloned().collect::<Vec<_>>().join(" or ")
        )
    });
    let writes: IndexSet<_> = experiment
        .config
        .proxies
        .iter()
        .flat_map(|proxy| &proxy.routes)
        .filter_map(RouteSpec::name_if_write)
        .collect();
    let unmatched = writes
        .into_iter()
        .filter(|name| exchanges().all(|exchange| *exchange.route != **name));
    let notes = idle.chain(
        unmatched.map(|name| format!("no request of the healthy run matches the write `{name}`")),
    );
    for note in notes {
        experiment.progress.suspend(|| (experiment.note)(&note));
    }
}

fn check_health(experiment: &Experiment, trial: Trial) -> Result<Trial, Stopped> {
    check_traffic(experiment, &trial.outcome, &trial.seen, &trial.log)?;
    if trial.outcome.succeeded() {
        return Ok(trial);
    }
    let failed = trial
        .seen
        .exchanges
        .iter()
        .map(|(exchange, _)| exchange)
        .find(|exchange| exchange.outcome != Outcome::Ok && exchange.cause != Cause::Client);
    let describe = |exchange: &Arc<Exchange>| {
        let what = exchange
            .error
            .clone()
            .or(exchange.status.map(|status| format!("status {status}")))
            .unwrap_or_default();
        format!(" Its {} failed: {what}.", exchange.route)
    };
    let failure = trial.outcome.failure();
    let request = failed.map(describe).unwrap_or_default();
    Err(Stopped::Invalid(format!(
        "with no fault at all, the command {failure}, so a failure would prove nothing.{request}{}",
        evidence(experiment, &trial.outcome, &trial.log)
    )))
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
    Err(Stopped::Invalid(format!(
        "the command {}, and no request reached the proxy. It has to take its base URL from \
         OPENAI_BASE_URL, ANTHROPIC_BASE_URL or the like, and a tool's from a variable that \
         `--tool NAME=URL` names.{}",
        outcome.end,
        evidence(experiment, outcome, log)
    )))
}

fn evidence(experiment: &Experiment, outcome: &ProcessOutcome, log: &str) -> String {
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
