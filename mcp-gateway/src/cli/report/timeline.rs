//! Groups calls over time into bars, which widen as the time span grows.

use std::collections::BTreeMap;

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::{Offset, TimeZone};

use super::outcomes::Split;

const MAX_BARS: i64 = 100;
const DAY: i64 = 86_400;
/// The bar widths in seconds, with their labels. Each width divides the next, so that bars can be
/// merged. The last width covers every possible timestamp within `MAX_BARS` bars.
const WIDTHS: [(i64, &str); 16] = [
    (1, "second"),
    (5, "5 seconds"),
    (15, "15 seconds"),
    (60, "minute"),
    (300, "5 minutes"),
    (900, "15 minutes"),
    (3600, "hour"),
    (3 * 3600, "3 hours"),
    (6 * 3600, "6 hours"),
    (DAY, "day"),
    (7 * DAY, "week"),
    (28 * DAY, "4 weeks"),
    (364 * DAY, "52 weeks"),
    (3640 * DAY, "520 weeks"),
    (36_400 * DAY, "5,200 weeks"),
    (364_000 * DAY, "52,000 weeks"),
];

pub(super) struct Timeline<'a> {
    zone: &'a TimeZone,
    /// The current bar width, as an index into `WIDTHS`.
    width: usize,
    /// The bars, keyed by start time in local seconds so that a day's bar starts at local midnight.
    bars: BTreeMap<i64, Split>,
}

impl<'a> Timeline<'a> {
    pub(super) fn new(zone: &'a TimeZone) -> Self {
        Self { zone, width: 0, bars: BTreeMap::new() }
    }

    pub(super) fn add(&mut self, time: Timestamp, calls: Split) {
        let local = time.as_second() + i64::from(self.zone.to_offset(time).seconds());
        self.bars.entry(self.start_of(local)).or_default().add(calls);
        while self.span().is_some_and(|(first, last)| (last - first) / self.seconds() >= MAX_BARS) {
            self.width += 1;
            for (start, calls) in std::mem::take(&mut self.bars) {
                self.bars.entry(self.start_of(start)).or_default().add(calls);
            }
        }
    }

    /// Returns every bar from the first to the last, including empty ones, with its local start time.
    pub(super) fn bars(&self) -> Vec<(DateTime, Split)> {
        let Some((first, last)) = self.span() else { return Vec::new() };
        let starts =
            (0..=(last - first) / self.seconds()).map(|index| first + index * self.seconds());
        let local = |start| {
            Offset::UTC.to_datetime(Timestamp::from_second(start).unwrap_or(Timestamp::MIN))
        };
        starts
            .map(|start| (local(start), self.bars.get(&start).copied().unwrap_or_default()))
            .collect()
    }

    pub(super) fn describe_width(&self) -> &'static str {
        WIDTHS[self.width].1
    }

    /// Returns a `strftime` format that is precise enough to distinguish adjacent bars.
    pub(super) fn label_form(&self) -> &'static str {
        match self.seconds() {
            ..60 => "%H:%M:%S",
            60..DAY => "%a %-d %b %H:%M",
            _ => "%-d %b %Y",
        }
    }

    fn seconds(&self) -> i64 {
        WIDTHS[self.width].0
    }

    fn start_of(&self, local: i64) -> i64 {
        local - local.rem_euclid(self.seconds())
    }

    fn span(&self) -> Option<(i64, i64)> {
        Some((*self.bars.first_key_value()?.0, *self.bars.last_key_value()?.0))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bars_widen_to_local_days_and_lose_no_call() {
        let zone = TimeZone::fixed(Offset::constant(-5));
        let mut timeline = Timeline::new(&zone);
        for time in [
            "2026-12-01T04:59:59Z",
            "2026-12-01T05:00:00Z",
            "2026-12-01T05:00:01Z",
            "2026-12-31T12:00:00Z",
        ] {
            timeline.add(time.parse().unwrap(), Split([1, 0, 0]));
        }
        let bars = timeline.bars();
        assert_eq!((timeline.describe_width(), bars.len()), ("day", 32));
        assert_eq!(bars[0].0.to_string(), "2026-11-30T00:00:00");
        assert_eq!([0, 1, 2, 31].map(|index| bars[index].1.total()), [1, 2, 0, 1]);

        timeline.add(Timestamp::MIN, Split::default());
        timeline.add(Timestamp::MAX, Split::default());
        assert_eq!(timeline.bars().iter().map(|(_, calls)| calls.total()).sum::<u64>(), 4);
    }
}
