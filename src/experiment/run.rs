//! `run`: the command under some toxics, once, or again and again through a scenario's phases.

use std::time::Duration;

use futures_util::future::join_all;
use serde::{Deserialize, Serialize};

use super::baseline::{check_traffic, nothing_fired};
use super::stage::Stage;
use super::trial::{Act, End, Setup};
use super::{Lab, Results, Step, Stopped, Work};
use crate::observe::Finding;
use crate::scenario::{Measures, Report, Run, Scenario, State};
use crate::toxics::ToxicSpec;

/// Only this many runs of the command keep their logs, and as many more that failed.
const MOST_LOGS: u64 = 500;

#[derive(Deserialize, Serialize)]
pub(crate) struct Ran {
    /// How the last run of the command ended.
    pub(crate) message: String,
    pub(crate) crashes: u64,
    #[serde(flatten)]
    pub(crate) measures: Measures,
    pub(crate) findings: Vec<Finding>,
    pub(crate) scenario: Report,
    pub(crate) timeline: Vec<Step>,
}

pub(crate) async fn run(
    lab: &Lab,
    scenario: Option<Scenario>,
    toxics: Vec<ToxicSpec>,
) -> Result<Results, Stopped> {
    let scenario = scenario.unwrap_or_else(|| Scenario::named("run"));
    let copies = if scenario.phases.is_empty() {
        1
    } else {
        lab.jobs as u64
    };
    let (repeats, stage) = (
        !scenario.phases.is_empty(),
        Stage::open(
            lab,
            Setup {
                toxics,
                ..lab.setup(0, String::new())
            },
            true,
        )
        .await?,
    );
    let run = Run::start(scenario, &stage.server)
        .map_err(|refusal| Stopped::Usage(refusal.to_string()))?;
    if copies > 1 {
        stage.server.observer.judge.expect_crowd();
    }
    let (mut started, mut crashes, mut failures) = (0, 0, 0);
    let (last, log) = loop {
        let requests_before = stage.requests();
        let tasks = (started..started + copies).map(|number| complete(&stage, &run, number));
        let (mut acts, crashed): (Vec<_>, Vec<u64>) = join_all(tasks)
            .await
            .into_iter()
            .collect::<Result<_, _>>()?;
        crashes += crashed.iter().sum::<u64>();
        settle(lab).await;
        stage.conclude(&mut acts, started).await?;
        let mut log = String::new();
        for (number, act) in (started..).zip(&acts) {
            failures += u64::from(!act.succeeded());
            if number < MOST_LOGS || (!act.succeeded() && failures <= MOST_LOGS) {
                log = stage.write_log(&format!("run-{}", number + 1), act)?;
            }
        }
        started += copies;
        run.upkeep();
        // A command that sends nothing would never get through a phase of requests.
        if !repeats
            || run.state() != State::Running
            || lab.interrupted.is_cancelled()
            || stage.requests() == requests_before
        {
            break (acts.swap_remove(acts.len() - 1), log);
        }
    };
    if repeats || lab.interrupted.is_cancelled() {
        run.stop()
    } else {
        run.finish()
    }
    run.dismiss();
    let (report, seen) = (run.report(), stage.close().await);
    check_traffic(lab, &last, &seen, &log)?;
    if report.state == State::Stopped && !lab.interrupted.is_cancelled() {
        return Err(Stopped::Invalid(format!(
            "run {started} of the command sent no request, so the scenario cannot go on"
        )));
    }
    if seen.measures.injected + crashes == 0
        && report.state != State::Aborted
        && !lab.interrupted.is_cancelled()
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
        timeline: seen.timeline(),
        measures: seen.measures,
        findings: seen.findings,
        scenario: report,
    };
    Ok(Results::new(lab, passed, Work::Run(Box::new(ran))))
}

/// One task, through any crashes. Its open calls outlive a crash, so a write that is sent again is seen for what it is.
async fn complete(stage: &Stage<'_>, run: &Run, number: u64) -> Result<(Act, u64), Stopped> {
    let (mut crashes, mut spent) = (0, Duration::ZERO);
    loop {
        let act = stage.act(number, None, Some(run)).await?;
        spent += act.duration;
        if act.end != End::Crashed {
            return Ok((
                Act {
                    duration: spent,
                    ..act
                },
                crashes,
            ));
        }
        crashes += 1;
        stage.server.observer.judge.note_crash();
        stage.write_log(&format!("run-{}-crash-{crashes}", number + 1), &act)?;
    }
}

/// Waits until the proxies have noticed that the command's connections are gone.
async fn settle(lab: &Lab) {
    let closing = async {
        while lab.workers.has_clients() {
            tokio::time::sleep(Duration::from_millis(1)).await;
        }
    };
    let _ = tokio::time::timeout(lab.config.limits.drain_timeout.0, closing).await;
}
