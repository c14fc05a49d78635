//! What comes between a configuration and a running pipeline, for a command and a service alike.

use std::io::Write;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::audit::{AuditKey, Event, Files, Sink, Stream, Trail};
use crate::config::{Config, Destination, Syncing};
use crate::manifest;
use crate::pipeline::Pipeline;
use crate::state::StateDir;
use crate::tool::{Catalog, Sources};

pub(crate) struct Startup {
    pub(crate) catalog: Catalog,
    pub(crate) config: Arc<Config>,
    pub(crate) state: StateDir,
}

/// A trail whose run is yet to start.
pub(crate) struct Prepared {
    key: AuditKey,
    sink: Box<dyn Sink>,
    place: String,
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

    /// Gets the trail's key and its destination ready. `stdout` is asked for only if it is that.
    pub(crate) fn prepare_trail<W: Write + Send + 'static>(
        &self,
        stdout: impl FnOnce() -> Result<W>,
    ) -> Result<Prepared> {
        let configured = self.configured_key()?;
        let (sink, place): (Box<dyn Sink>, _) = match self.config.audit.to {
            Destination::Files => {
                self.state.create()?;
                let files = Files::beneath(self.state.trail(), self.config.audit.sync);
                (Box::new(files), self.state.trail().display().to_string())
            }
            Destination::Stdout => (Box::new(Stream::to(stdout()?)), "standard output".into()),
        };
        let key = if let Some(key) = configured {
            key
        } else {
            let path = self.state.audit_key();
            if self.config.audit.to == Destination::Stdout {
                tracing::warn!(
                    ?path,
                    "the trail can be verified only with this key; keep it, or set `audit.key`"
                );
                self.state.create()?;
            }
            AuditKey::load_or_create(&path, self.state.has_records())?
        };
        Ok(Prepared { key, sink, place })
    }

    /// Records an operator's act, in a run of its own. The act must wait for this to succeed.
    pub(crate) fn record_in_files(&self, key: AuditKey, act: Event) -> Result<()> {
        let start = Event::Start {
            gateway: self.catalog.name.clone(),
            version: self.catalog.version.clone(),
            key_id: key.id(),
            manifest: Value::Null,
            reach: Value::Null,
        };
        Trail::record_alone(
            key,
            Box::new(Files::beneath(self.state.trail(), Syncing::Interval)),
            &start,
            act,
        )
    }

    /// Writes the first record of a run.
    pub(crate) fn pipeline(
        self,
        Prepared { key, sink, place }: Prepared,
        sources: Sources,
    ) -> Result<Arc<Pipeline>> {
        let pipeline = Pipeline::start(self.catalog, sources, self.config.limits, key, sink)
            .with_context(|| format!("in {place}"))?;
        tracing::info!(trail = place, "recording every call");
        Ok(Arc::new(pipeline))
    }
}
