//! Seeded simulations of whole labs under the rule.

use super::*;

const LABS: usize = 20_000;
const MARGIN: f64 = 0.1;

#[derive(Debug, Default)]
struct Shares {
    slower: f64,
    faster: f64,
    no_regression: f64,
    given_up: f64,
    mean_rounds: f64,
}

/// The logarithm of each run's time is normal, with the spread `noise`.
fn noisy(random: &mut fastrand::Rng, seconds: f64, noise: f64) -> f64 {
    let radius = (-2.0 * (1.0 - random.f64()).ln()).sqrt();
    let normal = radius * (std::f64::consts::TAU * random.f64()).cos();
    seconds * (noise * normal).exp()
}

fn simulate(true_ratio: f64, noise: f64) -> Shares {
    let rule = StoppingRule::new(&ALL_LOOKS, MARGIN);
    let mut random = fastrand::Rng::with_seed(1);
    let mut shares = Shares::default();
    let one_lab = 1.0 / LABS as f64;
    for _ in 0..LABS {
        let mut baseline = Vec::new();
        let mut engine = Vec::new();
        let (look, closure) = loop {
            let look = rule.look_after(baseline.len());
            baseline.resize_with(look.rounds, || noisy(&mut random, 1.0, noise));
            engine.resize_with(look.rounds, || noisy(&mut random, true_ratio, noise));
            if let Some(closure) = rule.judge(look, &baseline, &engine) {
                break (look, closure);
            }
        };
        let estimate = Estimate::paired(&baseline, &engine).unwrap();
        match Verdict::of(Some(estimate.at_look(Some(look.multiplier))), MARGIN) {
            Verdict::Slower => shares.slower += one_lab,
            Verdict::Faster => shares.faster += one_lab,
            Verdict::NoRegression => shares.no_regression += one_lab,
            _ if closure == Closure::TooCloseToMargin => shares.given_up += one_lab,
            _ => {}
        }
        shares.mean_rounds += look.rounds as f64 * one_lab;
    }
    println!("{true_ratio}× at {noise} noise: {shares:.4?}");
    shares
}

#[test]
fn the_multipliers_of_eight_looks() {
    let rule = StoppingRule::new(&ALL_LOOKS, MARGIN);
    let shown: Vec<String> = rule
        .looks
        .iter()
        .map(|look| format!("{:.2}", look.multiplier))
        .collect();
    assert_eq!(shown.join(" "), "6.90 4.53 3.55 3.18 3.01 2.89 2.83 2.79");
}

#[test]
fn equal_engines_are_cleared_and_almost_never_called_slower() {
    let shares = simulate(1.0, 0.15);
    assert!(shares.no_regression + shares.faster >= 0.95, "{shares:?}");
    assert!(shares.slower < 0.005, "{shares:?}");
}

#[test]
fn a_real_slowdown_is_found_and_a_large_one_at_once() {
    assert!(simulate(1.44, 0.15).slower > 0.99);
    assert!(simulate(3.0, 0.15).mean_rounds < 4.5);
}

#[test]
fn a_ratio_on_the_margin_rarely_gets_a_verdict_and_is_often_given_up() {
    let shares = simulate(1.0 + MARGIN, 0.15);
    assert!(
        shares.slower < 0.025 && shares.no_regression + shares.faster < 0.025,
        "{shares:?}"
    );
    assert!(shares.given_up > 0.3, "{shares:?}");
}

#[test]
fn a_real_gain_is_named() {
    assert!(simulate(0.7, 0.08).faster > 0.95);
}
