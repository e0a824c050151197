//! The stage that gives every request one record, however it ends, and emits it as an event.

mod outcome;
mod recording;
mod stage;

pub(crate) use recording::Setup;
pub(crate) use stage::Record;
