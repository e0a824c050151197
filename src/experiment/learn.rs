//! `learn`: tries each strategy against the failures, and keeps the cheapest that is good enough
//! for each.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use indexmap::IndexMap;
use serde_json::json;

use super::baseline::{self, Baseline, nothing_fired};
use super::context::{Experiment, Stopped};
use super::files::write_json;
use super::results::{Candidate, Learned, Results, Work};
use super::statistics::wilson;
use super::sweep::lottery;
use super::trial::{Setup, millis};
use crate::dialect::Operation;
use crate::playbook::{
    Backoff, Episode, Evidence, Playbook, PlaybookSpec, Rule, Strategy, Trouble,
};
use crate::settings::{self, OneOrMany};
use crate::toxics::{Installed, ToxicSpec, derive_seed};
use crate::traffic::Matcher;
use crate::units::Span;

/// The share of calls that a rule may lose.
const TOLERATED_LOSS: f64 = 0.001;
/// What a strategy is allowed while it is on trial, and the most that it is given.
const MAX_ATTEMPTS: u32 = 20;
const CANDIDATES: [(&str, Strategy, Backoff); 4] = [
    ("fixed", Strategy::Retry, Backoff::Fixed),
    ("linear", Strategy::Retry, Backoff::Linear),
    ("exponential", Strategy::Retry, Backoff::Exponential),
    (
        "wait_retry_after",
        Strategy::WaitRetryAfter,
        Backoff::Exponential,
    ),
];

pub(crate) async fn learn(
    experiment: &Experiment,
    toxics: &[ToxicSpec],
    rate: f64,
    trials: u64,
    file: &Path,
) -> Result<Results, Stopped> {
    let baseline = Baseline::take(experiment, experiment.setup(0, "healthy".to_owned())).await?;
    let slowest = baseline
        .seen
        .exchanges
        .iter()
        .map(|(exchange, _)| exchange.duration)
        .max()
        .unwrap_or_default();
    let attempt_timeout = toxics
        .iter()
        .any(hangs)
        .then(|| Span::seconds((slowest * 10).as_secs() + 2));
    let rule_of = |r#match, on, (_, strategy, backoff): (&str, Strategy, Backoff), attempts| {
        let mut rule = Rule::new(r#match, on, strategy);
        rule.backoff = Some(backoff);
        rule.delay = Some(Span(Duration::from_millis(100)));
        rule.max_attempts = Some(attempts);
        rule.attempt_timeout = attempt_timeout;
        rule
    };
    let everything = vec![
        Trouble::Class(4),
        Trouble::Class(5),
        Trouble::Timeout,
        Trouble::Reset,
        Trouble::Malformed,
    ];
    let on_trial = CANDIDATES.map(|candidate| {
        let mut rule = rule_of(
            Matcher::default(),
            everything.clone(),
            candidate,
            MAX_ATTEMPTS,
        );
        rule.max_delay = (candidate.1 == Strategy::Retry).then_some(Span::seconds(2));
        let hopeless = Rule::new(
            Matcher::default(),
            [400, 401, 402, 403, 404, 405, 410, 413, 422]
                .map(Trouble::Status)
                .to_vec(),
            Strategy::FailFast,
        );
        Arc::new(Playbook::new(PlaybookSpec::new(vec![hopeless, rule]), true))
    });
    let places = (0..trials).flat_map(|trial| {
        CANDIDATES
            .iter()
            .zip(&on_trial)
            .map(move |((name, ..), playbook)| (trial, name, playbook))
    });
    let setups = (baseline::RUNS..)
        .zip(places)
        .map(|(number, (trial, name, playbook))| Setup {
            seed: derive_seed(experiment.seed, "learn", trial),
            toxics: lottery(toxics, rate, baseline.suits_content_draws),
            playbook: Some(playbook.clone()),
            ..experiment.setup(number, format!("{name}-{trial}"))
        });
    let injected: u64 = experiment
        .run_all(setups.collect(), |_, trial| trial.seen.measures.injected)
        .await?
        .iter()
        .sum();
    let episodes = on_trial.map(|playbook| playbook.take_episodes());
    let troubles: BTreeSet<_> = episodes
        .iter()
        .flatten()
        .flat_map(|episode| &episode.troubles)
        .map(|(trouble, _)| *trouble)
        .collect();
    match (
        experiment.interrupted.is_cancelled(),
        injected,
        troubles.is_empty(),
    ) {
        (true, ..) => return Err(Stopped::Interrupted),
        (_, 0, _) => return Err(nothing_fired(None)),
        (.., true) => {
            return Err(Stopped::Invalid(
                "the faults fired, but a playbook can see none of them. A playbook acts only \
                 on errors, lost connections and malformed replies that are not streamed: \
                 choose a --toxic that causes those"
                    .to_owned(),
            ));
        }
        _ => {}
    }

    let mut candidates = Vec::new();
    let mut choices = Vec::new();
    for trouble in troubles {
        let mut tried: Vec<_> = CANDIDATES
            .iter()
            .zip(&episodes)
            .map(|(candidate, episodes)| assess(trouble, *candidate, episodes, rate))
            .collect();
        let best = (0..tried.len())
            .filter(|index| tried[*index].attempts.is_some())
            .min_by_key(|index| (tried[*index].paused_ms / 10.0) as u64);
        if let Some(best) = best {
            tried[best].chosen = true;
        }
        choices.push((
            trouble,
            best.and_then(|best| Some((best, tried[best].attempts?))),
        ));
        candidates.extend(tried);
    }
    // A call has one count of attempts, whichever failures it meets.
    let attempts = choices
        .iter()
        .filter_map(|(_, choice)| Some((*choice)?.1))
        .max()
        .unwrap_or(1);
    let mut rules = Vec::new();
    let mut unsafe_routes = Vec::new();
    for (route, r#match) in routes(&baseline) {
        let here = |index: usize| {
            episodes[index]
                .iter()
                .filter(|episode| episode.route == route)
        };
        let is_unsafe = |trouble: Trouble| {
            (0..CANDIDATES.len()).flat_map(here).any(|episode| {
                episode.was_unsafe
                    && episode
                        .troubles
                        .last()
                        .is_some_and(|(last, _)| *last == trouble)
            })
        };
        let mut groups = IndexMap::<_, Vec<_>>::new();
        for (trouble, choice) in &choices {
            groups
                .entry(
                    choice
                        .filter(|_| !is_unsafe(*trouble))
                        .map(|(best, _)| best),
                )
                .or_default()
                .push(*trouble);
        }
        unsafe_routes.extend(
            choices
                .iter()
                .any(|(trouble, _)| is_unsafe(*trouble))
                .then(|| route.to_string()),
        );
        for (best, on) in groups {
            let met = here(best.unwrap_or(0)).filter(|episode| {
                episode
                    .troubles
                    .iter()
                    .any(|(trouble, _)| on.contains(trouble))
                    && (best.is_none() || !episode.was_unsafe)
            });
            let mut rule = best.map_or_else(
                || Rule::new(r#match.clone(), on.clone(), Strategy::FailFast),
                |best| rule_of(r#match.clone(), on.clone(), CANDIDATES[best], attempts),
            );
            rule.evidence = Some(evidence(met));
            rule.on = OneOrMany::many(on);
            rules.push(rule);
        }
    }
    write_json(file, json!(PlaybookSpec::new(rules.clone()))).map_err(Stopped::Usage)?;
    let learned = Learned {
        playbook: file.display().to_string(),
        rate,
        trials,
        candidates,
        rules,
        unsafe_routes,
    };
    Ok(Results::new(experiment, true, Work::Learn(learned)))
}

/// Whether only a timeout of the playbook's own would end it soon.
fn hangs(toxic: &ToxicSpec) -> bool {
    Installed::new(toxic.clone(), None)
        .is_ok_and(|toxic| toxic.hangs_beyond(Duration::from_secs(2)))
}

/// By route alone, so that the playbook also fits proxies that have other names.
fn routes(baseline: &Baseline) -> IndexMap<Arc<str>, Matcher> {
    let matcher = |route: &str, operation| {
        settings::read(&if operation == Operation::Chat {
            json!({"operation": "chat"})
        } else {
            json!({"route": route})
        })
    };
    let exchanges = baseline.seen.exchanges.iter().map(|(exchange, _)| exchange);
    exchanges
        .filter_map(|exchange| {
            Some((
                exchange.route.clone(),
                matcher(&exchange.route, exchange.operation).ok()?,
            ))
        })
        .collect()
}

fn evidence<'a>(episodes: impl Iterator<Item = &'a Episode>) -> Evidence {
    episodes.fold(Evidence::default(), |sum, episode| Evidence {
        trials: sum.trials + 1,
        recovered: sum.recovered + u64::from(episode.succeeded),
    })
}

/// A loss of one in a thousand is too rare to be seen in a few trials. So it is worked out from how
/// often a retry fails, which is taken at the upper end of its interval.
fn assess(
    trouble: Trouble,
    (name, strategy, _): (&str, Strategy, Backoff),
    episodes: &[Episode],
    rate: f64,
) -> Candidate {
    let safe = || {
        episodes
            .iter()
            .filter(|episode| !episode.was_unsafe && !episode.troubles.is_empty())
    };
    let met =
        || safe().filter(|episode| episode.troubles.iter().any(|(other, _)| *other == trouble));
    let evidence = evidence(met());
    let (retries, successes) = safe()
        .filter(|episode| episode.succeeded)
        .fold((0, 0), |(retries, successes), episode| {
            (retries + episode.troubles.len() as u64, successes + 1)
        });
    let fails_again = wilson(retries - successes, retries)[1];
    let needed = (2..=MAX_ATTEMPTS)
        .find(|attempts| rate * fails_again.powi(*attempts as i32 - 1) <= TOLERATED_LOSS);
    let is_disobedient = strategy != Strategy::WaitRetryAfter
        && met().any(|episode| episode.troubles.contains(&(trouble, true)));
    // A call may have got over this failure, and then been lost to another.
    let has_lost = met().any(|episode| {
        !episode.succeeded
            && episode
                .troubles
                .last()
                .is_some_and(|(last, _)| *last == trouble)
    });
    let paused_ms =
        met().map(|episode| millis(episode.paused)).sum::<f64>() / evidence.trials.max(1) as f64;
    let attempts = needed.filter(|_| evidence.recovered > 0 && !has_lost && !is_disobedient);
    Candidate {
        failure: trouble,
        strategy: name.to_owned(),
        evidence,
        paused_ms,
        attempts,
        chosen: false,
    }
}
