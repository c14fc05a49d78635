//! Patterns for tool names, in which `*` matches any text.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use wildmatch::WildMatch;

use crate::access::tool_name::{portable_name, same_name};

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub(crate) struct ToolPattern {
    text: String,
    wildcard: Option<WildMatch>,
}

impl ToolPattern {
    /// Returns whether the pattern matches a tool's declared name. `a.*` does not match a tool
    /// declared as `a_b`, because that would grant more than was intended.
    pub(crate) fn matches(&self, declared: &str) -> bool {
        match &self.wildcard {
            None => same_name(&self.text, declared),
            Some(wildcard) => {
                wildcard.matches(declared) || wildcard.matches(&portable_name(declared))
            }
        }
    }
}

impl FromStr for ToolPattern {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim();
        if text.is_empty() || !text.chars().all(|c| c.is_ascii_alphanumeric() || "_-.*".contains(c))
        {
            return Err(format!("{text:?} is neither a tool's name nor a pattern like `orders.*`"));
        }
        Ok(Self { text: text.into(), wildcard: text.contains('*').then(|| WildMatch::new(text)) })
    }
}

impl TryFrom<String> for ToolPattern {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<ToolPattern> for String {
    fn from(pattern: ToolPattern) -> Self {
        pattern.text
    }
}

impl fmt::Display for ToolPattern {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.text.fmt(formatter)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn either_spelling_names_a_tool_and_a_dot_before_a_star_is_a_dot() {
        for (pattern, declared, matches) in [
            ("orders.get", "orders.get", true),
            ("orders_get", "orders.get", true),
            ("orders", "orders.get", false),
            ("orders.*", "orders.get", true),
            ("orders_*", "orders.get", true),
            ("*.get", "orders.get", true),
            ("orders.*", "orders_admin.dump", false),
            ("Orders.*", "orders.get", false),
        ] {
            assert_eq!(
                pattern.parse::<ToolPattern>().unwrap().matches(declared),
                matches,
                "{pattern} {declared}"
            );
        }
    }
}
