//! What each request of a trial said, and what its reply said, for the reports.

use std::collections::{HashMap, HashSet};

use indexmap::IndexSet;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::dialect::DialectName;
use crate::settings::is_default;
use crate::traffic::{
    Attempt, Changes, Comparison, Exchange, IdempotencyKey, Redactor, ReplyLog, changes_of,
    plain_text, reply_text, request_turns, shortened,
};

/// This much is kept of each text.
pub(super) const MAX_TEXT_LEN: usize = 4 << 10;
/// Past this many bytes, a trial's words are kept only for a fault and for what follows it.
const MAX_ORDINARY_SIZE: usize = 1 << 20;
const MAX_SIZE: usize = 2 << 20;
/// So many exchanges after a fault count as what follows it.
const AFTERMATH: usize = 10;
/// So many cut replies are compared again once their rest has come.
const MAX_UNFINISHED: usize = 4;

/// What one exchange said, with credentials blanked.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default)]
pub(crate) struct Words {
    /// To a model, the turns that no earlier request had. To a tool, the whole request.
    pub(crate) sent: String,
    /// How many turns `sent` leaves out.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) earlier_turns: usize,
    /// Which of the trial's idempotency keys it had, from 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) key_number: Option<usize>,
    /// `None` if there was no reply.
    pub(crate) got: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) changes: Changes,
    /// What the healthy run got for the same request, where `changes` lacks the true reply.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) healthy_reply: Option<String>,
}

/// The words of one trial, by the ids of its exchanges.
#[derive(Default)]
pub(super) struct Conversation {
    words: HashMap<u64, Words>,
    size: usize,
    /// A hash of each turn that has been sent, with its position.
    turns: HashSet<u64>,
    keys: IndexSet<IdempotencyKey>,
    /// How many more exchanges are part of the last fault's aftermath.
    aftermath: usize,
    unfinished: Vec<Unfinished>,
}

/// An exchange that ended before the upstream's reply did.
struct Unfinished {
    exchange: Exchange,
    dialect: DialectName,
    redactor: Redactor,
    reply: ReplyLog,
}

impl Conversation {
    pub(super) fn hear(&mut self, exchange: &Exchange, attempt: &Attempt, redactor: &Redactor) {
        self.aftermath = if exchange.toxics.is_empty() {
            self.aftermath.saturating_sub(1)
        } else {
            AFTERMATH + 1
        };
        let max_size = match self.aftermath {
            0 => MAX_ORDINARY_SIZE,
            _ => MAX_SIZE,
        };
        if self.size > max_size || attempt.bodies.are_shed {
            return;
        }
        let presentable = |text: String| shortened(&text, MAX_TEXT_LEN, redactor);
        let (sent, earlier_turns) = self.sent(exchange, attempt, redactor);
        let words = Words {
            sent: presentable(sent),
            earlier_turns,
            key_number: attempt.key.map(|key| self.keys.insert_full(key).0 + 1),
            got: exchange.status.map(|_| presentable(got(exchange, attempt))),
            changes: changes_of(exchange, attempt, redactor, MAX_TEXT_LEN).unwrap_or_default(),
            healthy_reply: None,
        };
        let original = attempt
            .bodies
            .originals
            .as_ref()
            .and_then(|kept| kept.reply.as_ref());
        if let Some(reply) = original.and_then(|original| original.later.clone())
            && words.changes.partial
            && self.unfinished.len() < MAX_UNFINISHED
        {
            self.unfinished.push(Unfinished {
                exchange: exchange.clone(),
                dialect: attempt.dialect,
                redactor: redactor.clone(),
                reply,
            });
        }
        self.size += words.size();
        self.words.insert(exchange.id, words);
    }

    /// For the end of the trial. It adds the rest of the replies that were cut, and blanks the
    /// credentials that became known only later, as a token does once it is used.
    pub(super) fn finish(&mut self, redactor: &Redactor) {
        for unfinished in std::mem::take(&mut self.unfinished) {
            if let Some(before) = unfinished.whole_reply()
                && let Some(words) = self.words.get_mut(&unfinished.exchange.id)
            {
                let after = words.got.clone().unwrap_or_default();
                words.changes.reply = Some(Comparison { before, after });
                words.changes.partial = false;
            }
        }
        for text in self.words.values_mut().flat_map(Words::texts_mut) {
            *text = redactor.excerpt(text.as_bytes());
        }
    }

    pub(super) fn words_of(&self, exchange: u64) -> Option<&Words> {
        self.words.get(&exchange)
    }

    /// The text, and how many turns it leaves out.
    fn sent(
        &mut self,
        exchange: &Exchange,
        attempt: &Attempt,
        redactor: &Redactor,
    ) -> (String, usize) {
        let body = &attempt.bodies.sent;
        let Some(turns) = request_turns(attempt.dialect, body) else {
            let mut text = format!("{} {}", exchange.method, exchange.path);
            if let Some((_, query)) = attempt.target.split_once(' ')
                && !query.is_empty()
            {
                text += &format!("?{}", redactor.target(query));
            }
            if !body.is_empty() {
                text += &format!("\n{}", plain_text(body, None));
            }
            return (text, 0);
        };
        let mut first_new = None;
        for (position, turn) in turns.iter().enumerate() {
            let hash = xxh3_64_with_seed(turn.as_bytes(), position as u64);
            if self.turns.insert(hash) {
                first_new.get_or_insert(position);
            }
        }
        // A request that is sent again has nothing new, and its last turn stands for it.
        let earlier = first_new.unwrap_or(turns.len().saturating_sub(1));
        (turns[earlier..].join("\n"), earlier)
    }
}

impl Words {
    /// About how many bytes it has.
    pub(super) fn size(&self) -> usize {
        const OVERHEAD: usize = 200;
        let comparisons = self.changes.request.iter().chain(&self.changes.reply);
        let compared = comparisons.map(|each| each.before.len() + each.after.len());
        OVERHEAD
            + self.sent.len()
            + self.got.as_ref().map_or(0, String::len)
            + compared.sum::<usize>()
    }

    fn texts_mut(&mut self) -> impl Iterator<Item = &mut String> {
        let Changes { request, reply, .. } = &mut self.changes;
        let comparisons = request.iter_mut().chain(reply);
        let compared = comparisons.flat_map(|each| [&mut each.before, &mut each.after]);
        compared.chain([&mut self.sent]).chain(&mut self.got)
    }
}

impl Unfinished {
    fn whole_reply(&self) -> Option<String> {
        let whole = self.reply.take_whole()?;
        let status = self.exchange.upstream_status;
        let text = reply_text(
            &self.exchange,
            self.dialect,
            status,
            &whole.body,
            whole.framing,
        );
        Some(shortened(&text.into_string(), MAX_TEXT_LEN, &self.redactor))
    }
}

fn got(exchange: &Exchange, attempt: &Attempt) -> String {
    let received = &attempt.bodies.received;
    reply_text(
        exchange,
        attempt.dialect,
        exchange.status,
        received,
        attempt.framing,
    )
    .into_string()
}
