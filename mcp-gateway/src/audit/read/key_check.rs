//! Checks whether each run's hashes were made with one of the available keys.

use std::collections::HashMap;

use super::stored::StoredRecord;
use crate::audit::key::{AuditKey, Digest};

#[derive(Default)]
pub(super) struct KeyCheck(HashMap<Box<str>, Run>);

#[derive(Default)]
struct Run {
    is_confirmed: bool,
    /// The `seq` and `mac` of the latest record, kept until the key is confirmed. If the `start`
    /// record is missing, the next record's `mac` can confirm the key.
    latest: Option<(u64, Digest)>,
    /// The number of calls that were skipped only because their hashes did not match.
    skipped: u64,
}

impl KeyCheck {
    pub(super) fn see(&mut self, record: &StoredRecord<'_>, keys: &[AuditKey]) {
        if self.0.get(&*record.run).is_some_and(|run| run.is_confirmed) {
            return;
        }
        let run = self.0.entry((*record.run).into()).or_default();
        let covered_and_mac = record.covered_and_mac();
        let previous = run.latest.filter(|(seq, _)| record.seq.checked_sub(*seq) == Some(1));
        run.is_confirmed = keys.iter().any(|key| {
            match (record.key_id.as_deref(), previous.zip(covered_and_mac)) {
                (Some(id), _) => key.id() == id,
                (None, Some(((_, previous), (covered, mac)))) => key.link(previous, covered) == mac,
                (None, None) => false,
            }
        });
        run.latest = covered_and_mac.map(|(_, mac)| (record.seq, mac));
    }

    pub(super) fn skip(&mut self, record: &StoredRecord<'_>) {
        if let Some(run) = self.0.get_mut(&*record.run) {
            run.skipped += 1;
        }
    }

    /// Returns the number of skipped calls that might have matched under the right key.
    pub(super) fn incomparable(&self) -> u64 {
        self.0.values().filter(|run| !run.is_confirmed).map(|run| run.skipped).sum()
    }
}
