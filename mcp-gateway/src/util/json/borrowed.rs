//! JSON that borrows its strings from the request, since most of a request is only inspected.

use std::borrow::Cow;
use std::collections::HashSet;
use std::fmt;

use serde::de::{self, Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Number, Value};

use super::Step;

/// The most keys that are checked for duplicates pairwise, which is faster than hashing for so few.
const FEW_KEYS: usize = 16;

#[derive(Debug, Default)]
pub(crate) enum BorrowedJson<'a> {
    #[default]
    Null,
    Bool(bool),
    Number(Number),
    Text(Cow<'a, str>),
    Array(Vec<Self>),
    /// An object's members in the order sent. If a key is repeated, its first value is used.
    Object(Vec<(Cow<'a, str>, Self)>),
    /// A number from `serde_json`'s `arbitrary_precision` feature, which passes it as an object's
    /// only member.
    Digits(Number),
}

impl BorrowedJson<'_> {
    pub(crate) fn get(&self, key: &str) -> Option<&Self> {
        let Self::Object(members) = self else { return None };
        members.iter().find(|(name, _)| name == key).map(|(_, member)| member)
    }

    /// Takes the value of `key`, and leaves null in its place.
    pub(crate) fn take(&mut self, key: &str) -> Option<Self> {
        let Self::Object(members) = self else { return None };
        members.iter_mut().find(|(name, _)| name == key).map(|(_, member)| std::mem::take(member))
    }

    pub(crate) fn as_str(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    pub(crate) fn is_object(&self) -> bool {
        matches!(self, Self::Object(_))
    }

    /// Returns the path to a key that is repeated in its object. Outer objects are checked before
    /// nested ones.
    pub(crate) fn repeated(&self) -> Option<Vec<Step>> {
        let beneath = |step, path: Vec<Step>| std::iter::once(step).chain(path).collect();
        match self {
            Self::Array(items) => items.iter().enumerate().find_map(|(index, item)| {
                item.repeated().map(|path| beneath(Step::Index(index), path))
            }),
            Self::Object(members) => match repeated_key(members) {
                Some(key) => Some(vec![Step::Key(key.into())]),
                None => members.iter().find_map(|(key, member)| {
                    member.repeated().map(|path| beneath(Step::Key(key.to_string()), path))
                }),
            },
            _ => None,
        }
    }

    pub(crate) fn into_value(self) -> Value {
        match self {
            Self::Null => Value::Null,
            Self::Bool(value) => Value::Bool(value),
            Self::Number(number) | Self::Digits(number) => Value::Number(number),
            Self::Text(text) => Value::String(text.into_owned()),
            Self::Array(items) => Value::Array(items.into_iter().map(Self::into_value).collect()),
            Self::Object(members) => {
                let mut object = Map::new();
                for (key, member) in members {
                    object.entry(key).or_insert_with(|| member.into_value());
                }
                Value::Object(object)
            }
        }
    }
}

fn repeated_key<'a>(members: &'a [(Cow<'_, str>, BorrowedJson<'_>)]) -> Option<&'a str> {
    let mut keys = members.iter().map(|(key, _)| &**key);
    if members.len() > FEW_KEYS {
        let mut seen = HashSet::new();
        return keys.find(|key| !seen.insert(*key));
    }
    keys.enumerate()
        .find(|(index, key)| members[..*index].iter().any(|(earlier, _)| earlier == key))
        .map(|(_, key)| key)
}

impl<'de> Deserialize<'de> for BorrowedJson<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(BorrowedJsonVisitor)
    }
}

#[derive(serde::Deserialize)]
struct Key<'a>(#[serde(borrow)] Cow<'a, str>);

struct BorrowedJsonVisitor;

impl<'de> Visitor<'de> for BorrowedJsonVisitor {
    type Value = BorrowedJson<'de>;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("JSON")
    }

    fn visit_unit<E>(self) -> Result<Self::Value, E> {
        Ok(BorrowedJson::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Self::Value, E> {
        Ok(BorrowedJson::Bool(value))
    }

    fn visit_u64<E>(self, number: u64) -> Result<Self::Value, E> {
        Ok(BorrowedJson::Number(number.into()))
    }

    fn visit_i64<E>(self, number: i64) -> Result<Self::Value, E> {
        Ok(BorrowedJson::Number(number.into()))
    }

    fn visit_f64<E>(self, number: f64) -> Result<Self::Value, E> {
        Ok(Number::from_f64(number).map_or(BorrowedJson::Null, BorrowedJson::Number))
    }

    fn visit_borrowed_str<E>(self, text: &'de str) -> Result<Self::Value, E> {
        Ok(BorrowedJson::Text(text.into()))
    }

    fn visit_str<E>(self, text: &str) -> Result<Self::Value, E> {
        Ok(BorrowedJson::Text(text.to_owned().into()))
    }

    // The parser passes every string in the input as a `&str`, so an owned string is always the
    // digits of an `arbitrary_precision` number.
    fn visit_string<E: de::Error>(self, digits: String) -> Result<Self::Value, E> {
        let number = digits.parse().ok().and_then(Number::from_f64);
        number.map(BorrowedJson::Digits).ok_or_else(|| E::custom("number out of range"))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut sequence: A) -> Result<Self::Value, A::Error> {
        let mut items = Vec::new();
        while let Some(item) = sequence.next_element()? {
            items.push(item);
        }
        Ok(BorrowedJson::Array(items))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Self::Value, A::Error> {
        let mut members = Vec::new();
        while let Some(Key(key)) = entries.next_key()? {
            match entries.next_value()? {
                BorrowedJson::Digits(number) => return Ok(BorrowedJson::Number(number)),
                member => members.push((key, member)),
            }
        }
        Ok(BorrowedJson::Object(members))
    }
}
