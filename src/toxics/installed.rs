//! A toxic on a running proxy: its checked settings, its counts, and its draws.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};

use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::engine::{Action, Activation, Chaos, Direction, Draw, DrawBy, History, ToxicSpec};
use super::presets;
use super::registry::{Built, Entry};
use crate::net::Permit;
use crate::settings::{Invalid, Within, check_name};
use crate::traffic::{Inside, Request, RequestContext, Selector, Skip};

/// It never changes. A change makes a new one, and releases this one.
pub(crate) struct Installed {
    /// With its name and every default filled in.
    pub(crate) spec: ToxicSpec,
    pub(crate) name: Arc<str>,
    pub(crate) r#type: &'static str,
    pub(crate) direction: Direction,
    pub(crate) action: Arc<Action>,
    inside: Option<Inside>,
    pub(super) counts: Arc<Counts>,
    pub(super) released: CancellationToken,
}

/// Shared by a toxic's successive versions.
pub(super) struct Counts {
    matched: AtomicU64,
    pub(super) injected: AtomicU64,
    pub(super) skipped: AtomicU64,
    active: Arc<AtomicUsize>,
    pub(super) history: Mutex<History>,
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
        check_name(&spec.name)?;
        spec.lift_flat_attributes()?;
        spec.when.check().within("when")?;
        let attributes = Value::Object(std::mem::take(&mut spec.attributes));
        let Built {
            action,
            attributes,
            inside,
        } = (entry.build)(&attributes, direction, ignored.filter(|_| entry.classic))
            .within("attributes")?;
        Selector {
            only: &spec.r#match,
            except: &spec.except,
            inside,
        }
        .check(&[])?;
        if matches!(action, Action::Reply(_)) && direction == Direction::Upstream {
            return Err(Invalid::new(format!(
                "`{}` edits replies, so it must be `downstream`",
                entry.name
            ))
            .at("stream"));
        }
        spec.r#type = entry.name.to_owned();
        spec.attributes = attributes.as_object().cloned().unwrap_or_default();
        let (name, action) = (spec.name.as_str().into(), Arc::new(action));
        Ok(Self {
            spec,
            name,
            r#type: entry.name,
            direction,
            action,
            inside,
            counts: Counts::new(),
            released: CancellationToken::new(),
        })
    }

    pub(crate) fn selector(&self) -> Selector<'_> {
        Selector {
            only: &self.spec.r#match,
            except: &self.spec.except,
            inside: self.inside,
        }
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
        Err(Invalid::new("this needs HTTP, but the proxy is raw TCP: write its upstream with http:// or https://")
            .at(key))
    }

    /// Takes over from an earlier version. A new `when` counts from scratch, and switching on restarts its clock.
    pub(crate) fn succeeding(mut self, earlier: &Self) -> Self {
        self.counts = earlier.counts.clone();
        if self.spec.when != earlier.spec.when {
            *self.counts.history.lock() = History::new();
        } else if self.spec.enabled && !earlier.spec.enabled {
            self.counts.history.lock().since = Instant::now();
        }
        self
    }

    /// The same toxic holding nothing, and with `restart`, having seen nothing.
    pub(crate) fn renewed(&self, restart: bool) -> Self {
        Self {
            spec: self.spec.clone(),
            name: self.name.clone(),
            action: self.action.clone(),
            counts: if restart {
                Counts::new()
            } else {
                self.counts.clone()
            },
            released: CancellationToken::new(),
            ..*self
        }
    }

    /// Lets go of all that it holds: delayed bytes flow, and hung requests end.
    pub(crate) fn release(&self) {
        self.released.cancel();
    }

    /// Whether `other` is a version of this same toxic.
    pub(crate) fn is_version_of(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.counts, &other.counts)
    }

    /// When a connection that stays open has to take a new draw, because of the toxic's schedule.
    pub(crate) fn next_edge(&self) -> Option<Instant> {
        self.spec
            .when
            .next_edge(&self.counts.history.lock(), Instant::now())
    }

    pub(crate) fn has_fired(&self) -> bool {
        self.counts.injected.load(Relaxed) > 0
    }

    pub(crate) fn view(&self) -> ToxicView {
        let Counts {
            matched,
            injected,
            skipped,
            ..
        } = &*self.counts;
        let stats = Stats {
            matched: matched.load(Relaxed),
            injected: injected.load(Relaxed),
            skipped: skipped.load(Relaxed),
        };
        ToxicView {
            spec: self.spec.clone(),
            stats,
        }
    }

    /// Matches a request and takes its draw.
    pub(crate) async fn draw_for(
        self: &Arc<Self>,
        chaos: Chaos,
        request: &mut Request,
    ) -> Option<Activation> {
        let Some(selected) = self.selector().selects(request).await else {
            // Whether it matches is in a body that cannot be read, and that must not pass in silence.
            let reason = request
                .held()?
                .as_ref()
                .err()
                .map_or(Skip::Incomplete, |why| (*why).into());
            Activation::undrawn(self.clone(), request.context.clone()).skip(reason);
            return None;
        };
        if !selected {
            return None;
        }
        let mut choices = Vec::new();
        if let Action::Choice(all) = &*self.action {
            for choice in all {
                choices.extend(
                    choice
                        .selector()
                        .selects(request)
                        .await
                        .filter(|selected| *selected)
                        .map(|_| choice),
                );
            }
            choices.first()?;
        }
        let fingerprint = match self.spec.when.draw {
            DrawBy::Sequence => None,
            DrawBy::Content => Some(Box::pin(request.fingerprint()).await),
        };
        let mut activation = self.draw(chaos, &request.proxy, fingerprint, &request.context);
        if let Some(activation) = activation.as_mut().filter(|_| !choices.is_empty()) {
            let choice = activation.dice(u64::MAX).pick(&choices).renewed(false);
            activation.hand_to(Self {
                counts: self.counts.clone(),
                released: self.released.clone(),
                ..choice
            });
        }
        if let (None, Action::Request(action)) = (&activation, &*self.action) {
            if action.insists(request) {
                return Some(Activation::undrawn(self.clone(), request.context.clone()));
            }
            action.pass(request).await;
        }
        activation
    }

    /// Takes the draw for one matching request or connection.
    pub(crate) fn draw(
        self: &Arc<Self>,
        chaos: Chaos,
        proxy: &str,
        fingerprint: Option<u128>,
        context: &Arc<RequestContext>,
    ) -> Option<Activation> {
        self.counts.matched.fetch_add(1, Relaxed);
        let (mut history, now) = (self.counts.history.lock(), Instant::now());
        history.count += 1;
        let number = match fingerprint {
            Some(fingerprint) => history.sight(fingerprint, context.limits.fingerprints),
            None => history.count,
        };
        let draw = Draw::new(
            chaos.seed,
            proxy,
            &self.name,
            fingerprint.unwrap_or(0),
            number,
        );
        if !self.spec.when.allows(&history, now)
            || draw.value() >= self.spec.toxicity.0 * chaos.level.0
        {
            return None;
        }
        let active = Permit::take(
            &self.counts.active,
            self.spec.when.max_active.unwrap_or(usize::MAX),
        )?;
        let earlier_hits = history.hits;
        (history.hits, history.last_hit) = (earlier_hits + 1, Some(now));
        drop(history);
        Some(Activation::drawn(
            self.clone(),
            context.clone(),
            draw,
            earlier_hits,
            active,
        ))
    }
}

impl Counts {
    fn new() -> Arc<Self> {
        let zero = AtomicU64::default;
        let history = Mutex::new(History::new());
        Arc::new(Self {
            matched: zero(),
            injected: zero(),
            skipped: zero(),
            active: Arc::default(),
            history,
        })
    }
}
