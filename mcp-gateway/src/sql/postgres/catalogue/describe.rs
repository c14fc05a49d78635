//! Describes a statement's parameters and result columns.

use anyhow::Result;
use tokio_postgres::error::SqlState;
use tokio_postgres::types::{self, Type};

use super::prepare;
use crate::sql::database::{Description, KeyComparison};
use crate::sql::kinds::SqlType;
use crate::sql::kinds::{Encoding, Kind, Kinds, STRINGS};
use crate::sql::postgres::connect::server_error::ServerError;
use crate::sql::postgres::connect::wire::Wire;

/// The ids from here on are of objects that the server does not come with.
const FIRST_USER_ID: u32 = 16_384;
/// The modifier of a type that has none, such as `numeric` with no scale.
const NO_MODIFIER: i32 = -1;

/// The inner error says why the server refuses the statement.
pub(crate) async fn statement(wire: &mut Wire, sql: &str) -> Result<Result<Description, String>> {
    let statement = match prepare::statement(wire, sql).await? {
        Ok(statement) => statement,
        Err(error) => return refusal(error).map(Err),
    };
    // The query runs as a subquery, where the server allows no write.
    if let Err(refusal) = verify(wire, &format!("SELECT FROM (\n{sql}\n) result")).await? {
        return Ok(Err(refusal));
    }
    let column = |(name, ty, modifier)| (name, sql_type(&ty, modifier));
    Ok(Ok(Description {
        parameters: statement.parameters.iter().map(|ty| sql_type(ty, NO_MODIFIER)).collect(),
        columns: statement.columns.into_iter().map(column).collect(),
        key_comparison: KeyComparison::FirstTieAsRange,
    }))
}

/// The inner error says why the server refuses the statement.
pub(crate) async fn verify(wire: &mut Wire, sql: &str) -> Result<Result<(), String>> {
    let parsed = prepare::parse(wire, sql).await?;
    parsed.map_or_else(|error| refusal(error).map(Err), |_| Ok(Ok(())))
}

/// Returns the server's message, which can quote only the SQL. Fails if the statement itself is not at fault.
fn refusal(error: ServerError) -> Result<String> {
    let own_hint = match error.code {
        SqlState::LOCK_NOT_AVAILABLE
        | SqlState::QUERY_CANCELED
        | SqlState::T_R_DEADLOCK_DETECTED => return Err(error.into()),
        SqlState::INDETERMINATE_DATATYPE => Some("Cast the parameter, as in `:name::text`."),
        SqlState::INSUFFICIENT_PRIVILEGE => {
            Some("Connect as an administrator, and `check --grants ROLE` prints what to grant.")
        }
        _ => None,
    };
    let hint =
        error.hint.as_deref().or(own_hint).map(|hint| format!(". {hint}")).unwrap_or_default();
    Ok(format!("{}{hint}", error.message.unwrap_or_default()))
}

fn sql_type(ty: &Type, modifier: i32) -> SqlType {
    SqlType {
        name: type_name(ty),
        kinds: kinds(ty, modifier),
        is_padded: *ty == Type::BPCHAR,
        encoding: encoding(ty),
    }
}

pub(crate) fn encoding(ty: &Type) -> Encoding {
    match *ty {
        Type::INT2 | Type::INT4 | Type::INT8 => Encoding::Integer,
        Type::BOOL => Encoding::Boolean,
        Type::TEXT | Type::VARCHAR => Encoding::Text,
        _ => Encoding::Json,
    }
}

pub(crate) fn type_name(ty: &Type) -> String {
    match ty.kind() {
        types::Kind::Array(item) => format!("{}[]", item.name()),
        _ => ty.name().into(),
    }
}

/// Follows `to_json`, except that a number may also be its digits.
fn kinds(ty: &Type, modifier: i32) -> Kinds {
    // A `numeric`'s modifier is 4 more than its precision and scale, with the scale in the low bits.
    let may_be_whole = modifier == NO_MODIFIER || (modifier - 4).trailing_zeros() >= 11;
    let or_text = |own: &[Kind]| [own, &[Kind::Text, Kind::Formatted]].concat();
    Kinds(match (ty, ty.kind()) {
        (_, types::Kind::Domain(base)) => return kinds(base, modifier),
        (_, types::Kind::Array(item)) => vec![Kind::List(kinds(item, modifier))],
        (&Type::RECORD_ARRAY, _) => vec![Kind::List(Kinds(vec![Kind::Object]))],
        (&Type::RECORD, _) | (_, types::Kind::Composite(_)) => vec![Kind::Object],
        (&Type::JSON | &Type::JSONB, _) => Vec::new(),
        (&Type::BYTEA, _) => [or_text(&[]), vec![Kind::List(Kinds(vec![Kind::Integer]))]].concat(),
        (&Type::BOOL, _) => vec![Kind::Boolean],
        (&Type::INT2 | &Type::INT4, _) => vec![Kind::Integer, Kind::Decimal, Kind::Text],
        (&Type::INT8, _) => or_text(&[Kind::Integer, Kind::Decimal]),
        (&Type::NUMERIC, _) if may_be_whole => {
            or_text(&[Kind::Decimal, Kind::Number, Kind::Integer])
        }
        (&Type::NUMERIC, _) => or_text(&[Kind::Decimal, Kind::Number]),
        (&Type::FLOAT4 | &Type::FLOAT8, _) => vec![Kind::Number, Kind::Decimal, Kind::Text],
        (&Type::UUID, _) => or_text(&[Kind::Uuid]),
        (&Type::DATE, _) => or_text(&[Kind::Date, Kind::LocalTime]),
        (&Type::MONEY, _) => or_text(&[Kind::Decimal]),
        (&Type::TIME | &Type::TIMETZ, _) => or_text(&[Kind::TimeOfDay]),
        (&Type::TIMESTAMP, _) => or_text(&[Kind::LocalTime]),
        (&Type::TIMESTAMPTZ, _) => or_text(&[Kind::Instant]),
        // An extension's type may have a cast to JSON, as `hstore` does.
        (_, types::Kind::Simple) if ty.oid() >= FIRST_USER_ID => {
            [&STRINGS[..], &[Kind::Object]].concat()
        }
        (&Type::TEXT | &Type::VARCHAR | &Type::BPCHAR | &Type::NAME | &Type::UNKNOWN, _) => {
            STRINGS.into()
        }
        _ => or_text(&[]),
    })
}
