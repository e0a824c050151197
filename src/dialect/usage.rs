//! The tokens that a call used, and what they cost.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use wildmatch::WildMatch;

use crate::json::{JsonScanner, Node, Object};

/// What is `None` was not reported.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Usage {
    pub(crate) input: Option<u64>,
    /// The part of the input that was read from the provider's cache.
    pub(crate) cached: Option<u64>,
    pub(crate) output: Option<u64>,
}

impl Usage {
    /// For a reply that is only queued, and so has spent nothing yet.
    pub(super) const NONE_YET: Self = Self {
        input: Some(0),
        cached: None,
        output: Some(0),
    };

    /// A stream reports usage in parts or as running totals, so a later figure replaces an earlier
    /// one.
    pub(crate) fn updated(self, later: Self) -> Self {
        Self {
            input: later.input.or(self.input),
            cached: later.cached.or(self.cached),
            output: later.output.or(self.output),
        }
    }

    pub(super) fn plus(self, other: Self) -> Self {
        let sum =
            |own: Option<u64>, other| own.into_iter().chain(other).reduce(u64::saturating_add);
        Self {
            input: sum(self.input, other.input),
            cached: sum(self.cached, other.cached),
            output: sum(self.output, other.output),
        }
    }
}

/// An object of token counts. It is empty if the reply has none.
pub(super) struct Counts<'a>(pub(super) Object<'a>);

impl<'a> Counts<'a> {
    pub(super) fn under(body: &'a JsonScanner, key: &str) -> Self {
        let counts = Node::object_in(body, key);
        Self(counts.map(Node::object).unwrap_or_default())
    }

    pub(super) fn inner(&self, key: &str) -> Self {
        Self(self.0.object(key))
    }

    pub(super) fn get(&self, key: &str) -> Option<u64> {
        self.0.get(key)?.count()
    }

    /// `None` if it has none of the keys.
    pub(super) fn sum(&self, keys: &[&str]) -> Option<u64> {
        let counts = keys.iter().filter_map(|key| self.get(key));
        counts.reduce(u64::saturating_add)
    }
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema, Serialize)]
pub(crate) struct Tokens {
    pub(crate) input: u64,
    /// The part of `input` that was read from the provider's cache.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub(crate) cached_input: u64,
    pub(crate) output: u64,
    /// The provider did not report one or both.
    pub(crate) estimated: bool,
}

fn is_zero(count: &u64) -> bool {
    *count == 0
}

/// By model name or glob. A model's own name wins, and otherwise the first glob that matches.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq)]
pub(crate) struct Prices(
    #[schemars(with = "std::collections::BTreeMap<String, Price>")] IndexMap<String, Price>,
);

/// In dollars for a million tokens.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema, PartialEq)]
#[serde(deny_unknown_fields)]
struct Price {
    input: f64,
    /// For input that is read from the provider's cache. By default, the same as `input`.
    cached_input: Option<f64>,
    #[serde(default)]
    output: f64,
}

impl Prices {
    /// In dollars. `None` for a model with no price.
    pub(crate) fn cost(&self, model: &str, tokens: Tokens) -> Option<f64> {
        let by_glob = || {
            self.0
                .iter()
                .find(|(glob, _)| WildMatch::new(glob).matches(model))
                .map(|(_, price)| price)
        };
        let price = self.0.get(model).or_else(by_glob)?;
        let cached = tokens.cached_input.min(tokens.input);
        let millionths = (tokens.input - cached) as f64 * price.input
            + cached as f64 * price.cached_input.unwrap_or(price.input)
            + tokens.output as f64 * price.output;
        Some(millionths / 1e6)
    }

    /// The first model that has a price below 0.
    pub(crate) fn negative(&self) -> Option<&str> {
        self.0
            .iter()
            .find(|(_, price)| {
                price
                    .input
                    .min(price.output)
                    .min(price.cached_input.unwrap_or(0.0))
                    < 0.0
            })
            .map(|(model, _)| model.as_str())
    }
}
