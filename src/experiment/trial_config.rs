//! The config of one trial's proxies.

use std::time::Duration;

use super::context::{Experiment, Stopped, is_for_tool};
use super::tapes::Tapes;
use super::trial::Setup;
use crate::config::Config;
use crate::judge::FindingsSpec;
use crate::proxy::Websocket;
use crate::units::Span;
use crate::upstream::CallHabits;

/// In place of the default `retry_window`, which a patient backoff outlasts.
const PROBE_RETRY_WINDOW: Duration = Duration::from_secs(300);

/// The experiment's config, with this trial's toxics and settings.
pub(super) fn trial_config(
    experiment: &Experiment,
    setup: &Setup,
    tapes: Option<&Tapes>,
) -> Result<Config, Stopped> {
    let mut config = experiment.config.clone();
    // A probe is ended when it falls silent, so until then a retry is never too late to count.
    let findings = &mut config.findings;
    if setup.probe.is_some() && findings.retry_window == FindingsSpec::default().retry_window {
        findings.retry_window = Span(PROBE_RETRY_WINDOW);
    }
    for (index, proxy) in config.proxies.iter_mut().enumerate() {
        if setup.is_recording {
            proxy.toxics.clear();
        }
        if proxy.is_tcp() {
            continue;
        }
        proxy.loaded_playbook.clone_from(&setup.playbook);
        if setup.habits != CallHabits::default() && proxy.uses_mock() {
            proxy.mock.get_or_insert_default().habits = setup.habits;
        }
        // A WebSocket cannot be recorded, and a model's client can do without one.
        if setup.is_recording && !proxy.is_stdio() && !is_for_tool(proxy) {
            proxy.websocket = Websocket::Refuse;
        }
        if let Some(tapes) = tapes {
            tapes.load(index, proxy);
        }
    }
    for toxic in &setup.toxics {
        let added = config.add_toxic(toxic);
        added.map_err(|error| Stopped::Usage(format!("the toxic `{}`: {error}", toxic.r#type)))?;
    }
    Ok(config)
}
