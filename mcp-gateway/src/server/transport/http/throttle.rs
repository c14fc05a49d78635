//! Limits the number of log lines that unauthenticated requests can cause.

use std::num::NonZeroU32;
use std::sync::atomic::{AtomicU64, Ordering};

use governor::{DefaultDirectRateLimiter, Quota, RateLimiter};

/// A rate limiter for log lines, which allows a burst of 20 and then one every 3 s.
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
    /// Returns the number of lines suppressed since the last one logged, or `None` to suppress this line too.
    pub(super) fn admit(&self) -> Option<u64> {
        if self.allowance.check().is_ok() {
            return Some(self.unlogged.swap(0, Ordering::Relaxed));
        }
        self.unlogged.fetch_add(1, Ordering::Relaxed);
        None
    }
}
