//! `patch`: changes a request or a reply exactly as told.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashSet};

use futures_util::future::BoxFuture;
use http::header::{CONTENT_ENCODING, CONTENT_TYPE};
use http::{HeaderMap, HeaderName, StatusCode};
use regex::Regex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::dialect::ParsedEvent;
use crate::json::{Kind, Node};
use crate::net::body::Response;
use crate::settings::{Invalid, OneOrMany, Within};
use crate::toxics::engine::{
    Action, Activation, Direction, EventTransform, Flow, Next, OutputQueue, ReplyToxic,
    RequestToxic, Scope, Toxic, transform_reply,
};
use crate::traffic::{Damage, Effect, Refusal, Request, SigV4, Skip, reply_headers};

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
                "give at least one of `status`, `set_headers`, `remove_headers`, `merge` and \
                 `replace`",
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
    fn breaks_signature(&self, request: &Request) -> bool {
        let signature = SigV4::of(&request.head.headers).filter(|_| request.is_sealed);
        let mut names = self.set_headers.keys().chain(&self.remove_headers);
        signature.is_some_and(|signature| names.any(|name| signature.covers(name)))
    }

    fn patch_headers(&self, activation: &mut Activation, headers: &mut HeaderMap) {
        let before = headers.clone();
        for name in &self.remove_headers {
            headers.remove(name);
        }
        headers.extend(self.set_headers.clone());
        activation.skip(Skip::NothingToChange);
        if *headers != before {
            let misleads = [CONTENT_TYPE, CONTENT_ENCODING]
                .iter()
                .any(|name| headers.get(name) != before.get(name));
            activation.applied(
                if misleads {
                    Effect::Corrupted(Damage::Content)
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
            if self.breaks_signature(&request) {
                activation.skip(Skip::SignedRequest);
                return Flow::Continue(request);
            }
            let mut patched = None;
            if self.body.is_wanted() {
                patched = Some(self.body.patch_request(&mut request).await);
            }
            // The user's headers come after those that describe the new body, and so win.
            self.patch_headers(&mut activation, &mut request.head.headers);
            match patched {
                Some(Ok(())) => self.body.record(&mut activation),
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
            let was_corrupted = matches!(activation.effect(), Some(Effect::Corrupted(_)));
            let keeps_answer = reply.status().is_success()
                && matches!(status.as_u16(), 200..=203)
                && !was_corrupted;
            let effect = if self.body.fails {
                Effect::Failed(Refusal::Plain)
            } else if keeps_answer {
                Effect::Changed
            } else {
                Effect::Corrupted(Damage::Content)
            };
            *reply.status_mut() = status;
            activation.applied(effect, json!({"changed": "status"}));
        }
        Box::pin(async {
            if self.body.is_wanted() {
                transform_reply(activation, reply, self.body.clone()).await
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

    async fn patch_request(&self, request: &mut Request) -> Result<(), Skip> {
        let content = request.content().await?;
        let patched = self.patch(&content)?;
        request.check_unsealed()?;
        request.set_content(patched);
        Ok(())
    }

    fn patch(&self, body: &[u8]) -> Result<String, Skip> {
        let original = str::from_utf8(body).map_err(|_| Skip::InvalidUtf8)?;
        let mut text = Cow::Borrowed(original);
        if let Some(patch) = &self.merge {
            text = merged(Node::parse(body)?, patch).into();
        }
        if let Some((regex, replacement)) = &self.replace
            && let Cow::Owned(replaced) = regex.replace_all(&text, replacement)
        {
            text = replaced.into();
        }
        if text == original {
            return Err(Skip::NothingToChange);
        }
        Ok(text.into_owned())
    }

    fn record(&self, activation: &mut Activation) {
        activation.applied(
            if self.fails {
                Effect::Failed(Refusal::Plain)
            } else {
                Effect::Corrupted(Damage::Content)
            },
            json!({"changed": "body"}),
        );
    }
}

impl EventTransform for BodyPatch {
    const SCOPE: Scope = Scope::Any;

    fn whole(
        &mut self,
        activation: &mut Activation,
        body: &[u8],
        _: &mut HeaderMap,
    ) -> Result<String, Skip> {
        let patched = self.patch(body)?;
        self.record(activation);
        Ok(patched)
    }

    fn event(
        &mut self,
        activation: &mut Activation,
        event: &ParsedEvent<'_>,
        output: &mut OutputQueue,
    ) {
        match event.payload.map(|data| self.patch(data)) {
            Some(Ok(data)) => {
                self.record(activation);
                event.raw.write_with(&data, output.bytes());
            }
            _ => output.send(event.raw.bytes),
        }
    }
}

/// RFC 7396, keeping the order of keys and the text of whatever the patch leaves alone.
fn merged(target: Node<'_>, patch: &Value) -> String {
    let mut out = String::with_capacity(target.raw().len() + patch.to_string().len());
    merge_into(&mut out, Some(target), patch);
    out
}

/// Writes the patched value to `out`, and says whether it differs from `target`.
fn merge_into(out: &mut String, target: Option<Node<'_>>, patch: &Value) -> bool {
    let start = out.len();
    let Value::Object(changes) = patch else {
        out.push_str(&patch.to_string());
        return target.is_none_or(|target| target.raw() != &out[start..]);
    };
    let begin_member = |out: &mut String, key: &str| {
        if out.len() > start + 1 {
            out.push(',');
        }
        out.push_str(key);
        out.push(':');
    };
    let target = target.filter(|target| target.kind() == Kind::Object);
    let mut is_changed = false;
    let mut existing = HashSet::new();
    out.push('{');
    for member in target.into_iter().flat_map(Node::iter_members) {
        let Some((key, change)) = changes.get_key_value(member.key.as_text().as_ref()) else {
            begin_member(out, member.key.raw());
            out.push_str(member.value.raw());
            continue;
        };
        existing.insert(key);
        if change.is_null() {
            is_changed = true;
        } else {
            begin_member(out, member.key.raw());
            is_changed |= merge_into(out, Some(member.value), change);
        }
    }
    for (key, change) in changes {
        if !change.is_null() && !existing.contains(key) {
            begin_member(out, &json!(key).to_string());
            is_changed |= merge_into(out, None, change);
        }
    }
    out.push('}');

    // An object that has not changed keeps its white space.
    let Some(unchanged) = target.filter(|_| !is_changed) else {
        return true;
    };
    out.truncate(start);
    out.push_str(unchanged.raw());
    false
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
                merged(Node::parse(target.as_bytes()).unwrap(), &patch),
                result
            );
        }
    }
}
