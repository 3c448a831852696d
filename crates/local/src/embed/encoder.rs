//! BERT and RoBERTa. The texts of a batch lie end to end, so no work goes into padding.

use std::ops::Range;

use super::config::Architecture;
use crate::engine::Rows;
use crate::engine::attention::Attention;
use crate::engine::kernels::{self, Norm};
use crate::engine::matrix::Matrix;
use crate::engine::weights::{Table, Weights};
use crate::error::Result;

pub(super) struct Encoder {
    words: Table,
    positions: Table,
    padding_position: Option<u32>,
    /// The embedding of the first token type, the only one that a single text has.
    token_type: Vec<f32>,
    norm: Norm,
    layers: Vec<Layer>,
    heads: usize,
}

struct Layer {
    query: Linear,
    key: Linear,
    value: Linear,
    attention_output: Linear,
    attention_norm: Norm,
    intermediate: Linear,
    output: Linear,
    output_norm: Norm,
}

struct Linear {
    weight: Matrix,
    bias: Vec<f32>,
}

impl Encoder {
    pub(super) fn load(config: &Architecture, weights: &Weights) -> Result<Self> {
        let width = config.hidden_size;
        let types = [config.type_vocab_size, width];
        let positions = [config.max_position_embeddings, width];
        let layers = (0..config.num_hidden_layers).map(|index| Layer::load(config, weights, index));
        Ok(Self {
            layers: layers.collect::<Result<_>>()?,
            words: weights.table(
                "embeddings.word_embeddings.weight",
                &[config.vocab_size, width],
            )?,
            positions: weights.table("embeddings.position_embeddings.weight", &positions)?,
            padding_position: config.padding_position(),
            token_type: weights.floats("embeddings.token_type_embeddings.weight", &types)?[..width]
                .to_vec(),
            norm: load_norm(config, weights, "embeddings.LayerNorm")?,
            heads: config.num_attention_heads,
        })
    }

    /// For each text, a matrix with a row for each token. No text may be without tokens.
    pub(super) fn encode(&self, texts: &[Vec<u32>]) -> Result<Vec<Rows>> {
        let mut end = 0;
        let spans = texts.iter().map(|text| {
            end += text.len();
            end - text.len()..end
        });
        let spans: Vec<_> = spans.collect();

        let mut x = self
            .words
            .rows(texts.iter().flatten().map(|&token| token as usize))?;
        let positions = self
            .positions
            .rows(texts.iter().flat_map(|text| self.positions_of(text)))?;
        kernels::add_and_normalise(&mut x, &self.token_type, &positions, &self.norm);
        for layer in &self.layers {
            x = layer.apply(&x, &spans, self.heads);
        }
        Ok(spans.into_iter().map(|span| x.part(span)).collect())
    }

    fn positions_of(&self, text: &[u32]) -> impl Iterator<Item = usize> {
        let mut next = self
            .padding_position
            .map_or(0, |padding| padding as usize + 1);
        text.iter().map(move |&token| {
            if self.padding_position == Some(token) {
                return token as usize;
            }
            next += 1;
            next - 1
        })
    }
}

impl Layer {
    fn load(config: &Architecture, weights: &Weights, index: usize) -> Result<Self> {
        let (width, inner) = (config.hidden_size, config.intermediate_size);
        let layer = format!("encoder.layer.{index}");
        let linear = |name, outputs, inputs| -> Result<Linear> {
            Ok(Linear {
                weight: weights.matrix(
                    &format!("{layer}.{name}.weight"),
                    [outputs, inputs],
                    0..outputs,
                )?,
                bias: weights.floats(&format!("{layer}.{name}.bias"), &[outputs])?,
            })
        };
        Ok(Self {
            query: linear("attention.self.query", width, width)?,
            key: linear("attention.self.key", width, width)?,
            value: linear("attention.self.value", width, width)?,
            attention_output: linear("attention.output.dense", width, width)?,
            intermediate: linear("intermediate.dense", inner, width)?,
            output: linear("output.dense", width, inner)?,
            attention_norm: load_norm(
                config,
                weights,
                &format!("{layer}.attention.output.LayerNorm"),
            )?,
            output_norm: load_norm(config, weights, &format!("{layer}.output.LayerNorm"))?,
        })
    }

    fn apply(&self, input: &Rows, spans: &[Range<usize>], heads: usize) -> Rows {
        let mixed = self.attend(input, spans, heads);
        let mut attended = self.attention_output.weight.apply(&mixed);
        kernels::add_and_normalise(
            &mut attended,
            &self.attention_output.bias,
            input,
            &self.attention_norm,
        );
        let mut inner = self.intermediate.weight.apply(&attended);
        kernels::add_bias_and_gelu(&mut inner, &self.intermediate.bias);
        let mut output = self.output.weight.apply(&inner);
        kernels::add_and_normalise(&mut output, &self.output.bias, &attended, &self.output_norm);
        output
    }

    /// Each token attends to the tokens of its own text.
    fn attend(&self, input: &Rows, spans: &[Range<usize>], heads: usize) -> Rows {
        let project = |linear: &Linear| {
            let mut projected = linear.weight.apply(input);
            kernels::add_bias(&mut projected, &linear.bias);
            projected
        };
        let (query, key, value) = (
            project(&self.query),
            project(&self.key),
            project(&self.value),
        );
        let scale = ((input.width / heads) as f32).sqrt().recip();
        let mut attention = Attention::new(heads, scale, false);
        let mut values = Vec::with_capacity(input.values.len());
        for span in spans {
            let own = [&query, &key, &value].map(|all| all.part(span.clone()));
            values.extend(attention.attend(0, own.each_ref()).values);
        }
        Rows { values, ..*input }
    }
}

fn load_norm(config: &Architecture, weights: &Weights, name: &str) -> Result<Norm> {
    // Checkpoints that came from TensorFlow have the second names.
    let vector = |current, old| {
        let current = weights.floats(&format!("{name}.{current}"), &[config.hidden_size]);
        current.or_else(|error| {
            weights
                .floats(&format!("{name}.{old}"), &[config.hidden_size])
                .map_err(|_| error)
        })
    };
    Ok(Norm {
        weight: vector("weight", "gamma")?,
        bias: vector("bias", "beta")?,
        epsilon: config.layer_norm_eps.unwrap_or(1e-12),
    })
}
