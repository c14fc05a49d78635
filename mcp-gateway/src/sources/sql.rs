//! What the two databases share.

use serde::Serialize;
use serde_json::Value;

use super::error::Cause;

/// The values that a query binds: `()`, or a tuple of up to 12 that are `Serialize`.
#[diagnostic::on_unimplemented(
    message = "a query's parameters are a tuple, and `{Self}` is not one",
    note = "write `(id,)` for one, with its comma, and `()` for none"
)]
pub trait Parameters: sealed::Values {}

mod sealed {
    pub trait Values {
        fn values(self) -> serde_json::Result<Vec<serde_json::Value>>;
    }
}

macro_rules! tuples {
    () => {};
    ($first:ident $first_value:ident $($ty:ident $value:ident)*) => {
        impl<$first: Serialize, $($ty: Serialize),*> Parameters for ($first, $($ty,)*) {}

        impl<$first: Serialize, $($ty: Serialize),*> sealed::Values for ($first, $($ty,)*) {
            fn values(self) -> serde_json::Result<Vec<Value>> {
                let ($first_value, $($value,)*) = self;
                Ok(vec![serde_json::to_value($first_value)?, $(serde_json::to_value($value)?),*])
            }
        }

        tuples!($($ty $value)*);
    };
}

tuples!(A a B b C c D d E e F f G g H h I i J j K k L l);

impl Parameters for () {}

impl sealed::Values for () {
    fn values(self) -> serde_json::Result<Vec<Value>> {
        Ok(Vec::new())
    }
}

/// Counts an answer against its bounds.
#[derive(Debug, Clone, Copy)]
pub(super) struct Budget {
    pub(super) max_rows: usize,
    pub(super) max_bytes: usize,
    rows: usize,
    bytes: usize,
}

impl Budget {
    pub(super) fn new(max_rows: usize, max_bytes: usize) -> Self {
        Self { max_rows, max_bytes, rows: 0, bytes: 0 }
    }

    pub(super) fn take_row(&mut self, bytes: usize) -> Result<(), Cause> {
        (self.rows, self.bytes) = (self.rows + 1, self.bytes.saturating_add(bytes));
        match (self.rows > self.max_rows, self.bytes > self.max_bytes) {
            (true, _) => Err(Cause::too_large("max_rows", self.max_rows)),
            (_, true) => Err(Cause::too_large("max_bytes", self.max_bytes)),
            _ => Ok(()),
        }
    }
}

pub(super) fn at_most_one<T>(mut rows: Vec<T>) -> Result<Option<T>, Cause> {
    match rows.len() {
        0 | 1 => Ok(rows.pop()),
        many => {
            Err(anyhow::anyhow!("the query gave {many} rows, where at most one was expected")
                .into())
        }
    }
}
