//! Runs a command's gateway with its runtimes and sandbox, and stops it cleanly.

use std::num::NonZeroUsize;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use futures_util::future::LocalBoxFuture;
use tokio::runtime::{Builder, Handle, Runtime};

use crate::config::{Setup, SetupError};
use crate::server::instance::Instance;
use crate::server::pipeline::Pipeline;
use crate::server::startup::{self, Prepared, Purpose};
use crate::tool::{Catalog, Sources, threads};

/// The number of extra blocking threads for work that tools start themselves, such as name resolution.
const SPARE_BLOCKING_THREADS: usize = 512;
/// The longest time that a runtime's shutdown waits for a stuck thread.
const SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(1);

/// The author's set-up function, with the type of its sources erased.
pub(crate) type SetUp<'a> =
    Box<dyn FnOnce(Arc<Setup>) -> LocalBoxFuture<'a, Result<Sources, SetupError>> + 'a>;

pub(super) struct Launch<'a> {
    pub(super) instance: Instance,
    pub(super) set_up: SetUp<'a>,
}

impl Launch<'_> {
    /// Runs `work` inside the sandbox, between the first and last audit records of a run.
    pub(super) fn run<T: Send>(
        self,
        purpose: Purpose<'_>,
        work: impl AsyncFnOnce(Arc<Pipeline>) -> Result<T> + Send,
    ) -> Result<T> {
        self.prepare(purpose, |prepared| {
            let mut runtime = serving_runtime(&prepared.instance.catalog)?;
            let sandbox = prepared.sandbox.clone();
            let pipeline = prepared.start()?;
            let result = sandbox.run(|| {
                let runtime = runtime.build()?;
                runtime.spawn(keep_a_timer_near());
                let result = runtime.block_on(async {
                    #[cfg(unix)]
                    super::signals::ignore_file_size_signal()?;
                    work(Arc::clone(&pipeline)).await
                });
                // Shutting down drops the calls still in flight, and each is recorded as cancelled.
                runtime.shutdown_timeout(SHUTDOWN_TIMEOUT);
                result
            });
            let stopped =
                pipeline.trail.stop().map_err(|_| anyhow!("the audit trail could not be closed"));
            result.and_then(|value| stopped.map(|()| value))
        })
    }

    /// Runs the start-up sequence, and then `work`.
    pub(super) fn prepare<T>(
        self,
        purpose: Purpose<'_>,
        work: impl FnOnce(Prepared) -> Result<T>,
    ) -> Result<T> {
        worker_threads()?;
        threads::guard_the_process();
        // The set-up runtime outlives `work`, because sources run tasks on it, such as pool maintenance.
        on_set_up_runtime(|runtime| {
            // A source may block as it is dropped, so the last reference must not be within `block_on`.
            let mut sources = None;
            let set_up = |setup| async {
                let opened = (self.set_up)(setup).await?;
                Ok(Arc::clone(sources.insert(opened)))
            };
            let prepared = runtime.block_on(startup::prepare(self.instance, purpose, set_up));
            let result = prepared.and_then(work);
            // A source may need its runtime in order to close.
            let _inside = runtime.enter();
            drop(sources);
            result
        })
    }
}

pub(super) fn on_set_up_runtime<T>(work: impl FnOnce(&Runtime) -> Result<T>) -> Result<T> {
    ensure!(
        Handle::try_current().is_err(),
        "a gateway starts its own runtime; call `run` from a plain `fn main`, without `#[tokio::main]`, or use `into_service`"
    );
    let runtime =
        Builder::new_multi_thread().worker_threads(1).thread_name("set-up").enable_all().build()?;
    let result = work(&runtime);
    runtime.shutdown_timeout(SHUTDOWN_TIMEOUT);
    result
}

/// Configures the runtime that serves calls. Every concurrency slot of every blocking tool gets a
/// thread, so that one tool never waits for another's threads.
fn serving_runtime(catalog: &Catalog) -> Result<Builder> {
    let slots: usize =
        catalog.tools().filter(|tool| tool.is_blocking()).map(|tool| tool.concurrency).sum();
    let mut builder = Builder::new_multi_thread();
    builder.worker_threads(worker_threads()?.get());
    builder.max_blocking_threads(slots + SPARE_BLOCKING_THREADS).enable_all();
    Ok(builder)
}

/// Tokio wakes a sleeping worker for each timer that is due before all others, as a lone call's timeouts would be.
async fn keep_a_timer_near() {
    loop {
        tokio::time::sleep(Duration::from_secs(1)).await;
    }
}

/// Returns the number of threads that serve. A container's CPU quota cannot be read inside the sandbox.
fn worker_threads() -> Result<NonZeroUsize> {
    let Some(count) = std::env::var_os("TOKIO_WORKER_THREADS") else {
        return Ok(std::thread::available_parallelism().unwrap_or(NonZeroUsize::MIN));
    };
    let count = count.to_str().and_then(|count| count.parse().ok());
    count.context("TOKIO_WORKER_THREADS must be a whole number from 1")
}
