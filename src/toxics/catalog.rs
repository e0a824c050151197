//! What a toxic's spec can only answer with the registry and the presets at hand.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};

use super::engine::{AnyAttributes, ToxicPatch, ToxicSpec, TypeName};
use super::presets;
use super::registry::{Entry, REGISTRY};
use crate::settings::Invalid;

impl ToxicSpec {
    /// Whether `type` names one of Toxiproxy's own toxics.
    pub(crate) fn is_classic(r#type: &str) -> bool {
        Entry::find(r#type).is_ok_and(|entry| entry.classic)
    }

    pub(crate) fn check_type(&self) -> Result<(), Invalid> {
        presets::find(&self.r#type).map_or_else(|| Entry::find(&self.r#type).map(drop), |_| Ok(()))
    }

    /// The name that it has if it is given none.
    pub(crate) fn default_name(&self) -> String {
        if let Some((fault, _)) = presets::find(&self.r#type) {
            return fault.to_owned();
        }
        format!(
            "{}_{}",
            Entry::find(&self.r#type).map_or(self.r#type.as_str(), |entry| entry.name),
            self.stream
        )
    }

    pub(crate) fn patched(&self, patch: ToxicPatch) -> Self {
        const CLASSIC: [&str; 10] = [
            "latency",
            "jitter",
            "rate",
            "delay",
            "timeout",
            "average_size",
            "size_variation",
            "bytes",
            "loss_rate",
            "correlation",
        ];
        let mut spec = self.clone();
        for (key, value) in patch.attributes {
            // As in Toxiproxy, `null` keeps one of its attributes. It unsets any other.
            let is_classic = Self::is_classic(&self.r#type)
                && CLASSIC.iter().any(|name| name.eq_ignore_ascii_case(&key));
            if !value.is_null() || !is_classic {
                spec.attributes
                    .retain(|existing, _| !existing.eq_ignore_ascii_case(&key));
                spec.attributes.insert(key, value);
            }
        }
        spec.toxicity = patch.toxicity.unwrap_or(spec.toxicity);
        spec.enabled = patch.enabled.unwrap_or(spec.enabled);
        spec.r#match = patch.r#match.unwrap_or(spec.r#match);
        spec.except = patch.except.unwrap_or(spec.except);
        spec.when = patch.when.unwrap_or(spec.when);
        spec.ttl = patch.ttl.or(spec.ttl);
        spec.seed = patch.seed.or(spec.seed);
        spec
    }
}

impl JsonSchema for TypeName {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        "ToxicType".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        let types = REGISTRY.iter().map(|entry| entry.name);
        let names: Vec<_> = types.chain(presets::names()).collect();
        json_schema!({"type": "string", "enum": names})
    }
}

impl JsonSchema for AnyAttributes {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        "ToxicAttributes".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let schemas: Vec<_> = REGISTRY
            .iter()
            .map(|entry| (entry.schema)(generator))
            .collect();
        json_schema!({"anyOf": schemas})
    }
}
