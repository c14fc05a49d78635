//! A request's `id`.

use serde::{Serialize, de};
use serde_json::Value;

use crate::util::json::BorrowedJson;

/// A string or an integer.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub(crate) struct Id(Value);

impl Id {
    pub(super) fn as_value(&self) -> &Value {
        &self.0
    }

    /// A progress token has the same form.
    pub(super) fn of(value: &BorrowedJson<'_>) -> Option<Self> {
        match value {
            BorrowedJson::Text(text) => Some(Self((**text).into())),
            BorrowedJson::Number(number) if number.is_i64() || number.is_u64() => {
                Some(Self(number.clone().into()))
            }
            _ => None,
        }
    }

    /// The `id` of a message that is too long, or has a value that cannot be read, such as half of
    /// a surrogate pair. All else is passed over.
    pub(super) fn within(bytes: &[u8]) -> Option<Self> {
        fn id_as<T: de::DeserializeOwned + Into<Value>>(bytes: &[u8]) -> Option<Value> {
            #[derive(serde::Deserialize)]
            struct With<T> {
                id: T,
            }
            serde_json::from_slice(bytes).ok().map(|With::<T> { id }| id.into())
        }
        // Serde would also read the struct from a batch's array.
        bytes.trim_ascii_start().starts_with(b"{").then_some(())?;
        id_as::<u64>(bytes)
            .or_else(|| id_as::<i64>(bytes))
            .or_else(|| id_as::<String>(bytes))
            .map(Self)
    }
}
