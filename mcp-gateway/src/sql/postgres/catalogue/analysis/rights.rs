//! Works out what a statement reads, and whether the role may. The server checks no rights as it prepares.

use std::collections::BTreeSet;

use anyhow::Result;
use bytes::BytesMut;
use tokio_postgres::error::SqlState;
use tokio_postgres::types::{IsNull, Oid, ToSql, Type, to_sql_checked};

use super::objects::{Described, Routine};
use super::uses::ColumnUse;
use crate::sources::common::reads::Reads;
use crate::sql::grants::NeededRights;
use crate::sql::postgres::catalogue::prepare;
use crate::sql::postgres::connect::row::Row;
use crate::sql::postgres::connect::server_error::ServerError;
use crate::sql::postgres::connect::wire::Wire;

const HOW_TO_GRANT: &str = "`check --grants ROLE` prints what to grant";
const SCHEMAS_OF_TYPES: &str = "SELECT quote_ident(nspname) FROM pg_type t JOIN pg_namespace n ON n.oid = typnamespace \
    WHERE t.oid = ANY ($1) AND nspname NOT IN ('pg_catalog', 'information_schema')";

#[derive(Default)]
pub(super) struct Found<'a> {
    /// The display name of the source's role.
    role: &'a str,
    pub(super) reads: Reads,
    pub(super) faults: Vec<String>,
    pub(super) rights: NeededRights,
    /// The relations that are read with the role's own rights, and so under the policies that apply to it.
    pub(super) own_relations: BTreeSet<Oid>,
}

pub(super) async fn of<'a>(
    wire: &mut Wire,
    role: &'a str,
    columns: &BTreeSet<ColumnUse>,
    types: &BTreeSet<Oid>,
    described: &Described,
) -> Result<Found<'a>> {
    let mut found = Found { role, ..Found::default() };
    let (relations, numbers, roles): (Vec<_>, Vec<_>, Vec<_>) =
        columns.iter().map(|used| (used.relation, used.column, used.as_role)).collect();
    let columns = [
        (&relations as _, Type::OID_ARRAY),
        (&numbers as _, Type::INT2_ARRAY),
        (&roles as _, Type::OID_ARRAY),
    ];
    for row in wire
        .kept_rows("mcp_gateway_columns_read", include_str!("columns_read.sql"), &columns)
        .await?
    {
        found.add_column(&row)?;
    }
    let types: Vec<_> = types.iter().filter(|id| Type::from_oid(**id).is_none()).collect();
    if !types.is_empty() {
        for row in wire.rows(SCHEMAS_OF_TYPES, &[(&types, Type::OID_ARRAY)]).await? {
            found.rights.schemas.insert(row.get(0)?);
        }
    }
    described.called.iter().for_each(|id| found.add_function(&described.functions[id]));
    Ok(found)
}

impl Found<'_> {
    fn add_column(&mut self, row: &Row) -> Result<()> {
        let table: &str = row.named("name")?;
        let column: Option<&str> = row.named("column_name")?;
        let is_own: bool = row.named("is_own")?;
        self.reads.add(table, column);
        if !row.named::<bool>("is_allowed")? {
            let what = column.map_or(table.into(), |column| format!("{table}.{column}"));
            self.faults.push(if is_own {
                format!("{} lacks the right to SELECT `{what}`; {HOW_TO_GRANT}", self.role)
            } else {
                format!(
                    "a view's owner, {}, lacks the right to SELECT `{what}`; grant it",
                    row.named::<&str>("role_name")?
                )
            });
        }
        if !is_own {
            return Ok(());
        }
        self.own_relations.insert(row.named("id")?);
        if !row.named::<bool>("is_system")? {
            self.rights.schemas.insert(row.named("quoted_schema")?);
            let table = row.named("quoted_name")?;
            match (column, row.named("quoted_column")?) {
                (Some(_), Some(quoted)) => {
                    self.rights.columns.entry(table).or_default().insert(quoted);
                }
                (None, Some(any)) => drop(self.rights.counted.insert(table, any)),
                (_, None) => {}
            }
        }
        Ok(())
    }

    fn add_function(&mut self, function: &Routine) {
        let name = &function.name;
        if function.is_built_in && ["nextval", "setval"].contains(&function.own_name.as_str()) {
            self.faults.push(format!(
                "the SQL must be one statement that reads, and `{name}` writes; remove it"
            ));
        }
        self.reads.unknown = self.reads.unknown.take().or_else(|| function.doubt());
        self.reads
            .functions
            .extend(function.declared_reads.clone().map(|tables| (name.clone(), tables)));
        if !function.is_allowed {
            self.faults
                .push(format!("{} lacks the right to EXECUTE `{name}`; {HOW_TO_GRANT}", self.role));
        }
        if function.schema != "pg_catalog" {
            self.rights.schemas.insert(function.quoted_schema.clone());
        }
        if !function.is_public {
            self.rights.functions.insert(function.quoted_name.clone());
        }
    }
}

/// Finds the first missing right without a tree, since `EXPLAIN` checks rights and runs nothing.
pub(super) async fn first_missing(wire: &mut Wire, sql: &str) -> Result<Option<String>> {
    let explain = format!("EXPLAIN {sql}");
    let types = prepare::statement(wire, &explain).await??.parameters;
    let nulls: Vec<_> = types.into_iter().map(|ty| (&Null as _, ty)).collect();
    let error = wire
        .rows(&explain, &nulls)
        .await
        .err()
        .and_then(|error| error.downcast::<ServerError>().ok());
    Ok(error
        .filter(|error| error.code == SqlState::INSUFFICIENT_PRIVILEGE)
        .and_then(|error| error.message))
}

/// A null of any type.
#[derive(Debug)]
struct Null;

impl ToSql for Null {
    fn to_sql(
        &self,
        _: &Type,
        _: &mut BytesMut,
    ) -> Result<IsNull, Box<dyn std::error::Error + Sync + Send>> {
        Ok(IsNull::Yes)
    }

    fn accepts(_: &Type) -> bool {
        true
    }

    to_sql_checked!();
}
