//! The right side of a matrix product, laid out in the order in which the product reads it.
//!
//! It keeps BF16 weights as they are, which halves the memory that each token must pass through.

use std::array;

use pulp::{Arch, Simd, WithSimd};
use rayon::prelude::*;

use super::Rows;
use crate::error::{Error, Result};

/// The columns of a panel, which is one thread's unit of work.
pub(super) const PANEL: usize = 32;
const HALF: usize = PANEL / 2;

/// Fewer multiplications than this are not worth another thread.
const MIN_JOB: usize = 1 << 16;

/// A row for each input and a column for each output.
#[derive(Clone, Default)]
pub(crate) struct Matrix {
    panels: Vec<Panel>,
    inputs: usize,
    outputs: usize,
}

#[derive(Clone)]
enum Panel {
    F32(Vec<F32Row>),
    Bf16(Vec<Bf16Row>),
}

#[derive(Clone, Copy, Default)]
#[repr(align(64))]
struct F32Row([f32; PANEL]);

/// Word `i` has column `i` in its low bits and column `i + HALF` in its high bits.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct Bf16Row([u32; HALF]);

impl Matrix {
    /// Appends a panel, given as `PANEL` columns end to end of which `used` count.
    pub(super) fn push_bf16(&mut self, columns: &[[u8; 2]], used: usize) {
        // So many rows stay in the CPU's cache while each column is written into them.
        const BLOCK: usize = 128;
        self.inputs = columns.len() / PANEL;
        self.outputs += used;
        let bits = |value: &[u8; 2]| u32::from(u16::from_le_bytes(*value));
        let mut rows = vec![Bf16Row([0; HALF]); self.inputs];
        for (block, rows) in rows.chunks_mut(BLOCK).enumerate() {
            let column = |i: usize| &columns[i * self.inputs + block * BLOCK..];
            for i in 0..HALF {
                for ((row, low), high) in rows.iter_mut().zip(column(i)).zip(column(i + HALF)) {
                    row.0[i] = bits(low) | bits(high) << 16;
                }
            }
        }
        self.panels.push(Panel::Bf16(rows));
    }

    /// Makes this the last column of an F32 matrix.
    pub(super) fn end_with_column(&mut self, index: usize, column: &[f32]) {
        self.resize(column.len(), index + 1);
        if let Panel::F32(rows) = &mut self.panels[index / PANEL] {
            rows.resize(column.len(), F32Row::default());
            for (row, &value) in rows.iter_mut().zip(column) {
                row.0[index % PANEL] = value;
            }
        }
    }

    /// Makes this the last row of an F32 matrix.
    pub(super) fn end_with_row(&mut self, index: usize, row: &[f32]) {
        self.resize(index + 1, row.len());
        for (panel, part) in self.panels.iter_mut().zip(row.chunks(PANEL)) {
            if let Panel::F32(rows) = panel {
                rows.resize(index + 1, F32Row::default());
                rows[index].0[..part.len()].copy_from_slice(part);
            }
        }
    }

    fn resize(&mut self, inputs: usize, outputs: usize) {
        (self.inputs, self.outputs) = (inputs, outputs);
        self.panels
            .resize(outputs.div_ceil(PANEL), Panel::F32(Vec::new()));
    }

    /// A row for each of these columns.
    pub(crate) fn columns(&self, indexes: &[u32]) -> Result<Rows> {
        let mut values = Vec::with_capacity(indexes.len() * self.inputs);
        for &index in indexes {
            let i = index as usize % PANEL;
            match self.panels.get(index as usize / PANEL) {
                Some(Panel::F32(rows)) => values.extend(rows.iter().map(|row| row.0[i])),
                Some(Panel::Bf16(rows)) => values.extend(
                    rows.iter()
                        .map(|row| f32::from_bits(row.0[i % HALF] >> (i / HALF * 16) << 16)),
                ),
                None => {
                    return Err(Error::Internal(format!(
                        "the weights have no token {index}"
                    )));
                }
            }
        }
        Ok(Rows {
            values,
            width: self.inputs,
        })
    }

    /// `x` times this matrix.
    pub(crate) fn apply(&self, x: &Rows) -> Rows {
        Rows {
            values: self.product(&x.values),
            width: self.outputs,
        }
    }

    pub(super) fn product(&self, x: &[f32]) -> Vec<f32> {
        let arch = Arch::new();
        let (rows, tiles) = (x.len() / self.inputs, tiles(x, self.inputs));
        let mut strips = vec![[0.0; PANEL]; self.panels.len() * rows];
        (strips.par_chunks_mut(rows).zip(&self.panels))
            .with_min_len(MIN_JOB.div_ceil(x.len() * PANEL))
            .for_each(|(strip, panel)| match panel {
                Panel::F32(panel) => arch.dispatch(Strip(&tiles, panel, strip)),
                Panel::Bf16(panel) => arch.dispatch(Strip(&tiles, panel, strip)),
            });
        let mut product = Vec::with_capacity(rows * self.outputs + PANEL);
        for row in 0..rows {
            for part in strips[row..].iter().step_by(rows) {
                product.extend_from_slice(part);
            }
            product.truncate((row + 1) * self.outputs);
        }
        product
    }
}

/// The rows in groups of 8, 4, 2 and 1, each group column by column.
fn tiles(mut x: &[f32], width: usize) -> Vec<Vec<f32>> {
    fn take<const ROWS: usize>(x: &mut &[f32], width: usize, tiles: &mut Vec<Vec<f32>>) {
        while let Some(tile) = x.split_off(..ROWS * width) {
            let rows: [_; ROWS] = array::from_fn(|row| &tile[row * width..][..width]);
            let columns: Vec<_> = (0..width).map(|i| rows.map(|row| row[i])).collect();
            tiles.push(columns.into_flattened());
        }
    }
    let mut tiles = Vec::new();
    // The sums of 8 rows take 16 registers, which is all that AVX2 has.
    #[cfg(target_arch = "x86_64")]
    let roomy = is_x86_feature_detected!("avx512f");
    #[cfg(not(target_arch = "x86_64"))]
    let roomy = true;
    if roomy {
        take::<8>(&mut x, width, &mut tiles);
    }
    take::<4>(&mut x, width, &mut tiles);
    take::<2>(&mut x, width, &mut tiles);
    take::<1>(&mut x, width, &mut tiles);
    tiles
}

trait Row {
    /// Register number `part` of each half of the row.
    fn load<S: Simd>(&self, simd: S, part: usize) -> [S::f32s; 2];
}

impl Row for F32Row {
    #[inline(always)]
    fn load<S: Simd>(&self, _: S, part: usize) -> [S::f32s; 2] {
        let registers = S::as_simd_f32s(&self.0).0;
        [registers[part], registers[part + HALF / S::F32_LANES]]
    }
}

impl Row for Bf16Row {
    #[inline(always)]
    fn load<S: Simd>(&self, simd: S, part: usize) -> [S::f32s; 2] {
        let words = S::as_simd_u32s(&self.0).0[part];
        let low = simd.wrapping_dyn_shl_u32s(words, simd.splat_u32s(16));
        let high = simd.and_u32s(words, simd.splat_u32s(0xffff_0000));
        [
            simd.transmute_f32s_u32s(low),
            simd.transmute_f32s_u32s(high),
        ]
    }
}

/// All tiles, one panel, and room for their product.
struct Strip<'a, R>(&'a [Vec<f32>], &'a [R], &'a mut [[f32; PANEL]]);

impl<R: Row> WithSimd for Strip<'_, R> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self(tiles, panel, mut strip) = self;
        for tile in tiles {
            let (target, rest) = strip.split_at_mut(tile.len() / panel.len());
            match target.len() {
                8 => multiply::<8, _>(simd, tile, panel, target),
                4 => multiply::<4, _>(simd, tile, panel, target),
                2 => multiply::<2, _>(simd, tile, panel, target),
                _ => multiply::<1, _>(simd, tile, panel, target),
            }
            strip = rest;
        }
    }
}

#[inline(always)]
fn multiply<const ROWS: usize, S: Simd>(
    simd: S,
    tile: &[f32],
    panel: &[impl Row],
    target: &mut [[f32; PANEL]],
) {
    let parts = HALF / S::F32_LANES;
    for part in 0..parts {
        let mut sums = [[simd.splat_f32s(0.0); 2]; ROWS];
        for (column, weights) in tile.as_chunks::<ROWS>().0.iter().zip(panel) {
            let weights = weights.load(simd, part);
            for row in 0..ROWS {
                let value = simd.splat_f32s(column[row]);
                sums[row][0] = simd.mul_add_e_f32s(value, weights[0], sums[row][0]);
                sums[row][1] = simd.mul_add_e_f32s(value, weights[1], sums[row][1]);
            }
        }
        for row in 0..ROWS {
            let registers = S::as_mut_simd_f32s(&mut target[row]).0;
            [registers[part], registers[part + parts]] = sums[row];
        }
    }
}
