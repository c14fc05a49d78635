//! Opens a connection and logs in. This runs on the source's runtime, outside the tools' sandbox.

use std::io;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use tokio_postgres::config::{LoadBalanceHosts, TargetSessionAttrs};
use tokio_postgres::tls::{MakeTlsConnect, TlsConnect, TlsStream};
use tokio_postgres::{CancelToken, Config};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::connection::{Connection, Destination};
use super::credentials::{Credentials, Login};
use super::server_error::is_full;
use super::servers::Server;
use super::session::Pins;
use super::shared_stream::{SharedStream, Stream};
use super::statements::Statements;
use super::wire::Wire;
use crate::sql::login;
use crate::util::lock;

const SESSION: &str =
    "SELECT pg_catalog.pg_backend_pid(), pg_catalog.current_setting('transaction_read_only')";
/// The tag and the length of the message in which the server gives its process id, as it logs a client in.
const BACKEND_KEY_DATA: &[u8] = b"K\0\0\0\x0c";

/// How long a server that has failed is tried only after the others.
const AVOID_FOR: Duration = Duration::from_secs(30);

pub(crate) struct Connector {
    credentials: Credentials,
    /// The latest credentials that could be read.
    login: Mutex<Arc<Login>>,
    servers: Vec<Server>,
    /// When each of the servers last failed.
    failures: Mutex<Vec<Option<Instant>>>,
    names_a_pooler: bool,
    pub(crate) pins: Pins,
}

/// Starts TLS within a shared stream, so that whoever takes the stream gets it with TLS.
struct StartTls {
    tls: Option<MakeRustlsConnect>,
    name: String,
}

impl Connector {
    pub(super) fn new(
        config: Config,
        credentials: Credentials,
        servers: Vec<Server>,
        names_a_pooler: bool,
        pins: Pins,
    ) -> Result<Self> {
        let login = Mutex::new(Arc::new(credentials.renew(&Login { config, tls: None })?));
        let failures = Mutex::new(vec![None; servers.len()]);
        Ok(Self { credentials, login, servers, failures, names_a_pooler, pins })
    }

    /// Tries each server with a share of the time, and returns the last error if none will do.
    pub(crate) async fn connect(&self, deadline: Instant) -> Result<Connection> {
        let login = self.renewed_login();
        let mut order = login.in_order((0..self.servers.len()).collect());
        order.sort_by_key(|index| {
            lock(&self.failures)[*index].is_some_and(|time| time.elapsed() < AVOID_FOR)
        });
        let mut last_error = anyhow!("the URL names no host");
        for (tried, &index) in order.iter().enumerate() {
            let until = share_of(deadline, order.len() - tried);
            match self.connect_to(&self.servers[index], &login, until).await {
                Ok(connection) => return Ok(connection),
                Err(error) => {
                    lock(&self.failures)[index] = (!is_full(&error)).then(Instant::now);
                    last_error = more_telling(last_error, error);
                }
            }
        }
        Err(last_error)
    }

    async fn connect_to(
        &self,
        server: &Server,
        login: &Login,
        deadline: Instant,
    ) -> Result<Connection> {
        let places =
            in_time(deadline, async { server.look_up().await.context("cannot look up the host") })
                .await?;
        let mut last_error = anyhow!("the host has no address");
        for (others, place) in (0..places.len()).rev().zip(login.in_order(places)) {
            let own = login
                .config
                .get_connect_timeout()
                .and_then(|limit| Instant::now().checked_add(*limit));
            let until = share_of(deadline, others + 1).min(own.unwrap_or(deadline));
            match in_time(
                until,
                self.log_in(login, Destination { name: server.name.clone(), place }),
            )
            .await
            {
                Ok(connection) => return Ok(connection),
                Err(error) => last_error = more_telling(last_error, error),
            }
        }
        Err(last_error)
    }

    fn renewed_login(&self) -> Arc<Login> {
        let mut latest = lock(&self.login);
        let renewed = self.credentials.renew(&latest).map(Arc::new);
        login::renew(&mut *latest, renewed);
        Arc::clone(&latest)
    }

    /// Returns once the server has closed the socket. `PgBouncer` 1.18 exits if the client closes it first.
    pub(crate) async fn cancel(&self, to: &Destination, token: &CancelToken) -> Result<()> {
        let login = Arc::clone(&lock(&self.login));
        let mut stream = SharedStream::<Stream>::new(Box::new(to.place.open(&login.config).await?));
        token.cancel_query_raw(stream.clone(), login.start_tls(to)).boxed().await?;
        // A server that ends TLS abruptly has closed the socket all the same.
        let _ = tokio::io::copy(&mut stream, &mut tokio::io::sink()).await;
        Ok(())
    }

    async fn log_in(&self, login: &Login, to: Destination) -> Result<Connection> {
        let socket = to.place.open(&login.config).await.context("cannot connect to the server")?;
        let socket = SharedStream::new(socket);
        let stream = SharedStream::<Stream>::new(Box::new(socket.clone()));
        stream.record();
        let logging_in = login.config.connect_raw(stream.clone(), login.start_tls(&to));
        let (client, _) = logging_in.boxed().await?;
        let received = stream.end_recording();

        // The library has done its part, and its own half of the connection is never run.
        let wire = Wire::new(stream.take()?);
        let mut connection = Connection::new(wire, client.cancel_token(), socket, to);

        let session = connection.wire.row(SESSION).await?;
        login.check_target(session.get::<&str>(1)? == "on")?;
        // A pooler makes up a process id, and gives the session to other clients between transactions.
        let own_id = [BACKEND_KEY_DATA, &session.get::<i32>(0)?.to_be_bytes()].concat();
        let is_direct = !self.names_a_pooler && memchr::memmem::find(&received, &own_id).is_some();
        if is_direct {
            connection.wire.run(&format!("SELECT {}", self.pins.for_session)).await?;
            connection.statements = Some(Statements::new());
            connection.wire.kept = Some(Vec::new());
        }
        Ok(connection)
    }
}

/// A server that is only full still serves on the connections that are open, whatever the others say.
fn more_telling(earlier: anyhow::Error, later: anyhow::Error) -> anyhow::Error {
    if is_full(&earlier) { earlier } else { later }
}

/// Returns when the first of some attempts must end, so that each has the same time.
fn share_of(deadline: Instant, attempts: usize) -> Instant {
    let now = Instant::now();
    now + deadline.saturating_duration_since(now) / u32::try_from(attempts).unwrap_or(u32::MAX)
}

/// The error is one of I/O, so that it counts as an outage.
async fn in_time<T>(deadline: Instant, work: impl Future<Output = Result<T>>) -> Result<T> {
    let late = |_| io::Error::new(io::ErrorKind::TimedOut, "the server did not answer in time");
    tokio::time::timeout_at(deadline.into(), work).await.map_err(late)?
}

impl Login {
    fn in_order<T>(&self, mut choices: Vec<T>) -> Vec<T> {
        if self.config.get_load_balance_hosts() == LoadBalanceHosts::Random {
            fastrand::shuffle(&mut choices);
        }
        choices
    }

    fn start_tls(&self, to: &Destination) -> StartTls {
        StartTls { tls: self.tls.clone(), name: to.name.clone() }
    }

    /// The error is one of I/O, so it counts as an outage, which a failover may end.
    fn check_target(&self, is_read_only: bool) -> io::Result<()> {
        let state = match self.config.get_target_session_attrs() {
            TargetSessionAttrs::ReadWrite if is_read_only => "is read-only",
            TargetSessionAttrs::ReadOnly if !is_read_only => "is not read-only",
            _ => return Ok(()),
        };
        Err(io::Error::other(format!("the server {state}, against `target_session_attrs`")))
    }
}

impl TlsConnect<SharedStream<Stream>> for StartTls {
    type Stream = SharedStream<Stream>;
    type Error = io::Error;
    type Future = BoxFuture<'static, io::Result<Self::Stream>>;

    fn connect(self, shared: SharedStream<Stream>) -> Self::Future {
        Box::pin(async move {
            let mut tls = self.tls.ok_or(io::ErrorKind::Unsupported)?;
            let connect = MakeTlsConnect::<Stream>::make_tls_connect(&mut tls, &self.name);
            let encrypted = connect.map_err(io::Error::other)?.connect(shared.take()?).await?;
            shared.set_channel_binding(encrypted.channel_binding());
            shared.put(Box::new(encrypted));
            Ok(shared)
        })
    }
}
