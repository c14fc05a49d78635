//! Distinguishes an interrupted write in an export from a record that was damaged later.
//!
//! Both leave incomplete JSON. After an interrupted write, the run ends or writes the record again.
//! After damage, the run continues with a gap.

use std::collections::HashMap;

use super::stored::StoredRecord;

#[derive(Default)]
pub(super) struct TornLines {
    /// The number of the latest line that contains a record, including a damaged record.
    latest_seen: u64,
    /// The number of the latest line with incomplete JSON, or 0.
    latest_torn: u64,
    /// The number of the latest line that is torn or looks like other output, or 0.
    latest_unreadable: u64,
    runs: HashMap<Box<str>, LastRecord>,
}

#[derive(Clone, Copy)]
struct LastRecord {
    seq: u64,
    line_number: u64,
}

impl TornLines {
    /// Notes a line that contains a record, including a damaged record. A line skipped since the
    /// last call counts as unreadable, because it may be a record that lost its start.
    pub(super) fn see(&mut self, line_number: u64, is_torn: bool) {
        if is_torn {
            self.latest_torn = line_number;
            self.latest_unreadable = line_number;
        } else if line_number > self.latest_seen + 1 {
            self.latest_unreadable = line_number - 1;
        }
        self.latest_seen = line_number;
    }

    /// Returns the number of an unreadable line that lies in a gap just before `record` in its run.
    pub(super) fn damaged_before(&mut self, record: &StoredRecord<'_>) -> Option<u64> {
        let current = LastRecord { seq: record.seq, line_number: self.latest_seen };
        let Some(last) = self.runs.get_mut(&*record.run) else {
            self.runs.insert((*record.run).into(), current);
            // An excerpt of a log can begin mid-run after other output, so only a torn line counts here.
            return (record.seq > 1 && self.latest_torn > 0).then_some(self.latest_torn);
        };
        let last = std::mem::replace(last, current);
        let has_gap = record.seq.saturating_sub(last.seq) > 1;
        (has_gap && self.latest_unreadable > last.line_number).then_some(self.latest_unreadable)
    }
}
