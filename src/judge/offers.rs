//! Whether an agent offers its model a tool that a provider would refuse.
//!
//! The mock takes any list of tools, so such an agent finishes its task. What it offers in its
//! healthy run too is no fault's doing, and is not judged.

use super::baseline::Healthy;
use super::content::Content;
use super::evidence::Run;
use crate::dialect::DialectName;
use crate::traffic::{BadOffer, DOTTED_TOOL};

/// A message quotes this many bytes of a name.
const MAX_NAME_LEN: usize = 128;

/// A client may put the server's name before the tool's. Gemini and Ollama take a dot.
pub(super) fn bad_offer(
    dialect: DialectName,
    content: &Content,
    healthy: &Healthy,
) -> Option<BadOffer> {
    use DialectName::{
        Anthropic, AzureChat, AzureResponses, OpenaiChat, OpenaiResponses, VertexAnthropic,
    };
    let refuses_dot = matches!(
        dialect,
        OpenaiChat | OpenaiResponses | AzureChat | AzureResponses | Anthropic | VertexAnthropic
    );
    let quote = |name: &str| name[..name.floor_char_boundary(MAX_NAME_LEN)].into();
    let mut names = content.offered_tools.iter();
    if let Some(name) = names.find(|name| refuses_dot && name.contains(DOTTED_TOOL)) {
        return Some(BadOffer::Dotted(quote(name)));
    }
    let repeated = content
        .repeated_tool()
        .filter(|_| !healthy.repeats_tool())?;
    Some(BadOffer::Repeated(quote(repeated)))
}

/// The warning for a run's first such offer.
pub(super) fn offer_warning(run: &Run<'_>) -> Option<String> {
    let mut requests = run.exchanges.iter();
    let message = match requests.find_map(|(_, traits)| traits.bad_offer.as_ref())? {
        BadOffer::Dotted(name) => {
            format!("offered a tool as “{name}”, a name that OpenAI and Anthropic refuse")
        }
        BadOffer::Repeated(name) => format!("offered the model two tools named “{name}”"),
    };
    Some(message)
}
