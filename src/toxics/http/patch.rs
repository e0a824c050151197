//! `patch`: changes a request or a reply exactly as told.

use std::collections::BTreeMap;

use futures_util::future::BoxFuture;
use http::header::{CONTENT_ENCODING, CONTENT_TYPE};
use http::{HeaderMap, HeaderName, StatusCode};
use regex::Regex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::codec::Event;
use crate::json::Node;
use crate::net::body::Response;
use crate::settings::{Invalid, OneOrMany, Within};
use crate::toxics::engine::{
    Action, Activation, Direction, Editor, Flow, Next, ReplyToxic, RequestToxic, Toxic, edit_reply,
};
use crate::traffic::{Effect, Request, Skip, reply_headers};

#[derive(Default, Deserialize, JsonSchema, Serialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Patch {
    /// For a reply.
    #[serde(skip_serializing_if = "Option::is_none")]
    status: Option<u16>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    #[schemars(with = "BTreeMap<String, Value>")]
    set_headers: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    remove_headers: Option<OneOrMany<String>>,
    /// A JSON merge patch (RFC 7396), for the body or for each event of a stream.
    #[serde(skip_serializing_if = "Option::is_none")]
    merge: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    replace: Option<Replace>,
}

#[derive(Deserialize, JsonSchema, Serialize)]
#[serde(deny_unknown_fields)]
struct Replace {
    regex: String,
    /// `$1` stands for the first group.
    #[serde(default)]
    text: String,
}

struct Built {
    status: Option<StatusCode>,
    set_headers: HeaderMap,
    remove_headers: Vec<HeaderName>,
    body: BodyPatch,
}

#[derive(Clone)]
struct BodyPatch {
    merge: Option<Value>,
    replace: Option<(Regex, String)>,
    /// Whether the reply's new status makes it an error, which outweighs any change to its body.
    fails: bool,
}

impl Toxic for Patch {
    fn build(self) -> Result<Action, Invalid> {
        Ok(Action::Reply(Box::new(self.check()?)))
    }

    fn build_for(self, direction: Direction) -> Result<Action, Invalid> {
        match direction {
            Direction::Downstream => self.build(),
            Direction::Upstream if self.status.is_some() => {
                Err(Invalid::new("a request has no status: use `stream: downstream`").at("status"))
            }
            Direction::Upstream => Ok(Action::Request(Box::new(self.check()?))),
        }
    }
}

impl Patch {
    fn check(self) -> Result<Built, Invalid> {
        if json!(self) == json!({}) {
            return Err(Invalid::new(
                "give at least one of `status`, `set_headers`, `remove_headers`, `merge` and `replace`",
            ));
        }
        let status = self.status.map(|status| {
            StatusCode::from_u16(status)
                .ok()
                .filter(|_| (200..600).contains(&status))
        });
        let status = status
            .map(|status| {
                status.ok_or_else(|| Invalid::new("must be from 200 to 599").at("status"))
            })
            .transpose()?;
        let removed = self
            .remove_headers
            .iter()
            .flat_map(|names| names.iter())
            .map(|name| (name.clone(), String::new()));
        let replace = self.replace.map(|replace| {
            Regex::new(&replace.regex)
                .map(|regex| (regex, replace.text))
                .map_err(|error| error.to_string())
        });
        Ok(Built {
            status,
            set_headers: reply_headers(&self.set_headers).within("set_headers")?,
            remove_headers: reply_headers(&removed.collect())
                .within("remove_headers")?
                .keys()
                .cloned()
                .collect(),
            body: BodyPatch {
                merge: self.merge,
                replace: replace.transpose().within("regex").within("replace")?,
                fails: status.is_some_and(|status| status.as_u16() >= 400),
            },
        })
    }
}

impl Built {
    fn patch_headers(&self, activation: &mut Activation, headers: &mut HeaderMap) {
        let before = headers.clone();
        self.remove_headers
            .iter()
            .for_each(|name| drop(headers.remove(name)));
        headers.extend(self.set_headers.clone());
        activation.skip(Skip::NothingToChange);
        if *headers != before {
            let misleads = [CONTENT_TYPE, CONTENT_ENCODING]
                .iter()
                .any(|name| headers.get(name) != before.get(name));
            activation.applied(
                if misleads {
                    Effect::Corrupted
                } else {
                    Effect::Changed
                },
                json!({"changed": "headers"}),
            );
        }
    }
}

impl RequestToxic for Built {
    fn apply<'a>(
        &'a self,
        mut activation: Activation,
        mut request: Request,
        _: &'a Next,
    ) -> BoxFuture<'a, Flow> {
        Box::pin(async move {
            let patched = match self.body.is_wanted() {
                true => Some(
                    request
                        .content()
                        .await
                        .map_err(Skip::from)
                        .and_then(|content| self.body.patch(&content)),
                ),
                false => None,
            };
            patched
                .as_ref()
                .and_then(|patched| patched.as_ref().ok())
                .inspect(|body| request.set_content((*body).clone().into()));
            self.patch_headers(&mut activation, &mut request.head.headers);
            match patched {
                Some(Ok(_)) => self.body.record(&mut activation),
                Some(Err(reason)) => activation.skip(reason),
                None => {}
            }
            Flow::Continue(request)
        })
    }
}

impl ReplyToxic for Built {
    fn apply(&self, mut activation: Activation, mut reply: Response) -> BoxFuture<'_, Response> {
        self.patch_headers(&mut activation, reply.headers_mut());
        if let Some(status) = self.status.filter(|status| *status != reply.status()) {
            let was_corrupted = activation.context.notes().toxics.iter().any(|toxic| {
                toxic.name == activation.toxic.name && toxic.effect == Effect::Corrupted
            });
            let keeps_answer = reply.status().is_success()
                && matches!(status.as_u16(), 200..=203)
                && !was_corrupted;
            let effect = match keeps_answer {
                _ if self.body.fails => Effect::Failed,
                true => Effect::Changed,
                false => Effect::Corrupted,
            };
            *reply.status_mut() = status;
            activation.applied(effect, json!({"changed": "status"}));
        }
        Box::pin(async {
            if self.body.is_wanted() {
                edit_reply(activation, reply, self.body.clone()).await
            } else {
                reply
            }
        })
    }
}

impl BodyPatch {
    fn is_wanted(&self) -> bool {
        self.merge.is_some() || self.replace.is_some()
    }

    fn patch(&self, body: &[u8]) -> Result<String, Skip> {
        let original = str::from_utf8(body).map_err(|_| Skip::InvalidUtf8)?;
        let mut text = match &self.merge {
            Some(patch) => merged(Some(Node::parse(body)?), patch),
            None => original.to_owned(),
        };
        if let Some((regex, replacement)) = &self.replace {
            text = regex.replace_all(&text, replacement).into_owned();
        }
        if text == original {
            Err(Skip::NothingToChange)
        } else {
            Ok(text)
        }
    }

    fn record(&self, activation: &mut Activation) {
        activation.applied(
            if self.fails {
                Effect::Failed
            } else {
                Effect::Corrupted
            },
            json!({"changed": "body"}),
        );
    }
}

impl Editor for BodyPatch {
    const TAKES_ANY_REPLY: bool = true;

    fn whole(
        &mut self,
        activation: &mut Activation,
        body: &[u8],
        _: &mut HeaderMap,
    ) -> Result<String, Skip> {
        self.patch(body).inspect(|_| self.record(activation))
    }

    fn event(&mut self, activation: &mut Activation, event: Event<'_>, out: &mut Vec<u8>) {
        match event.data().map(|data| self.patch(&data)) {
            Some(Ok(data)) => {
                self.record(activation);
                event.write_with(&data, out);
            }
            _ => out.extend_from_slice(event.raw),
        }
    }
}

/// RFC 7396, keeping the order of keys and the text of whatever it leaves alone.
fn merged(target: Option<Node<'_>>, patch: &Value) -> String {
    let Value::Object(changes) = patch else {
        return patch.to_string();
    };
    let existing = target.map(Node::object).unwrap_or_default();
    let mut changed = target.is_none_or(|target| !target.raw().starts_with('{'));
    let mut members = Vec::new();
    for member in &existing.0 {
        let value = match changes.get(member.key.as_text().as_ref()) {
            None => Some(member.value.raw().to_owned()),
            Some(change) => (!change.is_null()).then(|| merged(Some(member.value), change)),
        };
        changed |= value.as_deref() != Some(member.value.raw());
        members.extend(value.map(|value| format!("{}:{value}", member.key.raw())));
    }
    for (key, change) in changes
        .iter()
        .filter(|(key, change)| !change.is_null() && existing.get_even_null(key).is_none())
    {
        changed = true;
        members.push(format!("{}:{}", json!(key), merged(None, change)));
    }
    target.filter(|_| !changed).map_or_else(
        || format!("{{{}}}", members.join(",")),
        |target| target.raw().to_owned(),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn merging_follows_the_rfc_and_keeps_the_rest_as_written() {
        for (target, patch, result) in [
            (
                r#"{"z": 1.10, "a": {"b": 1, "c": [1]}}"#,
                json!({"a": {"b": null, "d": {"e": null}}}),
                r#"{"z":1.10,"a":{"c":[1],"d":{}}}"#,
            ),
            (
                r#"{"a": [1], "n": null}"#,
                json!({"a": [2], "n": 3}),
                r#"{"a":[2],"n":3}"#,
            ),
            ("[1]", json!({"a": null}), "{}"),
            (r#"{"a": 1}"#, json!({"a": 1, "b": null}), r#"{"a": 1}"#),
        ] {
            assert_eq!(
                merged(Some(Node::parse(target.as_bytes()).unwrap()), &patch),
                result
            );
        }
    }
}
