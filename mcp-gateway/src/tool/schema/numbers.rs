//! Replaces a numeric `format`, which many clients refuse, with the bounds of the Rust type.

use serde_json::Value;

use super::keywords::Object;

/// Replaces `format` with the type's bounds. Returns whether the author's own bounds are tighter.
pub(super) fn bound_by_type(schema: &mut Object) -> bool {
    let format = schema.remove("format");
    let Some((least, most)) = format.as_ref().and_then(Value::as_str).and_then(range) else {
        return schema.contains_key("minimum") || schema.contains_key("maximum");
    };
    let mut tighten = |keyword: &str, limit: Value, is_tighter: fn(&f64, &f64) -> bool| {
        let own = schema.get(keyword).and_then(Value::as_f64).zip(limit.as_f64());
        let keeps_own = own.is_some_and(|(own, limit)| is_tighter(&own, &limit));
        if !keeps_own {
            schema.insert(keyword.into(), limit);
        }
        keeps_own
    };
    tighten("minimum", least, f64::gt) | tighten("maximum", most, f64::lt)
}

fn range(format: &str) -> Option<(Value, Value)> {
    Some(match format {
        "int8" => (i8::MIN.into(), i8::MAX.into()),
        "int16" => (i16::MIN.into(), i16::MAX.into()),
        "int32" => (i32::MIN.into(), i32::MAX.into()),
        "int64" => (i64::MIN.into(), i64::MAX.into()),
        "int" => (isize::MIN.into(), isize::MAX.into()),
        "uint8" => (0.into(), u8::MAX.into()),
        "uint16" => (0.into(), u16::MAX.into()),
        "uint32" => (0.into(), u32::MAX.into()),
        "uint" => (0.into(), usize::MAX.into()),
        // The JSON parser cannot read an integer wider than 64 bits exactly.
        "uint64" | "uint128" => (0.into(), u64::MAX.into()),
        "int128" => (i64::MIN.into(), u64::MAX.into()),
        // The limit is `f32::MAX` as it is printed.
        "float" => ((-3.402_823_5e38).into(), 3.402_823_5e38.into()),
        _ => return None,
    })
}
