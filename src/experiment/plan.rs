//! A fault aimed at one request, and the trial that is made of such faults.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::faults::modes::{self, CONTROL_FIELDS};
use super::faults::{Fault, Needs, Role};
use super::trial::{Probe, Setup};
use crate::judge::{Control, Expects, IntendedFault, Verdict};
use crate::settings;
use crate::toxics::{TOOL_ERROR_MESSAGE, ToxicSpec, message_of_fault};
use crate::traffic::{Exchange, Matcher, OppositeAnswer, Traits};
use crate::upstream::{Batching, CallHabits};

/// One fault at one request.
#[derive(Clone, Debug, Deserialize, Eq, Hash, PartialEq, Serialize)]
pub(crate) struct PlannedFault {
    pub(crate) fault: String,
    /// For a fault that has [modes](modes::groups).
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) mode: Option<String>,
    /// Where a stream is broken, as `broken_stream` takes it. By default early in its text. It is
    /// also the `at` of `mcp_crash` and `websocket_drop`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) at: Option<String>,
    /// The mock calls all the tools in one reply, so that this one fails beside others that do not.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) parallel: bool,
    /// The calls of that reply go from the last tool to the first.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) reversed: bool,
    /// For a fault that keeps a decision from the agent: the answer for its control.
    #[serde(flatten)]
    pub(crate) opposite_answer: Option<OppositeAnswer>,
    pub(crate) proxy: Arc<str>,
    pub(crate) route: Arc<str>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) tool: Option<String>,
    /// Which request to that route, or which call of that tool, is the first to be hit, from 1.
    pub(crate) nth: u64,
    /// `None` for all from there on.
    pub(crate) hits: Option<u64>,
}

impl PlannedFault {
    pub(super) fn at(fault: &Fault, exchange: &Exchange, traits: &Traits, nth: u64) -> Self {
        Self {
            fault: fault.name.to_owned(),
            mode: None,
            at: (fault.needs == Needs::WebSocket).then(|| (exchange.reply_bytes / 2).to_string()),
            parallel: fault.needs.is_for_batch(),
            reversed: false,
            opposite_answer: traits
                .opposite_answer
                .clone()
                .filter(|_| fault.withholds_decision),
            proxy: exchange.proxy.clone(),
            route: exchange.route.clone(),
            tool: exchange.tool.clone(),
            // Legal traffic is tried on every request, so that one trial has all of them.
            nth: if fault.hits.is_none() && !fault.expects.is_failure() {
                1
            } else {
                nth
            },
            hits: fault.hits,
        }
    }

    /// The same fault in each of the modes that it has.
    pub(super) fn in_every_mode(self) -> Vec<Self> {
        self.in_groups_of_modes(|_| true).concat()
    }

    /// The same fault in each of its modes that is wanted, in groups that one trial can have at once.
    pub(super) fn in_groups_of_modes(self, is_wanted: impl Fn(&str) -> bool) -> Vec<Vec<Self>> {
        let groups = modes::groups(&self.fault);
        if groups.is_empty() {
            return vec![vec![self]];
        }
        let in_mode = |mode: &&str| Self {
            mode: Some((*mode).to_owned()),
            ..self.clone()
        };
        let in_modes = |group: &&[&str]| {
            let wanted = group.iter().filter(|mode| is_wanted(mode));
            wanted.map(in_mode).collect::<Vec<_>>()
        };
        let groups = groups.iter().map(in_modes);
        groups.filter(|group| !group.is_empty()).collect()
    }

    /// The same fault at each point at which it may break this reply.
    pub(super) fn at_every_point(self, fault: &Fault, traits: &Traits) -> Vec<Self> {
        if fault.needs == Needs::StdioPoints {
            let at_moment = |moment: &str| Self {
                at: Some(moment.to_owned()),
                ..self.clone()
            };
            return ["before", "after"].map(at_moment).into();
        }
        if fault.needs != Needs::StreamPoints {
            return vec![self];
        }
        let mut points = vec![None];
        let landmarks = [
            traits.landmarks.late_text,
            traits.landmarks.thinking,
            traits.landmarks.first_arguments,
        ];
        points.extend(
            landmarks
                .into_iter()
                .flatten()
                .map(|event| Some(event.to_string())),
        );
        // In a reply with no text, the early point is inside the arguments already.
        if traits.has_tool_calls && traits.landmarks.late_text.is_some() {
            points.push(Some("tool_arguments".to_owned()));
        }
        if traits.has_tool_calls {
            points.push(Some("finish".to_owned()));
        }
        points
            .into_iter()
            .map(|at| Self { at, ..self.clone() })
            .collect()
    }

    pub(super) fn expects(&self) -> Expects {
        Fault::named(&self.fault).map_or(Expects::Nothing, |fault| fault.expects)
    }

    pub(super) fn is_quirk(&self) -> bool {
        Fault::named(&self.fault).is_ok_and(|fault| fault.is_quirk)
    }

    pub(super) fn role(&self) -> Option<Role> {
        Fault::named(&self.fault).ok()?.role
    }

    pub(super) fn crash_advice(&self) -> Option<&'static str> {
        Fault::named(&self.fault).ok()?.crash_advice
    }

    /// Whether it never lifts, so that an agent which goes on trying will not get anywhere.
    pub(super) fn is_permanent(&self) -> bool {
        self.hits.is_none() && self.expects().is_final()
    }

    fn needs_strict_server(&self) -> bool {
        Fault::named(&self.fault).is_ok_and(|fault| fault.needs == Needs::CallsForStrictServer)
    }

    /// Whether an exchange is at this fault's place.
    pub(super) fn is_for(&self, exchange: &Exchange) -> bool {
        (&self.proxy, &self.route, &self.tool) == (&exchange.proxy, &exchange.route, &exchange.tool)
    }

    pub(super) fn is_at(&self, other: &Self) -> bool {
        (&self.proxy, &self.route, &self.tool) == (&other.proxy, &other.route, &other.tool)
    }

    /// The name of its toxic, where it is the one at `index` of a trial's.
    pub(super) fn name(&self, index: usize) -> String {
        if index == 0 {
            self.fault.clone()
        } else {
            format!("{}_{}", self.fault, index + 1)
        }
    }

    /// What the judge needs to know of the fault, where it is the one at `index` of `plan`.
    pub(super) fn intention(&self, index: usize, plan: &[Self]) -> IntendedFault {
        let fault = Fault::named(&self.fault).ok();
        let (circumstance, _) = fault.and_then(|fault| fault.wording).unwrap_or_default();
        let alike = plan.iter().filter(|other| other.fault == self.fault);
        let modes: Vec<_> = alike.filter_map(|other| other.mode.as_deref()).collect();
        let description = match &modes[..] {
            [] => circumstance.to_owned(),
            modes => format!("{circumstance} ({})", modes.join(", ")),
        };
        IntendedFault {
            toxic: self.name(index),
            expects: self.expects(),
            description,
            reason: message_of_fault(&self.fault).unwrap_or_default(),
            is_quirk: self.is_quirk(),
            is_one_of_modes: self.mode.is_some(),
            closes_session: fault.is_some_and(Fault::closes_session),
            changes_json: fault.is_some_and(|fault| fault.needs.is_for_json_answer()),
            sends_empty_block: self.mode.as_deref() == Some(CONTROL_FIELDS),
            opposite_answer: self.opposite_answer.clone(),
        }
    }

    /// What to do about a verdict that no finding explains. A warning is advised on only where it
    /// is the worst that the fault gives.
    pub(super) fn advice(&self, verdict: Verdict) -> Option<&'static str> {
        let fault = Fault::named(&self.fault).ok()?;
        let (_, advice) = fault.wording?;
        let fits_warning = fault.is_quirk || fault.expects == Expects::NoDifference;
        (verdict == Verdict::Fail || (verdict == Verdict::Warn && fits_warning)).then_some(advice)
    }

    fn toxic(&self, index: usize) -> Option<ToxicSpec> {
        let mut attributes = Map::new();
        for (key, value) in [("mode", &self.mode), ("at", &self.at)] {
            attributes.extend(value.as_deref().map(|value| (key.to_owned(), value.into())));
        }
        self.aim(index, &self.fault, attributes.into(), self.hits)
    }

    /// The toxic that takes this fault's place, under the same name.
    fn control(&self, index: usize, control: &Control) -> Option<ToxicSpec> {
        let (r#type, attributes) = match control {
            Control::WholeAnswer(text) | Control::OppositeAnswer(text) => {
                ("set_answer", json!({"text": text}))
            }
            Control::PairedTags => ("inline_reasoning", json!({})),
            Control::NoResults => ("no_results", json!({})),
            Control::UnflaggedError => {
                let message = message_of_fault(&self.fault).unwrap_or(TOOL_ERROR_MESSAGE.into());
                ("tool_error", json!({"flagged": false, "message": message}))
            }
            Control::ErrorAsResult => ("no_results", json!({"note": TOOL_ERROR_MESSAGE})),
            Control::OtherError(503) => ("model_outage", json!({"kind": "server_error"})),
            Control::OtherError(_) => ("model_outage", json!({"kind": "unavailable"})),
        };
        // A fault hits several attempts at one call, and a control's first attempt succeeds.
        self.aim(index, r#type, attributes, self.hits.map(|_| 1))
    }

    fn aim(
        &self,
        index: usize,
        r#type: &str,
        attributes: Value,
        hits: Option<u64>,
    ) -> Option<ToxicSpec> {
        let toxic: ToxicSpec = settings::read(&json!({
            "name": self.name(index),
            "type": r#type,
            "attributes": attributes,
            "when": {"after": self.nth.saturating_sub(1), "first": hits},
        }))
        .ok()?;
        Some(ToxicSpec {
            r#match: Matcher::for_route(&self.proxy, &self.route, self.tool.as_deref()),
            ..toxic
        })
    }
}

/// How the mock has to call tools in a trial of these faults.
pub(super) fn call_habits(plan: &[PlannedFault]) -> CallHabits {
    let batching = match plan.iter().find(|planned| planned.parallel) {
        None => Batching::OneByOne,
        Some(planned) if planned.reversed => Batching::Reversed,
        Some(_) => Batching::InOrder,
    };
    CallHabits {
        batching,
        // Only the agent's own cap is to end such a trial, and not the mock's giving up.
        insists: plan
            .last()
            .is_some_and(|planned| planned.expects() == Expects::Limit),
        parses_arguments: plan.iter().any(PlannedFault::needs_strict_server),
    }
}

impl Setup {
    /// Makes this the trial of these faults. `healthy_ms` is how long the agent takes with none.
    pub(super) fn with_faults(self, plan: &[PlannedFault], healthy_ms: u64) -> Self {
        let mut named: Vec<_> = plan.iter().collect();
        named.dedup_by(|next, first| next.mode.is_some() && next.fault == first.fault);
        let names: Vec<_> = named.iter().map(|planned| &*planned.fault).collect();
        let toxics = plan.iter().enumerate();
        Self {
            name: format!("{}-{}", self.number, names.join("+")),
            toxics: toxics
                .filter_map(|(index, planned)| planned.toxic(index))
                .collect(),
            probe: Some(Probe {
                is_permanent: plan.iter().any(PlannedFault::is_permanent),
                healthy_ms,
            }),
            habits: call_habits(plan),
            ..self
        }
    }

    /// The same trial, with a control in place of the last of its faults.
    pub(super) fn with_control(
        &self,
        number: u64,
        plan: &[PlannedFault],
        control: &Control,
    ) -> Self {
        let mut toxics = self.toxics.clone();
        if let Some(last) = plan.last() {
            toxics.pop();
            toxics.extend(last.control(plan.len() - 1, control));
        }
        Self {
            number,
            name: format!("{}-control-{number}", self.name),
            toxics,
            ..self.clone()
        }
    }
}
