//! The stage that gives every request one record, however it ends, and emits it as an event.

mod describe;
mod outcome;
mod recording;
mod sdk_headers;
mod stage;

pub(crate) use recording::{Setup, TunnelRecord};
pub(crate) use stage::Record;
