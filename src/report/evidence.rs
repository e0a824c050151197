//! The findings and requests that support a verdict.

use super::page::Block;
use crate::experiment::Judged;

/// What happened, which requests show it, and how to fix it.
pub(super) fn explain(judged: &Judged) -> String {
    let lines = [
        Some(judged.message.clone()),
        cited(judged),
        judged.advice().map(str::to_owned),
        judged
            .replay
            .as_ref()
            .map(|file| format!("Replay file: {file}")),
    ];
    lines.into_iter().flatten().collect::<Vec<_>>().join("\n")
}

fn cited_ids(judged: &Judged) -> Vec<u64> {
    match judged
        .findings
        .iter()
        .rev()
        .max_by_key(|finding| finding.severity)
    {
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

pub(super) fn evidence(judged: &Judged) -> Vec<Block> {
    let findings = judged.findings.iter().map(|finding| {
        Block::Text(format!(
            "{}: {} ({}). {}",
            <&str>::from(finding.kind),
            finding.message,
            requests(&finding.evidence),
            finding.advice
        ))
    });
    let advice = judged
        .advice()
        .filter(|_| judged.findings.is_empty())
        .map(|advice| Block::Text(format!("The command {}. {advice}", judged.message)));
    let log = judged
        .log
        .iter()
        .map(|log| Block::Text(format!("Its output is in {log}.")));
    let controls = judged
        .controls
        .iter()
        .map(|log| Block::Text(format!("The output of its control trial is in {log}.")));
    findings
        .take(20)
        .chain(advice)
        .chain([Block::Timeline(judged.timeline.clone(), cited_ids(judged))])
        .chain(log)
        .chain(controls)
        .collect()
}
