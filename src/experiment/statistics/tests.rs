//! The expected values are from statsmodels 0.15.0 and NumPy, but for Newcombe's, which neither
//! has.

use super::*;

fn is_near(value: f64, expected: f64) -> bool {
    (value - expected).abs() <= 1e-9 * expected.abs()
}

#[test]
fn wilson_intervals_are_those_of_proportion_confint() {
    for (successes, trials, expected) in [
        (0, 10, [0.0, 0.27753279986288926]),
        (10, 10, [0.7224672001371106, 1.0]),
        (1, 1, [0.2065493143772374, 1.0]),
        (3, 10, [0.10779126740630104, 0.6032218525388546]),
        (240, 1000, [0.21455652518754262, 0.2674333892249461]),
        (997, 1000, [0.9912169859464969, 0.9989792161188614]),
        (1000, 1000, [0.996173241514445, 1.0]),
        (0, 1000, [0.0, 0.003826758485555125]),
    ] {
        let [lower, upper] = wilson(successes, trials);
        assert!(
            is_near(lower, expected[0]) && is_near(upper, expected[1]),
            "{successes}/{trials}: {lower} {upper}"
        );
    }
}

#[test]
fn p_values_are_those_of_the_exact_mcnemar_test() {
    for (only_arm, only_baseline, expected) in [
        (0, 0, 1.0),
        (5, 0, 0.0625),
        (12, 2, 0.012939453125),
        (2, 12, 0.012939453125),
        (7, 7, 1.0),
        (600, 520, 0.018207019279300136),
        (760, 0, 3.2978681700337323e-229),
    ] {
        let p = Pairs {
            only_arm,
            only_baseline,
            both: 1,
            neither: 1,
        }
        .p_value();
        assert!(is_near(p, expected), "{only_arm} {only_baseline}: {p}");
    }
}

/// Its coverage is worked out exactly, over every table of 20 pairs.
#[test]
fn the_paired_interval_covers_the_true_difference_about_95_times_in_100() {
    let factorial = |n: u64| (1..=n).map(|k| k as f64).product::<f64>();
    for shares in [
        [0.4, 0.3, 0.1, 0.2],
        [0.25_f64; 4],
        [0.2, 0.75, 0.01, 0.04],
        [0.9, 0.05, 0.03, 0.02],
    ] {
        let mut coverage = 0.0;
        let outcomes = (0..21 * 21 * 21_u64)
            .map(|n| [n % 21, n / 21 % 21, n / 441])
            .filter(|counts| counts.iter().sum::<u64>() <= 20);
        for counts in outcomes {
            let counts = [
                counts[0],
                counts[1],
                counts[2],
                20 - counts.iter().sum::<u64>(),
            ];
            let [lower, upper] = Pairs {
                both: counts[0],
                only_arm: counts[1],
                only_baseline: counts[2],
                neither: counts[3],
            }
            .interval();
            let chance: f64 = counts
                .iter()
                .zip(shares)
                .map(|(count, share)| share.powi(*count as i32) / factorial(*count))
                .product();
            coverage += if (lower..=upper).contains(&(shares[1] - shares[2])) {
                chance * factorial(20)
            } else {
                0.0
            };
        }
        assert!((0.935..=1.0).contains(&coverage), "{shares:?}: {coverage}");
    }
    let [lower, upper] = Pairs {
        both: 36,
        only_arm: 12,
        only_baseline: 2,
        neither: 0,
    }
    .interval();
    assert_eq!(format!("{lower:.4} {upper:.4}"), "0.0569 0.3404");
}

#[test]
fn a_spread_is_numpys() {
    let Spread {
        mean, sd, p50, p95, ..
    } = Spread::of([3.0, 1.0, 4.0, 1.0, 5.0, 9.0, 2.5].into_iter()).unwrap();
    assert!(
        is_near(mean, 3.642857142857143)
            && is_near(sd, 2.779602575223745)
            && is_near(p50, 3.0)
            && is_near(p95, 7.799999999999997)
    );
}

#[test]
fn nines_are_earned_by_the_lower_end() {
    assert_eq!(
        [(10, 10), (35, 35), (380, 380), (381, 381), (990, 1000)]
            .map(|(successes, trials)| nines(wilson(successes, trials)[0])),
        [0, 1, 1, 2, 1]
    );
}
