//! `hallucination`: makes a reply plausible, well-formed and wrong, with no model needed.

mod channel;
mod document;
mod enums;
mod envelope;
mod plan;
mod planted;
mod prose;
mod values;
mod words;

use futures_util::future::BoxFuture;
use http::HeaderMap;

use crate::dialect::view::{Channel, ContentDelta};
use crate::dialect::{ParsedEvent, Rewriter, TextEdit};
use crate::json::{Edits, Node};
use crate::net::body::Response;
use crate::settings::Invalid;
use crate::toxics::engine::{
    Action, Activation, Dice, EventTransform, OutputQueue, Path, ReplyToxic, Scope, Toxic,
    transform_reply,
};
use crate::traffic::{Damage, Detail, Effect, Inside, Planted, REDACTED, Skip};
use channel::{ChannelEditor, TextKind};
use document::Limits;
use enums::{Enums, Schemas};
use envelope::Envelope;
use plan::{MODES, Mode};

pub(crate) use plan::Hallucination;

/// The journal keeps this many bytes of each change.
const MAX_RECORDED_LEN: usize = 300;

impl Toxic for Hallucination {
    fn inside(&self) -> Option<Inside> {
        Some(Inside::Chat)
    }

    fn build(self) -> Result<Action, Invalid> {
        if self
            .text
            .as_ref()
            .is_some_and(|text| text.trim().is_empty())
        {
            return Err(Invalid::new("is empty: give the words to plant, or remove it").at("text"));
        }
        Ok(Action::Reply(Box::new(self)))
    }
}

impl ReplyToxic for Hallucination {
    fn apply(&self, activation: Activation, reply: Response) -> BoxFuture<'_, Response> {
        let mode = if self.mode == Mode::Any {
            activation.dice(0).pick(&MODES)
        } else {
            self.mode
        };
        let rewriter = activation
            .context
            .dialect()
            .replies()
            .map(|model| Rewriter::new(model, activation.context.limits().event.0));
        let lie = Lie {
            plan: Self {
                mode,
                ..self.clone()
            },
            rewriter,
            schemas: Schemas::of(&activation),
            envelope: Envelope::of(activation.context.classification().shape.as_ref()),
            events: 0,
            planted: Vec::new(),
            recorded: 0,
        };
        Box::pin(transform_reply(activation, reply, lie))
    }

    fn reads_prompt(&self) -> bool {
        true
    }
}

/// The default hallucination of a text, for other toxics.
pub(super) fn falsify(text: &str, dice: Dice) -> String {
    let mut editor =
        ChannelEditor::new(Hallucination::default(), dice, TextKind::Words, text.len());
    let mut planted = Vec::new();
    editor.push(text, &mut planted) + &editor.finish(&mut planted)
}

/// The edit of one reply.
struct Lie {
    plan: Hallucination,
    /// `None` unless the reply is a model's.
    rewriter: Option<Rewriter<ChannelEditor>>,
    schemas: Schemas,
    /// For a reply with no dialect.
    envelope: Envelope,
    events: u64,
    planted: Vec<Planted>,
    recorded: usize,
}

/// The edit of a model's words and tool arguments.
struct Telling<'a> {
    plan: &'a Hallucination,
    schemas: &'a Schemas,
    activation: &'a Activation,
    planted: &'a mut Vec<Planted>,
}

impl TextEdit for Telling<'_> {
    type State = ChannelEditor;

    fn open(&mut self, delta: &ContentDelta<'_>) -> Option<ChannelEditor> {
        let Channel { choice, call, .. } = delta.channel;
        // Dice of its own, so a text gets the same edit whole as streamed.
        let dice = self
            .activation
            .dice((1 << 63) | (choice << 32) | call.map_or(0, |call| call.wrapping_add(1)));
        if !self.activation.allows_tool(delta.tool.as_deref()) {
            return None;
        }
        let (kind, enums) = match call {
            Some(_) if delta.is_free_text => (TextKind::FreeInput, Enums::default()),
            Some(_) => (
                TextKind::Arguments,
                self.schemas.of_tool(delta.tool.as_deref()),
            ),
            None => (TextKind::Words, self.schemas.of_output()),
        };
        let max_held = self.activation.context.limits().event.0;
        let editor = ChannelEditor::new(self.plan.clone(), dice, kind, max_held);
        Some(editor.keeping_to(enums))
    }

    fn push(&mut self, editor: &mut ChannelEditor, fragment: &str) -> String {
        editor.push(fragment, self.planted)
    }

    fn finish(&mut self, mut editor: ChannelEditor) -> String {
        editor.finish(self.planted)
    }

    fn abandon(&mut self, editor: ChannelEditor) -> String {
        editor.into_held()
    }

    fn interrupt(&mut self, editor: ChannelEditor) -> String {
        self.finish(editor)
    }
}

impl EventTransform for Lie {
    const SCOPE: Scope = Scope::Json;

    fn whole(
        &mut self,
        activation: &mut Activation,
        body: &[u8],
        _: &mut HeaderMap,
    ) -> Result<String, Skip> {
        let root = Node::parse(body)?;
        let edited = match self.edit_words(activation, body, root)? {
            Some(edited) => edited,
            None => self.edit_plain(body, &mut activation.dice(1))?,
        };
        self.record(activation);
        Ok(edited)
    }

    fn event(
        &mut self,
        activation: &mut Activation,
        event: &ParsedEvent<'_>,
        output: &mut OutputQueue,
    ) {
        self.events += 1;
        if let Some(rewriter) = &mut self.rewriter {
            if self.events == 1 && self.plan.path.is_some() {
                activation.skip(Skip::PathNotFound);
            }
            let mut telling = Telling {
                plan: &self.plan,
                schemas: &self.schemas,
                activation,
                planted: &mut self.planted,
            };
            let edits = Edits::new(event.payload.unwrap_or_default());
            rewriter.event(&mut telling, event, edits, &mut |event| {
                event.write(output.bytes());
            });
        } else {
            match event
                .payload
                .and_then(|payload| self.edit_plain_event(activation, payload))
            {
                Some(payload) => event.raw.write_with(payload, output.bytes()),
                None => output.send(event.raw.bytes),
            }
        }
        self.record(activation);
    }

    fn finish(&mut self, activation: &mut Activation, output: &mut OutputQueue) {
        if let Some(rewriter) = &mut self.rewriter {
            let mut telling = Telling {
                plan: &self.plan,
                schemas: &self.schemas,
                activation,
                planted: &mut self.planted,
            };
            rewriter.abandon(&mut telling, &mut |held| held.write(output.bytes()));
        }
        self.record(activation);
    }
}

impl Lie {
    /// Edits what a model or an MCP tool says in a whole reply. `None` if the reply is to be edited
    /// as plain JSON.
    fn edit_words(
        &mut self,
        activation: &Activation,
        body: &[u8],
        root: Node<'_>,
    ) -> Result<Option<String>, Skip> {
        let Some(rewriter) = &mut self.rewriter else {
            return Ok(None);
        };
        let Some(dialect) = activation.context.dialect().replies() else {
            return Ok(None);
        };
        let mut telling = Telling {
            plan: &self.plan,
            schemas: &self.schemas,
            activation,
            planted: &mut self.planted,
        };
        let mut edits = Edits::new(body);
        rewriter.whole(&mut telling, &dialect.view(root), &mut edits);
        match (edits.apply_if_any(), &self.plan.path) {
            (Some(edited), _) => Ok(Some(edited)),
            (None, None) => Err(Skip::NothingToChange),
            (None, Some(path))
                if !activation.toxic.selector().names_tool() && is_spelt_out(path, root) =>
            {
                Ok(None)
            }
            (None, Some(_)) => Err(Skip::PathNotFound),
        }
    }

    fn edit_plain_event(&mut self, activation: &mut Activation, data: &[u8]) -> Option<String> {
        let mut dice = activation.dice(self.events);
        if !self.planted.is_empty() && !dice.chance(self.plan.severity.0) {
            return None;
        }
        self.edit_plain(data, &mut dice)
            .inspect_err(|reason| activation.skip(*reason))
            .ok()
    }

    /// Edits a body or an event that no dialect explains.
    fn edit_plain(&mut self, json: &[u8], dice: &mut Dice) -> Result<String, Skip> {
        let root = Node::parse(json)?;
        // A path is the user's own choice of what to change.
        let is_aimed = self.plan.path.is_some();
        if !is_aimed {
            self.envelope.learn(root, self.events == 0);
        }
        let limits = Limits {
            envelope: (!is_aimed).then_some(self.envelope),
            enums: &Enums::default(),
        };
        document::edit(&self.plan, json, root, &limits, dice, &mut self.planted)
    }

    fn record(&mut self, activation: &mut Activation) {
        if std::mem::replace(&mut self.recorded, self.planted.len()) == self.planted.len() {
            return;
        }
        let short = |text: &str| text[..text.floor_char_boundary(MAX_RECORDED_LEN)].to_owned();
        // An upstream may echo a credential, and a changed copy would give nearly all of it away.
        let entries = self.planted.iter().map(|planted| match &planted.was {
            Some(was) if activation.redactor.gives_away(was) => Planted {
                was: Some(REDACTED.into()),
                now: REDACTED.into(),
            },
            was => Planted {
                was: was.as_deref().map(short),
                now: short(&planted.now),
            },
        });
        let detail = Detail::Lie {
            mode: <&str>::from(self.plan.mode).into(),
            planted: entries.collect(),
        };
        activation.applied(Effect::Corrupted(Damage::Content), detail);
    }
}

/// A path that spells its way into the reply, like `$.choices[0].message.content`, means the reply
/// itself. `$.id` or `$..name` was meant for output or arguments that this reply does not have.
fn is_spelt_out(path: &Path, root: Node<'_>) -> bool {
    let is_top_level = |node: Node<'_>| root.iter_members().any(|field| node.contains(field.value));
    !path.descends() && path.select(root).is_ok_and(|nodes| !is_top_level(nodes[0]))
}
