//! A sweep's tables, charts and CSV.

use indexmap::IndexMap;

use super::chart::{Axis, Chart, Point, Series};
use super::page::{Block, Medium, Page};
use super::replay_command::ReplayCommand;
use super::sweep_failures;
use super::text::{counted, exact_percent, millis, mttr, percent};
use crate::experiment::statistics::Spread;
use crate::experiment::{Cell, Row, Sweep};
use crate::judge::Verdict;

/// Whether trials have failed, and no `--min-success` has judged that.
pub(super) fn has_ungated_failures(sweep: &Sweep) -> bool {
    let has_gate = sweep.cells.iter().any(|cell| sweep.is_gated(cell));
    !has_gate && !sweep.rows.iter().all(Row::is_clean_success)
}

pub(super) fn describe<'a>(page: &mut Page<'a>, sweep: &'a Sweep, command: ReplayCommand<'_>) {
    describe_totals(page, sweep);
    let row = |cell: &Cell, rest: Vec<String>| {
        [vec![exact_percent(cell.rate), cell.arm.clone()], rest].concat()
    };
    let main = sweep.cells.iter().map(|cell| {
        let [lower, upper] = cell.success_interval.map(percent);
        let success = [
            format!("{}/{}", cell.successes, cell.trials),
            percent(cell.success_rate),
            format!("{lower} to {upper}"),
            percent(cell.clean_rate()),
        ];
        row(
            cell,
            success
                .into_iter()
                .chain([
                    cell.nines.to_string(),
                    cell.inconsistent.to_string(),
                    millis(cell.duration_ms.mean),
                    mttr(cell.recovery),
                ])
                .collect(),
        )
    });
    page.summary.push(Block::Table(
        vec![
            "Rate",
            "Arm",
            "Trials",
            "Success",
            "95% interval",
            "Clean",
            "Nines",
            "Inconsistent",
            "Duration",
            "MTTR",
        ],
        main.collect(),
    ));
    let differences = sweep.cells.iter().filter_map(|cell| {
        let against = cell.against_baseline.as_ref()?;
        let [gain, lower, upper] = [against.difference, against.interval[0], against.interval[1]]
            .map(|share| format!("{:+.1}", share * 100.0));
        let p = if against.p_value < 0.001 {
            "< 0.001".to_owned()
        } else {
            format!("{:.3}", against.p_value)
        };
        let reading = if against.p_value >= 0.05 {
            "no difference shown"
        } else if against.difference > 0.0 {
            "better"
        } else {
            "worse"
        };
        Some(row(
            cell,
            vec![
                gain,
                format!("{lower} to {upper}"),
                p,
                millis(against.latency_ms),
                reading.to_owned(),
            ],
        ))
    });
    let differences: Vec<_> = differences.collect();
    page.summary.extend((!differences.is_empty()).then(|| {
        Block::Table(
            vec![
                "Rate",
                "Arm",
                "Points gained",
                "95% interval",
                "p",
                "Latency cost",
                "Against the baseline",
            ],
            differences,
        )
    }));
    let least = exact_percent(sweep.design.min_success.unwrap_or_default());
    page.summary.extend(sweep.shortfalls().iter().map(|cell| {
        Block::Text(format!(
            "FAIL  {} at {} succeeded cleanly in {} of its trials, below --min-success {least}",
            cell.arm,
            exact_percent(cell.rate),
            percent(cell.clean_rate())
        ))
    }));
    let tainted = sweep
        .rows
        .iter()
        .filter(|row| row.success && !row.is_clean_success());
    if let count @ 1.. = tainted.count() {
        page.summary.push(Block::Text(format!(
            "{} exited 0 with a failing finding, such as a duplicate write, or with no output. \
             Those are not clean.",
            counted(count, "trial")
        )));
    }
    if sweep.verified == Some(false) {
        let text =
            "Success here means only exit code 0. Give --verify COMMAND to check each answer.";
        page.summary.push(Block::Text(text.to_owned()));
    }
    page.summary.extend(sweep.shard.map(|(index, count)| {
        Block::Text(format!(
            "This is shard {index} of {count}. `toxiagent report` merges the shards' folders, \
         and applies any --min-success."
        ))
    }));
    if has_ungated_failures(sweep) && sweep.design.min_success.is_none() {
        let text = "No gate was set, so failed trials do not change the exit code. Give \
                    --min-success to set one.";
        page.summary.push(Block::Text(text.to_owned()));
    }

    page.details.push(Block::Charts(charts(sweep)));
    let spread = |of: Spread, show: fn(f64) -> String| {
        format!(
            "{} ± {}; {}, {}, {}",
            show(of.mean),
            show(of.sd),
            show(of.p50),
            show(of.p95),
            show(of.p99)
        )
    };
    let costs = sweep.cells.iter().map(|cell| {
        let cost = cell.cost.map_or("-".to_owned(), |cost| {
            spread(cost, |dollars| format!("${dollars:.4}"))
        });
        row(
            cell,
            vec![
                spread(cell.duration_ms, millis),
                spread(cell.attempts, |count| format!("{count:.1}")),
                spread(cell.tokens, |count| format!("{count:.0}")),
                cost,
            ],
        )
    });
    page.details.extend([
        Block::Heading("What a trial takes".to_owned()),
        Block::Text(
            "The mean ± the standard deviation; then the 50th, 95th and 99th percentiles."
                .to_owned(),
        ),
    ]);
    page.details.push(Block::Table(
        vec!["Rate", "Arm", "Duration", "Attempts", "Tokens", "Cost"],
        costs.collect(),
    ));
    sweep_failures::describe(page, sweep, command);
}

fn describe_totals(page: &mut Page<'_>, sweep: &Sweep) {
    let clean = sweep
        .rows
        .iter()
        .filter(|row| row.is_clean_success())
        .count();
    page.totals = vec![
        (clean, "succeeded cleanly", Verdict::Pass),
        (sweep.rows.len() - clean, "failed", Verdict::Fail),
    ];
    if page.medium == Medium::Browser {
        let toxics: Vec<_> = sweep
            .design
            .toxics
            .iter()
            .map(|toxic| &*toxic.name)
            .collect();
        let hit = sweep.rows.iter().filter(|row| row.injected > 0).count();
        page.summary.push(Block::Facts(vec![
            ("Toxics", toxics.join(", ")),
            (
                "Trials that met a fault",
                format!("{hit} of {}", sweep.rows.len()),
            ),
        ]));
    }
}

fn charts(sweep: &Sweep) -> Vec<Chart> {
    let mut cells: Vec<_> = sweep.cells.iter().collect();
    cells.sort_by(|a, b| a.rate.total_cmp(&b.rate));
    let chart = |title, x, y, point: &dyn Fn(&Cell) -> Option<Point>| {
        let mut arms = IndexMap::<_, Vec<_>>::new();
        for cell in &cells {
            arms.entry(cell.arm.clone())
                .or_default()
                .extend(point(cell));
        }
        let series = arms
            .into_iter()
            .enumerate()
            .filter(|(_, (_, points))| !points.is_empty())
            .map(|(colour, (name, points))| Series {
                name,
                colour,
                points,
            });
        Chart {
            title,
            x,
            y,
            series: series.collect(),
            marks: Vec::new(),
        }
    };
    let rate = || Axis {
        label: "fault rate",
        unit: "%",
        reaches: 0.0,
    };
    let share = |label| Axis {
        label,
        unit: "%",
        reaches: 100.0,
    };
    let at_rate = |cell: &Cell, y, interval: Option<[f64; 2]>| {
        Some(Point {
            x: cell.rate * 100.0,
            y,
            interval: interval.map(|ends| ends.map(|end| end * 100.0)),
            ..Point::default()
        })
    };
    let gain = |cell: &Cell| {
        let against = cell.against_baseline.as_ref()?;
        Some(Point {
            x: against.latency_ms,
            label: exact_percent(cell.rate),
            ..at_rate(cell, against.difference * 100.0, Some(against.interval))?
        })
    };
    let all = [
        chart("Success", rate(), share("with 95% intervals"), &|cell| {
            at_rate(cell, cell.success_rate * 100.0, Some(cell.success_interval))
        }),
        chart(
            "Latency overhead",
            rate(),
            Axis {
                label: "mean, over a healthy run",
                unit: " ms",
                reaches: 0.0,
            },
            &|cell| at_rate(cell, cell.overhead_ms, None),
        ),
        chart(
            "Consistency",
            rate(),
            share("trials with no duplicate or stranded write"),
            &|cell| {
                at_rate(
                    cell,
                    100.0 - cell.inconsistent as f64 * 100.0 / cell.trials as f64,
                    None,
                )
            },
        ),
        chart(
            "Gain against latency cost",
            Axis {
                label: "added latency",
                unit: " ms",
                reaches: 0.0,
            },
            Axis {
                label: "points of success, at each fault rate",
                unit: "",
                reaches: 0.0,
            },
            &gain,
        ),
    ];
    all.into_iter()
        .filter(|chart| !chart.series.is_empty())
        .collect()
}

pub(super) fn csv(rows: &[Row]) -> Result<String, String> {
    // A spreadsheet would run a cell that starts like a formula.
    let text = |text: &Option<String>| {
        text.as_ref().map(|text| {
            if text.starts_with(['=', '+', '-', '@', '\t', '\r']) {
                format!("'{text}")
            } else {
                text.clone()
            }
        })
    };
    let mut writer = csv::Writer::from_writer(Vec::new());
    let header = [
        "arm",
        "rate",
        "trial",
        "seed",
        "success",
        "duration_ms",
        "attempts",
        "inconsistent",
        "duplicate_writes",
        "injected",
        "failed_calls",
        "recovered_calls",
        "mttr_ms",
        "tokens",
        "cost",
        "findings",
        "failure",
        "replay",
    ];
    let written = writer.write_record(header).and_then(|()| {
        rows.iter().try_for_each(|row| {
            let start = (
                text(&Some(row.arm.clone())),
                row.rate,
                row.trial,
                row.seed,
                row.success,
                row.duration_ms,
                row.attempts,
                row.inconsistent,
            );
            let counts = (
                row.duplicate_writes,
                row.injected,
                row.recovery.failed,
                row.recovery.recovered,
                row.recovery.mttr_ms,
                row.tokens,
                row.cost,
            );
            let findings: Vec<&str> = row.findings.iter().map(Into::into).collect();
            writer.serialize((
                start,
                counts,
                findings.join(" "),
                text(&row.failure),
                text(&row.replay),
            ))
        })
    });
    written.map_err(|error| error.to_string())?;
    writer
        .into_inner()
        .map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
        .map_err(|error| error.to_string())
}
