//! Detects a column that matches no field of a row type that uses `#[serde(flatten)]`.
//!
//! Serde does not list such a struct's fields, so a misspelt column would leave an `Option` empty.
//! The check replaces each column in turn with bytes that no field accepts. If the row still
//! deserialises, no field uses that column.

use serde::de::value::{BytesDeserializer, StringDeserializer};
use serde::de::{
    DeserializeOwned, DeserializeSeed, Deserializer, Error, IgnoredAny, MapAccess, Visitor,
};

/// Returns whether `row` still deserialises as a `T` when the value of `column` is invalid.
pub(super) fn is_unused<'de, T: DeserializeOwned>(
    row: impl Deserializer<'de>,
    column: &str,
) -> bool {
    T::deserialize(Replacing { inner: row, column, is_at_column: false }).is_ok()
}

/// An adaptor that replaces one column's value. It wraps the deserialiser, the visitor and the map in turn.
struct Replacing<'a, I> {
    inner: I,
    column: &'a str,
    is_at_column: bool,
}

impl<'de, D: Deserializer<'de>> Deserializer<'de> for Replacing<'_, D> {
    type Error = D::Error;

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, D::Error> {
        Err(Error::custom("only a struct with a flattened field is read as a map"))
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, D::Error> {
        self.inner.deserialize_map(Replacing {
            inner: visitor,
            column: self.column,
            is_at_column: false,
        })
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf option
        unit unit_struct newtype_struct seq tuple tuple_struct struct enum identifier ignored_any
    }
}

impl<'de, V: Visitor<'de>> Visitor<'de> for Replacing<'_, V> {
    type Value = V::Value;

    fn expecting(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.inner.expecting(formatter)
    }

    fn visit_map<A: MapAccess<'de>>(self, entries: A) -> Result<V::Value, A::Error> {
        self.inner.visit_map(Replacing { inner: entries, column: self.column, is_at_column: false })
    }
}

impl<'de, A: MapAccess<'de>> MapAccess<'de> for Replacing<'_, A> {
    type Error = A::Error;

    fn next_key_seed<K: DeserializeSeed<'de>>(
        &mut self,
        seed: K,
    ) -> Result<Option<K::Value>, A::Error> {
        let Some(name) = self.inner.next_key::<String>()? else { return Ok(None) };
        self.is_at_column = name == self.column;
        seed.deserialize(StringDeserializer::new(name)).map(Some)
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, A::Error> {
        if !self.is_at_column {
            return self.inner.next_value_seed(seed);
        }
        self.inner.next_value::<IgnoredAny>()?;
        seed.deserialize(BytesDeserializer::new(&[0xff]))
    }
}
