//! One firing of one toxic. It ends as an injection or as a skip, whatever becomes of the request.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use bytes::Bytes;
use tokio_util::sync::WaitForCancellationFutureOwned;

use super::chaos::Chaos;
use super::dice::Dice;
use super::state::{ToxicState, Win};
use crate::traffic::{Applied, Classification, Detail, Effect, Redactor, RequestContext, Skip};

/// It is the only writer of its toxic's entry in the request's log of toxics.
pub(crate) struct Activation {
    pub(crate) toxic: Arc<ToxicState>,
    pub(crate) context: Arc<RequestContext>,
    /// Knows the request's credentials, which must stay out of any detail that quotes traffic.
    pub(crate) redactor: Redactor,
    /// The body of a generation request, for a toxic on the reply that asked for it.
    pub(crate) prompt: Option<Bytes>,
    /// `None` for an activation that needed no draw.
    win: Option<Win>,
    /// `None` until the toxic has acted.
    effect: Option<Effect>,
    is_dismissed: bool,
    is_holding: bool,
}

impl Activation {
    /// Takes the toxic's draw for one matching request or connection. `content` is the request's
    /// seed, for `draw: content`.
    pub(crate) fn draw(
        toxic: &Arc<ToxicState>,
        chaos: Chaos,
        proxy: &str,
        content: Option<u128>,
        context: &Arc<RequestContext>,
    ) -> Option<Self> {
        let win = toxic.take_draw(chaos, proxy, content, context.limits())?;
        let mut activation = Self::undrawn(toxic.clone(), context.clone());
        activation.win = Some(win);
        Some(activation)
    }

    pub(crate) fn undrawn(toxic: Arc<ToxicState>, context: Arc<RequestContext>) -> Self {
        context.toxics.expect(toxic.name.clone(), toxic.r#type);
        Self {
            toxic,
            context,
            redactor: Redactor::default(),
            prompt: None,
            win: None,
            effect: None,
            is_dismissed: false,
            is_holding: false,
        }
    }

    /// For a toxic that acts on a WebSocket's handshake: the same firing, to go on in the tunnel.
    /// It is counted and recorded with the handshake, and not again.
    pub(crate) fn continuation(&self) -> Self {
        let resources = self.context.resources.clone();
        let context = RequestContext::new(resources, Classification::default());
        Self {
            toxic: self.toxic.clone(),
            context: Arc::new(context),
            redactor: Redactor::default(),
            prompt: None,
            win: self
                .win
                .as_ref()
                .map(|win| win.extended(&self.toxic.counts)),
            effect: Some(Effect::Delayed),
            is_dismissed: false,
            is_holding: false,
        }
    }

    /// Makes this the activation of one of the toxics that its own toxic chooses from. The counts
    /// stay the chooser's.
    pub(crate) fn hand_to(&mut self, choice: &ToxicState) {
        self.context
            .toxics
            .update_skip(&self.toxic.name, |skipped| {
                skipped.name = choice.name.clone();
                skipped.r#type = choice.r#type;
            });
        self.toxic = Arc::new(ToxicState {
            counts: self.toxic.counts.clone(),
            released: self.toxic.released.clone(),
            ..choice.clone()
        });
    }

    /// Gives the same sequence each time that it is called with the same `purpose`.
    pub(crate) fn dice(&self, purpose: u64) -> Dice {
        self.win
            .as_ref()
            .map(|win| win.draw)
            .unwrap_or_default()
            .dice(purpose)
    }

    /// How many times the toxic has fired before.
    pub(crate) fn earlier_hits(&self) -> u64 {
        self.win.as_ref().map_or(0, |win| win.earlier_hits)
    }

    /// Whether it may edit the call of this tool, or with `None`, the reply's text. All of an MCP
    /// result is its tool's.
    pub(crate) fn allows_tool(&self, tool: Option<&str>) -> bool {
        let rpc = self.context.rpc();
        let called = rpc.as_ref().and_then(|rpc| rpc.tool.as_deref());
        self.toxic.selector().allows_tool(called.or(tool))
    }

    /// Records what the toxic did. A later call replaces the record.
    pub(crate) fn applied(&mut self, effect: Effect, detail: impl Into<Detail>) {
        let applied = Applied {
            name: self.toxic.name.clone(),
            r#type: self.toxic.r#type,
            effect,
            detail: detail.into(),
        };
        if self.effect.replace(effect).is_some() {
            self.context.toxics.replace_applied(applied);
        } else {
            self.toxic.counts.injected.fetch_add(1, Relaxed);
            self.context.toxics.add_applied(applied);
        }
    }

    pub(crate) fn was_drawn(&self) -> bool {
        self.win.is_some()
    }

    /// What the toxic has done so far.
    pub(crate) fn effect(&self) -> Option<Effect> {
        self.effect
    }

    pub(crate) fn is_applied(&self) -> bool {
        self.effect.is_some()
    }

    /// Gives the reason for which the toxic counts as skipped, unless it acts after all.
    pub(crate) fn skip(&mut self, reason: Skip) {
        self.context
            .toxics
            .update_skip(&self.toxic.name, |skipped| skipped.reason = reason);
    }

    /// For a toxic that looked and found all in order, which is neither an injection nor a skip.
    pub(crate) fn dismiss(mut self) {
        self.context.toxics.dismiss(&self.toxic.name);
        self.is_dismissed = true;
    }

    /// Says whether the toxic is making the client wait. A client that leaves meanwhile is the
    /// toxic's doing, which is why dropping the activation does not end the hold.
    pub(crate) fn set_holding(&mut self, is_holding: bool) {
        match (self.is_holding, is_holding) {
            (false, true) => self.context.toxics.begin_hold(),
            (true, false) => self.context.toxics.end_hold(),
            _ => {}
        }
        self.is_holding = is_holding;
    }

    /// Resolves when the toxic is removed, changed or switched off.
    pub(crate) fn released(&self) -> WaitForCancellationFutureOwned {
        self.toxic.released.clone().cancelled_owned()
    }

    pub(crate) fn is_released(&self) -> bool {
        self.toxic.released.is_cancelled()
    }
}

impl Drop for Activation {
    fn drop(&mut self) {
        if self.is_applied() {
            return;
        }
        self.context
            .toxics
            .update_skip(&self.toxic.name, |skipped| skipped.pending = false);
        let counts = &self.toxic.counts;
        if !self.is_dismissed {
            counts.skipped.fetch_add(1, Relaxed);
        }
        if let Some(win) = &self.win {
            counts.history.lock().refund_hit(win.request);
        }
    }
}
