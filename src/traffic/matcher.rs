//! `match` and `except`: which requests something applies to.

use std::collections::BTreeMap;

use http::HeaderName;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::exchange::Exchange;
use super::glob::{BodyPattern, Glob, HostGlob, MethodGlob, PathGlob};
use super::membership::RunId;
use super::path_start::PathStart;
use super::request::Request;
use crate::dialect::{Operation, Shape};
use crate::settings::{Invalid, OneOrMany, Within};

type Globs = OneOrMany<Glob>;

/// Keys are ANDed. Each takes one value or a list, which is ORed.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Matcher {
    #[serde(skip_serializing_if = "Option::is_none")]
    proxy: Option<Globs>,
    /// The host that the client asked for, with or without its port, or the name of an MCP server on
    /// standard input.
    #[serde(skip_serializing_if = "Option::is_none")]
    host: Option<OneOrMany<HostGlob>>,
    /// A declared route's name, or the method and the path with its ids folded.
    #[serde(skip_serializing_if = "Option::is_none")]
    route: Option<Globs>,
    #[serde(skip_serializing_if = "Option::is_none")]
    operation: Option<OneOrMany<Operation>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    method: Option<OneOrMany<MethodGlob>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    path: Option<OneOrMany<PathGlob>>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    header: BTreeMap<String, Globs>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    query: BTreeMap<String, Globs>,
    #[serde(skip_serializing_if = "Option::is_none")]
    agent: Option<Globs>,
    #[serde(skip_serializing_if = "Option::is_none")]
    model: Option<Globs>,
    /// The MCP tool that is called. For toxics that edit a model's tool calls or results, also the
    /// model's tool.
    #[serde(skip_serializing_if = "Option::is_none")]
    tool: Option<Globs>,
    #[serde(skip_serializing_if = "Option::is_none")]
    streaming: Option<bool>,
    /// A regular expression, searched for in the decoded request body.
    #[serde(skip_serializing_if = "Option::is_none")]
    body: Option<OneOrMany<BodyPattern>>,
}

/// A `match` and an `except`, taken together.
#[derive(Clone, Copy)]
pub(crate) struct Selector<'a> {
    pub(crate) only: &'a Matcher,
    pub(crate) except: &'a Matcher,
    pub(crate) inside: Option<Inside>,
    /// Narrows it to the requests that this run of a scenario may break.
    pub(crate) run: Option<RunId>,
}

/// Traffic that has several tools inside it, among which `tool` picks.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Inside {
    Chat,
    ToolList,
}

impl Inside {
    fn is(self, shape: &Shape) -> bool {
        match self {
            Self::Chat => shape.operation == Operation::Chat,
            Self::ToolList => shape.rpc.as_ref().is_some_and(|rpc| rpc.lists_tools()),
        }
    }
}

impl Matcher {
    /// Matches one proxy, whatever characters its name has.
    pub(crate) fn for_proxy(name: &str) -> Self {
        Self {
            proxy: Some(OneOrMany::one(Glob::exactly(name))),
            ..Self::default()
        }
    }

    /// Matches one route of one proxy, and on it one MCP tool, whatever characters their names
    /// have.
    pub(crate) fn for_route(proxy: &str, route: &str, tool: Option<&str>) -> Self {
        let exactly = |text: &str| OneOrMany::one(Glob::exactly(text));
        Self {
            route: Some(exactly(route)),
            tool: tool.map(exactly),
            ..Self::for_proxy(proxy)
        }
    }

    /// Narrows it to one agent, whatever characters the agent's name has.
    pub(crate) fn for_agent(self, name: &str) -> Self {
        Self {
            agent: Some(OneOrMany::one(Glob::exactly(name))),
            ..self
        }
    }

    /// The tools that it names in full.
    pub(crate) fn tool_names(&self) -> impl Iterator<Item = &str> {
        self.tool
            .iter()
            .flat_map(|globs| globs.iter())
            .filter_map(Glob::literal)
    }

    /// Whether traffic through the named proxy could match.
    pub(crate) fn reaches_proxy(&self, name: &str) -> bool {
        allows(&self.proxy, Some(name))
    }

    pub(crate) fn names_proxy(&self) -> bool {
        self.proxy.is_some()
    }

    /// The values of `proxy` and `route` that match none of these names, each with its key. A route
    /// that is not declared is a method and a path, so a value that may be one is never listed.
    pub(crate) fn strangers(&self, proxies: &[&str], routes: &[&str]) -> Vec<(&str, String)> {
        let may_be_folded = |glob: &Glob| {
            let start = String::from_utf8_lossy(glob.literal_start()).into_owned();
            let method = start.split(' ').next().unwrap_or_default();
            let is_open = glob.literal().is_none() || start.contains(' ');
            is_open && method.bytes().all(|letter| letter.is_ascii_uppercase())
        };
        let mut strangers = Vec::new();
        for (key, globs, names) in [
            ("proxy", &self.proxy, proxies),
            ("route", &self.route, routes),
        ] {
            for glob in globs.iter().flat_map(|globs| globs.iter()) {
                let is_known = names.iter().any(|name| glob.matches(name))
                    || (key == "route" && may_be_folded(glob));
                if !is_known {
                    strangers.push((key, serde_json::json!(glob).to_string()));
                }
            }
        }
        strangers
    }

    pub(crate) fn names_tool(&self) -> bool {
        self.tool.is_some()
    }

    pub(crate) fn names(&self, operation: Operation) -> bool {
        self.operation
            .as_ref()
            .is_some_and(|operations| operations.contains(&operation))
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.proxy.is_none() && !self.needs_http()
    }

    /// What every path that it matches starts with.
    pub(crate) fn path_start(&self) -> PathStart {
        let starts = self
            .path
            .iter()
            .flat_map(|globs| globs.iter())
            .map(|PathGlob(glob)| glob.literal_start());
        let common = starts
            .reduce(|one, other| &one[..one.iter().zip(other).take_while(|(a, b)| a == b).count()]);
        PathStart::new(common.unwrap_or_default())
    }

    /// Refuses keys that could never match. `unusable` are those that mean nothing here, with the
    /// reason.
    pub(crate) fn check(&self, unusable: &[(&str, &str)]) -> Result<(), Invalid> {
        if let Some(name) = self
            .header
            .keys()
            .find(|name| HeaderName::try_from(*name).is_err())
        {
            return Err(Invalid::new("is not a valid header name")
                .at(name.as_str())
                .at("header"));
        }
        let keys = serde_json::to_value(self).unwrap_or_default();
        match unusable.iter().find(|(key, _)| keys.get(key).is_some()) {
            Some((key, reason)) => Err(Invalid::new(*reason).at(*key)),
            None => Ok(()),
        }
    }

    /// Whether it asks about anything but the proxy's name, which is all that a TCP connection has.
    pub(crate) fn needs_http(&self) -> bool {
        let Self {
            proxy: _,
            host,
            route,
            operation,
            method,
            path,
            header,
            query,
            agent,
            model,
            tool,
            streaming,
            body,
        } = self;
        [route, agent, model, tool]
            .iter()
            .any(|globs| globs.is_some())
            || [
                host.is_some(),
                operation.is_some(),
                method.is_some(),
                path.is_some(),
                streaming.is_some(),
                body.is_some(),
            ]
            .contains(&true)
            || !header.is_empty()
            || !query.is_empty()
    }

    /// Goes by the keys that `--write` sets, which an exchange's record can answer.
    pub(super) fn names_target_of(&self, exchange: &Exchange) -> bool {
        let host = exchange.host.as_deref().unwrap_or_default();
        let method = exchange.method.as_str();
        self.host
            .as_ref()
            .is_none_or(|globs| globs.iter().any(|glob| glob.matches(host)))
            && self
                .method
                .as_ref()
                .is_none_or(|globs| globs.iter().any(|glob| glob.0.matches(method)))
            && self
                .path
                .as_ref()
                .is_none_or(|globs| globs.iter().any(|glob| glob.matches(&exchange.path)))
            && allows(&self.tool, exchange.tool.as_deref())
    }

    /// Reads the body only if the head leaves the answer open.
    pub(crate) async fn matches(&self, request: &mut Request) -> bool {
        if let Some(answer) = self.matches_so_far(request) {
            return answer;
        }
        let _ = Box::pin(request.content()).await;
        self.matches_so_far(request).unwrap_or(false)
    }

    /// Reads nothing, and gives `None` if the answer is in the body.
    pub(super) fn matches_so_far(&self, request: &Request) -> Option<bool> {
        self.test(request, None)
    }

    /// `None` if the answer is in a body that is unread, or unreadable.
    fn test(&self, request: &Request, inside: Option<Inside>) -> Option<bool> {
        let head = &request.head;
        let header_matches = |(name, globs): (&String, &Globs)| {
            head.headers
                .get_all(name)
                .iter()
                .any(|value| any(globs, &String::from_utf8_lossy(value.as_bytes())))
        };
        let query_matches = |(name, globs): (&String, &Globs)| {
            let query = head.uri.query().unwrap_or_default();
            form_urlencoded::parse(query.as_bytes())
                .any(|(key, value)| key == **name && any(globs, &value))
        };
        let head_matches = self
            .path
            .as_ref()
            .is_none_or(|globs| globs.iter().any(|glob| glob.matches(head.uri.path())))
            && self.method.as_ref().is_none_or(|globs| {
                globs
                    .iter()
                    .any(|glob| glob.0.matches(head.method.as_str()))
            })
            && allows(&self.proxy, Some(&request.proxy))
            && self.host.as_ref().is_none_or(|globs| {
                let host = request.host().unwrap_or_default();
                globs.iter().any(|glob| glob.matches(host))
            })
            && allows(&self.route, Some(&request.route.name))
            && allows(&self.agent, request.agent.as_deref())
            && self.header.iter().all(header_matches)
            && self.query.iter().all(query_matches);
        if !head_matches {
            return Some(false);
        }
        if self.asks_shape() && !self.fits(request.context.classification().shape.as_ref()?, inside)
        {
            return Some(false);
        }
        let Some(patterns) = &self.body else {
            return Some(true);
        };
        let content = request.buffered_content()?.as_ref().ok()?;
        Some(patterns.iter().any(|pattern| pattern.0.is_match(content)))
    }

    fn asks_shape(&self) -> bool {
        self.operation.is_some()
            || self.model.is_some()
            || self.streaming.is_some()
            || self.tool.is_some()
    }

    fn fits(&self, shape: &Shape, inside: Option<Inside>) -> bool {
        self.operation
            .as_ref()
            .is_none_or(|operations| operations.contains(&shape.operation))
            && allows(&self.model, shape.model.as_deref())
            && self
                .streaming
                .is_none_or(|streaming| streaming == shape.streaming)
            && (allows(&self.tool, shape.tool()) || inside.is_some_and(|inside| inside.is(shape)))
    }
}

impl Selector<'_> {
    /// `None` if the answer is in a body that cannot be read.
    pub(crate) async fn selects(self, request: &mut Request) -> Option<bool> {
        if let Some(answer) = self.test(request) {
            return Some(answer);
        }
        let _ = Box::pin(request.content()).await;
        self.test(request)
    }

    /// Whether traffic through the named proxy could be selected at all.
    pub(crate) fn reaches_proxy(self, name: &str) -> bool {
        let excepted = self.except.proxy.is_some()
            && !self.except.needs_http()
            && allows(&self.except.proxy, Some(name));
        allows(&self.only.proxy, Some(name)) && !excepted
    }

    /// `unusable` is as for [`Matcher::check`].
    pub(crate) fn check(self, unusable: &[(&str, &str)]) -> Result<(), Invalid> {
        self.only.check(unusable).within("match")?;
        self.except.check(unusable).within("except")?;
        if self.inside.is_some()
            && self.except.tool.is_some()
            && !(Matcher {
                tool: None,
                ..self.except.clone()
            })
            .is_empty()
        {
            return Err(
                Invalid::new("`tool` cannot share an `except` with other keys").at("except"),
            );
        }
        Ok(())
    }

    /// For a request whose head matched, and whose body could be scanned but not held.
    pub(crate) fn fits(self, shape: &Shape) -> bool {
        self.only.body.is_none()
            && self.only.fits(shape, self.inside)
            && !(self.except.asks_shape() && self.except.fits(shape, None))
    }

    pub(crate) fn names_tool(self) -> bool {
        self.only.tool.is_some() || self.except.tool.is_some()
    }

    /// Whether a toxic may edit the call of this tool, or with `None`, the reply's text.
    pub(crate) fn allows_tool(self, tool: Option<&str>) -> bool {
        allows(&self.only.tool, tool)
            && (self.except.tool.is_none() || !allows(&self.except.tool, tool))
    }

    /// Like [`Self::selects`], but it reads nothing.
    pub(crate) fn test(self, request: &Request) -> Option<bool> {
        if let Some(run) = self.run
            && (request.context.membership(run)).is_none_or(|member| member.is_control)
        {
            return Some(false);
        }
        let only = self.only.test(request, self.inside);
        if only == Some(false) || self.except.is_empty() {
            return only;
        }
        // An `except` that names one of several tools spares that tool, not the whole request.
        if self.except.test(request, None)? {
            Some(false)
        } else {
            only
        }
    }
}

fn allows(globs: &Option<Globs>, value: Option<&str>) -> bool {
    globs
        .as_ref()
        .is_none_or(|globs| value.is_some_and(|value| any(globs, value)))
}

fn any(globs: &Globs, value: &str) -> bool {
    globs.iter().any(|glob| glob.matches(value))
}
