//! A scale maps values onto a chart's pixels, with round numbers for ticks.

/// A linear axis has at most this many steps between its ticks.
const MAX_STEPS: f64 = 5.0;
/// An axis of ratios stays between these powers of two.
const MIN_POWER: f64 = -4.0;
const MAX_POWER: f64 = 7.0;

/// A scale is one axis of a chart.
pub struct Scale {
    pub ticks: Vec<f64>,
    /// The values at the two ends, or their logarithms.
    domain: Ends,
    pixels: Ends,
    is_logarithmic: bool,
}

/// On a vertical axis the pixels count down, so `from` may be the larger.
struct Ends {
    from: f64,
    to: f64,
}

impl Ends {
    fn length(&self) -> f64 {
        self.to - self.from
    }
}

impl Scale {
    /// Starts at zero, so that lengths compare truly. It runs between the pixels `from` and `to`.
    pub fn linear(max: f64, (from, to): (f64, f64)) -> Self {
        let max = if max > 0.0 && max.is_finite() {
            max
        } else {
            1.0
        };
        let step = round_step(max);
        let steps = (max / step).ceil();
        Self {
            ticks: (0..=steps as u32)
                .map(|index| f64::from(index) * step)
                .collect(),
            domain: Ends {
                from: 0.0,
                to: steps * step,
            },
            pixels: Ends { from, to },
            is_logarithmic: false,
        }
    }

    /// Counts in powers of two, and always reaches from a half to two.
    pub fn of_ratios(min: f64, max: f64, (from, to): (f64, f64)) -> Self {
        let first_power = min.log2().floor().clamp(MIN_POWER, -1.0);
        let last_power = max.log2().ceil().clamp(1.0, MAX_POWER);
        let powers = first_power as i32..=last_power as i32;
        Self {
            ticks: powers.map(|power| 2_f64.powi(power)).collect(),
            domain: Ends {
                from: first_power,
                to: last_power,
            },
            pixels: Ends { from, to },
            is_logarithmic: true,
        }
    }

    /// Gives a value's pixel, to a tenth. A value beyond an end is drawn at that end.
    pub fn at(&self, value: f64) -> f64 {
        let value = if self.is_logarithmic {
            value.log2()
        } else {
            value
        };
        let share = ((value - self.domain.from) / self.domain.length()).clamp(0.0, 1.0);
        let pixel = self.pixels.from + share * self.pixels.length();
        (pixel * 10.0).round() / 10.0
    }
}

/// Finds the smallest step of 1, 2 or 5 times a power of ten that reaches `max` in `MAX_STEPS`.
fn round_step(max: f64) -> f64 {
    let magnitude = 10_f64.powf((max / MAX_STEPS).log10().floor());
    let mut steps = [1.0, 2.0, 5.0].into_iter().map(|factor| factor * magnitude);
    steps
        .find(|step| max / step <= MAX_STEPS)
        .unwrap_or(10.0 * magnitude)
}

/// Writes a tick without the noise of floating point.
pub fn tick_label(tick: f64) -> String {
    let digits = format!("{tick:.4}");
    digits
        .trim_end_matches('0')
        .trim_end_matches('.')
        .to_owned()
}
