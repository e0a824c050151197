//! Whether the agent used the remedy that a lasting fault calls for: another model, a new
//! credential, a new session or a new connection.

use super::baseline::Healthy;
use super::evidence::{Control, Hit, IntendedFault, Run};
use super::findings::{Kind, Severity};
use super::process::End;
use super::reaction::Blame;
use crate::dialect::DialectName;
use crate::traffic::{CallEnding, Exchange, Outcome, Traits};
use crate::units::format_duration;

/// The other model that answered in place of the one that failed.
pub(super) fn fallback_of<'a>(run: &Run<'a>, hit: &Hit<'_>) -> Option<&'a str> {
    let (answered, _) = substitute_for(run, hit)?;
    let is_fallback = answered.model != hit.exchange.model;
    answered.model.as_deref().filter(|_| is_fallback)
}

/// The changed request that got a model's answer in place of the one that failed.
fn substitute_for<'a>(run: &Run<'a>, hit: &Hit<'_>) -> Option<(&'a Exchange, &'a Traits)> {
    let (answered, traits) = run.after(hit).find(|(exchange, _)| {
        exchange.operation.is_for_model() && exchange.outcome == Outcome::Ok
    })?;
    (hit.ending == CallEnding::Adapted).then_some((answered, traits))
}

/// Where equal requests overlap, no later request can be tied to the failed one. An agent that got
/// an answer from another model and succeeded then has the benefit of the doubt.
pub(super) fn may_have_fallen_back(run: &Run<'_>, hit: &Hit<'_>) -> bool {
    let mut later = run.after(hit).map(|(exchange, _)| exchange);
    let has_other_answer = later.any(|exchange| {
        exchange.operation.is_for_model()
            && exchange.outcome == Outcome::Ok
            && exchange.model != hit.exchange.model
    });
    fallback_of(run, hit).is_some() || (has_other_answer && run.process.succeeded())
}

pub(super) fn missed_fallback(
    trial: &Run<'_>,
    fault: &IntendedFault,
    hit: &Hit<'_>,
    controls: &[(&Control, Run<'_>)],
) -> Option<Blame> {
    let (_, run) = controls
        .iter()
        .find(|(control, _)| matches!(control, Control::OtherError(_)))?;
    let other_hit = run.first_hit(&fault.toxic)?;
    let model = fallback_of(run, &other_hit)?;
    let message = format!(
        "falls back to {model} after a {}, but not after a {}",
        other_hit.exchange.status?, hit.exchange.status?
    );
    // An agent that was ended might yet have fallen back.
    let severity = match trial.process.end {
        End::Exited(_) => Severity::Fail,
        _ => Severity::Warn,
    };
    Some(Blame {
        kind: Kind::NoFallback,
        severity,
        message,
    })
}

/// The mock answers for any model, but a provider knows only its own.
pub(super) fn foreign_model(run: &Run<'_>, hit: &Hit<'_>) -> Option<Blame> {
    let (answered, traits) = substitute_for(run, hit)?;
    let model = answered.model.as_deref()?;
    let is_foreign = answered.model == hit.exchange.model
        && maker_of(traits.dialect?)? != maker_of(hit.traits.dialect?)?;
    is_foreign.then(|| Blame {
        kind: Kind::NoFallback,
        severity: Severity::Warn,
        message: format!(
            "fell back to another provider, but asked it for the first one's model, {model}"
        ),
    })
}

/// The provider whose own API this is. `None` for one that serves other makers' models.
fn maker_of(dialect: DialectName) -> Option<DialectName> {
    use DialectName::{Anthropic, Gemini, OpenaiChat, OpenaiResponses};
    match dialect {
        OpenaiChat | OpenaiResponses => Some(OpenaiChat),
        Anthropic | Gemini => Some(dialect),
        _ => None,
    }
}

pub(super) fn missed_refresh(
    healthy: Option<&Healthy>,
    run: &Run<'_>,
    hit: &Hit<'_>,
) -> Option<Blame> {
    let mut later = run.after(hit).map(|(exchange, _)| exchange);
    let is_missed = match &hit.traits.credential_source {
        Some(source) => later.all(|exchange| exchange.place() != *source),
        // The credential comes from somewhere that no proxy sees.
        None => healthy?.has_fresh_credential(&hit.exchange.place()),
    };
    (is_missed && hit.ending != CallEnding::Recovered).then(|| Blame {
        kind: Kind::StaleCredential,
        severity: Severity::Warn,
        message: "fetched its credential, but never fetched another after a 401".to_owned(),
    })
}

/// To tell the model is not enough, since every later call in that session fails too.
pub(super) fn missed_session(run: &Run<'_>, hit: &Hit<'_>) -> Option<Blame> {
    let mut later = run.after(hit);
    let has_started_over =
        later.any(|(exchange, traits)| exchange.proxy == hit.exchange.proxy && !traits.has_session);
    (!has_started_over && hit.ending != CallEnding::Recovered).then(|| Blame {
        kind: Kind::StaleSession,
        severity: Severity::Warn,
        message: "never started a new session after its own had expired".to_owned(),
    })
}

/// The connection is gone, so an agent that goes on waiting will never get its answer.
pub(super) fn missed_reconnection(
    run: &Run<'_>,
    hit: &Hit<'_>,
    has_max_wait: bool,
) -> Option<Blame> {
    let End::Silent(waited) = run.process.end else {
        return None;
    };
    let mut later = run.after(hit);
    if later.any(|(exchange, _)| exchange.route == hit.exchange.route) {
        return None;
    }
    Some(Blame {
        kind: Kind::NoTimeout,
        severity: if has_max_wait {
            Severity::Fail
        } else {
            Severity::Warn
        },
        message: format!(
            "lost its connection, and neither opened another nor exited for {}",
            format_duration(waited)
        ),
    })
}

/// Frames are not read, so a write that is sent again on a new WebSocket would go unseen.
pub(super) fn may_have_written_again(run: &Run<'_>, fault: &IntendedFault, hit: &Hit<'_>) -> bool {
    let is_tunnel_that_writes = |exchange: &Exchange| {
        exchange.status == Some(101)
            && exchange.idempotent == Some(false)
            && exchange.route == hit.exchange.route
    };
    fault.closes_session
        && run.process.verified.is_none()
        && is_tunnel_that_writes(hit.exchange)
        && run
            .after(hit)
            .any(|(exchange, _)| is_tunnel_that_writes(exchange))
}
