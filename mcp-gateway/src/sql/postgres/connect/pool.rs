//! The connection pool. Connections to remote hosts use verified TLS unless the operator disables it.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};
use std::{fmt, io};

use anyhow::{Context, Result};
use jiff::tz::TimeZone;
use postgres_protocol::message::frontend;
use tokio::time::timeout;
use tokio_postgres::Error;
use tokio_postgres::config::{SslMode, SslNegotiation};

use super::connection::Connection;
use super::connector::Connector;
use super::credentials::{self, Credentials};
use super::pooled::{Connections, PooledConnection};
use super::server_error::ServerError;
use super::server_error::{code_of, is_full};
use super::servers::{self, Place};
use super::session::Pins;
use super::settings::Settings;
use super::url;
use crate::sources::common::name_files::NameFiles;
use crate::sources::common::pool::{Pool, Turn};
use crate::sources::common::reach::Reach;
use crate::sources::common::runtime::SourceRuntime;
use crate::sql::login::Secrets;
use crate::util::{lock, net};

/// How long an idle connection has to answer before it counts as dead, unless the deadline is near.
const IDLE_ANSWERS_WITHIN: Duration = Duration::from_secs(1);

pub(crate) struct ConnectionPool {
    connections: Connections,
    pub(crate) pool: Pool,
    names: NameFiles,
    /// The latest watch that was found outdated, and when. The connections from before then are not used again.
    retired: Mutex<(Option<u64>, Instant)>,
    /// Its servers and its name, which another source on the same database shares.
    pub(crate) identity: String,
    pub(crate) reach: Reach,
    /// The role's display name, such as `the role reader`.
    pub(crate) role: String,
    /// Whether the server's login errors may be shown. They quote the role and the database from the URL.
    is_url_public: bool,
}

pub(crate) fn of(
    Settings { url, password, ca_file, connections, time_zone, timeout, .. }: &Settings,
    name: &str,
    gateway: &crate::config::Config,
) -> Result<ConnectionPool> {
    let placeholders = gateway.secrets();
    let written_url = placeholders.as_written(url);
    let url::Url { mut config, mut certificates, names_a_pooler } =
        url::parse(url).context("`url`")?;
    certificates.locate(ca_file.as_deref(), gateway);
    let starts_with_tls = config.get_ssl_negotiation() == SslNegotiation::Direct;
    let mut reach = Reach::none();
    let mut is_local = true;
    let servers = servers::of(&config).context("`url`")?;
    for server in &servers {
        reach = match &server.place {
            Place::Tcp((host, port)) => {
                is_local &= net::is_loopback(host);
                reach.connect(host, *port)
            }
            #[cfg(unix)]
            Place::Unix(path) => reach.unix_socket(path),
        };
    }
    match config.get_ssl_mode() {
        SslMode::Disable if !is_local => {
            reach =
                reach.warn("`sslmode=disable` sends this source's queries and rows in the clear");
        }
        SslMode::Prefer if is_local && certificates.are_default() && !starts_with_tls => {
            _ = config.ssl_mode(SslMode::Disable);
        }
        SslMode::Prefer => _ = config.ssl_mode(SslMode::Require),
        _ => {}
    }
    let role = match config.get_user() {
        None => "the role of the OS user".into(),
        Some(user) if written_url.is_some_and(|url| !url.contains(&format!("//{user}"))) => {
            "the role in `url`".into()
        }
        Some(user) => format!("the role {user}"),
    };
    let reach = reach.note(format!("as {role}"));

    let identity = format!(
        "{:?}",
        (
            config.get_hosts(),
            config.get_hostaddrs(),
            config.get_ports(),
            config.get_dbname().or(config.get_user())
        )
    );
    let secrets = Secrets::new(name, url, password.as_deref(), credentials::account, gateway)?;
    let is_url_public = secrets.is_url_public;
    let credentials = Credentials { secrets, certificates };
    let runtime = SourceRuntime::under(gateway.sandbox)?;
    let pins = Pins::with(time_zone.as_deref())?;
    let connector = Arc::new(Connector::new(config, credentials, servers, names_a_pooler, pins)?);
    Ok(ConnectionPool {
        connections: Connections { idle: Mutex::default(), connector, runtime },
        pool: Pool::new(*connections, 8, *timeout),
        names: NameFiles::watch(),
        retired: Mutex::new((None, Instant::now())),
        identity,
        reach,
        role,
        is_url_public,
    })
}

impl ConnectionPool {
    /// Takes a connection and begins a read-only transaction.
    pub(crate) async fn transaction(
        &self,
        deadline: Instant,
        lock_timeout: Option<Duration>,
    ) -> Result<PooledConnection<'_>> {
        let begin = |connection: &mut Connection, _| {
            let limit = statement_timeout(deadline);
            let of_locks =
                lock_timeout.map(|wait| format!("SET LOCAL lock_timeout = {}", wait.as_millis()));
            // The planner overrates a recursive query on the catalogue, and the server would spend long on compiling it,
            // on clearing its hash tables, and on planning it for each value.
            let sql = format!(
                "BEGIN READ ONLY; SET LOCAL statement_timeout = {limit}; SET LOCAL jit = off; \
                SET LOCAL work_mem = '256kB'; SET LOCAL plan_cache_mode = force_generic_plan; {}; SELECT {}",
                of_locks.unwrap_or_default(),
                self.pins_for(connection).unwrap_or_default()
            );
            frontend::query(&sql, connection.wire.request())
        };
        let (mut pooled, ()) =
            self.send(self.pool.turn_by(|| deadline).await?, deadline, false, begin).await?;
        pooled.wire().finish().await?;
        Ok(pooled)
    }

    /// Takes a connection, and has `write` put a request on it. If an idle one is dead, a new one takes its place.
    /// `write` is told whether the server must begin its answer at once, to show that it is there.
    pub(crate) async fn send<T>(
        &self,
        mut turn: Turn,
        deadline: Instant,
        is_shared: bool,
        write: impl Fn(&mut Connection, bool) -> io::Result<T>,
    ) -> Result<(PooledConnection<'_>, T)> {
        loop {
            if let Some(idle) = self.idle_connection() {
                let must_answer_at_once = idle.may_be_dropped();
                let mut pooled = PooledConnection::new(idle, turn, &self.connections);
                pooled.is_shared = is_shared;
                let written = write(pooled.connection(), must_answer_at_once)?;
                let answering = pooled.wire().is_alive();
                let is_alive = if must_answer_at_once {
                    let time_left = deadline.saturating_duration_since(Instant::now());
                    timeout(IDLE_ANSWERS_WITHIN.min(time_left / 3), answering).await.ok()
                } else {
                    Some(answering.await)
                };
                if is_alive == Some(true) {
                    return Ok((pooled, written));
                }
                // Whatever ended this one, such as a firewall or a restart, has probably ended the other idle ones too.
                lock(&self.connections.idle).clear();
                // A server that is only slow would still run the request.
                turn = if is_alive.is_none() && !is_shared {
                    pooled.abandon()
                } else {
                    pooled.close()
                };
            }
            let new = match Box::pin(self.connect(deadline)).await {
                // The role or the server allows no more connections, so the read waits for one of those that are open.
                Err(error)
                    if error
                        .downcast_ref::<CannotConnect>()
                        .is_some_and(|failure| failure.is_full)
                        && self.pool.shrink() =>
                {
                    drop(turn);
                    turn = self.pool.turn_by(|| deadline).await?;
                    continue;
                }
                other => other?,
            };
            let mut pooled = PooledConnection::new(new, turn, &self.connections);
            pooled.is_shared = is_shared;
            let written = write(pooled.connection(), false)?;
            return Ok((pooled, written));
        }
    }

    /// Returns the settings that each transaction must make, unless the connection has a session of its own.
    pub(crate) fn pins_for(&self, connection: &Connection) -> Option<&str> {
        connection.statements.is_none().then_some(&self.connections.connector.pins.for_transaction)
    }

    pub(crate) fn time_zone(&self) -> &TimeZone {
        &self.connections.connector.pins.time_zone
    }

    /// Closes the idle connections, and each of the others in place of its next use. Many calls may find one watch outdated.
    pub(crate) fn retire_connections(&self, watch: u64) {
        let mut retired = lock(&self.retired);
        if retired.0 < Some(watch) {
            *retired = (Some(watch), Instant::now());
            lock(&self.connections.idle).clear();
        }
    }

    /// Takes the connection that was used last, after closing any that is retired or may lead to an old address.
    fn idle_connection(&self) -> Option<Connection> {
        loop {
            let mut connection = lock(&self.connections.idle).pop()?;
            if connection.opened >= lock(&self.retired).1
                && !self.names.may_have_changed_since(connection.opened)
                && connection.move_to_this_runtime().is_ok()
            {
                return Some(connection);
            }
        }
    }

    async fn connect(&self, deadline: Instant) -> Result<Connection> {
        let connector = Arc::clone(&self.connections.connector);
        let connected =
            self.connections.runtime.run(async move { connector.connect(deadline).await });
        let mut connection = connected.await.map_err(|error| {
            let is_full = is_full(&error);
            let context = CannotConnect { is_outage: is_outage(&error), is_full };
            if self.is_url_public { error } else { without_values(error) }.context(context)
        })?;
        connection.move_to_this_runtime()?;
        Ok(connection)
    }
}

/// Returns the milliseconds until the deadline, and never 0, which would turn the server's timeout off.
pub(crate) fn statement_timeout(deadline: Instant) -> u128 {
    deadline.saturating_duration_since(Instant::now()).as_millis() + 1
}

/// The context of an error in connecting.
#[derive(Debug)]
pub(crate) struct CannotConnect {
    /// Whether the server is down, rather than that a setting is wrong.
    pub(crate) is_outage: bool,
    is_full: bool,
}

impl fmt::Display for CannotConnect {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("cannot use the database at `url`")
    }
}

/// Returns whether connecting failed for a reason that ends by itself.
fn is_outage(error: &anyhow::Error) -> bool {
    let of_client = error.downcast_ref::<Error>();
    let of_system = error.chain().find_map(|cause| cause.downcast_ref::<io::Error>());
    match (code_of(error), of_system) {
        (Some(code), _) => ["08", "53", "57"].iter().any(|class| code.code().starts_with(class)),
        // A certificate that is not trusted comes as invalid data.
        (None, Some(cause)) => cause.kind() != io::ErrorKind::InvalidData,
        (None, None) => of_client.is_some_and(Error::is_closed),
    }
}

fn without_values(error: anyhow::Error) -> anyhow::Error {
    let of_server = error.downcast_ref().and_then(Error::as_db_error).map(ServerError::from);
    of_server.map_or(error, Into::into)
}
