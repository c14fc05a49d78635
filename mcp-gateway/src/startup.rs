//! What comes between a configuration and a running pipeline, for a command and a service alike.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};

use crate::audit::{AuditKey, Files};
use crate::config::Config;
use crate::manifest;
use crate::pipeline::Pipeline;
use crate::state::StateDir;
use crate::tool::{Catalog, Sources};

pub(crate) struct Startup {
    pub(crate) catalog: Catalog,
    pub(crate) config: Arc<Config>,
    pub(crate) state: StateDir,
}

impl Startup {
    /// Refuses tools that differ from those that were approved. It comes before any set-up.
    pub(crate) fn check_manifest(&self) -> Result<()> {
        if let Some(file) = self.config.manifest()? {
            let drift = manifest::drift(&self.catalog, &file)?;
            ensure!(drift.is_empty(), "{}\n{}", manifest::verdict(&file), drift.join("\n"));
        }
        Ok(())
    }

    pub(crate) fn configured_key(&self) -> Result<Option<AuditKey>> {
        let key = self.config.audit_key()?.map(|key| AuditKey::from_text(&key));
        key.transpose().context("`audit.key`").with_context(|| self.config.place())
    }

    /// Creates the state directory, and the key unless one is configured.
    pub(crate) fn prepare_state(&self) -> Result<AuditKey> {
        self.state.create()?;
        self.configured_key()?.map_or_else(
            || AuditKey::load_or_create(&self.state.audit_key(), self.state.has_records()),
            Ok,
        )
    }

    /// Writes the first record of a run.
    pub(crate) fn pipeline(self, key: AuditKey, sources: Sources) -> Result<Arc<Pipeline>> {
        let trail = self.state.trail();
        let files = Files::beneath(trail.clone());
        let pipeline = Pipeline::start(self.catalog, sources, self.config.limits, key, files)
            .with_context(|| format!("in {}", trail.display()))?;
        tracing::info!(?trail, "recording every call");
        Ok(Arc::new(pipeline))
    }
}
