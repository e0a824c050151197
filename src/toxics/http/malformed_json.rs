//! `malformed_json`: damages a successful reply's JSON, and leaves its HTTP framing valid.

use futures_util::future::BoxFuture;
use http::header::CONTENT_TYPE;
use http::{HeaderMap, HeaderValue, StatusCode};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::dialect::{ApiError, ErrorKind, HTML, ParsedEvent, gateway_page};
use crate::json::{Edits, Kind, Node};
use crate::net::body::Response;
use crate::settings::Invalid;
use crate::toxics::engine::{
    Action, Activation, Dice, EventTransform, OutputQueue, Path, ReplyToxic, Scope, Toxic,
    transform_reply,
};
use crate::traffic::{Damage, Effect, Skip};

#[derive(Default, Deserialize, JsonSchema, Serialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct MalformedJson {
    mode: Mode,
    /// Where to do the damage. In a stream, the first event that has this path is the one damaged.
    #[serde(skip_serializing_if = "Option::is_none")]
    path: Option<Path>,
}

#[derive(Clone, Copy, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "MalformedJsonMode")]
enum Mode {
    #[default]
    Truncated,
    Syntax,
    Empty,
    Html,
    #[serde(rename = "error_in_200")]
    ErrorIn200,
    MissingField,
    NullField,
    WrongType,
    Partial,
    Any,
}

const AIMABLE: [Mode; 6] = [
    Mode::Truncated,
    Mode::Syntax,
    Mode::MissingField,
    Mode::NullField,
    Mode::WrongType,
    Mode::Partial,
];
const REPLACING: [Mode; 3] = [Mode::Empty, Mode::Html, Mode::ErrorIn200];

impl Toxic for MalformedJson {
    fn build(self) -> Result<Action, Invalid> {
        if self.path.is_some() && REPLACING.contains(&self.mode) {
            return Err(
                Invalid::new("this mode replaces the whole body, so it takes no `path`").at("path"),
            );
        }
        Ok(Action::Reply(Box::new(self)))
    }
}

impl ReplyToxic for MalformedJson {
    fn apply(&self, activation: Activation, reply: Response) -> BoxFuture<'_, Response> {
        let mut dice = activation.dice(0);
        let mode = match self.mode {
            Mode::Any if self.path.is_some() => dice.pick(&AIMABLE),
            Mode::Any => dice.pick(&[&AIMABLE[..], &REPLACING].concat()),
            mode => mode,
        };
        Box::pin(transform_reply(
            activation,
            reply,
            Spoiling {
                mode,
                path: self.path.clone(),
                dice,
                events: 0,
                done: false,
            },
        ))
    }
}

struct Spoiling {
    mode: Mode,
    path: Option<Path>,
    dice: Dice,
    events: u64,
    done: bool,
}

impl EventTransform for Spoiling {
    const SCOPE: Scope = Scope::Json;

    fn whole(
        &mut self,
        activation: &mut Activation,
        body: &[u8],
        headers: &mut HeaderMap,
    ) -> Result<String, Skip> {
        let damaged = self.damage(activation, body, Node::parse(body)?)?;
        if self.mode == Mode::Html {
            headers.insert(CONTENT_TYPE, HeaderValue::from_static(HTML));
        }
        activation.applied(
            Effect::Corrupted(Damage::Content),
            json!({"mode": self.mode}),
        );
        Ok(damaged)
    }

    fn event(
        &mut self,
        activation: &mut Activation,
        event: &ParsedEvent<'_>,
        output: &mut OutputQueue,
    ) {
        let Some(payload) = event.payload.filter(|_| !self.done) else {
            return output.send(event.raw.bytes);
        };
        self.events += 1;
        // An opening event that says nothing can be lost unnoticed, so the damage waits for
        // content.
        let is_target =
            self.path.is_some() || event.dialect.is_none() || event.view().has_content();
        let Some(root) = event.root().filter(|_| is_target) else {
            return output.send(event.raw.bytes);
        };
        let damaged = match self.damage(activation, payload, root) {
            Ok(damaged) => damaged,
            Err(reason) => {
                activation.skip(reason);
                return output.send(event.raw.bytes);
            }
        };
        self.done = true;
        activation.applied(
            Effect::Corrupted(Damage::Content),
            json!({"mode": self.mode, "event": self.events}),
        );
        if self.mode == Mode::ErrorIn200
            && let Some(error) = activation.context.error_event(server_error())
        {
            output.send(&error);
            if event.dialect.is_some_and(|dialect| dialect.ends_at_error()) {
                output.end(None);
            }
        } else {
            event.raw.write_with(damaged, output.bytes());
        }
    }
}

impl Spoiling {
    fn damage(
        &mut self,
        activation: &Activation,
        source: &[u8],
        root: Node<'_>,
    ) -> Result<String, Skip> {
        let dialect = activation.context.dialect();
        let aimed = self
            .path
            .as_ref()
            .map(|path| path.select(root))
            .transpose()?;
        let essential = || {
            dialect
                .replies()
                .and_then(|model| model.view(root).essential)
        };
        let mut edits = Edits::new(source);
        match self.mode {
            Mode::Empty => return Ok(String::new()),
            Mode::Html => return Ok(gateway_page(StatusCode::BAD_GATEWAY, None)),
            Mode::ErrorIn200 => {
                let error = activation.context.error(server_error());
                return Ok(String::from_utf8_lossy(error.body()).into_owned());
            }
            Mode::Truncated | Mode::Any => {
                return self.truncate(root, aimed.map_or(root, |nodes| nodes[0]));
            }
            Mode::Syntax => {
                let target = aimed.map_or(root, |nodes| nodes[0]);
                edits.replace(target, self.misspell(target));
            }
            Mode::Partial => shorten_lists(
                &mut edits,
                &aimed.unwrap_or_else(|| vec![essential().unwrap_or(root)]),
            ),
            Mode::MissingField | Mode::NullField | Mode::WrongType => {
                let fields = aimed.unwrap_or_else(|| {
                    essential()
                        .or_else(|| self.some_field(root))
                        .into_iter()
                        .collect()
                });
                match self.mode {
                    Mode::MissingField => remove(&mut edits, root, &fields),
                    Mode::NullField => {
                        for field in fields.iter().filter(|field| field.kind() != Kind::Null) {
                            edits.replace(*field, "null");
                        }
                    }
                    _ => {
                        for field in &fields {
                            edits.replace(*field, field.as_other_type());
                        }
                    }
                }
            }
        }
        if edits.is_empty() {
            Err(Skip::NothingToChange)
        } else {
            Ok(edits.apply())
        }
    }

    /// Ends the document somewhere in the middle of `target`.
    fn truncate(&mut self, root: Node<'_>, target: Node<'_>) -> Result<String, Skip> {
        let into_target = (target.raw().len() as f64 * (0.3 + 0.5 * self.dice.unit())) as usize;
        let cut = &root.raw()[..root
            .raw()
            .floor_char_boundary(root.offset_of(target) + into_target.max(1))];
        // Half of a bare number is still a number.
        if Node::parse(cut.as_bytes()).is_ok() {
            Err(Skip::NothingToChange)
        } else {
            Ok(cut.to_owned())
        }
    }

    /// The slips of a server that builds JSON by hand.
    fn misspell(&mut self, node: Node<'_>) -> String {
        let raw = node.raw();
        let first_key = node.object().0.first().map(|member| member.key.raw());
        match (node.kind(), first_key, self.dice.below(3)) {
            (_, Some(key), 0) => raw.replacen(key, &key.replace('"', "'"), 1),
            (_, Some(key), 1) => raw.replacen(key, &key.replace('"', ""), 1),
            (Kind::Object | Kind::Array, ..) => {
                format!("{},{}", &raw[..raw.len() - 1], &raw[raw.len() - 1..])
            }
            (Kind::String, ..) => format!("'{}'", &raw[1..raw.len() - 1]),
            _ => "undefined".to_owned(),
        }
    }

    /// A member of the outermost object that has any, looking inside lists.
    fn some_field<'a>(&mut self, node: Node<'a>) -> Option<Node<'a>> {
        let children: Vec<_> = node
            .children()
            .into_iter()
            .filter(|child| child.kind() != Kind::Null)
            .collect();
        let child = *children.get(self.dice.below(children.len()))?;
        if node.kind() == Kind::Array {
            self.some_field(child).or(Some(child))
        } else {
            Some(child)
        }
    }
}

fn server_error() -> ApiError<'static> {
    ApiError {
        kind: ErrorKind::ServerError,
        ..ApiError::default()
    }
}

/// `fields` are in document order.
fn remove<'a>(edits: &mut Edits<'a>, parent: Node<'a>, mut fields: &[Node<'a>]) {
    let mut deeper = Vec::new();
    edits.retain(parent, |_, child| {
        let inside;
        (inside, fields) = fields.split_at(
            fields
                .iter()
                .take_while(|field| child.contains(**field))
                .count(),
        );
        let is_field = inside.first().is_some_and(|field| field.contains(child));
        deeper.extend((!is_field && !inside.is_empty()).then_some((child, inside)));
        !is_field
    });
    for (child, inside) in deeper {
        remove(edits, child, inside);
    }
}

/// Halves the outermost lists of several items. Only if there are none does it empty lists of one.
fn shorten_lists<'a>(edits: &mut Edits<'a>, nodes: &[Node<'a>]) {
    fn shorten<'a>(edits: &mut Edits<'a>, node: Node<'a>, shortest: usize) {
        let children = node.children();
        if node.kind() == Kind::Array && children.len() >= shortest {
            edits.retain(node, |index, _| index < children.len() / 2);
        } else {
            for child in children {
                shorten(edits, child, shortest);
            }
        }
    }
    for shortest in [2, 1] {
        if edits.is_empty() {
            for node in nodes {
                shorten(edits, *node, shortest);
            }
        }
    }
}
