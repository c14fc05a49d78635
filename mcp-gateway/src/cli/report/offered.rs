//! The tools that were on offer, as the runs' own `start` records have them.

use std::collections::HashSet;

use jiff::Timestamp;
use serde_json::Value;

use crate::audit::read::Stored;
use crate::manifest;
use crate::times::Period;
use crate::tool::Catalog;

const MAX_NAMES: usize = 100_000;

pub(super) struct Offered {
    pub(super) gateway: String,
    pub(super) version: String,
    pub(super) manifest: Value,
    /// Null unless `recorded` is set.
    pub(super) reach: Value,
    /// When the run began that this comes from. Without one, it comes from this program.
    pub(super) recorded: Option<Timestamp>,
    /// How it differs from what was on offer as the period began.
    pub(super) changes: Vec<String>,
}

/// The manifest and the reach stay text, since nearly every start is passed over.
#[derive(Clone)]
struct Start {
    time: Timestamp,
    gateway: String,
    version: String,
    manifest: String,
    reach: String,
}

pub(super) struct Starts {
    period: Period,
    /// The last before the period, or else the first within it.
    baseline: Option<Start>,
    latest: Option<Start>,
    names: HashSet<String>,
    named_from: String,
}

impl Starts {
    pub(super) fn within(period: Period, catalog: &Catalog) -> Self {
        let names = catalog.tools().map(|tool| tool.name().into()).collect();
        Self { period, baseline: None, latest: None, names, named_from: String::new() }
    }

    pub(super) fn add(&mut self, record: &Stored<'_>) {
        let Some(manifest) = record.manifest.filter(|_| record.is("start")) else { return };
        let time = record.time;
        if self.period.until.is_some_and(|until| until <= time) {
            return;
        }
        if self.named_from != manifest.get() && self.names.len() < MAX_NAMES {
            manifest.get().clone_into(&mut self.named_from);
            let manifest = parsed(&self.named_from);
            self.names.extend(
                tools_of(&manifest).iter().filter_map(|tool| Some(tool["name"].as_str()?.into())),
            );
        }

        let start = || Start {
            time,
            gateway: record.gateway.as_deref().unwrap_or("").into(),
            version: record.version.as_deref().unwrap_or("").into(),
            manifest: manifest.get().into(),
            reach: record.reach.map_or("null", |reach| reach.get()).into(),
        };
        let is_better_baseline = |other: Timestamp| {
            if self.period.holds(other) {
                time < other
            } else {
                other < time && !self.period.holds(time)
            }
        };
        if self.baseline.as_ref().is_none_or(|baseline| is_better_baseline(baseline.time)) {
            self.baseline = Some(start());
        }
        if self.latest.as_ref().is_none_or(|latest| latest.time < time) {
            self.latest = Some(start());
        }
    }

    pub(super) fn has_tool(&self, name: &str) -> bool {
        self.names.contains(name)
    }

    pub(super) fn finish(self, catalog: &Catalog) -> Offered {
        let Some((baseline, latest)) = self.baseline.zip(self.latest) else {
            let (gateway, version) = (catalog.name.clone(), catalog.version.clone());
            return Offered {
                gateway,
                version,
                manifest: manifest::of(catalog),
                reach: Value::Null,
                recorded: None,
                changes: Vec::new(),
            };
        };
        let (manifest, reach, old_reach) =
            (parsed(&latest.manifest), parsed(&latest.reach), parsed(&baseline.reach));
        let mut changes = manifest::differences(&parsed(&baseline.manifest), &manifest);
        let moved = reach
            .as_object()
            .into_iter()
            .flatten()
            .filter(|(tool, now)| old_reach.get(tool).is_some_and(|was| was != *now));
        changes.extend(moved.map(|(tool, _)| format!("`{tool}`: its reach changed")));
        Offered {
            gateway: latest.gateway,
            version: latest.version,
            manifest,
            reach,
            recorded: Some(latest.time),
            changes,
        }
    }
}

fn parsed(json: &str) -> Value {
    serde_json::from_str(json).unwrap_or_default()
}

pub(super) fn tools_of(manifest: &Value) -> &[Value] {
    manifest["tools"].as_array().map_or(&[], Vec::as_slice)
}
