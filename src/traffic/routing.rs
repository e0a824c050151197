//! A proxy's declared routes, and how a request gets its route.

use std::sync::Arc;

use http::Method;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::exchange::Exchange;
use super::matcher::Matcher;
use super::request::Request;
use super::route::{Route, folded_route, route_to};
use crate::dialect::DialectName;
use crate::settings::{Invalid, Within, check_name, check_unique, is_default};

#[derive(Clone, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct RouteSpec {
    pub(crate) name: Arc<str>,
    #[serde(default)]
    r#match: Matcher,
    /// No toxic touches this route.
    #[serde(default, skip_serializing_if = "is_default")]
    exempt: bool,
    /// Whether sending its requests twice is harmless. `false` makes a duplicate a failure, and
    /// `true` lets a playbook resend.
    #[serde(skip_serializing_if = "Option::is_none")]
    idempotent: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    dialect: Option<DialectName>,
    /// In place of the proxy's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) upstream: Option<String>,
}

impl RouteSpec {
    /// A route that is known to write.
    pub(crate) fn of_write(name: &str, r#match: Matcher) -> Self {
        Self {
            name: name.into(),
            r#match,
            exempt: false,
            idempotent: Some(false),
            dialect: None,
            upstream: None,
        }
    }

    pub(crate) fn name_if_write(&self) -> Option<&str> {
        (self.idempotent == Some(false)).then_some(&self.name)
    }

    /// Whether it is a route of `--write`, and names this exchange.
    pub(crate) fn is_write_of(&self, exchange: &Exchange) -> bool {
        self.idempotent == Some(false) && self.r#match.names_target_of(exchange)
    }

    /// Makes this the request's route. `index` is its position in its proxy's list.
    fn assign(&self, index: usize, request: &mut Request) {
        // A route that is named by a method and a path is another route at each host.
        let name = match request.destination.as_ref().filter(|to| !to.is_stdio()) {
            Some(to) if self.name.contains(" /") => self
                .name
                .replacen(" /", &format!(" {}/", to.host), 1)
                .into(),
            _ => self.name.clone(),
        };
        request.route = Route {
            name,
            index: Some(index),
            exempt: self.exempt,
            idempotent: self.idempotent,
        };
        if let Some(dialect) = self.dialect {
            request.declare_dialect(dialect);
        }
    }
}

/// One proxy's routes. The first that matches wins.
pub(crate) struct Routes {
    declared: Vec<RouteSpec>,
    dialect: Option<DialectName>,
}

impl Routes {
    pub(crate) fn new(
        declared: Vec<RouteSpec>,
        dialect: Option<DialectName>,
    ) -> Result<Self, Invalid> {
        check_unique(declared.iter().map(|route| &*route.name))?;
        for (index, route) in declared.iter().enumerate() {
            check_name(&route.name).within(index)?;
            let unusable = [(
                "route",
                "a route cannot match on routes: use `method` and `path`",
            )];
            route
                .r#match
                .check(&unusable)
                .within("match")
                .within(index)?;
        }
        Ok(Self { declared, dialect })
    }

    /// Gives a request its route, and any dialect that is declared for it. `public_path` is its
    /// [`Request::public_path`].
    pub(crate) async fn identify(&self, request: &mut Request, public_path: &Arc<str>) {
        let first_open = self.identify_by_head(request);
        self.identify_by_body(request, first_open, public_path)
            .await;
    }

    /// Gives a request as much of its route and its declared dialect as its head decides. This
    /// comes before the body is observed, since the dialect says how the body is read.
    ///
    /// It gives the position of the first route that it has left open, if there is one.
    pub(crate) fn identify_by_head(&self, request: &mut Request) -> Option<usize> {
        // A model's API also has calls that generate nothing, such as its list of models.
        if let Some(dialect) = self.dialect.filter(|_| request.head.method == Method::POST) {
            request.declare_dialect(dialect);
        }
        for (index, route) in self.declared.iter().enumerate() {
            match route.r#match.matches_so_far(request) {
                Some(false) => {}
                Some(true) => {
                    route.assign(index, request);
                    break;
                }
                None => return Some(index),
            }
        }
        None
    }

    /// Finishes what [`Self::identify_by_head`] began, reading the body if a route asks about it.
    pub(crate) async fn identify_by_body(
        &self,
        request: &mut Request,
        first_open: Option<usize>,
        public_path: &Arc<str>,
    ) {
        request.read_rpc().await;
        for index in first_open.map_or(0..0, |first| first..self.declared.len()) {
            let route = &self.declared[index];
            if route.r#match.matches(request).await {
                route.assign(index, request);
                // The route may have declared it to be MCP.
                request.read_rpc().await;
                break;
            }
        }
        if request.route.index.is_none() {
            let method = &request.head.method;
            request.route.name = match &request.destination {
                Some(destination) => route_to(destination, method, public_path),
                None => folded_route(method, public_path),
            };
        }
    }
}
