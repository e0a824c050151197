//! A trial's exchanges, as results keep them.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};
use tokio::time::Instant;

use super::conversation::Words;
use super::trial::{Observations, millis};
use crate::traffic::{Cause, Exchange, Outcome};

/// A timeline has this many exchanges from the start, and as many again of those that toxics hit.
const SHOWN: usize = 100;
/// It has this many of the exchanges that one finding cites.
const CITED_BY_EACH: usize = 20;
/// The words of its steps take about this many bytes at most.
const MAX_WORDS_SIZE: usize = 96 << 10;

#[derive(Clone, Debug, Deserialize, Serialize)]
pub(crate) struct Step {
    pub(crate) id: u64,
    pub(crate) at_ms: f64,
    pub(crate) duration_ms: f64,
    pub(crate) proxy: String,
    pub(crate) route: String,
    pub(crate) tool: Option<String>,
    pub(crate) status: Option<u16>,
    pub(crate) upstream_status: Option<u16>,
    pub(crate) outcome: Outcome,
    pub(crate) cause: Cause,
    pub(crate) call: u64,
    pub(crate) attempt: u32,
    pub(crate) toxics: Vec<String>,
    /// What was wrong with it, where no status says that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) error: Option<String>,
    /// How many exchanges the timeline leaves out just after this one.
    #[serde(default, skip_serializing_if = "crate::settings::is_default")]
    pub(crate) left_out_after: usize,
    /// `None` where a long trial had no room for them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) words: Option<Words>,
}

/// All of a short trial. Of a long one, the start, the faults with the exchange after each, and what
/// its findings cite.
pub(super) fn timeline(seen: &Observations) -> Vec<Step> {
    let Some(start) = seen.exchanges.first().map(|(first, _)| first.started) else {
        return Vec::new();
    };
    let findings = seen.findings.iter().take(SHOWN);
    let cited = findings.flat_map(|finding| finding.evidence.iter().take(CITED_BY_EACH));
    let hits = seen.hits().take(SHOWN).map(|exchange| exchange.id);
    let marked: HashSet<_> = cited.copied().chain(hits).collect();

    let mut steps = Vec::<Step>::new();
    let mut follows_mark = false;
    for (index, (exchange, _)) in seen.exchanges.iter().enumerate() {
        let is_marked = marked.contains(&exchange.id);
        if index < SHOWN || is_marked || follows_mark {
            steps.push(Step::of(exchange, start));
        } else if let Some(last) = steps.last_mut() {
            last.left_out_after += 1;
        }
        follows_mark = is_marked;
    }
    add_words(&mut steps, &marked, seen);
    steps
}

/// The steps that are nearest to a marked one get their words first.
fn add_words(steps: &mut [Step], marked: &HashSet<u64>, seen: &Observations) {
    let is_marked = |index: &usize| marked.contains(&steps[*index].id);
    let marks: Vec<_> = (0..steps.len()).filter(is_marked).collect();
    let mut order: Vec<_> = (0..steps.len()).collect();
    order.sort_by_cached_key(|index| marks.iter().map(|mark| mark.abs_diff(*index)).min());
    let mut size = 0;
    for index in order {
        let words = seen.conversation.words_of(steps[index].id);
        size += words.map_or(0, Words::size);
        if size > MAX_WORDS_SIZE {
            return;
        }
        steps[index].words = words.cloned();
    }
}

impl Step {
    fn of(exchange: &Exchange, start: Instant) -> Self {
        let toxics = exchange.toxics.iter();
        Self {
            id: exchange.id,
            at_ms: millis(exchange.started - start),
            duration_ms: millis(exchange.duration),
            proxy: exchange.proxy.to_string(),
            route: exchange.route.to_string(),
            tool: exchange.tool.clone(),
            status: exchange.status,
            upstream_status: exchange.upstream_status,
            outcome: exchange.outcome,
            cause: exchange.cause,
            call: exchange.call,
            attempt: exchange.attempt,
            toxics: toxics.map(|toxic| toxic.name.to_string()).collect(),
            error: exchange.error.clone(),
            left_out_after: 0,
            words: None,
        }
    }
}
