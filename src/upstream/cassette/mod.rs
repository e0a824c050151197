//! Cassettes: real replies, recorded once and then played back with no upstream.

mod format;
mod lookup;
mod masking;
mod player;
mod record;
mod writer;

pub(crate) use player::Cassette;
pub(crate) use record::Recorder;
