//! Playbooks: what to do about each failure, and the stage that does it for any agent.

mod loaded;
mod recover;
mod spec;

pub(crate) use loaded::{DEFAULT, Episode, Playbook};
pub(crate) use recover::Recover;
pub(crate) use spec::{Backoff, Evidence, PlaybookSpec, Rule, Strategy, Trouble};
