//! Replies that the config writes for the mock.

use std::collections::BTreeMap;

use http::{HeaderMap, StatusCode};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::answer::Answer;
use super::tools::{CallHabits, CallTools};
use crate::dialect::view::{Prompt, ToolChoice};
use crate::dialect::{ApiError, Dialect, DialectName, ErrorKind, JSON, response};
use crate::json::Node;
use crate::net::body::{self, Response};
use crate::settings::{Invalid, Within, is_default};
use crate::traffic::{Matcher, reply_headers};
use crate::units::Span;

#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct MockSpec {
    /// The first that matches is used. If none does, the mock makes a reply up.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) replies: Vec<ReplySpec>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) first_token: Option<Span>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) tokens_per_second: Option<f64>,
    /// Which of the offered tools it calls. By default all, but in an experiment none that runs
    /// commands or changes files.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) call_tools: Option<CallTools>,
    /// An experiment's `--reply`: what the mock says in place of an answer that it would make up.
    #[serde(skip)]
    pub(crate) answer: Option<String>,
    #[serde(skip)]
    pub(crate) habits: CallHabits,
}

impl MockSpec {
    /// Whether the user has written the text of any reply.
    pub(crate) fn has_scripted_text(&self) -> bool {
        self.answer.is_some() || self.replies.iter().any(|reply| reply.text.is_some())
    }
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct ReplySpec {
    #[serde(skip_serializing_if = "is_default")]
    r#match: Matcher,
    /// What the model says, a tool's plain body, or an error's message.
    #[serde(skip_serializing_if = "Option::is_none")]
    text: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tool_calls: Vec<CallSpec>,
    /// The model's structured output, or the whole body of a tool's reply or of an error.
    #[serde(skip_serializing_if = "Option::is_none")]
    json: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    status: Option<u16>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    #[schemars(with = "BTreeMap<String, Value>")]
    headers: BTreeMap<String, String>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(deny_unknown_fields)]
struct CallSpec {
    name: String,
    /// A map, or text that is sent as it is.
    #[serde(skip_serializing_if = "Option::is_none")]
    arguments: Option<Value>,
}

pub(super) struct Scripted {
    spec: ReplySpec,
    status: StatusCode,
    headers: HeaderMap,
}

impl Scripted {
    pub(super) fn new(spec: &ReplySpec) -> Result<Self, Invalid> {
        spec.r#match.check(&[]).within("match")?;
        let status = StatusCode::from_u16(spec.status.unwrap_or(200))
            .ok()
            .filter(|status| (200..600).contains(&status.as_u16()));
        let status = status.ok_or_else(|| Invalid::new("must be from 200 to 599").at("status"))?;
        if spec.text.is_some() && spec.json.is_some() {
            return Err(Invalid::new("give `text` or `json`, not both").at("json"));
        }
        if !spec.tool_calls.is_empty() && !status.is_success() {
            return Err(Invalid::new(
                "a reply with an error `status` cannot have tool calls: remove \
                 `tool_calls` or `status`",
            )
            .at("tool_calls"));
        }
        Ok(Self {
            spec: spec.clone(),
            status,
            headers: reply_headers(&spec.headers).within("headers")?,
        })
    }

    pub(super) fn matcher(&self) -> &Matcher {
        &self.spec.r#match
    }

    /// Whether its `json` is the body of a reply, and not a model's structured output.
    pub(super) fn is_whole_reply_in(&self, name: DialectName) -> bool {
        let model = name
            .dialect()
            .model()
            .filter(|_| name.takes_scripted_body());
        let (Some(model), Some(json)) = (model, &self.spec.json) else {
            return false;
        };
        let body = json.to_string();
        Node::parse(body.as_bytes()).is_ok_and(|root| model.view(root).has_content())
    }

    /// Scripted calls are made once in a conversation, or an agent would loop on them for good.
    pub(super) fn is_spent(&self, prompt: &Prompt<'_>) -> bool {
        let made = |name: &str| {
            prompt
                .turns
                .iter()
                .flat_map(|turn| &turn.calls)
                .any(|call| call.name == name)
        };
        let calls = &self.spec.tool_calls;
        !calls.is_empty()
            && (matches!(prompt.tool_choice, ToolChoice::None)
                || calls.iter().all(|call| made(&call.name)))
    }

    /// `None` if the script leaves the words to the mock.
    pub(super) fn as_answer(&self) -> Option<Answer> {
        let text = self
            .spec
            .text
            .clone()
            .or_else(|| self.spec.json.as_ref().map(Value::to_string));
        let arguments = |call: &CallSpec| match &call.arguments {
            None => "{}".to_owned(),
            Some(Value::String(text)) => text.clone(),
            Some(json) => json.to_string(),
        };
        let calls: Vec<_> = self
            .spec
            .tool_calls
            .iter()
            .map(|call| (call.name.clone(), arguments(call)))
            .collect();
        (text.is_some() || !calls.is_empty()).then_some(Answer { text, calls })
    }

    /// `None` unless the script has an error status.
    pub(super) fn as_error(
        &self,
        dialect: &dyn Dialect,
        model: Option<&str>,
        serial: u128,
    ) -> Option<Response> {
        let status = Some(self.status).filter(|status| status.as_u16() >= 400)?;
        let message = self.spec.text.as_deref();
        let mut reply = dialect.error(&ApiError {
            kind: ErrorKind::nearest(status),
            status: Some(status),
            message,
            model,
            serial,
            ..ApiError::default()
        });
        if let Some(json) = &self.spec.json {
            *reply.body_mut() = json.to_string().into();
        }
        let mut reply = reply.map(body::full);
        self.dress(&mut reply);
        Some(reply)
    }

    pub(super) fn as_tool_reply(&self, serial: u128) -> Response {
        self.as_error(DialectName::Json.dialect(), None, serial)
            .unwrap_or_else(|| {
                let mut reply = match (&self.spec.json, &self.spec.text) {
                    (Some(json), _) => {
                        response(self.status, JSON, json.to_string()).map(body::full)
                    }
                    (_, Some(text)) => {
                        response(self.status, "text/plain; charset=utf-8", text.clone())
                            .map(body::full)
                    }
                    _ => Response::default(),
                };
                self.dress(&mut reply);
                reply
            })
    }

    /// What an MCP tool returns. `None` if the script leaves that to the mock.
    pub(super) fn as_tool_output(&self) -> Option<Value> {
        self.spec
            .json
            .clone()
            .or_else(|| self.spec.text.as_deref().map(Value::from))
    }

    /// Gives a reply the script's status and headers.
    pub(super) fn dress(&self, reply: &mut Response) {
        *reply.status_mut() = self.status;
        reply.headers_mut().extend(self.headers.clone());
    }
}
