//! Notices when the catalogue is no longer as the checks found it, before a query's rows are used.
//!
//! Comparing the catalogue's digest is exact, and takes a round trip. Two cheaper signs come with each query's own
//! request. If the server's snapshot is the one at which the digest last matched, nothing at all has been committed.
//! And the server analyses a kept statement again after any change to a relation whose id it quotes, which shows in
//! how it reads `'now'`. That sign misses new objects and roles, and a pooler keeps no statement. So the digest is
//! still compared for each statement that is new to its connection, and otherwise for a small share of each second.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use postgres_protocol::message::backend::{DataRowBody, Message};
use postgres_protocol::message::frontend;
use tokio_postgres::fallible_iterator::FallibleIterator;

use crate::sql::database::survey::Watch;
use crate::sql::postgres::catalogue::survey::{MOMENT, survey_sql};
use crate::sql::postgres::connect::connection::Connection;
use crate::sql::postgres::connect::request::{UNNAMED, execute, prepare};
use crate::sql::postgres::connect::server_error::ServerError;
use crate::util::lock;

const DIGEST_STATEMENT: &str = "mcp_gateway_digest";

/// The longest that the digest goes uncompared while queries run.
const PERIOD: Duration = Duration::from_millis(900);
/// How much of each period may go to comparing it when that is not strictly needed.
const SHARE_OF_PERIOD: Duration = Duration::from_millis(10);

/// What a query's last guard statement says of the server.
#[derive(Default)]
pub(crate) struct Signs {
    moment: String,
    /// When the server last analysed that statement.
    analysed: String,
}

/// When the digest was last found to match.
#[derive(Default)]
pub(crate) struct Confirmation(Mutex<Option<Confirmed>>);

struct Confirmed {
    watch: u64,
    moment: String,
    period_start: Instant,
    spent: Duration,
}

/// Returns the columns and the condition that make a statement give the signs. The planner drops the condition.
pub(crate) fn signs_sql(watch: &Watch, is_kept: bool) -> String {
    let ids =
        watch.relations.iter().filter(|_| is_kept).map(|id| format!("'{id}'::pg_catalog.oid"));
    let ids: Vec<_> = ids.chain(["NULL".into()]).collect();
    format!(
        "{MOMENT}, 'now'::pg_catalog.timestamptz WHERE true OR ARRAY[{}] IS NULL",
        ids.join(", ")
    )
}

impl Signs {
    /// Reads them from a row's last columns.
    pub(crate) fn of(row: &DataRowBody) -> Result<Self> {
        let ranges: Vec<_> = row.ranges().collect()?;
        let mut texts = ranges.into_iter().rev().map(|range| {
            String::from_utf8_lossy(&row.buffer()[range.unwrap_or(0..0)]).into_owned()
        });
        Ok(Self {
            analysed: texts.next().unwrap_or_default(),
            moment: texts.next().unwrap_or_default(),
        })
    }
}

impl Confirmation {
    /// Returns whether a query that has just run met the catalogue that was checked. `was_kept` says whether its
    /// statement had run on this connection before.
    pub(crate) async fn confirm(
        &self,
        connection: &mut Connection,
        watch: &Watch,
        signs: &Signs,
        was_kept: bool,
    ) -> Result<bool> {
        let is_likely_unchanged = connection.statements.as_mut().is_none_or(|statements| {
            let is_same = statements.analysed == signs.analysed;
            statements.analysed.clone_from(&signs.analysed);
            is_same && was_kept
        });
        let is_settled = |confirmed: &Confirmed| {
            let has_had_its_share =
                || confirmed.spent >= SHARE_OF_PERIOD && confirmed.period_start.elapsed() < PERIOD;
            confirmed.watch == watch.id
                && (confirmed.moment == signs.moment
                    || (is_likely_unchanged && has_had_its_share()))
        };
        if signs.moment == watch.version || lock(&self.0).as_ref().is_some_and(is_settled) {
            return Ok(true);
        }
        let started = Instant::now();
        if !Box::pin(has_digest(connection, watch)).await? {
            return Ok(false);
        }
        let mut last = lock(&self.0);
        let running = last
            .take()
            .filter(|last| last.watch == watch.id && last.period_start.elapsed() < PERIOD);
        let (period_start, spent) =
            running.map_or((started, Duration::ZERO), |last| (last.period_start, last.spent));
        *last = Some(Confirmed {
            watch: watch.id,
            moment: signs.moment.clone(),
            period_start,
            spent: spent + started.elapsed(),
        });
        Ok(true)
    }
}

/// Compares the catalogue with the watch. This takes no lock on any relation of the user's, so no migration holds it up.
pub(crate) async fn has_digest(connection: &mut Connection, watch: &Watch) -> Result<bool> {
    request_digest(connection, watch)?;
    digest_matches(connection, watch).await
}

pub(crate) fn request_digest(connection: &mut Connection, watch: &Watch) -> std::io::Result<()> {
    let (wire, statements) = (&mut connection.wire, connection.statements.as_mut());
    let request = wire.request();
    let name = if statements.is_some() { DIGEST_STATEMENT } else { UNNAMED };
    if statements
        .is_none_or(|statements| statements.digest_watch.replace(watch.id) != Some(watch.id))
    {
        prepare(
            request,
            name,
            &format!(
                "SELECT pg_catalog.sum(digest) FROM (\n{}) parts",
                survey_sql(watch.names.as_deref())
            ),
            [],
        )?;
    }
    execute(request, name, std::iter::empty())?;
    frontend::sync(request);
    Ok(())
}

pub(crate) async fn digest_matches(connection: &mut Connection, watch: &Watch) -> Result<bool> {
    let wire = &mut connection.wire;
    let mut digest = None;
    while let Some(message) = wire.next().await? {
        match message {
            Message::DataRow(row) => {
                digest = row
                    .ranges()
                    .next()?
                    .flatten()
                    .map(|range| String::from_utf8_lossy(&row.buffer()[range]).into_owned());
            }
            Message::ErrorResponse(body) => return Err(ServerError::parse(&body)?.into()),
            _ => {}
        }
    }
    Ok(digest.context("the server gave no digest of its catalogue")?.parse::<i128>()?
        == watch.digest)
}
