//! Maps values onto a chart's pixels, with round numbers for ticks.

pub struct Scale {
    pub ticks: Vec<f64>,
    /// The values at the two ends, or their logarithms.
    domain: (f64, f64),
    pixels: (f64, f64),
    is_logarithmic: bool,
}

impl Scale {
    /// From zero, so that lengths compare truly.
    pub fn linear(largest: f64, pixels: (f64, f64)) -> Self {
        let largest = if largest > 0.0 && largest.is_finite() { largest } else { 1.0 };
        let magnitude = 10_f64.powf((largest / 5.0).log10().floor());
        let step = [1.0, 2.0, 5.0].into_iter().find(|factor| largest / (factor * magnitude) <= 5.0).unwrap_or(10.0)
            * magnitude;
        let count = (largest / step).ceil();
        Self {
            ticks: (0..=count as u32).map(|tick| f64::from(tick) * step).collect(),
            domain: (0.0, count * step),
            pixels,
            is_logarithmic: false,
        }
    }

    /// In powers of two, from at least a half to at least two.
    pub fn of_ratios(least: f64, largest: f64, pixels: (f64, f64)) -> Self {
        let domain = (least.log2().floor().clamp(-4.0, -1.0), largest.log2().ceil().clamp(1.0, 7.0));
        Self {
            ticks: (domain.0 as i32..=domain.1 as i32).map(|power| 2_f64.powi(power)).collect(),
            domain,
            pixels,
            is_logarithmic: true,
        }
    }

    /// A value beyond an end is drawn at that end.
    pub fn at(&self, value: f64) -> f64 {
        let value = if self.is_logarithmic { value.log2() } else { value };
        let share = ((value - self.domain.0) / (self.domain.1 - self.domain.0)).clamp(0.0, 1.0);
        ((self.pixels.0 + share * (self.pixels.1 - self.pixels.0)) * 10.0).round() / 10.0
    }
}

/// Without the noise of floating point.
pub fn tick_label(tick: f64) -> String {
    format!("{tick:.4}").trim_end_matches('0').trim_end_matches('.').to_owned()
}
