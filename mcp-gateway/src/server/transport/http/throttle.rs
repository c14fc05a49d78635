//! A bound on the lines that a stranger's requests add to the log.

use std::num::NonZeroU32;
use std::sync::atomic::{AtomicU64, Ordering};

use governor::{DefaultDirectRateLimiter, Quota, RateLimiter};

/// It admits 20 lines at once, and then one in every 3 s.
pub(super) struct Throttle {
    allowance: DefaultDirectRateLimiter,
    unlogged: AtomicU64,
}

impl Default for Throttle {
    fn default() -> Self {
        let quota = Quota::per_minute(const { NonZeroU32::new(20).unwrap() });
        Self { allowance: RateLimiter::direct(quota), unlogged: AtomicU64::new(0) }
    }
}

impl Throttle {
    /// If a line may be logged, the number that were left out before it.
    pub(super) fn admit(&self) -> Option<u64> {
        if self.allowance.check().is_ok() {
            return Some(self.unlogged.swap(0, Ordering::Relaxed));
        }
        self.unlogged.fetch_add(1, Ordering::Relaxed);
        None
    }
}
