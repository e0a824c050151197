//! Toxics that understand a model's prompts and replies.

pub(super) mod bad_answer;
pub(super) mod bad_completion;
pub(super) mod bad_tool_call;
pub(super) mod bad_tool_result;
pub(super) mod broken_stream;
pub(super) mod corrupt_context;
pub(super) mod early_finish;
pub(super) mod hallucination;
pub(super) mod inline_reasoning;
pub(super) mod interleaved_calls;
pub(super) mod model_outage;
pub(super) mod odd_reply;
pub(super) mod odd_stream;
pub(super) mod set_answer;
pub(super) mod slow_stream;
pub(super) mod truncate_context;
