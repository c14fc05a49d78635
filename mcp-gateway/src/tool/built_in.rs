//! Tells the sources that this library enforces from those that an author declares.

use std::any::TypeId;

use crate::sources::{Reach, ReadOnly};

/// A source's reach. It counts as enforced by the source's type alone, which an author cannot claim.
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
