//! What authors touch: tools, their schemas, arguments, replies and errors.

#[doc(hidden)]
mod arguments;
mod block;
mod catalog;
#[doc(hidden)]
mod definition;
mod error;
mod list;
pub(crate) mod manifest;
#[doc(hidden)]
mod names;
#[doc(hidden)]
mod output;
#[doc(hidden)]
mod parameter;
mod progress;
mod reply;
mod result_rules;
#[doc(hidden)]
mod schema;
mod standing;

pub(crate) use arguments::Mistakes;
pub use block::Resource;
pub(crate) use block::{Block, Contents};
pub(crate) use catalog::{Catalog, Entry, HIDDEN_FROM_TENANTS};
pub(crate) use definition::{Body, Context, Fault, Sources, Tool};
pub use error::ToolError;
pub use list::Tools;
pub(crate) use output::Output;
pub use progress::Progress;
pub use reply::Reply;
pub(crate) use schema::mirrors::Mirror;

/// What `#[tool]` and `tools!` expand to.
pub(crate) mod glue {
    pub use super::arguments::{MayBeStruct, Probe, arguments, no_arguments};
    pub use super::definition::{Body, Declared, Definition, tool_futures_move_between_threads};
    pub use super::list::{Checked, NotATool, Register, add, list};
    pub use super::names::{
        Clash, Listed, Names, all_listed, first_clash, names, refuse_clash, table_size,
    };
    pub use super::output::returns;
    pub use super::parameter::{Lends, Parameter, borrowed, parameters};
}
