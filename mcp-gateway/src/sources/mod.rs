//! Sources: the values through which tools reach data.

mod reach;

use std::sync::Arc;

pub use reach::Reach;

/// A source of data that offers only reads. A tool takes one as `&T`.
///
/// Implementing it is your statement to a reviewer, so keep the client or pool in a private field
/// and expose only the reads that tools need.
///
/// ```
/// use mcp_gateway::{Reach, ReadOnly};
///
/// pub struct Handbook {
///     folder: std::path::PathBuf,
/// }
///
/// impl ReadOnly for Handbook {
///     fn reach(&self) -> Reach {
///         Reach::none().read(&self.folder)
///     }
/// }
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a read-only source",
    note = "wrap it in a type that offers only reads, and implement `ReadOnly` for that type"
)]
pub trait ReadOnly: Send + Sync + 'static {
    /// What this source can get at while tools run.
    ///
    /// ```
    /// # use mcp_gateway::{Reach, ReadOnly};
    /// # struct Billing;
    /// impl ReadOnly for Billing {
    ///     fn reach(&self) -> Reach { Reach::none().connect("billing.internal", 443) }
    /// }
    /// ```
    fn reach(&self) -> Reach;
}

#[diagnostic::do_not_recommend]
impl<T: ReadOnly + ?Sized> ReadOnly for Arc<T> {
    fn reach(&self) -> Reach {
        T::reach(self)
    }
}

#[diagnostic::do_not_recommend]
impl<T: ReadOnly + ?Sized> ReadOnly for Box<T> {
    fn reach(&self) -> Reach {
        T::reach(self)
    }
}
