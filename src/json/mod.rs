//! JSON that is scanned as it passes, read in place, and edited by splicing.
//!
//! A round trip through a tree respells numbers, rounds huge integers and rejects lone surrogates.
//! Here every byte outside an edit stays as it came.

mod edits;
mod keys;
mod node;
mod path;
mod scanner;
mod skip;

pub(crate) use edits::{Edits, Splicer};
pub(crate) use keys::Keys;
pub(crate) use node::{JsonError, Kind, Node, Object};
pub(crate) use path::JsonPath;
pub(crate) use scanner::{JsonScanner, Validity};
pub(crate) use skip::{Skip, string_stop};
