//! Keeps hidden files, such as `.env` and `.git/config`, from being read or listed.

use std::path::{Component, Path};

use serde::Deserialize;
use wildmatch::WildMatch;

/// The `allow_hidden` setting, which lists the names that are served despite their leading dot.
#[derive(Debug, Default, Deserialize)]
#[serde(try_from = "Vec<String>")]
pub(super) struct HiddenNames {
    allowed: Vec<WildMatch>,
}

impl HiddenNames {
    pub(super) fn allowed(&self) -> impl Iterator<Item = &WildMatch> {
        self.allowed.iter()
    }

    /// Returns whether any component of the path is hidden and not listed in `allow_hidden`.
    pub(super) fn hides(&self, path: &Path) -> bool {
        path.components().any(|component| {
            let Component::Normal(name) = component else { return false };
            let name = name.to_string_lossy();
            name.starts_with('.') && !self.allowed.iter().any(|allowed| allowed.matches(&name))
        })
    }
}

impl TryFrom<Vec<String>> for HiddenNames {
    type Error = &'static str;

    fn try_from(names: Vec<String>) -> Result<Self, Self::Error> {
        if names.iter().any(|name| !name.starts_with('.') || name.contains('/')) {
            return Err(
                "must list names that start with a dot, like \".well-known\", and no paths",
            );
        }
        Ok(Self { allowed: names.iter().map(|name| WildMatch::new(name)).collect() })
    }
}
