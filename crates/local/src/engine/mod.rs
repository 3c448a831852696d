//! What embedding and chat models share: weights, and the arithmetic on rows of floats.

pub(crate) mod attention;
pub(crate) mod kernels;
pub(crate) mod matrix;
pub(crate) mod weights;

use std::ops::Range;

/// A row of numbers for each token, end to end.
#[derive(Clone)]
pub(crate) struct Rows {
    pub(crate) values: Vec<f32>,
    pub(crate) width: usize,
}

impl Rows {
    pub(crate) fn count(&self) -> usize {
        self.values.len() / self.width
    }

    pub(crate) fn part(&self, rows: Range<usize>) -> Self {
        let values = self.values[rows.start * self.width..rows.end * self.width].to_vec();
        Self { values, ..*self }
    }
}
