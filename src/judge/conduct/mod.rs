//! What an agent did in one run, in a form in which two runs can be compared.
//!
//! No rule here knows a word of any language. An agent has reported a failure if it says something
//! that it does not say otherwise.

mod choices;
mod lines;
mod marker;
mod tokens;
mod transcript;
mod usual;
mod volatile;

pub(crate) use lines::{Conduct, Line};
pub(crate) use tokens::{is_number, tokenize, without_terminal_codes};
pub(crate) use transcript::{Channel, MAX_SCORE_LEN, Transcript};
pub(crate) use usual::Usual;
pub(crate) use volatile::Volatile;
