//! The trace that a request belongs to, in the W3C Trace Context format.

use serde::{Serialize, Serializer};

#[derive(Debug, Clone, Copy)]
#[cfg_attr(not(feature = "otel"), expect(dead_code, reason = "a record holds the trace alone"))]
pub(crate) struct TraceParent {
    pub(crate) trace: [u8; 16],
    pub(crate) span: [u8; 8],
    pub(crate) flags: u8,
}

/// The trace id, which is the only part of a `traceparent` that an audit record stores.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct TraceId(pub(crate) [u8; 16]);

impl TraceParent {
    /// Parses a `traceparent`. Returns `None` if it is malformed, so that a caller cannot put
    /// arbitrary text in an audit record.
    pub(crate) fn read(traceparent: &str) -> Option<Self> {
        let mut fields = traceparent.trim_matches([' ', '\t']).split('-');
        let [version] = hex_field(fields.next()?)?;
        let trace = hex_field(fields.next()?)?;
        let span = hex_field(fields.next()?)?;
        let [flags] = hex_field(fields.next()?)?;
        // Version 0 has exactly four fields, and only later versions may add more.
        let is_known_form = version != 0xff && (version > 0 || fields.next().is_none());
        (is_known_form && trace != [0; 16] && span != [0; 8]).then_some(Self { trace, span, flags })
    }
}

fn hex_field<const BYTES: usize>(text: &str) -> Option<[u8; BYTES]> {
    let mut bytes = [0; BYTES];
    hex::decode_to_slice(text, &mut bytes).ok()?;
    (!text.bytes().any(|digit| digit.is_ascii_uppercase())).then_some(bytes)
}

impl Serialize for TraceId {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&hex::encode(self.0))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_well_formed_parent_names_a_trace() {
        let (trace, span) = ("0123456789abcdef0123456789abcdef", "0123456789abcdef");
        for (parent, is_valid) in [
            (format!("00-{trace}-{span}-01"), true),
            (format!("07-{trace}-{span}-01-later"), true),
            (format!("00-{trace}-{span}-01-later"), false),
            (format!("ff-{trace}-{span}-01"), false),
            (format!("00-{trace}-{span}"), false),
            (format!("00-{}-{span}-01", trace.to_uppercase()), false),
            (format!("00-{}-{span}-01", "0".repeat(32)), false),
            (format!("00-{trace}-{}-01", "0".repeat(16)), false),
            (format!("00-{span}-{span}-01"), false),
        ] {
            assert_eq!(TraceParent::read(&parent).is_some(), is_valid, "{parent}");
        }
    }
}
