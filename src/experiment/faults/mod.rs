//! The faults that `check` and `explore` try: where each applies, for how long, and what a sound
//! agent does.

mod catalog;
mod choice;
mod entry;
mod fault;
pub(super) mod modes;
mod needs;
mod role;

pub(crate) use choice::Choice;
pub(crate) use fault::Fault;
pub(super) use fault::{Aim, Gate, SHORT_TIMEOUT};
pub(super) use needs::Needs;
pub(super) use role::Role;
