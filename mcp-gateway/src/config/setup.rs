//! What the author's set-up is given, and how it fails.

use std::collections::BTreeSet;
use std::error::Error;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use serde::de::DeserializeOwned;

use crate::config::{Config, StateDir};
use crate::util::text;

/// Gives the set-up its part of the configuration.
///
/// ```no_run
/// # use mcp_gateway::{Gateway, Reach, ReadOnly, tools};
/// # struct Handbook(String);
/// # impl ReadOnly for Handbook { fn reach(&self) -> Reach { Reach::none() } }
/// #[derive(serde::Deserialize)]
/// struct Settings { file: std::path::PathBuf }
///
/// Gateway::new("handbook", tools![]).run_with(async |setup| {
///     let settings: Settings = setup.config("handbook")?;
///     Ok((Handbook(std::fs::read_to_string(setup.path(settings.file))?),))
/// });
/// ```
pub struct Setup {
    config: Arc<Config>,
    state: Option<StateDir>,
    is_for_stdio: bool,
    tables_read: Mutex<BTreeSet<String>>,
}

impl Setup {
    pub(crate) fn new(config: Arc<Config>, state: Option<StateDir>) -> Self {
        Self { config, state, is_for_stdio: false, tables_read: Mutex::default() }
    }

    pub(crate) fn for_stdio(self, is_for_stdio: bool) -> Self {
        Self { is_for_stdio, ..self }
    }

    /// Reads `[sources.NAME]`, with its `${env:..}` and `${file:..}` filled in. An absent table
    /// counts as an empty one.
    ///
    /// ```
    /// # use mcp_gateway::{Setup, SetupError};
    /// #[derive(serde::Deserialize)]
    /// struct Billing { url: String }
    ///
    /// fn billing_url(setup: &Setup) -> Result<String, SetupError> {
    ///     Ok(setup.config::<Billing>("billing")?.url)
    /// }
    /// ```
    ///
    /// # Errors
    ///
    /// When the table does not fit `T`, has a key that `T` does not read, or names a secret that is
    /// unset or empty.
    pub fn config<T: DeserializeOwned>(&self, name: &str) -> Result<T, SetupError> {
        self.tables_read().insert(name.into());
        Ok(self.config.source(name)?)
    }

    /// Resolves a path from the configuration: a relative one starts at that file's folder.
    ///
    /// ```
    /// # use mcp_gateway::{Setup, SetupError};
    /// fn prices(setup: &Setup) -> Result<String, SetupError> {
    ///     Ok(std::fs::read_to_string(setup.path("prices.csv"))?)
    /// }
    /// ```
    pub fn path(&self, path: impl AsRef<Path>) -> PathBuf {
        self.config.path(path.as_ref())
    }

    /// The state directory, which may not exist yet; none in a test, or for a user with no home.
    ///
    /// Tools cannot read it, so load what you keep there in the set-up.
    #[must_use]
    pub fn state_dir(&self) -> Option<&Path> {
        self.state.as_ref().map(StateDir::path)
    }

    /// Makes the state directory if it is not there, for a command of your own to keep files in.
    ///
    /// # Errors
    ///
    /// When there is none, or it cannot be made.
    pub fn create_state_dir(&self) -> Result<&Path, SetupError> {
        let state = self.state.as_ref().ok_or("there is no state directory; pass --state-dir")?;
        state.create()?;
        Ok(state.path())
    }

    /// Whether a client has started this process for `stdio`. It gives up on a slow start, so leave
    /// long work to a thread.
    #[must_use]
    pub fn is_for_stdio(&self) -> bool {
        self.is_for_stdio
    }

    #[cfg(any(feature = "http", feature = "postgres", feature = "upstream"))]
    pub(crate) fn whole_config(&self) -> &Config {
        &self.config
    }

    /// The error as it may be shown. A client library's own message may quote its settings.
    pub(crate) fn redacted(&self, error: &SetupError) -> anyhow::Error {
        anyhow::anyhow!(self.config.secrets().redact(&error.to_string()))
    }

    /// A table that nothing reads is most likely misspelt, and its source is running on defaults.
    pub(crate) fn refuse_unread_tables(&self) -> anyhow::Result<()> {
        let read = self.tables_read();
        let Some(unread) = self.config.source_names().find(|name| !read.contains(*name)) else {
            return Ok(());
        };
        let known: Vec<_> = read.iter().map(|name| format!("[sources.{name}]")).collect();
        let fix = if known.is_empty() {
            "remove it".into()
        } else {
            format!("this gateway reads {}", known.join(", "))
        };
        anyhow::bail!("{}: nothing reads [sources.{unread}]; {fix}", self.config.place())
    }

    fn tables_read(&self) -> MutexGuard<'_, BTreeSet<String>> {
        self.tables_read.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

// The configuration may hold secrets.
impl fmt::Debug for Setup {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Setup").finish_non_exhaustive()
    }
}

/// Why a set-up failed. `?` makes one from any error, or from a string, and start-up stops with
/// its whole chain of causes.
///
/// ```
/// # use mcp_gateway::SetupError;
/// fn port(text: &str) -> Result<u16, SetupError> {
///     Ok(text.strip_prefix(':').ok_or("a port starts with a colon")?.parse()?)
/// }
/// ```
#[derive(Debug)]
pub struct SetupError(Box<dyn Error + Send + Sync>);

impl<E: Into<Box<dyn Error + Send + Sync>>> From<E> for SetupError {
    fn from(error: E) -> Self {
        Self(error.into())
    }
}

impl fmt::Display for SetupError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&text::causes(&*self.0))
    }
}
