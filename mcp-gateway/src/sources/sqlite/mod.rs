//! The `Sqlite` source, which queries an `SQLite` database.

mod connection;

use std::fmt;
use std::num::NonZeroU8;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Instant;

use anyhow::Context;
use rusqlite::Connection;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::bounds::{self, Timeout};
use super::error::SourceError;
use super::sql::{self, Budget, Parameters};
use super::{Reach, ReadOnly};
use crate::config::{Setup, SetupError};

/// A source that opens an `SQLite` file read-only. Another process may write to the file meanwhile.
///
/// ```
/// # use mcp_gateway::{Tenant, ToolError, sources::Sqlite, tool};
/// # #[derive(serde::Deserialize, schemars::JsonSchema)] struct Lookup { id: u32 }
/// #[derive(serde::Deserialize, serde::Serialize, schemars::JsonSchema)]
/// struct Order { id: u32, status: String }
///
/// /// Look up one of the caller's orders.
/// #[tool(read_only)]
/// async fn order(args: Lookup, shop: &Sqlite, tenant: &Tenant) -> Result<Order, ToolError> {
///     let sql = "SELECT id, status FROM orders WHERE id = ?1 AND tenant = ?2";
///     shop.row(sql, (args.id, tenant.as_str())).await?.ok_or_else(|| ToolError::for_model("no such order"))
/// }
/// ```
pub struct Sqlite {
    name: String,
    /// The database file, and the WAL, shared-memory and journal files that existed at set-up.
    files: Vec<PathBuf>,
    timeout: Timeout,
    budget: Budget,
    idle: Arc<Mutex<Vec<Connection>>>,
    /// One permit for each idle connection.
    permits: Arc<Semaphore>,
}

#[derive(Deserialize)]
struct Settings {
    path: PathBuf,
    connections: Option<NonZeroU8>,
    #[serde(default)]
    timeout: Timeout,
    #[serde(default = "bounds::max_rows")]
    max_rows: usize,
    #[serde(default = "bounds::max_bytes")]
    max_bytes: usize,
}

impl Sqlite {
    /// Opens the database configured in `[sources.NAME]`. The settings are `path`, and optionally
    /// `connections`, `timeout`, `max_rows` and `max_bytes`.
    ///
    /// # Errors
    ///
    /// Fails if the settings are invalid, or the file is not a readable database.
    pub fn open(setup: &Setup, name: &str) -> Result<Self, SetupError> {
        let Settings { path, connections, timeout, max_rows, max_bytes } = setup.config(name)?;
        let path = setup.path(path);
        let cannot_open =
            || format!("`sources.{name}.path`: cannot open the database {}", path.display());
        let real = path.canonicalize().with_context(cannot_open)?;
        // Open every connection now, because the sandbox would prevent opening the WAL and journal files.
        let idle =
            (0..connections.map_or(4, NonZeroU8::get)).map(|_| connection::open(&real, max_bytes));
        let idle = idle.collect::<Result<Vec<_>, _>>().with_context(cannot_open)?;

        let beside = |suffix| {
            let mut name = real.clone().into_os_string();
            name.push(suffix);
            PathBuf::from(name)
        };
        let files = ["", "-wal", "-shm", "-journal"]
            .into_iter()
            .map(beside)
            .filter(|file| file.exists())
            .collect();
        let permits = Arc::new(Semaphore::new(idle.len()));
        Ok(Self {
            name: name.into(),
            files,
            timeout,
            budget: Budget::new(max_rows, max_bytes),
            idle: Arc::new(Mutex::new(idle)),
            permits,
        })
    }

    /// Runs one statement, with `parameters` bound to `?1`, `?2` and so on. Each row is
    /// deserialised as a `T` by column name.
    ///
    /// # Errors
    ///
    /// Fails if the SQL is not a single read, a row cannot be deserialised as `T`, or a limit is exceeded.
    pub async fn rows<T>(
        &self,
        sql: &'static str,
        parameters: impl Parameters,
    ) -> Result<Vec<T>, SourceError>
    where
        T: DeserializeOwned + Send + 'static,
    {
        let values = parameters.values();
        let budget = self.budget;
        let read = |deadline: Instant| async move {
            let values = values?;
            let permit = Arc::clone(&self.permits).acquire_owned().await?;
            let mut pooled = PooledConnection::from(&self.idle, permit);
            let stop_on_drop = StopOnDrop::default();
            let is_stopped = Arc::clone(&stop_on_drop.0);
            let must_stop =
                move || is_stopped.load(Ordering::Relaxed) || Instant::now() >= deadline;
            tokio::task::spawn_blocking(move || {
                connection::query(pooled.connection(), sql, values, budget, must_stop)
            })
            .await?
        };
        self.timeout.bound(&self.name, read).await
    }

    /// Runs a query that returns at most one row, in the same way as [`rows`](Self::rows).
    ///
    /// # Errors
    ///
    /// Fails if [`rows`](Self::rows) does, or if the query returns more than one row.
    pub async fn row<T>(
        &self,
        sql: &'static str,
        parameters: impl Parameters,
    ) -> Result<Option<T>, SourceError>
    where
        T: DeserializeOwned + Send + 'static,
    {
        sql::at_most_one(self.rows(sql, parameters).await?).map_err(|cause| cause.of(&self.name))
    }
}

/// A guard that interrupts the query when the call is cancelled or times out.
#[derive(Default)]
struct StopOnDrop(Arc<AtomicBool>);

impl Drop for StopOnDrop {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

/// A connection that returns to the pool even after a panic, since no replacement could be opened.
struct PooledConnection {
    connection: Option<Connection>,
    idle: Arc<Mutex<Vec<Connection>>>,
    _permit: OwnedSemaphorePermit,
}

impl PooledConnection {
    fn from(idle: &Arc<Mutex<Vec<Connection>>>, permit: OwnedSemaphorePermit) -> Self {
        let connection = idle.lock().unwrap_or_else(PoisonError::into_inner).pop();
        Self { connection, idle: Arc::clone(idle), _permit: permit }
    }

    fn connection(&mut self) -> &mut Connection {
        self.connection.as_mut().expect("there is a connection for each permit")
    }
}

impl Drop for PooledConnection {
    fn drop(&mut self) {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner).extend(self.connection.take());
    }
}

impl ReadOnly for Sqlite {
    fn reach(&self) -> Reach {
        self.files.iter().fold(Reach::none(), Reach::read)
    }
}

impl fmt::Debug for Sqlite {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Sqlite").field("name", &self.name).finish_non_exhaustive()
    }
}
