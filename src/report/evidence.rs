//! The findings and requests that support a verdict.

use super::page::Block;
use super::replay_command::ReplayCommand;
use crate::experiment::{Judged, Step};
use crate::judge::Finding;

/// A finding past this many in one trial is left to `results.json`.
pub(super) const MAX_FINDINGS: usize = 20;

/// What happened, which requests show it, and how to fix it.
pub(super) fn explain(judged: &Judged) -> String {
    let lines = [
        Some(judged.message.clone()),
        judged
            .evidence
            .quote
            .as_ref()
            .map(|quote| format!("Evidence: {quote}")),
        cited(judged),
        judged.advice().map(str::to_owned),
        judged
            .replay
            .as_ref()
            .map(|file| format!("Replay file: {file}")),
    ];
    lines.into_iter().flatten().collect::<Vec<_>>().join("\n")
}

pub(super) fn cited_ids(judged: &Judged) -> Vec<u64> {
    match judged.worst_finding() {
        Some(worst) => worst.evidence.clone(),
        None => judged
            .timeline
            .iter()
            .filter(|step| !step.toxics.is_empty())
            .map(|step| step.id)
            .collect(),
    }
}

pub(super) fn cited(judged: &Judged) -> Option<String> {
    Some(cited_ids(judged))
        .filter(|ids| !ids.is_empty())
        .map(|ids| format!("See {}.", requests(&ids)))
}

pub(super) fn requests(ids: &[u64]) -> String {
    let shown: Vec<_> = ids.iter().take(6).map(u64::to_string).collect();
    format!(
        "request{} {}{}",
        if ids.len() == 1 { "" } else { "s" },
        shown.join(", "),
        if ids.len() > shown.len() { ", …" } else { "" }
    )
}

pub(super) fn finding_text(finding: &Finding) -> String {
    let kind = <&str>::from(finding.kind);
    let cited = requests(&finding.evidence);
    format!("{kind}: {} ({cited})", finding.message)
}

pub(super) fn quote(judged: &Judged) -> Option<Block<'static>> {
    judged.evidence.quote.clone().map(Block::Quote)
}

pub(super) fn replay(judged: &Judged, command: ReplayCommand<'_>) -> Option<Block<'static>> {
    command.playing(judged.replay.as_ref()).map(Block::Replay)
}

/// Its route, with the MCP tool.
pub(super) fn request_of(step: &Step) -> String {
    match &step.tool {
        Some(tool) if *tool != step.route => format!("{} {tool}", step.route),
        _ => step.route.clone(),
    }
}

pub(super) fn result_of(step: &Step) -> String {
    let outcome = <&str>::from(step.outcome);
    match (step.status, step.upstream_status) {
        (Some(status), _) => format!("{status} {outcome}"),
        (None, Some(status)) => format!("{outcome}, after the upstream's {status}"),
        (None, None) => outcome.to_owned(),
    }
}
