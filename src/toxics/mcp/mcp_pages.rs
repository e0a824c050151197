//! `mcp_pages`: an MCP server's lists come one item to a page, which the protocol allows.
//!
//! The toxic keeps no state. Its cursor holds the position in the server's own page, and the
//! server's cursor for that page.

use futures_util::future::BoxFuture;
use http::HeaderMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tower::ServiceExt;

use crate::dialect::ParsedEvent;
use crate::json::{Edits, Node};
use crate::settings::Invalid;
use crate::toxics::engine::{
    Action, Activation, EventTransform, Flow, Next, OutputQueue, RequestToxic, Scope, Toxic,
    transform_reply,
};
use crate::traffic::{Effect, Request, Skip};

const CURSOR_PREFIX: &str = "toxiagent-page-";
/// The methods that have pages, each with the member of its result that holds the items.
const LISTS: [(&str, &str); 4] = [
    ("tools/list", "tools"),
    ("prompts/list", "prompts"),
    ("resources/list", "resources"),
    ("resources/templates/list", "resourceTemplates"),
];

#[derive(Default, Deserialize, JsonSchema, Serialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct McpPages {}

impl Toxic for McpPages {
    fn build(self) -> Result<Action, Invalid> {
        Ok(Action::Request(Box::new(self)))
    }
}

impl RequestToxic for McpPages {
    fn apply<'a>(
        &'a self,
        mut activation: Activation,
        mut request: Request,
        next: &'a Next,
    ) -> BoxFuture<'a, Flow> {
        Box::pin(async move {
            let page = match Page::asked_by(&request)
                .and_then(|page| request.check_unsealed().map(|()| page))
            {
                Ok(page) => page,
                Err(reason) => {
                    activation.skip(reason);
                    return Flow::Continue(request);
                }
            };
            if let Some(message) = page.request_for_server(&request) {
                request.set_content(message);
            }
            match next.clone().oneshot(request).await {
                Ok(reply) => Flow::StandIn(transform_reply(activation, reply, page).await),
                Err(failure) => Flow::Break(Err(failure)),
            }
        })
    }

    /// The server would refuse a cursor of this toxic's.
    fn insists(&self, request: &Request) -> bool {
        Page::asked_by(request).is_ok_and(|page| page.position > 0)
    }
}

/// One item of one of the server's pages.
struct Page {
    list: &'static str,
    position: usize,
    server_cursor: Option<String>,
}

impl Page {
    fn asked_by(request: &Request) -> Result<Self, Skip> {
        let rpc = request.context.rpc().ok_or(Skip::NotMcp)?;
        let (_, list) = LISTS
            .into_iter()
            .find(|(method, _)| *method == rpc.method)
            .ok_or(Skip::NothingToChange)?;
        let message = Node::parse(message_of(request).ok_or(Skip::NotMcp)?)?;
        let cursor = message.object().object("params").text("cursor");
        let own = cursor.as_deref().and_then(|cursor| {
            let (position, server_cursor) = cursor.strip_prefix(CURSOR_PREFIX)?.split_once('-')?;
            Some((position.parse().ok()?, server_cursor))
        });
        let (position, server_cursor) = own.unwrap_or((0, cursor.as_deref().unwrap_or_default()));
        Ok(Self {
            list,
            position,
            server_cursor: (!server_cursor.is_empty()).then(|| server_cursor.to_owned()),
        })
    }

    /// The request with the server's cursor in place of the toxic's. `None` if it has that already.
    fn request_for_server(&self, request: &Request) -> Option<String> {
        let message = message_of(request).filter(|_| self.position > 0)?;
        let params = Node::parse(message).ok()?.get("params")?;
        let mut edits = Edits::new(message);
        match &self.server_cursor {
            Some(cursor) => edits.set_text(params.get("cursor")?, cursor),
            None => edits.remove(params, &["cursor"]),
        }
        Some(edits.apply())
    }

    fn edit(&self, activation: &mut Activation, message: &[u8]) -> Result<String, Skip> {
        let result = Node::parse(message)?
            .get("result")
            .ok_or(Skip::NothingToChange)?;
        let items = result.object().items(self.list);
        if items.len() <= 1 && self.position == 0 {
            return Err(Skip::NothingToChange);
        }
        let mut page = result.to_value();
        let Some(members) = page.as_object_mut() else {
            return Err(Skip::NothingToChange);
        };
        let item = items.get(self.position).map(|item| item.to_value());
        members.insert(self.list.to_owned(), Value::from_iter(item));
        // The last item keeps the server's own `nextCursor`, if there is one.
        let next = self.position.saturating_add(1);
        if next < items.len() {
            let server_cursor = self.server_cursor.as_deref().unwrap_or_default();
            let cursor = format!("{CURSOR_PREFIX}{next}-{server_cursor}");
            members.insert("nextCursor".to_owned(), cursor.into());
        }
        let mut edits = Edits::new(message);
        edits.replace(result, page.to_string());
        activation.applied(Effect::Changed, json!({"item": next, "of": items.len()}));
        Ok(edits.apply())
    }
}

impl EventTransform for Page {
    const SCOPE: Scope = Scope::Json;

    fn whole(
        &mut self,
        activation: &mut Activation,
        body: &[u8],
        _: &mut HeaderMap,
    ) -> Result<String, Skip> {
        self.edit(activation, body)
    }

    fn event(
        &mut self,
        activation: &mut Activation,
        event: &ParsedEvent<'_>,
        output: &mut OutputQueue,
    ) {
        match event.payload.map(|message| self.edit(activation, message)) {
            Some(Ok(edited)) => event.raw.write_with(&edited, output.bytes()),
            _ => output.send(event.raw.bytes),
        }
    }
}

/// Every MCP message has been buffered by the time that toxics are drawn.
fn message_of(request: &Request) -> Option<&[u8]> {
    request.buffered_content()?.as_deref().ok()
}
