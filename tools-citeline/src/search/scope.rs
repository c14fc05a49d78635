//! Reads the lists in the folder `scope`.

/// The lines of one of the lists in `scope`.
pub(super) fn entries(list: &str) -> impl Iterator<Item = &str> {
    list.lines().filter(|line| !line.is_empty() && !line.starts_with('#'))
}
