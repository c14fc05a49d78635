//! Distinguishes built-in sources, which the library enforces as read-only, from an author's own sources.

use std::any::TypeId;

use crate::sources::{Reach, ReadOnly};

/// Returns a source's reach. Only the source's type decides whether it is marked as enforced, so an
/// author cannot claim that status.
pub(super) fn reach_of<T: ReadOnly + ?Sized>(source: &T) -> Reach {
    let ours: &[TypeId] = &[
        #[cfg(feature = "dir")]
        TypeId::of::<crate::sources::Dir>(),
        #[cfg(feature = "http")]
        TypeId::of::<crate::sources::Http>(),
        #[cfg(feature = "postgres")]
        TypeId::of::<crate::sources::Postgres>(),
        #[cfg(feature = "sqlite")]
        TypeId::of::<crate::sources::Sqlite>(),
        #[cfg(feature = "upstream")]
        TypeId::of::<crate::sources::Upstream>(),
        #[cfg(feature = "upstream")]
        TypeId::of::<crate::sources::grounding::Grounding>(),
    ];
    source.reach().enforced(ours.contains(&TypeId::of::<T>()))
}
