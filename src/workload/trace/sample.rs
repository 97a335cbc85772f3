//! How many executions of each group fit into the time of one replay.

/// A trace counts whole milliseconds. A replay may also prepare an execution.
const ADDED_SECONDS_PER_EXECUTION: f64 = 0.0005;
/// A group keeps this many, whatever they cost.
const MIN_SAMPLE: u64 = 3;
/// Each halves the error of the time that a group may take.
const BISECTIONS: usize = 50;

/// The executions of one group that can be replayed.
#[derive(Clone, Copy)]
pub struct Demand {
    pub executions: u64,
    pub recorded_seconds: f64,
    pub only_reads: bool,
}

impl Demand {
    fn seconds_of(&self, executions: u64) -> f64 {
        let mean = self.recorded_seconds / self.executions.max(1) as f64;
        executions as f64 * (mean + ADDED_SECONDS_PER_EXECUTION)
    }

    fn executions_within(&self, seconds: f64) -> u64 {
        if !self.only_reads {
            return self.executions;
        }
        let fitting = (seconds / self.seconds_of(1)) as u64;
        fitting.max(MIN_SAMPLE).min(self.executions)
    }
}

/// All groups of reads get the same time at most, so a rare statement is kept whole.
pub fn sample_sizes(demands: &[Demand], seconds: Option<f64>) -> Vec<u64> {
    let total = |per_group: f64| -> f64 {
        let costs = demands
            .iter()
            .map(|one| one.seconds_of(one.executions_within(per_group)));
        costs.sum()
    };
    let mut fitting = f64::INFINITY;
    if let Some(seconds) = seconds.filter(|&seconds| total(fitting) > seconds) {
        fitting = 0.0;
        let mut too_much = seconds;
        for _ in 0..BISECTIONS {
            let middle = fitting.midpoint(too_much);
            if total(middle) <= seconds {
                fitting = middle;
            } else {
                too_much = middle;
            }
        }
    }
    demands
        .iter()
        .map(|one| one.executions_within(fitting))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn writes_and_rare_reads_stay_whole_and_the_frequent_reads_share_the_rest() {
        let demand = |executions: u64, only_reads| Demand {
            executions,
            recorded_seconds: executions as f64 * 0.0095,
            only_reads,
        };
        let demands = [
            demand(500, false),
            demand(100, true),
            demand(9000, true),
            demand(800, true),
        ];
        assert_eq!(sample_sizes(&demands, None), [500, 100, 9000, 800]);
        assert_eq!(sample_sizes(&demands, Some(1000.0)), [500, 100, 9000, 800]);
        assert_eq!(sample_sizes(&demands, Some(10.005)), [500, 100, 200, 200]);
        assert_eq!(sample_sizes(&demands, Some(1.0)), [500, 3, 3, 3]);
    }
}
