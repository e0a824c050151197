//! Cassettes: real replies, recorded once and then played back with no upstream.

mod compile;
mod format;
mod lookup;
mod masking;
mod player;
mod record;
mod volatile;
mod writer;

pub(crate) use compile::{Recorded, check_replaceable, recorded_tools, write_cassette};
pub(crate) use format::ToolTag;
pub(crate) use player::{Cassette, Miss, NOT_IN_CASSETTE, check_cassette};
pub(crate) use record::Recorder;
