//! The kinds of value that a database's type or a Rust type can hold, by which the two are compared.

use std::fmt;

use serde_json::Value;

use crate::util::json::schema::{alternatives, is_decimal};

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Kind {
    Boolean,
    Integer,
    Number,
    /// A string that may be any text.
    Text,
    Decimal,
    Uuid,
    Date,
    TimeOfDay,
    /// A date and a time of day, with no zone.
    LocalTime,
    Instant,
    /// A string from a list, or in a format that has no kind of its own.
    Formatted,
    List(Kinds),
    Object,
}

/// Every kind that is a string in JSON.
pub(crate) const STRINGS: [Kind; 8] = [
    Kind::Text,
    Kind::Decimal,
    Kind::Uuid,
    Kind::Date,
    Kind::TimeOfDay,
    Kind::LocalTime,
    Kind::Instant,
    Kind::Formatted,
];

/// A choice of kinds, apart from null. With none, any value may fit.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct Kinds(pub(crate) Vec<Kind>);

/// A type of a database's.
#[derive(Clone, Default)]
pub(crate) struct SqlType {
    pub(crate) name: String,
    /// The kinds of field that a column of this type can fill. The first is its own.
    pub(crate) kinds: Kinds,
    /// Whether its text is filled up with spaces, which comparisons ignore.
    pub(crate) is_padded: bool,
    pub(crate) encoding: Encoding,
}

/// How a server that has a choice sends a column. JSON has any value exactly, and the others cost it less.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
#[cfg_attr(not(feature = "postgres"), allow(dead_code))]
pub(crate) enum Encoding {
    #[default]
    Json,
    Integer,
    Boolean,
    Text,
    /// Any type, after a cast to text.
    Cast,
}

impl Kind {
    fn of_string(schema: &Value) -> Self {
        let has = |keyword: &str| !schema[keyword].is_null();
        match schema["format"].as_str() {
            Some("uuid") => Self::Uuid,
            Some("date") => Self::Date,
            Some("partial-time") => Self::TimeOfDay,
            Some("partial-date-time") => Self::LocalTime,
            Some("date-time" | "zoned-date-time") => Self::Instant,
            _ if is_decimal(schema) => Self::Decimal,
            _ if has("format") || has("enum") || has("const") => Self::Formatted,
            _ => Self::Text,
        }
    }

    pub(crate) fn is_number(&self) -> bool {
        matches!(self, Self::Integer | Self::Number | Self::Decimal)
    }

    pub(crate) fn has_date(&self) -> bool {
        matches!(self, Self::Date | Self::LocalTime | Self::Instant)
    }

    pub(crate) fn is_time(&self) -> bool {
        self.has_date() || *self == Self::TimeOfDay
    }
}

impl Kinds {
    pub(crate) fn of_schema(schema: &Value) -> Self {
        let mut kinds = Vec::new();
        for (ty, schema) in alternatives(schema).unwrap_or_default() {
            let kind = match ty {
                "boolean" => Kind::Boolean,
                "integer" => Kind::Integer,
                "number" => Kind::Number,
                "string" => Kind::of_string(schema),
                "array" => Kind::List(Self::of_schema(&schema["items"])),
                "object" => Kind::Object,
                _ => continue,
            };
            if !kinds.contains(&kind) {
                kinds.push(kind);
            }
        }
        Self(kinds)
    }

    /// Returns whether some value of these kinds fits `target`.
    pub(crate) fn fit(&self, target: &Self) -> bool {
        let fits = |own: &Kind, wanted: &Kind| match (own, wanted) {
            // A database's list type does not say how deeply its values are nested.
            (Kind::List(own), Kind::List(wanted)) => {
                own.fit(wanted) || own.innermost().fit(wanted.innermost())
            }
            (Kind::Integer, Kind::Number) => true,
            _ => own == wanted,
        };
        self.0.is_empty()
            || target.0.is_empty()
            || self.0.iter().any(|own| target.0.iter().any(|wanted| fits(own, wanted)))
    }

    /// Returns whether a field of these kinds can be a parameter that the database reads as `target`.
    pub(crate) fn bind_as(&self, target: &Self) -> bool {
        let converts = |own: &Kind, wanted: &Kind| match (own, wanted) {
            (Kind::List(own), Kind::List(wanted)) => own.bind_as(wanted),
            // The database reads any type from its text.
            (Kind::Text, _) => true,
            _ => own.has_date() && wanted.has_date(),
        };
        self.fit(target)
            || self
                .0
                .iter()
                .zip(target.0.first().into_iter().cycle())
                .any(|(own, wanted)| converts(own, wanted))
    }

    /// Returns the kind of the value or of its items, if it has only one.
    pub(crate) fn only(&self) -> Option<&Kind> {
        if let [only] = &self.innermost().0[..] { Some(only) } else { None }
    }

    pub(crate) fn items(&self) -> Option<&Self> {
        self.0.iter().find_map(|kind| if let Kind::List(items) = kind { Some(items) } else { None })
    }

    /// Returns the kinds within any depth of lists, or these kinds if they have no list.
    pub(crate) fn innermost(&self) -> &Self {
        self.items().map_or(self, Self::innermost)
    }
}

impl fmt::Display for Kinds {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = |kind: &Kind| match kind {
            Kind::Boolean => "a boolean".into(),
            Kind::Integer => "an integer".into(),
            Kind::Number => "a float".into(),
            Kind::Text => "a string".into(),
            Kind::Decimal => "a decimal".into(),
            Kind::Uuid => "a UUID".into(),
            Kind::Date => "a date".into(),
            Kind::TimeOfDay => "a time of day".into(),
            Kind::LocalTime => "a date and time with no zone".into(),
            Kind::Instant => "an instant".into(),
            Kind::Formatted => "a string of a fixed form".into(),
            Kind::List(items) => format!("a list with {items} in each place"),
            Kind::Object => "a struct".into(),
        };
        let names: Vec<String> = self.0.iter().map(name).collect();
        formatter.write_str(&if names.is_empty() { "any value".into() } else { names.join(" or ") })
    }
}
