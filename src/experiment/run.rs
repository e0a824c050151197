//! `run`: the command under some toxics, once, or again and again through a scenario's phases.

use std::time::Duration;

use futures_util::future::join_all;

use super::baseline::{check_traffic, nothing_fired};
use super::context::{Experiment, Stopped};
use super::evidence::{Output, quote_requests};
use super::results::{Ran, Results, Work};
use super::runner::TrialRunner;
use super::timeline::timeline;
use super::trial::Setup;
use crate::judge::{End, Judge, ProcessOutcome};
use crate::scenario::{Run, Scenario, State};
use crate::toxics::ToxicSpec;
use crate::traffic::Event;

/// Only this many runs of the command keep their logs, and as many more that failed.
const MAX_LOGS: u64 = 500;

pub(crate) async fn run(
    experiment: &Experiment,
    scenario: Option<Scenario>,
    toxics: Vec<ToxicSpec>,
) -> Result<Results, Stopped> {
    let scenario = scenario.unwrap_or_else(|| Scenario::named("run"));
    if experiment.attached.is_some() && scenario.kills_agent() {
        return Err(Stopped::Usage(
            "this scenario kills the agent, which is not possible under --attach because \
             toxiagent does not start the agent: remove `crash` from the scenario, or run \
             without --attach"
                .to_owned(),
        ));
    }
    if experiment.attached.is_some() && scenario.has_scope() {
        return Err(Stopped::Usage(
            "under --attach, a scenario can have no `match` or `control`: `toxiagent scenario run` \
             runs it on the server itself"
                .to_owned(),
        ));
    }
    let copies = if scenario.phases.is_empty() {
        1
    } else {
        experiment.jobs as u64
    };
    let repeats = !scenario.phases.is_empty();
    let mut runner = TrialRunner::open(
        experiment,
        Setup {
            toxics,
            ..experiment.setup(0, String::new())
        },
        true,
    )
    .await?;
    let run = Run::start(scenario, &runner.server)
        .map_err(|refusal| Stopped::Usage(refusal.to_string()))?;
    if copies > 1 {
        runner.server.analysis.ask(Judge::expect_crowd).await;
    }
    let mut started = 0;
    let mut crashes = 0;
    let mut failures = 0;
    let mut output = None;
    let (last, log) = loop {
        let requests_before = runner.requests();
        let tasks = (started..started + copies).map(|number| complete(&runner, &run, number));
        let (mut outcomes, crashed): (Vec<_>, Vec<u64>) = join_all(tasks)
            .await
            .into_iter()
            .collect::<Result<_, _>>()?;
        crashes += crashed.iter().sum::<u64>();
        settle(experiment).await;
        let changes = runner.changed_files().await;
        runner.conclude(&mut outcomes, started).await?;
        let changes = runner.redacted(&changes);
        let mut log = String::new();
        for (number, outcome) in (started..).zip(&outcomes) {
            // A task that the scenario's end has cut short neither succeeded nor failed.
            let has_failed = !outcome.succeeded() && outcome.end != End::Aborted;
            failures += u64::from(has_failed);
            if number < MAX_LOGS || (!outcome.succeeded() && failures <= MAX_LOGS) {
                log = runner.write_log(&format!("run-{}", number + 1), outcome, &changes)?;
                // The first run that failed is shown, or else the latest that has a log.
                if failures == 0 || (failures == 1 && has_failed) {
                    let title = format!("Run {}", number + 1);
                    output = Some(Output::of(&title, outcome, &log));
                }
            }
        }
        started += copies;
        run.upkeep();
        // A command that sends nothing would never get through a phase of requests.
        if !repeats
            || run.state() != State::Running
            || experiment.interrupted.is_cancelled()
            || runner.requests() == requests_before
        {
            break (outcomes.swap_remove(outcomes.len() - 1), log);
        }
    };
    if repeats || experiment.interrupted.is_cancelled() {
        run.stop();
    } else {
        run.finish();
    }
    run.dismiss();
    let report = run.report();
    runner.end_traffic().await?;
    let seen = runner.close().await;
    check_traffic(experiment, &last, &seen, &log)?;
    if report.state == State::Stopped && !experiment.interrupted.is_cancelled() {
        return Err(Stopped::Invalid(format!(
            "run {started} of the command sent no request, so the scenario cannot go on"
        )));
    }
    if seen.measures.injected + crashes == 0
        && report.state != State::Aborted
        && !experiment.interrupted.is_cancelled()
    {
        return Err(
            match seen
                .exchanges
                .iter()
                .flat_map(|(exchange, _)| &exchange.skipped)
                .next()
            {
                Some(skip) => nothing_fired(Some(skip.reason.into())),
                None => nothing_fired(None),
            },
        );
    }
    // A scenario that says what it expects may allow some tasks to fail.
    let holds = if report.expectations.is_empty() {
        failures == 0
    } else {
        report
            .expectations
            .iter()
            .all(|expectation| expectation.holds)
    };
    let passed = holds && report.state != State::Aborted && seen.first_failure().is_none();
    let ran = Ran {
        message: last.failure(),
        crashes,
        timeline: timeline(&seen),
        quote: seen
            .first_failure()
            .and_then(|finding| quote_requests(&seen, finding)),
        output,
        measures: seen.measures,
        findings: seen.findings,
        scenario: report,
    };
    Ok(Results::new(experiment, passed, Work::Run(Box::new(ran))))
}

/// One task, through any crashes. Its open calls outlive a crash, so a write that is sent again is
/// seen for what it is.
async fn complete(
    runner: &TrialRunner<'_>,
    run: &Run,
    number: u64,
) -> Result<(ProcessOutcome, u64), Stopped> {
    let mut crashes = 0;
    let mut spent = Duration::ZERO;
    loop {
        let mut outcome = runner.run_command(number, None, Some(run)).await?;
        spent += outcome.duration;
        if outcome.end != End::Crashed {
            return Ok((
                ProcessOutcome {
                    duration: spent,
                    ..outcome
                },
                crashes,
            ));
        }
        crashes += 1;
        runner.server.analysis.emit(Event::Crashed);
        runner.server.analysis.caught_up().await;
        runner.redact(&mut outcome);
        runner.write_log(
            &format!("run-{}-crash-{crashes}", number + 1),
            &outcome,
            &[],
        )?;
    }
}

/// Waits until the proxies have noticed that the command's connections are gone.
async fn settle(experiment: &Experiment) {
    let closing = async {
        while experiment.workers.has_clients() {
            tokio::time::sleep(Duration::from_millis(1)).await;
        }
    };
    let _ = tokio::time::timeout(experiment.config.limits.drain_timeout.0, closing).await;
}
