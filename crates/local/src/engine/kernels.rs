//! The steps between matrix products, fused, in place, and written so that they vectorise.

use super::Rows;

/// Floats in the widest register. Sums keep this many partial results.
const LANES: usize = 16;

pub(crate) struct Norm {
    pub(crate) weight: Vec<f32>,
    pub(crate) bias: Vec<f32>,
    pub(crate) epsilon: f32,
}

pub(crate) fn add_bias(x: &mut Rows, bias: &[f32]) {
    each_row(
        x,
        #[inline(always)]
        |_, row| add(row, bias),
    )
}

pub(crate) fn add_bias_and_gelu(x: &mut Rows, bias: &[f32]) {
    each_row(
        x,
        #[inline(always)]
        |_, row| {
            for (value, bias) in row.iter_mut().zip(bias) {
                *value = gelu(*value + bias);
            }
        },
    )
}

/// Sets `x` to the layer norm of `x + bias + residual`.
pub(crate) fn add_and_normalise(x: &mut Rows, bias: &[f32], residual: &Rows, norm: &Norm) {
    each_row_with(
        x,
        residual,
        #[inline(always)]
        |row, residual| {
            let width = row.len();
            add(row, bias);
            add(row, residual);
            let mean = sum(row, |value| value) / width as f32;
            let variance = sum(row, |value| (value - mean) * (value - mean)) / width as f32;
            let scale = (variance + norm.epsilon).sqrt().recip();
            for ((value, weight), bias) in row.iter_mut().zip(&norm.weight).zip(&norm.bias) {
                *value = (*value - mean) * scale * weight + bias;
            }
        },
    )
}

/// Adds `other` times `scale` to `x`.
pub(crate) fn add_scaled(x: &mut Rows, other: &Rows, scale: f32) {
    each_row_with(
        x,
        other,
        #[inline(always)]
        |row, other| {
            for (value, other) in row.iter_mut().zip(other) {
                *value += other * scale;
            }
        },
    )
}

/// Sets each run of as many numbers as `weight` has to its RMS norm.
pub(crate) fn rms_normalise(x: &mut Rows, weight: &[f32], epsilon: f32) {
    each_row(
        x,
        #[inline(always)]
        |_, row| {
            for run in row.chunks_exact_mut(weight.len()) {
                let mean = sum(run, |value| value * value) / weight.len() as f32;
                let scale = (mean + epsilon).sqrt().recip();
                for (value, weight) in run.iter_mut().zip(weight) {
                    *value *= scale * weight;
                }
            }
        },
    )
}

/// Sets `x` to `x * silu(gate)`.
pub(crate) fn gate(x: &mut Rows, gate: &Rows) {
    each_row_with(
        x,
        gate,
        #[inline(always)]
        |row, gate| {
            for (value, &gate) in row.iter_mut().zip(gate) {
                let small = exp(-gate.abs());
                *value *= gate * if gate < 0.0 { small } else { 1.0 } / (1.0 + small);
            }
        },
    )
}

/// Turns the two halves of each head against each other, by the row's sines and cosines.
pub(crate) fn rotate(x: &mut Rows, angles: &[Vec<(f32, f32)>]) {
    each_row(
        x,
        #[inline(always)]
        |index, row| {
            let angles = &angles[index];
            for head in row.chunks_exact_mut(2 * angles.len()) {
                let (first, second) = head.split_at_mut(angles.len());
                for ((a, b), (sin, cos)) in first.iter_mut().zip(second).zip(angles) {
                    (*a, *b) = (*a * cos - *b * sin, *b * cos + *a * sin);
                }
            }
        },
    )
}

/// Sets the `visible` start of each row to the softmax of it times `scale`, and the rest to zero.
pub(super) fn softmax(x: &mut [f32], width: usize, scale: f32, visible: impl Fn(usize) -> usize) {
    pulp::Arch::new().dispatch(
        #[inline(always)]
        || {
            for (index, row) in x.chunks_exact_mut(width).enumerate() {
                let (row, hidden) = row.split_at_mut(visible(index));
                hidden.fill(0.0);
                let max = reduce(
                    row,
                    f32::MIN,
                    |value| value,
                    |a, b| if a > b { a } else { b },
                );
                for value in row.iter_mut() {
                    *value = exp((*value - max) * scale);
                }
                let share = sum(row, |value| value).recip();
                for value in row {
                    *value *= share;
                }
            }
        },
    );
}

fn each_row_with(x: &mut Rows, other: &Rows, step: impl Fn(&mut [f32], &[f32])) {
    each_row(
        x,
        #[inline(always)]
        |index, row| step(row, &other.values[index * row.len()..]),
    )
}

/// Runs `step` with the widest instructions that this CPU has. Only inlined code gets them.
fn each_row(x: &mut Rows, step: impl Fn(usize, &mut [f32])) {
    pulp::Arch::new().dispatch(
        #[inline(always)]
        || {
            for (index, row) in x.values.chunks_exact_mut(x.width).enumerate() {
                step(index, row);
            }
        },
    );
}

#[inline(always)]
fn add(row: &mut [f32], other: &[f32]) {
    for (value, other) in row.iter_mut().zip(other) {
        *value += other;
    }
}

#[inline(always)]
fn sum(row: &[f32], term: impl Fn(f32) -> f32) -> f32 {
    reduce(row, 0.0, term, |a, b| a + b)
}

#[inline(always)]
fn reduce(
    row: &[f32],
    neutral: f32,
    term: impl Fn(f32) -> f32,
    join: impl Fn(f32, f32) -> f32,
) -> f32 {
    let (chunks, rest) = row.as_chunks::<LANES>();
    let mut lanes = [neutral; LANES];
    for chunk in chunks {
        for lane in 0..LANES {
            lanes[lane] = join(lanes[lane], term(chunk[lane]));
        }
    }
    let rest = rest
        .iter()
        .fold(neutral, |all, &value| join(all, term(value)));
    lanes.into_iter().fold(rest, join)
}

/// With erf by formula 7.1.28 of Abramowitz and Stegun.
#[inline(always)]
fn gelu(x: f32) -> f32 {
    let z = x.abs() * std::f32::consts::FRAC_1_SQRT_2;
    let high = 9.270_527e-3 + z * (1.520_143e-4 + z * (2.765_672e-4 + z * 4.306_38e-5));
    let base = 1.0 + z * (7.052_308e-2 + z * (4.228_201e-2 + z * high));
    let fourth = (base * base) * (base * base);
    let erf = 1.0 - 1.0 / ((fourth * fourth) * (fourth * fourth));
    0.5 * (x + x.abs() * erf)
}

/// For `x <= 0`, as `2^n * e^r` with a small `r`. The floor keeps slow subnormal numbers out.
#[inline(always)]
fn exp(x: f32) -> f32 {
    // Adding this rounds to a whole number and leaves it in the low bits.
    const ROUND: f32 = 12_582_912.0;
    let x = if x < -50.0 { -50.0 } else { x };
    let shifted = x * std::f32::consts::LOG2_E + ROUND;
    let r = x - (shifted - ROUND) * std::f32::consts::LN_2;
    let series =
        1.0 + r * (1.0 + r * (0.5 + r * (1.0 / 6.0 + r * (1.0 / 24.0 + r * (1.0 / 120.0)))));
    series * f32::from_bits(shifted.to_bits().wrapping_add(127) << 23)
}

#[cfg(test)]
mod tests {
    use candle_core::Device;

    #[test]
    fn the_approximations_agree_with_the_exact_functions() {
        let inputs: Vec<f32> = (-4000..4000).map(|step| step as f32 / 100.0).collect();
        let exact = candle_core::Tensor::new(inputs.as_slice(), &Device::Cpu).unwrap();
        let exact: Vec<f32> = exact.gelu_erf().unwrap().to_vec1().unwrap();
        for (x, exact) in inputs.into_iter().zip(exact) {
            assert!((super::gelu(x) - exact).abs() < 1e-5, "gelu({x})");
            assert!(
                (super::exp(-x.abs()) / (-x.abs()).exp() - 1.0).abs() < 1e-5,
                "exp({x})"
            );
        }
        assert_eq!((super::gelu(1e30), super::gelu(-1e30)), (1e30, 0.0));
    }
}
