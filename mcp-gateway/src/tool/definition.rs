//! A tool as the macro declares it.

use std::pin::Pin;

use serde_json::Value;

use super::context::Context;
use super::fault::Fault;
use super::output::Output;
use super::parameter::Parameter;
use super::schema::{ArgumentType, SchemaFn};

type ToolFuture = Pin<Box<dyn Future<Output = Result<Output, Fault>> + Send>>;

/// The attribute's keys, and where the tool stands.
#[derive(Debug)]
pub struct Declared {
    pub name: &'static str,
    pub title: Option<&'static str>,
    pub docs: &'static [&'static str],
    pub review: Option<&'static str>,
    pub timeout_ms: Option<u64>,
    pub concurrency: Option<usize>,
    pub max_output: Option<usize>,
    pub raw_schema: bool,
    pub all_tenants: bool,
    pub package: Option<&'static str>,
    pub module: &'static str,
}

#[derive(Debug)]
pub struct Definition {
    pub declared: Declared,
    pub parameters: Vec<Parameter>,
    pub argument_type: ArgumentType,
    /// `None` for a tool that gives text alone.
    pub output_schema: Option<SchemaFn>,
    pub body: Body,
}

/// Deserialises validated arguments, calls the author's function, and serialises its result.
#[derive(Debug, Clone, Copy)]
pub enum Body {
    Async(fn(Value, Context) -> ToolFuture),
    Blocking(fn(Value, Context) -> Result<Output, Fault>),
}

/// The compiler quotes these lines to an author whose future is not `Send`.
pub fn tool_futures_move_between_threads<F>(future: F) -> ToolFuture
where
    F: Future<Output = Result<Output, Fault>> + 'static,
    F: Send, // Drop that value before the `.await`, or make the tool a plain `fn`.
{
    Box::pin(future)
}
