//! What the writer and the readers must agree on: the names of files, and the ends of a line.

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use jiff::civil::Date;
use jiff::tz::Offset;
use jiff::{SignedDuration, Timestamp};

use crate::util::times::Period;

pub(super) const FORMAT_VERSION: u64 = 1;
pub(super) const LINE_START: &str = r#"{"v":1,"run":""#;
pub(super) const BEFORE_MAC: &str = r#","mac":"#;
/// It bounds a reader's memory. Only the manifest of many thousand tools comes near it.
pub(super) const MAX_LINE: usize = 16 << 20;
const EXTENSION: &str = ".jsonl";

/// A file of the trail. They sort by run, and then in the order of the run's chain.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct TrailFile {
    name: Box<str>,
    pub(super) day: Date,
}

impl TrailFile {
    pub(super) fn starting_with(run: &str, seq: u64, time: Timestamp) -> Self {
        Self { name: format!("{run}-{seq:012}{EXTENSION}").into(), day: day_of(time) }
    }

    pub(super) fn found(day: Date, name: &str) -> Option<Self> {
        // A copy from macOS has a hidden twin of each file.
        (name.ends_with(EXTENSION) && !name.starts_with('.'))
            .then(|| Self { name: name.into(), day })
    }

    pub(super) fn run(&self) -> &str {
        self.name.rsplit_once('-').map_or(&self.name, |(run, _)| run)
    }

    pub(super) fn beneath(&self, root: &Path) -> PathBuf {
        root.join(self.day.to_string()).join(&*self.name)
    }
}

pub(super) fn day_of(time: Timestamp) -> Date {
    Offset::UTC.to_datetime(time).date()
}

/// The folders that a period's records can be in.
pub(super) fn days_of(Period { since, until }: Period) -> RangeInclusive<Date> {
    let last = until.and_then(|until| until.checked_sub(SignedDuration::from_nanos(1)).ok());
    since.map_or(Date::MIN, day_of)..=last.map_or(Date::MAX, day_of)
}
