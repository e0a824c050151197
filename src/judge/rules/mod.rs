//! The rules that raise findings. A correct agent gets no `fail`, so what is only suspected is a
//! `warn`.

mod acceptance;
mod broken_reply;
pub(super) mod gave_up;
mod hangs;
pub(super) mod history;
pub(super) mod loops;
mod passage;
mod planted;
mod provisional;
pub(super) mod resent_write;
pub(super) mod retries;
mod writes;

pub(crate) use acceptance::Acceptance;
pub(crate) use hangs::Hangs;
pub(crate) use planted::PlantedValues;
pub(crate) use provisional::{ProvisionalFinding, Sender};
pub(crate) use writes::Writes;
