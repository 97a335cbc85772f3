//! These tests measure how often made-up series with known steps give the right change points.

use statrs::distribution::{ContinuousCDF, Normal};

use super::search::{MIN_VALUES, find};

/// Logarithms of ratios with 5% noise.
fn nights(random: &mut fastrand::Rng, count: usize, ratio: impl Fn(usize) -> f64) -> Vec<f64> {
    let noise = Normal::new(0.0, 0.05).unwrap();
    (0..count)
        .map(|night| ratio(night).ln() + noise.inverse_cdf(random.f64().max(1e-12)))
        .collect()
}

/// The share of the trials in which something holds.
fn share(trials: usize, mut holds: impl FnMut(&mut fastrand::Rng) -> bool) -> f64 {
    let mut random = fastrand::Rng::with_seed(7);
    let mut held = 0;
    for _ in 0..trials {
        held += usize::from(holds(&mut random));
    }
    let share = held as f64 / trials as f64;
    println!("{share}");
    share
}

/// Ratios that go from 1 to `after` on the value `step`.
fn stepping(step: usize, after: f64) -> impl Fn(usize) -> f64 {
    move |night| if night < step { 1.0 } else { after }
}

#[test]
fn a_step_of_a_fifth_in_30_nights_is_placed_within_one_night() {
    for step in [4, 10, 15, 20, 26] {
        let placed = share(400, |random| {
            let found = find(&nights(random, 30, stepping(step, 1.2)));
            matches!(found[..], [only] if only.abs_diff(step) <= 1)
        });
        assert!(placed >= 0.95, "{placed} for a step at night {step}");
    }
}

#[test]
fn under_one_in_a_hundred_flat_series_raise_an_alarm() {
    let alarms = share(10_000, |random| {
        !find(&nights(random, 30, |_| 1.0)).is_empty()
    });
    assert!(alarms < 0.01, "{alarms}");
    assert!(find(&[0.3; 30]).is_empty());
}

#[test]
fn wild_nights_neither_raise_an_alarm_nor_hide_a_step() {
    fn wild(night: usize) -> f64 {
        if [4, 22, 29].contains(&night) {
            4.0
        } else {
            1.0
        }
    }
    assert!(share(400, |random| find(&nights(random, 30, wild)).is_empty()) >= 0.98);
    let found = share(200, |random| {
        let values = nights(random, 30, |night| wild(night) * stepping(15, 1.2)(night));
        find(&values).iter().any(|index| index.abs_diff(15) <= 1)
    });
    assert!(found >= 0.95);
}

#[test]
fn a_step_that_was_undone_and_a_fresh_one_are_both_found() {
    fn ratio(night: usize) -> f64 {
        if (100..106).contains(&night) || night >= 297 {
            1.5
        } else {
            1.0
        }
    }
    assert_eq!(
        find(&nights(&mut fastrand::Rng::with_seed(1), 300, ratio)),
        [100, 106, 297]
    );
}

#[test]
fn a_second_step_soon_after_the_first_is_found() {
    for (levels, steps) in [([1.0, 0.33, 1.0], [22, 27]), ([1.0, 0.25, 0.5], [21, 27])] {
        let found = share(100, |random| {
            let values = nights(random, 30, |night| {
                levels[steps.partition_point(|&step| step <= night)]
            });
            find(&values) == steps
        });
        assert!(found >= 0.95, "{levels:?}");
    }
}

#[test]
fn a_clear_step_is_found_in_the_shortest_series_and_after_three_nights() {
    for (count, step) in [(MIN_VALUES, MIN_VALUES / 2), (16, 8), (30, 27)] {
        let found = share(100, |random| {
            find(&nights(random, count, stepping(step, 2.0))).contains(&step)
        });
        assert!(found >= 0.99, "{count}");
    }
}
