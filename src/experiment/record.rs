//! `--record`: one healthy run against the real model and tools, whose replies answer every trial.

use std::path::Path;

use super::baseline::check_health;
use super::context::{Experiment, Stopped, is_for_tool};
use super::trial::Setup;
use crate::proxy::ProxySpec;
use crate::upstream::{Recorded, ToolTag, check_replaceable, write_cassette};

/// Records the command, and `candidate` if there is one. From then on the experiment is the same as
/// one that is given the cassette.
pub(crate) async fn record(
    experiment: &mut Experiment,
    file: &Path,
    candidate: Option<Vec<String>>,
) -> Result<(), Stopped> {
    let file =
        std::path::absolute(file).map_err(|error| Stopped::Usage(format!("--record: {error}")))?;
    check_replaceable(&file).map_err(Stopped::Usage)?;
    let mut recorded = Vec::new();
    let mut websocket = None;
    for (number, command) in (0..).zip([None].into_iter().chain(candidate.map(Some))) {
        let setup = Setup {
            command,
            playbook: None,
            is_recording: true,
            ..experiment.setup(number, format!("recording-{}", number + 1))
        };
        let trial = experiment.run_one(setup).await?;
        let mut seen = check_health(experiment, trial)?.seen;
        if let Some(cause) = seen.recording_error {
            return Err(Stopped::Invalid(format!(
                "the replies could not all be recorded: {cause}"
            )));
        }
        let mut exchanges = seen.exchanges.iter().map(|(exchange, _)| exchange);
        websocket = websocket.or(exchanges
            .find(|exchange| exchange.status == Some(101))
            .cloned());
        for proxy in &experiment.config.proxies {
            let tool = tag_of(proxy);
            let lines = seen.replies.swap_remove(&proxy.name);
            recorded.extend(lines.map(|lines| Recorded { tool, lines }));
        }
    }
    let count = write_cassette(&file, recorded).map_err(Stopped::Usage)?;
    if let Some(exchange) = websocket {
        return Err(Stopped::Invalid(format!(
            "{} is a WebSocket, which a cassette cannot hold. The other replies are in {}: leave \
             --record out, and name that file as cassette://FILE for the model and the other tools",
            exchange.route,
            file.display()
        )));
    }
    experiment.remark(&format!(
        "{count} replies are recorded in {}, which answers every run from here on",
        file.display()
    ));
    for proxy in &mut experiment.config.proxies {
        proxy.plays = Some(file.clone());
    }
    Ok(())
}

fn tag_of(proxy: &ProxySpec) -> Option<ToolTag> {
    let template = proxy
        .env
        .values()
        .find_map(|value| value.strip_prefix("{url}"));
    let base = template.and_then(|template| template.split('?').next());
    (is_for_tool(proxy) || proxy.is_stdio()).then(|| ToolTag {
        proxy: proxy.name.clone(),
        base: base.unwrap_or_default().to_owned(),
    })
}
