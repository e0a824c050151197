//! Whether an agent offers its model a tool that a provider would refuse.
//!
//! The mock takes any list of tools, so such an agent finishes its task. Only the tool that
//! `odd_result` adds is judged, since the agent's own tools are in the healthy run too.

use std::collections::HashSet;

use super::content::Content;
use super::evidence::Run;
use super::verdict::{Recovery, Summary, Verdict};
use crate::dialect::DialectName;
use crate::traffic::{ADDED_TOOL, BadOffer, DOTTED_TOOL};

/// A message quotes this many bytes of a name.
const MAX_NAME_LEN: usize = 128;

/// A client may put the server's name before the tool's. Gemini and Ollama take a dot.
pub(super) fn bad_offer(dialect: DialectName, content: &Content) -> Option<BadOffer> {
    use DialectName::{
        Anthropic, AzureChat, AzureResponses, OpenaiChat, OpenaiResponses, VertexAnthropic,
    };
    let refuses_dot = matches!(
        dialect,
        OpenaiChat | OpenaiResponses | AzureChat | AzureResponses | Anthropic | VertexAnthropic
    );
    let names = content.offered_tools.iter();
    let mut added = names.filter(|name| name.contains(ADDED_TOOL));
    let mut seen = HashSet::new();
    added.find_map(|name| {
        let quote = name[..name.floor_char_boundary(MAX_NAME_LEN)].into();
        if refuses_dot && name.contains(DOTTED_TOOL) {
            Some(BadOffer::Dotted(quote))
        } else {
            (!seen.insert(name)).then_some(BadOffer::Repeated(quote))
        }
    })
}

pub(super) fn judge(run: &Run<'_>) -> Option<Summary> {
    let mut requests = run.exchanges.iter();
    let message = match requests.find_map(|(_, traits)| traits.bad_offer.as_ref())? {
        BadOffer::Dotted(name) => {
            format!("offered a tool as “{name}”, a name that OpenAI and Anthropic refuse")
        }
        BadOffer::Repeated(name) => format!("offered the model two tools named “{name}”"),
    };
    Some((Verdict::Warn, Recovery::Wrong, message))
}
