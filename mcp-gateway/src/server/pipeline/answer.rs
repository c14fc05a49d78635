//! For each way that a call can end: what the trail says, and what the model reads.

use std::time::Duration;

use crate::audit::Outcome;
use crate::tool::{Mistakes, Output};

#[derive(Debug)]
pub(crate) enum Answer {
    Result {
        /// An error is text that is safe for the model, in a result with `isError`.
        result: Result<Output, String>,
        /// The gateway's own words to the model, which follow the result in a block of their own.
        notice: Option<String>,
    },
    UnknownTool,
    /// The caller no longer wants one.
    Cancelled,
}

/// An unexpected error's text is logged where it arises, and so is not here to be leaked.
#[derive(Debug)]
pub(crate) enum Failure {
    RateLimited(Duration),
    UnknownTool,
    Forbidden,
    InvalidArguments(Mistakes),
    Overloaded,
    GatewayOverloaded,
    ForModel(String),
    Failed,
    Panicked,
    TimedOut(Duration),
    Cancelled,
    OutputTooLarge(usize),
}

impl Failure {
    pub(super) fn outcome(&self) -> Outcome {
        match self {
            Self::RateLimited(_) => Outcome::RateLimited,
            Self::UnknownTool => Outcome::UnknownTool,
            Self::Forbidden => Outcome::Forbidden,
            Self::InvalidArguments(_) => Outcome::InvalidArguments,
            Self::Overloaded | Self::GatewayOverloaded => Outcome::Overloaded,
            Self::ForModel(_) => Outcome::ToolError,
            Self::Failed => Outcome::Failed,
            Self::Panicked => Outcome::Panicked,
            Self::TimedOut(_) => Outcome::TimedOut,
            Self::Cancelled => Outcome::Cancelled,
            Self::OutputTooLarge(_) => Outcome::OutputTooLarge,
        }
    }

    pub(super) fn answer(self, tool: &str, notice: Option<String>) -> Answer {
        let message = match self {
            Self::UnknownTool | Self::Forbidden => return Answer::UnknownTool,
            Self::Cancelled => return Answer::Cancelled,
            Self::RateLimited(wait) => retry_in(wait),
            Self::InvalidArguments(mistakes) => format!("invalid arguments for {tool}:{mistakes}"),
            Self::Overloaded => format!("{tool} is busy with other calls; retry shortly"),
            Self::GatewayOverloaded => "the gateway is busy with other calls; retry shortly".into(),
            Self::ForModel(message) => message,
            Self::Failed | Self::Panicked => format!("{tool} failed"),
            Self::TimedOut(timeout) => format!("{tool} timed out after {timeout:?}"),
            Self::OutputTooLarge(limit) => {
                format!(
                    "the result of {tool} is too large: its limit is {limit} bytes; ask for less"
                )
            }
        };
        Answer::Result { result: Err(message), notice }
    }
}

/// It names no tool, so that it is the same for one that is hidden or unknown.
pub(super) fn retry_in(wait: Duration) -> String {
    format!("rate limit exceeded; retry in {} s", wait.as_secs() + 1)
}
