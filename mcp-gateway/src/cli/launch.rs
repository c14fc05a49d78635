//! Brings up the sources and the pipeline for a command, and takes them down cleanly.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, anyhow, ensure};
use tokio::runtime::{Builder, Handle, Runtime};

use crate::config::{Setup, SetupError};
use crate::sandbox::Sandbox;
use crate::server::pipeline::Pipeline;
use crate::server::startup::{Prepared, Startup};
use crate::tool::{Catalog, Sources};

/// Blocking threads for what tools start themselves, such as name resolution.
const SPARE_BLOCKING_THREADS: usize = 512;
/// How long a stuck thread may hold up the exit.
const SHUT_DOWN_WITHIN: Duration = Duration::from_secs(1);

/// The author's set-up, with the type of its sources erased.
pub(crate) type SetUp<'a> = Box<dyn FnOnce(&Setup, &Runtime) -> Result<Sources, SetupError> + 'a>;

pub(super) struct Launch<'a> {
    pub(super) startup: Startup,
    pub(super) set_up: SetUp<'a>,
    pub(super) is_for_stdio: bool,
}

impl Launch<'_> {
    /// Runs `work` within the sandbox, between the first and the last record of a run.
    pub(super) fn run<T: Send>(
        self,
        prepared: Prepared,
        work: impl AsyncFnOnce(Arc<Pipeline>) -> Result<T> + Send,
    ) -> Result<T> {
        self.with_sources(|mut startup, sources| {
            let sandbox = Sandbox::plan(startup.config.sandbox, &startup.bind_sources(&sources)?)?;
            let mut runtime = serving_runtime(&startup.catalog);
            let pipeline = startup.pipeline(prepared, sources, &sandbox)?;
            let result = sandbox.run(|| {
                let runtime = runtime.build()?;
                let result = runtime.block_on(async {
                    #[cfg(unix)]
                    super::signals::outlive_file_size_limit()?;
                    work(Arc::clone(&pipeline)).await
                });
                // This drops the calls still in flight, each of which records that it was cancelled.
                runtime.shutdown_timeout(SHUT_DOWN_WITHIN);
                result
            });
            let stopped =
                pipeline.trail.stop().map_err(|_| anyhow!("the audit trail could not be closed"));
            result.and_then(|value| stopped.map(|()| value))
        })
    }

    /// Runs the set-up, unless the tools differ from those that were approved, and then `work`.
    pub(super) fn with_sources<T>(
        self,
        work: impl FnOnce(Startup, Sources) -> Result<T>,
    ) -> Result<T> {
        self.startup.check_manifest()?;
        // The runtime stays alive for the tasks that sources start, such as a pool's upkeep.
        on_set_up_runtime(|runtime| {
            let setup =
                Setup::new(Arc::clone(&self.startup.config), Some(self.startup.state.clone()))
                    .for_stdio(self.is_for_stdio);
            let sources = (self.set_up)(&setup, runtime).map_err(|error| setup.redacted(&error))?;
            let result = setup
                .refuse_unread_tables()
                .and_then(|()| work(self.startup, Arc::clone(&sources)));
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
    runtime.shutdown_timeout(SHUT_DOWN_WITHIN);
    result
}

/// It has a thread for every slot of every plain `fn`, so that one tool never waits for another's.
fn serving_runtime(catalog: &Catalog) -> Builder {
    let slots: usize =
        catalog.tools().filter(|tool| tool.is_blocking()).map(|tool| tool.concurrency).sum();
    let mut builder = Builder::new_multi_thread();
    // Counted here, since within the sandbox a container's quota cannot be read.
    if std::env::var_os("TOKIO_WORKER_THREADS").is_none() {
        builder.worker_threads(std::thread::available_parallelism().map_or(1, usize::from));
    }
    builder.max_blocking_threads(slots + SPARE_BLOCKING_THREADS).enable_all();
    builder
}
