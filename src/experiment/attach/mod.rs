//! `--attach`: trials on the proxies of a server that is already running.
//!
//! A trial still has a server of its own, whose proxies do not listen. Their toxics are copied to the
//! running server, and that server's events are copied back, so the judge is the same as ever.

mod activity;
mod attachment;
mod server;

pub(super) use attachment::Attachment;
pub(crate) use server::AttachedServer;
