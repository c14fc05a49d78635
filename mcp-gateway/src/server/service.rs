//! A gateway mounted in an application that has its own server.

use std::convert::Infallible;
use std::fmt;
use std::net::IpAddr;
use std::path::PathBuf;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use axum::body::HttpBody;
use axum::response::Response;
use axum::{BoxError, Router};
use bytes::Bytes;
use http::Request;
use http::request::Parts;

use super::instance::Instance;
use super::protocol::Endpoint;
use super::startup::{self, Purpose};
use super::transport::http::{self as routes, FindPeer, Gate, HttpGateway};
use crate::config::{Config, Setup, SetupError, StateDir};
use crate::tool::{Catalog, Sources};

/// The options for a [`GatewayService`], which take the place of command-line flags.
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
    /// Creates options with no configuration file and the default state directory.
    ///
    /// ```
    /// let options = mcp_gateway::ServiceOptions::new();
    /// ```
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the TOML configuration file, like `--config`. The file's `listen` setting is not used.
    ///
    /// ```
    /// let options = mcp_gateway::ServiceOptions::new().config("/etc/shop/gateway.toml");
    /// ```
    pub fn config(mut self, file: impl Into<PathBuf>) -> Self {
        self.config = Some(file.into());
        self
    }

    /// Sets the directory for the audit trail and its key, like `--state-dir`.
    ///
    /// ```
    /// let options = mcp_gateway::ServiceOptions::new().state_dir("/var/lib/shop/gateway");
    /// ```
    pub fn state_dir(mut self, folder: impl Into<PathBuf>) -> Self {
        self.state_dir = Some(folder.into());
        self
    }

    /// Sets the function that finds a request's peer address, which only your server knows.
    ///
    /// Without this function, no address is recorded, and callers without a key or token share one
    /// rate limit. A gateway with no credentials also refuses to start, because it could not restrict
    /// itself to loopback.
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
/// The service serves `/mcp`, `/tools` and `/healthz` beneath its mount path, and also serves MCP at
/// the mount path itself. Its run in the audit trail ends when the last clone is dropped.
///
/// ```no_run
#[doc = include_str!("../../examples/mounted.rs")]
/// ```
#[derive(Clone)]
pub struct GatewayService {
    gateway: Arc<HttpGateway>,
    router: Router,
}

impl GatewayService {
    pub(crate) async fn start<S: Send + Sync + 'static>(
        catalog: Catalog,
        ServiceOptions { config, state_dir, find_peer }: ServiceOptions,
        set_up: impl AsyncFnOnce(&Setup) -> Result<S, SetupError>,
    ) -> anyhow::Result<Self> {
        let state_dir = StateDir::locate(state_dir, &catalog.name);
        let instance = Instance::new(catalog, Config::load(config.as_deref())?, state_dir);
        let gate = Gate::new(&instance)?;
        if find_peer.is_none() {
            let exposure =
                "without `ServiceOptions::peer` the gateway cannot tell whether a caller is local";
            gate.authenticator.check_exposure(exposure)?;
        }

        let purpose = Purpose::Http {
            authenticator: &gate.authenticator,
            stdout: || Ok(Box::new(std::io::stdout())),
            is_mounted: true,
        };
        let set_up =
            |setup: Arc<Setup>| async move { Ok(Arc::new(set_up(&setup).await?) as Sources) };
        let pipeline = startup::prepare(instance, purpose, set_up).await?.start()?;

        let gateway = HttpGateway::new(Endpoint::new(pipeline), gate, find_peer);
        let router = routes::router(&gateway).merge(routes::mcp_at_root(&gateway));
        Ok(Self { router: routes::with_not_found(router), gateway })
    }

    /// Returns `/mcp`, `/tools` and `/healthz` as an axum router, to `merge` or `nest`.
    ///
    /// The router has no route for `/` and no fallback, so it leaves those to your application.
    ///
    /// With OAuth it also has the metadata under `/.well-known`, which clients look for at the root.
    ///
    /// ```no_run
    /// # use mcp_gateway::{Gateway, ServiceOptions, tools};
    /// let options = ServiceOptions::new().config("gateway.toml");
    /// let gateway = Gateway::new("hello", tools![]).into_service(options)?;
    /// let app = axum::Router::new().nest("/assistant", gateway.into_router());
    /// # Ok::<(), mcp_gateway::ServiceError>(())
    /// ```
    pub fn into_router(self) -> Router {
        routes::router(&self.gateway)
    }
}

impl<B> tower_service::Service<Request<B>> for GatewayService
where
    B: HttpBody<Data = Bytes, Error: Into<BoxError>> + Send + 'static,
{
    type Response = Response;
    type Error = Infallible;
    type Future = Pin<Box<dyn Future<Output = Result<Response, Infallible>> + Send>>;

    /// The service is always ready, because a call that exceeds a limit is refused, not queued.
    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Infallible>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: Request<B>) -> Self::Future {
        Box::pin(routes::AlwaysStarted::new(self.router.call(request)))
    }
}

/// An error that stopped a gateway from starting as a service. The message names the setting at fault
/// and the fix.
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
