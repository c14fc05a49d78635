//! Limits the memory that batches use: for calls that wait their turn, and for replies.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

/// The limit on the total bytes of all batches' waiting arguments and unsent replies.
const MAX_TOTAL_BYTES: usize = 128 << 20;
/// The size that a reply may always reach, so that clients that do not read cannot block a small batch.
const SMALL_REPLY: usize = 64 << 10;
/// The memory that a batch's parsed arguments may always take, which is the size of the largest request.
const SMALL_ARGUMENTS: usize = 1 << 20;

/// The total number of bytes that batches use.
#[derive(Debug, Default, Clone)]
pub(super) struct MemoryInUse(Arc<AtomicUsize>);

/// One batch's share of `MemoryInUse`, which is released on drop.
#[derive(Debug)]
pub(super) struct Reservation {
    total: MemoryInUse,
    bytes: usize,
}

impl MemoryInUse {
    /// Reserves the memory of arguments that wait their turn. Returns `None` if there is no room.
    pub(super) fn reserve_arguments(&self, bytes: usize) -> Option<Reservation> {
        let bytes = bytes.saturating_sub(SMALL_ARGUMENTS);
        let in_use = self.0.fetch_add(bytes, Ordering::Relaxed);
        let reservation = Reservation { total: self.clone(), bytes };
        (bytes == 0 || in_use < MAX_TOTAL_BYTES).then_some(reservation)
    }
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
            || self.reservation.total.0.load(Ordering::Relaxed) < MAX_TOTAL_BYTES
    }

    pub(super) fn add(&mut self, member: &str) {
        self.json.extend([if self.json.is_empty() { "[" } else { "," }, member]);
        self.reservation.total.0.fetch_add(member.len(), Ordering::Relaxed);
        self.reservation.bytes += member.len();
    }

    /// Returns the reply's JSON and its reservation, or `None` if no member of the batch had a response.
    pub(super) fn finish(self) -> Option<(String, Reservation)> {
        (!self.json.is_empty()).then(|| (self.json + "]", self.reservation))
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.total.0.fetch_sub(self.bytes, Ordering::Relaxed);
    }
}
