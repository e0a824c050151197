//! The faults that an experiment's set-up rules out.

use super::baseline::Baseline;
use super::context::Experiment;
use super::faults::{Fault, Needs};
use crate::judge::Expects;
use crate::upstream::MockSpec;

/// Why this experiment cannot try a fault, whatever the agent sends.
pub(super) fn obstacle(
    experiment: &Experiment,
    fault: &Fault,
    baseline: &Baseline,
) -> Option<&'static str> {
    let has_real_model = !baseline.healthy.has_mock_model() && experiment.verify.is_some();
    if fault.needs_real_model && !has_real_model {
        return Some("needs --verify, and a real or recorded model");
    }
    if let Some(reason) = fault.reason_for_mock()
        && !baseline.healthy.has_mock_model()
    {
        return Some(reason);
    }
    if fault.expects == Expects::Limit && experiment.attached.is_some() {
        return Some("a service that never gives up would go on into the later trials");
    }
    if fault.needs.is_for_batch() && !can_call_in_parallel(experiment, baseline) {
        return Some("needs the mock of this check, and several tools for it to call");
    }
    if fault.needs == Needs::CallsForStrictServer && !has_own_mock(experiment, baseline) {
        return Some("needs the mock of this check");
    }
    if fault.needs == Needs::ScriptedWords && !has_scripted_answer(experiment) {
        return Some("needs an answer in the agent's format: give one with --reply");
    }
    if fault.expects == Expects::ErrorExit && experiment.attached.is_some() {
        return Some("the command's exit code is not the agent's");
    }
    let is_too_slow = fault.outlasts(experiment.config.findings.patience());
    is_too_slow.then_some("it lasts longer than the agent is allowed to wait")
}

pub(super) fn can_call_in_parallel(experiment: &Experiment, baseline: &Baseline) -> bool {
    has_own_mock(experiment, baseline) && baseline.seen.record.tools.called.len() > 1
}

/// Whether a trial can change how the model behaves.
fn has_own_mock(experiment: &Experiment, baseline: &Baseline) -> bool {
    baseline.healthy.has_mock_model() && experiment.attached.is_none()
}

fn has_scripted_answer(experiment: &Experiment) -> bool {
    let proxies = experiment.config.proxies.iter();
    let for_models = proxies.filter(|proxy| proxy.is_for_model() || proxy.is_forward());
    let mut mocks = for_models.flat_map(|proxy| &proxy.mock);
    mocks.any(MockSpec::has_scripted_text)
}
