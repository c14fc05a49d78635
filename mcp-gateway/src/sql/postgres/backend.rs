//! One open `PostgreSQL` source, which runs nothing until its role has been inspected.

use std::borrow::Cow;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::{Context, anyhow};
use tokio::sync::OnceCell;

use super::catalogue::analysis::Analyser;
use super::catalogue::role::{self, Unconfined};
use super::catalogue::{describe, survey};
use super::connect::pool::{self, CannotConnect, ConnectionPool};
use super::connect::pooled::PooledConnection;
use super::connect::settings::Settings;
use super::connect::wire::Wire;
use super::dialect::DIALECT;
use super::query::changes::{self, Confirmation};
use super::query::exchange::{self, Fetch};
use super::query::parameter_types::ParameterTypes;
use super::query::select::{self, Retyped};
use super::query::sharing::Waiting;
use super::query::{adapt, failure, undeclared};
use crate::config::{Setup, SetupError};
use crate::sources::common::call;
use crate::sources::common::error::Cause;
use crate::sources::common::meter::ReadOutcome;
use crate::sources::common::reach::Reach;
use crate::sources::common::reader::Reader;
use crate::sql::analysis::lineage::TenantUse;
use crate::sql::database::draft::Draft;
use crate::sql::database::survey::{SchemaChanged, Survey, Watch};
use crate::sql::database::{
    Analysis, Database, Description, Locked, Pending, Profile, Projection, Select,
};
use crate::sql::grants::Readable;
use crate::sql::parameters::Argument;
use crate::sql::rows::{RowLimit, Rows};
use crate::util::lock;

/// How long a check waits for a migration's lock. The tools that do not read that table wait meanwhile.
const CHECK_WAITS_FOR_LOCK: Duration = Duration::from_millis(50);
const NO_TENANT: &str = "`tenant_setting` needs a caller with a tenant; have the tool take `&Tenant`, and query from its own task";

pub(super) struct Backend {
    reader: Reader,
    database: ConnectionPool,
    settings: Settings,
    /// The reach, with what the catalogue says of the role.
    inspected: OnceCell<Reach>,
    /// What the latest survey found, if there is a `tenant_setting`.
    unconfined: Mutex<Option<Arc<Unconfined>>>,
    has_unseen_code: AtomicBool,
    /// Under the watches with a lower id, a column has changed its type, so every value must come as JSON.
    retyped_below: AtomicU64,
    confirmation: Confirmation,
    waiting: Waiting,
    parameter_types: ParameterTypes,
}

impl Backend {
    pub(super) async fn open(setup: &Setup, name: &str) -> Result<Self, SetupError> {
        let mut settings: Settings = setup.config(name)?;
        if settings.tenant_setting.as_ref().is_some_and(|setting| !setting.contains('.')) {
            return Err(format!(
                "`sources.{name}.tenant_setting` must have a dot, like \"app.tenant\""
            )
            .into());
        }
        if settings.tenant_setting.is_none() && !settings.tenant_exempt.is_empty() {
            return Err(format!(
                "`sources.{name}.tenant_exempt` does nothing without `tenant_setting`; set both, or neither"
            )
            .into());
        }
        // No query runs then, and the role may be an administrator's.
        settings.skips_role_checks = setup.is_for_grants;
        let database = pool::of(&settings, name, setup.whole_config())
            .with_context(|| format!("`sources.{name}`"))?;
        let reader = Reader::new(name, &database.pool);
        let backend = Self {
            reader,
            database,
            settings,
            inspected: OnceCell::new(),
            unconfined: Mutex::default(),
            has_unseen_code: AtomicBool::new(true),
            retyped_below: AtomicU64::new(0),
            confirmation: Confirmation::default(),
            waiting: Waiting::default(),
            parameter_types: ParameterTypes::default(),
        };
        let checking = backend.inspected.get_or_try_init(|| backend.inspect());
        let is_outage = |error: &anyhow::Error| {
            error.downcast_ref::<CannotConnect>().is_some_and(|failure| failure.is_outage)
        };
        crate::sql::database::check_at_start_up(
            &backend.reader,
            backend.settings.required,
            checking,
            is_outage,
        )
        .await?;
        Ok(backend)
    }

    /// Runs the checks that an outage at start-up put off, and logs their warnings.
    async fn inspection(&self) -> anyhow::Result<&Reach> {
        let inspect = || async {
            let inspection = self.inspect().await?;
            let warnings = inspection.warnings().join("; ");
            tracing::warn!(source = self.reader.source(), warnings, "the source is back");
            anyhow::Ok(inspection)
        };
        self.inspected.get_or_try_init(|| Box::pin(inspect())).await
    }

    async fn inspect(&self) -> anyhow::Result<Reach> {
        let Self { database, settings, .. } = self;
        let mut client = database.transaction(Instant::now() + settings.timeout.0, None).await?;
        let mut warnings = Vec::new();
        if !settings.skips_role_checks {
            warnings = role::write_warnings(client.wire(), &database.role).await?;
        }
        let mut items = Vec::new();
        if let Some(Unconfined { bypass, .. }) = self.find_unconfined(client.wire()).await? {
            bypass.map_or(Ok(()), |bypass| Err(anyhow!(bypass)))?;
            items = role::review_items(client.wire()).await?;
        }
        client.release().await?;
        let items =
            items.iter().map(|item| format!("source `{}`: {item}", self.reader.source())).collect();
        let reach = warnings.into_iter().fold(database.reach.clone(), Reach::warn);
        Ok(with_tenants(reach, settings, items))
    }

    async fn find_unconfined(&self, wire: &mut Wire) -> anyhow::Result<Option<Unconfined>> {
        let Self { database, settings, .. } = self;
        if settings.tenant_setting.is_none() || settings.skips_role_checks {
            return Ok(None);
        }
        Unconfined::find(wire, &database.role, &settings.tenant_exempt).await.map(Some)
    }

    async fn select(&self, query: &Select, deadline: Instant) -> Result<Rows, Cause> {
        let watch = query.watch.as_ref().map_or(0, |watch| watch.id);
        if watch >= self.retyped_below.load(Ordering::Relaxed) {
            match self.select_as(query, query.projection.as_ref(), deadline).await {
                Err(cause) if cause.is::<Retyped>() => {
                    self.retyped_below.fetch_max(watch + 1, Ordering::Relaxed);
                }
                result => return result,
            }
        }
        let projection = query.projection.as_deref().map(select::for_any_types).map(Arc::new);
        Box::pin(self.select_as(query, projection.as_ref(), deadline)).await
    }

    /// Runs a query in a read-only transaction.
    async fn select_as(
        &self,
        Select { sql, values, watch, is_pure, .. }: &Select,
        projection: Option<&Arc<Projection>>,
        deadline: Instant,
    ) -> Result<Rows, Cause> {
        let Self { database, settings, .. } = self;
        let setting = settings.tenant_setting.as_deref();
        let tenant = setting.map(|_| call::tenant().context(NO_TENANT)).transpose()?;
        let tenant = setting.zip(tenant.as_deref());
        let limit = RowLimit::new(settings.max_rows, settings.max_bytes);
        let query = Fetch {
            values,
            projection,
            tenant,
            is_pure: *is_pure && tenant.is_none(),
            limit,
            deadline,
            watch: watch.as_deref(),
            confirmation: &self.confirmation,
            time_zone: database.time_zone(),
        };
        let learn = || Box::pin(self.parameter_types.learn(database, sql, deadline));
        let Some(known) = self.parameter_types.known(sql) else {
            let (learned, turn) = learn().await?;
            return Box::pin(exchange::rows(database, turn, &query, &learned)).await;
        };
        match self.waiting.rows(database, &query, &known).await {
            // The schema may have changed since the types were learned.
            Err(cause)
                if cause.outcome() == ReadOutcome::Failed && !cause.is::<CannotConnect>() =>
            {
                match learn().await? {
                    (learned, _) if learned == known => Err(cause),
                    (learned, turn) => {
                        Box::pin(exchange::rows(database, turn, &query, &learned)).await
                    }
                }
            }
            result => result,
        }
    }

    async fn has_digest(&self, watch: &Watch, deadline: Instant) -> anyhow::Result<bool> {
        let request = |connection: &mut _, _| changes::request_digest(connection, watch);
        let (mut pooled, ()) =
            self.database.send(self.database.pool.turn().await?, deadline, false, request).await?;
        let matches = changes::digest_matches(pooled.connection(), watch).await?;
        if !matches {
            self.database.retire_connections(watch.id);
        }
        pooled.release_as_it_is();
        Ok(matches)
    }

    /// Begins the transaction of one check.
    async fn for_checking(&self) -> anyhow::Result<PooledConnection<'_>> {
        self.inspection().await?;
        self.database
            .transaction(Instant::now() + self.settings.timeout.0, Some(CHECK_WAITS_FOR_LOCK))
            .await
    }
}

/// Ends a check's transaction, and keeps its connection even if the check met a lock.
async fn checked<T>(result: anyhow::Result<T>, client: PooledConnection<'_>) -> Result<T, Cause> {
    let result = result.map_err(failure::of_checking);
    if result.as_ref().map_or_else(Cause::is::<Locked>, |_| true) {
        client.release().await?;
    }
    result
}

impl Database for Backend {
    fn profile(&self) -> Profile<'_> {
        Profile {
            name: self.reader.source(),
            is_down: !self.inspected.initialized(),
            sets_tenant: self.settings.tenant_setting.is_some(),
            dialect: &DIALECT,
            max_rows: self.settings.max_rows,
            time_zone: self.database.time_zone(),
            identity: &self.database.identity,
            reader: &self.reader,
        }
    }

    fn reach(&self) -> Reach {
        if let Some(reach) = self.inspected.get() {
            return reach.clone();
        }
        let warning =
            "the database was down at start-up, so its role is checked before its first query";
        with_tenants(self.database.reach.clone().warn(warning), &self.settings, Vec::new())
    }

    fn undeclared<'a>(
        &self,
        sql: &'a str,
        values: Vec<Argument>,
    ) -> anyhow::Result<(Cow<'a, str>, Vec<Argument>)> {
        undeclared::settled(sql, values).map(|(sql, values)| (sql.into(), values))
    }

    fn survey(&self) -> Pending<'_, Survey> {
        self.reader.inspect(async {
            let mut client = self.for_checking().await?;
            let survey = survey::take(client.wire()).await?;
            let unconfined = self.find_unconfined(client.wire()).await?;
            self.has_unseen_code
                .store(survey::has_unseen_code(client.wire()).await?, Ordering::Relaxed);
            client.release().await?;
            let fault_of_any_query =
                unconfined.as_ref().and_then(|unconfined| unconfined.fault(|_| true));
            *lock(&self.unconfined) = unconfined.map(Arc::new);
            Ok(Survey { fault_of_any_query, ..survey })
        })
    }

    fn readable<'a>(&'a self, role: Option<&'a str>) -> Pending<'a, Vec<Readable>> {
        self.reader.inspect(async move {
            let mut client = self.for_checking().await?;
            checked(role::readable(client.wire(), role).await, client).await
        })
    }

    fn is_unchanged<'a>(&'a self, watch: &'a Watch) -> Pending<'a, bool> {
        self.reader.inspect(async {
            Ok(self.has_digest(watch, Instant::now() + self.settings.timeout.0).await?)
        })
    }

    fn describe<'a>(&'a self, sql: &'a str) -> Pending<'a, Result<Description, String>> {
        self.reader.inspect(async {
            let mut client = self.for_checking().await?;
            checked(describe::statement(client.wire(), sql).await, client).await
        })
    }

    fn adapt(&self, query: Draft) -> Pending<'_, Result<Draft, String>> {
        Box::pin(async { Ok(adapt::query(query).map_err(|error| error.to_string())) })
    }

    fn verify<'a>(
        &'a self,
        sql: &'a str,
        projection: &'a Arc<Projection>,
    ) -> Pending<'a, Result<(), String>> {
        self.reader.inspect(async {
            let limit = RowLimit::new(self.settings.max_rows, self.settings.max_bytes);
            let sql = select::wrapped(sql, Some(projection), limit);
            let mut client = self.for_checking().await?;
            checked(describe::verify(client.wire(), &sql).await, client).await
        })
    }

    fn analyse<'a>(&'a self, sql: &'a str, tenant: &'a TenantUse) -> Pending<'a, Analysis> {
        self.reader.inspect(async move {
            let unconfined = lock(&self.unconfined).clone();
            let analyser = Analyser {
                role: &self.database.role,
                function_reads: &self.settings.function_reads,
                has_unseen_code: self.has_unseen_code.load(Ordering::Relaxed),
                unconfined: unconfined.as_deref(),
            };
            let mut client = self.for_checking().await?;
            checked(analyser.statement(client.wire(), sql, tenant).await, client).await
        })
    }

    fn fetch(&self, select: Select) -> Pending<'_, Rows> {
        self.reader.read(|deadline| async move {
            self.inspection().await?;
            match (self.select(&select, deadline).await, &select.watch) {
                // A query that fails gives no signs, and a change to the schema may be why it fails.
                (Err(cause), Some(watch))
                    if cause.outcome() == ReadOutcome::Failed
                        && !cause.is::<CannotConnect>()
                        && !cause.is::<SchemaChanged>() =>
                {
                    let is_unchanged = Box::pin(self.has_digest(watch, deadline)).await;
                    Err(if is_unchanged.unwrap_or(true) { cause } else { SchemaChanged.into() })
                }
                (result, _) => result,
            }
        })
    }
}

fn with_tenants(mut reach: Reach, settings: &Settings, review_items: Vec<String>) -> Reach {
    let Some(setting) = &settings.tenant_setting else { return reach };
    reach = reach.note(format!("each query has the caller's tenant in `{setting}`"));
    if !settings.tenant_exempt.is_empty() {
        reach = reach.note(format!(
            "`tenant_exempt` lets every tenant read {}",
            settings.tenant_exempt.join(", ")
        ));
    }
    reach.tenant_scoped(review_items)
}
