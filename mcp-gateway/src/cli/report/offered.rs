//! Reconstructs the tools that the gateway offered, from the runs' `start` records.

use std::collections::HashSet;

use jiff::Timestamp;
use serde_json::Value;

use crate::audit::read::StoredRecord;
use crate::sandbox::Sandbox;
use crate::sources::Reach;
use crate::tool::{Catalog, manifest};
use crate::util::times::Period;

const MAX_VERSIONS: usize = 20;
const MAX_NAMES: usize = 100_000;

pub(super) struct Offered {
    pub(super) gateway: String,
    pub(super) version: String,
    pub(super) manifest: Value,
    /// The reach of each tool's sources, or null if `recorded` is `None`.
    pub(super) reach: Value,
    pub(super) sandbox: Option<Sandbox>,
    /// The start time of the run that this data comes from, or `None` if it comes from the running program.
    pub(super) recorded: Option<Timestamp>,
    /// Each change within the period and its time, including changes that were later reverted.
    pub(super) changes: Vec<(Timestamp, String)>,
}

/// One `start` record. The manifest and reach are left unparsed, because nearly every start is skipped.
struct Start {
    time: Timestamp,
    gateway: String,
    version: String,
    manifest: String,
    reach: String,
    sandbox: Option<Sandbox>,
}

pub(super) struct Starts {
    period: Period,
    /// The last start before the period or, if there is none, the first start within it.
    baseline: Option<Start>,
    /// The first start within the period for each distinct manifest, reach and sandbox gap.
    versions: Vec<Start>,
    /// The time of the first start that did not fit in `versions`.
    overflow: Option<Timestamp>,
    latest: Option<Start>,
    names: HashSet<String>,
    last_parsed_manifest: String,
}

impl Starts {
    pub(super) fn within(period: Period, catalog: &Catalog) -> Self {
        let names = catalog.tools().map(|tool| tool.name().into()).collect();
        Self {
            period,
            baseline: None,
            versions: Vec::new(),
            overflow: None,
            latest: None,
            names,
            last_parsed_manifest: String::new(),
        }
    }

    pub(super) fn add(&mut self, record: &StoredRecord<'_>) {
        let Some(manifest) = record.manifest.filter(|_| record.is("start")) else { return };
        let time = record.time;
        if self.period.until.is_some_and(|until| until <= time) {
            return;
        }
        if self.last_parsed_manifest != manifest.get() && self.names.len() < MAX_NAMES {
            manifest.get().clone_into(&mut self.last_parsed_manifest);
            let manifest = parsed(&self.last_parsed_manifest);
            self.names.extend(
                tools_of(&manifest).iter().filter_map(|tool| Some(tool["name"].as_str()?.into())),
            );
        }

        let reach = record.reach.map_or("null", |reach| reach.get());
        let sandbox: Option<Sandbox> =
            record.sandbox.and_then(|sandbox| serde_json::from_str(sandbox.get()).ok());
        let start = || Start {
            time,
            gateway: record.gateway.as_deref().unwrap_or("").into(),
            version: record.version.as_deref().unwrap_or("").into(),
            manifest: manifest.get().into(),
            reach: reach.into(),
            sandbox: sandbox.clone(),
        };
        let is_better_baseline = |other: Timestamp| {
            if self.period.contains(other) {
                time < other
            } else {
                other < time && !self.period.contains(time)
            }
        };
        if self.baseline.as_ref().is_none_or(|baseline| is_better_baseline(baseline.time)) {
            self.baseline = Some(start());
        }
        let has_room = self.versions.len() < MAX_VERSIONS;
        match self.versions.iter_mut().find(|known| {
            known.manifest == manifest.get()
                && known.reach == reach
                && gap(known.sandbox.as_ref()) == gap(sandbox.as_ref())
        }) {
            _ if !self.period.contains(time) => {}
            Some(known) => known.time = known.time.min(time),
            None if has_room => self.versions.push(start()),
            None => self.overflow = self.overflow.or(Some(time)),
        }
        if self.latest.as_ref().is_none_or(|latest| latest.time < time) {
            self.latest = Some(start());
        }
    }

    pub(super) fn has_tool(&self, name: &str) -> bool {
        self.names.contains(name)
    }

    pub(super) fn finish(mut self, catalog: &Catalog) -> Offered {
        let Some((baseline, latest)) = self.baseline.zip(self.latest) else {
            let gateway = catalog.name.clone();
            let version = catalog.version.clone();
            return Offered {
                gateway,
                version,
                manifest: manifest::of(catalog),
                reach: Value::Null,
                sandbox: None,
                recorded: None,
                changes: Vec::new(),
            };
        };
        self.versions.sort_by_key(|start| start.time);
        let starts: Vec<_> =
            std::iter::once(&baseline).chain(&self.versions).chain([&latest]).collect();
        let overflow = self.overflow.map(|time| (time, format!("the period has more than {MAX_VERSIONS} versions of the tools; choose a shorter one to see all")));
        let changes = overflow
            .into_iter()
            .chain(starts.windows(2).flat_map(|pair| pair[1].changes_from(pair[0])))
            .collect();
        let manifest = parsed(&latest.manifest);
        let reach = parsed(&latest.reach);
        Offered {
            gateway: latest.gateway,
            version: latest.version,
            manifest,
            reach,
            sandbox: latest.sandbox,
            recorded: Some(latest.time),
            changes,
        }
    }
}

impl Start {
    fn changes_from(&self, old: &Self) -> Vec<(Timestamp, String)> {
        let mut changes = manifest::differences(&parsed(&old.manifest), &parsed(&self.manifest));
        let was = parsed(&old.reach);
        let is = parsed(&self.reach);
        for (tool, sources) in
            is.as_object().into_iter().flatten().filter(|(tool, sources)| was[tool] != **sources)
        {
            let words: Vec<_> = sources
                .as_array()
                .into_iter()
                .flatten()
                .flat_map(|source| Reach::from_json(&source["reach"]).describe())
                .collect();
            changes
                .extend((!words.is_empty()).then(|| format!("`{tool}`: now {}", words.join("; "))));
        }
        let now = gap(self.sandbox.as_ref());
        changes.extend(
            (now != gap(old.sandbox.as_ref()))
                .then(|| now.unwrap_or("the sandbox is fully in force again").into()),
        );
        changes.into_iter().map(|change| (self.time, change)).collect()
    }
}

fn gap(sandbox: Option<&Sandbox>) -> Option<&'static str> {
    sandbox?.unenforced()
}

fn parsed(json: &str) -> Value {
    serde_json::from_str(json).unwrap_or_default()
}

pub(super) fn tools_of(manifest: &Value) -> &[Value] {
    manifest["tools"].as_array().map_or(&[], Vec::as_slice)
}
