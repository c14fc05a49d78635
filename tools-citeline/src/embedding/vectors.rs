//! A list of embeddings, stored contiguously.

use std::ops::Range;

/// The number of independent partial sums in a dot product, which lets the compiler vectorise it.
const LANES: usize = 16;

pub(crate) struct Vectors {
    dimensions: usize,
    values: Vec<f32>,
}

impl Vectors {
    pub(super) fn new(dimensions: usize, values: Vec<f32>) -> Self {
        Self { dimensions, values }
    }

    /// Scales each vector to length 1, so that a dot product gives the cosine similarity.
    pub(super) fn normalised(mut self) -> Self {
        for row in self.values.chunks_exact_mut(self.dimensions) {
            let length = dot(row, row).sqrt().max(f32::MIN_POSITIVE);
            for value in row {
                *value /= length;
            }
        }
        self
    }

    pub(crate) fn rows(&self) -> impl Iterator<Item = &[f32]> {
        self.values.chunks_exact(self.dimensions)
    }

    pub(crate) fn row(&self, position: usize) -> &[f32] {
        &self.values[position * self.dimensions..][..self.dimensions]
    }

    /// Returns the cosine similarity of each vector to `other`.
    pub(crate) fn similarities<'a>(&'a self, other: &'a [f32]) -> impl Iterator<Item = f32> {
        self.rows().map(move |row| dot(row, other))
    }

    /// Removes the last `count` vectors and returns them.
    pub(crate) fn split_off(&mut self, count: usize) -> Self {
        Self::new(
            self.dimensions,
            self.values.split_off(self.values.len() - count * self.dimensions),
        )
    }

    pub(crate) fn filter(&self, keep: impl Fn(&[f32]) -> bool) -> Self {
        Self::new(self.dimensions, self.rows().filter(|row| keep(row)).flatten().copied().collect())
    }

    /// Returns the normalised mean of each group of vectors.
    pub(crate) fn centres(&self, groups: impl Iterator<Item = Range<usize>>) -> Self {
        let sum = |group: Range<usize>| {
            (0..self.dimensions)
                .map(move |column| group.clone().map(|position| self.row(position)[column]).sum())
        };
        Self::new(self.dimensions, groups.flat_map(sum).collect()).normalised()
    }
}

/// Returns the largest value, or 0 if no value is positive.
pub(crate) fn highest(values: impl IntoIterator<Item = f32>) -> f32 {
    values.into_iter().fold(0.0, f32::max)
}

fn dot(one: &[f32], other: &[f32]) -> f32 {
    let ((one, one_rest), (other, other_rest)) =
        (one.as_chunks::<LANES>(), other.as_chunks::<LANES>());
    let mut sums = [0.0; LANES];
    for (one, other) in one.iter().zip(other) {
        for lane in 0..LANES {
            sums[lane] += one[lane] * other[lane];
        }
    }
    sums.into_iter().chain(one_rest.iter().zip(other_rest).map(|(one, other)| one * other)).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_similarity_is_a_cosine_whatever_the_dimensions() {
        let axis = |at: usize, length: f32| {
            (0..19).map(move |column| if column == at { length } else { 0.0 })
        };
        let vectors = Vectors::new(19, axis(2, 3.0).chain(axis(18, 5.0)).collect()).normalised();
        let between = vectors.centres(std::iter::once(0..2));
        let rounded = |other| {
            vectors.similarities(other).map(|cosine| format!("{cosine:.3}")).collect::<Vec<_>>()
        };
        assert_eq!(
            [rounded(vectors.row(1)), rounded(between.row(0))],
            [["0.000", "1.000"], ["0.707", "0.707"]]
        );
    }
}
