//! A gateway as a tower `Service`, for an application that has a server of its own.

use std::convert::Infallible;
use std::fmt;
use std::net::IpAddr;
use std::path::PathBuf;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use bytes::Bytes;
use futures_util::FutureExt;
use http::request::Parts;
use http::{Request, Response};
use hyper::body::Body;

use crate::config::{Config, Sandboxing, Setup, SetupError, StateDir};
use crate::sandbox::Sandbox;
use crate::server::protocol::Endpoint;
use crate::server::startup::Startup;
use crate::server::transport::http::{Client, Gate, ResponseBody, Routes};
use crate::tool::{Catalog, Sources};

type FindPeer = Arc<dyn Fn(&Parts) -> Option<IpAddr> + Send + Sync>;

/// What a [`GatewayService`] is told in place of a command line.
///
/// ```
/// let options = mcp_gateway::ServiceOptions::new().config("gateway.toml").state_dir("state");
/// ```
#[derive(Clone, Default)]
#[must_use]
pub struct ServiceOptions {
    config: Option<PathBuf>,
    state_dir: Option<PathBuf>,
    find_peer: Option<FindPeer>,
}

impl ServiceOptions {
    /// No configuration file, and the default state directory.
    ///
    /// ```
    /// let options = mcp_gateway::ServiceOptions::new();
    /// ```
    pub fn new() -> Self {
        Self::default()
    }

    /// The TOML configuration, as `--config` takes it. Its `listen` is not used.
    ///
    /// ```
    /// let options = mcp_gateway::ServiceOptions::new().config("/etc/shop/gateway.toml");
    /// ```
    pub fn config(mut self, file: impl Into<PathBuf>) -> Self {
        self.config = Some(file.into());
        self
    }

    /// Where the audit trail and its key are kept, as `--state-dir` takes it.
    ///
    /// ```
    /// let options = mcp_gateway::ServiceOptions::new().state_dir("/var/lib/shop/gateway");
    /// ```
    pub fn state_dir(mut self, folder: impl Into<PathBuf>) -> Self {
        self.state_dir = Some(folder.into());
        self
    }

    /// How to find the address that a request came from, which only your server knows.
    ///
    /// Without it no address is recorded, callers without a key or a token share one rate limit,
    /// and a gateway with no credentials does not start, since it could not keep to loopback.
    ///
    /// ```
    /// use axum::extract::ConnectInfo;
    /// # use std::net::SocketAddr;
    ///
    /// let options = mcp_gateway::ServiceOptions::new()
    ///     .peer(|request| Some(request.extensions.get::<ConnectInfo<SocketAddr>>()?.ip()));
    /// ```
    pub fn peer(mut self, find: impl Fn(&Parts) -> Option<IpAddr> + Send + Sync + 'static) -> Self {
        self.find_peer = Some(Arc::new(find));
        self
    }
}

/// A gateway's HTTP routes, from [`Gateway::into_service`](crate::Gateway::into_service).
///
/// It serves `/mcp`, `/tools` and `/healthz` beneath wherever it is mounted, and MCP at that path
/// itself. The run of its audit trail ends when the last clone is dropped.
///
/// ```no_run
#[doc = include_str!("../../examples/mounted.rs")]
/// ```
#[derive(Clone)]
pub struct GatewayService {
    routes: Arc<Routes>,
    find_peer: Option<FindPeer>,
}

impl GatewayService {
    pub(crate) async fn start<S: Send + Sync + 'static>(
        mut catalog: Catalog,
        ServiceOptions { config, state_dir, find_peer }: ServiceOptions,
        set_up: impl AsyncFnOnce(&Setup) -> Result<S, SetupError>,
    ) -> anyhow::Result<Self> {
        let config = Arc::new(Config::load(config.as_deref())?);
        anyhow::ensure!(
            config.sandbox != Sandboxing::Require,
            "`sandbox = \"require\"`, and a service has none, since its tools run on your threads; use `run_with`"
        );
        if config.portable_names {
            catalog.list_portable_names();
        }
        let state = StateDir::locate(state_dir, &catalog.name)?;
        let mut startup = Startup { catalog, config: Arc::clone(&config), state };
        let gate = Gate::new(&startup)?;
        if find_peer.is_none() {
            let exposure = "without `ServiceOptions::peer` a caller may be beyond loopback";
            gate.authenticator.permit_exposure(exposure)?;
        }
        let prepared = startup.prepare_server(&gate.authenticator, || Ok(std::io::stdout()))?;
        startup.check_manifest()?;

        let setup = Setup::new(config, Some(startup.state.clone()));
        let sources: Sources =
            Arc::new(set_up(&setup).await.map_err(|error| setup.redacted(&error))?);
        setup.refuse_unread_tables()?;
        let sandbox = Sandbox::plan(Sandboxing::Off, &startup.bind_sources(&sources)?)?;
        let endpoint = Endpoint::new(startup.pipeline(prepared, sources, &sandbox)?);
        Ok(Self { routes: Arc::new(Routes::new(endpoint, gate).mounted()), find_peer })
    }
}

impl<B: Body<Data = Bytes> + Send + 'static> tower_service::Service<Request<B>> for GatewayService {
    type Response = Response<ResponseBody>;
    type Error = Infallible;
    type Future = Pin<Box<dyn Future<Output = Result<Self::Response, Infallible>> + Send>>;

    /// Always ready: a call past a limit is refused, not queued.
    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Infallible>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: Request<B>) -> Self::Future {
        let (head, body) = request.into_parts();
        let peer = self.find_peer.as_ref().and_then(|find| find(&head));
        let client = Client::at(peer.map(|peer| peer.to_canonical()));
        let request = Request::from_parts(head, Box::pin(body));
        Box::pin(Arc::clone(&self.routes).respond(request, client).map(Ok))
    }
}

/// Why a gateway could not become a service, with the setting at fault and the fix.
///
/// ```
/// # use mcp_gateway::{Gateway, ServiceOptions, tools};
/// let options = ServiceOptions::new().config("absent.toml");
/// let error = Gateway::new("shop", tools![]).into_service(options).unwrap_err();
/// assert!(error.to_string().contains("absent.toml"));
/// ```
#[derive(Debug)]
pub struct ServiceError(pub(crate) anyhow::Error);

impl fmt::Display for ServiceError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{:#}", self.0)
    }
}

impl std::error::Error for ServiceError {}

impl fmt::Debug for ServiceOptions {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("ServiceOptions")
            .field("config", &self.config)
            .field("state_dir", &self.state_dir)
            .finish_non_exhaustive()
    }
}

impl fmt::Debug for GatewayService {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("GatewayService").finish_non_exhaustive()
    }
}
