//! The server's types, and the rows that have them.

use anyhow::{Context, Result, ensure};
use mysql_async::consts::{ColumnFlags, ColumnType as Type};
use mysql_async::{Column, Row, Value as Cell};
use serde_json::{Value, json};

use super::operations::type_of;
use super::statement::TYPED_KEY;
use crate::sources::common::error::Cause;
use crate::sql::database::Projection;
use crate::sql::kinds::{Kind, Kinds, STRINGS, SqlType};
use crate::sql::rows::{Content, RowLimit, Rows};

const BINARY_CHARSET: u16 = 63;
const WIDEST_SCALE: usize = 30;

/// Returns the name of the family of types that a column has.
pub(super) fn family(column: &Column) -> &'static str {
    match column.column_type() {
        Type::MYSQL_TYPE_TINY
        | Type::MYSQL_TYPE_SHORT
        | Type::MYSQL_TYPE_INT24
        | Type::MYSQL_TYPE_LONG
        | Type::MYSQL_TYPE_LONGLONG
        | Type::MYSQL_TYPE_YEAR => "integer",
        Type::MYSQL_TYPE_DECIMAL | Type::MYSQL_TYPE_NEWDECIMAL => "decimal",
        Type::MYSQL_TYPE_FLOAT => "float",
        Type::MYSQL_TYPE_DOUBLE => "double",
        Type::MYSQL_TYPE_BIT => "bit",
        Type::MYSQL_TYPE_DATE | Type::MYSQL_TYPE_NEWDATE => "date",
        Type::MYSQL_TYPE_TIME | Type::MYSQL_TYPE_TIME2 => "time",
        Type::MYSQL_TYPE_DATETIME | Type::MYSQL_TYPE_DATETIME2 => "datetime",
        Type::MYSQL_TYPE_TIMESTAMP | Type::MYSQL_TYPE_TIMESTAMP2 => "timestamp",
        Type::MYSQL_TYPE_JSON => "json",
        Type::MYSQL_TYPE_NULL => "null",
        _ if column.flags().contains(ColumnFlags::ENUM_FLAG) => "enum",
        _ if column.flags().contains(ColumnFlags::SET_FLAG) => "set",
        _ if column.character_set() == BINARY_CHARSET => "binary",
        _ => "text",
    }
}

pub(super) fn sql_type(column: &Column) -> SqlType {
    let or_text = |own: &[Kind]| [own, &[Kind::Text, Kind::Formatted]].concat();
    let kinds = match family(column) {
        "integer" | "bit" => or_text(&[Kind::Integer, Kind::Boolean, Kind::Decimal]),
        "decimal" if column.decimals() == 0 => {
            or_text(&[Kind::Decimal, Kind::Number, Kind::Integer])
        }
        "decimal" => or_text(&[Kind::Decimal, Kind::Number]),
        "float" | "double" => vec![Kind::Number, Kind::Decimal, Kind::Text],
        "date" => or_text(&[Kind::Date, Kind::LocalTime]),
        "time" => or_text(&[Kind::TimeOfDay]),
        "datetime" => or_text(&[Kind::LocalTime]),
        "timestamp" => or_text(&[Kind::Instant]),
        "json" | "null" => Vec::new(),
        "enum" | "set" => or_text(&[]),
        "binary" => or_text(&[Kind::Uuid, Kind::List(Kinds(vec![Kind::Integer]))]),
        // JSON is text to `MariaDB`.
        _ => [&STRINGS[..], &[Kind::List(Kinds::default()), Kind::Object]].concat(),
    };
    SqlType { name: family(column).into(), kinds: Kinds(kinds), ..SqlType::default() }
}

/// Returns where each of the projection's columns and keys is among a result's columns.
pub(super) fn positions(
    Projection { columns, keys, .. }: &Projection,
    result: &[Column],
) -> Result<Vec<usize>> {
    // An expression is named by its text, which may differ with the call's arguments.
    if let ([_], [], [_]) = (&columns[..], &keys[..], result) {
        return Ok(vec![0]);
    }
    let position = |name: &String| {
        result
            .iter()
            .position(|column| column.name_ref() == name.as_bytes())
            .with_context(|| format!("the result has no column `{name}`; name it with `AS`"))
    };
    columns.iter().chain(keys).map(position).collect()
}

pub(super) fn add_row(
    row: &Row,
    positions: &[usize],
    rows: &mut Rows,
    limit: &mut RowLimit,
) -> Result<(), Cause> {
    let cell = |at: &usize| (row.as_ref(*at).unwrap_or(&Cell::NULL), &row.columns_ref()[*at]);
    limit.take_row(
        positions
            .iter()
            .map(|at| {
                if let (Cell::Bytes(bytes), _) = cell(at) { bytes.len() } else { size_of::<i64>() }
            })
            .sum(),
    )?;
    let (fields, keys) = positions.split_at(rows.columns.len());
    let named = |column: &Column| format!("the column `{}`", column.name_str());
    for (cell, column) in fields.iter().map(cell) {
        with_content(cell, family(column), |content| rows.push(content))
            .with_context(|| named(column))?;
    }
    let keys = keys
        .iter()
        .map(cell)
        .map(|(cell, column)| key(cell, family(column)).with_context(|| named(column)));
    rows.end_row(keys.collect::<Result<_>>()?);
    Ok(())
}

fn with_content<T>(cell: &Cell, family: &str, take: impl FnOnce(Content<'_>) -> T) -> Result<T> {
    let fraction = |micros: u32| if micros == 0 { String::new() } else { format!(".{micros:06}") };
    Ok(match *cell {
        Cell::NULL => take(Content::Json("null")),
        Cell::Int(integer) => take(Content::Integer(integer)),
        Cell::UInt(integer) if let Ok(small) = integer.try_into() => take(Content::Integer(small)),
        Cell::UInt(integer) => take(Content::Json(&integer.to_string())),
        Cell::Float(float) => take(Content::Real(float.to_string().parse()?)),
        Cell::Double(real) => take(Content::Real(real)),
        Cell::Date(year, month, day, hour, minute, second, micros) => {
            ensure!(
                month != 0 && day != 0,
                "it has a zero date, which is no day; select it with `CAST(NULLIF(column, 0) AS DATE)`, or `AS DATETIME`"
            );
            let date = format!("{year:04}-{month:02}-{day:02}");
            let zone = if family == "timestamp" { "Z" } else { "" };
            take(Content::Text(&if family == "date" {
                date
            } else {
                format!("{date}T{hour:02}:{minute:02}:{second:02}{}{zone}", fraction(micros))
            }))
        }
        Cell::Time(is_negative, days, hours, minutes, seconds, micros) => {
            let (sign, hours) = (if is_negative { "-" } else { "" }, 24 * days + u32::from(hours));
            take(Content::Text(&format!(
                "{sign}{hours:02}:{minutes:02}:{seconds:02}{}",
                fraction(micros)
            )))
        }
        Cell::Bytes(ref bytes) if family == "binary" => take(Content::Blob(bytes)),
        Cell::Bytes(ref bytes) if family == "bit" => {
            return with_content(
                &Cell::UInt(bytes.iter().fold(0, |bits, byte| bits << 8 | u64::from(*byte))),
                family,
                take,
            );
        }
        Cell::Bytes(ref bytes) => {
            let text = str::from_utf8(bytes).ok().context("the text is not UTF-8")?;
            take(match family {
                "decimal" => Content::Json(without_padding(text)),
                "json" => Content::Json(text),
                _ => Content::Text(text),
            })
        }
    })
}

/// A cast to a decimal has the widest scale, whose zeros are not part of the value.
fn without_padding(digits: &str) -> &str {
    match digits.split_once('.') {
        Some((_, fraction)) if fraction.len() == WIDEST_SCALE => {
            digits.trim_end_matches('0').trim_end_matches('.')
        }
        _ => digits,
    }
}

/// Returns a value that binds again as exactly this one.
fn key(cell: &Cell, family: &str) -> Result<Value> {
    let typed = |kind, text: &str| json!({ TYPED_KEY[0]: type_of(&kind), TYPED_KEY[1]: text.trim_end_matches('Z') });
    with_content(cell, family, |content| match (cell, content) {
        (Cell::NULL, _) => Value::Null,
        (Cell::Float(float), _) => f64::from(*float).into(),
        (Cell::Date(..), Content::Text(text)) => typed(Kind::LocalTime, text),
        (Cell::Time(..), Content::Text(text)) => typed(Kind::TimeOfDay, text),
        (_, Content::Json(digits)) => typed(Kind::Decimal, digits),
        (_, Content::Integer(integer)) => integer.into(),
        (_, Content::Real(real)) => real.into(),
        (_, Content::Text(text)) => text.into(),
        (_, Content::Blob(bytes)) => bytes.into(),
        (_, Content::Byte(byte)) => byte.into(),
    })
}
