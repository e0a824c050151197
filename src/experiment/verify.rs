//! Runs the `--verify` script, which says whether the agent's work was right.

use std::path::Path;
use std::time::Duration;

use super::context::{Experiment, Stopped};
use super::environment;
use super::process::Streams;
use crate::judge::{End, ProcessOutcome};

/// How long the script may take in an experiment that has no timeout.
const MAX_VERIFY_TIME: Duration = Duration::from_secs(300);

/// Gives the script the agent's output, and records its answer in `outcome`. An agent that did not
/// exit with 0 has failed already, and is not verified.
pub(super) async fn verify(
    experiment: &Experiment,
    outcome: &mut ProcessOutcome,
    number: u64,
    folder: Option<&Path>,
) -> Result<(), Stopped> {
    let Some(script) = &experiment.verify else {
        return Ok(());
    };
    if outcome.end != End::Exited(0) {
        return Ok(());
    }
    let mut variables = environment::for_verifier(experiment);
    variables.push(environment::trial_number(number));
    let words = ["sh".to_owned(), "-c".to_owned(), script.clone()];
    let input = Streams::Fed(outcome.stdout.clone());
    let mut process = experiment
        .supervisor
        .spawn(&words, &variables, folder, input)
        .map_err(|error| Stopped::cannot_start(&words, &error))?;

    let limit = experiment.timeout.unwrap_or(MAX_VERIFY_TIME);
    let waiting = tokio::time::timeout(limit, process.wait());
    match experiment.interrupted.run_until_cancelled(waiting).await {
        Some(Ok(Ok(status))) => outcome.verified = Some(status.success()),
        Some(_) => outcome.verified = Some(false),
        None => outcome.end = End::Interrupted,
    }
    let outputs = process.end(false).await;
    if outcome.verified == Some(false) {
        outcome.stderr.extend(outputs.map(|output| output.text));
    }
    Ok(())
}
