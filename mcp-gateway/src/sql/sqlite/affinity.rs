//! What a column's declared type says of its values.

use crate::sql::kinds::SqlType;
use crate::sql::kinds::{Kind, Kinds, STRINGS};

/// The storage class that a column converts its values to, where it can.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Affinity {
    Integer,
    Real,
    Text,
    /// A column that may hold anything.
    Other,
}

impl Affinity {
    /// Follows `SQLite`'s rules, for a type's name in capitals.
    pub(super) fn of(name: &str) -> Self {
        let has = |parts: &[&str]| parts.iter().any(|part| name.contains(part));
        if has(&["INTERVAL", "POINT"]) {
            // These contain `INT` by chance, and hold text.
            Self::Other
        } else if has(&["INT"]) {
            Self::Integer
        } else if has(&["CHAR", "CLOB", "TEXT"]) {
            Self::Text
        } else if has(&["REAL", "FLOA", "DOUB"]) {
            Self::Real
        } else {
            Self::Other
        }
    }
}

/// An expression has no declared type, and may give anything.
pub(super) fn sql_type(declared: &str) -> SqlType {
    let name = declared.to_uppercase();
    let kinds = match Affinity::of(&name) {
        Affinity::Integer => {
            let is_long = name.contains("BIGINT") || name.contains("INT8");
            [Kind::Integer, Kind::Boolean, Kind::Decimal, Kind::Text]
                .into_iter()
                .chain(is_long.then_some(Kind::Formatted))
                .collect()
        }
        Affinity::Real => vec![Kind::Number, Kind::Decimal, Kind::Text],
        Affinity::Text => [&STRINGS[..], &[Kind::List(Kinds::default()), Kind::Object]].concat(),
        Affinity::Other => Vec::new(),
    };
    SqlType { name, kinds: Kinds(kinds), ..SqlType::default() }
}
