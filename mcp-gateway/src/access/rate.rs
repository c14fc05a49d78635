//! The per-caller rate limit.

use std::net::IpAddr;
use std::num::NonZeroU32;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use governor::clock::Clock;
use governor::{DefaultKeyedRateLimiter, Quota, RateLimiter};

use super::caller::Origin;

/// After this many checks, callers whose allowance has refilled are forgotten.
const SWEEP_EVERY: u32 = 1 << 14;

pub(crate) struct RateLimit {
    /// Callers who share a secret, or have none, are told apart by address.
    limiter: DefaultKeyedRateLimiter<Option<IpAddr>>,
    checks: AtomicU32,
}

impl RateLimit {
    pub(crate) fn per_minute(calls: NonZeroU32) -> Self {
        Self { limiter: RateLimiter::keyed(Quota::per_minute(calls)), checks: AtomicU32::new(0) }
    }

    /// Counts a call, or says how long until one is allowed.
    pub(crate) fn admit(&self, origin: Origin) -> Result<(), Duration> {
        if self.checks.fetch_add(1, Ordering::Relaxed).is_multiple_of(SWEEP_EVERY) {
            self.limiter.retain_recent();
        }
        self.limiter
            .check_key(&origin.peer)
            .map_err(|wait| wait.wait_time_from(self.limiter.clock().now()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::access::Transport;

    #[test]
    fn one_callers_limit_is_not_anothers() {
        let limit = RateLimit::per_minute(NonZeroU32::MIN);
        let from = |last| Origin {
            peer: Some([127, 0, 0, last].into()),
            ..Origin::local(Transport::Http)
        };
        assert!(limit.admit(from(1)).is_ok());
        assert!(limit.admit(from(1)).is_err());
        assert!(limit.admit(from(2)).is_ok());
    }
}
