//! Code that the `Postgres` and `Sqlite` sources share.

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::error::Cause;
use crate::util::json::{Finite, Reflection, Step};

/// The parameters of a query: `()`, or a tuple of up to 12 values that implement `Serialize`.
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
                Ok(vec![serde_json::to_value(Finite(&$first_value))?, $(serde_json::to_value(Finite(&$value))?),*])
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

/// Counts the rows and bytes of a query's result against their limits.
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
        self.rows += 1;
        self.bytes = self.bytes.saturating_add(bytes);
        match (self.rows > self.max_rows, self.bytes > self.max_bytes) {
            (true, _) => Err(Cause::too_large("max_rows", self.max_rows)),
            (_, true) => Err(Cause::too_large("max_bytes", self.max_bytes)),
            _ => Ok(()),
        }
    }
}

/// Fails if a missing column would leave a field of `T` unset without an error from serde. That
/// happens to an `Option`, and to a field with a default whose column name differs only in case.
pub(super) fn check_columns<T: DeserializeOwned>(columns: &[String]) -> Result<(), Cause> {
    let row = Reflection::of::<T>();
    let has_column = |field: &str| {
        let is_alias = |id| columns.iter().any(|column| row.field_id(&[], column) == Some(id));
        columns.iter().any(|column| column == field)
            || row.field_id(&[], field).is_some_and(is_alias)
    };
    let needs_column = |field: &str| {
        row.is_option(&[Step::Key(field.into())])
            || columns.iter().any(|column| column.eq_ignore_ascii_case(field))
    };
    let missing =
        row.field_names().iter().filter(|field| !has_column(field) && needs_column(field));
    let missing: Vec<_> = missing.copied().collect();
    let Some(first) = missing.first() else { return Ok(()) };
    Err(anyhow::anyhow!(
        "the query has no column for `{}`; its columns are `{}`. \
         Name one with `AS \"{first}\"`, or select `NULL AS \"{first}\"`",
        missing.join("`, `"),
        columns.join("`, `")
    )
    .into())
}

/// Fails if a column matches no field of a flattened row, since it was probably meant for an `Option`.
pub(super) fn check_unused(
    columns: &[String],
    is_unused: impl Fn(&str) -> bool,
) -> Result<(), Cause> {
    let Some(column) = columns.iter().find(|column| is_unused(column)) else { return Ok(()) };
    Err(anyhow::anyhow!(
        "the column `{column}` fills no field of a row that has `#[serde(flatten)]`; \
         name it after its field with `AS`, or leave it out"
    )
    .into())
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
