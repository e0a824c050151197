//! `sweep`: many trials at each fault rate, in arms that share their seeds.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};

use indexmap::IndexSet;
use serde_json::json;

use super::baseline::{self, Baseline, nothing_fired};
use super::context::{Experiment, Stopped};
use super::evidence::cause_of;
use super::examples::Examples;
use super::judged::Judged;
use super::replay::Replays;
use super::results::{Cell, Design, Difference, Example, Results, Row, Sweep, Work};
use super::statistics::{Pairs, Spread, nines, wilson};
use super::trial::{Setup, Trial, millis};
use crate::judge::{Kind, Severity, Verdict};
use crate::scenario::Recovery;
use crate::settings;
use crate::toxics::{Installed, ToxicSpec, derive_seed, free_name, parse_shorthand};
use crate::traffic::idempotency::Risk;
use crate::traffic::redact;

pub(crate) const BASELINE: &str = "baseline";
pub(crate) const CANDIDATE: &str = "candidate";
const DEFAULT_TOXICS: [&str; 4] = [
    "error:name=503",
    "error:name=429,kind=rate_limit",
    "timeout:name=timeout,stream=upstream,timeout=200",
    "malformed_json:name=malformed",
];

/// The toxics that a hit picks from, checked and named.
pub(crate) fn choices(mut toxics: Vec<ToxicSpec>) -> Result<Vec<ToxicSpec>, String> {
    if toxics.is_empty() {
        toxics.extend(
            DEFAULT_TOXICS
                .iter()
                .filter_map(|spec| parse_shorthand(spec).ok()),
        );
    }
    let mut names = HashSet::new();
    for toxic in &mut toxics {
        toxic.name = free_name(
            if toxic.name.is_empty() {
                toxic.default_name()
            } else {
                toxic.name.clone()
            },
            |name| names.contains(name),
        );
        names.insert(toxic.name.clone());
        let alone = lottery(std::slice::from_ref(toxic), 1.0, false)
            .into_iter()
            .try_for_each(|spec| Installed::new(spec, None).map(drop));
        alone.map_err(|mut invalid| {
            invalid.path.drain(..invalid.path.len().min(3));
            format!("--toxic {}: {invalid}", toxic.r#type)
        })?;
    }
    Ok(toxics)
}

/// Each attempt draws once, and a hit picks one of the toxics.
pub(super) fn lottery(toxics: &[ToxicSpec], rate: f64, by_content: bool) -> Vec<ToxicSpec> {
    let when = json!({"draw": if by_content { "content" } else { "sequence" }});
    settings::read(&json!({
        "name": "faults",
        "type": "one_of",
        "toxicity": rate,
        "when": when,
        "attributes": {"toxics": toxics},
    }))
    .into_iter()
    .collect()
}

pub(crate) async fn sweep(
    experiment: &Experiment,
    design: Design,
    shard: Option<(u64, u64)>,
) -> Result<Results, Stopped> {
    let against = design.candidate();
    let own = Baseline::take(experiment, experiment.setup(0, "healthy".to_owned())).await?;
    let other = match &against {
        Some(_) => Some(
            Baseline::take(
                experiment,
                Setup {
                    command: against.clone(),
                    ..experiment.setup(baseline::RUNS, "healthy-candidate".to_owned())
                },
            )
            .await?,
        ),
        None => None,
    };
    let mut arms = vec![(BASELINE, &own, Setup::default())];
    arms.extend(experiment.playbook.clone().map(|playbook| {
        (
            "playbook",
            &own,
            Setup {
                playbook: Some(playbook),
                ..Setup::default()
            },
        )
    }));
    arms.extend(other.as_ref().map(|other| {
        (
            CANDIDATE,
            other,
            Setup {
                command: against,
                ..Setup::default()
            },
        )
    }));

    // Trial by trial, so that an interrupted sweep has whole pairs at every rate, and no arm has
    // the machine at a better time.
    let mut places = Vec::new();
    for trial in 0..design.trials {
        places.extend(
            design
                .rates
                .iter()
                .flat_map(|rate| arms.iter().map(move |arm| (trial, *rate, arm))),
        );
    }
    let is_own = |trial: u64| shard.is_none_or(|(index, count)| trial % count == index - 1);
    let places: Vec<_> = (2 * baseline::RUNS..)
        .zip(places)
        .filter(|(_, (trial, ..))| is_own(*trial))
        .collect();
    let setups = places
        .iter()
        .map(|(number, (trial, rate, (arm, baseline, setup)))| Setup {
            number: *number,
            name: format!("{arm}-{rate}-{trial}"),
            seed: derive_seed(experiment.seed, "sweep", *trial),
            toxics: lottery(&design.toxics, *rate, own.suits_content_draws),
            healthy: Some(baseline.healthy.clone()),
            ..setup.clone()
        });
    let skip = RefCell::new(None);
    let examples = RefCell::new(Examples::default());
    let keep = |index: usize, finished: Trial| {
        let (trial, rate, (arm, baseline, _)) = places[index].1;
        skip.replace_with(|skip| {
            skip.or(finished
                .seen
                .exchanges
                .iter()
                .find_map(|(exchange, _)| Some(exchange.skipped.first()?.reason)))
        });
        let mut row = Row::of(arm, rate, trial, &finished, baseline);
        if row.is_clean_success() {
            return Ok(row);
        }
        let mut judged = Judged::of_task(&finished);
        if judged.verdict == Verdict::Fail {
            let name = format!("replays/{}", finished.setup.name);
            let mut replays = Replays::new(experiment);
            judged.replay = replays.write(&name, baseline, &finished, &[], &judged)?;
            row.failure = Some(judged.message.clone());
            row.replay.clone_from(&judged.replay);
        } else {
            judged.verdict = Verdict::Warn;
            Row::NO_OUTPUT.clone_into(&mut judged.message);
        }
        let cause = cause_of(&finished, &judged.findings, &judged.message, &baseline.run);
        let fired = finished.seen.hits().flat_map(|hit| &hit.toxics);
        let names: IndexSet<_> = fired.map(|toxic| toxic.name.to_string()).collect();
        row.toxics = names.into_iter().collect();
        row.cause = Some(cause.clone());

        let examples = &mut *examples.borrow_mut();
        examples.count(arm, &cause);
        if examples.wants(arm, &cause) {
            judged.add_evidence(&finished, Some(&baseline.run));
            examples.add(Example {
                arm: row.arm.clone(),
                cause,
                rate,
                trial,
                judged,
            });
        }
        Ok(row)
    };
    let rows: Vec<_> = experiment
        .run_all(setups.collect(), keep)
        .await?
        .into_iter()
        .collect::<Result<_, _>>()?;
    if rows.iter().all(|row| row.injected == 0)
        && shard.is_none()
        && !experiment.interrupted.is_cancelled()
    {
        return Err(nothing_fired(skip.take().map(Into::into)));
    }

    let identity = json!([
        design,
        experiment.command,
        experiment.seed,
        experiment.playbook.as_ref().map(|playbook| &playbook.spec),
        experiment.verify
    ]);
    let digest = format!(
        "{:016x}",
        xxhash_rust::xxh3::xxh3_64(identity.to_string().as_bytes())
    );
    let design = Design {
        against: design.against.map(|script| redact(&script)),
        ..design
    };
    let mut sweep = Sweep {
        design,
        experiment: digest,
        shard,
        healthy_ms: millis(own.duration),
        verified: Some(experiment.verify.is_some()),
        cells: Vec::new(),
        rows,
        examples: examples.into_inner().into_list(),
    };
    sweep.aggregate();
    Ok(Results::new(
        experiment,
        sweep.shortfalls().is_empty(),
        Work::Sweep(Box::new(sweep)),
    ))
}

impl Design {
    /// The command of `--against`.
    pub(crate) fn candidate(&self) -> Option<Vec<String>> {
        let script = self.against.as_ref()?;
        Some(["sh", "-c", script].map(str::to_owned).to_vec())
    }
}

impl Row {
    fn of(arm: &str, rate: f64, trial: u64, finished: &Trial, baseline: &Baseline) -> Self {
        let seen = &finished.seen;
        let success = finished.outcome.succeeded();
        let findings: Vec<_> = seen
            .findings
            .iter()
            .filter(|finding| finding.severity == Severity::Fail)
            .map(|finding| finding.kind)
            .collect();
        let duplicate_writes = findings
            .iter()
            .filter(|kind| **kind == Kind::DuplicateWrite)
            .count() as u64;
        let has_written = seen
            .exchanges
            .iter()
            .any(|(exchange, _)| exchange.has_landed() && exchange.risk() == Risk::Writes);
        Self {
            arm: arm.to_owned(),
            rate,
            trial,
            seed: finished.setup.seed,
            success,
            empty_output: success && baseline.prints && finished.outcome.stdout.trim().is_empty(),
            duration_ms: millis(finished.outcome.duration),
            attempts: seen.measures.attempts,
            inconsistent: duplicate_writes > 0 || (has_written && !success),
            duplicate_writes,
            injected: seen.measures.injected,
            recovery: seen.measures.recovery,
            tokens: seen.measures.tokens,
            cost: seen.measures.cost,
            findings,
            failure: None,
            cause: None,
            toxics: Vec::new(),
            replay: None,
        }
    }
}

impl Sweep {
    fn aggregate(&mut self) {
        let place = |rate: f64| self.design.rates.iter().position(|other| *other == rate);
        self.rows.sort_by_key(|row| {
            (
                place(row.rate),
                [BASELINE, "playbook"]
                    .iter()
                    .position(|arm| *arm == row.arm)
                    .unwrap_or(2),
                row.trial,
            )
        });
        let groups: Vec<_> = self
            .rows
            .chunk_by(|a, b| a.rate == b.rate && a.arm == b.arm)
            .collect();
        let baseline_at = |rate: f64| {
            groups
                .iter()
                .find(|rows| rows[0].rate == rate && rows[0].arm == BASELINE)
                .copied()
                .unwrap_or_default()
        };
        self.cells = groups
            .iter()
            .map(|rows| Cell::of(rows, baseline_at(rows[0].rate), self.healthy_ms))
            .collect();
    }

    /// The cells that `--min-success` is about: those of the arms under test, or of the baseline if
    /// it is alone.
    pub(crate) fn is_gated(&self, cell: &Cell) -> bool {
        self.design.min_success.is_some()
            && self.shard.is_none()
            && (cell.arm != BASELINE || self.cells.iter().all(|other| other.arm == BASELINE))
    }

    pub(crate) fn shortfalls(&self) -> Vec<&Cell> {
        self.cells
            .iter()
            .filter(|cell| self.is_gated(cell) && Some(cell.clean_rate()) < self.design.min_success)
            .collect()
    }
}

/// Joins the shards of one sweep, each beside its folder's name.
pub(crate) fn merge(mut all: Vec<(String, Results)>) -> Result<Results, Stopped> {
    let (first, mut merged) = all.remove(0);
    let not_a_sweep = |name: &str| {
        Stopped::Usage(format!(
            "{name} is not a sweep, and only the shards of one sweep can be merged"
        ))
    };
    let Work::Sweep(sweep) = &mut merged.work else {
        return if all.is_empty() {
            Ok(merged)
        } else {
            Err(not_a_sweep(&first))
        };
    };
    if all.is_empty() && sweep.shard.is_none_or(|(_, count)| count > 1) {
        return Ok(merged);
    }
    let mut owners: HashMap<_, _> = sweep
        .rows
        .iter()
        .map(|row| (row.trial, first.clone()))
        .collect();
    for (name, results) in all {
        let Work::Sweep(shard) = results.work else {
            return Err(not_a_sweep(&name));
        };
        if shard.experiment != sweep.experiment {
            return Err(Stopped::Usage(format!(
                "{name} and {first} are different experiments: shards need the same command, \
                 seed, rates, trials, toxics and playbook"
            )));
        }
        if let Some(owner) = shard.rows.iter().find_map(|row| owners.get(&row.trial)) {
            return Err(Stopped::Usage(format!(
                "{name} and {owner} have the same trials: give each shard once"
            )));
        }
        owners.extend(shard.rows.iter().map(|row| (row.trial, name.clone())));
        sweep.rows.extend(shard.rows);
        sweep.examples.extend(shard.examples);
        merged.interrupted |= results.interrupted;
        merged.unrecorded.answered_by_mock += results.unrecorded.answered_by_mock;
        merged.unrecorded.refused += results.unrecorded.refused;
    }
    if let Some(missing) = (0..sweep.design.trials)
        .find(|trial| !owners.contains_key(trial))
        .filter(|_| !merged.interrupted)
    {
        let shard = sweep
            .shard
            .map(|(_, count)| format!(", of shard {}/{count}", missing % count.max(1) + 1))
            .unwrap_or_default();
        return Err(Stopped::Usage(format!(
            "none of these folders has trial {missing}{shard}: give every shard's folder"
        )));
    }
    if sweep.rows.iter().all(|row| row.injected == 0) {
        return Err(nothing_fired(None));
    }
    sweep.shard = None;
    sweep.examples = Examples::choose(std::mem::take(&mut sweep.examples), &sweep.rows);
    sweep.aggregate();
    merged.passed = sweep.shortfalls().is_empty() && !merged.interrupted;
    Ok(merged)
}

impl Cell {
    /// `rows` is not empty.
    fn of(rows: &[Row], baseline: &[Row], healthy_ms: f64) -> Self {
        let count = |holds: fn(&Row) -> bool| rows.iter().filter(|row| holds(row)).count() as u64;
        let spread =
            |value: fn(&Row) -> f64| Spread::of(rows.iter().map(value)).unwrap_or_default();
        let trials = rows.len() as u64;
        let successes = count(|row| row.success);
        let duration_ms = spread(|row| row.duration_ms);
        let success_interval = wilson(successes, trials);
        Self {
            arm: rows[0].arm.clone(),
            rate: rows[0].rate,
            trials,
            successes,
            clean_successes: Some(count(Row::is_clean_success)),
            success_rate: successes as f64 / trials as f64,
            success_interval,
            nines: nines(success_interval[0]),
            inconsistent: count(|row| row.inconsistent),
            duplicate_writes: rows
                .iter()
                .fold(0, |sum, row| row.duplicate_writes.saturating_add(sum)),
            duration_ms,
            overhead_ms: duration_ms.mean - healthy_ms,
            attempts: spread(|row| row.attempts as f64),
            tokens: spread(|row| row.tokens as f64),
            cost: rows
                .iter()
                .any(|row| row.cost.is_some())
                .then(|| spread(|row| row.cost.unwrap_or(0.0))),
            recovery: rows
                .iter()
                .fold(Recovery::default(), |sum, row| sum.joined(row.recovery)),
            against_baseline: (rows[0].arm != BASELINE).then(|| Difference::of(rows, baseline)),
        }
    }
}

impl Difference {
    fn of(rows: &[Row], baseline: &[Row]) -> Self {
        let by_trial: HashMap<_, _> = baseline.iter().map(|row| (row.trial, row)).collect();
        let mut pairs = Pairs::default();
        let mut added = 0.0;
        let twins = rows
            .iter()
            .filter_map(|row| Some((row, by_trial.get(&row.trial)?)));
        for (row, twin) in twins {
            *match (row.success, twin.success) {
                (true, true) => &mut pairs.both,
                (true, false) => &mut pairs.only_arm,
                (false, true) => &mut pairs.only_baseline,
                (false, false) => &mut pairs.neither,
            } += 1;
            added += row.duration_ms - twin.duration_ms;
        }
        Self {
            pairs,
            difference: pairs.difference(),
            interval: pairs.interval(),
            p_value: pairs.p_value(),
            latency_ms: added / pairs.count().max(1) as f64,
        }
    }
}
