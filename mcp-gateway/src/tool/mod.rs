//! What authors touch: tools, their schemas, arguments, replies and errors.

#[doc(hidden)]
mod arguments;
mod block;
mod built_in;
mod catalog;
mod compiled;
#[doc(hidden)]
mod context;
#[doc(hidden)]
mod definition;
mod error;
#[doc(hidden)]
mod fault;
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

pub(crate) use arguments::Mistakes;
pub use block::Resource;
pub(crate) use block::{Block, Contents};
pub(crate) use catalog::{Catalog, Entry, HIDDEN_FROM_TENANTS};
pub(crate) use compiled::Tool;
pub(crate) use context::{Context, Sources};
pub(crate) use definition::Body;
pub use error::ToolError;
pub(crate) use fault::Fault;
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
    pub use super::parameter::{Parameter, Provides, borrowed, parameters};
}
