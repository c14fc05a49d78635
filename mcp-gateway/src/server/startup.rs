//! What comes between a configuration and a running pipeline, for a command and a service alike.

use std::collections::BTreeSet;
use std::io::Write;
use std::net::{SocketAddr, TcpListener};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::access::{Authenticator, SharedLimit};
use crate::audit::{AuditKey, Event, Files, Sink, Stream, Trail};
use crate::config::{Config, Destination, StateDir, Syncing};
use crate::sandbox::{self, Sandbox};
use crate::server::pipeline::Pipeline;
use crate::sources::Reach;
use crate::telemetry::{self, Spans};
use crate::tool::{Catalog, Sources, manifest};
use crate::util::net::listen;
use crate::util::text;

pub(crate) struct Startup {
    pub(crate) catalog: Catalog,
    pub(crate) config: Arc<Config>,
    pub(crate) state: StateDir,
}

/// What a pipeline needs beside its sources. Its run is yet to start.
pub(crate) struct Prepared {
    key: AuditKey,
    sink: Box<dyn Sink>,
    place: String,
    shared_limit: Option<SharedLimit>,
    metrics: Option<TcpListener>,
}

impl Prepared {
    fn new(key: AuditKey, sink: impl Sink + 'static, place: String) -> Self {
        Self { key, sink: Box::new(sink), place, shared_limit: None, metrics: None }
    }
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

    /// The configured key, or else the state directory's, which is made if there is none.
    pub(crate) fn writing_key(&self) -> Result<AuditKey> {
        if let Some(key) = self.configured_key()? {
            return Ok(key);
        }
        self.state.create()?;
        AuditKey::load_or_create(&self.state.audit_key(), self.state.has_records())
    }

    /// The key for a trail on standard output. A key that the gateway made would be lost with its container.
    pub(crate) fn stream_key(&self) -> Result<AuditKey> {
        self.configured_key()?.with_context(|| {
            format!(
                "{}: `audit.to = \"stdout\"` needs `audit.key`, or the trail could never be verified; \
                 set `audit.key = \"${{file:PATH}}\"`, to the file that earlier runs used, {}, \
                 or to a new one from `openssl rand -hex 32`",
                self.config.place(),
                self.state.audit_key().display()
            )
        })
    }

    pub(crate) fn shared_limit(&self) -> Result<Option<SharedLimit>> {
        let start = |url: String| {
            SharedLimit::start(&url, &self.catalog.name, self.config.limits.calls_per_minute)
        };
        self.config
            .redis()?
            .map(start)
            .transpose()
            .context("`limits.redis`")
            .with_context(|| self.config.place())
    }

    pub(crate) fn metrics_address(&self) -> Result<Option<SocketAddr>> {
        let address = self.config.metrics()?.map(|text| listen::address(&text, "127.0.0.1:9812"));
        address.transpose().context("`telemetry.metrics`").with_context(|| self.config.place())
    }

    pub(crate) fn spans(&self) -> Result<Option<Spans>> {
        let Catalog { name, version, .. } = &self.catalog;
        let spans = self
            .config
            .traces()?
            .map(|url| Spans::start(&url, name, version, self.config.secrets()));
        spans.transpose().context("`telemetry.traces`").with_context(|| self.config.place())
    }

    /// For a process that serves one local caller, and leaves its standard output to that caller.
    pub(crate) fn prepare_local(&self) -> Result<Prepared> {
        ensure!(
            self.config.audit.to == Destination::Files,
            "`audit.to = \"stdout\"` is for `serve` alone, since this command's standard output \
             goes to its caller; give it a configuration with `audit.to = \"files\"`"
        );
        self.prepare_files()
    }

    /// For a process that serves HTTP. `stdout` is asked for only if the trail goes there.
    pub(crate) fn prepare_server<W: Write + Send + 'static>(
        &self,
        authenticator: &Authenticator,
        stdout: impl FnOnce() -> Result<W>,
    ) -> Result<Prepared> {
        let bind = |address| {
            listen::bind(address).with_context(|| {
                format!("cannot listen on {address}; give `telemetry.metrics` another address")
            })
        };
        let (shared_limit, metrics) =
            (self.shared_limit()?, self.metrics_address()?.map(bind).transpose()?);
        let prepared = match self.config.audit.to {
            Destination::Files => self.prepare_files()?,
            Destination::Stdout => {
                Prepared::new(self.stream_key()?, Stream::to(stdout()?), "standard output".into())
            }
        };
        authenticator.start()?;
        Ok(Prepared { shared_limit, metrics, ..prepared })
    }

    fn prepare_files(&self) -> Result<Prepared> {
        let key = self.writing_key()?;
        self.state.create()?;
        let files = Files::beneath(self.state.trail(), self.config.audit.syncing())?;
        Ok(Prepared::new(key, files, self.state.trail().display().to_string()))
    }

    /// Records an operator's act, in a run of its own. The act must wait for this to succeed.
    pub(crate) fn record_in_files(&self, key: AuditKey, act: Event) -> Result<()> {
        let start = Event::Start {
            gateway: self.catalog.name.clone(),
            version: self.catalog.version.clone(),
            key_id: key.id(),
            manifest: Value::Null,
            reach: Value::Null,
            sandbox: None,
        };
        Trail::record_alone(
            key,
            Box::new(Files::beneath(self.state.trail(), Syncing::Interval)?),
            &start,
            act,
        )
    }

    /// Gives the tools their sources. Returns all that they reach, unless that takes in the gateway's own files.
    pub(crate) fn bind_sources(&mut self, sources: &Sources) -> Result<Reach> {
        self.catalog.bind_sources(sources, &self.config.secrets())?;
        if let Some(hidden) = self.catalog.hidden_from_tenants() {
            tracing::info!("{hidden}");
        }
        let reach = self.catalog.reaches().cloned().fold(Reach::none(), Reach::and);
        let secrets = [
            ("the state directory", Some(self.state.path().into())),
            ("the configuration", self.config.file().map(Into::into)),
            ("the key file", self.config.keys_file()?),
            ("the audit key", self.config.audit_key_file()),
        ];
        let mut secrets: Vec<_> =
            secrets.into_iter().filter_map(|(name, path)| Some((name, path?))).collect();
        secrets.extend(
            self.config.secret_files().iter().map(|file| ("a secret's file", file.clone())),
        );
        sandbox::keep_out_of(&reach, &secrets)?;
        for warning in reach.warnings().iter().collect::<BTreeSet<_>>() {
            tracing::warn!("{}", text::printable_line(warning));
        }
        Ok(reach)
    }

    /// Writes the first record of a run.
    pub(crate) fn pipeline(
        self,
        Prepared { key, sink, place, shared_limit, metrics }: Prepared,
        sources: Sources,
        sandbox: &Sandbox,
    ) -> Result<Arc<Pipeline>> {
        let spans = self.spans()?;
        let mut pipeline = Pipeline::start(
            self.catalog,
            sources,
            sandbox,
            &self.config.limits,
            shared_limit,
            key,
            sink,
        )
        .with_context(|| format!("in {place}"))?;
        tracing::info!(trail = place, "recording every call");
        pipeline.spans = spans;
        if let Some(listener) = metrics {
            tracing::info!("metrics are on http://{}/metrics", listener.local_addr()?);
            let tools = pipeline.catalog.tools().map(|tool| tool.name().into()).collect();
            telemetry::serve_metrics(listener, tools, &pipeline.trail)?;
        }
        Ok(Arc::new(pipeline))
    }
}
