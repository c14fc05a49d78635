//! Wraps a query so that the server bounds its result and writes each value exactly, and reads those rows.
//!
//! A row's first column says whether its texts together are within `max_bytes`. If they are not, the server sends null for each.

use std::iter::repeat;
use std::{fmt, io};

use postgres_protocol::message::backend::{DataRowBody, RowDescriptionBody};
use serde_json::Value;
use tokio_postgres::fallible_iterator::FallibleIterator;
use tokio_postgres::types::Type;

use crate::sources::common::error::Cause;
use crate::sql::database::Projection;
use crate::sql::database::dialect::double_quoted;
use crate::sql::kinds::Encoding;
use crate::sql::postgres::catalogue::describe;
use crate::sql::rows::{Content, RowLimit, Rows, json};

/// The error of a query in which a column that would come as it is has been given another type.
#[derive(Debug)]
pub(crate) struct Retyped;

/// Only a `SELECT` is valid as a subquery. Without a projection, each row is one JSON object of all its columns.
pub(crate) fn wrapped(sql: &str, projection: Option<&Projection>, limit: RowLimit) -> String {
    let whole_row = || vec![("pg_catalog.row_to_json(result.*)::text".into(), true)];
    let (mut encoded, mut size, mut bounded) =
        (Vec::new(), "0::int8".to_owned(), vec!["fits".to_owned()]);
    for (position, (value, is_text)) in projection.map_or_else(whole_row, values).iter().enumerate()
    {
        encoded.push(format!("{value} AS v{position}"));
        if *is_text {
            size = format!("{size} + coalesce(pg_catalog.octet_length(v{position}::text), 0)");
        }
        bounded.push(if *is_text {
            format!("CASE WHEN fits THEN v{position} END")
        } else {
            format!("v{position}")
        });
    }
    // The two clauses keep the planner from computing a value once for each use.
    format!(
        "SELECT {} FROM (SELECT *, {size} <= {} AS fits FROM (SELECT {} FROM (\n{sql}\n) result OFFSET 0) encoded LIMIT {}) measured",
        bounded.join(", "),
        limit.max_bytes,
        encoded.join(", "),
        limit.max_rows.saturating_add(1)
    )
}

/// Returns the expression of each column and each key, and whether it is a text of any length.
fn values(projection: &Projection) -> Vec<(String, bool)> {
    let keys = projection.keys.iter().zip(repeat(Encoding::Cast));
    let value = |(name, encoding): (&String, _)| {
        let column = format!("result.{}", double_quoted(name));
        match encoding {
            Encoding::Integer | Encoding::Boolean => (column, false),
            Encoding::Text => (column, true),
            Encoding::Cast => (column + "::text", true),
            Encoding::Json => (format!("pg_catalog.to_json({column})::text"), true),
        }
    };
    projection
        .columns
        .iter()
        .zip(projection.encodings.iter().copied())
        .chain(keys)
        .map(value)
        .collect()
}

/// Makes a wrapped query fit to be kept. Its further parameter says whether it was prepared in this transaction.
///
/// After a change to a table, the server analyses a kept statement again, but keeps its parameters' types. A value
/// for a column that is now a `timestamptz` could then be cut to a `date`. The server reads `'now'` as it
/// analyses, so that shows when it has, and the statement then gives one row of nulls in place of its rows.
pub(crate) fn with_staleness_check(
    wrapped: &str,
    projection: Option<&Projection>,
    parameters: usize,
) -> String {
    let is_stale = format!(
        "'now'::pg_catalog.timestamptz = pg_catalog.now() AND NOT ${}::boolean",
        parameters + 1
    );
    let nulls = ", NULL".repeat(projection.map_or(1, |own| own.columns.len() + own.keys.len()));
    format!("SELECT NULL{nulls} WHERE {is_stale} UNION ALL {wrapped} WHERE NOT ({is_stale})")
}

/// Returns whether a wrapped query's columns have the types that the projection expects.
pub(super) fn is_as_expected(
    columns: &RowDescriptionBody,
    projection: Option<&Projection>,
) -> io::Result<bool> {
    let expected = projection.iter().flat_map(|projection| &projection.encodings);
    let found: Vec<_> = columns
        .fields()
        .skip(1)
        .map(|field| Ok(Type::from_oid(field.type_oid()).map(|ty| describe::encoding(&ty))))
        .collect()?;
    Ok(expected.zip(found).all(|(expected, found)| {
        matches!(expected, Encoding::Json | Encoding::Cast) || found == Some(*expected)
    }))
}

/// Returns a projection that gives exact values whatever the columns' types are.
pub(crate) fn for_any_types(Projection { columns, encodings, keys }: &Projection) -> Projection {
    let general = |own: &Encoding| if *own == Encoding::Cast { *own } else { Encoding::Json };
    Projection {
        columns: columns.clone(),
        encodings: encodings.iter().map(general).collect(),
        keys: keys.clone(),
    }
}

/// Returns whether there was a row to add, and not the sign of a stale statement.
pub(super) fn add_row(
    body: &DataRowBody,
    projection: Option<&Projection>,
    rows: &mut Rows,
    limit: &mut RowLimit,
) -> Result<bool, Cause> {
    let (mut ranges, mut bytes) = (body.ranges(), body.buffer().len());
    let mut next = || -> Result<_, Cause> {
        Ok(ranges
            .next()?
            .flatten()
            .map(|range| str::from_utf8(&body.buffer()[range]))
            .transpose()?)
    };
    match next()? {
        None => return Ok(false),
        Some("t") => {}
        Some(_) => limit.take_row(usize::MAX)?,
    }
    if let Some(Projection { columns, encodings, keys }) = projection {
        if rows.len() == 0 {
            rows.columns.clone_from(columns);
        }
        for encoding in encodings {
            match (next()?, encoding) {
                (None, _) => rows.push(Content::Json("null")),
                (Some(json), Encoding::Json | Encoding::Integer) => {
                    rows.push(Content::Json(json.trim_ascii()));
                }
                (Some(text), Encoding::Text | Encoding::Cast) => {
                    bytes += rows.push_json_string(text);
                }
                (Some("t"), Encoding::Boolean) => rows.push(Content::Json("true")),
                (Some(_), Encoding::Boolean) => rows.push(Content::Json("false")),
            }
        }
        rows.end_row(keys.iter().map(|_| next().map(Value::from)).collect::<Result<_, _>>()?);
    } else {
        let object = next()?.unwrap_or_default();
        if rows.len() == 0 {
            rows.columns = json::members(object)?.into_iter().map(|(name, _)| name).collect();
        }
        json::row_values(object).for_each(|value| rows.push(Content::Json(value)));
        rows.end_row(Vec::new());
    }
    limit.take_row(bytes).map(|()| true)
}

impl fmt::Display for Retyped {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a column's type has changed since its query was checked")
    }
}

impl std::error::Error for Retyped {}
