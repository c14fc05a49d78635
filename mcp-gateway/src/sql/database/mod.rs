//! The seam: what a database must do, so that everything else can be written once.
//!
//! Start-up has a database `describe` an author's statement, `adapt` that `draft` to its parameters' types, `verify` the
//! statements that calls will run, and `analyse` what they read. A call only has it `fetch`. A `survey` of the catalogue ties
//! the two together, since rows count only if the catalogue is still the one that was checked. The `dialect` and its `operations` spell whatever the
//! shared code adds to a query, and `patterns` is the part of adapting that all databases have.

pub(crate) mod dialect;
pub(crate) mod draft;
pub(crate) mod operations;
pub(crate) mod patterns;
pub(crate) mod survey;

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use self::operations::Operand;
use futures_util::future::BoxFuture;
use jiff::tz::TimeZone;
use serde_json::Value;

use dialect::Dialect;
use draft::Draft;
use survey::{Dependencies, Survey, Watch};

use super::analysis::lineage::Lineage;
use super::analysis::lineage::TenantUse;
use super::grants::NeededRights;
use super::kinds::{Encoding, Kind, SqlType};
use super::parameters::Argument;
use super::rows::Rows;
use crate::sources::common::error::SourceError;
use crate::sources::common::reach::Reach;
use crate::sources::common::reader::Reader;
use crate::sources::common::reads::Reads;
use crate::sql::grants::Readable;

pub(crate) type Pending<'a, T> = BoxFuture<'a, Result<T, SourceError>>;

pub(crate) trait Database: Send + Sync {
    fn profile(&self) -> Profile<'_>;

    fn reach(&self) -> Reach;

    /// Returns the statement and the values to run for a query of `rows`, whose parameters are in the database's own form.
    fn undeclared<'a>(
        &self,
        sql: &'a str,
        values: Vec<Argument>,
    ) -> anyhow::Result<(Cow<'a, str>, Vec<Argument>)> {
        Ok((sql.into(), values))
    }

    /// Prepares a statement without running it. The inner error says why the database refuses it.
    fn describe<'a>(&'a self, sql: &'a str) -> Pending<'a, Result<Description, String>>;

    /// Rewrites a valid query, so that its parameters mean what their types say. The inner error says what it cannot mend.
    fn adapt(&self, query: Draft) -> Pending<'_, Result<Draft, String>>;

    /// Prepares a statement as `fetch` would. The inner error says why that would fail.
    fn verify<'a>(
        &'a self,
        sql: &'a str,
        projection: &'a Arc<Projection>,
    ) -> Pending<'a, Result<(), String>>;

    /// Finds out what a valid statement reads, whether it may, and where each column flows, without running it.
    fn analyse<'a>(&'a self, sql: &'a str, tenant: &'a TenantUse) -> Pending<'a, Analysis>;

    /// Summarises the whole catalogue. The checks that follow may rely on what it has found.
    fn survey(&self) -> Pending<'_, Survey>;

    /// Returns what a role, or else the source's own, can read. A database with no roles gives nothing.
    fn readable<'a>(&'a self, _role: Option<&'a str>) -> Pending<'a, Vec<Readable>> {
        Box::pin(async { Ok(Vec::new()) })
    }

    fn is_unchanged<'a>(&'a self, watch: &'a Watch) -> Pending<'a, bool>;

    /// Fails with `SchemaChanged` unless the query meets the catalogue that its watch describes.
    fn fetch(&self, select: Select) -> Pending<'_, Rows>;
}

/// The error of a check that would have to wait for a lock.
#[derive(Debug)]
pub(crate) struct Locked;

pub(crate) struct Profile<'a> {
    /// The source's name.
    pub(crate) name: &'a str,
    /// Whether the source started without its database, and has not reached it since.
    pub(crate) is_down: bool,
    /// Whether the database is told the caller's tenant for each query.
    pub(crate) sets_tenant: bool,
    pub(crate) dialect: &'static Dialect,
    pub(crate) max_rows: usize,
    /// The zone in which an instant has its day.
    pub(crate) time_zone: &'a TimeZone,
    /// A text that another source has too if it reads the same database.
    pub(crate) identity: &'a str,
    pub(crate) reader: &'a Reader,
}

pub(crate) struct Description {
    pub(crate) parameters: Vec<SqlType>,
    pub(crate) columns: Vec<(String, SqlType)>,
    pub(crate) key_comparison: KeyComparison,
}

impl Description {
    pub(crate) fn operand(&self, position: usize, kind: Kind, dialect: &Dialect) -> Operand {
        let (name, ty) = &self.columns[position];
        Operand { sql: (dialect.quote)(name), ty: ty.clone(), kind, is_computed: false }
    }
}

/// How a later page must compare the statement's columns with the last row's keys.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum KeyComparison {
    Plain,
    /// A tie in the first key is a range. With `=`, the planner would drop that key from the order,
    /// and might then scan the rest of the table by an index on the next one.
    FirstTieAsRange,
    /// Each column has a unary `+`, so that the comparison converts no value, just as sorting does not.
    WithoutAffinity,
}

#[derive(Default)]
pub(crate) struct Analysis {
    pub(crate) reads: Reads,
    /// A message for each missing right, and for the relations that would cross tenants.
    pub(crate) faults: Vec<String>,
    /// The rights that the query needs, or `None` if the database has no roles or does not tell.
    pub(crate) rights: Option<NeededRights>,
    /// This is `None` only if `reads` says why it is unknown.
    pub(crate) lineage: Option<Lineage>,
    pub(crate) depends_on: Dependencies,
    /// Whether the query is known to call nothing that could change its session.
    pub(crate) is_pure: bool,
}

pub(crate) struct Select {
    pub(crate) sql: String,
    pub(crate) values: Vec<Bound>,
    /// Without a projection, every column is selected.
    pub(crate) projection: Option<Arc<Projection>>,
    pub(crate) watch: Option<Arc<Watch>>,
    /// What the analysis found, which holds for as long as the watch does.
    pub(crate) is_pure: bool,
}

#[derive(Debug)]
pub(crate) enum Bound {
    Argument(Argument),
    /// The caller's tenant, which is never the model's mistake.
    Tenant(Value),
    /// One of a `Row`'s keys, which the same database gave earlier.
    Key(Value),
}

/// The result columns that are wanted.
#[derive(PartialEq, Eq, Hash)]
pub(crate) struct Projection {
    pub(crate) columns: Vec<String>,
    /// One for each column.
    pub(crate) encodings: Vec<Encoding>,
    pub(crate) keys: Vec<String>,
}

pub(crate) fn wrong_tenant(ty: &str) -> anyhow::Error {
    anyhow::anyhow!(
        "the caller's tenant cannot be one of this query's, which are of the type {ty}; correct its key's `--tenant`, or its token's claim"
    )
}

impl fmt::Display for Locked {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(
            "another session has locked a table that it reads, so it cannot be checked now",
        )
    }
}

impl std::error::Error for Locked {}

/// Runs a server's first checks. If the server is down, start-up goes on only for a source that is not `required`.
#[cfg(feature = "_server")]
pub(crate) async fn check_at_start_up<T>(
    reader: &Reader,
    required: Option<bool>,
    checks: impl Future<Output = anyhow::Result<T>>,
    is_outage: impl Fn(&anyhow::Error) -> bool,
) -> anyhow::Result<()> {
    let source = reader.source();
    let error = match tokio::time::timeout(reader.timeout(), checks).await {
        Ok(Ok(_)) => return Ok(()),
        Ok(Err(error)) if !is_outage(&error) => {
            return Err(error.context(format!("source `{source}`")));
        }
        Ok(Err(error)) => format!("{error:#}"),
        Err(_) => "the database at `url` did not answer within the source's `timeout`".into(),
    };
    anyhow::ensure!(
        required == Some(false),
        "source `{source}`: {error}; to start without this source while it is down, set `required = false`"
    );
    tracing::warn!(source, cause = error, "the source is down, so its tools fail until it is back");
    Ok(())
}
