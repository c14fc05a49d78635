//! Joins the replies to a batch, within a limit on the memory that all such replies use.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

/// The most bytes in all replies to batches that are being built or sent.
const MAX_REPLIES: usize = 128 << 20;
/// A reply may always grow to this size, so clients that do not read cannot block a small batch.
const SMALL_REPLY: usize = 64 << 10;

/// The number of bytes in all replies to batches.
#[derive(Debug, Default, Clone)]
pub(super) struct MemoryInUse(Arc<AtomicUsize>);

/// One reply's bytes, which are released when this is dropped.
#[derive(Debug)]
pub(super) struct Reservation {
    total: MemoryInUse,
    bytes: usize,
}

pub(super) struct Reply {
    json: String,
    reservation: Reservation,
}

impl Reply {
    pub(super) fn within(total: &MemoryInUse) -> Self {
        Self { json: String::new(), reservation: Reservation { total: total.clone(), bytes: 0 } }
    }

    pub(super) fn has_room(&self) -> bool {
        self.json.len() < SMALL_REPLY
            || self.reservation.total.0.load(Ordering::Relaxed) < MAX_REPLIES
    }

    pub(super) fn add(&mut self, member: &str) {
        self.json.extend([if self.json.is_empty() { "[" } else { "," }, member]);
        self.reservation.total.0.fetch_add(member.len(), Ordering::Relaxed);
        self.reservation.bytes += member.len();
    }

    /// Returns `None` if no member had an answer.
    pub(super) fn finish(self) -> Option<(String, Reservation)> {
        (!self.json.is_empty()).then(|| (self.json + "]", self.reservation))
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.total.0.fetch_sub(self.bytes, Ordering::Relaxed);
    }
}
