//! The rules that raise findings. A correct agent gets no `fail`, so what is only suspected is a
//! `warn`.

mod acceptance;
mod broken_reply;
pub(super) mod gave_up;
mod hangs;
pub(super) mod history;
mod late_writes;
mod leaks;
pub(super) mod loops;
mod nested_backoff;
mod passage;
mod planted;
mod provisional;
pub(super) mod resent_write;
pub(super) mod retries;
mod routes;
mod writes;

pub(crate) use acceptance::{Acceptance, EMPTY_THE_BUFFER};
pub(crate) use broken_reply::{JOINED, SHOWN_TWICE, UNEXPLAINED};
pub(crate) use hangs::Hangs;
pub(crate) use late_writes::LateWrites;
pub(crate) use leaks::Leaks;
pub(crate) use nested_backoff::Pauses;
pub(crate) use planted::PlantedValues;
pub(crate) use provisional::{ProvisionalFinding, Sender};
pub(crate) use routes::{Routes, Sent};
pub(crate) use writes::Writes;
