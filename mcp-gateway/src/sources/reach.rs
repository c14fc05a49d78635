//! What a source can get at.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::config::Secrets;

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
    warnings: Vec<String>,
    /// What a reviewer must judge by reading it, such as a policy. Only `check` prints these.
    review_items: Vec<String>,
    /// Why the source must not be used as it is set up. Each stops start-up.
    faults: Vec<String>,
    is_enforced: bool,
    /// Whether the backend itself keeps every read to the caller's tenant.
    is_tenant_scoped: bool,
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
        Self {
            connects: Vec::new(),
            reads: Vec::new(),
            notes: Vec::new(),
            warnings: Vec::new(),
            review_items: Vec::new(),
            faults: Vec::new(),
            is_enforced: false,
            is_tenant_scoped: false,
        }
    }

    /// Adds a TCP endpoint.
    ///
    /// ```
    /// let reach = mcp_gateway::Reach::none().connect("billing.internal", 443);
    /// ```
    pub fn connect(mut self, host: impl Into<String>, port: u16) -> Self {
        self.connects.push((host.into(), port));
        self.is_tenant_scoped = false;
        self
    }

    /// Adds a file, or a folder with all that is beneath it. The sandbox follows the file that is there
    /// at start-up, so name the folder of one that gets replaced.
    ///
    /// ```
    /// let reach = mcp_gateway::Reach::none().read("/srv/handbook");
    /// ```
    pub fn read(mut self, path: impl AsRef<Path>) -> Self {
        self.reads.push(path.as_ref().into());
        self.is_tenant_scoped = false;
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

    /// Adds all of another reach, for a source that holds several.
    ///
    /// ```
    /// # use mcp_gateway::Reach;
    /// let reach = Reach::none().read("/srv/handbook").and(Reach::none().connect("wiki.internal", 443));
    /// ```
    pub fn and(mut self, other: Self) -> Self {
        // One part that cannot know the tenant is enough to give another tenant's data.
        self.is_tenant_scoped &= other.is_tenant_scoped;
        self.connects.extend(other.connects);
        self.reads.extend(other.reads);
        self.notes.extend(other.notes);
        self.warnings.extend(other.warnings);
        self.review_items.extend(other.review_items);
        self.faults.extend(other.faults);
        self
    }

    #[cfg(any(feature = "http", feature = "postgres", feature = "upstream"))]
    pub(crate) fn warn(mut self, text: impl Into<String>) -> Self {
        self.warnings.push(text.into());
        self
    }

    #[cfg(feature = "http")]
    pub(crate) fn with_fault(mut self, text: impl Into<String>) -> Self {
        self.faults.push(text.into());
        self
    }

    #[cfg(feature = "postgres")]
    pub(crate) fn tenant_scoped(self, review_items: Vec<String>) -> Self {
        Self { is_tenant_scoped: true, review_items, ..self }
    }

    /// With placeholders in place of their values, except in hosts, ports and paths.
    pub(crate) fn redacted(mut self, secrets: &Secrets) -> Self {
        for text in self.notes.iter_mut().chain(&mut self.warnings).chain(&mut self.review_items) {
            *text = secrets.redact(text);
        }
        self
    }

    pub(crate) fn enforced(self, is_enforced: bool) -> Self {
        Self { is_enforced, ..self }
    }

    /// Whose word it is that the source only reads.
    pub(crate) fn standing(&self) -> &'static str {
        if self.is_enforced { "enforced" } else { "declared by its author" }
    }

    pub(crate) fn paths(&self) -> &[PathBuf] {
        &self.reads
    }

    pub(crate) fn ports(&self) -> impl Iterator<Item = u16> {
        self.connects.iter().map(|(_, port)| *port)
    }

    pub(crate) fn warnings(&self) -> &[String] {
        &self.warnings
    }

    pub(crate) fn review_items(&self) -> &[String] {
        &self.review_items
    }

    pub(crate) fn faults(&self) -> &[String] {
        &self.faults
    }

    pub(crate) fn is_tenant_scoped(&self) -> bool {
        self.is_tenant_scoped
    }

    /// A line for each host, path, note and warning.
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
        lines.extend(self.warnings.iter().map(|warning| format!("warning: {warning}")));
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
            warnings: list("warnings").filter_map(Value::as_str).map(Into::into).collect(),
            is_enforced: stored["enforced"] == true,
            is_tenant_scoped: stored["tenant_scoped"] == true,
            ..Self::none()
        }
    }

    /// The form that the audit trail stores.
    pub(crate) fn to_json(&self) -> Value {
        let connects =
            self.connects.iter().map(|(host, port)| json!({ "host": host, "port": port }));
        let reads = self.reads.iter().map(|path| path.display().to_string());
        let mut stored = json!({
            "connect": connects.collect::<Value>(),
            "read": reads.collect::<Value>(),
            "notes": self.notes,
            "warnings": self.warnings,
            "enforced": self.is_enforced,
        });
        if self.is_tenant_scoped {
            stored["tenant_scoped"] = true.into();
        }
        stored
    }
}
