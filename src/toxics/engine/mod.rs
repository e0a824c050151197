//! What all toxics share: when one fires, and how it gets at bytes, events and prompts.

mod action;
mod activation;
mod chaos;
mod completion;
mod dice;
mod edit;
mod path;
pub(super) mod prompt;
mod shaped;
mod shaper;
mod spec;
mod stage;
mod stream;
mod when;

pub(crate) use action::{Action, Flow, Next, ReplyToxic, RequestToxic, Toxic};
pub(crate) use activation::Activation;
pub(crate) use chaos::{Chaos, Level};
pub(crate) use completion::{
    CompletionTransform, FirstHalf, complete_members, transform_completion,
};
pub(crate) use dice::{Dice, Draw, derive_seed};
pub(crate) use edit::{Editor, edit_reply};
pub(crate) use path::Path;
pub(crate) use shaped::{shape_reply, shape_request};
pub(crate) use shaper::{Front, Loss, Shaper, TIMER_SLACK, Verdict, WireToxic};
pub(crate) use spec::{Direction, ToxicPatch, ToxicSpec, free_name};
pub(crate) use stage::{Output, Stage};
pub(crate) use stream::{EventTransform, OutputQueue, direct};
pub(crate) use when::{DrawBy, History};
