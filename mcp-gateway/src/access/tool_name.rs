//! The two spellings of a tool's name: `a.b`, and `a_b`.

/// Returns `name` with underscores for dots, for clients that reject dots. Both spellings name the same tool.
pub(crate) fn portable_name(name: &str) -> String {
    name.bytes().map(|byte| char::from(portable(byte))).collect()
}

pub(crate) fn same_name(one: &str, other: &str) -> bool {
    one.bytes().map(portable).eq(other.bytes().map(portable))
}

pub(crate) const fn portable(byte: u8) -> u8 {
    if byte == b'.' { b'_' } else { byte }
}
