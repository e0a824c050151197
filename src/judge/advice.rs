//! The advice on a finding that the verdict of a trial adds. One kind of finding has several causes,
//! and each has its own remedy.

use super::findings::Kind;
use super::reaction::{Blame, UNMARKED_ERROR};
use super::rules::{EMPTY_THE_BUFFER, JOINED};
use crate::dialect::Operation;
use crate::traffic::Exchange;

pub(crate) const SHOW_THE_FAILURE: &str = "Report a model's failure in place of an empty or \
    default answer: to whoever asked for that answer, and with an exit code that is not 0 if the \
    task needs it.";
const MARK_THE_ERROR: &str = "Tell the model that a result with `isError` is an error: set the \
    provider's flag if it has one, or start the text with a word such as `Error:`.";
const NAME_THE_SERVER: &str =
    "Tell the user and the model which MCP server has failed, and that its tools are missing.";

/// `faulted` is the exchange that the blame is about.
pub(super) fn advice_for(blame: &Blame, faulted: &Exchange) -> &'static str {
    let operation = faulted.operation;
    match (blame.kind, &*blame.message) {
        (Kind::AcceptedBrokenReply, _) if operation.is_for_tool() => Kind::SwallowedError.advice(),
        (_, JOINED) => EMPTY_THE_BUFFER,
        (_, UNMARKED_ERROR) => MARK_THE_ERROR,
        (Kind::SwallowedError, _) if operation == Operation::Mcp => NAME_THE_SERVER,
        (Kind::SwallowedError, _) if operation.is_for_model() => SHOW_THE_FAILURE,
        (kind, _) => kind.advice(),
    }
}
