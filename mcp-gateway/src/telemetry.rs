//! The diagnostic log, on standard error.

use std::backtrace::{Backtrace, BacktraceStatus};
use std::num::NonZeroU32;
use std::sync::atomic::{AtomicU64, Ordering};

use anyhow::{Context, Result};
use governor::{DefaultDirectRateLimiter, Quota, RateLimiter};
use tracing::Level;
use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::prelude::*;

use crate::audit::checkpoint;

/// What a command logs, unless `RUST_LOG` says otherwise.
#[derive(Clone, Copy)]
pub(crate) enum Verbosity {
    Warnings,
    WarningsAndCheckpoints,
    Information,
}

/// A subscriber that the author set up earlier stays.
pub(crate) fn init(verbosity: Verbosity) -> Result<()> {
    let (level, checkpoints) = match verbosity {
        Verbosity::Warnings => (Level::WARN, Level::WARN),
        Verbosity::WarningsAndCheckpoints => (Level::WARN, Level::INFO),
        Verbosity::Information => (Level::INFO, Level::INFO),
    };
    let asked: Targets = match std::env::var("RUST_LOG") {
        Ok(directives) if !directives.is_empty() => {
            directives.parse().context("RUST_LOG is not like `info` or `warn,my_tools=debug`")?
        }
        _ => Targets::new(),
    };
    // A filter meant for another program must hide neither why tools fail nor the checkpoints.
    let filter = Targets::new()
        .with_default(asked.default_level().unwrap_or(level.into()))
        .with_target(checkpoint::LOG_TARGET, checkpoints)
        // `Upstream`'s client narrates each call, and its failures are logged as the tool's.
        .with_target("rmcp", LevelFilter::OFF)
        .with_targets(asked);
    let lines = tracing_subscriber::fmt::layer().with_writer(std::io::stderr).with_target(false);
    if tracing_subscriber::registry().with(lines).with(filter).try_init().is_ok() {
        log_panics();
    }
    Ok(())
}

/// Keeps strangers from filling the log: 20 lines at once, and then one in every 3 s.
pub(crate) struct Throttle {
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
    pub(crate) fn admit(&self) -> Option<u64> {
        if self.allowance.check().is_ok() {
            return Some(self.unlogged.swap(0, Ordering::Relaxed));
        }
        self.unlogged.fetch_add(1, Ordering::Relaxed);
        None
    }
}

/// Logs why a tool failed to where the test runner shows it. A test's own subscriber stays.
pub(crate) fn init_for_tests() {
    let _ = tracing_subscriber::fmt().with_test_writer().with_max_level(Level::WARN).try_init();
}

/// The default hook prints the message raw, and it may hold a caller's text.
fn log_panics() {
    std::panic::set_hook(Box::new(|panic| {
        let cause = panic.payload_as_str().unwrap_or("(not text)");
        let at = panic.location().map(ToString::to_string).unwrap_or_default();
        match Backtrace::capture() {
            trace if trace.status() == BacktraceStatus::Captured => {
                tracing::error!(%at, ?cause, %trace, "panic");
            }
            _ => tracing::error!(%at, ?cause, "panic"),
        }
    }));
}
