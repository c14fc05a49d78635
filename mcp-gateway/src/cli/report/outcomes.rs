//! Counts calls by outcome.

use crate::audit::Outcome;

/// One count for each of `Outcome::ALL`, followed by one for outcomes that this version does not know.
#[derive(Default, Clone, Copy)]
pub(super) struct Outcomes([u64; Outcome::ALL.len() + 1]);

/// The numbers of calls that were answered, that ran without a result, and that were refused.
#[derive(Default, Clone, Copy)]
pub(super) struct Split(pub(super) [u64; 3]);

impl Outcomes {
    /// Counts `count` calls with one outcome. `None` stands for an outcome that this version does not know.
    pub(super) fn single(outcome: Option<Outcome>, count: u64) -> Self {
        let mut calls = Self::default();
        calls.0[outcome.map_or(Outcome::ALL.len(), |outcome| outcome as usize)] = count;
        calls
    }

    pub(super) fn add(&mut self, other: &Self) {
        add_each(&mut self.0, &other.0);
    }

    pub(super) fn of(&self, outcome: Outcome) -> u64 {
        self.0[outcome as usize]
    }

    pub(super) fn total(&self) -> u64 {
        self.split().total()
    }

    /// Returns the name and count of each outcome that occurred.
    pub(super) fn occurred(&self) -> impl Iterator<Item = (&'static str, u64)> {
        let names = Outcome::ALL.into_iter().map(Outcome::name).chain(["other"]);
        names.zip(self.0).filter(|(_, count)| *count > 0)
    }

    pub(super) fn split(&self) -> Split {
        let mut split = Split([0, self.0[Outcome::ALL.len()], 0]);
        for outcome in Outcome::ALL {
            let part = if outcome.is_refusal() { 2 } else { usize::from(outcome != Outcome::Ok) };
            split.0[part] = split.0[part].saturating_add(self.of(outcome));
        }
        split
    }
}

impl Split {
    /// The CSS class and the label of each part of a `Split`.
    pub(super) const PARTS: [(&'static str, &'static str); 3] =
        [("answered", "Answered"), ("failed", "Ran, no result"), ("refused", "Refused")];

    pub(super) fn add(&mut self, other: Self) {
        add_each(&mut self.0, &other.0);
    }

    pub(super) fn total(self) -> u64 {
        self.0.into_iter().fold(0, u64::saturating_add)
    }
}

/// Adds each count to its sum. The addition saturates, because a forged record can have any `count`.
fn add_each(sums: &mut [u64], counts: &[u64]) {
    sums.iter_mut().zip(counts).for_each(|(sum, count)| *sum = sum.saturating_add(*count));
}
