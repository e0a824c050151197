//! Which requests of the healthy run get which faults.

use std::collections::HashSet;

use indexmap::IndexMap;

use crate::experiment::baseline::Baseline;
use crate::experiment::context::Experiment;
use crate::experiment::faults::{Aim, Fault, Role, modes};
use crate::experiment::obstacles::{can_call_in_parallel, obstacle};
use crate::experiment::plan::PlannedFault;
use crate::experiment::trial::Observations;
use crate::judge::Expects;
use crate::traffic::idempotency::Risk;
use crate::traffic::{Exchange, Traits};

/// A route's first request and its last are two of the steps that get faults.
pub(crate) const MIN_STEPS: u16 = 2;

type Target<'b> = (PlannedFault, &'b Traits);

/// The faults of each trial, for up to `steps` steps at each of the places that are wanted.
pub(super) fn of(
    experiment: &Experiment,
    faults: &[&Fault],
    baseline: &Baseline,
    steps: usize,
    is_wanted: impl Fn(&str) -> bool,
) -> Vec<Vec<PlannedFault>> {
    let can_call_in_parallel = can_call_in_parallel(experiment, baseline);
    let mut trials = Vec::new();
    for fault in faults {
        if obstacle(experiment, fault, baseline).is_some() {
            continue;
        }
        let places = candidates(fault, baseline, &is_wanted);
        let chosen = places
            .iter()
            .flat_map(|requests| choose_among(fault, requests, steps));
        for (planned, traits) in chosen {
            if traits.is_asked_by_model && can_call_in_parallel {
                let in_batch = in_batch(fault, &planned, baseline);
                trials.extend(in_batch.map(|planned| vec![planned]));
            }
            let suits = |mode: &str| {
                let healthy = baseline.seen.exchanges.iter();
                let here = || {
                    healthy
                        .clone()
                        .filter(|(exchange, _)| planned.is_for(exchange))
                };
                here().any(|(exchange, traits)| modes::suits(fault.name, mode, exchange, traits))
                    && !here().any(|(_, traits)| modes::is_ruled_out(mode, traits))
            };
            for at_point in planned.clone().at_every_point(fault, traits) {
                trials.extend(at_point.in_groups_of_modes(suits));
            }
        }
    }
    trials
}

/// The same fault on one call of a reply that has several, if that can show anything more.
///
/// A refusal shows whether the other calls' results are kept. An outage outlasts the retries of any
/// one call, and so shows whether the whole batch is run again, with a write that has landed.
fn in_batch(fault: &Fault, planned: &PlannedFault, baseline: &Baseline) -> Option<PlannedFault> {
    let reversed = match (fault.expects, fault.role) {
        (Expects::Report, _) => false,
        (_, Some(Role::Outage)) => {
            let is_before = |risk| is_before_others(planned, baseline, risk);
            is_before(Risk::Writes).or_else(|| is_before(Risk::MayWrite))?
        }
        _ => return None,
    };
    Some(PlannedFault {
        parallel: true,
        reversed,
        ..planned.clone()
    })
}

/// Whether the faulted request comes before all those of this risk that the model asks for at other
/// places. An agent that runs its calls in turn would then send none of them. `None` if there is none.
fn is_before_others(planned: &PlannedFault, baseline: &Baseline, risk: Risk) -> Option<bool> {
    let mut is_past_fault = false;
    for (exchange, traits, nth) in baseline.seen.numbered() {
        if planned.is_for(exchange) {
            is_past_fault |= nth == planned.nth;
        } else if traits.is_asked_by_model && exchange.risk() == risk {
            return Some(is_past_fault);
        }
    }
    None
}

/// Whether the healthy run has a request for this fault.
pub(super) fn exist(fault: &Fault, baseline: &Baseline) -> bool {
    let places = candidates(fault, baseline, |_| true);
    places
        .iter()
        .any(|requests| !choose_among(fault, requests, MIN_STEPS.into()).is_empty())
}

/// The fault at the first request of each step for which `steps` has left no room.
pub(super) fn left_out(fault: &Fault, baseline: &Baseline, steps: usize) -> Vec<PlannedFault> {
    let mut left_out = Vec::new();
    for requests in candidates(fault, baseline, |_| true) {
        let chosen = choose_among(fault, &requests, steps);
        let mut known: HashSet<_> = chosen.iter().map(|(_, traits)| traits.step).collect();
        for (planned, traits) in choose_among(fault, &requests, usize::MAX) {
            // Legal traffic is one trial for all steps.
            let is_tried = chosen.iter().any(|(other, _)| *other == planned);
            if known.insert(traits.step) && !is_tried {
                left_out.push(planned);
            }
        }
    }
    left_out
}

/// A hash of what the requests that one loop sends to a model have in common.
pub(super) fn kind_of(traits: &Traits) -> Option<u64> {
    traits.conversation.map(|(hash, _)| hash)
}

/// The first request to a model after a fault, with its number at its place, if the healthy run has
/// none of its kind.
pub(super) fn detour<'o>(
    seen: &'o Observations,
    healthy: &Baseline,
) -> Option<(&'o Exchange, &'o Traits, u64)> {
    let from_fault = seen
        .numbered()
        .skip_while(|(exchange, ..)| exchange.toxics.is_empty());
    let mut later = from_fault.filter(|(exchange, ..)| exchange.toxics.is_empty());
    let (exchange, traits, nth) = later.find(|(exchange, ..)| exchange.operation.is_for_model())?;
    let kind = kind_of(traits)?;
    let mut usual = healthy.seen.exchanges.iter();
    let is_usual = usual.any(|(_, traits)| kind_of(traits) == Some(kind));
    (!is_usual).then_some((exchange, traits, nth))
}

/// The requests to each place that the fault applies to.
fn candidates<'b>(
    fault: &Fault,
    baseline: &'b Baseline,
    is_wanted: impl Fn(&str) -> bool,
) -> Vec<Vec<Target<'b>>> {
    let mut places = IndexMap::<_, Vec<_>>::new();
    for (exchange, traits, nth) in baseline.seen.numbered() {
        if fault.applies_to(exchange, traits, nth) && is_wanted(&exchange.place()) {
            let requests = places.entry(exchange.place()).or_default();
            requests.push((PlannedFault::at(fault, exchange, traits, nth), traits));
        }
    }
    places.into_values().collect()
}

/// See [`Aim`].
fn choose_among<'b>(fault: &Fault, requests: &[Target<'b>], steps: usize) -> Vec<Target<'b>> {
    let before_question = requests.windows(2).rev().find_map(|pair| {
        let is_followed = pair[1].1.asks_more_than(pair[0].1);
        is_followed.then_some(&pair[0])
    });
    let (first, between, last) = match (fault.aim, requests) {
        (Aim::BeforeQuestion, _) => return Vec::from_iter(before_question.cloned()),
        (Aim::Last, [.., last]) => return vec![last.clone()],
        (_, [first, between @ .., last]) => (first, between, last),
        _ => return requests.to_vec(),
    };
    // A request for a summary may keep the conversation's system prompt, so that a cache serves it.
    let for_summary = requests.windows(2).find_map(|pair| {
        let dropped = pair[1].1.omits.history?;
        dropped.is_summarised.then_some(&pair[0])
    });

    let mut chosen = Vec::new();
    if fault.aim == Aim::OncePerConversation && last.1.continues(first.1) {
        chosen.extend(before_question.cloned());
    } else {
        chosen.push(first.clone());
    }
    chosen.extend(other_steps(
        first.1,
        between,
        last.1,
        steps.saturating_sub(MIN_STEPS.into()),
    ));
    chosen.extend(
        for_summary
            .filter(|(new, _)| chosen.iter().all(|(old, _)| old != new))
            .cloned(),
    );
    chosen.push(last.clone());
    // Legal traffic is tried on all requests at once.
    chosen.dedup_by(|(one, _), (other, _)| one == other);
    chosen
}

/// The requests between the two ends that may come from other code than those. Another speaker is the
/// surest sign of that, and merely another conversation is the weakest.
fn other_steps<'b>(
    first: &Traits,
    between: &[Target<'b>],
    last: &Traits,
    limit: usize,
) -> Vec<Target<'b>> {
    let signs: [fn(&Traits) -> Option<u64>; 3] =
        [|traits| traits.speaker, |traits| traits.step, kind_of];
    let mut chosen = Vec::<Target<'b>>::new();
    for sign in signs {
        let mut seen = HashSet::from([sign(first), sign(last)]);
        seen.extend(chosen.iter().map(|(_, traits)| sign(traits)));
        let others = between
            .iter()
            .filter(|(_, traits)| seen.insert(sign(traits)));
        let room = limit - chosen.len();
        chosen.extend(others.take(room).cloned());
    }
    chosen
}
