//! Routes: the names that requests are counted under.

use std::sync::Arc;

use http::Method;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::matcher::Matcher;
use super::names::shared_name;
use super::request::Request;
use crate::dialect::DialectName;
use crate::settings::{Invalid, Within, check_name, check_unique, is_default};

/// Paths are cut to this in route names, which become metric labels.
const MAX_ROUTE_LEN: usize = 200;

#[derive(Clone, Default)]
pub(crate) struct Route {
    /// A declared route's name, or else [`folded_route`].
    pub(crate) name: Arc<str>,
    /// The declared route's position in its proxy's list.
    pub(crate) index: Option<usize>,
    /// No toxic touches it.
    pub(crate) exempt: bool,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct RouteSpec {
    name: Arc<str>,
    #[serde(default)]
    r#match: Matcher,
    /// No toxic touches this route.
    #[serde(default, skip_serializing_if = "is_default")]
    exempt: bool,
    /// Whether sending its requests twice is harmless. `false` makes a duplicate a failure, and `true` lets a playbook resend.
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

    /// Gives a request its route, and any dialect that is declared for it.
    pub(crate) async fn identify(&self, request: &mut Request) {
        // A model's API also has calls that generate nothing, such as its list of models.
        if let Some(dialect) = self.dialect.filter(|_| request.head.method == Method::POST) {
            request.declare_dialect(dialect);
        }
        request.read_rpc().await;
        for (index, route) in self.declared.iter().enumerate() {
            if route.r#match.matches(request).await {
                request.route = Route {
                    name: route.name.clone(),
                    index: Some(index),
                    exempt: route.exempt,
                };
                request.context.notes().idempotent = route.idempotent;
                if let Some(dialect) = route.dialect {
                    request.declare_dialect(dialect);
                    request.read_rpc().await;
                }
                break;
            }
        }
        if request.route.index.is_none() {
            request.route.name = folded_route(&request.head.method, request.head.uri.path());
        }
        request.context.notes().route = Some(request.route.name.clone());
    }
}

/// The method and the path with its ids folded: `POST /orders/{id}/refund`.
pub(crate) fn folded_route(method: &Method, path: &str) -> Arc<str> {
    let mut route = String::with_capacity(method.as_str().len() + 1 + path.len());
    route.push_str(method.as_str());
    let mut start = 0;
    for end in path
        .bytes()
        .enumerate()
        .filter_map(|(at, byte)| (byte == b'/').then_some(at))
        .chain([path.len()])
    {
        let segment = &path[start..end];
        route.push(if start == 0 { ' ' } else { '/' });
        route.push_str(if is_id(segment) { "{id}" } else { segment });
        start = end + 1;
    }
    shared_name(&route, MAX_ROUTE_LEN)
}

/// Numbers, UUIDs, addresses and tokens such as `ch_3Nk9x` are ids. `v1`, `oauth2` and `gpt-4o-mini` are words.
fn is_id(segment: &str) -> bool {
    let digits = segment.bytes().filter(u8::is_ascii_digit).count();
    if digits == 0 {
        return segment.bytes().any(|byte| byte == b'@');
    }
    let is_number = |word: &str| !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_digit());
    let is_version = segment
        .strip_prefix('v')
        .is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))
        && digits < 4;
    let looks_random = |word: &str| {
        let inner_digit = word
            .trim_end_matches(|c: char| c.is_ascii_digit())
            .contains(|c: char| c.is_ascii_digit());
        word.len() >= 5 && inner_digit || word.bytes().filter(u8::is_ascii_digit).count() >= 3
    };
    let words = || segment.split(['-', '_', '.', ':']);
    !is_version
        && (segment.contains('@')
            || segment.contains("%40")
            || words().next_back().is_some_and(is_number)
            || words().any(looks_random))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_fold_and_words_stay() {
        for id in [
            "7",
            "ord_12",
            "A-100",
            "SKU123",
            "ch_3Nk9x",
            "550e8400-e29b-41d4-a716-446655440000",
            "a@example.com",
            "a%40b",
            "a1@b",
        ] {
            assert_eq!(
                &*folded_route(&Method::POST, &format!("/orders/{id}/refund")),
                "POST /orders/{id}/refund",
                "{id}"
            );
        }
        for path in [
            "/",
            "/v1/chat/completions",
            "/v1beta1/oauth2/s3",
            "/v2.1/models/gpt-4o-mini",
            "/i18n/",
        ] {
            assert_eq!(*folded_route(&Method::GET, path), format!("GET {path}"));
        }
    }
}
