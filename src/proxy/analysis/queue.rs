//! The bounded queue between the request path and the judge's thread.

use std::time::Duration;

use parking_lot::{Condvar, Mutex};
use tokio::time::Instant;

use crate::judge::Judge;
use crate::traffic::Event;

/// With this many messages waiting, a server's traffic is counted without being judged.
pub(crate) const QUEUE_CAPACITY: usize = 65_536;
/// Events gather for this long, since waking the thread for each would cost more than judging it
/// does.
const LINGER: Duration = Duration::from_millis(5);

pub(super) enum Message {
    Event(Event),
    /// In a trial, a model has begun to stream its reply to the request that arrived then.
    StreamBegan(Instant),
    /// It runs after all that was queued before it, which is how a reader comes to see its own
    /// requests.
    Query(Box<dyn FnOnce(&mut Judge) + Send>),
}

/// The lock is held only to add one message or to take them all. The judge never runs under it.
#[derive(Default)]
pub(super) struct Queue {
    state: Mutex<State>,
    wake: Condvar,
}

#[derive(Default)]
struct State {
    messages: Vec<Message>,
    /// How many messages the thread took last. It has dealt with them when it asks for more.
    in_hand: usize,
    /// The thread sleeps until it is woken.
    is_idle: bool,
    /// Somebody is waiting for an answer, so the thread must not linger.
    is_urgent: bool,
    /// The last event that was offered was refused.
    is_overflowing: bool,
    is_closed: bool,
}

impl Queue {
    /// Adds an event, or gives it back if the queue is full. The judge then gets an [`Event::Gap`]
    /// in its place.
    pub(super) fn offer(&self, event: Event) -> Result<(), Event> {
        let mut state = self.state.lock();
        let is_full = state.messages.len() + state.in_hand >= QUEUE_CAPACITY;
        let was_overflowing = std::mem::replace(&mut state.is_overflowing, is_full);
        if !is_full {
            self.add(&mut state, Message::Event(event));
            return Ok(());
        }
        if !was_overflowing {
            self.add(&mut state, Message::Event(Event::Gap));
        }
        Err(event)
    }

    /// Adds a message however full the queue is. The caller must have its own bound on how many it
    /// adds.
    pub(super) fn push(&self, message: Message) {
        self.add(&mut self.state.lock(), message);
    }

    /// How many messages have yet to be dealt with, at most.
    pub(super) fn backlog(&self) -> usize {
        let state = self.state.lock();
        state.messages.len() + state.in_hand
    }

    /// Waits for messages, and swaps them into the empty `batch`. It gives `false` once none can
    /// come any more.
    pub(super) fn take(&self, batch: &mut Vec<Message>) -> bool {
        let mut state = self.state.lock();
        state.in_hand = 0;
        while state.messages.is_empty() {
            if state.is_closed {
                return false;
            }
            state.is_idle = true;
            self.wake.wait(&mut state);
        }
        if !state.is_urgent {
            self.wake.wait_for(&mut state, LINGER);
        }
        state.is_urgent = false;
        state.in_hand = state.messages.len();
        std::mem::swap(&mut state.messages, batch);
        true
    }

    pub(super) fn close(&self) {
        self.state.lock().is_closed = true;
        self.wake.notify_one();
    }

    fn add(&self, state: &mut State, message: Message) {
        let is_urgent = matches!(message, Message::Query(_));
        state.messages.push(message);
        state.is_urgent |= is_urgent;
        if std::mem::take(&mut state.is_idle) || is_urgent {
            self.wake.notify_one();
        }
    }
}
