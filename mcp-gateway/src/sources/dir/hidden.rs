//! Keeps hidden files, such as `.env` and `.git/config`, from being read or listed.

use std::path::{Component, Path};

use serde::Deserialize;
use wildmatch::WildMatch;

/// The setting `allow_hidden`: the names with a leading dot that are served all the same.
#[derive(Debug, Default, Deserialize)]
#[serde(try_from = "Vec<String>")]
pub(super) struct HiddenNames {
    allowed: Vec<WildMatch>,
}

impl HiddenNames {
    pub(super) fn allowed(&self) -> impl Iterator<Item = &WildMatch> {
        self.allowed.iter()
    }

    /// Whether the path is, or leads through, a hidden file or folder.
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
