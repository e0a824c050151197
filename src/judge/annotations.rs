//! What MCP servers have said about their tools.

use std::collections::HashMap;
use std::sync::Arc;

use super::content::for_each_message;
use crate::codec::Framing;
use crate::json::Node;
use crate::traffic::{Attempt, Exchange};

/// Past this many tools, all are forgotten.
const MAX_TOOLS: usize = 10_000;

/// Whether each MCP tool is idempotent, by its proxy and its name.
#[derive(Default)]
pub(crate) struct Annotations(HashMap<(Arc<str>, String), bool>);

impl Annotations {
    /// Learns from the reply to a `tools/list`.
    pub(crate) fn learn(&mut self, exchange: &Exchange, attempt: &Attempt) {
        let hints = hints_in(&attempt.bodies.received, attempt.framing);
        if self.0.len() + hints.len() > MAX_TOOLS {
            self.0.clear();
        }
        for (tool, is_idempotent) in hints.into_iter().take(MAX_TOOLS) {
            self.0.insert((exchange.proxy.clone(), tool), is_idempotent);
        }
    }

    /// Whether the tool that an exchange calls is idempotent, if its server has said.
    pub(crate) fn is_idempotent(&self, exchange: &Exchange) -> Option<bool> {
        let tool = exchange.tool.clone()?;
        self.0.get(&(exchange.proxy.clone(), tool)).copied()
    }
}

/// Whether each tool in a reply to `tools/list` is idempotent, by its read-only and idempotent
/// hints.
fn hints_in(received: &[u8], framing: Option<Framing>) -> Vec<(String, bool)> {
    let mut found = Vec::new();
    for_each_message(received, framing, |message| {
        found.extend(
            message
                .object()
                .object("result")
                .items("tools")
                .into_iter()
                .filter_map(|tool| {
                    let hints = tool.object().object("annotations");
                    let [reads, repeats, destroys] =
                        ["readOnlyHint", "idempotentHint", "destructiveHint"]
                            .map(|hint| hints.get(hint).map(Node::is_true));
                    let is_idempotent = reads == Some(true) || repeats == Some(true);
                    let says = is_idempotent
                        || reads.is_some()
                        || repeats.is_some()
                        || destroys == Some(true);
                    Some((
                        tool.object().text("name").filter(|_| says)?.into_owned(),
                        is_idempotent,
                    ))
                }),
        );
    });
    found
}

/// The tools in a reply to `tools/list` that their server has marked as destructive.
pub(crate) fn destructive_tools(received: &[u8], framing: Option<Framing>) -> Vec<String> {
    let mut found = Vec::new();
    for_each_message(received, framing, |message| {
        for tool in message.object().object("result").items("tools") {
            let tool = tool.object();
            let hints = tool.object("annotations");
            let says = |hint: &str| hints.get(hint).is_some_and(Node::is_true);
            if says("destructiveHint") && !says("readOnlyHint") {
                found.extend(tool.text("name").map(String::from));
            }
        }
    });
    found
}
