//! Computes percentiles of durations, to two significant digits.

use std::collections::BTreeMap;

#[derive(Default)]
pub(super) struct Latency {
    /// The number of calls for each duration in microseconds, rounded to two significant digits.
    counts: BTreeMap<u64, u64>,
    pub(super) calls: u64,
}

impl Latency {
    pub(super) fn add(&mut self, micros: u64) {
        let step = 10_u64.pow(micros.checked_ilog10().unwrap_or(0).saturating_sub(1));
        *self.counts.entry(micros.saturating_add(step / 2) / step * step).or_default() += 1;
        self.calls += 1;
    }

    /// Returns the nearest-rank percentile in microseconds, or `None` if there are no calls.
    pub(super) fn percentile(&self, percent: u64) -> Option<u64> {
        let rank = (self.calls * percent).div_ceil(100);
        let mut passed = 0;
        let found = self.counts.iter().find(|(_, count)| {
            passed += **count;
            passed >= rank
        });
        found.map(|(micros, _)| *micros)
    }
}

pub(super) fn describe(micros: u64) -> String {
    let (unit, size) = match micros {
        ..1000 => return format!("{micros} µs"),
        1000..1_000_000 => ("ms", 1000),
        _ => ("s", 1_000_000),
    };
    match (micros / size, micros % size * 10 / size) {
        (whole, 0) => format!("{whole} {unit}"),
        (whole, tenths) => format!("{whole}.{tenths} {unit}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn percentiles_are_by_nearest_rank_to_two_digits() {
        let mut latency = Latency::default();
        (1..=100).for_each(|rank| latency.add(rank * rank * 123));
        let shown = [1, 3, 50, 100].map(|percent| describe(latency.percentile(percent).unwrap()));
        assert_eq!(shown, ["120 µs", "1.1 ms", "310 ms", "1.2 s"]);
        assert_eq!(Latency::default().percentile(50), None);
    }
}
