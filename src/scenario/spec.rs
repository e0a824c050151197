//! A scenario as it is written.

use std::path::Path;
use std::sync::LazyLock;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::measure::{Bound, Measure};
use crate::settings::{
    self, Document, Invalid, Within, check_addressable_name, check_name, check_unique, is_default,
    unknown_name,
};
use crate::telemetry::{SloSpec, Webhook};
use crate::toxics::{Installed, ToxicSpec};
use crate::traffic::Matcher;
use crate::units::{Rate, Span};

#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Scenario {
    /// In a file of its own, by default the file's.
    pub(crate) name: String,
    pub(crate) description: String,
    /// A label, for lists and reports.
    pub(crate) severity: Option<Severity>,
    /// The traffic that it breaks and measures. By default, on a server, what its toxics match.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) r#match: Matcher,
    /// The share of those calls that is kept free of its faults, to compare the others with.
    pub(crate) control: Option<Rate>,
    /// It gets the start, an abort and the end.
    pub(crate) webhook: Option<Webhook>,
    /// For its whole length. With no phases, that is one run of the command, or until it is
    /// stopped.
    pub(crate) toxics: Vec<ToxicSpec>,
    pub(crate) phases: Vec<Phase>,
    pub(crate) slos: Vec<SloSpec>,
    /// What must hold in every phase, such as `call_success: ">= 0.9"`.
    #[schemars(with = "std::collections::BTreeMap<String, String>")]
    pub(super) expect: IndexMap<String, String>,
    /// What ends it at once, if it holds in the current phase.
    #[schemars(with = "std::collections::BTreeMap<String, String>")]
    pub(super) abort_if: IndexMap<String, String>,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "ScenarioSeverity")]
pub(crate) enum Severity {
    Low,
    Medium,
    High,
    Critical,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Phase {
    pub(super) name: String,
    pub(super) duration: Option<Span>,
    pub(super) requests: Option<u64>,
    pub(crate) toxics: Vec<ToxicSpec>,
    /// Kill the agent once the upstream has answered this request of the phase, from 1, and start
    /// it again.
    pub(super) crash: Option<u64>,
}

pub(super) fn built_in() -> &'static [Scenario] {
    static BUILT_IN: LazyLock<Vec<Scenario>> = LazyLock::new(|| {
        let document = Document::parse(Path::new(""), include_bytes!("built_in.yaml"));
        // A test reads them all.
        document
            .and_then(|document| document.read(|value| settings::read(&value)))
            .unwrap_or_default()
    });
    &BUILT_IN
}

impl Scenario {
    pub(crate) fn kills_agent(&self) -> bool {
        self.phases.iter().any(|phase| phase.crash.is_some())
    }

    /// Whether it sets some traffic apart, which only the server that carries that traffic can do.
    pub(crate) fn has_scope(&self) -> bool {
        !self.r#match.is_empty() || self.control.is_some()
    }

    /// Its own, and then those of its phases.
    pub(crate) fn all_toxics(&self) -> impl Iterator<Item = &ToxicSpec> {
        let of_phases = self.phases.iter().flat_map(|phase| &phase.toxics);
        self.toxics.iter().chain(of_phases)
    }

    /// `given` is a name, or a file.
    pub(crate) fn find(given: &str, declared: &[Self]) -> Result<Self, String> {
        let known = declared.iter().chain(built_in());
        let path = Path::new(given);
        if let Some(scenario) = known.clone().find(|scenario| {
            scenario.name.eq_ignore_ascii_case(&given.replace('-', "_")) || scenario.name == given
        }) {
            return Ok(scenario.clone());
        }
        if !path.exists() && !given.contains(['.', '/']) {
            return Err(unknown_name(
                "scenario",
                given,
                &known
                    .map(|scenario| scenario.name.as_str())
                    .collect::<Vec<_>>(),
            ));
        }
        Self::load(path)
    }

    pub(crate) fn load(path: &Path) -> Result<Self, String> {
        let read = |mut value| {
            settings::expand_variables(&mut value)?;
            check_written_scope(&value)?;
            let mut scenario: Self = settings::read(&value)?;
            if scenario.name.is_empty() {
                scenario.name = path
                    .file_stem()
                    .unwrap_or_default()
                    .to_string_lossy()
                    .into_owned();
            }
            scenario.check().map(|()| scenario)
        };
        settings::read_file(path)
            .and_then(|bytes| Document::parse(path, &bytes)?.read(read))
            .map_err(|error| error.to_string())
    }

    /// One that only measures.
    pub(crate) fn named(name: &str) -> Self {
        Self {
            name: name.to_owned(),
            ..Self::default()
        }
    }

    pub(crate) fn check(&self) -> Result<(), Invalid> {
        check_addressable_name(&self.name)?;
        if self.toxics.is_empty() && self.phases.is_empty() {
            return Err(Invalid::new("a scenario needs `toxics` or `phases`"));
        }
        self.r#match.check(&[]).within("match")?;
        if self
            .control
            .is_some_and(|share| share.0 <= 0.0 || share.0 >= 1.0)
        {
            return Err(Invalid::new("must be above 0 and below 100%").at("control"));
        }
        if self.kills_agent() && self.has_scope() {
            return Err(Invalid::new(
                "`crash` cannot be combined with `match` or `control`",
            ));
        }
        if let Some(webhook) = &self.webhook {
            webhook.check().within("webhook")?;
        }
        check_toxics(&self.toxics)?;
        self.phases
            .iter()
            .enumerate()
            .try_for_each(|(index, phase)| phase.check().within(index))
            .within("phases")?;
        check_unique(self.phases.iter().map(|phase| phase.name.as_str())).within("phases")?;
        self.slos
            .iter()
            .enumerate()
            .try_for_each(|(index, slo)| slo.check().within(index))
            .within("slos")?;
        check_unique(self.slos.iter().map(|slo| slo.name.as_str())).within("slos")?;
        bounds(&self.expect).within("expect")?;
        bounds(&self.abort_if).within("abort_if").map(drop)
    }
}

/// Refuses a key of `match` that has no value, as an empty variable leaves it. Elsewhere such a key
/// counts as absent, which here would turn one team's game day on all traffic.
pub(crate) fn check_written_scope(written: &Value) -> Result<(), Invalid> {
    let matcher = settings::member(written, "match").and_then(Value::as_object);
    let mut keys = matcher.into_iter().flatten();
    match keys.find(|(_, value)| value.is_null()) {
        Some((key, _)) => Err(Invalid::new(
            "is empty: give it a value, or remove it to match everything",
        )
        .at(key.as_str())
        .at("match")),
        None => Ok(()),
    }
}

pub(super) fn bounds(written: &IndexMap<String, String>) -> Result<Vec<Bound>, Invalid> {
    let read = |(name, text): (&String, &String)| {
        settings::read::<Measure>(&name.as_str().into())
            .and_then(|measure| Bound::read(measure, text))
            .within(name.as_str())
    };
    written.iter().map(read).collect()
}

fn check_toxics(toxics: &[ToxicSpec]) -> Result<(), Invalid> {
    toxics
        .iter()
        .enumerate()
        .try_for_each(|(index, toxic)| Installed::new(toxic.clone(), None).map(drop).within(index))
        .within("toxics")
}

impl Phase {
    fn check(&self) -> Result<(), Invalid> {
        check_name(&self.name)?;
        match (self.duration, self.requests) {
            (Some(_), Some(_)) | (None, None) => {
                return Err(Invalid::new(
                    "a phase lasts a `duration` or a number of `requests`: give one",
                ));
            }
            (Some(duration), _) if duration.0.is_zero() => {
                return Err(Invalid::new("must be above 0").at("duration"));
            }
            (_, Some(0)) => return Err(Invalid::new("must be above 0").at("requests")),
            _ => {}
        }
        if self
            .crash
            .is_some_and(|request| request == 0 || request > self.requests.unwrap_or(u64::MAX))
        {
            return Err(Invalid::new(
                "must be the number of a request in this phase: at least 1, and at most \
                 `requests`",
            )
            .at("crash"));
        }
        check_toxics(&self.toxics)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn all_ten_built_in_scenarios_are_valid() {
        assert_eq!(
            super::built_in()
                .iter()
                .map(|scenario| scenario.check().unwrap())
                .count(),
            10
        );
    }
}
