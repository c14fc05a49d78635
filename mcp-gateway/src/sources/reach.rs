//! What a source can get at.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

/// The hosts and paths that a source can get at, for a reviewer to read.
///
/// ```
/// # use mcp_gateway::Reach;
/// let reach = Reach::none().connect("db.internal", 5432).note("the orders table, as role `reader`");
/// ```
#[derive(Debug, Clone, PartialEq, Eq)]
#[must_use]
pub struct Reach {
    connects: Vec<(String, u16)>,
    reads: Vec<PathBuf>,
    notes: Vec<String>,
}

impl Reach {
    /// Nothing outside the process's memory.
    ///
    /// ```
    /// # use mcp_gateway::{Reach, ReadOnly};
    /// struct Rates(Vec<f64>);
    ///
    /// impl ReadOnly for Rates {
    ///     fn reach(&self) -> Reach { Reach::none() }
    /// }
    /// ```
    pub fn none() -> Self {
        Self { connects: Vec::new(), reads: Vec::new(), notes: Vec::new() }
    }

    /// Adds a TCP endpoint.
    ///
    /// ```
    /// let reach = mcp_gateway::Reach::none().connect("billing.internal", 443);
    /// ```
    pub fn connect(mut self, host: impl Into<String>, port: u16) -> Self {
        self.connects.push((host.into(), port));
        self
    }

    /// Adds a file, or a folder with all that is beneath it.
    ///
    /// ```
    /// let reach = mcp_gateway::Reach::none().read("/srv/handbook");
    /// ```
    pub fn read(mut self, path: impl AsRef<Path>) -> Self {
        self.reads.push(path.as_ref().into());
        self
    }

    /// Adds a remark for the reviewer.
    ///
    /// ```
    /// let reach = mcp_gateway::Reach::none().note("prices, loaded at start-up");
    /// ```
    pub fn note(mut self, text: impl Into<String>) -> Self {
        self.notes.push(text.into());
        self
    }

    /// A line for each host, path and note.
    pub(crate) fn in_words(&self) -> Vec<String> {
        let connects =
            self.connects.iter().map(|(host, port)| format!("connects to {host}, port {port}"));
        let mut lines: Vec<_> = connects
            .chain(self.reads.iter().map(|path| format!("reads {}", path.display())))
            .collect();
        if lines.is_empty() {
            lines.push("reaches nothing outside the process".into());
        }
        lines.extend(self.notes.iter().map(|note| format!("note: {note}")));
        lines
    }

    /// Reads the form that the audit trail stores.
    pub(crate) fn from_json(stored: &Value) -> Self {
        let list = |key| stored[key].as_array().into_iter().flatten();
        let endpoint = |stored: &Value| {
            Some((stored["host"].as_str()?.into(), stored["port"].as_u64()?.try_into().ok()?))
        };
        Self {
            connects: list("connect").filter_map(endpoint).collect(),
            reads: list("read").filter_map(Value::as_str).map(Into::into).collect(),
            notes: list("notes").filter_map(Value::as_str).map(Into::into).collect(),
        }
    }

    /// The form that the audit trail stores.
    pub(crate) fn to_json(&self) -> Value {
        let connects =
            self.connects.iter().map(|(host, port)| json!({ "host": host, "port": port }));
        let reads = self.reads.iter().map(|path| path.display().to_string());
        json!({
            "connect": connects.collect::<Value>(),
            "read": reads.collect::<Value>(),
            "notes": self.notes,
        })
    }
}
