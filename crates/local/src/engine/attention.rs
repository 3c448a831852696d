//! Attention over the keys and values of one sequence.

use rayon::prelude::*;

use super::matrix::Matrix;
use super::{Rows, kernels};

/// Several heads of the query may share one head of keys and values.
#[derive(Clone)]
pub(crate) struct Attention {
    heads: Vec<Head>,
    scale: f32,
    /// Whether a token sees only itself and those before it.
    causal: bool,
}

#[derive(Clone, Default)]
struct Head {
    keys: Matrix,
    values: Matrix,
}

impl Attention {
    pub(crate) fn new(key_heads: usize, scale: f32, causal: bool) -> Self {
        let heads = vec![Head::default(); key_heads];
        Self {
            heads,
            scale,
            causal,
        }
    }

    /// Takes tokens that follow the first `start` of those it has seen, and forgets the others.
    pub(crate) fn attend(&mut self, start: usize, [query, key, value]: [&Rows; 3]) -> Rows {
        let (tokens, width) = (query.count(), query.width);
        let count = self.heads.len();
        let (group, head_width) = (width / count, key.width / count);
        let (scale, causal) = (self.scale, self.causal);
        let mixed = self.heads.par_iter_mut().enumerate().map(|(index, head)| {
            let own = |x: &Rows| {
                let parts = x.values.chunks_exact(x.width / count);
                Vec::from_iter(parts.skip(index).step_by(count)).concat()
            };
            let (keys, values) = (own(key), own(value));
            let rows = keys.chunks(head_width).zip(values.chunks(head_width));
            for (position, (key, value)) in (start..).zip(rows) {
                head.keys.end_with_column(position, key);
                head.values.end_with_row(position, value);
            }
            let mut scores = head.keys.product(&own(query));
            kernels::softmax(&mut scores, start + tokens, scale, |row| {
                start
                    + if causal {
                        row / (group / head_width) + 1
                    } else {
                        tokens
                    }
            });
            head.values.product(&scores)
        });
        let mixed: Vec<_> = mixed.collect();
        let mut values = Vec::with_capacity(tokens * width);
        for token in 0..tokens {
            for head in &mixed {
                values.extend_from_slice(&head[token * group..][..group]);
            }
        }
        Rows { values, width }
    }
}
