//! Replay files: a failure's exact faults and the model's replies, with which it comes again with
//! no key and no luck.

mod file;
mod folder;
mod run;
mod write;

pub(crate) use file::Replay;
pub(crate) use folder::{Recorded, Tally, warnings_left_out};
pub(super) use write::Replays;
