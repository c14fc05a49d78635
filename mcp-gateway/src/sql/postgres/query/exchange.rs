//! Runs a query in one round trip, within the statements that guard it and that reset the connection.

use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::anyhow;
use bytes::BytesMut;
use jiff::tz::TimeZone;
use postgres_protocol::message::backend::Message;
use postgres_protocol::message::frontend;
use tokio_postgres::error::SqlState;

use super::changes::{self, Confirmation, Signs};
use super::select::{self, Retyped};
use super::{failure, parameter};
use crate::sources::common::error::Cause;
use crate::sources::common::pool::Turn;
use crate::sql::database::survey::{SchemaChanged, Watch};
use crate::sql::database::{Bound, Projection};
use crate::sql::postgres::connect::connection::Connection;
use crate::sql::postgres::connect::pool::{ConnectionPool, statement_timeout};
use crate::sql::postgres::connect::pooled::RESET;
use crate::sql::postgres::connect::request::{UNNAMED, execute, prepare};
use crate::sql::postgres::connect::server_error::ServerError;
use crate::sql::postgres::connect::statements::{Key, Learned, Reuse};
use crate::sql::postgres::connect::wire::Wire;
use crate::sql::rows::{RowLimit, Rows, Typing};

const BEGIN: Bracket = Bracket { name: "mcp_gateway_begin", sql: "BEGIN READ ONLY" };
const SET_TIMEOUT: Bracket = Bracket {
    name: "mcp_gateway_set",
    sql: "SELECT pg_catalog.set_config('statement_timeout', $1, true)",
};
const SET_TIMEOUT_AND_TENANT: Bracket = Bracket {
    name: "mcp_gateway_set_with_tenant",
    sql: "SELECT pg_catalog.set_config('statement_timeout', $1, true), pg_catalog.set_config($2, $3, true)",
};
const UNLOCK: Bracket =
    Bracket { name: "mcp_gateway_unlock", sql: "SELECT pg_catalog.pg_advisory_unlock_all()" };
/// What a connection that keeps statements has in place of `UNLOCK`. For a pure query that it has run before, this is the only guard.
const ALL_IN_ONE: Bracket = Bracket {
    name: UNLOCK.name,
    sql: "SELECT pg_catalog.set_config('statement_timeout', $1, true), pg_catalog.set_config('transaction_read_only', 'on', true), pg_catalog.pg_advisory_unlock_all()",
};
const ROLLBACK: Bracket = Bracket { name: "mcp_gateway_rollback", sql: "ROLLBACK" };
/// What takes the place of `BEGIN` when that has been sent by itself. It holds even if that has failed.
const STAY_READ_ONLY: Bracket = Bracket { name: UNNAMED, sql: "SET TRANSACTION READ ONLY" };
/// The milliseconds that a run gets on a plan that was not made for its values, before it is planned anew. Reuse saves less than that.
/// Each run of a shared request gets as many.
pub(super) const TRIAL: Duration = Duration::from_millis(10);

/// A statement that goes before or after each query.
struct Bracket<'a> {
    name: &'static str,
    sql: &'a str,
}

pub(crate) struct Fetch<'a> {
    pub(crate) values: &'a [Bound],
    /// Without a projection, every column is selected.
    pub(crate) projection: Option<&'a Arc<Projection>>,
    /// The name of the tenant's setting, and the tenant.
    pub(crate) tenant: Option<(&'a str, &'a str)>,
    /// Whether the query calls nothing that could change its session, and needs no tenant's setting.
    pub(crate) is_pure: bool,
    pub(crate) limit: RowLimit,
    pub(crate) deadline: Instant,
    pub(crate) time_zone: &'a TimeZone,
    /// The catalogue that the query was checked against, if any check depends on one.
    pub(crate) watch: Option<&'a Watch>,
    pub(crate) confirmation: &'a Confirmation,
}

enum Ending {
    /// The rows of each run.
    Rows(Vec<Rows>, Signs),
    /// The statement was prepared before a change to the schema, and did not run.
    Stale,
    /// The server could not prepare or plan the query, or read a parameter.
    NotBound(ServerError),
    Failed(ServerError),
    /// The rows are of no use, and a further run would fare no better.
    Dropped(Cause),
}

/// The text of each of a run's parameters.
pub(super) type Texts = Vec<Option<String>>;

/// How a request was written.
#[derive(Clone, Copy)]
struct Written {
    reuse: Reuse,
    /// Whether it has one guard, and commits. Otherwise it has two before the query and two after.
    is_bare: bool,
}

impl Fetch<'_> {
    pub(super) fn texts(&self, learned: &Learned) -> Texts {
        self.values
            .iter()
            .zip(&learned.types)
            .map(|(value, ty)| parameter::text(value, ty, self.time_zone))
            .collect()
    }
}

/// Runs the query. If a statement that was prepared earlier no longer serves, it is prepared again.
pub(crate) async fn rows(
    database: &ConnectionPool,
    mut turn: Turn,
    query: &Fetch<'_>,
    learned: &Arc<Learned>,
) -> Result<Rows, Cause> {
    let (mut must_prepare, mut has_met_a_conflict) = (false, false);
    let runs = [query.texts(learned)];
    loop {
        let (ending, reuse);
        (ending, reuse, turn) =
            exchange(database, turn, query, learned, &runs, must_prepare).await?;
        match ending {
            Ending::Rows(mut rows, _) => return Ok(rows.swap_remove(0)),
            Ending::Stale => {}
            Ending::Dropped(cause) => return Err(cause),
            _ if ending.has_failed_its_trial(reuse) => {}
            // A standby cancels the queries that hold up its replay, and the next try usually passes.
            Ending::NotBound(error) | Ending::Failed(error)
                if failure::is_conflict(&error) && !has_met_a_conflict =>
            {
                has_met_a_conflict = true;
            }
            Ending::NotBound(error)
                if reuse.was_prepared() && error.code != SqlState::QUERY_CANCELED => {}
            // The server keeps a plan even if a composite type in it has changed.
            Ending::Failed(error)
                if reuse.was_prepared() && error.code == SqlState::DATATYPE_MISMATCH => {}
            Ending::NotBound(error) => {
                return Err(failure::of_binding(error, query.values, &learned.types));
            }
            Ending::Failed(error) => return Err(failure::of_running(error)),
        }
        must_prepare = true;
    }
}

/// Runs a pure query for several callers in one request. Unless every run gives its rows, the error has the turn, if the connection has not failed.
pub(super) async fn shared_rows(
    database: &ConnectionPool,
    turn: Turn,
    query: &Fetch<'_>,
    learned: &Arc<Learned>,
    runs: &[Texts],
) -> Result<Vec<Rows>, Option<Turn>> {
    match exchange(database, turn, query, learned, runs, false).await {
        Ok((Ending::Rows(rows, _), ..)) => Ok(rows),
        other => Err(other.ok().map(|(.., turn)| turn)),
    }
}

/// Sends one request and reads its answer, and then returns the connection to the pool if that is safe.
async fn exchange(
    database: &ConnectionPool,
    turn: Turn,
    query: &Fetch<'_>,
    learned: &Arc<Learned>,
    runs: &[Texts],
    must_prepare: bool,
) -> Result<(Ending, Reuse, Turn), Cause> {
    let write = |connection: &mut Connection, must_answer_at_once| {
        if must_prepare {
            forget_statements(connection);
        }
        let pins = database.pins_for(connection);
        write_request(connection, query, learned, runs, pins, must_answer_at_once)
    };
    let (mut pooled, Written { reuse, is_bare }) =
        database.send(turn, query.deadline, runs.len() > 1, write).await?;
    let connection = pooled.connection();
    let ending =
        read_answer(&mut connection.wire, query, if is_bare { 1 } else { 2 }, runs.len()).await;
    let ending = match ending {
        // A shared request is never cancelled, and one with an unexpected type may have rows of any size.
        Err(cause) if runs.len() > 1 || cause.is::<Retyped>() => {
            return Ok((Ending::Dropped(cause), reuse, pooled.close()));
        }
        other => other?,
    };
    if let (Ending::Rows(_, signs), Some(watch)) = (&ending, query.watch)
        && !query.confirmation.confirm(connection, watch, signs, reuse.was_prepared()).await?
    {
        // With no rollback, whatever has changed may have changed any session. And connections that resolve names
        // differently could never all agree with one survey.
        database.retire_connections(watch.id);
        forget_statements(connection);
        return Ok((Ending::Dropped(SchemaChanged.into()), reuse, pooled.release_as_it_is()));
    }
    if let Some(statements) = connection
        .statements
        .as_mut()
        .filter(|_| runs.len() == 1 && ending.has_failed_its_trial(reuse))
    {
        statements.note_slow(learned);
    }
    if !matches!(ending, Ending::Rows(..)) {
        forget_statements(connection);
    }
    let is_reset = match ending {
        Ending::Rows(..) => true,
        // Planning the changed statement may have called a function, and nothing has rolled that back.
        Ending::Stale => !is_bare,
        // After an error, the server skips the rest of the request.
        _ => connection.wire.run(if is_bare { UNLOCK.sql } else { RESET }).await.is_ok(),
    };
    Ok((ending, reuse, if is_reset { pooled.release_as_it_is() } else { pooled.close() }))
}

impl Ending {
    fn has_failed_its_trial(&self, reuse: Reuse) -> bool {
        reuse == Reuse::WithAnyPlan
            && matches!(self, Self::NotBound(error) | Self::Failed(error) if error.code == SqlState::QUERY_CANCELED)
    }
}

fn forget_statements(connection: &mut Connection) {
    if let Some(statements) = &mut connection.statements {
        statements.forget();
    }
}

fn write_request(
    connection: &mut Connection,
    query: &Fetch<'_>,
    learned: &Arc<Learned>,
    runs: &[Texts],
    pins: Option<&str>,
    must_answer_at_once: bool,
) -> io::Result<Written> {
    let (wire, mut statements) = (&mut connection.wire, connection.statements.as_mut());
    // Some poolers ignore `Flush`. Each answers a simple query at once, and keeps its server for the transaction.
    let begins_apart = must_answer_at_once && statements.is_none();
    if begins_apart {
        frontend::query(BEGIN.sql, wire.request())?;
    }
    let request = wire.request();
    let has_guards =
        statements.as_mut().map(|kept| kept.guard_with(query.watch.map(|watch| watch.id)));
    let guard = |request: &mut BytesMut, Bracket { name, sql }: Bracket<'_>, values: &[&str]| {
        let name = if has_guards.is_some() { name } else { UNNAMED };
        if has_guards != Some(true) {
            prepare(request, name, sql, [])?;
        }
        execute(request, name, values.iter().copied().map(Some))
    };
    let key = || Key {
        statement: Arc::clone(learned),
        projection: query.projection.cloned(),
        tenant: query.tenant.map(|(_, tenant)| tenant.into()),
    };
    let count = u32::try_from(runs.len()).unwrap_or(u32::MAX);
    let (reuse, name) =
        statements.map_or((Reuse::Never, UNNAMED), |statements| statements.run(key(), count));
    let trial =
        if reuse == Reuse::WithAnyPlan || count > 1 { TRIAL.as_millis() } else { u128::MAX };
    let timeout = statement_timeout(query.deadline).min(trial).to_string();

    // A kept statement does not run once the server has analysed it again, so it is still the one that was found pure.
    let is_bare = query.is_pure && reuse.was_prepared();
    match (is_bare, begins_apart) {
        (true, _) => guard(request, ALL_IN_ONE, &[&timeout])?,
        (false, true) => guard(request, STAY_READ_ONLY, &[])?,
        (false, false) => guard(request, BEGIN, &[])?,
    }
    if must_answer_at_once && !begins_apart {
        frontend::flush(request);
    }
    if !is_bare {
        let (set, values): (_, &[&str]) = match query.tenant {
            Some((name, tenant)) => (SET_TIMEOUT_AND_TENANT, &[&timeout, name, tenant]),
            None => (SET_TIMEOUT, &[&timeout]),
        };
        let with_pins = pins.map(|pins| format!("{}, {pins}", set.sql));
        guard(request, Bracket { sql: with_pins.as_deref().unwrap_or(set.sql), ..set }, values)?;
    }
    write_runs(request, reuse, name, query, learned, runs)?;
    if !is_bare {
        // Here the signs come after the query, so that they also show a change that a new statement had to wait for.
        let (last, values): (_, &[&str]) =
            if has_guards.is_some() { (ALL_IN_ONE, &[&timeout]) } else { (UNLOCK, &[]) };
        let with_signs = query.watch.filter(|_| has_guards != Some(true));
        let with_signs = with_signs.map(|watch| {
            format!("{}, {}", last.sql, changes::signs_sql(watch, has_guards.is_some()))
        });
        guard(request, Bracket { sql: with_signs.as_deref().unwrap_or(last.sql), ..last }, values)?;
        guard(request, ROLLBACK, &[])?;
    }
    frontend::sync(request);
    Ok(Written { reuse, is_bare })
}

fn write_runs(
    request: &mut BytesMut,
    reuse: Reuse,
    name: &str,
    query: &Fetch<'_>,
    learned: &Learned,
    runs: &[Texts],
) -> io::Result<()> {
    let projection = query.projection.map(Arc::as_ref);
    let wrapped = || select::wrapped(&learned.sql, projection, query.limit);
    let types = learned.types.iter().map(parameter::declared_type);
    let is_new = match reuse {
        Reuse::Never => prepare(request, name, &wrapped(), types).map(|()| None)?,
        Reuse::First => {
            prepare(
                request,
                name,
                &select::with_staleness_check(&wrapped(), projection, types.len()),
                types,
            )?;
            Some("true")
        }
        Reuse::WithOwnPlan | Reuse::WithAnyPlan => Some("false"),
    };
    // The server itself refuses a kept statement whose columns' types have changed.
    if !reuse.was_prepared() {
        frontend::describe(b'S', name, request)?;
    }
    runs.iter().try_for_each(|texts| {
        execute(request, name, texts.iter().map(Option::as_deref).chain(is_new.map(Some)))
    })
}

/// Reads to the answer's end, or to an error. The request has this many `guards` before its `runs`.
async fn read_answer(
    wire: &mut Wire,
    query: &Fetch<'_>,
    guards: usize,
    runs: usize,
) -> Result<Ending, Cause> {
    let (mut all, mut limit) = (Vec::with_capacity(runs), query.limit);
    let projection = query.projection.map(Arc::as_ref);
    let mut is_stale = false;
    let mut signs = Signs::default();
    let mut statements_bound = 0;
    while let Some(message) = wire.next().await? {
        let is_of_a_run = |position| (guards..guards + runs).contains(&position);
        match message {
            Message::BindComplete => {
                if is_of_a_run(statements_bound) {
                    all.push(Rows::new(Typing::Strict));
                    limit = query.limit;
                }
                statements_bound += 1;
            }
            Message::RowDescription(body) if !select::is_as_expected(&body, projection)? => {
                return Err(Retyped.into());
            }
            Message::DataRow(body) => {
                match all.last_mut().filter(|_| is_of_a_run(statements_bound - 1)) {
                    Some(rows) => {
                        is_stale |= !select::add_row(&body, projection, rows, &mut limit)?;
                    }
                    None => signs = Signs::of(&body)?,
                }
            }
            Message::ErrorResponse(body) if statements_bound == guards => {
                return Ok(Ending::NotBound(ServerError::parse(&body)?));
            }
            Message::ErrorResponse(body) => return Ok(Ending::Failed(ServerError::parse(&body)?)),
            _ => {}
        }
    }
    if all.len() < runs {
        return Err(anyhow!("the server did not answer each statement").into());
    }
    Ok(if is_stale { Ending::Stale } else { Ending::Rows(all, signs) })
}
