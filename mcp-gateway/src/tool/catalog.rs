//! The tools of one gateway, by either spelling of their names.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::{Result, ensure};
use foldhash::HashMap;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::compiled::Tool;
use super::context::Sources;
use crate::access::tool_name::portable_name;
use crate::access::{Offer, Tenancy};
use crate::config::Secrets;
use crate::sources::Reach;
use crate::util::text;

/// Why a tool is hidden from callers who have a tenant, and how its author changes that.
pub(crate) const HIDDEN_FROM_TENANTS: &str = "hidden from callers who have a tenant, because a tool \
    that takes a source and cannot know the tenant would give every tenant's data; take `&Tenant` and \
    filter by it, or add `all_tenants` to `#[tool]` if every tenant may see what the tool gives";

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
             letter or digit, and have only those, spaces, `_`, `-` and `.`"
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

    /// Learns what each tool reaches, and refuses a source that must not be used as it is set up.
    pub(crate) fn bind_sources(&mut self, sources: &Sources, secrets: &Secrets) -> Result<()> {
        self.tools_mut().for_each(|tool| tool.bind_sources(sources, secrets));
        let faults: BTreeSet<_> = self.reaches().flat_map(Reach::faults).cloned().collect();
        ensure!(faults.is_empty(), "{}", Vec::from_iter(faults).join("\n"));
        Ok(())
    }

    /// The reach of each source of each tool.
    pub(crate) fn reaches(&self) -> impl Iterator<Item = &Reach> {
        self.tools().flat_map(|tool| &tool.reaches).map(|(_, reach)| reach)
    }

    /// Names the tools that callers who have a tenant cannot see, and says why.
    pub(crate) fn hidden_from_tenants(&self) -> Option<String> {
        let hidden = self.tools().filter(|tool| tool.tenancy == Tenancy::Forbidden);
        let names: Vec<_> = hidden.map(Tool::name).collect();
        (!names.is_empty()).then(|| format!("{}: {HIDDEN_FROM_TENANTS}", text::listed(&names)))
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

    pub(crate) fn tools_mut(&mut self) -> impl Iterator<Item = &mut Tool> {
        self.entries.iter_mut().map(|entry| &mut entry.tool)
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
