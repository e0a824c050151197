//! The facts of one request, the record that it leaves, and matching on them.

mod call;
mod capture;
mod changes;
mod classification;
mod comparison;
mod content;
mod context;
mod destination;
mod detail;
mod effect;
mod event;
mod exchange;
mod glob;
mod headers;
mod history_end;
pub(crate) mod idempotency;
mod identity;
mod limits;
mod matcher;
mod membership;
mod names;
mod originals;
mod path_start;
mod pending_writes;
mod readable;
mod recent;
mod request;
mod resources;
mod route;
mod routing;
mod sample;
mod secrets;
mod sigv4;
mod tool_ledger;
mod toxic_log;
mod trace;
mod unreached;
mod upload;
mod upload_observer;

pub(crate) use call::{CallEnding, EndedCall, Subject};
pub(crate) use capture::Capture;
pub(crate) use changes::changes_of;
pub(crate) use classification::Classification;
pub(crate) use comparison::{Changes, Comparison, shortened};
pub(crate) use content::{BodyError, decode_content, read_content};
pub(crate) use context::{Lease, Origin, RequestContext, UpstreamReply};
pub(crate) use destination::Destination;
pub(crate) use detail::{Detail, Planted};
pub(crate) use effect::{
    ADDED_TOOL, Applied, DOTTED_TOOL, Damage, Effect, HUGE_RESULT_FILLER, HUGE_RESULT_LEN,
    INLINE_REASONING, Refusal, Skip, Skipped,
};
pub(crate) use event::{
    AgentExit, Attempt, BadOffer, Bodies, Commit, DroppedHistory, Event, Finished, HeldRequest,
    IntendedWait, Landmarks, Omissions, OppositeAnswer, RetryAfter, Traits, Transport, Unrecorded,
    WatchId,
};
pub(crate) use exchange::{Cause, Exchange, Outcome};
pub(crate) use headers::{reply_headers, retry_after};
pub(crate) use identity::{
    BodyForm, Caller, IdempotencyKey, Identity, api_key, api_key_hash, canonical_body,
    canonical_query, key_in_head, public_query, without_idempotency_key,
};
pub(crate) use limits::Limits;
pub(crate) use matcher::{Inside, Matcher, Selector};
pub(crate) use membership::{Membership, Memberships, RunId, unique_id};
pub(crate) use names::shared_name;
pub(crate) use originals::{COMPARED_SIZE, OriginalReply, Originals, ReplyLog};
pub(crate) use path_start::PathStart;
pub(crate) use pending_writes::MAX_WRITE_WAIT;
pub(crate) use readable::{plain_text, reply_text, request_turns};
pub(crate) use recent::{BoundEdit, EditedPrompt, QueuedReply};
pub(crate) use request::{OwnError, Reply, Request};
pub(crate) use resources::Resources;
pub(crate) use route::folded_route;
pub(crate) use routing::{RouteSpec, Routes};
pub(crate) use sample::{Sample, SloId};
pub(crate) use secrets::{
    MIN_SECRET_LEN, REDACTED, Redactor, in_ambiguous_fields, in_path, is_secret_name,
    is_secret_variable, redact, redact_argument, remember_secret, remember_secrets_in_url, tag_of,
};
pub(crate) use sigv4::SigV4;
pub(crate) use tool_ledger::ToolLedger;
pub(crate) use toxic_log::ToxicReport;
pub(crate) use trace::TraceParent;
pub(crate) use unreached::{Obstacle, Unreached, UnreachedList};
pub(crate) use upload::Upload;
pub(crate) use upload_observer::observe_upload;
