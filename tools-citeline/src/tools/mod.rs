//! The `regulations.*` tools. Clients show a result's text or its structure, so each stands alone.

mod pages;
mod search;
mod section;
mod status;

pub(crate) use search::search_regulations;
pub(crate) use section::read_section;
pub(crate) use status::report_status;
