//! Detects duplicate tool names at compile time, in one pass over the list.

use crate::access::tool_name::portable;

/// The tool names that one list entry contributes.
#[derive(Debug, Clone, Copy)]
pub enum Names {
    Tool(&'static str),
    Group(&'static Entries),
}

/// Each entry's position in the source and its names. `cfg` can make the position differ from the index.
type Entries = [(usize, Names)];

#[diagnostic::on_unimplemented(
    message = "this entry of the list is not a tool",
    label = "not a tool",
    note = "put `#[tool(read_only)]` on the function, or name a `tool_group!`"
)]
pub trait Listed {
    const NAMES: Names;
}

#[derive(Debug, Clone, Copy)]
pub struct Clash {
    position: usize,
    earlier: &'static str,
    later: &'static str,
}

#[must_use]
pub const fn names<T: Listed>() -> Names {
    T::NAMES
}

/// Always returns true. Evaluating the argument fails to compile if an entry is not a tool.
#[must_use]
pub const fn all_listed(_: &Entries) -> bool {
    true
}

/// Returns a number of slots that keeps the hash table less than half full.
#[must_use]
pub const fn table_size(mut entries: &Entries) -> usize {
    let mut size = 1;
    while let [(_, names), rest @ ..] = entries {
        size += match names {
            Names::Tool(_) => 2,
            Names::Group(members) => table_size(members),
        };
        entries = rest;
    }
    size
}

#[must_use]
pub const fn first_clash<const SLOTS: usize>(entries: &Entries) -> Option<Clash> {
    insert_all(&mut [None; SLOTS], entries)
}

const fn insert_all(table: &mut [Option<&'static str>], mut entries: &Entries) -> Option<Clash> {
    while let [(position, names), rest @ ..] = entries {
        let clash = match *names {
            Names::Tool(name) => insert(table, name),
            Names::Group(members) => insert_all(table, members),
        };
        if let Some(clash) = clash {
            return Some(Clash { position: *position, ..clash });
        }
        entries = rest;
    }
    None
}

const fn insert(table: &mut [Option<&'static str>], name: &'static str) -> Option<Clash> {
    let mut slot = 0;
    let mut bytes = name.as_bytes();
    while let [byte, rest @ ..] = bytes {
        slot = (slot * 131 + portable(*byte) as usize) % table.len();
        bytes = rest;
    }
    while let Some(earlier) = table[slot] {
        if same(earlier.as_bytes(), name.as_bytes()) {
            return Some(Clash { position: 0, earlier, later: name });
        }
        slot = (slot + 1) % table.len();
    }
    table[slot] = Some(name);
    None
}

// Compare from the end, because names often share a prefix.
const fn same(a: &[u8], b: &[u8]) -> bool {
    match (a, b) {
        ([a @ .., last_a], [b @ .., last_b]) => {
            portable(*last_a) == portable(*last_b) && same(a, b)
        }
        _ => a.len() == b.len(),
    }
}

/// Reports a name clash. A list calls this once for each entry, so that the error underlines the right one.
///
/// # Panics
///
/// Panics at compile time if the clash is at `position`.
#[track_caller]
pub const fn refuse_clash(clash: Option<Clash>, position: usize) {
    let Some(Clash { position: at, earlier, later }) = clash else { return };
    if at != position {
        return;
    }
    let mut parts: &[&str] = &[
        "the name `",
        later,
        "` is taken by `",
        earlier,
        "`, earlier in the list (`.` and `_` count as equal); \
         list each tool once, or rename one with `name = \"..\"`",
    ];
    // A panic in a constant takes a single string, and `format!` is not available here.
    let mut message = [0; 320];
    let mut length = 0;
    while let [part, rest @ ..] = parts {
        let (_, free) = message.split_at_mut(length);
        free.split_at_mut(part.len()).0.copy_from_slice(part.as_bytes());
        length += part.len();
        parts = rest;
    }
    match std::str::from_utf8(message.split_at(length).0) {
        Ok(message) => panic!("{}", message),
        Err(_) => unreachable!(),
    }
}

#[cfg(test)]
mod tests {
    use super::Names::{Group, Tool};
    use super::*;

    #[test]
    fn a_clash_is_placed_at_the_later_entry_even_inside_a_group() {
        let entries = [(0, Tool("a.b")), (2, Tool("b")), (3, Group(&[(0, Tool("a_b"))]))];
        let clash = first_clash::<9>(&entries).unwrap();
        assert_eq!((clash.position, clash.earlier, clash.later), (3, "a.b", "a_b"));
    }

    #[test]
    fn names_that_share_an_end_or_differ_in_case_do_not_clash() {
        let entries = [(0, Tool("get")), (1, Tool("a.get")), (2, Tool("Get")), (3, Tool("a-get"))];
        assert!(first_clash::<5>(&entries).is_none());
    }
}
