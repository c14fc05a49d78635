//! Counts the values in a JSON text without storing them.

use std::cell::Cell;
use std::fmt;

use serde::de::{DeserializeSeed, Deserializer, Error, IgnoredAny, MapAccess, SeqAccess, Visitor};

/// Returns whether `text` has more than `limit` values. Each array and object counts, as does each
/// value in it.
pub(crate) fn has_more_values(text: &str, limit: usize) -> bool {
    // Every value takes at least one byte.
    if text.len() <= limit {
        return false;
    }
    let count = Cell::new(0);
    // A syntax error is left for the parser to report.
    let _ =
        Counter { count: &count, limit }.deserialize(&mut serde_json::Deserializer::from_str(text));
    count.get() > limit
}

#[derive(Clone, Copy)]
struct Counter<'a> {
    count: &'a Cell<usize>,
    limit: usize,
}

impl<'de> DeserializeSeed<'de> for Counter<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        self.count.set(self.count.get() + 1);
        if self.count.get() > self.limit {
            return Err(Error::custom("too many values"));
        }
        deserializer.deserialize_any(self)
    }
}

macro_rules! ignore_scalars {
    ($($method:ident($($ty:ty)?);)*) => {$(
        fn $method<E>(self $(, _: $ty)?) -> Result<(), E> {
            Ok(())
        }
    )*};
}

impl<'de> Visitor<'de> for Counter<'_> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("JSON")
    }

    ignore_scalars! {
        visit_unit(); visit_bool(bool); visit_i64(i64); visit_u64(u64); visit_f64(f64); visit_str(&str);
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        while items.next_element_seed(self)?.is_some() {}
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<(), A::Error> {
        while members.next_key::<IgnoredAny>()?.is_some() {
            members.next_value_seed(self)?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn containers_and_scalars_count_and_keys_do_not() {
        let five_values = r#"{"a": [1, "x,y"], "b": null}"#;
        assert!(has_more_values(five_values, 4) && !has_more_values(five_values, 5));
    }
}
