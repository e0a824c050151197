//! The settings that replicas keep the same, by the names of their fields in the store.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::spec::ProxySpec;
use crate::toxics::{Level, ToxicSpec};

/// The values of the fields, on a server or in its config.
#[derive(Clone, Default)]
pub(crate) struct SharedState(pub(super) BTreeMap<String, Value>);

impl SharedState {
    pub(crate) fn declared(enabled: bool, level: Level, proxies: &[ProxySpec]) -> Self {
        let mut state = Self::of_chaos(enabled, level);
        for proxy in proxies {
            state.add_toxics(&proxy.name, proxy.toxics.iter());
        }
        state
    }

    /// The fields that have another value in `other`.
    pub(super) fn differences<'a>(&'a self, other: &'a Self) -> BTreeSet<&'a String> {
        let fields = self.0.keys().chain(other.0.keys());
        fields
            .filter(|field| self.get(field) != other.get(field))
            .collect()
    }

    /// The seed is left out: replicas that drew alike would fail in step.
    pub(super) fn of_chaos(enabled: bool, level: Level) -> Self {
        Self(
            [("enabled", json!(enabled)), ("level", json!(level))]
                .map(|(key, value)| (json!(key).to_string(), value))
                .into(),
        )
    }

    pub(super) fn add_toxics<'a>(
        &mut self,
        proxy: &str,
        toxics: impl Iterator<Item = &'a ToxicSpec> + Clone,
    ) {
        self.0.insert(
            json!([proxy]).to_string(),
            toxics.clone().map(|toxic| toxic.name.as_str()).collect(),
        );
        self.0
            .extend(toxics.map(|toxic| (json!([proxy, toxic.name]).to_string(), json!(toxic))));
    }

    pub(super) fn get(&self, field: &str) -> &Value {
        self.0.get(field).unwrap_or(&Value::Null)
    }
}
