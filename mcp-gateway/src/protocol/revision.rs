//! The revisions of MCP, and all that differs between them.

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Revision {
    V2025_03_26,
    V2025_06_18,
    V2025_11_25,
}

impl Revision {
    /// Newest first.
    pub(super) const ALL: [Self; 3] = [Self::V2025_11_25, Self::V2025_06_18, Self::V2025_03_26];
    /// For a request that names none, such as bare curl's.
    pub(super) const UNNAMED: Self = Self::V2025_03_26;

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::V2025_03_26 => "2025-03-26",
            Self::V2025_06_18 => "2025-06-18",
            Self::V2025_11_25 => "2025-11-25",
        }
    }

    pub(super) fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|revision| revision.name() == name)
    }

    /// The answer to `initialize`, which is never an error.
    pub(super) fn negotiate(requested: Option<&str>) -> Self {
        requested.and_then(Self::named).unwrap_or(Self::V2025_11_25)
    }

    pub(super) fn has_batches(self) -> bool {
        self == Self::V2025_03_26
    }

    /// Earlier revisions send `null`, as plain JSON-RPC does.
    pub(super) fn omits_unreadable_id(self) -> bool {
        self >= Self::V2025_11_25
    }
}
