//! Reads the lists in the folder `scope`.

/// Returns the lines of a list, skipping empty lines and comments.
pub(super) fn entries(list: &str) -> impl Iterator<Item = &str> {
    list.lines().filter(|line| !line.is_empty() && !line.starts_with('#'))
}
