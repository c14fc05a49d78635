//! The diagnostic log, on standard error.

use std::backtrace::{Backtrace, BacktraceStatus};
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Result};
use tracing::Level;
use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::prelude::*;

use crate::audit::checkpoint;
use crate::config::LogFormat;

/// The target of what the operator is told whatever the filter, such as where the server listens.
pub(crate) const OPERATOR_TARGET: &str = "told";

static IS_JSON: AtomicBool = AtomicBool::new(false);

/// What a command logs, unless `RUST_LOG` says otherwise.
#[derive(Clone, Copy)]
pub(crate) enum Verbosity {
    Warnings,
    WarningsAndCheckpoints,
    Information,
}

/// A subscriber that the author set up earlier stays.
pub(crate) fn init(verbosity: Verbosity, format: LogFormat) -> Result<()> {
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
        .with_target("opentelemetry", Level::WARN)
        .with_target(OPERATOR_TARGET, Level::INFO)
        .with_targets(asked);
    let lines = tracing_subscriber::fmt::layer().with_writer(std::io::stderr);
    let lines = match format {
        LogFormat::Text => lines.with_target(false).boxed(),
        LogFormat::Json => lines.json().with_span_list(false).boxed(),
    };
    if tracing_subscriber::registry().with(lines).with(filter).try_init().is_ok() {
        IS_JSON.store(format == LogFormat::Json, Ordering::Relaxed);
        log_panics();
    }
    Ok(())
}

/// Whether a line of plain text would be out of place on standard error.
pub(crate) fn is_json() -> bool {
    IS_JSON.load(Ordering::Relaxed)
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
                tracing::error!(%at, cause, %trace, "panic");
            }
            _ => tracing::error!(%at, cause, "panic"),
        }
    }));
}
