//! Folds floods of refusals, so that a stranger cannot fill the disk and still nothing goes uncounted.

use std::collections::HashMap;

use jiff::{SignedDuration, Timestamp};

use crate::access::Auth;
use crate::audit::outcome::Outcome;
use crate::audit::record::CallRecord;

/// For each kind of refusal, in each second of the clock.
const WRITTEN_SINGLY: u32 = 20;
/// Only a long failure of the disk gathers this many. Further callers are then counted unnamed.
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
    /// Gives a refusal back if it is to have a record of its own.
    pub(super) fn admit(&mut self, now: Timestamp, refusal: CallRecord) -> Option<CallRecord> {
        let flood = self.of(now, &refusal);
        if flood.written < WRITTEN_SINGLY {
            flood.written += 1;
            return Some(refusal);
        }
        flood.fold(refusal);
        None
    }

    /// Counts a refusal that cannot be written now.
    pub(super) fn keep(&mut self, now: Timestamp, mut refusal: CallRecord) {
        refusal.who.caller.take_if(|_| self.kinds.len() >= MAX_KINDS);
        self.of(now, &refusal).fold(refusal);
    }

    /// The last instant of the second that is being counted.
    pub(super) fn end(&self) -> Timestamp {
        Timestamp::UNIX_EPOCH + SignedDuration::new(self.second, 999_999_000)
    }

    pub(super) fn is_over(&self, now: Timestamp) -> bool {
        !self.kinds.is_empty() && now.as_second() != self.second
    }

    pub(super) fn take(&mut self) -> impl Iterator<Item = CallRecord> + use<> {
        std::mem::take(&mut self.kinds).into_values().filter_map(|flood| flood.folded)
    }

    fn of(&mut self, now: Timestamp, CallRecord { who, outcome, .. }: &CallRecord) -> &mut Flood {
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
