//! Canonical JSON: RFC 8785, except that integers stay exact, so two long ids never collide.

use serde_json::Value;

use crate::util::json;

pub(super) fn write(out: &mut Vec<u8>, value: &Value) {
    match value {
        Value::Number(number) if number.is_f64() => {
            out.extend(ryu_js::Buffer::new().format(number.as_f64().unwrap_or_default()).bytes());
        }
        Value::Array(items) => {
            out.push(b'[');
            for (index, item) in items.iter().enumerate() {
                out.extend((index > 0).then_some(b','));
                write(out, item);
            }
            out.push(b']');
        }
        Value::Object(members) => {
            let mut members: Vec<_> = members.iter().collect();
            members.sort_by(|(a, _), (b, _)| a.encode_utf16().cmp(b.encode_utf16()));
            out.push(b'{');
            for (index, (name, member)) in members.into_iter().enumerate() {
                out.extend((index > 0).then_some(b','));
                json::write(out, name);
                out.push(b':');
                write(out, member);
            }
            out.push(b'}');
        }
        // Serde escapes strings just as the RFC does.
        _ => json::write(out, value),
    }
}

#[cfg(test)]
mod tests {
    fn canonical(text: &str) -> String {
        let mut out = Vec::new();
        super::write(&mut out, &serde_json::from_str(text).unwrap());
        String::from_utf8(out).unwrap()
    }

    #[test]
    fn floats_are_written_as_javascript_does_and_integers_exactly() {
        assert_eq!(
            canonical("[5.0, 1E21, 1e20, 0.0000001, -0.0, 2.50, 18446744073709551615]"),
            "[5,1e+21,100000000000000000000,1e-7,0,2.5,18446744073709551615]"
        );
    }

    #[test]
    fn keys_sort_by_utf16_units_and_strings_are_barely_escaped() {
        assert_eq!(
            canonical(
                r#"{"\uff21": "\u00e9\/\u001f\n", "\ud83d\udca7": [], "a": {"z": null, "b": true}}"#
            ),
            "{\"a\":{\"b\":true,\"z\":null},\"💧\":[],\"Ａ\":\"é/\\u001f\\n\"}"
        );
    }
}
