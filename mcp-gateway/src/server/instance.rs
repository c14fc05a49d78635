//! An installed gateway: its tools, its configuration and its state directory.

use std::sync::Arc;

use anyhow::{Context, Result};
use serde_json::Value;

use crate::audit::{AuditKey, Event, Files, Trail};
use crate::config::{Config, StateDir, Syncing};
use crate::tool::Catalog;

/// The installed gateway that every command operates on, whether or not the command runs tools.
pub(crate) struct Instance {
    pub(crate) catalog: Catalog,
    pub(crate) config: Arc<Config>,
    /// The state directory, or `None` in the test kit and for a user with no home directory.
    pub(crate) state_dir: Option<StateDir>,
}

impl Instance {
    pub(crate) fn new(mut catalog: Catalog, config: Config, state_dir: Option<StateDir>) -> Self {
        if config.portable_names {
            catalog.list_portable_names();
        }
        Self { catalog, config: Arc::new(config), state_dir }
    }

    pub(crate) fn state(&self) -> Result<&StateDir> {
        self.state_dir
            .as_ref()
            .context("this user has no home directory to keep state in; pass --state-dir")
    }

    pub(crate) fn configured_key(&self) -> Result<Option<AuditKey>> {
        let key = self.config.audit_key()?.map(|key| AuditKey::from_text(&key));
        key.transpose().context("`audit.key`").with_context(|| self.config.place())
    }

    /// Returns the configured audit key or else the state directory's key, which is created on first use.
    pub(crate) fn writing_key(&self) -> Result<AuditKey> {
        if let Some(key) = self.configured_key()? {
            return Ok(key);
        }
        let state = self.state()?;
        state.create()?;
        AuditKey::load_or_create(&state.audit_key(), state.has_records())
    }

    /// Returns the audit key for a trail on standard output. The key must be configured, because a
    /// generated one would be lost with the gateway's container.
    pub(crate) fn stream_key(&self) -> Result<AuditKey> {
        let earlier_key = self.state()?.audit_key();
        self.configured_key()?.with_context(|| {
            format!(
                "{}: `audit.to = \"stdout\"` needs `audit.key`, or the trail could never be verified; \
                 set `audit.key = \"${{file:PATH}}\"`. For PATH, use the key file of earlier runs ({}), \
                 or a new file with the output of `openssl rand -hex 32`",
                self.config.place(),
                earlier_key.display()
            )
        })
    }

    /// Records an operator's action in a run of its own. Perform the action only after this succeeds.
    pub(crate) fn record_in_files(&self, key: AuditKey, act: Event) -> Result<()> {
        let start = Event::Start {
            gateway: self.catalog.name.clone(),
            version: self.catalog.version.clone(),
            key_id: key.id(),
            manifest: Value::Null,
            reach: Value::Null,
            sandbox: None,
        };
        Trail::record_operator_action(
            key,
            Box::new(Files::beneath(self.state()?.trail(), Syncing::Interval)?),
            &start,
            act,
        )
    }
}
