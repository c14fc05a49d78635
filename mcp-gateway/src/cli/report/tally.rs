//! Counts a period's calls, in memory that no caller can make grow past a bound.

use std::collections::HashMap;

use jiff::SignedDuration;
use jiff::tz::TimeZone;

use super::latency::Latency;
use super::timeline::Timeline;
use crate::audit::Outcome;
use crate::audit::read::Stored;
use crate::util::text;
use crate::util::times::Period;

const MAX_GROUPS: usize = 5000;
const MAX_NAME: usize = 100;

pub(super) struct Tally<'a> {
    period: Period,
    pub(super) all: Outcomes,
    pub(super) tools: Groups<OfTool>,
    /// Requests that named no tool, or none that was ever on offer.
    pub(super) without_tool: Outcomes,
    pub(super) callers: Groups<Outcomes>,
    /// Requests that were refused before their caller was known.
    pub(super) without_caller: Outcomes,
    pub(super) unknown_names: Groups<Outcomes>,
    pub(super) timeline: Timeline<'a>,
    pub(super) listings: u64,
}

#[derive(Default)]
pub(super) struct OfTool {
    pub(super) outcomes: Outcomes,
    /// Of the calls that ran.
    pub(super) latency: Latency,
}

/// A count for each of `Outcome::ALL`, and last for those that a later version added.
#[derive(Default, Clone, Copy)]
pub(super) struct Outcomes([u64; Outcome::ALL.len() + 1]);

/// Calls that were answered, that ran and gave no result, and that were refused.
#[derive(Default, Clone, Copy)]
pub(super) struct Split(pub(super) [u64; 3]);

#[derive(Default)]
pub(super) struct Groups<T> {
    pub(super) named: HashMap<String, T>,
    /// All those that came once there were too many names.
    pub(super) rest: T,
}

impl<'a> Tally<'a> {
    pub(super) fn new(period: Period, zone: &'a TimeZone) -> Self {
        let mut timeline = Timeline::new(zone);
        // So that the chart shows the quiet ends of the period too.
        let last =
            period.until.and_then(|until| until.checked_sub(SignedDuration::from_nanos(1)).ok());
        period.since.into_iter().chain(last).for_each(|end| timeline.add(end, Split::default()));
        let (all, tools, without_tool, callers, without_caller, unknown_names) = Default::default();
        Self {
            period,
            all,
            tools,
            without_tool,
            callers,
            without_caller,
            unknown_names,
            timeline,
            listings: 0,
        }
    }

    pub(super) fn add(&mut self, record: &Stored<'_>, is_tool: impl Fn(&str) -> bool) {
        if !self.period.holds(record.time) {
            return;
        }
        self.listings += u64::from(record.is("list"));
        if !record.is("call") {
            return;
        }
        let outcome = record.outcome.as_deref().and_then(Outcome::named);
        let mut calls = Outcomes::default();
        calls.0[outcome.map_or(Outcome::ALL.len(), |outcome| outcome as usize)] = record.count();
        let has_run = outcome.is_some_and(|outcome| !outcome.is_refusal());

        self.all.add(&calls);
        self.timeline.add(record.time, calls.split());
        record.who().map_or(&mut self.without_caller, |who| self.callers.of(&who)).add(&calls);
        match record.tool.as_deref() {
            Some(name) if has_run || is_tool(name) => {
                let tool = self.tools.of(name);
                tool.outcomes.add(&calls);
                if let Some(micros) = record.duration_us.filter(|_| has_run) {
                    tool.latency.add(micros);
                }
            }
            name => {
                self.without_tool.add(&calls);
                if let Some(name) = name {
                    self.unknown_names.of(name).add(&calls);
                }
            }
        }
    }
}

impl Outcomes {
    pub(super) fn add(&mut self, other: &Self) {
        add_each(&mut self.0, &other.0);
    }

    pub(super) fn of(&self, outcome: Outcome) -> u64 {
        self.0[outcome as usize]
    }

    pub(super) fn total(&self) -> u64 {
        self.split().total()
    }

    /// Each outcome that occurred, with its count.
    pub(super) fn occurred(&self) -> impl Iterator<Item = (&'static str, u64)> {
        let names = Outcome::ALL.into_iter().map(|(_, name)| name).chain(["other"]);
        names.zip(self.0).filter(|(_, count)| *count > 0)
    }

    pub(super) fn split(&self) -> Split {
        let mut split = Split([0, self.0[Outcome::ALL.len()], 0]);
        for (outcome, _) in Outcome::ALL {
            let part = if outcome.is_refusal() { 2 } else { usize::from(outcome != Outcome::Ok) };
            split.0[part] = split.0[part].saturating_add(self.of(outcome));
        }
        split
    }
}

impl Split {
    /// The class in the page's style, and the name, of each part.
    pub(super) const PARTS: [(&'static str, &'static str); 3] =
        [("answered", "Answered"), ("failed", "Ran, no result"), ("refused", "Refused")];

    pub(super) fn add(&mut self, other: Self) {
        add_each(&mut self.0, &other.0);
    }

    pub(super) fn total(self) -> u64 {
        self.0.into_iter().fold(0, u64::saturating_add)
    }
}

/// A forged `count` may be any number.
fn add_each(sums: &mut [u64], counts: &[u64]) {
    sums.iter_mut().zip(counts).for_each(|(sum, count)| *sum = sum.saturating_add(*count));
}

impl<T: Default> Groups<T> {
    fn of(&mut self, name: &str) -> &mut T {
        let name = text::bounded(name, MAX_NAME);
        if self.named.len() < MAX_GROUPS && !self.named.contains_key(&*name) {
            self.named.insert(name.to_string(), T::default());
        }
        self.named.get_mut(&*name).unwrap_or(&mut self.rest)
    }

    /// The largest by `size` first, without those of none.
    pub(super) fn ranked(&self, size: impl Fn(&T) -> u64) -> Vec<(&str, &T)> {
        let mut ranked: Vec<_> = self
            .named
            .iter()
            .map(|(name, group)| (name.as_str(), group))
            .filter(|(_, group)| size(group) > 0)
            .collect();
        ranked.sort_by_key(|(name, group)| (std::cmp::Reverse(size(group)), *name));
        ranked
    }
}
