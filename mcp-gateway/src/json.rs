//! Reads JSON exactly as it was sent.
//!
//! `serde_json::Value` keeps the last of two equal keys, and gives its private marker keys a
//! meaning. Either would let a proxy, the validator and a tool see different requests.

use std::fmt;

use serde::de::{self, Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::map::Entry;
use serde_json::{Map, Number, Value};

#[derive(Debug, Default)]
pub(crate) struct Document {
    pub(crate) value: Value,
    /// The path to a key that stands twice in its object. An outer one hides those within.
    pub(crate) repeated: Option<Vec<Step>>,
    /// Set for the digits of a number, as `serde_json`'s `arbitrary_precision` feature hands them over.
    is_number_text: bool,
}

/// One level of a path into a JSON value.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Step {
    Key(String),
    Index(usize),
}

/// Why a text is not a [`Document`], in words that quote none of it.
pub(crate) fn explain(error: &serde_json::Error) -> String {
    let cause = error.to_string();
    if cause.starts_with("recursion limit") {
        "the JSON is nested deeper than 127 levels".into()
    } else {
        format!("invalid JSON: {cause}")
    }
}

impl Document {
    /// Reads a call's arguments from text, or says what is wrong with it.
    pub(crate) fn object(text: &str) -> Result<Self, String> {
        let cause = match serde_json::from_str::<Self>(text) {
            Ok(document) if document.value.is_object() => return Ok(document),
            Ok(_) => "this is another JSON value".into(),
            Err(error) => explain(&error),
        };
        Err(format!("the arguments must be a JSON object, like '{{\"id\": 7}}'; {cause}"))
    }
}

impl From<Value> for Document {
    fn from(value: Value) -> Self {
        Self { value, ..Self::default() }
    }
}

impl<'de> Deserialize<'de> for Document {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(DocumentVisitor)
    }
}

fn beneath(step: Step, path: Vec<Step>) -> Vec<Step> {
    std::iter::once(step).chain(path).collect()
}

struct DocumentVisitor;

impl<'de> Visitor<'de> for DocumentVisitor {
    type Value = Document;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("JSON")
    }

    fn visit_unit<E>(self) -> Result<Document, E> {
        Ok(Value::Null.into())
    }

    fn visit_bool<E>(self, value: bool) -> Result<Document, E> {
        Ok(Value::from(value).into())
    }

    fn visit_u64<E>(self, value: u64) -> Result<Document, E> {
        Ok(Value::from(value).into())
    }

    fn visit_i64<E>(self, value: i64) -> Result<Document, E> {
        Ok(Value::from(value).into())
    }

    fn visit_f64<E>(self, value: f64) -> Result<Document, E> {
        Ok(Value::from(value).into())
    }

    fn visit_str<E>(self, value: &str) -> Result<Document, E> {
        Ok(Value::from(value).into())
    }

    // The parser lends every string that was sent, so an owned one is never the sender's.
    fn visit_string<E>(self, value: String) -> Result<Document, E> {
        Ok(Document { is_number_text: true, ..Value::from(value).into() })
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut sequence: A) -> Result<Document, A::Error> {
        let (mut items, mut repeated) = (Vec::new(), None);
        while let Some(item) = sequence.next_element::<Document>()? {
            repeated = repeated.or_else(|| Some(beneath(Step::Index(items.len()), item.repeated?)));
            items.push(item.value);
        }
        Ok(Document { repeated, ..Value::Array(items).into() })
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Document, A::Error> {
        let (mut object, mut repeated) = (Map::new(), None);
        while let Some((key, member)) = entries.next_entry::<String, Document>()? {
            if member.is_number_text {
                let float = member.value.as_str().and_then(|digits| digits.parse().ok());
                let number = float.and_then(Number::from_f64);
                let number = number.ok_or_else(|| de::Error::custom("number out of range"))?;
                return Ok(Value::Number(number).into());
            }
            match object.entry(key) {
                Entry::Occupied(first) => {
                    repeated = repeated
                        .filter(|path: &Vec<_>| path.len() == 1)
                        .or_else(|| Some(vec![Step::Key(first.key().clone())]));
                }
                Entry::Vacant(slot) => {
                    repeated = repeated.or_else(|| {
                        member.repeated.map(|path| beneath(Step::Key(slot.key().clone()), path))
                    });
                    slot.insert(member.value);
                }
            }
        }
        Ok(Document { repeated, ..Value::Object(object).into() })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn read(text: &str) -> Result<Document, String> {
        serde_json::from_str(text).map_err(|error| explain(&error))
    }

    #[test]
    fn a_repeated_key_is_located_even_when_escaped() {
        let document = read(r#"{"a": [0, {"b": 1, "\u0062": 2}]}"#).unwrap();
        let path = [Step::Key("a".into()), Step::Index(1), Step::Key("b".into())];
        assert_eq!(document.repeated.unwrap(), path);
    }

    #[test]
    fn marker_keys_are_plain_keys() {
        for marker in ["$serde_json::private::RawValue", "$serde_json::private::Number"] {
            let sent = json!({ "n": { marker: "5" }, "x": 0.5 });
            assert_eq!(read(&sent.to_string()).unwrap().value, sent);
        }
    }

    #[test]
    fn nesting_stops_past_127() {
        let nested = |depth: usize| "[".repeat(depth) + &"]".repeat(depth);
        assert!(read(&nested(127)).is_ok());
        assert_eq!(read(&nested(128)).unwrap_err(), "the JSON is nested deeper than 127 levels");
    }
}
