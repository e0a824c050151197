//! What the toxics have done to one request or connection so far.

use std::sync::Arc;

use parking_lot::Mutex;
use tokio::time::Instant;

use super::effect::{Applied, Effect, Skip, Skipped};

/// Only activations, and the edits that they have made of requests, write here. A toxic stands as skipped from its draw until it acts, so the log
/// is true at every moment, and an exchange that ends at any moment is recorded correctly.
#[derive(Default)]
pub(crate) struct ToxicLog(Mutex<ToxicReport>);

#[derive(Default)]
pub(crate) struct ToxicReport {
    pub(crate) applied: Vec<Applied>,
    pub(crate) skipped: Vec<Skipped>,
    /// Whether the upstream got another body than the client sent.
    pub(crate) has_edited_request: bool,
    /// How many toxics are making the client wait.
    holders: u32,
    /// Since when some toxic has been making the client wait, without a break.
    pub(crate) held_since: Option<Instant>,
}

impl ToxicLog {
    /// Notes a toxic that has been drawn, and has yet to act.
    pub(crate) fn expect(&self, name: Arc<str>, r#type: &'static str) {
        self.0.lock().skipped.push(Skipped {
            name,
            r#type,
            reason: Skip::Incomplete,
            pending: true,
        });
    }

    /// Changes the entry of a toxic that has yet to act.
    pub(crate) fn update_skip(&self, name: &str, update: impl FnOnce(&mut Skipped)) {
        let mut report = self.0.lock();
        if let Some(skipped) = report
            .skipped
            .iter_mut()
            .find(|skipped| *skipped.name == *name)
        {
            update(skipped);
        }
    }

    /// Removes the entry of a toxic that has yet to act.
    pub(crate) fn dismiss(&self, name: &str) {
        self.0
            .lock()
            .skipped
            .retain(|skipped| *skipped.name != *name);
    }

    /// Notes that a toxic has acted for the first time.
    pub(crate) fn add_applied(&self, applied: Applied) {
        let mut report = self.0.lock();
        report
            .skipped
            .retain(|skipped| skipped.name != applied.name);
        report.applied.push(applied);
    }

    /// Notes that an earlier request's edit goes on in this one, unless its toxic has acted anew.
    pub(crate) fn add_lasting(&self, applied: Applied) {
        if !self.has_applied(&applied.name) {
            self.0.lock().applied.push(applied);
        }
    }

    /// Replaces what a toxic has said that it did, unless that has been taken already.
    pub(crate) fn replace_applied(&self, applied: Applied) {
        let mut report = self.0.lock();
        if let Some(earlier) = report
            .applied
            .iter_mut()
            .find(|earlier| earlier.name == applied.name)
        {
            *earlier = applied;
        }
    }

    pub(super) fn note_edited_request(&self) {
        self.0.lock().has_edited_request = true;
    }

    pub(crate) fn begin_hold(&self) {
        let mut report = self.0.lock();
        report.holders += 1;
        report.held_since.get_or_insert_with(Instant::now);
    }

    pub(crate) fn end_hold(&self) {
        let mut report = self.0.lock();
        report.holders = report.holders.saturating_sub(1);
        if report.holders == 0 {
            report.held_since = None;
        }
    }

    pub(crate) fn held_since(&self) -> Option<Instant> {
        self.0.lock().held_since
    }

    /// Whether a toxic has already cost the client its answer.
    pub(crate) fn has_doomed(&self) -> bool {
        let report = self.0.lock();
        let mut effects = report.applied.iter().map(|applied| applied.effect);
        effects.any(|effect| !matches!(effect, Effect::Delayed | Effect::Changed))
    }

    pub(crate) fn has_had(&self, effect: Effect) -> bool {
        self.0
            .lock()
            .applied
            .iter()
            .any(|applied| applied.effect == effect)
    }

    pub(crate) fn has_applied(&self, name: &str) -> bool {
        let report = self.0.lock();
        report.applied.iter().any(|applied| *applied.name == *name)
    }

    /// Whether some toxic may yet act.
    pub(crate) fn has_pending(&self) -> bool {
        self.0.lock().skipped.iter().any(|skipped| skipped.pending)
    }

    /// Whether some toxic has done more than delay the exchange, or may yet do so.
    pub(crate) fn may_change_bodies(&self) -> bool {
        let report = self.0.lock();
        let mut effects = report.applied.iter().map(|applied| applied.effect);
        effects.any(|effect| effect != Effect::Delayed)
            || report.skipped.iter().any(|skipped| skipped.pending)
    }

    /// The toxics that have acted, and then those that may yet act.
    pub(crate) fn active_names(&self) -> Vec<Arc<str>> {
        let report = self.0.lock();
        let applied = report.applied.iter().map(|applied| &applied.name);
        let pending = report
            .skipped
            .iter()
            .filter(|skipped| skipped.pending)
            .map(|skipped| &skipped.name);
        applied.chain(pending).cloned().collect()
    }

    /// Takes the toxics that have acted so far, for a connection that stays open.
    pub(crate) fn take_applied(&self) -> Vec<Applied> {
        std::mem::take(&mut self.0.lock().applied)
    }

    /// Takes everything, at the end.
    pub(crate) fn take(&self) -> ToxicReport {
        std::mem::take(&mut self.0.lock())
    }
}
