//! Merges ("folds") floods of refusals into summary records, so that an unauthenticated caller
//! cannot fill the disk and every refusal is still counted.

use std::collections::HashMap;

use jiff::{SignedDuration, Timestamp};

use crate::access::Auth;
use crate::audit::outcome::Outcome;
use crate::audit::record::CallRecord;

/// The number of refusals per caller and outcome that get their own record in each second of the clock.
const WRITTEN_SINGLY: u32 = 20;
/// The number of caller and outcome pairs tracked while the disk is failing. Only a long failure
/// reaches this limit, and further refusals are then counted without their caller.
const MAX_KINDS: usize = 100_000;

#[derive(Default)]
pub(super) struct Floods {
    second: i64,
    kinds: HashMap<(Option<Auth>, Option<String>, Outcome), Flood>,
}

#[derive(Default)]
struct Flood {
    written: u32,
    folded: Option<CallRecord>,
}

impl Floods {
    /// Returns the refusal if it gets its own record, and otherwise merges it into a summary.
    pub(super) fn admit(&mut self, now: Timestamp, refusal: CallRecord) -> Option<CallRecord> {
        let flood = self.flood_for(now, &refusal);
        if flood.written < WRITTEN_SINGLY {
            flood.written += 1;
            return Some(refusal);
        }
        flood.fold(refusal);
        None
    }

    /// Merges a refusal that cannot be written now into a summary.
    pub(super) fn keep(&mut self, now: Timestamp, mut refusal: CallRecord) {
        refusal.who.caller.take_if(|_| self.kinds.len() >= MAX_KINDS);
        self.flood_for(now, &refusal).fold(refusal);
    }

    /// Returns the last microsecond of the second that is being counted.
    pub(super) fn end(&self) -> Timestamp {
        Timestamp::UNIX_EPOCH + SignedDuration::new(self.second, 999_999_000)
    }

    pub(super) fn is_over(&self, now: Timestamp) -> bool {
        !self.kinds.is_empty() && now.as_second() != self.second
    }

    pub(super) fn take(&mut self) -> impl Iterator<Item = CallRecord> + use<> {
        std::mem::take(&mut self.kinds).into_values().filter_map(|flood| flood.folded)
    }

    fn flood_for(
        &mut self,
        now: Timestamp,
        CallRecord { who, outcome, .. }: &CallRecord,
    ) -> &mut Flood {
        self.second = now.as_second();
        self.kinds.entry((who.auth(), who.name().map(String::from), *outcome)).or_default()
    }
}

impl Flood {
    fn fold(&mut self, refusal: CallRecord) {
        match &mut self.folded {
            Some(folded) => folded.fold_in(&refusal),
            None => self.folded = Some(refusal),
        }
    }
}
