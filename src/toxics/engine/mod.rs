//! What all toxics share: when one fires, and how it gets at bytes, events and prompts.

mod action;
mod activation;
mod chaos;
mod completion;
mod dice;
mod edit;
mod output;
mod path;
pub(super) mod prompt;
mod shaped;
mod shaper;
mod spec;
mod stage;
mod state;
mod stream;
mod transform;
mod when;

pub(crate) use action::{Action, Flow, Next, ReplyHook, ReplyToxic, RequestToxic, Toxic};
pub(crate) use activation::Activation;
pub(crate) use chaos::{Chaos, Level};
pub(crate) use completion::{
    CompletionTransform, FirstHalf, complete_members, transform_completion,
};
pub(crate) use dice::{Dice, derive_seed};
pub(crate) use edit::transform_reply;
pub(crate) use output::OutputQueue;
pub(crate) use path::Path;
pub(crate) use shaped::{shape_reply, shape_request};
pub(crate) use shaper::{Front, Loss, Shaper, TIMER_SLACK, Verdict, WireToxic};
pub(crate) use spec::{AnyAttributes, Direction, ToxicPatch, ToxicSpec, TypeName, free_name};
pub(crate) use stage::{Output, Stage};
pub(crate) use state::ToxicState;
pub(crate) use transform::{EventTransform, Scope};
pub(crate) use when::{DrawBy, History};
