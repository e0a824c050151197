//! The tokens that a call used, and what they cost.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use wildmatch::WildMatch;

use crate::json::JsonScanner;

/// What is `None` was not reported.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Usage {
    pub(crate) input: Option<u64>,
    pub(crate) output: Option<u64>,
}

impl Usage {
    /// A stream reports usage in parts or as running totals, so a later figure replaces an earlier
    /// one.
    pub(crate) fn updated(self, later: Self) -> Self {
        Self {
            input: later.input.or(self.input),
            output: later.output.or(self.output),
        }
    }

    /// Adds up the counts that have the given keys.
    pub(super) fn summed(counts: &JsonScanner, input: &[&str], output: &[&str]) -> Self {
        let count = |key: &&str| str::from_utf8(counts.get(key)?).ok()?.parse::<u64>().ok();
        let sum = |keys: &[&str]| keys.iter().filter_map(count).reduce(u64::saturating_add);
        Self {
            input: sum(input),
            output: sum(output),
        }
    }

    /// The same for counts in an object under `key`.
    pub(super) fn under(body: &JsonScanner, key: &str, input: &[&str], output: &[&str]) -> Self {
        const COUNTS: &[&str] = &[
            "prompt_tokens",
            "completion_tokens",
            "input_tokens",
            "output_tokens",
            "cache_creation_input_tokens",
            "cache_read_input_tokens",
            "promptTokenCount",
            "candidatesTokenCount",
            "thoughtsTokenCount",
        ];
        body.get(key)
            .map(|counts| Self::summed(&JsonScanner::of(counts, COUNTS), input, output))
            .unwrap_or_default()
    }
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema, Serialize)]
pub(crate) struct Tokens {
    pub(crate) input: u64,
    pub(crate) output: u64,
    /// The provider did not report one or both.
    pub(crate) estimated: bool,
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
        Some((tokens.input as f64 * price.input + tokens.output as f64 * price.output) / 1e6)
    }

    /// The first model that has a price below 0.
    pub(crate) fn negative(&self) -> Option<&str> {
        self.0
            .iter()
            .find(|(_, price)| price.input < 0.0 || price.output < 0.0)
            .map(|(model, _)| model.as_str())
    }
}
