//! Brings up the pipeline for a command that runs tools, and takes it down cleanly.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use tokio::runtime::{Builder, Handle, Runtime};

use crate::audit::{AuditKey, Files};
use crate::config::Config;
use crate::pipeline::Pipeline;
use crate::setup::{Setup, SetupError};
use crate::state::StateDir;
use crate::tool::Catalog;
use crate::tool::Sources;

/// Blocking threads for what tools start themselves, such as name resolution.
const SPARE_BLOCKING_THREADS: usize = 512;
/// How long a stuck thread may hold up the exit.
const SHUT_DOWN_WITHIN: Duration = Duration::from_secs(1);

/// The author's set-up, with the type of its sources erased.
pub(crate) type SetUp<'a> = Box<dyn FnOnce(&Setup, &Runtime) -> Result<Sources, SetupError> + 'a>;

pub(super) struct Launch<'a> {
    pub(super) catalog: Catalog,
    pub(super) set_up: SetUp<'a>,
    pub(super) config: Arc<Config>,
    pub(super) state: StateDir,
}

impl Launch<'_> {
    /// Runs `work` between the first and the last record of a run.
    pub(super) fn run<T>(self, work: impl AsyncFnOnce(Arc<Pipeline>) -> Result<T>) -> Result<T> {
        let Self { catalog, set_up, config, state } = self;
        ensure!(
            Handle::try_current().is_err(),
            "a gateway starts its own runtime; call `run` from a plain `fn main`, without `#[tokio::main]`"
        );
        state.create()?;
        let key = match config.audit_key()? {
            Some(key) => {
                AuditKey::from_text(&key).context("`audit.key`").with_context(|| config.place())?
            }
            None => AuditKey::load_or_create(&state.audit_key())?,
        };

        // It stays alive for the tasks that sources start, such as a pool's upkeep.
        let set_up_runtime = Builder::new_multi_thread()
            .worker_threads(1)
            .thread_name("set-up")
            .enable_all()
            .build()?;
        let setup = Setup::new(Arc::clone(&config));
        let sources = set_up(&setup, &set_up_runtime).map_err(|error| anyhow!("{error}"));
        let result = sources.and_then(|sources| {
            setup.refuse_unread_tables()?;
            let runtime = serving_runtime(&catalog)?;
            let pipeline = Pipeline::start(
                catalog,
                sources,
                config.calls_per_minute(),
                key,
                Files::beneath(state.trail()),
            )
            .with_context(|| format!("in {}", state.trail().display()))?;
            let pipeline = Arc::new(pipeline);
            tracing::info!(trail = ?state.trail(), "recording every call");

            let result = runtime.block_on(work(Arc::clone(&pipeline)));
            // This drops the calls still in flight, each of which records that it was cancelled.
            runtime.shutdown_timeout(SHUT_DOWN_WITHIN);
            let stopped =
                pipeline.trail.stop().map_err(|_| anyhow!("the audit trail could not be closed"));
            // A source may need its runtime in order to close.
            let _inside = set_up_runtime.enter();
            drop(pipeline);
            result.and_then(|value| stopped.map(|()| value))
        });
        set_up_runtime.shutdown_timeout(SHUT_DOWN_WITHIN);
        result
    }
}

/// It has a thread for every slot of every plain `fn`, so that one tool never waits for another's.
fn serving_runtime(catalog: &Catalog) -> Result<Runtime> {
    let slots: usize =
        catalog.tools().filter(|tool| tool.is_blocking()).map(|tool| tool.concurrency).sum();
    Ok(Builder::new_multi_thread()
        .max_blocking_threads(slots + SPARE_BLOCKING_THREADS)
        .enable_all()
        .build()?)
}
