//! A toxic on a running proxy: its state, and what it does.

use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::engine::{
    Action, Activation, Chaos, Direction, DrawBy, History, ReplyHook, ToxicSpec, ToxicState,
};
use super::owner::Owner;
use super::presets;
use super::registry::{Built, Entry};
use crate::net::Cut;
use crate::settings::{Invalid, Within, check_addressable_name, is_default};
use crate::traffic::{Request, RequestContext, Skip};
use crate::units::{from_wall_clock, to_wall_clock};

/// It is never changed. A change makes a new one, and releases this one.
pub(crate) struct Installed {
    state: Arc<ToxicState>,
    pub(crate) action: Arc<Action>,
    /// For a toxic whose action is a choice, the toxics that it chooses from.
    choices: Arc<[Self]>,
    /// When its `ttl` began. Its later versions share this, unless they have another `ttl`.
    born: Arc<Mutex<Instant>>,
    /// All its versions share this, so a change by someone else leaves it the owner's.
    owner: Arc<Mutex<Owner>>,
}

/// What a toxic makes of a request before any toxic acts.
pub(crate) enum Drawing {
    /// The toxic does not match the request, or was not drawn.
    Idle,
    /// The toxic was not drawn, but wants to see the reply.
    Watching(ReplyHook),
    Fired(Activation, Arc<Action>),
}

/// A toxic as the admin API shows it.
#[derive(JsonSchema, Serialize)]
pub(crate) struct ToxicView {
    #[serde(flatten)]
    spec: ToxicSpec,
    stats: Stats,
}

#[derive(JsonSchema, Serialize)]
struct Stats {
    matched: u64,
    injected: u64,
    skipped: u64,
    /// What is left of its `ttl`.
    #[serde(skip_serializing_if = "Option::is_none")]
    expires_in_ms: Option<u64>,
    /// Its `when` allows no further hit.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    spent: bool,
}

/// How far a toxic has come through its `when` and its `ttl`, for a server that restarts. The times
/// are milliseconds since 1970.
#[derive(Clone, Copy, Deserialize, Serialize)]
pub(crate) struct Progress {
    count: u64,
    hits: u64,
    since: i64,
    born: i64,
}

impl Installed {
    /// With `ignored`, a classic toxic's unknown attributes go there instead of being refused.
    pub(crate) fn new(
        mut spec: ToxicSpec,
        ignored: Option<&mut Vec<Invalid>>,
    ) -> Result<Self, Invalid> {
        if spec.name.is_empty() {
            spec.name = spec.default_name();
        }
        presets::expand(&mut spec);
        let direction = spec.direction()?;
        let entry = Entry::find(&spec.r#type)?;
        check_addressable_name(&spec.name)?;
        spec.lift_flat_attributes()?;
        spec.when.check().within("when")?;
        if spec.ttl.is_some_and(|ttl| ttl.0.is_zero()) {
            return Err(Invalid::new("must be above 0: leave it out for no limit").at("ttl"));
        }

        let attributes = Value::Object(std::mem::take(&mut spec.attributes));
        let ignored = ignored.filter(|_| entry.classic);
        let Built {
            action,
            attributes,
            inside,
        } = (entry.build)(&attributes, direction, ignored).within("attributes")?;
        let choices = install_choices(&action)
            .within("toxics")
            .within("attributes")?;
        spec.r#type = entry.name.to_owned();
        spec.attributes = attributes.as_object().cloned().unwrap_or_default();

        let state = ToxicState {
            name: spec.name.as_str().into(),
            spec,
            r#type: entry.name,
            direction,
            inside,
            counts: Arc::default(),
            released: CancellationToken::new(),
        };
        state.selector().check(&[])?;
        if matches!(action, Action::Reply(_)) && direction == Direction::Upstream {
            let message = format!("`{}` edits replies, so it must be `downstream`", entry.name);
            return Err(Invalid::new(message).at("stream"));
        }
        Ok(Self {
            state: Arc::new(state),
            action: Arc::new(action),
            choices,
            born: Arc::new(Mutex::new(Instant::now())),
            owner: Arc::default(),
        })
    }

    /// Refuses what has no meaning on a raw TCP connection.
    pub(crate) fn check_for_tcp(&self) -> Result<(), Invalid> {
        let key = match &*self.action {
            Action::Request(_) | Action::Reply(_) | Action::Choice(_) => "type",
            Action::Wire(_) if self.spec.r#match.needs_http() => "match",
            Action::Wire(_) if self.spec.except.needs_http() => "except",
            Action::Wire(_) if self.spec.when.draw == DrawBy::Content => "when",
            Action::Wire(_) => return Ok(()),
        };
        Err(Invalid::new(
            "this needs HTTP, but the proxy is raw TCP: write its upstream with http:// or \
             https://",
        )
        .at(key))
    }

    /// Takes over from an earlier version. A new `when` counts from scratch, and switching on
    /// restarts its clock.
    pub(crate) fn succeeding(mut self, earlier: &Self) -> Self {
        Arc::make_mut(&mut self.state).counts = earlier.counts.clone();
        self.owner = earlier.owner.clone();
        if self.spec.ttl == earlier.spec.ttl {
            self.born = earlier.born.clone();
        }
        if self.spec.when != earlier.spec.when {
            *self.counts.history.lock() = History::default();
        } else if self.spec.enabled && !earlier.spec.enabled {
            self.counts.history.lock().since = Instant::now();
        }
        self
    }

    /// The same toxic holding nothing, and with `restart`, having seen nothing.
    pub(crate) fn renewed(&self, restart: bool) -> Self {
        let mut state = ToxicState::clone(self);
        state.released = CancellationToken::new();
        if restart {
            state.counts = Arc::default();
        }
        Self {
            state: Arc::new(state),
            action: self.action.clone(),
            choices: self.choices.clone(),
            born: self.born.clone(),
            owner: self.owner.clone(),
        }
    }

    pub(crate) fn owner(&self) -> Owner {
        self.owner.lock().clone()
    }

    /// For whoever has just added it, unless that is the config.
    pub(crate) fn set_owner(&self, owner: Owner) {
        *self.owner.lock() = owner;
    }

    /// What is left of its `ttl`, if it has one.
    pub(crate) fn time_left(&self) -> Option<Duration> {
        let ttl = self.spec.ttl?;
        Some(ttl.0.saturating_sub(self.born.lock().elapsed()))
    }

    /// Counts its `ttl` from now. What the toxic holds, it goes on holding.
    pub(crate) fn restart_ttl(&self) {
        *self.born.lock() = Instant::now();
    }

    pub(crate) fn is_spent(&self) -> bool {
        let history = self.counts.history.lock();
        self.spec.enabled && self.spec.when.is_spent(&history, Instant::now())
    }

    /// `None` for a toxic that acts the same however long it has been there.
    pub(crate) fn progress(&self) -> Option<Progress> {
        let history = self.counts.history.lock();
        (self.spec.ttl.is_some() || !is_default(&self.spec.when)).then(|| Progress {
            count: history.count,
            hits: history.hits,
            since: to_wall_clock(history.since),
            born: to_wall_clock(*self.born.lock()),
        })
    }

    pub(crate) fn resume(&self, progress: Progress) {
        // No count comes near the limit, so that counting on cannot overflow.
        const MAX_COUNT: u64 = u64::MAX / 2;
        let mut history = self.counts.history.lock();
        history.count = progress.count.min(MAX_COUNT);
        history.hits = progress.hits.min(MAX_COUNT);
        history.since = from_wall_clock(progress.since).min(Instant::now());
        *self.born.lock() = from_wall_clock(progress.born).min(Instant::now());
    }

    /// The names and types under which it may act.
    pub(crate) fn identities(&self) -> impl Iterator<Item = (&str, &'static str)> {
        let own = self.choices.is_empty().then_some(self);
        let each = own.into_iter().chain(self.choices.iter());
        each.map(|toxic| (&*toxic.name, toxic.r#type))
    }

    /// See [`RequestToxic::uses_store`](super::engine::RequestToxic::uses_store).
    pub(crate) fn uses_store(&self) -> bool {
        matches!(&*self.action, Action::Request(action) if action.uses_store())
    }

    /// Whether the toxic can leave a client with no reply, on an open connection, for longer than
    /// `patience`.
    pub(crate) fn hangs_beyond(&self, patience: Duration) -> bool {
        let Action::Wire(action) = &*self.action else {
            return false;
        };
        action.loss().is_some_and(|loss| {
            loss.cut == Cut::Close && loss.after.is_none_or(|after| after > patience)
        })
    }

    pub(crate) fn view(&self) -> ToxicView {
        let counts = &self.counts;
        let stats = Stats {
            matched: counts.matched.load(Relaxed),
            injected: counts.injected.load(Relaxed),
            skipped: counts.skipped.load(Relaxed),
            expires_in_ms: self.time_left().map(|left| left.as_millis() as u64),
            spent: self.is_spent(),
        };
        ToxicView {
            spec: self.spec.clone(),
            stats,
        }
    }

    /// Matches a request and takes its draw.
    pub(crate) async fn draw_for(&self, chaos: Chaos, request: &mut Request) -> Drawing {
        match self.selector().selects(request).await {
            Some(true) => {}
            Some(false) => return Drawing::Idle,
            None => {
                // Whether the toxic matches is in a body that cannot be read, and that must not
                // pass in silence.
                let reason = match request.buffered_content() {
                    Some(Err(error)) => Skip::from(*error),
                    _ => Skip::Incomplete,
                };
                Activation::undrawn(self.state.clone(), request.context.clone()).skip(reason);
                return Drawing::Idle;
            }
        }
        let mut choices = Vec::new();
        for choice in self.choices.iter() {
            if choice.selector().selects(request).await == Some(true) {
                choices.push(choice);
            }
        }
        if choices.is_empty() && !self.choices.is_empty() {
            return Drawing::Idle;
        }

        let content = match self.spec.when.draw {
            DrawBy::Sequence => None,
            DrawBy::Content => Some(Box::pin(request.seed()).await),
        };
        let Some(mut activation) = self.draw(chaos, &request.proxy, content, &request.context)
        else {
            return self.pass(request).await;
        };
        if choices.is_empty() {
            return Drawing::Fired(activation, self.action.clone());
        }
        let choice = activation.dice(u64::MAX).pick(&choices);
        activation.hand_to(choice);
        Drawing::Fired(activation, choice.action.clone())
    }

    /// See [`Activation::draw`].
    pub(crate) fn draw(
        &self,
        chaos: Chaos,
        proxy: &str,
        content: Option<u128>,
        context: &Arc<RequestContext>,
    ) -> Option<Activation> {
        Activation::draw(&self.state, chaos, proxy, content, context)
    }

    /// For a matching request that the toxic was not drawn for.
    async fn pass(&self, request: &mut Request) -> Drawing {
        let Action::Request(action) = &*self.action else {
            return Drawing::Idle;
        };
        if action.insists(request) {
            let activation = Activation::undrawn(self.state.clone(), request.context.clone());
            return Drawing::Fired(activation, self.action.clone());
        }
        action
            .pass(request)
            .await
            .map_or(Drawing::Idle, Drawing::Watching)
    }
}

impl Deref for Installed {
    type Target = ToxicState;

    fn deref(&self) -> &ToxicState {
        &self.state
    }
}

fn install_choices(action: &Action) -> Result<Arc<[Installed]>, Invalid> {
    let Action::Choice(specs) = action else {
        return Ok(Arc::default());
    };
    let install = |(index, spec): (usize, &ToxicSpec)| {
        let choice = Installed::new(spec.clone(), None).within(index)?;
        if !choice.choices.is_empty() {
            return Err(Invalid::new(
                "a `one_of` cannot be nested in another `one_of`: move its toxics to the \
                 outer list",
            )
            .at("type")
            .at(index));
        }
        Ok(choice)
    };
    specs.iter().enumerate().map(install).collect()
}

#[cfg(test)]
mod tests {
    use tokio::time::advance;

    use super::*;
    use crate::toxics::shorthand::parse_shorthand;

    #[tokio::test(start_paused = true)]
    async fn a_ttl_runs_on_through_changes_until_it_is_set_again() {
        let install = |spec| Installed::new(parse_shorthand(spec).unwrap(), None).unwrap();
        let seconds = |count| Some(Duration::from_secs(count));
        let first = install("latency:ttl=60s");
        advance(Duration::from_secs(20)).await;
        let changed = install("latency:ttl=60s,latency=5").succeeding(&first);
        assert_eq!(changed.renewed(true).time_left(), seconds(40));
        assert_eq!(
            install("latency:ttl=30s").succeeding(&first).time_left(),
            seconds(30)
        );
        changed.restart_ttl();
        assert_eq!(changed.time_left(), seconds(60));
        advance(Duration::from_secs(61)).await;
        assert_eq!(changed.time_left(), seconds(0));
    }
}
