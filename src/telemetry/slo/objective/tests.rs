use std::time::Duration;

use serde_json::{Value, json};
use tokio::time::advance;

use crate::telemetry::Audit;
use crate::telemetry::slo::*;
use crate::traffic::{Sample, SloId};

fn slo(mut settings: Value) -> Slo {
    settings["name"] = "test".into();
    Slo::new(SloId(1), crate::settings::read(&settings).unwrap(), None)
}

fn add(slo: &Slo, good: usize, bad: usize) {
    for index in 0..good + bad {
        slo.count(&Sample::of_task(index < good, None));
    }
}

#[tokio::test(start_paused = true)]
async fn one_bad_in_a_thousand() {
    let slo = slo(json!({"objective": 0.95}));
    add(&slo, 999, 1);
    let view = slo.view();
    assert_eq!(
        (view.indicator, view.budget_remaining, view.status),
        (0.999, 0.98, Status::Healthy)
    );
    assert_eq!(
        json!(view.burn_rates),
        json!({"1m": 0.02, "5m": 0.02, "1h": 0.02})
    );
}

#[tokio::test(start_paused = true)]
async fn the_status_follows_the_budget_which_recovers_as_the_window_moves() {
    let slo = slo(json!({"objective": 0.95, "alerts": []}));
    add(&slo, 9, 0);
    assert_eq!(slo.view().status, Status::Unknown);
    add(&slo, 86, 0);
    let statuses = [1, 2, 1, 1].map(|bad| {
        add(&slo, 0, bad);
        slo.view().status
    });
    assert_eq!(
        statuses,
        [
            Status::Healthy,
            Status::Warning,
            Status::Critical,
            Status::Exhausted
        ]
    );
    assert_eq!(slo.view().budget_remaining.to_string(), "0");

    advance(Duration::from_secs(3599)).await;
    add(&slo, 100, 0);
    assert_eq!(slo.view().budget_remaining, 0.5);
    advance(Duration::from_secs(120)).await;
    let view = slo.view();
    assert_eq!(
        (
            view.good,
            view.bad,
            view.budget_remaining,
            view.lifetime.bad
        ),
        (100, 0, 1.0, 5)
    );
}

#[tokio::test(start_paused = true)]
async fn an_alert_needs_both_of_its_windows() {
    let slo = slo(json!({"objective": 0.95}));
    add(&slo, 10_000, 0);
    advance(Duration::from_secs(600)).await;
    add(&slo, 90, 10);
    assert_eq!(
        (slo.view().status, slo.view().alerts.len()),
        (Status::Warning, 1)
    );
    add(&slo, 0, 80);
    assert_eq!(
        (slo.view().status, slo.view().alerts.len()),
        (Status::Critical, 2)
    );
    advance(Duration::from_secs(62)).await;
    assert_eq!(
        (slo.view().status, slo.view().burn_rates["5m"]),
        (Status::Healthy, 10.0)
    );
}

#[test]
fn default_alerts_scale_with_the_window() {
    let pairs = |window| {
        slo(json!({"window": window}))
            .alerts
            .iter()
            .map(|a| format!("{} {} {}", a.factor, a.long, a.short))
            .collect::<Vec<_>>()
    };
    assert_eq!(
        pairs("30d"),
        ["14.4 1h 5m", "6 6h 30m", "3 1d 2h", "1 3d 6h"]
    );
    assert_eq!(pairs("2m"), ["10 10s 5s", "2 10s 5s"]);
}

#[tokio::test(start_paused = true)]
async fn the_circuit_opens_probes_and_closes_and_the_budget_recovers() {
    let slo = slo(json!({
        "objective": 0.95,
        "window": "10m",
        "alerts": [],
        "on_exhausted": "open_circuit",
        "cooldown": "30s",
        "probes": 2,
        "webhook": "http://h",
    }));
    add(&slo, 95, 0);
    let statuses = [1, 2, 1, 1].map(|bad| {
        assert_eq!(slo.admit(), Admission::Pass);
        add(&slo, 0, bad);
        slo.view().status
    });
    assert_eq!(
        statuses,
        [
            Status::Healthy,
            Status::Warning,
            Status::Critical,
            Status::Exhausted
        ]
    );
    assert_eq!(
        slo.admit(),
        Admission::Refuse {
            retry_after: Duration::from_secs(30)
        }
    );
    assert_eq!(
        slo.announce(&Audit::default()).unwrap().body["circuit"],
        "open"
    );
    assert!(slo.announce(&Audit::default()).is_none());

    let probe = |good| {
        assert_eq!(slo.admit(), Admission::Probe);
        assert!(
            matches!(slo.admit(), Admission::Refuse { .. }),
            "one probe at a time"
        );
        slo.judge_probe(&Sample::of_task(good, None));
        slo.view().circuit.unwrap()
    };
    advance(Duration::from_secs(30)).await;
    assert_eq!(
        [probe(true), probe(false)],
        [Circuit::HalfOpen, Circuit::Open]
    );
    advance(Duration::from_secs(30)).await;
    assert_eq!(
        [probe(true), probe(true)],
        [Circuit::HalfOpen, Circuit::Closed]
    );

    // The window is still overspent, but the traffic since has to be so too.
    add(&slo, 0, 1);
    add(&slo, 8, 0);
    assert_eq!(
        (slo.view().status, slo.admit()),
        (Status::Exhausted, Admission::Pass)
    );
    advance(Duration::from_secs(620)).await;
    add(&slo, 20, 0);
    assert_eq!(
        (slo.view().status, slo.view().budget_remaining, slo.admit()),
        (Status::Healthy, 1.0, Admission::Pass)
    );
}

#[tokio::test(start_paused = true)]
async fn chaos_stays_stopped_until_a_reset_and_then_stops_on_fresh_failures_only() {
    let slo = slo(json!({"objective": 0.9, "window": "1m", "on_exhausted": "stop_chaos"}));
    add(&slo, 5, 5);
    advance(Duration::from_secs(30)).await;
    assert_eq!(slo.admit(), Admission::Spare);
    slo.rearm();
    add(&slo, 0, 9);
    assert_eq!(slo.admit(), Admission::Pass);
    add(&slo, 0, 1);
    advance(Duration::from_secs(600)).await;
    assert_eq!(slo.admit(), Admission::Spare);
}

#[tokio::test(start_paused = true)]
async fn each_indicator_judges_its_own_measure() {
    let second = Duration::from_secs(1);
    let fine = Sample::of_task(true, Some(0.01));
    let samples = [
        Sample {
            first_token: Some(second),
            duration: second * 3,
            is_stream: true,
            ..fine
        },
        Sample {
            duration: second,
            cost: Some(0.5),
            ..fine
        },
        Sample {
            succeeded: Some(false),
            cost: None,
            ..fine
        },
        Sample {
            succeeded: Some(false),
            is_corrupted: true,
            cost: None,
            ..fine
        },
        Sample {
            succeeded: None,
            duration: second * 9,
            is_stream: true,
            cost: None,
            ..fine
        },
    ];
    let counts = |settings| {
        let slo = slo(settings);
        for sample in &samples {
            slo.count(sample);
        }
        (slo.view().good, slo.view().bad)
    };
    assert_eq!(counts(json!({})), (2, 2));
    assert_eq!(counts(json!({"indicator": "integrity"})), (2, 1));
    assert_eq!(
        counts(json!({"indicator": "latency", "threshold": "2s"})),
        (1, 2)
    );
    assert_eq!(
        counts(json!({"indicator": "first_token", "threshold": "2s"})),
        (1, 1)
    );
    assert_eq!(
        counts(json!({"indicator": "cost", "threshold": "$0.1"})),
        (1, 1)
    );
}
