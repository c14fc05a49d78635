//! The tools of one gateway, by either spelling of their names.

use std::sync::Arc;

use anyhow::{Result, ensure};
use foldhash::HashMap;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::definition::Tool;
use crate::access::Offer;
use crate::spelling::portable_name;

pub(crate) struct Catalog {
    pub(crate) name: String,
    pub(crate) version: String,
    pub(crate) instructions: Option<String>,
    entries: Vec<Entry>,
    by_name: HashMap<String, usize>,
}

pub(crate) struct Entry {
    pub(crate) tool: Tool,
    /// The name that models see.
    pub(crate) listed_name: String,
    pub(crate) position: usize,
    slots: Arc<Semaphore>,
}

impl Catalog {
    pub(crate) fn new(
        name: String,
        version: String,
        instructions: Option<String>,
        tools: Vec<Tool>,
    ) -> Result<Self> {
        let is_plain = |c: char| c.is_alphanumeric() || " _-.".contains(c);
        ensure!(
            name.starts_with(char::is_alphanumeric) && name.chars().all(is_plain),
            "the gateway's name {name:?} also names its state directory, so it must start with a \
             letter or digit, and hold only those, spaces, `_`, `-` and `.`"
        );
        let spellings = |(index, tool): (usize, &Tool)| {
            [(tool.name().into(), index), (portable_name(tool.name()), index)]
        };
        let by_name = tools.iter().enumerate().flat_map(spellings).collect();
        let entry = |(position, tool): (usize, Tool)| Entry {
            listed_name: tool.name().into(),
            position,
            slots: Arc::new(Semaphore::new(tool.concurrency)),
            tool,
        };
        Ok(Self {
            name,
            version,
            instructions,
            entries: tools.into_iter().enumerate().map(entry).collect(),
            by_name,
        })
    }

    /// Lists `a.b` as `a_b`, for the clients that refuse a dot.
    pub(crate) fn list_portable_names(&mut self) {
        for entry in &mut self.entries {
            entry.listed_name = portable_name(entry.tool.name());
        }
    }

    pub(crate) fn offer(&self) -> Offer<'_> {
        Offer { gateway: &self.name, tools: self.tools().map(Tool::name).collect() }
    }

    /// In the order of the author's list.
    pub(crate) fn entries(&self) -> &[Entry] {
        &self.entries
    }

    pub(crate) fn tools(&self) -> impl Iterator<Item = &Tool> {
        self.entries.iter().map(|entry| &entry.tool)
    }

    pub(crate) fn find(&self, name: &str) -> Option<&Entry> {
        self.by_name.get(name).map(|index| &self.entries[*index])
    }
}

impl Entry {
    /// Nothing queues: past the tool's concurrency, a call is refused at once.
    pub(crate) fn take_slot(&self) -> Option<OwnedSemaphorePermit> {
        Arc::clone(&self.slots).try_acquire_owned().ok()
    }
}
