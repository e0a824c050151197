//! The report of `toxiagent learn`.

use serde_json::json;

use super::page::{Block, Page};
use super::text::{counted, exact_percent, millis};
use crate::experiment::Learned;

pub(super) fn describe(page: &mut Page<'_>, learned: &Learned) {
    let candidates = learned.candidates.iter().map(|each| {
        let outcome = each.attempts.map_or("ruled out".to_owned(), |attempts| {
            format!(
                "{attempts} attempts{}",
                if each.chosen { ": chosen" } else { "" }
            )
        });
        vec![
            each.failure.to_string(),
            each.strategy.clone(),
            format!("{}/{}", each.evidence.recovered, each.evidence.trials),
            millis(each.paused_ms),
            outcome,
        ]
    });
    page.summary.push(Block::Table(
        vec!["Failure", "Strategy", "Recovered", "Mean pause", "Needs"],
        candidates.collect(),
    ));
    page.summary
        .extend(learned.unsafe_routes.iter().map(|route| {
        Block::Text(format!(
            "{route} has no idempotency key, so a request to it that may have landed is not sent \
             again."
        ))
    }));
    page.summary.push(Block::Text(format!(
        "Wrote {} to {}, from {} trials of each strategy at {}.",
        counted(learned.rules.len(), "rule"),
        learned.playbook,
        learned.trials,
        exact_percent(learned.rate)
    )));
    let rules = learned.rules.iter().map(|rule| {
        let on: Vec<_> = rule.on.iter().map(ToString::to_string).collect();
        let [strategy, backoff] = [json!(rule.strategy), json!(rule.backoff)]
            .map(|name| name.as_str().unwrap_or_default().to_owned());
        vec![
            json!(rule.r#match).to_string(),
            on.join(", "),
            strategy,
            backoff,
            rule.max_attempts
                .map(|max| max.to_string())
                .unwrap_or_default(),
        ]
    });
    page.details.extend([
        Block::Heading("The playbook".to_owned()),
        Block::Table(
            vec!["Match", "On", "Strategy", "Backoff", "Attempts"],
            rules.collect(),
        ),
    ]);
}
