//! One firing of one toxic. It ends as an injection or as a skip, whatever becomes of the request.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use bytes::Bytes;
use tokio::time::Instant;
use tokio_util::sync::WaitForCancellationFutureOwned;

use super::dice::{Dice, Draw};
use crate::net::Permit;
use crate::toxics::installed::Installed;
use crate::traffic::{Applied, Detail, Effect, RequestContext, Secrets, Skip, Skipped};

pub(crate) struct Activation {
    pub(crate) toxic: Arc<Installed>,
    pub(crate) context: Arc<RequestContext>,
    /// How many times the toxic has fired before.
    pub(crate) earlier_hits: u64,
    /// The request's credentials, which must stay out of any detail that quotes traffic.
    pub(crate) secrets: Secrets,
    /// The body of a generation request, for a toxic on the reply that asked for it.
    pub(crate) prompt: Option<Bytes>,
    draw: Draw,
    /// Its place under `max_active`. `None` for a hit that was never drawn.
    active: Option<Permit>,
    applied: bool,
    dismissed: bool,
    holding: bool,
}

impl Activation {
    pub(crate) fn drawn(
        toxic: Arc<Installed>,
        context: Arc<RequestContext>,
        draw: Draw,
        earlier_hits: u64,
        active: Permit,
    ) -> Self {
        let mut activation = Self::undrawn(toxic, context);
        (activation.draw, activation.earlier_hits, activation.active) =
            (draw, earlier_hits, Some(active));
        activation
    }

    /// It stands in the trace as a skip until it acts, so an exchange that ends at any moment has it right.
    pub(crate) fn undrawn(toxic: Arc<Installed>, context: Arc<RequestContext>) -> Self {
        context.notes().skipped.push(Skipped {
            name: toxic.name.clone(),
            r#type: toxic.r#type,
            reason: Skip::Incomplete,
            pending: true,
        });
        let (draw, secrets) = (Draw::default(), Secrets::default());
        Self {
            toxic,
            context,
            earlier_hits: 0,
            secrets,
            prompt: None,
            draw,
            active: None,
            applied: false,
            dismissed: false,
            holding: false,
        }
    }

    /// Makes this the hit of one of the toxics that `one_of` chooses from.
    pub(crate) fn hand_to(&mut self, choice: Installed) {
        self.update_skip(|skipped| {
            (skipped.name, skipped.r#type) = (choice.name.clone(), choice.r#type)
        });
        self.toxic = Arc::new(choice);
    }

    /// The same sequence each time that it is asked for with the same `purpose`.
    pub(crate) fn dice(&self, purpose: u64) -> Dice {
        self.draw.dice(purpose)
    }

    /// Whether it may edit the call of this tool, or with `None`, the reply's text. All of an MCP result is its tool's.
    pub(crate) fn allows_tool(&self, tool: Option<&str>) -> bool {
        let rpc = self.context.rpc();
        self.toxic
            .selector()
            .allows_tool(rpc.as_ref().and_then(|rpc| rpc.tool.as_deref()).or(tool))
    }

    /// Records what the toxic did. A later call replaces the record.
    pub(crate) fn applied(&mut self, effect: Effect, detail: impl Into<Detail>) {
        let name = &self.toxic.name;
        let mut notes = self.context.notes();
        notes.skipped.retain(|skipped| skipped.name != *name);
        let record = Applied {
            name: name.clone(),
            r#type: self.toxic.r#type,
            effect,
            detail: detail.into(),
        };
        let first = !std::mem::replace(&mut self.applied, true);
        if first {
            self.toxic.counts.injected.fetch_add(1, Relaxed);
            notes.toxics.push(record);
        } else if let Some(earlier) = notes
            .toxics
            .iter_mut()
            .find(|applied| applied.name == *name)
        {
            *earlier = record;
        }
    }

    pub(crate) fn was_drawn(&self) -> bool {
        self.active.is_some()
    }

    pub(crate) fn is_applied(&self) -> bool {
        self.applied
    }

    /// Gives the reason for which it counts as skipped, unless it acts after all.
    pub(crate) fn skip(&mut self, reason: Skip) {
        self.update_skip(|skipped| skipped.reason = reason);
    }

    /// For a toxic that looked and found all in order, which is neither an injection nor a skip.
    pub(crate) fn dismiss(mut self) {
        self.context
            .notes()
            .skipped
            .retain(|skipped| skipped.name != self.toxic.name);
        self.dismissed = true;
    }

    /// Says whether the toxic is making the client wait. A client that leaves meanwhile is the toxic's doing.
    pub(crate) fn set_holding(&mut self, holding: bool) {
        if std::mem::replace(&mut self.holding, holding) != holding {
            let mut notes = self.context.notes();
            notes.holding = if holding {
                notes.holding + 1
            } else {
                notes.holding - 1
            };
            notes.held_since =
                (notes.holding > 0).then(|| notes.held_since.unwrap_or_else(Instant::now));
        }
    }

    /// Resolves when the toxic is removed, changed or switched off.
    pub(crate) fn released(&self) -> WaitForCancellationFutureOwned {
        self.toxic.released.clone().cancelled_owned()
    }

    pub(crate) fn is_released(&self) -> bool {
        self.toxic.released.is_cancelled()
    }

    fn update_skip(&self, update: impl FnOnce(&mut Skipped)) {
        self.context
            .notes()
            .skipped
            .iter_mut()
            .find(|skipped| skipped.name == self.toxic.name)
            .map(update);
    }
}

impl Drop for Activation {
    fn drop(&mut self) {
        if self.applied {
            return;
        }
        self.update_skip(|skipped| skipped.pending = false);
        let counts = &self.toxic.counts;
        counts.skipped.fetch_add((!self.dismissed).into(), Relaxed);
        // A skip uses up neither `max_hits` nor `cooldown`, which had run out when it was drawn.
        if self.active.is_some() {
            let mut history = counts.history.lock();
            history.hits = history.hits.saturating_sub(1);
            history.last_hit = None;
        }
    }
}
